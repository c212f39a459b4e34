"""Searching a cell board. A search rule orders the cues, and a scan moves over the cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cuesearch_shared.cues import Array, Mask, Places, best_among
from cuesearch_shared.strategies.cutoffs import left_after, misses
from cuesearch_shared.strategies.rule import Rule
from cuesearch_shared.strategies.search import Order, in_proportion
from cuesearch_shared.strategies.view import View

# A turn is the order in which options are taken: from the left, any, next to the last, the leader's, and
# from the right.
TURN_PRIOR = np.array([4.0, 2, 2, 1, 1])


@dataclass(frozen=True)
class Scan:
    """Cue by cue or option by option, among the options that `running` gives: (level, moment, option)."""

    by_option: bool
    running: Callable[[View], Mask]


def chances_of(
    options: Places, cues: Places, scans: Sequence[Scan], rules: Sequence[Rule], view: View
) -> tuple[Array, Array]:
    """For one cell at each moment, and scans that go the same way: the chance of its line, and of the cell
    given the line. The two broadcast to (order, turn, level, moment).
    """
    closed, moments = ~view.open, np.arange(len(options))
    cells = closed & np.concatenate([scan.running(view) for scan in scans])[..., None]
    cells = np.where(cells.any(axis=(2, 3), keepdims=True), cells, closed)
    places, on_option = np.arange(closed.shape[1]), view.latest.any(axis=2)
    turns = np.zeros((len(TURN_PRIOR), 1, *on_option.shape))
    turns[0], turns[2] = -places, -np.abs(places - on_option.argmax(axis=1)[:, None])
    turns[3], turns[4] = np.maximum(view.sums, -2), places
    if scans[0].by_option:
        lines = _stay(best_among(turns, cells.any(axis=3)), on_option)
        within = _pick(rules, view, closed[None, moments, options])
        return lines[None, ..., moments, options], within[:, None, :, moments, cues]
    lines = _stay(_pick(rules, view, cells.any(axis=2)), view.latest.any(axis=1))
    within = best_among(turns, cells.swapaxes(2, 3)[:, moments, cues])
    return lines[:, None, :, moments, cues], within[None, ..., moments, options]


def _pick(rules: Sequence[Rule], view: View, among: Mask) -> Array:
    """A researcher's function does not know which cues are in question, so it is held to those."""
    return np.concatenate(
        [
            rule.pick(view, among)
            if isinstance(rule, Order)
            else in_proportion((rule.apply(view)[:, None] + 1e-12) * among)
            for rule in rules
        ]
    )


def _stay(chances: Array, current: Mask) -> Array:
    """A person keeps to the line that they are on, if it is one that they could pick."""
    return np.where((chances * current).sum(axis=-1, keepdims=True) > 1e-100, current, chances)


def _all(view: View) -> Mask:
    return np.ones((1, *view.boards.shape[:2]), dtype=bool)


BY_CUE = Scan(False, _all)
BY_OPTION = Scan(True, _all)
AMONG_THE_TIED = Scan(False, lambda view: view.running[None])
AMONG_THE_PASSING = Scan(False, lambda view: left_after(view)[:, :, -1])
UNTIL_A_MISS = Scan(True, lambda view: np.asarray(~misses(view).any(axis=3)))
