"""The lowest and the highest value that each trial could have had, if none had timed out (Manski, 1990)."""

from typing import NamedTuple

import numpy as np

from cuesearch_modeling.effects.on_measures.scores import DesignTrials
from cuesearch_modeling.effects.trial_measures import Bounds, TrialMeasure
from cuesearch_shared.strategies.cue_arrays import Array, Mask


class ValueRanges(NamedTuple):
    """Each trial's lowest and highest value, or NaN without one. `cap` is what times were capped at."""

    lowest: Array
    highest: Array
    cap: float | None = None


class FinishedValues:
    """What one measure would have been on each trial, had all been finished.

    Where a measure has no bound, a timed-out trial is taken to go no further than any trial did. No time can
    go beyond a deadline, so a time may go to twice the longest.

    Attributes:
        is_unknown: for each trial, whether it timed out and so has a range in place of a value.
    """

    def __init__(self, trials: DesignTrials, measure: TrialMeasure, observed: Array) -> None:
        self._is_duration = measure.is_duration
        self.is_unknown: Mask = np.zeros(len(observed), dtype=bool)
        ends = np.array([observed, observed])
        for index in trials.timeout_indices:
            if value_range := measure.range_if_finished(*trials.pairs[index]):
                self.is_unknown[index] = True
                ends[:, index] = value_range
        if self.is_unknown.any():
            reached = np.concatenate([observed[~np.isnan(observed)], ends[np.isfinite(ends)]])
            ends[ends == -np.inf] = reached.min()
            ends[ends == np.inf] = self._ceiling(reached.max())
        self.ranges = ValueRanges(ends[0], ends[1])

    def _ceiling(self, highest_seen: float) -> float:
        """Return the highest value that an unfinished or missing trial is taken to reach."""
        return 2 * highest_seen if self._is_duration else highest_seen

    def ranges_for_main_effect(self, is_compared: Mask) -> ValueRanges:
        """Return the `ranges`, with times capped at the shortest deadline if that costs less.

        Capped, a timeout has a known time, but the longer times of other levels are lost. Uncapped, those
        are kept, but a timeout has a wide range. The smaller sum of squares among the compared trials
        decides. An interaction gets no cap, which would create one by shrinking effects where times are long.
        """
        lowest, highest, _ = self.ranges
        deadlines = lowest[is_compared & self.is_unknown & (lowest > 0)]
        if not self._is_duration or not deadlines.size:
            return self.ranges
        cap = float(deadlines.min())
        lost_by_cap = np.sum((lowest[is_compared] - cap).clip(min=0) ** 2)
        lost_by_ranges = np.sum((highest - np.maximum(lowest, cap))[is_compared & self.is_unknown] ** 2)
        if lost_by_ranges < lost_by_cap:
            return self.ranges
        return ValueRanges(np.minimum(lowest, cap), np.minimum(highest, cap), cap)

    def with_missing_trials(self, ranges: ValueRanges, shares: Array, bounds: Bounds) -> ValueRanges:
        """Return ranges in which each trial also stands for its share of those that a table lacks.

        A missing trial may have had any value within the measure's `bounds`.
        """
        lowest, highest = bounds
        if lowest == -np.inf:
            lowest = np.nanmin(ranges.lowest)
        if highest == np.inf:
            highest = self._ceiling(np.nanmax(ranges.highest))
        highest = min(highest, ranges.cap or np.inf)
        return ranges._replace(
            lowest=(1 - shares) * ranges.lowest + shares * lowest,
            highest=(1 - shares) * ranges.highest + shares * highest,
        )
