"""Tables 2 and 3 of van Ravenzwaaij et al. (2014, section 3.4), for any data.

A model that sees only choices is asked what the person chose, which cue they opened last, and how many
they opened. As in the paper, the answer uses the posterior given all trials, this one included, so it
describes fit. The `_ahead` measures use only the earlier trials, so they are predictions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.inference.likelihood import Observation
from cuesearch_modeling.inference.quadrature import GridPosterior
from cuesearch_modeling.models.choices import SearchAndStop
from cuesearch_modeling.models.fit import GridFit, NotApplicableError
from cuesearch_modeling.models.order import cue_rankings, trial_weights
from cuesearch_modeling.models.tools import choice_probabilities, require_applicable, surviving_options
from cuesearch_modeling.results.frames import Progress, ResultRow, results_frame, weights_note
from cuesearch_shared.protocol.schema import OPTIONS, Stopping
from cuesearch_shared.strategies.built_in import STRATEGIES, WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, argmax_shares_among

MEASURES = ("accuracy", "choice", "search", "stop")
_AHEAD = tuple(f"{measure}_ahead" for measure in MEASURES[1:])


@dataclass(frozen=True)
class _Searchers:
    """Ways of deciding one item. The last axes are the option, the cue, and the count."""

    choice: Array
    last_cue: Array
    depth: Array

    def match(self, trial: Trial) -> Array:
        """Shape (measure, way): the probability of the right answer, and of each thing that was done."""
        unknown, correct = np.full(len(self.choice), np.nan), trial.item.correct
        right = self.choice[:, OPTIONS.index(correct)] if correct else unknown
        search = (
            unknown if trial.searched is None else self.last_cue[:, list(trial.searched[-1:])].sum(axis=1)
        )
        counted = trial.n_searched is not None and trial.n_searched < self.depth.shape[1]
        stop = self.depth[:, trial.n_searched] if counted else unknown
        return np.array([right, self.choice[:, trial.choice_index], search, stop])


def _one_reason(kept: list[list[int]], scores: list[float], *, forced: bool) -> Array:
    """The search that goes down by score, with tied cues in any order, until one option is left.

    `kept` is the item's `narrowing`. Gives the probabilities of each last cue, each depth and each choice.
    """
    cues, everyone = len(scores), len(kept) - 1
    options = everyone.bit_length()

    @cache
    def onward(running: int, closed: frozenset[int]) -> Array:
        top = max(scores[cue] for cue in closed)
        tied = [cue for cue in closed if scores[cue] == top]
        # Tied cues that drop no option are interchangeable, so one of them stands for all.
        idle = [cue for cue in tied if kept[running][cue] == running]
        ends = sum(
            (opening(running, closed, cue) for cue in tied if cue not in idle),
            np.zeros(2 * cues + 1 + options),
        )
        if idle:
            after = opening(running, closed, idle[0])
            after[idle] = after[idle].mean()
            ends += len(idle) * after
        return np.asarray(ends / len(tied))

    def opening(running: int, closed: frozenset[int], cue: int) -> Array:
        left, closed = kept[running][cue], closed - {cue}
        is_over = left.bit_count() == 1 or not closed
        drawn = [(left >> option & 1) / left.bit_count() for option in range(options)]
        ends = np.append(np.zeros(2 * cues + 1), drawn) if is_over else onward(left, closed).copy()
        if is_over or (forced and left != running):
            ends[: 2 * cues + 1] = 0
            ends[[cue, 2 * cues - len(closed)]] = 1
        return ends

    return onward(everyone, frozenset(range(cues)))


@lru_cache(maxsize=4096)
def _searchers(
    cues: CueArrays,
    options: tuple[tuple[float, ...], ...],
    weights: tuple[float, ...] | None,
    by_weighted_sum: tuple[float, ...],
    forced: bool,
) -> _Searchers:
    """In order: by discrimination, by validity, each stretch of the weighted order, and the weighted sum."""
    count, kept = len(cues), surviving_options(cues, options).tolist()
    orders = [cues.discrimination, *cue_rankings(cues, weights)[1]]
    ways = [_one_reason(kept, scores.tolist(), forced=forced) for scores in orders]
    by_sum = [*[1 / count] * count, *[0] * count, 1, *by_weighted_sum]  # it has no order
    last_cue, depth, choice = np.hsplit(np.vstack([*ways, by_sum]), [count, 2 * count + 1])
    return _Searchers(choice, last_cue, depth)


def _gamma_moments(posterior: GridPosterior, scale: Array | float = 1.0) -> Array:
    """Shape (class, power): the posterior mean of share · gamma^power · scale."""
    rates = posterior.grid.values
    shares = np.array(np.broadcast_arrays(*SearchAndStop.class_shares(rates))).reshape(3, -1)
    powers = rates["gamma"].reshape(-1, 1) ** np.arange(3)
    moments: Array = shares @ (posterior.mass * scale).reshape(shares.shape[1], -1) @ powers
    return moments


def _mixture(person: Participant, trials: list[Trial], matches: list[Array], model: SearchAndStop) -> Array:
    """Shape (trial, measure): the four measures of fit, and then the three predictions."""
    lengths, chance = cue_rankings(person.task.cues, None)[0], person.task.chance
    within_class, classes = np.array([1, *lengths, 1]), [0, *[1] * len(lengths), 2]
    fit, ahead = GridFit(model), []
    for trial, match in zip(trials, matches, strict=True):
        mass, with_gamma, _ = within_class * _gamma_moments(fit.posterior())[classes].T
        _, agrees, search, stop = match[:, 1:]
        ahead.append(
            [mass @ (2 * chance - agrees) + 2 * with_gamma @ (agrees - chance), mass @ search, mass @ stop]
        )
        fit.observe(trial)
    posterior = fit.posterior()

    @cache
    def given(seen: Observation) -> Array:
        moments = _gamma_moments(posterior, 1 / model.probability(posterior.grid.values, seen))
        return np.array(within_class * moments[classes].T)

    fitted = []
    for trial, match in zip(trials, matches, strict=True):
        moments = given(*model.observations(trial))
        right, agrees, search, stop = match[:, 1:]
        # A way makes the observed choice with probability (2·chance − agrees) + 2·(agrees − chance)·gamma.
        mass, with_gamma = (2 * chance - agrees) * moments[:2] + 2 * (agrees - chance) * moments[1:]
        repeats = [mass @ (2 * chance - p) + 2 * with_gamma @ (p - chance) for p in (right, agrees)]
        fitted.append([*repeats, mass @ search, mass @ stop])
    return np.hstack([fitted, ahead])


def _best_heuristic(heuristics: Array) -> Array:
    """From (heuristic, trial, measure): whichever matches most choices, in all or so far. Ties share."""
    hits = heuristics[:, :, 1].T
    so_far = np.round(np.cumsum(hits, axis=0), 9)
    everyone = np.ones(hits.shape[1], dtype=bool)
    overall, earlier = (
        argmax_shares_among(so_far[-1], everyone),
        argmax_shares_among(np.round(so_far - hits, 9), everyone),
    )
    ahead = np.einsum("th,htm->tm", earlier, heuristics[:, :, 1:])
    return np.hstack([np.tensordot(overall, heuristics, 1), ahead])


def _person(person: Participant, gamma: float | None, notes: list[str]) -> Iterator[tuple[str, Array]]:
    """Each row's measures for every trial with a discriminating cue, shape (trial, measure)."""
    task, cues, forced = person.task, person.task.cues, person.task.stopping is Stopping.FORCED
    differing = task.open_boards.discriminates.sum(axis=1)
    trials = [t for t in person.trials if t.choice is not None and differing[task.item_index(t.item)]]
    if not trials:
        return
    matches = []
    for trial in trials:
        weights, by_sum = (
            trial_weights(cues, trial.item),
            tuple(choice_probabilities(WEIGHTED_ADDITIVE, task, trial)),
        )
        matches.append(_searchers(cues, trial.item.options, weights, by_sum, forced).match(trial))
        if forced:
            matches[-1][3] = np.nan  # how many cues were opened was not the person's to decide
    by_way, heuristics = np.array(matches).transpose(2, 0, 1), []
    ways = {"ttb": 1, "ttb-d": 0} | ({} if forced else {"wadd": -1})
    mixtures = ["search-only"] if forced else ["search-only", "search-and-stop"]
    for name in [*mixtures, *ways]:
        try:
            if name in ways:
                require_applicable(task, STRATEGIES[name])
                heuristics.append(by_way[ways[name]])
                yield name, np.hstack([heuristics[-1], heuristics[-1][:, 1:]])
            else:
                model = SearchAndStop(task, gamma, search_only=name == "search-only")
                yield name, _mixture(person, trials, matches, model)
        except NotApplicableError as reason:
            notes.append(f"{name} is left out: {reason}.")
    if heuristics:
        yield "best heuristic", _best_heuristic(np.array(heuristics))
    last_cues = [differing[task.item_index(trial.item)] if forced else len(cues) for trial in trials]
    depths = len(cues) + (task.stopping is Stopping.FREE)
    chance = (
        np.array([[task.chance, task.chance, 1 / each, 1 / depths] for each in last_cues]) + 0 * by_way[0]
    )
    yield "chance", np.hstack([chance, chance[:, 1:]])
    yield "participants", np.array([[np.nan if t.right is None else t.right, *[np.nan] * 6] for t in trials])


