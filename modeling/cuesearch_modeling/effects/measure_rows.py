"""One group's scores as rows for people, levels and effects, with notes on what those leave out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cuesearch_modeling.data.conduct import timeout_warnings
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.effects.scores import PersonScores
from cuesearch_modeling.effects.t_intervals import one_sample_t_test, t_test
from cuesearch_modeling.effects.terms import Side, require_separable
from cuesearch_modeling.effects.trial_measures import USED_PREFIX
from cuesearch_modeling.results.frames import LEVELS_KEY, ResultRow
from cuesearch_shared.errors import listed
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.warnings import warn

_UNEVEN = 1.25  # the ratio of two levels' numbers of trials
SHARES_TIMEOUT_CAUTION = "Without a choice, a trial cannot tell apart the strategies that search alike."
EFFECT_COLUMNS = [
    "group",
    "measure",
    "term",
    "effect",
    "effect_low",
    "effect_high",
    "t",
    "df",
    "p",
    "people",
]


class GroupComparison:
    """One group's people, placed in the cells between people and on the covariates."""

    def __init__(self, group: str, people: Sequence[Participant], within: Side, between: Side) -> None:
        self.group, self.people, self.within, self.between = group, people, within, between
        self.own_cells = [tuple(str(each.value_for(person)) for each in between.factors) for person in people]
        self.cells = np.eye(len(between.cells))[list(map(between.cells.index, self.own_cells))]
        self.covariates = np.empty((len(people), len(between.covariates)))
        for place, each in enumerate(between.covariates):
            numbers = np.array([each.value_for(person) for person in people], dtype=float)
            self.covariates[:, place] = (numbers - numbers.mean()) / numbers.std(ddof=1)
            warn(f"A standard deviation of {each.name} is {numbers.std(ddof=1):.4g}.")
            warn(f"{each.name} runs from {numbers.min():g} to {numbers.max():g}.")
        require_separable(between, self.cells, self.covariates)

    def levels(self, between: Sequence[str], within: Sequence[str]) -> dict[str, str]:
        factors = (*self.between.factors, *self.within.factors)
        return dict(zip((each.name for each in factors), (*between, *within), strict=True))

    def person_rows(self, measure: str, scores: PersonScores) -> Iterator[ResultRow]:
        cells = self.within.cells
        for person, cell in np.argwhere(scores.trials).tolist():
            yield {
                "participant": self.people[person].id,
                "group": self.group,
                LEVELS_KEY: self.levels(self.own_cells[person], cells[cell]),
                "measure": measure,
                "value": scores.means[person, cell],
                "trials": int(scores.trials[person, cell]),
            }

    def level_rows(
        self, measure: str, scores: PersonScores, bounds: tuple[float, float]
    ) -> Iterator[ResultRow]:
        for between, members in zip(self.between.cells, self.cells.T, strict=True):
            for within, means in zip(self.within.cells, scores.means[members == 1].T, strict=True):
                if not np.isnan(means).all():
                    mean = one_sample_t_test(means)
                    middle, low, high = np.clip([mean.estimate, *mean.interval], *bounds)
                    yield {
                        "group": self.group,
                        LEVELS_KEY: self.levels(between, within),
                        "measure": measure,
                        "mean": middle,
                        "mean_low": low,
                        "mean_high": high,
                        "people": mean.people,
                    }

    def effect_rows(self, measure: str, scores: PersonScores) -> Iterator[ResultRow]:
        inner = [(term.name, scores.weighted(term.weights)) for term in self.within.terms()]
        for outer in self.between.terms():
            for name, own in inner:
                term = ":".join(filter(None, [name, outer.name]))
                if term and (found := t_test(own, self.cells, self.covariates, outer.weights)):
                    numbers = (found.estimate, *found.interval, found.t, found.df, found.p, found.people)
                    yield dict(zip(EFFECT_COLUMNS, (self.group, measure, term, *numbers), strict=True))


@dataclass(frozen=True)
class MeasureRows:
    people: list[ResultRow] = field(default_factory=list)
    levels: list[ResultRow] = field(default_factory=list)
    effects: list[ResultRow] = field(default_factory=list)

    def add(
        self,
        comparison: GroupComparison,
        scores: Mapping[str, PersonScores],
        bounds: Mapping[str, tuple[float, float]],
    ) -> None:
        levels: list[ResultRow] = []
        effects: list[ResultRow] = []
        for measure, own in scores.items():
            self.people.extend(comparison.person_rows(measure, own))
            levels += comparison.level_rows(measure, own, bounds[measure])
            effects += comparison.effect_rows(measure, own)
        self.levels.extend(levels)
        self.effects.extend(effects)
        if not scores:
            return
        has_cell = np.max([own.trials for own in scores.values()], axis=0)
        if lacking := [p.id for p, own in zip(comparison.people, has_cell, strict=True) if not own.all()]:
            warn(
                f"Not every level has a value for {listed(lacking)}. "
                "An effect leaves out whoever lacks a level that it needs."
            )
        _tell_of_gaps(comparison, scores, named=lacking)
        terms = len(list(comparison.within.terms())) * len(list(comparison.between.terms())) - 1
        counts = dict.fromkeys(scores, 0)
        for row in effects:
            counts[str(row["measure"])] += 1
        if untold := [measure for measure, count in counts.items() if count < terms]:
            warn(
                f"Some effects on {listed(untold)} cannot be told: nobody has a value at all of their levels."
            )
        lengths = [own.mean() for cell in comparison.cells.T for own in _filled(has_cell[cell == 1])]
        if any(name.startswith(USED_PREFIX) for name in scores):
            if max(lengths) > _UNEVEN * min(lengths):
                warn(
                    f"The levels have from {min(lengths):.0f} to {max(lengths):.0f} trials a person. Fewer "
                    f"trials leave a {USED_PREFIX} share nearer its prior, which alone can make a difference."
                )
            for caution in timeout_warnings(comparison.people, SHARES_TIMEOUT_CAUTION):
                warn(caution)
        low_ends = [row["mean_low"] for row in levels] + [row["effect_low"] for row in effects]
        if any(map(pd.isna, low_ends)):
            warn("An interval is empty where there are too few people, or where all have the same value.")


def _tell_of_gaps(
    comparison: GroupComparison, scores: Mapping[str, PersonScores], named: Sequence[str]
) -> None:
    """Of the people whom an effect leaves out though they have trials at every level."""
    measures: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for measure, own in scores.items():
        gaps = zip(comparison.people, np.isnan(own.adjusted).any(axis=1), strict=True)
        if ids := tuple(person.id for person, has_gap in gaps if has_gap and person.id not in named):
            measures[ids].append(measure)
    reason = "lack a value at some level"
    if covariates := [each.name for each in comparison.within.covariates]:
        reason += f", or whose {listed(covariates)} does not vary enough"
    for ids, names in measures.items():
        warn(f"Effects on {listed(names)} leave out those who {reason}: {listed(ids)}.")


def _filled(trials: Array) -> list[Array]:
    """For each cell, the numbers of trials of the people who have any."""
    return [cell[cell > 0] for cell in trials.T if cell.any()]
