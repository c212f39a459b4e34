"""What was on the board in each trial: from a table of items, the trial's rows, or the boxes' text.

The first of those three that has values counts, and the others must not contradict it.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

from msgspec import structs

from cuesearch_modeling.importing.board_names import BoardNames
from cuesearch_modeling.importing.output.contradictions import report_contradictions
from cuesearch_modeling.importing.output.displayed import displayed_values, opened_values
from cuesearch_modeling.importing.sources import (
    SourceTrial,
    TableCell,
    source_tables,
    trial_wide_cell,
    trial_wide_cell_or_empty,
)
from cuesearch_shared.errors import CuesearchError, InputError, Problem, did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import (
    BY_TRIAL_PREFIXES,
    LETTERS,
    read_boards,
    require_value_columns,
)
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.tables.cells import TableReader, TableRow, raise_problems, word_key
from cuesearch_shared.tables.table import NoHeaderError, Table, read_lookup_table

_MAX_UNKNOWN_ITEMS_NAMED = 20  # finding the closest name takes a pass over all items
_NAME_COLUMNS = [f"name_{letter}" for letter in LETTERS]

type _ItemCells = Mapping[str, TableCell]  # one trial's values, weights, costs and names, by their column


@dataclass(frozen=True)
class TrialItem:
    """One trial's item, and its row in the table of items if there is one."""

    item: Item
    item_row: TableRow | None

    @property
    def correct(self) -> TableCell | None:
        """The cell of that row which names the right option."""
        return trial_wide_cell([self.item_row], "correct") if self.item_row else None


@dataclass(frozen=True)
class ItemsTable:
    """The user's table of items, and those of its former headings that `--rename` has changed."""

    table: Table
    old_headings: Collection[str]

    @classmethod
    def read(cls, path: Path, item_column: str, renamed: Mapping[str, str], cue_table: CueTable) -> Self:
        """Read the table, and rename the columns that become values, weights or costs which it lacks.

        Any other new name is meant for the data, whose `correct`, say, need not mean what the items' does.
        """
        table = _read_items_table(path, item_column)
        lacking = set(_cue_columns(cue_table)) - set(table.columns)
        names = {old: new for old, new in renamed.items() if old in table.columns and new in lacking}
        columns: dict[str, int] = {}
        for column, index in table.columns.items():
            name = names.get(column, column)
            if columns.setdefault(name, index) != index:
                raise CuesearchError(f"With --rename, {path} has two columns {quoted(name)}.")
        return cls(replace(table, columns=columns), list(names))


def read_trial_items(
    trials: Sequence[SourceTrial],
    board: BoardNames,
    items_table: ItemsTable | None,
    item_column: str,
    recoded: Collection[str],
    *,
    values_by_place: bool,
) -> list[TrialItem]:
    """Return each trial's item, which `item_column` names.

    Its values come from the table of items, or else from the trial's rows, or else from the boxes' text. The
    other sources must not contradict them, but may show the `recoded` cues in any form. With
    `values_by_place`, the letters in the headings of the trials' own columns stand for places on the screen.
    """
    cue_table = board.cue_table
    readers = source_tables(trials)
    if items_table:
        for reader in readers:
            reader.require_columns([item_column])
    raise_problems(readers)
    name_cells = [trial_wide_cell(trial.rows, item_column) for trial in trials]
    names = [cell.row.name(item_column) if cell else "" for cell in name_cells]
    data_columns = present_item_columns(readers, cue_table)
    cells_in_rows = [_item_cells(trial.rows, data_columns) for trial in trials]
    if values_by_place:
        cells_in_rows = list(map(_by_option, trials, cells_in_rows))

    item_rows: Sequence[TableRow | None] = [None] * len(trials)
    if items_table:
        items_reader = TableReader(items_table.table)
        readers.append(items_reader)
        item_rows = rows = _find_item_rows(trials, names, item_column, items_reader, cue_table)
        table_columns = present_item_columns([items_reader], cue_table)
        stated_cells = [_item_cells([row], table_columns) for row in rows]
        names = [row.name("item") for row in rows]
        other_sources = [cells_in_rows, opened_values(trials, board)]
    elif any(reader.has_column(f"a_{key}") for reader in readers for key in cue_table.keys):
        for reader in readers:
            require_value_columns(reader, [cue_table])
        stated_cells = cells_in_rows
        other_sources = [opened_values(trials, board)]
    elif any(trial.displayed for trial in trials):
        stated_cells = displayed_values(trials, names, board)
        other_sources = [cells_in_rows]
    else:
        cue = cue_table.keys[0]
        message = (
            f"found no columns with the options' values, which are called a_{cue}, b_{cue} and so on. If the "
            f"file has them under other names, change its headings or add --rename OLD=a_{cue} for each. "
            "For headings that follow a pattern, write CUE for the cue's name: --rename left_CUE=a_CUE. "
            "Otherwise give --items a table with these columns and the column item"
        )
        raise InputError(Problem(readers[0].table.path, message))
    raise_problems(readers)

    for shown in other_sources:
        report_contradictions(stated_cells, shown, cue_table, recoded)
    raise_problems(readers)
    cells_by_trial = [
        _fill_gaps(cells, row_cells) for cells, row_cells in zip(stated_cells, cells_in_rows, strict=True)
    ]
    items = _parse_items(cells_by_trial, cue_table)
    _refuse_partial_weights(trials, items, cells_by_trial)
    raise_problems(readers)
    return [
        TrialItem(structs.replace(item, name=name), row)
        for name, item, row in zip(names, items, item_rows, strict=True)
    ]


