"""When does the person stop, and what do they then choose? A chain over stop rules, each with its chooser."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cuesearch_modeling.classify.chain import Chain, Step, one_hot
from cuesearch_modeling.classify.choosers import Choosers
from cuesearch_modeling.classify.overlap import depths, distinct_choices, distinct_stops
from cuesearch_shared.cues import Array, Mask, Places
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.rule import Rule, plain, priors_of
from cuesearch_shared.strategies.stop import NEVER, numbers_of
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import View

# How often a person stops where the rule goes on, and goes on where it stops: every pair of these.
STOP_SLIPS = np.array([0.002, 0.015, 0.05, 0.15, 0.35])
_EARLY, _LATE = (each.ravel() for each in np.meshgrid(STOP_SLIPS, STOP_SLIPS))
_GOES_ON = np.column_stack([1 - _EARLY, _LATE])  # where the rule says go on, and where it says stop
_USUAL_NUMBER_MEMORY = 0.9


@dataclass(frozen=True, eq=False)
class Ending:
    """Strategies that stop and choose alike, and so differ only in how they search."""

    strategies: list[Strategy]
    stops: dict[Rule, Array]  # the prior of each setting, with 0 for those that a simpler rule matches
    choices: dict[Rule, Array]

    @property
    def weight(self) -> float:
        """What a flexible strategy has given up to simpler ones is gone from its prior too."""
        prior = sum(strategy.prior for strategy in self.strategies)
        stops, choices = (sum(each.sum() for each in rules.values()) for rules in (self.stops, self.choices))
        return float(prior * choices if self.strategies[0].flexible else prior / stops)


@lru_cache(maxsize=2)
def endings_of(design: View, stopping: Stopping, strategies: tuple[Strategy, ...]) -> list[Ending]:
    """Those that the design leaves room for."""
    alike: dict[object, list[Strategy]] = {}
    for strategy in strategies:
        alike.setdefault((*strategy.stop_rules, plain(strategy.choice_rules)), []).append(strategy)
    distinct = distinct_stops(design, stopping, (rule for each in strategies for rule in each.stop_rules))
    endings, simpler = [], list[Array]()
    for group in alike.values():
        first = group[0]
        stops = _settings(first.stop_rules, design, distinct)
        keep = {}
        if stops and plain(first.stop_rules) is NEVER:
            choices = {rule: rule.apply(design) for rule in first.choice_rules}
            if first.flexible and simpler:
                keep = {rule: distinct_choices(design, made, simpler) for rule, made in choices.items()}
            simpler += choices.values()
        if stops and (chooser := _settings(first.choice_rules, design, keep)):
            endings.append(Ending(group, stops, chooser))
    return endings


def _settings(rules: dict[Rule, float], design: View, keep: dict[Rule, Mask]) -> dict[Rule, Array]:
    priors = {rule: prior * keep.get(rule, True) for rule, prior in priors_of(rules, design).items()}
    return {rule: prior for rule, prior in priors.items() if prior.any()}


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
    """A way is an ending with one of its stop rules. `ending_of` and `stop_of` are by way."""

    def __init__(self, endings: Sequence[Ending], stopping: Stopping, design: View) -> None:
        self._stopping = stopping
        ways = [(place, *stop) for place, ending in enumerate(endings) for stop in ending.stops.items()]
        self.ending_of = one_hot([place for place, _, _ in ways])
        self.stop_of = [rule for _, rule, _ in ways]
        weights = [ending.weight for ending in endings]
        priors = [weights[place] * prior[prior > 0] for place, _, prior in ways]
        way_of_rule: Places = np.repeat(range(len(ways)), [len(prior) for prior in priors])
        self._chain = Chain(np.concatenate(priors), way_of_rule, len(_EARLY))
        self._stops = _Stack([(rule, prior) for _, rule, prior in ways])
        self._choices = _Stack([part for ending in endings for part in ending.choices.items()])
        by_ending = [np.concatenate(list(ending.choices.values())) for ending in endings]
        self._choosers = Choosers([prior[prior > 0] for prior in by_ending])
        numbers = np.concatenate([numbers_of(rule, design)[prior > 0] for _, rule, prior in ways])
        self._is_count = numbers > 0
        usual_numbers = np.arange(1 if design.has_cells else 2, len(design.cues) + 1)
        self._near = (np.abs(usual_numbers[:, None] - numbers) <= 1) & self._is_count
        self._lately = np.zeros(len(numbers))

    def observe(self, trial: Decisions) -> Step:
        says_stop = self._stops.apply(trial.view)[:, trial.stop_points].T
        goes_on = _GOES_ON @ np.array([1 - says_stop, says_stop]).swapaxes(0, 1)
        if trial.stopped.any():
            goes_on[-1] = 1 - goes_on[-1]
        by_rule = goes_on.prod(axis=0) + 1e-130
        if trial.choice is None:
            return self._chain.update(by_rule)
        made = self._choices.apply(trial.view.at(slice(-1, None)))[:, 0, trial.choice]
        chances = self._choosers.chances(made, trial.view.boards.shape[1])
        step = self._chain.update(by_rule, chances @ self.ending_of.T)
        self._choosers.learn(step.way @ self.ending_of)
        return step

    def new_numbers(self, step: Step) -> Array:
        """Shape (drift,): how far the latest count was more than one off the usual one. Ask once a trial."""
        latest = self._chain.latest
        self._lately = _USUAL_NUMBER_MEMORY * self._lately + step.drift @ latest
        usual = self._near[np.round(self._near @ self._lately, 9).argmax()]
        off: Array = 1 - (latest @ usual + 1e-200) / (latest @ self._is_count + 1e-200)
        off[0] = 0
        return off

    def outcomes(self, searches: View) -> tuple[Array, Array]:
        """For whole searches of many boards: each ending's probability on the next trial, and its
        probability of each depth together with each choice, shape (ending, board, outcome).
        """
        chain = self._chain
        early, late = (chain.drift @ chain.slips @ slips for slips in (_EARLY, _LATE))
        by_rule = depths(early + (1 - early - late) * self._stops.apply(searches), searches, self._stopping)
        parts = (chain.expected()[:, None] * chain.members @ self.ending_of).T + 1e-200
        weights = parts.sum(axis=1)
        by_ending = np.tensordot(parts / weights[:, None], by_rule, 1)
        choices = self._choosers.predictions(self._choices.apply(searches), chain.drift)
        joint = by_ending[..., None] * choices.reshape(*by_ending.shape, -1)
        return weights, joint.reshape(*by_ending.shape[:2], -1)
