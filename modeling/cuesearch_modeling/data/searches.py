"""Trials' searches, replayed click by click for the strategies' rules."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import NO_CLICK, BoardStates
from cuesearch_shared.strategies.cue_arrays import IndexArray, Mask
from cuesearch_shared.strategies.decisions import may_stop

_CELLS_PER_BATCH = 200_000  # trials are taken in batches whose moments have at most so many cells in all


class Searches(NamedTuple):
    """The moments of several trials in turn: that before each first opening of a box, and the last.

    Attributes:
        clicks: the box that was opened after each moment, or NO_CLICK at the end of a trial.
        trial_of: the index of each moment's trial.
        starts, ends: each trial's first moment and its last.
    """

    states: BoardStates
    clicks: IndexArray
    trial_of: IndexArray
    starts: IndexArray
    ends: IndexArray

    @classmethod
    def from_boxes(
        cls, boards: BoardStates, items: Sequence[int], searches: Sequence[Sequence[int]]
    ) -> "Searches":
        """Replay searches, each a list of the boxes in the order of their first openings, on these items."""
        clicks: list[int] = []
        trial_of: list[int] = []
        item_of: list[int] = []
        starts, ends = [], []
        for trial, boxes in enumerate(searches):
            starts.append(len(clicks))
            clicks += boxes
            ends.append(len(clicks))
            clicks.append(NO_CLICK)
            trial_of += [trial] * (len(boxes) + 1)
            item_of += [items[trial]] * (len(boxes) + 1)
        click_array = np.array(clicks, np.intp)
        states = boards.replay_searches(np.array(item_of, np.intp), click_array)
        return cls(
            states,
            click_array,
            np.array(trial_of, np.intp),
            np.array(starts, np.intp),
            np.array(ends, np.intp),
        )


class ReplayedTrials(NamedTuple):
    """Trials' searches, and at which of their moments the person decided between choosing and searching on.

    `spans` has each trial's moments.
    """

    searches: Searches
    is_stop_point: Mask
    spans: list[slice]


def consulted_cues(task: Task, trial: Trial) -> tuple[int, ...]:
    """Return a trial's search as the models of whole cues read it: the cues, in order.

    A cue counts when its last cell is opened. One that stays half open counts too if it is open for all the
    options, two or more, that tie on the earlier cues. Take-the-best needs no more of it.
    """
    searched, cells = trial.searched or (), trial.first_openings or ()
    last_click_by_cue = {cue: click for click, (_, cue) in enumerate(cells)}
    if len(last_click_by_cue) <= len(searched):
        return searched
    consulted = []
    tied = list(range(task.n_options))
    for cue in sorted(last_click_by_cue, key=last_click_by_cue.__getitem__):
        if cue in searched or (len(tied) > 1 and all((option, cue) in cells for option in tied)):
            consulted.append(cue)
            values, favours = trial.item.values(cue), task.cues.definitions[cue].favours
            tied = [one for one in tied if all(favours(values[other], values[one]) <= 0 for other in tied)]
    return tuple(consulted)


def replay_trials(task: Task, boards: BoardStates, trials: Sequence[Trial]) -> ReplayedTrials:
    """Replay trials on the task's `boards`: cell by cell if those have cells, and otherwise cue by cue.

    The classifier and the exact models read the same trials in turn, and share the result. Do not change it.
    """
    items, searches, picked_the_end = [], [], []
    for trial in trials:
        items.append(task.item_index(trial.item))
        if boards.has_cells:
            n_cues = len(task.cues)
            searches.append(tuple([option * n_cues + cue for option, cue in trial.first_openings or ()]))
        else:
            searches.append(consulted_cues(task, trial))
        # Whoever ran out of time or of openings passed the earlier stop points, but did not pick the end.
        is_at_limit = task.max_openings is not None and trial.n_openings == task.max_openings
        picked_the_end.append(trial.choice is not None and not is_at_limit)
    return _replay(boards, task.stopping, tuple(items), tuple(searches), tuple(picked_the_end))


@lru_cache(maxsize=2)
def _replay(
    boards: BoardStates,
    stopping: Stopping,
    items: tuple[int, ...],
    boxes: tuple[tuple[int, ...], ...],
    picked_the_end: tuple[bool, ...],
) -> ReplayedTrials:
    searches = Searches.from_boxes(boards, items, boxes)
    is_stop_point = may_stop(searches.states, stopping)
    spans = []
    for start, end, picked in zip(
        searches.starts.tolist(), searches.ends.tolist(), picked_the_end, strict=True
    ):
        spans.append(slice(start, end + 1))
        if not picked:
            is_stop_point[end] = False
    return ReplayedTrials(searches, is_stop_point, spans)


def in_batches(task: Task, trials: Sequence[Trial]) -> list[Sequence[Trial]]:
    """Return the trials in batches that are small enough to hold with all their moments."""
    if len(trials) == 1:
        return [trials]
    n_cues = len(task.cues)
    n_cells = task.n_options * n_cues
    size = max(_CELLS_PER_BATCH // (n_cells * max(n_cells if task.is_cell_board else 0, n_cues**2 // 2)), 1)
    return [trials[start : start + size] for start in range(0, len(trials), size)]
