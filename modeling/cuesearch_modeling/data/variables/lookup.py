"""From a name, such as `block` or `age`, to a factor or a covariate. Every analysis resolves names here."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from cuesearch_modeling.data.columns import CONDITION, ColumnRole, ColumnValue
from cuesearch_modeling.data.cue_importance import FIRST_DIFFERENCE, first_difference
from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.variables.levels import level_key, ordered_levels
from cuesearch_modeling.data.variables.trial_blocks import TRIAL_ORDER_ADVICE
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, closest_match, did_you_mean, listed, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.notes import omission
from cuesearch_shared.tables.table import column_key

# A column that varies within this share of the people or less, on this share of their rows or less, looks
# mistyped. One person and one row always count as few.
_FEW_PEOPLE = 0.2
_FEW_ROWS = 0.1
_ADVICE_BY_NAME = {
    "block": "--blocks-of N makes blocks.",
    **dict.fromkeys(
        ("strategy", "verdict", "verdicts"), "--between verdict compares people by their verdicts."
    ),
}
_LONG_QUESTIONNAIRE_COLUMNS = {"question_key", "response"}
_LONG_QUESTIONNAIRE_ADVICE = (
    "The table of participants has a row for each answer ('Question Key' and 'Response'), so its questions "
    "cannot be named. Download the questionnaire from Gorilla again in short form, which has a row for each "
    "person and a column for each question."
)
_ALWAYS_FACTORS = ("condition", "item", FIRST_DIFFERENCE)


class AbsentVariableError(CuesearchError):
    """These people have no such column or measure, or it does not vary. Those of another protocol may."""


@dataclass(frozen=True)
class StudyFactor:
    """A column of a study, taken as a factor.

    Attributes:
        name: as the user typed it.
        levels: their names in order, with the reference first.
        within: whether anyone has two of the levels.
        notes: on the people and the trials that have no level, since the column is empty for them.
    """

    name: str
    levels: tuple[str, ...]
    within: bool
    notes: tuple[str, ...]
    _levels_by_key: Mapping[str, str]

    @property
    def reference(self) -> str:
        return self.levels[0]

    def value_for(self, person: Participant, trial: Trial | None = None) -> str | None:
        """Return a trial's level, or None without one. A factor between people needs no trial."""
        value = _variable_value(person, trial, column_key(self.name), within=self.within)
        return None if value is None else self._levels_by_key.get(level_key(value))


@dataclass(frozen=True)
class Covariate:
    """A column with a number for each person or, if it varies `within` people, for each trial."""

    name: str
    within: bool
    notes: tuple[str, ...]

    def value_for(self, person: Participant, trial: Trial | None = None) -> float | None:
        """Return a trial's number, or None without one. A covariate between people needs no trial."""
        value = _variable_value(person, trial, column_key(self.name), within=self.within)
        return None if value is None else value.number


def find_factor(people: Sequence[Participant], name: str, *, complete: bool = True) -> StudyFactor:
    """Return the column with this name as a factor. `NAME=LEVEL` makes that level the reference.

    If `complete`, everybody must have a level.
    """
    reference = ""
    if column_key(name) not in variable_names(people):  # a column's name may itself have a =
        name, _, reference = name.partition("=")
    column = _CheckedColumn(people, name.strip(), "factor", complete=complete)
    levels_by_key = ordered_levels(column.values)
    levels = list(levels_by_key.values())
    if len(levels) == 1:
        raise AbsentVariableError(
            f"{column.title} has only one level, {listed(levels)}, so there is nothing to compare."
        )
    if len(levels) > limits.MAX_BLOCKS:
        raise CuesearchError(
            f"{column.title} has {len(levels):,} levels, and the limit is "
            f"{limits.MAX_BLOCKS}. A number can be a --covariate."
        )
    if reference and not any(loose_key(level) == loose_key(reference) for level in levels):
        advice = did_you_mean(reference, levels)
        raise CuesearchError(f"{column.title} has no level {quoted(reference)}. {advice}")
    # The reference goes first, in its exact spelling if there is one. The others keep their order.
    levels.sort(key=lambda level: (level != reference, loose_key(level) != loose_key(reference)))
    return StudyFactor(column.name, tuple(levels), column.within, tuple(column.notes), levels_by_key)


