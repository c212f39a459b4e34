"""The sentences of the Procedure paragraph on how the sessions went: learning, criteria and earnings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean, mean

from cuesearch_modeling.report.formatting import in_quotes
from cuesearch_shared.session.block_progress import BlockProgress
from cuesearch_shared.session.earnings import format_money, round_to_cent, session_earnings
from cuesearch_shared.session.session_state import Session


def describe_results(sessions: Sequence[Session]) -> Iterator[str]:
    """Yield sentences on who met each criterion, and on what people earned."""
    yield from _describe_recall(sessions)
    yield from _describe_criteria(sessions)
    yield from _describe_earnings(sessions)


def _describe_recall(sessions: Sequence[Session]) -> Iterator[str]:
    """Yield how many people learned the objects to the criterion, and how much they knew in the end."""
    learners = [session.recall for session in sessions if session.recall and session.recall.is_learning_over]
    if not learners:
        return
    repeats = [len(learner.learning_repeats) for learner in learners if learner.has_met_criterion]
    yield _criterion_sentence("learned the objects to the criterion", repeats, len(learners))
    if shares := [test.accuracy for learner in learners if (test := learner.final_test)]:
        who = f"which {len(shares)} of them finished, " if len(shares) < len(learners) else ""
        yield f"In the final test, {who}{fmean(shares):.0%} of the values were right on average."
    elif any(learner.memory.final_test for learner in learners):
        yield "None of them finished the final test."


def _describe_criteria(sessions: Sequence[Session]) -> Iterator[str]:
    """Yield how many people met each block's criterion, and after how many repeats."""
    ended_by_block: dict[str, list[BlockProgress]] = defaultdict(list)
    for session in sessions:
        for progress in session.block_progress:
            if progress.met_criterion is not None:
                ended_by_block[progress.block.name].append(progress)
    for name, ended in ended_by_block.items():
        repeats = [len(progress.right_by_repeat) for progress in ended if progress.met_criterion]
        yield _criterion_sentence(f"met the criterion of block {in_quotes(name)}", repeats, len(ended))


def _criterion_sentence(achievement: str, repeats: Sequence[int], n_people: int) -> str:
    """Return how many of the people met a criterion, given the `repeats` that each of those needed."""
    sentence = f"Of those analysed, {len(repeats)} of {n_people} {achievement}"
    return f"{sentence}, after {fmean(repeats):.1f} repeats on average." if repeats else f"{sentence}."


def _describe_earnings(sessions: Sequence[Session]) -> Iterator[str]:
    """Yield what people earned under the rules of pay, or a gap to fill in if the protocol has none."""
    amounts_by_currency = defaultdict(list)
    for earnings in map(session_earnings, sessions):
        if earnings.pay is not None:
            amounts_by_currency[earnings.currency].append(earnings.pay)
    for currency, amounts in amounts_by_currency.items():
        least, most = format_money(min(amounts), currency), format_money(max(amounts), currency)
        if len(amounts) == 1:
            yield f"The participant earned {least}."
        elif min(amounts) == max(amounts):
            yield f"Those analysed each earned {least}."
        else:
            average = format_money(round_to_cent(mean(amounts)), currency)
            yield f"Those analysed earned {average} on average (from {least} to {most})."
    if not amounts_by_currency:
        yield "[The protocol has no rules of pay. Say here how participants were paid.]"
