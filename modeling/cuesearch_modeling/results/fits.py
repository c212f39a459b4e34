"""Each participant's posteriors and evidence under the models that were asked for."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.quality_checks import timeout_warnings
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.models.catalog import STRATEGY_MODELS, ModelOptions, fit_model, model_family
from cuesearch_modeling.models.fit import Fit, ModelFit, NotApplicableError
from cuesearch_modeling.models.personal_order import PersonalOrderFit
from cuesearch_modeling.models.predictive_check import predictive_p
from cuesearch_modeling.models.tools import choice_probabilities, require_applicable
from cuesearch_modeling.results.frames import (
    LEVELS_KEY,
    Progress,
    ResultRow,
    estimate_columns,
    frame_notes,
    grouping_columns,
    identity_columns,
    model_notes,
    results_frame,
    set_notes,
    with_level_columns,
    without_level_columns,
)
from cuesearch_modeling.results.parameter_words import parameter_meaning
from cuesearch_modeling.results.unidentified import (
    blank_unidentified_shares,
    share_dividing_parameters,
    unidentified_parameters,
)
from cuesearch_modeling.results.weights_check import (
    CAUTION_COLUMN,
    better_weights,
    caution_column,
    weights_cautions,
)
from cuesearch_shared.errors import CuesearchError, listed
from cuesearch_shared.notes import caution, explanation, omission
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.strategy import tidy_name

CHOICES_UNDER_A_DEADLINE = (
    "Models of choices leave those out, and so find too little of the slow strategies. Where there are "
    "clicks, stop:mixed sees them."
)

_LAST_COLUMNS = (
    "cannot_tell",
    "trials",
    "weights",
    "condition",
    "kind",
    "protocol",
    "excluded",
    CAUTION_COLUMN,
)
_PREDICTIVE_DRAWS = 400
# The predictive check groups trials by these, so that a new strategy moves no model's p-value.
_GROUPING_STRATEGIES = ("ttb", "ttb-d", "ttb-weighted", "tally", "wadd", "guess")
_SENSITIVITY_CONCENTRATIONS = (0.5, 1.0, 2.0, 4.0)


def fit_frame(
    study: Study,
    models: Sequence[str],
    options: ModelOptions,
    *,
    check: bool = False,
    progress: Progress = iter,
) -> pd.DataFrame:
    """Return a row for each participant and model. `check` adds predictive checks of the choices."""
    names = list(dict.fromkeys(map(tidy_name, models)))
    if not names:
        raise CuesearchError("Name at least one model, such as search-and-stop.")
    study = _without_people_with_no_trials(study)
    rows: list[ResultRow] = []
    left_out: dict[tuple[str, str], list[str]] = defaultdict(list)  # people, by model and reason
    better, groups = better_weights(study.groups(), names), study.group_names
    for person in progress(study.participants):
        fits = {}
        for name in names:
            try:
                fits[name] = fit_model(name, person, options)
            except NotApplicableError as error:
                left_out[name, str(error)].append(person.display_name)
        rows += [
            _fit_row(person, name, fits, check) | caution_column(better, name, groups[person])
            for name in fits
        ]

    notes: list[str] = []
    for (name, reason), people in left_out.items():
        for_whom = "" if len(people) == len(study.participants) else f" for {', '.join(people)}"
        notes.append(omission(f"{name} is left out{for_whom}: {reason}."))
    if not rows:
        raise CuesearchError("\n".join(notes))
    if check:
        notes += _notes_on_check(rows)
    notes += weights_cautions(better)
    notes += [*_notes_on_unidentified(rows), *comparison_cautions(study, names), *model_notes(study)]
    return results_frame(rows, study, notes, _LAST_COLUMNS)


def _without_people_with_no_trials(study: Study) -> Study:
    """Return the study without those whose fit would be the prior, and with a note that names them."""
    with_trials = tuple(person for person in study.participants if person.trials)
    if not with_trials:
        raise CuesearchError("Nobody has finished a trial, so there is nothing to fit.")
    others = [person.id for person in study.participants if not person.trials]
    notes = [omission(f"Left out, with no trials: {listed(others)}.")] if others else []
    return replace(study, participants=with_trials, notes=(*study.notes, *notes))


def _notes_on_check(rows: Sequence[ResultRow]) -> Iterator[str]:
    """Yield notes on what the predictive check's columns mean, and on the models that have no check."""
    checked = {row["model"] for row in rows if "predictive_p" in row}
    if checked:
        yield explanation(
            "predictive_match is the share of the person's choices that the fitted model would repeat. "
            "A small predictive_p means that the choices depart from the model by more than chance."
        )
    if unchecked := dict.fromkeys(str(row["model"]) for row in rows if row["model"] not in checked):
        yield omission(
            f"There is no predictive check of {', '.join(unchecked)}. "
            "The check covers the models of the choices, apart from ttb-own."
        )


