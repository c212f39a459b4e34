"""The verdict: what a person is called, given the labels' occupancy and a possible change point."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cuesearch_modeling.classify.filter.change_point import ChangePointFilter
from cuesearch_modeling.classify.filter.occupancy import LabelOccupancy
from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, NONE_OF_THESE, SWITCHED, UNDECIDED
from cuesearch_shared.wire.classification import LabelPosterior, StrategySwitch

# For the verdict "switched", each side of the switch must have held for this many trials, and this share.
HELD_TRIALS, HELD_SHARE = 10, 0.1


def posterior_with_remainder(governs: Mapping[str, float], remainder: str) -> LabelPosterior:
    """Return a posterior from the probabilities that each name governs. `remainder` is for when none does."""
    return LabelPosterior.from_masses({**governs, remainder: max(1 - sum(governs.values()), 0.0)})


def steady_verdict(occupancy: LabelOccupancy, n_trials: int) -> LabelPosterior:
    """Return the labels' posterior with its verdict, supposing that the person has not switched."""
    governs = dict(zip(occupancy.labels, occupancy.governs.tolist(), strict=True))
    posterior = posterior_with_remainder(governs, MIXTURE)
    if n_trials < 2:
        return replace(posterior, verdict=UNDECIDED)
    if n_trials >= HELD_TRIALS and occupancy.used[occupancy.labels.index(NONE_OF_THESE)] > 0.5:
        return replace(posterior, verdict=NONE_OF_THESE)
    if posterior.decided and posterior.best != MIXTURE:
        return posterior
    none_dominates = 1 - occupancy.dominates.sum()
    return replace(posterior, verdict=MIXTURE if none_dominates >= DECISIVE else UNDECIDED)


def apply_switch(
    steady: LabelPosterior,
    change_point: ChangePointFilter,
    families: Mapping[str, str],
    trial_numbers: Sequence[int],
) -> tuple[LabelPosterior, StrategySwitch | None]:
    """Return the posterior with its verdict corrected for a probable switch, and the switch itself.

    `families` has the family of each label that has one. A switch between two families is named by those.
    `trial_numbers` are those of the trials so far.
    """
    n_trials = len(trial_numbers)
    if n_trials < 2:
        return steady, None
    change = change_point.estimate()
    n_before = round(
        round(change.trials_before, 6)
    )  # the inner rounding keeps float noise from tipping a half
    n_after = n_trials - n_before
    before, after = families.get(change.before, change.before), families.get(change.after, change.after)

    verdict = steady.verdict
    if change.probability >= DECISIVE and verdict != NONE_OF_THESE:
        n_needed = max(HELD_TRIALS, HELD_SHARE * n_trials)
        established = before if n_after < n_needed else after
        if min(n_before, n_after) >= n_needed:
            verdict = SWITCHED
        elif families.get(verdict, verdict) != established:
            verdict = UNDECIDED

    if before == after:  # a switch within a family is named by its labels
        before, after = change.before, change.after
    switch = StrategySwitch(
        probability=change.probability,
        trial=trial_numbers[n_before],
        trial_sd=change.trials_before_sd,
        before=before,
        after=after,
    )
    return replace(steady, verdict=verdict), switch
