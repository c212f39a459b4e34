"""How each model's rates change with factors and covariates, and the tables that say so."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign, build_designs
from cuesearch_modeling.effects.formula import EffectsQuestion
from cuesearch_modeling.effects.model_contrasts import EffectDraws, LevelDraws, RatePredictions
from cuesearch_modeling.groups.fit import CHAINS, ProgressCallback, ignore_progress
from cuesearch_modeling.groups.hierarchy import worst_checks
from cuesearch_modeling.groups.model.components import (
    Component,
    FitKey,
    components_by_group,
    submodel_names,
    tidy_model_names,
)
from cuesearch_modeling.groups.model.members import free_parameters
from cuesearch_modeling.inference.posterior import Array
from cuesearch_modeling.inference.sampling import marginal_from_draws
from cuesearch_modeling.models.catalog import ModelOptions, tidy_name
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.fits import comparison_cautions
from cuesearch_modeling.results.frames import ResultRow, estimate_columns, weights_note
from cuesearch_shared.errors import CuesearchError, listed, quoted

if TYPE_CHECKING:
    import xarray as xr

MOSTLY_PRIOR = 0.8  # an effect's posterior SD, as a share of its prior's

_EFFECTS = ["condition", "model", "parameter", "term", "effect", "effect_low", "effect_high"]
_EFFECTS += ["probability_above_0", "minus", "scale", "people", "cannot_tell", "weights"]
_CHECKS = ["r_hat", "ess", "divergences", "problem"]
_LEVELS = ["condition", "model", "parameter", "term", "rate", "rate_low", "rate_high"]


@dataclass(frozen=True, eq=False)
class EffectsFit:
    """A fit with a `problem` did not converge, and has no draws. `weak` effects are mostly their prior."""

    checks: Mapping[str, float]
    problem: str
    effects: Sequence[EffectDraws]
    levels: Sequence[LevelDraws]
    prior_dominated: Sequence[EffectDraws]

    def without_draws(self) -> "EffectsFit":
        effects = [replace(effect, draws=None) for effect in self.effects]
        return replace(
            self, effects=effects, levels=[replace(at, draws=None) for at in self.levels], prior_dominated=[]
        )


@dataclass(frozen=True, eq=False)
class ModelEffects:
    """`fits` and `not_fitted` are keyed by condition and model. Every table has the notes in `attrs`."""

    designs: Mapping[str, EffectsDesign]
    models: tuple[str, ...]
    fits: Mapping[FitKey, EffectsFit]
    not_fitted: Mapping[FitKey, NotApplicableError]
    seed: int
    notes: tuple[str, ...]

    @cached_property
    def effects(self) -> pd.DataFrame:
        """A row for each condition, model, parameter and term."""
        rows = []
        for (condition, model), fit in self.fits.items():
            people = self.designs[condition].people
            about: ResultRow = {"condition": condition, "model": model, "people": len(people), **fit.checks}
            about["weights"] = ";".join(sorted({person.task.cues.weighting.value for person in people}))
            about |= {"problem": f"did not converge: {fit.problem}"} if fit.problem else {}
            for effect in fit.effects:
                row = about | {"parameter": effect.parameter, "term": effect.term, "scale": effect.scale}
                row |= _estimate("effect", effect.draws) | ({"minus": effect.minus} if effect.minus else {})
                if effect.draws is not None:
                    row["probability_above_0"] = float((effect.draws > 0).mean())
                elif not fit.problem:
                    row["cannot_tell"] = effect.parameter
                rows.append(row)
        return self._frame(rows, _EFFECTS + _CHECKS)

    @cached_property
    def levels(self) -> pd.DataFrame:
        """The median person's rates at each term's levels. Each variable also has a column of its name."""
        rows, names = [], [each.name for design in self.designs.values() for each in design.variables]
        for (condition, model), fit in self.fits.items():
            for level in fit.levels:
                row: ResultRow = {
                    "condition": condition,
                    **level.at,
                    "model": model,
                    "parameter": level.parameter,
                }
                row |= {"term": level.term} | _estimate("rate", level.draws)
                rows.append(row | ({"problem": f"did not converge: {fit.problem}"} if fit.problem else {}))
        return self._frame(rows, list(dict.fromkeys([*_LEVELS, *names, "problem"])))

    def arviz(self, model: str) -> "xr.DataTree":
        """One model's effects and predicted rates as ArviZ data."""
        from cuesearch_modeling.groups.draws import effects_data

        model = tidy_name(model)
        if not (fits := self._with_draws(model)):
            raise CuesearchError(f"There is no posterior for the model {quoted(model)}.")
        return effects_data(fits, self.seed, model=model, notes="\n".join(self.notes))

    def save(self, path: str | Path) -> None:
        """As netCDF: the ArviZ data of the one model that was named, or a node for each of several."""
        from cuesearch_modeling.groups.draws import save_netcdf

        nodes = {name: self.arviz(name) for name in self.models if self._with_draws(name)}
        save_netcdf(nodes, Path(path), at_root=len(self.models) == 1)

    def _with_draws(self, model: str) -> dict[str, EffectsFit]:
        fits = {condition: fit for (condition, name), fit in self.fits.items() if name == model}
        return {name: fit for name, fit in fits.items() if any(at.draws is not None for at in fit.levels)}

    def _frame(self, rows: list[ResultRow], columns: list[str]) -> pd.DataFrame:
        frame = pd.DataFrame(rows, columns=columns)
        frame.attrs["notes"] = list(self.notes)
        return frame


