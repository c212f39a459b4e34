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
from cuesearch_shared.ids import as_printed, likeness
from cuesearch_shared.tables.cells import NO_LEVEL, Cells, Row, is_missing
from cuesearch_shared.tables.missing_codes import MissingCodes, likely_code_message, likely_codes
from cuesearch_shared.tables.numbers import parse_number
from cuesearch_shared.tables.workbook_cell import Unreadable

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
class Value:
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
    place: Problem | None = None
    fault: Problem | None = None
    is_code: bool = False
    is_settled: bool = False

    @classmethod
    def of(cls, value: str | float, rank: int | None = None) -> "Value":
        if isinstance(value, str):
            return cls(value, rank=rank)
        return cls(str(value).removesuffix(".0"), float(value), rank)


type Columns = Mapping[str, Value]  # by `column_key`. An empty cell has no entry


class Role(StrEnum):
    FACTOR = "factor"
    DESIGN = "design"  # the blocks and their order
    ANSWER = "answer"
    KEPT = "kept"  # from another program's table


@dataclass(frozen=True)
class Declared:
    """A column that a protocol names.

    Attributes:
        ranks: its levels' places, if it has levels.
        meaning: words for a codebook.
        scale: what could be answered. Answers on different scales are never pooled.
    """

    role: Role
    ranks: Mapping[str, int]
    meaning: str = ""
    scale: str = ""

    def value(self, level: str) -> Value:
        return self._values.get(level) or Value(level)

    @cached_property
    def _values(self) -> dict[str, Value]:
        return {level: Value(level, _number(level), rank) for level, rank in self.ranks.items()}

    def level_like(self, text: str) -> str | None:
        """A spreadsheet may have made 0,5 of the level 0.50."""
        return (
            text
            if text in self.ranks
            else next((e for e in self.ranks if likeness(e) == likeness(text)), None)
        )


def _number(level: str) -> float | None:
    with suppress(ValueError):
        return parse_number(level, None)
    return None


@dataclass(frozen=True)
class Variables:
    """What an export declares, by name, and the column of each. That differs where the name was taken."""

    declared: Mapping[str, Declared]
    columns: Mapping[str, str]

    def may_have_codes(self, columns: Iterable[str]) -> list[str]:
        """Those of the columns that neither a protocol nor a calculation has filled."""
        logged = {self.columns[name] for name, each in self.declared.items() if each.role is not Role.KEPT}
        return [column for column in columns if column not in logged and column not in _CALCULATED]


NO_VARIABLES = Variables({}, {})


class FurtherColumns:
    """Reads some columns of one table, whose declared `codes` have been emptied already."""

    def __init__(
        self, cells: Cells, columns: Collection[str], variables: Variables, codes: MissingCodes
    ) -> None:
        named = {column: column for column in columns if column not in variables.declared}
        named |= {column: name for name, column in variables.columns.items() if column in columns}
        doubted = set(variables.may_have_codes(named)) - codes.real
        self._values = []
        for column, name in named.items():
            values = _values(cells, column, variables.declared.get(name))
            if column in doubted:
                values = _with_likely_codes_marked(values, column)
            self._values.append((name, column, cells.table.columns[column], values))

    def of(self, row: Row) -> dict[str, Value]:
        found = {}
        for name, column, index, values in self._values:
            cell = row.cells[index] if index < len(row.cells) else ""
            if isinstance(cell, Unreadable):
                found[name] = Value("?", fault=Problem(row.owner.table.path, cell.reason, row.number, column))
            elif cell in values:
                found[name] = values[cell]
        return found


def _values(cells: Cells, column: str, declared: Declared | None) -> dict[str, Value]:
    """The value of each different cell of a column, except those that say that there is none."""
    index = cells.table.columns[column]
    firsts = {row[index]: (number, row) for number, row in reversed(cells.table.rows) if index < len(row)}
    values = {
        cell: _value(Row(cells, *first), column, cell)
        for cell, first in firsts.items()
        if cell not in NO_LEVEL
    }
    numbers = {cell: value for cell, value in values.items() if value.number is not None}
    words = values.keys() - numbers.keys()
    if numbers and all(is_missing(word) or _WORD_FOR_MISSING.fullmatch(word) for word in words):
        values = numbers
    if declared:
        levels = {cell: declared.level_like(cell) for cell in firsts}
        values |= {cell: declared.value(level) for cell, level in levels.items() if level}
    return values


def _with_likely_codes_marked(values: Mapping[str, Value], column: str) -> dict[str, Value]:
    """The values, with a fault on each that may stand for a missing one."""
    numbers = {value.number for value in values.values() if value.number is not None}
    codes = likely_codes(numbers, among_words=any(value.number is None for value in values.values()))
    marked = dict(values)
    for cell, value in values.items():
        is_sign = cell == "-" and "+" in values
        if value.place and (value.number in codes or (_WORD_FOR_MISSING.fullmatch(cell) and not is_sign)):
            fault = replace(value.place, message=likely_code_message(value.text, column))
            marked[cell] = replace(value, fault=fault, is_code=True)
    return marked


def _value(row: Row, column: str, cell: str) -> Value:
    cells = row.owner
    with cells.set_aside() as faults:
        text = as_printed(row.wording(column, required=True))
    try:
        number, reason = cells.parse_number(column, str(cell)), ""
    except ValueError as error:
        number, reason = None, str(error)
    place = Problem(cells.table.path, reason, row.number, column)
    return Value(text, number, place=place, fault=faults[0] if faults and number is None else None)
