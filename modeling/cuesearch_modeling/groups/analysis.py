"""Several models fitted to each group of a study, and the tables that compare them."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain, combinations, product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.study_notes import describe_unequal_losses
from cuesearch_modeling.data.trial_gaps import (
    count_missing,
    missing_share,
    notes_on_unequal_counts,
    shares_missing_by_count,
)
from cuesearch_modeling.groups.comparison import (
    EVEN_QUANTILES,
    GroupParameter,
    compare_fits,
    even_quantiles,
    parameter_difference,
)
from cuesearch_modeling.groups.failures import failure_notes, problem_column
from cuesearch_modeling.groups.fit import FitMethod, GroupFit, ProgressCallback, ignore_progress
from cuesearch_modeling.groups.hierarchy import fit_component, join_fits
from cuesearch_modeling.groups.model.components import (
    Component,
    FitKey,
    NoHierarchyError,
    components_by_group,
    model_families,
    submodel_names,
    tidy_model_names,
)
from cuesearch_modeling.groups.model.parameters import reported_parameters
from cuesearch_modeling.groups.shares import inseparable_models, people_shares
from cuesearch_modeling.groups.timeouts import BoundedDraws, MemberTimeouts, timeout_notes
from cuesearch_modeling.groups.trimming import LevelTrimming, trimming_moves
from cuesearch_modeling.models.catalog import ModelOptions, fit_model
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
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.notes import caution, explanation, omission
from cuesearch_shared.strategies.strategy import tidy_name

if TYPE_CHECKING:
    import xarray as xr

_TRIMMING_DRAWS = 500  # for each chain
_FIRST_COLUMNS = ("condition", "model", "people", "log_evidence", "probability")
_LAST_COLUMNS = (
    "cannot_tell",
    "weights",
    "method",
    "log_evidence_error",
    "r_hat",
    "ess",
    "divergences",
    "problem",
)
_DIFFERENCE_COLUMNS = (
    *("difference", "difference_low", "difference_high", "probability_above_0"),
    *("difference_least", "difference_most"),
)


@dataclass(frozen=True, eq=False)
class GroupAnalysis:
    """The hierarchical fits of several models to each condition. Every table has its notes in `attrs`.

    Attributes:
        groups: the people of each condition.
        retained: by condition, the share that those are of all who began.
        components: what was fitted, by condition and submodel.
        fits: by condition and model.
        not_fitted: why a model does not apply, by condition and model.
        notes: what a reader must know beside any of the tables.
    """

    groups: Mapping[str, Sequence[Participant]]
    retained: Mapping[str, Fraction]
    models: tuple[str, ...]
    options: ModelOptions
    components: Mapping[FitKey, Sequence[Component]]
    fits: Mapping[FitKey, GroupFit]
    not_fitted: Mapping[FitKey, NotApplicableError]
    seed: int
    notes: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each condition and model: evidence, cross-validation, and the group's parameters."""
        rows = {
            (condition, model): self._fit_row(condition, model)
            | caution_column(self.better_weights, model, condition)
            for condition, model in product(self.groups, self.models)
        }
        for condition, comparison, _ in self._comparisons:
            for model, columns in comparison.items():
                rows[condition, model] |= columns
        notes = [*self.comparison_notes(self.models), *self._notes_on_missing_trials()]
        frame = pd.DataFrame(rows.values())
        first = [*_FIRST_COLUMNS, *frame.filter(regex="^elpd").columns]
        last = with_caution_column(_LAST_COLUMNS, self.better_weights)
        middle = [name for name in frame if name not in {*first, *last}]
        return self._with_notes(frame.reindex(columns=[*first, *middle, *last]), *notes)

    @cached_property
    def better_weights(self) -> BetterWeights:
        """For each condition whose choices refute the weights of the weighted sum, those that fit best."""
        return better_weights(self.groups, self.models)

    def comparison_notes(self, models: Collection[str]) -> list[str]:
        """Return the cautions on how these models compare with their rivals."""
        return [
            caution(f"In {quoted(condition)}, {warning}.")
            for condition, _, warnings in self._comparisons
            for model, warning in warnings.items()
            if model in models
        ]

    @cached_property
    def _comparisons(self) -> list[tuple[str, dict[str, ResultRow], dict[str, str]]]:
        """For each set of rival models in a condition: the condition, and what `compare_fits` returns."""
        return [
            (condition, *compare_fits({model: self.fits.get((condition, model)) for model in models}))
            for condition, models in self._comparable_models()
        ]

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The median person's parameters in each `condition`, less those in each other one, `minus`."""
        rows = []
        for model, (condition, minus) in product(self.models, combinations(self.groups, 2)):
            if self.groups[condition][0].kind is not self.groups[minus][0].kind:
                continue  # never real minus simulated
            minus_parameters = self._parameters.get((minus, model), {})
            trimmed = self._trimmed_bounds(model, condition, compared_with=minus)
            minus_trimmed = self._trimmed_bounds(model, minus, compared_with=condition)
            for name, parameter in self._parameters.get((condition, model), {}).items():
                if name in minus_parameters:
                    difference, above_0 = parameter_difference(
                        parameter, minus_parameters[name], (trimmed[name], minus_trimmed[name])
                    )
                    row: ResultRow = {
                        "model": model,
                        "parameter": name,
                        "condition": condition,
                        "minus": minus,
                    }
                    row |= estimate_columns({"difference": difference})
                    row |= caution_column(self.better_weights, model, condition, minus)
                    rows.append(row | {"probability_above_0": above_0})
        columns = ["model", "parameter", "condition", "minus", *_DIFFERENCE_COLUMNS]
        columns = with_caution_column(columns, self.better_weights)
        return self._with_notes(pd.DataFrame(rows, columns=columns), *self._notes_on_missing_trials())

    def _notes_on_missing_trials(self) -> list[str]:
        shares = list(self._shares_missing_by_count.values())
        return [*timeout_notes(chain.from_iterable(self.groups.values())), *notes_on_unequal_counts(shares)]

    def _trimmed_bounds(self, model: str, condition: str, compared_with: str) -> dict[str, BoundedDraws]:
        """Return each parameter's bounds, if a condition had lost as many of its people as another has."""
        parameters = self._parameters.get((condition, model), {})
        bounds = {name: parameter.bounds for name, parameter in parameters.items()}
        other_size = len(self.groups[compared_with])
        trimming = LevelTrimming.to_match(self.retained[condition], self.retained[compared_with], other_size)
        if bounds and trimming:
            for draw in self.fits[condition, model].draw_functions:
                draws = draw(_TRIMMING_DRAWS, np.random.default_rng(self.seed))
                for name, moves in trimming_moves(draws, trimming, EVEN_QUANTILES):
                    bounds[name] = bounds[name].moved(moves)
        return bounds

    @cached_property
    def _parameters(self) -> dict[FitKey, dict[str, GroupParameter]]:
        """The median person's parameters by condition and model, as far as the data tell them."""
        return {key: dict(self._group_parameters(*key)) for key in self.fits}

    @cached_property
    def _shares_missing_by_count(self) -> dict[Participant, float]:
        """The share of each person's trials that a table seems to lack, if conditions are compared."""
        if len(self.groups) < 2:
            return {}
        conditions = {person: name for name, people in self.groups.items() for person in people}
        counts: list[dict[Hashable, int]] = [{(): len(person.trials)} for person in conditions]
        shares = shares_missing_by_count(list(conditions), list(conditions.values()), counts)
        return {person: own[()] for person, own in zip(conditions, shares, strict=True)}

    def _group_parameters(self, condition: str, model: str) -> Iterator[tuple[str, GroupParameter]]:
        people = self.groups[condition]
        centres = {name: centre for name, centre in self.fits[condition, model].centres.items() if centre}
        means = {name: centre.mean for name, centre in centres.items()}
        missing_shares = [
            self._shares_missing_by_count.get(person)
            or missing_share(count_missing(person.trials), len(person.trials))
            for person in people
        ]
        timeouts_by_name: dict[str, MemberTimeouts] = {}
        for submodel in submodel_names(model):
            for members in self.components[condition, submodel]:
                timeouts = MemberTimeouts(
                    members, [person.trials for person in people], means, missing_shares
                )
                timeouts_by_name |= dict.fromkeys(reported_parameters(members, {}), timeouts)
        equal_weights = np.full(len(people), 1 / len(people))
        for name, centre in centres.items():
            bounds = timeouts_by_name[name].bounds(name, even_quantiles(centre), equal_weights)
            yield name, GroupParameter(centre.mean, bounds)

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The share of people who follow each model throughout, among models that explain the same data."""
        rows: list[ResultRow] = []
        notes = []
        for condition, models in self._comparable_models():
            if len(models) == 1:
                continue
            people = self.groups[condition]
            log_evidence = [
                [self._person_log_evidence(model, person) for model in models] for person in people
            ]
            inseparable = inseparable_models(models, log_evidence)
            if inseparable:
                notes.append(
                    omission(
                        f"In {quoted(condition)}, these data cannot tell the shares of people who follow "
                        f"{', '.join(inseparable)}: each explains everyone exactly as another does."
                    )
                )
            for model, share in people_shares(models, log_evidence).items():
                row: ResultRow = {"condition": condition, "model": model, "people": len(people)}
                row |= caution_column(self.better_weights, model, condition)
                rows.append(row | estimate_columns({"share": None if model in inseparable else share}))
        columns = ["condition", "model", "people", "share", "share_low", "share_high"]
        columns = with_caution_column(columns, self.better_weights)
        return self._with_notes(pd.DataFrame(rows, columns=columns), *notes)

    def arviz(self, model: str) -> "xr.DataTree":
        """Return one model's posterior draws as ArviZ data. Conditions that have no result are left out."""
        from cuesearch_modeling.groups.draws import arviz_data  # xarray is slow to import

        model = tidy_name(model)
        fits = self._fits_with_draws(model)
        if not fits:
            raise CuesearchError(f"There is no posterior for the model {quoted(model)}.")
        weights = ";".join(dict.fromkeys(self.table["weights"]))
        notes = "\n".join([*self.notes, *weights_cautions(self.better_weights)])
        return arviz_data(fits, self.seed, model=model, weights=weights, notes=notes)

    def save(self, path: str | Path) -> None:
        """Write a netCDF file: the ArviZ data of the one named model, or a node for each of several."""
        from cuesearch_modeling.groups.draws import save_netcdf

        nodes = {model: self.arviz(model) for model in self.models if self._fits_with_draws(model)}
        save_netcdf(nodes, Path(path), at_root=len(self.models) == 1)

    def _fits_with_draws(self, model: str) -> dict[str, GroupFit]:
        """Return the model's fits that estimate any parameter, by condition."""
        return {
            condition: fit
            for (condition, name), fit in self.fits.items()
            if name == model and any(fit.centres.values())
        }

    def _person_log_evidence(self, model: str, person: Participant) -> float:
        """Return the model's log evidence for one person alone, as `fit` gives it."""
        fits = (fit_model(submodel, person, self.options) for submodel in submodel_names(model))
        return sum(fit.posterior().log_evidence for fit in fits)

    def _comparable_models(self) -> Iterator[tuple[str, list[str]]]:
        """Yield a condition with each set of models that apply to its people and explain the same data."""
        for condition in self.groups:
            by_families = defaultdict(list)
            for model in self.models:
                reason = self.not_fitted.get((condition, model))
                # A model without a group version still applies to each person.
                if reason is None or isinstance(reason, NoHierarchyError):
                    by_families[model_families(model)].append(model)
            for models in by_families.values():
                yield condition, models

    def _fit_row(self, condition: str, model: str) -> ResultRow:
        """Return a row of `table`, without the columns that compare models."""
        people = self.groups[condition]
        weights = ";".join(sorted({person.task.cues.weighting.value for person in people}))
        row: ResultRow = {"condition": condition, "model": model, "people": len(people), "weights": weights}
        if self.options.gamma is not None:
            row["gamma_fixed"] = self.options.gamma
        fit = self.fits.get((condition, model))
        if fit is None:
            return row | {"problem": f"not fitted: {self.not_fitted[condition, model]}"}
        row |= {"method": fit.method, **fit.checks}
        if fit.problem:
            return row | problem_column(fit.problem)
        centres = {name: centre.estimate() if centre else None for name, centre in fit.centres.items()}
        for name, parameter in self._parameters[condition, model].items():
            if centre := centres[name]:
                low, high = parameter.bounds.interval()
                centres[name] = parameter.bounds.estimate(
                    centre.mean, min(centre.low, low), max(centre.high, high)
                )
        spreads = {f"{name}_sigma": spread.estimate() for name, spread in fit.spreads.items()}
        row |= estimate_columns(centres) | estimate_columns(spreads)
        if unidentified := [name for name, centre in centres.items() if centre is None]:
            row["cannot_tell"] = ";".join(unidentified)
        if fit.log_evidence is not None:
            row["log_evidence"] = fit.log_evidence
        return row

    def _with_notes(self, frame: pd.DataFrame, *further_notes: str) -> pd.DataFrame:
        return set_notes(frame, [*self.notes, *weights_cautions(self.better_weights), *further_notes])


