"""Deciding by one cue at a time: a cue keeps the options that are best on it, and then the next cue does.

A set of options is an integer here, with a bit for each option. So a subset is a smaller number.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_shared.compiled import compiled, compiled_helper
from cuesearch_shared.protocol.gambles import has_probability_cues
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.strategies.argmax import argmax_shares_among
from cuesearch_shared.strategies.board_states import BoardStates, cached_by_moment
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray, Mask
from cuesearch_shared.strategies.rules.rule import Trait

# A function that picks the next cue from each of several sets of candidates, shape (set, cue). It is also
# given each set's moment. It returns each cue's probability under each order, shape (order, set, cue).
type CuePicker = Callable[[BoardStates, Mask, IndexArray], Array]

_MAX_COMPARISONS = 2**15  # of tied options on a cue, in one batch. This bounds the memory.
# In a lexicographic semiorder (Tversky, 1969), a person ignores differences up to a share of a cue's range.
_IGNORED_SHARES = np.array([0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4])
_SEMIORDER = Trait("ignores small differences", 0.2, is_unusual=True)


class CuePriority(IntEnum):
    """Which of the open cues is consulted first. The best and worst are the most and least important."""

    FIRST_OPENED = 0
    LAST_OPENED = 1
    BEST = 2
    WORST = 3


class OneReasonSearch(NamedTuple):
    """How far the cues have decided, taken in the order in which they were opened.

    A cue counts only once it is open for all the options that earlier cues have kept.

    Attributes:
        is_unbeaten: whether each option is still kept, shape (moment, option).
        n_unbeaten: how many are, shape (moment,).
        depth: the number of cues that are open for all of those, shape (moment,).
    """

    is_unbeaten: Mask
    n_unbeaten: IndexArray
    depth: IndexArray


def lexicographic_choice(states: BoardStates, priority: CuePriority = CuePriority.FIRST_OPENED) -> Array:
    """Return each option's probability of being chosen by one cue at a time, shape (moment, option)."""
    choice: Array = _choice_by_each_priority(states)[priority]
    return choice


@cached_by_moment
def _choice_by_each_priority(states: BoardStates) -> Array:
    """Return `lexicographic_choice` for all priorities in one pass, shape (priority, moment, option)."""
    return survival_probabilities(states, _pick_by_each_priority)


def _pick_by_each_priority(states: BoardStates, candidates: Mask, moments: IndexArray) -> Array:
    """A `CuePicker` with an order for each `CuePriority`."""
    scores = _priority_scores(states.last_click_on_cue, states.importance)
    return argmax_shares_among(scores, candidates, moments)


@compiled
def _priority_scores(last_clicks: IndexArray, importance: Array) -> Array:
    """Return the cues' scores under each `CuePriority`, shape (priority, moment, cue)."""
    n_moments, n_cues = last_clicks.shape
    scores = np.empty((4, n_moments, n_cues))
    for moment in range(n_moments):
        for cue in range(n_cues):
            click, weight = last_clicks[moment, cue], importance[min(moment, len(importance) - 1), cue]
            scores[CuePriority.FIRST_OPENED.value, moment, cue] = -click
            scores[CuePriority.LAST_OPENED.value, moment, cue] = click
            scores[CuePriority.BEST.value, moment, cue] = weight
            scores[CuePriority.WORST.value, moment, cue] = -weight
    return scores


@cached_by_moment
def one_reason_search(states: BoardStates) -> OneReasonSearch:
    """Return how far the cues have decided at each moment."""
    return OneReasonSearch(
        *_apply_in_click_order(
            states.signed_values, states.cues.tolerance, states.is_open, states.last_click_on_cue
        )
    )


def unbeaten_options(states: BoardStates) -> Mask:
    """Return whether each option is still unbeaten in the `one_reason_search`, shape (moment, option)."""
    return one_reason_search(states).is_unbeaten


@compiled
def _apply_in_click_order(
    values: Array, tolerance: Array, is_open: Mask, last_clicks: IndexArray
) -> tuple[Mask, IndexArray, IndexArray]:
    n_moments, n_options, _ = values.shape
    is_unbeaten = np.empty((n_moments, n_options), dtype=np.bool_)
    n_unbeaten, depth = np.empty(n_moments, dtype=np.intp), np.empty(n_moments, dtype=np.intp)
    for moment in range(n_moments):
        remaining, depth[moment] = _apply_in_order(
            (1 << n_options) - 1, values, tolerance, is_open, last_clicks[moment], moment
        )
        for option in range(n_options):
            is_unbeaten[moment, option] = _has(remaining, option)
        n_unbeaten[moment] = _count(remaining)
    return is_unbeaten, n_unbeaten, depth


