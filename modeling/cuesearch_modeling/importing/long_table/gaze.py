"""From a trial's rows in order of time to its openings, where rows may be gaze samples or fixations."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from cuesearch_modeling.importing.sources import SourceOpening
from cuesearch_shared.warnings import warn

# A step is the time from one row's start to the next, divided by the row's duration. It is about 1 for a row
# that has its own duration, give or take some rounding. It is 0.5 or less for a sample that has its whole
# fixation's duration. These bounds lie in between.
_MIN_STEP = 0.75
_MAX_STEP = 1.25


@dataclass(frozen=True, slots=True)
class RowEvent:
    """A row, or one entry of its lists.

    Attributes:
        opening: None where the gaze or the click is on no box.
        start: its time in seconds, if the table has times.
    """

    opening: SourceOpening | None
    start: float | None


def find_openings(events_by_trial: Sequence[Sequence[RowEvent]], *, merge: bool) -> list[list[SourceOpening]]:
    """Return the openings of each trial of one file, from its events in order of time.

    With `merge`, a run of events on one box is one opening.
    """
    has_samples = _are_samples_of_fixations(events_by_trial, merge=merge)
    openings_by_trial = []
    for events in events_by_trial:
        if has_samples:
            events = list(_first_samples(events))
        if merge:
            _refuse_overlap(events)
            openings_by_trial.append(_merge_runs(events))
        else:
            openings_by_trial.append([event.opening for event in events if event.opening])
    if not merge:
        n_runs = sum(len(_merge_runs(events)) for events in events_by_trial)
        n_openings = sum(map(len, openings_by_trial))
        if 2 * n_runs < n_openings:
            warn("Most openings repeat the box before. If they are gaze samples or fixations, add --merge.")
    return openings_by_trial


def _are_samples_of_fixations(events_by_trial: Sequence[Sequence[RowEvent]], *, merge: bool) -> bool:
    """Return whether one file's rows are gaze samples that each have the duration of their whole fixation.

    Rows are samples if most have the box and the duration of the row before. The step, which is the time
    between two such rows divided by their duration, then says whose duration that is: about 1 means the
    sample's, and much less the fixation's. Samples that cannot be read safely are refused.
    """
    repeats = [pair for events in events_by_trial for pair in pairwise(events) if _is_repeat(*pair)]
    n_on_boxes = sum(event.opening is not None for events in events_by_trial for event in events)
    most_rows_repeat = 2 * len(repeats) > n_on_boxes
    if not most_rows_repeat:
        return False
    steps = [
        (later.start - earlier.start) / later.opening.seconds
        for earlier, later in repeats
        if earlier.start is not None and later.start is not None and later.opening and later.opening.seconds
    ]
    step = statistics.median(steps) if steps else None
    if step is None:
        advice = "Name the column of their times with --start"
    elif step < _MIN_STEP:
        return True
    elif step > _MAX_STEP:
        advice = "But their times are further apart than they last. Export times and durations in one unit"
    elif merge:
        return False
    else:
        advice = "Add --merge to make openings of them"
    _, first_repeat = repeats[0]
    assert first_repeat.opening is not None
    message = f"most rows repeat the box and the duration above, as gaze samples do. {advice}"
    raise first_repeat.opening.source.error(message)


def _is_repeat(earlier: RowEvent, later: RowEvent) -> bool:
    """Return whether two events have the same box and the same known duration."""
    first, second = earlier.opening, later.opening
    if first is None or second is None or not first.seconds:
        return False
    return first.box == second.box and first.seconds == second.seconds


def _first_samples(events: Iterable[RowEvent]) -> Iterator[RowEvent]:
    """Yield the events with only the first sample of each fixation."""
    fixation: RowEvent | None = None
    previous_start = 0.0
    for event in events:
        start = event.start or 0.0
        # The midpoint allows for a last sample that lies on the fixation's end, or a little beyond.
        midpoint = (previous_start + start) / 2
        if fixation is None or not _is_repeat(fixation, event) or midpoint > _end_seconds(fixation):
            fixation = event
            yield event
        previous_start = start


def _end_seconds(event: RowEvent) -> float:
    duration = event.opening.seconds if event.opening else None
    return (event.start or 0.0) + (duration or 0.0)


def _refuse_overlap(events: Iterable[RowEvent]) -> None:
    """Refuse rows that overlap. The eyes are on one box at a time, and merging would count time twice."""
    on_boxes = [(event.start, event.opening) for event in events if event.opening]
    for (earlier_start, earlier), (later_start, later) in pairwise(on_boxes):
        if earlier_start is None or later_start is None:
            continue
        if later_start - earlier_start < _MIN_STEP * (earlier.seconds or 0.0):
            raise later.source.error(
                f"this row begins before row {earlier.source.row.number} has ended, so --merge would "
                "count time twice. Check that --start names the times, in the unit of the durations, and "
                "that the file has one eye's fixations"
            )


def _merge_runs(events: Iterable[RowEvent]) -> list[SourceOpening]:
    """Return one opening for each run of events on one box, with the sum of their durations."""
    openings = []
    for _, run in groupby(events, key=lambda event: event.opening.box if event.opening else None):
        parts = [event.opening for event in run if event.opening]
        if not parts:
            continue
        durations = [part.seconds for part in parts if part.seconds is not None]
        total = sum(durations) if len(durations) == len(parts) else None
        openings.append(replace(parts[0], seconds=total))
    return openings
