"""Rules that hold values against cutoffs. Their settings begin with the level of the cutoffs."""

from functools import lru_cache

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.strategies.board_states import CLOSED, BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, Mask, argmax_shares, argmax_shares_among
from cuesearch_shared.strategies.rules.rule import ChoiceRule, StopRule


@lru_cache(maxsize=4)
def below_cutoff(view: BoardStates) -> Mask:
    """(level, moment, option, cue): open, and below the cutoff."""
    return np.asarray(view.is_open & (view.signed_values < view.cutoffs[:, None, None] - ROUNDING_TOLERANCE))


def _in_opening_order(view: BoardStates, cells: Mask) -> Mask:
    """From (level, moment, option, cue) to (level, moment, turn, option): the cues as they were begun."""
    order = view.click_numbers.min(axis=1).argsort(axis=1, kind="stable")
    return np.asarray(cells.swapaxes(2, 3)[:, np.arange(len(order))[:, None], order])


@lru_cache(maxsize=4)
def remaining_after_each_cue(view: BoardStates) -> Mask:
    """(level, moment, turns so far, option). A cue that would drop them all is a dead end, and skipped."""
    passes = ~_in_opening_order(view, below_cutoff(view))
    left = np.ones((*passes.shape[:2], passes.shape[2] + 1, passes.shape[3]), dtype=bool)
    for turn in range(passes.shape[2]):
        after = left[:, :, turn] & passes[:, :, turn]
        left[:, :, turn + 1] = np.where(after.any(axis=2, keepdims=True), after, left[:, :, turn])
    return left


def _one_is_left(view: BoardStates) -> Array:
    """Three variants: when a finished cue leaves one; also at a dead end; also once the others are out."""
    before_turn, left = remaining_after_each_cue(view)[:, :, :-1], remaining_after_each_cue(view)[:, :, -1]
    passing = (before_turn & ~_in_opening_order(view, below_cutoff(view))).sum(axis=3)
    is_unfinished = (before_turn & _in_opening_order(view, ~view.is_open[None])).any(axis=3)
    nothing_to_open = ~(left & ~view.is_open.all(axis=2)).any(axis=2)
    done = ((passing == 1) & ~is_unfinished).any(axis=2) | nothing_to_open
    dead_end, others_out = (passing == 0).any(axis=2), left.sum(axis=2) == 1
    return np.concatenate([done, done | dead_end, done | others_out], dtype=float)


def _passes_everything(view: BoardStates) -> Mask:
    return np.asarray(view.is_open.all(axis=2) & ~below_cutoff(view).any(axis=3))


def _one_passes(view: BoardStates) -> Array:
    all_miss = below_cutoff(view).any(axis=3).all(axis=2)
    return np.asarray(_passes_everything(view).any(axis=2) | all_miss, dtype=float)


def _first_acceptable(when: Array, found: Mask, otherwise: list[Array]) -> Array:
    """The first option to be found, and if there is none, the best by each of the scores in turn."""
    first, any_found = argmax_shares_among(-when, found), found.any(axis=2, keepdims=True)
    return np.concatenate([np.where(any_found, first, argmax_shares(scores)) for scores in otherwise])


def _last_click_on_option(view: BoardStates, cells: Mask) -> Array:
    """(moment, option): its latest click among these cells. Those with none come first, from the left."""
    return np.asarray(np.where(cells, view.click_numbers, -1).max(axis=2) + np.arange(view.n_options) / 100)


def _first_to_pass(view: BoardStates) -> Array:
    """If none does: any option, the last that was looked at, or the best as far as its first miss."""
    first_miss = np.where(below_cutoff(view), view.click_numbers, CLOSED).min(axis=3, keepdims=True)
    unseen = (view.task_info.means - view.cues.worst) * view.cues.scale
    worth = np.where(view.click_numbers <= first_miss, view.normalized_values, unseen)
    sums, when = (
        (worth * view.relative_weights[:, None]).sum(axis=3).round(9),
        _last_click_on_option(view, view.is_open),
    )
    return _first_acceptable(when, _passes_everything(view), otherwise=[np.zeros_like(when), when, sums])


def _leading_cue(view: BoardStates) -> Mask:
    """(moment, 1, cue): the best cue, or of several the first to be looked at."""
    best = view.importance == view.importance.max(axis=1, keepdims=True)
    return np.asarray(argmax_shares_among(-view.click_numbers.min(axis=1), best) > 0)[:, None]


def _is_good(view: BoardStates, cue: Mask) -> Mask:
    return np.asarray((cue & view.is_open & ~below_cutoff(view)).any(axis=3))


def _one_is_good_enough(view: BoardStates) -> Array:
    cue = _leading_cue(view)
    all_seen = (cue[:, 0] & view.is_complete).any(axis=1)
    return np.asarray(_is_good(view, cue).any(axis=2) | all_seen, dtype=float)


def _first_good_enough(view: BoardStates) -> Array:
    """If none is: the best on that cue, any option, or the last."""
    cue = _leading_cue(view)
    worth, when = (view.normalized_values * cue).sum(axis=2), _last_click_on_option(view, cue & view.is_open)
    return _first_acceptable(when, _is_good(view, cue), otherwise=[worth, np.zeros_like(when), when])


def _uniform_over_levels(view: BoardStates, variants: int = 1) -> Array:
    return np.ones(variants * len(view.cutoffs))


WHEN_ONE_IS_LEFT = StopRule("one left", _one_is_left, lambda view: _uniform_over_levels(view, 3))
WHEN_ONE_PASSES = StopRule("one passes", _one_passes, _uniform_over_levels)
WHEN_ONE_IS_GOOD = StopRule("good enough", _one_is_good_enough, _uniform_over_levels)
A_SURVIVOR = ChoiceRule(
    "survivor",
    lambda view: argmax_shares_among(np.zeros(1), remaining_after_each_cue(view)[:, :, -1]),
    _uniform_over_levels,
)
FIRST_TO_PASS = ChoiceRule("first to pass", _first_to_pass, lambda view: _uniform_over_levels(view, 3))
FIRST_GOOD_ENOUGH = ChoiceRule(
    "first good enough", _first_good_enough, lambda view: _uniform_over_levels(view, 3)
)
