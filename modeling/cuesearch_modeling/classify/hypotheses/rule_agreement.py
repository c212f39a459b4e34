"""How alike do a researcher's strategy and an ending stop and choose, on a design's items?"""

from functools import cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.hypotheses.overlap import (
    FEW_MOMENTS,
    SAME_STOPS,
    depth_distribution,
    searches_in_three_orders,
)
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.rules.rule import Rule, default_rule
from cuesearch_shared.strategies.strategy import Strategy


class RuleAgreement(NamedTuple):
    """The share of trials that would end alike: under an ending's plain settings, and under its closest."""

    default: float = 0.0
    closest: float = 0.0


class AgreementCalculator:
    """A researcher's functions are slow, so each is asked once, and of choices only where searches end."""

    def __init__(self, design: BoardStates, stopping: Stopping) -> None:
        self._searches, self._stopping = searches_in_three_orders(design, 2 * FEW_MOMENTS), stopping
        self._stop_distribution, self._choices = (
            cache(self._compute_stop_distribution),
            cache(self._compute_choices),
        )

    def agreement(
        self, strategy: Strategy, stops: dict[Rule, Array], choices: dict[Rule, Array]
    ) -> RuleAgreement:
        """`stops` and `choices` are the ending's rules, with the prior of their settings."""
        stop, choose = default_rule(strategy.stop_rules), default_rule(strategy.choice_rules)
        ends = self._stop_distribution(stop)[0]
        other_ends = np.concatenate(
            [self._stop_distribution(rule)[prior > 0] for rule, prior in stops.items()]
        )
        of_stops = np.minimum(other_ends, ends).sum(axis=(1, 2))
        if of_stops.max() < SAME_STOPS:
            return RuleAgreement()
        others = np.concatenate([self._choices(rule, stop)[prior > 0] for rule, prior in choices.items()])
        of_choices = np.minimum(others, self._choices(choose, stop)[0]).sum(axis=2) @ ends[ends > 0]
        return RuleAgreement(of_stops[0] * of_choices[0], round(of_stops.max() * of_choices.max(), 9))

    def _compute_stop_distribution(self, stop: Rule) -> Array:
        """(setting, order, moment), which sums to 1 over all the searches."""
        ends = np.stack(
            [depth_distribution(stop.apply(view), view, self._stopping) for view in self._searches], axis=1
        )
        settings, orders, boards, _ = ends.shape
        return np.asarray(ends.reshape(settings, orders, -1) / (orders * boards))

    def _compute_choices(self, choose: Rule, stop: Rule) -> Array:
        """(setting, moment, option), at the moments where `stop` may end a search."""
        by_order = zip(self._searches, self._stop_distribution(stop)[0], strict=True)
        return np.hstack([choose.apply(view.select(np.flatnonzero(ends))) for view, ends in by_order])
