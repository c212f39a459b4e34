"""Choice rules: which option do the open cues speak for?"""

from functools import lru_cache

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING, Weights
from cuesearch_shared.strategies.board_states import View, behind
from cuesearch_shared.strategies.cue_arrays import Array, Cues, Mask, Places, best_of_all, largest_of
from cuesearch_shared.strategies.rules.lexicographic import Reason, by_reason
from cuesearch_shared.strategies.rules.rule import Choice, Rule

# How sharply a choice follows sums whose largest weight is 1. The first never misses the leader.
_SLOPES = np.array([1000 / ROUNDING, 32, 16, 8, 4, 2])
_SLOPE_PRIOR = np.array([5.0, 1, 1, 1, 1, 1])
_MAJORITY_PRIOR = np.array([15.0, 1, 1, 1, 1, 1])  # votes are easier to compare than sums
_PERSONAL = 0.1  # against 1 for each other weighting: they can fit anybody, so have to be earned
_STEEPEST_LOG_ODDS = np.log(99)


def _soft(sums: Array | Places) -> Array:
    """From (weighting, moment, option) or (moment, option), to (weighting and slope, moment, option)."""
    odds = np.exp(behind(sums)[..., None, :, :] * _SLOPES[:, None, None]).reshape(-1, *sums.shape[-2:])
    return np.asarray(odds / odds.sum(axis=2, keepdims=True))


def _largest_at_one(weights: Array) -> Array:
    return np.asarray(weights / largest_of(weights)[..., None])


@lru_cache(maxsize=64)
def _lasting_weights(cues: Cues) -> Array:
    if cues.weighting is Weights.INFERRED:
        return np.empty((0, 1, len(cues)))
    if not cues.has_validities:
        return _largest_at_one((cues.weights * np.abs(cues.weights))[None, None])
    log_odds = np.clip(cues.weights_by(Weights.LOG_ODDS), -_STEEPEST_LOG_ODDS, _STEEPEST_LOG_ODDS)
    weights = [cues.validity, cues.validity - 0.5, log_odds, log_odds * np.abs(log_odds)]
    if all(cue.weight is not None for cue in cues.records):
        weights.append(cues.weights_by(Weights.COLUMN))
    return _largest_at_one(np.array(weights)[:, None])


def _other_weights(view: View) -> Array:
    """(weighting, moment or 1, cue): those that a person may use in place of the study's."""
    if view.weights is None:
        return _lasting_weights(view.cues)
    return _largest_at_one((view.weights * np.abs(view.weights))[None])


def _personal_sums(view: View) -> Array:
    weights = view.personal.weights
    return view.worth.sum(axis=2) if weights is None else view.worth @ _largest_at_one(weights)


def by_personal_weights(view: View) -> Array:
    """The last settings of the weighted sum."""
    return _soft(_personal_sums(view))


def _weighted_sum(view: View) -> Array:
    stated = view.sums / view.largest_share[:, None]
    others = np.vecdot(view.worth, _other_weights(view)[:, :, None])
    return _soft(np.concatenate([stated[None], others, _personal_sums(view)[None]]))


def _weights_prior(view: View) -> Array:
    """The study's weights, where it has any, are as likely as all the others together."""
    if not len(_other_weights(view)):
        return np.outer([0.1, 1], _SLOPE_PRIOR).ravel()
    others = np.append(np.ones(len(_other_weights(view))), _PERSONAL)
    return np.outer([others.sum(), *others], _SLOPE_PRIOR).ravel()


def are_personal(rule: Rule, design: View) -> Mask:
    """For each setting, whether it goes by weights that are learned from the person."""
    personal = np.zeros(len(rule.prior(design)), dtype=bool)
    personal[-len(_SLOPES) :] = rule is BY_WEIGHTED_SUM
    return personal


def _contrary(view: View) -> Array:
    """Against the first cue, or against the weighted sum."""
    return best_of_all(-np.array([by_reason(view), view.finite_sums]))


def _place(view: View) -> Array:
    return np.eye(view.options)[:, None].repeat(len(view.boards), axis=1)


def _by_one(name: str, reason: Reason) -> Choice:
    return Choice(name, lambda view: by_reason(view, reason)[None])


BY_FIRST_CUE = _by_one("first cue", Reason.FIRST_OPENED)
BY_LAST_CUE = _by_one("last cue", Reason.LAST_OPENED)
BY_BEST_CUE = _by_one("best cue", Reason.BEST)
BY_WORST_CUE = _by_one("worst cue", Reason.WORST)
BY_WEIGHTED_SUM = Choice("weighted sum", _weighted_sum, _weights_prior)
BY_MAJORITY = Choice("majority", lambda view: _soft(view.votes), lambda _: _MAJORITY_PRIOR)
BY_EQUAL_WEIGHTS = Choice(
    "equal weights", lambda view: _soft(view.worth.sum(axis=2)), lambda _: _MAJORITY_PRIOR
)
BY_A_COIN = Choice("coin", lambda view: np.full((1, len(view.boards), view.options), 1 / view.options))
BY_PLACE = Choice("place", _place, lambda view: np.full(view.options, float(view.scene.places_matter)))
CONTRARY = Choice("contrary", _contrary, lambda _: np.ones(2))
