"""Finding a table in a file: CSV with any usual separator and encoding, or a sheet of an .xlsx workbook."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, did_you_mean, listed, quoted
from cuesearch_shared.files.decoding import compose_accents, read_bytes, read_text
from cuesearch_shared.tables.csv_rows import NumberedRows, candidate_separators, csv_rows, split_problem
from cuesearch_shared.tables.workbook import read_sheets
from cuesearch_shared.warnings import warn

# A spreadsheet would run text that starts like this as a formula. An apostrophe in front keeps it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# What copying from a web page leaves at the ends of a cell, and what joining files leaves at their start.
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"


def escape_formula(text: str) -> str:
    """Return a user's text in a form that a spreadsheet will not run as a formula, for a CSV file.

    `read_table` gives the original back.
    """
    return "'" + text if _FORMULA.match(text) else text


@lru_cache(maxsize=4096)
def column_key(heading: str) -> str:
    """Return the form in which headings and cues' names are compared: lower case, with _ between words."""
    return column_heading(heading.casefold())


def column_heading(name: str) -> str:
    """Return a name as it is written in a heading. Unlike its `column_key`, that keeps a letter such as ß."""
    return re.sub(r"[\s_-]+", "_", compose_accents(name.strip().lower()))


def cue_column_headings(columns: Iterable[str], cue_names: Iterable[str]) -> dict[str, str]:
    """Return the heading to write for each of the keys `columns` that ends in a cue, such as a_größe."""
    endings = {f"_{column_key(name)}": f"_{column_heading(name)}" for name in cue_names}
    return {
        column: column.removesuffix(key) + heading
        for column in columns
        for key, heading in endings.items()
        if key != heading and column.endswith(key)
    }


class NoHeaderError(InputError):
    """The file holds another table than the one that was asked for. `headings` are its likeliest headings."""

    headings: Sequence[str] = ()

    def with_advice(self, advice: str) -> InputError:
        """Return this error with a line that says what to do, unless the file is empty."""
        [problem] = self.problems
        if not self.headings:
            return InputError(problem)
        return InputError(replace(problem, message=f"{problem.message}\n{advice}"))


@dataclass(frozen=True)
class Table:
    """A table whose cells are still text.

    Attributes:
        header_row: the header's row in the file, counted from 1.
        columns: each column's index in a row, by the `column_key` of its heading.
        rows: each row's number in the file, and its trimmed cells. Blank rows are left out, and a row may
            have fewer cells than the header.
        separator: the character between a text file's cells. It is empty for a workbook.
        sheet: the name of a workbook's sheet. It is empty for a text file.
    """

    path: Path
    header_row: int
    columns: dict[str, int]
    rows: list[tuple[int, Sequence[str]]]
    separator: str = ""
    sheet: str = ""


class _HeaderRow(NamedTuple):
    number: int
    headings: list[str]  # the `column_key` of each cell, which is empty for a blank one


def read_table(
    path: Path,
    required: Sequence[str],
    max_rows: int = limits.MAX_TABLE_ROWS,
    *,
    repair: Callable[[str], str] | None = None,
    could_be_meant: Callable[[Table], bool] = lambda _: True,
) -> Table:
    """Read the table whose header row has the `required` columns. Rows above the header are a title.

    `repair` is applied to a text file before it is split, for programs that write faulty CSV. If several
    sheets of a workbook have the columns, `could_be_meant` must hold for exactly one of their tables.
    """
    is_workbook = path.suffix.lower() == ".xlsx"
    if is_workbook:
        sources = read_sheets(path, read_bytes(path, limits.MAX_WORKBOOK_BYTES))
    else:
        text = read_text(path, limits.MAX_TABLE_BYTES)
        if repair:
            text = repair(text)
        sources = {separator: csv_rows(path, text, separator) for separator in candidate_separators(text)}
    tables = []
    for source, header in _find_headers(path, sources, required, is_workbook=is_workbook).items():
        separator, sheet = ("", source) if is_workbook else (source, "")
        rows = _skip_qualtrics_header(sources[source], header.headings)
        columns = _column_indexes(path, header)
        body = list(_body_rows(path, rows, header.headings, separator, max_rows))
        tables.append(Table(path, header.number, columns, body, separator, sheet))
    return tables[0] if len(tables) == 1 else _choose_sheet(tables, could_be_meant)


def read_lookup_table(path: Path, key_column: str) -> Table:
    """Read a table that has a row for each person or item, whom `key_column` names.

    A workbook may have that column in its sheet of trials too, which is known by its many rows for each key.
    """

    def has_few_repeats(table: Table) -> bool:
        index = table.columns[key_column]
        keys = [cells[index] for _, cells in table.rows if index < len(cells) and cells[index]]
        return len(keys) < 2 * len(set(keys))

    return read_table(path, [key_column], could_be_meant=has_few_repeats)


def _choose_sheet(tables: Sequence[Table], could_be_meant: Callable[[Table], bool]) -> Table:
    """Return the only one of a workbook's tables that could be meant, and warn of the others."""
    path = tables[0].path
    candidates = list(filter(could_be_meant, tables))
    if len(candidates) != 1:
        sheets = listed(table.sheet for table in candidates or tables)
        message = f"the sheets {sheets} each hold such a table. Save the right one as a file of its own"
        raise InputError(Problem(path, message))
    [chosen] = candidates
    others = listed(table.sheet for table in tables if table is not chosen)
    warn(f"In {path.name}, the sheet {quoted(chosen.sheet)} was read, and not {others}.")
    return chosen


