"""A table with a row for each participant: the one beside a trials table, or `--participants FILE`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.columns import (
    NO_VARIABLES,
    ColumnValue,
    ColumnValues,
    ExportedVariables,
    FurtherColumnReader,
)
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.exclusions import read_exclusion_reasons, refuse_misspelt_excluded
from cuesearch_modeling.data.tables.files import has_no_trials, read_participant_rows, without_session_suffix
from cuesearch_modeling.data.variables.levels import level_key
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.ids import lookalike_ids, loose_key, match_ids, visible_text
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.tables.missing_codes import MissingCodes, without_codes
from cuesearch_shared.tables.table import NoHeaderError, column_key, read_table
from cuesearch_shared.warnings import collect_warnings, warn

NO_TABLE_FOR_ID_COLUMN = "--id-column names a column of a table of participants. Add --participants FILE."


@dataclass(frozen=True)
class ParticipantEntry:
    """What the table says of one person. `row` is the first of theirs."""

    row: TableRow
    excluded: tuple[str, ...]
    columns: ColumnValues


def read_entries(
    cells: TableReader,
    id_column: str,
    ids: Collection[str],
    codes: MissingCodes,
    unused: Collection[str] = (),
    variables: ExportedVariables = NO_VARIABLES,
) -> dict[str, ParticipantEntry]:
    """What a table says of each person, by their ID in the data. The `unused` columns are not carried."""
    file = cells.table.path.name
    refuse_misspelt_excluded(cells)
    not_carried = (id_column, "participant", "excluded", *unused)
    further = [column for column in cells.table.columns if column not in not_carried]
    cells = without_codes(cells, codes, ["excluded", *variables.columns_open_to_codes(further)])
    reader = FurtherColumnReader(cells, further, variables, codes)
    rows = [(row, visible_text(row.wording(id_column) or row.text(id_column))) for row in cells]
    rows = [(row, written) for row, written in rows if not has_no_trials(row)]
    matches = _matches((written for _, written in rows), ids)
    without_row = sorted(set(ids) - set(matches.values()))
    listings: dict[str, ParticipantEntry] = {}
    for row, written in rows:
        name, reasons = matches.get(written), read_exclusion_reasons(row)
        if reasons and (others := lookalike_ids(written, without_row)):
            advice = "Give each of them a row, with the ID as text"
            row.add_problem(id_column, f"{quoted(written)} could also be {listed(others)}. {advice}")
        elif reasons and name is None and without_row:
            nobody = f"{quoted(written)} is excluded here, and is nobody in the trials table"
            row.add_problem(id_column, f"{nobody}. No row is here for {listed(without_row)}")
        elif reasons and name is None:
            warn(f"{file} excludes {quoted(written)} in row {row.number}, who has no trials.")
        elif name:
            listing = ParticipantEntry(row, reasons, reader.read(row))
            listings[name] = _joined(name, listings[name], listing) if name in listings else listing
    cells.raise_problems()
    return listings


def _matches(written: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """A second row may spell an ID in another way. It is that person's if it can be nobody else's."""
    written = list(written)
    matches = match_ids(written, ids)
    for name in written:
        if name not in matches and len(alike := lookalike_ids(name, ids)) == 1:
            matches[name] = alike[0]
    return matches


def _joined(name: str, first: ParticipantEntry, second: ParticipantEntry) -> ParticipantEntry:
    """Two rows of one person fill each other's gaps, and must otherwise agree."""
    differs = f"differs from row {first.row.number} of the same participant, {quoted(name)}"
    if bool(first.excluded) != bool(second.excluded):
        second.row.add_problem("excluded", differs)
    columns = dict(first.columns)
    for column, value in second.columns.items():
        earlier = columns.setdefault(column, value)
        if level_key(earlier) != level_key(value):
            fault = Problem(second.row.reader.table.path, differs, second.row.number, column)
            columns[column] = replace(earlier, fault=fault)
    return replace(first, columns=columns)


def id_column_key(options: ReadOptions) -> str:
    """The key of the column of IDs in a table of participants."""
    return column_key(options.id_column or "participant")


