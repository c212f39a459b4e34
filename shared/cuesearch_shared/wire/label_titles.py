"""The title of a set of labels that the data cannot tell apart, such as "tallying or weighted additive".

The classifier keeps such a set under its simplest label. That label alone would read as a finding, so
whatever is shown to a reader has the set's title in its place.
"""

from collections.abc import Iterable, Mapping, Sequence

from cuesearch_shared.strategies.built_in import GUESSING, WEIGHTED_ADDITIVE
from cuesearch_shared.wire.classification import Classification

type SameAs = Mapping[str, Sequence[str]]  # for each label that stands for others too, those others

_LABELS_NAMED = 2  # of a set that is too large to name in full
# If these were only counted, a reader would conclude that nobody weighed the cues, or that nobody guessed.
_ALWAYS_NAMED = (WEIGHTED_ADDITIVE.label, GUESSING.label)


def label_title(label: str, same_as: SameAs) -> str:
    """Return the title of the set for which a label stands. That is the label, if it stands for no other."""
    return label_set_title([label, *same_as.get(label, ())])


def by_title[Value](by_label: Mapping[str, Value], same_as: SameAs) -> dict[str, Value]:
    """Return the same values, each by its `label_title`."""
    return {label_title(label, same_as): value for label, value in by_label.items()}


def label_set_title(labels: Sequence[str]) -> str:
    """Return words such as "tallying, weighted additive or one of 4 others".

    Among others, a label with a comma stands in quotes, so that it does not read as two.
    """
    if len(labels) == 1:
        return labels[0]
    names = [f"“{label}”" if "," in label else label for label in labels_to_name(labels)]
    return either(names, len(labels))


def quoted_title(label: str, same_as: SameAs) -> str:
    """Return `label_title` for a sentence, with each label in quotes."""
    labels = [label, *same_as.get(label, ())]
    return either([f"“{one}”" for one in labels_to_name(labels)], len(labels))


def labels_to_name(labels: Sequence[str]) -> list[str]:
    """Return the labels that a set's title names, in their order. It only counts the others."""
    named = [label for label in labels if label == labels[0] or label in _ALWAYS_NAMED]
    if len(named) < _LABELS_NAMED:
        named = list(labels[:_LABELS_NAMED])
    # To count a single other label would save no words.
    return list(labels) if len(labels) == len(named) + 1 else named


def either(names: Sequence[str], count: int) -> str:
    """Return some names of a set of `count` labels, joined by "or", and then the number of the others."""
    *leading, last = [*names, f"one of {count - len(names)} others"] if count > len(names) else names
    return f"{', '.join(leading)} or {last}" if leading else last


def joint_same_as(results: Iterable[Classification]) -> SameAs:
    """Return the labels for which each label stands in any of these results, for a shared legend."""
    same_as: dict[str, list[str]] = {}
    for result in results:
        for label, others in result.same_as_by_label.items():
            same_as[label] = list(dict.fromkeys([*same_as.get(label, ()), *others]))
    return same_as