def _find_headers(
    path: Path, sources: dict[str, NumberedRows], required: Sequence[str], *, is_workbook: bool
) -> dict[str, _HeaderRow]:
    """Return the row with the `required` headings of each source that has one, by the source's key.

    The `sources` are a workbook's sheets by their names, or a text file's rows as each separator splits
    them. The rows up to and including the header are consumed. Of the separators, only the first that gives
    a header is taken.
    """
    headers: dict[str, _HeaderRow] = {}
    too_wide_rows: dict[str, int] = {}
    likeliest_headings: list[str] = []  # those of the row with the most different cells
    reached_title_limit = False
    for source, rows in sources.items():
        for number, cells in itertools.islice(rows, limits.MAX_TITLE_ROWS + 1):
            headings = [column_key(_trim(cell)) for cell in cells[: limits.MAX_TABLE_COLUMNS]]
            if any(cells[limits.MAX_TABLE_COLUMNS :]):
                too_wide_rows[source] = number
            if set(required) <= set(headings):
                headers[source] = _HeaderRow(number, headings)
                break
            distinct = list(dict.fromkeys(heading for heading in headings if heading))
            likeliest_headings = max(likeliest_headings, distinct, key=len)
            reached_title_limit |= number > limits.MAX_TITLE_ROWS
        if headers and not is_workbook:
            break

    for source, number in too_wide_rows.items():
        if source in headers or not headers:
            message = f"more than the limit of {limits.MAX_TABLE_COLUMNS} columns"
            raise InputError(Problem(path, message, number))
    if not headers:
        raise _no_header_error(path, required, likeliest_headings, reached_title_limit=reached_title_limit)
    return headers


def _no_header_error(
    path: Path, required: Sequence[str], headings: list[str], *, reached_title_limit: bool
) -> NoHeaderError:
    """Return the error that names the first `required` column that the likeliest `headings` lack."""
    missing = next(name for name in required if name not in headings)
    advice = "It is empty."
    if headings:
        advice = did_you_mean(missing, [heading[:60] for heading in headings], list_as="Found")
    limit = f" in its first {limits.MAX_TITLE_ROWS + 1} rows" if reached_title_limit else ""
    error = NoHeaderError(Problem(path, f"found no header row with the column {missing!r}{limit}. {advice}"))
    error.headings = headings
    return error


def _column_indexes(path: Path, header: _HeaderRow) -> dict[str, int]:
    """Return the index of each heading that is not blank. A heading that appears twice is refused."""
    columns: dict[str, int] = {}
    for index, heading in enumerate(header.headings):
        if heading in columns:
            raise InputError(Problem(path, "this column appears twice", header.number, heading))
        if heading:
            columns[heading] = index
    return columns


def _skip_qualtrics_header(rows: NumberedRows, headings: list[str]) -> NumberedRows:
    """Return the rows without the further header rows of Qualtrics, if they have any.

    Under the columns' names it writes the questions' wording, and in a CSV file then their import IDs.
    """
    # Each of those two may have an empty row before it.
    top_rows = list(itertools.islice(rows, 4))
    filled = [(number, cells) for number, cells in top_rows if any(map(str.strip, cells))][:2]
    header_rows = []
    has_import_ids = [any(cell.startswith('{"ImportId":') for cell in cells) for _, cells in filled]
    if any(has_import_ids):
        header_rows = filled[: has_import_ids.index(True) + 1]
    elif "responseid" in headings:
        index = headings.index("responseid")
        is_response = [index < len(cells) and cells[index].startswith("R_") for _, cells in filled]
        if is_response == [False, True]:  # the questions' wording, and then the first response
            header_rows = filled[:1]
    return itertools.chain((row for row in top_rows if row not in header_rows), rows)


def _body_rows(
    path: Path, rows: NumberedRows, headings: list[str], separator: str, max_rows: int
) -> Iterator[tuple[int, Sequence[str]]]:
    """Yield the rows that hold data, with trimmed cells up to the last column that has a heading."""
    named_indexes = [index for index, heading in enumerate(headings) if heading]
    first_named, width = named_indexes[0], named_indexes[-1] + 1

    def repeats_header(cells: list[str]) -> bool:
        """Return whether a row is the header again, as in files that were joined end to end."""
        # One cell settles this for nearly every row.
        if first_named >= len(cells) or column_key(cells[first_named]) != headings[first_named]:
            return False
        return [column_key(cell) for cell in cells] == headings[:width]

    # A large text file repeats few values. A workbook's cells can be equal as text and still differ in type.
    trim = cache(_trim) if separator else _trim
    count = 0
    for number, raw_cells in rows:
        if number > limits.MAX_SHEET_ROWS:
            raise InputError(Problem(path, f"more than {limits.MAX_SHEET_ROWS:,} rows, blank ones included"))
        if not any(raw_cells):
            continue
        cells = list(map(trim, raw_cells))
        problem = split_problem(cells, separator, width, len(headings)) if separator else ""
        if problem:
            raise InputError(Problem(path, problem, number))
        cells = cells[:width]
        if not any(cells) or repeats_header(cells):
            continue
        count += 1
        if count > max_rows:
            raise InputError(Problem(path, f"more than the limit of {max_rows:,} rows"))
        yield number, cells


def _trim(cell: str) -> str:
    """Return a cell without blanks at its ends, and without the apostrophe that `escape_formula` adds."""
    if type(cell) is not str:
        return cell  # a subclass from workbook_cell.py, which would lose what it carries besides its text
    cell = cell.strip().strip(_INVISIBLE).strip()
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
