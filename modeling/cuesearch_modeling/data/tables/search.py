"""Reading the columns `searched` and `searched_seconds` of a trials table.

`searched` lists a trial's openings as tokens, joined by semicolons. A token is a cue, such as `price`, or on
a cell board a cell, such as `B:price`.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from cuesearch_modeling.data.participant import CellOpening, RowOpening, Task, Trial
from cuesearch_modeling.data.tables.times import OPENING_TIMES, TIME_COLUMNS
from cuesearch_shared import limits
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import shared_cues
from cuesearch_shared.protocol.schema import OPTIONS, SIDE_WORDS
from cuesearch_shared.tables.cells import TableReader, TableRow, is_missing
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import warn

_HEADING_OF_CLICKS = re.compile(
    "click|klick|open|search|acqui|inspect|look|fixat|reveal|box|cell|cue|sequence"
)


@dataclass(frozen=True)
class SearchToken:
    """The indexes of what a token names. `option` is None where that is a whole cue."""

    cue: int
    option: int | None = None


@dataclass(frozen=True)
class TrialSearch:
    """The fields of a `Trial` that its clicks fill. `cues` becomes `Trial.searched`."""

    cues: tuple[int, ...]
    openings: tuple[CellOpening, ...] | None = None
    row_openings: tuple[RowOpening, ...] | None = None


class SearchReader:
    """Reads the searches in the rows of one cue set. Without durations most recur, and are parsed once."""

    def __init__(self, cue_table: CueTable) -> None:
        self._cue_table = cue_table
        self._cache: dict[tuple[str, str, int, bool], TrialSearch] = {}

    def read(self, row: TableRow, n_options: int, *, is_cell_board: bool) -> TrialSearch:
        """Return a row's search. A fault adds a problem. Only searches without durations are cached."""
        if row.value(OPENING_TIMES.column(row)) or shared_cues(row, self._cue_table):
            return self._parse(row, n_options, is_cell_board=is_cell_board)
        key = (row.text("searched"), row.text("n_searched"), n_options, is_cell_board)
        if key in self._cache:
            return self._cache[key]
        n_earlier_problems = len(row.reader.problems)
        search = self._parse(row, n_options, is_cell_board=is_cell_board)
        if len(row.reader.problems) == n_earlier_problems:  # a faulty search is reported in each of its rows
            self._cache[key] = search
        return search

    def _parse(self, row: TableRow, n_options: int, *, is_cell_board: bool) -> TrialSearch:
        if row.text("searched").count(";") >= limits.MAX_OPENINGS:
            message = f"more than the limit of {limits.MAX_OPENINGS:,} openings in one trial"
            row.add_problem("searched", message)
            return TrialSearch(())
        tokens = read_tokens(row, "searched", self._cue_table, n_options)
        _refuse_unclear_emptiness(row, tokens)
        timed_tokens = list(zip(tokens, _read_durations(row, len(tokens)), strict=True))
        shared = shared_cues(row, self._cue_table)
        needs_no_option = shared if is_cell_board else ()  # its box may belong to no option
        if any(
            (one.option is not None) != is_cell_board and one.cue not in needs_no_option for one in tokens
        ):
            cue = self._cue_table.keys[0]
            expected = f"cells, such as A:{cue}" if is_cell_board else f"whole cues, such as {cue}"
            row.add_problem(
                "searched", f"cues and cells are mixed. On this board each token names {expected}"
            )
        if not is_cell_board:
            row_openings = tuple(RowOpening(token.cue, seconds) for token, seconds in timed_tokens)
            return TrialSearch(tuple(dict.fromkeys(token.cue for token in tokens)), row_openings=row_openings)
        openings = tuple(
            CellOpening(token.option or 0, token.cue, seconds, token.cue in shared)
            for token, seconds in timed_tokens
        )
        return TrialSearch(completed_cues(openings, n_options), openings=openings)


def read_tokens(row: TableRow, column: str, cue_table: CueTable, n_options: int) -> list[SearchToken]:
    """Return the tokens in a row's column. One that names nothing on this board adds a problem."""
    cue_keys = tuple(cue_table.keys)
    tokens = []
    for text in filter(str.strip, row.text(column).split(";")):
        token = _parse_token(text, cue_keys)
        if token is not None and (token.option or 0) < n_options:
            tokens.append(token)
        elif row.value(column):
            row.add_problem(column, _bad_token_message(text.strip(), cue_keys, n_options))
    return tokens


def names_cells(row: TableRow, cue_table: CueTable) -> bool:
    """Return whether any token in a row's `searched` is a single cell."""
    texts = [text for text in row.text("searched").split(";") if ":" in text]
    tokens = (_parse_token(text, tuple(cue_table.keys)) for text in texts)
    return any(token is not None and token.option is not None for token in tokens)


def warn_of_renamed_clicks(reader: TableReader, columns: Sequence[str], cue_keys: Collection[str]) -> None:
    """Name those of a table's further columns that may hold the clicks, if it lacks `searched`."""
    if reader.has_column("searched") or reader.has_column("has_clicks"):
        return
    unused = [column for column in columns if column not in TIME_COLUMNS]
    if candidates := [column for column in unused if _may_hold_clicks(reader, column, cue_keys)]:
        warn(
            "The table has no column searched. If one of these columns holds the clicks under another name, "
            f"rename it: {', '.join(candidates)}."
        )


