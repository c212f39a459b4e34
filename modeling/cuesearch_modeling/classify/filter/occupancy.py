"""On how many of the trials so far was each label in use?

For each drift and present way, the mean and the variance of the count are carried forward, so no trial is
looked at twice. The count's distribution is taken to be the mixture of logistic ones with those moments.
"""

from math import pi, sqrt
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import FilterStep
from cuesearch_shared.strategies.cue_arrays import Array

GOVERNS = 2 / 3  # of the trials, for a label to be the person's
DOMINATES = 4 / 5  # if no label has this share, the person mixes
# Draws whose label is in doubt come from one repertoire, so they tend to be mistaken together. This is the
# correlation that is allowed for.
DRAW_CORRELATION = 0.25


class LabelOccupancy(NamedTuple):
    """For each of the `labels`: its probability on the latest trial, its expected share of the trials, and
    the probabilities that it governs and that it dominates.
    """

    labels: list[str]
    now: Array
    used: Array
    governs: Array
    dominates: Array


class OccupancyMoments:
    """Arrays are (drift, way, column). A column is whatever is being counted.

    `now` is the probability that the latest trial counts toward each.
    """

    def __init__(self, columns: int) -> None:
        self._moments = np.zeros((2, 1, 1, columns))  # of the count and of its square
        self._group_posterior = np.ones((1, 1, 1))  # the posterior given the drift, (drift, 1, way)
        self._summed_sd = np.zeros((1, 1, columns))  # the summed standard deviations of the draws
        self._trials: Array | float = 0.0

    def add(self, step: FilterStep, counts: Array, weight: Array | None = None) -> None:
        """`counts` is how far each way counts toward each column, in which the trial may have a `weight`."""
        way, anew = step.group[:, None], step.redrawn[:, :, None]
        by_drift = way @ counts
        self.now: Array = step.drift.dot(by_drift[:, 0])
        doubt = np.sqrt(np.abs(by_drift * (1 - by_drift))) * (way @ anew)
        if weight is not None:
            counts, doubt = counts * weight, doubt * weight
        # A way that was kept has its own past. After a new draw, the past is that of any way.
        self._moments = self._moments + anew * (self._group_posterior @ self._moments - self._moments)
        mean, square = self._moments[0], self._moments[1]
        square += counts * (mean + mean + counts)
        mean += counts
        self._group_posterior, self._weights = way, (step.drift[:, None] * step.group).ravel()
        self._summed_sd, self._trials = (
            self._summed_sd + doubt,
            self._trials + (1 if weight is None else weight),
        )

    def mean_shares(self) -> Array:
        return np.asarray(self._weights.dot(self._moments[0].reshape(len(self._weights), -1)) / self._trials)

    def probability_at_least(self, shares: Array) -> Array:
        """Shape (share, column): the probability that the column has at least that share of the trials."""
        likely = (self._weights > 1e-5).nonzero()[0]
        moments = self._moments.reshape(2, len(self._weights), -1).take(likely, axis=1)
        mean, square, weights = moments[0], moments[1], self._weights[likely]
        needed = shares[:, None, None] * self._trials - 1e-9
        if isinstance(self._trials, float):  # no trial had a weight, so the count is a whole number
            needed = np.ceil(needed) - 0.5
        doubt = self._summed_sd[:, 0].take(likely // self._group_posterior.shape[2], axis=0)
        variance = np.maximum(square - mean * mean, 1e-20) + DRAW_CORRELATION * doubt * doubt
        half_log_odds = (mean - needed) * (pi / sqrt(12) / np.sqrt(variance))
        return np.asarray(weights @ (1 + np.tanh(half_log_odds)) / 2)
