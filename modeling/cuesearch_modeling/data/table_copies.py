"""Rows that are in a trials table twice, as when a file was appended to itself."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from cuesearch_modeling.data.participant import Trial
from cuesearch_shared.cells import Row
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.notes import tell

# A repeated item may get the same answer in the same time by chance. This many in a row do not.
_RUN = 5
_DIFFERENT_ROWS = 20  # nor do this many, timed to the second, each come an even number of times
_RANGES_SHOWN = 10


@dataclass(frozen=True)
class TrialRow:
    row: Row
    trial: Trial

    @property
    def content(self) -> tuple[object, ...]:
        trial = self.trial
        return (
            trial.item,
            trial.choice,
            trial.searched,
            trial.openings,
            trial.n_searched,
            trial.response_seconds,
        )


def without_copies(people: Mapping[str, Sequence[TrialRow]]) -> dict[str, list[TrialRow]]:
    """Each participant's trials in order. Rows that are surely copies go, and those that may be are named."""
    kept: dict[str, list[TrialRow]] = {}
    sure: dict[str, list[Row]] = {}
    possible: dict[str, list[Row]] = {}
    for name, rows in people.items():
        is_numbered = all(each.row.owner.has("trial") for each in rows)
        copies = _same_number(name, rows) if is_numbered else _whole_repeats(rows) or _repeated_runs(rows)
        sure[name] = [rows[place].row for place in sorted(copies)]
        rows = [each for place, each in enumerate(rows) if place not in copies]
        if is_numbered:
            kept[name] = sorted(rows, key=lambda each: each.trial.number)
            continue
        if elsewhere := next((each.row for each in rows if each.row.owner is not rows[0].row.owner), None):
            first = rows[0].row.seen_from(elsewhere)
            elsewhere.note(
                "participant", f"{quoted(name)} is in {first} too. Put their order in a column 'trial'"
            )
        possible[name] = _possible_copies(rows)
        kept[name] = [
            TrialRow(each.row, replace(each.trial, number=n)) for n, each in enumerate(rows, start=1)
        ]
    _tell(sure, "are copies of other rows, and are left out.")
    _tell(
        possible,
        "may be copies of other rows, and count. Delete them, or number the trials in a column 'trial'.",
    )
    return kept


def _same_number(name: str, rows: Sequence[TrialRow]) -> set[int]:
    firsts: dict[int, TrialRow] = {}
    copies = set()
    for place, each in enumerate(rows):
        first = firsts.setdefault(each.trial.number, each)
        if first is each:
            continue
        # Without a time, it takes the other columns to tell a copy from the same answer in the next block.
        is_timed = each.trial.response_seconds is not None
        if each.trial == first.trial and (is_timed or _named_cells(each.row) == _named_cells(first.row)):
            copies.add(place)
        else:
            where = first.row.seen_from(each.row)
            twice = f"participant {quoted(name)} has trial {each.trial.number} in {where} too"
            each.row.note("trial", f"{twice}. Number on across blocks, and give each person their own ID")
    return copies


def _named_cells(row: Row) -> dict[str, str]:
    return {column: row.cells[at] for column, at in row.owner.table.columns.items() if at < len(row.cells)}


def _whole_repeats(rows: Sequence[TrialRow]) -> set[int]:
    """Where every row is there twice or more, in whatever order, and the times vary."""
    counts = Counter(each.content for each in rows)
    is_telling = len(counts) >= _DIFFERENT_ROWS or any(map(_is_finely_timed, rows))
    if not is_telling or len({each.trial.response_seconds for each in rows} - {None}) < 2:
        return set()
    times = math.gcd(*counts.values())
    seen: Counter[object] = Counter()
    copies = set()
    for place, each in enumerate(rows if times > 1 else ()):
        seen[each.content] += 1
        if seen[each.content] > counts[each.content] // times:
            copies.add(place)
    return copies


def _repeated_runs(rows: Sequence[TrialRow]) -> set[int]:
    """Stretches that repeat an earlier one, and have enough different times for that to be no chance."""
    if len({each.trial.response_seconds for each in rows}) < _RUN:
        return set()
    contents = [each.content for each in rows]
    starts: dict[tuple[object, ...], int] = {}
    copies: set[int] = set()
    for start in range(len(rows) - _RUN + 1):
        shift = start - starts.setdefault(tuple(contents[start : start + _RUN]), start)
        times = {each.trial.response_seconds for each in rows[start : start + _RUN]} - {None}
        if shift and len(times) == _RUN and start not in copies:
            end = start
            while start > shift and contents[start - 1] == contents[start - 1 - shift]:
                start -= 1
            while end < len(rows) and contents[end] == contents[end - shift]:
                end += 1
            copies.update(range(start, end))
    return copies


def _possible_copies(rows: Sequence[TrialRow]) -> list[Row]:
    """Rows alike to the third digit of their time or, without times, a session that is there twice."""
    if all(each.trial.response_seconds is None for each in rows):
        half = len(rows) // 2
        is_doubled = half >= _RUN and [e.content for e in rows[:half]] == [e.content for e in rows[half:]]
        return [each.row for each in rows[half:]] if is_doubled else []
    firsts: dict[object, TrialRow] = {}
    timed = filter(_is_finely_timed, rows)
    return [each.row for each in timed if firsts.setdefault(each.content, each) is not each]


def _is_finely_timed(each: TrialRow) -> bool:
    return len(f"{each.trial.response_seconds or 0:g}".replace(".", "").lstrip("0")) >= 3


def _tell(copies: Mapping[str, Sequence[Row]], verdict: str) -> None:
    files: dict[str, dict[int, str]] = defaultdict(dict)
    for name, rows in copies.items():
        for row in rows:
            files[row.owner.table.path.name][row.number] = name
    for file, names in files.items():
        starts = sorted(number for number in names if number - 1 not in names)
        ends = sorted(number for number in names if number + 1 not in names)
        ranges = [
            f"{start}" if start == end else f"{start}–{end}" for start, end in zip(starts, ends, strict=True)
        ]
        shown = ", ".join(ranges[:_RANGES_SHOWN])
        if len(ranges) > _RANGES_SHOWN:
            shown += ", ..."
        tell(f"In {file}, the rows {shown} (of {listed(dict.fromkeys(names.values()))}) {verdict}")