def _may_hold_clicks(reader: TableReader, column: str, cue_keys: Collection[str]) -> bool:
    """Return whether a column's heading speaks of clicks, or any of its cells names a cue or is a list."""
    if _HEADING_OF_CLICKS.search(column):
        return True
    for text in {row.text(column) for row in reader}:
        parts = re.split("[;,:|>]", text)
        if len(parts) > 2 or any(column_key(part) in cue_keys for part in (*parts, *text.split())):
            return True
    return False


def completed_cues(openings: Sequence[CellOpening], n_options: int) -> tuple[int, ...]:
    """Return the cues of which all cells were opened, in the order in which their last cells opened."""
    n_open_cells: Counter[int] = Counter()
    shared = {opening.cue for opening in openings if opening.is_shared}
    completed = []
    for _, cue in dict.fromkeys((opening.option, opening.cue) for opening in openings):
        n_open_cells[cue] += 1
        if n_open_cells[cue] == (1 if cue in shared else n_options):
            completed.append(cue)
    return tuple(completed)


def obeys_stopping_regime(task: Task, trial: Trial) -> bool:
    """Return whether the stopping regime allowed a trial's last opening, and then its choice."""
    board, searched = task.board_of(trial), trial.searched or ()
    discriminates_by_cue = [task.discriminates(trial.item, cue) for cue in searched]
    is_exhausted = len(searched) == len(task.cues) or trial.n_openings == board.max_openings
    could_choose = board.stopping.may_choose(discriminated=any(discriminates_by_cue), all_open=is_exhausted)
    # The last opening completed the last searched cue, unless it was a new cell of yet another cue.
    discriminates_before_last = discriminates_by_cue[:-1]
    if trial.first_openings and searched:
        _, last_cue = trial.first_openings[-1]
        if last_cue != searched[-1]:
            discriminates_before_last = discriminates_by_cue
    could_open = board.stopping.may_open(discriminated=any(discriminates_before_last))
    return could_open and (could_choose or trial.choice is None)


@lru_cache(maxsize=4096)
def _parse_token(text: str, cue_keys: tuple[str, ...]) -> SearchToken | None:
    """Return what a token names, if anything. A cue's name may itself have a colon, and is tried first."""
    if column_key(text) in cue_keys:
        return SearchToken(cue_keys.index(column_key(text)))
    letter, _, cue = map(column_key, text.partition(":"))
    if letter in SIDE_WORDS and cue in cue_keys:
        return SearchToken(cue_keys.index(cue), OPTIONS.index(SIDE_WORDS[letter]))
    return None


def _bad_token_message(text: str, cue_keys: Sequence[str], n_options: int) -> str:
    letter, colon, cue = text.partition(":")
    if colon and column_key(cue) in cue_keys:
        known = f"this row has values for A to {OPTIONS[n_options - 1]}"
        return f"{quoted(text)} names an option {quoted(letter.strip())} that does not exist: {known}"
    if colon and column_key(letter) in cue_keys:
        return f"{quoted(text)} is no cell. The option comes first, as in B:{letter.strip()}"
    advice = did_you_mean(column_key(cue if colon else text), cue_keys)
    return f"{quoted(text)} is no {'cell' if colon else 'cue'}; several are joined by semicolons. {advice}"


def _refuse_unclear_emptiness(row: TableRow, tokens: Sequence[SearchToken]) -> None:
    """Add a problem where a `searched` without tokens may mean that the clicks are not known."""
    n_searched = row.read_count("n_searched")
    if tokens or row.value("searched"):
        return
    mark = row.text("searched")  # such as NA
    if mark and n_searched != 0:
        advice = "Leave it empty where nothing was opened. For unknown clicks, set has_clicks to 0"
        row.add_problem("searched", f"{quoted(mark)} can mean two things. {advice}")
    elif n_searched:
        row.add_problem("searched", "empty, but n_searched is not 0. For unknown clicks, set has_clicks to 0")


def _read_durations(row: TableRow, n_tokens: int) -> list[float | None]:
    """Return the seconds of each opening, or None where they are not known.

    More or fewer durations than openings add a problem.
    """
    column = OPENING_TIMES.column(row)
    text = row.value(column)
    parts = [part.strip() for part in text.split(";")] if text else []
    if len(parts) == n_tokens + 1 and not parts[-1]:  # a semicolon at the end
        del parts[-1]
    if len(parts) == n_tokens:
        return [None if is_missing(part) else OPENING_TIMES.parse_seconds(row, part) for part in parts]
    # Faulty tokens were left out, and have been reported already.
    n_written = len([part for part in row.text("searched").split(";") if part.strip()])
    if parts and len(parts) != n_written:
        row.add_problem(column, f"there are {len(parts)} durations for the {n_written} openings in searched")
    return [None] * n_tokens
