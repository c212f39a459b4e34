"""Inferring how a person searches, with a forward filter over the search rules and any scans."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from cuesearch_modeling.classify.evidence.habit import OrderHabit
from cuesearch_modeling.classify.evidence.habit_labels import HabitMatcher
from cuesearch_modeling.classify.filter.forward import FilterStep, ForwardFilter, group_indexes, one_hot
from cuesearch_modeling.classify.hypotheses.overlap import simplest_orders, usual_depth
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.decisions import TrialDecisions
from cuesearch_shared.strategies.rules.rule import Rule, with_slips
from cuesearch_shared.strategies.rules.scans import (
    BY_CUE,
    BY_OPTION,
    OPTION_ORDER_PRIOR,
    Scan,
    cell_probabilities,
)
from cuesearch_shared.strategies.rules.search import (
    BY_HABIT,
    HABIT_RETENTIONS,
    OrderRule,
    fixed_rankings,
    is_identifiable,
    merge_fixed_rankings,
    precedence_matrix,
)
from cuesearch_shared.strategies.strategy import Strategy

SLIPS = np.array([0.002, 0.01, 0.03, 0.08, 0.2, 0.4])  # how often a click on a row board goes to any cue
# On a cell board, the grid has every pair of how often a click goes to any cell, and how often to any cell of
# the right line.
_ANY_CELL, _IN_LINE = (
    grid.reshape(-1, 1, 1, 1, 1) for grid in np.meshgrid([0.01, 0.1, 0.3], [0.01, 0.15, 0.5])
)
# Only the smaller drifts are used. An order that changes on most trials is a rule here already: the blend, a
# short habit, or random.
SEARCH_DRIFTS = 4


class SearchStep(NamedTuple):
    """What a trial's clicks showed. The filter's groups are the search rules, and the habit's retentions.

    Attributes:
        surprise: minus the log probability of the clicks, or None if none was a decision.
        counts_as: for each group, the index of the rule that it amounts to on this trial.
        joint: each rule's probability together with the clicks. Here a habit is always a personal order.
        expected: each rule's probability before the trial, likewise.
    """

    step: FilterStep
    surprise: float | None
    counts_as: IndexArray
    joint: Array
    expected: Array


class SearchFilter:
    """A forward filter whose states are the search rules' settings, on a cell board each with each scan.

    Attributes:
        simplest: for each search rule that these boards can identify, the rule that it counts as.
        habit: the person's order so far.
    """

    def __init__(self, boards: BoardStates, strategies: Sequence[Strategy]) -> None:
        rule_weights: dict[Rule, float] = {}
        for strategy in strategies:
            if is_identifiable(strategy.search_rule, boards):
                rule_weights.setdefault(strategy.search_rule, strategy.prior)
        rules, depth = list(rule_weights), usual_depth(boards)
        self._merged_rules = merge_fixed_rankings(rules, boards)
        self.simplest = {rule: rule for rule in rules} | simplest_orders(boards, rules, depth)
        simplest_index = {rule: rules.index(simplest) for rule, simplest in self.simplest.items()}
        # The probability of each order under each setting, for all the rules.
        self._order_probabilities = block_diag(
            *(
                rule.order_probabilities(boards) if isinstance(rule, OrderRule) else np.eye(1)
                for rule in rules
            )
        )

        self.habit = OrderHabit(boards.cues, HABIT_RETENTIONS)
        rankings = {
            rule: scores[0] for rule, scores in fixed_rankings(boards, rules).items() if len(scores) == 1
        }
        self._habit_matcher = HabitMatcher(np.reshape(list(rankings.values()), (-1, len(boards.cues))), depth)
        self._personal_order_index = simplest_index[BY_HABIT]
        self._ranking_indexes = [simplest_index[rule] for rule in rankings]

        # Each rule is one group of states, but the habit is one for each retention.
        group_priors: list[Array] = []
        rule_by_group: list[Rule] = []
        for rule, weight in rule_weights.items():
            n_groups = len(HABIT_RETENTIONS) if rule is BY_HABIT else 1
            group_priors += np.split(weight * rule.setting_prior(boards), n_groups)
            rule_by_group += [rule] * n_groups
        self._habit_groups = [group for group, rule in enumerate(rule_by_group) if rule is BY_HABIT]
        self._counts_as = np.array([simplest_index[rule] for rule in rule_by_group])
        self._group_rules = one_hot(self._counts_as, len(rules))
        self._personal_order_weights = np.ones(len(rule_by_group))

        prior, groups = np.concatenate(group_priors), group_indexes(group_priors)
        self._n_slips = len(SLIPS)
        if boards.has_cells:
            scans = dict.fromkeys([BY_CUE, BY_OPTION, *(strategy.scan for strategy in strategies)])
            by_cue = [scan for scan in scans if not scan.by_option]
            by_option = [scan for scan in scans if scan.by_option]
            self._scans_by_direction = [by_cue, by_option]
            scan_prior = np.outer(OPTION_ORDER_PRIOR, _scan_prior([*by_cue, *by_option], boards))
            prior, groups = np.outer(prior, scan_prior).ravel(), groups.repeat(scan_prior.size)
            self._n_slips = len(_IN_LINE)
        self._filter = ForwardFilter(prior, groups, self._n_slips, SEARCH_DRIFTS)

    def observe(self, trial: TrialDecisions) -> SearchStep:
        """Take in a trial's clicks. Its states must have the person's habits from the earlier trials."""
        states, clicks = trial.states, trial.clicks
        if len(clicks):
            compute = self._cell_log_emissions if states.has_cells else self._row_log_emissions
            log_emissions = compute(states, clicks)
            self._learn_habit(trial)
            log_scale = float(log_emissions.max())
            by_order = np.exp(np.maximum(log_emissions - log_scale, -200))
            step = self._filter.update((self._order_probabilities @ by_order).reshape(self._n_slips, -1))
            surprise = -log_scale - math.log(step.likelihood)
        else:
            step = self._filter.update(np.ones((self._n_slips, len(self._filter.state_groups))))
            surprise = None
        joint = (step.joint_with_clicks * self._personal_order_weights).dot(self._group_rules)
        return SearchStep(step, surprise, self._counts_as, joint, step.expected.dot(self._group_rules))

    def _learn_habit(self, trial: TrialDecisions) -> None:
        """Add the trial to the habit, and decide which rule each of its retentions now counts as."""
        n_cues = len(trial.states.cues)
        cue_order = list(dict.fromkeys([box % n_cues for box in trial.searched]))
        precedence = precedence_matrix(cue_order, n_cues)
        self.habit.add(precedence)
        matches = self._habit_matcher.observe(precedence, self.habit.counts)
        for group, match in zip(self._habit_groups, matches, strict=True):
            if match.ranking is None:
                self._counts_as[group] = self._personal_order_index
            else:
                self._counts_as[group] = self._ranking_indexes[match.ranking]
            self._personal_order_weights[group] = match.personal_order_weight

    def _row_log_emissions(self, states: BoardStates, clicks: IndexArray) -> Array:
        """Return the log probability of the clicks on a row board, shape (slip, order, 1)."""
        moments = np.arange(len(clicks))
        by_rule = np.concatenate([rule.apply(states) for rule in self._merged_rules])[:, moments, clicks]
        return _log_product(with_slips(by_rule, SLIPS[:, None, None], states.n_boxes - moments))[:, :, None]

    def _cell_log_emissions(self, states: BoardStates, clicks: IndexArray) -> Array:
        """Return the log probability of the clicks on a cell board, shape (slip, order, scan setting)."""
        states, moments = states.select(slice(len(clicks))), np.arange(len(clicks))
        options, cues = np.divmod(clicks, len(states.cues))
        by_direction = []
        for scans in self._scans_by_direction:
            line, cell = cell_probabilities(options, cues, scans, self._merged_rules, states)
            is_open = (
                states.is_open[moments, options] if scans[0].by_option else states.is_open[moments, :, cues]
            )
            closed_in_line = (~is_open).sum(axis=1)
            by_rule = line * with_slips(cell, _IN_LINE, closed_in_line)
            by_direction.append(_log_product(with_slips(by_rule, _ANY_CELL, states.n_boxes - moments)))
        return np.concatenate(by_direction, axis=3).reshape(*by_direction[0].shape[:2], -1)


def _scan_prior(scans: Sequence[Scan], boards: BoardStates) -> Array:
    """Return a prior weight for each level of each scan. A scan's levels share a weight of 1."""
    n_levels = [len(scan.candidates(boards.select(slice(1)))) for scan in scans]
    return np.asarray(1 / np.repeat(n_levels, n_levels))


def _log_product(probabilities: Array) -> Array:
    """Return the log of the product along the last axis.

    Logarithms are slow, so they are taken of products of 50 factors, which cannot underflow.
    """
    starts = range(0, probabilities.shape[-1], 50)
    return np.asarray(sum(np.log(probabilities[..., start : start + 50].prod(axis=-1)) for start in starts))
