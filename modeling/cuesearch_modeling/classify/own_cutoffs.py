"""A person's own cutoffs, where the study states none: the values after which they stay with an option."""

import numpy as np

from cuesearch_shared.cues import Array
from cuesearch_shared.strategies.decisions import Decisions
from cuesearch_shared.strategies.view import View

_CANDIDATES = 12


class OwnCutoffs:
    def __init__(self, design: View) -> None:
        shares = (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES
        self._candidates = design.scene.cutoffs_at(shares)  # (candidate, cue)
        self._agreements = -np.abs(shares - 0.5)[:, None] * np.ones(len(design.cues))

    def observe(self, trial: Decisions) -> None:
        """An option was kept after a cell if it was looked at again, or chosen."""
        view = trial.view
        clicks = np.where(view.open[-1], view.clicks[-1], -1)
        chosen = np.arange(len(clicks)) == trial.choice
        kept = (clicks < clicks.max(axis=1, keepdims=True)) | chosen[:, None]
        passes = view.turned[-1] >= self._candidates[:, None]
        self._agreements += ((passes == kept) & view.open[-1]).sum(axis=1)

    def best(self) -> Array:
        return np.take_along_axis(self._candidates, self._agreements.argmax(axis=0)[None], axis=0)
