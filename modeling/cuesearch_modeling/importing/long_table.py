"""Any table with a row for each opening, read by the names of its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from cuesearch_modeling.importing.layout import Box, Layout
from cuesearch_modeling.importing.sources import Cell, FoundTrial, Look, one_value
from cuesearch_shared.cells import Cells, Row, raise_problems, word_key
from cuesearch_shared.errors import InputError, Problem, quoted
from cuesearch_shared.notes import tell
from cuesearch_shared.table import read_table

_LIST = re.compile(r"\[(.*)\]", re.DOTALL)
_NOTHING = {"", "none", "null"}  # as Python and JavaScript write it
_BLOCKS = ". If trials are counted anew in each block, give --trial twice: for the block and for the trial"


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which column holds what. An empty name says that none does."""

    participant: str
    trial: tuple[str, ...]
    choice: str
    box: str = ""
    option: str = ""
    cue: str = ""
    value: str = ""
    start: str = ""
    end: str = ""
    duration: str = ""
    response_time: str = ""
    units_a_second: int = 1

    @property
    def of_openings(self) -> list[str]:
        return [c for c in (self.box, self.cue, self.option, self.start, self.end, self.duration) if c]

    @property
    def named(self) -> list[str]:
        of_trials = [self.participant, *self.trial, self.choice, self.value, self.response_time]
        return [*filter(None, of_trials), *self.of_openings]


@dataclass(frozen=True)
class _Entry:
    """A row, or one place in its lists. `look` is None where it is no opening."""

    look: Look | None
    start: float | None


def read_long_tables(
    files: Sequence[Path], layout: Layout, columns: Columns, *, merge: bool
) -> list[FoundTrial]:
    """With `merge`, a run of rows on one box is one opening."""
    tables = [_read(file, columns) for file in files]
    if columns.cue and not columns.option and any(cells.has("option") for cells in tables):
        columns = replace(columns, option="option")
    trials: dict[tuple[str, ...], FoundTrial] = {}
    for cells in tables:
        _gather(cells, columns, trials)
    raise_problems(tables)
    if not trials:
        raise InputError(Problem(files[0], "no row belongs to a trial", column=columns.trial[-1]))
    keeps_numbers = len(columns.trial) == 1 and all(re.fullmatch("[0-9]{1,15}", key[1]) for key in trials)
    counts = Counter[str]()
    for key, trial in trials.items():
        counts[trial.participant] += 1
        trial.number = int(key[1]) if keeps_numbers else counts[trial.participant]
        trial.choice = _single(trial.rows, columns.choice, layout)
        if time := _single(trial.rows, columns.response_time, layout):
            trial.response_seconds = _seconds(time.row.parse(time.column, time.text, at_least=0), columns)
        entries = [entry for row in trial.rows for entry in _entries(row, trial, layout, columns)]
        trial.looks = _looks(entries, merge=merge)
    raise_problems(tables)
    return list(trials.values())


def _read(path: Path, columns: Columns) -> Cells:
    cells = Cells(read_table(path, [columns.participant]))
    cells.require(columns.named)
    cells.raise_problems()
    return cells


def _gather(cells: Cells, columns: Columns, trials: dict[tuple[str, ...], FoundTrial]) -> None:
    latest: dict[str, FoundTrial] = {}
    outside = []
    for row in cells:
        marks = [row.value(column) for column in columns.trial]
        if not all(marks):
            if any(_items(row.value(column)) for column in (columns.box or columns.cue, columns.choice)):
                outside.append(row.number)
            continue
        person = row.name(columns.participant)
        if not person:
            continue
        key = (person, *(word_key(mark).lstrip("0") or "0" for mark in marks))
        if key not in trials:
            trials[key] = latest[person] = FoundTrial(person, f"trial {' '.join(marks)}", [], None)
        trial = trials[key]
        if trial.rows and trial.rows[0].owner is not cells:
            fault = f"{trial} is in {trial.rows[0].seen_from(row)} too. Is this a copy, or an ID used twice?"
            raise InputError(Problem(cells.table.path, fault, row.number, columns.trial[-1]))
        if trial is not latest[person] and not columns.start:
            fault = f"{trial} began in row {trial.rows[0].number}, and others came between{_BLOCKS}"
            advice = "If the rows were sorted, name the column of times with --start"
            raise InputError(Problem(cells.table.path, f"{fault}. {advice}", row.number, columns.trial[-1]))
        trial.rows.append(row)
    if outside:
        tell(
            f"Rows of {cells.table.path.name} that belong to no trial are left out. {len(outside):,} of them "
            f"have an opening or a choice, from row {outside[0]} on."
        )


