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
from cuesearch_modeling.inference.posterior import log_sum_exp
from cuesearch_modeling.inference.sampling import marginal_from_draws
from cuesearch_shared.strategies.cue_arrays import Array

MAX_PARETO_K = 0.7  # Vehtari, Gelman & Gabry (2017)


def fit_by_sampling(
    members: Sequence[GroupMember],
    seed: Sequence[int],
    on_progress: Callable[[float], None],
    largest_group_size: int,
) -> GroupFit:
    """Return one component's fit by NUTS. The other arguments are those of `sample_hierarchy`."""
    layout = HierarchyLayout.intercept_only(len(members))
    run = sample_hierarchy(members, layout, seed, on_progress, largest_group_size)
    if problem := convergence_problem(run.checks):
        return GroupFit("pymc", run.checks, problem)

    # The intercept is the only column, so its coefficient is mu, and a personal coefficient is a person's z.
    parameters = free_parameters(members)
    sigma_indexes = layout.sigma_assignment(parameters).indexes
    mu, sigma, personal_z = {}, {}, {}
    for index, parameter in enumerate(parameters):
        mu[parameter.name] = run.coefficients[:, :, index, 0]
        sigma[parameter.name] = run.sigmas[:, :, sigma_indexes[index, 0]]
        personal_z[parameter.name] = run.personal_coefficients[:, :, index, 0]

    def first_draws(count: int, _: np.random.Generator) -> GroupDraws:
        """Return each chain's first `count` draws."""

        def first(draws_by_name: Mapping[str, Array]) -> dict[str, Array]:
            return {name: draws[:, :count] for name, draws in draws_by_name.items()}

        return GroupDraws(members, first(mu), first(sigma), lambda: first(personal_z), is_sampled=True)

    return GroupFit(
        "pymc",
        run.checks,
        centres=centres_from_draws(members, mu),
        spreads={name: marginal_from_draws(sigma[source]) for name, source in sigma_sources(members).items()},
        leave_one_out=cache(lambda: _leave_one_trial_out(members, personal_z)),
        draw_functions=[first_draws],
        sample_stats=[run.stats],
    )


def _leave_one_trial_out(members: Sequence[GroupMember], personal_z: Mapping[str, Array]) -> LeaveOneOut:
    """Return the cross-validation by Pareto-smoothed importance sampling.

    `personal_z` has each parameter's draws in the shape (chain, draw, person). Trials that look alike are
    each left out alone.
    """
    parameters = free_parameters(members)
    by_person = np.zeros(len(members))
    n_unreliable = 0
    for index, member in enumerate(members):
        values = {
            parameter.name: value_at_probit(parameter, personal_z[parameter.name][..., index].ravel())
            for parameter in parameters
        }
        for trial_numbers, log_probabilities in member.trial_log_probabilities(values):
            score, is_reliable = _score_left_out_trial(log_probabilities)
            by_person[index] += len(trial_numbers) * score
            if not is_reliable:
                n_unreliable += len(trial_numbers)
    n_trials = sum(len(member.observations_by_trial) for member in members)
    return LeaveOneOut(by_person, n_unreliable / n_trials)


def _score_left_out_trial(log_probabilities: Array) -> tuple[float, bool]:
    """Return log p(trial | other trials) from its log probability in each draw, and whether to trust that."""
    spread = np.ptp(log_probabilities)
    if spread < 1e-6:  # no parameter bears on this trial
        return float(np.mean(log_probabilities)), True
    try:
        log_weights, pareto_k = array_stats.psislw(log_probabilities)  # type: ignore[no-untyped-call]
    except ValueError:  # the largest weights are all equal, so there is no tail to smooth
        log_weights, pareto_k = -log_probabilities, 0.0
    score = log_sum_exp(log_weights + log_probabilities) - log_sum_exp(log_weights)
    # Where the weights are all within a factor of e, their tail cannot matter, whatever its shape.
    return float(score), bool(spread <= 1 or pareto_k <= MAX_PARETO_K)
