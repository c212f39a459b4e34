"""A group's fit from its posterior on a grid."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from cuesearch_modeling.groups.fit import CHAINS, GroupDraws, GroupFit, LeaveOneOut, centres_from_draws
from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.groups.model.parameters import is_reported_directly, sigma_sources
from cuesearch_modeling.groups.quadrature.individuals import draw_individuals
from cuesearch_modeling.groups.quadrature.posterior import GroupGrid, integrate_hierarchy
from cuesearch_modeling.inference.posterior import Marginal

MAX_EVIDENCE_ERROR = 0.01
_DRAWS_FOR_COMPUTED_PARAMETERS = 400_000


def fit_by_quadrature(members: Sequence[GroupMember]) -> GroupFit:
    """Return one component's fit by quadrature. It has a `problem` if the log evidence does not settle."""
    grid, error = integrate_hierarchy(members)
    checks = {"log_evidence_error": error}
    if not error < MAX_EVIDENCE_ERROR:
        problem = f"refining the grid still moved the log evidence by {error:.2g}"
        return GroupFit("quadrature", checks, problem)

    def draw(count: int, rng: np.random.Generator) -> GroupDraws:
        mu, sigma = grid.draw_mu_and_sigma((CHAINS, count), rng)
        return GroupDraws(
            members, mu, sigma, lambda: draw_individuals(grid, mu, sigma, rng), is_sampled=False
        )

    names = [probit_grid.parameter.name for probit_grid in grid.probit_grids]
    spreads = {
        name: grid.sigma_marginal(names.index(source)) for name, source in sigma_sources(members).items()
    }
    return GroupFit(
        "quadrature",
        checks,
        log_evidence=grid.log_evidence,
        centres=_centres(grid),
        spreads=spreads,
        leave_one_out=cache(lambda: LeaveOneOut(grid.leave_one_trial_out())),
        draw_functions=[draw],
    )


def _centres(grid: GroupGrid) -> dict[str, Marginal | None]:
    """Return the posterior of each reported parameter of the median person.

    That of a free parameter is exact. Only one that is rounded or computed from others needs draws. Without
    any such, one draw serves to learn which parameters are reported.
    """
    parameters = [probit_grid.parameter for probit_grid in grid.probit_grids]
    n_draws = 1 if all(map(is_reported_directly, parameters)) else _DRAWS_FOR_COMPUTED_PARAMETERS
    mu, _ = grid.draw_mu_and_sigma((1, n_draws), np.random.default_rng(0))
    centres = centres_from_draws(grid.members, mu)
    for index, parameter in enumerate(parameters):
        if is_reported_directly(parameter) and centres[parameter.name] is not None:
            centres[parameter.name] = grid.centre_marginal(index)
    return centres
