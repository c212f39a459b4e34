"""A group's fit from the sampler's draws."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache

import numpy as np
from arviz_stats.base.array import array_stats

from cuesearch_modeling.groups.fit import Draws, GroupFit, LeaveOneOut, centres_from
from cuesearch_modeling.groups.model.layout import Layout
from cuesearch_modeling.groups.model.members import Member, free_rates
from cuesearch_modeling.groups.model.parameters import with_spreads
from cuesearch_modeling.groups.model.probit import rate_at
from cuesearch_modeling.groups.nuts.sampler import problem_with, sample
from cuesearch_modeling.inference.posterior import Array, log_sum_exp
from cuesearch_modeling.inference.sampling import sampled

MAX_PARETO_K = 0.7  # Vehtari, Gelman & Gabry (2017)


def by_sampling(members: Sequence[Member], seed: Sequence[int], told: Callable[[float], None]) -> GroupFit:
    layout, rates = Layout.plain(len(members)), free_rates(members)
    run = sample(members, layout, seed, told)
    if problem := problem_with(run.checks):
        return GroupFit("pymc", run.checks, problem)
    mu, sigma, people = (
        dict(zip([rate.name for rate in rates], np.moveaxis(each, 2, 0), strict=True))
        for each in (run.coefficients[..., 0], run.sigmas[..., layout.sigmas(rates)[0][:, 0]], run.own)
    )

    def first_draws(count: int, _: np.random.Generator) -> Draws:
        def first(draws: Mapping[str, Array]) -> dict[str, Array]:
            return {name: each[:, :count] for name, each in draws.items()}

        return Draws(members, first(mu), first(sigma), lambda: first(people), sampled=True)

    return GroupFit(
        "pymc",
        run.checks,
        centres=centres_from(members, mu),
        spreads={name: sampled(sigma[rate]) for name, rate in with_spreads(members).items()},
        leave_one_out=cache(lambda: _leave_one_trial_out(members, people)),
        draws=[first_draws],
        sample_stats=[run.stats],
    )


def _leave_one_trial_out(members: Sequence[Member], people: Mapping[str, Array]) -> LeaveOneOut:
    """By Pareto-smoothed importance sampling. Trials that look alike are each left out alone."""
    sums, doubtful, free = np.zeros(len(members)), 0, free_rates(members)
    for place, member in enumerate(members):
        rates = {rate.name: rate_at(rate, people[rate.name][..., place].ravel()) for rate in free}
        for alike, own in member.each_trial(rates):
            if np.ptp(own) < 1e-6:  # no rate bears on this trial
                sums[place] += len(alike) * np.mean(own)
                continue
            log_weights, pareto_k = array_stats.psislw(own)  # type: ignore[no-untyped-call]
            sums[place] += len(alike) * (log_sum_exp(log_weights + own) - log_sum_exp(log_weights))
            # Where the weights are all within a factor of e, their tail cannot matter, whatever its shape.
            doubtful += len(alike) * bool(np.ptp(own) > 1 and not pareto_k <= MAX_PARETO_K)
    return LeaveOneOut(sums, doubtful / sum(len(member.by_number) for member in members))
