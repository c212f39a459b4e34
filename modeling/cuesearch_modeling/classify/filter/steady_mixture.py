"""The likelihood of each trial for someone who mixes labels, and never changes for good."""

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array

# There are three kinds of mixer. The first has two labels, of which the first has one of these shares.
PAIR_SHARES = np.array([0.5, 0.75])
# The other two have shares that are learned as they go, from a prior that counts for so many trials.
LEARNED_TRIALS = 3.0
# One of them draws a label anew on each trial, and the other keeps it for a spell. These are their prior
# probabilities, and the mixer of two labels has the rest.
LEARNED_PRIOR, SPELLS_PRIOR = 0.3, 0.02
SPELL_END_PROBABILITY = 0.3


class SteadyMixture:
    """A filter over the kinds of mixer. `counts` has each label's trials so far, plus the prior's."""

    def __init__(self, prior: Array) -> None:
        self.counts = LEARNED_TRIALS * prior
        distinct_pairs = np.outer(prior, prior) * (1 - np.eye(len(prior)))
        pairs = np.tile(distinct_pairs, (len(PAIR_SHARES), 1, 1))
        # The posterior is in three arrays, which together sum to 1: by share and pair of labels for the
        # first kind, and by the latest trial's label for the others.
        self._pairs = pairs * (1 - LEARNED_PRIOR - SPELLS_PRIOR) / pairs.sum()
        self._learned = LEARNED_PRIOR * prior
        self._spells = SPELLS_PRIOR * prior

    def observe(self, by_label: Array) -> float:
        """Take in a trial's probability under each label, and return its probability under mixing."""
        shares = self.counts / self.counts.sum()
        by_pair = by_label + PAIR_SHARES[:, None, None] * (by_label[:, None] - by_label)
        pairs = self._pairs * by_pair
        learned = self._learned.sum() * shares * by_label
        spell_continues = (1 - SPELL_END_PROBABILITY) * self._spells
        spell_begins = SPELL_END_PROBABILITY * self._spells.sum() * shares
        spells = (spell_continues + spell_begins) * by_label
        likelihood = float(pairs.sum() + learned.sum() + spells.sum())
        self.counts = self.counts + learned / learned.sum()
        self._pairs = pairs / likelihood + 1e-100
        self._learned = learned / likelihood + 1e-100
        self._spells = spells / likelihood + 1e-100
        return likelihood
