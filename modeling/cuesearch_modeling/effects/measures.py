"""What people did, by level: means, differences and slopes, with the person as the unit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from cuesearch_modeling.data.participant import Participant, protocol_name
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.lookup import (
    AbsentVariableError,
    Covariate,
    StudyFactor,
    declared_factors,
    find_covariate,
    find_factor,
)
from cuesearch_modeling.effects.measure_rows import EFFECT_COLUMNS, GroupComparison, MeasureRows
from cuesearch_modeling.effects.scores import person_scores
from cuesearch_modeling.effects.terms import Side, sides_of
from cuesearch_modeling.effects.trial_measures import SHARE_BOUNDS, USED_PREFIX, select_measures
from cuesearch_modeling.results.frames import Progress, result_column, results_frame
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.strategies.strategy import label_column_name
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import collect_warnings, warn
from cuesearch_shared.wire.classification import MIXTURE, SWITCHED, UNDECIDED


@dataclass(frozen=True)
class MeasureTables:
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
        return [
            str(name) for name, share in most.items() if str(name).startswith(USED_PREFIX) and share < 0.05
        ]


def measures_by_level(
    study: Study,
    within: Sequence[str] = (),
    between: Sequence[str] = (),
    covariates: Sequence[str] = (),
    measures: Sequence[str] = (),
    progress: Progress = iter,
) -> MeasureTables:
    """With no factor or covariate named, it takes each protocol's factors, or else its conditions."""
    if not study.included:
        raise CuesearchError("\n".join(["Nobody is left to compare.", *study.notes]))
    rows, notes, refusals = MeasureRows(), list[str](), []
    parts, main = study.by_protocol(), set(study.primary_participants)
    for part in parts:
        try:
            notes += _compare(part, within, between, covariates, measures, progress, rows)
        except CuesearchError as refusal:
            is_main = bool(main.intersection(part.included))
            if is_main and not isinstance(refusal, AbsentVariableError):
                raise
            notes.append(f"The protocol {quoted(protocol_name(part.included[0]))} is left out. {refusal}")
            if is_main:
                refusals.append(refusal)
    if len(refusals) == sum(bool(main.intersection(part.included)) for part in parts):
        raise refusals[0]
    if not rows.levels:
        raise CuesearchError("\n".join(["There is no measure to compare.", *notes]))
    effects = results_frame(rows.effects, study, notes).reindex(columns=EFFECT_COLUMNS)
    return MeasureTables(
        results_frame(rows.people, study, notes),
        results_frame(rows.levels, study, notes),
        effects,
        tuple(effects.attrs["notes"]),
    )


def _compare(
    study: Study,
    within: Sequence[str],
    between: Sequence[str],
    covariates: Sequence[str],
    measures: Sequence[str],
    progress: Progress,
    rows: MeasureRows,
) -> list[str]:
    """Adds the rows of one protocol, and returns the notes."""
    everybody, main = study.included, study.primary_participants
    named = [*within, *between] or ([] if covariates else _usual_factors(main))
    with collect_warnings() as notes:
        factors = [find_factor(main, name) for name in named]
        variables: list[StudyFactor | Covariate] = [
            *factors,
            *(find_covariate(main, name) for name in covariates),
        ]
        _check_roles(variables, len(within), len(between))
        labels = verdict_words(everybody[0].task.user_strategies)
        used = [
            USED_PREFIX + label_column_name(label)
            for label in labels
            if label not in (MIXTURE, SWITCHED, UNDECIDED)
        ]
        shares, chosen = select_measures(everybody, measures, used)
        bounds = dict.fromkeys(shares, SHARE_BOUNDS) | {
            name: measure.bounds for name, measure in chosen.items()
        }
        groups, refusals = _groups(study, variables), []
        for group, people in groups.items():
            try:
                with collect_warnings() as own:
                    sides = sides_of(
                        people,
                        [find_factor(people, n) for n in named],
                        [find_covariate(people, n) for n in covariates],
                    )
                    _tell_other_references(sides, factors)
                    comparison = GroupComparison(group, people, *sides)
                    rows.add(comparison, person_scores(people, sides[0], shares, chosen, progress), bounds)
            except CuesearchError as refusal:
                if len(groups) == 1:
                    raise
                refusals.append(f"The group {quoted(group)} is left out. {refusal}")
            else:
                is_named = len(groups) > 1 or study.is_one_of_several
                notes += [f"{group}: {note}" if is_named else note for note in own]
        if len(refusals) == len(groups):
            raise CuesearchError("\n".join(refusals))
    notes += [*refusals, *(note for each in variables for note in each.notes)]
    if factors:
        whose = f" of {quoted(protocol_name(main[0]))}" if study.is_one_of_several else ""
        notes.append(f"Reference levels{whose}: {', '.join(f'{f.name}[{f.reference}]' for f in factors)}.")
    return notes


def _usual_factors(people: Sequence[Participant]) -> list[str]:
    factors = declared_factors(people)
    has_conditions = len({person.condition for person in people}) > 1
    is_named = not all(each.within for each in factors)
    names = [each.name for each in factors]
    return [*names, "condition"] if has_conditions and not is_named else names


def _check_roles(variables: Sequence[StudyFactor | Covariate], within: int, between: int) -> None:
    """`variables` begin with those that were said to be within people, and then those between."""
    keys = [column_key(each.name) for each in variables]
    if twice := [each.name for place, each in enumerate(variables) if keys[place] in keys[:place]]:
        raise CuesearchError(f"{quoted(twice[0])} is named twice. Give each name one role.")
    for place, each in enumerate(variables[: within + between]):
        if each.within and place >= within:
            warn(f"Some people have several levels of {quoted(each.name)}, so it is compared within people.")
        elif not each.within and place < within:
            warn(f"Nobody has two levels of {quoted(each.name)}, so it is compared between people.")


def _tell_other_references(sides: Sequence[Side], factors: Sequence[StudyFactor]) -> None:
    usual = {each.name: each.reference for each in factors}
    for each in (each for side in sides for each in side.factors):
        if loose_key(each.reference) != loose_key(usual[each.name]):
            warn(f"Nobody has {each.name}[{usual[each.name]}], so the reference is {quoted(each.reference)}.")


def _groups(study: Study, variables: Sequence[StudyFactor | Covariate]) -> dict[str, list[Participant]]:
    """Each condition apart, unless what is compared is the conditions themselves."""
    conditions, groups = study.groups(), dict[str, list[Participant]]()
    for name, people in study.groups(by_condition=False).items():
        own = {condition: members for condition, members in conditions.items() if members[0] in people}
        is_pooled = any(_is_constant_in(own.values(), each) for each in variables if not each.within)
        groups |= {name: people} if is_pooled else own
    return dict(sorted(groups.items()))


def _is_constant_in(groups: Iterable[Sequence[Participant]], variable: StudyFactor | Covariate) -> bool:
    return all(len({variable.value_for(person) for person in people}) == 1 for people in groups)
