"""The further columns of trials and participants, from which factors and covariates are made.

A column that nobody names may hold anything. So a fault in a cell is kept with its value until then.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from cuesearch_shared.cells import Cells, Row, is_missing
from cuesearch_shared.errors import Problem
from cuesearch_shared.names import as_printed
from cuesearch_shared.workbook_cell import Unreadable

# What SPSS, survey programs and people put where there was no answer.
_CODE = re.compile(r"-9|-(66|77|88)|-?9{2,6}|-?9{2,5}[78]|-9[78]")
_WORDS_FOR_MISSING = {"missing", "-", "–", "—", "--", "?", "none given", "k.a.", "k. a."}
_STATA_MISSING = re.compile(r"\.[a-z]")


@dataclass(frozen=True, slots=True)
class Value:
    """One entry of a column.

    Attributes:
        number: what the text stands for, if it is a number.
        rank: its place among the column's levels, where a protocol has put them in an order.
        place: the first cell that has it, with the reason why it is no number, if it is none.
        fault: why it cannot be used at all.
        is_code: it stands for a missing value, as -99 does among ages.
    """

    text: str
    number: float | None = None
    rank: int | None = None
    place: Problem | None = None
    fault: Problem | None = None
    is_code: bool = False

    @classmethod
    def of(cls, value: str | float, rank: int | None = None) -> "Value":
        if isinstance(value, str):
            return cls(value, rank=rank)
        return cls(str(value).removesuffix(".0"), float(value), rank)


type Columns = Mapping[str, Value]  # by `column_key`. An empty cell has no entry


class FurtherColumns:
    """Reads some columns of one table. In those that are `exact`, no number or word is a code."""

    def __init__(self, cells: Cells, columns: Collection[str], exact: Collection[str] = ()) -> None:
        self._values = [
            (column, cells.table.columns[column], _values(cells, column, is_exact=column in exact))
            for column in columns
        ]

    def of(self, row: Row) -> dict[str, Value]:
        found = {}
        for column, index, values in self._values:
            cell = row.cells[index] if index < len(row.cells) else ""
            if isinstance(cell, Unreadable):
                fault = Problem(row.owner.table.path, cell.reason, row.number, column)
                found[column] = Value("?", fault=fault)
            elif cell in values:
                found[column] = values[cell]
        return found


def _values(cells: Cells, column: str, *, is_exact: bool) -> dict[str, Value]:
    index = cells.table.columns[column]
    firsts = {row[index]: (number, row) for number, row in reversed(cells.table.rows) if index < len(row)}
    values = {
        cell: _value(Row(cells, *first), column, cell)
        for cell, first in firsts.items()
        if cell and (is_exact or not is_missing(cell))
    }
    if is_exact:
        return values
    numbers = {value.number for value in values.values() if value.number is not None}
    has_words = any(value.number is None and not _says_missing(value) for value in values.values())
    codes = {number for number in numbers if _CODE.fullmatch(f"{number:g}")}
    codes = {code for code in codes if _stands_apart(code, numbers - codes, among_words=has_words)}
    return {
        cell: replace(value, is_code=True)
        if value.number in codes or (_says_missing(value) and not (value.text == "-" and "+" in values))
        else value
        for cell, value in values.items()
    }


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


def _says_missing(value: Value) -> bool:
    return value.text.casefold() in _WORDS_FOR_MISSING or bool(_STATA_MISSING.fullmatch(value.text))


def _stands_apart(code: float, others: Collection[float], *, among_words: bool) -> bool:
    """99 is a code among ages of 18 to 35, and a value among scores of 0 to 100."""
    if len(others) < 2:
        return among_words and not others
    low, high = min(others), max(others)
    if code < 0 <= low:
        return low - code > (high - low) / 4
    return max(low - code, code - high) > high - low
