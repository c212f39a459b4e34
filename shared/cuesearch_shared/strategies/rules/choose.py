"""Choice rules: which option do the open cues speak for?

Each gives probabilities of shape (setting, moment, option). The rules are the constants at the end.
"""

import math
from functools import lru_cache

import numpy as np

from cuesearch_shared.compiled import compiled
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE, Weights
from cuesearch_shared.strategies.argmax import argmax_shares, argmax_shares_among
from cuesearch_shared.strategies.board_arrays import relative_to_leader
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.counted_validities import plausible_validities
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray, Mask, filled
from cuesearch_shared.strategies.rules.experienced import (
    MEMORY_TRAITS,
    SHARP_SLOPE,
    also_by_experience,
    experienced_validities,
    log_odds,
    pick_by_softmax,
    validities_at,
)
from cuesearch_shared.strategies.rules.lexicographic import (
    CuePriority,
    lexicographic_choice,
    semiorder_search,
    semiorder_traits,
    survival_probabilities,
)
from cuesearch_shared.strategies.rules.rule import ChoiceRule, Setting, Trait, setting_grid

# The softmax slopes: how sharply a choice follows sums whose largest weight is 1. The first never misses the
# leader.
_SLOPES = np.array([1000 / ROUNDING_TOLERANCE, 32, 16, 8, 4, 2])
_SOFT_SLOPES = [Trait(f"slope {slope:g}", is_soft=True) for slope in _SLOPES[1:]]
SUM_SLOPES = [Trait("the leader", 5), *_SOFT_SLOPES]
_VOTE_SLOPES = [Trait("the leader", 15), *_SOFT_SLOPES]  # votes are easier to compare than sums
_SQUARED_WEIGHTS = Trait("squared weights", 0.8)
PLAUSIBLE_VALIDITIES = Trait("plausible validities", is_unusual=True)  # where the study's were counted
_MAX_LOG_ODDS = np.log(99)
# The settings that go by experienced validities: of the sum, and of taking the best cue.
EXPERIENCED_SUM_SETTINGS = setting_grid(
    [Trait(f"experienced {name}", 1 / 3) for name in ("validities", "validities above chance", "log-odds")],
    MEMORY_TRAITS,
    SUM_SLOPES,
)
_BEST_CUE_SLOPES = np.array([SHARP_SLOPE, 20])
EXPERIENCED_BEST_CUE_SETTINGS = setting_grid(
    [Trait("the most valid", 0.5), Trait("mostly the most valid", 0.5)], MEMORY_TRAITS
)


def softmax_by_slope(sums: Array) -> Array:
    """Return the choice probabilities under each slope, shape (weighting and slope, moment, option).

    `sums` has the shape (weighting, moment, option), and is overwritten.
    """
    relative_to_leader(sums, ROUNDING_TOLERANCE)
    return _softmax(sums, _SLOPES)


@compiled
def _softmax(relative_sums: Array, slopes: Array) -> Array:
    n_weightings, n_moments, n_options = relative_sums.shape
    choices = np.empty((n_weightings * len(slopes), n_moments, n_options))
    for setting in range(len(choices)):
        weighting, slope = setting // len(slopes), slopes[setting % len(slopes)]
        for moment in range(n_moments):
            total = 0.0
            for option in range(n_options):
                choices[setting, moment, option] = math.exp(slope * relative_sums[weighting, moment, option])
                total += choices[setting, moment, option]
            for option in range(n_options):
                choices[setting, moment, option] /= total
    return choices


def _sums_by(states: BoardStates, weights: Array) -> Array:
    """Return the options' sums, (weighting, moment, option), for weights of (weighting, moment or 1, cue).

    The unit is a weighting's largest weight.
    """
    return _add_up(states.normalized_values, weights, ROUNDING_TOLERANCE)


@compiled
def _add_up(values: Array, weights: Array, smallest_unit: float) -> Array:
    n_moments, n_options, n_cues = values.shape
    sums = np.empty((len(weights), n_moments, n_options))
    for weighting in range(len(weights)):
        for moment in range(n_moments):
            row, unit = min(moment, weights.shape[1] - 1), smallest_unit
            for cue in range(n_cues):
                unit = max(unit, abs(weights[weighting, row, cue]))
            for option in range(n_options):
                total = 0.0
                for cue in range(n_cues):
                    total += values[moment, option, cue] * weights[weighting, row, cue]
                sums[weighting, moment, option] = total / unit
    return sums


@lru_cache
def _unit_weights(n_cues: int) -> Array:
    return np.ones((1, 1, n_cues))


def _signed_square(weights: Array) -> Array:
    """Return the weights squared, with their signs kept. The large ones then count for more."""
    return np.asarray(weights * np.abs(weights))


