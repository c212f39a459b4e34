"""Which label a trial with clicks has, given its search and its stop and choice.

The two are inferred by separate filters, and meet in cases. A case is a label with the set of search rules
that lead to it. A trial is of the case that both its stop group and its search rule allow. A label has one
case, unless it goes with other search rules under another stop-and-choice hypothesis.
"""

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

_USUAL_COUNT_RETENTION = 0.9  # the share of a count's recent use that is left after one more trial


class _LabelCase(NamedTuple):
    """A label, by its index, and for each search rule whether it leads to that label."""

    label: int
    searches: tuple[bool, ...]


def _cases_in(label_by_search: Sequence[int]) -> set[_LabelCase]:
    """Return the cases of one hypothesis, given the index of its label under each search rule."""
    return {
        _LabelCase(label, tuple(other == label for other in label_by_search)) for label in label_by_search
    }


class LabelMap:
    """The matrices that lead from the groups of the stop and search filters to labels.

    Args:
        simplest_searches: for each search rule, the rule that it counts as.

    Attributes:
        labels, prior: the labels that a trial can get, and their prior weights.
        counted_as: for each strategy, the strategy whose label its users get.
        stop_group_cases: 1 where a stop group allows a case, shape (stop group, case).
        search_cases: likewise, shape (search rule, case).
        case_labels: 1 at each case's label, shape (case, label).
        columns: what a trial of each stop group counts toward in `OccupancyMoments`: the cases, and after
            them the `stop_names`. The shape is (stop group, column).
        nothing_opened: the same for a trial with a choice and no click, which always counts as a guess.
    """

    def __init__(
        self,
        hypotheses: Sequence[StopAndChoice],
        stop_groups: Sequence[StopGroup],
        simplest_searches: Mapping[Rule, Rule],
        strategies: Sequence[Strategy],
    ) -> None:
        strategy_table = [  # by hypothesis and search rule
            [_strategy_for(search, hypothesis, simplest_searches) for search in simplest_searches]
            for hypothesis in hypotheses
        ]
        possible = [strategy for strategy in strategies if any(strategy in row for row in strategy_table)]
        self.labels = list(dict.fromkeys(strategy.label for strategy in possible))
        label_indexes = [self._label_index(strategy) for strategy in possible]
        self.prior = np.bincount(label_indexes, weights=[strategy.prior for strategy in possible])
        self.counted_as: dict[Strategy, Strategy] = {}
        for hypothesis in hypotheses:
            for strategy in hypothesis.strategies:
                search = simplest_searches.get(strategy.search_rule, strategy.search_rule)
                self.counted_as[strategy] = _strategy_for(search, hypothesis, simplest_searches)

        cases_by_hypothesis = [
            _cases_in([self._label_index(strategy) for strategy in row]) for row in strategy_table
        ]
        self._cases = sorted({case for cases in cases_by_hypothesis for case in cases})
        self.stop_group_cases = np.array(
            [
                [case in cases_by_hypothesis[group.hypothesis] for case in self._cases]
                for group in stop_groups
            ],
            dtype=float,
        )
        self.search_cases = np.array([case.searches for case in self._cases], dtype=float).T
        self.case_labels = one_hot([case.label for case in self._cases])
        self._stop_group_labels = self.stop_group_cases @ self.case_labels

        self.search_names = [rule.name for rule in simplest_searches]
        self.stop_names = list(dict.fromkeys(group.stop.name for group in stop_groups))
        stop_group_names = one_hot([self.stop_names.index(group.stop.name) for group in stop_groups])
        self.columns = np.hstack([self.stop_group_cases, stop_group_names])
        self.nothing_opened = np.tile(self._columns_for(GUESSING, AT_ONCE), (len(stop_groups), 1))
        # What has to be added to `columns` to count a fixed number of cues as no stopping rule.
        self._count_to_no_rule = np.zeros_like(self.columns)
        no_rule = self._columns_for(NO_STOPPING_RULE, AT_RANDOM_DEPTH)
        if no_rule.any():
            is_count = (self.columns == self._columns_for(FIXED_NUMBER, AT_A_COUNT)).all(axis=1)
            self._count_to_no_rule[is_count] = no_rule - self.columns[is_count]

    def _label_index(self, strategy: Strategy) -> int:
        return self.labels.index(strategy.label)

    def _columns_for(self, strategy: Strategy, stop: Rule) -> Array:
        """Return the row of `columns` for a stop rule and the strategy's case with the most search rules."""
        cases = [case for case in self._cases if self.labels[case.label] == strategy.label]
        widest = max(cases, key=lambda case: sum(case.searches), default=None)
        case_columns = [case == widest for case in self._cases]
        name_columns = [name == stop.name for name in self.stop_names]
        return np.array(case_columns + name_columns, dtype=float)

    def label_likelihoods(self, stop: FilterStep, search: SearchStep) -> Array:
        """Return a trial's probability under each label, shape (2, label), for `ChangePointFilter`."""
        search_by_case = search.joint.dot(self.search_cases) / (
            search.expected.dot(self.search_cases) + 1e-200
        )
        case_joint = stop.joint_with_trial().dot(self.stop_group_cases) * search_by_case + 1e-300
        return np.asarray(case_joint.dot(self.case_labels) / stop.expected.dot(self._stop_group_labels))

    def columns_given_new_count(self, is_new_count: Array) -> Array:
        """Return `columns` for each drift, with a fixed number that keeps changing as no stopping rule.

        `is_new_count` has, for each drift, the probability that the trial's number was not the usual one.
        """
        return np.asarray(self.columns + is_new_count[:, None, None] * self._count_to_no_rule)


