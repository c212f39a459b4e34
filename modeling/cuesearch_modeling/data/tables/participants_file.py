"""A table with a row for each participant: the one beside a trials table, or `--participants FILE`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.columns import NO_VARIABLES, Columns, FurtherColumns, Value, Variables
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_modeling.data.tables.exclusions import reasons_in, refuse_other_name_for_excluded
from cuesearch_modeling.data.tables.files import has_no_trials, read_peoples_rows, without_session
from cuesearch_modeling.data.variables.levels import level_key
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.ids import as_printed, likeness, matched_ids, twins
from cuesearch_shared.session.events import Kind
from cuesearch_shared.tables.cells import Cells, Row
from cuesearch_shared.tables.missing_codes import MissingCodes, without_codes
from cuesearch_shared.tables.table import NoHeaderError, column_key, read_table
from cuesearch_shared.warnings import gathered_notes, tell

NO_TABLE_FOR_ID_COLUMN = "--id-column names a column of a table of participants. Add --participants FILE."


@dataclass(frozen=True)
class Listing:
    """What the table says of one person. `row` is the first of theirs."""

    row: Row
    excluded: tuple[str, ...]
    columns: Columns


def listings_in(
    cells: Cells,
    id_column: str,
    ids: Collection[str],
    codes: MissingCodes,
    unused: Collection[str] = (),
    variables: Variables = NO_VARIABLES,
) -> dict[str, Listing]:
    """What a table says of each person, by their ID in the data. The `unused` columns are not carried."""
    file = cells.table.path.name
    refuse_other_name_for_excluded(cells)
    not_carried = (id_column, "participant", "excluded", *unused)
    further = [column for column in cells.table.columns if column not in not_carried]
    cells = without_codes(cells, codes, ["excluded", *variables.may_have_codes(further)])
    reader = FurtherColumns(cells, further, variables, codes)
    rows = [(row, as_printed(row.wording(id_column) or row.text(id_column))) for row in cells]
    rows = [(row, written) for row, written in rows if not has_no_trials(row)]
    matches = _matches((written for _, written in rows), ids)
    without_row = sorted(set(ids) - set(matches.values()))
    listings: dict[str, Listing] = {}
    for row, written in rows:
        name, reasons = matches.get(written), reasons_in(row)
        if reasons and (others := twins(written, without_row)):
            advice = "Give each of them a row, with the ID as text"
            row.note(id_column, f"{quoted(written)} could also be {listed(others)}. {advice}")
        elif reasons and name is None and without_row:
            nobody = f"{quoted(written)} is excluded here, and is nobody in the trials table"
            row.note(id_column, f"{nobody}. No row is here for {listed(without_row)}")
        elif reasons and name is None:
            tell(f"{file} excludes {quoted(written)} in row {row.number}, who has no trials.")
        elif name:
            listing = Listing(row, reasons, reader.of(row))
            listings[name] = _joined(name, listings[name], listing) if name in listings else listing
    cells.raise_problems()
    return listings


def _matches(written: Iterable[str], ids: Collection[str]) -> dict[str, str]:
    """A second row may spell an ID in another way. It is that person's if it can be nobody else's."""
    written = list(written)
    matches = matched_ids(written, ids)
    for name in written:
        if name not in matches and len(alike := twins(name, ids)) == 1:
            matches[name] = alike[0]
    return matches


def _joined(name: str, first: Listing, second: Listing) -> Listing:
    """Two rows of one person fill each other's gaps, and must otherwise agree."""
    differs = f"differs from row {first.row.number} of the same participant, {quoted(name)}"
    if bool(first.excluded) != bool(second.excluded):
        second.row.note("excluded", differs)
    columns = dict(first.columns)
    for column, value in second.columns.items():
        earlier = columns.setdefault(column, value)
        if level_key(earlier) != level_key(value):
            fault = Problem(second.row.owner.table.path, differs, second.row.number, column)
            columns[column] = replace(earlier, fault=fault)
    return replace(first, columns=columns)


def id_column_in(options: ReadOptions) -> str:
    """The key of the column of IDs in a table of participants."""
    return column_key(options.id_column or "participant")