def find_covariate(people: Sequence[Participant], name: str) -> Covariate:
    """Return the column with this name as a covariate. Its notes name the people who have no number."""
    column = _CheckedColumn(people, name.strip(), "covariate", complete=False)
    column.refuse_typing_errors(is_factor=False)
    column.require_numbers()
    if len({value.number for value in column.values}) == 1:
        constant = min((value.text for value in column.values), key=len)
        raise AbsentVariableError(f"{column.title} is {constant} throughout, so it has no effect.")
    return Covariate(column.name, column.within, tuple(column.notes))


def find_variable(people: Sequence[Participant], name: str) -> StudyFactor | Covariate:
    """Return a column as a covariate if it mostly holds numbers, and otherwise as a factor.

    Numbers that name a protocol's levels, conditions, items or the rank of a cue make a factor.
    """
    values = _CheckedColumn(people, name.strip(), "column", complete=False).values
    numbers = [value for value in values if value.number is not None and value.rank is None]
    is_mostly_numeric = 2 * len(numbers) > len(values) and column_key(name) not in _ALWAYS_FACTORS
    return find_covariate(people, name) if is_mostly_numeric else find_factor(people, name)


def require_numbers(people: Sequence[Participant], name: str) -> None:
    """Refuse a column that has anything but numbers and gaps."""
    _CheckedColumn(people, name, "column", complete=False).require_numbers()


def declared_factors(people: Sequence[Participant]) -> list[StudyFactor]:
    """Return the protocol's factors that all these people have, and that have two levels or more."""
    names = dict.fromkeys(
        name
        for person in people
        for name, declared in person.declared.items()
        if declared.role is ColumnRole.FACTOR
    )
    factors = []
    for name in names:
        with suppress(CuesearchError):
            factors.append(find_factor(people, name))
    return factors


def split_by_levels(person: Participant, *factors: StudyFactor) -> dict[tuple[str, ...], Participant]:
    """Return the person once for each combination of levels at which they have trials, in the levels' order.

    Each has only that combination's trials to score. Their history stays whole.
    """
    trials_by_design_cell: dict[tuple[str, ...], list[Trial]] = defaultdict(list)
    for trial in person.trials:
        levels = [factor.value_for(person, trial) for factor in factors]
        known_levels = tuple(level for level in levels if level is not None)
        if len(known_levels) == len(factors):
            trials_by_design_cell[known_levels].append(trial)

    def level_indexes(design_cell: tuple[str, ...]) -> list[int]:
        return [factor.levels.index(level) for factor, level in zip(factors, design_cell, strict=True)]

    return {
        design_cell: person.with_trials(trials_by_design_cell[design_cell])
        for design_cell in sorted(trials_by_design_cell, key=level_indexes)
    }


def variable_names(people: Sequence[Participant]) -> list[str]:
    """Return all the names that an analysis of these people can take as a variable, sorted."""
    names = {key for person in people for key in (*person.columns, *person.question_versions)}
    names.update(key for person in people for trial in person.trials for key in trial.columns)
    for key in ("condition", "trial", "item", "kind", "protocol", "stopping"):
        if any(_built_in_value(person, person.trials[0], key) for person in people if person.trials):
            names.add(key)
    if any(_built_in_value(person, trial, FIRST_DIFFERENCE) for person in people for trial in person.trials):
        names.add(FIRST_DIFFERENCE)
    return sorted(names)


def unknown_name_message(name: str, known: Sequence[str]) -> str:
    """Return the error message for a variable's name that is not among those `known`."""
    sentences = [f"No column {quoted(name)} has values in these data."]
    if closest_match(column_key(name), known) is not None:
        sentences.append(did_you_mean(column_key(name), known))
    sentences.append(f"These can be named: {', '.join(known)}.")
    usual_advice = long_questionnaire_advice(known) or "--participants FILE adds more."
    sentences.append(_ADVICE_BY_NAME.get(column_key(name), usual_advice))
    return " ".join(sentences)


def long_questionnaire_advice(columns: Collection[str]) -> str:
    """Return what to do if these columns are those of Gorilla's long questionnaire file, and otherwise ""."""
    return _LONG_QUESTIONNAIRE_ADVICE if _LONG_QUESTIONNAIRE_COLUMNS.issubset(columns) else ""


def describes_items(person: Participant, key: str) -> bool:
    """Return whether a variable is a further column of the items, or their first difference."""
    declared = person.declared.get(key)
    return declared.role is ColumnRole.ITEM if declared else key == FIRST_DIFFERENCE


def column_value(person: Participant, trial: Trial, key: str) -> ColumnValue | None:
    """Return a trial's value in the column `key`, be it a column of the trial or of the person."""
    key = person.question_versions.get(key, key)
    return trial.columns.get(key) or person.columns.get(key) or _built_in_value(person, trial, key)


