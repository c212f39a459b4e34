"""A model's parameters, and what is known about them after the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.wire.classification import ParameterEstimate

INTERVAL_QUANTILES = (0.025, 0.975)

_MIN_LOG_MASS = -300


@dataclass(frozen=True)
class Parameter:
    """A bounded parameter, with a Beta prior that is stretched over its range from `low` to `high`.

    Attributes:
        prior: the Beta distribution's alpha and beta.
        probability_scale: the factor from the value to the probability that the parameter stands for. It
            tells quadrature how sharp the posterior can get.
        reported: false for a parameter that only serves to compute others, and is in no result.
        min_nodes: the fewest quadrature nodes to use, however few the data.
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
    """One parameter's posterior: its mean, and its distribution function `cdf`, linear between `points`."""

    mean: float
    points: Array
    cdf: Array

    def estimate(self) -> ParameterEstimate:
        """Return the mean and the equal-tailed 95% interval."""
        low, high = np.interp(INTERVAL_QUANTILES, self.cdf, self.points).tolist()
        return ParameterEstimate(self.mean, low, high)

    @classmethod
    def from_mixture(cls, weights: Array, marginals: Sequence["Marginal"]) -> "Marginal":
        """Return the mixture of `marginals` with these weights, which sum to 1."""
        points = np.unique(np.concatenate([marginal.points for marginal in marginals]))
        cdfs = np.array([np.interp(points, marginal.points, marginal.cdf) for marginal in marginals])
        mean = float(weights @ [marginal.mean for marginal in marginals])
        return cls(mean, points, weights @ cdfs)


class Posterior(ABC):
    """What the data say about a model and its parameters.

    Attributes:
        log_evidence: the log marginal likelihood, log ∫ p(data | θ)·p(θ) dθ.
        log_evidence_error: its standard error, which is 0 unless it had to be sampled.
    """

    log_evidence: float
    log_evidence_error: float = 0.0

    @abstractmethod
    def marginals(self) -> dict[str, Marginal]:
        """Return the posterior of each reported parameter, by its name."""

    def estimates(self) -> dict[str, ParameterEstimate]:
        """Return the mean and interval of each reported parameter, by its name."""
        return {name: marginal.estimate() for name, marginal in self.marginals().items()}


class JointPosterior(Posterior):
    """A posterior from which all the parameters can be drawn together."""

    @abstractmethod
    def draws(self, count: int) -> dict[str, Array]:
        """Return each parameter's draws, shape (count, 1), evenly spread and the same on every call."""


class ComposedPosterior(Posterior):
    """A posterior that is put together from others. Its marginals are computed only if they are asked for."""

    def __init__(self, log_evidence: float, compute_marginals: Callable[[], dict[str, Marginal]]) -> None:
        self.log_evidence = log_evidence
        self._compute_marginals = compute_marginals

    def marginals(self) -> dict[str, Marginal]:
        return self._compute_marginals()


def log_sum_exp(logs: Array, axis: int = -1) -> Array:
    """Return log Σ exp(logs) along an axis. Every sum must have a finite term.

    SciPy's `logsumexp` takes ten times as long on the small arrays of a live update.
    """
    largest = logs.max(axis=axis, keepdims=True)
    total: Array = np.log(relative_masses(logs, largest).sum(axis=axis)) + largest.squeeze(axis)
    return total


def relative_masses(log_masses: Array, log_reference: Array | float) -> Array:
    """Return exp(log_masses − log_reference), held above the subnormal numbers, whose arithmetic is slow."""
    masses = np.asarray(log_masses - log_reference)
    np.maximum(masses, _MIN_LOG_MASS, out=masses)
    np.exp(masses, out=masses)
    return masses
