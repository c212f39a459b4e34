"""Following a person by their clicks. How they search and how they end a trial each drift by themselves."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cuesearch_modeling.classify.chain import one_hot
from cuesearch_modeling.classify.endings import Endings, endings_of
from cuesearch_modeling.classify.own_cutoffs import OwnCutoffs
from cuesearch_modeling.classify.searches import Searches
from cuesearch_modeling.classify.switch import Switches
from cuesearch_modeling.classify.usage import DOMINATES, GOVERNS, Shares, Usage
from cuesearch_shared.classification import Surprise
from cuesearch_shared.cues import Array
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.built_in import FIXED_NUMBER, GUESSING, NO_STOPPING_RULE
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.rule import Rule
from cuesearch_shared.strategies.search import BY_HABIT
from cuesearch_shared.strategies.stop import AT_A_COUNT, AT_ONCE, AT_RANDOM_DEPTH
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import View

# A label's share is that of its ending times that of its search. The first is cut into bands at these edges,
# and for the middle of each band the second has to reach the rest.
_EDGES = np.linspace([GOVERNS, DOMINATES], 1, 5, axis=1)
_REST = _EDGES[:, :1] / ((_EDGES[:, :-1] + _EDGES[:, 1:]) / 2)
_ENDING_SHARES, _SEARCH_SHARES = _EDGES[:, :-1].ravel(), np.append(_REST, GOVERNS)
_LEAST_WEIGHT = 1e-3


class FromClicks:
    """Two sets of columns are counted: labels and stop rules, and labels and search rules."""

    def __init__(self, design: View, stopping: Stopping, strategies: Sequence[Strategy]) -> None:
        self.design = design
        strategies = [each for each in strategies if design.has_cells or not each.needs_cells]
        endings = endings_of(design, stopping, tuple(strategies))
        self.searches = Searches(design, strategies)
        self.endings = Endings(endings, stopping, design)
        self._cutoffs = OwnCutoffs(design) if design.has_cells and len(design.cutoffs) > 1 else None
        rules = self.searches.rules
        # For each ending, the strategy that each search rule makes of it.
        named = [[_strategy_for(rule, ending.strategies) for rule in rules] for ending in endings]
        self.offered = [s for s in strategies if any(s in row for row in named)]
        self.labels = list(dict.fromkeys(strategy.label for strategy in self.offered))
        by_search = np.array(
            [one_hot([self.labels.index(s.label) for s in row], len(self.labels)) for row in named]
        )
        of_ending = by_search.any(axis=1)
        self._label_of_way = self.endings.ending_of @ of_ending
        self._label_of_search = by_search.max(axis=0)
        self._search_columns = np.hstack([self._label_of_search, np.eye(len(rules))])
        self.stop_names = list(dict.fromkeys(rule.name for rule in self.endings.stop_of))
        stop_of_way = one_hot([self.stop_names.index(rule.name) for rule in self.endings.stop_of])
        self._columns = np.hstack([self._label_of_way, stop_of_way])
        self._endings_used = Usage(self._columns.shape[1])
        self._searches_used = Usage(self._search_columns.shape[1])
        prior = np.array([sum(s.prior for s in self.offered if s.label == label) for label in self.labels])
        self.switches = Switches(self.labels, prior)
        self._nothing_opened = self._column(GUESSING, AT_ONCE)
        is_fixed = (self._columns @ self._column(FIXED_NUMBER, AT_A_COUNT) == 2)[:, None]
        moved = self._column(NO_STOPPING_RULE, AT_RANDOM_DEPTH)
        self._to_no_rule = is_fixed * (moved - self._columns) * moved.any()

    def _column(self, strategy: Strategy, stop: Rule) -> Array:
        of_label = [label == strategy.label for label in self.labels]
        return np.array(of_label + [name == stop.name for name in self.stop_names], dtype=float)

    def observe(self, trial: Decisions) -> Surprise:
        cutoffs = self._cutoffs.best() if self._cutoffs else None
        trial = replace(trial, view=trial.view.of_someone(self.searches.habit.counts, cutoffs))
        if self._cutoffs:
            self._cutoffs.observe(trial)
        ending = self.endings.observe(trial)
        search, at_clicks = self.searches.observe(trial)
        counts = self._columns + self.endings.new_numbers(ending)[:, None, None] * self._to_no_rule
        if trial.choice is not None and not trial.searched:
            counts = np.broadcast_to(self._nothing_opened, self._columns.shape)
        self._endings_used.add(ending, counts)
        # A search counts toward a label as far as the trial had that label's ending.
        weights = np.ones(sum(self._label_of_search.shape))
        weights[: len(self.labels)] = self._endings_used.now[: len(self.labels)] + _LEAST_WEIGHT
        counts_as = self.searches.counts_as
        self._searches_used.add(search, counts_as @ self._search_columns, weights)
        by_search = search.by_label(self.searches.fixed_counts_as @ self._label_of_search)
        self.switches.observe(ending.by_label(self._label_of_way) * by_search)
        return Surprise(
            search=at_clicks,
            stop=-math.log(ending.of_rules) if len(trial.stop_points) else None,
            choice=None if trial.choice is None else math.log(ending.of_rules / ending.of_all),
        )

    def shares(self) -> tuple[Shares, dict[str, float], dict[str, float]]:
        """Of the labels, and the probability that each search rule governs, and each stop rule."""
        endings, searches, count = self._endings_used, self._searches_used, len(self.labels)
        of_ending = endings.at_least(_ENDING_SHARES).reshape(*_REST.shape, -1)
        of_search = searches.at_least(_SEARCH_SHARES)
        bands = of_ending[:, :, :count].copy()
        bands[:, :-1] -= of_ending[:, 1:, :count]
        governs, dominates = (bands * of_search[:-1, :count].reshape(bands.shape)).sum(axis=1)
        now = endings.now[:count] * searches.now[:count]
        used = endings.used()[:count] * searches.used()[:count]
        by_search = {rule.name: p for rule, p in zip(self.searches.rules, of_search[-1, count:], strict=True)}
        by_stop = dict(zip(self.stop_names, of_ending[0, 0, count:].tolist(), strict=True))
        return Shares(self.labels, now, used, governs, dominates), by_search, by_stop

    def notes(self) -> Iterator[str]:
        for rule, simplest in self.searches.simplest.items():
            if rule is not simplest:
                same = f"{rule.name} order is {simplest.name} order"
                yield f"As far as the searches go, {same}: the two cannot be separated."


def _strategy_for(search: Rule, strategies: Sequence[Strategy]) -> Strategy:
    """The one that searches so, or else the one with an order of its own, or else the first."""
    return min(
        strategies, key=lambda each: (each.search_rule is not search, each.search_rule is not BY_HABIT)
    )
