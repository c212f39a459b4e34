"""What was on the board in each trial: from a table of items, the trial's own rows, or the boxes' text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from msgspec.structs import replace

from cuesearch_modeling.importing.displayed import displayed_values, opened_values
from cuesearch_modeling.importing.layout import Layout
from cuesearch_modeling.importing.sources import Cell, FoundTrial, one_value
from cuesearch_shared import limits
from cuesearch_shared.cells import Cells, Row, raise_problems, word_key
from cuesearch_shared.cue_table import CueTable
from cuesearch_shared.errors import InputError, Problem, did_you_mean, listed, quoted
from cuesearch_shared.item_columns import BY_TRIAL, LETTERS, read_boards, require_value_columns
from cuesearch_shared.names import likeness
from cuesearch_shared.notes import tell
from cuesearch_shared.numerals import plain_digits
from cuesearch_shared.protocol import Item
from cuesearch_shared.table import Table, read_table

_NAMES = [f"name_{letter}" for letter in LETTERS]


@dataclass(frozen=True)
class Values:
    """One trial's item, and the cell that has its right answer or says whether the choice was right."""

    item: Item
    correct: Cell | None


def values_of(trials: Sequence[FoundTrial], layout: Layout, items: Path | None, column: str) -> list[Values]:
    """`column` names each trial's item."""
    tables = list(dict.fromkeys(trial.rows[0].owner for trial in trials))
    for cells in tables if items else []:
        cells.require([column])
    raise_problems(tables)
    named = [one_value(trial.rows, column) for trial in trials]
    names = [cell.row.name(column) if cell else "" for cell in named]
    keys, own_columns = layout.cues.keys, _board_columns(tables, layout.cues)
    in_rows = [_cells_in(trial.rows, own_columns) for trial in trials]
    if items:
        tables.append(Cells(read_table(items, ["item"], limits.MAX_TABLE_ROWS)))
        found = _from_items(trials, names, column, tables[-1], layout.cues)
        spelt = {word_key(row.name("item")): row.name("item") for row in tables[-1]}
        names = [spelt.get(word_key(name), name) for name in names]
        other_sources = [in_rows, opened_values(trials, layout)]
    elif any(cells.has(f"a_{key}") for cells in tables for key in keys):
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
        _note_contradictions(found, also)
    found = [_filled_in(cells, own) for cells, own in zip(found, in_rows, strict=True)]
    raise_problems(tables)
    boards = _boards(trials, found, layout.cues)
    values = [
        Values(replace(board, name=name), cells.get("correct") or one_value(trial.rows, "correct"))
        for trial, name, board, cells in zip(trials, names, boards, found, strict=False)
    ]
    raise_problems(tables)
    return values


def _board_columns(tables: Sequence[Cells], cues: CueTable) -> list[str]:
    """Those of values, weights, costs and names that these tables have."""
    columns = {f"{start}_{key}": start for start in (*LETTERS, *BY_TRIAL) for key in cues.keys}
    present = [column for column in (*columns, *_NAMES) if any(cells.has(column) for cells in tables)]
    if any(columns.get(column) == "weight" for column in present):
        for cells in tables:
            cells.require([f"weight_{key}" for key in cues.keys])
    return present


def _filled_in(cells: Mapping[str, Cell], own: Mapping[str, Cell]) -> dict[str, Cell]:
    """A trial's own weights, costs and names fill what its item leaves empty."""
    filled = dict(cells)
    for column, cell in own.items():
        if column.partition("_")[0] not in LETTERS and not (column in cells and cells[column].text):
            filled[column] = cell
    return filled


