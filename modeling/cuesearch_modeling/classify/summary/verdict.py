"""From the labels' shares and a possible switch, to what a person is called."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cuesearch_modeling.classify.filter.change_point import ChangePointFilter
from cuesearch_modeling.classify.filter.occupancy import LabelOccupancy
from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, NONE_OF_THESE, SWITCHED, UNDECIDED
from cuesearch_shared.wire.classification import LabelPosterior, StrategySwitch

# Each side of a switch must have held for this many trials, and for this share of them.
HELD_TRIALS, HELD_SHARE = 10, 0.1


def answer_with_rest(governs: Mapping[str, float], rest: str) -> LabelPosterior:
    """`rest` is the answer where none of the others governs."""
    return LabelPosterior.from_masses({**governs, rest: max(1 - sum(governs.values()), 0.0)})


def steady_verdict(shares: LabelOccupancy, trials: int) -> LabelPosterior:
    """For someone who has not switched."""
    answer = answer_with_rest(dict(zip(shares.labels, shares.governs.tolist(), strict=True)), MIXTURE)
    if trials < 2:
        return replace(answer, verdict=UNDECIDED)
    if trials >= HELD_TRIALS and shares.used[shares.labels.index(NONE_OF_THESE)] > 0.5:
        return replace(answer, verdict=NONE_OF_THESE)
    if answer.decided and answer.best != MIXTURE:
        return answer
    return replace(answer, verdict=MIXTURE if 1 - shares.dominates.sum() >= DECISIVE else UNDECIDED)


def apply_switch(
    answer: LabelPosterior, switches: ChangePointFilter, families: Mapping[str, str], numbers: Sequence[int]
) -> tuple[LabelPosterior, StrategySwitch | None]:
    """`numbers` are those of the trials so far. A switch between two families is named by those."""
    if len(numbers) < 2:
        return answer, None
    change = switches.estimate()
    old_trials = round(round(change.trials_before, 6))
    new_trials = len(numbers) - old_trials
    before, after = families.get(change.before, change.before), families.get(change.after, change.after)
    if change.probability >= DECISIVE and answer.verdict != NONE_OF_THESE:
        enough = max(HELD_TRIALS, HELD_SHARE * len(numbers))
        held = before if new_trials < enough else after
        if min(old_trials, new_trials) >= enough:
            answer = replace(answer, verdict=SWITCHED)
        elif families.get(answer.verdict, answer.verdict) != held:
            answer = replace(answer, verdict=UNDECIDED)
    if before == after:
        before, after = change.before, change.after
    switch = StrategySwitch(
        probability=change.probability,
        trial=numbers[old_trials],
        trial_sd=change.trials_before_sd,
        before=before,
        after=after,
    )
    return answer, switch
