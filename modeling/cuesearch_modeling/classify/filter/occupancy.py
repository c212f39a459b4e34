"""Occupancy: on how many of the trials so far was each label in use?

For each drift and each present group of states, the mean and the variance of that count are carried forward,
so no trial is looked at twice. The count's distribution is taken to be the mixture of logistic distributions
with those moments.
"""

from math import pi, sqrt
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import FilterStep
from cuesearch_shared.strategies.cue_arrays import Array

GOVERNS = 2 / 3  # a label governs, and is the person's, if it has this share of the trials
DOMINATES = 4 / 5  # if no label has this share, the person mixes
# Draws whose label is uncertain come from one repertoire, so they tend to be mistaken together. This is the
# correlation that is allowed for.
DRAW_CORRELATION = 0.25


class LabelOccupancy(NamedTuple):
    """How much each label has been in use. Each array has an entry for each of the `labels`."""

    labels: list[str]
    now: Array  # its probability on the latest trial
    used: Array  # its expected share of the trials so far
    governs: Array  # the probability that this share is at least GOVERNS
    dominates: Array  # the probability that it is at least DOMINATES


class OccupancyMoments:
    """The running moments of how many trials count toward each column. Call `add` with each trial.

    A column is whatever is being counted, such as a label. `now` has the probability that the latest trial
    counts toward each.
    """

    def __init__(self, n_columns: int) -> None:
        # The first axes have length 1 until the first trial, and then broadcast.
        self._moments = np.zeros(
            (2, 1, 1, n_columns)
        )  # of the count and its square: (2, drift, group, column)
        self._group_posterior = np.ones((1, 1, 1))  # given the drift: (drift, 1, group)
        self._summed_sd = np.zeros((1, 1, n_columns))  # the draws' standard deviations: (drift, 1, column)
        self._trials: Array | float = 0.0  # by column, if trials have weights

    def add(self, step: FilterStep, counts: Array, weight: Array | None = None) -> None:
        """Count one more trial.

        Args:
            counts: how far each group counts toward each column, shape ([drift,] group, column).
            weight: the trial's weight in each column, if that is not 1.
        """
        group_posterior, redrawn = step.group[:, None], step.redrawn[:, :, None]
        counts_by_drift = group_posterior @ counts
        self.now: Array = step.drift.dot(counts_by_drift[:, 0])
        draw_sd = np.sqrt(np.abs(counts_by_drift * (1 - counts_by_drift))) * (group_posterior @ redrawn)
        if weight is not None:
            counts, draw_sd = counts * weight, draw_sd * weight
        # A group that was kept has its own past. After a new draw, the past is that of any group.
        self._moments = self._moments + redrawn * (self._group_posterior @ self._moments - self._moments)
        mean, mean_square = self._moments[0], self._moments[1]
        mean_square += counts * (mean + mean + counts)
        mean += counts
        self._group_posterior = group_posterior
        self._joint_posterior = (step.drift[:, None] * step.group).ravel()  # of the drift and the group
        self._summed_sd = self._summed_sd + draw_sd
        self._trials = self._trials + (1 if weight is None else weight)

    def mean_shares(self) -> Array:
        """Return each column's expected share of the trials."""
        means = self._moments[0].reshape(len(self._joint_posterior), -1)
        return np.asarray(self._joint_posterior.dot(means) / self._trials)

    def probability_at_least(self, shares: Array) -> Array:
        """Return the probability that a column has at least each share of the trials, (share, column)."""
        likely = (self._joint_posterior > 1e-5).nonzero()[0]
        moments = self._moments.reshape(2, len(self._joint_posterior), -1).take(likely, axis=1)
        mean, mean_square = moments[0], moments[1]
        needed = shares[:, None, None] * self._trials - 1e-9
        if isinstance(self._trials, float):  # no trial had a weight, so the count is a whole number
            needed = np.ceil(needed) - 0.5
        n_groups = self._group_posterior.shape[2]
        summed_sd = self._summed_sd[:, 0].take(likely // n_groups, axis=0)
        variance = np.maximum(mean_square - mean * mean, 1e-20) + DRAW_CORRELATION * summed_sd * summed_sd
        # A logistic distribution has the scale sd·√3/π, and its distribution function is (1 + tanh(x/2)) / 2.
        half_log_odds = (mean - needed) * (pi / sqrt(12) / np.sqrt(variance))
        return np.asarray(self._joint_posterior[likely] @ (1 + np.tanh(half_log_odds)) / 2)