@compiled_helper
def _apply_in_order(
    options: int, values: Array, tolerance: Array, is_open: Mask, places: Array | IndexArray, moment: int
) -> tuple[int, int]:
    """Return the options that the cues keep, lowest place first, and how many cues are open for all those."""
    remaining, kept, depth = 0, options, 0
    while kept != remaining:
        # Of the cues that would drop an option, the one that comes first does so.
        remaining, earliest, depth = kept, np.inf, 0
        for cue in range(len(places)):
            if _is_open_for(remaining, is_open, moment, cue):
                depth += 1
                if places[cue] < earliest:
                    best = _best_of(remaining, values, moment, cue, tolerance[cue])
                    if best != remaining:
                        kept, earliest = best, places[cue]
    return remaining, depth


def semiorder_traits(cues: CueArrays) -> list[Trait]:
    """Return a trait for each size of difference that a person may ignore. Binary cues have none."""
    return [_SEMIORDER] * len(_semiorder_tolerances(cues))


@lru_cache(maxsize=64)
def _semiorder_tolerances(cues: CueArrays) -> Array:
    """Return the largest differences of normalized values that are ignored, shape (semiorder, cue).

    Outcomes and their probabilities have a semiorder of their own, which is the priority heuristic.
    """
    if all(cue.binary for cue in cues.definitions) or has_probability_cues(cues.definitions):
        return np.empty((0, len(cues)))
    return np.asarray(np.maximum(_IGNORED_SHARES[:, None] + ROUNDING_TOLERANCE, cues.normalized_tolerance))


class SemiorderSearch(NamedTuple):
    """How far the cues have decided for someone who ignores small differences, for each `semiorder_traits`.

    Attributes:
        is_unbeaten: whether each option is still kept, shape (semiorder, moment, option).
        choices: each option's probability, in the same shape. Among those kept, small differences decide.
        is_done: 1 where one option is left, or all cues are open for those left, shape (semiorder, moment).
    """

    is_unbeaten: Mask
    choices: Array
    is_done: Array


def semiorder_search(states: BoardStates, priority: CuePriority) -> SemiorderSearch:
    """Return how far the cues have decided at each moment, if small differences are ignored."""
    scores = _priority_scores(states.last_click_on_cue, states.importance)[priority]
    cues = states.cues
    return SemiorderSearch(
        *_apply_semiorders(
            states.normalized_values,
            _semiorder_tolerances(cues),
            cues.normalized_tolerance,
            states.is_open,
            scores,
        )
    )


@cached_by_moment
def semiorder_in_click_order(states: BoardStates) -> SemiorderSearch:
    """Return the `semiorder_search` that takes the cues in the order in which they were opened."""
    return semiorder_search(states, CuePriority.FIRST_OPENED)


@compiled
def _apply_semiorders(
    values: Array, tolerances: Array, stated_tolerance: Array, is_open: Mask, scores: Array
) -> tuple[Mask, Array, Array]:
    n_moments, n_options, n_cues = values.shape
    is_unbeaten = np.empty((len(tolerances), n_moments, n_options), dtype=np.bool_)
    choices = np.empty((len(tolerances), n_moments, n_options))
    is_done = np.empty((len(tolerances), n_moments))
    all_options = (1 << n_options) - 1
    for moment in range(n_moments):
        places = -scores[moment]
        for semiorder in range(len(tolerances)):
            kept, depth = _apply_in_order(all_options, values, tolerances[semiorder], is_open, places, moment)
            chosen, has_one_left = kept, _count(kept) == 1
            if not has_one_left:
                chosen, _ = _apply_in_order(kept, values, stated_tolerance, is_open, places, moment)
            share = 1 / _count(chosen)
            for option in range(n_options):
                is_unbeaten[semiorder, moment, option] = _has(kept, option)
                choices[semiorder, moment, option] = _has(chosen, option) * share
            is_done[semiorder, moment] = has_one_left or depth == n_cues
    return is_unbeaten, choices, is_done


def survival_probabilities(states: BoardStates, pick: CuePicker) -> Array:
    """Return each option's probability of being chosen when `pick` orders the cues, (order, moment, option).

    The options that are left after the last cue share equally. Cues that are only partly open come last.
    """
    n_moments, n_options, n_cues = states.values.shape
    size = _MAX_COMPARISONS // (_max_ties(n_options) * n_cues)
    if n_moments > size:
        batches = (states.select(slice(start, start + size)) for start in range(0, n_moments, size))
        return np.hstack([survival_probabilities(batch, pick) for batch in batches])
    moments, tied, kept, is_usable = _find_ties(states.signed_values, states.cues.tolerance, states.is_open)
    return _break_ties(moments, tied, kept, pick(states, is_usable, moments), n_moments, n_options)


