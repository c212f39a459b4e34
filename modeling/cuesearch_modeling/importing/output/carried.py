"""The columns that come along as they are: those with a trials table's own names, and those asked for."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from cuesearch_modeling.data.tables.people import PERSON_COLUMNS
from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX, is_standard_column
from cuesearch_modeling.importing.output.values import TrialItem
from cuesearch_modeling.importing.sources import (
    SourceTrial,
    TableCell,
    distinct_cells,
    source_tables,
    trial_wide_cell,
)
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.warnings import warn

_TRIAL_COLUMNS = ("feedback",)


def is_carried_by_default(column: str) -> bool:
    """Whether a trials table has this column, and the import does not work it out itself."""
    return column in (*PERSON_COLUMNS, *_TRIAL_COLUMNS) or column.startswith(PREDICTION_PREFIX)


def other_name_advice(column: str) -> str:
    return (
        f"If the column means something else, carry it over with --rename {column}=NEW_NAME, or leave it "
        f"out with --drop {column}"
    )


def carried_columns(
    tables: Sequence[TableReader],
    values: Sequence[TrialItem],
    *,
    keep: Sequence[str],
    condition: str,
    cues: Collection[str],
) -> dict[str, str]:
    """The name in the data or the items of each column that comes along, by its name in the trials table."""
    items = [values[0].item_row.reader] if values[0].item_row else []
    for cells in tables:
        from_items = [column for column in keep if any(each.has_column(column) for each in items)]
        cells.require_columns(
            [column for column in (condition, *keep) if column and column not in from_items]
        )
        cells.raise_problems()
    columns = {c: c for cells in tables for c in cells.table.columns if is_carried_by_default(c)}
    if condition:
        columns["condition"] = condition
    for column in keep:
        if not is_standard_column(column, cues) or (
            is_carried_by_default(column) and column not in PERSON_COLUMNS
        ):
            columns[column] = column
        elif columns.get(column) != column and not _is_item_column(column, cues):
            raise CuesearchError(
                f"The trials table has its own column {quoted(column)}. Carry yours over with "
                f"--rename {column}=NEW_NAME."
            )
    return columns


def _is_item_column(column: str, cues: Collection[str]) -> bool:
    """Values, weights, costs and options' names come along with the item."""
    start, _, end = column.partition("_")
    return end in cues or start == "name"


def carried_cells(
    trials: Sequence[SourceTrial], values: Sequence[TrialItem], columns: Mapping[str, str], participant: str
) -> list[dict[str, TableCell]]:
    """Each trial's cells by their column in the trials table. A person's fill all of their trials."""
    of_people = {name: column for name, column in columns.items() if name in PERSON_COLUMNS}
    people = _participant_cells(trials, of_people, participant)
    carried = []
    for trial, own in zip(trials, values, strict=True):
        cells = dict(people[trial.participant])
        for name, column in columns.items():
            if name not in of_people and (cell := _trial_cell(trial, own.item_row, column)):
                cells[name] = cell
        carried.append(cells)
    return carried


def _trial_cell(trial: SourceTrial, item_row: TableRow | None, column: str) -> TableCell | None:
    advice = f". {other_name_advice(column)}" if is_carried_by_default(column) else ""
    return trial_wide_cell(trial.rows, column, advice) or trial_wide_cell(
        [item_row] if item_row else [], column
    )


def _participant_cells(
    trials: Sequence[SourceTrial], columns: Mapping[str, str], participant: str
) -> dict[str, dict[str, TableCell]]:
    """From a person's trials or, where none has the column filled in, from their other rows."""
    people: dict[str, dict[str, TableCell]] = defaultdict(dict)
    for name, column in columns.items():
        found: dict[str, list[TableCell]] = defaultdict(list)
        for trial in trials:
            found[trial.participant] += distinct_cells(trial.rows, column)
        without = {person for person, cells in found.items() if not cells}
        for table in source_tables(trials) if without else []:
            for person, rows in _filled_rows_by_person(table, column, participant).items():
                if person in without:
                    found[person] += distinct_cells(rows, column)
        for person, cells in found.items():
            if cells:
                people[person][name] = _constant_cell(cells, person, name)
    return people


def _filled_rows_by_person(table: TableReader, column: str, participant: str) -> dict[str, list[TableRow]]:
    rows = defaultdict(list)
    for row in table:
        if row.value(column):
            rows[row.text(participant)].append(row)
    return rows


def _constant_cell(cells: Sequence[TableCell], person: str, name: str) -> TableCell:
    first = cells[0]
    for cell in cells:
        if loose_key(cell.text) != loose_key(first.text):
            advice = other_name_advice(name) if cell.column == name else "For what varies, use --keep"
            raise cell.error(
                f"{quoted(person)} has {quoted(cell.text)} here and {quoted(first.text)} in "
                f"{first.row.location_relative_to(cell.row)}, but `{name}` holds for all of a person's trials. {advice}"
            )
    return first


def warn_of_dropped_columns(tables: Sequence[TableReader], used: Collection[str], whose: str) -> None:
    """Name the columns that are not `used`. They may hold IP addresses, so none comes along unasked."""
    columns = dict.fromkeys(
        column for cells in tables for column in cells.table.columns if column not in used
    )
    if columns:
        warn(f"These columns of {whose} stay behind: {listed(columns)}. To carry one over, add --keep.")
