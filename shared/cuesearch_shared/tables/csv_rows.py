"""A CSV file's text as rows of cells."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem

type NumberedRows = Iterator[tuple[int, list[str]]]

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_ROWS_TO_JUDGE_BY = 100


def candidate_separators(text: str) -> str:
    """Those worth trying. Any title has spaces, so they part cells only where R's write.table is likely."""
    start = text[:1000]
    is_from_r = re.match(r'"[^"\n]+" "', start) or not re.search(r"[,\t|]|\A.*;", start)
    return ",;\t| " if is_from_r else ",;\t|"


def csv_rows(path: Path, text: str, separator: str) -> NumberedRows:
    """Each row's number and cells. R's row names get the blank heading that write.table leaves out."""
    from_r = text.startswith('"')
    if from_r and separator in " \t":
        text = text.replace('\\"', '""')
    rows = _split(path, text, separator)
    start = list(itertools.islice(rows, 1))
    if start and len(start[0][1]) > 1:
        start += itertools.islice(rows, _ROWS_TO_JUDGE_BY)
        header, *body = (cells for _, cells in start)
        # A separator at the end of each line, or a decimal comma, would add a cell too.
        names = [cells[0] for cells in body if cells]
        if (
            {len(cells) for cells in body if cells} == {len(header) + 1}
            and len(set(names)) == len(names)
            and (from_r or (separator != "," and all(map(str.isdecimal, names))))
            and text.count(separator + "\n") + text.endswith(separator) < len(names)
        ):
            header.insert(0, "")
    yield from start
    yield from rows


def _split(path: Path, text: str, separator: str) -> NumberedRows:
    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text):
            if len(line[0].removesuffix("\n")) > limits.MAX_LINE_CHARACTERS:
                message = f"a line is longer than the limit of {limits.MAX_LINE_CHARACTERS:,} characters"
                raise InputError(Problem(path, message, number + 1))
            yield line[0]

    # Python has one such limit for all readers.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1):
            yield number, cells
    except csv.Error as error:
        message = (
            f"a cell is longer than the limit of {limits.MAX_LINE_CHARACTERS:,} characters. "
            "Is a quotation mark left open?"
        )
        raise InputError(Problem(path, message, number + 1)) from error


def split_problem(cells: list[str], separator: str, named: int, all_headings: int) -> str:
    """Remarks may stand under a blank heading, but digits there are more likely a decimal comma's."""
    if "\n" in "".join(cells) and any("\n" in c and c.count(separator) >= max(named - 1, 1) for c in cells):
        return "a quotation mark opens a cell here and takes in the rows below. Close it, or remove it"
    if any(cells[all_headings:]) or (separator == "," and any(cell.isdecimal() for cell in cells[named:])):
        return (
            "more cells than the header has columns. Put quotes around a cell with a separator in it, "
            "and give a column of row names a heading"
        )
    return ""
