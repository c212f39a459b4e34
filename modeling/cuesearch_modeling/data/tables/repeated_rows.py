"""Rows that are in a trials table twice, as when a file was appended to itself.

A row is left out only if it repeats another whole, with its trial number or with a time that chance would
not repeat. Rows that are probably copies, without such proof, are refused.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.data.variables.levels import level_key
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.tables.cells import TableRow
from cuesearch_shared.warnings import warn

_FEWEST_SUSPECT_ROWS = 5  # fewer different rows than this are often all repeated by chance
_MAX_RANGES_SHOWN = 10


@dataclass(frozen=True)
class TrialRow:
    """A trial, with the table row that it was read from."""

    row: TableRow
    trial: Trial

    @cached_property
    def content(self) -> Hashable:
        """All that the row says about its trial but its number, in a form that ignores spelling."""
        trial = self.trial
        further = frozenset((name, level_key(value)) for name, value in trial.columns.items())
        search = trial.searched, trial.n_searched, trial.openings, trial.row_openings
        outcome = trial.choice, trial.feedback, trial.response_seconds
        return trial.item, search, outcome, frozenset(trial.predictions.items()), further


def without_repeated_rows(trials: Mapping[str, Sequence[TrialRow]]) -> dict[str, list[TrialRow]]:
    """Return each participant's trials in order and numbered, without the rows that are surely copies.

    A warning names those copies. Rows that are only probably copies, or whose order is unknown, add a
    problem.
    """
    kept: dict[str, list[TrialRow]] = {}
    copies: dict[str, list[TableRow]] = {}
    unnumbered: dict[str, list[TrialRow]] = {}
    for person_id, rows in trials.items():
        is_numbered = all(trial_row.row.reader.has_column("trial") for trial_row in rows)
        copy_indexes = _copies_by_number(person_id, rows) if is_numbered else _copies_by_time(rows)
        copies[person_id] = [rows[index].row for index in sorted(copy_indexes)]
        originals = [trial_row for index, trial_row in enumerate(rows) if index not in copy_indexes]
        if is_numbered:
            kept[person_id] = sorted(originals, key=lambda trial_row: trial_row.trial.number)
        else:
            unnumbered[person_id] = originals
            kept[person_id] = [
                TrialRow(trial_row.row, replace(trial_row.trial, number=number))
                for number, trial_row in enumerate(originals, start=1)
            ]
    _warn_of_copies(copies)
    _refuse_unknown_order(unnumbered)
    _refuse_likely_copies(unnumbered)
    return kept


def _copies_by_number(person_id: str, rows: Sequence[TrialRow]) -> set[int]:
    """Return the indexes of rows that repeat another with its trial number.

    A row that has another's number and other content adds a problem.
    """
    first_by_number: dict[int, TrialRow] = {}
    copy_indexes = set()
    for index, trial_row in enumerate(rows):
        number = trial_row.trial.number
        first = first_by_number.setdefault(number, trial_row)
        if first is trial_row:
            continue
        if trial_row.content == first.content:
            copy_indexes.add(index)
        else:
            location = first.row.location_relative_to(trial_row.row)
            twice = f"participant {quoted(person_id)} has trial {number} in {location} too"
            advice = "Number on across blocks, and give each person their own ID"
            trial_row.row.add_problem("trial", f"{twice}. {advice}")
    return copy_indexes


def _copies_by_time(rows: Sequence[TrialRow]) -> set[int]:
    """Return the indexes of rows that repeat another with its time, to the millisecond.

    An item that is shown again may take the same time by chance. So either the whole session must repeat,
    or the person must have no item twice other than in such rows.
    """
    if not _has_milliseconds(rows):
        return set()
    period = _shortest_period(rows)
    if period < len(rows):
        return set(range(period, len(rows)))
    distinct_trials = {trial_row.content: trial_row.trial for trial_row in rows}.values()
    has_item_twice = len({trial.item for trial in distinct_trials}) < len(distinct_trials)
    if has_item_twice:
        return set()
    return set(_timed_repeats(rows))


def _has_milliseconds(rows: Sequence[TrialRow]) -> bool:
    """Return whether the choices took varying times, which were recorded to the millisecond or finer."""
    trials = [trial_row.trial for trial_row in rows]
    times = {trial.response_seconds for trial in trials if trial.choice and trial.response_seconds}
    return len(times) > 1 and any(round(seconds, 2) != seconds for seconds in times)


def _shortest_period(rows: Sequence[TrialRow]) -> int:
    """Return the length of the shortest stretch whose repetition gives all the rows."""
    contents = [trial_row.content for trial_row in rows]
    divisors = (length for length in range(1, len(rows) + 1) if len(rows) % length == 0)
    # Rows with a period stay the same when they are shifted by it.
    return next(length for length in divisors if contents[length:] == contents[:-length])


def _timed_repeats(rows: Sequence[TrialRow]) -> dict[int, int]:
    """Return the rows that have a choice and a time, and repeat an earlier row in all their content.

    The result maps the index of each such row to the index of the first row with that content.
    """
    first_indexes: dict[Hashable, int] = {}
    repeats = {}
    for index, trial_row in enumerate(rows):
        first_index = first_indexes.setdefault(trial_row.content, index)
        if first_index != index and trial_row.trial.choice and trial_row.trial.response_seconds:
            repeats[index] = first_index
    return repeats


def _refuse_unknown_order(unnumbered: Mapping[str, Sequence[TrialRow]]) -> None:
    """Add a problem for each person whose trials have no numbers and are spread over several files."""
    for person_id, rows in unnumbered.items():
        first = rows[0].row
        in_other_files = (trial_row.row for trial_row in rows if trial_row.row.reader is not first.reader)
        if other := next(in_other_files, None):
            location = first.location_relative_to(other)
            advice = "Put their order in a column 'trial'"
            other.add_problem("participant", f"{quoted(person_id)} is in {location} too. {advice}")


def _refuse_likely_copies(unnumbered: Mapping[str, Sequence[TrialRow]]) -> None:
    """Add one problem if anyone's rows repeat as if the table had been appended to itself.

    A session whose every row is there twice is not suspect if someone else's is as long without that.
    """
    doubled = {person_id for person_id, rows in unnumbered.items() if _is_doubled(rows)}
    undoubled_lengths = {len(rows) for person_id, rows in unnumbered.items() if person_id not in doubled}
    suspects = [
        person_id
        for person_id, rows in unnumbered.items()
        if (person_id in doubled and len(rows) not in undoubled_lengths) or _repeats_a_stretch(rows)
    ]
    if not suspects:
        return
    first_by_content: dict[Hashable, TrialRow] = {}
    for trial_row in unnumbered[suspects[0]]:
        first = first_by_content.setdefault(trial_row.content, trial_row)
        if first is not trial_row:
            trial_row.row.add_problem(
                "participant",
                f"this row repeats {first.row.location_relative_to(trial_row.row)}, and rows of "
                f"{listed(suspects)} repeat as if a table had been appended to itself. Delete the copies or, "
                "if they are real trials, number the trials in a column 'trial'",
            )
            return


def _is_doubled(rows: Sequence[TrialRow]) -> bool:
    """Return whether the session repeats or, as after sorting, every row comes an even number of times."""
    counts = Counter(trial_row.content for trial_row in rows)
    if len(counts) < _FEWEST_SUSPECT_ROWS:
        return False
    return _shortest_period(rows) < len(rows) or all(count % 2 == 0 for count in counts.values())


def _repeats_a_stretch(rows: Sequence[TrialRow]) -> bool:
    """Return whether two rows in succession repeat two earlier ones, to the millisecond."""
    if not _has_milliseconds(rows):
        return False
    repeats = _timed_repeats(rows)
    return any(repeats.get(index + 1) == first_index + 1 for index, first_index in repeats.items())


def _warn_of_copies(copies: Mapping[str, Sequence[TableRow]]) -> None:
    """Name the rows that are left out, file by file. `copies` has each person's."""
    ids_by_file_and_row: dict[str, dict[int, str]] = defaultdict(dict)
    for person_id, rows in copies.items():
        for row in rows:
            ids_by_file_and_row[row.reader.table.path.name][row.number] = person_id
    for file_name, ids_by_row in ids_by_file_and_row.items():
        ranges = _describe_ranges(ids_by_row)
        ids = listed(dict.fromkeys(ids_by_row.values()))
        warn(f"In {file_name}, the rows {ranges} (of {ids}) are copies of other rows, and are left out.")


def _describe_ranges(numbers: Collection[int]) -> str:
    """Return numbers as ranges, such as "2–5, 9"."""
    starts = sorted(number for number in numbers if number - 1 not in numbers)
    ends = sorted(number for number in numbers if number + 1 not in numbers)
    ranges = [
        f"{start}" if start == end else f"{start}–{end}" for start, end in zip(starts, ends, strict=True)
    ]
    if len(ranges) > _MAX_RANGES_SHOWN:
        ranges = [*ranges[:_MAX_RANGES_SHOWN], "..."]
    return ", ".join(ranges)
