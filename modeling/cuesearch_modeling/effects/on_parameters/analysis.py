"""The effects on several models in each group of a study, and the tables that `group` returns for them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.attrition import unequal_losses
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.design_notes import design_notes
from cuesearch_modeling.effects.on_parameters.fit import EffectsFit, fit_component
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.effects.study_designs import StudyDesigns, build_designs
from cuesearch_modeling.effects.terms import term_name
from cuesearch_modeling.effects.trial_aspects import PRACTICE
from cuesearch_modeling.effects.verdicts import with_verdicts
from cuesearch_modeling.groups.failures import failure_notes, problem_column
from cuesearch_modeling.groups.fit import ProgressCallback, ignore_progress
from cuesearch_modeling.groups.model.components import (
    FitKey,
    components_by_group,
    submodel_names,
    tidy_model_names,
)
from cuesearch_modeling.groups.timeouts import timeout_notes
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.fits import comparison_cautions
from cuesearch_modeling.results.frames import ResultRow, estimate_columns, model_notes, set_notes
from cuesearch_modeling.results.weights_check import (
    BetterWeights,
    better_weights,
    caution_column,
    weights_cautions,
    with_caution_column,
)
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.notes import caution, explanation, omission
from cuesearch_shared.strategies.strategy import tidy_name

if TYPE_CHECKING:
    import xarray as xr

_KEY_COLUMNS = ["condition", "model", "parameter", "term"]
_EFFECT_COLUMNS = [
    *_KEY_COLUMNS,
    *["effect", "effect_low", "effect_high", "probability_above_0", "minus", "scale"],
    *["people", "cannot_tell", "weights", "r_hat", "ess", "divergences", "problem"],
    *["effect_least", "effect_most"],
]
_LEVEL_COLUMNS = [*_KEY_COLUMNS, "rate", "rate_low", "rate_high", "rate_least", "rate_most"]


@dataclass(frozen=True, eq=False)
class ModelEffects:
    """The effects of a question's terms on the parameters of some models.

    Attributes:
        designs: by condition.
        fits, not_fitted: by condition and model: the fit, or why that model does not apply there.
        notes: what belongs beside the results. Every table also has them in its `attrs`.
        better_weights: for each condition whose choices refute the weighted sum's weights, the best ones.
    """

    designs: Mapping[str, EffectsDesign]
    models: tuple[str, ...]
    fits: Mapping[FitKey, EffectsFit]
    not_fitted: Mapping[FitKey, NotApplicableError]
    seed: int
    notes: tuple[str, ...]
    better_weights: BetterWeights

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A table with a row for each condition, model, parameter and contrast."""
        rows = []
        for (condition, model), fit in self.fits.items():
            people = self.designs[condition].people
            weightings = sorted({person.task.cues.weighting.value for person in people})
            for estimate in fit.effects:
                row: ResultRow = {
                    "condition": condition,
                    "model": model,
                    "parameter": estimate.outcome,
                    "term": estimate.contrast.name,
                    **estimate_columns({"effect": estimate.effect}),
                    "scale": estimate.scale,
                    "people": len(people),
                    "weights": ";".join(weightings),
                    **fit.checks,
                    **problem_column(fit.problem),
                    **caution_column(self.better_weights, model, condition),
                }
                if estimate.contrast.reference_name:
                    row["minus"] = estimate.contrast.reference_name
                if estimate.draws is not None:
                    row["probability_above_0"] = estimate.probability_above_0
                elif not fit.problem:
                    row["cannot_tell"] = estimate.outcome
                rows.append(row)
        return self._frame(rows, _EFFECT_COLUMNS)

    @cached_property
    def levels(self) -> pd.DataFrame:
        """A table of the median person's parameters at each term's levels.

        Each variable also has a column of its name, with its level or number.
        """
        rows = []
        for (condition, model), fit in self.fits.items():
            for level in fit.levels:
                # Where names clash, the later key wins. So a variable called "condition" replaces the group's
                # name, but one called "model" or "rate" gives way to that column of the results.
                row: ResultRow = {"condition": condition, **level.point, "model": model}
                row |= {"parameter": level.outcome, "term": level.label}
                row |= caution_column(self.better_weights, model, condition)
                rows.append(row | estimate_columns({"rate": level.value}) | problem_column(fit.problem))
        variable_names = [variable.name for design in self.designs.values() for variable in design.variables]
        return self._frame(rows, [*_LEVEL_COLUMNS, *variable_names, "problem"])

    def arviz(self, model: str) -> "xr.DataTree":
        """Return the draws of one model's effects and predicted parameters as ArviZ data."""
        from cuesearch_modeling.effects.on_parameters.draws import effects_arviz_data

        model = tidy_name(model)
        fits = self._fits_with_draws(model)
        if not fits:
            raise CuesearchError(f"There is no posterior for the model {quoted(model)}.")
        return effects_arviz_data(fits, self.seed, model=model, notes="\n".join(self.notes))

    def save(self, path: str | Path) -> None:
        """Save the ArviZ data as netCDF. A single model is the file's root, and several get a node each."""
        from cuesearch_modeling.groups.draws import save_netcdf

        nodes = {model: self.arviz(model) for model in self.models if self._fits_with_draws(model)}
        save_netcdf(nodes, Path(path), at_root=len(self.models) == 1)

    def _fits_with_draws(self, model: str) -> dict[str, EffectsFit]:
        """Return those of one model's fits that have a posterior, by condition."""
        return {
            condition: fit for (condition, name), fit in self.fits.items() if name == model and fit.has_draws
        }

    def _frame(self, rows: list[ResultRow], columns: list[str]) -> pd.DataFrame:
        columns = list(dict.fromkeys(with_caution_column(columns, self.better_weights)))
        return set_notes(pd.DataFrame(rows, columns=columns), self.notes)


