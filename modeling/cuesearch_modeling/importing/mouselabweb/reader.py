"""MouselabWEB's download with its events unpacked: a row for each event, and an `id` for each page."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from cuesearch_modeling.importing.files import DataFiles
from cuesearch_modeling.importing.layout import BoardNames
from cuesearch_modeling.importing.mouselabweb.events import read_events, split_at_loads
from cuesearch_modeling.importing.mouselabweb.screen import ATTRIBUTE_ORDER, OPTION_ORDER
from cuesearch_modeling.importing.sources import SourceTrial, TableCell, list_trials, trial_wide_cell
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.tables.cells import TableReader, TableRow, raise_problems, word_key
from cuesearch_shared.tables.missing_codes import MissingCodes
from cuesearch_shared.warnings import warn

_EVENT_COLUMNS = ("id", "event", "name", "value", "time")
READ_COLUMNS = (*_EVENT_COLUMNS, *OPTION_ORDER, *ATTRIBUTE_ORDER)
_OTHER_DOWNLOADS = {
    "procdata": "the events of each page are packed into one cell. Download it with its events unpacked",
    "boxname": "this is processed data. Import the raw download, which has a row for each event",
}
_NO_SUBJECT = "anonymous"  # what version 2 writes when the link has no ?subject=


def read_downloads(files: DataFiles, columns: Sequence[str], coded: Collection[str]) -> list[TableReader]:
    """The files' tables, which must have the events and these `columns`. See `DataFiles.read` for `coded`."""
    tables = files.read([*_EVENT_COLUMNS, *columns], coded_columns=coded, repair=with_quotes_escaped)
    for cells in tables:
        for heading, message in _OTHER_DOWNLOADS.items():
            if cells.has_column(heading) and not cells.has_column("time"):
                raise InputError(Problem(cells.table.path, message))
        cells.require_columns([*_EVENT_COLUMNS, *columns])
    raise_problems(tables)
    return tables


def with_quotes_escaped(text: str) -> str:
    """A download as valid CSV. MouselabWEB puts quotes around each cell, and leaves those in a box's text.

    That text is whatever lies between the cells before it and the time.
    """
    header = re.match(r'(?:"[^"\n]*",)*"value","time"(?:,"[^"\n]*")*$', text, re.MULTILINE)
    if not header:
        return text
    headings = next(csv.reader([header[0]]))
    before = headings.index("value")
    after = len(headings) - before - 2
    row = re.compile(
        rf'^((?:"[^"\n]*",){{{before}}}")(.*)(","-?[0-9]+"(?:,"[^"]*"){{{after}}})$', re.MULTILINE
    )

    def escaped(found: re.Match[str]) -> str:
        is_escaped = '"' not in found[2].replace('""', "")
        return found[0] if is_escaped else found[1] + found[2].replace('"', '""') + found[3]

    return row.sub(escaped, text)


def read_pages(
    tables: Sequence[TableReader],
    layout: BoardNames,
    missing: MissingCodes,
    *,
    participant: str,
    choice: str,
    timeouts: bool,
) -> list[SourceTrial]:
    """Each participant's pages in the order of their `id`. `participant` and `choice` are columns.

    With `timeouts`, a page with an opening and no choice timed out.
    """
    pages = _distinct_pages(tables, participant)
    for page in pages:
        page.choice = trial_wide_cell(page.rows, choice)
        has_boxes = any(layout.is_box(row.text("name")) for row in page.rows)
        page.timed_out = timeouts and has_boxes and not page.choice
    raise_problems(tables)
    pages = _without_resubmissions(_without_anonymous(pages, participant, missing))
    counts = Counter[str]()
    for page in pages:
        counts[page.participant] += 1
        page.number = counts[page.participant]
        if page.choice or page.timed_out:
            read_events(page, layout)
            page.timed_out = page.timed_out and bool(page.openings)
    raise_problems(tables)
    if reloaded := [page for page in pages if page.choice and len(split_at_loads(page.rows)) > 1]:
        warn(f"Reloaded in the browser, so with no response time: {list_trials(reloaded)}.")
    _warn_of_repeated_pages([page for page in pages if page.choice])
    return pages


