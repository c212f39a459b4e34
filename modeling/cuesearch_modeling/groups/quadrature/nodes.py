"""Quadrature nodes for a group's mu or sigma, placed where its posterior is."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cuesearch_modeling.inference.axis import Axis
from cuesearch_modeling.inference.posterior import Array, Marginal, Parameter

_NEGLIGIBLE = math.exp(-16)  # of the largest mass


@dataclass(frozen=True)
class QuadratureNodes:
    """Gaussian nodes over `window`, dense within `scale` of `centre` and ever sparser further out.

    In a small group mu has a sharp peak, from the small sigmas, and long tails from the large ones.
    """

    bounds: tuple[float, float]
    size: int
    window: tuple[float, float]
    centre: float
    scale: float

    @classmethod
    def whole(cls, bounds: tuple[float, float], size: int) -> "QuadratureNodes":
        return cls(bounds, size, bounds, centre=0.0, scale=bounds[1] / 4)

    @cached_property
    def _axis(self) -> Axis:
        low, high = (math.asinh((end - self.centre) / self.scale) for end in self.window)
        return Axis(Parameter("stretched", low, high), self.size)

    @cached_property
    def values(self) -> Array:
        return self.centre + self.scale * np.sinh(self._axis.values)

    @cached_property
    def widths(self) -> Array:
        axis = self._axis
        return (
            np.exp(axis.log_prior)
            * (axis.parameter.high - axis.parameter.low)
            * self.scale
            * np.cosh(axis.values)
        )

    def marginal(self, masses: Array) -> Marginal:
        stretched = self._axis.marginal(masses)
        points = self.centre + self.scale * np.sinh(stretched.points)
        return Marginal(float(self.values @ masses), points, stretched.cdf / stretched.cdf[-1])

    def around(self, masses: Array) -> "QuadratureNodes":
        """A span for the posterior with these masses. It reaches past any edge that they touch."""
        (low, high), held = self.window, np.flatnonzero(masses > _NEGLIGIBLE * masses.max())
        reach = (high - low) / 4
        fences = [max(self.bounds[0], low - reach), *self.values, min(self.bounds[1], high + reach)]
        density = masses / self.widths
        return replace(
            self,
            window=(float(fences[held[0]]), float(fences[held[-1] + 2])),
            centre=float(self.values @ (masses * density) / (masses @ density)),
            scale=float(0.25 / density.max()),  # 0.6 standard deviations, if it were normal
        )

    def is_like(self, other: "QuadratureNodes") -> bool:
        return (
            abs(self.centre - other.centre) < self.scale
            and 0.75 < self.scale / other.scale < 1 / 0.75
            and 0.6 < np.ptp(self.window) / np.ptp(other.window) < 1.3
        )

    def refined(self, factor: float) -> "QuadratureNodes":
        return replace(self, size=round(self.size * factor))
