"""What one person's posterior says about each of the filter's priors, from which those are fitted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.courses import COURSES, PHASES, CourseKind
from cuesearch_modeling.classify.filter.forward import IF_STEADY, IN_PAIR, ForwardFilter
from cuesearch_modeling.classify.filter.prior import Prior
from cuesearch_shared.strategies.cue_arrays import Array

_HAS_SECOND = np.array([COURSES[course].kind is not CourseKind.STEADY for course in PHASES.course])
_NEGLIGIBLE = 1e-3


class ExpectedCounts(NamedTuple):
    """A prior, and the posterior probability that each of its alternatives was drawn for this person."""

    prior: Prior
    counts: Array


def expected_counts(forward: ForwardFilter) -> Iterator[ExpectedCounts]:
    """Yield the counts for the course, the two strategies, and the settings of those that were in use."""
    n_strategies = len(forward.now)
    probabilities = forward.probabilities.reshape(-1, n_strategies, n_strategies)
    yield ExpectedCounts(forward.courses, np.bincount(PHASES.course, probabilities.sum(axis=(1, 2))))
    first = probabilities.sum(axis=(0, 2))
    prior = forward.prior
    yield _counts_of_sources(prior.first, prior.flows, first)

    pairs = probabilities[_HAS_SECOND].sum(axis=0)
    for counts, pairing in zip(pairs, prior.pairing, strict=True):
        if counts.sum() > _NEGLIGIBLE and pairing.any():
            yield _counts_of_sources(prior.second, prior.flows * pairing, counts)

    steady, changing = (
        probabilities[PHASES.is_steady].sum(axis=(0, 2)),
        probabilities[~PHASES.is_steady].sum(axis=0),
    )
    for grid_of in forward.grid_of:
        for grid in np.unique(grid_of):
            has_grid = grid_of == grid
            in_role = np.array([steady[has_grid].sum(), changing[has_grid[:, None] | has_grid].sum()])
            if in_role.sum() > _NEGLIGIBLE:
                posteriors = forward.grid_posterior(grid)[[IF_STEADY, IN_PAIR]]
                counts = np.tensordot(in_role, posteriors, 1)  # (setting, noise level)
                yield ExpectedCounts(forward.grids[grid].settings, counts.sum(axis=1))
                yield ExpectedCounts(forward.grids[grid].noise, counts.sum(axis=0))


def _counts_of_sources(prior: Prior, flows: Array, counts: Array) -> ExpectedCounts:
    """Share out the counts of the filter's strategies among all the strategies that count as them."""
    joint = prior.probabilities[:, None] * flows
    probabilities = joint.sum(axis=1) / joint.sum()
    return ExpectedCounts(
        prior._replace(probabilities=probabilities), joint @ (counts / (joint.sum(axis=0) + 1e-300))
    )
