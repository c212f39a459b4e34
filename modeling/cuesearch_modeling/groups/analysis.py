"""Several models fitted to each group of a study, and the tables that compare them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.groups.comparison import compare_fits, marginal_difference
from cuesearch_modeling.groups.fit import FitMethod, GroupFit, ProgressCallback, ignore_progress
from cuesearch_modeling.groups.hierarchy import fit_group, join_fits
from cuesearch_modeling.groups.model.components import (
    FitKey,
    NoHierarchyError,
    components_by_group,
    submodel_names,
    tidy_model_names,
)
from cuesearch_modeling.groups.shares import inseparable_models, people_shares
from cuesearch_modeling.models.catalog import ModelOptions, fit_model, model_family, tidy_name
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.fits import comparison_cautions
from cuesearch_modeling.results.frames import ResultRow, estimate_columns, weights_note
from cuesearch_shared.errors import CuesearchError, quoted

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False)
class GroupAnalysis:
    """`fits` and `not_fitted` are keyed by condition and model. Every table has its notes in `attrs`."""

    groups: Mapping[str, Sequence[Participant]]
    models: tuple[str, ...]
    options: ModelOptions
    fits: Mapping[FitKey, GroupFit]
    not_fitted: Mapping[FitKey, NotApplicableError]
    seed: int
    notes: tuple[str, ...]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each condition and model: evidence, cross-validation, and the group's parameters."""
        rows = {key: self._row(*key) for key in itertools.product(self.groups, self.models)}
        notes: list[str] = []
        for condition, rivals in self._rivals():
            compared, doubts = compare_fits({model: self.fits.get((condition, model)) for model in rivals})
            notes += [f"In {quoted(condition)}, {doubt}." for doubt in doubts]
            for model, columns in compared.items():
                rows[condition, model] |= columns
        frame = pd.DataFrame(rows.values())
        first = ["condition", "model", "people", "log_evidence", "probability"]
        first += frame.filter(regex="^elpd").columns.tolist()
        last = [
            "cannot_tell",
            "weights",
            "method",
            "log_evidence_error",
            "r_hat",
            "ess",
            "divergences",
            "problem",
        ]
        middle = [name for name in frame if name not in {*first, *last}]
        return self._noted(frame.reindex(columns=[*first, *middle, *last]), *notes)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """For each parameter and pair of conditions, the centre in `condition` minus that in `minus`."""
        rows = []
        for model, (one, other) in itertools.product(self.models, itertools.combinations(self.groups, 2)):
            same_kind = self.groups[one][0].kind is self.groups[other][0].kind  # never real minus simulated
            if same_kind and (one, model) in self.fits and (other, model) in self.fits:
                theirs = self.fits[other, model].centres
                for name, ours in self.fits[one, model].centres.items():
                    if ours is not None and (their := theirs.get(name)) is not None:
                        rows.append((model, name, one, other, *marginal_difference(ours, their)))
        columns = ["difference", "difference_low", "difference_high", "probability_above_0"]
        return self._noted(pd.DataFrame(rows, columns=["model", "parameter", "condition", "minus", *columns]))

    @cached_property
    def shares(self) -> pd.DataFrame:
        """The share of people who follow each model throughout, among models that explain the same data."""
        rows: list[ResultRow] = []
        notes = []
        for condition, rivals in self._rivals():
            if len(rivals) == 1:
                continue
            people = self.groups[condition]
            evidence = [[self._own_log_evidence(model, person) for model in rivals] for person in people]
            if untold := inseparable_models(rivals, evidence):
                notes.append(
                    f"In {quoted(condition)}, these data cannot tell the shares of people who follow "
                    f"{', '.join(untold)}: each explains everyone exactly as another does."
                )
            for model, share in people_shares(rivals, evidence).items():
                row: ResultRow = {"condition": condition, "model": model, "people": len(people)}
                rows.append(row | estimate_columns({"share": None if model in untold else share}))
        columns = ["condition", "model", "people", "share", "share_low", "share_high"]
        return self._noted(pd.DataFrame(rows, columns=columns), *notes)

    def arviz(self, model: str) -> "xr.DataTree":
        """One model's posterior draws as ArviZ data. Conditions that have no result are left out."""
        from cuesearch_modeling.groups.draws import arviz_data

        model = tidy_name(model)
        if not (fits := self._with_draws(model)):
            raise CuesearchError(f"There is no posterior for the model {quoted(model)}.")
        weights = ";".join(dict.fromkeys(self.table["weights"]))
        return arviz_data(fits, self.seed, model=model, weights=weights, notes="\n".join(self.notes))

    def save(self, path: str | Path) -> None:
        """As netCDF: the ArviZ data of the one model that was named, or a node for each of several."""
        from cuesearch_modeling.groups.draws import save_netcdf

        nodes = {name: self.arviz(name) for name in self.models if self._with_draws(name)}
        save_netcdf(nodes, Path(path), at_root=len(self.models) == 1)

    def _with_draws(self, model: str) -> dict[str, GroupFit]:
        return {
            key[0]: fit for key, fit in self.fits.items() if key[1] == model and any(fit.centres.values())
        }

    def _own_log_evidence(self, model: str, person: Participant) -> float:
        return sum(
            fit_model(block, person, self.options).posterior().log_evidence for block in submodel_names(model)
        )

    def _rivals(self) -> Iterator[tuple[str, list[str]]]:
        """In each condition, the sets of models that explain the same data and that apply to them."""
        for condition in self.groups:
            rivals: dict[tuple[str, ...], list[str]] = {}
            for model in self.models:
                reason = self.not_fitted.get((condition, model))
                if reason is None or isinstance(reason, NoHierarchyError):
                    rivals.setdefault(tuple(map(model_family, submodel_names(model))), []).append(model)
            yield from ((condition, models) for models in rivals.values())

    def _row(self, condition: str, model: str) -> ResultRow:
        people = self.groups[condition]
        weights = ";".join(sorted({person.task.cues.weighting.value for person in people}))
        row: ResultRow = {"condition": condition, "model": model, "people": len(people), "weights": weights}
        row |= {} if self.options.gamma is None else {"gamma_fixed": self.options.gamma}
        fit = self.fits.get((condition, model))
        if fit is None:
            return row | {"problem": f"not fitted: {self.not_fitted[condition, model]}"}
        row |= {"method": fit.method, **fit.checks}
        if fit.problem:
            return row | {"problem": f"did not converge: {fit.problem}"}
        row |= estimate_columns(
            {name: centre.estimate() if centre else None for name, centre in fit.centres.items()}
        )
        row |= estimate_columns({f"{name}_sigma": spread.estimate() for name, spread in fit.spreads.items()})
        if untold := [name for name, centre in fit.centres.items() if centre is None]:
            row["cannot_tell"] = ";".join(untold)
        return row if fit.log_evidence is None else row | {"log_evidence": fit.log_evidence}

    def _noted(self, frame: pd.DataFrame, *notes: str) -> pd.DataFrame:
        frame.attrs["notes"] = [*self.notes, *notes]
        return frame


