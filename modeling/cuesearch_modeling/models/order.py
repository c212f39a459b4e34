"""Models of the order of clicks: the best-ranked closed cue or, with probability `order_slip`, any."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial, cue_decisions
from cuesearch_modeling.inference.likelihood import Observation, Tensor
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
    """One rule on every trial. An observation is a click's probability under it, and by chance."""

    def __init__(self, task: Task, rule: OrderRule) -> None:
        require_rule_inputs(task.cues, rule)
        if rule is BY_SCREEN and task.screen_order is None:
            raise NotApplicableError("the order of the rows on the screen is not known")
        self._task, self._rule = task, rule
        self.parameters = (Parameter("order_slip", 1.0, 1.0) if rule is AT_RANDOM else ORDER_SLIP,)
        self.unidentified = frozenset(() if is_identifiable(rule, task.open_boards) else ["order_slip"])

    def observations(self, trial: Trial) -> Iterable[Observation]:
        decisions = cue_decisions(self._task, trial)
        by_rule, cues = self._rule.apply(decisions.states)[0].tolist(), len(self._task.cues)
        return [(by_rule[step][cue], 1 / (cues - step)) for step, cue in enumerate(decisions.clicks.tolist())]

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        return (1 - rates["order_slip"]) * observation[0] + rates["order_slip"] * observation[1]


def trial_weights(cues: CueArrays, item: Item) -> tuple[float, ...] | None:
    return item.weights if cues.weighting is Weights.BY_TRIAL else None


@lru_cache(maxsize=64)
def cue_rankings(cues: CueArrays, weights: tuple[float, ...] | None) -> tuple[Array, Array]:
    """The length of each stretch of w, and the cues' scores by validity and then in each stretch.

    A trial's `weights` rank in place of validities. Without validities there is nothing to blend.
    """
    importance = cues.importance if weights is None else np.array(weights)
    lengths, scores = cues.blend_intervals if cues.has_validities else (np.ones(1), importance)
    return lengths, np.vstack([importance, scores])


class WeightedOrder(Model):
    """For each trial: by validity with probability `phi_w`, and otherwise by w·v + (1−w)·d with one w.

    A trial's n clicks have probability Σ c_j (1−slip)^j slip^(n−j). An observation is n, the c_j by
    validity, and the c_j averaged over w.
    """

    def __init__(self, task: Task) -> None:
        require_rule_inputs(task.cues, BY_VALIDITY)
        cues = self._cues = task.cues
        self.parameters = (Parameter("phi_w"), ORDER_SLIP)
        every = (cue_rankings(cues, each)[1] for each in {trial_weights(cues, item) for item in task.items})
        if not any(np.ptp(np.sign(scores[:, :, None] - scores[:, None]), axis=0).any() for scores in every):
            self.unidentified = frozenset({"phi_w"})

    def observations(self, trial: Trial) -> Iterable[Observation]:
        cues = self._cues
        clicks = (trial.searched or ())[: len(cues) - 1]  # opening the last closed cue is no decision
        return (_click_polynomials(cues, trial_weights(cues, trial.item), clicks),) if clicks else ()

    def class_likelihoods(self, slip: Tensor, observation: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The probability of the clicks by validity, and by a weighted order."""
        count, odds = len(self._cues), (1 - slip) / slip
        by_validity = weighted = 0.0
        for power in reversed(range(count)):
            by_validity = by_validity * odds + observation[1 + power]
            weighted = weighted * odds + observation[1 + count + power]
        all_slips = np.exp(observation[0] * np.log(slip))
        return by_validity * all_slips, weighted * all_slips

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        by_validity, weighted = self.class_likelihoods(rates["order_slip"], observation)
        return weighted + rates["phi_w"] * (by_validity - weighted)

    def degrees(self, observation: Observation) -> Sequence[float]:
        return not self.unidentified, observation[0]


@lru_cache(maxsize=4096)
def _click_polynomials(
    cues: CueArrays, weights: tuple[float, ...] | None, clicks: tuple[int, ...]
) -> Observation:
    (lengths, scores), steps = cue_rankings(cues, weights), np.arange(len(clicks))
    closed = number_clicks(clicks, len(cues)) >= steps[:, None]
    against_chance = argmax_shares_among(scores[:, None, :], closed)[:, steps, clicks] * (len(cues) - steps)
    coefficients = np.zeros((len(cues), len(scores)))
    coefficients[0] = 1 / math.perm(len(cues), len(clicks))
    for step in range(len(clicks)):
        coefficients[1:] += coefficients[:-1] * against_chance[:, step]
    return (float(len(clicks)), *coefficients[:, 0].tolist(), *coefficients[:, 1:].dot(lengths).tolist())
