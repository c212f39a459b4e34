"""From a trial's rows in order of time to its openings, where rows may be gaze samples or fixations."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from cuesearch_modeling.importing.sources import SourceOpening

# A row that has its own duration is followed after that duration, give or take some rounding. A sample that
# has its fixation's duration is followed after half of it or less. These bounds lie in between.
_LEAST_STEP, _MOST_STEP = 0.75, 1.25


@dataclass(frozen=True, slots=True)
class RowEvent:
    """A row, or one place in its lists. `look` is None where it is on no box. `start` is in seconds."""

    opening: SourceOpening | None
    start: float | None


def repeats_fixations(trials: Sequence[Sequence[RowEvent]], *, merge: bool) -> bool:
    """Whether one file's rows are gaze samples that each have the duration of their whole fixation.

    Samples show in that most rows have the box and the duration of the row before. Their times then say
    whose duration it is. Samples that cannot be read safely are refused.
    """
    repeats = [pair for events in trials for pair in pairwise(events) if _is_repeat(*pair)]
    if 2 * len(repeats) <= sum(event.opening is not None for events in trials for event in events):
        return False
    steps = [
        (later.start - earlier.start) / later.opening.seconds
        for earlier, later in repeats
        if earlier.start is not None and later.start is not None and later.opening and later.opening.seconds
    ]
    if not steps:
        advice = "Name the column of their times with --start"
    elif (step := statistics.median(steps)) < _LEAST_STEP:
        return True
    elif step > _MOST_STEP:
        advice = "But their times are further apart than they last. Export times and durations in one unit"
    elif merge:
        return False
    else:
        advice = "Add --merge to make openings of them"
    look = repeats[0][1].opening
    assert look is not None
    raise look.source.error(f"most rows repeat the box and the duration above, as gaze samples do. {advice}")


def _is_repeat(earlier: RowEvent, later: RowEvent) -> bool:
    first, second = earlier.opening, later.opening
    return bool(
        first and second and first.seconds and (first.box, first.seconds) == (second.box, second.seconds)
    )


def first_samples(events: Iterable[RowEvent]) -> Iterator[RowEvent]:
    """The events with only the first sample of each fixation, for files that `repeats_fixations`."""
    first: RowEvent | None = None
    previous_start = 0.0
    for event in events:
        start = event.start or 0.0
        # The midpoint allows for a last sample that lies on the fixation's end, or a little beyond.
        midpoint = (previous_start + start) / 2
        if first is None or not _is_repeat(first, event) or midpoint > _end_seconds(first):
            first = event
            yield event
        previous_start = start


def _end_seconds(event: RowEvent) -> float:
    return (event.start or 0.0) + ((event.opening and event.opening.seconds) or 0.0)


def refuse_overlap(events: Iterable[RowEvent]) -> None:
    """The eyes are on one box at a time, and adding up rows that overlap would count time twice."""
    for earlier, later in pairwise(event for event in events if event.opening):
        if earlier.start is None or later.start is None or not earlier.opening or not later.opening:
            continue
        if later.start - earlier.start < _LEAST_STEP * (earlier.opening.seconds or 0.0):
            raise later.opening.source.error(
                f"this row begins before row {earlier.opening.source.row.number} has ended, so --merge would "
                "count time twice. Check that --start names the times, in the unit of the durations, and "
                "that the file has one eye's fixations"
            )


def merge_runs(events: Iterable[RowEvent]) -> list[SourceOpening]:
    """One opening for each run of events on one box, with the sum of their durations."""
    looks = []
    for _, run in groupby(events, key=lambda event: event.opening and event.opening.box):
        if parts := [event.opening for event in run if event.opening]:
            known = [part.seconds for part in parts if part.seconds is not None]
            looks.append(replace(parts[0], seconds=sum(known) if len(known) == len(parts) else None))
    return looks
