"""Turning a table with a row for each person, as Qualtrics writes it, into one with a row for each trial."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, did_you_mean, quoted
from cuesearch_shared.tables.table import Table, column_key

TRIAL_PLACEHOLDER = "TRIAL"


@dataclass(frozen=True)
class WideColumns:
    """The columns that a table has once for each trial.

    Attributes:
        patterns: their headings as typed, with `TRIAL_PLACEHOLDER` for the trial's number.
        item: the `column_key` of the column that names the item.
    """

    patterns: Collection[str]
    item: str


def stack_trials(table: Table, wide: WideColumns) -> Table:
    """Return a table with a row for each trial of each row, which keeps that row's number in the file.

    Each pattern becomes one column, and the number in the headings becomes the column `trial`. If no column
    names the item, that number does, as in a loop of Qualtrics. It then need not be the order of the trials.
    """
    keys = list(map(column_key, wide.patterns))
    if all(key in table.columns for key in keys):  # the headings really have the placeholder's word
        return table
    indexes_by_trial: dict[int, dict[str, int]] = defaultdict(dict)
    for pattern, key in zip(wide.patterns, keys, strict=True):
        for trial, index in _indexes_by_trial(table, pattern).items():
            indexes_by_trial[trial][key] = index
    if not table.rows:  # nobody's trials, so that the table lacks no column
        return replace(table, columns=dict.fromkeys([*keys, "trial"], 0) | table.columns)
    if len(table.rows) * len(indexes_by_trial) > limits.MAX_TABLE_ROWS:
        raise InputError(Problem(table.path, f"more than the limit of {limits.MAX_TABLE_ROWS:,} trials"))
    stacked = {index for indexes in indexes_by_trial.values() for index in indexes.values()}
    person_indexes = {column: index for column, index in table.columns.items() if index not in stacked}
    is_number_the_item = wide.item not in keys and wide.item not in person_indexes

    rows: list[tuple[int, Sequence[str]]] = []
    columns: dict[str, int] = {}
    for row_number, cells in table.rows:
        of_person = {column: _cell(cells, index) for column, index in person_indexes.items()}
        for trial, indexes in sorted(indexes_by_trial.items()):
            row = of_person | {key: _cell(cells, indexes.get(key)) for key in keys} | {"trial": str(trial)}
            if is_number_the_item:
                row |= {wide.item: str(trial), "order_unknown": "1"}
            columns = columns or {column: index for index, column in enumerate(row)}
            rows.append((row_number, list(row.values())))
    return replace(table, columns=columns, rows=rows)


def _indexes_by_trial(table: Table, pattern: str) -> dict[int, int]:
    """Return the index of each column that fits a pattern, by the number in its heading."""
    parts = column_key(pattern.replace(TRIAL_PLACEHOLDER, "\0")).split("\0")
    heading = re.compile("([0-9]{1,9})".join(map(re.escape, parts)))
    indexes = {
        int(match[1]): index
        for column, index in table.columns.items()
        if (match := heading.fullmatch(column))
    }
    if not indexes:
        advice = did_you_mean("1".join(parts), table.columns)
        message = f"no heading is {quoted(pattern)} with a number in place of {TRIAL_PLACEHOLDER}. {advice}"
        raise InputError(Problem(table.path, message.strip(), table.header_row))
    return indexes


def _cell(cells: Sequence[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""
