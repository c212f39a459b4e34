"""What a trials table and the table of participants beside it say of each person.

Columns:
    condition: The participant's condition.
    protocol: The name of the study. Group results keep studies of different names apart.
    kind: `real`, `pilot`, `simulated` or `replay`. Group results keep the kinds apart.
    excluded: 1 or a reason in words, to leave the person out of group results.
    min_trials: The person is excluded if they have fewer trials than this.
    weights: Where the weighted sum gets its weights, as with the protocol's key `weights`.
    stopping, max_openings, reveal: How the board worked, as with the protocol's keys of these names. They may
        differ between a person's blocks, if the table has a column `block`.
    has_clicks: 0 if it is not known what the person opened. This may differ between blocks too.
    with_training: 1 to analyse the trials that `training_trial` marks.
    validities_shown: 0 if the validities were hidden. If there was feedback, the person is then taken to have
        learned them. It is enough to fill in one of a person's rows.
    validities_counted: 1 if the validities in the table of cues were counted from the trials. An export
        writes this, so that they do not pass for validities that the study stated.
    discrimination_counted: The same for the discrimination rates.
    order_unknown: 1 if the numbers in `trial` may not be the order in which the trials were shown. An export
        or an import writes this for a table that had no such numbers.
    trials_before_change: After how many trials the hidden validities changed, such as `60` or `40;80`. Do not
        count training that is left out of the analysis. Write 0 if they never changed. If you leave it empty,
        changes are looked for in the group's items.
    screen_order: All cues in their order on the screen, from the top, joined by `;`.
    among_strategies: The only strategies that the person is classified as, joined by `;`.
    cue_set: For people who had different validities or weights, the name of their set of cues. The table of
        cues then has this column too, and a row for each cue in each set.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import NamedTuple

from cuesearch_modeling.data.columns import ColumnValues, number_or_none
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.exclusions import read_exclusion_reasons
from cuesearch_modeling.data.tables.files import find_participants_table, is_exported, read_participant_rows
from cuesearch_modeling.data.tables.further_columns import ExportedVariables
from cuesearch_modeling.data.tables.participants_file import (
    NO_TABLE_FOR_ID_COLUMN,
    ParticipantEntries,
    entries_reader,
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
from cuesearch_shared.tables.table import NoHeaderError
from cuesearch_shared.warnings import warn

_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")
_KINDS = {kind.value: kind for kind in SessionKind}
_REGIMES = {regime.value: regime for regime in Stopping}
_REVEALS = {reveal.value: reveal for reveal in Reveal}
_WEIGHTS = {weights.value: weights for weights in Weights}
# What a table of participants may state, where the trials table has no column for it.
_SETTINGS = (
    "kind",
    "stopping",
    "weights",
    "has_clicks",
    "validities_shown",
    "validities_counted",
    "discrimination_counted",
    "order_unknown",
    "trials_before_change",
    "max_openings",
    "min_trials",
    "among_strategies",
)
_SETTINGS_WITH_COMMON_NAMES = ("kind", "weights")  # a lab may mean a kind of school
_BOARD_COLUMNS = ("stopping", "has_clicks", "reveal", "max_openings")  # which may differ between blocks

type BlockKey = tuple[str, str]  # a row's block and its position, since two blocks may share a name
type RowsByPerson = Mapping[str, Sequence[TableRow]]  # the rows of the trials tables, by ID


class GroupKey(NamedTuple):
    """What is the same for people whose rows may be pooled."""

    protocol: str
    condition: str
    kind: SessionKind
    cue_set: str


@dataclass(frozen=True)
class ParticipantColumns:
    """The columns that are the same in all of a participant's rows, or for the board in all of a block's.

    Each field is named as its column, which the module's docstring describes. None stands for an empty cell.
    """

    condition: str
    kind: SessionKind
    protocol: str
    excluded: tuple[str, ...]
    cue_set: str
    stopping: Stopping
    weights: Weights | None
    has_clicks: bool | None
    screen_order: str
    validities_shown: bool | None
    validities_counted: bool
    discrimination_counted: bool
    order_unknown: bool
    trials_before_change: tuple[int, ...] | None
    reveal: Reveal | None
    max_openings: int | None
    min_trials: int | None
    among_strategies: tuple[str, ...]
    with_training: bool

    @classmethod
    def from_row(cls, row: TableRow) -> "ParticipantColumns":
        return cls(
            condition=_read_condition(row),
            kind=row.read_keyword("kind", _KINDS) or SessionKind.REAL,
            protocol=visible_text(row.wording("protocol")),
            excluded=read_exclusion_reasons(row),
            cue_set=loose_key(row.wording("cue_set")),
            stopping=row.read_keyword("stopping", _REGIMES) or Stopping.FREE,
            weights=row.read_keyword("weights", _WEIGHTS),
            has_clicks=row.read_keyword("has_clicks", YES_OR_NO),
            screen_order=row.value("screen_order"),
            validities_shown=row.read_keyword("validities_shown", YES_OR_NO),
            validities_counted=bool(row.read_keyword("validities_counted", YES_OR_NO)),
            discrimination_counted=bool(row.read_keyword("discrimination_counted", YES_OR_NO)),
            order_unknown=bool(row.read_keyword("order_unknown", YES_OR_NO)),
            trials_before_change=_read_changes(row),
            reveal=row.read_keyword("reveal", _REVEALS),
            max_openings=row.read_count("max_openings") or None,
            min_trials=row.read_count("min_trials"),
            among_strategies=tuple(filter(None, map(str.strip, row.value("among_strategies").split(";")))),
            with_training=bool(row.read_keyword("with_training", YES_OR_NO)),
        )

    @property
    def board_values(self) -> tuple[object, ...]:
        return tuple(getattr(self, column) for column in _BOARD_COLUMNS)

    @property
    def group(self) -> GroupKey:
        return GroupKey(self.protocol, self.condition, self.kind, self.cue_set)


PERSON_COLUMNS = [field.name for field in fields(ParticipantColumns)]

type ColumnsByPerson = dict[str, ParticipantColumns]  # by ID


def read_people(
    rows: RowsByPerson, trials_path: Path, options: ReadOptions, variables: ExportedVariables
) -> tuple[ColumnsByPerson, dict[str, ColumnValues]]:
    """Return each person's standard columns, and their further ones from the table of participants.

    `trials_path` is the trials table, or the first of a folder's. Of the file `--participants`, this takes
    only what is needed to read the trials: conditions, settings and exclusions. `Study.with_columns` adds
    the rest.
    """
    people = {person_id: _read_person(person_id, rows[person_id]) for person_id in rows}
    if is_exported(trials_path):
        people = {
            person_id: _with_logged_condition(person, rows[person_id][0], people)
            for person_id, person in people.items()
        }
        # A spreadsheet would have left an export one spelling of 1.1 and 1.10, so two are two conditions.
        people = _unify_conditions(people, str.casefold)
    else:
        if "participant" not in options.missing.real_columns:
            _refuse_doubtful_ids(rows)
        if "condition" not in options.missing.real_columns:
            _refuse_codes_among_conditions(people, rows)
        people = _unify_conditions(people, loose_key)

    entries_beside = _read_entries_beside(trials_path, people, options, variables)
    if not any(person.condition for person in people.values()):
        people = _fill_conditions(people, entries_beside)
    if entries_beside:
        _warn_of_disagreements(entries_beside, people)
    entries_of_option: ParticipantEntries = {}
    if options.participants:
        entries_of_option = read_participants_file(options.participants, people, options)
    people = _fill_conditions(people, entries_of_option)
    for entries in (entries_beside, entries_of_option):
        people = _with_settings(people, entries, rows)
        for person_id, entry in entries.items():
            reasons = tuple(dict.fromkeys(people[person_id].excluded + entry.excluded))
            people[person_id] = replace(people[person_id], excluded=reasons)
    return people, {person_id: entry.further_columns for person_id, entry in entries_beside.items()}


def is_unfinished_in_export(columns: ColumnValues) -> bool:
    """Return whether a person's columns in an export's table of participants say that trials were left."""
    ending, done, planned = columns.get("ending"), columns.get("trials"), columns.get("planned_trials")
    if not (ending and done and planned):
        return False
    if ending.text in [known.value for known in Ending if known.is_complete]:
        return False
    return (done.number or 0) < (planned.number or 0)


def block_key(row: TableRow) -> BlockKey:
    return row.text("block"), row.text("position")


def _read_person(person_id: str, rows: Sequence[TableRow]) -> ParticipantColumns:
    """Read a person's columns from their first row, and add a problem for each row that disagrees."""
    first = rows[0]
    person = ParticipantColumns.from_row(first)
    # Where two sessions claimed one ID, an export has added the sessions' IDs in brackets.
    if len(person_id.rpartition(" [")[0] or person_id) > limits.MAX_ID_CHARACTERS:
        first.add_problem("participant", f"an ID has at most {limits.MAX_ID_CHARACTERS} characters")
    readers = {row.reader for row in rows}
    columns = [column for column in PERSON_COLUMNS if any(reader.has_column(column) for reader in readers)]
    if "validities_shown" in columns:
        person = replace(person, validities_shown=_read_validities_shown(person_id, rows))
    first_in_block: dict[BlockKey, tuple[TableRow, list[str]]] = {}  # with its texts in those columns
    for row in rows:
        texts = [row.text(column) for column in columns]
        earlier, earlier_texts = first_in_block.setdefault(block_key(row), (row, texts))
        if earlier is row and row is not first:
            differing = _differing_columns(person, ParticipantColumns.from_row(row))
            _refuse_differences(
                row, first, [one for one in differing if one not in _BOARD_COLUMNS], person_id
            )
        elif texts != earlier_texts:
            differing = _differing_columns(
                ParticipantColumns.from_row(earlier), ParticipantColumns.from_row(row)
            )
            _refuse_differences(row, earlier, differing, person_id)
    return person


