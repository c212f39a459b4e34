"""How does the person search? A chain over the search rules, each with its own slips."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from cuesearch_modeling.classify.chain import Chain, Step, one_hot
from cuesearch_modeling.classify.habit import Habit
from cuesearch_modeling.classify.overlap import simplest_orders
from cuesearch_shared.cues import Array
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.rule import Rule, with_slips
from cuesearch_shared.strategies.search import BY_HABIT, MEMORIES, Order, put_first
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import View

SLIPS = np.array([0.002, 0.01, 0.03, 0.08, 0.2, 0.4])
# An order that changes on most trials is a rule here already: the blend, a short habit, or random.
SEARCH_DRIFTS = 4


class Searches:
    """`counts_as` is (rule, rule): which of the `rules` each one amounts to, as of the latest trial."""

    def __init__(self, design: View, strategies: Sequence[Strategy]) -> None:
        priors: dict[Rule, float] = {}
        for strategy in strategies:
            rule = strategy.search_rule
            if not isinstance(rule, Order) or rule.exists(design):
                priors.setdefault(rule, strategy.prior)
        self.rules = list(priors)
        self.simplest = {rule: rule for rule in priors} | simplest_orders(design, priors)
        self.fixed_counts_as = one_hot([self.rules.index(self.simplest[r]) for r in priors], len(priors))
        self.counts_as = self.fixed_counts_as.copy()
        self.habit = Habit(design.cues, MEMORIES)
        scores = {rule: rule.scores(design) for rule in priors if isinstance(rule, Order) and rule.scores}
        self._rankings = [rule for rule in scores if len(scores[rule]) == 1]
        self._scores = np.reshape([scores[rule] for rule in self._rankings], (-1, len(design.cues)))
        settings = [rule.settings(design.cues) * prior for rule, prior in priors.items()]
        ways = np.repeat(range(len(priors)), [len(each) for each in settings])
        self._chain = Chain(np.concatenate(settings), ways, len(SLIPS), SEARCH_DRIFTS)
        self._draws = _block_diagonal(
            [
                rule.draws(design.cues) if isinstance(rule, Order) and rule.draws else np.eye(len(each))
                for rule, each in zip(priors, settings, strict=True)
            ]
        )

    def observe(self, trial: Decisions) -> Step:
        view, clicks = trial.view, trial.clicks
        if not len(clicks):
            return self._chain.update(np.ones((len(SLIPS), len(self._draws))))
        moments = np.arange(len(clicks))
        before = View(
            view.cues, view.boards[: len(clicks)], view.clicks[moments], view.rows, self.habit.counts
        )
        made = np.concatenate([rule.apply(before) for rule in self.rules])[:, moments, clicks]
        by_order = with_slips(made, SLIPS[:, None, None], len(view.cues) - moments).prod(axis=2)
        self.habit.add(put_first(trial.searched, len(view.cues)))
        like = next(compress(self._rankings, self.habit.follows(self._scores)), BY_HABIT)
        self.counts_as[self.rules.index(BY_HABIT)] = self.fixed_counts_as[self.rules.index(like)]
        return self._chain.update(by_order @ self._draws.T)


def _block_diagonal(blocks: list[Array]) -> Array:
    rows, columns = np.cumsum([(0, 0), *(block.shape for block in blocks)], axis=0).T
    matrix = np.zeros((rows[-1], columns[-1]))
    for place, block in enumerate(blocks):
        matrix[rows[place] : rows[place + 1], columns[place] : columns[place + 1]] = block
    return matrix
