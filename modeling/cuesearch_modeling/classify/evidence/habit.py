"""A person's habitual order of search, as decaying counts of which cue came before which."""

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, IndexArray, Mask


class OrderHabit:
    """Counts how often each cue was put before each other, with several lengths of memory.

    `retentions` are the shares of the counts that are left after one more trial, the largest first. `counts`
    has the shape (retention, earlier cue, later cue).
    """

    def __init__(self, cues: CueArrays, retentions: Array) -> None:
        self.counts = np.zeros((len(retentions), len(cues), len(cues)))
        self._retentions = retentions[:, None, None]

    def add(self, precedence: Array | Mask) -> None:
        """Let the counts decay, and add one trial's, shape ([retention,] earlier cue, later cue)."""
        self.counts = self.counts * self._retentions + precedence

    def ranks(self) -> IndexArray:
        """Return for each cue how many cues it tends to come before, by the longest memory.

        Cues are compared by their summed probabilities of coming before the others.
        """
        counts = self.counts[0] + 0.01
        wins = (counts / (counts + counts.T)).sum(axis=1)
        return np.asarray(np.sort(wins).searchsorted(wins - 1e-9))
