"""What an export takes over from the tables that it is made from, beside what the models use."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from pathlib import Path

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.tables.files import (
    find_exported_table,
    has_no_trials,
    is_exported,
    read_participant_rows,
)
from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_modeling.data.tables.trials_table import TableParticipant
from cuesearch_modeling.sharing.export.tables import ExportRow, ExportTables
from cuesearch_shared.errors import listed
from cuesearch_shared.ids import loose_key, match_ids
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.tables.table import column_key, read_table
from cuesearch_shared.warnings import collect_warnings, warn

# Another program's table may hold names and dates, so only these are taken from it.
_OF_A_TRIAL = {"block", "confidence", "cost", "points"}
_MEASURED = {"cost", "points", "payne_index", "strategy_measure", "seconds", "earnings", "validity"}
_MEASURED |= {
    "discrimination",
    "weight",
    "minimum",
    "maximum",
    "tolerance",
    "delay_seconds",
    "duration_seconds",
}
_MEASURED |= {"cutoff", "mean_cells", "mean_payne_index"}
_IF_DELETED = {"kind": "real", "protocol": "", "excluded": ""}  # from a table of participants
_NUMBER = re.compile(r"-?[0-9]*[.,]?[0-9]+(e-[0-9]{1,3})?", re.IGNORECASE)


def with_source_columns(
    fresh: ExportTables, people: Sequence[Participant], kept: Collection[str]
) -> ExportTables:
    """`fresh` is what follows from `people`. An export of an export has all else that the first one had."""
    from_tables = [person for person in people if isinstance(person, TableParticipant)]
    tables = {**fresh, "trials": _trials(fresh["trials"], from_tables, kept)}
    if source := exported_source(people):
        ids = {person.id for person in from_tables}
        tables["clicks"] = _clicks(fresh, _beside(source, "clicks"), ids)
        tables["participants"], tables["cues"] = _participants_and_cues(fresh, source, ids)
    return tables


def exported_source(people: Sequence[Participant]) -> Path | None:
    """The trials table of the export that these people were read from."""
    return next((p.source for p in people if isinstance(p, TableParticipant) and is_exported(p.source)), None)


def _read(path: Path, required: str) -> TableReader:
    with collect_warnings():  # they were told when the study was loaded
        return (
            read_participant_rows(path)
            if required == "participant"
            else TableReader(read_table(path, [required]))
        )


def _beside(source: Path, table: str) -> list[TableRow]:
    path = find_exported_table(source, table)
    return list(_read(path, "cue_set" if table == "cues" else "participant")) if path else []


def _carried(row: TableRow, column: str) -> object:
    if column in ("participant", "cue"):
        return row.wording(column, required=True)
    if column in _MEASURED and not row.text(column):
        return None  # so that the column stays one of numbers, which are written as they were
    if column in _MEASURED and _NUMBER.fullmatch(row.text(column)):
        return Decimal(row.text(column).replace(",", "."))  # an export has no thousands separators
    text = row.wording(column)
    return Decimal(text) if re.fullmatch(r"-[1-9][0-9]*(\.[0-9]+)?|-0\.[0-9]+", text) else text


def _merged(record: ExportRow, row: TableRow, columns: Iterable[str] | None = None) -> ExportRow:
    """In the order of the old table's columns. What has been worked out anew replaces what it had."""
    columns = row.reader.table.columns if columns is None else columns
    return {
        column: record[column] if column in record else _carried(row, column) for column in columns
    } | record


