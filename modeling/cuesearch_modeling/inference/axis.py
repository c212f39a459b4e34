"""Gaussian quadrature nodes for one rate, over its whole range or over a window of it."""

import math
from bisect import bisect
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial import legendre

from cuesearch_modeling.inference.posterior import INTERVAL_QUANTILES, Array, Marginal, Parameter
from cuesearch_shared.wire.classification import ParameterEstimate

# A binomial posterior from n observations is about 1/√n wide on the arcsine scale, on which Gaussian nodes
# are evenly spaced. With c·√n nodes an integral is off by about exp(-2c²), and the polynomial through the
# nodes, from which intervals are read, by less than exp(-c²/2).
_NODES_PER_ROOT = 3.5
# A posterior that is pressed against an end of the range is far narrower than that, and fills its window.
_NODES_IN_A_WINDOW = 24
_CELLS_PER_NODE = 16  # of the distribution function

type NodeWindow = tuple[float, float]  # within (0, 1), as a share of the rate's range
WHOLE_RANGE: NodeWindow = (0.0, 1.0)


def nodes_needed(rate: Parameter, degree: float, window: NodeWindow) -> int:
    """Enough nodes for a likelihood that is a polynomial of this degree in the rate."""
    if rate.is_fixed:
        return 1
    low, high = (rate.probability_scale * (rate.low + (rate.high - rate.low) * end) for end in window)
    arc = math.sqrt(high * (1 - low)) - math.sqrt(low * (1 - high))
    degree += sum(math.ceil(exponent) - 1 for exponent in rate.prior)  # the prior is part of the integrand
    nodes = max(
        _NODES_PER_ROOT * math.sqrt(degree) * arc + 4, 0 if window == WHOLE_RANGE else _NODES_IN_A_WINDOW
    )
    nodes = min(degree + 1, nodes)
    return max(math.ceil(nodes), rate.min_nodes)


@dataclass(frozen=True)
class Axis:
    parameter: Parameter
    size: int
    window: NodeWindow = WHOLE_RANGE

    @cached_property
    def _rule(self) -> "_GaussianRule":
        # A fractional power in the prior is singular at an end of the range, so where the window reaches
        # that end, the fraction goes into the quadrature rule (Gauss-Jacobi). The rest is a polynomial.
        alpha, beta = (exponent - math.ceil(exponent) + 1.0 for exponent in self.parameter.prior)
        return _rule(self.size, alpha if self.window[0] == 0 else 1.0, beta if self.window[1] == 1 else 1.0)

    @cached_property
    def unit_nodes(self) -> Array:
        """The nodes, as shares of the rate's range."""
        return self.window[0] + (self.window[1] - self.window[0]) * self._rule.nodes

    @cached_property
    def values(self) -> Array:
        return self.parameter.low + (self.parameter.high - self.parameter.low) * self.unit_nodes

    @cached_property
    def log_prior(self) -> Array:
        """Each node's share of the prior."""
        (alpha, beta), rule, width = self.parameter.prior, self._rule, self.window[1] - self.window[0]
        rest = (alpha - rule.alpha) * np.log(self.unit_nodes) + (beta - rule.beta) * np.log1p(
            -self.unit_nodes
        )
        scale = (rule.alpha + rule.beta - 1) * math.log(width) + _log_beta(rule.alpha, rule.beta)
        log_prior: Array = np.log(rule.weights) + rest + scale - _log_beta(alpha, beta)
        return log_prior

    @cached_property
    def _points(self) -> Array:
        units = self.window[0] + (self.window[1] - self.window[0]) * self._rule.points
        return self.parameter.low + (self.parameter.high - self.parameter.low) * units

    def marginal(self, masses: Array) -> Marginal:
        """The distribution whose masses at the nodes these are."""
        cdf = np.maximum.accumulate(self._rule.cdf.dot(masses))
        return Marginal(float(self.values.dot(masses)), self._points, cdf)

    def estimate(self, masses: Array) -> ParameterEstimate:
        """That distribution's mean and interval. Its whole table is too large to read after every trial."""
        ends, rule = [], self._rule
        coarse = rule.coarse_cdf.dot(masses).tolist()
        for level in INTERVAL_QUANTILES:
            first = _CELLS_PER_NODE * bisect(coarse, level)
            cdf = rule.cdf[first : first + _CELLS_PER_NODE + 1].dot(masses).tolist()
            cell = bisect(cdf, level, 1, _CELLS_PER_NODE) - 1
            low, high = self._points[first + cell : first + cell + 2].tolist()
            ends.append(low + (high - low) * (level - cdf[cell]) / (cdf[cell + 1] - cdf[cell]))
        return ParameterEstimate(float(self.values.dot(masses)), *ends)


@lru_cache(maxsize=1024)
def cached_axis(rate: Parameter, size: int, window: NodeWindow = WHOLE_RANGE) -> Axis:
    return Axis(rate, size, window)


class _GaussianRule:
    """Gaussian nodes and weights on (0, 1) for a Beta(alpha, beta) density."""

    def __init__(self, size: int, alpha: float, beta: float) -> None:
        self.alpha, self.beta = alpha, beta
        self.is_uniform = alpha == beta == 1
        if self.is_uniform:
            nodes, weights = legendre.leggauss(size)
        else:
            from scipy.special import roots_jacobi

            nodes, weights = roots_jacobi(size, beta - 1, alpha - 1)
        self.nodes: Array = (nodes + 1) / 2
        self.weights: Array = weights / weights.sum()
        self.points: Array = (1 - np.cos(np.linspace(0, np.pi, max(256, _CELLS_PER_NODE * size) + 1))) / 2

    @cached_property
    def cdf(self) -> Array:
        """Shape (point, node): from the masses at the nodes to the distribution function at `points`."""
        if self.is_uniform:
            return legendre.legvander(2 * self.points - 1, len(self.nodes)) @ self._integrated
        from scipy.interpolate import BarycentricInterpolator
        from scipy.special import betainc

        middles = (self.points[:-1] + self.points[1:]) / 2
        likelihood = BarycentricInterpolator(self.nodes, np.diag(1 / self.weights), rng=0)(middles)
        cells = likelihood * np.diff(betainc(self.alpha, self.beta, self.points))[:, None]
        return np.vstack([np.zeros(len(self.nodes)), np.cumsum(cells, axis=0)])

    @cached_property
    def coarse_cdf(self) -> Array:
        """The same, at the end of each `_CELLS_PER_NODE` cells."""
        return self.cdf[_CELLS_PER_NODE::_CELLS_PER_NODE].copy()

    @cached_property
    def _integrated(self) -> Array:
        """Shape (coefficient, node): the Legendre series of the distribution function."""
        size = len(self.nodes)
        density = legendre.legvander(2 * self.nodes - 1, size - 1).T * (np.arange(size)[:, None] + 0.5)
        return np.asarray(legendre.legint(density, lbnd=-1), dtype=float)


_rule = lru_cache(maxsize=256)(_GaussianRule)


def _log_beta(alpha: float, beta: float) -> float:
    return math.lgamma(alpha) + math.lgamma(beta) - math.lgamma(alpha + beta)
