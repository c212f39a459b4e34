"""Reading a table's further columns. Those of an export read back as the logs declared them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from cuesearch_modeling.data.columns import ColumnRole, ColumnValue, DeclaredColumn
from cuesearch_modeling.data.cue_importance import FIRST_DIFFERENCE
from cuesearch_modeling.data.logged_columns import BLOCK_RULE_COLUMNS
from cuesearch_modeling.data.payne_measures import PAYNE_MEASURES
from cuesearch_modeling.data.tables.files import find_exported_table
from cuesearch_shared.errors import Problem
from cuesearch_shared.ids import visible_text
from cuesearch_shared.tables.cells import MISSING_LEVEL_MARKS, TableReader, TableRow
from cuesearch_shared.tables.missing_codes import (
    WORD_FOR_MISSING,
    MissingCodes,
    all_stand_for_no_number,
    likely_code_message,
    likely_codes,
)
from cuesearch_shared.tables.table import column_key, read_table
from cuesearch_shared.tables.workbook_cell import UnreadableTableCell

_CALCULATED_COLUMNS = {
    "points",
    "gamble_outcome",
    "cost",
    "earnings",
    "position",
    "payne_index",
    "mean_payne_index",
    "strategy_measure",
    FIRST_DIFFERENCE,
    *BLOCK_RULE_COLUMNS,
    *PAYNE_MEASURES,
}
_ROLES = {role.value: role for role in ColumnRole}


@dataclass(frozen=True)
class ExportedVariables:
    """The factors, answers and kept columns that an export lists in its table of variables.

    Attributes:
        declared: each variable's role and levels, by its name.
        columns: the column that holds each variable. It differs from the name where that was taken.
    """

    declared: Mapping[str, DeclaredColumn]
    columns: Mapping[str, str]

    def columns_that_may_hold_codes(self, columns: Iterable[str]) -> list[str]:
        """Return those of the columns that may hold codes for missing values, such as -99.

        A column that a protocol or a calculation has filled holds none.
        """
        # Factors and answers come from the protocol. Kept columns come from a user's own table.
        from_protocol = {
            self.columns[name]
            for name, declared in self.declared.items()
            if declared.role is not ColumnRole.KEPT
        }
        return [
            column for column in columns if column not in from_protocol and column not in _CALCULATED_COLUMNS
        ]


NO_VARIABLES = ExportedVariables({}, {})


def read_exported_variables(trials_path: Path) -> ExportedVariables:
    """Read the table of variables beside an exported trials table. Any other trials table has none."""
    path = find_exported_table(trials_path, "variables")
    if path is None:
        return NO_VARIABLES
    reader = TableReader(read_table(path, ["variable", "in_column", "role"]))
    roles: dict[str, ColumnRole] = {}
    ranks: dict[str, dict[str, int]] = defaultdict(dict)
    columns = {}
    for row in reader:
        name = column_key(row.text("variable", required=True))
        columns[name] = column_key(row.text("in_column", required=True))
        roles[name] = row.read_keyword("role", _ROLES, required=True) or ColumnRole.ANSWER
        if rank := row.read_count("level_order"):
            ranks[name][row.text("level", required=True)] = rank
    reader.raise_problems()
    declared = {name: DeclaredColumn(role, ranks[name]) for name, role in roles.items()}
    return ExportedVariables(declared, columns)


class _ParsedColumn(NamedTuple):
    """A variable's column in one table, with the value of each distinct text in it."""

    variable: str
    heading: str
    column_index: int
    values: Mapping[str, ColumnValue]


class FurtherColumnReader:
    """Reads some further columns of one table. Each distinct text is parsed only once.

    The table's cells with one of the declared `codes` must have been emptied already.
    """

    def __init__(
        self, reader: TableReader, columns: Collection[str], variables: ExportedVariables, codes: MissingCodes
    ) -> None:
        variable_by_column = {column: column for column in columns if column not in variables.declared}
        variable_by_column |= {
            column: name for name, column in variables.columns.items() if column in columns
        }
        open_to_codes = set(variables.columns_that_may_hold_codes(variable_by_column)) - codes.real_columns
        self._columns = []
        for column, name in variable_by_column.items():
            values = _parse_column(reader, column, variables.declared.get(name))
            if column in open_to_codes:
                values = _with_likely_codes_marked(values, column)
            self._columns.append(_ParsedColumn(name, column, reader.table.columns[column], values))

    def read(self, row: TableRow) -> dict[str, ColumnValue]:
        """Return a row's values by variable, without those that are missing."""
        values = {}
        for column in self._columns:
            cell = row.cells[column.column_index] if column.column_index < len(row.cells) else ""
            if isinstance(cell, UnreadableTableCell):
                fault = Problem(row.reader.table.path, cell.reason, row.number, column.heading)
                values[column.variable] = ColumnValue("?", fault=fault)
            elif cell in column.values:
                values[column.variable] = column.values[cell]
        return values


def _parse_column(
    reader: TableReader, column: str, declared: DeclaredColumn | None
) -> dict[str, ColumnValue]:
    """Return the value of each distinct text in a column, except those that say that there is none."""
    index = reader.table.columns[column]
    first_rows = {  # backwards, so that the first row with each text is the one that stays
        cells[index]: (number, cells) for number, cells in reversed(reader.table.rows) if index < len(cells)
    }
    values = {
        text: _parse_cell(TableRow(reader, number, cells), column, text)
        for text, (number, cells) in first_rows.items()
        if text not in MISSING_LEVEL_MARKS
    }
    numbers = {text: value for text, value in values.items() if value.number is not None}
    words = values.keys() - numbers.keys()
    if numbers and all_stand_for_no_number(words):
        values = numbers  # a column of numbers, whose words all stand for missing values
    if declared:
        for text in first_rows:
            if level := declared.matching_level(text):
                values[text] = declared.value(level)
    return values


def _parse_cell(row: TableRow, column: str, cell: str) -> ColumnValue:
    """Return a cell's value. A fault is kept with the value, and does not count against the table."""
    reader = row.reader
    with reader.separate_problems() as faults:
        text = visible_text(row.wording(column, required=True))
    try:
        number = reader.parse_number(column, str(cell))
    except ValueError as error:
        source = Problem(reader.table.path, str(error), row.number, column)
        return ColumnValue(text, source=source, fault=faults[0] if faults else None)
    return ColumnValue(text, number, source=Problem(reader.table.path, "", row.number, column))


def _with_likely_codes_marked(values: Mapping[str, ColumnValue], column: str) -> dict[str, ColumnValue]:
    """Return the values, with a fault on each that may stand for a missing one."""
    numbers = {value.number for value in values.values() if value.number is not None}
    codes = likely_codes(numbers, among_words=any(value.number is None for value in values.values()))
    marked = dict(values)
    for text, value in values.items():
        is_sign = text == "-" and "+" in values  # beside a level "+", this is a level too
        is_word_for_missing = WORD_FOR_MISSING.fullmatch(text) and not is_sign
        if value.source and (value.number in codes or is_word_for_missing):
            fault = replace(value.source, message=likely_code_message(value.text, column))
            marked[text] = structs.replace(value, fault=fault, is_likely_code=True)
    return marked
