"""A person's own cutoffs, where the study states none: the values after which they stay with an option."""

import numpy as np

from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.decisions import TrialDecisions

_CANDIDATES = 48
_LOG_ODDS = 2.0  # for a cutoff, from each cell after which the person did as it says


class PersonalCutoffs:
    def __init__(self, design: BoardStates) -> None:
        shares = (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES
        self._candidates = design.task_info.cutoffs_at(shares)  # (candidate, cue)
        self._agreements = -np.abs(shares - 0.5)[:, None] * np.ones(len(design.cues))

    def observe(self, trial: TrialDecisions) -> None:
        """An option was kept after a cell if it was looked at again, or chosen."""
        view = trial.states
        seen = view.is_open[-1]
        clicks = np.where(seen, view.click_numbers[-1], -1)
        chosen = np.arange(len(clicks)) == trial.choice
        kept = (clicks < clicks.max(axis=1, keepdims=True)) | chosen[:, None]
        passes = view.signed_values[-1] >= self._candidates[:, None]
        # Whoever keeps every option may have skipped a cue that would have dropped them all.
        all_kept = (kept | ~seen).all(axis=0) & (seen.sum(axis=0) > 1)
        is_dead_end = ~(passes & seen).any(axis=1, keepdims=True)
        agrees = (passes == kept) | (all_kept & is_dead_end)
        self._agreements += (agrees & seen).sum(axis=1)

    def estimate(self) -> Array:
        """(1, cue): each one's posterior median."""
        masses = np.exp(_LOG_ODDS * (self._agreements - self._agreements.max(axis=0))).cumsum(axis=0)
        median = (masses >= masses[-1] / 2 * (1 - 1e-9)).argmax(axis=0)
        return np.take_along_axis(self._candidates, median[None], axis=0)
