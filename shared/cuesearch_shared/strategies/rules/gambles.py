"""The rules of minimax, maximax and expected value. They are the constants at the end.

`priority.py` has those of the priority heuristic.
"""

import numpy as np

from cuesearch_shared.strategies.argmax import argmax_shares
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.rules.choose import SUM_SLOPES, softmax_by_slope
from cuesearch_shared.strategies.rules.rule import ChoiceRule, Setting, StopRule, Trait, setting_grid
from cuesearch_shared.strategies.rules.search import OrderRule, ranking_rule
from cuesearch_shared.strategies.seen_gambles import (
    Extreme,
    extreme_places,
    gamble_cues,
    seen_amounts,
    seen_extreme,
    seen_probabilities,
)

# An amount x is worth |x| to the power of the curvature. 1 comes first, and the others run from 1/8 to 2.8.
CURVATURES = 2.0 ** (np.array([0, *range(-12, 0), *range(1, 7)]) / 4)
# Most people are somewhat averse to risk, and those who calculate have a curvature of exactly 1.
_TYPICAL_CURVATURE, _LOG_CURVATURE_SD, _LINEAR_WEIGHT = 0.7, 0.8, 3.0
_CURVATURE_WEIGHTS = np.exp(-((np.log(CURVATURES / _TYPICAL_CURVATURE) / _LOG_CURVATURE_SD) ** 2) / 2)
_CURVATURE_TRAITS = [
    Trait(f"curvature {curvature:.2g}", _LINEAR_WEIGHT if curvature == 1 else round(weight, 2))
    for curvature, weight in zip(CURVATURES.tolist(), _CURVATURE_WEIGHTS.tolist(), strict=True)
]
_LOSS_WEIGHTS = np.array([1.0, 1.5, 2.25])  # how many times as much a loss counts as a gain of its size
_UTILITY_UNIT = 0.5  # a softmax's slope is for this share of the largest expected size of a utility


def _order_for(name: str, extreme: Extreme) -> OrderRule:
    """Return the rule that begins with the outcomes that may be the extreme, and then what else shows it."""

    def scores(states: BoardStates) -> Array:
        places = extreme_places(states.task_info, extreme)
        holds_it = places.outcomes @ gamble_cues(states.cues).amount_cells
        return np.asarray(holds_it.astype(float) + places.cues)[None, None]

    return ranking_rule(name, scores)


def _stop_for(name: str, extreme: Extreme) -> StopRule:
    """Return the rule that stops once each gamble's extreme is known, or once all outcomes are too."""

    def apply(states: BoardStates) -> Array:
        needed = extreme_places(states.task_info, extreme).cues
        with_all_outcomes = needed | gamble_cues(states.cues).amount_cells.any(axis=0)
        return np.asarray(~(np.array([needed, with_all_outcomes]) @ states.is_incomplete.T), dtype=float)

    return StopRule(name, apply, lambda _: setting_grid([Trait("only those"), Trait("all outcomes")]))


def _choice_by(name: str, extreme: Extreme) -> ChoiceRule:
    return ChoiceRule(name, lambda states: argmax_shares(seen_extreme(states, extreme).amounts)[None])


def _all_is_known(states: BoardStates) -> Array:
    """Return 1 once every outcome is open, and every probability but one, which follows from the others."""
    cues = gamble_cues(states.cues)
    is_closed = ~states.is_open
    lacks_an_amount = (is_closed & cues.amount_cells.any(axis=0)).any(axis=2)
    n_unknown = (is_closed @ cues.probability_cells.T | ~cues.is_stated).sum(axis=2)
    return np.asarray(~(lacks_an_amount | (n_unknown > 1)).any(axis=1), dtype=float)[None]


def _all_is_known_settings(boards: BoardStates) -> list[Setting]:
    """Return the one setting of `_all_is_known`, which is ruled out where no cell can be spared."""
    return [(Trait("infers a probability", float(gamble_cues(boards.cues).is_stated.all())),)]


def has_mixed_item(amounts: Array) -> bool:
    """Return whether any item has both gains and losses. `amounts` has the shape (item, option, outcome)."""
    return bool(((amounts.min(axis=(1, 2)) < 0) & (amounts.max(axis=(1, 2)) > 0)).any())


def _loss_weights(boards: BoardStates) -> Array:
    """Return the weights that a loss may have. They matter only if an item has both gains and losses."""
    amounts = gamble_cues(boards.cues).amounts(boards.task_info.item_values)
    return _LOSS_WEIGHTS if has_mixed_item(amounts) else _LOSS_WEIGHTS[:1]


def _sure_size(amounts: Array, probabilities: Array) -> Array:
    """Return how much is at least gained, or at least lost, whatever is chosen, shape (moment, 1, 1)."""
    possible = np.where(probabilities > 0, amounts, np.nan)
    lowest, highest = (extreme(possible, axis=(1, 2), keepdims=True) for extreme in (np.nanmin, np.nanmax))
    return np.asarray(np.maximum(np.maximum(lowest, -highest), 0))


def expected_utilities(states: BoardStates, curvatures: Array, loss_weights: Array) -> Array:
    """Return the expected utilities under each curvature and weight of losses, (setting, moment, option).

    `loss_weights` is one row for all curvatures, or has a row for each.

    Utilities are measured from the amount that is sure to be gained or lost, and against the largest on the
    board. So the currency changes nothing, and a small curvature does not turn a softmax into a coin.
    """
    amounts, probabilities = seen_amounts(states), seen_probabilities(states)
    exponents = curvatures[:, None, None, None]
    sizes = probabilities * (np.abs(amounts) ** exponents - _sure_size(amounts, probabilities) ** exponents)
    gains = (sizes * (amounts > 0)).sum(axis=3)[:, None]  # (curvature, 1, moment, option)
    losses = (sizes * (amounts < 0)).sum(axis=3)[:, None] * loss_weights[..., None, None]
    unit = _UTILITY_UNIT * (gains + losses).max(axis=3, keepdims=True) + 1e-300
    return np.asarray((gains - losses) / unit).reshape(-1, *amounts.shape[:2])


def with_curvature(curvature: float) -> ChoiceRule:
    """Return the rule of one person, who always takes the highest expected utility under this curvature."""
    curvatures = np.array([curvature])
    return ChoiceRule(
        BY_EXPECTED_UTILITY.name,
        lambda states: argmax_shares(expected_utilities(states, curvatures, np.ones(1)).round(9)),
    )


def _expected_utility_settings(boards: BoardStates) -> list[Setting]:
    losses = [Trait(f"losses count {weight:g}") for weight in _loss_weights(boards)]
    return setting_grid(_CURVATURE_TRAITS, losses, SUM_SLOPES)


# Minimax
WORST_OUTCOMES_FIRST = _order_for("worst outcome", Extreme.WORST)
AT_THE_WORST_OUTCOMES = _stop_for("worst outcomes", Extreme.WORST)
BY_WORST_OUTCOME = _choice_by("worst outcome", Extreme.WORST)
# Maximax
BEST_OUTCOMES_FIRST = _order_for("best outcome", Extreme.BEST)
AT_THE_BEST_OUTCOMES = _stop_for("best outcomes", Extreme.BEST)
BY_BEST_OUTCOME = _choice_by("best outcome", Extreme.BEST)
# Expected value
WHEN_ALL_IS_KNOWN = StopRule("all", _all_is_known, _all_is_known_settings)
BY_EXPECTED_UTILITY = ChoiceRule(
    "expected utility",
    lambda states: softmax_by_slope(expected_utilities(states, CURVATURES, _loss_weights(states))),
    _expected_utility_settings,
)
