"""From a name, such as `block` or `age`, to a factor or a covariate. Every analysis resolves names here."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cuesearch_modeling.data.columns import ColumnRole, ColumnValue
from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.variables.levels import level_key, ordered_levels
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, did_you_mean, listed, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.table import column_key

_FEW_PEOPLE, _FEW_ROWS = 0.2, 0.1  # as shares, though one is always few


class AbsentVariableError(CuesearchError):
    """These people have no such column or measure, or it does not vary. Those of another protocol may."""


@dataclass(frozen=True)
class StudyFactor:
    """`name` is as it was typed. It is `within` people if anyone has two of its `levels`.

    A trial whose cell is empty has no level, and `notes` says so.
    """

    name: str
    levels: tuple[str, ...]
    within: bool
    notes: tuple[str, ...]
    _levels: Mapping[str, str]  # by `level_key`

    @property
    def reference(self) -> str:
        return self.levels[0]

    def value_for(self, person: Participant, trial: Trial | None = None) -> str | None:
        """The trial's level or, of a factor between people, the person's."""
        value = _value_of(person, trial, column_key(self.name), within=self.within)
        return None if value is None else self._levels.get(level_key(value))


@dataclass(frozen=True)
class Covariate:
    """A number for each person or, if it varies `within` people, for each trial that has one."""

    name: str
    within: bool
    notes: tuple[str, ...]

    def value_for(self, person: Participant, trial: Trial | None = None) -> float | None:
        value = _value_of(person, trial, column_key(self.name), within=self.within)
        return None if value is None else value.number


def find_factor(people: Sequence[Participant], name: str, *, complete: bool = True) -> StudyFactor:
    """`NAME=LEVEL` makes that level the reference. If `complete`, everybody must have a level."""
    name, _, reference = (name, "", "") if column_key(name) in variable_names(people) else name.partition("=")
    column = _Column(people, name.strip(), "factor", complete=complete)
    levels = ordered_levels(column.values)
    if len(levels) == 1:
        raise AbsentVariableError(
            f"The factor {quoted(column.name)} has only one level, {listed(levels.values())}, "
            "so there is nothing to compare."
        )
    if len(levels) > limits.MAX_BLOCKS:
        raise CuesearchError(
            f"The factor {quoted(column.name)} has {len(levels):,} levels, and the limit is "
            f"{limits.MAX_BLOCKS}. A number can be a --covariate."
        )
    order = list(levels.values())
    if reference and not any(loose_key(level) == loose_key(reference) for level in order):
        advice = did_you_mean(reference, order)
        raise CuesearchError(f"The factor {quoted(column.name)} has no level {quoted(reference)}. {advice}")
    order.sort(key=lambda level: (level != reference, loose_key(level) != loose_key(reference)))
    return StudyFactor(column.name, tuple(order), column.within, tuple(column.notes), levels)


def find_covariate(people: Sequence[Participant], name: str) -> Covariate:
    """Everybody must have a number, and not the same one."""
    column = _Column(people, name.strip(), "covariate", complete=True)
    _require_numbers(column)
    if len({value.number for value in column.values}) == 1:
        same = min((value.text for value in column.values), key=len)
        raise AbsentVariableError(
            f"The covariate {quoted(column.name)} is {same} throughout, so it has no effect."
        )
    return Covariate(column.name, column.within, tuple(column.notes))


def require_numbers(people: Sequence[Participant], name: str) -> None:
    """Refuses a column that has anything but numbers and gaps."""
    _require_numbers(_Column(people, name, "column", complete=False))


def _require_numbers(column: "_Column") -> None:
    words = sorted((value for value in column.values if value.number is None), key=lambda value: value.text)
    if len(words) == len(column.values) and not any(value.text[:1].isdecimal() for value in words):
        raise CuesearchError(
            f"{column.title} has words and no numbers: "
            f"{listed(dict.fromkeys(value.text for value in words))}. Name it as a factor."
        )
    if places := [value.source for value in words if value.source]:
        raise InputError(*sorted(places, key=lambda place: (place.file, place.row)))
    if words:
        raise CuesearchError(f"{column.title} has {quoted(words[0].text)}, which is not a number.")


def declared_factors(people: Sequence[Participant]) -> list[StudyFactor]:
    """The factors that the protocol declares, where these people all have them and they have two levels."""
    found = []
    declared = (pair for person in people for pair in person.declared.items())
    for name in dict.fromkeys(name for name, each in declared if each.role is ColumnRole.FACTOR):
        with suppress(CuesearchError):
            found.append(find_factor(people, name))
    return found


def find_variable(people: Sequence[Participant], name: str) -> StudyFactor | Covariate:
    """For a name with no role: a covariate if it holds numbers, unless a protocol has them as levels."""
    values = _Column(people, name.strip(), "column", complete=False).values
    numbers = [value for value in values if value.number is not None and value.rank is None]
    is_numeric = 2 * len(numbers) > len(values) and column_key(name) not in ("condition", "item")
    return find_covariate(people, name) if is_numeric else find_factor(people, name)


def split_by_levels(person: Participant, *factors: StudyFactor) -> dict[tuple[str, ...], Participant]:
    """The person in each cell of the crossed factors where they have trials, in the order of the levels.

    Each has only that cell's trials to score. Task and history stay whole.
    """
    cells: dict[tuple[str, ...], list[Trial]] = defaultdict(list)
    for trial in person.trials:
        levels = [level for each in factors if (level := each.value_for(person, trial)) is not None]
        if len(levels) == len(factors):
            cells[tuple(levels)].append(trial)
    order = sorted(cells, key=lambda cell: [f.levels.index(at) for f, at in zip(factors, cell, strict=True)])
    return {cell: replace(person, trials=tuple(cells[cell])) for cell in order}


def variable_names(people: Sequence[Participant]) -> list[str]:
    """All that can be named."""
    found = {key for person in people for key in (*person.columns, *person.question_versions)}
    found.update(key for person in people for trial in person.trials for key in trial.columns)
    for key in ("condition", "trial", "item", "kind", "protocol", "stopping"):
        if any(_built_in(person, trial, key) for person in people for trial in person.trials[:1]):
            found.add(key)
    return sorted(found)


def column_value(person: Participant, trial: Trial, key: str) -> ColumnValue | None:
    """What the column `key` has for a trial, be it the trial's own or the person's."""
    key = person.question_versions.get(key, key)
    return trial.columns.get(key) or person.columns.get(key) or _built_in(person, trial, key)


def _built_in(person: Participant, trial: Trial, key: str) -> ColumnValue | None:
    if key == "trial":
        return ColumnValue.from_plain(trial.number)
    text = {
        "condition": person.condition,
        "item": trial.item.name,
        "kind": person.kind.value,
        "protocol": person.protocol,
        "stopping": person.task.stopping.value,
    }.get(key)
    return ColumnValue(text, is_spelling_final=key == "condition") if text else None


def _value_of(person: Participant, trial: Trial | None, key: str, *, within: bool) -> ColumnValue | None:
    """What is the same for all of a person's trials may be written on only one of them."""
    if within and trial is None:
        raise ValueError(f"{key} varies within people, so it takes a trial")
    for each in [trial] if trial else person.trials:
        if value := column_value(person, each, key):
            return value
    return _value_of(person, None, key, within=False) if trial and not within else None


