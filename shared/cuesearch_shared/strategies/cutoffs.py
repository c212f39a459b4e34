"""Rules that hold values against cutoffs. Their settings begin with the level of the cutoffs."""

from functools import partial

import numpy as np

from cuesearch_shared.cues import Array, Mask, best_among
from cuesearch_shared.protocol import ROUNDING
from cuesearch_shared.strategies.rule import Choice, Stop
from cuesearch_shared.strategies.view import CLOSED, View, once


@partial(once, axis=1)
def misses(view: View) -> Mask:
    """(level, moment, option, cue): open, and below the cutoff."""
    return np.asarray(view.open & (view.turned < view.cutoffs[:, None, None] - ROUNDING))


def _in_turn(view: View, cells: Mask) -> Mask:
    """From (level, moment, option, cue) to (level, moment, turn, option): the cues as they were begun."""
    order = view.clicks.min(axis=1).argsort(axis=1, kind="stable")
    return np.asarray(cells.swapaxes(2, 3)[:, np.arange(len(order))[:, None], order])


@partial(once, axis=1)
def left_after(view: View) -> Mask:
    """(level, moment, turns so far, option). A cue that would drop them all is a dead end, and skipped."""
    passes = ~_in_turn(view, misses(view))
    left = np.ones((*passes.shape[:2], passes.shape[2] + 1, passes.shape[3]), dtype=bool)
    for turn in range(passes.shape[2]):
        after = left[:, :, turn] & passes[:, :, turn]
        left[:, :, turn + 1] = np.where(after.any(axis=2, keepdims=True), after, left[:, :, turn])
    return left


def _one_is_left(view: View) -> Array:
    """At the end of that cue, or as soon as the others are out; and at a dead end, or not."""
    before, left = left_after(view)[:, :, :-1], left_after(view)[:, :, -1]
    count = (before & ~_in_turn(view, misses(view))).sum(axis=3)
    settled = ((count == 1) & ~(before & _in_turn(view, ~view.open[None])).any(axis=3)).any(axis=2)
    done = settled | ~(left & ~view.open.all(axis=2)).any(axis=2)
    return np.concatenate(
        [done, done | (count == 0).any(axis=2), done | (left.sum(axis=2) == 1)], dtype=float
    )


def _passes_everything(view: View) -> Mask:
    return np.asarray(view.open.all(axis=2) & ~misses(view).any(axis=3))


def _one_passes(view: View) -> Array:
    return np.asarray(
        _passes_everything(view).any(axis=2) | misses(view).any(axis=3).all(axis=2), dtype=float
    )


def _first_to_pass(view: View) -> Array:
    """If none does: any option, the last that was looked at, or the best as far as its first miss."""
    passes, latest = _passes_everything(view), np.where(view.open, view.clicks, -1).max(axis=2)
    last = np.broadcast_to(latest + np.arange(passes.shape[2]) / 100, passes.shape)
    until = np.where(misses(view), view.clicks, CLOSED).min(axis=3, keepdims=True)
    unseen = (view.scene.means - view.cues.worst) * view.cues.scale
    seen = (np.where(view.clicks <= until, view.worth, unseen) * view.shares[:, None]).sum(axis=3).round(9)
    otherwise = best_among(np.array([0 * last, last, seen]), np.ones(1, dtype=bool))
    return np.concatenate(np.where(passes.any(axis=2, keepdims=True), best_among(-last, passes), otherwise))


def _on_the_first_cue(view: View) -> tuple[Mask, Mask]:
    """(moment, 1, cue): the best cue, or of several the first to be looked at. And its cells that pass."""
    best = view.importance == view.importance.max(axis=1, keepdims=True)
    cue = (best_among(-view.clicks.min(axis=1), best) > 0)[:, None]
    return cue, cue & view.open & ~misses(view)


def _one_is_good_enough(view: View) -> Array:
    cue, good = _on_the_first_cue(view)
    return np.asarray(good.any(axis=(2, 3)) | (cue[:, 0] & view.complete).any(axis=1), dtype=float)


def _first_good_enough(view: View) -> Array:
    """If none is: the best on that cue, any option, or the last."""
    cue, good = _on_the_first_cue(view)
    found = good.any(axis=3)
    when = (view.clicks * cue * view.open).sum(axis=2) + np.arange(found.shape[2]) / 100
    otherwise = best_among(np.array([(view.worth * cue).sum(axis=2), 0 * when, when]), np.ones(1, dtype=bool))
    return np.concatenate(
        np.where(found.any(axis=2, keepdims=True), best_among(-when, found), otherwise[:, None])
    )


def _levels(view: View, variants: int = 1) -> Array:
    return np.ones(variants * len(view.cutoffs))


WHEN_ONE_IS_LEFT = Stop("one left", _one_is_left, lambda view: _levels(view, 3))
WHEN_ONE_PASSES = Stop("one passes", _one_passes, _levels)
WHEN_ONE_IS_GOOD = Stop("good enough", _one_is_good_enough, _levels)
A_SURVIVOR = Choice("survivor", lambda view: best_among(np.zeros(1), left_after(view)[:, :, -1]), _levels)
FIRST_TO_PASS = Choice("first to pass", _first_to_pass, lambda view: _levels(view, 3))
FIRST_GOOD_ENOUGH = Choice("first good enough", _first_good_enough, lambda view: _levels(view, 3))
