"""Quadrature nodes for a group's mu or sigma, placed where its posterior is."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cuesearch_modeling.inference.axis import Axis, NodeWindow, window_around_mass
from cuesearch_modeling.inference.posterior import Marginal, Parameter
from cuesearch_shared.strategies.cue_arrays import Array

_NEGLIGIBLE_MASS = math.exp(-16)  # of the largest


@dataclass(frozen=True)
class QuadratureNodes:
    """`size` nodes over `window`, dense within `scale` of `centre` and ever sparser further out.

    In a small group mu has a sharp peak, from the small sigmas, and long tails from the large ones. So the
    nodes are Gaussian in t, where the value is centre + scale·sinh(t). No window reaches past `bounds`.
    """

    bounds: tuple[float, float]
    size: int
    window: NodeWindow
    centre: float
    scale: float

    @classmethod
    def over_whole_range(cls, bounds: tuple[float, float], size: int) -> "QuadratureNodes":
        return cls(bounds, size, window=bounds, centre=0.0, scale=bounds[1] / 4)

    @cached_property
    def _t_axis(self) -> Axis:
        low, high = (math.asinh((end - self.centre) / self.scale) for end in self.window)
        return Axis(Parameter("t", low, high), self.size)

    @cached_property
    def values(self) -> Array:
        return self.centre + self.scale * np.sinh(self._t_axis.values)

    @cached_property
    def widths(self) -> Array:
        """The length that each node stands for, so that Σ width·f(value) is the integral of f."""
        axis = self._t_axis
        widths_in_t = np.exp(axis.log_prior) * (axis.parameter.high - axis.parameter.low)
        return widths_in_t * self.scale * np.cosh(axis.values)

    def marginal(self, masses: Array) -> Marginal:
        """Return the continuous distribution that has these masses at the nodes."""
        in_t = self._t_axis.marginal(masses)
        points = self.centre + self.scale * np.sinh(in_t.points)
        return Marginal(float(self.values @ masses), points, in_t.cdf / in_t.cdf[-1])

    def moved_to(self, masses: Array) -> "QuadratureNodes":
        """Return nodes that suit the posterior with these masses, and reach past any edge it touches."""
        has_mass = masses > _NEGLIGIBLE_MASS * masses.max()
        density = masses / self.widths
        return replace(
            self,
            window=window_around_mass(self.values, has_mass, self.window, self.bounds, reach=0.25),
            centre=float(self.values @ (masses * density) / (masses @ density)),  # near the peak
            scale=float(0.25 / density.max()),  # 0.6 standard deviations, if it were normal
        )

    def is_close_to(self, other: "QuadratureNodes") -> bool:
        """Return whether the two are so alike that moving from `other` to these would gain nothing."""
        return (
            abs(self.centre - other.centre) < self.scale
            and 0.75 < self.scale / other.scale < 1 / 0.75
            and 0.6 < np.ptp(self.window) / np.ptp(other.window) < 1.3
        )

    def refined(self, factor: float) -> "QuadratureNodes":
        """Return `factor` times as many nodes in the same window."""
        return replace(self, size=round(self.size * factor))
