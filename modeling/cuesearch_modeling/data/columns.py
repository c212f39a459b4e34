"""The further columns of trials and participants, from which factors and covariates are made.

A column that nobody names may hold anything. So a fault in a cell is kept with its value until then.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from cuesearch_shared.errors import Problem
from cuesearch_shared.ids import loose_key, visible_text
from cuesearch_shared.tables.cells import MISSING_LEVEL_MARKS, TableReader, TableRow, is_missing
from cuesearch_shared.tables.missing_codes import MissingCodes, likely_code_message, likely_codes
from cuesearch_shared.tables.numbers import parse_number
from cuesearch_shared.tables.workbook_cell import UnreadableTableCell

# Among numbers these can only mean that there is none. Among words they may be a level.
_WORD_FOR_MISSING = re.compile(r"missing|[-–—?]|--|none given|k\. ?a\.|\.[a-z]", re.IGNORECASE)
_CALCULATED = {
    "points",
    "cost",
    "earnings",
    "position",
    "payne_index",
    "mean_payne_index",
    "strategy_measure",
}


@dataclass(frozen=True, slots=True)
class ColumnValue:
    """One entry of a column.

    Attributes:
        number: what the text stands for, if it is a number.
        rank: its place among the column's levels, where a protocol has put them in an order.
        place: the first cell that has it, with the reason why it is no number, if it is none.
        fault: why it cannot be used at all.
        is_code: the fault is that it may stand for a missing value, as -99 may among ages.
        is_settled: spellings have been reconciled already, so 1.1 and 1.10 are two names.
    """

    text: str
    number: float | None = None
    rank: int | None = None
    source: Problem | None = None
    fault: Problem | None = None
    is_likely_code: bool = False
    is_spelling_final: bool = False

    @classmethod
    def from_plain(cls, value: str | float, rank: int | None = None) -> "ColumnValue":
        if isinstance(value, str):
            return cls(value, rank=rank)
        return cls(str(value).removesuffix(".0"), float(value), rank)


type ColumnValues = Mapping[str, ColumnValue]  # by `column_key`. An empty cell has no entry


class ColumnRole(StrEnum):
    FACTOR = "factor"
    DESIGN = "design"  # the blocks and their order
    ANSWER = "answer"
    KEPT = "kept"  # from another program's table


@dataclass(frozen=True)
class DeclaredColumn:
    """A column that a protocol names.

    Attributes:
        ranks: its levels' places, if it has levels.
        meaning: words for a codebook.
        scale: what could be answered. Answers on different scales are never pooled.
    """

    role: ColumnRole
    ranks: Mapping[str, int]
    meaning: str = ""
    scale: str = ""

    def value(self, level: str) -> ColumnValue:
        return self._values.get(level) or ColumnValue(level)

    @cached_property
    def _values(self) -> dict[str, ColumnValue]:
        return {level: ColumnValue(level, _number(level), rank) for level, rank in self.ranks.items()}

    def matching_level(self, text: str) -> str | None:
        """A spreadsheet may have made 0,5 of the level 0.50."""
        return (
            text
            if text in self.ranks
            else next((e for e in self.ranks if loose_key(e) == loose_key(text)), None)
        )


def _number(level: str) -> float | None:
    with suppress(ValueError):
        return parse_number(level, None)
    return None


@dataclass(frozen=True)
class ExportedVariables:
    """What an export declares, by name, and the column of each. That differs where the name was taken."""

    declared: Mapping[str, DeclaredColumn]
    columns: Mapping[str, str]

    def columns_open_to_codes(self, columns: Iterable[str]) -> list[str]:
        """Those of the columns that neither a protocol nor a calculation has filled."""
        logged = {
            self.columns[name] for name, each in self.declared.items() if each.role is not ColumnRole.KEPT
        }
        return [column for column in columns if column not in logged and column not in _CALCULATED]


NO_VARIABLES = ExportedVariables({}, {})


class FurtherColumnReader:
    """Reads some columns of one table, whose declared `codes` have been emptied already."""

    def __init__(
        self, cells: TableReader, columns: Collection[str], variables: ExportedVariables, codes: MissingCodes
    ) -> None:
        named = {column: column for column in columns if column not in variables.declared}
        named |= {column: name for name, column in variables.columns.items() if column in columns}
        doubted = set(variables.columns_open_to_codes(named)) - codes.real_columns
        self._values = []
        for column, name in named.items():
            values = _values(cells, column, variables.declared.get(name))
            if column in doubted:
                values = _with_likely_codes_marked(values, column)
            self._values.append((name, column, cells.table.columns[column], values))

    def read(self, row: TableRow) -> dict[str, ColumnValue]:
        found = {}
        for name, column, index, values in self._values:
            cell = row.cells[index] if index < len(row.cells) else ""
            if isinstance(cell, UnreadableTableCell):
                found[name] = ColumnValue(
                    "?", fault=Problem(row.reader.table.path, cell.reason, row.number, column)
                )
            elif cell in values:
                found[name] = values[cell]
        return found


def _values(cells: TableReader, column: str, declared: DeclaredColumn | None) -> dict[str, ColumnValue]:
    """The value of each different cell of a column, except those that say that there is none."""
    index = cells.table.columns[column]
    firsts = {row[index]: (number, row) for number, row in reversed(cells.table.rows) if index < len(row)}
    values = {
        cell: _value(TableRow(cells, *first), column, cell)
        for cell, first in firsts.items()
        if cell not in MISSING_LEVEL_MARKS
    }
    numbers = {cell: value for cell, value in values.items() if value.number is not None}
    words = values.keys() - numbers.keys()
    if numbers and all(is_missing(word) or _WORD_FOR_MISSING.fullmatch(word) for word in words):
        values = numbers
    if declared:
        levels = {cell: declared.matching_level(cell) for cell in firsts}
        values |= {cell: declared.value(level) for cell, level in levels.items() if level}
    return values


def _with_likely_codes_marked(values: Mapping[str, ColumnValue], column: str) -> dict[str, ColumnValue]:
    """The values, with a fault on each that may stand for a missing one."""
    numbers = {value.number for value in values.values() if value.number is not None}
    codes = likely_codes(numbers, among_words=any(value.number is None for value in values.values()))
    marked = dict(values)
    for cell, value in values.items():
        is_sign = cell == "-" and "+" in values
        if value.source and (value.number in codes or (_WORD_FOR_MISSING.fullmatch(cell) and not is_sign)):
            fault = replace(value.source, message=likely_code_message(value.text, column))
            marked[cell] = replace(value, fault=fault, is_likely_code=True)
    return marked


def _value(row: TableRow, column: str, cell: str) -> ColumnValue:
    cells = row.reader
    with cells.separate_problems() as faults:
        text = visible_text(row.wording(column, required=True))
    try:
        number, reason = cells.parse_number(column, str(cell)), ""
    except ValueError as error:
        number, reason = None, str(error)
    place = Problem(cells.table.path, reason, row.number, column)
    return ColumnValue(text, number, source=place, fault=faults[0] if faults and number is None else None)