def correspondence_frame(
    study: Study, *, gamma: float | None = None, by_participant: bool = False, progress: Progress = iter
) -> pd.DataFrame:
    """Proportions for each group and model: the mean over people of each person's mean over trials."""
    group_of = {person: group for group, people in study.groups().items() for person in people}
    rows: list[ResultRow] = []
    left_out: list[str] = []
    for person in progress(list(group_of)):
        for model, measures in _person(person, gamma, left_out):
            means = pd.DataFrame(measures, columns=[*MEASURES, *_AHEAD]).mean()
            rows.append({"condition": group_of[person], "participant": person.id, "model": model})
            rows[-1] |= {str(measure): mean for measure, mean in means.items()}
    if rows and not by_participant:
        people = pd.DataFrame(rows).drop(columns="participant").groupby(["condition", "model"], sort=False)
        summary = people.mean().assign(participants=people.size()).reset_index()
        rows = [{str(key): value for key, value in row.items()} for row in summary.to_dict("records")]
    note = (
        "choice, search and stop describe fit and overstate prediction; the _ahead columns are predictions."
    )
    notes = [*left_out, note]
    if gamma is None:
        notes.append("The mixtures' rows include errors of execution. The paper fixes gamma at 0.9999.")
    return results_frame(rows, study, [*notes, weights_note(study)])
