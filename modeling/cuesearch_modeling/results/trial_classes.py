"""Which strategy was at work on each trial: take-the-best, a weighted order, or the weighted sum?

These are the latent classes of Search and Stop, or of Search Only. Their averages are the shares in
Figures 4 and 5 of van Ravenzwaaij et al. (2014).
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.inference.likelihood import TINY_PROBABILITY, Observation, ParameterValues, Tensor
from cuesearch_modeling.models.choices import SearchAndStop
from cuesearch_modeling.models.fit import GridFit, Model, NotApplicableError, probability_with_errors
from cuesearch_modeling.models.order import WeightedOrder
from cuesearch_modeling.models.stopping import StopMixed
from cuesearch_modeling.results.frames import (
    Progress,
    ResultRow,
    identity_columns,
    results_frame,
    weights_note,
)
from cuesearch_modeling.results.unidentified import share_dividing_parameters, unidentified_shares
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.cue_arrays import Array

LATENT_CLASSES = ("ttb", "weighted", "wadd")


class _MixtureVariant(NamedTuple):
    """Whether a mixture sees the clicks, and whether one reason decides on every trial."""

    from_clicks: bool
    search_only: bool


_MIXTURES = {
    "search-and-stop": _MixtureVariant(from_clicks=False, search_only=False),
    "search-only": _MixtureVariant(from_clicks=False, search_only=True),
    "stop:mixed": _MixtureVariant(from_clicks=True, search_only=False),
    "stop:first": _MixtureVariant(from_clicks=True, search_only=True),
}


def default_mixture_name(task: Task, *, clicks: bool = True) -> str:
    """Return the name of the mixture that suits a task. It uses any clicks, unless `clicks` is false.

    `stop:mixed` and `stop:first` go together with `order:weighted`.
    """
    wanted = _MixtureVariant(clicks and task.has_clicks, search_only=task.stopping is Stopping.FORCED)
    return next(name for name, variant in _MIXTURES.items() if variant == wanted)


def class_probabilities(person: Participant, model: str | None = None, gamma: float | None = None) -> Array:
    """Return the posterior of each trial's latent class given all the trials, shape (trial, class).

    `model` names the mixture. By default it is the one that suits the task.
    """
    task = person.task
    variant = _MIXTURES.get(default_mixture_name(task) if model is None else model)
    if variant is None or (variant.from_clicks and not task.has_clicks):
        raise CuesearchError(
            "Trials have latent classes under search-and-stop and search-only and, with clicks, under "
            "stop:mixed and stop:first."
        )
    if variant.from_clicks:
        probabilities = _classes_from_clicks(person, gamma, search_only=variant.search_only)
    else:
        probabilities = _classes_from_choices(person, gamma, search_only=variant.search_only)
    if not task.cues.has_validities:  # the only order is then take-the-best's
        ttb, weighted = LATENT_CLASSES.index("ttb"), LATENT_CLASSES.index("weighted")
        probabilities[:, ttb] += probabilities[:, weighted]
        probabilities[:, weighted] = 0
    return probabilities


def _classes_from_choices(person: Participant, gamma: float | None, *, search_only: bool) -> Array:
    """Return the posterior of each trial's class from the choices alone, shape (trial, class)."""
    model = SearchAndStop(person.task, gamma, search_only=search_only)

    def joint(values: ParameterValues, observation: Observation | None) -> list[Tensor]:
        shares = model.class_shares(values)
        if observation is None:
            return list(shares)
        *by_class, by_chance = observation
        return [
            share * probability_with_errors(values["gamma"], by_rule, by_chance)
            for share, by_rule in zip(shares, by_class, strict=True)
        ]

    return _responsibilities(person, model, joint)


