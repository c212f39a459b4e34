"""Any table with a row for each opening or a list of them for each trial, read by its columns' names."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from cuesearch_modeling.importing.layout import BoardNames, Box
from cuesearch_modeling.importing.long_table import gaze
from cuesearch_modeling.importing.long_table.gaze import RowEvent
from cuesearch_modeling.importing.long_table.lists import ListEntries, parse_names, parse_values
from cuesearch_modeling.importing.long_table.times import PLAUSIBLE_CHOICE, PLAUSIBLE_OPENING, TimeReader
from cuesearch_modeling.importing.long_table.trial_rows import (
    BLOCK_ADVICE,
    TrialColumns,
    TrialKey,
    gather_trials,
)
from cuesearch_modeling.importing.sources import (
    SourceOpening,
    SourceTrial,
    TableCell,
    agreeing_cell,
    distinct_cells,
    list_trials,
)
from cuesearch_shared.errors import InputError, Problem, quoted
from cuesearch_shared.tables.cells import YES_OR_NO, TableReader, TableRow, raise_problems
from cuesearch_shared.tables.missing_codes import MissingCodes
from cuesearch_shared.warnings import warn

_RESPONSE_TIMES = {"response_seconds": "s", "response_ms": "ms"}  # a trials table's own names
_TWO_CHOICES = f". {BLOCK_ADVICE}. If the person changed their mind, keep only the choice that counted"


@dataclass(frozen=True, kw_only=True)
class LongTableColumns:
    """Which column holds what, and the units of the times. An empty name says that no column does."""

    participant: str
    trial: tuple[str, ...]
    choice: str
    item: str
    box: str = ""
    option: str = ""
    cue: str = ""
    value: str = ""
    start: str = ""
    end: str = ""
    duration: str = ""
    response_time: str = ""
    unit: str = "s"
    response_unit: str = ""

    @property
    def opened(self) -> str:
        """The column that says what was opened."""
        return self.box or self.cue

    @property
    def required(self) -> list[str]:
        named = [self.participant, *self.trial, self.choice, self.opened, self.option, self.value]
        return list(filter(None, [*named, self.start, self.end, self.duration, self.response_time]))

    @property
    def used(self) -> list[str]:
        """Those that the trials table takes over. A column of blocks only tells trials apart."""
        return [column for column in (*self.required, "timed_out") if column not in self.trial[:-1]]

    @property
    def coded(self) -> list[str]:
        """Those in which a code for missing values holds without naming them."""
        times = [self.duration, self.response_time, *_RESPONSE_TIMES]
        return [self.opened, self.option or "option", *times]

    @property
    def has_choice_among_clicks(self) -> bool:
        return self.choice in (self.opened, self.option)

    def with_output_names(self, names: frozenset[str]) -> frozenset[str]:
        """These columns, and what those of times among them are called in the trials table."""
        new = {self.response_time: "response_seconds", self.duration or self.end: "searched_seconds"}
        return names | {new[name] for name in names if name in new}

    def with_defaults(self, tables: Sequence[TableReader]) -> "LongTableColumns":
        """With the columns that are used unasked where a table has them."""
        columns = self
        if self.cue and not self.option and any(cells.has_column("option") for cells in tables):
            columns = replace(columns, option="option")
        for name, unit in _RESPONSE_TIMES.items():
            if not columns.response_time and any(cells.has_column(name) for cells in tables):
                columns = replace(columns, response_time=name, response_unit=self.response_unit or unit)
        return columns


@dataclass(frozen=True, slots=True)
class _Click:
    """An event, with its place in its row's lists and, for a click on an option's button, that choice."""

    event: RowEvent
    list_index: int = 0
    choice: TableCell | None = None


def read_long_tables(
    tables: Sequence[TableReader],
    layout: BoardNames,
    columns: LongTableColumns,
    missing: MissingCodes,
    *,
    merge: bool,
    timeouts: bool,
) -> list[SourceTrial]:
    """The trials in these tables.

    With `merge`, a run of rows on one box is one opening. With `timeouts`, a trial that has an item and
    neither an opening nor a choice timed out.
    """
    for cells in tables:
        cells.require_columns(columns.required)
    raise_problems(tables)
    reader = _Reader(tables, layout, columns, missing)
    trial_columns = TrialColumns(
        participant=columns.participant, trial=columns.trial, has_times=bool(columns.start)
    )
    by_key = gather_trials(tables, trial_columns, reader.has_response)
    raise_problems(tables)
    if not by_key:
        raise InputError(Problem(tables[0].table.path, "no row belongs to a trial", column=columns.trial[-1]))
    by_table: dict[TableReader, list[SourceTrial]] = defaultdict(list)
    for trial in by_key.values():
        by_table[trial.reader].append(trial)
    for cells, trials in by_table.items():
        events = [reader.read_trial(trial) for trial in trials]
        if not cells.problems:
            _find_looks(trials, events, merge=merge)
    raise_problems(tables)
    trials = list(by_key.values())
    reader.check_times(trials)
    if reader.with_late_openings:
        warn(f"Openings after the choice are left out in {list_trials(reader.with_late_openings)}.")
    for trial in trials:
        trial.timed_out = _is_timeout(trial, layout, columns, unsearched=timeouts)
    _number_trials(by_key)
    return trials


def _find_looks(trials: Sequence[SourceTrial], events: Sequence[list[RowEvent]], *, merge: bool) -> None:
    """`events` has those of each trial of one file, in order of time."""
    repeats_fixations = gaze.repeats_fixations(events, merge=merge)
    for trial, own in zip(trials, events, strict=True):
        distinct = list(gaze.first_samples(own)) if repeats_fixations else own
        if merge:
            gaze.refuse_overlap(distinct)
            trial.openings = gaze.merge_runs(distinct)
        else:
            trial.openings = [event.opening for event in distinct if event.opening]
    if not merge and 2 * sum(len(gaze.merge_runs(own)) for own in events) < sum(
        len(t.openings) for t in trials
    ):
        warn("Most openings repeat the box before. If they are gaze samples or fixations, add --merge.")


def _is_timeout(
    trial: SourceTrial, layout: BoardNames, columns: LongTableColumns, *, unsearched: bool
) -> bool:
    """As the column `timed_out` says, or else if there is a search and no choice."""
    rows = trial.choice_rows or trial.rows
    stated = {
        cell.row.read_keyword("timed_out", YES_OR_NO): cell for cell in distinct_cells(rows, "timed_out")
    }
    if trial.choice:
        if set(stated) == {True}:
            stated[True].add_problem(
                "this trial has a choice. If the column means something else, leave it out with "
                "--drop timed_out"
            )
        return False
    if stated:
        return True in stated
    has_item = any(distinct_cells(trial.rows, name) for name in (columns.item, f"a_{layout.cues.keys[0]}"))
    return bool(trial.openings) or (unsearched and has_item)


def _number_trials(trials: Mapping[TrialKey, SourceTrial]) -> None:
    """By the file's own numbers, or else in order of appearance. Gorilla's BEGIN TASK is no trial."""
    played = {key: trial for key, trial in trials.items() if trial.choice or trial.timed_out}
    has_numbers = all(len(key) == 2 and re.fullmatch("[0-9]{1,15}", key[1]) for key in played)
    counts = Counter[str]()
    for key, trial in trials.items():
        if key in played or trial.openings or key[-1].isdecimal():
            counts[trial.participant] += 1
        if key in played:
            trial.number = int(key[1]) if has_numbers else counts[trial.participant]


class _Reader:
    """Reads each trial's choice, time and events from its rows."""

    def __init__(
        self,
        tables: Sequence[TableReader],
        layout: BoardNames,
        columns: LongTableColumns,
        missing: MissingCodes,
    ) -> None:
        self.with_late_openings: list[SourceTrial] = []
        self._layout = layout
        self._columns = columns
        self._names_in = lru_cache(maxsize=4096)(lambda text: parse_names(text, layout.is_known))
        named = (columns.option, columns.value, columns.start, columns.end, columns.duration)
        self._beside_names = [column for column in named if column]
        self._starts = TimeReader(columns.start, columns.unit, missing)
        self._lengths = TimeReader(columns.duration or columns.end, columns.unit, missing)
        self._responses = TimeReader(columns.response_time, columns.response_unit or columns.unit, missing)
        option_cells = (cell for cells in tables for cell in distinct_cells(list(cells), columns.option))
        is_option = layout.option_names.has
        self._option_naming = layout.option_names.naming_for_data(
            name for cell in option_cells for name in parse_names(cell.text, is_option).texts if name
        )

    def has_response(self, row: TableRow) -> bool:
        return any(parse_values(row.value(c)).texts for c in (self._columns.opened, self._columns.choice))

    def read_trial(self, trial: SourceTrial) -> list[RowEvent]:
        """Fill in the trial's choice and time, and return its events up to the choice, in order of time."""
        clicks = [click for row in trial.rows for click in self._clicks_in(row, trial)]
        if self._columns.start:
            timed = [click for click in clicks if click.event.start is not None or click.choice]
            clicks = sorted(timed, key=_start_or_last)
            _refuse_restarted_clock(timed, self._columns.start)
        if self._columns.has_choice_among_clicks:
            clicks = self._choose_by_click(trial, clicks)
        else:
            self._choose_by_column(trial)
        return [click.event for click in clicks]

    def check_times(self, trials: Sequence[SourceTrial]) -> None:
        self._lengths.refuse_codes()
        self._responses.refuse_codes()
        self._lengths.refuse_wrong_unit(
            ((t, look.seconds) for t in trials for look in t.openings), PLAUSIBLE_OPENING
        )
        self._responses.refuse_wrong_unit(
            ((trial, trial.response_seconds) for trial in trials), PLAUSIBLE_CHOICE
        )

    def _choose_by_column(self, trial: SourceTrial) -> None:
        column = self._columns.choice
        answers = {
            cell.text: answer for cell in distinct_cells(trial.rows, column) if (answer := self._answer(cell))
        }
        trial.choice = agreeing_cell(list(answers.values()), _TWO_CHOICES)
        if trial.choice:
            trial.choice_rows = [row for row in trial.rows if row.value(column) in answers]
            self._read_response_time(trial, None)

    def _answer(self, cell: TableCell) -> TableCell | None:
        """The option's name in a cell, which may be a list of one."""
        entries = parse_names(cell.text, self._layout.option_names.choice_naming.has)
        names = list(dict.fromkeys(filter(None, entries.texts)))
        if len(names) > 1:
            cell.add_problem(f"{quoted(cell.text)} is a list of answers. Keep only the one that counted")
        return replace(cell, text=names[0]) if names else None

    def _choose_by_click(self, trial: SourceTrial, clicks: list[_Click]) -> list[_Click]:
        """Take the click on an option's button as the choice, and return the clicks before it."""
        choices = {at: click.choice for at, click in enumerate(clicks) if click.choice}
        if not agreeing_cell(list(choices.values()), _TWO_CHOICES):
            return clicks
        last = max(choices)
        trial.choice, trial.choice_rows = choices[last], [choices[last].row]
        self._read_response_time(trial, clicks[last].list_index)
        if any(click.event.opening for click in clicks[last:]):
            self.with_late_openings.append(trial)
        return clicks[:last]

    def _read_response_time(self, trial: SourceTrial, place: int | None) -> None:
        """`place` is that of the choice in its row's list of clicks, which a list of times follows."""
        column = self._columns.response_time
        for rows in (trial.choice_rows, trial.rows):
            filled = [cell for cell in distinct_cells(rows, column) if any(parse_values(cell.text).texts)]
            if cell := agreeing_cell(filled, f". {BLOCK_ADVICE}"):
                break
        else:
            return
        clicked = self._names_in(cell.row.value(self._columns.opened))
        times = parse_values(cell.text, clicked.separator if column == self._columns.start else "")
        if len(times.texts) == 1:
            text = times.texts[0]
        elif place is not None and len(times.texts) == len(clicked.texts):
            text = times.texts[place]
        else:
            cell.add_problem(f"{quoted(cell.text)} is a list, and a trial has one time to its choice")
            return
        trial.response_seconds = self._responses.read_duration(
            replace(cell, text=text), in_list=times.is_list
        )

    def _clicks_in(self, row: TableRow, trial: SourceTrial) -> list[_Click]:
        columns = self._columns
        names = self._names_in(row.value(columns.opened))
        lists = {columns.opened: names}
        for column in self._beside_names:
            text = row.value(column)
            if names.is_list:
                lists[column] = parse_values(text, names.separator)
            elif column == columns.value or (column == columns.option and not text.startswith("[")):
                lists[column] = ListEntries((text,) if text else ())
            else:
                lists[column] = parse_values(text)
            count = len(lists[column].texts)
            if names.texts and count not in (0, len(names.texts)):
                advice = ". A list is in order, so --start can be left out" if column == columns.start else ""
                row.add_problem(
                    column, f"has {count} values for the {len(names.texts)} of {columns.opened}{advice}"
                )
                return []
        return [self._click_at(row, lists, place, trial) for place in range(max(len(names.texts), 1))]

    def _click_at(
        self, row: TableRow, lists: Mapping[str, ListEntries], place: int, trial: SourceTrial
    ) -> _Click:
        columns = self._columns
        cells = {
            column: TableCell(row, column, entries.texts[place])
            for column, entries in lists.items()
            if entries.texts and entries.texts[place]
        }
        start = None
        if columns.start in cells:
            start = self._starts.read_moment(cells[columns.start], in_list=lists[columns.start].is_list)
        if columns.has_choice_among_clicks and (choice := self._choice_in(cells)):
            return _Click(RowEvent(None, start), place, choice)
        box = self._box_in(cells)
        if box is None:
            return _Click(RowEvent(None, start), place)
        if columns.start and columns.start not in cells:
            row.add_problem(columns.start, "this opening has no time, so its place in the order is not known")
        if columns.value in cells:
            trial.add_displayed_text(box, cells[columns.value])
        seconds = None
        if length := cells.get(self._lengths.name):
            seconds = self._seconds(length, start, in_list=lists[length.column].is_list)
        return _Click(
            RowEvent(SourceOpening(box, seconds, cells.get(columns.option) or cells[columns.opened]), start),
            place,
        )

    def _choice_in(self, cells: Mapping[str, TableCell]) -> TableCell | None:
        """A button's name among the boxes or cues, or an option without a cue."""
        opened = cells.get(self._columns.opened)
        if self._columns.choice == self._columns.option:
            return None if opened else cells.get(self._columns.option)
        return opened if opened and self._layout.is_button(opened.text) else None

    def _box_in(self, cells: Mapping[str, TableCell]) -> Box | None:
        columns, layout = self._columns, self._layout
        opened = cells.get(columns.opened)
        if opened is None:
            return None
        if columns.box:
            return layout.read_box(opened.row, columns.box, opened.text)
        cue, option = layout.read_cue(opened.row, columns.cue, opened.text), None
        if columns.option in cells:
            option = layout.read_option(
                opened.row, columns.option, cells[columns.option].text, self._option_naming
            )
        elif columns.option:
            opened.row.add_problem(columns.option, "this opening has a cue and no option")
        return None if cue is None else Box(option, cue)

    def _seconds(self, length: TableCell, start: float | None, *, in_list: bool) -> float | None:
        """How long an opening lasted, from the cell with its duration or its end."""
        if self._columns.duration:
            return self._lengths.read_duration(length, in_list=in_list)
        end = self._lengths.read_moment(length, in_list=in_list)
        if start is None or end is None:
            return None
        if end < start:
            length.add_problem("this opening ends before it starts")
        return round(end - start, 6)


def _refuse_restarted_clock(clicks: Sequence[_Click], column: str) -> None:
    """Gorilla counts from each screen's start, so a choice on a later screen would seem to come first."""
    latest_opening = float("-inf")
    for click in clicks:
        if click.event.opening and click.event.start is not None:
            latest_opening = max(latest_opening, click.event.start)
        elif click.choice and _start_or_last(click) < latest_opening:
            raise replace(click.choice, column=column).error(
                "this choice has an earlier time than an opening that is listed before it. If the clock "
                "begins anew on each screen, leave out --start. If the rows were sorted, sort them by time"
            )


def _start_or_last(click: _Click) -> float:
    """A sort key. Only a choice may lack a time, and then it ends the trial."""
    return float("inf") if click.event.start is None else click.event.start
