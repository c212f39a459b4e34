"""A person's own weights, learned from their choices one at a time.

Each choice says that the chosen option's weighted sum beat each other's, give or take some noise, or else
was an error. The weights' posterior is kept normal by matching its moments after each such comparison
(assumed-density filtering; Minka, 2001), so a trial costs the same however many came before.
"""

import math

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, CueArrays

# In units of the average weight.
PRIOR_SD, _NOISE_SD, _MIN_SD = 0.7, 0.2, 0.4
_ERROR_RATE = 0.05


class PersonalWeights:
    """They start at the study's weights, or else at equal ones."""

    def __init__(self, cues: CueArrays) -> None:
        stated = np.abs(cues.finite_weights)
        self._mean = stated / stated.mean() if stated.any() else np.ones(len(cues))
        self._covariance = PRIOR_SD**2 * np.eye(len(cues))

    def estimate(self) -> Array:
        """The nearest that are unequal by more than their doubt, and of which none is negative.

        Weights that cannot be told from equal ones would predict what tallying does, and are left to that.
        """
        cues = len(self._mean)
        average = math.fsum(self._mean.tolist()) / cues
        deviations = self._mean - average
        spread = math.sqrt(deviations.dot(deviations) / cues)
        doubt = math.sqrt(max(self._covariance.trace() - self._covariance.sum() / cues, 0) / cues)
        least = min(_MIN_SD * average, 2 * doubt)
        if 0 < spread < least:
            deviations *= least / spread
        return np.maximum(average + deviations, 0)

    def precedence_probabilities(self) -> Array:
        """(cue, cue): the probability that the first has the larger weight, by a logistic curve."""
        variances = self._covariance.diagonal()
        spreads = np.sqrt(variances[:, None] + variances - 2 * self._covariance + 1e-12)
        return np.asarray((1 + np.tanh(0.85 * (self._mean[:, None] - self._mean) / spreads)) / 2)

    def observe(self, worth: Array, choice: int) -> None:
        """`worth` is (option, cue), as it was seen."""
        for option in range(len(worth)):
            if option == choice:
                continue
            lead = worth[choice] - worth[option]
            along = self._covariance.dot(lead)
            if (variance := float(lead.dot(along))) == 0:
                continue
            spread = math.sqrt(variance + _NOISE_SD**2)
            z = float(lead.dot(self._mean)) / spread
            chance = _ERROR_RATE + (1 - 2 * _ERROR_RATE) * math.erfc(-z / math.sqrt(2)) / 2
            pull = (1 - 2 * _ERROR_RATE) * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / chance
            self._mean = self._mean + along * (pull / spread)
            self._covariance = self._covariance - along[:, None] * along * (pull * (pull + z) / spread**2)
