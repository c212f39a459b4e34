"""What a trials table and the table of participants beside it say of each person.

Columns:
    condition, protocol, kind: the group. A kind is `real`, `pilot`, `simulated` or `replay`.
    excluded: 1 or a reason.
    min_trials: someone with fewer trials is excluded.
    stopping, weights, max_openings, reveal: as in a protocol.
    has_clicks, validities_shown: 0 if `searched` is unknown, or validities were hidden.
    screen_order: all cues from the top, joined by `;`.
    cue_set: which rows of the cues table apply, if that has this column too.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path

from cuesearch_modeling.data.columns import ColumnValues, ExportedVariables
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.exclusions import read_exclusion_reasons
from cuesearch_modeling.data.tables.files import find_participants_table, is_exported, read_participant_rows
from cuesearch_modeling.data.tables.participants_file import (
    NO_TABLE_FOR_ID_COLUMN,
    ParticipantEntry,
    id_column_advice,
    id_column_key,
    read_entries,
    read_participants_file,
    stated_conditions,
)
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, InputError, Problem, listed, quoted
from cuesearch_shared.ids import loose_key, visible_text
from cuesearch_shared.protocol.schema import Reveal, Stopping, Weights
from cuesearch_shared.session.events import Ending, SessionKind
from cuesearch_shared.tables.cells import MISSING_LEVEL_MARKS, YES_OR_NO, TableRow
from cuesearch_shared.tables.missing_codes import likely_code_message, likely_codes
from cuesearch_shared.tables.numbers import parse_number
from cuesearch_shared.tables.table import NoHeaderError
from cuesearch_shared.warnings import warn

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")
_KINDS = {kind.value: kind for kind in SessionKind}
_REGIMES = {regime.value: regime for regime in Stopping}
_REVEALS = {reveal.value: reveal for reveal in Reveal}
_WEIGHTS = {weights.value: weights for weights in Weights}


@dataclass(frozen=True)
class ParticipantColumns:
    """The columns that are the same in all of a participant's rows. Each field is named as its column."""

    condition: str
    kind: SessionKind
    protocol: str
    excluded: tuple[str, ...]
    cue_set: str
    stopping: Stopping
    weights: Weights | None
    has_clicks: bool | None
    screen_order: str
    validities_shown: bool
    reveal: Reveal | None
    max_openings: int | None
    min_trials: int | None

    @classmethod
    def from_row(cls, row: TableRow) -> "ParticipantColumns":
        return cls(
            condition=_condition(row),
            kind=row.read_keyword("kind", _KINDS) or SessionKind.REAL,
            protocol=visible_text(row.wording("protocol")),
            excluded=read_exclusion_reasons(row),
            cue_set=loose_key(row.wording("cue_set")),
            stopping=row.read_keyword("stopping", _REGIMES) or Stopping.FREE,
            weights=row.read_keyword("weights", _WEIGHTS),
            has_clicks=row.read_keyword("has_clicks", YES_OR_NO),
            screen_order=row.value("screen_order"),
            validities_shown=row.read_keyword("validities_shown", YES_OR_NO) is not False,
            reveal=row.read_keyword("reveal", _REVEALS),
            max_openings=row.read_count("max_openings") or None,
            min_trials=row.read_count("min_trials"),
        )

    @property
    def group(self) -> tuple[str, str, SessionKind, str]:
        """The same for people whose rows may be pooled."""
        return self.protocol, self.condition, self.kind, self.cue_set


PERSON_COLUMNS = [field.name for field in fields(ParticipantColumns)]
_SETTINGS = ("kind", "stopping", "weights", "has_clicks", "validities_shown", "max_openings", "min_trials")
_COMMON_WORDS = ("kind", "weights")  # a lab may mean a kind of school