def analyse_effects(
    study: Study,
    models: Sequence[str],
    question: EffectsQuestion,
    options: ModelOptions | None = None,
    *,
    seed: int = 0,
    watch: ProgressCallback = ignore_progress,
) -> ModelEffects:
    """A question that these data cannot answer raises `CuesearchError` before anything is sampled."""
    options, names = options or ModelOptions(), tidy_model_names(models)
    designs, notes = build_designs(study, question)
    blocks, not_fitted = components_by_group(
        {name: each.people for name, each in designs.items()}, names, options
    )
    notes += [f"{name} is not fitted to {quoted(group)}: {why}." for (group, name), why in not_fitted.items()]
    parts = {}
    for (condition, part), own in blocks.items():
        told, seeds = (
            partial(watch, f"Effects on {part} in {condition}"),
            (seed, list(designs).index(condition)),
        )
        parts[condition, part] = [_fit(designs[condition], block, seeds, told) for block in own]
    fits = {
        (condition, name): _join([fit for part in submodel_names(name) for fit in parts[condition, part]])
        for condition, name in itertools.product(designs, names)
        if (condition, name) not in not_fitted
    }
    notes += [*_on_fits(fits), *_on_designs(designs)]
    notes += [f"gamma is fixed at {options.gamma:g}."] if options.gamma else []
    notes += [note for name in names for note in comparison_cautions(study, [name])]
    return ModelEffects(
        designs,
        names,
        fits,
        not_fitted,
        seed,
        tuple(dict.fromkeys([*study.notes, *notes, weights_note(study)])),
    )


def _fit(
    design: EffectsDesign, block: Component, seed: Sequence[int], told: Callable[[float], None]
) -> EffectsFit:
    cells = [block[cell.person_index].restricted_to(cell.trial_numbers) for cell in design.design_cells]
    shape = (CHAINS, 250, len(free_parameters(cells)), len(design.layout.mean_map))
    prior = posterior = RatePredictions(design, cells, np.random.default_rng(0).normal(size=shape))
    checks, problem = {}, ""
    if free_parameters(cells):
        told(0.0)
        from cuesearch_modeling.groups.nuts.sampler import convergence_problem, sample_hierarchy

        run = sample_hierarchy(cells, design.layout, seed, told)
        checks, problem = run.checks, convergence_problem(run.checks)
        posterior = RatePredictions(design, cells, run.coefficients)
    effects, levels = list(posterior.effects()), list(posterior.levels())
    weak = [
        now
        for now, before in zip(effects, prior.effects(), strict=True)
        if now.draws is not None and before.draws is not None
        if now.draws.std() > MOSTLY_PRIOR * before.draws.std()
    ]
    order = [effect.parameter for effect in effects]
    for found in (effects, levels, weak):
        found.sort(key=lambda each: order.index(each.parameter))
    return EffectsFit(checks, problem, effects, levels, weak)


def _join(blocks: Sequence[EffectsFit]) -> EffectsFit:
    fit = EffectsFit(
        worst_checks([block.checks for block in blocks]),
        "; ".join(block.problem for block in blocks if block.problem),
        [effect for block in blocks for effect in block.effects],
        [level for block in blocks for level in block.levels],
        [effect for block in blocks for effect in block.prior_dominated],
    )
    return fit.without_draws() if fit.problem else fit


def _estimate(name: str, draws: Array | None) -> ResultRow:
    return estimate_columns({name: None if draws is None else marginal_from_draws(draws).estimate()})


def _on_fits(fits: Mapping[FitKey, EffectsFit]) -> Iterator[str]:
    for (condition, model), fit in fits.items():
        if fit.problem:
            yield f"{model} did not converge in {quoted(condition)}, so it has no result: {fit.problem}."
        elif not fit.effects:
            yield f"{model} has no rate that could change."
        for parameter, weak in itertools.groupby(fit.prior_dominated, lambda effect: effect.parameter):
            terms = listed(effect.term for effect in weak)
            yield (
                f"In {quoted(condition)}, the data say little about the effect of {terms} "
                f"on {parameter} of {model}: the interval is nearly as wide as the prior's."
            )


def _on_designs(designs: Mapping[str, EffectsDesign]) -> Iterator[str]:
    for design in designs.values():
        if any(len(term) > 1 for term in design.terms):
            yield "An effect is the average over the levels of what it interacts with, at a covariate's mean."
        for place, each in enumerate(design.variables):
            if not each.levels:
                numbers = [float(cell.values[place]) for cell in design.design_cells]
                yield f"{quoted(each.name)} is a covariate, from {min(numbers):g} to {max(numbers):g}."
                units = "trials" if each.within else "people"
                yield f"The effect of {quoted(each.name)} is for one SD across {units}, {each.sd:.4g}."
