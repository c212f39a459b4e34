"""A person's own weights, learned from their choices one at a time.

Each choice says that the chosen option's weighted sum beat each other's, give or take some noise, or else
was an error. The weights' posterior is kept normal by matching its moments after each such comparison
(assumed-density filtering; Minka, 2001), so a trial costs the same however many came before.
"""

import math

import numpy as np

from cuesearch_shared.cues import Array, Cues

# In units of the average weight.
PRIOR_SD, NOISE_SD = 0.7, 0.15
_ERRORS = 0.03


class OwnWeights:
    """They start halfway between the study's and equal weights."""

    def __init__(self, cues: Cues) -> None:
        stated = np.abs(cues.finite_weights)
        self._mean = (1 + stated / stated.mean()) / 2 if stated.any() else np.ones(len(cues))
        self._covariance = PRIOR_SD**2 * np.eye(len(cues))

    def best(self) -> Array:
        """None is negative: going against a cue is no way of weighing it."""
        return np.maximum(self._mean, 0)

    def observe(self, worth: Array, choice: int) -> None:
        """`worth` is (option, cue), as it was seen."""
        for lead in worth[choice] - worth:
            along = self._covariance @ lead
            if (variance := float(lead @ along)) == 0:
                continue
            spread = math.sqrt(variance + NOISE_SD**2)
            z = float(lead @ self._mean) / spread
            chance = _ERRORS + (1 - 2 * _ERRORS) * math.erfc(-z / math.sqrt(2)) / 2
            pull = (1 - 2 * _ERRORS) * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / chance
            self._mean = self._mean + along * (pull / spread)
            self._covariance = self._covariance - along[:, None] * along * (pull * (pull + z) / spread**2)
