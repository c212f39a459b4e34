"""Which strategy was at work on each trial: take-the-best, a weighted order, or the weighted sum?

These are the latent classes of Search and Stop, or of Search Only. Their averages are the shares in
Figures 4 and 5 of van Ravenzwaaij et al. (2014).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.inference.likelihood import ParameterValues, Tensor
from cuesearch_modeling.models.choices import SearchAndStop
from cuesearch_modeling.models.fit import GridFit, MixtureModel, NotApplicableError
from cuesearch_modeling.models.order import WeightedOrder
from cuesearch_modeling.models.stopping import StopMixed
from cuesearch_modeling.results.unidentified import share_dividing_parameters
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.cue_arrays import Array

LATENT_CLASSES = ("ttb", "weighted", "wadd")

type Fits = Mapping[str, GridFit]  # by the model's name
_NO_FITS: Fits = {}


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


def class_probabilities(
    person: Participant, model: str | None = None, gamma: float | None = None, fits: Fits = _NO_FITS
) -> Array:
    """Return the posterior of each trial's latent class given all the trials, shape (trial, class).

    `model` names the mixture. By default it is the one that suits the task. `fits` are models that have
    already been fitted to these trials with this `gamma`. Any that is needed and not there is fitted here.
    """
    task = person.task
    model = default_mixture_name(task) if model is None else model
    variant = _MIXTURES.get(model)
    if variant is None or (variant.from_clicks and not task.has_clicks):
        raise CuesearchError(
            "Trials have latent classes under search-and-stop and search-only and, with clicks, under "
            "stop:mixed and stop:first."
        )
    if variant.from_clicks:
        order_fit = fits.get("order:weighted") or _fit(WeightedOrder(task), person)
        phi_a = 1.0 if variant.search_only else None
        stop_fit = fits.get(model) or _fit(StopMixed(task, gamma, phi_a=phi_a), person)
        # A trial's order and its stopping rule are independent.
        one_reason, all_cues = np.hsplit(_class_posteriors(stop_fit), 2)
        probabilities = np.hstack([_class_posteriors(order_fit) * one_reason, all_cues])
    else:
        fit = fits.get(model) or _fit(SearchAndStop(task, gamma, search_only=variant.search_only), person)
        probabilities = _class_posteriors(fit)
    if not task.cues.has_validities:  # the only order is then take-the-best's
        ttb, weighted = LATENT_CLASSES.index("ttb"), LATENT_CLASSES.index("weighted")
        probabilities[:, ttb] += probabilities[:, weighted]
        probabilities[:, weighted] = 0
    return probabilities


def _fit(model: MixtureModel, person: Participant) -> GridFit:
    fit = GridFit(model)
    fit.observe(*person.trials)
    return fit


def _class_posteriors(fit: GridFit) -> Array:
    """Return the posterior mean of p(class | the trial's observation, parameters), shape (trial, class).

    The model is a mixture with at most one observation a trial. A trial without one has the classes' shares.
    """
    model, posterior = fit.model, fit.posterior()
    assert isinstance(model, MixtureModel)

    def joint(values: ParameterValues, observation: Sequence[Tensor]) -> list[Tensor]:
        by_class = zip(model.class_shares(values), model.class_likelihoods(values, observation), strict=True)
        return [share * likelihood for share, likelihood in by_class]

    distinct = list(fit.updater.counts)
    rows = fit.updater.class_probabilities(joint, distinct).tolist() if distinct else []
    by_observation = dict(zip(distinct, rows, strict=True))
    shares = None
    if not all(fit.observations_by_trial):
        shares = [posterior.expectation(share) for share in model.class_shares(posterior.grid.values)]
    return np.array([by_observation[each[0]] if each else shares for each in fit.observations_by_trial])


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
    person: Participant, model: str | None = None, gamma: float | None = None, fits: Fits = _NO_FITS
) -> dict[str, float]:
    """Return `share_ttb`, `share_weighted` and `share_wadd`, of the trials whose options differ.

    It is empty if there is no such trial, or if the mixture does not apply. The arguments are those of
    `class_probabilities`.
    """
    is_informative = [trial.is_informative for trial in person.trials]
    task = person.task
    # The trials that the mixture has not seen would only repeat its estimate.
    if task.item_boards or task.has_counted_validities:
        uses_clicks = _MIXTURES[model or default_mixture_name(task)].from_clicks
        is_informative = [
            trial.is_informative
            and not task.is_forced_apart(trial)
            and (trial.searched is not None if uses_clicks else not task.is_unsettled(trial))
            for trial in person.trials
        ]
    if not any(is_informative):
        return {}
    try:
        shares = class_probabilities(person, model, gamma, fits)[is_informative].mean(axis=0)
    except NotApplicableError:
        return {}
    return {f"share_{name}": float(share) for name, share in zip(LATENT_CLASSES, shares, strict=True)}
