"""The values in a table's cells, as people type them. Every fault is noted with its row and column."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

from cuesearch_shared.errors import InputError, Problem, did_you_mean, quoted
from cuesearch_shared.ids import visible_text
from cuesearch_shared.protocol.schema import OPTIONS, Side
from cuesearch_shared.tables.numbers import (
    ambiguity_message,
    ambiguous_mark,
    decimal_mark,
    parse_number,
    parse_plain_number,
    thousands_mark,
)
from cuesearch_shared.tables.table import Table, column_key
from cuesearch_shared.tables.workbook_cell import FormattedNumber, UnreadableTableCell

# With R's T and F, and a spreadsheet's TRUE and FALSE in the languages that translate them.
_YES = "1 yes y true t + ja j wahr oui vrai sí sì si sim verdadero vero verdadeiro waar sant sann sand tosi"
_YES += " prawda pravda igaz doğru истина да"
_NO = "0 no n false f - − – nein falsch non faux nee nej nei não falso onwaar falskt usann falsk epätosi"
_NO += " fałsz nepravda hamis yanlış yanliş ложь нет"
YES_OR_NO: Mapping[str, bool] = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
SIDE_WORDS: Mapping[str, Side] = {side.lower(): side for side in OPTIONS}
# How R, SPSS, Stata, pandas, spreadsheets and Prolific write that a cell has no value.
MISSING_VALUE_MARKS = frozenset(
    ["NA", "<NA>", "NaN", "nan", "NULL", ".", "#NULL!", "#N/A", "#NV", "#N/D", "#N/B", "#Н/Д"]
) | {"DATA_EXPIRED", "CONSENT_REVOKED"}
# Those of JavaScript, databases and typists could be a label on the board, but name no group or level.
MISSING_LEVEL_MARKS = MISSING_VALUE_MARKS | {
    "",
    "N/A",
    "n/a",
    "N.A.",
    "n.a.",
    "NaT",
    "\\N",
    "null",
    "undefined",
}
# Where a number or one of a few words is due, letter case does not matter.
_MISSING = {mark.casefold() for mark in MISSING_LEVEL_MARKS}
_FORMULA_ERROR = re.compile(r"#[^\W\d][\w/]+[!?]|#{3,}|Err:\d{3}")
_WHOLE = re.compile(r"(-?[0-9]*)[.,]0+")
# A file has semicolons between its cells because its numbers have commas.
_DECIMAL_MARK_BY_SEPARATOR = {",": ".", ";": ","}
_BELOW_A_THOUSAND = {"validity", "discrimination", "delay_seconds", "response_seconds", "searched_seconds"}
LIKELY_MILLISECONDS = 150  # no choice takes as many seconds, and none fewer milliseconds
MAX_PROBLEMS = 1000  # past which a file is given up on


class TableReader:
    """Reads one table. A cell that cannot be read adds to `problems` and gives None."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.problems: list[Problem] = []
        self.units: dict[str, str] = {}  # by column: what may stand before or after its numbers
        self._numbers: dict[tuple[str, str], float] = {}
        self._marks: dict[tuple[str, str], str | None] = {}
        self._decimals: dict[str, dict[str, str]] = {}

    def __iter__(self) -> Iterator["TableRow"]:
        return (TableRow(self, number, cells) for number, cells in self.table.rows)

    def has_column(self, column: str) -> bool:
        return column in self.table.columns

    def add_problem(self, message: str, row: int | None = None, column: str | None = None) -> None:
        self.problems.append(Problem(self.table.path, message, row, column))
        if len(self.problems) >= MAX_PROBLEMS:
            self.raise_problems()

    @contextmanager
    def separate_problems(self) -> Iterator[list[Problem]]:
        """The problems that are noted inside, which then do not count against the table."""
        kept, self.problems = self.problems, []
        try:
            yield self.problems
        finally:
            self.problems = kept

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(*self.problems)

    def require_columns(self, columns: Sequence[str]) -> None:
        spare = [name for name in self.table.columns if name not in columns]
        for column in columns:
            if not self.has_column(column):
                advice = did_you_mean(column, spare).replace("Known", "Other columns") if spare else ""
                self.add_problem(f"the column {column!r} is missing. {advice}".strip(), self.table.header_row)

    def refuse_misspelt_columns(self, optional: Sequence[str]) -> None:
        """Other columns are welcome, but a slip of the pen must not lose one of these without a word."""
        for wanted in optional:
            for heading in [] if self.has_column(wanted) else self.table.columns.keys() - optional:
                is_slip = abs(len(heading) - len(wanted)) <= 1 and len(set(heading) ^ set(wanted)) <= 2
                if is_slip and did_you_mean(heading, [wanted]).startswith("Did"):
                    self.add_problem(
                        f"unknown column. Did you mean {wanted!r}?", self.table.header_row, heading
                    )

    def parse_number(self, column: str, text: str) -> float:
        """Raises a `ValueError` with the reason."""
        if (plain := parse_plain_number(text)) is not None:
            return plain
        if (column, text) not in self._numbers:
            bare = self._without_unit(column, text)
            if thousands := thousands_mark(bare):
                self._refuse_among_decimals(column, text, thousands)
            mark = ambiguous_mark(bare)
            if mark:
                if (column, mark) not in self._marks:
                    self._marks[column, mark] = self._decimal_mark(column, mark)
                if (known := self._marks[column, mark]) is None:
                    raise ValueError(
                        f"{ambiguity_message(bare, mark)}. One with clear decimals settles a column"
                    )
                mark = known
            self._numbers[column, text] = parse_number(bare, mark)
        return self._numbers[column, text]

    def _without_unit(self, column: str, text: str) -> str:
        unit = self.units.get(column, "")
        if unit[:1].isdecimal():
            return text
        return text.removesuffix(unit).removeprefix(unit).strip() or text

    def _refuse_among_decimals(self, column: str, text: str, thousands: str) -> None:
        """A spreadsheet that expects the other decimal mark makes 2.817.076 of 2.817076, and leaves 3.5."""
        if column not in self._decimals:
            self._decimals[column] = _decimals_among(self._own_texts(column))
        decimal = self._decimals[column].get(thousands)
        if decimal or column in _BELOW_A_THOUSAND:
            beside = f" beside decimals such as {quoted(decimal)}" if decimal else ""
            raise ValueError(
                f"{quoted(text)} has thousands separators{beside}, as after an import with the wrong "
                "decimal mark. Go back to the original, or write the number without them"
            )

    def _decimal_mark(self, column: str, doubtful: str) -> str | None:
        """The decimal mark of a column that has a number such as 1.250, or None if it cannot be known.

        The column's other numbers decide. Where they show nothing, the file's separator may.
        """
        own = self._own_texts(column)
        if marks := set(map(decimal_mark, own)) - {None}:
            return marks.pop() if len(marks) == 1 else None
        if any(len(text) == 3 and text.isdecimal() and text != "999" for text in own):
            return None  # 1.250 among rents such as 950. 999 may stand for a missing value
        if column in _BELOW_A_THOUSAND or doubtful == _DECIMAL_MARK_BY_SEPARATOR.get(self.table.separator):
            return doubtful
        return None

    def _own_texts(self, column: str) -> set[str]:
        """A column's cells. The values of one cue, as in a_rent and b_rent, count as one column."""
        is_cue_value = column in self.units and column[1:2] == "_"
        return self._texts({letter + column[1:] for letter in SIDE_WORDS} if is_cue_value else {column})

    def _texts(self, columns: set[str]) -> set[str]:
        return {
            self._without_unit(column, text)
            for column, index in self.table.columns.items()
            if column in columns
            for text in {cells[index] for _, cells in self.table.rows if index < len(cells)}
        }


