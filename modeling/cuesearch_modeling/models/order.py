"""Models of the order of clicks.

A click opens the best-ranked closed cue or, with probability `order_slip`, any closed cue at random.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.data.searches import consulted_cues, replay_trials
from cuesearch_modeling.inference.likelihood import Observation, ParameterValues, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.fit import MixtureModel, Model, NotApplicableError
from cuesearch_modeling.models.tools import require_rule_inputs
from cuesearch_shared.protocol.schema import Item, Weights
from cuesearch_shared.strategies.counted_validities import is_next_cue_settled
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray
from cuesearch_shared.strategies.rules.search import (
    AT_RANDOM,
    BY_SCREEN,
    BY_VALIDITY,
    OrderRule,
    is_identifiable,
)

ORDER_SLIP = Parameter("order_slip")


def decided_clicks(task: Task, trial: Trial) -> tuple[int, ...]:
    """Return the cues in the order of the clicks that all models of order take in.

    Opening the last closed cue is no decision. The clicks also end where counted validities leave open which
    cue is next.
    """
    clicks = consulted_cues(task, trial)[: len(task.cues) - 1]
    for n_open in range(len(clicks)):
        if not is_next_cue_settled(task.cues, frozenset(clicks[:n_open])):
            return clicks[:n_open]
    return clicks


def require_settled_best_cue(task: Task) -> None:
    """Raise `NotApplicableError` if counted validities leave no `decided_clicks`."""
    if not is_next_cue_settled(task.cues):
        raise NotApplicableError(
            "the validities were counted, and from too few items to settle which cue is the best. Give them "
            "in the table of cues"
        )


class FixedOrder(Model):
    """One rule ranks the cues on every trial.

    An observation is one click: its probability under the rule, and by chance.
    """

    def __init__(self, task: Task, rule: OrderRule) -> None:
        require_rule_inputs(task, rule)
        require_settled_best_cue(task)
        if rule is BY_SCREEN and task.screen_order is None:
            raise NotApplicableError("the order of the rows on the screen is not known")
        self._task = task
        self._rule = rule
        always_slipping = Parameter("order_slip", low=1.0, high=1.0)
        self.parameters = (always_slipping if rule is AT_RANDOM else ORDER_SLIP,)
        if not is_identifiable(rule, task.open_boards):
            self.unidentified = frozenset({"order_slip"})

    def observations(self, trial: Trial) -> Sequence[Observation]:
        states = replay_trials(self._task, self._task.open_boards, [trial]).searches.states
        by_setting = self._rule.apply(states)  # a fixed order has only one setting
        by_rule = by_setting[0].tolist()  # (moment, cue)
        n_cues = len(self._task.cues)
        return [
            (by_rule[n_open][cue], 1 / (n_cues - n_open))
            for n_open, cue in enumerate(decided_clicks(self._task, trial))
        ]

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        by_rule, by_chance = observation
        return (1 - values["order_slip"]) * by_rule + values["order_slip"] * by_chance


class CueRankings(NamedTuple):
    """The order by validity, and every order that the blend w·v + (1 − w)·d gives as w runs from 0 to 1.

    Attributes:
        blend_probabilities: the length of the interval of w that gives each blended order, shape (blend,).
        scores: by which the cues rank, shape (1 + blend, cue). The first row is validity's.
        higher_cues, equal_cues: for each cue and order, the set of cues with a higher score, and of those
            with the same. The shape is (cue, 1 + blend), and in a set cue i has the bit 2^i.
    """

    blend_probabilities: Array
    scores: Array
    higher_cues: IndexArray
    equal_cues: IndexArray


def trial_weights(cues: CueArrays, item: Item) -> tuple[float, ...] | None:
    """Return the item's weights if the analysis uses weights by trial, and otherwise None."""
    return item.weights if cues.weighting is Weights.BY_TRIAL else None


@lru_cache(maxsize=64)
def cue_rankings(cues: CueArrays, weights: tuple[float, ...] | None) -> CueRankings:
    """Return the orders by validity and by the blend. A trial's `weights` rank in place of validities.

    Without validities there is nothing to blend, and the one blended order is the first again. Shared
    probabilities come first, since they show how the outcomes rank.
    """
    importance = np.where(cues.is_shared, np.inf, cues.importance if weights is None else weights)
    lengths, blended_scores = cues.blend_intervals if cues.has_validities else (np.ones(1), importance)
    scores = np.vstack([importance, blended_scores])
    cue_scores, cue_bits = scores.T[:, :, None], 1 << np.arange(len(cues))
    return CueRankings(lengths, scores, (scores > cue_scores) @ cue_bits, (scores == cue_scores) @ cue_bits)


