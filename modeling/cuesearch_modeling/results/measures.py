"""What people did, by level: means, differences and slopes, with the person as the unit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from cuesearch_modeling.data.conduct import timeout_caution
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables import Covariate, Factor, covariate, designed, factor
from cuesearch_modeling.results.contrasts import contrast, mean_of
from cuesearch_modeling.results.frames import LEVELS, Progress, Row, frame_of, result_column
from cuesearch_modeling.results.scores import Scores, scores_of
from cuesearch_modeling.results.terms import Side, require_separable, sides_of
from cuesearch_modeling.results.trial_measures import SHARE, USED, chosen_measures
from cuesearch_shared.classification import MIXTURE, SWITCHED, UNDECIDED
from cuesearch_shared.cues import Array
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.names import likeness
from cuesearch_shared.notes import gathered_notes, tell
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.strategies.strategy import column_of
from cuesearch_shared.table import column_key

_UNEVEN = 1.25  # the ratio of two levels' numbers of trials
SHARES_UNDER_A_DEADLINE = "Without a choice, a trial cannot tell apart the strategies that search alike."
_EFFECT_COLUMNS = [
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


@dataclass(frozen=True)
class Measures:
    """Frames with a row for each measure and, in `people`, each person and cell; in `levels`, each cell;
    and in `effects`, each term.
    """

    people: pd.DataFrame
    levels: pd.DataFrame
    effects: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def rare_shares(self) -> list[str]:
        """The `used_` shares that stay under 5% at every level."""
        measure, mean = (result_column(self.levels, name) for name in ("measure", "mean"))
        most = self.levels.groupby(measure)[mean].max()
        return [str(name) for name, share in most.items() if str(name).startswith(USED) and share < 0.05]


def measures_by_level(
    study: Study,
    within: Sequence[str] = (),
    between: Sequence[str] = (),
    covariates: Sequence[str] = (),
    measures: Sequence[str] = (),
    progress: Progress = iter,
) -> Measures:
    """With no factor or covariate named, it takes the protocol's factors, or else the conditions."""
    everybody, main = study.included, study.main_people
    if not everybody:
        raise CuesearchError("\n".join(["Nobody is left to compare.", *study.notes]))
    named = [*within, *between] or ([] if covariates else _usual_factors(main))
    rows = _Rows()
    with gathered_notes() as notes:
        factors = [factor(main, name) for name in named]
        variables: list[Factor | Covariate] = [*factors, *(covariate(main, name) for name in covariates)]
        _check_roles(variables, len(within), len(between))
        labels = verdict_words(everybody[0].task.own_strategies)
        used = [USED + column_of(label) for label in labels if label not in (MIXTURE, SWITCHED, UNDECIDED)]
        shares, chosen = chosen_measures(everybody, measures, used)
        bounds = dict.fromkeys(shares, SHARE) | {name: measure.bounds for name, measure in chosen.items()}
        groups, refusals = _groups(study, variables), []
        for group, people in groups.items():
            try:
                with gathered_notes() as own:
                    sides = sides_of(
                        people, [factor(people, n) for n in named], [covariate(people, n) for n in covariates]
                    )
                    _tell_other_references(sides, factors)
                    comparison = _Comparison(group, people, *sides)
                    rows.add(comparison, scores_of(people, sides[0], shares, chosen, progress), bounds)
            except CuesearchError as refusal:
                if len(groups) == 1:
                    raise
                refusals.append(f"The group {quoted(group)} is left out. {refusal}")
            else:
                notes += [f"{group}: {note}" if len(groups) > 1 else note for note in own]
        if len(refusals) == len(groups):
            raise CuesearchError("\n".join(refusals))
    if not rows.levels:
        raise CuesearchError("\n".join(["There is no measure to compare.", *notes]))
    notes += [*refusals, *(note for each in variables for note in each.notes)]
    if factors:
        notes.append(f"Reference levels: {', '.join(f'{f.name}[{f.reference}]' for f in factors)}.")
    effects = frame_of(rows.effects, study, notes).reindex(columns=_EFFECT_COLUMNS)
    return Measures(
        frame_of(rows.people, study, notes),
        frame_of(rows.levels, study, notes),
        effects,
        tuple(effects.attrs["notes"]),
    )


