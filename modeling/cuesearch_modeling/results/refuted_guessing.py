"""The classifications of a study, corrected where its choices refute that the seeming guessers guessed.

The classifier sees one person, and `guessing_check` needs several. So a live classification and a replay
lack this correction.
"""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from cuesearch_modeling.classify.classifier import AT_RANDOM
from cuesearch_modeling.classify.summary.flags import verdict_flags, verdict_notes
from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.results.guessing_check import GUESSING_REFUTED, doubted_guessers
from cuesearch_shared.notes import caution
from cuesearch_shared.protocol.labels import MIXTURE, NONE_OF_THESE
from cuesearch_shared.strategies.built_in import GUESSING
from cuesearch_shared.wire.classification import Classification, LabelPosterior
from cuesearch_shared.wire.label_titles import quoted_title


class CheckedClassifications(NamedTuple):
    """Everyone's classification. For the `doubted` people, guessing counts as "none of these"."""

    results: dict[Participant, Classification]
    doubted: set[Participant]

    @property
    def cautions(self) -> list[str]:
        return [caution(GUESSING_REFUTED)] if self.doubted else []


def check_guessing(results: Mapping[Participant, Classification]) -> CheckedClassifications:
    """Return the classifications, with no verdict of guessing that the study's choices refute."""
    doubted = doubted_guessers({person: one.used.get(GUESSING.label, 0.0) for person, one in results.items()})
    corrected = {person: _without_guessing(results[person], person.task) for person in doubted}
    return CheckedClassifications({**results, **corrected}, doubted)


def corrected_label(label: str) -> str:
    """Return the label that a doubted guesser gets in place of this one."""
    return NONE_OF_THESE if label == GUESSING.label else label


def _without_guessing(result: Classification, task: Task) -> Classification:
    """Return the classification in which "none of these" stands for guessing too."""
    same_as = dict(result.same_as_by_label)
    same_as[NONE_OF_THESE] = _with_guessing(same_as.get(NONE_OF_THESE, ()) + same_as.pop(GUESSING.label, ()))
    strategy, choices_only = _merged_posterior(result.strategy), _merged_posterior(result.choices_only)
    choices_only_same_as = result.choices_only_same_as
    if choices_only.best == NONE_OF_THESE:
        choices_only_same_as = _with_guessing(choices_only_same_as)
    if switch := result.switch:
        switch = replace(switch, before=corrected_label(switch.before), after=corrected_label(switch.after))
    corrected = replace(
        result,
        strategy=strategy,
        choices_only=choices_only,
        choice=None if result.choice and result.choice.best == AT_RANDOM else result.choice,
        now=_merged_posterior(result.now) if result.now else None,
        used=_merged(result.used),
        switch=switch,
        same_as=same_as.get(strategy.best, ()),
        choices_only_same_as=choices_only_same_as,
        same_as_by_label=same_as,
    )
    outdated_flags, outdated_notes = dict(verdict_flags(result)), set(verdict_notes(result, task))
    flags = {name: words for name, words in result.flags.items() if name not in outdated_flags}
    notes = [note for note in result.notes if note not in outdated_notes]
    if result.strategy.verdict == MIXTURE:  # whose first note names the parts
        as_guessing = quoted_title(GUESSING.label, result.same_as_by_label)
        notes[0] = notes[0].replace(as_guessing, quoted_title(NONE_OF_THESE, same_as))
    return replace(
        corrected,
        flags=flags | dict(verdict_flags(corrected)),
        notes=(*verdict_notes(corrected, task), *notes),
    )


def _with_guessing(labels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([GUESSING.label, *labels]))


def _merged(by_label: Mapping[str, float]) -> dict[str, float]:
    """Return the same values, with that of guessing added to that of "none of these"."""
    merged = dict.fromkeys(map(corrected_label, by_label), 0.0)
    for label, value in by_label.items():
        merged[corrected_label(label)] += value
    return merged


def _merged_posterior(posterior: LabelPosterior) -> LabelPosterior:
    return LabelPosterior.from_probabilities(_merged(posterior.probabilities))
