"""What a person knows of a task before they open anything, and what stays the same all session."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, CueArrays

_CUTOFF_QUANTILES = np.array([0.5, 0.12, 0.3, 0.7, 0.88])


@dataclass(frozen=True, eq=False)
class TaskInfo:
    """The facts about a task that do not change from trial to trial.

    Attributes:
        item_values: the values of all the items, shape (item, option, cue).
        rows: the cues' indexes from the top of the screen down, if that is known.
        positions_matter: if false, no rule may go by which option is called A.
    """

    cues: CueArrays
    item_values: Array
    rows: tuple[int, ...] | None = None
    positions_matter: bool = True

    @cached_property
    def means(self) -> Array:
        """Each cue's mean over all items and options, or its worst value if there are no items."""
        return np.asarray(self.item_values.mean(axis=(0, 1)) if len(self.item_values) else self.cues.worst)

    def cutoffs_at(self, quantiles: Array) -> Array:
        """Return cutoffs at these quantiles of each cue's distinct values, shape (quantile, cue).

        They are signed so that more is better. A cue whose cutoff is stated has that one at every quantile.
        """
        cutoffs = np.empty((len(quantiles), len(self.cues)))
        for cue, direction in enumerate(self.cues.direction):
            values = np.unique(self.item_values[:, :, cue] * direction)
            if len(values) > 1:
                values = values[1:]  # every value passes the lowest, so that is no cutoff
            cutoffs[:, cue] = values[(quantiles * len(values)).astype(int)]
        return np.where(np.isnan(self.cues.cutoff), cutoffs, self.cues.cutoff * self.cues.direction)

    @cached_property
    def cutoffs(self) -> Array:
        """The distinct levels of cutoffs that a person may have, shape (level, cue).

        Middling cutoffs come first, and then laxer and stricter ones. If there are several levels, the last
        is for the person's learned cutoffs, and repeats the first until those are known.
        """
        levels = list(dict.fromkeys(tuple(level) for level in self.cutoffs_at(_CUTOFF_QUANTILES).tolist()))
        if len(levels) > 1:
            levels.append(levels[0])
        return np.array(levels)
