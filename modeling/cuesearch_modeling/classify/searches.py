"""How does the person search? A chain over the search rules, and on a cell board over the scans too."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from cuesearch_modeling.classify.chain import Chain, Step, groups_of
from cuesearch_modeling.classify.habit import Habit
from cuesearch_modeling.classify.overlap import simplest_orders
from cuesearch_shared.cues import Array, Places
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.rule import Rule, with_slips
from cuesearch_shared.strategies.scans import BY_CUE, BY_OPTION, TURN_PRIOR, Scan, chances_of
from cuesearch_shared.strategies.search import (
    BY_HABIT,
    MEMORIES,
    Order,
    is_offered,
    lasting_rankings,
    put_first,
    together,
)
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import View

SLIPS = np.array([0.002, 0.01, 0.03, 0.08, 0.2, 0.4])
# On a cell board, every pair of how often a click goes to any cell, and to any cell of the right line.
_ANY_CELL, _IN_LINE = (
    each.reshape(-1, 1, 1, 1, 1) for each in np.meshgrid([0.01, 0.1, 0.3], [0.01, 0.15, 0.5])
)
# An order that changes on most trials is a rule here already: the blend, a short habit, or random.
SEARCH_DRIFTS = 4


class Searches:
    """`counts_as` has, for each rule, the place of the one that it amounts to as of the latest trial."""

    def __init__(self, design: View, strategies: Sequence[Strategy]) -> None:
        priors: dict[Rule, float] = {}
        for strategy in strategies:
            if is_offered(strategy.search_rule, design):
                priors.setdefault(strategy.search_rule, strategy.prior)
        self.rules = list(priors)
        self._together = together(self.rules, design)
        self.simplest = {rule: rule for rule in priors} | simplest_orders(design, priors)
        self.counts_as = np.array([self.rules.index(rule) for rule in self.simplest.values()])
        self.habit = Habit(design.cues, MEMORIES)
        self._rankings = {r: by[0] for r, by in lasting_rankings(design, priors).items() if len(by) == 1}
        is_below = [np.less.outer(scores, scores) for scores in self._rankings.values()]
        self._is_below = np.array(is_below, dtype=bool).reshape(-1, len(design.cues) ** 2)
        settings = [rule.settings(design) * prior for rule, prior in priors.items()]
        self._draws = _block_diagonal(
            [rule.draws(design) if isinstance(rule, Order) else np.eye(1) for rule in priors]
        )
        prior, ways, self._slips = np.concatenate(settings), groups_of(settings), len(SLIPS)
        if design.has_cells:
            scans = dict.fromkeys([BY_CUE, BY_OPTION, *(strategy.scan for strategy in strategies)])
            by_cue = [scan for scan in scans if not scan.by_option]
            self._scans = [by_cue, [scan for scan in scans if scan.by_option]]
            of_scans = np.outer(TURN_PRIOR, _prior_of_levels([*by_cue, *self._scans[1]], design))
            prior, ways = np.outer(prior, of_scans).ravel(), ways.repeat(of_scans.size)
            self._slips = len(_IN_LINE)
        self._chain = Chain(prior, ways, self._slips, SEARCH_DRIFTS)

    def observe(self, trial: Decisions) -> tuple[Step, float | None]:
        """With the surprise at the clicks. The trial's view has the habits so far."""
        view, clicks = trial.view, trial.clicks
        if not len(clicks):
            return self._chain.update(np.ones((self._slips, len(self._chain.members)))), None
        logs = self._of_cells(view, clicks) if view.has_cells else self._of_rows(view, clicks)
        self._learn_habit(trial)
        top = float(logs.max())
        by_order = np.exp(np.maximum(logs - top, -200))
        step = self._chain.update((self._draws @ by_order).reshape(self._slips, -1))
        return step, -top - math.log(step.of_trial)

    def _learn_habit(self, trial: Decisions) -> None:
        """A habit that follows one of the rankings counts as that."""
        cues = len(trial.view.cues)
        self.habit.add(put_first(list(dict.fromkeys([box % cues for box in trial.searched])), cues))
        like = next(compress(self._rankings, self.habit.follows(self._is_below)), BY_HABIT)
        self.counts_as[self.rules.index(BY_HABIT)] = self.rules.index(self.simplest[like])

    def _of_rows(self, view: View, clicks: Places) -> Array:
        """The log probability of the clicks, shape (slip, order, 1)."""
        moments = np.arange(len(clicks))
        made = np.concatenate([rule.apply(view) for rule in self._together])[:, moments, clicks]
        return _log_product(with_slips(made, SLIPS[:, None, None], view.boxes - moments))[:, :, None]

    def _of_cells(self, view: View, clicks: Places) -> Array:
        """The same, shape (slips, order, scan)."""
        view, moments = view.at(slice(len(clicks))), np.arange(len(clicks))
        options, cues = np.divmod(clicks, len(view.cues))
        parts = []
        for scans in self._scans:
            line, cell = chances_of(options, cues, scans, self._together, view)
            closed = ~view.open[moments, options] if scans[0].by_option else ~view.open[moments, :, cues]
            by_rule = line * with_slips(cell, _IN_LINE, closed.sum(axis=1))
            parts.append(_log_product(with_slips(by_rule, _ANY_CELL, view.boxes - moments)))
        return np.concatenate(parts, axis=3).reshape(*parts[0].shape[:2], -1)


def _prior_of_levels(scans: Sequence[Scan], design: View) -> Array:
    """Scans are equally likely, and one with cutoffs shares its part among their levels."""
    levels = [len(scan.running(design.at(slice(1)))) for scan in scans]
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
