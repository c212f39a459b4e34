"""Searching a cell board. A search rule orders the cues, and a scan moves over the cells."""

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

OPTION_ORDER_PRIOR = np.array([4.0, 2, 2, 1, 1])  # of the `_turns`


@dataclass(frozen=True)
class Scan(PickledByName):
    """Cue by cue or option by option, among the options that `running` gives: (level, moment, option)."""

    by_option: bool
    candidates: Callable[[BoardStates], Mask]


class CellProbabilities(NamedTuple):
    """Of a cell's line, and of the cell given the line. They broadcast to (order, turn, level, moment)."""

    line: Array
    cell: Array


def cell_probabilities(
    options: IndexArray, cues: IndexArray, scans: Sequence[Scan], rules: Sequence[Rule], view: BoardStates
) -> CellProbabilities:
    """For one cell at each moment, under scans that go the same way."""
    closed, moments = ~view.is_open, np.arange(len(options))
    wanted = closed & np.concatenate([scan.candidates(view) for scan in scans])[..., None]
    wanted = np.where(wanted.any(axis=(2, 3), keepdims=True), wanted, closed)
    if scans[0].by_option:
        lines = _stay_on_line(
            argmax_shares_among(_option_scores(view), wanted.any(axis=3)), view.is_latest.any(axis=2)
        )
        within = _pick_cue(rules, view, closed[None, moments, options])
        return CellProbabilities(lines[None, ..., moments, options], within[:, None, :, moments, cues])
    lines = _stay_on_line(_pick_cue(rules, view, wanted.any(axis=2)), view.is_latest.any(axis=1))
    within = argmax_shares_among(_option_scores(view), wanted.swapaxes(2, 3)[:, moments, cues])
    return CellProbabilities(lines[:, None, :, moments, cues], within[None, ..., moments, options])


@cached_by_moment
def _scores_by_option_order(view: BoardStates) -> Array:
    places = np.tile(np.arange(view.n_options), (len(view.values), 1))
    last = view.is_latest.any(axis=2).argmax(axis=1)[:, None]
    from_the_left, any_order, next_to_the_last = -places, np.zeros(places.shape), -np.abs(places - last)
    from_the_leader, from_the_right = view.finite_relative_sums, places
    return np.stack([from_the_left, any_order, next_to_the_last, from_the_leader, from_the_right], axis=1)


def _option_scores(view: BoardStates) -> Array:
    """(turn, 1, moment, option): the options' scores under each order in which they may be taken."""
    return _scores_by_option_order(view).swapaxes(0, 1)[:, None]


def _pick_cue(rules: Sequence[Rule], view: BoardStates, among: Mask) -> Array:
    """A researcher's function does not know which cues are in question, so it is held to those."""
    chances = []
    for rule in rules:
        if isinstance(rule, OrderRule):
            chances.append(rule.pick(view, among))
        else:
            chances.append(normalize_weights((rule.apply(view)[:, None] + 1e-12) * among))
    return np.concatenate(chances)


def _stay_on_line(chances: Array, current: Mask) -> Array:
    """A person keeps to the line that they are on, if it is one that they could pick."""
    return np.where((chances * current).sum(axis=-1, keepdims=True) > 1e-100, current, chances)


def _all_options(view: BoardStates) -> Mask:
    return np.ones((1, *view.values.shape[:2]), dtype=bool)


BY_CUE = Scan(False, _all_options)
BY_OPTION = Scan(True, _all_options)
AMONG_THE_TIED = Scan(False, lambda view: unbeaten_options(view)[None])
AMONG_THE_PASSING = Scan(False, lambda view: remaining_after_each_cue(view)[:, :, -1])
UNTIL_A_MISS = Scan(True, lambda view: np.asarray(~below_cutoff(view).any(axis=3)))
