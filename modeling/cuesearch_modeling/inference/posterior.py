"""Parameters, and what is known about them after the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from cuesearch_shared.wire.classification import ParameterEstimate

type Array = NDArray[np.float64]

INTERVAL_QUANTILES = (0.025, 0.975)


@dataclass(frozen=True)
class Parameter:
    """A bounded parameter, with a Beta prior stretched over its range. Where `low == high` it is fixed.

    `scale` times the value is the probability that the rate stands for, which tells quadrature how sharp
    its posterior can get. A rate that is not `reported` is a step on the way to others.
    """

    name: str
    low: float = 0.0
    high: float = 1.0
    prior: tuple[float, float] = (1.0, 1.0)
    probability_scale: float = 1.0
    reported: bool = True
    min_nodes: int = 2

    @property
    def is_fixed(self) -> bool:
        return self.low == self.high


class Marginal(Struct, frozen=True):
    """One parameter's posterior: its mean, and its distribution function, linear between `points`."""

    mean: float
    points: Array
    cdf: Array

    def estimate(self) -> ParameterEstimate:
        low, high = np.interp(INTERVAL_QUANTILES, self.cdf, self.points).tolist()
        return ParameterEstimate(self.mean, low, high)

    @classmethod
    def from_mixture(cls, weights: Array, parts: Sequence["Marginal"]) -> "Marginal":
        points = np.unique(np.concatenate([part.points for part in parts]))
        cdfs = np.array([np.interp(points, part.points, part.cdf) for part in parts])
        return cls(float(weights @ [part.mean for part in parts]), points, weights @ cdfs)


class Posterior(ABC):
    """`error` is the standard error of `log_evidence`: 0 unless it had to be sampled."""

    log_evidence: float
    log_evidence_error: float = 0.0

    @abstractmethod
    def marginals(self) -> dict[str, Marginal]: ...

    def estimates(self) -> dict[str, ParameterEstimate]:
        return {name: marginal.estimate() for name, marginal in self.marginals().items()}


class JointPosterior(Posterior):
    """A posterior over rates that can also be drawn from."""

    @abstractmethod
    def draws(self, count: int) -> dict[str, Array]:
        """Evenly spread draws, the same on every call, each of shape (count, 1)."""


class ComposedPosterior(Posterior):
    """A posterior put together from others. Its marginals are worked out only if they are asked for."""

    def __init__(self, log_evidence: float, marginals: Callable[[], dict[str, Marginal]]) -> None:
        self.log_evidence = log_evidence
        self._marginals = marginals

    def marginals(self) -> dict[str, Marginal]:
        return self._marginals()


def log_sum_exp(logs: Array, axis: int = -1) -> Array:
    """For sums with a finite term. A call of SciPy's function takes longer than a trial's whole update."""
    top = logs.max(axis=axis, keepdims=True)
    total: Array = np.log(relative_masses(logs, top).sum(axis=axis)) + top.squeeze(axis)
    return total


def relative_masses(logs: Array, top: Array | float) -> Array:
    """exp(logs − top), held above the subnormal numbers, on which arithmetic crawls."""
    relative = np.asarray(logs - top)
    np.exp(np.maximum(relative, -300, out=relative), out=relative)
    return relative


def probabilities_from_logs(log_masses: Array | Sequence[float]) -> Array:
    masses: Array = np.exp(np.subtract(log_masses, np.max(log_masses)))
    return masses / masses.sum()