def _notes_on_unidentified(rows: Sequence[ResultRow]) -> Iterator[str]:
    """Yield a note for each row's parameters that the data cannot tell."""
    for row in rows:
        for name in filter(None, str(row["cannot_tell"]).split(";")):
            meaning = parameter_meaning(str(row["model"]), name)
            yield omission(f"Where the data cannot tell {meaning} ({name}), it has no estimate.")


def _fit_row(person: Participant, model: str, fits: Mapping[str, Fit[Any]], check: bool) -> ResultRow:
    """Return the row of one of a person's `fits`. Its probability is among those of the same family."""
    fit = fits[model]
    posterior, estimates = fit.posterior(), fit.estimates()
    unidentified = unidentified_parameters(person, fit, estimates)
    family = [name for name in fits if model_family(name) == model_family(model)]
    probabilities = softmax([fits[name].posterior().log_evidence for name in family])

    row = identity_columns(person) | {"model": model, "log_evidence": posterior.log_evidence}
    if posterior.log_evidence_error:
        row["log_evidence_error"] = posterior.log_evidence_error
    row["probability"] = float(probabilities[family.index(model)])
    row |= estimate_columns({name: None if name in unidentified else estimates[name] for name in estimates})
    row |= blank_unidentified_shares(fit.details(), share_dividing_parameters(person.task, unidentified))
    if check and isinstance(fit, ModelFit) and model_family(model) == "choices":
        row |= _predictive_columns(person, fit)
    row["cannot_tell"] = ";".join(sorted(unidentified))
    row["trials"] = len(person.trials)
    row["weights"] = person.task.cues.weighting.value
    return row | grouping_columns(person)


def _predictive_columns(person: Participant, fit: ModelFit[Any]) -> ResultRow:
    """Return how many choices a replication would match, and whether the misses are where it expects them."""
    if not fit.updater.counts:  # the person made no choice
        return {}
    task, model = person.task, fit.model
    trials = [trial for trial in person.trials if trial.choice is not None]
    draws = fit.posterior().draws(_PREDICTIVE_DRAWS)
    by_option = []  # the model's probability of each option, had that been chosen on every trial
    for side in trials[0].item.sides:
        if_chosen = [replace(trial, choice=side) for trial in trials]
        observations = [observation for trial in if_chosen for observation in model.observations(trial)]
        by_option.append(model.probability(draws, list(np.array(observations).T)))
    by_model = np.stack(by_option, axis=-1)  # (draw, trial, option)

    by_strategy = []
    for name in _GROUPING_STRATEGIES:
        strategy = STRATEGY_MODELS[name]
        with suppress(NotApplicableError):
            require_applicable(task, strategy)
            by_strategy.append([choice_probabilities(strategy, task, trial) for trial in trials])
    chosen = np.array([trial.choice_index for trial in trials])
    return {
        "predictive_match": float(by_model[:, np.arange(len(trials)), chosen].mean()),
        "predictive_p": predictive_p(np.array(by_strategy), by_model, chosen),
    }


