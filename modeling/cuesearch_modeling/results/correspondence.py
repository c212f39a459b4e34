"""Tables 2 and 3 of van Ravenzwaaij et al. (2014, section 3.4), for any data.

A model that sees only choices is asked what the person chose, which cue they opened last, and how many
they opened. As in the paper, the answer uses the posterior given all trials, this one included, so it
describes fit. The `_ahead` measures use only the earlier trials, so they are predictions.

A match is the probability that a strategy, followed without error, gives the right answer, makes the
person's choice, ends on their last cue, or opens as many cues. These are the four `MEASURES`, and the
strategies are those of `SearchOutcomes`. A match is NaN where the data do not have the thing to be matched.
"""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import pandas as pd

from cuesearch_modeling.data.participant import Participant, Task, Trial
from cuesearch_modeling.data.searches import consulted_cues
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.inference.likelihood import Observation
from cuesearch_modeling.inference.quadrature import GridPosterior
from cuesearch_modeling.models.choices import SearchAndStop
from cuesearch_modeling.models.fit import GridFit, NotApplicableError
from cuesearch_modeling.models.order import cue_rankings, trial_weights
from cuesearch_modeling.models.search_outcomes import (
    TTB_BY_DISCRIMINATION,
    TTB_BY_VALIDITY,
    WEIGHTED_SUM,
    search_outcomes,
)
from cuesearch_modeling.models.tools import choice_probabilities, require_applicable
from cuesearch_modeling.results.frames import Progress, ResultRow, model_notes, results_frame
from cuesearch_shared.notes import explanation, omission
from cuesearch_shared.protocol.schema import OPTIONS, Stopping
from cuesearch_shared.strategies.argmax import argmax_shares
from cuesearch_shared.strategies.built_in import STRATEGIES, WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.counted_validities import is_next_cue_settled
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays

MEASURES = ("accuracy", "choice", "search", "stop")
_COLUMNS = (*MEASURES, "choice_ahead", "search_ahead", "stop_ahead")


def correspondence_frame(
    study: Study, *, gamma: float | None = None, by_participant: bool = False, progress: Progress = iter
) -> pd.DataFrame:
    """Return proportions for each group and model: the mean over people of each one's mean over trials."""
    group_of = {person: group for group, people in study.groups().items() for person in people}
    rows: list[ResultRow] = []
    notes: list[str] = []
    for person in progress(list(group_of)):
        for model, by_trial in _scores_by_model(person, gamma, notes):
            means = pd.DataFrame(by_trial).mean()  # of the trials that are not NaN
            row: ResultRow = {"condition": group_of[person], "participant": person.id, "model": model}
            rows.append(row | dict(zip(_COLUMNS, means, strict=True)))
    if rows and not by_participant:
        people = pd.DataFrame(rows).drop(columns="participant").groupby(["condition", "model"], sort=False)
        summary = people.mean().assign(participants=people.size()).reset_index()
        rows = [{str(key): value for key, value in row.items()} for row in summary.to_dict("records")]
    notes.append(
        explanation(
            "The columns choice, search and stop have seen the trial that they are scored on, so they "
            "flatter a model. The columns that end in _ahead are true predictions."
        )
    )
    if gamma is None:
        notes.append(
            explanation(
                "search-only and search-and-stop allow for errors, and the other models make none. "
                "--gamma 0.9999 puts them on one footing, as in the 2014 paper."
            )
        )
    return results_frame(rows, study, [*notes, *model_notes(study)])


