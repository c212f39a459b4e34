"""The columns that come along as they are: those with a trials table's own names, and those asked for."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from cuesearch_modeling.data.tables.people import PERSON_COLUMNS
from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX, is_read
from cuesearch_modeling.importing.output.values import Values
from cuesearch_modeling.importing.sources import Cell, FoundTrial, distinct_cells, one_value, tables_of
from cuesearch_shared.errors import CuesearchError, listed, quoted
from cuesearch_shared.ids import likeness
from cuesearch_shared.tables.cells import Cells, Row
from cuesearch_shared.warnings import tell

_OF_TRIALS = ("feedback",)


def comes_unasked(column: str) -> bool:
    """Whether a trials table has this column, and the import does not work it out itself."""
    return column in (*PERSON_COLUMNS, *_OF_TRIALS) or column.startswith(PREDICTION_PREFIX)


def other_name_advice(column: str) -> str:
    return (
        f"If the column means something else, carry it over with --rename {column}=NEW_NAME, or leave it "
        f"out with --drop {column}"
    )


def carried_columns(
    tables: Sequence[Cells],
    values: Sequence[Values],
    *,
    keep: Sequence[str],
    condition: str,
    cues: Collection[str],
) -> dict[str, str]:
    """The name in the data or the items of each column that comes along, by its name in the trials table."""
    items = [values[0].item_row.owner] if values[0].item_row else []
    for cells in tables:
        from_items = [column for column in keep if any(each.has(column) for each in items)]
        cells.require([column for column in (condition, *keep) if column and column not in from_items])
        cells.raise_problems()
    columns = {c: c for cells in tables for c in cells.table.columns if comes_unasked(c)}
    if condition:
        columns["condition"] = condition
    for column in keep:
        if not is_read(column, cues) or (comes_unasked(column) and column not in PERSON_COLUMNS):
            columns[column] = column
        elif columns.get(column) != column and not _is_of_board(column, cues):
            raise CuesearchError(
                f"The trials table has its own column {quoted(column)}. Carry yours over with "
                f"--rename {column}=NEW_NAME."
            )
    return columns


def _is_of_board(column: str, cues: Collection[str]) -> bool:
    """Values, weights, costs and options' names come along with the item."""
    start, _, end = column.partition("_")
    return end in cues or start == "name"


def carried_cells(
    trials: Sequence[FoundTrial], values: Sequence[Values], columns: Mapping[str, str], participant: str
) -> list[dict[str, Cell]]:
    """Each trial's cells by their column in the trials table. A person's fill all of their trials."""
    of_people = {name: column for name, column in columns.items() if name in PERSON_COLUMNS}
    people = _cells_of_people(trials, of_people, participant)
    carried = []
    for trial, own in zip(trials, values, strict=True):
        cells = dict(people[trial.participant])
        for name, column in columns.items():
            if name not in of_people and (cell := _cell_of_trial(trial, own.item_row, column)):
                cells[name] = cell
        carried.append(cells)
    return carried


def _cell_of_trial(trial: FoundTrial, item_row: Row | None, column: str) -> Cell | None:
    advice = f". {other_name_advice(column)}" if comes_unasked(column) else ""
    return one_value(trial.rows, column, advice) or one_value([item_row] if item_row else [], column)


def _cells_of_people(
    trials: Sequence[FoundTrial], columns: Mapping[str, str], participant: str
) -> dict[str, dict[str, Cell]]:
    """From a person's trials or, where none has the column filled in, from their other rows."""
    people: dict[str, dict[str, Cell]] = defaultdict(dict)
    for name, column in columns.items():
        found: dict[str, list[Cell]] = defaultdict(list)
        for trial in trials:
            found[trial.participant] += distinct_cells(trial.rows, column)
        without = {person for person, cells in found.items() if not cells}
        for table in tables_of(trials) if without else []:
            for person, rows in _filled_rows_by_person(table, column, participant).items():
                if person in without:
                    found[person] += distinct_cells(rows, column)
        for person, cells in found.items():
            if cells:
                people[person][name] = _same_in_all(cells, person, name)
    return people


def _filled_rows_by_person(table: Cells, column: str, participant: str) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for row in table:
        if row.value(column):
            rows[row.text(participant)].append(row)
    return rows


def _same_in_all(cells: Sequence[Cell], person: str, name: str) -> Cell:
    first = cells[0]
    for cell in cells:
        if likeness(cell.text) != likeness(first.text):
            advice = other_name_advice(name) if cell.column == name else "For what varies, use --keep"
            raise cell.error(
                f"{quoted(person)} has {quoted(cell.text)} here and {quoted(first.text)} in "
                f"{first.row.seen_from(cell.row)}, but `{name}` holds for all of a person's trials. {advice}"
            )
    return first


def tell_left_behind(tables: Sequence[Cells], used: Collection[str], whose: str) -> None:
    """Name the columns that are not `used`. They may hold IP addresses, so none comes along unasked."""
    columns = dict.fromkeys(
        column for cells in tables for column in cells.table.columns if column not in used
    )
    if columns:
        tell(f"These columns of {whose} stay behind: {listed(columns)}. To carry one over, add --keep.")