def _distinct_pages(tables: Sequence[TableReader], participant: str) -> list[SourceTrial]:
    """In the order of their `id`, and once each where downloads overlap or were joined."""
    pages: dict[tuple[int, str], SourceTrial] = {}
    copies = []
    for cells in tables:
        for (page_id, person), rows in _rows_by_page(cells, participant).items():
            trial_wide_cell(rows, "submitted", ". Are these two pages with one id?")
            loads = {_event_signatures(load): load for load in split_at_loads(rows)}
            page = SourceTrial(person, f"id {page_id}", [row for load in loads.values() for row in load])
            first = pages.setdefault((page_id, person), page)
            if _event_signatures(first.rows) != _event_signatures(page.rows):
                rows[0].add_problem(
                    "id", f"another page has this id, in {first.rows[0].location_relative_to(rows[0])}"
                )
            elif first is not page or len(page.rows) < len(rows):
                copies.append(page_id)
    raise_problems(tables)
    if copies:
        warn(f"Pages that are in the files twice count once: id {listed(copies)}.")
    return [pages[key] for key in sorted(pages)]


def _rows_by_page(cells: TableReader, participant: str) -> dict[tuple[int, str], list[TableRow]]:
    pages = defaultdict(list)
    for row in cells:
        pages[row.read_count("id", required=True) or 0, row.name(participant)].append(row)
    return pages


def _event_signatures(rows: Sequence[TableRow]) -> tuple[tuple[str, ...], ...]:
    return tuple((row.text("event"), row.text("name"), word_key(row.text("time"))) for row in rows)


def _without_anonymous(pages: list[SourceTrial], column: str, missing: MissingCodes) -> list[SourceTrial]:
    anonymous = [page for page in pages if page.participant.casefold() == _NO_SUBJECT]
    played = [page for page in anonymous if page.choice or page.timed_out]
    if not played or column in missing.real_columns:
        return pages
    if _NO_SUBJECT not in missing.general:
        raise TableCell(played[0].rows[0], column, "").error(
            f"{quoted(_NO_SUBJECT)} is what MouselabWEB calls everybody whose link had no subject, so these "
            "pages may be several people's. Name a column that tells people apart with --participant. If "
            f"they are test runs, leave them out with --missing {_NO_SUBJECT}"
        )
    warn(f"Left out, with no subject: {list_trials(anonymous)}.")
    return [page for page in pages if page.participant.casefold() != _NO_SUBJECT]


def _without_resubmissions(pages: list[SourceTrial]) -> list[SourceTrial]:
    """A second click on the submit button saves the page again, with its events so far under a new `id`."""
    kept, pairs = [], []
    latest: dict[tuple[str, str], SourceTrial] = {}
    for page in pages:
        key = page.participant, page.rows[0].text("expname")
        first = latest.get(key)
        if first and _is_same_submission(first, page):
            if first.choice and page.choice and word_key(first.choice.text) != word_key(page.choice.text):
                raise page.choice.error(
                    f"{page} is {first.name} sent again, with another choice. Delete the rows of the one "
                    "that does not count"
                )
            pairs.append(f"{first.name} and {page.name} of {quoted(page.participant)}")
            if first.choice or not page.choice:
                continue
            first.timed_out = False
        kept.append(page)
        if page.choice or page.timed_out:
            latest[key] = page
    if pairs:
        more = f"; and {len(pairs) - 20:,} more" if len(pairs) > 20 else ""
        warn(
            f"Each of these is one page that was sent twice, and counts once: {'; '.join(pairs[:20])}{more}."
        )
    return kept


def _is_same_submission(first: SourceTrial, second: SourceTrial) -> bool:
    """Whether one page has all events of the other, to the millisecond. Two may be saved out of order."""
    return all(
        one == other
        for one, other in zip(_event_signatures(first.rows), _event_signatures(second.rows), strict=False)
    )


def _warn_of_repeated_pages(pages: Sequence[SourceTrial]) -> None:
    """Where pages are answered once as a rule, a repeat may come from the browser's Back button."""
    seen, repeats = set(), []
    for page in pages:
        key = page.participant, page.rows[0].text("expname")
        if key in seen:
            repeats.append(page)
        seen.add(key)
    if repeats and 2 * len(repeats) < len(seen):
        warn(
            f"These pages were answered before, and count as further trials: {list_trials(repeats)}. "
            "If the person went back in the browser, delete their rows."
        )
