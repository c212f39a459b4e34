"""MouselabWEB's download with its events unpacked: a row for each event, and an `id` for each page."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.importing.layout import Box, Layout
from cuesearch_modeling.importing.sources import Cell, FoundTrial, Look, one_value
from cuesearch_shared.cells import Cells, Row, raise_problems, word_key
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.notes import tell
from cuesearch_shared.table import NoHeaderError, read_table

_OVER = {"mouseover", "touchover"}
_OUT = {"mouseout", "touchout"}
# The event `events` has two digits. The first says what opens a box: 0 the pointer, 1 a click. The second
# says what closes it: 0 leaving it, 1 or 2 a click, 3 nothing.
_WAYS = re.compile(r"([01])_([0-3])")
# Where version 1 records a box's text, version 2 has nothing, or the milliseconds until the text appears.
_DELAY = re.compile(r"d=(\d{1,9})")
_OTHER_DOWNLOADS = {
    "procdata": "the events of each page are packed into one cell. Download it with its events unpacked",
    "boxname": "this is processed data. Import the raw download, which has a row for each event",
}


@dataclass(frozen=True)
class _Event:
    row: Row
    kind: str
    name: str
    ms: float


def read_pages(
    files: Sequence[Path], layout: Layout, *, participant: str, choice: str, timeouts: bool
) -> list[FoundTrial]:
    """Each participant's pages in the order of their `id`. `participant` and `choice` are columns."""
    tables = [_read(file, [participant, choice]) for file in files]
    pages: dict[tuple[str, int], FoundTrial] = {}
    copies = []
    for cells in tables:
        for (person, page_id), rows in _rows_by_page(cells, participant).items():
            page = FoundTrial(person, f"id {page_id}", rows, one_value(rows, choice))
            first = pages.setdefault((person, page_id), page)
            if first is not page and _record(first) == _record(page):
                copies.append(page_id)
            elif first is not page:
                rows[0].note("id", f"another page has this id, in {first.rows[0].seen_from(rows[0])}")
    raise_problems(tables)
    if copies:
        tell(f"Pages that are in two files count once: id {listed(copies)}.")
    trials, counts = [], Counter[str]()
    for (person, _), page in sorted(pages.items(), key=lambda entry: entry[0][1]):
        counts[person] += 1
        page.number = counts[person]
        trials.append(page)
        if page.choice or (timeouts and any(layout.is_box(row.text("name")) for row in page.rows)):
            _read_events(page, layout)
    raise_problems(tables)
    return trials


def _read(path: Path, columns: Sequence[str]) -> Cells:
    try:
        cells = Cells(read_table(path, ["id", "event", "name", "time"]))
    except NoHeaderError as error:
        for heading, message in _OTHER_DOWNLOADS.items():
            if heading in error.headings:
                raise InputError(Problem(path, message)) from error
        raise
    cells.require(columns)
    cells.raise_problems()
    return cells


def _rows_by_page(cells: Cells, participant: str) -> dict[tuple[str, int], list[Row]]:
    pages: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in cells:
        pages[row.name(participant), row.count("id", required=True) or 0].append(row)
    return pages


def _record(page: FoundTrial) -> list[list[str]]:
    return [[row.text(column) for column in ("event", "name", "time")] for row in page.rows]


def _read_events(page: FoundTrial, layout: Layout) -> None:
    events: list[_Event] = []
    for row in page.rows:
        ms = row.number_in("time", required=True, at_least=0)
        if ms is None:
            return
        if events and ms < events[-1].ms:
            advice = "Were the rows sorted, or is the page here twice?"
            row.note("time", f"earlier than row {events[-1].row.number} of the same page. {advice}")
            return
        events.append(_Event(row, row.text("event").casefold(), row.text("name"), ms))
    _find_looks(page, events, layout)
    if page.choice:
        chosen = word_key(page.choice.text)
        clicks = [each for each in events if "click" in each.kind and word_key(each.name) == chosen]
        answers = clicks or [each for each in events if each.kind == "submit"]
        loaded = next((each.ms for each in events if each.kind == "onload"), 0.0)
        if answers and answers[-1].ms >= loaded:
            page.response_seconds = (answers[-1].ms - loaded) / 1000


def _ways(events: Sequence[_Event]) -> tuple[set[str], set[str]]:
    """The kinds of event that open a box on this page, and those that close one."""
    for event in events:
        if event.kind == "events":
            if ways := _WAYS.fullmatch(event.row.text("value")):
                closing = {"0": _OUT, "1": {"click"}, "2": {"click"}, "3": set()}
                return {"click"} if ways[1] == "1" else _OVER, closing[ways[2]]
            event.row.note("value", f"{quoted(event.row.text('value'))} is no way to open boxes, such as 0_0")
    return _OVER, _OUT


def _find_looks(page: FoundTrial, events: Sequence[_Event], layout: Layout) -> None:
    opening, closing = _ways(events)
    opened: list[tuple[Box, _Event]] = []
    still_open: dict[Box, int] = {}  # the place in `opened`
    closed_ms: dict[int, float] = {}
    for event in events:
        if event.kind not in opening and not layout.is_box(event.name):
            continue
        box = layout.box(event.row, "name", event.name) if event.row.text("name", required=True) else None
        if box is None:
            continue
        if event.kind not in opening | closing | _OVER | _OUT:
            event.row.note("event", f"{quoted(event.kind)} neither opens nor closes a box on this page")
        elif event.kind in closing and box in still_open:
            closed_ms[still_open.pop(box)] = event.ms
        elif event.kind in opening and not (closing and box in still_open):
            still_open[box] = len(opened)
            opened.append((box, event))
    for place, (box, event) in enumerate(opened):
        text = event.row.text("value")
        ms = closed_ms.get(place, events[-1].ms) - event.ms
        delay = _DELAY.fullmatch(text)
        if text and not delay:
            page.display(box, Cell(event.row, "value", text))
        if not delay or ms >= int(delay[1]):
            page.looks.append(Look(box, ms / 1000 if closing else None, Cell(event.row, "name", event.name)))
