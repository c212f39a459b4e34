"""Draws of each person's z for a fit by quadrature, which has integrated them out."""

from collections.abc import Mapping

import numpy as np
from scipy.special import ndtr, ndtri

from cuesearch_modeling.groups.quadrature.posterior import GroupGrid, member_log_likelihoods
from cuesearch_modeling.groups.quadrature.probit_grid import ProbitGrid
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

_SMALLEST_TAIL = 1e-15  # as close to 1 as a quantile can be told from it


class _BinnedNormals:
    """The group's distribution of one z under each draw of mu and sigma, cut into a probit grid's bins.

    `masses` has the shape (draw, bin).
    """

    def __init__(self, grid: ProbitGrid, mu: Array, sigma: Array) -> None:
        self._mu = mu.ravel()
        self._sigma = sigma.ravel()
        self._cdf_at_edges = ndtr((grid.bin_edges - self._mu[:, None]) / self._sigma[:, None])
        self.masses = np.diff(self._cdf_at_edges)

    def draw(self, likelihood: Array, rng: np.random.Generator) -> tuple[IndexArray, Array]:
        """Return, for each draw of mu and sigma, a bin drawn by its posterior mass and a z within it.

        `likelihood` has the shape (bin,) or (draw, bin).
        """
        n_draws = len(self._mu)
        cumulative = np.cumsum(self.masses * likelihood, axis=1)
        # The bin is the one in which the cumulative mass passes a random share of the total.
        total = cumulative[:, -1:]
        bins = (cumulative < total * rng.random((n_draws, 1))).sum(axis=1)
        drawn = (np.arange(n_draws), bins)
        quantiles = self._cdf_at_edges[drawn] + rng.random(n_draws) * self.masses[drawn]
        return bins, self._mu + self._sigma * ndtri(np.clip(quantiles, _SMALLEST_TAIL, 1 - _SMALLEST_TAIL))


def draw_individuals(
    grid: GroupGrid, mu: Mapping[str, Array], sigma: Mapping[str, Array], rng: np.random.Generator
) -> dict[str, Array]:
    """Return one z of each person for each draw of mu and sigma, by the free parameter's name.

    The shape is that of the draws, with a last axis for the people. A person's likelihood is taken as
    constant within each bin of the probit grid, which is far finer than the likelihood is wide.
    """
    names = [probit_grid.parameter.name for probit_grid in grid.probit_grids]
    if not names:
        return {}
    normals = [
        _BinnedNormals(probit_grid, mu[name], sigma[name])
        for name, probit_grid in zip(names, grid.probit_grids, strict=True)
    ]
    by_person = [
        _draw_person(normals, np.exp(log_likelihood.relative, dtype=float), rng)
        for log_likelihood in member_log_likelihoods(grid.members, grid.probit_grids)
    ]
    by_parameter = np.stack(by_person, axis=-1)  # (parameter, draw, person)
    return {name: z.reshape(*mu[name].shape, -1) for name, z in zip(names, by_parameter, strict=True)}


def _draw_person(normals: list[_BinnedNormals], likelihood: Array, rng: np.random.Generator) -> list[Array]:
    """Return a person's draws of each z. Of two, the first is from its marginal, and the second given it."""
    if len(normals) == 1:
        _, z = normals[0].draw(likelihood, rng)
        return [z]
    first, second = normals
    with_second_summed_out = second.masses @ likelihood.T  # (draw, bin of the first)
    first_bins, first_z = first.draw(with_second_summed_out, rng)
    _, second_z = second.draw(likelihood[first_bins], rng)
    return [first_z, second_z]