def analyse_groups(
    study: Study,
    models: Sequence[str],
    options: ModelOptions | None = None,
    *,
    method: FitMethod = FitMethod.AUTO,
    seed: int = 0,
    on_progress: ProgressCallback = ignore_progress,
) -> GroupAnalysis:
    """Fit every model to every group. `seed` and `on_progress` are for the fits that PyMC samples."""
    options = options or ModelOptions()
    groups = study.groups()
    names = tidy_model_names(models)
    if not groups:
        raise CuesearchError("\n".join(["Nobody is left to form a group.", *study.notes]))
    components, not_fitted = components_by_group(groups, names, options)

    # A submodel is fitted once, even if several models have it.
    component_fits = {}
    largest_group_size = max(map(len, groups.values()))
    for (condition, submodel), submodel_components in components.items():
        condition_seed = (seed, list(groups).index(condition))
        report = partial(on_progress, f"Sampling {submodel} in {condition}")
        component_fits[condition, submodel] = [
            fit_component(members, method, condition_seed, report, largest_group_size)
            for members in submodel_components
        ]
    fits = {}
    for condition, model in product(groups, names):
        if (condition, model) not in not_fitted:
            by_submodel = [component_fits[condition, submodel] for submodel in submodel_names(model)]
            fits[condition, model] = join_fits(list(chain.from_iterable(by_submodel)))

    notes = [*study.notes, *failure_notes({key: fit.problem for key, fit in fits.items()}, not_fitted)]
    if options.gamma:
        notes.append(explanation(f"gamma is fixed at {options.gamma:g}."))
    for people in study.groups(by_condition=False).values():
        kept, lost = ([one.condition for one in some] for some in (people, study.left_out_beside(people)))
        if losses := describe_unequal_losses("condition", kept, lost):
            notes.append(omission(f"{losses} The differences between conditions allow for that."))
    notes += [*comparison_cautions(study, names), *model_notes(study)]
    retained = {
        condition: Fraction(len(people), len(people) + len(study.left_out_beside(people)))
        for condition, people in groups.items()
    }
    return GroupAnalysis(groups, retained, names, options, components, fits, not_fitted, seed, tuple(notes))