def read_people(
    rows: Mapping[str, Sequence[TableRow]], trials: Path, options: ReadOptions, variables: ExportedVariables
) -> tuple[dict[str, ParticipantColumns], dict[str, ColumnValues]]:
    """`rows` are each participant's, from the table `trials` or from the tables of its folder.

    Also gives their further columns from the table beside it. Of the file `--participants`, this takes only
    what the trials are read by.
    """
    people = {name: _about(name, own) for name, own in rows.items()}
    if is_exported(trials):
        people = {
            name: _with_logged_condition(about, rows[name][0], people) for name, about in people.items()
        }
    else:
        _refuse_likely_codes(people, rows, options)
    # A spreadsheet would have left an export one spelling of 1.1 and 1.10, so two are two conditions.
    people = _spelt_alike(people, str.casefold if is_exported(trials) else loose_key)
    beside = _listings_beside(trials, people, options, variables)
    if not any(about.condition for about in people.values()):
        people |= {name: replace(people[name], condition=c) for name, c in stated_conditions(beside).items()}
    if beside:
        file = next(iter(beside.values())).row.reader.table.path.name
        _tell_unused(file, {name: listing.row for name, listing in beside.items()}, people)
    named = read_participants_file(options.participants, people, options) if options.participants else {}
    for name, condition in stated_conditions(named).items():
        people[name] = replace(people[name], condition=people[name].condition or condition)
    for listings in (beside, named):
        people = _with_settings(people, listings, rows)
    for name, listing in [*beside.items(), *named.items()]:
        reasons = tuple(dict.fromkeys(people[name].excluded + listing.excluded))
        people[name] = replace(people[name], excluded=reasons)
    return people, {
        name: {column: value for column, value in listing.columns.items() if column != "condition"}
        for name, listing in beside.items()
    }


def _refuse_likely_codes(
    people: Mapping[str, ParticipantColumns], rows: Mapping[str, Sequence[TableRow]], options: ReadOptions
) -> None:
    """Rows without an ID must not become one person, nor people without a condition one group."""
    if "participant" not in options.missing.real_columns:
        for name in filter(None, people):
            if name in MISSING_LEVEL_MARKS:
                doubt = "may stand for a missing ID"
            elif _ROUNDED_ID.fullmatch(name):
                doubt = "looks like a long ID that a spreadsheet has rounded"
            else:
                continue
            rows[name][0].add_problem(
                "participant",
                f"{quoted(name)} {doubt}, so these rows may be several people's. Put in the original IDs, "
                "as text. If it is one person's, add --missing participant= with nothing after the =",
            )
    if "condition" not in options.missing.real_columns:
        numbers: dict[float, str] = {}  # each with a person who has it
        for name, about in people.items():
            with suppress(ValueError):
                numbers.setdefault(parse_number(about.condition, None), name)
        has_words = len({about.condition for about in people.values()} - {""}) > len(numbers)
        for code in likely_codes(numbers, among_words=has_words):
            name = numbers[code]
            rows[name][0].add_problem("condition", likely_code_message(people[name].condition, "condition"))


def is_unfinished_in_export(columns: ColumnValues) -> bool:
    """Whether a person's columns in an export's table of participants say that they left trials undone."""
    ending, done, planned = (columns.get(key) for key in ("ending", "trials", "planned_trials"))
    if not (ending and done and planned) or any(each.is_complete and each == ending.text for each in Ending):
        return False
    return (done.number or 0) < (planned.number or 0)


def _with_settings(
    people: Mapping[str, ParticipantColumns],
    listings: Mapping[str, ParticipantEntry],
    trials: Mapping[str, Sequence[TableRow]],
) -> dict[str, ParticipantColumns]:
    """A table of participants may state what the trials table has no column for."""
    amended = dict(people)
    if not listings:
        return amended
    cells = next(iter(listings.values())).row.reader
    with cells.separate_problems() as faults:
        stated = {name: ParticipantColumns.from_row(listing.row) for name, listing in listings.items()}
    for column in _SETTINGS:
        filled = [name for name, listing in listings.items() if listing.row.value(column)]
        unreadable = [fault for fault in faults if fault.column == column]
        if column in _COMMON_WORDS and 2 * len(unreadable) > len(filled):
            warn(f"The column {column} of {cells.table.path.name} holds something else than a setting.")
            continue
        if unreadable:
            raise InputError(*unreadable)
        overruled = []
        for name in filled:
            if not trials[name][0].reader.has_column(column):
                amended[name] = replace(amended[name], **{column: getattr(stated[name], column)})
            elif getattr(stated[name], column) != getattr(people[name], column):
                overruled.append(name)
        _tell_overruled(cells.table.path.name, overruled, column)
    return amended


def _tell_overruled(file: str, names: Sequence[str], column: str) -> None:
    if names:
        warn(f"{file} gives {listed(names)} another {column} than the trials table, which counts.")


