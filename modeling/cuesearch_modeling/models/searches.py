"""What the models of clicks read from a trial: its stop points, and what the opened cues said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.data.searches import Searches, in_batches, replay_trials
from cuesearch_shared.strategies.board_states import CLOSED, BoardStates
from cuesearch_shared.strategies.rules.lexicographic import one_reason_search


class CueSearch(NamedTuple):
    """One trial's search of whole cues. A moment is given by the number of cues that were open at it.

    Attributes:
        stop_points: the moments at which the person could both choose and search on.
        stopped: whether they chose at the last of those. At all the others they went on.
        decided_at: the first moment at which the cues, in click order, left one option. None if none did.
        leads: how far the weighted sum's leader was ahead at each moment.
        by_first_reason: whether the opened cues, applied one by one in click order, leave each option.
        by_sum: whether each option has the highest weighted sum of the values that were seen.
    """

    stop_points: list[int]
    stopped: bool
    decided_at: int | None
    leads: list[float]
    by_first_reason: list[bool]
    by_sum: list[bool]


def read_searches(task: Task, trials: Sequence[Trial]) -> Iterator[CueSearch]:
    """Yield each trial's search of whole cues, even on a cell board, with its own board's stop points."""
    for part, consecutive in groupby(trials, task.for_trial):
        yield from _read_on_one_board(part, list(consecutive))


def _read_on_one_board(task: Task, trials: Sequence[Trial]) -> Iterator[CueSearch]:
    for batch in in_batches(task, trials):
        searches, is_stop_point, spans = replay_trials(task, task.open_boards, batch)
        so_far = one_reason_search(searches.states)
        is_free = (is_stop_point & task.has_clicks).tolist()
        seen = _with_unseen_cells_closed(task, searches, batch)
        n_unbeaten, leads = so_far.n_unbeaten.tolist(), seen.lead.tolist()
        for span in spans:
            end = span.stop - 1
            yield CueSearch(
                [moment for moment, free in enumerate(is_free[span]) if free],
                is_free[end],
                n_unbeaten[span].index(1) if n_unbeaten[end] == 1 else None,
                leads[span],
                so_far.is_unbeaten[end].tolist(),
                [behind == 0 for behind in seen.relative_sums[end].tolist()],
            )


def _with_unseen_cells_closed(task: Task, searches: Searches, trials: Sequence[Trial]) -> BoardStates:
    """Return the moments of searches of whole cues, without the cells that a half-open cue kept hidden.

    A weighted sum counts such a cell at its cue's mean.
    """
    states = searches.states
    if not task.is_cell_board or task.n_options == 2:  # a half-open cue then never counts as opened
        return states
    was_seen = np.zeros((len(trials), task.n_options, len(task.cues)), dtype=bool)
    for cells, trial in zip(was_seen, trials, strict=True):
        for opening in trial.openings or ():
            cells[slice(None) if opening.is_shared else opening.option, opening.cue] = True
    return replace(states, click_numbers=np.where(was_seen[searches.trial_of], states.click_on_cell, CLOSED))
