"""A group's fit from the sampler's draws."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from arviz_stats.base.array import array_stats

from cuesearch_modeling.groups.fit import GroupDraws, GroupFit, LeaveOneOut, centres_from_draws
from cuesearch_modeling.groups.model.layout import HierarchyLayout
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.parameters import sigma_sources
from cuesearch_modeling.groups.model.probit import value_at_probit
from cuesearch_modeling.groups.nuts.sampler import convergence_problem, sample_hierarchy
from cuesearch_modeling.inference.posterior import Array, log_sum_exp
from cuesearch_modeling.inference.sampling import marginal_from_draws

MAX_PARETO_K = 0.7  # Vehtari, Gelman & Gabry (2017)


def fit_by_sampling(
    members: Sequence[GroupMember], seed: Sequence[int], told: Callable[[float], None]
) -> GroupFit:
    layout, rates = HierarchyLayout.intercept_only(len(members)), free_parameters(members)
    run = sample_hierarchy(members, layout, seed, told)
    if problem := convergence_problem(run.checks):
        return GroupFit("pymc", run.checks, problem)
    mu, sigma, people = (
        dict(zip([rate.name for rate in rates], np.moveaxis(each, 2, 0), strict=True))
        for each in (
            run.coefficients[..., 0],
            run.sigmas[..., layout.sigma_assignment(rates)[0][:, 0]],
            run.personal_coefficients,
        )
    )

    def first_draws(count: int, _: np.random.Generator) -> GroupDraws:
        def first(draws: Mapping[str, Array]) -> dict[str, Array]:
            return {name: each[:, :count] for name, each in draws.items()}

        return GroupDraws(members, first(mu), first(sigma), lambda: first(people), is_sampled=True)

    return GroupFit(
        "pymc",
        run.checks,
        centres=centres_from_draws(members, mu),
        spreads={name: marginal_from_draws(sigma[rate]) for name, rate in sigma_sources(members).items()},
        leave_one_out=cache(lambda: _leave_one_trial_out(members, people)),
        draws=[first_draws],
        sample_stats=[run.stats],
    )


def _leave_one_trial_out(members: Sequence[GroupMember], people: Mapping[str, Array]) -> LeaveOneOut:
    """By Pareto-smoothed importance sampling. Trials that look alike are each left out alone."""
    sums, doubtful, free = np.zeros(len(members)), 0, free_parameters(members)
    for place, member in enumerate(members):
        rates = {rate.name: value_at_probit(rate, people[rate.name][..., place].ravel()) for rate in free}
        for alike, own in member.trial_log_probabilities(rates):
            if np.ptp(own) < 1e-6:  # no rate bears on this trial
                sums[place] += len(alike) * np.mean(own)
                continue
            log_weights, pareto_k = array_stats.psislw(own)  # type: ignore[no-untyped-call]
            sums[place] += len(alike) * (log_sum_exp(log_weights + own) - log_sum_exp(log_weights))
            # Where the weights are all within a factor of e, their tail cannot matter, whatever its shape.
            doubtful += len(alike) * bool(np.ptp(own) > 1 and not pareto_k <= MAX_PARETO_K)
    return LeaveOneOut(sums, doubtful / sum(len(member.observations_by_trial) for member in members))
