"""Measuring how often a researcher's strategy stops and chooses as some other rules do."""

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
    """The share of trials on which a strategy would stop and choose as some other rules do."""

    default: float = 0.0  # under the other rules' default settings
    closest: float = 0.0  # under their settings that agree most


class AgreementCalculator:
    """Computes `RuleAgreement`s on a sample of a study's boards.

    A researcher's functions are slow, so their answers are cached, and they are asked for a choice only
    where a search ends.
    """

    def __init__(self, boards: BoardStates, stopping: Stopping) -> None:
        self._searches = searches_in_three_orders(boards, 2 * FEW_MOMENTS)
        self._stopping = stopping
        self._stop_distribution = cache(self._compute_stop_distribution)
        self._choices = cache(self._compute_choices)

    def agreement(
        self, strategy: Strategy, stops: dict[Rule, Array], choices: dict[Rule, Array]
    ) -> RuleAgreement:
        """Return how far a strategy agrees with these rules, which are given with their settings' priors."""
        stop, choose = default_rule(strategy.stop_rules), default_rule(strategy.choice_rules)
        ends = self._stop_distribution(stop)[0]
        other_ends = np.concatenate(
            [self._stop_distribution(rule)[prior > 0] for rule, prior in stops.items()]
        )
        on_stops = np.minimum(other_ends, ends).sum(axis=(1, 2))
        if on_stops.max() < SAME_STOPS:
            return RuleAgreement()
        other_choices = np.concatenate(
            [self._choices(rule, stop)[prior > 0] for rule, prior in choices.items()]
        )
        on_choices = np.minimum(other_choices, self._choices(choose, stop)[0]).sum(axis=2) @ ends[ends > 0]
        return RuleAgreement(on_stops[0] * on_choices[0], round(on_stops.max() * on_choices.max(), 9))

    def _compute_stop_distribution(self, stop: Rule) -> Array:
        """Return where searches end, shape (setting, order, moment). Each setting's values sum to 1."""
        by_order = [
            depth_distribution(stop.apply(states), states, self._stopping) for states in self._searches
        ]
        ends = np.stack(by_order, axis=1)
        n_settings, n_orders, n_boards, _ = ends.shape
        return np.asarray(ends.reshape(n_settings, n_orders, -1) / (n_orders * n_boards))

    def _compute_choices(self, choose: Rule, stop: Rule) -> Array:
        """Return the choices at the moments where `stop` may end a search, (setting, moment, option)."""
        by_order = zip(self._searches, self._stop_distribution(stop)[0], strict=True)
        return np.hstack([choose.apply(states.select(np.flatnonzero(ends))) for states, ends in by_order])