def _built_in_value(person: Participant, trial: Trial, key: str) -> ColumnValue | None:
    """Return the value of a variable that is a field of the participant or the trial, such as `condition`."""
    if key == "trial":
        return ColumnValue.from_plain(trial.number)
    if key == FIRST_DIFFERENCE:
        if key in person.trial_column_names:  # the data have their own, with a gap here
            return None
        rank = first_difference(person.task, trial)
        return None if rank is None else _rank_value(rank)
    if key == "condition":
        return _condition_value(person)
    text = {
        "item": trial.item.name,
        "kind": person.kind.value,
        "protocol": person.protocol,
        "stopping": person.task.board_of(trial).stopping.value,
    }.get(key)
    return ColumnValue(text) if text else None


def _condition_value(person: Participant) -> ColumnValue | None:
    if not person.condition:
        return None
    rank = person.declared[CONDITION].ranks.get(person.condition) if CONDITION in person.declared else None
    return ColumnValue(person.condition, rank=rank, is_spelling_final=True)


@cache
def _rank_value(rank: int) -> ColumnValue:
    return ColumnValue.from_plain(rank, rank)


def _variable_value(
    person: Participant, trial: Trial | None, key: str, *, within: bool
) -> ColumnValue | None:
    """Return a variable's value for a trial or, without a trial, for the person.

    If the variable does not vary `within` people, its value may be written on any one of their trials.
    """
    if trial is None and within:
        raise ValueError(f"{key} varies within people, so it takes a trial")
    if trial is not None:
        value = column_value(person, trial, key)
        if value or within:
            return value
    if not person.trials:  # someone who left at once may still have been given a level
        return _condition_value(person) if key == "condition" else person.columns.get(key)
    for other_trial in person.trials:
        if value := column_value(person, other_trial, key):
            return value
    return None