def _about(name: str, rows: Sequence[TableRow]) -> ParticipantColumns:
    first, about = rows[0], ParticipantColumns.from_row(rows[0])
    # Where two sessions claimed one ID, an export has added the sessions' own.
    if len(name.rpartition(" [")[0] or name) > limits.MAX_ID_CHARACTERS:
        first.add_problem("participant", f"an ID has at most {limits.MAX_ID_CHARACTERS} characters")
    tables = {row.reader for row in rows}
    columns = [column for column in PERSON_COLUMNS if any(table.has_column(column) for table in tables)]
    texts = [first.text(column) for column in columns]
    for row in rows:
        if [row.text(column) for column in columns] != texts:
            for column in _differences(about, ParticipantColumns.from_row(row)):
                row.add_problem(
                    column,
                    f"differs from {first.location_relative_to(row)} of the same participant, {quoted(name)}",
                )
    return about


def _differences(one: ParticipantColumns, other: ParticipantColumns) -> list[str]:
    return [c for c in PERSON_COLUMNS if loose_key(str(getattr(one, c))) != loose_key(str(getattr(other, c)))]


def _condition(row: TableRow) -> str:
    """N/A can be a label on the board, and is no group's name."""
    condition = visible_text(row.wording("condition"))
    return "" if condition in MISSING_LEVEL_MARKS else condition


def _with_logged_condition(
    about: ParticipantColumns, row: TableRow, people: Mapping[str, ParticipantColumns]
) -> ParticipantColumns:
    """A protocol names all of its conditions or has none, so NA beside EU is a name."""
    if about.condition or not about.protocol or not row.text("condition"):
        return about
    has_conditions = any(other.condition for other in people.values() if other.protocol == about.protocol)
    return replace(about, condition=row.text("condition")) if has_conditions else about


def _spelt_alike(
    people: Mapping[str, ParticipantColumns], key: Callable[[str], str]
) -> dict[str, ParticipantColumns]:
    """High and high are one condition, as are 1 and 1.0."""
    spellings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for protocol, condition in dict.fromkeys((about.protocol, about.condition) for about in people.values()):
        spellings[protocol, key(condition)].append(condition)
    for alike in spellings.values():
        if len({condition.casefold() for condition in alike}) > 1:
            warn(f"The conditions {listed(alike)} are taken as one.")
    return {
        name: replace(about, condition=min(spellings[about.protocol, key(about.condition)], key=len))
        for name, about in people.items()
    }


def _listings_beside(
    trials: Path, people: Mapping[str, ParticipantColumns], options: ReadOptions, variables: ExportedVariables
) -> dict[str, ParticipantEntry]:
    """What the table of participants beside the trials says of each person, if there is one."""
    path, named = find_participants_table(trials), options.participants
    if path is None:
        if options.id_column and not named:
            raise CuesearchError(NO_TABLE_FOR_ID_COLUMN)
        return {}
    is_meant = named is None or named.resolve() == path.resolve()
    id_column = id_column_key(options) if is_meant else "participant"
    try:
        cells = read_participant_rows(path, id_column)
    except NoHeaderError as error:
        absent = f"no column {quoted(id_column)}"
        advice = id_column_advice(path, error.headings, people) if is_meant else "Rename its column of IDs."
        if is_exported(trials) or "excluded" in error.headings or (is_meant and options.id_column):
            raise InputError(Problem(path, f"there is {absent}. {advice}")) from error
        warn(f"{path.name} has {absent}, and is not used. {advice}")
        return {}
    if not cells.has_column("excluded"):
        warn(f"{path.name} has no column 'excluded', so it excludes nobody.")
    unused = [column for column in PERSON_COLUMNS if column != "condition"]
    return read_entries(cells, id_column, people, options.missing, unused, variables)


def _tell_unused(file: str, rows: Mapping[str, TableRow], people: Mapping[str, ParticipantColumns]) -> None:
    """The trials table counts where the two disagree. No such edit may pass unseen."""
    for column in ("condition", "protocol", "screen_order"):
        changed = [
            name
            for name, row in rows.items()
            if row.value(column)
            and loose_key(row.wording(column)) != loose_key(getattr(people[name], column))
        ]
        _tell_overruled(file, changed, column)
    if cleared := [
        n
        for n, row in rows.items()
        if people[n].excluded and row.value("excluded") and not read_exclusion_reasons(row)
    ]:
        warn(
            f"{file} includes {listed(cleared)}, whom the trials table excludes. Clear `excluded` there too."
        )
