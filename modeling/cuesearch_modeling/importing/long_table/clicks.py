"""Reading a trial's clicks, its choice and its response time from its rows in a long table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from cuesearch_modeling.importing.board_names import BoardNames, Box
from cuesearch_modeling.importing.long_table.columns import LongTableColumns
from cuesearch_modeling.importing.long_table.gaze import RowEvent
from cuesearch_modeling.importing.long_table.lists import ListEntries, parse_names, parse_values
from cuesearch_modeling.importing.long_table.times import PLAUSIBLE_CHOICE, PLAUSIBLE_OPENING, TimeReader
from cuesearch_modeling.importing.long_table.trial_rows import BLOCK_ADVICE
from cuesearch_modeling.importing.sources import (
    SourceOpening,
    SourceTrial,
    TableCell,
    agreeing_cell,
    distinct_cells,
)
from cuesearch_shared.errors import quoted
from cuesearch_shared.tables.cells import TableReader, TableRow
from cuesearch_shared.tables.missing_codes import MissingCodes

_TWO_CHOICES_ADVICE = f". {BLOCK_ADVICE}. If the person changed their mind, keep only the choice that counted"


@dataclass(frozen=True, slots=True)
class _Click:
    """A row, or one entry of its lists, which may be an opening or the choice.

    Attributes:
        list_index: its index in the row's lists.
        choice: for a click on an option's button, the table cell that names the option.
    """

    event: RowEvent
    list_index: int = 0
    choice: TableCell | None = None


class ClickReader:
    """Reads each trial's choice, response time and events from its rows.

    Attributes:
        with_late_openings: the trials so far that had openings after their choice, which are left out.
    """

    def __init__(
        self,
        readers: Sequence[TableReader],
        board: BoardNames,
        columns: LongTableColumns,
        missing: MissingCodes,
    ) -> None:
        self.with_late_openings: list[SourceTrial] = []
        self._board = board
        self._columns = columns
        self._detail_columns = columns.details
        self._parse_opened = lru_cache(maxsize=4096)(lambda text: parse_names(text, board.is_known))
        self._starts = TimeReader(columns.start, columns.unit, missing)
        self._durations_or_ends = TimeReader(columns.duration or columns.end, columns.unit, missing)
        self._response_times = TimeReader(
            columns.response_time, columns.response_unit or columns.unit, missing
        )
        option_names: set[str] = set()
        for reader in readers:
            for cell in distinct_cells(list(reader), columns.option):
                option_names.update(parse_names(cell.text, board.option_namings.has).texts)
        self._option_naming = board.option_namings.for_data(option_names - {""})

    def read_trial(self, trial: SourceTrial) -> list[RowEvent]:
        """Fill in the trial's choice and time, and return its events up to the choice, in order of time."""
        clicks = [click for row in trial.rows for click in self._read_row(row, trial)]
        if self._columns.start:
            clicks = [click for click in clicks if click.event.start is not None or click.choice]
            _refuse_restarted_clock(clicks, self._columns.start)
            clicks.sort(key=_sort_time)
        if self._columns.has_choice_among_clicks:
            clicks = self._read_choice_from_clicks(trial, clicks)
        else:
            self._read_choice_from_column(trial)
        return [click.event for click in clicks]

    def check_times(self, trials: Sequence[SourceTrial]) -> None:
        """Refuse codes and wrong units among the times, once all trials have been read."""
        self._durations_or_ends.refuse_codes()
        self._response_times.refuse_codes()
        opening_times = ((trial, opening.seconds) for trial in trials for opening in trial.openings)
        self._durations_or_ends.refuse_wrong_unit(opening_times, PLAUSIBLE_OPENING)
        response_times = ((trial, trial.response_seconds) for trial in trials)
        self._response_times.refuse_wrong_unit(response_times, PLAUSIBLE_CHOICE)

    def _read_choice_from_column(self, trial: SourceTrial) -> None:
        """Fill in the trial's choice and its time, where the choice has a column of its own."""
        column = self._columns.choice
        choices_by_text = {}
        for cell in distinct_cells(trial.rows, column):
            if choice := self._unwrap_choice(cell):
                choices_by_text[cell.text] = choice
        trial.choice = agreeing_cell(list(choices_by_text.values()), _TWO_CHOICES_ADVICE)
        if trial.choice:
            trial.choice_rows = [row for row in trial.rows if row.value(column) in choices_by_text]
            self._read_response_time(trial, list_index=None)

    def _unwrap_choice(self, cell: TableCell) -> TableCell | None:
        """Return the cell with only the option's name as its text, or None if it names nothing.

        The text may have been a list of one. A list of different names adds a problem.
        """
        entries = parse_names(cell.text, self._board.option_namings.for_choices.has)
        names = list(dict.fromkeys(filter(None, entries.texts)))
        if len(names) > 1:
            cell.add_problem(f"{quoted(cell.text)} is a list of answers. Keep only the one that counted")
        return replace(cell, text=names[0]) if names else None

    def _read_choice_from_clicks(self, trial: SourceTrial, clicks: list[_Click]) -> list[_Click]:
        """Fill in the trial's choice and its time, and return the clicks before the choice.

        The choice is the last click on an option's button. Without one, all clicks are returned. A trial that
        has openings after it is added to `with_late_openings`.
        """
        choices_by_index = {index: click.choice for index, click in enumerate(clicks) if click.choice}
        if not agreeing_cell(list(choices_by_index.values()), _TWO_CHOICES_ADVICE):
            return clicks
        choice_index = max(choices_by_index)
        trial.choice = choices_by_index[choice_index]
        trial.choice_rows = [choices_by_index[choice_index].row]
        self._read_response_time(trial, clicks[choice_index].list_index)
        if any(click.event.opening for click in clicks[choice_index:]):
            self.with_late_openings.append(trial)
        return clicks[:choice_index]

    def _read_response_time(self, trial: SourceTrial, list_index: int | None) -> None:
        """Fill in the time to the choice. In a list with a time for each click, it is at `list_index`."""
        cell = self._response_time_cell(trial.choice_rows) or self._response_time_cell(trial.rows)
        if cell is None:
            return
        opened = self._parse_opened(cell.row.value(self._columns.opened))
        # Where the column of the clicks' times has this time too, its list is joined as their names are.
        separator = opened.separator if cell.column == self._columns.start else ""
        times = parse_values(cell.text, separator)
        if len(times.texts) == 1:
            text = times.texts[0]
        elif list_index is not None and len(times.texts) == len(opened.texts):
            text = times.texts[list_index]
        else:
            cell.add_problem(f"{quoted(cell.text)} is a list, and a trial has one time to its choice")
            return
        time_cell = replace(cell, text=text)
        trial.response_seconds = self._response_times.read_duration(time_cell, in_list=times.is_list)

    def _response_time_cell(self, rows: Sequence[TableRow]) -> TableCell | None:
        """Return the cell with the response time in these rows, if any. A second time adds a problem."""
        cells = distinct_cells(rows, self._columns.response_time)
        filled = [cell for cell in cells if any(parse_values(cell.text).texts)]
        return agreeing_cell(filled, f". {BLOCK_ADVICE}")

    def _read_row(self, row: TableRow, trial: SourceTrial) -> list[_Click]:
        """Return a row's click, or one for each entry of its lists.

        Lists of unequal length add a problem, and give no click.
        """
        columns = self._columns
        opened = self._parse_opened(row.value(columns.opened))
        n_opened = len(opened.texts)
        entries_by_column = {columns.opened: opened}
        for column in self._detail_columns:
            entries = self._parse_detail(column, row.value(column), opened)
            if n_opened and len(entries.texts) not in (0, n_opened):
                advice = ". A list is in order, so --start can be left out" if column == columns.start else ""
                message = f"has {len(entries.texts)} values for the {n_opened} of {columns.opened}{advice}"
                row.add_problem(column, message)
                return []
            entries_by_column[column] = entries
        return [self._read_click(row, entries_by_column, index, trial) for index in range(max(n_opened, 1))]

    def _parse_detail(self, column: str, text: str, opened: ListEntries) -> ListEntries:
        """Return the entries of a cell that says more about what was `opened` in its row."""
        if opened.is_list:
            return parse_values(text, opened.separator)
        # Beside a single opening, a box's text or an option's name stays whole, whatever characters it has.
        if column == self._columns.value or (column == self._columns.option and not text.startswith("[")):
            return ListEntries((text,) if text else ())
        return parse_values(text)

    def _read_click(
        self, row: TableRow, entries_by_column: Mapping[str, ListEntries], list_index: int, trial: SourceTrial
    ) -> _Click:
        """Return one click of a row, and add its box's text to the trial."""
        columns = self._columns
        cells = {
            column: TableCell(row, column, entries.texts[list_index])
            for column, entries in entries_by_column.items()
            if entries.texts and entries.texts[list_index]
        }
        start = None
        if columns.start in cells:
            in_list = entries_by_column[columns.start].is_list
            start = self._starts.read_moment(cells[columns.start], in_list=in_list)
        choice = self._find_choice(cells) if columns.has_choice_among_clicks else None
        box = None if choice else self._read_box(cells)
        if box is None:
            return _Click(RowEvent(opening=None, start=start), list_index, choice)
        if columns.start and columns.start not in cells:
            row.add_problem(columns.start, "this opening has no time, so its place in the order is not known")
        if columns.value in cells:
            trial.add_displayed_text(box, cells[columns.value])
        seconds = None
        if time_cell := cells.get(self._durations_or_ends.column):
            seconds = self._read_seconds(
                time_cell, start, in_list=entries_by_column[time_cell.column].is_list
            )
        source = cells.get(columns.option) or cells[columns.opened]
        return _Click(RowEvent(SourceOpening(box, seconds, source), start), list_index)

    def _find_choice(self, cells: Mapping[str, TableCell]) -> TableCell | None:
        """Return the cell that makes a click the choice: a button's name, or an option without a cue."""
        opened = cells.get(self._columns.opened)
        if self._columns.choice == self._columns.option:
            return None if opened else cells.get(self._columns.option)
        return opened if opened and self._board.is_button(opened.text) else None

    def _read_box(self, cells: Mapping[str, TableCell]) -> Box | None:
        """Return the box that a click opened, if it opened one."""
        columns, board = self._columns, self._board
        opened = cells.get(columns.opened)
        if opened is None:
            return None
        if columns.box:
            return board.read_box(opened.row, columns.box, opened.text)
        cue = board.read_cue(opened.row, columns.cue, opened.text)
        option = None
        if columns.option in cells:
            option_name = cells[columns.option].text
            option = board.read_option(opened.row, columns.option, option_name, self._option_naming)
        elif columns.option:
            opened.row.add_problem(columns.option, "this opening has a cue and no option")
        return None if cue is None else Box(option, cue)

    def _read_seconds(self, cell: TableCell, start: float | None, *, in_list: bool) -> float | None:
        """Return how long an opening lasted, from the cell with its duration or its end."""
        if self._columns.duration:
            return self._durations_or_ends.read_duration(cell, in_list=in_list)
        end = self._durations_or_ends.read_moment(cell, in_list=in_list)
        if start is None or end is None:
            return None
        if end < start:
            cell.add_problem("this opening ends before it starts")
        return round(end - start, 6)


def _refuse_restarted_clock(clicks: Sequence[_Click], start_column: str) -> None:
    """Refuse a choice that is listed after an opening and has an earlier time.

    Gorilla counts from each screen's start, so a choice on a later screen would seem to come first.
    """
    latest_opening = -math.inf
    for click in clicks:
        if click.event.opening and click.event.start is not None:
            latest_opening = max(latest_opening, click.event.start)
        elif click.choice and _sort_time(click) < latest_opening:
            raise replace(click.choice, column=start_column).error(
                "this choice has an earlier time than an opening that is listed before it. If the clock "
                "begins anew on each screen, leave out --start. If the rows were sorted, sort them by time"
            )


def _sort_time(click: _Click) -> float:
    """Return a click's time for sorting. Only a choice may lack one, and then it ends the trial."""
    return math.inf if click.event.start is None else click.event.start
