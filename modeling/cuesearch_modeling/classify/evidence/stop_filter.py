"""When does the person stop, and what do they then choose? A chain over stop rules, each with its chooser."""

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

# How often a person stops where the rule goes on, and goes on where it stops: every pair of these.
STOP_SLIPS = np.array([0.002, 0.015, 0.05, 0.15, 0.35])
_EARLY, _LATE = (each.ravel() for each in np.meshgrid(STOP_SLIPS, STOP_SLIPS))
_GOES_ON = np.column_stack([1 - _EARLY, _LATE])  # where the rule says go on, and where it says stop


class StopGroup(NamedTuple):
    """An ending, by its place, with one of its stop rules and the prior of that rule's settings."""

    hypothesis: int
    stop: Rule
    prior: Array


class _RuleStack:
    """The settings in use, of rules that may be in use several times, and that are each asked once."""

    def __init__(self, parts: Sequence[tuple[Rule, Array]]) -> None:
        sizes = {rule: len(prior) for rule, prior in parts}
        starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
        self._rules = list(sizes)
        self._rows = np.concatenate([starts[rule] + np.flatnonzero(prior) for rule, prior in parts])

    def apply(self, view: BoardStates) -> Array:
        return np.concatenate([rule.apply(view) for rule in self._rules]).take(self._rows, axis=0)


class StopFilter:
    """`ending_of` is (way, ending)."""

    def __init__(self, endings: Sequence[StopAndChoice], stopping: Stopping, design: BoardStates) -> None:
        self._stopping = stopping
        self.groups = [
            StopGroup(at, *stop) for at, ending in enumerate(endings) for stop in ending.stops.items()
        ]
        self.group_hypotheses = one_hot([way.hypothesis for way in self.groups])
        priors = [endings[way.hypothesis].prior * way.prior[way.prior > 0] for way in self.groups]
        self._filter = ForwardFilter(np.concatenate(priors), group_indexes(priors), len(_EARLY))
        self._stops = _RuleStack([(way.stop, way.prior) for way in self.groups])
        self._choices = _RuleStack([part for ending in endings for part in ending.choices.items()])
        self._emissions = ChoiceEmissions([nonzero_priors(ending.choices) for ending in endings])

    @property
    def state_posterior(self) -> Array:
        """(drift, setting of a way): the posterior of the latest trial's, given the drift."""
        return self._filter.state_posterior

    def observe(self, trial: TrialDecisions) -> FilterStep:
        says_stop = self._stops.apply(trial.states)[:, trial.stop_points].T
        done = _GOES_ON @ np.array([1 - says_stop, says_stop]).swapaxes(0, 1)  # (stop point, slips, setting)
        if trial.stopped.any():
            done[-1] = 1 - done[-1]
        by_setting = done.prod(axis=0) + 1e-130
        if trial.choice is None:
            return self._filter.update(by_setting)
        made = self._choices.apply(trial.states.select(slice(-1, None)))[:, 0, trial.choice]
        chosen = self._emissions.likelihood(made, trial.states.n_options)
        step = self._filter.update(by_setting, chosen.by_model.dot(self.group_hypotheses.T))
        self._emissions.update(chosen, step.group.dot(self.group_hypotheses))
        return step

    def forecast(self, searches: BoardStates) -> TrialForecast:
        """For whole searches of many boards. An outcome is a depth together with a choice."""
        chain = self._filter
        slips = chain.drift @ chain.slips
        early, late = slips @ _EARLY, slips @ _LATE
        by_setting = depth_distribution(
            early + (1 - early - late) * self._stops.apply(searches), searches, self._stopping
        )
        with_setting = (
            chain.predict_states()[:, None] * chain.state_groups @ self.group_hypotheses
        ).T + 1e-200
        weights = with_setting.sum(axis=1)
        by_ending = np.tensordot(with_setting / weights[:, None], by_setting, 1)  # (ending, board, depth)
        choices = self._emissions.predictions(self._choices.apply(searches), chain.drift)
        joint = by_ending[..., None] * choices.reshape(*by_ending.shape, -1)
        return TrialForecast(weights, joint.reshape(*by_ending.shape[:2], -1))
