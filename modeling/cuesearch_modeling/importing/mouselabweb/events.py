"""The openings and the response time of one MouselabWEB page, from its events.

The rules follow MouselabWEB's scripts `mlweb.js` (version 1) and `mlweb20.js` (version 2). They record a box
with a delay differently. Version 2 writes the delay beside the opening. Version 1 subtracts it from the time
of the next event, which may then be earlier than the opening, or negative.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cuesearch_modeling.importing.board_names import BoardNames, Box
from cuesearch_modeling.importing.sources import SourceOpening, SourceTrial, TableCell
from cuesearch_shared.errors import quoted
from cuesearch_shared.tables.cells import TableRow, word_key

_POINTER_OVER = frozenset({"mouseover", "touchover"})
_POINTER_OUT = frozenset({"mouseout", "touchout"})
_CLICK = frozenset({"click"})
# The event `events` has two digits: what opens a box, and what closes it.
_OPENED_BY = {"0": _POINTER_OVER, "1": _CLICK}
_CLOSED_BY = {"0": _POINTER_OUT, "1": _CLICK, "2": _CLICK, "3": frozenset[str]()}
# Version 2 has this where version 1 has the box's text: the milliseconds until the text appears.
_DELAY = re.compile(r"d=(\d{1,9})")


@dataclass(frozen=True)
class _PageEvent:
    """One row of a page. `kind` is its column `event` in lower case, and `ms` its time."""

    row: TableRow
    kind: str
    name: str
    value: str
    ms: float


@dataclass
class _PageOpening:
    """A box, the event that opened it, and the time at which it closed, if it did."""

    box: Box
    event: _PageEvent
    closed_ms: float | None = None


def split_at_loads(rows: Sequence[TableRow]) -> list[list[TableRow]]:
    """Return a page's rows for each time that it was loaded. A browser may keep the events over a reload."""
    loads: list[list[TableRow]] = [[]]
    has_loaded = False
    for row in rows:
        if row.text("event").casefold() == "onload":
            if has_loaded:
                loads.append([])
            has_loaded = True
        loads[-1].append(row)
    return loads


def read_events(page: SourceTrial, board: BoardNames) -> None:
    """Fill in the page's openings, the boxes' text and the response time."""
    loads = split_at_loads(page.rows)
    for rows in loads:
        _read_load(rows, page, board)
    if len(loads) > 1:
        page.response_seconds = None  # the clock began anew


def _read_load(rows: Sequence[TableRow], page: SourceTrial, board: BoardNames) -> None:
    """Add what happened after one loading of a page. A faulty time adds a problem and nothing else."""
    events = []
    for row in rows:
        ms = row.read_number("time", required=True)
        if ms is None:
            return
        events.append(_PageEvent(row, row.text("event").casefold(), row.text("name"), row.text("value"), ms))
    opened_by, closed_by = _opening_and_closing_kinds(events)
    if not _check_order(events, opened_by):
        return
    last_ms = max(event.ms for event in events)
    for opening in _find_openings(events, board, opened_by, closed_by):
        event = opening.event
        delay = _DELAY.fullmatch(event.value)
        if event.value and not delay:
            page.add_displayed_text(opening.box, TableCell(event.row, "value", event.value))
        closed_ms = last_ms if opening.closed_ms is None else opening.closed_ms
        delay_ms = int(delay[1]) if delay else 0
        visible_ms = closed_ms - event.ms - delay_ms
        if visible_ms >= 0:  # otherwise the box closed before its text appeared
            boxes_can_close = bool(closed_by)
            seconds = visible_ms / 1000 if boxes_can_close else None
            source = TableCell(event.row, "name", event.name)
            page.openings.append(SourceOpening(opening.box, seconds, source))
    if page.choice:
        page.response_seconds = _response_seconds(events, page.choice.text)


def _opening_and_closing_kinds(events: Sequence[_PageEvent]) -> tuple[Collection[str], Collection[str]]:
    """Return the kinds of event that open a box on this page, and the kinds that close it.

    The second is empty where boxes never close. The page states both in an event of the kind `events`.
    Without one, boxes follow the pointer; a faulty one adds a problem.
    """
    for event in events:
        if event.kind == "events":
            opens, _, closes = event.value.partition("_")
            if opens in _OPENED_BY and closes in _CLOSED_BY:
                return _OPENED_BY[opens], _CLOSED_BY[closes]
            event.row.add_problem("value", f"{quoted(event.value)} is no way to open boxes, such as 0_0")
    return _POINTER_OVER, _POINTER_OUT


def _check_order(events: Sequence[_PageEvent], opened_by: Collection[str]) -> bool:
    """Return whether the events' times are in order, and add a problem if not.

    The event after an opening of version 1 may be early, since that version subtracts the box's delay.
    """
    latest = events[0]
    for previous, event in pairwise(events):
        may_be_early = previous.kind in opened_by and not _DELAY.fullmatch(previous.value)
        if event.ms >= latest.ms:
            latest = event
        elif not may_be_early:
            advice = "Were the rows sorted? Import the download as it came"
            event.row.add_problem("time", f"earlier than row {latest.row.number} of the same page. {advice}")
            return False
    return True


def _find_openings(
    events: Sequence[_PageEvent], board: BoardNames, opened_by: Collection[str], closed_by: Collection[str]
) -> list[_PageOpening]:
    """Pair each event that opens a box with the one that closes it."""
    expected_kinds = {*opened_by, *closed_by, *_POINTER_OVER, *_POINTER_OUT}
    openings = []
    still_open: dict[Box, _PageOpening] = {}
    for event in events:
        concerns_box = event.kind in opened_by or board.is_box(event.name)
        if not concerns_box or not event.row.text("name", required=True):
            continue
        box = board.read_box(event.row, "name", event.name)
        if box is None:
            continue
        if event.kind not in expected_kinds:
            message = f"{quoted(event.kind)} neither opens nor closes a box on this page"
            event.row.add_problem("event", message)
        elif event.kind in closed_by and box in still_open:
            still_open.pop(box).closed_ms = event.ms
        # Where boxes never close, a return to one is an opening too.
        elif event.kind in opened_by and (box not in still_open or not closed_by):
            still_open[box] = _PageOpening(box, event)
            openings.append(still_open[box])
    return openings


def _response_seconds(events: Sequence[_PageEvent], choice: str) -> float | None:
    """Return the time from loading to the last click on the chosen option or, without one, to submitting."""
    clicks = [event for event in events if "click" in event.kind and word_key(event.name) == word_key(choice)]
    responses = clicks or [event for event in events if event.kind == "submit"]
    loaded_ms = next((event.ms for event in events if event.kind == "onload"), 0.0)
    if not responses or responses[-1].ms < loaded_ms:
        return None
    return (responses[-1].ms - loaded_ms) / 1000
