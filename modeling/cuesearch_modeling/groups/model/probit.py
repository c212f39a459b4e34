"""The hierarchy: each rate is probit-normal across people, with mu ~ N(0, 1) and sigma ~ U(0.001, 4)."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from cuesearch_modeling.inference.likelihood import Tensor
from cuesearch_modeling.inference.posterior import Array, Parameter

SIGMA_RANGE = (0.001, 4.0)

# Rates keep this far from the ends of their range, where a logarithm or a ratio would be infinite.
_MARGIN = 1e-9
_FLAT_BEYOND = 6.5  # on the probit scale: past the margin, so that no likelihood changes any more
_REACH = 40.0  # eight of the widest sigmas further
_EVEN_WITHIN = 1.5
_NORMAL_MOMENTS = np.array([1, 0, 1, 0, 3, 0, 15, 0])

# Nothing smaller can matter, and products of smaller numbers are subnormal, which makes arithmetic crawl.
LOG_FLOOR = -340.0


class LogRatio(Parameter):
    """A coordinate of three or more shares. It has no bounds, so its value is z itself."""


def normal_cdf(z: Array) -> Array:
    from scipy.special import ndtr

    return np.asarray(ndtr(z), dtype=float)


def value_at_probit(rate: Parameter, z: Tensor, cdf: Callable[[Tensor], Tensor] = normal_cdf) -> Tensor:
    """The value at the quantile Φ(z) of the prior that one person has alone, so the centre has that prior."""
    if isinstance(rate, LogRatio):
        return z
    alpha, beta = rate.prior
    assert 1 in rate.prior, "only these Beta distributions have a quantile function that is arithmetic"
    unit = _MARGIN + (1 - 2 * _MARGIN) * cdf(z)
    if beta != 1:
        unit = 1 - (1 - unit) ** (1 / beta)
    if alpha != 1:
        unit = unit ** (1 / alpha)
    return rate.low + (rate.high - rate.low) * unit


class ProbitGrid:
    """Nodes for a person's rate: `step` apart near 0, and wider in the tails, where data say less."""

    def __init__(self, rate: Parameter, step: float) -> None:
        self.parameter = rate
        count = math.ceil(_EVEN_WITHIN * math.asinh(_REACH / _EVEN_WITHIN) / step)
        even = np.arange(-count, count + 1) * step / _EVEN_WITHIN
        self._nodes = _EVEN_WITHIN * np.sinh(even)
        self._widths = step * np.cosh(even)
        self._inner = np.flatnonzero((np.abs(self._nodes) < _FLAT_BEYOND) | isinstance(rate, LogRatio))

    @cached_property
    def values(self) -> Array:
        values: Array = value_at_probit(self.parameter, self._nodes[self._inner])
        return values

    @cached_property
    def edges(self) -> Array:
        """On the probit scale, the ends of the cell that each of the `values` stands for."""
        inner = self._nodes[self._inner]
        return np.concatenate([[-np.inf], (inner[:-1] + inner[1:]) / 2, [np.inf]])

    def weights(self, mu: Array, sigma: Array) -> Array:
        """Shape (mu and sigma, node): applied to a function at `values`, its mean under each normal."""
        scores = (self._nodes - mu[:, None]) / sigma[:, None]
        weights = np.exp(np.maximum(-(scores**2) / 2, LOG_FLOOR)) * self._widths
        weights /= weights.sum(axis=1, keepdims=True)
        # A normal that is narrower than the grid would fall between the nodes. It gets the weights on
        # the nearest nodes that have its moments, which integrates the polynomial through them.
        above = np.searchsorted(self._nodes, mu)
        narrow = np.flatnonzero(sigma < 0.8 * self._widths[above])[:, None]
        powers = np.arange(len(_NORMAL_MOMENTS))
        nearest, unit = above[narrow] + powers - len(powers) // 2, self._widths[above[narrow]]
        offsets = (self._nodes[nearest] - mu[narrow]) / unit
        moments = _NORMAL_MOMENTS * (sigma[narrow] / unit) ** powers
        weights[narrow[:, 0]] = 0
        weights[narrow, nearest] = np.linalg.solve(offsets[:, None] ** powers[:, None], moments[..., None])[
            ..., 0
        ]
        # The outermost inner nodes stand for everything beyond them.
        folded: Array = np.add.reduceat(weights, [0, *self._inner[1:]], axis=1)
        return folded
