"""What a reader must know beside a verdict: flags are doubts about the data, and notes explain it."""

from collections.abc import Collection, Iterator

from cuesearch_modeling.data.participant import Task
from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, NONE_OF_THESE, UNDECIDED
from cuesearch_shared.strategies.built_in import PERSONAL_ORDER
from cuesearch_shared.wire.classification import Classification


def verdict_notes(result: Classification, task: Task, same_as_weighted_sum: Collection[str]) -> Iterator[str]:
    """Yield sentences that explain the verdict, or say what it may be confused with."""
    best, used = result.strategy.best, result.used
    if result.strategy.verdict == MIXTURE:
        first, second = _two_largest(used)
        yield f"The mixture is mostly {first} ({used[first]:.0%}) and {second} ({used[second]:.0%})."
        if best != MIXTURE:
            yield f"Though {best} may have two thirds of the trials, it has fewer than four fifths."
        if result.switch and result.switch.probability > 0.5:
            yield f"More likely than not, it is one change of strategy, at about trial {result.switch.trial}."
    if result.strategy.verdict == UNDECIDED:
        probabilities = result.strategy.probabilities
        rivals = _two_largest(probabilities)
        if max(probabilities.values()) < DECISIVE <= sum(probabilities[label] for label in rivals):
            first, second = (label for label in probabilities if label in rivals)  # in their usual order
            yield f"The verdict lies between {first} and {second}, which these trials do not separate."
    if best == PERSONAL_ORDER.label and task.cues.has_validities and not task.validities_shown:
        yield "Validities were hidden, so an own order may be take-the-best on learned validities."
    if best in same_as_weighted_sum:
        yield f"These items cannot separate weighted additive from {best}."


def _two_largest(by_label: dict[str, float]) -> list[str]:
    """Return the two labels with the largest values. Values that differ only by rounding keep their order."""
    return sorted(by_label, key=lambda label: -round(by_label[label], 9))[:2]


def verdict_flags(result: Classification) -> Iterator[tuple[str, str]]:
    """Yield the short name and the sentence of each flag that the verdict itself raises."""
    switch, verdict, by_choices = result.switch, result.strategy.verdict, result.choices_only.verdict
    if switch and switch.probability >= DECISIVE:
        yield "switch", f"Changed from {switch.before} to {switch.after} at about trial {switch.trial}."
    if verdict == NONE_OF_THESE:
        yield "bad fit", "No strategy that has a label accounts for the choices."
    # Choices alone cannot show how much was opened, so only the labels that they can give can disagree.
    comparable = result.choices_only.probabilities.keys() - {MIXTURE}
    if verdict != by_choices and {verdict, by_choices} <= comparable:
        yield "disagreement", f"The clicks point to {verdict}, the choices alone to {by_choices}."
