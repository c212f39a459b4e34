"""How sentences name strategies: by their labels, with a few plain words at the first mention."""

from collections.abc import Sequence

from cuesearch_modeling.report.formatting import capitalized
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.strategies import built_in
from cuesearch_shared.wire.label_titles import either, labels_to_name

_MEANINGS = {
    built_in.TAKE_THE_BEST.label: "deciding on the first cue that differs, from the best cue down",
    built_in.DISCRIMINATION_ORDER.label: "letting one cue decide, starting with those that differ most often",
    built_in.WEIGHTED_ORDER.label: "letting one cue decide, starting with valid cues that often differ",
    built_in.SCREEN_ORDER.label: "letting one cue decide, from the top of the screen down",
    built_in.PERSONAL_ORDER.label: "letting one cue decide, in an order of one's own",
    built_in.RANDOM_ORDER.label: "letting one cue decide, in no fixed order",
    built_in.TALLYING.label: "adding up all cues with equal weights",
    built_in.ALL_CUES_ONE_REASON.label: "looking at every cue, but letting one decide",
    built_in.WEIGHTED_ADDITIVE.label: "weighing all cues and adding them up",
    **{
        name: f"weighing all cues by their {weighting}, and adding them up"
        for weighting, name in built_in.USUAL_WEIGHTINGS.items()
    },
    built_in.FIXED_NUMBER.label: "opening about as many cues each time, and weighing those",
    built_in.THRESHOLD.label: "searching until one option is far enough ahead",
    built_in.ELIMINATION.label: "dropping the options that fail, cue by cue",
    built_in.SATISFICING.label: "taking the first option that is good enough on every cue",
    built_in.GOOD_ENOUGH.label: "taking the first option that is good enough on the best cue",
    built_in.NO_STOPPING_RULE.label: "ending the search regardless of what it found",
    built_in.GUESSING.label: "making choices that look random",
    built_in.MINIMAX.label: "taking the gamble whose worst outcome is best",
    built_in.MAXIMAX.label: "taking the gamble whose best outcome is best",
    built_in.PRIORITY_HEURISTIC.label: "going by the smallest outcome, else its chance, else the largest",
    built_in.EXPECTED_VALUE.label: "weighing each outcome's worth by its probability",
    NONE_OF_THESE: "following a pattern that is not on the list",
}
# These read as names in a sentence. Any other label needs quotation marks.
_WELL_KNOWN_LABELS = [
    strategy.label
    for strategy in (
        built_in.TAKE_THE_BEST,
        built_in.WEIGHTED_ADDITIVE,
        built_in.TALLYING,
        built_in.ELIMINATION,
        built_in.SATISFICING,
        built_in.GUESSING,
    )
]


def strategy_meaning(label: str) -> str:
    """Return what someone with this label does, in a few words."""
    return _MEANINGS.get(label, "a strategy defined for this study")


def plain_mention(labels: Sequence[str]) -> str:
    """Return the words for a set of labels in a sentence, without their meanings."""
    return either([_in_sentence(label) for label in labels_to_name(labels)], len(labels))


def best_known_first(labels: Sequence[str]) -> list[str]:
    """Return the labels with those in front that a reader would miss most if they were only counted."""
    return list(dict.fromkeys([*(label for label in _WELL_KNOWN_LABELS if label in labels), *labels]))


def _in_sentence(label: str) -> str:
    return label if label in _WELL_KNOWN_LABELS else f"“{label}”"


class StrategyNames:
    """Names the strategies in one text. It remembers which of them it has explained."""

    def __init__(self) -> None:
        self._explained: set[str] = set()

    def mention(self, labels: Sequence[str]) -> str:
        """Return the words for a set of labels, with the meaning of each that is new to the reader."""
        names = []
        for label in labels_to_name(labels):
            name = _in_sentence(label)
            names.append(name if label in self._explained else f"{name} ({strategy_meaning(label)})")
            self._explained.add(label)
        return either(names, len(labels))

    def explain_new(self, label_sets: Sequence[Sequence[str]]) -> list[str]:
        """Return a sentence for each label in these sets' titles that has not been explained yet."""
        named = dict.fromkeys(label for labels in label_sets for label in labels_to_name(labels))
        new = [label for label in named if label not in self._explained]
        self._explained.update(new)
        return [f"{capitalized(label)}: {strategy_meaning(label)}." for label in new]