@compiled
def _find_ties(
    values: Array, tolerance: Array, is_open: Mask
) -> tuple[IndexArray, IndexArray, IndexArray, Mask]:
    """Return the sets of options that some order of the cues leaves tied, and that a further cue can break.

    For each tie there is its moment, its set, what each cue would keep of it, and whether each cue may be the
    next. The ties are in the order of the moments, and a set comes before its subsets.
    """
    n_moments, n_options, n_cues = values.shape
    size, all_options = n_moments * _max_ties(n_options) + 1, (1 << n_options) - 1
    moments, tied = np.empty(size, dtype=np.intp), np.empty(size, dtype=np.intp)
    kept, is_usable = np.empty((size, n_cues), dtype=np.intp), np.empty((size, n_cues), dtype=np.bool_)
    reached_at = np.empty(all_options + 1, dtype=np.intp)  # the latest moment at which each set can remain
    for remaining in range(all_options):
        reached_at[remaining] = -1
    tie = 0
    for moment in range(n_moments):
        reached_at[all_options] = moment
        for remaining in range(all_options, 0, -1):
            if reached_at[remaining] != moment or _count(remaining) == 1:
                continue
            can_break = open_cue_breaks = False
            for cue in range(n_cues):
                kept[tie, cue] = _best_of(remaining, values, moment, cue, tolerance[cue])
                breaks = kept[tie, cue] != remaining
                is_usable[tie, cue] = breaks and _is_open_for(remaining, is_open, moment, cue)
                can_break |= breaks
                open_cue_breaks |= is_usable[tie, cue]
            for cue in range(n_cues):
                if not open_cue_breaks:
                    is_usable[tie, cue] = kept[tie, cue] != remaining
                if is_usable[tie, cue]:
                    reached_at[kept[tie, cue]] = moment
            if can_break:
                moments[tie], tied[tie] = moment, remaining
                tie += 1
    return moments[:tie], tied[:tie], kept[:tie], is_usable[:tie]


@compiled
def _break_ties(
    moments: IndexArray, tied: IndexArray, kept: IndexArray, picks: Array, n_moments: int, n_options: int
) -> Array:
    """Return the choices, given `_find_ties` and each cue's probability of coming next, (order, tie, cue)."""
    n_orders, n_ties, n_cues = picks.shape
    choices = np.zeros((n_orders, n_moments, n_options))
    remains = np.zeros(1 << n_options)  # the probability of each set of options
    for order in range(n_orders):
        tie = 0
        for moment in range(n_moments):
            remains[-1] = 1.0
            while tie < n_ties and moments[tie] == moment:
                probability = remains[tied[tie]]
                for cue in range(n_cues):
                    remains[kept[tie, cue]] += probability * picks[order, tie, cue]
                remains[tied[tie]] = 0.0
                tie += 1
            for remaining in range(1, len(remains)):
                if remains[remaining] > 0:
                    share, remains[remaining] = remains[remaining] / _count(remaining), 0.0
                    for option in range(n_options):
                        choices[order, moment, option] += share * _has(remaining, option)
    return choices


@compiled_helper
def _best_of(options: int, values: Array, moment: int, cue: int, tolerance: float) -> int:
    """Return those of the options that none of the others beats on a cue."""
    highest, best = -np.inf, 0
    for option in range(values.shape[1]):
        if _has(options, option):
            highest = max(highest, values[moment, option, cue])
    for option in range(values.shape[1]):
        best |= (values[moment, option, cue] >= highest - tolerance) << option
    return best & options


@compiled_helper
def _is_open_for(options: int, is_open: Mask, moment: int, cue: int) -> bool:
    """Return whether a cue is open for all these options."""
    closed = 0
    for option in range(is_open.shape[1]):
        closed |= (not is_open[moment, option, cue]) << option
    return closed & options == 0


@compiled_helper
def _has(options: int, option: int) -> bool:
    return (options >> option) & 1 == 1


@compiled_helper
def _count(options: int) -> int:
    count = 0
    while options:
        count, options = count + (options & 1), options >> 1
    return count


@compiled_helper
def _max_ties(n_options: int) -> int:
    """Return the number of sets of two or more options."""
    return (1 << n_options) - n_options - 1
