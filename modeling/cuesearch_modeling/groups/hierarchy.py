"""A group's fit, by quadrature where that will do, and a model's fit from those of its blocks."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np

from cuesearch_modeling.groups.fit import (
    CHAINS,
    FitMethod,
    GroupDraws,
    GroupFit,
    LeaveOneOut,
    centres_from_draws,
)
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.parameters import is_reported_directly, sigma_sources
from cuesearch_modeling.groups.model.probit import value_at_probit
from cuesearch_modeling.groups.quadrature.individuals import draw_individuals
from cuesearch_modeling.groups.quadrature.posterior import MAX_QUADRATURE_PARAMETERS, integrate_hierarchy
from cuesearch_modeling.inference.posterior import Array, Marginal

MAX_EVIDENCE_ERROR = 0.01
_DRAWS_FOR_SHARES = 400_000


def fit_group(
    members: Sequence[GroupMember], method: FitMethod, seed: Sequence[int], told: Callable[[float], None]
) -> GroupFit:
    """`told` hears how much of the sampling is done."""
    if len(free_parameters(members)) <= (MAX_QUADRATURE_PARAMETERS if method is FitMethod.AUTO else 0):
        return fit_by_quadrature(members)
    told(0.0)
    from cuesearch_modeling.groups.nuts.sampled_fit import fit_by_sampling

    return fit_by_sampling(members, seed, told)


def fit_by_quadrature(members: Sequence[GroupMember]) -> GroupFit:
    grid, error = integrate_hierarchy(members)
    checks = {"log_evidence_error": error}
    if not error < MAX_EVIDENCE_ERROR:
        return GroupFit(
            "quadrature", checks, f"refining the grid still moved the log evidence by {error:.2g}"
        )
    rates = {probit.parameter.name: probit.parameter for probit in grid.probits}

    def mu_and_sigma(shape: tuple[int, int], rng: np.random.Generator) -> list[dict[str, Array]]:
        draws = [each.reshape(shape) for each in grid.draws(shape[0] * shape[1], rng)]
        return [dict(zip(rates, draws[start::2], strict=True)) for start in (0, 1)]

    def draws(count: int, rng: np.random.Generator) -> GroupDraws:
        mu, sigma = mu_and_sigma((CHAINS, count), rng)
        return GroupDraws(
            members, mu, sigma, lambda: draw_individuals(grid, mu, sigma, rng), is_sampled=False
        )

    # A rate's own centre is exact. Only a parameter that is computed from rates needs draws.
    count = 1 if all(map(is_reported_directly, rates.values())) else _DRAWS_FOR_SHARES
    centres = centres_from_draws(members, mu_and_sigma((1, count), np.random.default_rng(0))[0])
    sigmas = {}
    for place, (name, rate) in enumerate(rates.items()):
        sigmas[name] = grid.nodes[2 * place + 1].marginal(grid.axis_masses[2 * place + 1])
        if is_reported_directly(rate) and centres[name] is not None:
            span, masses = grid.nodes[2 * place], grid.axis_masses[2 * place]
            mu = span.marginal(masses)
            centres[name] = Marginal(
                float(value_at_probit(rate, span.values) @ masses), value_at_probit(rate, mu.points), mu.cdf
            )
    return GroupFit(
        "quadrature",
        checks,
        log_evidence=grid.log_evidence,
        centres=centres,
        spreads={name: sigmas[rate] for name, rate in sigma_sources(members).items()},
        leave_one_out=cache(lambda: LeaveOneOut(grid.leave_one_trial_out())),
        draws=[draws],
    )


def worst_checks(blocks: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The checks of a model, from those of its blocks."""
    checks = {}
    for name in dict.fromkeys(name for block in blocks for name in block):
        values = [block[name] for block in blocks if name in block]
        checks[name] = min(values) if name == "ess" else max(values) if name == "r_hat" else sum(values)
    return checks


def join_fits(blocks: Sequence[GroupFit]) -> GroupFit:
    """One model of blocks that share no parameter and explain different data, so that evidences add."""
    if len(blocks) == 1:
        return blocks[0]
    method = " and ".join(dict.fromkeys(block.method for block in blocks))
    checks = worst_checks([block.checks for block in blocks])
    if problems := [block.problem for block in blocks if block.problem]:
        return GroupFit(method, checks, "; ".join(problems))
    evidences = [block.log_evidence for block in blocks if block.log_evidence is not None]

    def leave_one_out() -> LeaveOneOut:
        parts = [block.leave_one_out() for block in blocks if block.leave_one_out]
        return LeaveOneOut(
            np.sum([p.by_person for p in parts], axis=0), sum(p.unreliable_share for p in parts)
        )

    return GroupFit(
        method,
        checks,
        log_evidence=sum(evidences) if len(evidences) == len(blocks) else None,
        centres={name: centre for block in blocks for name, centre in block.centres.items()},
        spreads={name: spread for block in blocks for name, spread in block.spreads.items()},
        leave_one_out=leave_one_out,
        draws=[draws for block in blocks for draws in block.draws],
        sample_stats=[stats for block in blocks for stats in block.sample_stats],
    )
