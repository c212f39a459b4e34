"""Learning a person's cue weights from their choices, one at a time.

Each choice says that the chosen option's weighted sum beat each other's, give or take some noise, or else
was an error. The weights' posterior is kept normal by matching its moments after each such comparison
(assumed-density filtering; Minka, 2001), so a trial costs the same however many came before.
"""

import math

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, CueArrays

# Standard deviations, in units of the average weight: of each weight's prior, of the noise in a comparison,
# and the least by which the estimated weights differ.
PRIOR_SD, _NOISE_SD, _MIN_SD = 0.7, 0.2, 0.4
_ERROR_RATE = 0.05


class PersonalWeights:
    """A normal posterior over a person's weights. It starts at the study's weights, or else at equal ones."""

    def __init__(self, cues: CueArrays) -> None:
        stated = np.abs(cues.finite_weights)
        self._mean = stated / stated.mean() if stated.any() else np.ones(len(cues))
        self._covariance = PRIOR_SD**2 * np.eye(len(cues))

    def estimate(self) -> Array:
        """Return the weights nearest the posterior mean that are clearly unequal, and none negative.

        Weights that cannot be told from equal ones would predict what tallying does, and are left to that.
        """
        n_cues = len(self._mean)
        average = math.fsum(self._mean.tolist()) / n_cues
        deviations = self._mean - average
        spread = math.sqrt(deviations.dot(deviations) / n_cues)
        deviations_variance = self._covariance.trace() - self._covariance.sum() / n_cues
        uncertainty = math.sqrt(max(deviations_variance, 0) / n_cues)
        min_spread = min(_MIN_SD * average, 2 * uncertainty)
        if 0 < spread < min_spread:
            deviations *= min_spread / spread
        return np.maximum(average + deviations, 0)

    def precedence_probabilities(self) -> Array:
        """Return for each two cues the probability that the first has the larger weight, shape (cue, cue).

        A logistic curve stands in for the normal distribution function.
        """
        variances = self._covariance.diagonal()
        difference_sd = np.sqrt(variances[:, None] + variances - 2 * self._covariance + 1e-12)
        return np.asarray((1 + np.tanh(0.85 * (self._mean[:, None] - self._mean) / difference_sd)) / 2)

    def observe(self, normalized_values: Array, choice: int) -> None:
        """Update the posterior with a choice among options that were seen so, shape (option, cue)."""
        for option in range(len(normalized_values)):
            if option == choice:
                continue
            advantage = normalized_values[choice] - normalized_values[option]
            covariance_with_lead = self._covariance.dot(advantage)
            lead_variance = float(advantage.dot(covariance_with_lead))
            if lead_variance == 0:
                continue
            lead_sd = math.sqrt(lead_variance + _NOISE_SD**2)
            z = float(advantage.dot(self._mean)) / lead_sd
            likelihood = _ERROR_RATE + (1 - 2 * _ERROR_RATE) * math.erfc(-z / math.sqrt(2)) / 2
            # The derivative of the log likelihood with respect to z.
            slope = (1 - 2 * _ERROR_RATE) * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) / likelihood
            shrinkage = slope * (slope + z) / lead_sd**2
            self._mean = self._mean + covariance_with_lead * (slope / lead_sd)
            self._covariance = (
                self._covariance - covariance_with_lead[:, None] * covariance_with_lead * shrinkage
            )