def _read_validities_shown(person_id: str, rows: Sequence[TableRow]) -> bool | None:
    """Return what a person's rows say. An empty cell says nothing, and so contradicts no other."""
    column = "validities_shown"
    row_by_text: dict[str, TableRow] = {}
    for row in rows:
        row_by_text.setdefault(row.value(column), row)
    row_by_value: dict[bool, TableRow] = {}
    for row in row_by_text.values():
        with row.reader.separate_problems():  # `ParticipantColumns.from_row` reports an unknown word
            value = row.read_keyword(column, YES_OR_NO)
        if value is not None:
            row_by_value.setdefault(value, row)
    if len(row_by_value) > 1:
        earlier, later = row_by_value.values()
        _refuse_differences(later, earlier, [column], person_id)
    return next(iter(row_by_value), None)


def _refuse_differences(row: TableRow, earlier: TableRow, columns: Sequence[str], person_id: str) -> None:
    for column in columns:
        message = (
            f"differs from {earlier.location_relative_to(row)} of the same participant, {quoted(person_id)}"
        )
        if column in _BOARD_COLUMNS:
            message += ". It may differ only between the values of a column `block`"
        row.add_problem(column, message)


def _differing_columns(one: ParticipantColumns, other: ParticipantColumns) -> list[str]:
    return [
        column
        for column in PERSON_COLUMNS
        if column != "validities_shown"  # which `_read_validities_shown` compares
        and loose_key(str(getattr(one, column))) != loose_key(str(getattr(other, column)))
    ]


