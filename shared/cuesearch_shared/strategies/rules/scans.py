"""Scans: how a search moves over a cell board. A search rule orders the cues, and a scan picks the cells.

A scan goes along one line at a time: all the cells of a cue, or all those of an option. It takes the options
in one of five orders: from the left, at random, next to the last, from the leader down, or from the right.
The scans are the constants at the end.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates, cached_by_moment
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask, argmax_shares_among
from cuesearch_shared.strategies.pickling import PickledByName
from cuesearch_shared.strategies.rules.cutoffs import below_cutoff, remaining_after_each_cue
from cuesearch_shared.strategies.rules.lexicographic import unbeaten_options
from cuesearch_shared.strategies.rules.rule import Rule
from cuesearch_shared.strategies.rules.search import OrderRule, normalize_weights

OPTION_ORDER_PRIOR = np.array([4.0, 2, 2, 1, 1])  # the prior weights of the five orders of options


@dataclass(frozen=True)
class Scan(PickledByName):
    """A pattern of moving over a cell board.

    Attributes:
        by_option: whether it goes option by option, and not cue by cue.
        candidates: gives the options that are still worth opening, shape (level, moment, option). There is
            one level, unless the scan depends on cutoffs.
    """

    by_option: bool
    candidates: Callable[[BoardStates], Mask]


class CellProbabilities(NamedTuple):
    """The probability of picking a cell's line, and that of picking the cell given its line.

    Both broadcast to the shape (order of cues, order of options, level, moment).
    """

    line: Array
    cell: Array


def cell_probabilities(
    options: IndexArray, cues: IndexArray, scans: Sequence[Scan], rules: Sequence[Rule], states: BoardStates
) -> CellProbabilities:
    """Return how probable it is that a given cell is opened next, for one cell at each moment.

    `options` and `cues` name those cells. The scans must all go by option or all by cue, and their levels
    are joined in one axis. So are the orders of the search `rules`. A line is what the scans go along: all
    the cells of an option, or all those of a cue.
    """
    is_closed = ~states.is_open
    moments = np.arange(len(options))
    # The closed cells of the options that are still worth opening, shape (level, moment, option, cue).
    is_wanted = is_closed & np.concatenate([scan.candidates(states) for scan in scans])[..., None]
    # Whoever searches on although the scan wants no more cells picks among all the closed ones.
    is_wanted = np.where(is_wanted.any(axis=(2, 3), keepdims=True), is_wanted, is_closed)
    if scans[0].by_option:
        next_option = argmax_shares_among(_option_scores(states), is_wanted.any(axis=3))
        lines = _stay_on_line(next_option, is_current=states.is_latest.any(axis=2))
        within_line = _pick_cue(rules, states, is_closed[None, moments, options])
        return CellProbabilities(lines[None, ..., moments, options], within_line[:, None, :, moments, cues])
    next_cue = _pick_cue(rules, states, is_wanted.any(axis=2))
    lines = _stay_on_line(next_cue, is_current=states.is_latest.any(axis=1))
    within_line = argmax_shares_among(_option_scores(states), is_wanted.swapaxes(2, 3)[:, moments, cues])
    return CellProbabilities(lines[:, None, :, moments, cues], within_line[None, ..., moments, options])


@cached_by_moment
def _scores_by_option_order(states: BoardStates) -> Array:
    """Return scores by which the highest option comes next, shape (moment, order of options, option)."""
    positions = np.tile(np.arange(states.n_options), (len(states.values), 1))
    last_position = states.is_latest.any(axis=2).argmax(axis=1)[:, None]
    from_the_left = -positions
    at_random = np.zeros(positions.shape)
    next_to_the_last = -np.abs(positions - last_position)
    from_the_leader = states.finite_relative_sums
    from_the_right = positions
    return np.stack([from_the_left, at_random, next_to_the_last, from_the_leader, from_the_right], axis=1)


def _option_scores(states: BoardStates) -> Array:
    """Return `_scores_by_option_order` in the shape (order of options, 1, moment, option)."""
    return _scores_by_option_order(states).swapaxes(0, 1)[:, None]


def _pick_cue(rules: Sequence[Rule], states: BoardStates, candidates: Mask) -> Array:
    """Return each candidate cue's probability of coming next, shape (order of cues, level, moment, cue)."""
    probabilities = []
    for rule in rules:
        if isinstance(rule, OrderRule):
            probabilities.append(rule.pick(states, candidates))
        else:  # a researcher's function is not told the candidates, so its answer is restricted to them
            probabilities.append(normalize_weights((rule.apply(states)[:, None] + 1e-12) * candidates))
    return np.concatenate(probabilities)


def _stay_on_line(probabilities: Array, is_current: Mask) -> Array:
    """Return each line's probability of being next, for a person who finishes a line before leaving it.

    The line of the latest click, which `is_current` marks, is certain if `probabilities` give it any chance.
    Otherwise those apply as they are.
    """
    could_pick_current = (probabilities * is_current).sum(axis=-1, keepdims=True) > 1e-100
    return np.where(could_pick_current, is_current, probabilities)


def _all_options(states: BoardStates) -> Mask:
    return np.ones((1, len(states.values), states.n_options), dtype=bool)  # (level, moment, option)


def _tied_options(states: BoardStates) -> Mask:
    return unbeaten_options(states)[None]


def _options_not_eliminated(states: BoardStates) -> Mask:
    return remaining_after_each_cue(states)[:, :, -1]  # after the last cue


def _options_without_a_miss(states: BoardStates) -> Mask:
    """Return the options that have no open cell below its cutoff, shape (level, moment, option)."""
    return np.asarray(~below_cutoff(states).any(axis=3))


BY_CUE = Scan(by_option=False, candidates=_all_options)
BY_OPTION = Scan(by_option=True, candidates=_all_options)
AMONG_THE_TIED = Scan(by_option=False, candidates=_tied_options)  # as one-reason strategies search
AMONG_THE_PASSING = Scan(by_option=False, candidates=_options_not_eliminated)  # elimination by aspects
UNTIL_A_MISS = Scan(by_option=True, candidates=_options_without_a_miss)  # satisficing
