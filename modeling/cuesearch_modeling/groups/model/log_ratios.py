"""Three or more shares in a group, with a prior that treats the tools alike.

A tool's share is in proportion to exp(SCALE·z), with a z for each tool. Adding to every z changes nothing,
so the rates are their orthonormal contrasts. These have one sigma between them, and a normal distribution
that is the same in every direction does not depend on the order of the tools.
"""

import math
from collections.abc import Mapping

import numpy as np

from cuesearch_modeling.groups.model.probit import LogRatio
from cuesearch_modeling.inference.likelihood import Tensor
from cuesearch_modeling.inference.posterior import Array
from cuesearch_modeling.models.toolbox import ToolMixture

# The log of a ratio of two shares then varies at the centre as it does under the uniform Dirichlet of `fit`.
LOG_RATIO_SCALE = math.pi / math.sqrt(6)


def contrasts(count: int) -> Array:
    """Shape (count, count − 1): Helmert's columns, which are orthonormal and sum to 0."""
    earlier = np.arange(1, count)
    columns = np.triu(np.ones((count, count - 1))) - np.eye(count, count - 1, k=-1) * earlier
    return np.asarray(columns / np.sqrt(earlier * (earlier + 1)))


class LogRatioMixture(ToolMixture):
    def __init__(self, mixture: ToolMixture) -> None:
        super().__init__(mixture.names, mixture.gamma, mixture.errors)
        count = len(self.names) - 1
        self._ratios = [LogRatio(f"log_ratio_{place}", -1.0, 1.0, reported=False) for place in range(count)]
        self.parameters = (*self._ratios, *self.parameters[count:])

    def log_ratios(self, rates: Mapping[str, Tensor]) -> list[Tensor]:
        """For each tool, the log of its share over the geometric mean of all the shares."""
        return [
            sum(weight * rates[ratio.name] for weight, ratio in zip(row, self._ratios, strict=True))
            for row in (LOG_RATIO_SCALE * contrasts(len(self.names))).tolist()
        ]

    def shares(self, rates: Mapping[str, Tensor]) -> list[Tensor]:
        weights = [np.exp(ratio) for ratio in self.log_ratios(rates)]
        total = sum(weights)
        return [weight / total for weight in weights]
