"""The times in another program's table, and the numbers that cannot be times in the unit that was given."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.importing.sources import SourceTrial, TableCell
from cuesearch_shared.errors import InputError, Problem
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.missing_codes import MissingCodes, likely_code_message, likely_codes
from cuesearch_shared.tables.numbers import parse_number

_UNITS_PER_SECOND = {"s": 1, "ms": 1000}


@dataclass(frozen=True)
class PlausibleTime:
    """The bounds of any study's median time, in seconds. A wrong unit moves a median a thousandfold."""

    what: str
    least: float
    most: float
    unit_option: str


PLAUSIBLE_OPENING = PlausibleTime("opening", 0.005, 50, "--unit")
PLAUSIBLE_CHOICE = PlausibleTime("choice", 0.05, 150, "--response-unit")


class TimeReader:
    """Reads one column of times in the `unit` s or ms."""

    def __init__(self, name: str, unit: str, missing: MissingCodes) -> None:
        self.name = name
        self._unit = unit
        self._is_declared_real = name in missing.real_columns
        self._codes = missing.general | missing.by_column.get(name, frozenset())
        self._first_cells: dict[float, TableCell] = {}

    def read_moment(self, cell: TableCell, *, in_list: bool) -> float | None:
        """A point in time, in seconds. None for an empty cell, or after a fault was noted."""
        number = _read_number(cell, in_list=in_list)
        return None if number is None else number / _UNITS_PER_SECOND[self._unit]

    def read_duration(self, cell: TableCell, *, in_list: bool) -> float | None:
        """The same for a length of time, which `refuse_codes` will check."""
        is_code = in_list and loose_key(cell.text) in self._codes  # whole cells were emptied on reading
        number = None if is_code else _read_number(cell, in_list=in_list)
        if number is None:
            return None
        if number < 0:
            raise cell.error(
                f"a time cannot be {cell.text}. If that is a code for a missing value, add "
                f"--missing {self.name}={cell.text}"
            )
        self._first_cells.setdefault(number, cell)
        return number / _UNITS_PER_SECOND[self._unit]

    def refuse_codes(self) -> None:
        """Refuse a duration such as 9999 that lies far above all others."""
        for code in [] if self._is_declared_real else likely_codes(self._first_cells.keys()):
            if code > statistics.median(self._first_cells):
                cell = self._first_cells[code]
                raise cell.error(likely_code_message(cell.text, self.name))

    def refuse_wrong_unit(
        self, times: Iterable[tuple[SourceTrial, float | None]], typical: PlausibleTime
    ) -> None:
        """Refuse a file whose median of these `times`, in seconds, is not `typical`."""
        by_file: dict[Path, list[float]] = defaultdict(list)
        for trial, seconds in times:
            if seconds and not self._is_declared_real:
                by_file[trial.reader.table.path].append(seconds)
        for path, own in by_file.items():
            median = statistics.median(own)
            if not typical.least <= median < typical.most:
                if (median < typical.least) == (self._unit == "ms"):
                    advice = f"give {typical.unit_option} {'s' if self._unit == 'ms' else 'ms'}"
                else:
                    advice = "convert it to seconds or milliseconds"
                message = (
                    f"a typical {typical.what} would take {median:g} seconds. If the column is not in "
                    f"{self._unit}, {advice}. If the times are real, add --missing {self.name}= with nothing "
                    "after the ="
                )
                raise InputError(Problem(path, message, column=self.name))


def _read_number(cell: TableCell, *, in_list: bool) -> float | None:
    """A program that writes a list puts no marks between thousands, so 1.250 there has decimals."""
    if not in_list or not cell.text:
        return cell.row.parse_number(cell.column, cell.text)
    try:
        return parse_number(cell.text.replace(",", "."), ".")
    except ValueError as error:
        cell.add_problem(str(error))
        return None
