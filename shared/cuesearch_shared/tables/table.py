"""Tables as people save them: CSV with any usual separator and encoding, or a sheet of an .xlsx workbook."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, did_you_mean
from cuesearch_shared.files.decoding import compose_accents, read_bytes, read_text
from cuesearch_shared.tables.csv_rows import NumberedRows, candidate_separators, csv_rows, split_problem
from cuesearch_shared.tables.workbook import read_sheets

# A spreadsheet would run text that starts like this as a formula. An apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# What copying from a web page leaves at the ends of a cell, and joining files at their start.
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"


def escape_formula(text: str) -> str:
    """A user's text, safe to write into a CSV file. `read_table` gives the original back."""
    return "'" + text if _FORMULA.match(text) else text


@lru_cache(maxsize=4096)
def column_key(heading: str) -> str:
    """A heading or a cue's name, with letter case and the kind of word separator taken out."""
    return re.sub(r"[\s_-]+", "_", compose_accents(heading.strip().casefold()))


class NoHeaderError(InputError):
    """The file is some other table than the one that was asked for. `headings` are the likeliest it has."""

    headings: Sequence[str] = ()


@dataclass(frozen=True)
class Table:
    """A table as text. `rows` holds each row's number in the file and its trimmed cells, without blank rows.

    `separator` is what parts a text file's cells, and is empty for a workbook.
    """

    path: Path
    header_row: int
    columns: dict[str, int]
    rows: list[tuple[int, Sequence[str]]]
    separator: str = ""


def read_table(
    path: Path,
    required: Sequence[str],
    max_rows: int = limits.MAX_TABLE_ROWS,
    *,
    repair: Callable[[str], str] | None = None,
) -> Table:
    """Read the table whose header row has the `required` columns. Rows above the header are a title.

    `repair` is applied to a text file before it is split, for programs that write faulty CSV.
    """
    if is_workbook := path.suffix.lower() == ".xlsx":
        readings = read_sheets(path, read_bytes(path, limits.MAX_WORKBOOK_BYTES))
    else:
        text = read_text(path, limits.MAX_TABLE_BYTES)
        if repair:
            text = repair(text)
        readings = {separator: csv_rows(path, text, separator) for separator in candidate_separators(text)}
    found: dict[str, tuple[int, list[str]]] = {}
    seen: list[str] = []
    too_wide: dict[str, int] = {}
    goes_on = False
    for name, rows in readings.items():
        for number, cells in itertools.islice(rows, limits.MAX_TITLE_ROWS + 1):
            headings = [column_key(_trimmed(cell)) for cell in cells[: limits.MAX_TABLE_COLUMNS]]
            if any(cells[limits.MAX_TABLE_COLUMNS :]):
                too_wide[name] = number
            if set(required) <= set(headings):
                found[name] = number, headings
                break
            seen = max(seen, list(dict.fromkeys(filter(None, headings))), key=len)
            goes_on |= number > limits.MAX_TITLE_ROWS
        if found and not is_workbook:
            break
    if len(found) > 1:
        message = f"the sheets {' and '.join(map(repr, found))} each hold such a table. Keep one in this file"
        raise InputError(Problem(path, message))
    for name, number in too_wide.items():
        if name in found or not found:
            raise InputError(
                Problem(path, f"more than the limit of {limits.MAX_TABLE_COLUMNS} columns", number)
            )
    for name, (number, headings) in found.items():
        separator = "" if is_workbook else name
        body = _body(path, _below_qualtrics_header(readings[name], headings), headings, separator, max_rows)
        return Table(path, number, _columns(path, number, headings), list(body), separator)
    missing = next(name for name in required if name not in seen)
    advice = (
        did_you_mean(missing, [s[:60] for s in seen]).replace("Known", "Found") if seen else "It is empty."
    )
    limit = f" within the limit of {limits.MAX_TITLE_ROWS} rows above it" if goes_on else ""
    error = NoHeaderError(Problem(path, f"found no header row with the column {missing!r}{limit}. {advice}"))
    error.headings = seen
    raise error


def _columns(path: Path, row: int, headings: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(headings):
        if heading and columns.setdefault(heading, index) != index:
            raise InputError(Problem(path, "this column appears twice", row, heading))
    return columns


def _below_qualtrics_header(rows: NumberedRows, headings: list[str]) -> NumberedRows:
    """The rows without the further header rows of Qualtrics.

    Under the columns' names it writes the questions' wording, and in a CSV file then their import IDs.
    """
    top = list(itertools.islice(rows, 2))
    has_import_ids = [any(cell.startswith('{"ImportId":') for cell in cells) for _, cells in top]
    if any(has_import_ids):
        top = top[has_import_ids.index(True) + 1 :]
    elif "responseid" in headings:
        at = headings.index("responseid")
        is_response = [at < len(cells) and cells[at].startswith("R_") for _, cells in top]
        if is_response == [False, True]:
            del top[0]
    return itertools.chain(top, rows)


def _body(
    path: Path, rows: NumberedRows, headings: list[str], separator: str, max_rows: int
) -> Iterator[tuple[int, Sequence[str]]]:
    width = max(index + 1 for index, heading in enumerate(headings) if heading)
    first = next(index for index, heading in enumerate(headings) if heading)
    count = 0
    # A large table repeats few values. A workbook's cells can be equal as text and still differ.
    trimmed = cache(_trimmed) if separator else _trimmed
    for number, raw in rows:
        if number > limits.MAX_SHEET_ROWS:
            raise InputError(Problem(path, f"more than {limits.MAX_SHEET_ROWS:,} rows, blank ones included"))
        if not any(raw):
            continue
        cells = list(map(trimmed, raw))
        if separator and (fault := split_problem(cells, separator, width, len(headings))):
            raise InputError(Problem(path, fault, number))
        cells = cells[:width]
        # Files that were joined end to end repeat their header.
        if not any(cells) or (
            column_key("".join(cells[first : first + 1])) == headings[first]
            and list(map(column_key, cells)) == headings[:width]
        ):
            continue
        if (count := count + 1) > max_rows:
            raise InputError(Problem(path, f"more than the limit of {max_rows:,} rows"))
        yield number, cells


def _trimmed(cell: str) -> str:
    if type(cell) is not str:
        return cell  # a workbook's, with more to say than its text
    cell = cell.strip().strip(_INVISIBLE).strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
