"""The hierarchical fit of one design's effects on one model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.estimates import EffectEstimate, LevelEstimate
from cuesearch_modeling.effects.on_parameters.predictions import ParameterPredictions
from cuesearch_modeling.effects.terms import column_count
from cuesearch_modeling.groups.fit import CHAINS
from cuesearch_modeling.groups.hierarchy import worst_checks
from cuesearch_modeling.groups.model.components import Component
from cuesearch_modeling.groups.model.layout import HierarchyLayout
from cuesearch_modeling.groups.model.members import free_parameters

# An effect is mostly its prior if its posterior SD is above this share of its prior's.
PRIOR_DOMINATED_SD_RATIO = 0.8
_PRIOR_DRAWS_PER_CHAIN = 250


@dataclass(frozen=True, eq=False)
class EffectsFit:
    """The effects on a model's parameters in one group.

    Attributes:
        checks: the sampler's convergence checks, by name.
        problem: why the fit did not converge, or "" if it did. With a problem, no estimate has a value.
        levels: the median person's parameters at the levels of each term.
        prior_dominated: those of the `effects` about which the data say little.
        other_pairs: the estimates between levels other than the reference. Only conclusions use them.
    """

    checks: Mapping[str, float]
    problem: str
    effects: Sequence[EffectEstimate]
    levels: Sequence[LevelEstimate]
    prior_dominated: Sequence[EffectEstimate]
    other_pairs: Sequence[EffectEstimate] = ()

    @classmethod
    def from_components(cls, fits: Sequence["EffectsFit"]) -> "EffectsFit":
        """Return a model's fit from those of its components. It has a result only if all converged."""
        checks = worst_checks([fit.checks for fit in fits])
        problem = "; ".join(fit.problem for fit in fits if fit.problem)
        effects = [estimate for fit in fits for estimate in fit.effects]
        levels = [estimate for fit in fits for estimate in fit.levels]
        prior_dominated = [estimate for fit in fits for estimate in fit.prior_dominated]
        other_pairs = [estimate for fit in fits for estimate in fit.other_pairs]
        if problem:
            effects = [replace(estimate, effect=None, p_value=1.0, draws=None) for estimate in effects]
            levels = [replace(estimate, value=None, draws=None) for estimate in levels]
            prior_dominated, other_pairs = [], []
        return cls(checks, problem, effects, levels, prior_dominated, other_pairs)

    @property
    def has_draws(self) -> bool:
        return any(level.draws is not None for level in self.levels)


def fit_component(
    design: EffectsDesign,
    component: Component,
    seed: Sequence[int],
    on_progress: Callable[[float], None],
    largest_group_size: int,
) -> EffectsFit:
    """Sample the effects on one component of a model, which has a member for each of the design's people.

    The other arguments are those of `sample_hierarchy`.
    """
    members = [
        component[group.person_index].restricted_to([trial.number for trial in group.trials])
        for group in design.trial_groups
    ]
    layout = hierarchy_layout(design)
    parameter_count = len(free_parameters(members))
    design_column_count = len(layout.mean_map)
    prior_shape = (CHAINS, _PRIOR_DRAWS_PER_CHAIN, parameter_count, design_column_count)
    # Every coefficient has the prior N(0, 1).
    prior = ParameterPredictions(design, members, np.random.default_rng(0).normal(size=prior_shape))
    if parameter_count:
        on_progress(0.0)
        # PyMC takes seconds to load.
        from cuesearch_modeling.groups.nuts.sampler import convergence_problem, sample_hierarchy

        run = sample_hierarchy(members, layout, seed, on_progress, largest_group_size)
        checks, problem = run.checks, convergence_problem(run.checks)
        posterior = ParameterPredictions(design, members, run.coefficients, run.personal_coefficients)
    else:  # the data inform no parameter, so there is nothing to sample
        checks, problem, posterior = {}, "", prior
    effects = posterior.effects()
    prior_dominated = [
        estimate
        for estimate, prior_estimate in zip(effects, prior.effects(), strict=True)
        if _is_prior_dominated(estimate, prior_estimate)
    ]
    return EffectsFit(checks, problem, effects, posterior.levels(), prior_dominated, posterior.other_pairs())


def _is_prior_dominated(posterior: EffectEstimate, prior: EffectEstimate) -> bool:
    if posterior.draws is None or prior.draws is None:
        return False
    return bool(posterior.draws.std() > PRIOR_DOMINATED_SD_RATIO * prior.draws.std())


def hierarchy_layout(design: EffectsDesign) -> HierarchyLayout:
    """Return the design as the arrays of a hierarchical regression, whose rows are the trial groups."""
    personal_terms = design.personal_terms
    column_counts = [column_count(term) for term in personal_terms]
    return HierarchyLayout(
        person_index=np.array([group.person_index for group in design.trial_groups]),
        personal_columns=design.personal_matrix([group.point for group in design.trial_groups]).T,
        personal_term_index=np.repeat(np.arange(len(personal_terms)), column_counts),
        mean_map=np.ascontiguousarray(design.personal_means().T),
    )
