"""Scans: which cells of a cell board are worth opening next.

A search rule orders the cues, and a scan says for which options a cue is opened. Which of those cells comes
first is left to the person's hand. The scans are the constants at the end.
"""

from dataclasses import dataclass

import numpy as np

from cuesearch_shared.compiled import compiled
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask, filled
from cuesearch_shared.strategies.rules.cutoffs import (
    compare_with_cutoffs,
    cutoff_settings,
    eliminate_by_aspects,
)
from cuesearch_shared.strategies.rules.lexicographic import (
    semiorder_in_click_order,
    semiorder_traits,
    unbeaten_options,
)
from cuesearch_shared.strategies.rules.rule import Rule, Setting, Trait, setting_grid


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan(Rule):
    """A rule that gives 1 for each option that is still worth opening, shape (setting, moment, option).

    Attributes:
        by_option: whether it goes option by option, and not cue by cue.
        keeps_to_line: whether the strategy needs a cue, or an option, to be finished before the next is
            begun. If not, `by_option` only says how a simulated participant moves.
    """

    kind = "scan"
    by_option: bool
    keeps_to_line: bool = True


def wanted_cells(scan: Scan, states: BoardStates) -> Mask:
    """Return the closed cells of the options that are worth opening, shape (setting, moment, option, cue).

    Whoever searches on although the scan wants no more cells may open any.
    """
    return _closed_cells_of(np.ascontiguousarray(scan.apply(states), dtype=float), states.is_open)


@compiled
def _closed_cells_of(options: Array, is_open: Mask) -> Mask:
    n_moments, n_options, n_cues = is_open.shape
    is_wanted = np.empty((len(options), n_moments, n_options, n_cues), dtype=np.bool_)
    for moment in range(n_moments):
        for setting in range(len(options)):
            wants_any = False
            for option in range(n_options):
                if options[setting, moment, option] > 0 and not wants_any:
                    for cue in range(n_cues):
                        wants_any |= not is_open[moment, option, cue]
            for option in range(n_options):
                wants_option = options[setting, moment, option] > 0 or not wants_any
                for cue in range(n_cues):
                    is_wanted[setting, moment, option, cue] = wants_option & (
                        not is_open[moment, option, cue]
                    )
    return is_wanted


def next_cells(scan: Scan, states: BoardStates) -> Mask:
    """Return the `wanted_cells` that may come next, in the same shape.

    While the cue or the option of the latest click has wanted cells, a scan that keeps to its line begins no
    new one.
    """
    is_wanted = wanted_cells(scan, states)
    if scan.keeps_to_line:
        _keep_to_line(is_wanted, states.click_on_cell, states.is_open, scan.by_option)
    return is_wanted


@compiled
def _keep_to_line(is_wanted: Mask, click_numbers: IndexArray, is_open: Mask, by_option: bool) -> None:
    """Take the cells of new lines out of `is_wanted`, wherever the current line has wanted cells."""
    n_settings, n_moments, n_options, n_cues = is_wanted.shape
    n_lines, line_length = (n_options, n_cues) if by_option else (n_cues, n_options)
    is_begun = np.empty(n_lines, dtype=np.bool_)
    for moment in range(n_moments):
        current_line = latest_click = -1
        for line in range(n_lines):
            is_begun[line] = False
            for place in range(line_length):
                option, cue = (line, place) if by_option else (place, line)
                if is_open[moment, option, cue]:
                    is_begun[line] = True
                    if click_numbers[moment, option, cue] > latest_click:
                        current_line, latest_click = line, click_numbers[moment, option, cue]
        for setting in range(n_settings if current_line >= 0 else 0):
            is_unfinished = False
            for place in range(line_length):
                option, cue = (current_line, place) if by_option else (place, current_line)
                is_unfinished |= is_wanted[setting, moment, option, cue]
            for line in range(n_lines):
                if is_unfinished and not is_begun[line]:
                    for place in range(line_length):
                        option, cue = (line, place) if by_option else (place, line)
                        is_wanted[setting, moment, option, cue] = False


def _all_options(states: BoardStates) -> Array:
    return filled((1, len(states.values), states.n_options), 1.0)


def _tied_options(states: BoardStates) -> Array:
    """Return the unbeaten options, then all options, and then those that each semiorder leaves unbeaten."""
    options = [unbeaten_options(states)[None], _all_options(states)]
    if semiorder_traits(states.cues):
        options.append(semiorder_in_click_order(states).is_unbeaten)
    return np.concatenate(options)


def _tied_settings(boards: BoardStates) -> list[Setting]:
    return setting_grid([Trait("only the tied"), Trait("all options"), *semiorder_traits(boards.cues)])


def _options_not_eliminated(states: BoardStates) -> Array:
    return eliminate_by_aspects(states).is_kept.astype(float)


def _options_without_a_miss(states: BoardStates) -> Array:
    return (~compare_with_cutoffs(states).has_missed).astype(float)


BY_CUE = Scan("any cell", _all_options, by_option=False, keeps_to_line=False)
BY_OPTION = Scan("any cell", _all_options, by_option=True, keeps_to_line=False)
ALONG_A_CUE = Scan("along a cue", _all_options, by_option=False)
AMONG_THE_TIED = Scan("among the tied", _tied_options, _tied_settings, by_option=False)
AMONG_THE_PASSING = Scan("among the passing", _options_not_eliminated, cutoff_settings(), by_option=False)
UNTIL_A_MISS = Scan("until a miss", _options_without_a_miss, cutoff_settings(), by_option=True)