def _read_changes(row: TableRow) -> tuple[int, ...] | None:
    """Return the numbers of trials before each change of validities, or None if they are not stated."""
    column = "trials_before_change"
    if not (text := row.value(column)):
        return None
    numbers = [row.parse_number(column, part.strip(), at_least=0) or 0.0 for part in text.split(";")]
    if not all(number.is_integer() for number in numbers):
        row.add_problem(column, f"{quoted(text)} is not a whole number, or several joined by semicolons")
    return tuple(sorted({int(number) for number in numbers if number}))


def _read_condition(row: TableRow) -> str:
    """Return a row's condition, or "" for a mark such as N/A. That could be a label, but names no group."""
    condition = visible_text(row.wording("condition"))
    return "" if condition in MISSING_LEVEL_MARKS else condition


def _with_logged_condition(
    person: ParticipantColumns, row: TableRow, people: ColumnsByPerson
) -> ParticipantColumns:
    """Return a person from an export with their condition restored, if it was read as a missing value.

    A protocol names all of its conditions or has none, so NA beside EU is a name.
    """
    if person.condition or not person.protocol or not row.text("condition"):
        return person
    has_conditions = any(other.condition for other in people.values() if other.protocol == person.protocol)
    return replace(person, condition=row.text("condition")) if has_conditions else person


