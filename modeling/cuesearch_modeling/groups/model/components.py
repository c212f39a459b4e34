"""From a model's name to its blocks, which share no rate and explain different data, and their members."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.groups.model.levels import CriterionLikelihood, CriterionMember
from cuesearch_modeling.groups.model.log_ratios import LogRatioMixture
from cuesearch_modeling.groups.model.members import GroupMember
from cuesearch_modeling.inference.likelihood import Observation
from cuesearch_modeling.models.catalog import ModelOptions, make_model, tidy_name
from cuesearch_modeling.models.fit import Fit, Model, NotApplicableError
from cuesearch_modeling.models.stop_criterion import CriterionFit
from cuesearch_modeling.models.toolbox import Toolbox
from cuesearch_shared.errors import CuesearchError, did_you_mean, listed, quoted

CLICK_MODELS = {
    "clicks:search-only": ("order:weighted", "stop:first"),
    "clicks:search-and-stop": ("order:weighted", "stop:mixed"),
}

type Component = Sequence[GroupMember]
type FitKey = tuple[str, str]  # a condition and a model


class NoHierarchyError(NotApplicableError):
    """The model fits each person, but has no group version."""


def tidy_model_names(models: Sequence[str]) -> tuple[str, ...]:
    if not models:
        raise CuesearchError("Name at least one model.")
    return tuple(dict.fromkeys(map(tidy_name, models)))


def submodel_names(model: str) -> tuple[str, ...]:
    """The models of `fit` that make up a model of `group`."""
    if model.startswith("click") and ":" in model and model not in CLICK_MODELS:
        raise CuesearchError(f"There is no model {quoted(model)}. {did_you_mean(model, CLICK_MODELS)}")
    return CLICK_MODELS.get(model, (model,))


def components_by_group(
    groups: Mapping[str, Sequence[Participant]], models: Sequence[str], options: ModelOptions
) -> tuple[dict[FitKey, list[Component]], dict[FitKey, NotApplicableError]]:
    """The blocks of the models' parts, and the models that do not apply. So no slow fit meets a bad name."""
    blocks: dict[FitKey, list[Component]] = {}
    not_fitted = {}
    for (group, people), model in product(groups.items(), models):
        new = [part for part in submodel_names(model) if (group, part) not in blocks]
        try:
            blocks |= {(group, part): model_components(part, people, options) for part in new}
        except NotApplicableError as reason:
            not_fitted[group, model] = reason
    return blocks, not_fitted


def model_components(part: str, people: Sequence[Participant], options: ModelOptions) -> list[Component]:
    """Raises `NotApplicableError` unless this model of `fit` applies to everyone."""
    models = _models(part, people, options)
    if levels := {person: fit for person, fit in models.items() if isinstance(fit, CriterionFit)}:
        return [_level_members(levels), [_member(person, fit.choice_model) for person, fit in levels.items()]]
    members = [_member(person, model) for person, model in models.items() if isinstance(model, Model)]
    if not members:
        raise NoHierarchyError("it has no group version, only a share of the people")
    return [members]


def _models(
    part: str, people: Sequence[Participant], options: ModelOptions
) -> dict[Participant, Model | Fit[Any]]:
    models, reasons = {}, {}
    for person in people:
        try:
            models[person] = make_model(part, person, options)
        except NotApplicableError as reason:
            reasons[person.id] = reason
    if not reasons:
        return models
    first = next(iter(reasons.values()))
    if not models:
        raise first
    raise NotApplicableError(f"for {listed(reasons)}, {first}")


def _member(person: Participant, model: Model) -> GroupMember:
    if isinstance(model, Toolbox) and len(model.tools) > 2:
        model = Toolbox(model.task, model.tools, LogRatioMixture(model.mixture))
    return GroupMember(person.id, model, _by_number(person, model.observations), model.unidentified)


def _level_members(fits: dict[Participant, CriterionFit]) -> Component:
    """Where people's weights differ in their sum, the threshold is a share of each person's own."""
    if len({fit.criterion.counts for fit in fits.values()}) > 1:
        raise NoHierarchyError("the people differ in their number of cues, so it has only a share of them")
    units = {round(fit.criterion.unit, 9) for fit in fits.values()}
    unit = units.pop() if len(units) == 1 else 1.0
    return [
        CriterionMember(
            person.id,
            CriterionLikelihood(fit.criterion, unit),
            _by_number(person, fit.criterion.observations),
            fit.unidentified,
        )
        for person, fit in fits.items()
    ]


def _by_number(
    person: Participant, observations: Callable[[Trial], Iterable[Observation]]
) -> dict[int, tuple[Observation, ...]]:
    return {trial.number: seen for trial in person.trials if (seen := tuple(observations(trial)))}
