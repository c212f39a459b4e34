"""The further columns of trials and participants, from which factors and covariates are made.

A column that nobody names may hold anything. So a fault in a cell is kept with its value until then.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

from cuesearch_shared.cells import Cells, Row, is_missing
from cuesearch_shared.errors import Problem, quoted
from cuesearch_shared.names import as_printed, likeness
from cuesearch_shared.numerals import parse_number
from cuesearch_shared.workbook_cell import Unreadable

# What SPSS, survey programs and people put where there was no answer.
_CODE = re.compile(r"-9|-(66|77|88)|-?9{2,6}|-?9{2,5}[78]|-9[78]")
_WORDS_FOR_MISSING = {"missing", "-", "–", "—", "--", "?", "none given", "k.a.", "k. a."}
_WITHOUT_CODES = {"points", "cost", "earnings"}  # a program counts these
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
    """A column that a protocol names, with its levels' places if it has levels, and words for a codebook."""

    role: Role
    ranks: Mapping[str, int]
    meaning: str = ""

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


NO_VARIABLES = Variables({}, {})


class FurtherColumns:
    """Reads some columns of one table."""

    def __init__(self, cells: Cells, columns: Collection[str], variables: Variables = NO_VARIABLES) -> None:
        named = {column: column for column in columns if column not in variables.declared}
        named |= {column: name for name, column in variables.columns.items() if column in columns}
        self._values = [
            (name, column, cells.table.columns[column], _values(cells, column, variables.declared.get(name)))
            for column, name in named.items()
        ]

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
    index = cells.table.columns[column]
    firsts = {row[index]: (number, row) for number, row in reversed(cells.table.rows) if index < len(row)}
    values = {
        cell: _value(Row(cells, *first), column, cell)
        for cell, first in firsts.items()
        if not is_missing(cell)
    }
    if declared:
        levels = {cell: declared.level_like(cell) for cell in firsts}
        return values | {cell: declared.value(level) for cell, level in levels.items() if level}
    if column in _WITHOUT_CODES:
        return values
    numbers = {value.number for value in values.values() if value.number is not None}
    has_words = any(value.number is None and not _says_missing(value) for value in values.values())
    codes = codes_among(numbers, among_words=has_words)
    return {
        cell: replace(value, is_code=True)
        if value.number in codes or (_says_missing(value) and not (value.text == "-" and "+" in values))
        else value
        for cell, value in values.items()
    }


def codes_among(numbers: set[float], *, among_words: bool = False) -> set[float]:
    """Those of a column's numbers that stand for a missing value."""
    codes = {number for number in numbers if _CODE.fullmatch(f"{number:.15g}")}
    others = numbers - codes
    return {code for code in codes if _stands_apart(code, others, among_words=among_words)}


def on_codes(codes: Iterable[Value]) -> Iterator[str]:
    for code in sorted(codes, key=lambda code: code.text):
        words = f"{quoted(code.text)} is taken as a code for a missing value."
        words += f" If it is a real one, write {code.number:g}.001." if code.number is not None else ""
        yield str(replace(code.place, message=words)) if code.place else words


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
