"""The forward filter of a hidden Markov model, for a person who may change rule before any trial.

A hidden state is one setting of one rule, such as opening four cues. Results are summed by group, a set of
states that are counted together: a search rule, a stop rule or a strategy.

The transitions depend on the person's drift, the probability of drawing a state anew before a trial. A drift
of 0 is the steady person, and 1 is a mixture. The draw is from their repertoire: the prior, plus all that
they have done so far. The drift and the rate of slips are inferred on grids, along with the state. A trial
costs the same however long the session is.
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
    """What the forward filter inferred from one trial."""

    drift: Array  # P(drift | the trials so far), shape (drift,)
    group: Array  # P(group | drift, the trials so far), shape (drift, group)
    redrawn: Array  # P(the state was drawn anew | drift, group, the trials so far), shape (drift, group)
    expected: Array  # P(group | the earlier trials), shape (group,)
    joint_with_clicks: Array  # P(group, this trial's clicks | the earlier trials), shape (group,)
    likelihood: float  # P(this whole trial | the earlier trials)
    drift_before: Array  # P(drift | the earlier trials), shape (drift,)
    choice: Array | None  # P(this trial's choice | drift, group), or None if there was no choice to score

    def joint_with_trial(self) -> Array:
        """Return P(group, this whole trial | the earlier trials), shape (2, group).

        The first row is for a steady person, and the second for one who drifts. They differ because the
        steady learn a way of choosing from all trials, even from those of another strategy.
        """
        if self.choice is None:
            return np.array([self.joint_with_clicks, self.joint_with_clicks])
        drifting = self.drift_before[1:]
        choice_if_drifting = drifting.dot(self.choice[1:]) / math.fsum(drifting.tolist())
        return np.asarray(np.array([self.choice[0], choice_if_drifting]) * self.joint_with_clicks)


class TrialForecast(NamedTuple):
    """A prediction of the next trial, on each board that it could have."""

    weights: Array  # each strategy's probability, shape (strategy,)
    outcomes: Array  # the probability of each outcome under it, shape (strategy, board, outcome)


def one_hot(indexes: IndexArray | list[int], size: int | None = None) -> Array:
    """Return a matrix with a row for each index, which has a 1 in that column."""
    return np.eye(size or max(indexes) + 1)[indexes]


def group_indexes(priors: Sequence[Array]) -> IndexArray:
    """Return for each entry of the concatenated priors the index of the prior that it comes from."""
    return np.repeat(range(len(priors)), [len(prior) for prior in priors])


class ForwardFilter:
    """The posterior of a person's hidden state, drift and rate of slips. Call `update` with each trial.

    Args:
        prior: the states' prior weights.
        groups: the index of each state's group.
        slips: the size of the grid of slip rates, which are equally likely at first.
        drifts: how many of the `DRIFTS` are possible, from the smallest up.

    Attributes:
        state_groups: 1 where a state belongs to a group, shape (state, group).
        drift: the posterior of the drift, shape (drift,).
        slips: that of the slip rate given the drift, shape (drift, slip).
        state_posterior: that of the latest trial's state given the drift, shape (drift, state).
    """

    def __init__(self, prior: Array, groups: IndexArray, slips: int = 1, drifts: int = len(DRIFTS)) -> None:
        self.state_groups = one_hot(groups)
        self.drift = DRIFT_PRIOR[:drifts] / DRIFT_PRIOR[:drifts].sum()
        self.slips = np.full((drifts, slips), 1 / slips)
        self.state_posterior = np.tile(prior / prior.sum(), (drifts, 1))
        self._redraw_probability = DRIFTS[:drifts, None]
        self._stay_probability = 1 - self._redraw_probability
        self._repertoire = PRIOR_TRIALS * self.state_posterior
        self._repertoire_total = PRIOR_TRIALS
        # The probability of drawing anew before the next trial and getting each state, shape (drift, state).
        self._redrawn = self._redraw_probability * self.state_posterior + _FLOOR
        # The forward probabilities, shape (drift, slip, state). This is by far the largest array, so it is
        # changed in place, and divided by its sums only along with the next trial's transition.
        self._forward = self.state_posterior[:, None].repeat(slips, axis=1)
        self._forward_sums = np.ones((drifts, slips))
        self._ones = np.ones(len(prior))

    def predict_states(self) -> Array:
        """Return each state's probability on the next trial."""
        return np.asarray(self.drift.dot(self._stay_probability * self.state_posterior + self._redrawn))

    def update(self, click_emissions: Array, choice_emissions: Array | None = None) -> FilterStep:
        """Take in one trial, and return what it showed.

        Args:
            click_emissions: the probability of the trial's clicks, shape (slip, state).
            choice_emissions: that of its choice, shape (drift, group), if there is one to score.
        """
        forward, drift_before = self._forward, self.drift
        expected = self.predict_states().dot(self.state_groups)

        # The transition: the state stays, or is drawn anew.
        forward *= (self._stay_probability / self._forward_sums)[:, :, None]
        forward += self._redrawn[:, None]

        # The emissions. A `joint` is the probability of the trial and a state or group, given the drift.
        forward *= click_emissions
        state_joint = (self.slips[:, None] @ forward)[:, 0]
        group_joint = state_joint.dot(self.state_groups)
        redrawn = (self.slips.dot(click_emissions) * self._redrawn).dot(self.state_groups) / group_joint
        joint_with_clicks = drift_before.dot(group_joint)
        if choice_emissions is not None:
            choice_by_state = choice_emissions.dot(self.state_groups.T)
            forward *= choice_by_state[:, None]
            state_joint *= choice_by_state
            group_joint *= choice_emissions

        # Bayes' rule.
        likelihood_by_drift = group_joint.sum(axis=1, keepdims=True)
        drift_joint = drift_before * likelihood_by_drift[:, 0]
        likelihood = math.fsum(drift_joint.tolist())
        self._forward_sums = forward @ self._ones
        self.slips = self.slips * self._forward_sums / likelihood_by_drift + _FLOOR
        self.drift = drift_joint / likelihood + _FLOOR
        self.state_posterior = state_joint / likelihood_by_drift

        # The trial joins the repertoire.
        self._repertoire += self.state_posterior
        self._repertoire_total += 1
        self._redrawn = self._repertoire * (self._redraw_probability / self._repertoire_total) + _FLOOR
        return FilterStep(
            drift=self.drift,
            group=group_joint / likelihood_by_drift,
            redrawn=redrawn,
            expected=expected,
            joint_with_clicks=joint_with_clicks,
            likelihood=likelihood,
            drift_before=drift_before,
            choice=choice_emissions,
        )
