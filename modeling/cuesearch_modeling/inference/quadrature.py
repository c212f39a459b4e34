"""Posteriors and evidence by Gaussian quadrature, on a grid that keeps up with the data.

The nodes needed over a rate's whole range grow with the root of the number of observations. So that a long
session costs no more for each trial than a short one, the grid then narrows to the window that holds the
posterior, and moves whenever the posterior comes near its edge.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, reduce

import numpy as np

from cuesearch_modeling.inference.axis import WHOLE_RANGE, Axis, NodeWindow, cached_axis, nodes_needed
from cuesearch_modeling.inference.posterior import Array, JointPosterior, Marginal, Parameter, relative_masses
from cuesearch_shared.wire.classification import ParameterEstimate

_SCOUT_NODES = 12
_MOVES = 6
_LEAST_MASS, _LEAST_TOTAL = 1e-200, 1e-20  # which keep clear of the slow subnormal numbers
# Masses relative to the largest: a new window holds all above the first, and is left at the second.
_NEGLIGIBLE = math.exp(-24)
_AT_THE_EDGE = math.exp(-16)

_ones = lru_cache(maxsize=256)(np.ones)


class ParameterGrid:
    """`values` holds each rate's nodes, shaped to broadcast against the others.

    `edges` are the axis and the node wherever a window ends short of its rate's range.
    """

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(axes)
        self.shape = tuple(each.size for each in axes)
        names = [each.parameter.name for each in axes]
        self.values: dict[str, Array] = dict(zip(names, np.ix_(*(each.values for each in axes)), strict=True))
        self.edges = [
            (at, end)
            for at, each in enumerate(axes)
            for end in (0, -1)
            if each.window[end] != WHOLE_RANGE[end]
        ]

    @cached_property
    def log_prior(self) -> Array:
        return reduce(np.add.outer, (each.log_prior for each in self.axes), np.zeros(()))


class GridPosterior(JointPosterior):
    """`axis_masses` has each rate's marginal posterior at its nodes."""

    def __init__(self, grid: ParameterGrid, weights: Array, log_scale: float) -> None:
        """`weights` times exp(`log_scale`) is the prior times the likelihood."""
        self.grid, self._weights, self._log_scale = grid, weights, log_scale
        sums, rest = [], weights
        for size in grid.shape[:-1]:
            rest = rest.reshape(size, -1)
            sums.append(rest.dot(_ones(rest.shape[1])))  # several times as fast as a sum
            rest = _ones(size).dot(rest)
        self._total = float(rest.sum())
        self.axis_masses = [each / self._total for each in (*sums, rest)] if grid.axes else []
        self.log_evidence = log_scale + math.log(self._total)

    @classmethod
    def from_log_likelihood(cls, grid: ParameterGrid, log_likelihood: Array) -> "GridPosterior":
        log_mass = grid.log_prior + log_likelihood
        top = float(log_mass.max())
        return cls(grid, relative_masses(log_mass, top), top)

    @cached_property
    def mass(self) -> Array:
        """Has the grid's shape, and sums to 1."""
        return self._weights * (1 / self._total)

    def updated(self, probability: Array) -> "GridPosterior":
        """After one more observation."""
        if self._total < _LEAST_TOTAL:
            return GridPosterior(self.grid, self.mass, self.log_evidence).updated(probability)
        weights = self._weights * probability
        weights += _LEAST_MASS * self._total
        return GridPosterior(self.grid, weights, self._log_scale)

    def marginals(self) -> dict[str, Marginal]:
        pairs = zip(self.grid.axes, self.axis_masses, strict=True)
        return {
            each.parameter.name: each.marginal(masses) for each, masses in pairs if each.parameter.reported
        }

    def estimates(self) -> dict[str, ParameterEstimate]:
        pairs = zip(self.grid.axes, self.axis_masses, strict=True)
        return {
            each.parameter.name: each.estimate(masses) for each, masses in pairs if each.parameter.reported
        }

    def expectation(self, quantity: Array | float) -> float:
        """The posterior mean of something computed from `grid.values`."""
        return float((self.mass * quantity).sum())

    def draws(self, count: int) -> dict[str, Array]:
        cells = np.searchsorted(np.cumsum(self.mass), (np.arange(count) + 0.5) / count)
        places = np.unravel_index(cells, self.grid.shape) if self.grid.axes else ()
        return {
            each.parameter.name: each.values[at, None]
            for each, at in zip(self.grid.axes, places, strict=True)
        }

    def windows(self) -> list[NodeWindow]:
        """For each rate, the window that holds the posterior, reaching past any edge that it touches."""
        windows = []
        for each, masses in zip(self.grid.axes, self.axis_masses, strict=True):
            (low, high), held = each.window, np.flatnonzero(masses > _NEGLIGIBLE * masses.max())
            fences = [max(0.0, low - (high - low) / 2), *each.unit_nodes, min(1.0, high + (high - low) / 2)]
            windows.append((float(fences[held[0]]), float(fences[held[-1] + 2])))
        return windows

    def fills_its_windows(self) -> bool:
        """A window that was placed from coarse nodes can be far wider than the posterior."""
        return all(
            each.window == WHOLE_RANGE
            or np.count_nonzero(masses > _NEGLIGIBLE * masses.max()) > each.size / 2
            for each, masses in zip(self.grid.axes, self.axis_masses, strict=True)
        )

    def is_contained(self) -> bool:
        for place, edge in self.grid.edges:
            masses = self.axis_masses[place].tolist()
            if masses[edge] > _AT_THE_EDGE * max(masses):
                return False
        return True