class _CheckedColumn:
    """The values that some people's scored trials have under one name. Making one refuses an unusable column.

    If `complete`, everybody who has trials must have a value.

    Attributes:
        title: how a message begins, such as "The factor 'age'".
        values: the distinct values.
        within: whether anyone has two different ones.
        notes: on the people and the trials that have no value.
    """

    def __init__(
        self,
        people: Sequence[Participant],
        name: str,
        role: Literal["factor", "covariate", "column"],
        *,
        complete: bool,
    ) -> None:
        self.name = name
        self.title = f"The {role} {quoted(name)}"
        self.notes: list[str] = []
        self._key = column_key(name)
        self._people = [person for person in people if person.trials]
        self._values_by_person: dict[Participant, list[ColumnValue]] = {}
        n_empty_trials = 0  # of those people who have any value
        for person in self._people:
            values = [column_value(person, trial, self._key) for trial in person.trials]
            known = [value for value in values if value]
            # Trials share their value objects, and dropping repeats by identity is quicker than hashing them.
            self._values_by_person[person] = list({id(value): value for value in known}.values())
            if known:
                n_empty_trials += len(values) - len(known)
        if not any(self._values_by_person.values()):
            raise AbsentVariableError(unknown_name_message(name, variable_names(self._people)))
        if self._key == "trial" and not all(person.task.is_order_known for person in self._people):
            raise CuesearchError(f"{self.title} would only count the table's rows. {TRIAL_ORDER_ADVICE}")
        self._refuse_faults()
        self._refuse_two_sources()
        self._refuse_two_scales()
        self.values = {value for values in self._values_by_person.values() for value in values}
        self._level_keys = {
            person: set(map(level_key, values)) for person, values in self._values_by_person.items()
        }
        self.within = any(len(keys) > 1 for keys in self._level_keys.values())
        if complete:
            self.refuse_typing_errors(is_factor=True)
        self._check_people_without_value(complete=complete)
        if n_empty_trials and self.within:
            self.notes.append(
                f"{self.title} is empty on {n_empty_trials:,} of the trials, and those are left out."
            )

    def require_numbers(self) -> None:
        """Refuse the column if any value is no number."""
        words = sorted((value for value in self.values if value.number is None), key=lambda value: value.text)
        if len(words) == len(self.values) and not any(value.text[:1].isdecimal() for value in words):
            share = f"{self.name}={words[0].text}"
            raise CuesearchError(
                f"{self.title} has words and no numbers: "
                f"{listed(dict.fromkeys(value.text for value in words))}. Name it as a factor. Or, for "
                f'the share of trials with one of these, give --measure "{share}".'
            )
        problems = [value.source for value in words if value.source]
        if problems:
            raise InputError(*sorted(problems, key=lambda problem: (problem.file, problem.row)))
        if words:
            raise CuesearchError(f"{self.title} has {quoted(words[0].text)}, which is not a number.")

    def _refuse_faults(self) -> None:
        """Raise the faults that were kept with the values. A likely code is named with those who have it."""
        ids_by_value: dict[ColumnValue, list[str]] = defaultdict(list)
        for person in self._people:
            for value in self._values_by_person[person]:
                if value.fault:
                    ids_by_value[value].append(person.id)
        problems = []
        for value, ids in ids_by_value.items():
            assert value.fault
            message = value.fault.message
            if value.is_likely_code:
                message = f"for {len(ids)} of {len(self._people)} people ({listed(ids)}), {message}"
            problems.append(replace(value.fault, message=message))
        if problems:
            raise InputError(*problems)

    def _refuse_two_sources(self) -> None:
        """Refuse a name that is a column of the participants and of the trials, where the two disagree."""
        for person in self._people:
            of_person = person.columns.get(self._key)
            if not of_person:
                continue
            for trial in person.trials:
                of_trial = trial.columns.get(self._key)
                if of_trial and level_key(of_trial) != level_key(of_person):
                    raise CuesearchError(
                        f"{self.title} is {quoted(of_person.text)} for the participant {quoted(person.id)}, "
                        f"and {quoted(of_trial.text)} in their trial {trial.number}. "
                        "Rename one of the two columns."
                    )

    def _refuse_two_scales(self) -> None:
        """Refuse a question of which these people answered different versions."""
        ids_by_version: dict[str, list[str]] = defaultdict(list)
        for person in self._people:
            if version := person.question_versions.get(self._key):
                ids_by_version[version].append(person.id)
        if len(ids_by_version) > 1:
            columns = "; ".join(
                f"{version} for {listed(ids)}" for version, ids in sorted(ids_by_version.items())
            )
            raise CuesearchError(
                f"{self.title} was asked with different answers to choose from, which are kept apart: "
                f"{columns}. Convert them to one scale, in a new column of --participants FILE, or exclude "
                "the people of all versions but one."
            )

    def refuse_typing_errors(self, *, is_factor: bool) -> None:
        """Refuse a table's column that differs between people, and varies within only a few.

        One mistyped age would make age vary within people, and its effects would rest on that one person.
        """
        # A value with a source is from a table, and one without a rank is no level of a protocol.
        is_typed_in_table = all(value.source and value.rank is None for value in self.values)
        if not (self.within and is_typed_in_table):
            return
        varying = [person for person in self._people if len(self._level_keys[person]) > 1]
        levels_of_constant_people = {
            key for keys in self._level_keys.values() if len(keys) == 1 for key in keys
        }
        few_people_vary = len(varying) <= max(_FEW_PEOPLE * len(self._people), 1)
        differs_between_people = len(levels_of_constant_people) >= 2
        if not few_people_vary or not differs_between_people:
            return
        for person in varying:
            entries = [(trial, column_value(person, trial, self._key)) for trial in person.trials]
            known = [(trial, value) for trial, value in entries if value]
            usual_key, _ = Counter(level_key(value) for _, value in known).most_common(1)[0]
            unusual = [(trial, value) for trial, value in known if level_key(value) != usual_key]
            few_rows_differ = len(unusual) <= max(_FEW_ROWS * len(known), 1)
            if not is_factor or few_rows_differ:
                trial, value = unusual[0]
                raise CuesearchError(
                    f"{self.title} is the same in all of a person's rows, except for "
                    f"{listed(other.id for other in varying)}. In {person.source.name}, {quoted(person.id)} "
                    f"has {quoted(value.text)} in trial {trial.number}, unlike their other rows. Correct it."
                )

    def _check_people_without_value(self, *, complete: bool) -> None:
        """Add a note on the people who have no value or, if the column must be `complete`, refuse it."""
        ids = [person.id for person in self._people if not self._values_by_person[person]]
        if not ids:
            return
        missing = f"{self.title} is missing for {len(ids)} of {len(self._people)} people: {listed(ids)}."
        if complete:
            advice = "Fill it in, or leave them out with 1 in a column 'excluded' of --participants FILE."
            raise CuesearchError(f"{missing} {advice}")
        self.notes.append(omission(f"{missing} They are left out of the analyses that need it."))
