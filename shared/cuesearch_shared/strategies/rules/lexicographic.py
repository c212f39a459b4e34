"""The lexicographic rule: a cue keeps the options that are best on it, and then the next cue does."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import CLOSED, BoardStates, cached_by_moment
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask, argmax_shares_among

# Given a view and the cues to pick from, (..., moment, cue), each cue's share: (order, ..., moment, cue).
type CuePicker = Callable[[BoardStates, Mask], Array]


class CuePriority(IntEnum):
    """Which of the open cues is asked first."""

    FIRST_OPENED = 0
    LAST_OPENED = 1
    BEST = 2
    WORST = 3


class _CueComparison(NamedTuple):
    """`View.best` and `View.differs`, among the options that are left."""

    is_best: Mask
    discriminates: Mask


def lexicographic_choice(view: BoardStates, reason: CuePriority = CuePriority.FIRST_OPENED) -> Array:
    """(moment, option): each one's chance of being chosen."""
    return _choice_by_each_priority(view)[:, reason]


@cached_by_moment
def _choice_by_each_priority(view: BoardStates) -> Array:
    return survival_probabilities(view, _pick_by_each_priority).swapaxes(0, 1)


def _pick_by_each_priority(view: BoardStates, among: Mask) -> Array:
    scores = np.empty((len(CuePriority), *among.shape))
    scores[CuePriority.FIRST_OPENED], scores[CuePriority.LAST_OPENED] = (
        -view.last_click_on_cue,
        view.last_click_on_cue,
    )
    scores[CuePriority.BEST], scores[CuePriority.WORST] = view.importance, -view.importance
    return argmax_shares_among(scores, among)


@cached_by_moment
def unbeaten_options(view: BoardStates) -> Mask:
    """(moment, option): not yet beaten on a cue that is open for all that were still in the running."""
    if not view.has_cells:
        return lexicographic_choice(view) > 0
    left, moments = np.ones(view.values.shape[:2], dtype=bool), np.arange(len(view.values))
    while True:
        contest = _compare_remaining(view, left)
        usable = contest.discriminates & is_open_for(view, left)
        if not usable.any():
            return left
        cue = np.where(usable, view.last_click_on_cue, CLOSED).argmin(axis=1)
        left = np.where(usable[moments, cue, None], contest.is_best[moments, :, cue], left)


def is_open_for(view: BoardStates, left: Mask) -> Mask:
    """(moment, cue): for all the options that are `left`, (moment, option)."""
    return np.asarray((view.is_open | ~left[:, :, None]).all(axis=1))


def _compare_remaining(view: BoardStates, left: Mask) -> _CueComparison:
    values = np.where(left[:, :, None], view.signed_values, -np.inf)
    best = values >= values.max(axis=1, keepdims=True) - view.cues.tolerance
    return _CueComparison(best, np.asarray((best != left[:, :, None]).any(axis=1)))


def survival_probabilities(view: BoardStates, pick: CuePicker) -> Array:
    """Each option's chance of being drawn from those that are left at the end: (..., moment, option).

    Cues that are only partly open come last.
    """
    return _survival_probabilities(view, pick, None, np.arange(len(view.values)))


def _survival_probabilities(
    view: BoardStates, pick: CuePicker, left: Mask | None, origins: IndexArray
) -> Array:
    """`left` are the options that earlier cues have kept, and `origins` the moments that they are of."""
    best, differs = (view.is_best, view.discriminates) if left is None else _compare_remaining(view, left)
    usable = differs
    if view.has_cells:
        known = differs & (view.is_complete if left is None else is_open_for(view, left))
        usable = np.where(known.any(axis=1, keepdims=True), known, differs)
    picked, winners = pick(view, usable), best.sum(axis=1)
    after_cue = best / winners[:, None]
    if view.n_options == 2:
        return np.asarray(np.vecdot(after_cue, picked[..., None, :]))

    is_picked = picked.reshape(-1, *differs.shape).max(axis=0) > 1e-100
    has_next_cue = differs.sum(axis=1, keepdims=True) > 1
    goes_on = usable & is_picked & (winners > 1) & has_next_cue
    chances: Array = np.vecdot(after_cue, np.where(goes_on, 0, picked)[..., None, :])
    moment, cue = goes_on.nonzero()
    if len(moment):
        # Many cues leave the same options of a board, and what follows is worked out once for those.
        still = best[moment, :, cue]
        case = origins[moment] * 2**view.n_options + still @ 2 ** np.arange(view.n_options)
        _, first, same = np.unique(case, return_index=True, return_inverse=True)
        later = _survival_probabilities(
            view.select(moment[first]), pick, still[first], origins[moment[first]]
        )
        through_cue = picked[..., moment, cue, None] * later[..., same, :]
        np.add.at(chances.swapaxes(0, -2), moment, through_cue.swapaxes(0, -2))
    return chances