def _note_contradictions(found: Sequence[Mapping[str, Cell]], also: Sequence[Mapping[str, Cell]]) -> None:
    """Where a trial has a value from two sources. A cue that one of them has recoded cannot be compared."""
    by_cue: dict[str, list[tuple[Cell, Cell]]] = defaultdict(list)
    for cells, others in zip(found, also, strict=True):
        for column, other in others.items():
            if other.text and column in cells and cells[column].text:
                start, _, cue = column.partition("_")
                by_cue[cue if start in LETTERS else column].append((cells[column], other))
    recoded = []
    for cue, pairs in by_cue.items():
        known = {likeness(cell.text) for cell, _ in pairs}
        differing = [(cell, other) for cell, other in pairs if not _stands_for(other.text, cell.text)]
        foreign = sum(likeness(other.text) not in known for _, other in differing)
        if 2 * foreign > len(pairs) and not cue.startswith(BY_TRIAL):
            recoded.append(cue)
        elif differing:
            cell, other = differing[0]
            other.note(
                f"{quoted(other.text)} differs from {cell.column}, {quoted(cell.text)}, in "
                f"{cell.row.seen_from(other.row)}. Did the options change places, or is it another item?"
            )
    if recoded:
        tell(
            f"The data show other values of {listed(recoded)} than the items, which count. "
            "Check that the one is a recoding of the other."
        )


def _stands_for(shown: str, stated: str) -> bool:
    """Also rounded, or with marks between the thousands."""
    if likeness(shown) == likeness(stated):
        return True
    for decimal_mark in ".,":
        with suppress(ArithmeticError, ValueError):
            number = Decimal(plain_digits(shown, decimal_mark))
            rounding = Decimal("0.5").scaleb(int(number.as_tuple().exponent))
            if abs(number - Decimal(likeness(stated))) <= rounding:
                return True
    return False


def _cells_in(rows: Sequence[Row], columns: Sequence[str]) -> dict[str, Cell]:
    return {column: one_value(rows, column) or Cell(rows[0], column, "") for column in columns}


def _from_items(
    trials: Sequence[FoundTrial], names: Sequence[str], column: str, items: Cells, cues: CueTable
) -> list[dict[str, Cell]]:
    require_value_columns(items, [cues])
    columns = _board_columns([items], cues)
    items.refuse_misspelt(["correct"])
    if unused := [each for each in items.table.columns if each not in ("item", "correct", *columns)]:
        tell(f"These columns of {items.table.path.name} stay behind: {listed(unused)}.")
    if not items.table.rows:
        items.note("the table has no items")
    by_name: dict[str, dict[str, Cell]] = {}
    for row in items:
        name = row.name("item")
        if name and word_key(name) in by_name:
            row.note("item", f"{quoted(name)} appears twice")
        given = [*columns, "correct"] if row.value("correct") else columns
        by_name[word_key(name)] = _cells_in([row], given)
    items.raise_problems()
    unknown = {
        name: t for t, name in zip(trials[::-1], names[::-1], strict=True) if word_key(name) not in by_name
    }
    for name, trial in reversed(unknown.items()):
        advice = did_you_mean(word_key(name), by_name)
        fault = f"{quoted(name)} is no item in {items.table.path.name}. {advice}"
        trial.rows[0].note(column, fault if name else f"{trial} names no item")
    return [by_name.get(word_key(name), {}) for name in names]


def _boards(trials: Sequence[FoundTrial], found: Sequence[Mapping[str, Cell]], cues: CueTable) -> list[Item]:
    """The values go through the reader of trials tables, and its faults back to where each value stood."""
    columns = [column for column in found[0] if column != "correct"]
    texts = [("", *(cells[column].text for column in columns)) for cells in found]
    first: dict[tuple[str, ...], int] = {}
    for place, each in enumerate(texts):
        first.setdefault(each, place)
    headings = {column: place for place, column in enumerate(["item", *columns])}
    table = Cells(Table(Path(), 0, headings, [(place, each) for each, place in first.items()]))
    boards: list[Item] = []
    with suppress(InputError):  # there are too many faults to go on
        distinct = dict(zip(first, read_boards(list(table), cues), strict=True))
        boards = [distinct[each] for each in texts]
    for problem in table.problems:
        cell = found[problem.row or 0][problem.column or columns[0]]
        advice = "" if cell.column in columns else ". Or give the values with --items"
        cell.note(problem.message + advice)
    shapes: dict[str, tuple[int, bool]] = {}
    for trial, board, cells in zip(trials, boards, found, strict=False):
        shape = len(board.options), board.weights is None
        if shapes.setdefault(trial.participant, shape) != shape:
            cells[columns[0]].note(
                f"all trials of {quoted(trial.participant)} need as many options, and weights if one has"
            )
    return boards
