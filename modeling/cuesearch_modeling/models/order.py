"""Models of the order of clicks.

A click opens the best-ranked closed cue or, with probability `order_slip`, any closed cue at random.
"""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial, cue_decisions
from cuesearch_modeling.inference.likelihood import Observation, ParameterValues, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import Model, NotApplicableError
from cuesearch_modeling.models.tools import require_rule_inputs
from cuesearch_shared.protocol.schema import Item, Weights
from cuesearch_shared.strategies.board_states import number_clicks
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, argmax_shares_among
from cuesearch_shared.strategies.rules.search import (
    AT_RANDOM,
    BY_SCREEN,
    BY_VALIDITY,
    OrderRule,
    is_identifiable,
)

ORDER_SLIP = Parameter("order_slip")


class FixedOrder(Model):
    """One rule ranks the cues on every trial.

    An observation is one click: its probability under the rule, and by chance.
    """

    def __init__(self, task: Task, rule: OrderRule) -> None:
        require_rule_inputs(task.cues, rule)
        if rule is BY_SCREEN and task.screen_order is None:
            raise NotApplicableError("the order of the rows on the screen is not known")
        self._task = task
        self._rule = rule
        always_slipping = Parameter("order_slip", low=1.0, high=1.0)
        self.parameters = (always_slipping if rule is AT_RANDOM else ORDER_SLIP,)
        if not is_identifiable(rule, task.open_boards):
            self.unidentified = frozenset({"order_slip"})

    def observations(self, trial: Trial) -> Iterable[Observation]:
        decisions = cue_decisions(self._task, trial)
        by_setting = self._rule.apply(decisions.states)  # a fixed order has only one setting
        by_rule = by_setting[0].tolist()  # (moment, cue)
        n_cues = len(self._task.cues)
        return [
            (by_rule[n_open][cue], 1 / (n_cues - n_open))
            for n_open, cue in enumerate(decisions.clicks.tolist())
        ]

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        by_rule, by_chance = observation
        return (1 - values["order_slip"]) * by_rule + values["order_slip"] * by_chance


class CueRankings(NamedTuple):
    """The order by validity, and every order that the blend w·v + (1 − w)·d gives as w runs from 0 to 1.

    Attributes:
        blend_probabilities: the length of the interval of w that gives each blended order, shape (blend,).
        scores: by which the cues rank, shape (1 + blend, cue). The first row is validity's.
    """

    blend_probabilities: Array
    scores: Array


def trial_weights(cues: CueArrays, item: Item) -> tuple[float, ...] | None:
    """Return the item's weights if the analysis uses weights by trial, and otherwise None."""
    return item.weights if cues.weighting is Weights.BY_TRIAL else None


@lru_cache(maxsize=64)
def cue_rankings(cues: CueArrays, weights: tuple[float, ...] | None) -> CueRankings:
    """Return the orders by validity and by the blend. A trial's `weights` rank in place of validities.

    Without validities there is nothing to blend, and the one blended order is the first again.
    """
    importance = cues.importance if weights is None else np.array(weights)
    if not cues.has_validities:
        return CueRankings(np.ones(1), np.vstack([importance, importance]))
    lengths, blended_scores = cues.blend_intervals
    return CueRankings(lengths, np.vstack([importance, blended_scores]))


class WeightedOrder(Model):
    """A trial's clicks go by validity with probability `phi_w`, and otherwise by w·v + (1 − w)·d.

    w is uniform, and drawn once for the trial. In any one order, a trial's n clicks have the probability
    Σ c_j·(1 − slip)^j·slip^(n − j), summed over the number j of clicks that follow the order.

    An observation is a whole trial: n, then the c_j by validity, and then the c_j averaged over w. Each set
    of c_j is padded with zeros to the number of cues.
    """

    def __init__(self, task: Task) -> None:
        require_rule_inputs(task.cues, BY_VALIDITY)
        self._cues = task.cues
        self.parameters = (Parameter("phi_w"), ORDER_SLIP)
        all_weights = {trial_weights(task.cues, item) for item in task.items}
        if not any(_orders_differ(cue_rankings(task.cues, weights)) for weights in all_weights):
            self.unidentified = frozenset({"phi_w"})

    def observations(self, trial: Trial) -> Iterable[Observation]:
        cues = self._cues
        clicks = (trial.searched or ())[: len(cues) - 1]  # opening the last closed cue is no decision
        if not clicks:
            return ()
        return (_click_polynomials(cues, trial_weights(cues, trial.item), clicks),)

    def class_likelihoods(self, slip: Tensor, observation: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Return the probability of the trial's clicks by validity, and by a weighted order."""
        n_clicks, n_cues = observation[0], len(self._cues)
        validity_coefficients, weighted_coefficients = observation[1 : 1 + n_cues], observation[1 + n_cues :]
        # Σ c_j·(1 − slip)^j·slip^(n − j) is computed as slip^n · Σ c_j·odds^j.
        odds = (1 - slip) / slip
        by_validity = weighted = 0.0
        for power in reversed(range(n_cues)):  # Σ c_j·odds^j, by Horner's rule
            by_validity = by_validity * odds + validity_coefficients[power]
            weighted = weighted * odds + weighted_coefficients[power]
        all_slips = np.exp(n_clicks * np.log(slip))
        return by_validity * all_slips, weighted * all_slips

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        by_validity, weighted = self.class_likelihoods(values["order_slip"], observation)
        return weighted + values["phi_w"] * (by_validity - weighted)

    def degrees(self, observation: Observation) -> Sequence[float]:
        phi_w_matters = "phi_w" not in self.unidentified
        n_clicks = observation[0]
        return phi_w_matters, n_clicks


def _orders_differ(rankings: CueRankings) -> bool:
    """Return whether any two cues compare otherwise in one of the orders than in another."""
    scores = rankings.scores
    comparisons = np.sign(scores[:, :, None] - scores[:, None])  # (order, cue, cue)
    return bool((comparisons != comparisons[0]).any())


@lru_cache(maxsize=4096)
def _click_polynomials(
    cues: CueArrays, weights: tuple[float, ...] | None, clicks: tuple[int, ...]
) -> Observation:
    """Return the observation of `WeightedOrder` for these clicks.

    That is their number n, and then the coefficients c_j of (1 − slip)^j·slip^(n − j): by validity, and
    averaged over the blended orders. A click has the probability
    by_chance·(slip + (1 − slip)·by_order/by_chance), and the c_j come from multiplying that out.
    """
    rankings = cue_rankings(cues, weights)
    n_open = np.arange(len(clicks))  # before each click
    is_closed = number_clicks(clicks, len(cues)) >= n_open[:, None]  # (click, cue)
    # Each cue's probability of being opened next, shape (order, click, cue).
    next_cue_probabilities = argmax_shares_among(rankings.scores[:, None, :], is_closed)
    by_order = next_cue_probabilities[:, n_open, clicks]  # of the cue that was clicked
    over_chance = by_order * (len(cues) - n_open)  # (order, click)
    coefficients = np.zeros((len(cues), len(rankings.scores)))  # (j, order)
    coefficients[0] = 1 / math.perm(len(cues), len(clicks))  # the product of the clicks' by_chance
    for click in range(len(clicks)):
        coefficients[1:] += coefficients[:-1] * over_chance[:, click]
    # The first order is validity's, and the others are the blend's.
    by_validity = coefficients[:, 0]
    weighted = coefficients[:, 1:].dot(rankings.blend_probabilities)
    return (float(len(clicks)), *by_validity.tolist(), *weighted.tolist())
