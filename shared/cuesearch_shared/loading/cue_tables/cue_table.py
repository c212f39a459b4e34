"""The table of cues, and what the items have to supply where it is blank.

Columns:
    cue: a short name, and the only required column.
    label, unit, label_0, label_1: the wording on the board. A cue is binary if it has no unit and only 0 and
        1.
    validity, discrimination: 0.8, 80% or 80, for all cues, or else counted from the items. With more options
        they count the right option's pairs, and all pairs.
    direction: whether `higher` or `lower` is better.
    minimum, maximum: scale the cue for the weighted sum; by default the items' range. With weights by
        trial, cues that have the same `unit` share one scale.
    tolerance: a difference up to this does not discriminate.
    weight: its importance.
    cutoff: the worst value that passes; otherwise inferred for each person.
    levels: equally spaced words, from least to most: `poor;fair;good`.
    picture, level_pictures: file names, the latter joined by `;` unless the levels are file names.
    cost, delay_seconds: added to `cue_cost` and `opening_delay_seconds`.
"""

import difflib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.loading.cue_tables.cue_values import read_cue_columns, read_cue_value, read_levels
from cuesearch_shared.protocol.schema import OPTIONS, Cue, Item
from cuesearch_shared.tables.cells import LIKELY_MILLISECONDS, TableReader, TableRow
from cuesearch_shared.tables.table import column_key, read_table
from cuesearch_shared.warnings import warn

CUE_COLUMNS = (
    "cue",
    "label",
    "validity",
    "discrimination",
    "weight",
    "direction",
    "minimum",
    "maximum",
    "tolerance",
    "label_0",
    "label_1",
    "unit",
    "cost",
    "delay_seconds",
    "cutoff",
    "levels",
    "picture",
    "level_pictures",
)
_LOWER_IS_BETTER = dict.fromkeys(["higher", "high", "more", "+", "1"], False)
_LOWER_IS_BETTER |= dict.fromkeys(["lower", "low", "less", "-", "−", "-1"], True)


@dataclass(frozen=True)
class StatedCue:
    """A cue as typed: `blank` names the fields that the items have to supply. Pictures are file names."""

    cue: Cue
    row: int
    blank: frozenset[str]
    picture: str
    level_pictures: tuple[str, ...]

    def allows(self, value: float) -> bool:
        above = "minimum" in self.blank or value >= self.cue.minimum
        return above and ("maximum" in self.blank or value <= self.cue.maximum)


def read_cue_table(path: Path) -> "CueTable":
    cells = _cue_cells(path, limits.MAX_ITEMS)
    return CueTable(cells, list(cells))


def read_cue_sets(path: Path) -> dict[str, "CueTable"]:
    """The cues by the `likeness` of their `cue_set`. Without that column there is one set, named ""."""
    cells = _cue_cells(path, limits.MAX_CUE_SET_ROWS)
    sets: dict[str, list[TableRow]] = {}
    for row in cells:
        sets.setdefault(loose_key(row.wording("cue_set")), []).append(row)
    tables = {name: CueTable(cells, rows) for name, rows in (sets or {"": []}).items()}
    cells.raise_problems()
    return tables


def _cue_cells(path: Path, max_rows: int) -> TableReader:
    cells = TableReader(read_table(path, ["cue"], max_rows))
    # A column of remarks is welcome, but a misspelt one would silently lose its values.
    unused = [column for column in CUE_COLUMNS if not cells.has_column(column)]
    for heading in cells.table.columns:
        meant = [name for name in unused if heading.startswith(name[:5]) or heading == name[:3]]
        meant += difflib.get_close_matches(heading[:100], unused, cutoff=0.75)
        if meant and heading not in CUE_COLUMNS:
            message = f"unknown column. Did you mean {meant[0]!r}? For remarks, use a column 'note'"
            cells.add_problem(message, cells.table.header_row, heading)
    return cells


