"""Rules that hold values against cutoffs. Their settings begin with the level of the cutoffs."""

from functools import lru_cache

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING
from cuesearch_shared.strategies.board_states import CLOSED, View
from cuesearch_shared.strategies.cue_arrays import Array, Mask, best_among, best_of_all
from cuesearch_shared.strategies.rules.rule import Choice, Stop


@lru_cache(maxsize=4)
def misses(view: View) -> Mask:
    """(level, moment, option, cue): open, and below the cutoff."""
    return np.asarray(view.open & (view.turned < view.cutoffs[:, None, None] - ROUNDING))


def _in_turn(view: View, cells: Mask) -> Mask:
    """From (level, moment, option, cue) to (level, moment, turn, option): the cues as they were begun."""
    order = view.clicks.min(axis=1).argsort(axis=1, kind="stable")
    return np.asarray(cells.swapaxes(2, 3)[:, np.arange(len(order))[:, None], order])


@lru_cache(maxsize=4)
def left_after(view: View) -> Mask:
    """(level, moment, turns so far, option). A cue that would drop them all is a dead end, and skipped."""
    passes = ~_in_turn(view, misses(view))
    left = np.ones((*passes.shape[:2], passes.shape[2] + 1, passes.shape[3]), dtype=bool)
    for turn in range(passes.shape[2]):
        after = left[:, :, turn] & passes[:, :, turn]
        left[:, :, turn + 1] = np.where(after.any(axis=2, keepdims=True), after, left[:, :, turn])
    return left


def _one_is_left(view: View) -> Array:
    """Three variants: when a finished cue leaves one; also at a dead end; also once the others are out."""
    before_turn, left = left_after(view)[:, :, :-1], left_after(view)[:, :, -1]
    passing = (before_turn & ~_in_turn(view, misses(view))).sum(axis=3)
    is_unfinished = (before_turn & _in_turn(view, ~view.open[None])).any(axis=3)
    nothing_to_open = ~(left & ~view.open.all(axis=2)).any(axis=2)
    done = ((passing == 1) & ~is_unfinished).any(axis=2) | nothing_to_open
    dead_end, others_out = (passing == 0).any(axis=2), left.sum(axis=2) == 1
    return np.concatenate([done, done | dead_end, done | others_out], dtype=float)


def _passes_everything(view: View) -> Mask:
    return np.asarray(view.open.all(axis=2) & ~misses(view).any(axis=3))


def _one_passes(view: View) -> Array:
    all_miss = misses(view).any(axis=3).all(axis=2)
    return np.asarray(_passes_everything(view).any(axis=2) | all_miss, dtype=float)


def _earliest(when: Array, found: Mask, otherwise: list[Array]) -> Array:
    """The first option to be found, and if there is none, the best by each of the scores in turn."""
    first, any_found = best_among(-when, found), found.any(axis=2, keepdims=True)
    return np.concatenate([np.where(any_found, first, best_of_all(scores)) for scores in otherwise])


def _last_look(view: View, cells: Mask) -> Array:
    """(moment, option): its latest click among these cells. Those with none come first, from the left."""
    return np.asarray(np.where(cells, view.clicks, -1).max(axis=2) + np.arange(view.options) / 100)


def _first_to_pass(view: View) -> Array:
    """If none does: any option, the last that was looked at, or the best as far as its first miss."""
    first_miss = np.where(misses(view), view.clicks, CLOSED).min(axis=3, keepdims=True)
    unseen = (view.scene.means - view.cues.worst) * view.cues.scale
    worth = np.where(view.clicks <= first_miss, view.worth, unseen)
    sums, when = (worth * view.shares[:, None]).sum(axis=3).round(9), _last_look(view, view.open)
    return _earliest(when, _passes_everything(view), otherwise=[np.zeros_like(when), when, sums])


def _leading_cue(view: View) -> Mask:
    """(moment, 1, cue): the best cue, or of several the first to be looked at."""
    best = view.importance == view.importance.max(axis=1, keepdims=True)
    return np.asarray(best_among(-view.clicks.min(axis=1), best) > 0)[:, None]


def _is_good(view: View, cue: Mask) -> Mask:
    return np.asarray((cue & view.open & ~misses(view)).any(axis=3))


def _one_is_good_enough(view: View) -> Array:
    cue = _leading_cue(view)
    all_seen = (cue[:, 0] & view.complete).any(axis=1)
    return np.asarray(_is_good(view, cue).any(axis=2) | all_seen, dtype=float)


def _first_good_enough(view: View) -> Array:
    """If none is: the best on that cue, any option, or the last."""
    cue = _leading_cue(view)
    worth, when = (view.worth * cue).sum(axis=2), _last_look(view, cue & view.open)
    return _earliest(when, _is_good(view, cue), otherwise=[worth, np.zeros_like(when), when])


def _levels(view: View, variants: int = 1) -> Array:
    return np.ones(variants * len(view.cutoffs))


WHEN_ONE_IS_LEFT = Stop("one left", _one_is_left, lambda view: _levels(view, 3))
WHEN_ONE_PASSES = Stop("one passes", _one_passes, _levels)
WHEN_ONE_IS_GOOD = Stop("good enough", _one_is_good_enough, _levels)
A_SURVIVOR = Choice("survivor", lambda view: best_among(np.zeros(1), left_after(view)[:, :, -1]), _levels)
FIRST_TO_PASS = Choice("first to pass", _first_to_pass, lambda view: _levels(view, 3))
FIRST_GOOD_ENOUGH = Choice("first good enough", _first_good_enough, lambda view: _levels(view, 3))
