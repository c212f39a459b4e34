"""A person's order of habit: decayed counts of which cue came before which."""

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray, Mask


class OrderHabit:
    """`memories` is the share of the counts that is left after one more trial, the longest first."""

    def __init__(self, cues: CueArrays, memories: Array) -> None:
        self.counts = np.zeros((len(memories), len(cues), len(cues)))
        self._retentions = memories[:, None, None]

    def add(self, put_first: Array | Mask) -> None:
        self.counts = self.counts * self._retentions + put_first

    def ranks(self) -> IndexArray:
        """For each cue, how many are lower in their summed chances of coming before the others."""
        counts = self.counts[0] + 0.01
        wins = (counts / (counts + counts.T)).sum(axis=1)
        return np.asarray(np.sort(wins).searchsorted(wins - 1e-9))
