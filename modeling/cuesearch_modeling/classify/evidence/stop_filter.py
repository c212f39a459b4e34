"""When does the person stop, and what do they then choose? A chain over stop rules, each with its chooser."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import Chain, Forecast, Step, groups_of, one_hot
from cuesearch_modeling.classify.hypotheses.choice_models import Choosers
from cuesearch_modeling.classify.hypotheses.overlap import depths
from cuesearch_modeling.classify.hypotheses.stop_hypotheses import Ending, joined
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import View
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.rules.rule import Rule

# How often a person stops where the rule goes on, and goes on where it stops: every pair of these.
STOP_SLIPS = np.array([0.002, 0.015, 0.05, 0.15, 0.35])
_EARLY, _LATE = (each.ravel() for each in np.meshgrid(STOP_SLIPS, STOP_SLIPS))
_GOES_ON = np.column_stack([1 - _EARLY, _LATE])  # where the rule says go on, and where it says stop


class WayToEnd(NamedTuple):
    """An ending, by its place, with one of its stop rules and the prior of that rule's settings."""

    ending: int
    stop: Rule
    prior: Array


class _Stack:
    """The settings in use, of rules that may be in use several times, and that are each asked once."""

    def __init__(self, parts: Sequence[tuple[Rule, Array]]) -> None:
        sizes = {rule: len(prior) for rule, prior in parts}
        starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
        self._rules = list(sizes)
        self._rows = np.concatenate([starts[rule] + np.flatnonzero(prior) for rule, prior in parts])

    def apply(self, view: View) -> Array:
        return np.concatenate([rule.apply(view) for rule in self._rules]).take(self._rows, axis=0)


class Endings:
    """`ending_of` is (way, ending)."""

    def __init__(self, endings: Sequence[Ending], stopping: Stopping, design: View) -> None:
        self._stopping = stopping
        self.ways = [
            WayToEnd(at, *stop) for at, ending in enumerate(endings) for stop in ending.stops.items()
        ]
        self.ending_of = one_hot([way.ending for way in self.ways])
        priors = [endings[way.ending].weight * way.prior[way.prior > 0] for way in self.ways]
        self._chain = Chain(np.concatenate(priors), groups_of(priors), len(_EARLY))
        self._stops = _Stack([(way.stop, way.prior) for way in self.ways])
        self._choices = _Stack([part for ending in endings for part in ending.choices.items()])
        self._choosers = Choosers([joined(ending.choices) for ending in endings])

    @property
    def latest(self) -> Array:
        """(drift, setting of a way): the posterior of the latest trial's, given the drift."""
        return self._chain.latest

    def observe(self, trial: Decisions) -> Step:
        says_stop = self._stops.apply(trial.view)[:, trial.stop_points].T
        done = _GOES_ON @ np.array([1 - says_stop, says_stop]).swapaxes(0, 1)  # (stop point, slips, setting)
        if trial.stopped.any():
            done[-1] = 1 - done[-1]
        by_setting = done.prod(axis=0) + 1e-130
        if trial.choice is None:
            return self._chain.update(by_setting)
        made = self._choices.apply(trial.view.at(slice(-1, None)))[:, 0, trial.choice]
        chosen = self._choosers.weigh(made, trial.view.options)
        step = self._chain.update(by_setting, chosen.by_chooser.dot(self.ending_of.T))
        self._choosers.learn(chosen, step.way.dot(self.ending_of))
        return step

    def forecast(self, searches: View) -> Forecast:
        """For whole searches of many boards. An outcome is a depth together with a choice."""
        chain = self._chain
        slips = chain.drift @ chain.slips
        early, late = slips @ _EARLY, slips @ _LATE
        by_setting = depths(
            early + (1 - early - late) * self._stops.apply(searches), searches, self._stopping
        )
        with_setting = (chain.expected()[:, None] * chain.members @ self.ending_of).T + 1e-200
        weights = with_setting.sum(axis=1)
        by_ending = np.tensordot(with_setting / weights[:, None], by_setting, 1)  # (ending, board, depth)
        choices = self._choosers.predictions(self._choices.apply(searches), chain.drift)
        joint = by_ending[..., None] * choices.reshape(*by_ending.shape, -1)
        return Forecast(weights, joint.reshape(*by_ending.shape[:2], -1))
