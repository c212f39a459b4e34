"""A forward filter over a fixed dictionary of rules, for a person who may change rule before any trial.

With a probability of their own, the drift, a person draws their rule anew. So 0 is the steady person and 1 is
a mixture. The draw comes from their repertoire: the prior, plus all that they have done so far. A trial costs
the same however long the session is.

The dictionary holds each *setting* of each rule, such as each number of cues to open. Results are given by
*way*, which is the settings that are counted together: a search rule, an ending's stop rule, or a strategy.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

DRIFTS = np.array([0, 0.01, 0.04, 0.15, 0.4, 1])
DRIFT_PRIOR = np.array([0.88, 0.04, 0.03, 0.02, 0.015, 0.015])
PRIOR_TRIALS = 2.0  # how many trials the prior counts for in a repertoire
_FLOOR = 1e-100  # keeps every hypothesis alive, and clear of the subnormal numbers on which arithmetic crawls


class FilterStep(NamedTuple):
    """What one trial said. Arrays are (drift, way) or (way,)."""

    drift: Array  # the posterior of each drift
    group: Array  # that of each way, given the drift
    redrawn: Array  # the probability that the rule was drawn anew, given both
    expected: Array  # each way's probability before the trial
    joint_with_clicks: Array  # and together with the trial's clicks
    likelihood: float  # the probability of the whole trial
    drift_before: Array
    choice: Array | None  # its probability, given the drift and the way

    def joint_with_trial(self) -> Array:
        """Each way's probability together with the trial, (2, way): if it was always kept to, and if not.

        They differ since the steady learn a way of choosing from all trials, even from another strategy's.
        """
        if self.choice is None:
            return np.array([self.joint_with_clicks, self.joint_with_clicks])
        drifting = self.drift_before[1:]
        by_others = drifting.dot(self.choice[1:]) / math.fsum(drifting.tolist())
        return np.asarray(np.array([self.choice[0], by_others]) * self.joint_with_clicks)


class TrialForecast(NamedTuple):
    """Of the next trial: each strategy's probability, and what it would do, (strategy, board, outcome)."""

    weights: Array
    outcomes: Array


def one_hot(places: IndexArray | list[int], size: int | None = None) -> Array:
    return np.eye(size or max(places) + 1)[places]


def group_indexes(priors: Sequence[Array]) -> IndexArray:
    """For each entry of these priors when they are joined, which of them it is from."""
    return np.repeat(range(len(priors)), [len(prior) for prior in priors])


class ForwardFilter:
    """Each of these is a posterior, and `members` is (setting, way).

    Attributes:
        drift: (drift,)
        slips: (drift, slips), given the drift.
        latest: (drift, setting), of the latest trial's given the drift.
    """

    def __init__(self, prior: Array, groups: IndexArray, slips: int = 1, drifts: int = len(DRIFTS)) -> None:
        self.state_groups = one_hot(groups)
        self.drift = DRIFT_PRIOR[:drifts] / DRIFT_PRIOR[:drifts].sum()
        self.slips = np.full((drifts, slips), 1 / slips)
        self.state_posterior = np.tile(prior / prior.sum(), (drifts, 1))
        self._redraw_probability, self._stay_probability = DRIFTS[:drifts, None], 1 - DRIFTS[:drifts, None]
        self._repertoire, self._repertoire_total = PRIOR_TRIALS * self.state_posterior, PRIOR_TRIALS
        # (drift, slips, setting). It is by far the largest array, so it is changed in place, and divided by
        # its sums only along with the next trial's first step.
        self._forward = self.state_posterior[:, None].repeat(slips, axis=1)
        self._sums, self._ones = np.ones((drifts, slips)), np.ones(len(prior))
        self._redrawn = (
            self._redraw_probability * self.state_posterior + _FLOOR
        )  # (drift, setting), anew for the next trial

    def predict_states(self) -> Array:
        """Each setting's probability on the next trial."""
        return np.asarray(self.drift.dot(self._stay_probability * self.state_posterior + self._redrawn))

    def update(self, click_emissions: Array, choice_emissions: Array | None = None) -> FilterStep:
        """`by_setting` is the likelihood of the clicks, (slips, setting), and `by_way` that of the choice,
        (drift, way).
        """
        belief, drift = self._forward, self.drift
        expected = self.predict_states().dot(self.state_groups)
        # Before the trial, a setting is kept or drawn anew.
        belief *= (self._stay_probability / self._sums)[:, :, None]
        belief += self._redrawn[:, None]

        # Bayes' rule. `with_` is the trial's probability together with each, given the drift.
        belief *= click_emissions
        with_setting = (self.slips[:, None] @ belief)[:, 0]
        with_way = with_setting.dot(self.state_groups)
        anew = (self.slips.dot(click_emissions) * self._redrawn).dot(self.state_groups) / with_way
        with_clicks = drift.dot(with_way)
        if choice_emissions is not None:
            rest = choice_emissions.dot(self.state_groups.T)
            belief *= rest[:, None]
            with_setting *= rest
            with_way *= choice_emissions

        given_drift = with_way.sum(axis=1, keepdims=True)
        with_drift = drift * given_drift[:, 0]
        of_trial = math.fsum(with_drift.tolist())
        self._sums = belief @ self._ones
        self.slips = self.slips * self._sums / given_drift + _FLOOR
        self.drift = with_drift / of_trial + _FLOOR
        self.state_posterior = with_setting / given_drift
        self._repertoire += self.state_posterior
        self._repertoire_total += 1
        self._redrawn = self._repertoire * (self._redraw_probability / self._repertoire_total) + _FLOOR
        return FilterStep(
            self.drift, with_way / given_drift, anew, expected, with_clicks, of_trial, drift, choice_emissions
        )
