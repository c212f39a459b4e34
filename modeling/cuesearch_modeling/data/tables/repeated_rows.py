"""Rows that are in a trials table twice, as when a file was appended to itself.

A row is left out only if it repeats another whole, with its trial number or with a time that chance would
not repeat. Rows that are probably copies, without such proof, are refused.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.data.variables.levels import level_key
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.tables.cells import TableRow
from cuesearch_shared.warnings import warn

_FEWEST_SUSPECT_ROWS = 5  # fewer different rows than this are often all repeated by chance
_RANGES_SHOWN = 10


@dataclass(frozen=True)
class TrialRow:
    row: TableRow
    trial: Trial

    @cached_property
    def content(self) -> Hashable:
        """Everything that the row says about its trial, however it is spelt."""
        trial = self.trial
        further = frozenset((name, level_key(value)) for name, value in trial.columns.items())
        search = trial.searched, trial.n_searched, trial.openings, trial.row_openings
        outcome = trial.choice, trial.feedback, trial.response_seconds
        return trial.item, search, outcome, frozenset(trial.predictions.items()), further


def without_repeated_rows(people: Mapping[str, Sequence[TrialRow]]) -> dict[str, list[TrialRow]]:
    """Each participant's trials in order and numbered, without the rows that are surely copies."""
    kept: dict[str, list[TrialRow]] = {}
    copies: dict[str, list[TableRow]] = {}
    unnumbered: dict[str, list[TrialRow]] = {}
    for name, rows in people.items():
        is_numbered = all(each.row.reader.has_column("trial") for each in rows)
        places = _copies_by_number(name, rows) if is_numbered else _copies_by_time(rows)
        copies[name] = [rows[place].row for place in sorted(places)]
        rows = [each for place, each in enumerate(rows) if place not in places]
        if is_numbered:
            kept[name] = sorted(rows, key=lambda each: each.trial.number)
        else:
            unnumbered[name] = rows
            kept[name] = [
                TrialRow(each.row, replace(each.trial, number=n)) for n, each in enumerate(rows, start=1)
            ]
    _tell_left_out(copies)
    _refuse_unknown_order(unnumbered)
    _refuse_likely_copies(unnumbered)
    return kept


def _copies_by_number(name: str, rows: Sequence[TrialRow]) -> set[int]:
    """The places of rows that repeat another with its trial number. Other uses of a number are faults."""
    firsts: dict[int, TrialRow] = {}
    copies = set()
    for place, each in enumerate(rows):
        first = firsts.setdefault(each.trial.number, each)
        if first is each:
            continue
        if each.content == first.content:
            copies.add(place)
        else:
            where = first.row.location_relative_to(each.row)
            twice = f"participant {quoted(name)} has trial {each.trial.number} in {where} too"
            each.row.add_problem(
                "trial", f"{twice}. Number on across blocks, and give each person their own ID"
            )
    return copies


def _copies_by_time(rows: Sequence[TrialRow]) -> set[int]:
    """The places of rows that repeat another with its time, to the millisecond.

    An item that is shown again may take the same time by chance. So either the whole session must repeat,
    or the person must have no item twice other than in such rows.
    """
    if not _has_milliseconds(rows):
        return set()
    if (period := _period(rows)) < len(rows):
        return set(range(period, len(rows)))
    different = {each.content: each.trial for each in rows}.values()
    if len({trial.item for trial in different}) < len(different):
        return set()
    return set(_timed_repeats(rows))


def _has_milliseconds(rows: Sequence[TrialRow]) -> bool:
    """Whether the choices took varying times, which were recorded to the millisecond or finer."""
    times = {each.trial.response_seconds or 0 for each in rows if each.trial.choice} - {0}
    return len(times) > 1 and any(round(seconds, 2) != seconds for seconds in times)


def _period(rows: Sequence[TrialRow]) -> int:
    """The length of the shortest stretch whose repetition gives all the rows."""
    contents = [each.content for each in rows]
    lengths = (length for length in range(1, len(rows) + 1) if len(rows) % length == 0)
    return next(length for length in lengths if contents[length:] == contents[:-length])


def _timed_repeats(rows: Sequence[TrialRow]) -> dict[int, int]:
    """For each row that repeats an earlier choice and its time, the place of the earlier one."""
    firsts: dict[Hashable, int] = {}
    repeats = {}
    for place, each in enumerate(rows):
        first = firsts.setdefault(each.content, place)
        if first != place and each.trial.choice and each.trial.response_seconds:
            repeats[place] = first
    return repeats


def _refuse_unknown_order(people: Mapping[str, Sequence[TrialRow]]) -> None:
    for name, rows in people.items():
        if elsewhere := next((each.row for each in rows if each.row.reader is not rows[0].row.reader), None):
            first = rows[0].row.location_relative_to(elsewhere)
            elsewhere.add_problem(
                "participant", f"{quoted(name)} is in {first} too. Put their order in a column 'trial'"
            )


def _refuse_likely_copies(people: Mapping[str, Sequence[TrialRow]]) -> None:
    """A session whose every row is there twice is no copy if someone else's is as long without that."""
    doubled = [name for name, rows in people.items() if _is_doubled(rows)]
    real_lengths = {len(people[name]) for name in people.keys() - doubled}
    suspects = {name for name in doubled if len(people[name]) not in real_lengths}
    suspects.update(name for name, rows in people.items() if _repeats_a_stretch(rows))
    if not suspects:
        return
    names = [name for name in people if name in suspects]
    firsts: dict[Hashable, TrialRow] = {}
    again = next(each for each in people[names[0]] if firsts.setdefault(each.content, each) is not each)
    original = firsts[again.content].row.location_relative_to(again.row)
    again.row.add_problem(
        "participant",
        f"this row repeats {original}, and rows of {listed(names)} repeat "
        "as if a table had been appended to itself. Delete the copies or, if they are real trials, number "
        "the trials in a column 'trial'",
    )


def _is_doubled(rows: Sequence[TrialRow]) -> bool:
    """Whether the whole session repeats or, as after sorting, every row comes an even number of times."""
    counts = Counter(each.content for each in rows)
    if len(counts) < _FEWEST_SUSPECT_ROWS:
        return False
    return _period(rows) < len(rows) or all(count % 2 == 0 for count in counts.values())


def _repeats_a_stretch(rows: Sequence[TrialRow]) -> bool:
    """Whether two rows in succession repeat two earlier ones, to the millisecond."""
    repeats = _timed_repeats(rows) if _has_milliseconds(rows) else {}
    return any(
        (later, its_first) == (place + 1, first + 1)
        for (place, first), (later, its_first) in itertools.pairwise(repeats.items())
    )


def _tell_left_out(copies: Mapping[str, Sequence[TableRow]]) -> None:
    files: dict[str, dict[int, str]] = defaultdict(dict)
    for name, rows in copies.items():
        for row in rows:
            files[row.reader.table.path.name][row.number] = name
    for file, names in files.items():
        starts = sorted(number for number in names if number - 1 not in names)
        ends = sorted(number for number in names if number + 1 not in names)
        ranges = [
            f"{start}" if start == end else f"{start}–{end}" for start, end in zip(starts, ends, strict=True)
        ]
        shown = ", ".join(ranges[:_RANGES_SHOWN])
        if len(ranges) > _RANGES_SHOWN:
            shown += ", ..."
        whose = listed(dict.fromkeys(names.values()))
        warn(f"In {file}, the rows {shown} (of {whose}) are copies of other rows, and are left out.")
