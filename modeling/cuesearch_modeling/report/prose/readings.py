"""One term's effect on one outcome in one group, from the model or from people's means.

A sentence and a plot are made of the same reading, so they cannot disagree.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.measures import MeasureTables
from cuesearch_modeling.effects.model_effects import EffectsFit
from cuesearch_modeling.effects.t_intervals import t_test
from cuesearch_modeling.effects.variables import Term, Variable, VariableValue
from cuesearch_modeling.inference.sampling import marginal_from_draws
from cuesearch_modeling.report.prose.outcomes import Outcome, is_error_rate, leading_measures, rate_outcome
from cuesearch_modeling.results.frames import LEVELS_KEY, without_level_columns
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.wire.classification import ParameterEstimate

type LevelValues = tuple[VariableValue, ...]  # a value of each of a term's variables


class PairedMeans(NamedTuple):
    people: int
    at_level: ParameterEstimate
    at_reference: ParameterEstimate


@dataclass(frozen=True)
class ContrastSummary:
    """`levels` are set against their references; a covariate has "". `effect` is None if nothing tells it.

    `doubt` is a two-sided p value, or twice the posterior probability of the other sign. Where not
    everybody has both levels, `among` has the means of those who do. Where a covariate leaves some out,
    `people` says how many remain.
    """

    levels: tuple[str, ...]
    effect: ParameterEstimate | None
    p_value: float = 1.0
    paired_means: PairedMeans | None = None
    people: int | None = None


@dataclass(frozen=True, eq=False)
class TermSummary:
    """`scale` is that of a model's effects, and empty for a measure. `sd` is a lone covariate's.

    The comparisons are `adjusted_for` these covariates, and the means are not. The levels of the factors in
    `evened` count alike, though they differ in their number of people. `interactions` has the smallest p
    value of the term's with each other factor.
    """

    group: str
    term: Term
    outcome: Outcome
    scale: str
    contrasts: Sequence[ContrastSummary]
    means: Mapping[LevelValues, ParameterEstimate]
    people: Sequence[Mapping[LevelValues, float]] = ()
    sd: float = math.nan
    adjusted_for: Sequence[str] = ()
    unbalanced_factors: Sequence[str] = ()
    interactions: Mapping[str, float] = field(default_factory=dict)


def _steps(term: Term) -> Iterator[tuple[str, ...]]:
    return itertools.product(*(each.levels[1:] or ("",) for each in term))


def _label(variable: Variable, level: str) -> str:
    return f"{variable.name}[{level}]" if level else variable.name


def summarize_model(group: str, design: EffectsDesign, model: str, fit: EffectsFit) -> Iterator[TermSummary]:
    """Of the rates that say how people decide. Rates of error are left to the tables, if there are others."""
    parameters = list(dict.fromkeys(effect.parameter for effect in fit.effects))
    for parameter in [name for name in parameters if not is_error_rate(name)] or parameters:
        effects = {effect.term: effect for effect in fit.effects if effect.parameter == parameter}
        for term in design.terms:
            comparisons = []
            for levels in _steps(term):
                effect = effects[":".join(map(_label, term, levels))]
                if effect.draws is None:
                    comparisons.append(ContrastSummary(levels, None))
                else:
                    other_sign = min((effect.draws > 0).mean(), (effect.draws < 0).mean())
                    comparisons.append(
                        ContrastSummary(levels, marginal_from_draws(effect.draws).estimate(), 2 * other_sign)
                    )
            means = {
                tuple(level.at.values()): marginal_from_draws(level.draws).estimate()
                for level in fit.levels
                if level.parameter == parameter and level.draws is not None
                if list(level.at) == [each.name for each in term]
            }
            outcome = rate_outcome(model, parameter)
            yield TermSummary(group, term, outcome, effect.scale, comparisons, means, sd=term[0].sd)


def summarize_measures(group: str, design: EffectsDesign, measures: MeasureTables) -> Iterator[TermSummary]:
    people = without_level_columns(measures.people)
    cues = {column_key(name) for person in design.people for name in person.task.cues.names}
    cells = any(person.task.is_cell_board for person in design.people)
    for outcome in leading_measures(list(measures.effects["measure"].unique()), cues, cells=cells):
        effects = measures.effects[measures.effects["measure"] == outcome.name].set_index("term")
        table = _Table(design, people[people["measure"] == outcome.name])
        for term in design.terms:
            comparisons = list(_comparisons(design, term, effects))
            if not comparisons:
                continue
            if all(each.levels for each in term):
                covariates = [each for each in design.variables if not each.levels]
                beside = [each.name for each in covariates if term[0].within or not each.within]
                means, own = table.means(term), table.people(term)
                if len(term) == 1 and term[0].within:
                    comparisons = [
                        replace(c, paired_means=table.paired(term[0], *c.levels)) for c in comparisons
                    ]
                yield replace(
                    TermSummary(group, term, outcome, "", comparisons, means, own),
                    adjusted_for=beside,
                    unbalanced_factors=_uneven_factors(design, term),
                    interactions=_interactions(design, term, effects),
                )
            elif len(term) == 1:
                yield table.along(TermSummary(group, term, outcome, "", comparisons, {}))
            else:
                yield TermSummary(group, term, outcome, "", comparisons, {})


def _uneven_factors(design: EffectsDesign, term: Term) -> list[str]:
    others = [each for each in design.variables if each.levels and not each.within and each not in term]
    return [
        each.name for each in others if len(set(Counter(map(each.value_for, design.people)).values())) > 1
    ]


def _interactions(design: EffectsDesign, term: Term, effects: pd.DataFrame) -> dict[str, float]:
    """Measures have them all, whether or not the question does."""
    return {
        other.name: min((each.p_value for each in _comparisons(design, (*term, other), effects)), default=1.0)
        for other in design.variables
        if other.levels and other not in term
    }


def _comparisons(design: EffectsDesign, term: Term, effects: pd.DataFrame) -> Iterator[ContrastSummary]:
    order = sorted(term, key=lambda each: (not each.within, design.variables.index(each)))
    rows = effects.to_dict("index")
    for levels in _steps(term):
        row = rows.get(":".join(_label(each, levels[term.index(each)]) for each in order))
        if row is None:
            continue
        effect = ParameterEstimate(row["effect"], row["effect_low"], row["effect_high"])
        if math.isnan(row["df"]):  # too few people
            yield ContrastSummary(levels, None)
        elif math.isnan(row["p"]):  # everybody has the same difference, so there is only the sign test
            yield ContrastSummary(levels, effect, 2 * 0.5 ** row["people"] if effect.mean else 1.0)
        else:
            has_slopes = any(each.within and not each.levels for each in design.variables)
            is_part = has_slopes and any(each.within for each in term) and row["people"] < len(design.people)
            yield ContrastSummary(levels, effect, row["p"], people=int(row["people"]) if is_part else None)


class _Table:
    """One measure, by person and by the cell of all the factors within people."""

    def __init__(self, design: EffectsDesign, rows: pd.DataFrame) -> None:
        self._design = design
        self._within = [each for each in design.variables if each.levels and each.within]
        between = [each for each in design.variables if each.levels and not each.within]
        self._cells = list(itertools.product(*(each.levels for each in self._within)))
        self._values = np.full((len(design.people), len(self._cells)), np.nan)
        places = {person.id: place for place, person in enumerate(design.people)}
        for row in rows.to_dict("records"):
            cell = tuple(row[LEVELS_KEY][each.name] for each in self._within)
            self._values[places[row["participant"]], self._cells.index(cell)] = row["value"]
        self._between = [{each: each.value_for(person) for each in between} for person in design.people]

    def _own(self, at: Mapping[Variable, VariableValue]) -> np.ndarray:
        """Each person's value at these levels, averaged over other factors. NaN for those who lack it."""
        wanted = [
            all(at.get(each, level) == level for each, level in zip(self._within, cell, strict=True))
            for cell in self._cells
        ]
        is_there = [all(at.get(each, level) == level for each, level in own.items()) for own in self._between]
        return np.where(is_there, self._values[:, wanted].mean(axis=1), np.nan)

    def _mean(self, values: np.ndarray) -> ParameterEstimate | None:
        """Every cell between people counts alike, as it does in an effect."""
        known = np.flatnonzero(~np.isnan(values))
        if not len(known):
            return None
        keys = [tuple(self._between[person].values()) for person in known]
        cells = np.array([[key == cell for cell in dict.fromkeys(keys)] for key in keys], dtype=float)
        even = np.full(cells.shape[1], 1 / cells.shape[1])
        found = t_test(values[known], cells, np.empty((len(known), 0)), even)
        assert found is not None
        return ParameterEstimate(found.estimate, *found.interval)

    def _by_level(self, term: Term) -> dict[LevelValues, np.ndarray]:
        """Whoever has just one level of a term within people is in none of its effects, so is left out."""
        every = itertools.product(*(each.levels for each in term))
        values: dict[LevelValues, np.ndarray] = {
            at: self._own(dict(zip(term, at, strict=True))) for at in every
        }
        if any(each.within for each in term):
            has_two = (~np.isnan(list(values.values()))).sum(axis=0) >= 2
            values = {at: np.where(has_two, own, np.nan) for at, own in values.items()}
        return values

    def means(self, term: Term) -> dict[LevelValues, ParameterEstimate]:
        return {at: mean for at, values in self._by_level(term).items() if (mean := self._mean(values))}

    def paired(self, factor: Variable, level: str) -> PairedMeans | None:
        """None if everybody has both the level and the reference, or nobody."""
        values = np.array([self._own({factor: level}), self._own({factor: factor.reference})])
        has_both = ~np.isnan(values).any(axis=0)
        at_level, at_reference = map(self._mean, np.where(has_both, values, np.nan))
        if has_both.all() or at_level is None or at_reference is None:
            return None
        return PairedMeans(int(has_both.sum()), at_level, at_reference)

    def people(self, term: Term) -> list[dict[LevelValues, float]]:
        values = self._by_level(term)
        return [
            {at: float(own[person]) for at, own in values.items() if not np.isnan(own[person])}
            for person in range(len(self._between))
        ]

    def along(self, reading: TermSummary) -> TermSummary:
        """With the line of a covariate's slope through the mean, between the ends of the slope's interval."""
        [covariate], [comparison], design = reading.term, reading.contrasts, self._design
        people: list[dict[LevelValues, float]] = []
        if covariate.within:
            place = design.variables.index(covariate)
            numbers = np.array(
                [cell.values[place] for cell in design.design_cells for _ in cell.trial_numbers], dtype=float
            )
        else:
            numbers = np.array([covariate.value_for(person) for person in design.people], dtype=float)
            pairs = zip(numbers.tolist(), self._own({}).tolist(), strict=True)
            people = [{(number,): value} for number, value in pairs if not math.isnan(value)]
        centre, sd, means = (
            float(numbers.mean()),
            float(numbers.std(ddof=1)),
            dict[LevelValues, ParameterEstimate](),
        )
        if (middle := self._mean(self._own({}))) and (slope := comparison.effect):
            for sds in (-1, 0, 1):
                low, high = sorted(middle.mean + sds * end for end in (slope.low, slope.high))
                means[(centre + sds * sd,)] = ParameterEstimate(middle.mean + sds * slope.mean, low, high)
        return replace(reading, means=means, people=people, sd=sd)
