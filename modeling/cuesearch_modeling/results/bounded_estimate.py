"""An estimate that missing data leave open, and the numbers that may be quoted for it."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from cuesearch_shared.wire.classification import ParameterEstimate

# What a reader is told of the trials that timed out, and of those that a table lacks.
UNANSWERED_TRIALS = "the trials without a recorded choice"
_LEAST_RANGE = 0.01  # both ends of a narrower one would be printed as the same number


class BoundedEstimate(ParameterEstimate, frozen=True):
    """An estimate whose `mean` supposes that the missing data are like the rest. Its interval does not.

    Attributes:
        least, most: the lowest and the highest that the estimate would be if nothing were missing.
    """

    least: float
    most: float

    @property
    def is_range(self) -> bool:
        """Whether the missing data leave more open than chance does, so that `mean` must not be quoted.

        That is so wherever they alone could explain an effect whose interval would otherwise exclude 0.
        """
        width = self.most - self.least
        margin_of_error = (self.high - self.low - width) / 2
        return width > _LEAST_RANGE and (math.isnan(margin_of_error) or width > margin_of_error)


def quoted_values(estimate: ParameterEstimate) -> tuple[float, ...]:
    """Return the estimate's mean, or else the two ends of its range."""
    if isinstance(estimate, BoundedEstimate) and estimate.is_range:
        return estimate.least, estimate.most
    return (estimate.mean,)


def is_range(estimate: ParameterEstimate) -> bool:
    """Return whether a range is quoted for an estimate."""
    return len(quoted_values(estimate)) > 1


def quote(estimate: ParameterEstimate, format_value: Callable[[float], str]) -> str:
    """Return words such as "54%", or "38% to 88%" for a range."""
    return " to ".join(map(format_value, quoted_values(estimate)))


def estimate_in_row(row: Mapping[Any, Any], name: str) -> ParameterEstimate:
    """Return the estimate that `estimate_columns` has put into a row under this name."""
    mean, low, high, least, most = (
        row.get(name + suffix, math.nan) for suffix in ("", "_low", "_high", "_least", "_most")
    )
    return BoundedEstimate(mean, low, high, least, most)