def _refuse_doubtful_ids(rows: RowsByPerson) -> None:
    """Add a problem for an ID such as NA or 1.2E+11, under which several people would become one."""
    for person_id, person_rows in rows.items():
        if person_id and person_id in MISSING_LEVEL_MARKS:
            doubt = "may stand for a missing ID"
        elif _ROUNDED_ID.fullmatch(person_id):
            doubt = "looks like a long ID that a spreadsheet has rounded"
        else:
            continue
        person_rows[0].add_problem(
            "participant",
            f"{quoted(person_id)} {doubt}, so these rows may be several people's. Put in the original IDs, "
            "as text. If it is one person's, add --missing participant= with nothing after the =",
        )


def _refuse_codes_among_conditions(people: ColumnsByPerson, rows: RowsByPerson) -> None:
    """Add a problem for a condition such as -99, under which people without one would become a group."""
    first_id_by_number: dict[float, str] = {}
    for person_id, person in people.items():
        number = number_or_none(person.condition)
        if number is not None:
            first_id_by_number.setdefault(number, person_id)
    conditions = {person.condition for person in people.values()} - {""}
    for code in likely_codes(first_id_by_number, among_words=len(conditions) > len(first_id_by_number)):
        person_id = first_id_by_number[code]
        message = likely_code_message(people[person_id].condition, "condition")
        rows[person_id][0].add_problem("condition", message)


def _unify_conditions(people: ColumnsByPerson, key: Callable[[str], str]) -> ColumnsByPerson:
    """Return the people with one spelling, the shortest, for conditions such as High and high.

    Two conditions of a protocol are one if they have the same `key`. A warning names those that differ in
    more than case.
    """
    spellings: dict[tuple[str, str], list[str]] = defaultdict(list)
    for person in people.values():
        variants = spellings[person.protocol, key(person.condition)]
        if person.condition not in variants:
            variants.append(person.condition)
    for variants in spellings.values():
        if len({condition.casefold() for condition in variants}) > 1:
            warn(f"The conditions {listed(variants)} are taken as one.")
    return {
        person_id: replace(person, condition=min(spellings[person.protocol, key(person.condition)], key=len))
        for person_id, person in people.items()
    }


def _fill_conditions(people: ColumnsByPerson, entries: ParticipantEntries) -> ColumnsByPerson:
    """Give those without a condition the one that a table of participants states."""
    conditions = stated_conditions(entries)
    return {
        person_id: replace(person, condition=person.condition or conditions.get(person_id, ""))
        for person_id, person in people.items()
    }