class AdaptiveQuadrature:
    """Integrates one likelihood as it grows. The grid is the same object for as long as it will do."""

    def __init__(self, rates: Sequence[Parameter], *, roomy: bool = False) -> None:
        """`roomy` is for likelihoods whose nodes are cheap and whose new grids are dear."""
        self._rates = tuple(rates)
        self._growth, self._spare, self._narrow_from = (2.5, 24, 64) if roomy else (1.4, 12, 32)
        self._grid: ParameterGrid | None = None
        self._capacity: Sequence[float] = ()

    def integrate(
        self, degrees: Sequence[float], evaluate: Callable[[ParameterGrid], GridPosterior]
    ) -> GridPosterior:
        """`degrees` are those of the likelihood as a polynomial in each rate."""

        def posterior_on(grid: ParameterGrid) -> GridPosterior:
            self._grid = grid
            return evaluate(grid)

        posterior = posterior_on(self._grid) if self._grid else None
        fits = posterior is not None and all(map(operator.le, degrees, self._capacity))
        if posterior is not None and fits and posterior.is_contained():
            return posterior
        # A second call means that trials are arriving one by one, so leave room for more.
        self._capacity = (
            list(degrees) if posterior is None else [self._growth * d + self._spare for d in degrees]
        )
        whole = self._sized([WHOLE_RANGE] * len(self._rates))
        if max(whole.shape, default=0) > self._narrow_from:
            scout = ParameterGrid(
                [cached_axis(each.parameter, min(each.size, _SCOUT_NODES)) for each in whole.axes]
            )
            posterior = posterior or posterior_on(scout)
            for _ in range(_MOVES):
                posterior = posterior_on(self._sized(posterior.windows()))
                if posterior.is_contained() and posterior.fills_its_windows():
                    return posterior
        return posterior_on(whole)

    def _sized(self, windows: Sequence[NodeWindow]) -> ParameterGrid:
        return _grid_for(self._rates, tuple(self._capacity), tuple(windows))


@lru_cache(maxsize=8)  # people who met the same items start from the same grid
def _grid_for(
    rates: tuple[Parameter, ...], degrees: tuple[float, ...], windows: tuple[NodeWindow, ...]
) -> ParameterGrid:
    parts = zip(rates, degrees, windows, strict=True)
    return ParameterGrid(
        [cached_axis(rate, nodes_needed(rate, degree, window), window) for rate, degree, window in parts]
    )
