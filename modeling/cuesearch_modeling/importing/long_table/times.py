"""The times in another program's table, and the numbers that cannot be times in the unit that was given."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.data.tables.times import likely_codes_among_times
from cuesearch_modeling.importing.sources import SourceTrial, TableCell
from cuesearch_shared.errors import InputError, Problem
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.missing_codes import MissingCodes, likely_code_message
from cuesearch_shared.tables.numbers import parse_number

_UNITS_PER_SECOND = {"s": 1, "ms": 1000}


@dataclass(frozen=True)
class PlausibleTime:
    """The bounds of any study's median time for something. A wrong unit moves a median a thousandfold.

    Attributes:
        activity: what takes this time, for a message.
        unit_option: the command's option that sets its unit.
    """

    activity: str
    min_seconds: float
    max_seconds: float
    unit_option: str


PLAUSIBLE_OPENING = PlausibleTime("opening", min_seconds=0.005, max_seconds=50, unit_option="--unit")
PLAUSIBLE_CHOICE = PlausibleTime("choice", min_seconds=0.05, max_seconds=150, unit_option="--response-unit")


class TimeReader:
    """Reads one column of times, whose `unit` is s or ms, as seconds."""

    def __init__(self, column: str, unit: str, missing: MissingCodes) -> None:
        self.column = column
        self._unit = unit
        self._is_declared_real = column in missing.real_columns  # so no number in it is doubted
        self._codes = missing.general | missing.by_column.get(column, frozenset())
        self._first_cells: dict[float, TableCell] = {}  # of each duration so far, as it was written

    def read_moment(self, cell: TableCell, *, in_list: bool) -> float | None:
        """Return a point in time in seconds, or None for an empty or faulty cell.

        `in_list` says that the text is one entry of a list, and not a whole table cell.
        """
        number = _read_number(cell, in_list=in_list)
        return None if number is None else number / _UNITS_PER_SECOND[self._unit]

    def read_duration(self, cell: TableCell, *, in_list: bool) -> float | None:
        """Return a length of time in seconds, or None for an empty or faulty cell, or a declared code.

        `in_list` is as for `read_moment`. The number is kept for `refuse_codes` to check.
        """
        if in_list and loose_key(cell.text) in self._codes:  # a whole cell with a code was emptied on reading
            return None
        number = _read_number(cell, in_list=in_list)
        if number is None:
            return None
        if number < 0:
            raise cell.error(
                f"a time cannot be {cell.text}. If that is a code for a missing value, add "
                f"--missing {self.column}={cell.text}"
            )
        self._first_cells.setdefault(number, cell)
        return number / _UNITS_PER_SECOND[self._unit]

    def refuse_codes(self) -> None:
        """Refuse a duration such as 9999 that lies far above all others."""
        if self._is_declared_real:
            return
        if codes := likely_codes_among_times(self._first_cells.keys()):
            cell = self._first_cells[codes[0]]
            raise cell.error(likely_code_message(cell.text, self.column))

    def refuse_wrong_unit(
        self, times: Iterable[tuple[SourceTrial, float | None]], plausible: PlausibleTime
    ) -> None:
        """Refuse a file whose median of these `times`, in seconds, is not `plausible`."""
        if self._is_declared_real:
            return
        seconds_by_file: dict[Path, list[float]] = defaultdict(list)
        for trial, seconds in times:
            if seconds:
                seconds_by_file[trial.reader.table.path].append(seconds)
        for path, file_seconds in seconds_by_file.items():
            median = statistics.median(file_seconds)
            if plausible.min_seconds <= median < plausible.max_seconds:
                continue
            if self._unit == "ms" and median < plausible.min_seconds:
                advice = f"give {plausible.unit_option} s"
            elif self._unit == "s" and median >= plausible.max_seconds:
                advice = f"give {plausible.unit_option} ms"
            else:
                advice = "convert it to seconds or milliseconds"
            message = (
                f"a typical {plausible.activity} would take {median:g} seconds. If the column is not in "
                f"{self._unit}, {advice}. If the times are real, add --missing {self.column}= with nothing "
                "after the ="
            )
            raise InputError(Problem(path, message, column=self.column))


def _read_number(cell: TableCell, *, in_list: bool) -> float | None:
    """Return a cell's number. A list has no marks between thousands, so 1.250 there has decimals."""
    if not in_list or not cell.text:
        return cell.row.parse_number(cell.column, cell.text)
    try:
        return parse_number(cell.text.replace(",", "."), ".")
    except ValueError as error:
        cell.add_problem(str(error))
        return None
