"""From a model's name to its hierarchical fit in each group."""

import sys
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from cuesearch_modeling.groups.fit import CHAINS, Draws, GroupFit, LeaveOneOut, Method, centres_from
from cuesearch_modeling.groups.members import Member, free_rates
from cuesearch_modeling.groups.people import people_draws
from cuesearch_modeling.groups.probit import normal_cdf, rate_at
from cuesearch_modeling.groups.quadrature import MAX_RATES, integrate
from cuesearch_modeling.inference.posterior import Array, Marginal

MAX_EVIDENCE_ERROR = 0.01
_DRAWS_FOR_SHARES = 400_000


def fit_groups(
    model: str,
    groups: Mapping[str, Sequence[Member]],
    method: Method = Method.AUTO,
    seed: int = 0,
    progress: bool = False,
) -> dict[str, GroupFit]:
    """Each group is fitted by itself. They are taken together so that PyMC compiles once."""
    most_by_grid = MAX_RATES if method is Method.AUTO else 0
    large = {name: members for name, members in groups.items() if len(free_rates(members)) > most_by_grid}
    fits = {name: by_quadrature(members) for name, members in groups.items() if name not in large}
    if large:
        if progress:
            print(f"Compiling and sampling {model!r} with PyMC. That can take a minute.", file=sys.stderr)
        from cuesearch_modeling.groups.sampler import by_sampling

        fits |= by_sampling(large, seed, progress)
    return {name: fits[name] for name in groups}


def by_quadrature(members: Sequence[Member]) -> GroupFit:
    grid, error = integrate(members)
    checks = {"log_evidence_error": error}
    if not error < MAX_EVIDENCE_ERROR:
        return GroupFit(
            "quadrature", checks, f"refining the grid still moved the log evidence by {error:.2g}"
        )
    rates = {probit.rate.name: probit.rate for probit in grid.probits}

    def mu_and_sigma(shape: tuple[int, int], rng: np.random.Generator) -> list[dict[str, Array]]:
        draws = [each.reshape(shape) for each in grid.draws(shape[0] * shape[1], rng)]
        return [dict(zip(rates, draws[start::2], strict=True)) for start in (0, 1)]

    def draws(count: int, rng: np.random.Generator) -> Draws:
        mu, sigma = mu_and_sigma((CHAINS, count), rng)
        return Draws(members, mu, sigma, lambda: people_draws(grid, mu, sigma, rng), sampled=False)

    # A rate's own centre is exact. Only a parameter that is computed from two rates needs draws.
    count = 1 if all(rate.reported for rate in rates.values()) else _DRAWS_FOR_SHARES
    centres = centres_from(members, mu_and_sigma((1, count), np.random.default_rng(0))[0])
    spreads = {}
    for place, (name, rate) in enumerate(rates.items()):
        if centres.get(name) is not None:
            span, masses = grid.spans[2 * place], grid.masses[2 * place]
            mu = span.marginal(masses)
            mean = float(rate_at(rate, normal_cdf(span.values)) @ masses)
            centres[name] = Marginal(mean, rate_at(rate, normal_cdf(mu.points)), mu.cdf)
            spreads[name] = grid.spans[2 * place + 1].marginal(grid.masses[2 * place + 1])
    return GroupFit(
        "quadrature",
        checks,
        log_evidence=grid.log_evidence,
        centres=centres,
        spreads=spreads,
        leave_one_out=cache(lambda: LeaveOneOut(grid.leave_one_trial_out())),
        draws=[draws],
    )


def join(blocks: Sequence[GroupFit]) -> GroupFit:
    """One model of blocks that share no parameter and explain different data, so that evidences add."""
    if len(blocks) == 1:
        return blocks[0]
    method = " and ".join(dict.fromkeys(block.method for block in blocks))
    checks: dict[str, float] = {}
    for name in dict.fromkeys(name for block in blocks for name in block.checks):
        values = [block.checks[name] for block in blocks if name in block.checks]
        checks[name] = min(values) if name == "ess" else max(values) if name == "r_hat" else sum(values)
    if problems := [block.problem for block in blocks if block.problem]:
        return GroupFit(method, checks, "; ".join(problems))
    evidences = [block.log_evidence for block in blocks if block.log_evidence is not None]

    def leave_one_out() -> LeaveOneOut:
        parts = [block.leave_one_out() for block in blocks if block.leave_one_out]
        return LeaveOneOut(np.sum([p.by_person for p in parts], axis=0), sum(p.doubtful_share for p in parts))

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
