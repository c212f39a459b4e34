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

from cuesearch_shared.strategies.cue_arrays import Array, Places

DRIFTS = np.array([0, 0.01, 0.04, 0.15, 0.4, 1])
DRIFT_PRIOR = np.array([0.88, 0.04, 0.03, 0.02, 0.015, 0.015])
PRIOR_TRIALS = 2.0  # how many trials the prior counts for in a repertoire
_FLOOR = 1e-100  # keeps every hypothesis alive, and clear of the subnormal numbers on which arithmetic crawls


class Step(NamedTuple):
    """What one trial said. Arrays are (drift, way) or (way,)."""

    drift: Array  # the posterior of each drift
    way: Array  # that of each way, given the drift
    anew: Array  # the probability that the rule was drawn anew, given both
    expected: Array  # each way's probability before the trial
    with_clicks: Array  # and together with the trial's clicks
    of_trial: float  # the probability of the whole trial
    drift_before: Array
    choice: Array | None  # its probability, given the drift and the way

    def with_trial(self) -> Array:
        """Each way's probability together with the trial, (2, way): if it was always kept to, and if not.

        They differ since the steady learn a way of choosing from all trials, even from another strategy's.
        """
        if self.choice is None:
            return np.array([self.with_clicks, self.with_clicks])
        drifting = self.drift_before[1:]
        by_others = drifting.dot(self.choice[1:]) / math.fsum(drifting.tolist())
        return np.asarray(np.array([self.choice[0], by_others]) * self.with_clicks)


class Forecast(NamedTuple):
    """Of the next trial: each strategy's probability, and what it would do, (strategy, board, outcome)."""

    weights: Array
    outcomes: Array


def one_hot(places: Places | list[int], size: int | None = None) -> Array:
    return np.eye(size or max(places) + 1)[places]


def groups_of(priors: Sequence[Array]) -> Places:
    """For each entry of these priors when they are joined, which of them it is from."""
    return np.repeat(range(len(priors)), [len(prior) for prior in priors])


class Chain:
    """Each of these is a posterior, and `members` is (setting, way).

    Attributes:
        drift: (drift,)
        slips: (drift, slips), given the drift.
        latest: (drift, setting), of the latest trial's given the drift.
    """

    def __init__(self, prior: Array, ways: Places, slips: int = 1, drifts: int = len(DRIFTS)) -> None:
        self.members = one_hot(ways)
        self.drift = DRIFT_PRIOR[:drifts] / DRIFT_PRIOR[:drifts].sum()
        self.slips = np.full((drifts, slips), 1 / slips)
        self.latest = np.tile(prior / prior.sum(), (drifts, 1))
        self._draws_anew, self._keeps = DRIFTS[:drifts, None], 1 - DRIFTS[:drifts, None]
        self._repertoire, self._draws = PRIOR_TRIALS * self.latest, PRIOR_TRIALS
        # (drift, slips, setting). It is by far the largest array, so it is changed in place, and divided by
        # its sums only along with the next trial's first step.
        self._belief = self.latest[:, None].repeat(slips, axis=1)
        self._sums, self._ones = np.ones((drifts, slips)), np.ones(len(prior))
        self._drawn = self._draws_anew * self.latest + _FLOOR  # (drift, setting), anew for the next trial

    def expected(self) -> Array:
        """Each setting's probability on the next trial."""
        return np.asarray(self.drift.dot(self._keeps * self.latest + self._drawn))

    def update(self, by_setting: Array, by_way: Array | None = None) -> Step:
        """`by_setting` is the likelihood of the clicks, (slips, setting), and `by_way` that of the choice,
        (drift, way).
        """
        belief, drift = self._belief, self.drift
        expected = self.expected().dot(self.members)
        # Before the trial, a setting is kept or drawn anew.
        belief *= (self._keeps / self._sums)[:, :, None]
        belief += self._drawn[:, None]

        # Bayes' rule. `with_` is the trial's probability together with each, given the drift.
        belief *= by_setting
        with_setting = (self.slips[:, None] @ belief)[:, 0]
        with_way = with_setting.dot(self.members)
        anew = (self.slips.dot(by_setting) * self._drawn).dot(self.members) / with_way
        with_clicks = drift.dot(with_way)
        if by_way is not None:
            rest = by_way.dot(self.members.T)
            belief *= rest[:, None]
            with_setting *= rest
            with_way *= by_way

        given_drift = with_way.sum(axis=1, keepdims=True)
        with_drift = drift * given_drift[:, 0]
        of_trial = math.fsum(with_drift.tolist())
        self._sums = belief @ self._ones
        self.slips = self.slips * self._sums / given_drift + _FLOOR
        self.drift = with_drift / of_trial + _FLOOR
        self.latest = with_setting / given_drift
        self._repertoire += self.latest
        self._draws += 1
        self._drawn = self._repertoire * (self._draws_anew / self._draws) + _FLOOR
        return Step(self.drift, with_way / given_drift, anew, expected, with_clicks, of_trial, drift, by_way)
