"""Tables 2 and 3 of van Ravenzwaaij et al. (2014, section 3.4), for any data.

A model that sees only choices is asked what the person chose, which cue they opened last, and how many
they opened. As in the paper, the answer uses the posterior given all trials, this one included, so it
describes fit. The `_ahead` measures use only the earlier trials, so they are predictions.
"""

import math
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
from cuesearch_modeling.models.fit import GridFit
from cuesearch_modeling.results.frames import Progress, Row, frame_of, weights_note
from cuesearch_shared.cues import Array, Pair, best_among
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.built_in import WEIGHTED_ADDITIVE

MEASURES = ("accuracy", "choice", "search", "stop")
_AHEAD = tuple(f"{measure}_ahead" for measure in MEASURES[1:])


@dataclass(frozen=True)
class _Searchers:
    """Ways of deciding one pair. The last axis of `last_cue` is the cue, and of `depth` the count."""

    chooses_a: Array
    last_cue: Array
    depth: Array

    def match(self, trial: Trial) -> Array:
        """Shape (measure, way): the probability of the right answer, and of each thing that was done."""
        chooses_a, unknown = self.chooses_a, np.full(len(self.chooses_a), np.nan)
        right = {"A": chooses_a, "B": 1 - chooses_a, None: unknown}[trial.item.correct]
        search = (
            unknown
            if trial.searched is None
            else self.last_cue[:, trial.searched[-1]]
            if trial.searched
            else 0 * chooses_a
        )
        counted = trial.n_searched is not None and trial.n_searched < self.depth.shape[1]
        stop = self.depth[:, trial.n_searched] if counted else unknown
        return np.array([right, chooses_a if trial.choice == "A" else 1 - chooses_a, search, stop])


@lru_cache(maxsize=4096)
def _searchers(pair: Pair, by_weighted_sum: float) -> _Searchers:
    """In order: by discrimination, by validity, each stretch of the weighted order, and the weighted sum."""
    cues, count = pair.cues, len(pair.cues)
    scores = np.vstack([cues.discrimination, cues.validity, cues.stretches[1]])
    last_cue = best_among(scores, pair.signs != 0)
    depth = np.zeros((len(scores) + 1, count + 1))
    for way, (own, ends_at) in enumerate(zip(scores, last_cue, strict=True)):
        # Tied cues come in random order, so the first of those that discriminate can have several places.
        level = own[ends_at.argmax()]
        before, tied, telling = (own > level).sum(), int((own == level).sum()), int((ends_at > 0).sum())
        for place in range(1, tied + 1):
            depth[way, before + place] = math.comb(tied - place, telling - 1) / math.comb(tied, telling)
    depth[-1, count] = 1
    return _Searchers(
        chooses_a=np.append((1 + last_cue @ pair.signs) / 2, by_weighted_sum),
        last_cue=np.vstack([last_cue, np.full(count, 1 / count)]),  # the weighted sum has no order
        depth=depth,
    )


def _gamma_moments(posterior: GridPosterior, scale: Array | float = 1.0) -> Array:
    """Shape (class, power): the posterior mean of share · gamma^power · scale."""
    rates = posterior.grid.values
    shares = np.array(np.broadcast_arrays(*SearchAndStop.class_shares(rates))).reshape(3, -1)
    powers = rates["gamma"].reshape(-1, 1) ** np.arange(3)
    moments: Array = shares @ (posterior.mass * scale).reshape(shares.shape[1], -1) @ powers
    return moments


def _mixture(person: Participant, trials: list[Trial], matches: list[Array], model: SearchAndStop) -> Array:
    """Shape (trial, measure): the four measures of fit, and then the three predictions."""
    lengths = person.task.cues.stretches[0]
    within_class, classes = np.array([1, *lengths, 1]), [0, *[1] * len(lengths), 2]
    fit, ahead = GridFit(model), []
    for trial, match in zip(trials, matches, strict=True):
        mass, with_gamma, _ = within_class * _gamma_moments(fit.posterior())[classes].T
        _, agrees, search, stop = match[:, 1:]
        ahead.append([mass @ (1 - agrees) + with_gamma @ (2 * agrees - 1), mass @ search, mass @ stop])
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
        # A way makes the observed choice with probability (1 − agrees) + (2·agrees − 1)·gamma.
        mass, with_gamma = (1 - agrees) * moments[:2] + (2 * agrees - 1) * moments[1:]
        repeats = [mass @ (1 - p) + with_gamma @ (2 * p - 1) for p in (right, agrees)]
        fitted.append([*repeats, mass @ search, mass @ stop])
    return np.hstack([fitted, ahead])


def _best_heuristic(heuristics: Array) -> Array:
    """From (heuristic, trial, measure): whichever matches most choices, in all or so far. Ties share."""
    hits = heuristics[:, :, 1].T
    so_far = np.round(np.cumsum(hits, axis=0), 9)
    everyone = np.ones(hits.shape[1], dtype=bool)
    overall, earlier = best_among(so_far[-1], everyone), best_among(np.round(so_far - hits, 9), everyone)
    ahead = np.einsum("th,htm->tm", earlier, heuristics[:, :, 1:])
    return np.hstack([np.tensordot(overall, heuristics, 1), ahead])


def _person(person: Participant, gamma: float | None) -> Iterator[tuple[str, Array]]:
    """Each row's measures for every trial with a discriminating cue, shape (trial, measure)."""
    task, count = person.task, len(person.task.cues)
    trials = [t for t in person.trials if t.choice is not None and task.cues.pair(t.item).discriminates]
    if not trials:
        return
    forced = task.stopping is Stopping.FORCED
    wadd = task.predictions(WEIGHTED_ADDITIVE)
    matches = [_searchers(task.cues.pair(t.item), wadd[task.place_of(t.item)]).match(t) for t in trials]
    for match in matches if forced else []:
        match[3] = np.nan  # how many cues were opened was not the person's to decide
    yield "search-only", _mixture(person, trials, matches, SearchAndStop(task, gamma, search_only=True))
    if not forced:
        yield "search-and-stop", _mixture(person, trials, matches, SearchAndStop(task, gamma))
    ways = {"ttb": 1, "ttb-d": 0} | ({} if forced else {"wadd": -1})
    heuristics = np.array([[match[:, way] for match in matches] for way in ways.values()])
    for name, heuristic in zip(ways, heuristics, strict=True):
        yield name, np.hstack([heuristic, heuristic[:, 1:]])
    yield "best heuristic", _best_heuristic(heuristics)
    last_cues = [np.count_nonzero(task.cues.pair(trial.item).signs) if forced else count for trial in trials]
    depths = count + (task.stopping is Stopping.FREE)
    chance = np.array([[0.5, 0.5, 1 / cues, 1 / depths] for cues in last_cues]) + 0 * heuristics[0]
    yield "chance", np.hstack([chance, chance[:, 1:]])
    yield "participants", np.array([[np.nan if t.right is None else t.right, *[np.nan] * 6] for t in trials])


def correspondence_frame(
    study: Study, *, gamma: float | None = None, by_participant: bool = False, progress: Progress = iter
) -> pd.DataFrame:
    """Proportions for each group and model: the mean over people of each person's mean over trials."""
    group_of = {person: group for group, people in study.groups().items() for person in people}
    rows: list[Row] = []
    for person in progress(list(group_of)):
        for model, measures in _person(person, gamma):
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
    errors = "The mixtures' rows include errors of execution. The paper fixes gamma at 0.9999."
    return frame_of(rows, study, [note, *[errors] * (gamma is None), weights_note(study)])
