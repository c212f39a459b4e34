"""What an export carries over from the tables that it is made from, beside what the models use.

An export of an export keeps all that the first one had. Here `row` is a row of the new export, and
`source_row` one of the table that it is made from.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from pathlib import Path

from cuesearch_modeling.data.logged_columns import BLOCK_RULE_COLUMNS
from cuesearch_modeling.data.participant import Participant, Trial, cue_column_keys
from cuesearch_modeling.data.tables.files import (
    find_exported_table,
    group_clicks,
    has_no_trials,
    is_exported,
    read_participant_rows,
)
from cuesearch_modeling.data.tables.rows import further_column_names, is_standard_column
from cuesearch_modeling.data.tables.trials_table import TableParticipant
from cuesearch_modeling.sharing.export.tables import ExportRow, ExportTables
from cuesearch_shared.errors import listed
from cuesearch_shared.ids import loose_key, match_ids
from cuesearch_shared.session.events import Ending
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.tables.table import read_table
from cuesearch_shared.warnings import collect_warnings, warn

# Another program's table may hold names and dates, so only these columns are taken from it.
_SAFE_TRIAL_COLUMNS = {"block", "confidence", "cost", "points", *BLOCK_RULE_COLUMNS}
_NUMERIC_COLUMNS = {
    *("cost", "points", "payne_index", "strategy_measure", "seconds", "duration_seconds"),
    *BLOCK_RULE_COLUMNS,
    *("accuracy", "median_seconds", "mean_searched", "mean_after_first", "blind_share"),
    *("earnings", "mean_cells", "mean_payne_index"),
    *("validity", "discrimination", "weight", "minimum", "maximum", "tolerance", "delay_seconds", "cutoff"),
}
# For a participant without trials, where the source's table has lost one of these columns.
_PARTICIPANT_DEFAULTS = {"kind": "real", "protocol": "", "excluded": ""}
_NUMBER = re.compile(r"-?[0-9]*[.,]?[0-9]+(e-[0-9]{1,3})?", re.IGNORECASE)
_NEGATIVE_NUMBER = re.compile(r"-[1-9][0-9]*(\.[0-9]+)?|-0\.[0-9]+")


def with_source_columns(
    tables: ExportTables, people: Sequence[Participant], kept_columns: Collection[str]
) -> ExportTables:
    """Return the `tables` that were built from `people`, with what only their source tables have.

    `kept_columns` are those that the export has as variables. A warning names the others that are lost.
    """
    table_people = [person for person in people if isinstance(person, TableParticipant)]
    merged = {**tables, "trials": _merge_trials(tables["trials"], table_people, kept_columns)}
    if source := exported_source(people):
        ids = {person.id for person in table_people}
        merged["clicks"] = _merge_clicks(tables, _read_source_rows(source, "clicks"), ids)
        merged["recall"] = _carried_recall(tables["participants"], _read_source_rows(source, "recall"))
        merged["participants"], merged["cues"] = _merge_participants_and_cues(tables, source, ids)
    return merged


def exported_source(people: Sequence[Participant]) -> Path | None:
    """Return the trials table of the export that these people were read from, if they were."""
    for person in people:
        if isinstance(person, TableParticipant) and is_exported(person.source):
            return person.source
    return None


def _read_source_rows(source: Path, table: str) -> list[TableRow]:
    """Return the rows of another table of the export `source`, or none if it lacks that table."""
    path = find_exported_table(source, table)
    if path is None:
        return []
    with collect_warnings():  # they were given when the study was loaded
        reader = (
            TableReader(read_table(path, ["cue_set"])) if table == "cues" else read_participant_rows(path)
        )
    return list(reader)


def _source_value(source_row: TableRow, column: str) -> object:
    """Return a cell's value in the form in which the export writes it again as it was."""
    if column in ("participant", "cue"):
        return source_row.wording(column, required=True)
    if column in _NUMERIC_COLUMNS:
        number = source_row.text(column)
        if not number:
            return None  # so that the column stays one of numbers
        if _NUMBER.fullmatch(number):
            return Decimal(number.replace(",", "."))  # an export has no thousands separators
    text = source_row.wording(column)
    # As text, a negative number would be escaped like a formula.
    return Decimal(text) if _NEGATIVE_NUMBER.fullmatch(text) else text


