"""How does the person search? A chain over the search rules, and on a cell board over the scans too."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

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

SLIPS = np.array([0.002, 0.01, 0.03, 0.08, 0.2, 0.4])
# On a cell board, every pair of how often a click goes to any cell, and to any cell of the right line.
_ANY_CELL, _IN_LINE = (
    each.reshape(-1, 1, 1, 1, 1) for each in np.meshgrid([0.01, 0.1, 0.3], [0.01, 0.15, 0.5])
)
# An order that changes on most trials is a rule here already: the blend, a short habit, or random.
SEARCH_DRIFTS = 4


class SearchStep(NamedTuple):
    """What a trial's clicks said. A way is a search rule, or one memory of the habit.

    `counts_as` has the place of the rule that each way amounts to. `expected` is each rule's probability
    before the trial, and `joint` that together with the clicks. There a habit is an order of one's own.
    """

    step: FilterStep
    surprise: float | None
    counts_as: IndexArray
    joint: Array
    expected: Array


class SearchFilter:
    """`simplest` has the rule that each one counts as."""

    def __init__(self, design: BoardStates, strategies: Sequence[Strategy]) -> None:
        priors: dict[Rule, float] = {}
        for strategy in strategies:
            if is_identifiable(strategy.search_rule, design):
                priors.setdefault(strategy.search_rule, strategy.prior)
        rules, depth = list(priors), usual_depth(design)
        self._merged_rules = merge_fixed_rankings(rules, design)
        self.simplest = {rule: rule for rule in rules} | simplest_orders(design, rules, depth)
        place = {rule: rules.index(simplest) for rule, simplest in self.simplest.items()}
        self.habit = OrderHabit(design.cues, HABIT_RETENTIONS)
        rankings = {rule: by[0] for rule, by in fixed_rankings(design, rules).items() if len(by) == 1}
        self._habit_matcher = HabitMatcher(np.reshape(list(rankings.values()), (-1, len(design.cues))), depth)
        self._personal_order_index, self._ranking_indexes = (
            place[BY_HABIT],
            [place[rule] for rule in rankings],
        )
        settings, of_way = [], list[Rule]()
        for rule, weight in priors.items():
            parts = np.split(
                weight * rule.setting_prior(design), len(HABIT_RETENTIONS) if rule is BY_HABIT else 1
            )
            settings += parts
            of_way += [rule] * len(parts)
        self._habit_groups = [way for way, rule in enumerate(of_way) if rule is BY_HABIT]
        self._counts_as = np.array([place[rule] for rule in of_way])
        self._group_rules = one_hot(self._counts_as, len(rules))
        self._personal_order_weights = np.ones(len(of_way))
        self._order_probabilities = _block_diagonal(
            [rule.order_probabilities(design) if isinstance(rule, OrderRule) else np.eye(1) for rule in rules]
        )
        prior, ways, self._n_slips = np.concatenate(settings), group_indexes(settings), len(SLIPS)
        if design.has_cells:
            scans = dict.fromkeys([BY_CUE, BY_OPTION, *(strategy.scan for strategy in strategies)])
            by_cue = [scan for scan in scans if not scan.by_option]
            self._scans = [by_cue, [scan for scan in scans if scan.by_option]]
            of_scans = np.outer(OPTION_ORDER_PRIOR, _scan_prior([*by_cue, *self._scans[1]], design))
            prior, ways = np.outer(prior, of_scans).ravel(), ways.repeat(of_scans.size)
            self._n_slips = len(_IN_LINE)
        self._filter = ForwardFilter(prior, ways, self._n_slips, SEARCH_DRIFTS)

    def observe(self, trial: TrialDecisions) -> SearchStep:
        """The trial's view has the habits so far."""
        view, clicks = trial.states, trial.clicks
        if len(clicks):
            logs = (
                self._cell_log_emissions(view, clicks)
                if view.has_cells
                else self._row_log_emissions(view, clicks)
            )
            self._learn_habit(trial)
            top = float(logs.max())
            by_order = np.exp(np.maximum(logs - top, -200))
            step = self._filter.update((self._order_probabilities @ by_order).reshape(self._n_slips, -1))
            surprise = -top - math.log(step.likelihood)
        else:
            step, surprise = (
                self._filter.update(np.ones((self._n_slips, len(self._filter.state_groups)))),
                None,
            )
        joint = (step.joint_with_clicks * self._personal_order_weights).dot(self._group_rules)
        return SearchStep(step, surprise, self._counts_as, joint, step.expected.dot(self._group_rules))

    def _learn_habit(self, trial: TrialDecisions) -> None:
        cues = len(trial.states.cues)
        order = precedence_matrix(list(dict.fromkeys([box % cues for box in trial.searched])), cues)
        self.habit.add(order)
        labels = self._habit_matcher.observe(order, self.habit.counts)
        for way, label in zip(self._habit_groups, labels, strict=True):
            self._counts_as[way] = (
                self._personal_order_index if label.ranking is None else self._ranking_indexes[label.ranking]
            )
            self._personal_order_weights[way] = label.personal_order_weight

    def _row_log_emissions(self, view: BoardStates, clicks: IndexArray) -> Array:
        """The log probability of the clicks, shape (slip, order, 1)."""
        moments = np.arange(len(clicks))
        made = np.concatenate([rule.apply(view) for rule in self._merged_rules])[:, moments, clicks]
        return _log_product(with_slips(made, SLIPS[:, None, None], view.n_boxes - moments))[:, :, None]

    def _cell_log_emissions(self, view: BoardStates, clicks: IndexArray) -> Array:
        """The same, shape (slips, order, scan)."""
        view, moments = view.select(slice(len(clicks))), np.arange(len(clicks))
        options, cues = np.divmod(clicks, len(view.cues))
        parts = []
        for scans in self._scans:
            line, cell = cell_probabilities(options, cues, scans, self._merged_rules, view)
            closed = (
                ~view.is_open[moments, options] if scans[0].by_option else ~view.is_open[moments, :, cues]
            )
            by_rule = line * with_slips(cell, _IN_LINE, closed.sum(axis=1))
            parts.append(_log_product(with_slips(by_rule, _ANY_CELL, view.n_boxes - moments)))
        return np.concatenate(parts, axis=3).reshape(*parts[0].shape[:2], -1)


def _scan_prior(scans: Sequence[Scan], design: BoardStates) -> Array:
    """Scans are equally likely, and one with cutoffs shares its part among their levels."""
    levels = [len(scan.candidates(design.select(slice(1)))) for scan in scans]
    return np.asarray(1 / np.repeat(levels, levels))


def _log_product(chances: Array) -> Array:
    """Along the last axis. Logarithms are slow, so they are taken only of products that cannot underflow."""
    return np.asarray(
        sum(np.log(chances[..., at : at + 50].prod(axis=-1)) for at in range(0, chances.shape[-1], 50))
    )


def _block_diagonal(blocks: list[Array]) -> Array:
    rows, columns = np.cumsum([(0, 0), *(block.shape for block in blocks)], axis=0).T
    matrix = np.zeros((rows[-1], columns[-1]))
    for place, block in enumerate(blocks):
        matrix[rows[place] : rows[place + 1], columns[place] : columns[place + 1]] = block
    return matrix
