"""Inferring when a person stops and what they then choose, with a forward filter over the stop rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import (
    FilterStep,
    ForwardFilter,
    TrialForecast,
    group_indexes,
    one_hot,
)
from cuesearch_modeling.classify.hypotheses.choice_models import ChoiceEmissions
from cuesearch_modeling.classify.hypotheses.overlap import depth_distribution
from cuesearch_modeling.classify.hypotheses.stop_hypotheses import StopAndChoice, nonzero_priors
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.decisions import TrialDecisions
from cuesearch_shared.strategies.rules.rule import Rule

# The grid of slips has every pair of these: how often a person stops early, where the rule goes on, and how
# often they go on where it stops.
STOP_SLIPS = np.array([0.002, 0.015, 0.05, 0.15, 0.35])
_EARLY, _LATE = (grid.ravel() for grid in np.meshgrid(STOP_SLIPS, STOP_SLIPS))
# The probability of going on, shape (slip, 2): where the rule says go on, and where it says stop.
_GOES_ON = np.column_stack([1 - _EARLY, _LATE])


class StopGroup(NamedTuple):
    """A group of the filter's states: the settings of one stop rule, within one hypothesis."""

    hypothesis: int  # its index
    stop: Rule
    prior: Array  # of the rule's settings. Those with 0 are no states.


class _RuleStack:
    """Applies several rules, and stacks those of their settings whose prior is not 0.

    A rule may occur more than once, and is still applied only once.
    """

    def __init__(self, rules_with_priors: Sequence[tuple[Rule, Array]]) -> None:
        sizes = {rule: len(prior) for rule, prior in rules_with_priors}
        starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
        self._rules = list(sizes)
        self._rows = np.concatenate(
            [starts[rule] + np.flatnonzero(prior) for rule, prior in rules_with_priors]
        )

    def apply(self, states: BoardStates) -> Array:
        return np.concatenate([rule.apply(states) for rule in self._rules]).take(self._rows, axis=0)


class StopFilter:
    """A forward filter whose states are the stop rules' settings, each with its hypothesis's choice model.

    Attributes:
        groups: the groups of states.
        group_hypotheses: 1 where a group belongs to a hypothesis, shape (group, hypothesis).
    """

    def __init__(self, hypotheses: Sequence[StopAndChoice], stopping: Stopping) -> None:
        self._stopping = stopping
        self.groups = [
            StopGroup(index, rule, prior)
            for index, hypothesis in enumerate(hypotheses)
            for rule, prior in hypothesis.stops.items()
        ]
        self.group_hypotheses = one_hot([group.hypothesis for group in self.groups])
        priors = [hypotheses[group.hypothesis].prior * group.prior[group.prior > 0] for group in self.groups]
        self._filter = ForwardFilter(np.concatenate(priors), group_indexes(priors), slips=len(_EARLY))
        self._stops = _RuleStack([(group.stop, group.prior) for group in self.groups])
        self._choices = _RuleStack([rule for hypothesis in hypotheses for rule in hypothesis.choices.items()])
        self._emissions = ChoiceEmissions([nonzero_priors(hypothesis.choices) for hypothesis in hypotheses])

    @property
    def state_posterior(self) -> Array:
        """The posterior of the latest trial's state given the drift, shape (drift, state)."""
        return self._filter.state_posterior

    def observe(self, trial: TrialDecisions) -> FilterStep:
        """Take in a trial's decisions to go on or to stop, and its choice."""
        says_stop = self._stops.apply(trial.states)[:, trial.stop_points].T
        # The probability of what was done, shape (stop point, slip, state). Only the last can be a stop.
        by_stop_point = _GOES_ON @ np.array([1 - says_stop, says_stop]).swapaxes(0, 1)
        if trial.stopped.any():
            by_stop_point[-1] = 1 - by_stop_point[-1]
        stop_emissions = by_stop_point.prod(axis=0) + 1e-130
        if trial.choice is None:
            return self._filter.update(stop_emissions)
        at_choice = trial.states.select(slice(-1, None))
        without_errors = self._choices.apply(at_choice)[:, 0, trial.choice]
        likelihood = self._emissions.likelihood(without_errors, at_choice.n_options)
        step = self._filter.update(stop_emissions, likelihood.by_model.dot(self.group_hypotheses.T))
        self._emissions.update(likelihood, step.group.dot(self.group_hypotheses))
        return step

    def forecast(self, searches: BoardStates) -> TrialForecast:
        """Return a forecast from complete searches of many boards. An outcome is a depth with a choice."""
        slips = self._filter.drift @ self._filter.slips
        early, late = slips @ _EARLY, slips @ _LATE
        hazards = early + (1 - early - late) * self._stops.apply(searches)
        depth_by_state = depth_distribution(hazards, searches, self._stopping)
        by_group = self._filter.predict_states()[:, None] * self._filter.state_groups
        state_joint = (by_group @ self.group_hypotheses).T + 1e-200  # (hypothesis, state)
        weights = state_joint.sum(axis=1)
        depths = np.tensordot(state_joint / weights[:, None], depth_by_state, 1)  # (hypothesis, board, depth)
        choices = self._emissions.predictions(self._choices.apply(searches), self._filter.drift)
        outcomes = depths[..., None] * choices.reshape(*depths.shape, -1)
        return TrialForecast(weights, outcomes.reshape(*depths.shape[:2], -1))
