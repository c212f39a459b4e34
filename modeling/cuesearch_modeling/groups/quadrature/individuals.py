"""Draws of each person's rates for a fit by quadrature, which has integrated them out."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.groups.model.probit import ProbitGrid, normal_cdf
from cuesearch_modeling.groups.quadrature.posterior import GroupGrid, member_log_likelihoods
from cuesearch_modeling.inference.posterior import Array

_TAIL = 1e-15  # as close to 1 as a quantile can be told from it


class _Normals:
    """The group's distribution of one rate under each draw of mu and sigma, cut into a grid's cells."""

    def __init__(self, probit: ProbitGrid, mu: Array, sigma: Array) -> None:
        self._mu, self._sigma = mu.ravel(), sigma.ravel()
        self._below = normal_cdf((probit.edges - self._mu[:, None]) / self._sigma[:, None])
        self.masses = np.diff(self._below)

    def draw(self, likelihood: Array, rng: np.random.Generator) -> tuple[NDArray[np.intp], Array]:
        """A cell by its posterior mass, and a probit within it. `likelihood` has shape (draw, cell)."""
        from scipy.special import ndtri

        draws = np.arange(len(self._mu))
        running = np.cumsum(self.masses * likelihood, axis=1)
        cells = (running < running[:, -1:] * rng.random((len(draws), 1))).sum(axis=1)
        quantiles = self._below[draws, cells] + rng.random(len(draws)) * self.masses[draws, cells]
        return cells, self._mu + self._sigma * ndtri(np.clip(quantiles, _TAIL, 1 - _TAIL))


def draw_individuals(
    grid: GroupGrid, mu: Mapping[str, Array], sigma: Mapping[str, Array], rng: np.random.Generator
) -> dict[str, Array]:
    """One for each draw of mu and sigma, with a last axis for the members.

    A person's likelihood is taken as level within each cell of the grid, which is far finer than it is wide.
    """
    names = [probit.parameter.name for probit in grid.probits]
    if not names:
        return {}
    first, *others = (
        _Normals(probit, mu[probit.parameter.name], sigma[probit.parameter.name]) for probit in grid.probits
    )
    drawn = []
    for _, log_likelihood in member_log_likelihoods(grid.members, grid.probits):
        likelihood = np.exp(log_likelihood, dtype=float)
        if others:
            [second] = others
            cells, probits = first.draw(second.masses @ likelihood.T, rng)
            drawn.append([probits, second.draw(likelihood[cells], rng)[1]])
        else:
            drawn.append([first.draw(likelihood, rng)[1]])
    by_rate = np.moveaxis(np.array(drawn), 0, -1)
    return {name: each.reshape(*mu[name].shape, -1) for name, each in zip(names, by_rate, strict=True)}