class UsualCount:
    """Tracks how many cues a person has lately opened, give or take one, when they kept to a fixed number."""

    def __init__(self, stop_groups: Sequence[StopGroup], boards: BoardStates) -> None:
        count_by_state = np.concatenate(
            [cues_always_opened(group.stop, boards)[group.prior > 0] for group in stop_groups]
        )
        candidates = np.arange(1 if boards.has_cells else 2, len(boards.cues) + 1)
        self._is_count = (count_by_state > 0).astype(float)
        is_near = np.abs(candidates[:, None] - count_by_state) <= 1
        self._is_near = is_near * self._is_count  # (candidate, state)
        self._recent_use = np.zeros(len(count_by_state))

    def observe(self, step: FilterStep, state_posterior: Array) -> Array:
        """Return for each drift the probability that this trial's fixed number, if any, was unusual."""
        self._recent_use = _USUAL_COUNT_RETENTION * self._recent_use + step.drift.dot(state_posterior)
        usual = self._is_near.dot(self._recent_use).round(9).argmax()
        at_usual_count = state_posterior.dot(self._is_near[usual]) + 1e-200
        at_any_count = state_posterior.dot(self._is_count) + 1e-200
        is_new: Array = 1 - at_usual_count / at_any_count
        is_new[0] = 0  # a steady person has only the one number
        return is_new


def _strategy_for(search: Rule, hypothesis: StopAndChoice, simplest: Mapping[Rule, Rule]) -> Strategy:
    """Return the strategy of someone who has this search rule, and stops and chooses by this hypothesis.

    That is one that searches so, or else a fallback with a personal order, or else the first fallback.
    """
    exact = [strategy for strategy in hypothesis.strategies if strategy.search_rule is search]
    equivalent = [
        strategy for strategy in hypothesis.strategies if simplest.get(strategy.search_rule) is search
    ]
    exact_fallbacks = [strategy for strategy in hypothesis.fallbacks if strategy.search_rule is search]
    by_habit = [strategy for strategy in hypothesis.fallbacks if strategy.search_rule is BY_HABIT]
    return [*exact, *equivalent, *exact_fallbacks, *by_habit, *hypothesis.fallbacks][0]