def _read_items_table(path: Path, item_column: str) -> Table:
    """Read the table of items, whose names stand under `item` or under their heading in the data."""
    try:
        return read_lookup_table(path, "item")
    except NoHeaderError as error:
        try:
            table = read_lookup_table(path, item_column)
        except NoHeaderError:
            raise error from None
    columns = {"item" if column == item_column else column: index for column, index in table.columns.items()}
    return replace(table, columns=columns)


def present_item_columns(readers: Sequence[TableReader], cue_table: CueTable) -> list[str]:
    """Return the columns of values, weights, costs and names that any of these tables has.

    Where one cue has a column of weights, every cue needs one.
    """
    present = [
        column
        for column in (*_cue_columns(cue_table), *_NAME_COLUMNS)
        if any(reader.has_column(column) for reader in readers)
    ]
    weight_columns = [f"weight_{key}" for key in cue_table.keys]
    if any(column in present for column in weight_columns):
        for reader in readers:
            reader.require_columns(weight_columns)
    return present


def _cue_columns(cue_table: CueTable) -> list[str]:
    """Return every heading that a value, a weight or a cost may have."""
    return [f"{prefix}_{key}" for prefix in (*LETTERS, *BY_TRIAL_PREFIXES) for key in cue_table.keys]


def _item_cells(rows: Sequence[TableRow], columns: Sequence[str]) -> dict[str, TableCell]:
    return {column: trial_wide_cell_or_empty(rows, column) for column in columns}


def _by_option(trial: SourceTrial, by_place: _ItemCells) -> dict[str, TableCell]:
    """Return a trial's values and names under their options' letters, given them under their places'."""
    places = {LETTERS[option]: LETTERS[place] for place, option in enumerate(trial.option_order)}

    def source_column(column: str) -> str:
        prefix, _, rest = column.partition("_")
        return (
            f"name_{places.get(rest, rest)}" if prefix == "name" else f"{places.get(prefix, prefix)}_{rest}"
        )

    return {column: trial_wide_cell_or_empty(trial.rows, source_column(column)) for column in by_place}


def _fill_gaps(stated: _ItemCells, in_rows: _ItemCells) -> _ItemCells:
    """Return an item's cells, with the weights, costs and names of the trial's rows where it has none."""
    filled = dict(stated)
    for column, cell in in_rows.items():
        is_value = column.partition("_")[0] in LETTERS
        is_stated = column in stated and stated[column].text
        if not is_value and not is_stated:
            filled[column] = cell
    return filled


