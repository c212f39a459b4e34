"""What a person knows of a task before they open anything, and what stays the same all session."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, CueArrays

_CUTOFF_QUANTILES = np.array([0.5, 0.12, 0.3, 0.7, 0.88])


@dataclass(frozen=True, eq=False)
class TaskInfo:
    """`rows` are the cues from the top of the screen down, and `design` has the values of all the items,
    shape (item, option, cue). Unless `places_matter`, no rule may go by which option is called A.
    """

    cues: CueArrays
    item_values: Array
    rows: tuple[int, ...] | None = None
    positions_matter: bool = True

    @cached_property
    def means(self) -> Array:
        return np.asarray(self.item_values.mean(axis=(0, 1)) if len(self.item_values) else self.cues.worst)

    def cutoffs_at(self, shares: Array) -> Array:
        """(share, cue), turned so that more is better: the cutoff that is stated, or else the value that far
        up among those that the cue takes.
        """
        levels = np.empty((len(shares), len(self.cues)))
        for cue, direction in enumerate(self.cues.direction):
            values = np.unique(self.item_values[:, :, cue] * direction)
            if len(values) > 1:
                values = values[1:]  # every value passes the lowest, so that is no cutoff
            levels[:, cue] = values[(shares * len(values)).astype(int)]
        return np.where(np.isnan(self.cues.cutoff), levels, self.cues.cutoff * self.cues.direction)

    @cached_property
    def cutoffs(self) -> Array:
        """(level, cue): middling ones, then laxer and stricter, and last a place for a person's own."""
        levels = list(dict.fromkeys(map(tuple, self.cutoffs_at(_CUTOFF_QUANTILES).tolist())))
        if len(levels) > 1:
            levels.append(levels[0])
        return np.array(levels)