@lru_cache(maxsize=64)
def _alternative_cue_weights(cues: CueArrays) -> list[tuple[Trait, Array]]:
    """Return the weights that a person may use instead of the study's, where those never change."""
    if cues.weighting is Weights.INFERRED:  # the study states no weights, so there are no alternatives
        return []
    if not cues.has_validities:
        return [(_SQUARED_WEIGHTS, _signed_square(cues.weights))]
    log_odds = np.clip(cues.weights_by(Weights.LOG_ODDS), -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    weightings = {
        "validities": cues.validity,
        "validities above chance": cues.validity - 0.5,
        "log-odds": log_odds,
        "squared log-odds": _signed_square(log_odds),
    }
    if all(cue.weight is not None for cue in cues.definitions):
        weightings["weight column"] = cues.weights_by(Weights.COLUMN)
    alternatives = [(Trait(name, 0.2), weights) for name, weights in weightings.items()]
    if cues.weighting.needs_validities:
        plausible = cues.weights_by(cues.weighting, plausible_validities(cues))
        alternatives += [(PLAUSIBLE_VALIDITIES, weights) for weights in plausible]
    return alternatives


@lru_cache(maxsize=64)
def _stacked_cue_weights(cues: CueArrays) -> Array:
    """Return `_alternative_cue_weights` as one array, shape (weighting, 1, cue)."""
    weightings = [weights for _, weights in _alternative_cue_weights(cues)]
    return np.reshape(weightings, (-1, 1, len(cues)))


def _alternative_weights(states: BoardStates) -> Array:
    """Return the weights that a person may use instead of the study's, (weighting, moment or 1, cue)."""
    if states.weights is None:
        return _stacked_cue_weights(states.cues)
    return _signed_square(states.weights)[None]


def _personal_sums(states: BoardStates) -> Array:
    """Return the sums by the person's learned weights, or by equal ones until then, (1, moment, option)."""
    weights = states.personal.weights
    return _sums_by(states, _unit_weights(len(states.cues)) if weights is None else weights[None])


def choices_by_personal_weights(states: BoardStates) -> Array:
    """Return the choices under the weighted sum's last settings, which use the person's learned weights."""
    return softmax_by_slope(_personal_sums(states))


def _weighted_sum(states: BoardStates) -> Array:
    """Return each option's probability under a weighted sum, shape (setting, moment, option).

    A setting is one weighting with one softmax slope.
    The weightings are the study's, then each of `_alternative_weights`, and last the person's learned one.
    """
    by_stated = _in_units(states.relative_sums, states.largest_relative_weight)
    by_alternatives = _sums_by(states, _alternative_weights(states))
    return softmax_by_slope(np.concatenate([by_stated, by_alternatives, _personal_sums(states)]))


@compiled
def _in_units(sums: Array, units: Array) -> Array:
    """Return sums of (moment, option) divided by units of (moment or 1,), shape (1, moment, option)."""
    n_moments, n_options = sums.shape
    divided = np.empty((1, n_moments, n_options))
    for moment in range(n_moments):
        for option in range(n_options):
            divided[0, moment, option] = sums[moment, option] / units[min(moment, len(units) - 1)]
    return divided


def _weighted_sum_settings(boards: BoardStates) -> list[Setting]:
    """Return the settings of `_weighted_sum`.

    The study's weighting is about as likely as all the others together. Personal weights can fit anybody,
    so they are unlikely, unless the study states none.
    """
    if boards.cues.weighting is Weights.INFERRED:
        weightings = [Trait("equal weights", 0.1), Trait("own weights, none stated", is_personal=True)]
    else:
        alternatives = [_SQUARED_WEIGHTS]
        if boards.weights is None:
            alternatives = [trait for trait, _ in _alternative_cue_weights(boards.cues)]
        weightings = [Trait("stated weights"), *alternatives, Trait("own weights", 0.02, is_personal=True)]
    return setting_grid(weightings, SUM_SLOPES)


def choices_by_experienced_sum(states: BoardStates) -> Array:
    """Return the choices under each of the `EXPERIENCED_SUM_SETTINGS`."""
    validities = experienced_validities(states)
    weights = np.ascontiguousarray(np.concatenate([validities, validities - 0.5, log_odds(validities)]))
    return softmax_by_slope(_sums_by(states, weights))


def choices_by_experienced_best_cue(states: BoardStates) -> Array:
    """Return the choices under each of the `EXPERIENCED_BEST_CUE_SETTINGS`."""
    return survival_probabilities(states, _pick_by_experienced_validity)


def _pick_by_experienced_validity(states: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
    return pick_by_softmax(_BEST_CUE_SLOPES[:, None, None, None] * validities_at(states, moments), candidates)


def _majority(states: BoardStates) -> Array:
    return softmax_by_slope(states.votes[None].astype(float))


def _equal_weights(states: BoardStates) -> Array:
    return softmax_by_slope(_sums_by(states, _unit_weights(len(states.cues))))


def _coin(states: BoardStates) -> Array:
    return filled((1, len(states.values), states.n_options), 1 / states.n_options)


def _fixed_position(states: BoardStates) -> Array:
    """Return the choices of someone who always takes the same option, with a setting for each option."""
    return _each_position(states.n_options).repeat(len(states.values), axis=1)


@lru_cache
def _each_position(n_options: int) -> Array:
    return np.eye(n_options)[:, None]


def _fixed_position_settings(boards: BoardStates) -> list[Setting]:
    """Return a setting for each option. They are ruled out where no rule may go by an option's position."""
    weight = float(boards.task_info.positions_matter)
    return setting_grid([Trait("the first", weight), *[Trait("another", weight)] * (boards.n_options - 1)])


def _contrary(states: BoardStates) -> Array:
    """Return the choices under two settings: against the first cue, and against the weighted sum."""
    return argmax_shares(_reversed_scores(lexicographic_choice(states), states.relative_sums))


def _contrary_settings(boards: BoardStates) -> list[Setting]:
    """Return the settings of `_contrary`. Going against the sum is ruled out where no weights are stated.

    Someone who goes against a sum with equal weights may just weigh the cues unequally.
    """
    has_weights = boards.cues.weighting is not Weights.INFERRED
    return setting_grid([Trait("first cue"), Trait("sum", float(has_weights))])


@compiled
def _reversed_scores(by_first_cue: Array, relative_sums: Array) -> Array:
    n_moments, n_options = relative_sums.shape
    scores = np.empty((2, n_moments, n_options))
    for moment in range(n_moments):
        for option in range(n_options):
            scores[0, moment, option] = -by_first_cue[moment, option]
            scores[1, moment, option] = -relative_sums[moment, option]
    return scores


def _pick_by_personal_weights(states: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
    """A `CuePicker` that goes by the person's weights, or by importance until those are known.

    It has one further order for each of `_possible_first_cues`, in which that cue comes before all others.
    """
    weights = states.importance if states.personal.weights is None else states.personal.weights
    head_start = 1 + np.ptp(weights)
    with_first_cue = weights + head_start * _possible_first_cues(states.cues)[:, None]
    return argmax_shares_among(np.concatenate([weights[None], with_first_cue]), candidates, moments)


def _possible_first_cues(cues: CueArrays) -> Mask:
    """Return a row for each cue that a person may put first whatever their weights, shape (order, cue).

    Where the study states no weights, that is any cue. Learned weights cannot stand in for that, since they
    hardly move if the options differ little on the cue that decides.
    """
    return np.eye(len(cues) if cues.weighting is Weights.INFERRED else 0, len(cues), dtype=bool)


def _own_best_cue_settings(boards: BoardStates) -> list[Setting]:
    n_first = len(_possible_first_cues(boards.cues))
    first_cues = [Trait("one cue first", 1 / n_first) for _ in range(n_first)]
    return setting_grid([Trait("learned", is_personal=True), *first_cues])


def _one_cue_rule(name: str, priority: CuePriority) -> ChoiceRule:
    return ChoiceRule(name, lambda states: lexicographic_choice(states, priority)[None])


def _clear_cue_rule(name: str, priority: CuePriority) -> ChoiceRule:
    """Return `_one_cue_rule` with further settings that ignore small differences between numeric values."""

    def apply(states: BoardStates) -> Array:
        by_any_difference = lexicographic_choice(states, priority)[None]
        if not semiorder_traits(states.cues):
            return by_any_difference
        return np.concatenate([by_any_difference, semiorder_search(states, priority).choices])

    return ChoiceRule(name, apply, lambda boards: [(), *setting_grid(semiorder_traits(boards.cues))])


# One of the open cues that discriminate decides: the first or last opened, or the most or least important.
BY_FIRST_CUE = _clear_cue_rule("first cue", CuePriority.FIRST_OPENED)
BY_LAST_CUE = _one_cue_rule("last cue", CuePriority.LAST_OPENED)
BY_BEST_CUE = also_by_experience(
    _clear_cue_rule("best cue", CuePriority.BEST),
    choices_by_experienced_best_cue,
    EXPERIENCED_BEST_CUE_SETTINGS,
)
BY_WORST_CUE = _one_cue_rule("worst cue", CuePriority.WORST)
BY_OWN_BEST_CUE = ChoiceRule(
    "own best cue",
    lambda states: survival_probabilities(states, _pick_by_personal_weights),
    _own_best_cue_settings,
)
# The open cues are added up: their values by weight, their votes, or their values unweighted.
BY_WEIGHTED_SUM = also_by_experience(
    ChoiceRule("weighted sum", _weighted_sum, _weighted_sum_settings),
    choices_by_experienced_sum,
    EXPERIENCED_SUM_SETTINGS,
)
BY_MAJORITY = ChoiceRule("majority", _majority, lambda _: setting_grid(_VOTE_SLOPES))
BY_EQUAL_WEIGHTS = ChoiceRule("equal weights", _equal_weights, lambda _: setting_grid(_VOTE_SLOPES))
# The choice ignores the cues, or goes against them.
BY_A_COIN = ChoiceRule("coin", _coin)
BY_POSITION = ChoiceRule("place", _fixed_position, _fixed_position_settings)
CONTRARY = ChoiceRule("contrary", _contrary, _contrary_settings)
