"""The pairs that a design may pick from: pairs of a table's objects, or pairs of cue patterns."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuesearch_shared import limits
from cuesearch_shared.cells import Cells
from cuesearch_shared.cue_table import CueTable, StatedCue
from cuesearch_shared.errors import quoted
from cuesearch_shared.protocol import Item, Side
from cuesearch_shared.table import column_key, read_table

# Past these sizes the solver is slow, and a sample holds solutions enough.
_ALL_OBJECT_PAIRS = 20_000
_ALL_PATTERN_PAIRS = 4_096
_DRAWS_A_PAIR = 20
_ROW_NUMBERS = re.compile(r"unnamed:_\d+|\.\.\.\d+")  # the heading that pandas or readr gave them


@dataclass(frozen=True)
class Candidates:
    """`complete` says that no possible pair is missing. `objects` is empty for cue patterns."""

    items: list[Item]
    complete: bool
    objects: tuple[str, ...] = ()


def object_pairs(path: Path, table: CueTable, criterion: str | None, rng: np.random.Generator) -> Candidates:
    """Pairs of a table's rows, named by its first other column. The higher `criterion` is right."""
    cells = Cells(read_table(path, table.keys[:1], limits.MAX_OBJECTS))
    column = column_key(criterion or "")
    cells.require([*table.keys, column] if criterion else table.keys)
    others = [name for name in cells.table.columns if name not in [*table.keys, column]]
    label = min(others, key=lambda name: bool(_ROW_NUMBERS.fullmatch(name)), default="")
    if not label:
        cells.note("there is no column with the objects' names", cells.table.header_row)
    if len(cells.table.rows) < 2:
        cells.note("a pair takes two objects")
    cells.raise_problems()
    values: dict[str, tuple[float, ...]] = {}
    sizes: dict[str, float] = {}
    rows = list(cells)
    for row, option in zip(rows, table.values(rows, [""])[0], strict=True):
        name = row.name(label)
        if name and name in values:
            row.note(label, f"{quoted(name)} appears twice")
        values[name] = option
        sizes[name] = row.number_in(column, required=bool(criterion)) or 0.0
    cells.raise_problems()
    names = sorted(values)  # so that the order of the rows does not matter
    firsts, seconds = np.triu_indices(len(names), 1)
    items = []
    for index in rng.permutation(len(firsts))[:_ALL_OBJECT_PAIRS]:
        a, b = names[firsts[index]], names[seconds[index]]
        if not criterion or sizes[a] != sizes[b]:
            correct: Side | None = ("A" if sizes[a] > sizes[b] else "B") if criterion else None
            items.append(Item(name="", options=(values[a], values[b]), correct=correct, names=(a, b)))
    return Candidates(items, len(firsts) <= _ALL_OBJECT_PAIRS, tuple(names))


def pattern_pairs(table: CueTable, pairs: int, rng: np.random.Generator, *, answers: bool) -> Candidates:
    """Pairs in which each cue has its worse or its better value. With `answers`, either may be right."""
    levels = [_levels(stated) for stated in table.stated]
    complete = 4 ** len(levels) <= _ALL_PATTERN_PAIRS
    if complete:
        patterns = list(itertools.product([0, 1], repeat=len(levels)))
        drawn = rng.permutation(np.array(list(itertools.product(patterns, repeat=2))))
    else:
        drawn = _likely_pairs(table, max(_ALL_PATTERN_PAIRS, _DRAWS_A_PAIR * pairs), rng)
    items: dict[object, Item] = {}
    for pair in drawn.tolist():
        a, b = (tuple(level[bit] for level, bit in zip(levels, bits, strict=True)) for bits in pair)
        key = (a, b) if answers else frozenset([a, b])
        items.setdefault(key, Item(name="", options=(a, b), correct="A" if answers else None))
    return Candidates(list(items.values()), complete)


def _levels(stated: StatedCue) -> tuple[float, float]:
    """A cue's worse and better value."""
    low = 0.0 if "minimum" in stated.blank else stated.cue.minimum
    high = low + 1 if "maximum" in stated.blank else stated.cue.maximum
    return (high, low) if stated.cue.lower_is_better else (low, high)


def _likely_pairs(table: CueTable, count: int, rng: np.random.Generator) -> np.ndarray:
    """Pairs from a world with the stated cue statistics, shape (pair, right then wrong option, cue)."""
    validity, discrimination = (
        np.array([0.5 if field in each.blank else getattr(each.cue, field) for each in table.stated])
        for field in ("validity", "discrimination")
    )
    differs, points_right, shared = rng.random((3, count, len(validity)))
    # A cue that rarely differs is rarely present: with a base rate p it differs on 2p(1-p) of all pairs.
    rate = (1 - np.sqrt(np.maximum(1 - 2 * discrimination, 0))) / 2
    both = shared < rate**2 / (rate**2 + (1 - rate) ** 2)
    sides = [points_right < validity, points_right >= validity]
    return np.stack([np.where(differs < discrimination, side, both) for side in sides], axis=1).astype(int)
