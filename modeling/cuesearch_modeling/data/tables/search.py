"""The columns `searched` and `searched_seconds` of a trials table, whose tokens are cues or cells."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from cuesearch_modeling.data.participant import CellOpening, RowOpening, Task, Trial
from cuesearch_modeling.data.tables.times import OPENING_TIMES
from cuesearch_shared import limits
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import SIDE_WORDS, TableRow, is_missing
from cuesearch_shared.tables.table import column_key


@dataclass(frozen=True)
class SearchToken:
    """`option` is None where the token names a whole cue."""

    cue: int
    option: int | None = None


def read_tokens(row: TableRow, column: str, table: CueTable, options: int) -> list[SearchToken]:
    """Those that name nothing on this board are noted and left out."""
    tokens, keys = [], tuple(table.keys)
    for text in filter(str.strip, row.text(column).split(";")):
        token = _token(text, keys)
        if token is not None and (token.option or 0) < options:
            tokens.append(token)
        elif row.value(column):
            row.add_problem(column, _fault(text.strip(), keys, options))
    return tokens


@lru_cache(maxsize=4096)
def _token(text: str, keys: tuple[str, ...]) -> SearchToken | None:
    """A cue's own name may have a colon, and goes first."""
    if column_key(text) in keys:
        return SearchToken(keys.index(column_key(text)))
    letter, _, cue = map(column_key, text.partition(":"))
    if letter in SIDE_WORDS and cue in keys:
        return SearchToken(keys.index(cue), OPTIONS.index(SIDE_WORDS[letter]))
    return None


def _fault(text: str, keys: Sequence[str], options: int) -> str:
    letter, colon, cue = text.partition(":")
    if colon and column_key(cue) in keys:
        known = f"this row has values for A to {OPTIONS[options - 1]}"
        return f"{quoted(text)} names an option {quoted(letter.strip())} that does not exist: {known}"
    if colon and column_key(letter) in keys:
        return f"{quoted(text)} is no cell. The option comes first, as in B:{letter.strip()}"
    advice = did_you_mean(column_key(cue if colon else text), keys)
    return f"{quoted(text)} is no {'cell' if colon else 'cue'}; several are joined by semicolons. {advice}"


def names_cells(row: TableRow, table: CueTable) -> bool:
    tokens = (_token(text, tuple(table.keys)) for text in row.text("searched").split(";") if ":" in text)
    return any(token is not None and token.option is not None for token in tokens)


@dataclass(frozen=True)
class TrialSearch:
    """The fields of a `Trial` that its clicks fill."""

    cues: tuple[int, ...]
    openings: tuple[CellOpening, ...] | None = None
    row_openings: tuple[RowOpening, ...] | None = None


class SearchReader:
    """Reads the rows of one set of cues. Without durations, most searches recur, and are read once."""

    def __init__(self, table: CueTable) -> None:
        self._table = table
        self._known: dict[tuple[str, str, int, bool], TrialSearch] = {}

    def read(self, row: TableRow, options: int, *, cells: bool) -> TrialSearch:
        """`cells` says that the participant had a cell board."""
        if row.value(OPENING_TIMES.column(row)):
            return _search(row, self._table, options, cells=cells)
        key, faults = (row.text("searched"), row.text("n_searched"), options, cells), len(row.reader.problems)
        search = self._known.get(key) or _search(row, self._table, options, cells=cells)
        if len(row.reader.problems) == faults:
            self._known[key] = search
        return search


def _search(row: TableRow, table: CueTable, options: int, *, cells: bool) -> TrialSearch:
    if row.text("searched").count(";") >= limits.MAX_OPENINGS:
        row.add_problem("searched", f"more than the limit of {limits.MAX_OPENINGS:,} openings in one trial")
        return TrialSearch(())
    tokens = read_tokens(row, "searched", table, options)
    _refuse_unclear_emptiness(row, tokens)
    looks = list(zip(tokens, _durations(row, len(tokens)), strict=True))
    if any((token.option is not None) != cells for token in tokens):
        board = "cells, such as A:" if cells else "whole cues, such as "
        row.add_problem(
            "searched", f"cues and cells are mixed. On this board each token names {board}{table.keys[0]}"
        )
    if not cells:
        rows = tuple(RowOpening(token.cue, seconds) for token, seconds in looks)
        return TrialSearch(tuple(dict.fromkeys(token.cue for token in tokens)), row_openings=rows)
    openings = tuple(CellOpening(token.option or 0, token.cue, seconds) for token, seconds in looks)
    return TrialSearch(completed_cues(openings, options), openings=openings)


def completed_cues(openings: Sequence[CellOpening], options: int) -> tuple[int, ...]:
    """The cues in the order in which their last cells opened."""
    seen: Counter[int] = Counter()
    completed = []
    for _, cue in dict.fromkeys((opening.option, opening.cue) for opening in openings):
        seen[cue] += 1
        if seen[cue] == options:
            completed.append(cue)
    return tuple(completed)


def _refuse_unclear_emptiness(row: TableRow, tokens: Sequence[SearchToken]) -> None:
    counted = row.read_count("n_searched")
    if row.text("searched") and not tokens and not row.value("searched") and counted != 0:
        advice = "Leave it empty where nothing was opened. For unknown clicks, set has_clicks to 0"
        row.add_problem("searched", f"{quoted(row.text('searched'))} can mean two things. {advice}")
    elif counted and not tokens and not row.value("searched"):
        row.add_problem("searched", "empty, but n_searched is not 0. For unknown clicks, set has_clicks to 0")


def _durations(row: TableRow, count: int) -> list[float | None]:
    """One for each token. An empty one is not known."""
    column = OPENING_TIMES.column(row)
    text = row.value(column)
    parts = [part.strip() for part in text.split(";")] if text else []
    if len(parts) == count + 1 and not parts[-1]:
        del parts[-1]
    if len(parts) == count:
        return [None if is_missing(part) else OPENING_TIMES.seconds(row, part) for part in parts]
    named = len([part for part in row.text("searched").split(";") if part.strip()])
    if parts and len(parts) != named:
        row.add_problem(column, f"there are {len(parts)} durations for the {named} openings in searched")
    return [None] * count


def obeys_stopping_regime(task: Task, trial: Trial) -> bool:
    """Whether the stopping regime allows this search."""
    cues, searched = task.cues.definitions, trial.searched or ()
    found = [cues[cue].differs(trial.item.values(cue)) for cue in searched]
    exhausted = len(searched) == len(cues) or trial.n_openings == task.max_openings
    could_choose = task.stopping.may_choose(discriminated=any(found), all_open=exhausted)
    # The last new cell either completed the last searched cue, or came after it.
    went_on = bool(trial.first_openings and searched and trial.first_openings[-1][1] != searched[-1])
    could_open = task.stopping.may_open(discriminated=any(found if went_on else found[:-1]))
    return could_open and (could_choose or trial.choice is None)