class _Column:
    """What some people's scored trials have under one name, once it is known to be usable."""

    def __init__(self, people: Sequence[Participant], name: str, role: str, *, complete: bool) -> None:
        self.name, self._key, self.title = name, column_key(name), f"The {role} {quoted(name)}"
        people = [person for person in people if person.trials]
        entries = [[column_value(person, trial, self._key) for trial in person.trials] for person in people]
        known = [list({id(value): value for value in own if value}.values()) for own in entries]
        if not any(known):
            raise AbsentVariableError(unknown_name_message(name, variable_names(people)))
        self._refuse_faults(people, known)
        self._refuse_two_sources(people)
        self._refuse_two_scales(people)
        self.values = {value for own in known for value in own}
        self.within = any(len(set(map(level_key, own))) > 1 for own in known)
        if complete and self.within and all(value.source and value.rank is None for value in self.values):
            self._refuse_slips(people, known, is_factor=role != "covariate")
        self.notes: list[str] = []
        if without := [person.id for person, own in zip(people, known, strict=True) if not own]:
            missing = (
                f"{self.title} is missing for {len(without)} of {len(people)} people: {listed(without)}."
            )
            if complete:
                advice = "Fill it in, or leave them out with 1 in a column 'excluded' of --participants FILE."
                raise CuesearchError(f"{missing} {advice}")
            self.notes.append(f"{missing} They are left out.")
        empty = sum(not v for own, has in zip(entries, known, strict=True) if has for v in own)
        if empty and self.within:
            self.notes.append(f"{self.title} is empty on {empty:,} of the trials, and those are left out.")

    def _refuse_faults(self, people: Sequence[Participant], values: Sequence[Sequence[ColumnValue]]) -> None:
        """A likely code is named with the people who have it."""
        holders: dict[ColumnValue, list[str]] = defaultdict(list)
        for person, own in zip(people, values, strict=True):
            for value in own:
                if value.fault:
                    holders[value].append(person.id)
        problems = []
        for value, ids in holders.items():
            assert value.fault
            whose = (
                f"for {len(ids)} of {len(people)} people ({listed(ids)}), " if value.is_likely_code else ""
            )
            problems.append(replace(value.fault, message=whose + value.fault.message))
        if problems:
            raise InputError(*problems)

    def _refuse_two_scales(self, people: Sequence[Participant]) -> None:
        asked: dict[str, list[str]] = defaultdict(list)
        for person in people:
            if version := person.question_versions.get(self._key):
                asked[version].append(person.id)
        if len(asked) > 1:
            columns = "; ".join(f"{version} for {listed(ids)}" for version, ids in sorted(asked.items()))
            raise CuesearchError(
                f"{self.title} was asked with different answers to choose from, which are kept apart: "
                f"{columns}. Convert them to one scale, in a new column of --participants FILE, or exclude "
                "the people of all versions but one."
            )

    def _refuse_slips(
        self, people: Sequence[Participant], values: Sequence[Sequence[ColumnValue]], *, is_factor: bool
    ) -> None:
        """One mistyped age would make age vary within people, and its effects rest on that one person."""
        keys = [set(map(level_key, own)) for own in values]
        varying = [person for person, own in zip(people, keys, strict=True) if len(own) > 1]
        differs_between = len({key for own in keys if len(own) == 1 for key in own}) > 1
        if len(varying) > max(_FEW_PEOPLE * len(people), 1) or not differs_between:
            return
        for person in varying:
            entries = [(trial, column_value(person, trial, self._key)) for trial in person.trials]
            known = [(trial, value) for trial, value in entries if value]
            usual = Counter(level_key(value) for _, value in known).most_common(1)[0][0]
            odd = [(trial, value) for trial, value in known if level_key(value) != usual]
            if not is_factor or len(odd) <= max(_FEW_ROWS * len(known), 1):
                trial, value = odd[0]
                raise CuesearchError(
                    f"{self.title} is the same in all of a person's rows, except for "
                    f"{listed(each.id for each in varying)}. In {person.source.name}, {quoted(person.id)} "
                    f"has {quoted(value.text)} in trial {trial.number}, unlike their other rows. Correct it."
                )

    def _refuse_two_sources(self, people: Sequence[Participant]) -> None:
        for person in people:
            own = person.columns.get(self._key)
            for trial in person.trials if own else ():
                other = trial.columns.get(self._key)
                if own and other and level_key(other) != level_key(own):
                    raise CuesearchError(
                        f"{self.title} is {quoted(own.text)} for the participant {quoted(person.id)}, and "
                        f"{quoted(other.text)} in their trial {trial.number}. Rename one of the two columns."
                    )


def unknown_name_message(name: str, known: Sequence[str]) -> str:
    guess = did_you_mean(column_key(name), known)
    return (
        f"No column {quoted(name)} has values in these data. "
        + (f"{guess} " if guess.startswith("Did") else "")
        + f"These can be named: {', '.join(known)}. "
        + ("--blocks-of N makes blocks." if column_key(name) == "block" else "--participants FILE adds more.")
    )