def _scores_by_model(
    person: Participant, gamma: float | None, notes: list[str]
) -> Iterator[tuple[str, Array]]:
    """Yield the name of each row of the table, and its scores in the shape (trial, one of `_COLUMNS`).

    The trials are those with a choice and a cue that discriminates. For a model that does not apply, a note
    is appended to `notes`.
    """
    task = person.task
    n_discriminating = task.open_boards.discriminates.sum(axis=1)  # for each item
    trials = [
        trial
        for trial in person.trials
        if trial.choice is not None
        and n_discriminating[task.item_index(trial.item)]
        and task.can_fit_choice(trial)
    ]
    if any(map(task.is_forced_apart, person.trials)):
        notes.append(omission("Blocks with forced stopping are left out, since other blocks allow more."))
    if not trials:
        return
    matches = np.array([_trial_matches(task, trial) for trial in trials])  # (trial, measure, strategy)
    mixtures = ["search-only"]
    heuristics = {"ttb": TTB_BY_VALIDITY, "ttb-d": TTB_BY_DISCRIMINATION}
    if task.stopping is not Stopping.FORCED:
        mixtures.append("search-and-stop")
        heuristics["wadd"] = WEIGHTED_SUM

    for name in mixtures:
        try:
            model = SearchAndStop(task, gamma, search_only=name == "search-only")
        except NotApplicableError as reason:
            notes.append(omission(f"{name} is left out: {reason}."))
            continue
        mixture_matches = matches[:, :, TTB_BY_VALIDITY:]  # all but take-the-best by discrimination
        yield name, _mixture_scores(model, trials, mixture_matches)

    heuristic_matches = []
    for name, strategy_index in heuristics.items():
        try:
            require_applicable(task, STRATEGIES[name])
        except NotApplicableError as reason:
            notes.append(omission(f"{name} is left out: {reason}."))
            continue
        heuristic_matches.append(matches[:, :, strategy_index])
        yield name, _scores_without_learning(matches[:, :, strategy_index])
    if len(heuristic_matches) > 1:
        yield "best heuristic", _best_heuristic_scores(np.array(heuristic_matches))

    is_unknown = np.isnan(matches[:, :, 0])  # NaN for one strategy is NaN for all
    yield "chance", _scores_without_learning(np.where(is_unknown, np.nan, _chance_matches(task, trials)))

    participant_scores = np.full((len(trials), len(_COLUMNS)), np.nan)
    accuracies = [np.nan if trial.right is None else trial.right for trial in trials]
    participant_scores[:, _COLUMNS.index("accuracy")] = accuracies
    yield "participants", participant_scores


def _trial_matches(task: Task, trial: Trial) -> Array:
    """Return each strategy's probability of matching the trial on each of `MEASURES`.

    The shape is (measure, strategy). A measure is NaN if the data do not have the thing to be matched, or
    if counted validities leave open where take-the-best would end.
    """
    item, forced = trial.item, task.stopping is Stopping.FORCED
    by_weighted_sum = tuple(choice_probabilities(WEIGHTED_ADDITIVE, task, trial))
    weights = trial_weights(task.cues, item)
    outcomes = search_outcomes(task.cues, item.options, weights, by_weighted_sum, forced=forced)
    accuracy = search = stop = np.full(len(outcomes.choice), np.nan)
    if item.correct:
        accuracy = outcomes.choice[:, OPTIONS.index(item.correct)]
    n_searched = trial.n_searched
    if trial.searched is not None:
        consulted = consulted_cues(task, trial)
        n_searched = len(consulted)
        # No strategy opens nothing.
        search = outcomes.last_cue[:, consulted[-1]] if consulted else np.zeros_like(search)
    # Under forced stopping, how many cues were opened was not the person's to decide.
    if not forced and n_searched is not None and n_searched <= len(task.cues):
        stop = outcomes.depth[:, n_searched]
    if not _is_search_settled(task.cues, int(outcomes.depth[TTB_BY_VALIDITY].nonzero()[0].max())):
        search = stop = np.full(len(outcomes.choice), np.nan)
    return np.array([accuracy, outcomes.choice[:, trial.choice_index], search, stop])


def _is_search_settled(cues: CueArrays, depth: int) -> bool:
    """Return whether it is settled which cues a search by validity opens, down to this depth."""
    return all(is_next_cue_settled(cues, frozenset(cues.by_validity[:n_open])) for n_open in range(depth))


def _chance_matches(task: Task, trials: Sequence[Trial]) -> Array:
    """Return the matches of doing at random whatever the task allows, shape (trial, measure)."""
    n_discriminating = task.open_boards.discriminates.sum(axis=1)
    is_forced = task.stopping is Stopping.FORCED
    matches = []
    for trial in trials:
        n_depths = len(task.cues) + (task.board_of(trial).stopping is Stopping.FREE)
        n_last_cues = n_discriminating[task.item_index(trial.item)] if is_forced else len(task.cues)
        matches.append([task.chance, task.chance, 1 / n_last_cues, 1 / n_depths])
    return np.array(matches)


def _scores_without_learning(matches: Array) -> Array:
    """Return the scores of a model with nothing to fit, whose predictions are therefore its matches."""
    ahead = matches[:, 1:]  # every measure but the first, accuracy, has an `_ahead` column
    return np.hstack([matches, ahead])


