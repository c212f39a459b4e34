"""Quadrature nodes for one person's parameter, and their weights under the group's normal distribution."""

import math
from functools import cached_property

import numpy as np

from cuesearch_modeling.groups.model.probit import LogRatio, value_at_probit
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

# Nothing smaller can matter, and products of smaller numbers are subnormal, which makes arithmetic crawl.
LOG_FLOOR = -340.0

# These three are on the probit scale.
_EVENLY_SPACED_WITHIN = 1.5
_FLAT_BEYOND = 6.5  # past the margin of `value_at_probit`, so that no likelihood changes any more
_OUTERMOST_NODE = 40.0  # eight of the widest sigmas further

_NORMAL_MOMENTS = np.array([1, 0, 1, 0, 3, 0, 15, 0])  # of N(0, 1), for the powers from 0 to 7


class ProbitGrid:
    """Nodes for a person's z: `step` apart near 0, and wider in the tails, where data say less.

    A likelihood is evaluated at the inner nodes only, since it is flat beyond them.
    """

    def __init__(self, parameter: Parameter, step: float) -> None:
        self.parameter = parameter
        scale = _EVENLY_SPACED_WITHIN
        nodes_each_side = math.ceil(scale * math.asinh(_OUTERMOST_NODE / scale) / step)
        evenly_spaced = np.arange(-nodes_each_side, nodes_each_side + 1) * step / scale
        self._nodes = scale * np.sinh(evenly_spaced)
        self._widths = step * np.cosh(evenly_spaced)
        flat_beyond = np.inf if isinstance(parameter, LogRatio) else _FLAT_BEYOND
        self._inner_indexes = np.flatnonzero(np.abs(self._nodes) < flat_beyond)

    @cached_property
    def values(self) -> Array:
        """The parameter's value at each inner node."""
        values: Array = value_at_probit(self.parameter, self._nodes[self._inner_indexes])
        return values

    @cached_property
    def bin_edges(self) -> Array:
        """On the probit scale, the ends of the bins that the `values` stand for."""
        inner = self._nodes[self._inner_indexes]
        return np.concatenate([[-np.inf], (inner[:-1] + inner[1:]) / 2, [np.inf]])

    def weights(self, mu: Array, sigma: Array) -> Array:
        """Return the weights that turn a function at `values` into its mean under z ~ N(mu, sigma²).

        `mu` and `sigma` have an entry for each normal distribution. The result is (distribution, value).
        """
        in_sigmas = (self._nodes - mu[:, None]) / sigma[:, None]
        weights = np.exp(np.maximum(-(in_sigmas**2) / 2, LOG_FLOOR)) * self._widths
        weights /= weights.sum(axis=1, keepdims=True)

        # A normal that is narrower than the grid would fall between the nodes, so it gets moment weights.
        node_above = np.searchsorted(self._nodes, mu)
        narrow = np.flatnonzero(sigma < 0.8 * self._widths[node_above])
        nearest, moment_weights = self._moment_weights(mu[narrow], sigma[narrow], node_above[narrow])
        weights[narrow] = 0
        weights[narrow[:, None], nearest] = moment_weights

        # The outermost inner nodes stand for everything beyond them.
        folded: Array = np.add.reduceat(weights, [0, *self._inner_indexes[1:]], axis=1)
        return folded

    def _moment_weights(self, mu: Array, sigma: Array, node_above: IndexArray) -> tuple[IndexArray, Array]:
        """Return the eight nodes nearest to each mu, and the weights on them that have the normal's moments.

        Those weights integrate the polynomial through the nodes. Both arrays are (distribution, node).
        """
        powers = np.arange(len(_NORMAL_MOMENTS))
        nearest = node_above[:, None] + powers - len(powers) // 2
        unit = self._widths[node_above][:, None]
        offsets = (self._nodes[nearest] - mu[:, None]) / unit
        moments = _NORMAL_MOMENTS * (sigma[:, None] / unit) ** powers
        vandermonde = offsets[:, None] ** powers[:, None]  # (distribution, power, node)
        return nearest, np.linalg.solve(vandermonde, moments[..., None])[..., 0]