def _classes_from_clicks(person: Participant, gamma: float | None, *, search_only: bool) -> Array:
    """Return the classes from a trial's order and its stopping rule, which are independent."""
    order_model = WeightedOrder(person.task)
    stop_model = StopMixed(person.task, gamma, phi_a=1.0 if search_only else None)

    def order_joint(values: ParameterValues, observation: Observation | None) -> list[Tensor]:
        by_validity = weighted = 1.0
        if observation is not None:
            by_validity, weighted = order_model.class_likelihoods(values["order_slip"], observation)
        return [values["phi_w"] * by_validity, (1 - values["phi_w"]) * weighted]

    def stop_joint(values: ParameterValues, observation: Observation | None) -> list[Tensor]:
        assert observation is not None, "every trial is an observation of stopping"
        under_first, under_all = stop_model.class_likelihoods(values, observation)
        return [values["phi_a"] * under_first, (1 - values["phi_a"]) * under_all]

    orders = _responsibilities(person, order_model, order_joint)  # by validity, and by a weighted order
    stops = _responsibilities(person, stop_model, stop_joint)
    one_reason, all_cues = stops[:, :1], stops[:, 1:]
    return np.hstack([orders * one_reason, all_cues])


def _responsibilities(
    person: Participant, model: Model, joint: Callable[[ParameterValues, Observation | None], list[Tensor]]
) -> Array:
    """Return the posterior mean of p(class | the trial's observation, parameters), shape (trial, class).

    The model has at most one observation a trial. `joint` gives p(class, observation | parameters) for each
    class, and is given None for a trial that has no observation.
    """
    observations = [next(iter(model.observations(trial)), None) for trial in person.trials]
    fit = GridFit(model)
    fit.updater.add(observation for observation in observations if observation is not None)
    posterior = fit.posterior()

    @cache
    def class_posterior(observation: Observation | None) -> list[float]:
        by_class = joint(posterior.grid.values, observation)
        total = sum(by_class) + TINY_PROBABILITY
        return [posterior.expectation(probability / total) for probability in by_class]

    return np.array([class_posterior(observation) for observation in observations])


def unidentified_share_parameters(task: Task, model: str | None = None) -> frozenset[str]:
    """Return the mixture's parameters that this task cannot inform, and that so may leave shares unknown."""
    variant = _MIXTURES[model or default_mixture_name(task)]
    try:
        if variant.from_clicks:
            unidentified = WeightedOrder(task).unidentified
            unidentified |= StopMixed(task, phi_a=1.0 if variant.search_only else None).unidentified
        else:
            unidentified = SearchAndStop(task, search_only=variant.search_only).unidentified
    except NotApplicableError:
        return frozenset({"phi_w", "phi_a"})
    return share_dividing_parameters(task, unidentified)


def class_shares(
    person: Participant, model: str | None = None, gamma: float | None = None
) -> dict[str, float]:
    """Return `share_ttb`, `share_weighted` and `share_wadd`, of the trials whose options differ.

    It is empty if there is no such trial, or if the mixture does not apply.
    """
    is_informative = [trial.is_informative for trial in person.trials]
    if not any(is_informative):
        return {}
    try:
        shares = class_probabilities(person, model, gamma)[is_informative].mean(axis=0)
    except NotApplicableError:
        return {}
    return {f"share_{name}": float(share) for name, share in zip(LATENT_CLASSES, shares, strict=True)}


def trial_classes_frame(
    study: Study, model: str | None = None, gamma: float | None = None, progress: Progress = iter
) -> pd.DataFrame:
    """Return a row for each trial, with each latent class's probability, or NaN if the design cannot tell."""
    rows: list[ResultRow] = []
    for person in progress([person for person in study.participants if person.trials]):
        model_name = model or default_mixture_name(person.task)
        try:
            probabilities = class_probabilities(person, model, gamma)
        except NotApplicableError as reason:
            raise CuesearchError(f"{model_name} has no classes for {person.id}: {reason}.") from reason
        unknown = unidentified_shares(unidentified_share_parameters(person.task, model))
        probabilities[:, [f"share_{name}" in unknown for name in LATENT_CLASSES]] = np.nan
        for trial, by_class in zip(person.trials, probabilities.tolist(), strict=True):
            rows.append(
                {
                    **identity_columns(person),
                    "trial": trial.number,
                    "item": trial.item.name,
                    "in_shares": trial.is_informative,
                    **{f"p_{name}": value for name, value in zip(LATENT_CLASSES, by_class, strict=True)},
                    "model": model_name,
                }
            )
    return results_frame(rows, study, [weights_note(study)])