class CueTable:
    """Reading notes its faults in `cells.problems`. `resolve` completes the cues from their items."""

    def __init__(self, cells: TableReader, rows: Sequence[TableRow]) -> None:
        self.reader = cells
        if not limits.MIN_CUES <= len(rows) <= limits.MAX_CUES:
            message = f"has {len(rows)} cues, and a study takes {limits.MIN_CUES} to {limits.MAX_CUES}"
            raise InputError(*cells.problems, Problem(cells.table.path, message))
        cells.units = {"validity": "%", "discrimination": "%"}
        shares = {column: _shares(rows, column) for column in cells.units}
        weighted = any(row.value("weight") for row in rows)
        self.stated = [
            _stated(row, shares["validity"][index], shares["discrimination"][index], weighted=weighted)
            for index, row in enumerate(rows)
        ]
        if not all(stated.cue.name for stated in self.stated):
            cells.raise_problems()  # no other table can be matched against a cue without a name
        self.keys = [column_key(stated.cue.name) for stated in self.stated]
        for index, row in enumerate(rows):
            if self.keys.index(self.keys[index]) != index:
                row.add_problem("cue", f"{quoted(row.text('cue'))} appears twice")

    def read_values(self, rows: Sequence[TableRow], prefixes: Sequence[str]) -> list[list[tuple[float, ...]]]:
        """For each prefix and each row, an option's cue values, from the columns `<prefix><cue>`."""
        by_cue = [
            read_cue_columns(rows, [prefix + key for prefix in prefixes], stated.cue, stated.allows)
            for key, stated in zip(self.keys, self.stated, strict=True)
        ]
        return [list(zip(*columns, strict=True)) for columns in zip(*by_cue, strict=True)]

    def resolve(self, items: Sequence[Item], scope: str = "") -> tuple[Cue, ...]:
        """The cues, with each blank range, validity and discrimination rate taken from `items`.

        `whose` tells a message which items these are, as in " in condition 'slow'".
        """
        cues = tuple(self._resolve(index, items, scope) for index in range(len(self.stated)))
        if all(item.weights is not None for item in items):
            self._tell_separate_scales(cues)
        return cues

    def _tell_separate_scales(self, cues: Sequence[Cue]) -> None:
        """Numbers without a unit may be a gamble's outcomes, or have nothing in common."""
        spans = {
            cue.name: cue.maximum - cue.minimum
            for cue, stated in zip(cues, self.stated, strict=True)
            if not (cue.unit or cue.levels or cue.binary) and "maximum" in stated.blank
        }
        if len(set(spans.values())) > 1:
            warn(
                f"The cues {listed(spans)} have no unit, so each is scaled by its own range in the weighted "
                "sum. If they are amounts of one thing, as a gamble's outcomes are, give them the same unit "
                f"in a column unit of {self.reader.table.path.name}."
            )

    def can_resolve(self, items: Sequence[Item]) -> bool:
        blank = [(index, each) for index, each in enumerate(self.stated) if "validity" in each.blank]
        return all(cue_statistics(each.cue, index, items)[0] is not None for index, each in blank)

    def _resolve(self, index: int, items: Sequence[Item], whose: str) -> Cue:
        stated = self.stated[index]
        cue, blank = stated.cue, stated.blank
        ends = {getattr(cue, end) for end in ("minimum", "maximum") if end not in blank}
        cue = _ranging_over(cue, ends | _values_of(index, items))
        if blank & {"validity", "discrimination"}:
            validity, discrimination = cue_statistics(cue, index, items)
            if "discrimination" in blank:
                cue = replace(cue, discrimination=discrimination)
            if "validity" in blank and validity is None and any(item.correct for item in items):
                message = f"no validity is given, and no item with a right answer differs on this cue{whose}"
                self.reader.add_problem(message, stated.row, "validity")
            elif "validity" in blank:
                cue = replace(cue, validity=validity)
        return cue


def widen_ranges(cues: Sequence[Cue], items: Sequence[Item]) -> tuple[Cue, ...]:
    """Resolved cues, with ranges that hold the values of further items."""
    wider = []
    for index, cue in enumerate(cues):
        values = {cue.minimum, cue.maximum} | _values_of(index, items)
        binary = cue.binary and values <= {0.0, 1.0}
        wider.append(replace(cue, binary=binary, minimum=min(values), maximum=max(values)))
    return tuple(wider)


def _values_of(index: int, items: Sequence[Item]) -> set[float]:
    return {value for item in items for value in item.values(index)}