def _usual_factors(people: Sequence[Participant]) -> list[str]:
    factors = designed(people)
    has_conditions = len({person.condition for person in people}) > 1
    is_named = not all(each.within for each in factors)
    names = [each.name for each in factors]
    return [*names, "condition"] if has_conditions and not is_named else names


def _check_roles(variables: Sequence[Factor | Covariate], within: int, between: int) -> None:
    """`variables` begin with those that were said to be within people, and then those between."""
    keys = [column_key(each.name) for each in variables]
    if twice := [each.name for place, each in enumerate(variables) if keys[place] in keys[:place]]:
        raise CuesearchError(f"{quoted(twice[0])} is named twice. Give each name one role.")
    for place, each in enumerate(variables[: within + between]):
        if each.within and place >= within:
            tell(f"Some people have several levels of {quoted(each.name)}, so it is compared within people.")
        elif not each.within and place < within:
            tell(f"Nobody has two levels of {quoted(each.name)}, so it is compared between people.")


def _tell_other_references(sides: Sequence[Side], factors: Sequence[Factor]) -> None:
    usual = {each.name: each.reference for each in factors}
    for each in (each for side in sides for each in side.factors):
        if likeness(each.reference) != likeness(usual[each.name]):
            tell(f"Nobody has {each.name}[{usual[each.name]}], so the reference is {quoted(each.reference)}.")


def _groups(study: Study, variables: Sequence[Factor | Covariate]) -> dict[str, list[Participant]]:
    """Each condition apart, unless what is compared is the conditions themselves."""
    conditions, groups = study.groups(), dict[str, list[Participant]]()
    for name, people in study.groups(by_condition=False).items():
        own = {condition: members for condition, members in conditions.items() if members[0] in people}
        is_pooled = any(_is_constant_in(own.values(), each) for each in variables if not each.within)
        groups |= {name: people} if is_pooled else own
    return dict(sorted(groups.items()))


def _is_constant_in(groups: Iterable[Sequence[Participant]], variable: Factor | Covariate) -> bool:
    return all(len({variable.of(person) for person in people}) == 1 for people in groups)


class _Comparison:
    """One group's people, placed in the cells between people and on the covariates."""

    def __init__(self, group: str, people: Sequence[Participant], within: Side, between: Side) -> None:
        self.group, self.people, self.within, self.between = group, people, within, between
        self.own_cells = [tuple(str(each.of(person)) for each in between.factors) for person in people]
        self.cells = np.eye(len(between.cells))[list(map(between.cells.index, self.own_cells))]
        self.covariates = np.empty((len(people), len(between.covariates)))
        for place, each in enumerate(between.covariates):
            numbers = np.array([each.of(person) for person in people], dtype=float)
            self.covariates[:, place] = (numbers - numbers.mean()) / numbers.std(ddof=1)
            tell(f"A standard deviation of {each.name} is {numbers.std(ddof=1):.4g}.")
            tell(f"{each.name} runs from {numbers.min():g} to {numbers.max():g}.")
        require_separable(between, self.cells, self.covariates)

    def levels(self, between: Sequence[str], within: Sequence[str]) -> dict[str, str]:
        factors = (*self.between.factors, *self.within.factors)
        return dict(zip((each.name for each in factors), (*between, *within), strict=True))

    def person_rows(self, measure: str, scores: Scores) -> Iterator[Row]:
        cells = self.within.cells
        for person, cell in np.argwhere(scores.trials).tolist():
            yield {
                "participant": self.people[person].id,
                "group": self.group,
                LEVELS: self.levels(self.own_cells[person], cells[cell]),
                "measure": measure,
                "value": scores.means[person, cell],
                "trials": int(scores.trials[person, cell]),
            }

    def level_rows(self, measure: str, scores: Scores, bounds: tuple[float, float]) -> Iterator[Row]:
        for between, members in zip(self.between.cells, self.cells.T, strict=True):
            for within, means in zip(self.within.cells, scores.means[members == 1].T, strict=True):
                if not np.isnan(means).all():
                    mean = mean_of(means)
                    middle, low, high = np.clip([mean.estimate, *mean.interval], *bounds)
                    yield {
                        "group": self.group,
                        LEVELS: self.levels(between, within),
                        "measure": measure,
                        "mean": middle,
                        "mean_low": low,
                        "mean_high": high,
                        "people": mean.people,
                    }

    def effect_rows(self, measure: str, scores: Scores) -> Iterator[Row]:
        inner = [(term.name, scores.weighted(term.weights)) for term in self.within.terms()]
        for outer in self.between.terms():
            for name, own in inner:
                term = ":".join(filter(None, [name, outer.name]))
                if term and (found := contrast(own, self.cells, self.covariates, outer.weights)):
                    numbers = (found.estimate, *found.interval, found.t, found.df, found.p, found.people)
                    yield dict(zip(_EFFECT_COLUMNS, (self.group, measure, term, *numbers), strict=True))