def analyse_groups(
    study: Study,
    models: Sequence[str],
    options: ModelOptions | None = None,
    *,
    method: FitMethod = FitMethod.AUTO,
    seed: int = 0,
    on_progress: ProgressCallback = ignore_progress,
) -> GroupAnalysis:
    """Fit every model to every group. `seed` and `watch` are for the fits that PyMC samples."""
    options, groups, names = options or ModelOptions(), study.groups(), tidy_model_names(models)
    if not groups:
        raise CuesearchError("\n".join(["Nobody is left to form a group.", *study.notes]))
    blocks, not_fitted = components_by_group(groups, names, options)
    parts = {}
    for (condition, part), own in blocks.items():
        told, seeds = (
            partial(on_progress, f"Sampling {part} in {condition}"),
            (seed, list(groups).index(condition)),
        )
        parts[condition, part] = [fit_group(block, method, seeds, told) for block in own]
    fits = {
        (condition, name): join_fits([fit for part in submodel_names(name) for fit in parts[condition, part]])
        for condition, name in itertools.product(groups, names)
        if (condition, name) not in not_fitted
    }
    notes = (
        *study.notes,
        *_failures(fits, not_fitted),
        *([f"gamma is fixed at {options.gamma:g}."] if options.gamma else []),
        *comparison_cautions(study, names),
        weights_note(study),
    )
    return GroupAnalysis(groups, names, options, fits, not_fitted, seed, notes)


def _failures(
    fits: Mapping[FitKey, GroupFit], not_fitted: Mapping[FitKey, NotApplicableError]
) -> Iterator[str]:
    for (condition, model), reason in not_fitted.items():
        yield f"{model} is not fitted to {quoted(condition)}: {reason}."
    for (condition, model), fit in fits.items():
        if fit.problem:
            yield f"{model} did not converge in {quoted(condition)}, so it has no result: {fit.problem}."
