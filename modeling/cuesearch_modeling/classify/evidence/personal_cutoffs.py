"""Learning a person's cutoffs, where the study states none, from the options that they stay with."""

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.decisions import TrialDecisions

_CANDIDATES = 48  # for each cue, at evenly spaced quantiles of its values
_LOG_ODDS = 2.0  # for a cutoff, from each cell after which the person did as it says


class PersonalCutoffs:
    """A posterior over each cue's cutoff, on a grid. Call `observe` with each trial of a cell board."""

    def __init__(self, boards: BoardStates) -> None:
        quantiles = (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES
        self._candidates = boards.task_info.cutoffs_at(quantiles)  # (candidate, cue)
        # The number of cells that agree with each candidate. It starts with a slight lean to the middle.
        self._agreements = -np.abs(quantiles - 0.5)[:, None] * np.ones(len(boards.cues))

    def observe(self, trial: TrialDecisions) -> None:
        """Count the cells that agree with each cutoff. An option was kept if clicked again, or chosen."""
        states = trial.states
        is_open = states.is_open[-1]
        click_numbers = np.where(is_open, states.click_numbers[-1], -1)
        is_chosen = np.arange(len(click_numbers)) == trial.choice
        was_kept = (click_numbers < click_numbers.max(axis=1, keepdims=True)) | is_chosen[:, None]
        passes = states.signed_values[-1] >= self._candidates[:, None]  # (candidate, option, cue)
        # Whoever keeps every option may have skipped a cue that would have dropped them all.
        all_were_kept = (was_kept | ~is_open).all(axis=0) & (is_open.sum(axis=0) > 1)
        is_dead_end = ~(passes & is_open).any(axis=1, keepdims=True)
        agrees = (passes == was_kept) | (all_were_kept & is_dead_end)
        self._agreements += (agrees & is_open).sum(axis=1)

    def estimate(self) -> Array:
        """Return each cutoff's posterior median, shape (1, cue)."""
        cumulative = np.exp(_LOG_ODDS * (self._agreements - self._agreements.max(axis=0))).cumsum(axis=0)
        median = (cumulative >= cumulative[-1] / 2 * (1 - 1e-9)).argmax(axis=0)
        return np.take_along_axis(self._candidates, median[None], axis=0)
