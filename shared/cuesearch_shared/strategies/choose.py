"""Choice rules: which option do the open cues speak for?"""

from functools import lru_cache

import numpy as np

from cuesearch_shared.cues import Array, Cues, best_of_all
from cuesearch_shared.protocol import ROUNDING, Weights
from cuesearch_shared.strategies.one_reason import Reason, by_reason
from cuesearch_shared.strategies.rule import Choice
from cuesearch_shared.strategies.view import View, behind

# How sharply a choice follows sums whose largest weight is 1. The first never misses the leader.
_SLOPES = np.array([1000 / ROUNDING, 32, 16, 8, 4, 2])
_SLOPE_PRIOR = np.array([5.0, 1, 1, 1, 1, 1])
_MAJORITY_PRIOR = np.array([15.0, 1, 1, 1, 1, 1])  # votes are easier to compare than sums
_STEEPEST_LOG_ODDS = np.log(99)
_UNKNOWN_WEIGHTINGS = 48


def _soft(sums: Array) -> Array:
    """From (weighting, moment, option), with the leader at 0, to (weighting and slope, moment, option)."""
    logs = (sums[:, None] * _SLOPES[:, None, None]).reshape(-1, *sums.shape[1:])
    odds = np.exp(logs, out=np.zeros_like(logs), where=logs > -40)
    return np.asarray(odds / (odds @ np.ones((odds.shape[2], 1))))


def _largest_at_one(weights: Array) -> Array:
    return np.asarray(weights / np.maximum(np.abs(weights).max(axis=-1, keepdims=True), ROUNDING))


@lru_cache(maxsize=64)
def _lasting_weights(cues: Cues) -> Array:
    if cues.weighting is Weights.INFERRED:
        draws = np.random.default_rng(0).exponential(size=(_UNKNOWN_WEIGHTINGS, len(cues)))
        return _largest_at_one(draws[:, None, np.argsort(cues.by_validity)])
    if not cues.has_validities:
        return _largest_at_one((cues.weights * np.abs(cues.weights))[None, None])
    log_odds = np.clip(cues.weights_by(Weights.LOG_ODDS), -_STEEPEST_LOG_ODDS, _STEEPEST_LOG_ODDS)
    weights = [cues.validity, cues.validity - 0.5, log_odds, log_odds * np.abs(log_odds)]
    if all(cue.weight is not None for cue in cues.records):
        weights.append(cues.weights_by(Weights.COLUMN))
    return _largest_at_one(np.array(weights)[:, None])


def _other_weights(view: View) -> Array:
    """(weighting, moment or 1, cue): those that a person may use in place of the study's own."""
    if view.weights is None:
        return _lasting_weights(view.cues)
    return _largest_at_one((view.weights * np.abs(view.weights))[None])


def _weighted_sum(view: View) -> Array:
    own = view.sums / view.largest_share[:, None]
    others = (view.worth @ _other_weights(view).transpose(1, 2, 0)).transpose(2, 0, 1)
    return _soft(np.concatenate([[own], behind(others)]))


def _weights_prior(view: View) -> Array:
    """The study's own weights, where it has any, are as likely as all the others together."""
    others = len(_other_weights(view))
    own = 1 if view.cues.weighting is Weights.INFERRED else others
    return np.outer([own, *[1] * others], _SLOPE_PRIOR).ravel()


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
BY_MAJORITY = Choice("majority", lambda view: _soft(behind(view.votes[None])), lambda _: _MAJORITY_PRIOR)
BY_EQUAL_WEIGHTS = Choice(
    "equal weights", lambda view: _soft(behind(view.worth.sum(axis=2)[None])), lambda _: _MAJORITY_PRIOR
)
BY_A_COIN = Choice("coin", lambda view: np.full((1, len(view.boards), view.options), 1 / view.options))
BY_PLACE = Choice("place", _place, lambda view: np.full(view.options, float(view.scene.places_matter)))
CONTRARY = Choice("contrary", _contrary, lambda _: np.ones(2))
