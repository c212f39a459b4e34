"""The items that a design may pick from: sets of a table's objects, or sets of cue patterns."""

import itertools
import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuesearch_shared import limits
from cuesearch_shared.errors import quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, StatedCue
from cuesearch_shared.protocol.schema import OPTIONS, Item
from cuesearch_shared.tables.cells import TableReader
from cuesearch_shared.tables.table import column_key, read_table

# Past these sizes the solver is slow, and a sample holds solutions enough.
_ALL_OBJECT_SETS = 20_000
_ALL_PATTERN_SETS = 4_096
_DRAWS_AN_ITEM = 20
_ROW_NUMBERS = re.compile(r"unnamed:_\d+|\.\.\.\d+")  # the heading that pandas or readr gave them


@dataclass(frozen=True)
class Candidates:
    """`complete` says that no possible item is missing. `objects` is empty for cue patterns."""

    items: list[Item]
    complete: bool
    objects: tuple[str, ...] = ()

    @property
    def noun(self) -> str:
        return "pairs" if self.items and len(self.items[0].options) == 2 else "items"


def candidates_from_objects(
    path: Path, table: CueTable, criterion: str | None, options: int, rng: np.random.Generator
) -> Candidates:
    """Sets of a table's rows, named by its first other column. The highest `criterion` is right."""
    cells = TableReader(read_table(path, table.keys[:1], limits.MAX_OBJECTS))
    column = column_key(criterion or "")
    cells.require_columns([*table.keys, column] if criterion else table.keys)
    others = [name for name in cells.table.columns if name not in [*table.keys, column]]
    label = min(others, key=lambda name: bool(_ROW_NUMBERS.fullmatch(name)), default="")
    if not label:
        cells.add_problem("there is no column with the objects' names", cells.table.header_row)
    if len(cells.table.rows) < options:
        cells.add_problem(f"an item takes {options} objects")
    cells.raise_problems()
    values: dict[str, tuple[float, ...]] = {}
    sizes: dict[str, float] = {}
    rows = list(cells)
    for row, option in zip(rows, table.read_values(rows, [""])[0], strict=True):
        name = row.name(label)
        if name and name in values:
            row.add_problem(label, f"{quoted(name)} appears twice")
        values[name] = option
        sizes[name] = row.read_number(column, required=bool(criterion)) or 0.0
    cells.raise_problems()
    names = sorted(values)  # so that the order of the rows does not matter
    complete = math.comb(len(names), options) <= _ALL_OBJECT_SETS
    if complete:
        drawn = rng.permutation(np.array(list(itertools.combinations(range(len(names)), options))))
    else:
        drawn = np.sort([rng.choice(len(names), options, replace=False) for _ in range(_ALL_OBJECT_SETS)])
    items = []
    for chosen in dict.fromkeys(tuple(names[index] for index in each) for each in drawn.tolist()):
        own = [sizes[name] for name in chosen]
        if not criterion or own.count(max(own)) == 1:
            correct = OPTIONS[own.index(max(own))] if criterion else None
            items.append(
                Item(name="", options=tuple(map(values.__getitem__, chosen)), correct=correct, names=chosen)
            )
    return Candidates(items, complete, tuple(names))


def candidates_from_patterns(
    table: CueTable, count: int, options: int, rng: np.random.Generator, *, has_answers: bool
) -> Candidates:
    """Each cue has its worse or its better value, or any of its words. With `answers`, any may be right."""
    levels = [_levels(stated) for stated in table.stated]
    for stated, own in zip(table.stated, levels, strict=True):
        if stated.cue.cutoff is not None and not min(own) <= stated.cue.cutoff <= max(own):
            message = "patterns take a cue's minimum or maximum. State those, on either side of this cutoff"
            table.reader.add_problem(message, stated.row, "cutoff")
    table.reader.raise_problems()
    complete = math.prod(map(len, levels)) ** options <= _ALL_PATTERN_SETS
    if complete:
        patterns = list(itertools.product(*(range(len(each)) for each in levels)))
        drawn = rng.permutation(np.array(list(itertools.product(patterns, repeat=options))))
    else:
        drawn = _likely_items(table, max(_ALL_PATTERN_SETS, _DRAWS_AN_ITEM * count), options, rng)
    items: dict[object, Item] = {}
    for board in drawn.tolist():
        values = tuple(tuple(level[at] for level, at in zip(levels, option, strict=True)) for option in board)
        key = (values[0] if has_answers else None, *sorted(values))
        items.setdefault(key, Item(name="", options=values, correct="A" if has_answers else None))
    return Candidates(list(items.values()), complete)


def _levels(stated: StatedCue) -> list[float]:
    """A cue's values from the worst up."""
    low = 0.0 if "minimum" in stated.blank else stated.cue.minimum
    high = low + 1 if "maximum" in stated.blank else stated.cue.maximum
    values = [float(level) for level in range(len(stated.cue.levels))] or [low, high]
    return values[::-1] if stated.cue.lower_is_better else values


def _likely_items(table: CueTable, count: int, options: int, rng: np.random.Generator) -> np.ndarray:
    """Levels from a world with the stated statistics, shape (item, option, cue). Option 0 is right."""
    drawn = np.empty((count, options, len(table.stated)), dtype=int)
    for index, stated in enumerate(table.stated):
        levels = len(_levels(stated))
        validity = 0.5 if stated.cue.validity is None or "validity" in stated.blank else stated.cue.validity
        differs = 1 - 1 / levels if "discrimination" in stated.blank else stated.cue.discrimination
        # A cue that rarely differs is rarely present: with a base rate p it differs on 2p(1-p) of all pairs.
        rate = (1 - math.sqrt(max(1 - 2 * differs, 0))) / 2
        base = np.array([1 - rate, rate]) if levels == 2 else np.ones(levels)
        pairs, below = np.outer(base, base) + 1e-12, np.tri(levels, k=-1)
        # The joint distribution of the right option's level and another's.
        parts = [
            (differs * validity, below),
            (differs * (1 - validity), below.T),
            (1 - differs, np.eye(levels)),
        ]
        joint = sum(share * pairs * where / (pairs * where).sum() for share, where in parts) + np.full_like(
            pairs, 1e-12
        )
        right = rng.choice(levels, count, p=joint.sum(axis=1) / joint.sum())
        given_right = (joint.cumsum(axis=1) / joint.sum(axis=1, keepdims=True))[right, None, :-1]
        drawn[:, 0, index] = right
        drawn[:, 1:, index] = (rng.random((count, options - 1, 1)) > given_right).sum(axis=2)
    return drawn
