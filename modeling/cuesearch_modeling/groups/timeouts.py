"""What a share of trials could be, however the timed-out trials would have gone.

Slow strategies time out, so the trials that are left overstate the fast ones, and the data cannot say by how
much. An interval therefore runs from the lowest that the share could be to the highest (Manski, 1990).
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES
from cuesearch_modeling.models.fit import GUESSING_GAMMA
from cuesearch_modeling.results.bounded_estimate import BoundedEstimate
from cuesearch_shared.notes import explanation
from cuesearch_shared.strategies.cue_arrays import Array

# The parameters that are a share of the trials, by how their names begin, with their lowest values.
_LOWEST_BY_PREFIX = {"beta": 0.0, "phi_": 0.0, "gamma": GUESSING_GAMMA}


class BoundedDraws(NamedTuple):
    """Posterior draws of the lowest and of the highest that a quantity could be."""

    lowest: Array
    highest: Array

    def interval(self) -> tuple[float, float]:
        """Return the ends of the 95% interval."""
        low, high = INTERVAL_QUANTILES
        return float(np.quantile(self.lowest, low)), float(np.quantile(self.highest, high))

    def moved(self, moves: "BoundedDraws") -> "BoundedDraws":
        """Return the bounds after each has moved by its own amount."""
        return BoundedDraws(self.lowest + moves.lowest, self.highest + moves.highest)

    def estimate(self, mean: float, low: float, high: float) -> BoundedEstimate:
        """Return an estimate with this mean and interval, and with the range that the bounds leave open."""
        return BoundedEstimate(mean, low, high, float(self.lowest.mean()), float(self.highest.mean()))

    def probability_above_0(self) -> float:
        """Return the probability that is nearest to a half, of all that the bounds allow."""
        least, most = ((1 + np.sign(draws).mean()) / 2 for draws in self)  # a tie counts half
        return float(np.clip(0.5, least, most))


def timeout_room(posterior: Array, with_strategy: Array, without: Array) -> tuple[Array, Array]:
    """Return how far the probability that a timed-out trial had a strategy may fall, and how far it may rise.

    `posterior` is that probability if timeouts have nothing to do with strategy. The other two are the
    likelihoods of the trial's clicks, with the strategy and under the best of the others. Either side may
    have the trial up to its likelihood's share of the larger. Without clicks, that is from 0 to 1.
    """
    larger = np.maximum(with_strategy, without)
    fall = posterior - (1 - without / larger)
    rise = with_strategy / larger - posterior
    return fall.clip(min=0), rise.clip(min=0)


def timeout_notes(people: Iterable[Participant]) -> list[str]:
    """Return the note that explains the widened intervals, or none if no trial timed out."""
    timed_out = [trial.choice is None for person in people for trial in person.trials]
    if not any(timed_out):
        return []
    return [
        explanation(
            f"{sum(timed_out):,} of {len(timed_out):,} trials timed out, which happens most with slow "
            "strategies. The intervals are therefore wider: they cover whatever people might have done on "
            "those trials. If timeouts leave an estimate too uncertain, a range is given in its place."
        )
    ]


def lowest_share(parameter: str) -> float | None:
    """Return the lowest value of a parameter that is a share of the trials, or None for any other."""
    return next((low for prefix, low in _LOWEST_BY_PREFIX.items() if parameter.startswith(prefix)), None)


class MemberTimeouts:
    """The timed-out and the missing trials of a component's members.

    Args:
        trials: all trials of each member.
        typical_values: the parameters at which the clicks of a timed-out trial are judged.
        missing_shares: the share of each member's trials that a table lacks.
    """

    def __init__(
        self,
        members: Sequence[GroupMember],
        trials: Sequence[Sequence[Trial]],
        typical_values: Mapping[str, float],
        missing_shares: Sequence[float],
    ) -> None:
        self._missing_shares = np.array(missing_shares)
        self._typical_values = typical_values
        self._trial_counts = np.array([max(len(own), 1) for own in trials])
        self._timeouts = [
            (index, member.restricted_to([trial.number]))
            for index, (member, own) in enumerate(zip(members, trials, strict=True))
            for trial in own
            if trial.choice is None
        ]
        self._log_ratios: dict[str, Array] = {}

    def bounds(self, parameter: str, draws: Array, member_weights: Array) -> BoundedDraws:
        """Return the bounds of a parameter, given its draws and each member's weight in it."""
        low = lowest_share(parameter)
        if low is None:
            return BoundedDraws(draws, draws)
        # A missing trial may have had any strategy.
        missing_weights = member_weights * self._missing_shares
        adding, subtracting = missing_weights.clip(min=0).sum(), (-missing_weights).clip(min=0).sum()
        lowest, highest = self._timeout_bounds(parameter, low, draws, member_weights - missing_weights)
        lowest = lowest - (draws - low) * adding - (1 - draws) * subtracting
        highest = highest + (1 - draws) * adding + (draws - low) * subtracting
        return BoundedDraws(lowest.clip(min=low), highest.clip(max=1))

    def _timeout_bounds(
        self, parameter: str, low: float, draws: Array, member_weights: Array
    ) -> BoundedDraws:
        """Return the bounds for the timeouts alone, which may lie beyond what is possible."""
        if not self._timeouts:
            return BoundedDraws(draws, draws)
        # Trials whose clicks say the same are taken together.
        log_ratios, kinds = np.unique(self._log_likelihood_ratios(parameter, low), return_inverse=True)
        trial_weights = (member_weights / self._trial_counts)[[index for index, _ in self._timeouts]]
        adding = np.bincount(kinds, trial_weights.clip(min=0))
        subtracting = np.bincount(kinds, (-trial_weights).clip(min=0))

        shares = ((draws - low) / (1 - low))[..., None]
        with_strategy, without = np.exp(log_ratios.clip(max=0)), np.exp((-log_ratios).clip(max=0))
        posterior = shares * with_strategy / (shares * with_strategy + (1 - shares) * without)
        fall, rise = timeout_room(posterior, with_strategy, without)
        lowest = draws - (1 - low) * (fall @ adding + rise @ subtracting)
        highest = draws + (1 - low) * (rise @ adding + fall @ subtracting)
        return BoundedDraws(lowest, highest)

    def _log_likelihood_ratios(self, parameter: str, low: float) -> Array:
        """Return how much better each timed-out trial fits the parameter's highest value than its lowest."""
        if parameter not in self._log_ratios:
            at_highest, at_lowest = ({**self._typical_values, parameter: value} for value in (1.0, low))
            ratios = [
                float(trial.log_likelihood(at_highest) - trial.log_likelihood(at_lowest))
                for _, trial in self._timeouts
            ]
            self._log_ratios[parameter] = np.clip(ratios, -30, 30).round(2)
        return self._log_ratios[parameter]