def _best_heuristic_scores(matches: Array) -> Array:
    """Return the scores of whichever heuristic matches most choices, shape (trial, one of `_COLUMNS`).

    For the fit, that is the best over all trials. For the `_ahead` columns, it is the best over the earlier
    trials. `matches` has the shape (heuristic, trial, measure). Heuristics that tie count equally.
    """
    choice_matches = matches[:, :, MEASURES.index("choice")].T  # (trial, heuristic)
    running_totals = np.round(np.cumsum(choice_matches, axis=0), 9)
    best_overall = argmax_shares(running_totals[-1])
    best_before_trial = argmax_shares(np.round(running_totals - choice_matches, 9))
    fitted = np.tensordot(best_overall, matches, 1)
    ahead = np.einsum("th,htm->tm", best_before_trial, matches[:, :, 1:])  # accuracy has no `_ahead`
    return np.hstack([fitted, ahead])


def _mixture_scores(model: SearchAndStop, trials: Sequence[Trial], matches: Array) -> Array:
    """Return a mixture's scores: its strategies' matches, weighted by their posterior on each trial.

    `matches` has the shape (trial, measure, strategy), without take-the-best by discrimination. With errors
    of execution a choice's probability is a line in gamma, so the first moments of gamma are all it takes.
    """
    chance = model.task.chance
    fit = GridFit(model)
    ahead = []
    for trial, (_, choice, search, stop) in zip(trials, matches, strict=True):
        mass, mass_times_gamma, _ = _strategy_moments(model, fit.posterior())
        choice_ahead = _mean_with_errors(choice, mass, mass_times_gamma, chance)
        ahead.append([choice_ahead, mass @ search, mass @ stop])
        fit.observe(trial)
    posterior = fit.posterior()

    @cache
    def moments_over_likelihood(observation: Observation) -> Array:
        return _strategy_moments(model, posterior, 1 / model.probability(posterior.grid.values, observation))

    fitted = []
    for trial, (accuracy, choice, search, stop) in zip(trials, matches, strict=True):
        # p(strategy | choice, parameters) = share · p(choice | strategy, gamma) / p(choice | parameters).
        # The middle factor is (2·chance − match) + 2·(match − chance)·gamma, which shifts the moments by one.
        [observation] = model.observations(trial)
        moments = moments_over_likelihood(observation)
        powers_0_and_1, powers_1_and_2 = moments[:2], moments[1:]  # of gamma
        intercept, slope = 2 * chance - choice, 2 * (choice - chance)
        mass, mass_times_gamma = intercept * powers_0_and_1 + slope * powers_1_and_2
        with_errors = [
            _mean_with_errors(match, mass, mass_times_gamma, chance) for match in (accuracy, choice)
        ]
        fitted.append([*with_errors, mass @ search, mass @ stop])
    return np.hstack([fitted, ahead])


def _strategy_moments(model: SearchAndStop, posterior: GridPosterior, factor: Array | float = 1.0) -> Array:
    """Return the posterior mean of a strategy's share · gamma^power · factor, shape (power, strategy).

    The powers are 0, 1 and 2. `factor` broadcasts against the grid, whose last axis is gamma's. The share of
    the weighted order is divided among the blended orders.
    """
    values = posterior.grid.values
    class_shares = np.broadcast_arrays(*model.class_shares(values))
    # A "pair" is a node of phi_w together with one of phi_a.
    shares = np.array(class_shares).reshape(len(class_shares), -1)  # (class, pair)
    mass_times_factor = (posterior.mass * factor).reshape(shares.shape[1], -1)  # (pair, gamma)
    gamma_powers = values["gamma"].reshape(-1, 1) ** np.arange(3)  # (gamma, power)
    ttb, weighted, wadd = shares @ mass_times_factor @ gamma_powers
    blend_probabilities = cue_rankings(model.task.cues, None).blend_probabilities
    return np.column_stack([ttb, np.outer(weighted, blend_probabilities), wadd])


def _mean_with_errors(match: Array, mass: Array, mass_times_gamma: Array, chance: float) -> float:
    """Return the posterior mean of `probability_with_errors` over the strategies and gamma.

    The arrays have an entry for each strategy: its probability of a match without errors, its posterior
    probability, and that probability times its mean gamma.
    """
    return float(mass @ (2 * chance - match) + 2 * mass_times_gamma @ (match - chance))
