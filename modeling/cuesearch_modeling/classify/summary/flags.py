"""What a reader must know beside a verdict: flags are doubts about the data, and notes explain it."""

from collections.abc import Iterator

from cuesearch_modeling.classify.hypotheses.labels import Hypotheses
from cuesearch_modeling.classify.hypotheses.orders import SearchOrders
from cuesearch_modeling.data.participant import Task
from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, NONE_OF_THESE, SWITCHED, UNDECIDED
from cuesearch_shared.strategies.built_in import PERSONAL_ORDER
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.headline import (
    choices_only_headline,
    describe_sides,
    describe_switch_trial,
    strategy_headline,
)
from cuesearch_shared.wire.label_titles import either


def order_notes(orders: SearchOrders) -> Iterator[str]:
    """Yield a sentence for each search rule that counts as another."""
    for rule, simpler in orders.counts_as.items():
        if rule is not simpler:
            yield (
                f"The search orders “{rule.name}” and “{simpler.name}” open the same cues on these items, "
                f"so both count as “{simpler.name}”."
            )


def board_notes(task: Task) -> Iterator[str]:
    """Yield a sentence on how to read the verdict, if the blocks have different boards."""
    if len(task.parts) > 1:
        yield (
            "The blocks have different boards, and each trial is judged by what its own allowed. Search and "
            "stopping describe the board with the most trials. `--by block` classifies each block by itself."
        )


def unknown_order_notes(task: Task) -> Iterator[str]:
    """Yield sentences on what cannot be said, if the order of the trials is not known."""
    if not task.is_order_known:
        yield (
            "The table does not say in which order the trials were shown, so a switch cannot be told from a "
            "mixture. To look for switches, number the trials in a column 'trial', and delete any column "
            "'order_unknown'."
        )


def user_strategy_notes(hypotheses: Hypotheses, task: Task) -> Iterator[str]:
    """Yield a sentence for each of the researcher's strategies that counts as another."""
    missing = {strategy.label for strategy in task.user_strategies} - set(hypotheses.labels)
    for label, others in hypotheses.same_as.items():
        for other in others:
            if other in missing:
                yield f"On these items {other} does the same as {label}, and counts as that."


def verdict_notes(result: Classification, task: Task) -> Iterator[str]:
    """Yield sentences that say what the verdict may be confused with."""
    strategy = result.strategy
    if strategy.verdict == UNDECIDED and result.trials:
        probabilities = strategy.probabilities
        first, second = sorted(probabilities, key=probabilities.__getitem__)[-2:]
        if probabilities[first] + probabilities[second] >= DECISIVE:
            candidates = [
                f"“{candidate}”"
                for label in probabilities  # in the usual order
                if label in (first, second)
                for candidate in (label, *result.same_as_by_label.get(label, ()))
            ]
            yield f"It is probably {either(candidates, len(candidates))}, but these trials cannot tell which."
    if task.learns_validities:
        yield "Validities were hidden, so the best cue may be the best in this person's experience."
    elif strategy.best == PERSONAL_ORDER.label and task.cues.has_validities and not task.validities_shown:
        yield "Validities were hidden, so an own order may be take-the-best on what the person believed."


def verdict_flags(result: Classification) -> Iterator[tuple[str, str]]:
    """Yield the short name and the sentence of each flag that the verdict itself raises."""
    switch, verdict, by_choices = result.switch, result.strategy.verdict, result.choices_only.verdict
    if switch and switch.probability >= DECISIVE:
        sides = describe_sides(switch, result.same_as_by_label)
        yield "switch", f"Changed {sides} at {describe_switch_trial(switch)}."
    if verdict == NONE_OF_THESE:
        yield "bad fit", "None of the named strategies explains what this person did."
    # Choices alone cannot show how much was opened, so only the labels that they can give can disagree.
    names_two_labels = verdict != by_choices and not {verdict, by_choices} & {UNDECIDED, MIXTURE, SWITCHED}
    is_comparable = (
        verdict in result.choices_only.probabilities and verdict not in result.choices_only_same_as
    )
    if names_two_labels and is_comparable:
        evidence = "clicks" if result.from_clicks else "choices with " + " and ".join(result.evidence[1:])
        title, by_choices_title = strategy_headline(result), choices_only_headline(result)
        yield "disagreement", f"The {evidence} point to {title}, the choices alone to {by_choices_title}."
