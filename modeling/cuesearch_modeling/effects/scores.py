"""Each person's mean of every measure in each of their cells, and their own slopes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.variables.lookup import split_by_levels
from cuesearch_modeling.effects.terms import Side, inseparable, require_separable
from cuesearch_modeling.effects.trial_measures import USED_PREFIX, TrialMeasure
from cuesearch_modeling.results.classified import classify_people
from cuesearch_modeling.results.frames import Progress
from cuesearch_shared.errors import listed
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import label_column_name
from cuesearch_shared.warnings import warn

FEWEST_TO_CLASSIFY = 5  # trials for each value of a covariate, on average


@dataclass(frozen=True)
class PersonScores:
    """One measure. `means` and `trials` are (person, cell), and NaN or 0 where a person has no value.

    `adjusted` has the means at the average of the covariates that vary within people, and then their slopes.
    """

    means: Array
    trials: Array
    adjusted: Array

    def weighted(self, weights: Array) -> Array:
        """NaN for whoever lacks a cell that has any weight."""
        return np.asarray(self.adjusted[:, weights != 0] @ weights[weights != 0])


@dataclass(frozen=True)
class _Run:
    """A person's trials that agree in every factor and covariate."""

    person: int
    cell: int
    covariates: tuple[float, ...]
    part: Participant


def person_scores(
    people: Sequence[Participant],
    within: Side,
    shares: Sequence[str],
    measures: Mapping[str, TrialMeasure],
    progress: Progress,
) -> dict[str, PersonScores]:
    """`shares` are the `used_` columns that are wanted. Each run of trials is classified on its own."""
    runs = _runs(people, within)
    lengths = np.array([len(run.part.trials) for run in runs])
    covariates = np.array([run.covariates for run in runs]).reshape(len(runs), -1)
    if within.covariates:
        every = covariates.repeat(lengths, axis=0)
        spread = every.std(axis=0, ddof=1)
        covariates = (covariates - every.mean(axis=0)) / spread
        for covariate, deviation in zip(within.covariates, spread, strict=True):
            warn(f"A standard deviation of {covariate.name} is {deviation:.4g}, over trials.")
    cells = np.eye(len(within.cells))[[run.cell for run in runs]]
    require_separable(within, cells, covariates)
    owners = np.array([run.person for run in runs])
    own_runs = [np.flatnonzero(owners == place) for place in range(len(people))]
    if within.covariates and not any(_tells_slopes(cells[own], covariates[own]) for own in own_runs):
        names = [each.name for each in within.factors] + [each.name for each in within.covariates]
        raise inseparable(names, "within each person, one changes only together with the others")
    sums: dict[str, Array] = {}  # (run, 2): the measure's total and its number of trials
    if shares and within.covariates and lengths.mean() < FEWEST_TO_CLASSIFY:
        warn(
            f"There are no {USED_PREFIX} shares: each value of {listed(c.name for c in within.covariates)} has too "
            "few trials to classify. For a trend over time, use --blocks-of N with --covariate block."
        )
    elif shares:
        results = classify_people([run.part for run in runs], progress)
        used = [
            {USED_PREFIX + label_column_name(label): share for label, share in r.result.used.items()}
            for r in results
        ]
        for name in [name for name in shares if any(name in each for each in used)]:
            sums[name] = np.column_stack([lengths * [each.get(name, 0.0) for each in used], lengths])
    for name, measure in measures.items():
        sums[name] = np.array([_total(run.part, measure) for run in runs])
    return {name: _scores(own, own_runs, cells, covariates) for name, own in sums.items()}


def _runs(people: Sequence[Participant], within: Side) -> list[_Run]:
    runs, cells = [], within.cells
    for place, person in enumerate(people):
        for cell, part in split_by_levels(person, *within.factors).items():
            alike: dict[tuple[float, ...], list[Trial]] = defaultdict(list)
            for trial in part.trials:
                numbers = [
                    n for each in within.covariates if (n := each.value_for(person, trial)) is not None
                ]
                if len(numbers) == len(within.covariates):
                    alike[tuple(numbers)].append(trial)
            runs += [
                _Run(place, cells.index(cell), numbers, replace(part, trials=tuple(trials)))
                for numbers, trials in alike.items()
            ]
    return runs


def _tells_slopes(cells: Array, covariates: Array) -> bool:
    """Whether one person's covariates vary apart from their cells, and from each other."""
    unknowns = cells.any(axis=0).sum() + covariates.shape[1]
    return bool(len(cells) >= unknowns and np.linalg.matrix_rank(np.hstack([cells, covariates])) == unknowns)


def _total(person: Participant, measure: TrialMeasure) -> tuple[float, int]:
    known = [value for trial in person.trials if (value := measure.value_for(person, trial)) is not None]
    return sum(known), len(known)


def _scores(sums: Array, own_runs: Sequence[np.ndarray], cells: Array, covariates: Array) -> PersonScores:
    totals, trials = np.stack([sums[own].T @ cells[own] for own in own_runs], axis=1)
    means = np.divide(totals, trials, out=np.full_like(totals, np.nan), where=trials > 0)
    if not covariates.shape[1]:
        return PersonScores(means, trials, means)
    design = np.hstack([cells, covariates])
    return PersonScores(means, trials, np.array([_regressed(sums[own], design[own]) for own in own_runs]))


def _regressed(sums: Array, design: Array) -> Array:
    """Least squares over one person's trials, with NaN for what those cannot tell."""
    totals, trials = sums[sums[:, 1] > 0].T
    if not len(trials):
        return np.full(design.shape[1], np.nan)
    weighted = design[sums[:, 1] > 0] * np.sqrt(trials)[:, None]
    inverse = np.linalg.pinv(weighted, rtol=1e-10)
    is_told = np.isclose(np.diag(inverse @ weighted), 1)
    return np.where(is_told, inverse @ (totals / np.sqrt(trials)), np.nan)
