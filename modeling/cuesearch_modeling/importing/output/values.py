"""What was on the board in each trial: from a table of items, the trial's own rows, or the boxes' text."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from cuesearch_modeling.importing.layout import BoardNames
from cuesearch_modeling.importing.output.contradictions import report_contradictions
from cuesearch_modeling.importing.output.displayed import displayed_values, opened_values
from cuesearch_modeling.importing.sources import SourceTrial, TableCell, source_tables, trial_wide_cell
from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import (
    BY_TRIAL_PREFIXES,
    LETTERS,
    read_boards,
    require_value_columns,
)
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.tables.cells import TableReader, TableRow, raise_problems, word_key
from cuesearch_shared.tables.table import Table, read_table

_UNKNOWN_ITEMS_NAMED = 20  # finding the closest name takes a pass over all items
_NAMES = [f"name_{letter}" for letter in LETTERS]


@dataclass(frozen=True)
class TrialItem:
    """One trial's item, and its row in the table of items if there is one."""

    item: Item
    item_row: TableRow | None

    @property
    def correct(self) -> TableCell | None:
        """The cell of that row which names the right option."""
        return trial_wide_cell([self.item_row], "correct") if self.item_row else None


def read_trial_items(
    trials: Sequence[SourceTrial],
    layout: BoardNames,
    items: Path | None,
    column: str,
    recoded: Collection[str],
) -> list[TrialItem]:
    """Each trial's values. `column` names its item. The data may show the cues `recoded` in another form."""
    tables = source_tables(trials)
    for cells in tables if items else []:
        cells.require_columns([column])
    raise_problems(tables)
    named = [trial_wide_cell(trial.rows, column) for trial in trials]
    names = [cell.row.name(column) if cell else "" for cell in named]
    keys, own_columns = layout.cues.keys, board_columns(tables, layout.cues)
    in_rows = [_trial_cells(trial.rows, own_columns) for trial in trials]
    item_rows: Sequence[TableRow | None] = [None] * len(trials)
    if items:
        tables.append(TableReader(read_table(items, ["item"], limits.MAX_TABLE_ROWS)))
        item_rows = rows = _item_rows(trials, names, column, tables[-1], layout.cues)
        item_columns = board_columns(tables[-1:], layout.cues)
        found = [_trial_cells([row], item_columns) for row in rows]
        names = [row.name("item") for row in rows]
        other_sources = [in_rows, opened_values(trials, layout)]
    elif any(cells.has_column(f"a_{key}") for cells in tables for key in keys):
        for cells in tables:
            require_value_columns(cells, [layout.cues])
        found, other_sources = in_rows, [opened_values(trials, layout)]
    elif any(trial.displayed for trial in trials):
        found, other_sources = displayed_values(trials, names, layout), [in_rows]
    else:
        wanted = f"the columns item, a_{keys[0]}, b_{keys[0]} and so on"
        message = f"the options' values are not in this file. Give --items a table with {wanted}"
        raise InputError(Problem(tables[0].table.path, message))
    raise_problems(tables)
    for also in other_sources:
        report_contradictions(found, also, layout.cues, recoded)
    found = [_fill_gaps(cells, own) for cells, own in zip(found, in_rows, strict=True)]
    raise_problems(tables)
    boards = _parse_items(trials, found, layout.cues)
    raise_problems(tables)
    return [
        TrialItem(replace(board, name=name), row)
        for name, board, row in zip(names, boards, item_rows, strict=True)
    ]


def board_columns(tables: Sequence[TableReader], cues: CueTable) -> list[str]:
    """The columns of values, weights, costs and names that these tables have."""
    columns = {f"{start}_{key}": start for start in (*LETTERS, *BY_TRIAL_PREFIXES) for key in cues.keys}
    present = [column for column in (*columns, *_NAMES) if any(cells.has_column(column) for cells in tables)]
    if any(columns.get(column) == "weight" for column in present):
        for cells in tables:
            cells.require_columns([f"weight_{key}" for key in cues.keys])
    return present


def _fill_gaps(cells: Mapping[str, TableCell], own: Mapping[str, TableCell]) -> dict[str, TableCell]:
    """A trial's own weights, costs and names fill what its item leaves empty."""
    filled = dict(cells)
    for column, cell in own.items():
        if column.partition("_")[0] not in LETTERS and not (column in cells and cells[column].text):
            filled[column] = cell
    return filled


def _trial_cells(rows: Sequence[TableRow], columns: Sequence[str]) -> dict[str, TableCell]:
    return {column: trial_wide_cell(rows, column) or TableCell(rows[0], column, "") for column in columns}


def _item_rows(
    trials: Sequence[SourceTrial], names: Sequence[str], column: str, items: TableReader, cues: CueTable
) -> list[TableRow]:
    """Each trial's row in the table of items."""
    require_value_columns(items, [cues])
    items.refuse_misspelt_columns(["correct"])
    if not items.table.rows:
        items.add_problem("the table has no items")
    by_name: dict[str, TableRow] = {}
    for row in items:
        name = row.name("item")
        if by_name.setdefault(word_key(name), row) is not row and name:
            row.add_problem("item", f"{quoted(name)} appears twice")
    items.raise_problems()
    unknown: dict[str, SourceTrial] = {}
    for trial, name in zip(trials, names, strict=True):
        if word_key(name) not in by_name:
            unknown.setdefault(name, trial)
    for name, trial in islice(unknown.items(), _UNKNOWN_ITEMS_NAMED):
        advice = did_you_mean(word_key(name), by_name)
        fault = f"{quoted(name)} is no item in {items.table.path.name}. {advice}"
        trial.rows[0].add_problem(column, fault if name else f"{trial} names no item")
    raise_problems(source_tables(trials))
    return [by_name[word_key(name)] for name in names]


def _parse_items(
    trials: Sequence[SourceTrial], found: Sequence[Mapping[str, TableCell]], cues: CueTable
) -> list[Item]:
    """The values go through the reader of trials tables, and its faults back to where each value stood."""
    columns = list(found[0])
    texts = [("", *(cells[column].text for column in columns)) for cells in found]
    first: dict[tuple[str, ...], int] = {}
    for place, each in enumerate(texts):
        first.setdefault(each, place)
    headings = {column: place for place, column in enumerate(["item", *columns])}
    separators = {cell.row.reader.table.separator for cells in found for cell in cells.values()}
    # A box's text was written for the screen, whatever the file's separator suggests about its numbers.
    is_from_text = any(cell.column != column for column, cell in found[0].items())
    separator = separators.pop() if len(separators) == 1 and not is_from_text else ""
    table = TableReader(
        Table(Path(), 0, headings, [(place, each) for each, place in first.items()], separator)
    )
    boards: list[Item] = []
    with suppress(InputError):  # there are too many faults to go on
        distinct = dict(zip(first, read_boards(list(table), cues), strict=True))
        boards = [distinct[each] for each in texts]
    for problem in table.problems:
        cell = found[problem.row or 0][problem.column or columns[0]]
        advice = "" if cell.column in columns else ". Or give the values with --items"
        cell.add_problem(problem.message + advice)
    shapes: dict[str, tuple[int, bool]] = {}
    for trial, board, cells in zip(trials, boards, found, strict=False):
        shape = len(board.options), board.weights is None
        if shapes.setdefault(trial.participant, shape) != shape:
            cells[columns[0]].add_problem(
                f"all trials of {quoted(trial.participant)} need as many options, and weights if one has"
            )
    return boards