def _ranging_over(cue: Cue, values: set[float]) -> Cue:
    if cue.levels:
        return replace(cue, binary=False)
    if values <= {0.0, 1.0} and not cue.unit:
        return replace(cue, binary=True, minimum=0.0, maximum=1.0)
    return replace(cue, binary=False, minimum=min(values, default=0.0), maximum=max(values, default=1.0))


def cue_statistics(cue: Cue, index: int, items: Iterable[Item]) -> tuple[float | None, float]:
    """The validity and discrimination rate that cue number `index` has in `items`.

    Both are shares of pairs of options. The validity's are those of the right option with each other one.
    """
    differs: list[bool] = []
    hits: list[bool] = []
    for item in items:
        values = item.values(index)
        differs += [cue.favours(a, b) != 0 for a, b in itertools.combinations(values, 2)]
        if item.correct:
            right = values[OPTIONS.index(item.correct)]
            hits += [vote > 0 for other in values if (vote := cue.favours(right, other))]
    return (sum(hits) / len(hits) if hits else None), sum(differs) / max(len(differs), 1)


def _stated(
    row: TableRow, validity: float | None, discrimination: float | None, *, weighted: bool
) -> StatedCue:
    name, labels = row.wording("cue", required=True), (row.wording("label_0"), row.wording("label_1"))
    if ";" in name:
        row.add_problem("cue", "a cue's name cannot have a semicolon. Put longer wording in the label column")
    levels, level_pictures = read_levels(row)
    minimum, maximum = (0.0, len(levels) - 1.0) if levels else map(row.read_number, ("minimum", "maximum"))
    if minimum is not None and maximum is not None and minimum > maximum:
        row.add_problem(
            "minimum", "the minimum is above the maximum. For a cue where less is better, set direction"
        )
    if labels[0] and labels[0].casefold() == labels[1].casefold():
        row.add_problem("label_1", "the two values of a cue need different labels")
    delay = row.read_number("delay_seconds", at_least=0) or 0.0
    if delay > 3600:
        row.add_problem("delay_seconds", "a delay is at most 3600 seconds")
    elif delay >= LIKELY_MILLISECONDS:
        warn(f"The cue {quoted(name)} has a delay of {delay:g}. That is in seconds, not milliseconds.")
    optional = {
        "validity": validity,
        "discrimination": discrimination,
        "minimum": minimum,
        "maximum": maximum,
    }
    cue = Cue(
        name=name,
        label=row.wording("label") or name,
        validity=validity,
        discrimination=discrimination or 0.0,
        weight=row.read_number("weight", required=weighted),
        minimum=minimum or 0.0,
        maximum=maximum or 0.0,
        lower_is_better=bool(row.read_keyword("direction", _LOWER_IS_BETTER)),
        tolerance=row.read_number("tolerance", at_least=0) or 0.0,
        label_0=labels[0],
        label_1=labels[1],
        unit=row.wording("unit"),
        cost=row.read_number("cost", at_least=0) or 0.0,
        delay_seconds=delay,
        levels=levels,
    )
    if row.text("cutoff"):
        row.reader.units["cutoff"] = cue.unit
        cue = replace(cue, cutoff=read_cue_value(row, "cutoff", cue))
    blank = frozenset(key for key, value in optional.items() if value is None)
    return StatedCue(cue, row.number, blank, row.wording("picture"), level_pictures)


def _shares(rows: Sequence[TableRow], column: str) -> list[float | None]:
    """A column of proportions, typed as 0.8, as 80% or, where the column goes above 1, as 80.

    It is full or empty: one blank among stated values is more likely forgotten than meant.
    """
    texts = [row.value(column) for row in rows]
    numbers = [row.read_number(column, required=any(texts), at_least=0) for row in rows]
    in_percent = any(n is not None and n > 1 for n, t in zip(numbers, texts, strict=True) if "%" not in t)
    shares: list[float | None] = []
    for row, text, number in zip(rows, texts, numbers, strict=True):
        if number is not None and (in_percent or "%" in text):
            if number > 100:
                row.add_problem(column, f"{quoted(text)} is above 100%")
            elif "%" not in text and 0 < number <= 1 and (column == "validity" or number < 1):
                row.add_problem(
                    column, f"the column mixes proportions such as {quoted(text)} with values above 1"
                )
            number = round(number / 100, 12)
        shares.append(number)
    return shares
