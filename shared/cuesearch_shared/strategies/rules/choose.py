"""Choice rules: which option do the open cues speak for?"""

from functools import lru_cache

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE, Weights
from cuesearch_shared.strategies.board_states import BoardStates, relative_to_leader
from cuesearch_shared.strategies.cue_arrays import (
    Array,
    CueArrays,
    IndexArray,
    Mask,
    argmax_shares,
    largest_magnitude,
)
from cuesearch_shared.strategies.rules.lexicographic import CuePriority, lexicographic_choice
from cuesearch_shared.strategies.rules.rule import ChoiceRule, Rule

# How sharply a choice follows sums whose largest weight is 1. The first never misses the leader.
_SLOPES = np.array([1000 / ROUNDING_TOLERANCE, 32, 16, 8, 4, 2])
_SLOPE_PRIOR = np.array([5.0, 1, 1, 1, 1, 1])
_MAJORITY_PRIOR = np.array([15.0, 1, 1, 1, 1, 1])  # votes are easier to compare than sums
_PERSONAL_WEIGHTS_PRIOR = (
    0.1  # against 1 for each other weighting: they can fit anybody, so have to be earned
)
_MAX_LOG_ODDS = np.log(99)


def _softmax_by_slope(sums: Array | IndexArray) -> Array:
    """From (weighting, moment, option) or (moment, option), to (weighting and slope, moment, option)."""
    odds = np.exp(relative_to_leader(sums)[..., None, :, :] * _SLOPES[:, None, None]).reshape(
        -1, *sums.shape[-2:]
    )
    return np.asarray(odds / odds.sum(axis=2, keepdims=True))


def _scale_largest_to_one(weights: Array) -> Array:
    return np.asarray(weights / largest_magnitude(weights)[..., None])


@lru_cache(maxsize=64)
def _alternative_cue_weights(cues: CueArrays) -> Array:
    if cues.weighting is Weights.INFERRED:
        return np.empty((0, 1, len(cues)))
    if not cues.has_validities:
        return _scale_largest_to_one((cues.weights * np.abs(cues.weights))[None, None])
    log_odds = np.clip(cues.weights_by(Weights.LOG_ODDS), -_MAX_LOG_ODDS, _MAX_LOG_ODDS)
    weights = [cues.validity, cues.validity - 0.5, log_odds, log_odds * np.abs(log_odds)]
    if all(cue.weight is not None for cue in cues.definitions):
        weights.append(cues.weights_by(Weights.COLUMN))
    return _scale_largest_to_one(np.array(weights)[:, None])


def _alternative_weights(view: BoardStates) -> Array:
    """(weighting, moment or 1, cue): those that a person may use in place of the study's."""
    if view.weights is None:
        return _alternative_cue_weights(view.cues)
    return _scale_largest_to_one((view.weights * np.abs(view.weights))[None])


def _personal_sums(view: BoardStates) -> Array:
    weights = view.personal.weights
    return (
        view.normalized_values.sum(axis=2)
        if weights is None
        else view.normalized_values @ _scale_largest_to_one(weights)
    )


def choices_by_personal_weights(view: BoardStates) -> Array:
    """The last settings of the weighted sum."""
    return _softmax_by_slope(_personal_sums(view))


def _weighted_sum(view: BoardStates) -> Array:
    stated = view.relative_sums / view.largest_relative_weight[:, None]
    others = np.vecdot(view.normalized_values, _alternative_weights(view)[:, :, None])
    return _softmax_by_slope(np.concatenate([stated[None], others, _personal_sums(view)[None]]))


def _weights_prior(view: BoardStates) -> Array:
    """The study's weights, where it has any, are as likely as all the others together."""
    if not len(_alternative_weights(view)):
        return np.outer([0.1, 1], _SLOPE_PRIOR).ravel()
    others = np.append(np.ones(len(_alternative_weights(view))), _PERSONAL_WEIGHTS_PRIOR)
    return np.outer([others.sum(), *others], _SLOPE_PRIOR).ravel()


def personal_setting_mask(rule: Rule, design: BoardStates) -> Mask:
    """For each setting, whether it goes by weights that are learned from the person."""
    personal = np.zeros(len(rule.setting_weights(design)), dtype=bool)
    personal[-len(_SLOPES) :] = rule is BY_WEIGHTED_SUM
    return personal


def _contrary(view: BoardStates) -> Array:
    """Against the first cue, or against the weighted sum."""
    return argmax_shares(-np.array([lexicographic_choice(view), view.finite_relative_sums]))


def _fixed_position(view: BoardStates) -> Array:
    return np.eye(view.n_options)[:, None].repeat(len(view.values), axis=1)


def _one_cue_rule(name: str, reason: CuePriority) -> ChoiceRule:
    return ChoiceRule(name, lambda view: lexicographic_choice(view, reason)[None])


BY_FIRST_CUE = _one_cue_rule("first cue", CuePriority.FIRST_OPENED)
BY_LAST_CUE = _one_cue_rule("last cue", CuePriority.LAST_OPENED)
BY_BEST_CUE = _one_cue_rule("best cue", CuePriority.BEST)
BY_WORST_CUE = _one_cue_rule("worst cue", CuePriority.WORST)
BY_WEIGHTED_SUM = ChoiceRule("weighted sum", _weighted_sum, _weights_prior)
BY_MAJORITY = ChoiceRule("majority", lambda view: _softmax_by_slope(view.votes), lambda _: _MAJORITY_PRIOR)
BY_EQUAL_WEIGHTS = ChoiceRule(
    "equal weights",
    lambda view: _softmax_by_slope(view.normalized_values.sum(axis=2)),
    lambda _: _MAJORITY_PRIOR,
)
BY_A_COIN = ChoiceRule(
    "coin", lambda view: np.full((1, len(view.values), view.n_options), 1 / view.n_options)
)
BY_POSITION = ChoiceRule(
    "place", _fixed_position, lambda view: np.full(view.n_options, float(view.task_info.positions_matter))
)
CONTRARY = ChoiceRule("contrary", _contrary, lambda _: np.ones(2))