def comparison_cautions(study: Study, names: Sequence[str]) -> Iterator[str]:
    """Yield a note on each thing that could mislead about a comparison of these models."""
    families = set(map(model_family, names))
    tasks = [person.task for person in study.participants]
    forced_tasks = [task for task in tasks if task.stopping is Stopping.FORCED]
    # A group's models of clicks, `clicks:…`, have no family, but like all others of clicks they have a colon.
    click_models = [name for name in names if ":" in name]
    needing_all_cues = list(filter(_needs_all_cues, names))
    if len(families) > 1:
        yield explanation(
            "Models of the choices, of the order of search and of stopping explain different data. "
            "A model is compared only with those of its own kind."
        )
    if needing_all_cues and forced_tasks:
        yield caution(
            "Stopping was forced, so nobody saw all the cues, though these models assume it: "
            f"{', '.join(needing_all_cues)}."
        )
    parts = [(task, part) for task in tasks for part in task.parts.values()]
    if "choices" in families and any(
        Stopping.FORCED is part.stopping != task.stopping for task, part in parts
    ):
        yield omission(
            "Models of choices leave out the blocks with forced stopping, where nobody could see all the "
            "cues. `--by block` fits those by themselves."
        )
    if click_models and any(task.has_clicks and not part.has_clicks for task, part in parts):
        yield omission("Models of clicks leave out the blocks that have nothing to click.")
    has_models_of_choices = len(click_models) < len(names)
    if has_models_of_choices:
        yield from timeout_warnings(study.participants, CHOICES_UNDER_A_DEADLINE)
    if "choices" in families and any(task.n_options > 2 for task in forced_tasks):
        yield caution(
            "Where a forced stop leaves options tied, models of choices go on to cues that nobody saw."
        )
    if click_models and any(task.is_cell_board for task in tasks):
        yield caution(
            "Models of clicks count a cue only once all of its cells are open, so they misread people who go "
            "option by option or skip cells. `classify` and `measures` read every cell."
        )


def _needs_all_cues(model: str) -> bool:
    """Return whether the model has a built-in strategy that does not decide by one reason."""
    strategies = [STRATEGY_MODELS[tool] for tool in model.split("+") if tool in STRATEGY_MODELS]
    return model == "search-and-stop" or any(not strategy.is_one_reason for strategy in strategies)


def sensitivity_frame(
    study: Study, models: Sequence[str], options: ModelOptions, progress: Progress = iter
) -> pd.DataFrame:
    """Return each model's probability under priors on the shares that favour pure use, or even mixing.

    The priors are symmetric Dirichlet distributions. `best_changes` says whether a person's most probable
    model of a family depends on the prior.
    """
    if not any("+" in name for name in models):
        raise CuesearchError("The prior on the shares matters only to a toolbox, such as ttb+wadd.")
    base = without_level_columns(fit_frame(study, models, options, progress=progress))
    identity = [name for name in ("participant", LEVELS_KEY) if name in base]
    frame = base[[*identity, "model", "probability"]].copy()
    for alpha in _SENSITIVITY_CONCENTRATIONS:
        refitted = fit_frame(study, models, replace(options, share_prior=(alpha,)), progress=progress)
        frame[f"prior_{alpha:g}"] = without_level_columns(refitted)["probability"]
    person_and_family = [*(frame[name].map(str) for name in identity), frame["model"].map(model_family)]
    probabilities = frame.filter(regex="^(probability|prior_)")
    best_row_by_prior = probabilities.groupby(person_and_family).transform("idxmax")
    frame["best_changes"] = best_row_by_prior.nunique(axis=1) > 1
    if CAUTION_COLUMN in base:
        frame[CAUTION_COLUMN] = base[CAUTION_COLUMN]
    set_notes(frame, frame_notes(base))
    return with_level_columns(frame) if LEVELS_KEY in frame else frame


def cue_ranks_frame(study: Study, model: str, options: ModelOptions) -> pd.DataFrame:
    """Return the probability that each cue has each rank in a person's order, for `order:own` or `ttb-own`.

    A person's rows are in their most probable order.
    """
    name, study = tidy_name(model), _without_people_with_no_trials(study)
    rows: list[ResultRow] = []
    for person in study.participants:
        try:
            fit = fit_model(name, person, options)
        except NotApplicableError as reason:
            raise CuesearchError(f"{model} cannot be fitted: {reason}.") from reason
        if not isinstance(fit, PersonalOrderFit):
            raise CuesearchError("Only order:own and ttb-own have an order of the person's own.")
        rank_probabilities = fit.rank_probabilities()
        order, _ = fit.most_probable_order()
        for rank_in_order, cue in enumerate(order, start=1):
            row = identity_columns(person)
            row |= {"model": name, "cue": person.task.cues.names[cue], "place": rank_in_order}
            for rank, probability in enumerate(rank_probabilities[cue], start=1):
                row[f"rank_{rank}"] = probability
            rows.append(row)
    return results_frame(rows, study)
