"""Deciding by one cue at a time: a cue keeps the options that are best on it, and then the next cue does."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import CLOSED, BoardStates, cached_by_moment
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask, argmax_shares_among

# A function that picks the next cue from a mask of candidates, shape (..., moment, cue). It returns each
# cue's probability under each of its orders, shape (order, ..., moment, cue).
type CuePicker = Callable[[BoardStates, Mask], Array]


class CuePriority(IntEnum):
    """Which of the open cues is consulted first. The best and worst are the most and least important."""

    FIRST_OPENED = 0
    LAST_OPENED = 1
    BEST = 2
    WORST = 3


class _CueComparison(NamedTuple):
    """`BoardStates.is_best` and `BoardStates.discriminates`, among only the options that remain."""

    is_best: Mask
    discriminates: Mask


def lexicographic_choice(states: BoardStates, priority: CuePriority = CuePriority.FIRST_OPENED) -> Array:
    """Return each option's probability of being chosen by one cue at a time, shape (moment, option)."""
    return _choice_by_each_priority(states)[:, priority]


@cached_by_moment
def _choice_by_each_priority(states: BoardStates) -> Array:
    """Return `lexicographic_choice` for all priorities in one pass, shape (moment, priority, option)."""
    return survival_probabilities(states, _pick_by_each_priority).swapaxes(0, 1)


def _pick_by_each_priority(states: BoardStates, candidates: Mask) -> Array:
    """A `CuePicker` with an order for each `CuePriority`."""
    scores = np.empty((len(CuePriority), *candidates.shape))
    scores[CuePriority.FIRST_OPENED] = -states.last_click_on_cue
    scores[CuePriority.LAST_OPENED] = states.last_click_on_cue
    scores[CuePriority.BEST] = states.importance
    scores[CuePriority.WORST] = -states.importance
    return argmax_shares_among(scores, candidates)


@cached_by_moment
def unbeaten_options(states: BoardStates) -> Mask:
    """Return whether each option is still unbeaten, shape (moment, option).

    The cues are applied in the order in which they were opened. A cue counts only once it is open for all
    the options that earlier cues have kept.
    """
    if not states.has_cells:
        return lexicographic_choice(states) > 0
    remaining = np.ones(states.values.shape[:2], dtype=bool)
    moments = np.arange(len(states.values))
    while True:
        comparison = _compare_remaining(states, remaining)
        is_usable = comparison.discriminates & is_open_for(states, remaining)
        if not is_usable.any():
            return remaining
        # At each moment that has a usable cue, the earliest opened one keeps the options that are best on it.
        next_cue = np.where(is_usable, states.last_click_on_cue, CLOSED).argmin(axis=1)
        has_next_cue = is_usable[moments, next_cue, None]
        remaining = np.where(has_next_cue, comparison.is_best[moments, :, next_cue], remaining)


def is_open_for(states: BoardStates, options: Mask) -> Mask:
    """Return whether each cue is open for all these options, from (moment, option) to (moment, cue)."""
    return np.asarray((states.is_open | ~options[:, :, None]).all(axis=1))


def _compare_remaining(states: BoardStates, remaining: Mask) -> _CueComparison:
    """Compare the `remaining` options, shape (moment, option), on every cue."""
    values = np.where(remaining[:, :, None], states.signed_values, -np.inf)
    is_best = values >= values.max(axis=1, keepdims=True) - states.cues.tolerance
    drops_an_option = (is_best != remaining[:, :, None]).any(axis=1)
    return _CueComparison(is_best, discriminates=np.asarray(drops_an_option))


def survival_probabilities(states: BoardStates, pick: CuePicker) -> Array:
    """Return each option's probability of being chosen when `pick` orders the cues, (..., moment, option).

    The options that are left after the last cue share equally. Cues that are only partly open come last.
    """
    return _survival_probabilities(states, pick, remaining=None, origins=np.arange(len(states.values)))


def _survival_probabilities(
    states: BoardStates, pick: CuePicker, remaining: Mask | None, origins: IndexArray
) -> Array:
    """Apply one more cue, and recurse wherever it leaves a tie that a further cue could break.

    `remaining` are the options that earlier cues have kept, or None for all. `origins` has, for each of these
    moments, the moment of the outermost call that it stems from.
    """
    if remaining is None:
        is_best, discriminates = states.is_best, states.discriminates
    else:
        is_best, discriminates = _compare_remaining(states, remaining)
    is_usable = discriminates
    if states.has_cells:  # a cue that is only partly open is used only if no fully open one discriminates
        is_known = states.is_complete if remaining is None else is_open_for(states, remaining)
        known_to_discriminate = discriminates & is_known
        is_usable = np.where(
            known_to_discriminate.any(axis=1, keepdims=True), known_to_discriminate, discriminates
        )
    cue_probabilities = pick(states, is_usable)
    n_winners = is_best.sum(axis=1)
    choice_given_cue = is_best / n_winners[:, None]
    if states.n_options == 2:  # a cue that discriminates leaves no tie
        return np.asarray(np.vecdot(choice_given_cue, cue_probabilities[..., None, :]))

    # `continues` marks the (moment, cue) after which a further cue is needed. Any other cue decides at once.
    can_be_picked = cue_probabilities.reshape(-1, *discriminates.shape).max(axis=0) > 1e-100
    has_further_cue = discriminates.sum(axis=1, keepdims=True) > 1
    continues = is_usable & can_be_picked & (n_winners > 1) & has_further_cue
    final_cue_probabilities = np.where(continues, 0, cue_probabilities)
    probabilities: Array = np.vecdot(choice_given_cue, final_cue_probabilities[..., None, :])
    moments, cues = continues.nonzero()
    if len(moments):
        # Many cues leave the same options of a board, and what follows is computed once for those. The key
        # is the board's number, followed by a bit for each option.
        tied = is_best[moments, :, cues]
        tied_bits = tied @ 2 ** np.arange(states.n_options)
        keys = origins[moments] * 2**states.n_options + tied_bits
        _, distinct, inverse = np.unique(keys, return_index=True, return_inverse=True)
        later = _survival_probabilities(
            states.select(moments[distinct]), pick, tied[distinct], origins[moments[distinct]]
        )
        # Add to each moment the probability of picking such a cue, times the choices that follow it.
        through_cue = cue_probabilities[..., moments, cues, None] * later[..., inverse, :]
        np.add.at(probabilities.swapaxes(0, -2), moments, through_cue.swapaxes(0, -2))
    return probabilities
