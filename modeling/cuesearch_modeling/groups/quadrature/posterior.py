"""A group's joint posterior of mu and sigma on a grid, with each person's z integrated out.

    p(mu, sigma | data) ∝ p(mu)·p(sigma)·Π over people of ∫ likelihood(z)·N(z | mu, sigma²) dz

Each person's likelihood is put on a probit grid, and a matrix of normal weights for each parameter gives
the integral, their marginal likelihood, for every mu and sigma. The nodes for mu and sigma first close in on
the posterior. Then all the grids are refined together until the log evidence stands still.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.probit import SIGMA_RANGE, LogRatio, value_at_probit
from cuesearch_modeling.groups.quadrature.nodes import QuadratureNodes
from cuesearch_modeling.groups.quadrature.probit_grid import LOG_FLOOR, ProbitGrid
from cuesearch_modeling.inference.likelihood import TINY_PROBABILITY
from cuesearch_modeling.inference.posterior import Marginal, log_sum_exp
from cuesearch_shared.strategies.cue_arrays import Array

MAX_QUADRATURE_PARAMETERS = 2

_TOLERANCE = 0.005  # of the log evidence, from one refinement to the next
_MU_RANGE = (-6.5, 6.5)
_MU_NODES = 20  # before refining
_SIGMA_NODES = 14
_MAX_NODE_MOVES = 12
_REFINEMENTS = (1.5, 2.25, 3.375)  # factors for the number of nodes


class MemberLogLikelihood(NamedTuple):
    """One person's log likelihood on the probit grids, as `largest` + `relative`.

    `relative` has an axis for each parameter, and is between `LOG_FLOOR` and 0.
    """

    largest: float
    relative: NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class GroupGrid:
    """The posterior of mu and sigma on one grid.

    Attributes:
        probit_grids: the nodes for a person's z, for each free parameter.
        nodes: those for the first parameter's mu and its sigma, and then for the second parameter's.
        mass: the posterior mass, which sums to 1. It has an axis for each of `nodes`.
    """

    members: Sequence[GroupMember]
    probit_grids: Sequence[ProbitGrid]
    nodes: Sequence[QuadratureNodes]
    log_evidence: float
    mass: Array

    @cached_property
    def axis_masses(self) -> list[Array]:
        """The marginal masses at each of `nodes`."""
        axes = range(self.mass.ndim)
        return [self.mass.sum(axis=tuple(other for other in axes if other != axis)) for axis in axes]

    def centre_marginal(self, index: int) -> Marginal:
        """Return the posterior of the median person's value, Φ(mu), of the free parameter with this index."""
        parameter = self.probit_grids[index].parameter
        mu_axis = 2 * index  # each parameter has an axis for its mu, and then one for its sigma
        nodes, masses = self.nodes[mu_axis], self.axis_masses[mu_axis]
        mu = nodes.marginal(masses)
        mean = float(value_at_probit(parameter, nodes.values) @ masses)
        return Marginal(mean, value_at_probit(parameter, mu.points), mu.cdf)

    def sigma_marginal(self, index: int) -> Marginal:
        """Return the posterior of the sigma of the free parameter with this index."""
        sigma_axis = 2 * index + 1  # each parameter has an axis for its mu, and then one for its sigma
        return self.nodes[sigma_axis].marginal(self.axis_masses[sigma_axis])

    def draw_mu_and_sigma(
        self, shape: tuple[int, ...], rng: np.random.Generator
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Return independent draws of mu and of sigma in this shape, by the free parameter's name.

        A node of the grid is drawn, and then a point in that node's part of each marginal.
        """
        count = math.prod(shape)
        flat_indexes = rng.choice(self.mass.size, count, p=self.mass.ravel())
        node_indexes = np.unravel_index(flat_indexes, self.mass.shape) if self.nodes else ()
        draws = []
        for nodes, masses, indexes in zip(self.nodes, self.axis_masses, node_indexes, strict=True):
            marginal = nodes.marginal(masses)
            quantiles = np.cumsum(masses)[indexes] - rng.random(count) * masses[indexes]
            draws.append(np.interp(quantiles, marginal.cdf, marginal.points).reshape(shape))
        mu, sigma = draws[::2], draws[1::2]  # the axes alternate between a mu and its sigma
        if _share_a_sigma(self.probit_grids):
            sigma = [sigma[0], sigma[0]]
        names = [grid.parameter.name for grid in self.probit_grids]
        return dict(zip(names, mu, strict=True)), dict(zip(names, sigma, strict=True))

    def leave_one_trial_out(self) -> Array:
        """Return each person's sum over their trials of log p(trial | all other trials of the group).

        That probability is the harmonic mean of the trial's over the posterior, which a grid gives exactly.
        """
        weights = _normal_weights(self.probit_grids, self.nodes)
        transposed_weights = [matrix.T for matrix in weights]
        mass = self.mass.reshape([len(matrix) for matrix in weights])  # an axis for each (mu, sigma)
        values = _grid_values(self.probit_grids)
        log_likelihoods = member_log_likelihoods(self.members, self.probit_grids)
        scores = []
        for member, log_likelihood in zip(self.members, log_likelihoods, strict=True):
            likelihood = np.exp(log_likelihood.relative, dtype=float)
            # Dividing this person out of the posterior leaves what the others say about their z.
            from_others = _apply_along_axes(
                transposed_weights, mass / _marginal_likelihood(weights, likelihood)
            )
            log_posterior = np.log(np.maximum(from_others, TINY_PROBABILITY)) + log_likelihood.relative
            score = 0.0
            for trial_numbers, log_probability in member.trial_log_probabilities(values):
                log_mean_inverse = float(log_sum_exp(np.ravel(log_posterior - log_probability)))
                score -= len(trial_numbers) * log_mean_inverse
            scores.append(score)
        return np.array(scores)


def integrate_hierarchy(members: Sequence[GroupMember]) -> tuple[GroupGrid, float]:
    """Return the posterior, and by how much the last refinement of the grids changed its log evidence."""
    grid, nodes = _locate_posterior(members)
    for factor in _REFINEMENTS:
        coarser = grid
        probit_grids = _probit_grids(members, factor)
        finer_nodes = [axis_nodes.refined(factor) for axis_nodes in nodes]
        grid = _posterior_on(
            members, probit_grids, finer_nodes, member_log_likelihoods(members, probit_grids)
        )
        change = abs(grid.log_evidence - coarser.log_evidence)
        if change < _TOLERANCE:
            break
    return grid, change


def _locate_posterior(members: Sequence[GroupMember]) -> tuple[GroupGrid, list[QuadratureNodes]]:
    """Move coarse nodes for mu and sigma until they settle. Return the last posterior, and nodes for it."""
    probit_grids = _probit_grids(members, refinement=1)
    log_likelihoods = list(member_log_likelihoods(members, probit_grids))
    mu_nodes = QuadratureNodes.over_whole_range(_MU_RANGE, _MU_NODES)
    sigma_nodes = QuadratureNodes.over_whole_range(SIGMA_RANGE, _SIGMA_NODES)
    nodes = [mu_nodes, sigma_nodes] * len(probit_grids)
    for _ in range(_MAX_NODE_MOVES):
        grid = _posterior_on(members, probit_grids, nodes, log_likelihoods)
        nodes = [old.moved_to(masses) for old, masses in zip(grid.nodes, grid.axis_masses, strict=True)]
        if all(new.is_close_to(old) for new, old in zip(nodes, grid.nodes, strict=True)):
            break
    return grid, nodes


def _probit_grids(members: Sequence[GroupMember], refinement: float) -> list[ProbitGrid]:
    """Return a grid for each free parameter that resolves the sharpest likelihood of any member."""
    grids = []
    for parameter in free_parameters(members):
        # A likelihood from n observations is at least 1.25/√n wide on the probit scale.
        most_observations = max(member.degrees[parameter.name] for member in members)
        step = min(0.1, 0.5 / math.sqrt(most_observations))
        grids.append(ProbitGrid(parameter, step / refinement))
    return grids


def _posterior_on(
    members: Sequence[GroupMember],
    probit_grids: Sequence[ProbitGrid],
    nodes: Sequence[QuadratureNodes],
    log_likelihoods: Iterable[MemberLogLikelihood],
) -> GroupGrid:
    log_mass = _log_prior(nodes, share_a_sigma=_share_a_sigma(probit_grids))
    weights = _normal_weights(probit_grids, nodes)
    for largest, relative in log_likelihoods:
        marginal_likelihood = _marginal_likelihood(weights, np.exp(relative, dtype=float))
        log_mass += np.log(marginal_likelihood).reshape(log_mass.shape) + largest
    log_evidence = float(log_sum_exp(log_mass.ravel()))
    mass = np.asarray(np.exp(np.maximum(log_mass - log_evidence, LOG_FLOOR)))
    return GroupGrid(members, probit_grids, nodes, log_evidence, mass)


def _log_prior(nodes: Sequence[QuadratureNodes], *, share_a_sigma: bool) -> Array:
    """Return the log prior mass of mu ~ N(0, 1) and the uniform sigma, with an axis for each of `nodes`."""
    mu_nodes, sigma_nodes = nodes[::2], nodes[1::2]
    by_axis = []
    for mu, sigma in zip(mu_nodes, sigma_nodes, strict=True):
        by_axis.append(np.log(mu.widths) - mu.values**2 / 2 - math.log(2 * math.pi) / 2)
        by_axis.append(np.log(sigma.widths / (SIGMA_RANGE[1] - SIGMA_RANGE[0])))
    log_prior: Array = reduce(np.add.outer, by_axis, np.zeros(()))
    if share_a_sigma:
        # Only the nodes at which the two sigmas are equal keep any mass, and their prior counts once.
        are_equal = np.eye(sigma_nodes[0].size, dtype=bool)
        second_sigma_log_prior = by_axis[-1]
        correction = np.where(are_equal, -second_sigma_log_prior, -np.inf)
        log_prior += correction[:, None]  # (first sigma, 1 for the second mu, second sigma)
    return log_prior


def _share_a_sigma(probit_grids: Sequence[ProbitGrid]) -> bool:
    """Return whether the two parameters are the log-ratios of three shares, which have one sigma."""
    return any(isinstance(grid.parameter, LogRatio) for grid in probit_grids)


def _grid_values(probit_grids: Sequence[ProbitGrid]) -> dict[str, Array]:
    """Return each parameter's values by its name, shaped to broadcast against the other's."""
    axes = np.ix_(*(grid.values for grid in probit_grids))
    return {grid.parameter.name: values for grid, values in zip(probit_grids, axes, strict=True)}


def member_log_likelihoods(
    members: Sequence[GroupMember], probit_grids: Sequence[ProbitGrid]
) -> Iterator[MemberLogLikelihood]:
    """Yield each member's log likelihood on these grids, one at a time, since a fine grid is large."""
    values = _grid_values(probit_grids)
    shape = [len(grid.values) for grid in probit_grids]
    for member in members:
        log_likelihood = np.zeros(shape) + member.log_likelihood(values)
        largest = float(log_likelihood.max())
        relative = np.asarray(np.maximum(log_likelihood - largest, LOG_FLOOR), dtype=np.float32)
        yield MemberLogLikelihood(largest, relative)


def _normal_weights(probit_grids: Sequence[ProbitGrid], nodes: Sequence[QuadratureNodes]) -> list[Array]:
    """Return each parameter's matrix of weights, shape (pair of mu and sigma, value on its probit grid)."""
    mu_nodes, sigma_nodes = nodes[::2], nodes[1::2]
    return [
        grid.weights(mu.values.repeat(sigma.size), np.tile(sigma.values, mu.size))
        for grid, mu, sigma in zip(probit_grids, mu_nodes, sigma_nodes, strict=True)
    ]


def _marginal_likelihood(weights: Sequence[Array], likelihood: Array) -> Array:
    """Return a person's likelihood with z integrated out, with an axis for each parameter's (mu, sigma).

    It has a floor, because far in a likelihood's tails interpolation can undershoot 0.
    """
    return np.maximum(_apply_along_axes(weights, likelihood), math.exp(LOG_FLOOR))


def _apply_along_axes(matrices: Sequence[Array], array: Array) -> Array:
    """Return the array multiplied by one matrix along each of its axes."""
    if len(matrices) == 2:
        return np.asarray(np.linalg.multi_dot([matrices[0], array, matrices[1].T]))  # in the cheaper order
    for matrix in matrices:
        array = np.tensordot(array, matrix, axes=(0, 1))  # uses up the first axis, and adds a last one
    return array
