"""Choice rules: which option do the open cues speak for?"""

from functools import lru_cache

import numpy as np

from cuesearch_shared.cues import Array, Cues, best_among
from cuesearch_shared.protocol import ROUNDING, Weights
from cuesearch_shared.strategies.rule import Rule
from cuesearch_shared.strategies.view import View, behind

# How sharply a choice follows sums whose largest weight is 1. The first never misses the leader.
_SLOPES = np.array([1000 / ROUNDING, 32, 16, 8, 4, 2])
_SLOPE_PRIOR = np.array([5.0, 1, 1, 1, 1, 1])
_MAJORITY_PRIOR = np.array([15.0, 1, 1, 1, 1, 1])  # votes are easier to compare than sums
_STEEPEST_LOG_ODDS = np.log(99)


def _soft(sums: Array) -> Array:
    """From (weighting, moment, option), with the leader at 0, to (weighting and slope, moment, option)."""
    logs = (sums[:, None] * _SLOPES[:, None, None]).reshape(-1, *sums.shape[1:])
    odds = np.exp(np.maximum(logs, -40)) * (logs > -40)
    shares: Array = odds / (odds @ np.ones((odds.shape[2], 1)))
    return shares


@lru_cache(maxsize=64)
def _other_weights(cues: Cues) -> Array:
    """(weighting, cue): those that a person may use, whichever the study takes as its own."""
    log_odds = np.clip(cues.weights_by(Weights.LOG_ODDS), -_STEEPEST_LOG_ODDS, _STEEPEST_LOG_ODDS)
    weights = [cues.validity, cues.validity - 0.5, log_odds, log_odds * np.abs(log_odds)]
    if all(cue.weight is not None for cue in cues.records):
        weights.append(cues.weights_by(Weights.COLUMN))
    shares: Array = weights / np.maximum(np.abs(weights).max(axis=1, keepdims=True), ROUNDING)
    return shares


def _weighted_sum(view: View) -> Array:
    others = behind((view.worth @ _other_weights(view.cues).T).transpose(2, 0, 1))
    return _soft(np.concatenate([view.sums[None] / view.cues.largest_share, others]))


def _weights_prior(cues: Cues) -> Array:
    """The study's own weights are as likely as all the others together."""
    others = len(_other_weights(cues))
    return np.outer([others, *[1] * others], _SLOPE_PRIOR).ravel()


def _majority(view: View) -> Array:
    """By votes, or with equal weights, which differs only where cues have more than two values."""
    return _soft(behind(np.array([view.votes, view.worth.sum(axis=2)])))


def _contrary(view: View) -> Array:
    return best_among(-np.array([view.by_first_reason, np.maximum(view.sums, -2)]), np.ones(1, dtype=bool))


BY_FIRST_CUE = Rule("first cue", lambda view: view.by_one_reason[:1])
BY_BEST_CUE = Rule("best cue", lambda view: view.by_one_reason[2:3])
BY_WEIGHTED_SUM = Rule("weighted sum", _weighted_sum, _weights_prior)
BY_MAJORITY = Rule("majority", _majority, lambda _: np.tile(_MAJORITY_PRIOR, 2))
BY_A_COIN = Rule("coin", lambda view: np.full((1, *view.boards.shape[:2]), 1 / view.boards.shape[1]))
BY_LAST_CUE = Rule("last cue", lambda view: view.by_one_reason[1:2])
BY_WORST_CUE = Rule("worst cue", lambda view: view.by_one_reason[3:])
CONTRARY = Rule("contrary", _contrary, lambda _: np.ones(2))