def _merge_row(row: ExportRow, source_row: TableRow, columns: Iterable[str] | None = None) -> ExportRow:
    """Return a row of the new export, with the `columns` of `source_row` added, or all if none are given.

    The columns are in the source's order. Where both rows have one, the value of `row` counts.
    """
    if columns is None:
        columns = source_row.reader.table.columns
    carried = {
        column: row[column] if column in row else _source_value(source_row, column) for column in columns
    }
    return carried | row


def _merge_trials(
    rows: Sequence[ExportRow], people: Sequence[TableParticipant], kept_columns: Collection[str]
) -> list[ExportRow]:
    """Return the trials with an export's further columns, or with the safe ones of any other table."""
    paths = dict.fromkeys(path for person in people for path, _ in person.locations)
    with collect_warnings():  # they were given when the study was loaded
        readers = [read_participant_rows(path) for path in paths]
    rows_by_location = {
        (reader.table.path, source_row.number): source_row for reader in readers for source_row in reader
    }
    sources = {
        (person.id, trial.number): (trial, rows_by_location[location])
        for person in people
        for trial, location in zip(person.all_trials, person.locations, strict=True)
        if location in rows_by_location
    }
    cue_keys = cue_column_keys(people)
    built_columns = {column for row in rows for column in row}
    merged = []
    for row in rows:
        source = sources.get((row["participant"], row["trial"]))
        merged.append(_merge_trial(row, *source, cue_keys, built_columns) if source else row)
    written = {column for row in merged for column in row}
    _warn_of_lost_columns(readers, written, kept_columns, cue_keys)
    return merged


def _merge_trial(
    row: ExportRow,
    trial: Trial,
    source_row: TableRow,
    cue_keys: Collection[str],
    built_columns: Collection[str],
) -> ExportRow:
    """Return a trial's row with the further columns of an exported source, or the safe ones of another.

    `built_columns` are those that any row of the new export has. They keep their places in the source.
    """
    source_table = source_row.reader.table
    if is_exported(source_table.path):
        columns = [
            column
            for column in source_table.columns
            if column in built_columns or not is_standard_column(column, cue_keys)
        ]
        empty = {column: None for column in columns if is_standard_column(column, cue_keys)}
        return _merge_row(empty | row, source_row, columns)
    merged = dict(row)
    for column in source_table.columns:
        if column in _SAFE_TRIAL_COLUMNS and column not in row:
            merged[column] = _source_value(source_row, column) if column in trial.columns else None
    return merged


def _warn_of_lost_columns(
    readers: Sequence[TableReader],
    written: set[str],
    kept_columns: Collection[str],
    cue_keys: Collection[str],
) -> None:
    """Name the further columns of the source's trials that are left out, or replaced by a calculated one."""
    lost, replaced = [], set()
    for reader in readers:
        for column in further_column_names(reader, cue_keys):
            if column in kept_columns:
                continue
            if column not in written:
                lost.append(column)
            elif not is_exported(reader.table.path) and column not in _SAFE_TRIAL_COLUMNS:
                replaced.add(column)
    if lost:
        names = listed(dict.fromkeys(lost))
        warn(f"Columns that cuesearch does not know are not exported: {names}. --keep names any.")
    if replaced:
        names = listed(sorted(replaced))
        warn(f"The export has columns of its own in place of {names}. --keep saves the table's too.")