def analyse_effects(
    study: Study,
    models: Sequence[str],
    question: EffectsQuestion,
    options: ModelOptions | None = None,
    *,
    seed: int = 0,
    watch: ProgressCallback = ignore_progress,
) -> ModelEffects:
    """Return the effects of a question's terms on each model, in each group of the study.

    A question that these data cannot answer raises `CuesearchError` before anything is sampled.
    """
    model_names = tidy_model_names(models)
    study = with_verdicts(study.with_named_factors(), question)
    return fit_designs(study, model_names, build_designs(study, question), options, seed=seed, watch=watch)


def fit_designs(
    study: Study,
    model_names: Sequence[str],
    designs: StudyDesigns,
    options: ModelOptions | None = None,
    *,
    seed: int = 0,
    watch: ProgressCallback = ignore_progress,
) -> ModelEffects:
    """Return the effects in designs that were built for this study. The models' names must be tidy."""
    options = options or ModelOptions()
    conditions = list(designs.by_group)
    people_by_condition = {condition: design.people for condition, design in designs.by_group.items()}
    components, not_fitted = components_by_group(people_by_condition, model_names, options)

    # Several models may have the same submodel, which is sampled only once.
    submodel_fits = {}
    largest_group_size = max(map(len, people_by_condition.values()), default=0)
    for (condition, submodel), submodel_components in components.items():
        on_progress = partial(watch, f"Effects on {submodel} in {condition}")
        condition_seed = (seed, conditions.index(condition))
        design = designs.by_group[condition]
        submodel_fits[condition, submodel] = [
            fit_component(design, component, condition_seed, on_progress, largest_group_size)
            for component in submodel_components
        ]
    fits = {}
    for condition, model in itertools.product(conditions, model_names):
        if (condition, model) not in not_fitted:
            parts = [fit for submodel in submodel_names(model) for fit in submodel_fits[condition, submodel]]
            fits[condition, model] = EffectsFit.from_components(parts)

    notes = [*study.notes, *designs.notes, *_notes_on_fits(fits, not_fitted)]
    for design in designs.by_group.values():
        notes += [*design_notes(design), *_notes_on_design(design)]
        for losses in unequal_losses(design):
            notes.append(omission(f"{losses} The effects on a model's parameters allow for that."))
    notes += timeout_notes(itertools.chain.from_iterable(people_by_condition.values()))
    if options.gamma:
        notes.append(explanation(f"gamma is fixed at {options.gamma:g}."))
    for model in model_names:
        notes += comparison_cautions(study, [model])
    better = better_weights(people_by_condition, model_names)
    notes += [*weights_cautions(better), *model_notes(study)]
    distinct_notes = tuple(dict.fromkeys(notes))
    return ModelEffects(designs.by_group, tuple(model_names), fits, not_fitted, seed, distinct_notes, better)


def _notes_on_fits(
    fits: Mapping[FitKey, EffectsFit], not_fitted: Mapping[FitKey, NotApplicableError]
) -> Iterator[str]:
    """Yield notes on the models that have no result, and on effects that are mostly their prior."""
    yield from failure_notes({key: fit.problem for key, fit in fits.items()}, not_fitted)
    for (condition, model), fit in fits.items():
        if not fit.problem and not fit.effects:
            yield f"{model} has no parameter that could change."
        for parameter, estimates in itertools.groupby(fit.prior_dominated, lambda estimate: estimate.outcome):
            contrasts = listed(estimate.contrast.name for estimate in estimates)
            yield caution(
                f"In {quoted(condition)}, the data say little about the effect of {contrasts} "
                f"on {parameter} of {model}: the interval is nearly as wide as the prior's."
            )


def _notes_on_design(design: EffectsDesign) -> Iterator[str]:
    """Yield notes on how to read the effects of confounded or interacting variables, and of covariates."""
    for term in filter(design.confounded_with_practice, design.terms):
        yield caution(
            f"The effect of {term_name(term)} is confounded with {PRACTICE.words}, since everybody had the "
            "levels in the same order."
        )
    if any(len(term) > 1 for term in design.terms):
        yield explanation(
            "An effect is the average over the levels of what it interacts with, at a covariate's mean."
        )
    for variable in design.variables:
        if not variable.is_factor:
            name, numbers = quoted(variable.name), design.covariate_values(variable)
            units = "trials" if variable.within else "people"
            yield explanation(f"{name} is a covariate, from {numbers.min():g} to {numbers.max():g}.")
            yield explanation(f"The effect of {name} is for one SD across {units}, {variable.sd:.4g}.")
