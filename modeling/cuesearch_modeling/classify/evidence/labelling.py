"""Which label a trial with clicks has, given how it ended and how it was searched."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.evidence.search_filter import SearchStep
from cuesearch_modeling.classify.evidence.stop_filter import StopGroup
from cuesearch_modeling.classify.filter.forward import FilterStep, one_hot
from cuesearch_modeling.classify.hypotheses.stop_hypotheses import StopAndChoice
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.built_in import FIXED_NUMBER, GUESSING, NO_STOPPING_RULE
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.rules.rule import Rule
from cuesearch_shared.strategies.rules.search import BY_HABIT
from cuesearch_shared.strategies.rules.stop import AT_A_COUNT, AT_ONCE, AT_RANDOM_DEPTH, cues_always_opened
from cuesearch_shared.strategies.strategy import Strategy

_USUAL_COUNT_RETENTION = 0.9


class _LabelCase(NamedTuple):
    """A label, by its place, and which search rules lead to it. An ending may have several."""

    label: int
    searches: tuple[bool, ...]


def _cases_in(by_search: Sequence[int]) -> set[_LabelCase]:
    return {_LabelCase(label, tuple(each == label for each in by_search)) for label in by_search}


class LabelMap:
    """`of_way` is (way, case) and `of_search` (search rule, case): a trial is the case that both allow.

    A label is one case, unless it goes with other searches for another ending; `of_case` is (case, label).
    The names of the stop rules are counted along with the cases, in the columns after theirs. `searches`
    has the simplest rule that each one counts as, and `counted_as` the strategy that each one's users get.
    """

    def __init__(
        self,
        endings: Sequence[StopAndChoice],
        ways: Sequence[StopGroup],
        searches: Mapping[Rule, Rule],
        strategies: Sequence[Strategy],
    ) -> None:
        named = [[_strategy_for(search, ending, searches) for search in searches] for ending in endings]
        offered = [strategy for strategy in strategies if any(strategy in row for row in named)]
        self.labels = list(dict.fromkeys(strategy.label for strategy in offered))
        self.counted_as = {
            strategy: _strategy_for(
                searches.get(strategy.search_rule, strategy.search_rule), ending, searches
            )
            for ending in endings
            for strategy in ending.strategies
        }
        self.prior = np.bincount(
            [self._label_index(each) for each in offered], [each.prior for each in offered]
        )
        by_ending = [_cases_in(list(map(self._label_index, row))) for row in named]
        self._cases = sorted(set[_LabelCase]().union(*by_ending))
        self.stop_group_cases = np.array(
            [[case in by_ending[way.hypothesis] for case in self._cases] for way in ways], float
        )
        self.search_cases = np.array([case.searches for case in self._cases], float).T
        self.case_labels = one_hot([case.label for case in self._cases])
        self._stop_group_labels = self.stop_group_cases @ self.case_labels

        self.search_names = [rule.name for rule in searches]
        self.stop_names = list(dict.fromkeys(way.stop.name for way in ways))
        self.columns = np.hstack(
            [self.stop_group_cases, one_hot([self.stop_names.index(way.stop.name) for way in ways])]
        )
        self.nothing_opened = np.tile(self._columns_for(GUESSING, AT_ONCE), (len(ways), 1))
        self._to_no_rule = np.zeros_like(self.columns)
        if (no_rule := self._columns_for(NO_STOPPING_RULE, AT_RANDOM_DEPTH)).any():
            is_fixed = (self.columns == self._columns_for(FIXED_NUMBER, AT_A_COUNT)).all(axis=1)
            self._to_no_rule[is_fixed] = no_rule - self.columns[is_fixed]

    def _label_index(self, strategy: Strategy) -> int:
        return self.labels.index(strategy.label)

    def _columns_for(self, strategy: Strategy, stop: Rule) -> Array:
        own = [case for case in self._cases if self.labels[case.label] == strategy.label]
        widest = max(own, key=lambda case: sum(case.searches), default=None)
        of_case = [case == widest for case in self._cases]
        return np.array(of_case + [name == stop.name for name in self.stop_names], dtype=float)

    def label_likelihoods(self, ending: FilterStep, search: SearchStep) -> Array:
        """The trial's probability under each label, as `Switches` takes it."""
        by_search = search.joint.dot(self.search_cases) / (search.expected.dot(self.search_cases) + 1e-200)
        by_case = ending.joint_with_trial().dot(self.stop_group_cases) * by_search + 1e-300
        return np.asarray(by_case.dot(self.case_labels) / ending.expected.dot(self._stop_group_labels))

    def columns_given_new_count(self, is_new: Array) -> Array:
        """(drift, way, column). A fixed number that `is_new`, (drift,), is no stopping rule."""
        return np.asarray(self.columns + is_new[:, None, None] * self._to_no_rule)


class UsualCount:
    """How many cues a person has lately opened, give or take one, where they kept to a number."""

    def __init__(self, ways: Sequence[StopGroup], design: BoardStates) -> None:
        numbers = np.concatenate([cues_always_opened(way.stop, design)[way.prior > 0] for way in ways])
        candidates = np.arange(1 if design.has_cells else 2, len(design.cues) + 1)
        self._is_count = (numbers > 0).astype(float)
        self._is_near = (np.abs(candidates[:, None] - numbers) <= 1) * self._is_count  # (candidate, setting)
        self._recent_use = np.zeros(len(numbers))

    def observe(self, step: FilterStep, latest: Array) -> Array:
        """Shape (drift,): the probability that the latest number, if there was one, was not the usual one."""
        self._recent_use = _USUAL_COUNT_RETENTION * self._recent_use + step.drift.dot(latest)
        is_usual = self._is_near[self._is_near.dot(self._recent_use).round(9).argmax()]
        is_new: Array = 1 - (latest.dot(is_usual) + 1e-200) / (latest.dot(self._is_count) + 1e-200)
        is_new[0] = 0  # a steady person has only the one
        return is_new


def _strategy_for(search: Rule, ending: StopAndChoice, simplest: Mapping[Rule, Rule]) -> Strategy:
    """The one that searches so, or else the one with an order of its own, or else the first."""
    exact = [each for each in ending.strategies if each.search_rule is search]
    alike = [each for each in ending.strategies if simplest.get(each.search_rule) is search]
    by_others = [each for each in ending.fallbacks if each.search_rule is search]
    by_habit = [each for each in ending.fallbacks if each.search_rule is BY_HABIT]
    return [*exact, *alike, *by_others, *by_habit, *ending.fallbacks][0]