def raise_problems(tables: Iterable[TableReader]) -> None:
    if problems := [problem for cells in tables for problem in cells.problems]:
        raise InputError(*problems)


def _decimals_among(texts: set[str]) -> dict[str, str]:
    """For each decimal mark, a number that has it."""
    return {mark: text for text in sorted(texts) if (mark := decimal_mark(text)) and mark in text}


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


@lru_cache(maxsize=4096)
def word_key(text: str) -> str:
    """In lower case and normal width, and with 1 for the 1.0 of pandas or the 1,00 of SPSS."""
    text = unicodedata.normalize("NFKC", text)
    whole = _WHOLE.fullmatch(text)
    return (whole[1] or "0") if whole else text.casefold()


@dataclass(frozen=True, slots=True)
class TableRow:
    """A column that the table lacks reads as an empty cell."""

    reader: TableReader
    number: int
    cells: Sequence[str]

    def add_problem(self, column: str, message: str) -> None:
        self.reader.add_problem(message, self.number, column)

    def location_relative_to(self, other: "TableRow") -> str:
        """How a message about `other` refers to this row."""
        if self.reader is other.reader:
            return f"row {self.number}"
        return f"row {self.number} of {self.reader.table.path.name}"

    def _cell(self, column: str) -> str:
        index = self.reader.table.columns.get(column)
        cell = self.cells[index] if index is not None and index < len(self.cells) else ""
        if type(cell) is UnreadableTableCell:
            self.add_problem(column, cell.reason)
        return cell

    def text(self, column: str, *, required: bool = False) -> str:
        cell = self._cell(column)
        if type(cell) is str and (cell or not required):
            return cell
        if required and not cell and not isinstance(cell, UnreadableTableCell):
            self.add_problem(column, "this cell is empty")
        return str(cell.shown or cell if isinstance(cell, FormattedNumber) else cell)

    def wording(self, column: str, *, required: bool = False) -> str:
        """Text as its author sees it. Where the cell may be empty, a mark such as NA says that it is."""
        text, cell = self.text(column, required=required), self._cell(column)
        if text in MISSING_VALUE_MARKS and not required:
            return ""
        if isinstance(cell, FormattedNumber) and cell.shown is None:
            self.add_problem(
                column, f"a format shows {text} as something else. Type that into the cell, as text"
            )
        elif text[:1] in "#E" and _FORMULA_ERROR.fullmatch(text):
            self.add_problem(
                column, f"{quoted(text)} is a spreadsheet's error. Type the value again, as text"
            )
        return text

    def name(self, column: str) -> str:
        """An ID or another name, which is the same wherever it looks the same."""
        name = self.wording(column, required=True)
        if name.isascii() and name.isprintable():
            return name
        if not (printed := visible_text(name)):
            self.add_problem(column, "this cell has only characters that cannot be seen")
        return printed

    def value(self, column: str, *, required: bool = False) -> str:
        """A cell's text, where the marks that statistics programs write for a missing value are empty."""
        cell = self._cell(column)
        text = "" if not cell or cell.casefold() in _MISSING else str(cell)
        if required and not text:
            self.add_problem(column, "this cell has no value")
        return text

    def read_number(
        self, column: str, *, required: bool = False, at_least: float | None = None
    ) -> float | None:
        text = self.value(column, required=required)
        return self.parse_number(column, text, at_least=at_least) if text else None

    def read_count(self, column: str, *, required: bool = False) -> int | None:
        number = self.read_number(column, required=required, at_least=0)
        if number is not None and not number.is_integer():
            self.add_problem(column, f"{number:g} is not a whole number")
        return None if number is None else int(number)

    def parse_number(self, column: str, text: str, *, at_least: float | None = None) -> float | None:
        if not text:
            return None
        try:
            number = self.reader.parse_number(column, text)
        except ValueError as error:
            self.add_problem(column, str(error))
            return None
        if at_least is not None and number < at_least:
            self.add_problem(column, f"{quoted(text)} is below {at_least:g}")
            return None
        return number

    def read_keyword[T](self, column: str, words: Mapping[str, T], *, required: bool = False) -> T | None:
        text = self.value(column, required=required)
        if not text:
            return None
        key = word_key(text) if word_key(text) in words else column_key(word_key(text)).replace("_", "-")
        if key not in words:
            self.add_problem(column, f"{quoted(text)} is not understood. {did_you_mean(key, words)}")
        return words.get(key)


def column_texts(rows: Sequence[TableRow], column: str) -> list[str]:
    """`Row.text` for many rows of one table."""
    index = rows[0].reader.table.columns.get(column) if rows else None
    if index is None:
        return [""] * len(rows)
    cells = (row.cells[index] if index < len(row.cells) else "" for row in rows)
    return [cell if type(cell) is str else row.text(column) for row, cell in zip(rows, cells, strict=True)]
