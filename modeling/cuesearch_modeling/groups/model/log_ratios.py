"""Three or more shares in a group, with a prior that treats the tools alike.

A tool's share is in proportion to exp(LOG_RATIO_SCALE·z), with a z for each tool. Adding to every z changes
nothing, so the parameters are their orthonormal (Helmert) contrasts. These have one sigma between them, and
a normal distribution that is the same in every direction does not depend on the order of the tools.
"""

import math

import numpy as np
from scipy.linalg import helmert

from cuesearch_modeling.groups.model.probit import LogRatio
from cuesearch_modeling.inference.likelihood import ParameterValues, Tensor
from cuesearch_modeling.models.toolbox import ToolMixture

# The log of a ratio of two shares then varies at the centre as it does under the uniform Dirichlet of `fit`.
LOG_RATIO_SCALE = math.pi / math.sqrt(6)


class LogRatioMixture(ToolMixture):
    """A mixture whose shares have `contrasts` as their parameters, in place of sticks."""

    def __init__(self, mixture: ToolMixture) -> None:
        super().__init__(mixture.names, mixture.gamma, mixture.errors)
        n_contrasts = len(self.names) - 1
        self.contrasts = [
            LogRatio(f"log_ratio_{index}", -1.0, 1.0, reported=False) for index in range(n_contrasts)
        ]
        accuracies = self.parameters[n_contrasts:]  # they follow the sticks, which are as many as contrasts
        self.parameters = (*self.contrasts, *accuracies)
        self._weights = (LOG_RATIO_SCALE * helmert(len(self.names)).T).tolist()  # (tool, contrast)

    def log_ratios(self, values: ParameterValues) -> list[Tensor]:
        """Return, for each tool, the log of its share over the geometric mean of all the shares."""
        contrasts = [values[contrast.name] for contrast in self.contrasts]
        return [
            sum(weight * contrast for weight, contrast in zip(weights, contrasts, strict=True))
            for weights in self._weights
        ]

    def shares(self, values: ParameterValues) -> list[Tensor]:
        ratios = [np.exp(log_ratio) for log_ratio in self.log_ratios(values)]
        total = sum(ratios)
        return [ratio / total for ratio in ratios]