def _read_entries_beside(
    trials_path: Path, people: ColumnsByPerson, options: ReadOptions, variables: ExportedVariables
) -> ParticipantEntries:
    """Read the table of participants beside the trials, if there is one."""
    path = find_participants_table(trials_path)
    if path is None:
        if options.id_column and not options.participants:
            raise CuesearchError(NO_TABLE_FOR_ID_COLUMN)
        return {}
    # --id-column is about this table, unless --participants names another.
    id_option_applies = options.participants is None or options.participants.resolve() == path.resolve()
    id_column = id_column_key(options) if id_option_applies else "participant"
    try:
        reader = read_participant_rows(path, id_column)
    except NoHeaderError as error:
        absent = f"no column {quoted(id_column)}"
        advice = "Rename its column of IDs."
        if id_option_applies:
            advice = id_column_advice(path, error.headings, people)
        # The table is passed over only if it is no export's, has no exclusions, and no option refers to it.
        if (
            is_exported(trials_path)
            or "excluded" in error.headings
            or (id_option_applies and options.id_column)
        ):
            raise InputError(Problem(path, f"there is {absent}. {advice}")) from error
        warn(f"{path.name} has {absent}, and is not used. {advice}")
        return {}
    if not reader.has_column("excluded"):
        warn(f"{path.name} has no column 'excluded', so it excludes nobody.")
    ignored_columns = [column for column in PERSON_COLUMNS if column != "condition"]
    return read_entries(reader, id_column, people, options.missing, ignored_columns, variables)


def _with_settings(
    people: ColumnsByPerson, entries: ParticipantEntries, rows: RowsByPerson
) -> ColumnsByPerson:
    """Return the people with the settings of a table of participants that the trials table lacks.

    Where both tables have a setting, the trials table counts, and a warning names any difference.
    """
    amended = dict(people)
    if not entries:
        return amended
    reader = entries_reader(entries)
    file_name = reader.table.path.name
    with reader.separate_problems() as problems:
        stated = {person_id: ParticipantColumns.from_row(entry.row) for person_id, entry in entries.items()}
    for column in _SETTINGS:
        filled_ids = [person_id for person_id, entry in entries.items() if entry.row.value(column)]
        unreadable = [problem for problem in problems if problem.column == column]
        is_mostly_unreadable = 2 * len(unreadable) > len(filled_ids)
        if column in _SETTINGS_WITH_COMMON_NAMES and is_mostly_unreadable:
            warn(f"The column {column} of {file_name} holds something else than a setting.")
            continue
        if unreadable:
            raise InputError(*unreadable)
        overruled_ids = []
        for person_id in filled_ids:
            setting = getattr(stated[person_id], column)
            trials_reader = rows[person_id][0].reader
            if not trials_reader.has_column(column):
                amended[person_id] = replace(amended[person_id], **{column: setting})
            elif setting != getattr(people[person_id], column):
                overruled_ids.append(person_id)
        _warn_of_overruled(file_name, overruled_ids, column)
    return amended


def _warn_of_disagreements(entries: ParticipantEntries, people: ColumnsByPerson) -> None:
    """Warn where the trials table overrules the table of participants, so that no edit passes unseen."""
    file_name = entries_reader(entries).table.path.name
    for column in ("condition", "protocol", "screen_order"):
        overruled_ids = [
            person_id
            for person_id, entry in entries.items()
            if entry.row.value(column)
            and loose_key(entry.row.wording(column)) != loose_key(getattr(people[person_id], column))
        ]
        _warn_of_overruled(file_name, overruled_ids, column)
    still_excluded = [
        person_id
        for person_id, entry in entries.items()
        if people[person_id].excluded and entry.row.value("excluded") and not entry.excluded
    ]
    if still_excluded:
        warn(
            f"{file_name} includes {listed(still_excluded)}, whom the trials table excludes. "
            "Clear `excluded` there too."
        )


def _warn_of_overruled(file_name: str, ids: Sequence[str], column: str) -> None:
    if ids:
        warn(f"{file_name} gives {listed(ids)} another {column} than the trials table, which counts.")
