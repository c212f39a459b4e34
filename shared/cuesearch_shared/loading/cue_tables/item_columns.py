"""What tables of items and of trials share.

Columns:
    a_<cue>, b_<cue>: up to `h_<cue>`, each option's values. Binary ones may be 1/0, Yes/No, +/− or the cue's
        labels.
    correct: A to H. A preference task has none.
    item, name_a, picture_a: the item's name, and each option's name and picture.
    weight_<cue>, cost_<cue>: this trial's, in place of the cue's.
"""

from collections.abc import Iterable, Sequence

from cuesearch_shared import limits
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CUE_COLUMNS, CueTable
from cuesearch_shared.protocol.schema import OPTIONS, Item, Side
from cuesearch_shared.tables.cells import SIDE_WORDS, TableReader, TableRow
from cuesearch_shared.warnings import warn

LETTERS = tuple(SIDE_WORDS)
BY_TRIAL_PREFIXES = ("weight", "cost")


def option_letters(cells: TableReader, table: CueTable) -> tuple[str, ...]:
    """The options that a table has columns for: all letters up to the last that is in use."""
    count = limits.MIN_OPTIONS
    for place, letter in enumerate(LETTERS, start=1):
        if any(cells.has_column(f"{letter}_{key}") for key in table.keys):
            count = max(count, place)
    return LETTERS[:count]


def require_value_columns(
    cells: TableReader, tables: Iterable[CueTable], unused: Iterable[CueTable] = ()
) -> None:
    """Check that a table has every option's values for these cues and no others.

    It may have columns for the `unused` sets of cues, or not.
    """
    needed: list[str] = []
    keys = {key for table in unused for key in table.keys}
    for table in tables:
        keys.update(table.keys)
        needed += [f"{letter}_{key}" for letter in option_letters(cells, table) for key in table.keys]
        if any(cells.has_column(f"weight_{key}") for key in table.keys):
            needed += [f"weight_{key}" for key in table.keys]
    cells.require_columns(list(dict.fromkeys(needed)))
    for heading in cells.table.columns:
        start, _, cue = heading.partition("_")
        fault = ""
        if start == "i" and cue in keys and cells.has_column(f"h_{cue}"):
            fault = f"a trial has at most {limits.MAX_OPTIONS} options, A to H"
        elif (
            start == "a"
            and cue not in keys
            and cells.has_column(f"b_{cue}")
            and cue not in ("picture", "image")
        ):
            fault = "the table of cues has no such cue. Add it there, or rename the column"
        elif start in BY_TRIAL_PREFIXES and cue and cue not in keys:
            if (advice := did_you_mean(cue, keys)).startswith("Did"):
                warn(f"The column {quoted(heading)} names no cue, and is not used. {advice}")
        elif start in CUE_COLUMNS and start not in BY_TRIAL_PREFIXES and cue in keys:
            warn(f"The column {quoted(heading)} is not used: a cue's {start} comes from the table of cues.")
        if fault:
            cells.add_problem(fault, cells.table.header_row, heading)
    cells.raise_problems()


def count_options(row: TableRow, table: CueTable, letters: Sequence[str]) -> int:
    """A row may leave the last options of its table empty, where conditions differ in how many they have."""
    for count in range(len(letters), limits.MIN_OPTIONS, -1):
        if any(row.value(f"{letters[count - 1]}_{key}") for key in table.keys):
            return count
    return limits.MIN_OPTIONS


def read_boards(rows: Sequence[TableRow], table: CueTable) -> list[Item]:
    """For each row of one table, an item with its values, names, weights and costs, and nothing else yet."""
    if not rows:
        return []
    cells = rows[0].reader
    letters = option_letters(cells, table)
    counts = [count_options(row, table, letters) for row in rows]
    values: dict[int, tuple[tuple[float, ...], ...]] = {}
    for count in sorted(set(counts)):
        alike = [row for row, its in zip(rows, counts, strict=True) if its == count]
        by_option = table.read_values(alike, [f"{letter}_" for letter in letters[:count]])
        values |= zip([row.number for row in alike], zip(*by_option, strict=True), strict=True)
    named = any(cells.has_column(f"name_{letter}") for letter in letters)
    weighted = cells.has_column(f"weight_{table.keys[0]}")
    priced = any(cells.has_column(f"cost_{key}") for key in table.keys)
    return [
        Item(
            name="",
            options=values[row.number],
            names=_names(row, len(values[row.number])) if named else (),
            weights=_weights(row, table) if weighted else None,
            costs=_costs(row, table) if priced else None,
        )
        for row in rows
    ]


def _names(row: TableRow, options: int) -> tuple[str, ...]:
    names = tuple(row.wording(f"name_{letter}") for letter in LETTERS[:options])
    return names if any(names) else ()


def _weights(row: TableRow, table: CueTable) -> tuple[float, ...] | None:
    columns = [f"weight_{key}" for key in table.keys]
    if not any(map(row.value, columns)):
        return None
    return tuple(row.read_number(column, required=True) or 0.0 for column in columns)


def _costs(row: TableRow, table: CueTable) -> tuple[float, ...] | None:
    """An empty cell stands for the cost in the table of cues."""
    costs = [row.read_number(f"cost_{key}", at_least=0) for key in table.keys]
    if all(cost is None for cost in costs):
        return None
    return tuple(
        each.cue.cost if cost is None else cost for each, cost in zip(table.stated, costs, strict=True)
    )


def checked_side(row: TableRow, column: str, side: Side | None, options: int) -> Side | None:
    """`side` as it was read from a cell, unless the row has no such option."""
    if side is None or side in OPTIONS[:options]:
        return side
    row.add_problem(column, f"there is no option {side}: this row has values for A to {OPTIONS[options - 1]}")
    return None


def require_same_shape(rows: Sequence[TableRow], items: Sequence[Item], table: CueTable) -> None:
    """The items that one participant meets have one number of options, and all or none have weights."""
    fullest = max(range(len(items)), key=lambda place: len(items[place].options), default=0)
    weighted = any(item.weights for item in items)
    for row, item in zip(rows, items, strict=True):
        if len(item.options) < (most := len(items[fullest].options)):
            message = (
                f"this cell has no value, and {rows[fullest].location_relative_to(row)} has {most} options"
            )
            row.add_problem(
                f"{LETTERS[len(item.options)]}_{table.keys[0]}", f"{message}. Each trial needs as many"
            )
        if weighted and item.weights is None:
            row.add_problem(
                f"weight_{table.keys[0]}", "this cell has no value, and other trials have weights"
            )
