"""The times of a trials table: their units, and numbers among them that are no times."""

import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.data.tables.repeated_rows import TrialRow
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.tables.cells import LIKELY_MILLISECONDS, TableRow
from cuesearch_shared.tables.missing_codes import MissingCodes, likely_code_message, likely_codes
from cuesearch_shared.tables.numbers import format_number


@dataclass(frozen=True)
class TimeHeadings:
    """The two columns in which a trials table may give a time.

    Attributes:
        in_seconds: the column that counts if the table has both.
        implausible_seconds: a person's median of this or more suggests milliseconds under the wrong heading.
    """

    in_seconds: str
    in_milliseconds: str
    implausible_seconds: float

    def column(self, row: TableRow) -> str:
        """Return the column to read in this row's table."""
        if row.reader.has_column(self.in_milliseconds) and not row.reader.has_column(self.in_seconds):
            return self.in_milliseconds
        return self.in_seconds

    def parse_seconds(self, row: TableRow, text: str) -> float | None:
        """Return the seconds that a text from this row's column stands for.

        An empty text gives None. So does a faulty one, which also adds a problem.
        """
        column = self.column(row)
        number = row.parse_number(column, text)
        if number is None:
            return None
        if number < 0:
            advice = f"If it is a code for a missing value, add --missing {column}={format_number(number)}"
            row.add_problem(column, f"{quoted(text)} is below 0. {advice}")
            return None
        return number if column == self.in_seconds else number / 1000


RESPONSE_TIME = TimeHeadings("response_seconds", "response_ms", LIKELY_MILLISECONDS)
OPENING_TIMES = TimeHeadings("searched_seconds", "searched_ms", implausible_seconds=50)
TIME_COLUMNS = [
    RESPONSE_TIME.in_seconds,
    RESPONSE_TIME.in_milliseconds,
    OPENING_TIMES.in_seconds,
    OPENING_TIMES.in_milliseconds,
]

type _TimesByPerson = Mapping[str, Sequence[tuple[float, TableRow]]]  # each time in seconds, with its row


def refuse_doubtful_times(trials: Mapping[str, Sequence[TrialRow]], codes: MissingCodes) -> None:
    """Add problems for times that look like milliseconds, or like a code such as 999."""
    for headings, get_times in ((RESPONSE_TIME, _response_times), (OPENING_TIMES, _opening_times)):
        times = {
            person_id: [
                (seconds, trial_row.row)
                for trial_row in rows
                if headings.column(trial_row.row) not in codes.real_columns
                for seconds in get_times(trial_row.trial)
                if seconds is not None
            ]
            for person_id, rows in trials.items()
        }
        has_codes = _refuse_likely_codes(headings, times)
        if not has_codes:
            _refuse_milliseconds(headings, times)


def likely_codes_among_times(numbers: Collection[float]) -> list[float]:
    """Return those of a column's distinct times, as written, that look like a code for a missing value.

    A quick opening may well last 99 ms, so only a number above the median is doubted.
    """
    return [code for code in likely_codes(numbers) if code > statistics.median(numbers)]


def _response_times(trial: Trial) -> list[float | None]:
    return [trial.response_seconds]


def _opening_times(trial: Trial) -> list[float | None]:
    return [opening.seconds for opening in trial.openings or trial.row_openings or ()]


def _refuse_likely_codes(headings: TimeHeadings, times: _TimesByPerson) -> bool:
    """Add a problem for each time that looks like a code, and return whether there was any."""
    first_rows: dict[float, TableRow] = {}  # by the number as it was written
    for person_times in times.values():
        for seconds, row in person_times:
            written = seconds if headings.column(row) == headings.in_seconds else round(seconds * 1000, 6)
            first_rows.setdefault(written, row)
    codes = sorted(likely_codes_among_times(first_rows))
    for code in codes:
        column = headings.column(first_rows[code])
        first_rows[code].add_problem(column, likely_code_message(format_number(code), column))
    return bool(codes)


def _refuse_milliseconds(headings: TimeHeadings, times: _TimesByPerson) -> None:
    """Add a problem if anyone's times under the heading for seconds look like milliseconds."""
    medians: dict[str, float] = {}
    for person_id, person_times in times.items():
        in_seconds = [
            seconds
            for seconds, row in person_times
            if seconds and headings.column(row) == headings.in_seconds
        ]
        if in_seconds:
            medians[person_id] = statistics.median(in_seconds)
    slow_ids = [person_id for person_id, median in medians.items() if median >= headings.implausible_seconds]
    if not slow_ids:
        return
    if len(slow_ids) == len(medians):
        subject, remedy = "these times", f"rename the column to {headings.in_milliseconds}"
    else:
        subject, remedy = f"the times of {listed(slow_ids)}", "divide those by 1000"
    _, row = times[slow_ids[0]][0]
    row.add_problem(
        headings.in_seconds,
        f"{subject} look like milliseconds (a median of {medians[slow_ids[0]]:g}). If they are, {remedy}. "
        f"If they are seconds, add --missing {headings.in_seconds}= with nothing after the =",
    )
