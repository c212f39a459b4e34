"""Splitting a CSV file's text into rows of cells."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem

# Each row's number in its file, counted from 1, with its cells.
type NumberedRows = Iterator[tuple[int, list[str]]]

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ROWS_TO_INSPECT = 100  # for row names


def candidate_separators(text: str) -> str:
    """Return the separators that are worth trying on a file, in order.

    Any title has spaces, so the space is a candidate only where the file is likely to come from R's
    write.table: it begins with quoted words between spaces, or shows none of the other separators.
    """
    start = text[:1000]
    begins_with_quoted_words = re.match(r'"[^"\n]+" "', start)
    has_other_separator = re.search(r"[,\t|]|\A.*;", start)  # a semicolon counts only in the first line
    is_from_r = begins_with_quoted_words or not has_other_separator
    return ",;\t| " if is_from_r else ",;\t|"


def csv_rows(path: Path, text: str, separator: str) -> NumberedRows:
    """Yield each row's number and cells.

    R's write.table gives its column of row names no heading. A blank one is added, so that headings line up.
    """
    if text.startswith('"') and separator in " \t":
        text = text.replace('\\"', '""')  # write.table escapes a quotation mark with a backslash
    rows = _split_rows(path, text, separator)
    first_rows = list(itertools.islice(rows, 1))
    has_several_columns = any(len(cells) > 1 for _, cells in first_rows)
    if has_several_columns:
        first_rows += itertools.islice(rows, _ROWS_TO_INSPECT)
        header, *body = (cells for _, cells in first_rows)
        if _has_row_names(header, body, text, separator):
            header.insert(0, "")
    yield from first_rows
    yield from rows


def _has_row_names(header: list[str], body: list[list[str]], text: str, separator: str) -> bool:
    """Return whether the rows of `body` begin with R's row names, for which the `header` has no cell."""
    body = [cells for cells in body if cells]
    names = [cells[0] for cells in body]
    has_one_more_cell = {len(cells) for cells in body} == {len(header) + 1}
    if not has_one_more_cell or len(set(names)) < len(names):
        return False
    # A decimal comma, or a separator at the end of each line, would add a cell too.
    looks_like_r = text.startswith('"') or (separator != "," and all(name.isdecimal() for name in names))
    trailing_separators = text.count(separator + "\n") + text.endswith(separator)
    return looks_like_r and trailing_separators < len(names)


def _split_rows(path: Path, text: str, separator: str) -> NumberedRows:
    """Yield the rows as Python's CSV reader splits them. A line or cell that is too long is refused."""
    number = 0  # of the last row that was read

    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text):
            if len(line[0].removesuffix("\n")) > limits.MAX_LINE_CHARACTERS:
                message = f"a line is longer than the limit of {limits.MAX_LINE_CHARACTERS:,} characters"
                raise InputError(Problem(path, message, number + 1))
            yield line[0]

    # Python has one such limit for all readers, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))
    try:
        for number, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1):
            yield number, cells
    except csv.Error as error:
        message = (
            f"a cell is longer than the limit of {limits.MAX_LINE_CHARACTERS:,} characters. "
            "Is a quotation mark left open?"
        )
        raise InputError(Problem(path, message, number + 1)) from error


def split_problem(cells: list[str], separator: str, named_width: int, header_width: int) -> str:
    """Return a message if a row seems to be split into cells wrongly, and otherwise "".

    The header has `header_width` cells, and its last heading that is not blank is number `named_width`.
    Remarks may stand under the blank headings after that, but digits there are more likely the decimals of
    a number that was split at its comma.
    """
    if "\n" in "".join(cells):
        separators_in_a_row = max(named_width - 1, 1)
        if any("\n" in cell and cell.count(separator) >= separators_in_a_row for cell in cells):
            return "a quotation mark opens a cell here and takes in the rows below. Close it, or remove it"
    has_split_number = separator == "," and any(cell.isdecimal() for cell in cells[named_width:])
    if has_split_number or any(cells[header_width:]):
        return (
            "more cells than the header has columns. Put quotes around a cell with a separator in it, "
            "and give a column of row names a heading"
        )
    return ""