def _merge_clicks(tables: ExportTables, source_rows: Sequence[TableRow], ids: set[str]) -> list[ExportRow]:
    """Return the source's clicks, since a trials table has neither their times nor their costs.

    A trial of which the source has no clicks gets those that follow from its column `searched`.
    """
    source_clicks = group_clicks(source_rows, ids)
    derived_clicks: dict[tuple[str, int], list[ExportRow]] = defaultdict(list)
    for row in tables["clicks"]:
        derived_clicks[row["participant"], row["trial"]].append(row)
    clicks = []
    for trial in tables["trials"]:
        key = trial["participant"], trial["trial"]
        cells_of_trial = {
            column: trial[column] for column in ("participant", "condition", "trial", "kind", "excluded")
        }
        carried_clicks = [_merge_row(cells_of_trial, source_row) for source_row in source_clicks[key]]
        clicks += carried_clicks or derived_clicks[key]
    return clicks


def _carried_recall(people: Sequence[ExportRow], source_rows: Sequence[TableRow]) -> list[ExportRow]:
    """Return the source's recalled values, with what the new export says of each of these `people`."""
    people_by_id = {person["participant"]: person for person in people}
    ids = match_ids({row.name("participant") for row in source_rows}, people_by_id)
    rows = []
    for source_row in source_rows:
        person = people_by_id.get(ids.get(source_row.name("participant")), {})
        columns = ("participant", "condition", "kind", "excluded") if person else ()
        rows.append(_merge_row({column: person[column] for column in columns}, source_row))
    return rows


def _merge_participants_and_cues(
    tables: ExportTables, source: Path, ids: set[str]
) -> tuple[list[ExportRow], list[ExportRow]]:
    """Return the tables of participants and of cues, with the source's further columns and rows.

    Someone who finished no trial is in these two tables alone, so their rows are copied from the source.
    """
    source_people = _read_source_rows(source, "participants")
    source_cues = _read_source_rows(source, "cues")
    ids_by_source_id = match_ids(
        (row.name("participant") for row in source_people if not has_no_trials(row)), ids
    )
    unmerged_rows_by_id = {row["participant"]: row for row in tables["participants"]}

    new_set_numbers: dict[str, int] = {}  # by the name of the cue set in the source
    for source_row in source_people:
        if row := unmerged_rows_by_id.get(ids_by_source_id.get(source_row.name("participant"))):
            new_set_numbers.setdefault(_cue_set_of(source_row), row["cue_set"])
    source_by_cue = {(new_set_numbers.get(_cue_set_of(cue)), cue.text("cue")): cue for cue in source_cues}
    cues = []
    for row in tables["cues"]:
        source_cue = source_by_cue.get((row["cue_set"], row["cue"]))
        cues.append(_merge_row(row, source_cue) if source_cue else row)

    people = []
    for source_row in source_people:
        if has_no_trials(source_row) and source_row.text("ending") == Ending.SCREENED_OUT:
            people.append(_PARTICIPANT_DEFAULTS | _merge_row({"cue_set": None}, source_row))
        elif has_no_trials(source_row):
            cue_set = _cue_set_of(source_row)
            if cue_set not in new_set_numbers:  # nobody with trials has these cues
                new_set_numbers[cue_set] = (
                    max([*new_set_numbers.values(), *(cue["cue_set"] for cue in cues)]) + 1
                )
                cues += [
                    _merge_row({"cue_set": new_set_numbers[cue_set], "cue": cue.text("cue")}, cue)
                    for cue in source_cues
                    if _cue_set_of(cue) == cue_set
                ]
            copied = _merge_row({"cue_set": new_set_numbers[cue_set]}, source_row)
            for column, default in _PARTICIPANT_DEFAULTS.items():
                copied.setdefault(column, default)
            people.append(copied)
        elif row := unmerged_rows_by_id.pop(ids_by_source_id.get(source_row.name("participant")), None):
            people.append(_merge_row(row, source_row))
    return [*people, *unmerged_rows_by_id.values()], cues


def _cue_set_of(source_row: TableRow) -> str:
    return loose_key(source_row.text("cue_set"))