class WeightedOrder(MixtureModel):
    """A trial's clicks go by validity with probability `phi_w`, and otherwise by w·v + (1 − w)·d.

    w is uniform, and drawn once for the trial. In any one order, a trial's n clicks have the probability
    Σ c_j·(1 − slip)^j·slip^(n − j), summed over the number j of clicks that follow the order.

    An observation is a whole trial: n, then the c_j by validity, and then the c_j averaged over w. Each set
    of c_j is padded with zeros to the number of cues.
    """

    is_same_for_all_instances = True

    def __init__(self, task: Task) -> None:
        require_rule_inputs(task, BY_VALIDITY)
        require_settled_best_cue(task)
        if task.cues.shared:
            raise NotApplicableError("it has no rule for reading the boxes of probabilities")
        self._task = task
        self.parameters = (Parameter("phi_w"), ORDER_SLIP)
        all_weights = {trial_weights(task.cues, item) for item in task.items}
        if not any(_orders_differ(cue_rankings(task.cues, weights)) for weights in all_weights):
            self.unidentified = frozenset({"phi_w"})

    def observations(self, trial: Trial) -> Sequence[Observation]:
        cues = self._task.cues
        clicks = decided_clicks(self._task, trial)
        if not clicks:
            return ()
        return (_click_polynomials(cues, trial_weights(cues, trial.item), clicks),)

    def class_shares(self, values: ParameterValues) -> tuple[Tensor, Tensor]:
        return values["phi_w"], 1 - values["phi_w"]

    def class_likelihoods(
        self, values: ParameterValues, observation: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Return the probability of the trial's clicks by validity, and by a weighted order."""
        slip, n_clicks, n_cues = values["order_slip"], observation[0], len(observation) // 2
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
        by_validity, weighted = self.class_likelihoods(values, observation)
        return weighted + values["phi_w"] * (by_validity - weighted)

    def degrees(self, observation: Observation) -> Sequence[float]:
        phi_w_matters = "phi_w" not in self.unidentified
        n_clicks = observation[0]
        return phi_w_matters, n_clicks


def _orders_differ(rankings: CueRankings) -> bool:
    """Return whether any two cues compare otherwise in one of the orders than in another."""
    return bool((rankings.higher_cues != rankings.higher_cues[:, :1]).any())


@lru_cache(maxsize=4096)
def _click_polynomials(
    cues: CueArrays, weights: tuple[float, ...] | None, clicks: tuple[int, ...]
) -> Observation:
    """Return the observation of `WeightedOrder` for these clicks.

    That is their number n, and then the coefficients c_j of (1 − slip)^j·slip^(n − j): by validity, and
    averaged over the blended orders. A click has the probability
    by_chance·(slip + (1 − slip)·by_order/by_chance), and the c_j come from multiplying that out.
    """
    rankings, n_cues = cue_rankings(cues, weights), len(cues)
    closed_sets = [2**n_cues - 1]  # before each click
    for cue in clicks[:-1]:
        closed_sets.append(closed_sets[-1] - (1 << cue))
    closed = np.array(closed_sets)[:, None]
    # The probability that an order opens the cue that was clicked, shape (click, order).
    is_among_best = (rankings.higher_cues.take(clicks, axis=0) & closed) == 0
    by_order = is_among_best / np.bitwise_count(rankings.equal_cues.take(clicks, axis=0) & closed)
    coefficients = np.zeros((n_cues, len(rankings.scores)))  # (j, order)
    coefficients[0] = 1 / math.perm(n_cues, len(clicks))  # the product of the clicks' by_chance
    lower_powers, higher_powers = coefficients[:-1], coefficients[1:]
    for over_chance in by_order * np.bitwise_count(closed):
        higher_powers += lower_powers * over_chance
    # The first order is validity's, and the others are the blend's.
    by_validity = coefficients[:, 0]
    weighted = coefficients[:, 1:].dot(rankings.blend_probabilities)
    return (float(len(clicks)), *by_validity.tolist(), *weighted.tolist())