def id_column_advice(path: Path, headings: Sequence[str], ids: Collection[str]) -> str:
    """A sentence that suggests `--id-column`, with the columns that hold the most of the data's IDs.

    The choice stays the user's, since a row counter can match IDs such as 1, 2, 3 too.
    """
    wanted = {likeness(without_session(name)) for name in ids}
    counts: dict[str, int] = {}
    with suppress(InputError), gathered_notes():
        cells = Cells(read_table(path, headings[:1]))
        for column, index in cells.table.columns.items():
            texts = {row[index] for _, row in cells.table.rows if index < len(row)}
            counts[column] = len(wanted.intersection(map(likeness, texts)))
    most = max(counts.values(), default=0)
    if not most:
        return (
            f"Name the column of IDs with --id-column. None has the data's, such as {listed(list(ids)[:3])}."
        )
    choices = " or ".join(f'--id-column "{column}"' for column, count in counts.items() if count == most)
    return f"Add {choices}, which has {most} of the data's {len(wanted)} IDs."


def read_listings(path: Path, ids: Collection[str], options: ReadOptions) -> dict[str, Listing]:
    """What the file that a user names says of each person. Whoever is only in it or the data is named."""
    id_column = id_column_in(options)
    try:
        cells = read_peoples_rows(path, id_column)
    except NoHeaderError as error:
        if not error.headings:
            raise
        advice = id_column_advice(path, error.headings, ids)
        raise InputError(Problem(path, f"there is no column {quoted(id_column)}. {advice}")) from error
    # Two sessions that claimed one ID share its row, unless the file tells them apart.
    written = {row.text(id_column) for row in cells}
    known_as = {name: name if name in written else without_session(name) for name in ids}
    found = listings_in(cells, id_column, set(known_as.values()), options.missing)
    if not written:
        raise InputError(Problem(path, "the table has no rows"))
    if not found:
        theirs = listed(sorted(written - {""})) or "no IDs"
        nobody = f"nobody here is in the data. It has {theirs}; they have {listed(ids)}"
        raise InputError(Problem(path, f"{nobody}. {id_column_advice(path, [id_column], ids)}"))
    if missing := [name for name in ids if known_as[name] not in found]:
        tell(f"{path.name} has no row for {listed(missing)}.")
    matched = set(map(likeness, found))
    if extra := sorted(name for name in written - {""} if likeness(name) not in matched):
        tell(f"{path.name} has rows of {listed(extra)}, who are not in the data.")
    return {name: found[known_as[name]] for name in ids if known_as[name] in found}


def with_listings(people: Sequence[Participant], listings: Mapping[str, Listing]) -> list[Participant]:
    """The file's values replace a person's own, as corrections. A condition only fills a gap."""
    conditions = conditions_in(listings)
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
    file = next(iter(listings.values())).row.owner.table.path.name
    for key, ids in changed.items():
        tell(f"{file} gives {listed(ids)} another {key} than the data, and counts.")
    if ids := [p.id for p in amended if likeness(conditions.get(p.id, p.condition)) != likeness(p.condition)]:
        tell(f"{file} gives {listed(ids)} another condition than the data, which count.")
    for kind in Kind:
        marked = {name for name, each in listings.items() if likeness(each.row.text("kind")) == kind}
        if ids := [p.id for p in amended if p.session and p.id in marked and p.kind is not kind]:
            tell(f"{file} calls {listed(ids)} {kind}, but their logs count. To leave them out, exclude them.")
    return amended


def conditions_in(listings: Mapping[str, Listing]) -> dict[str, str]:
    """Each person's, with one spelling for High and high."""
    values: dict[str, Value] = {
        name: value for name, listing in listings.items() if (value := listing.columns.get("condition"))
    }
    if faults := [value.fault for value in values.values() if value.fault]:
        raise InputError(*faults)
    spelling = {level_key(value): value.text for value in sorted(values.values(), key=lambda v: v.text)}
    return {name: spelling[level_key(value)] for name, value in values.items()}
