"""The migration of an export by cuesearch 0.1.0, whose trials table has whole cues even for a cell board.

Its table of clicks has the cells.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cuesearch_modeling.data.participant import CellOpening
from cuesearch_modeling.data.tables.files import find_exported_table, read_participant_rows
from cuesearch_modeling.data.tables.repeated_rows import TrialRow
from cuesearch_modeling.data.tables.search import completed_cues
from cuesearch_shared.errors import listed
from cuesearch_shared.ids import match_ids
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.tables.cells import TableRow
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import warn

_OPTIONS = {"A": 0, "B": 1}


def with_exported_cells(
    path: Path, trials: Mapping[str, Sequence[TrialRow]], tables: Mapping[str, CueTable]
) -> dict[str, list[TrialRow]]:
    """The trials of those who had a cell board in such an export, with their openings."""
    had_cells = [
        name
        for name, own in trials.items()
        if own[0].trial.row_openings is not None and own[0].row.value("n_cells")
    ]
    if not had_cells:
        return {}
    clicks = _clicks(path, had_cells)
    migrated, lost = {}, []
    for name in had_cells:
        own = [_with_cells(each, clicks[name, each.trial.number], tables[name]) for each in trials[name]]
        if all(own):
            migrated[name] = list(filter(None, own))
        else:
            lost.append(name)
    if lost:
        warn(
            f"Only whole cues are known for {listed(lost)}, who opened single cells: the export's table of "
            "clicks is missing, or does not agree with its trials."
        )
    return migrated


def _clicks(trials: Path, people: Sequence[str]) -> dict[tuple[str | None, int | None], list[TableRow]]:
    clicks: dict[tuple[str | None, int | None], list[TableRow]] = defaultdict(list)
    path = find_exported_table(trials, "clicks")
    rows = list(read_participant_rows(path)) if path else []
    matches = match_ids({row.name("participant") for row in rows}, people)
    for row in sorted(rows, key=lambda row: row.read_count("click") or 0):
        clicks[matches.get(row.name("participant")), row.read_count("trial")].append(row)
    return clicks


def _with_cells(each: TrialRow, clicks: Sequence[TableRow], table: CueTable) -> TrialRow | None:
    """None where the clicks are not those of this trial."""
    cells = [(row.text("side"), column_key(row.text("cue"))) for row in clicks]
    if not all(side in _OPTIONS and cue in table.keys for side, cue in cells):
        return None
    openings = tuple(CellOpening(_OPTIONS[side], table.keys.index(cue)) for side, cue in cells)
    if len(openings) != each.row.read_count("n_cells") or completed_cues(openings, 2) != each.trial.searched:
        return None
    return TrialRow(each.row, replace(each.trial, openings=openings, row_openings=None))
