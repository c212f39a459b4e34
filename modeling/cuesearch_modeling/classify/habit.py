"""A person's order of habit: decayed counts of which cue came before which."""

import numpy as np

from cuesearch_shared.cues import Array, Cues, Mask, Places

# A habit follows a ranking unless it reverses two cues on more than this share of the trials.
_EXCEPTIONS = 0.1


class Habit:
    """`memories` is the share of the counts that is left after one more trial, the longest first."""

    def __init__(self, cues: Cues, memories: Array) -> None:
        self.counts = np.zeros((len(memories), len(cues), len(cues)))
        self._memories, self._trials = memories[:, None, None], 0.0

    def add(self, put_first: Array | Mask) -> None:
        self.counts = self.counts * self._memories + put_first
        self._trials = self._trials * float(self._memories[0, 0, 0]) + 1

    def follows(self, is_below: Mask) -> Mask:
        """For each ranking, whether the habit keeps to it. `is_below` is (ranking, cue and cue)."""
        is_habit = self.counts[0] - self.counts[0].T > _EXCEPTIONS * self._trials
        return np.asarray(~is_below.dot(is_habit.ravel()))

    def ranks(self) -> Places:
        """For each cue, how many are lower in their summed chances of coming before the others."""
        counts = self.counts[0] + 0.01
        wins = (counts / (counts + counts.T)).sum(axis=1)
        return np.asarray(np.sort(wins).searchsorted(wins - 1e-9))
