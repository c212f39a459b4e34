"""The lexicographic rule: a cue keeps the options that are best on it, and then the next cue does."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import CLOSED, View, kept
from cuesearch_shared.strategies.cue_arrays import Array, Mask, Places, best_among

# Given a view and the cues to pick from, (..., moment, cue), each cue's share: (order, ..., moment, cue).
type Pick = Callable[[View, Mask], Array]


class Reason(IntEnum):
    """Which of the open cues is asked first."""

    FIRST_OPENED = 0
    LAST_OPENED = 1
    BEST = 2
    WORST = 3


class _Contest(NamedTuple):
    """`View.best` and `View.differs`, among the options that are left."""

    best: Mask
    differs: Mask


def by_reason(view: View, reason: Reason = Reason.FIRST_OPENED) -> Array:
    """(moment, option): each one's chance of being chosen."""
    return _by_each_reason(view)[:, reason]


@kept
def _by_each_reason(view: View) -> Array:
    return survivors(view, _pick_by_each_reason).swapaxes(0, 1)


def _pick_by_each_reason(view: View, among: Mask) -> Array:
    scores = np.empty((len(Reason), *among.shape))
    scores[Reason.FIRST_OPENED], scores[Reason.LAST_OPENED] = -view.finished_at, view.finished_at
    scores[Reason.BEST], scores[Reason.WORST] = view.importance, -view.importance
    return best_among(scores, among)


@kept
def running(view: View) -> Mask:
    """(moment, option): not yet beaten on a cue that is open for all that were still in the running."""
    if not view.has_cells:
        return by_reason(view) > 0
    left, moments = np.ones(view.boards.shape[:2], dtype=bool), np.arange(len(view.boards))
    while True:
        contest = _contest(view, left)
        usable = contest.differs & is_open_for(view, left)
        if not usable.any():
            return left
        cue = np.where(usable, view.finished_at, CLOSED).argmin(axis=1)
        left = np.where(usable[moments, cue, None], contest.best[moments, :, cue], left)


def is_open_for(view: View, left: Mask) -> Mask:
    """(moment, cue): for all the options that are `left`, (moment, option)."""
    return np.asarray((view.open | ~left[:, :, None]).all(axis=1))


def _contest(view: View, left: Mask) -> _Contest:
    values = np.where(left[:, :, None], view.turned, -np.inf)
    best = values >= values.max(axis=1, keepdims=True) - view.cues.tolerance
    return _Contest(best, np.asarray((best != left[:, :, None]).any(axis=1)))


def survivors(view: View, pick: Pick) -> Array:
    """Each option's chance of being drawn from those that are left at the end: (..., moment, option).

    Cues that are only partly open come last.
    """
    return _survivors(view, pick, None, np.arange(len(view.boards)))


def _survivors(view: View, pick: Pick, left: Mask | None, origins: Places) -> Array:
    """`left` are the options that earlier cues have kept, and `origins` the moments that they are of."""
    best, differs = (view.best, view.differs) if left is None else _contest(view, left)
    usable = differs
    if view.has_cells:
        known = differs & (view.complete if left is None else is_open_for(view, left))
        usable = np.where(known.any(axis=1, keepdims=True), known, differs)
    picked, winners = pick(view, usable), best.sum(axis=1)
    after_cue = best / winners[:, None]
    if view.options == 2:
        return np.asarray(np.vecdot(after_cue, picked[..., None, :]))

    is_picked = picked.reshape(-1, *differs.shape).max(axis=0) > 1e-100
    has_next_cue = differs.sum(axis=1, keepdims=True) > 1
    goes_on = usable & is_picked & (winners > 1) & has_next_cue
    chances: Array = np.vecdot(after_cue, np.where(goes_on, 0, picked)[..., None, :])
    moment, cue = goes_on.nonzero()
    if len(moment):
        # Many cues leave the same options of a board, and what follows is worked out once for those.
        still = best[moment, :, cue]
        case = origins[moment] * 2**view.options + still @ 2 ** np.arange(view.options)
        _, first, same = np.unique(case, return_index=True, return_inverse=True)
        later = _survivors(view.at(moment[first]), pick, still[first], origins[moment[first]])
        through_cue = picked[..., moment, cue, None] * later[..., same, :]
        np.add.at(chances.swapaxes(0, -2), moment, through_cue.swapaxes(0, -2))
    return chances