def id_column_advice(path: Path, headings: Sequence[str], ids: Collection[str]) -> str:
    """A sentence that suggests `--id-column`, with the columns that hold the most of the data's IDs.

    The choice stays the user's, since a row counter can match IDs such as 1, 2, 3 too.
    """
    wanted = {loose_key(without_session_suffix(name)) for name in ids}
    counts: dict[str, int] = {}
    with suppress(InputError), collect_warnings():
        cells = TableReader(read_table(path, headings[:1]))
        for column, index in cells.table.columns.items():
            texts = {row[index] for _, row in cells.table.rows if index < len(row)}
            counts[column] = len(wanted.intersection(map(loose_key, texts)))
    most = max(counts.values(), default=0)
    if not most:
        return (
            f"Name the column of IDs with --id-column. None has the data's, such as {listed(list(ids)[:3])}."
        )
    choices = " or ".join(f'--id-column "{column}"' for column, count in counts.items() if count == most)
    return f"Add {choices}, which has {most} of the data's {len(wanted)} IDs."


def read_participants_file(
    path: Path, ids: Collection[str], options: ReadOptions
) -> dict[str, ParticipantEntry]:
    """What the file that a user names says of each person. Whoever is only in it or the data is named."""
    id_column = id_column_key(options)
    try:
        cells = read_participant_rows(path, id_column)
    except NoHeaderError as error:
        if not error.headings:
            raise
        advice = id_column_advice(path, error.headings, ids)
        raise InputError(Problem(path, f"there is no column {quoted(id_column)}. {advice}")) from error
    # Two sessions that claimed one ID share its row, unless the file tells them apart.
    written = {row.text(id_column) for row in cells}
    known_as = {name: name if name in written else without_session_suffix(name) for name in ids}
    found = read_entries(cells, id_column, set(known_as.values()), options.missing)
    if not written:
        raise InputError(Problem(path, "the table has no rows"))
    if not found:
        theirs = listed(sorted(written - {""})) or "no IDs"
        nobody = f"nobody here is in the data. It has {theirs}; they have {listed(ids)}"
        raise InputError(Problem(path, f"{nobody}. {id_column_advice(path, [id_column], ids)}"))
    if missing := [name for name in ids if known_as[name] not in found]:
        warn(f"{path.name} has no row for {listed(missing)}.")
    matched = set(map(loose_key, found))
    if extra := sorted(name for name in written - {""} if loose_key(name) not in matched):
        warn(f"{path.name} has rows of {listed(extra)}, who are not in the data.")
    return {name: found[known_as[name]] for name in ids if known_as[name] in found}


def apply_entries(
    people: Sequence[Participant], listings: Mapping[str, ParticipantEntry]
) -> list[Participant]:
    """The file's values replace a person's own, as corrections. A condition only fills a gap."""
    conditions = stated_conditions(listings)
    changed: dict[str, list[str]] = {}
    amended = []
    for person in people:
        if listing := listings.get(person.id):
            columns = {key: value for key, value in listing.columns.items() if key != "condition"}
            for key, value in columns.items():
                if key in person.columns and level_key(person.columns[key]) != level_key(value):
                    changed.setdefault(key, []).append(person.id)
            person = replace(
                person,
                columns={**person.columns, **columns},
                excluded=tuple(dict.fromkeys(person.excluded + listing.excluded)),
                condition=person.condition or conditions.get(person.id, ""),
            )
        amended.append(person)
    file = next(iter(listings.values())).row.reader.table.path.name
    for key, ids in changed.items():
        warn(f"{file} gives {listed(ids)} another {key} than the data, and counts.")
    if ids := [
        p.id for p in amended if loose_key(conditions.get(p.id, p.condition)) != loose_key(p.condition)
    ]:
        warn(f"{file} gives {listed(ids)} another condition than the data, which count.")
    for kind in SessionKind:
        marked = {name for name, each in listings.items() if loose_key(each.row.text("kind")) == kind}
        if ids := [p.id for p in amended if p.session and p.id in marked and p.kind is not kind]:
            warn(f"{file} calls {listed(ids)} {kind}, but their logs count. To leave them out, exclude them.")
    return amended


def stated_conditions(listings: Mapping[str, ParticipantEntry]) -> dict[str, str]:
    """Each person's, with one spelling for High and high."""
    values: dict[str, ColumnValue] = {
        name: value for name, listing in listings.items() if (value := listing.columns.get("condition"))
    }
    if faults := [value.fault for value in values.values() if value.fault]:
        raise InputError(*faults)
    spelling = {level_key(value): value.text for value in sorted(values.values(), key=lambda v: v.text)}
    return {name: spelling[level_key(value)] for name, value in values.items()}
