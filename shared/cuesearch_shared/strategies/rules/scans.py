"""Searching a cell board. A search rule orders the cues, and a scan moves over the cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import View, kept
from cuesearch_shared.strategies.cue_arrays import Array, Mask, Places, best_among
from cuesearch_shared.strategies.rules.cutoffs import left_after, misses
from cuesearch_shared.strategies.rules.lexicographic import running
from cuesearch_shared.strategies.rules.rule import Rule
from cuesearch_shared.strategies.rules.search import Order, in_proportion

TURN_PRIOR = np.array([4.0, 2, 2, 1, 1])  # of the `_turns`


@dataclass(frozen=True)
class Scan:
    """Cue by cue or option by option, among the options that `running` gives: (level, moment, option)."""

    by_option: bool
    running: Callable[[View], Mask]


class Chances(NamedTuple):
    """Of a cell's line, and of the cell given the line. They broadcast to (order, turn, level, moment)."""

    line: Array
    cell: Array


def chances_of(
    options: Places, cues: Places, scans: Sequence[Scan], rules: Sequence[Rule], view: View
) -> Chances:
    """For one cell at each moment, under scans that go the same way."""
    closed, moments = ~view.open, np.arange(len(options))
    wanted = closed & np.concatenate([scan.running(view) for scan in scans])[..., None]
    wanted = np.where(wanted.any(axis=(2, 3), keepdims=True), wanted, closed)
    if scans[0].by_option:
        lines = _stay(best_among(_turns(view), wanted.any(axis=3)), view.latest.any(axis=2))
        within = _pick(rules, view, closed[None, moments, options])
        return Chances(lines[None, ..., moments, options], within[:, None, :, moments, cues])
    lines = _stay(_pick(rules, view, wanted.any(axis=2)), view.latest.any(axis=1))
    within = best_among(_turns(view), wanted.swapaxes(2, 3)[:, moments, cues])
    return Chances(lines[:, None, :, moments, cues], within[None, ..., moments, options])


@kept
def _scores_by_turn(view: View) -> Array:
    places = np.tile(np.arange(view.options), (len(view.boards), 1))
    last = view.latest.any(axis=2).argmax(axis=1)[:, None]
    from_the_left, any_order, next_to_the_last = -places, np.zeros(places.shape), -np.abs(places - last)
    from_the_leader, from_the_right = view.finite_sums, places
    return np.stack([from_the_left, any_order, next_to_the_last, from_the_leader, from_the_right], axis=1)


def _turns(view: View) -> Array:
    """(turn, 1, moment, option): the options' scores under each order in which they may be taken."""
    return _scores_by_turn(view).swapaxes(0, 1)[:, None]


def _pick(rules: Sequence[Rule], view: View, among: Mask) -> Array:
    """A researcher's function does not know which cues are in question, so it is held to those."""
    chances = []
    for rule in rules:
        if isinstance(rule, Order):
            chances.append(rule.pick(view, among))
        else:
            chances.append(in_proportion((rule.apply(view)[:, None] + 1e-12) * among))
    return np.concatenate(chances)


def _stay(chances: Array, current: Mask) -> Array:
    """A person keeps to the line that they are on, if it is one that they could pick."""
    return np.where((chances * current).sum(axis=-1, keepdims=True) > 1e-100, current, chances)


def _all(view: View) -> Mask:
    return np.ones((1, *view.boards.shape[:2]), dtype=bool)


BY_CUE = Scan(False, _all)
BY_OPTION = Scan(True, _all)
AMONG_THE_TIED = Scan(False, lambda view: running(view)[None])
AMONG_THE_PASSING = Scan(False, lambda view: left_after(view)[:, :, -1])
UNTIL_A_MISS = Scan(True, lambda view: np.asarray(~misses(view).any(axis=3)))
