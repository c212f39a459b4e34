"""Which strategy was at work on each trial: take-the-best, a weighted order, or the weighted sum?

These are the latent classes of Search and Stop, or of Search Only. Their averages are the shares in
Figures 4 and 5 of van Ravenzwaaij et al. (2014).
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.inference.likelihood import Observation, Tensor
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
from cuesearch_modeling.results.unidentified import blank_unidentified_shares, share_dividing_parameters
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.cue_arrays import Array

LATENT_CLASSES = ("ttb", "weighted", "wadd")
# For each model: whether it sees the clicks, and whether one reason decides every trial.
_MODELS = {
    "search-and-stop": (False, False),
    "search-only": (False, True),
    "stop:mixed": (True, False),
    "stop:first": (True, True),
}


def default_mixture_name(task: Task, *, clicks: bool = True) -> str:
    """The mixture that suits a task. `stop:mixed` and `stop:first` go together with `order:weighted`."""
    wanted = (clicks and task.has_clicks, task.stopping is Stopping.FORCED)
    return next(name for name, properties in _MODELS.items() if properties == wanted)


def class_probabilities(person: Participant, model: str | None = None, gamma: float | None = None) -> Array:
    """Shape (trial, class), given all the trials. Without validities the only order is take-the-best's."""
    classes = _classes(person, model, gamma)
    if not person.task.cues.has_validities:
        classes[:, 0] += classes[:, 1]
        classes[:, 1] = 0
    return classes


def _classes(person: Participant, model: str | None, gamma: float | None) -> Array:
    task = person.task
    if model is not None and (model not in _MODELS or (_MODELS[model][0] and not task.has_clicks)):
        raise CuesearchError(
            "Trials have latent classes under search-and-stop and search-only and, with clicks, under "
            "stop:mixed and stop:first."
        )
    clicks, one_reason = _MODELS[model or default_mixture_name(task)]
    if not clicks:
        mixture = SearchAndStop(task, gamma, search_only=one_reason)

        def by_choice(rates: Tensor, seen: Observation) -> list[Tensor]:
            shares = mixture.class_shares(rates)
            return [
                share * probability_with_errors(rates["gamma"], agrees, seen[-1])
                for share, agrees in zip(shares, seen[:-1], strict=True)
            ]

        return _responsibilities(person, mixture, by_choice, nothing_seen=(1.0,) * 4)
    order, stop = WeightedOrder(task), StopMixed(task, gamma, phi_a=1.0 if one_reason else None)

    def by_order(rates: Tensor, seen: Observation) -> list[Tensor]:
        by_validity, weighted = order.class_likelihoods(rates["order_slip"], seen) if seen else (1.0, 1.0)
        return [rates["phi_w"] * by_validity, (1 - rates["phi_w"]) * weighted]

    def by_stop(rates: Tensor, seen: Observation) -> list[Tensor]:
        first, every = stop.class_likelihoods(rates, seen)
        return [rates["phi_a"] * first, (1 - rates["phi_a"]) * every]

    orders, stops = _responsibilities(person, order, by_order), _responsibilities(person, stop, by_stop)
    return np.hstack([orders * stops[:, :1], stops[:, 1:]])


def _responsibilities(
    person: Participant,
    model: Model,
    joint: Callable[[Tensor, Observation], list[Tensor]],
    nothing_seen: Observation = (),
) -> Array:
    """`joint` gives the probability of each class together with the observation."""
    fit, by_trial = GridFit(model), [tuple(model.observations(trial)) for trial in person.trials]
    fit.updater.add(seen for own in by_trial for seen in own)
    posterior = fit.posterior()

    @cache
    def of_observation(seen: Observation) -> list[float]:
        parts = joint(posterior.grid.values, seen)
        total = sum(parts) + 1e-300
        return [posterior.expectation(part / total) for part in parts]

    return np.array([of_observation(own[0] if own else nothing_seen) for own in by_trial])


def unidentified_share_parameters(task: Task, model: str | None = None) -> frozenset[str]:
    """Those that leave shares unknown."""
    clicks, one_reason = _MODELS[model or default_mixture_name(task)]
    try:
        if clicks:
            untold = WeightedOrder(task).unidentified
            untold |= StopMixed(task, phi_a=1.0 if one_reason else None).unidentified
        else:
            untold = SearchAndStop(task, search_only=one_reason).unidentified
    except NotApplicableError:
        return frozenset({"phi_w", "phi_a"})
    return share_dividing_parameters(task, untold)


def class_shares(
    person: Participant, model: str | None = None, gamma: float | None = None
) -> dict[str, float]:
    """`share_ttb`, `share_weighted` and `share_wadd` of the trials whose options differ, if any."""
    telling = [trial.is_informative for trial in person.trials]
    if not any(telling):
        return {}
    try:
        shares = class_probabilities(person, model, gamma)[telling].mean(axis=0)
    except NotApplicableError:
        return {}
    return {f"share_{name}": float(share) for name, share in zip(LATENT_CLASSES, shares, strict=True)}


def trial_classes_frame(
    study: Study, model: str | None = None, gamma: float | None = None, progress: Progress = iter
) -> pd.DataFrame:
    rows: list[ResultRow] = []
    for person in progress([person for person in study.participants if person.trials]):
        try:
            classes = class_probabilities(person, model, gamma)
        except NotApplicableError as reason:
            raise CuesearchError(
                f"{model or default_mixture_name(person.task)} has no classes for {person.id}: {reason}."
            ) from reason
        told = blank_unidentified_shares(
            {f"share_{name}": 1.0 for name in LATENT_CLASSES},
            unidentified_share_parameters(person.task, model),
        )
        classes = classes * list(told.values())
        for trial, row in zip(person.trials, classes.tolist(), strict=True):
            rows.append(
                {
                    **identity_columns(person),
                    "trial": trial.number,
                    "item": trial.item.name,
                    "in_shares": trial.is_informative,
                    **{
                        f"p_{name}": probability
                        for name, probability in zip(LATENT_CLASSES, row, strict=True)
                    },
                    "model": model or default_mixture_name(person.task),
                }
            )
    return results_frame(rows, study, [weights_note(study)])