def _find_item_rows(
    trials: Sequence[SourceTrial],
    names: Sequence[str],
    item_column: str,
    items_reader: TableReader,
    cue_table: CueTable,
) -> list[TableRow]:
    """Return each trial's row in the table of items. `names` has each trial's name for its item."""
    if not any(items_reader.has_column(f"a_{key}") for key in cue_table.keys):
        items_reader.add_problem(
            "if the options' values stand under other headings, say so, as in --rename left_CUE=a_CUE "
            "--rename right_CUE=b_CUE. CUE stands for each cue's name"
        )
    require_value_columns(items_reader, [cue_table])
    items_reader.refuse_misspelt_columns(["correct"])
    if not items_reader.table.rows:
        items_reader.add_problem("the table has no items")
    rows_by_name: dict[str, TableRow] = {}
    for row in items_reader:
        name = row.name("item")
        if rows_by_name.setdefault(word_key(name), row) is not row and name:
            row.add_problem("item", f"{quoted(name)} appears twice")
    items_reader.raise_problems()
    first_trial_by_unknown_name: dict[str, SourceTrial] = {}
    for trial, name in zip(trials, names, strict=True):
        if word_key(name) not in rows_by_name:
            first_trial_by_unknown_name.setdefault(name, trial)
    for name, trial in islice(first_trial_by_unknown_name.items(), _MAX_UNKNOWN_ITEMS_NAMED):
        if name:
            advice = did_you_mean(word_key(name), rows_by_name)
            message = f"{quoted(name)} is no item in {items_reader.table.path.name}. {advice}"
        else:
            message = f"{trial} names no item. If the row is no trial, select the trials with --only"
        trial.rows[0].add_problem(item_column, message)
    raise_problems(source_tables(trials))
    return [rows_by_name[word_key(name)] for name in names]


def _parse_items(cells_by_trial: Sequence[_ItemCells], cue_table: CueTable) -> list[Item]:
    """Return each trial's item, or none at all where there are too many faults to go on.

    The texts are put in a table in memory and read as a trials table's are. It has a row for each distinct
    item, whose number is the index of the first trial with it, so that faults lead back to their sources.
    """
    columns = list(cells_by_trial[0])
    headings = {column: index for index, column in enumerate(["item", *columns])}
    # Each row begins with an empty cell for the column `item`.
    texts_by_trial = [("", *(cells[column].text for column in columns)) for cells in cells_by_trial]
    first_indexes: dict[tuple[str, ...], int] = {}
    for index, texts in enumerate(texts_by_trial):
        first_indexes.setdefault(texts, index)
    rows: list[tuple[int, Sequence[str]]] = [(index, texts) for texts, index in first_indexes.items()]
    reader = TableReader(Table(Path(), 0, headings, rows, _common_separator(cells_by_trial)))
    items: list[Item] = []
    with suppress(InputError):
        items_by_texts = dict(zip(first_indexes, read_boards(list(reader), cue_table), strict=True))
        items = [items_by_texts[texts] for texts in texts_by_trial]
    for problem in reader.problems:
        trial_index = problem.row or 0
        cell = cells_by_trial[trial_index][problem.column or columns[0]]
        is_from_box = cell.column not in columns
        advice = ". Or give the values with --items" if is_from_box else ""
        cell.add_problem(problem.message + advice)
    return items


def _common_separator(cells_by_trial: Sequence[_ItemCells]) -> str:
    """Return the separator of the files with these cells, which hints at their decimal mark, or else ""."""
    # A box's text was written for the screen, whatever the file's separator suggests about its numbers.
    # Such a cell stands under a name like a_price, and comes from a column with another name.
    is_from_boxes = any(cell.column not in cells_by_trial[0] for cell in cells_by_trial[0].values())
    separators = {cell.row.reader.table.separator for cells in cells_by_trial for cell in cells.values()}
    return separators.pop() if len(separators) == 1 and not is_from_boxes else ""


def _refuse_partial_weights(
    trials: Sequence[SourceTrial], items: Sequence[Item], cells_by_trial: Sequence[_ItemCells]
) -> None:
    """Add a problem for a trial that differs from a person's first in whether it has weights."""
    first_column = next(iter(cells_by_trial[0]))
    first_has_weights: dict[str, bool] = {}
    for trial, item, cells in zip(trials, items, cells_by_trial, strict=False):  # `items` may be empty
        has_weights = item.weights is not None
        if first_has_weights.setdefault(trial.participant, has_weights) != has_weights:
            cells[first_column].add_problem(
                f"all trials of {quoted(trial.participant)} need weights, since one has them"
            )
