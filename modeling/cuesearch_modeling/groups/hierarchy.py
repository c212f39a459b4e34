"""Fitting each component of a model by the method that suits it, and joining the components' fits."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from cuesearch_modeling.groups.fit import FitMethod, GroupFit, LeaveOneOut
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.quadrature.grid_fit import fit_by_quadrature
from cuesearch_modeling.groups.quadrature.posterior import MAX_QUADRATURE_PARAMETERS


def fit_component(
    members: Sequence[GroupMember],
    method: FitMethod,
    seed: Sequence[int],
    on_progress: Callable[[float], None],
    largest_group_size: int,
) -> GroupFit:
    """Return one component's fit. The last three arguments are for `sample_hierarchy`, if it is sampled."""
    n_free = len(free_parameters(members))
    if n_free == 0 or (method is FitMethod.AUTO and n_free <= MAX_QUADRATURE_PARAMETERS):
        return fit_by_quadrature(members)
    on_progress(0.0)
    from cuesearch_modeling.groups.nuts.sampled_fit import fit_by_sampling  # PyMC is slow to import

    return fit_by_sampling(members, seed, on_progress, largest_group_size)


def worst_checks(checks_by_component: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return a model's checks: its components' least `ess`, largest `r_hat`, and any other check summed."""
    values_by_name = defaultdict(list)
    for checks in checks_by_component:
        for name, value in checks.items():
            values_by_name[name].append(value)
    combine: dict[str, Callable[[list[float]], float]] = {"ess": min, "r_hat": max}
    return {name: combine.get(name, sum)(values) for name, values in values_by_name.items()}


def join_fits(fits: Sequence[GroupFit]) -> GroupFit:
    """Return a model's fit from those of its components.

    They share no parameter and explain different data, so log evidences and cross-validation scores add.
    """
    if len(fits) == 1:
        return fits[0]
    method = " and ".join(dict.fromkeys(fit.method for fit in fits))
    checks = worst_checks([fit.checks for fit in fits])
    if problems := [fit.problem for fit in fits if fit.problem]:
        return GroupFit(method, checks, "; ".join(problems))
    log_evidences = [fit.log_evidence for fit in fits if fit.log_evidence is not None]

    def leave_one_out() -> LeaveOneOut:
        scores = [fit.leave_one_out() for fit in fits if fit.leave_one_out]
        by_person = np.sum([score.by_person for score in scores], axis=0)
        return LeaveOneOut(by_person, sum(score.unreliable_share for score in scores))

    return GroupFit(
        method,
        checks,
        log_evidence=sum(log_evidences) if len(log_evidences) == len(fits) else None,
        centres={name: centre for fit in fits for name, centre in fit.centres.items()},
        spreads={name: spread for fit in fits for name, spread in fit.spreads.items()},
        leave_one_out=leave_one_out,
        draw_functions=[draw for fit in fits for draw in fit.draw_functions],
        sample_stats=[stats for fit in fits for stats in fit.sample_stats],
    )
