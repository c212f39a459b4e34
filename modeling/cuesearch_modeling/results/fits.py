"""Each participant's posteriors and evidence under the models that were asked for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cuesearch_modeling.data.conduct import timeout_warnings
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.inference.posterior import probabilities_from_logs
from cuesearch_modeling.models.catalog import (
    STRATEGY_MODELS,
    ModelOptions,
    fit_model,
    model_family,
    tidy_name,
)
from cuesearch_modeling.models.fit import Fit, ModelFit, NotApplicableError
from cuesearch_modeling.models.personal_order import PersonalOrderFit
from cuesearch_modeling.models.tools import choice_probabilities, require_applicable
from cuesearch_modeling.results.frames import (
    LEVELS_KEY,
    Progress,
    ResultRow,
    estimate_columns,
    grouping_columns,
    identity_columns,
    results_frame,
    weights_note,
    with_level_columns,
    without_level_columns,
)
from cuesearch_modeling.results.unidentified import (
    blank_unidentified_shares,
    share_dividing_parameters,
    unidentified_parameters,
)
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Stopping

_LAST = ("cannot_tell", "trials", "weights", "condition", "kind", "protocol", "excluded")
_PREDICTIVE_DRAWS = 400
# The predictive check groups trials by these, so that a new strategy moves no model's p-value.
_GROUPED_BY = ("ttb", "ttb-d", "ttb-weighted", "tally", "wadd", "guess")
CHOICES_UNDER_A_DEADLINE = (
    "Models of choices leave those out, and so find too little of the slow strategies, which stop:mixed "
    "sees in the clicks."
)
_PRIORS_TRIED = (0.5, 1.0, 2.0, 4.0)


def fit_frame(
    study: Study,
    models: Sequence[str],
    options: ModelOptions,
    *,
    check: bool = False,
    progress: Progress = iter,
) -> pd.DataFrame:
    """A row for each participant and model. `check` adds posterior predictive checks of the choices."""
    names = list(dict.fromkeys(map(tidy_name, models)))
    if not names:
        raise CuesearchError("Name at least one model, such as search-and-stop.")
    rows: list[ResultRow] = []
    left_out: dict[tuple[str, str], list[str]] = defaultdict(list)
    for person in progress(study.participants):
        fits = {}
        for name in names:
            try:
                fits[name] = fit_model(name, person, options)
            except NotApplicableError as reason:
                left_out[name, str(reason)].append(person.display_name)
        rows += _rows(person, fits, check)
    notes = [
        f"{name} is left out{'' if len(ids) == len(study.participants) else ' for ' + ', '.join(ids)}: {why}."
        for (name, why), ids in left_out.items()
    ]
    if not rows:
        raise CuesearchError("\n".join(notes))
    if untold := dict.fromkeys(rate for row in rows for rate in str(row["cannot_tell"]).split(";") if rate):
        notes.append(f"This design cannot tell {', '.join(untold)}: see the column cannot_tell.")
    return results_frame(
        rows, study, [*notes, *comparison_cautions(study, names), weights_note(study)], _LAST
    )


def _rows(person: Participant, fits: dict[str, Fit[Any]], check: bool) -> Iterator[ResultRow]:
    for name, fit in fits.items():
        posterior = fit.posterior()
        estimates = fit.estimates()
        untold = unidentified_parameters(person, fit, estimates)
        rivals = [other for other in fits if model_family(other) == model_family(name)]
        among_rivals = probabilities_from_logs([fits[other].posterior().log_evidence for other in rivals])
        yield {
            **identity_columns(person),
            "model": name,
            "log_evidence": posterior.log_evidence,
            **({"log_evidence_error": posterior.log_evidence_error} if posterior.log_evidence_error else {}),
            "probability": float(among_rivals[rivals.index(name)]),
            **estimate_columns({rate: None if rate in untold else each for rate, each in estimates.items()}),
            **blank_unidentified_shares(
                fit.details() if person.trials else {}, share_dividing_parameters(person.task, untold)
            ),
            **(
                _predictive(person, fit)
                if check and isinstance(fit, ModelFit) and model_family(name) == "choices"
                else {}
            ),
            "cannot_tell": ";".join(sorted(untold)),
            "trials": len(person.trials),
            "weights": person.task.cues.weighting.value,
            **grouping_columns(person),
        }


def _predictive(person: Participant, fit: ModelFit[Any]) -> ResultRow:
    """How many of the choices a replication would match, and whether the misses are where it expects them."""
    from cuesearch_modeling.models.predictive_check import predictive_p  # SciPy takes longer than a whole fit

    if not fit.updater.counts:
        return {}
    rates = fit.posterior().draws(_PREDICTIVE_DRAWS)
    task, trials = person.task, [trial for trial in person.trials if trial.choice is not None]
    by_option = []
    for side in trials[0].item.sides:
        seen = [each for trial in trials for each in fit.model.observations(replace(trial, choice=side))]
        by_option.append(fit.model.probability(rates, list(np.array(seen).T)))
    by_rules = []
    for strategy in (STRATEGY_MODELS[name] for name in _GROUPED_BY):
        with suppress(NotApplicableError):
            require_applicable(task, strategy)
            by_rules.append([choice_probabilities(strategy, task, trial) for trial in trials])
    by_model, chosen = np.stack(by_option, axis=-1), np.array([trial.choice_index for trial in trials])
    return {
        "predictive_match": float(by_model[:, np.arange(len(trials)), chosen].mean()),
        "predictive_p": predictive_p(np.array(by_rules), by_model, chosen),
    }


def comparison_cautions(study: Study, names: Sequence[str]) -> Iterator[str]:
    """What could mislead about a comparison of these models."""
    if len(set(map(model_family, names))) > 1:
        yield "Choice, order and stop models explain different data. Probabilities are within each kind."
    needs_all_cues = [
        name
        for name in names
        if name == "search-and-stop"
        or any(t in STRATEGY_MODELS and not STRATEGY_MODELS[t].is_one_reason for t in name.split("+"))
    ]
    if needs_all_cues and any(person.task.stopping is Stopping.FORCED for person in study.participants):
        yield f"Under forced stopping nobody saw the cues that these need: {', '.join(needs_all_cues)}."
    tasks, kinds = [person.task for person in study.participants], set(map(model_family, names))
    if any(":" not in name for name in names):  # the clicks: models of a group have no family of their own
        yield from timeout_warnings(study.participants, CHOICES_UNDER_A_DEADLINE)
    if "choices" in kinds and any(task.stopping is Stopping.FORCED and task.n_options > 2 for task in tasks):
        yield "Where a forced stop leaves options tied, models of choices go on to cues that nobody saw."
    if any(":" in name for name in names) and any(task.is_cell_board for task in tasks):
        yield "Order and stop models count a cue when its last cell opens. `classify` reads every cell."


def sensitivity_frame(
    study: Study, models: Sequence[str], options: ModelOptions, progress: Progress = iter
) -> pd.DataFrame:
    """Each model's probability under Dirichlet priors on the shares that favour pure use, or even mixing."""
    if not any("+" in name for name in models):
        raise CuesearchError("The prior on the shares matters only to a toolbox, such as ttb+wadd.")
    base = without_level_columns(fit_frame(study, models, options, progress=progress))
    frame = base[
        [name for name in ("participant", LEVELS_KEY, "model", "probability") if name in base]
    ].copy()
    for alpha in _PRIORS_TRIED:
        other = fit_frame(study, models, replace(options, share_prior=(alpha,)), progress=progress)
        frame[f"prior_{alpha:g}"] = without_level_columns(other)["probability"]
    keys = [frame[name].map(str) for name in ("participant", LEVELS_KEY) if name in frame]
    by_prior = frame.filter(regex="^(probability|prior_)")
    winners = by_prior.groupby([*keys, frame["model"].map(model_family)]).transform("idxmax")
    frame["best_changes"] = winners.nunique(axis=1) > 1
    frame.attrs["notes"] = base.attrs["notes"]
    return with_level_columns(frame) if LEVELS_KEY in frame else frame


def cue_ranks_frame(study: Study, model: str, options: ModelOptions) -> pd.DataFrame:
    """For `order:own` or `ttb-own`: the probability that each cue has each place in the person's order."""
    rows: list[ResultRow] = []
    for person in study.participants:
        try:
            fit = fit_model(tidy_name(model), person, options)
        except NotApplicableError as reason:
            raise CuesearchError(f"{model} cannot be fitted: {reason}.") from reason
        if not isinstance(fit, PersonalOrderFit):
            raise CuesearchError("Only order:own and ttb-own have an order of the person's own.")
        ranks = fit.rank_probabilities()
        for place, cue in enumerate(fit.most_probable_order()[0], start=1):
            row: ResultRow = {
                **identity_columns(person),
                "model": tidy_name(model),
                "cue": person.task.cues.names[cue],
            }
            rows.append(row | {"place": place} | {f"rank_{n}": p for n, p in enumerate(ranks[cue], start=1)})
    return results_frame(rows, study)
