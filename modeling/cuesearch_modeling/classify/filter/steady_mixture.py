"""How well would someone who mixes labels, and never changes for good, account for each trial?"""

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array

# A mixer has two labels, the first with one of these shares. Or their shares are learned as they go, from a
# prior that counts for a few trials, and they draw anew on each trial or else in spells.
PAIR_SHARES = np.array([0.5, 0.75])
LEARNED_PRIOR, SPELLS_PRIOR, LEARNED_TRIALS, SPELL_END_PROBABILITY = 0.3, 0.02, 3.0, 0.3


class SteadyMixture:
    """`counts` is the prior plus the trials so far under each label. The other arrays together sum to 1."""

    def __init__(self, prior: Array) -> None:
        self.counts = LEARNED_TRIALS * prior
        pairs = np.tile(np.outer(prior, prior) * (1 - np.eye(len(prior))), (len(PAIR_SHARES), 1, 1))
        self._pairs = pairs * (1 - LEARNED_PRIOR - SPELLS_PRIOR) / pairs.sum()
        self._learned, self._spells = LEARNED_PRIOR * prior, SPELLS_PRIOR * prior

    def observe(self, by_label: Array) -> float:
        """From the trial's probability under each label, to that under mixing."""
        shares = self.counts / self.counts.sum()
        pairs = self._pairs * (by_label + PAIR_SHARES[:, None, None] * (by_label[:, None] - by_label))
        learned = self._learned.sum() * shares * by_label
        spells = (
            (1 - SPELL_END_PROBABILITY) * self._spells + SPELL_END_PROBABILITY * self._spells.sum() * shares
        ) * by_label
        total = float(pairs.sum() + learned.sum() + spells.sum())
        self.counts = self.counts + learned / learned.sum()
        self._pairs = pairs / total + 1e-100
        self._learned = learned / total + 1e-100
        self._spells = spells / total + 1e-100
        return total