def _trials(
    records: list[ExportRow], people: Sequence[TableParticipant], kept: Collection[str]
) -> list[ExportRow]:
    places = {
        (person.id, trial.number): place
        for person in people
        for trial, place in zip(person.history, person.locations, strict=True)
    }
    files = [_read(path, "participant") for path in dict.fromkeys(path for path, _ in places.values())]
    rows = {(cells.table.path, row.number): row for cells in files for row in cells}
    filled = {(person.id, trial.number): trial.columns for person in people for trial in person.history}
    keys = {column_key(name) for person in people for name in person.task.cues.names}
    merged = []
    for record in records:
        row = rows.get(places.get((record["participant"], record["trial"]), (Path(), 0)))
        if row and is_exported(row.reader.table.path):
            record = _merged(
                record,
                row,
                [c for c in row.reader.table.columns if c in record or not is_standard_column(c, keys)],
            )
        elif row:
            record = record | {
                c: _carried(row, c) if c in filled[record["participant"], record["trial"]] else None
                for c in row.reader.table.columns
                if c in _OF_A_TRIAL and c not in record
            }
        merged.append(record)
    written = {column for record in merged for column in record}.union(kept)
    columns = dict.fromkeys(column for cells in files for column in cells.table.columns)
    if lost := [
        column for column in columns if column not in written and not is_standard_column(column, keys)
    ]:
        warn(f"Columns that cuesearch does not know are not exported: {listed(lost)}. --keep names any.")
    foreign = {
        column for cells in files if not is_exported(cells.table.path) for column in cells.table.columns
    }
    taken = foreign & written - {*kept, *_OF_A_TRIAL}
    if replaced := sorted(column for column in taken if not is_standard_column(column, keys)):
        warn(
            f"The export has columns of its own in place of {listed(replaced)}. --keep saves the table's too."
        )
    return merged


def _clicks(fresh: ExportTables, old: Sequence[TableRow], ids: set[str]) -> list[ExportRow]:
    """The trials table has neither the clicks' times nor their costs."""
    matches = match_ids({row.name("participant") for row in old}, ids)
    known: dict[tuple[object, object], list[TableRow]] = defaultdict(list)
    for row in old:
        known[matches.get(row.name("participant")), row.read_count("trial")].append(row)
    derived: dict[tuple[object, object], list[ExportRow]] = defaultdict(list)
    for record in fresh["clicks"]:
        derived[record["participant"], record["trial"]].append(record)
    clicks = []
    for trial in fresh["trials"]:
        key = trial["participant"], trial["trial"]
        current = {
            column: trial[column] for column in ("participant", "condition", "trial", "kind", "excluded")
        }
        clicks += [_merged(current, row) for row in known[key]] or derived[key]
    return clicks


def _participants_and_cues(
    fresh: ExportTables, source: Path, ids: set[str]
) -> tuple[list[ExportRow], list[ExportRow]]:
    """Someone who finished no trial is in these two tables alone."""
    old_people, old_cues = _beside(source, "participants"), _beside(source, "cues")
    matches = match_ids((row.name("participant") for row in old_people if not has_no_trials(row)), ids)
    pending = {record["participant"]: record for record in fresh["participants"]}
    numbers: dict[str, int] = {}  # each old set of cues' new number
    for row in old_people:
        if record := pending.get(matches.get(row.name("participant"))):
            numbers.setdefault(loose_key(row.text("cue_set")), record["cue_set"])
    by_name = {(numbers.get(loose_key(row.text("cue_set"))), row.text("cue")): row for row in old_cues}
    cues = [
        _merged(cue, by_name[key]) if (key := (cue["cue_set"], cue["cue"])) in by_name else cue
        for cue in fresh["cues"]
    ]
    people = []
    for row in old_people:
        if has_no_trials(row):
            if (name := loose_key(row.text("cue_set"))) not in numbers:
                numbers[name] = max([*numbers.values(), *(cue["cue_set"] for cue in cues)]) + 1
                own = [cue for cue in old_cues if loose_key(cue.text("cue_set")) == name]
                cues += [_merged({"cue_set": numbers[name], "cue": cue.text("cue")}, cue) for cue in own]
            record = _merged({"cue_set": numbers[name]}, row)
            people.append(record | {c: text for c, text in _IF_DELETED.items() if c not in record})
        elif record := pending.pop(matches.get(row.name("participant")), None):
            people.append(_merged(record, row))
    return [*people, *pending.values()], cues
