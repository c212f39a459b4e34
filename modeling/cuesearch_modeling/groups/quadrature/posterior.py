"""A group's posterior and evidence by quadrature, for up to two rates a person.

Each person's likelihood is put on a probit grid, and a matrix of normal weights on each axis gives their
marginal likelihood for every mu and sigma. The nodes for mu and sigma first close in on the posterior.
Then all the grids are refined together until the results stand still.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.probit import LOG_FLOOR, SIGMA_RANGE, LogRatio, ProbitGrid
from cuesearch_modeling.groups.quadrature.nodes import QuadratureNodes
from cuesearch_modeling.inference.posterior import Array, log_sum_exp

MAX_QUADRATURE_PARAMETERS = 2
TOLERANCE = 0.005  # of the log evidence, from one refinement to the next

_MU_RANGE = (-6.5, 6.5)
_NODES = (20, 14)  # for mu and for sigma, before refining
_MOVES = 12
_REFINEMENTS = (1.5, 2.25, 3.375)

type _LogLikelihood = tuple[float, NDArray[np.float32]]  # its top, and each node's distance below that


@dataclass(frozen=True, eq=False)
class GroupGrid:
    """The posterior on one grid. `spans` and the axes of `mass` are mu and sigma of each rate in turn."""

    members: Sequence[GroupMember]
    probits: Sequence[ProbitGrid]
    nodes: Sequence[QuadratureNodes]
    log_evidence: float
    mass: Array

    @cached_property
    def axis_masses(self) -> list[Array]:
        axes = range(self.mass.ndim)
        return [self.mass.sum(axis=tuple(other for other in axes if other != axis)) for axis in axes]

    def draws(self, count: int, rng: np.random.Generator) -> list[Array]:
        """Independent draws for each span. A node is drawn, and then a point in its part of the marginal."""
        cells = rng.choice(self.mass.size, count, p=self.mass.ravel())
        places = np.unravel_index(cells, self.mass.shape) if self.nodes else ()
        draws = []
        for span, masses, at in zip(self.nodes, self.axis_masses, places, strict=True):
            marginal = span.marginal(masses)
            quantiles = np.cumsum(masses)[at] - rng.random(count) * masses[at]
            draws.append(np.interp(quantiles, marginal.cdf, marginal.points))
        return [*draws[:3], draws[1]] if share_a_sigma(self.probits) else draws

    def leave_one_trial_out(self) -> Array:
        """For each person, the sum over their trials of log p(trial | all other trials of the group).

        That probability is the posterior's harmonic mean of the trial's own, which a grid gives exactly.
        """
        weights, rates = _weights(self.probits, self.nodes), _rates(self.probits)
        mass = self.mass.reshape([len(each) for each in weights])
        sums = []
        for member, (_, below) in zip(
            self.members, member_log_likelihoods(self.members, self.probits), strict=True
        ):
            likelihood = np.exp(below, dtype=float)
            from_others = _apply([each.T for each in weights], mass / _marginal(weights, likelihood))
            log_posterior = np.log(np.maximum(from_others, 1e-300)) + below
            trials = member.trial_log_probabilities(rates)
            sums.append(
                -sum(len(alike) * log_sum_exp(np.ravel(log_posterior - own)) for alike, own in trials)
            )
        return np.array(sums)


def integrate_hierarchy(members: Sequence[GroupMember]) -> tuple[GroupGrid, float]:
    """The posterior, and by how much the last refinement changed its log evidence."""
    rates = free_parameters(members)
    # A likelihood from n observations is at least 1.25/√n wide on the probit scale.
    steps = [min(0.1, 0.5 / math.sqrt(max(m.degrees[rate.name] for m in members))) for rate in rates]
    probits = [ProbitGrid(rate, step) for rate, step in zip(rates, steps, strict=True)]
    spans = [
        QuadratureNodes.whole(*each) for each in zip((_MU_RANGE, SIGMA_RANGE), _NODES, strict=True)
    ] * len(rates)
    kept = list(member_log_likelihoods(members, probits))
    for _ in range(_MOVES):
        grid = _posterior(members, probits, spans, kept)
        spans = [span.around(masses) for span, masses in zip(grid.nodes, grid.axis_masses, strict=True)]
        if all(new.is_like(old) for new, old in zip(spans, grid.nodes, strict=True)):
            break
    del kept
    for factor in _REFINEMENTS:
        probits = [ProbitGrid(rate, step / factor) for rate, step in zip(rates, steps, strict=True)]
        finer = [span.refined(factor) for span in spans]
        last, grid = grid, _posterior(members, probits, finer, member_log_likelihoods(members, probits))
        change = abs(grid.log_evidence - last.log_evidence)
        if change < TOLERANCE:
            break
    return grid, change


def _posterior(
    members: Sequence[GroupMember],
    probits: Sequence[ProbitGrid],
    spans: Sequence[QuadratureNodes],
    log_likelihoods: Iterable[_LogLikelihood],
) -> GroupGrid:
    log_priors = []
    for mu, sigma in zip(spans[::2], spans[1::2], strict=True):
        log_priors.append(np.log(mu.widths) - mu.values**2 / 2 - math.log(2 * math.pi) / 2)
        log_priors.append(np.log(sigma.widths / (SIGMA_RANGE[1] - SIGMA_RANGE[0])))
    log_mass = reduce(np.add.outer, log_priors, np.zeros(()))
    if share_a_sigma(probits):
        log_mass += np.where(np.eye(spans[1].size), -log_priors[3], -np.inf)[:, None]
    weights = _weights(probits, spans)
    for top, below in log_likelihoods:
        log_mass += np.log(_marginal(weights, np.exp(below, dtype=float))).reshape(log_mass.shape) + top
    log_evidence = float(log_sum_exp(log_mass.ravel()))
    mass = np.asarray(np.exp(np.maximum(log_mass - log_evidence, LOG_FLOOR)))
    return GroupGrid(members, probits, spans, log_evidence, mass)


def share_a_sigma(probits: Sequence[ProbitGrid]) -> bool:
    return any(isinstance(probit.parameter, LogRatio) for probit in probits)


def _rates(probits: Sequence[ProbitGrid]) -> dict[str, Array]:
    axes = np.ix_(*(probit.values for probit in probits))
    return {probit.parameter.name: values for probit, values in zip(probits, axes, strict=True)}


def member_log_likelihoods(
    members: Sequence[GroupMember], probits: Sequence[ProbitGrid]
) -> Iterator[_LogLikelihood]:
    rates = _rates(probits)
    for member in members:
        total = np.zeros([len(probit.values) for probit in probits]) + member.log_likelihood(rates)
        top = float(total.max())
        yield top, np.asarray(np.maximum(total - top, LOG_FLOOR), dtype=np.float32)


def _weights(probits: Sequence[ProbitGrid], spans: Sequence[QuadratureNodes]) -> list[Array]:
    return [
        probit.weights(mu.values.repeat(sigma.size), np.tile(sigma.values, mu.size))
        for probit, mu, sigma in zip(probits, spans[::2], spans[1::2], strict=True)
    ]


def _marginal(weights: Sequence[Array], likelihood: Array) -> Array:
    """Far in a likelihood's tails, interpolation can undershoot 0."""
    return np.maximum(_apply(weights, likelihood), math.exp(LOG_FLOOR))


def _apply(matrices: Sequence[Array], array: Array) -> Array:
    """One matrix along each axis."""
    if len(matrices) == 2:
        return np.asarray(np.linalg.multi_dot([matrices[0], array, matrices[1].T]))  # in the cheaper order
    for matrix in matrices:
        array = np.tensordot(array, matrix, axes=(0, 1))
    return array
