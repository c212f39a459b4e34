"""What a reader must know beside a verdict: flags are doubts about the data, and notes explain it."""

from collections.abc import Collection, Iterator

from cuesearch_modeling.data.participant import Task
from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, NONE_OF_THESE, UNDECIDED
from cuesearch_shared.strategies.built_in import PERSONAL_ORDER
from cuesearch_shared.wire.classification import Classification


def verdict_notes(result: Classification, task: Task, same_as_weighted_sum: Collection[str]) -> Iterator[str]:
    best, used = result.strategy.best, result.used
    if result.strategy.verdict == MIXTURE:
        first, second = sorted(used, key=lambda label: -round(used[label], 9))[:2]
        yield f"The mixture is mostly {first} ({used[first]:.0%}) and {second} ({used[second]:.0%})."
        if best != MIXTURE:
            yield f"Though {best} may have two thirds of the trials, it has fewer than four fifths."
        if result.switch and result.switch.probability > 0.5:
            yield f"More likely than not, it is one change of strategy, at about trial {result.switch.trial}."
    if result.strategy.verdict == UNDECIDED:
        chances = result.strategy.probabilities
        rivals = sorted(chances, key=lambda label: -round(chances[label], 9))[:2]
        if max(chances.values()) < DECISIVE <= sum(chances[label] for label in rivals):
            first, second = (label for label in chances if label in rivals)
            yield f"The verdict lies between {first} and {second}, which these trials do not separate."
    if best == PERSONAL_ORDER.label and task.cues.has_validities and not task.validities_shown:
        yield "Validities were hidden, so an own order may be take-the-best on learned validities."
    if best in same_as_weighted_sum:
        yield f"These items cannot separate weighted additive from {best}."


def verdict_flags(result: Classification) -> Iterator[tuple[str, str]]:
    switch, by_clicks, by_choices = result.switch, result.strategy.verdict, result.choices_only.verdict
    if switch and switch.probability >= DECISIVE:
        yield "switch", f"Changed from {switch.before} to {switch.after} at about trial {switch.trial}."
    if by_clicks == NONE_OF_THESE:
        yield "bad fit", "No strategy that has a label accounts for the choices."
    # Choices alone cannot show how much was opened, so only labels that they offer can disagree.
    offered = result.choices_only.probabilities.keys() - {MIXTURE}
    if by_clicks != by_choices and {by_clicks, by_choices} <= offered:
        yield "disagreement", f"The clicks point to {by_clicks}, the choices alone to {by_choices}."
