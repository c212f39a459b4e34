"""Fixed orders and weights, which stand in for the learned ones where choices alone have to show an effect.

The live classifier learns a person's order and weights from all their earlier choices. Such an estimate fits
better the more trials there have been, and comes to imitate whatever mixture of strategies the person uses.
Fixed alternatives do neither, so which of them a person has is inferred like any other setting.
"""

import math
from functools import lru_cache
from itertools import compress, permutations

import numpy as np

from cuesearch_modeling.classify.hypotheses.orders import is_own_order
from cuesearch_modeling.classify.learning.weights import PersonalWeights
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.cue_arrays import Array, Mask
from cuesearch_shared.strategies.item_set import item_set
from cuesearch_shared.strategies.rules.choose import SUM_SLOPES, choices_by_personal_weights
from cuesearch_shared.strategies.rules.rule import Trait
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import (
    ChoicePredictions,
    choices_in_orders,
    predict_choices,
    run_strategy,
)

_MAX_ALTERNATIVES = 120
# A person's weights are only near one of the sample, so its close sums may go either way.
_SLOPE = [trait.name for trait in SUM_SLOPES].index("slope 16")


def predict_with_fixed_settings(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return `predict_choices` with fixed alternatives in place of the settings that are learned."""
    predicted = predict_choices(boards, strategy)
    if _is_fixed(predicted).all():
        return predicted
    items = item_set(boards)
    return _with_alternatives(predicted, items.as_shown(_alternatives(items.boards, strategy)))


def run_with_fixed_settings(boards: BoardStates, strategy: Strategy) -> ChoicePredictions:
    """Return the same for any other boards of the task, as `run_strategy` does."""
    predicted = run_strategy(boards, strategy)
    if _is_fixed(predicted).all():
        return predicted
    return _with_alternatives(predicted, _alternatives(boards, strategy))


def _is_fixed(predicted: ChoicePredictions) -> Mask:
    return np.array([not any(trait.is_personal for trait in setting) for setting in predicted.settings])


def _alternatives(boards: BoardStates, strategy: Strategy) -> Array:
    choose = _choices_by_own_orders if is_own_order(strategy.search_rule, boards) else _choices_by_own_weights
    return choose(boards)


def _with_alternatives(predicted: ChoicePredictions, choices: Array) -> ChoicePredictions:
    """Return the predictions with these choices in place of the learned settings, whose prior they share."""
    is_fixed = _is_fixed(predicted)
    settings = [(Trait(f"alternative {index}", is_unusual=True),) for index in range(len(choices))]
    prior = np.full(len(choices), predicted.prior[~is_fixed].sum() / len(choices))
    # They go where the learned ones were, since a strategy's first setting is its default.
    first = int(is_fixed.argmin())
    fixed = list(compress(predicted.settings, is_fixed))
    return ChoicePredictions(
        np.insert(predicted.choices[is_fixed], first, choices, axis=0),
        [*fixed[:first], *settings, *fixed[first:]],
        np.insert(predicted.prior[is_fixed], first, prior),
    )


@lru_cache(maxsize=8)  # for people who have the same items
def _choices_by_own_orders(boards: BoardStates) -> Array:
    """Return the choices, (order, board, option), under the orders that do not begin with the best cue.

    They differ in as many leading cues as their number allows. The other cues follow by validity. The
    first order is the least like the ranking.
    """
    ranked = boards.cues.by_validity
    depth = max(n for n in range(1, len(ranked) + 1) if math.perm(len(ranked), n) <= _MAX_ALTERNATIVES)
    orders = (
        [*leading, *(cue for cue in ranked if cue not in leading)]
        for leading in permutations(ranked[::-1], depth)
        if leading[0] != ranked[0]
    )
    return np.array(choices_in_orders(boards, orders))


@lru_cache(maxsize=8)
def _choices_by_own_weights(boards: BoardStates) -> Array:
    """Return the choices, (weighting, board, option), under a seeded sample from the prior of own weights."""
    sample = PersonalWeights(boards.cues).sample(np.random.default_rng(0), _MAX_ALTERNATIVES)
    people = (PersonalParameters(weights=weights[None]) for weights in sample)
    return np.array([choices_by_personal_weights(boards.for_person(person))[_SLOPE] for person in people])