@dataclass(frozen=True)
class _Rows:
    people: list[Row] = field(default_factory=list)
    levels: list[Row] = field(default_factory=list)
    effects: list[Row] = field(default_factory=list)

    def add(
        self, comparison: _Comparison, scores: Mapping[str, Scores], bounds: Mapping[str, tuple[float, float]]
    ) -> None:
        effects: list[Row] = []
        for measure, own in scores.items():
            self.people.extend(comparison.person_rows(measure, own))
            self.levels.extend(comparison.level_rows(measure, own, bounds[measure]))
            effects += comparison.effect_rows(measure, own)
        self.effects.extend(effects)
        if not scores:
            return
        has_cell = np.max([own.trials for own in scores.values()], axis=0)
        if lacking := [p.id for p, own in zip(comparison.people, has_cell, strict=True) if not own.all()]:
            tell(
                f"Not every level has trials of {listed(lacking)}. "
                "An effect leaves out whoever lacks a level that it needs."
            )
        _tell_of_gaps(comparison, scores, named=lacking)
        terms = len(list(comparison.within.terms())) * len(list(comparison.between.terms())) - 1
        counts = dict.fromkeys(scores, 0)
        for row in effects:
            counts[str(row["measure"])] += 1
        if untold := [measure for measure, count in counts.items() if count < terms]:
            tell(
                f"Some effects on {listed(untold)} cannot be told: nobody has a value at all of their levels."
            )
        lengths = [own.mean() for cell in comparison.cells.T for own in _filled(has_cell[cell == 1])]
        if any(name.startswith(USED) for name in scores):
            if max(lengths) > _UNEVEN * min(lengths):
                tell(
                    f"The levels have from {min(lengths):.0f} to {max(lengths):.0f} trials a person. Fewer "
                    f"trials leave a {USED} share nearer its prior, which alone can make a difference."
                )
            for caution in timeout_caution(comparison.people, SHARES_UNDER_A_DEADLINE):
                tell(caution)
        if any(pd.isna(row["effect_low"]) for row in effects):
            tell("Where there are too few people for an interval, it is empty.")


def _tell_of_gaps(comparison: _Comparison, scores: Mapping[str, Scores], named: Sequence[str]) -> None:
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
        tell(f"Effects on {listed(names)} leave out those who {reason}: {listed(ids)}.")


def _filled(trials: Array) -> list[Array]:
    """For each cell, the numbers of trials of the people who have any."""
    return [cell[cell > 0] for cell in trials.T if cell.any()]