def _items(text: str) -> list[str]:
    """PsychoPy and jsPsych keep all of a trial's clicks in one cell, as in ['a1', 'b1']."""
    found = _LIST.fullmatch(text)
    if not found:
        return [] if text.casefold() in _NOTHING else [text]
    parts = [part.strip().strip("'\"") for part in found[1].split(",")] if found[1].strip() else []
    return ["" if part.casefold() in _NOTHING else part for part in parts]


def _single(rows: Sequence[Row], column: str, layout: Layout) -> Cell | None:
    rows = [row for row in rows if any(_items(row.value(column))) or layout.is_option(row.value(column))]
    cell = one_value(rows, column, _BLOCKS) if rows else None
    if cell is None or not _LIST.fullmatch(cell.text):
        return cell
    if len(items := _items(cell.text)) > 1:
        cell.note(f"{quoted(cell.text)} is a list, and a trial has one value here")
    return Cell(cell.row, column, items[0])


def _seconds(time: float | None, columns: Columns) -> float | None:
    return None if time is None else time / columns.units_a_second


def _entries(row: Row, trial: FoundTrial, layout: Layout, columns: Columns) -> list[_Entry]:
    lists = {column: _items(row.value(column)) for column in columns.of_openings}
    main = columns.box or columns.cue
    count = max(len(lists[main]), 1)
    for column, items in lists.items():
        if lists[main] and items and len(items) != count:
            row.note(column, f"has {len(items)} values for the {count} of the column {main}")
            return []
    entries = []
    for place in range(count):
        texts = {column: items[place] for column, items in lists.items() if items}
        box = _box(row, texts, layout, columns)
        start = row.parse(columns.start, texts.get(columns.start, ""))
        if box and columns.start and not texts.get(columns.start):
            row.note(columns.start, "this opening has no time, so its place in the order is not known")
        if box and count == 1 and row.value(columns.value):
            trial.display(box, Cell(row, columns.value, row.value(columns.value)))
        source = Cell(row, columns.option or main, texts.get(columns.option or main, ""))
        look = Look(box, _duration(row, texts, start, columns), source) if box else None
        entries.append(_Entry(look, start))
    return entries


def _box(row: Row, texts: dict[str, str], layout: Layout, columns: Columns) -> Box | None:
    if name := texts.get(columns.box):
        return layout.box(row, columns.box, name)
    if not texts.get(columns.cue):
        return None
    cue, option = layout.cue(row, columns.cue, texts[columns.cue]), None
    if columns.option and not texts.get(columns.option):
        row.note(columns.option, "this opening has a cue and no option")
    elif columns.option:
        option = layout.option(row, columns.option, texts[columns.option])
    return None if cue is None else Box(option, cue)


def _duration(row: Row, texts: dict[str, str], start: float | None, columns: Columns) -> float | None:
    if columns.duration:
        return _seconds(row.parse(columns.duration, texts.get(columns.duration, ""), at_least=0), columns)
    end = row.parse(columns.end, texts.get(columns.end, ""))
    if start is None or end is None:
        return None
    if end < start:
        row.note(columns.end, "this opening ends before it starts")
    return _seconds(end - start, columns)


def _looks(entries: list[_Entry], *, merge: bool) -> list[Look]:
    if timed := [entry for entry in entries if entry.start is not None]:
        entries = sorted(timed, key=lambda entry: entry.start or 0.0)
    if not merge:
        return [entry.look for entry in entries if entry.look]
    looks = []
    for _, run in groupby(entries, key=lambda entry: entry.look and entry.look.box):
        if parts := [entry.look for entry in run if entry.look]:
            known = [part.seconds for part in parts if part.seconds is not None]
            looks.append(replace(parts[0], seconds=sum(known) if len(known) == len(parts) else None))
    return looks
