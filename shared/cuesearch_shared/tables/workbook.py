"""The sheets of an .xlsx workbook as rows of text, with each cell as the spreadsheet shows it."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem
from cuesearch_shared.tables.csv_rows import NumberedRows
from cuesearch_shared.tables.workbook_cell import UnreadableTableCell, cell_text
from cuesearch_shared.warnings import warn

# openpyxl reports these only if it holds the whole sheet, with an object for each cell of a merged range.
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_HIDDEN_ROW = re.compile(rb"""<(?:\w+:)?row\s[^<>]*\bhidden=["'](?:1|true)""")
_DECIMAL = re.compile(r"-?\d+[.,]\d+")


def read_sheets(path: Path, raw: bytes) -> dict[str, NumberedRows]:
    """The visible sheets by name. Their rows are read when asked for."""
    import openpyxl

    @cache
    def book(*, results: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions that are of no use here
            return openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=results)

    def cells(title: str, *, results: bool) -> Iterator[tuple[int, Any]]:
        sheet = book(results=results)[title]
        sheet.reset_dimensions()  # some programs store a wrong size
        yield from enumerate(sheet.iter_rows(), start=1)

    def values(title: str) -> Iterator[tuple[int, Any]]:
        # Read for its results alone, a formula that was never calculated would pass for an empty cell.
        calculated = cells(title, results=True)
        for number, typed in cells(title, results=False):
            row = typed = typed[: limits.MAX_TABLE_COLUMNS + 1]
            if formulas := [index for index, cell in enumerate(typed) if cell.data_type == "f"]:
                row = next(row for place, row in calculated if place == number)[: len(typed)]
            for index in formulas:
                if row[index].value is None and row[index].data_type == "n":
                    message = "this formula has no result yet. Open the workbook in Excel and save it"
                    raise InputError(Problem(path, message, number, typed[index].column_letter))
            yield number, row

    def rows(title: str) -> NumberedRows:
        with _reading(path):
            with book(results=False)[title]._get_source() as source:
                markup = source.read()
            yield from _unmerged(_texts(values(title)), _MERGED.findall(markup))
            if hidden := len(_HIDDEN_ROW.findall(markup)):
                warn(f"{path.name} has rows that are hidden or filtered out ({hidden:,}). They count too.")

    with _reading(path):
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist()) > (
            limits.MAX_WORKBOOK_BYTES
        ):
            raise InputError(Problem(path, f"unpacks to more than {limits.MAX_WORKBOOK_BYTES:,} bytes"))
        visible = [sheet.title for sheet in book(results=False).worksheets if sheet.sheet_state == "visible"]
    return {title: rows(title) for title in visible}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise InputError(Problem(path, f"not a readable Excel workbook ({error})")) from error


def _texts(rows: Iterator[tuple[int, Any]]) -> NumberedRows:
    """Under the wrong decimal mark a spreadsheet leaves 3.5 as text, and makes 2817076 of 2.817076."""
    left_as_text: dict[int, str] = {}
    in_thousands: dict[int, str] = {}
    for number, row in rows:
        texts = list(map(cell_text, row))
        for index, cell in enumerate(row):
            if isinstance(cell.value, str) and _DECIMAL.fullmatch(cell.value):
                left_as_text.setdefault(index, f"{cell.value} as text in row {number}")
            elif type(cell.value) is int and abs(cell.value) >= 1000:
                in_thousands.setdefault(index, f"the number {cell.value} in row {number}")
            else:
                continue
            if index in left_as_text and index in in_thousands:
                reason = (
                    f"the column has {left_as_text[index]} and {in_thousands[index]}, as after an import "
                    "with the wrong decimal mark. Import the original again, or store all as numbers"
                )
                texts[index] = UnreadableTableCell(texts[index], reason)
        yield number, texts


def _unmerged(rows: NumberedRows, ranges: list[bytes]) -> NumberedRows:
    """A merged cell's value holds for each of its rows. Whether it does for each column is not known."""
    from openpyxl.worksheet.cell_range import CellRange

    starting: dict[int, list[CellRange]] = defaultdict(list)
    for merged in (CellRange(each.decode()) for each in ranges):
        starting[merged.min_row].append(merged)
    beside = UnreadableTableCell(
        "", "this cell is merged with the one to its left. Unmerge them, and fill in each"
    )
    covered: dict[int, tuple[int, str]] = {}  # by column: down to which row, and with what
    for number, cells in rows:
        for merged in starting.get(number, ()):
            first = merged.min_col - 1
            for index in range(first + 1, min(merged.max_col, limits.MAX_TABLE_COLUMNS)):
                covered[index] = merged.max_row, beside
            if first < len(cells):
                covered[first] = merged.max_row, cells[first]
        for index, (last, text) in covered.items() if any(cells) else ():
            if number <= last:
                cells += [""] * (index + 1 - len(cells))
                cells[index] = text
        yield number, cells
