"""The times of a trials table: their units, and numbers among them that are no times."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.data.tables.repeated_rows import TrialRow
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.tables.cells import LIKELY_MILLISECONDS, TableRow
from cuesearch_shared.tables.missing_codes import MissingCodes, likely_code_message, likely_codes
from cuesearch_shared.tables.numbers import format_number


@dataclass(frozen=True)
class TimeHeadings:
    """A time that a table gives in the column `in_seconds` or, without that, in `in_milliseconds`.

    A person's median of `implausible_seconds` or more suggests milliseconds under the wrong heading.
    """

    in_seconds: str
    in_milliseconds: str
    implausible_seconds: float

    def column(self, row: TableRow) -> str:
        """The one that this row's table has."""
        is_in_milliseconds = row.reader.has_column(self.in_milliseconds) and not row.reader.has_column(
            self.in_seconds
        )
        return self.in_milliseconds if is_in_milliseconds else self.in_seconds

    def seconds(self, row: TableRow, text: str) -> float | None:
        """A time in this row, in seconds."""
        column = self.column(row)
        number = row.parse_number(column, text)
        if number is not None and number < 0:
            advice = f"If it is a code for a missing value, add --missing {column}={format_number(number)}"
            row.add_problem(column, f"{quoted(text)} is below 0. {advice}")
            return None
        return number if number is None or column == self.in_seconds else number / 1000


RESPONSE_TIME = TimeHeadings("response_seconds", "response_ms", LIKELY_MILLISECONDS)
OPENING_TIMES = TimeHeadings("searched_seconds", "searched_ms", 50)
TIME_COLUMNS = [
    name for each in (RESPONSE_TIME, OPENING_TIMES) for name in (each.in_seconds, each.in_milliseconds)
]


def refuse_doubtful_times(trials: Mapping[str, Sequence[TrialRow]], codes: MissingCodes) -> None:
    """Note a fault for times that look like milliseconds, or like a code such as 999."""
    for kind, times_in in ((RESPONSE_TIME, _response_time), (OPENING_TIMES, _opening_times)):
        times = {
            name: [
                (seconds, each.row)
                for each in own
                for seconds in times_in(each.trial)
                if seconds is not None and kind.column(each.row) not in codes.real_columns
            ]
            for name, own in trials.items()
        }
        if not _refuse_likely_codes(kind, times):
            _refuse_milliseconds(kind, times)


def _response_time(trial: Trial) -> list[float | None]:
    return [trial.response_seconds]


def _opening_times(trial: Trial) -> list[float | None]:
    return [opening.seconds for opening in trial.openings or trial.row_openings or ()]


type _Times = Mapping[str, Sequence[tuple[float, TableRow]]]  # by person: each time in seconds, with its row


def _refuse_likely_codes(kind: TimeHeadings, times: _Times) -> bool:
    """Return whether there were any."""
    first_rows: dict[float, TableRow] = {}  # by the number as it was written
    for own in times.values():
        for seconds, row in own:
            written = seconds if kind.column(row) == kind.in_seconds else round(seconds * 1000, 6)
            first_rows.setdefault(written, row)
    # A quick look may well last 99 ms, so only a number above the rest is doubted.
    middle = statistics.median(first_rows or [0])
    codes = sorted(code for code in likely_codes(first_rows) if code > middle)
    for code in codes:
        column = kind.column(first_rows[code])
        first_rows[code].add_problem(column, likely_code_message(format_number(code), column))
    return bool(codes)


def _refuse_milliseconds(kind: TimeHeadings, times: _Times) -> None:
    medians: dict[str, float] = {}
    for name, own in times.items():
        if in_seconds := [seconds for seconds, row in own if seconds and kind.column(row) == kind.in_seconds]:
            medians[name] = statistics.median(in_seconds)
    slow = [name for name, median in medians.items() if median >= kind.implausible_seconds]
    if not slow:
        return
    if len(slow) == len(medians):
        whose, remedy = "these times", f"rename the column to {kind.in_milliseconds}"
    else:
        whose, remedy = f"the times of {listed(slow)}", "divide those by 1000"
    _, row = times[slow[0]][0]
    row.add_problem(
        kind.in_seconds,
        f"{whose} look like milliseconds (a median of {medians[slow[0]]:g}). If they are, {remedy}. If they "
        f"are seconds, add --missing {kind.in_seconds}= with nothing after the =",
    )
