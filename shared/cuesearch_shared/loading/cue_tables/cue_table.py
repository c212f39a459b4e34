"""Reading the table of cues, and completing from the items what it leaves blank.

Columns:
    cue: A short name for the cue, such as `rent`. This is the only column that is required.
    label: The cue's wording on the board. By default it is the name.
    unit: The unit that is shown with the values, such as `m²`.
    label_0, label_1: The words that the board shows for 0 and 1, in place of No and Yes. They apply to a
        binary cue, which is one that has no unit and no values but 0 and 1.
    levels: Words for equally spaced values, from least to most, as in `poor;fair;good`.
    direction: Whether a `higher` or a `lower` value is better. By default it is `higher`.
    validity, discrimination: The cue's validity and discrimination rate, written as 0.8, 80% or 80. Give them
        for all cues or for none. If you leave them blank, they are counted from the items. With more than two
        options they are counted over pairs of options: validity over the pairs that include the right option,
        and discrimination over all pairs.
    weight: How much the cue counts in the weighted sum, for a study without validities.
    minimum, maximum: The cue's lowest and highest value. Before cues are added up, each value is divided by
        this range, so that the units do not matter. By default it is the range in the items. If the items
        have `weight_<cue>`, cues with the same `unit` share one range.
    tolerance: The largest difference between two values that does not count as discriminating.
    cutoff: The worst value that is still acceptable, for strategies such as satisficing. If you leave it
        blank, it is estimated for each person.
    cost, delay_seconds: What opening this cue costs in points and in time, on top of the protocol's
        `cue_cost` and `opening_delay_seconds`.
    picture: The file of a picture that stands for the cue.
    level_pictures: The files of a picture for each of the cue's values, joined by `;`. You can instead write
        the files' names in `levels`.
    probability_of: For a cue that is a probability in a gamble, the name of the outcome that it belongs to.
        Its values run up to 100 if its unit is `%`, and otherwise up to 1. If all options share the
        probability, put it in the items' column `weight_<outcome>`.
"""

import dataclasses
import difflib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, Problem, listed, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.loading.cue_tables.cue_values import read_cue_columns, read_cue_value, read_levels
from cuesearch_shared.loading.cue_tables.probabilities import read_probability_of
from cuesearch_shared.protocol.gambles import are_probabilities
from cuesearch_shared.protocol.schema import MAX_SECONDS, OPTIONS, Cue, Item
from cuesearch_shared.tables.cells import LIKELY_MILLISECONDS, TableReader, TableRow
from cuesearch_shared.tables.numbers import parse_number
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
    "probability_of",
)
_REMARKS = "note"  # how the heading of a column of remarks begins
UNUSED_NUMBERS = (
    "this column has a number for each cue, but is not used, and no validities or weights are given. If it "
    f"holds those, rename it 'validity' or 'weight'. To ignore it, put '{_REMARKS}' before its heading"
)
# What each word in the column `direction` means.
_LOWER_IS_BETTER = dict.fromkeys(["higher", "high", "more", "+", "1"], False)
_LOWER_IS_BETTER |= dict.fromkeys(["lower", "low", "less", "-", "−", "-1"], True)


@dataclass(frozen=True)
class StatedCue:
    """A cue as its row in the table states it, before the items complete it.

    Attributes:
        row: the number of that row.
        blank: those of validity, discrimination, minimum and maximum that are left for the items to supply.
            Their values in `cue` mean nothing yet.
        picture, level_pictures: the names of picture files.
    """

    cue: Cue
    row: int
    blank: frozenset[str]
    picture: str
    level_pictures: tuple[str, ...]

    def is_in_range(self, value: float) -> bool:
        """Return whether a value lies within the minimum and maximum, as far as those are stated."""
        is_too_low = "minimum" not in self.blank and value < self.cue.minimum
        is_too_high = "maximum" not in self.blank and value > self.cue.maximum
        return not is_too_low and not is_too_high


def read_cue_table(path: Path) -> "CueTable":
    """Read a table with one set of cues. Most problems are not raised, but left in its `reader`."""
    reader = _open_cue_table(path, limits.MAX_ITEMS)
    return CueTable(reader, list(reader))


def read_cue_sets(path: Path) -> dict[str, "CueTable"]:
    """Return the sets of cues in a table, by the `loose_key` of their `cue_set`, or raise its problems.

    Without that column there is one set, whose name is empty.
    """
    reader = _open_cue_table(path, limits.MAX_CUE_SET_ROWS)
    rows_by_set: dict[str, list[TableRow]] = {}
    for row in reader:
        rows_by_set.setdefault(loose_key(row.wording("cue_set")), []).append(row)
    if not rows_by_set:
        rows_by_set[""] = []  # which `CueTable` refuses for having too few cues
    tables = {name: CueTable(reader, rows) for name, rows in rows_by_set.items()}
    reader.raise_problems()
    return tables


def _open_cue_table(path: Path, max_rows: int) -> TableReader:
    """Return a reader of a table of cues, with a problem for each heading that seems misspelt or shortened.

    A column of remarks is allowed, but a misspelt one would silently lose its values.
    """
    reader = TableReader(read_table(path, ["cue"], max_rows))
    absent = [column for column in CUE_COLUMNS if not reader.has_column(column)]
    if not any(heading.endswith("of") for heading in reader.table.columns):
        absent = [column for column in absent if column != "probability_of"]  # "probability" may be a remark
    for heading in reader.table.columns:
        if heading in CUE_COLUMNS or heading.startswith(_REMARKS):
            continue
        # Such as "validities" or "min".
        meant = [column for column in absent if heading.startswith(column[:5]) or heading == column[:3]]
        meant += difflib.get_close_matches(heading[:100], absent, cutoff=0.75)
        if meant:
            message = f"unknown column. Did you mean {meant[0]!r}? For remarks, use a column 'note'"
            reader.add_problem(message, reader.table.header_row, heading)
    return reader


class CueTable:
    """One set of cues as a table states them. `resolve` completes them from their items.

    Attributes:
        reader: the table's reader, whose `problems` are those found so far.
        stated: the cues, in the order of their rows.
        keys: the `column_key` of each cue's name, by which other tables' headings refer to it.
        weighted_keys: those of the cues that are no probabilities, and so may have a column weight_<cue>.
    """

    def __init__(self, reader: TableReader, rows: Sequence[TableRow]) -> None:
        self.reader = reader
        self._rows = rows
        if not limits.MIN_CUES <= len(rows) <= limits.MAX_CUES:
            message = f"has {len(rows)} cues, and a study takes {limits.MIN_CUES} to {limits.MAX_CUES}"
            raise InputError(*reader.problems, Problem(reader.table.path, message))
        reader.units = {"validity": "%", "discrimination": "%"}
        validities = _read_proportions(rows, "validity")
        discriminations = _read_proportions(rows, "discrimination")
        needs_weight = any(row.value("weight") for row in rows)
        self.stated = [
            _read_stated_cue(row, validity, discrimination, needs_weight=needs_weight)
            for row, validity, discrimination in zip(rows, validities, discriminations, strict=True)
        ]
        if not all(stated.cue.name for stated in self.stated):
            reader.raise_problems()  # no other table can be matched against a cue without a name
        self.keys = [column_key(stated.cue.name) for stated in self.stated]
        for index, row in enumerate(rows):
            if self.keys[index] in self.keys[:index]:
                row.add_problem("cue", f"{quoted(row.text('cue'))} appears twice")
        outcomes = read_probability_of(rows, [stated.cue for stated in self.stated])
        self.stated = [
            dataclasses.replace(stated, cue=replace(stated.cue, probability_of=outcome))
            for stated, outcome in zip(self.stated, outcomes, strict=True)
        ]
        self.has_probabilities = any(outcomes)
        self.weighted_keys = [key for key, outcome in zip(self.keys, outcomes, strict=True) if not outcome]

    def read_values(
        self, rows: Sequence[TableRow], prefixes: Sequence[str], *, are_shared: bool = False
    ) -> list[list[tuple[float, ...]]]:
        """Return the values in another table's columns `<prefix><cue>`, indexed by prefix, row and cue.

        Probabilities that `are_shared` are in the columns `weight_<outcome>`.
        """
        by_cue = []  # indexed by cue, prefix and row
        for key, stated in zip(self.keys, self.stated, strict=True):
            cue = stated.cue
            if are_shared and cue.probability_of:
                column = f"weight_{column_key(cue.probability_of)}"
                by_cue.append(read_cue_columns(rows, [column], cue, stated.is_in_range) * len(prefixes))
            else:
                columns = [prefix + key for prefix in prefixes]
                by_cue.append(read_cue_columns(rows, columns, cue, stated.is_in_range))
        by_prefix = zip(*by_cue, strict=True)
        return [list(zip(*columns, strict=True)) for columns in by_prefix]

    def resolve(self, items: Sequence[Item], scope: str = "") -> tuple[Cue, ...]:
        """Return the cues, with each blank range, validity and discrimination rate taken from `items`.

        `scope` tells the user which items these are, as in " in condition 'slow'".
        """
        cues = tuple(self._resolve_cue(index, items, scope) for index in range(len(self.stated)))
        has_weights = all(item.weights is not None for item in items)
        if self.has_probabilities:
            return tuple(
                replace(cue, binary=False, is_shared=has_weights and bool(cue.probability_of)) for cue in cues
            )
        if has_weights:
            self._warn_of_missing_units(cues, items)
        return cues

    def columns_like_weights(self, items: Sequence[Item]) -> list[str]:
        """Return the unused columns of numbers, if neither this table nor the items say what cues are worth.

        They may be the weights or validities under another heading, which would be inferred or counted.
        """
        are_stated = any(one.cue.validity is not None or one.cue.weight is not None for one in self.stated)
        if are_stated or self.has_probabilities or all(item.weights is not None for item in items):
            return []
        return [
            heading
            for heading, index in self.reader.table.columns.items()
            if heading not in (*CUE_COLUMNS, "cue_set")
            and not heading.startswith(_REMARKS)
            and all(index < len(row.cells) and _is_number(row.cells[index]) for row in self._rows)
        ]

    def can_resolve(self, items: Sequence[Item]) -> bool:
        """Return whether every blank validity can be counted from these items."""
        return all(
            cue_statistics(stated.cue, index, items).validity is not None
            for index, stated in enumerate(self.stated)
            if "validity" in stated.blank
        )

    def _resolve_cue(self, index: int, items: Sequence[Item], scope: str) -> Cue:
        stated = self.stated[index]
        blank = stated.blank
        stated_ends = {getattr(stated.cue, end) for end in ("minimum", "maximum") if end not in blank}
        cue = _with_range(stated.cue, stated_ends | _distinct_values(index, items))
        if blank.isdisjoint({"validity", "discrimination"}):
            return cue
        counted = cue_statistics(cue, index, items)
        if "discrimination" in blank:
            cue = replace(cue, discrimination=counted.discrimination)
        if "validity" in blank and not self.has_probabilities:  # no part of a gamble is a cue to the best one
            cue = replace(cue, validity=counted.validity)
            if counted.validity is None and any(item.correct for item in items):
                message = f"no validity is given, and no item with a right answer differs on this cue{scope}"
                self.reader.add_problem(message, stated.row, "validity")
        return cue

    def _warn_of_missing_units(self, cues: Sequence[Cue], items: Sequence[Item]) -> None:
        """Warn if numeric cues without a unit get different ranges, or have weights like probabilities.

        They may be a gamble's outcomes, which need one scale, or they may have nothing in common.
        """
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
        elif not any(cue.unit or cue.levels or cue.binary for cue in cues) and all(
            are_probabilities(item.weights) for item in items
        ):
            warn(
                "The weights add up like probabilities. If the options are gambles, give the cues one unit "
                f"in a column unit of {self.reader.table.path.name}, to get the labels for gambles."
            )


def _is_number(text: str) -> bool:
    """Return whether a cell holds a number or a percentage, with either decimal mark."""
    try:
        parse_number(text.replace("%", "").strip(), "," if "," in text else ".")
    except ValueError:
        return False
    return True


def widen_ranges(cues: Sequence[Cue], items: Sequence[Item]) -> tuple[Cue, ...]:
    """Return resolved cues with their ranges widened to hold the values of further items."""
    widened = []
    for index, cue in enumerate(cues):
        values = {cue.minimum, cue.maximum} | _distinct_values(index, items)
        binary = cue.binary and values <= {0.0, 1.0}
        widened.append(replace(cue, binary=binary, minimum=min(values), maximum=max(values)))
    return tuple(widened)


def _distinct_values(cue_index: int, items: Sequence[Item]) -> set[float]:
    return {value for item in items for value in item.values(cue_index)}


def _with_range(cue: Cue, values: set[float]) -> Cue:
    """Return a cue with the range of its `values`, and as binary or not. One with levels keeps its range."""
    if cue.levels:
        return replace(cue, binary=False)
    if values <= {0.0, 1.0} and not cue.unit:
        return replace(cue, binary=True, minimum=0.0, maximum=1.0)
    return replace(cue, binary=False, minimum=min(values, default=0.0), maximum=max(values, default=1.0))


class CueStatistics(NamedTuple):
    """A cue's validity and discrimination rate in a set of items. Both are shares of pairs of options.

    Attributes:
        validity: among the pairs with the right option on which the cue discriminates, the share in which it
            favours that option. None if there are no such pairs.
        discrimination: the share of all pairs on which it discriminates.
    """

    validity: float | None
    discrimination: float


def cue_statistics(cue: Cue, index: int, items: Iterable[Item]) -> CueStatistics:
    """Count the validity and discrimination rate of a cue, whose values are at `index` in the items."""
    discriminates: list[bool] = []
    favours_right: list[bool] = []
    for item in items:
        values = item.values(index)
        discriminates += [cue.favours(a, b) != 0 for a, b in itertools.combinations(values, 2)]
        if item.correct:
            right_value = values[OPTIONS.index(item.correct)]
            votes = [cue.favours(right_value, other) for other in values]
            favours_right += [vote > 0 for vote in votes if vote != 0]
    return CueStatistics(
        validity=sum(favours_right) / len(favours_right) if favours_right else None,
        discrimination=sum(discriminates) / len(discriminates) if discriminates else 0.0,
    )


def _read_stated_cue(
    row: TableRow, validity: float | None, discrimination: float | None, *, needs_weight: bool
) -> StatedCue:
    """Read one row of the table of cues. Its validity and discrimination rate were read beforehand."""
    name = row.wording("cue", required=True)
    label_0, label_1 = row.wording("label_0"), row.wording("label_1")
    if ";" in name:
        row.add_problem("cue", "a cue's name cannot have a semicolon. Put longer wording in the label column")
    levels = read_levels(row)
    minimum, maximum = _read_range(row, len(levels.words))
    if label_0 and label_0.casefold() == label_1.casefold():
        row.add_problem("label_1", "the two values of a cue need different labels")
    delay_seconds = _read_delay(row, name)
    cue = Cue(
        name=name,
        label=row.wording("label") or name,
        validity=validity,
        discrimination=discrimination or 0.0,
        weight=row.read_number("weight", required=needs_weight),
        minimum=minimum or 0.0,
        maximum=maximum or 0.0,
        lower_is_better=bool(row.read_keyword("direction", _LOWER_IS_BETTER)),
        tolerance=row.read_number("tolerance", at_least=0) or 0.0,
        label_0=label_0,
        label_1=label_1,
        unit=row.wording("unit"),
        cost=row.read_number("cost", at_least=0) or 0.0,
        delay_seconds=delay_seconds,
        levels=levels.words,
    )
    if row.text("cutoff"):
        row.reader.units["cutoff"] = cue.unit
        cue = replace(cue, cutoff=read_cue_value(row, "cutoff", cue))
    may_be_blank = {
        "validity": validity,
        "discrimination": discrimination,
        "minimum": minimum,
        "maximum": maximum,
    }
    blank = frozenset(key for key, value in may_be_blank.items() if value is None)
    return StatedCue(cue, row.number, blank, row.wording("picture"), levels.picture_files)


def _read_range(row: TableRow, level_count: int) -> tuple[float | None, float | None]:
    """Return a cue's minimum and maximum, with None for a blank one. Levels range over their indexes."""
    if level_count:
        return 0.0, level_count - 1.0
    minimum, maximum = row.read_number("minimum"), row.read_number("maximum")
    if minimum is not None and maximum is not None and minimum > maximum:
        row.add_problem(
            "minimum", "the minimum is above the maximum. For a cue where less is better, set direction"
        )
    return minimum, maximum


def _read_delay(row: TableRow, cue_name: str) -> float:
    """Return a cue's `delay_seconds`, and warn if it seems to have been written in milliseconds."""
    delay = row.read_number("delay_seconds", at_least=0) or 0.0
    if delay > MAX_SECONDS:
        row.add_problem("delay_seconds", f"a delay is at most {MAX_SECONDS} seconds")
    elif delay >= LIKELY_MILLISECONDS:
        warn(f"The cue {quoted(cue_name)} has a delay of {delay:g}. That is in seconds, not milliseconds.")
    return delay


def _read_proportions(rows: Sequence[TableRow], column: str) -> list[float | None]:
    """Return a column of proportions, typed as 0.8, as 80% or, if the column goes above 1, as 80.

    The column must be full or empty: one blank among stated values is more likely forgotten than meant.
    """
    texts = [row.value(column) for row in rows]
    numbers = [row.read_number(column, required=any(texts), at_least=0) for row in rows]
    column_is_in_percent = any(
        number is not None and number > 1 and "%" not in text
        for number, text in zip(numbers, texts, strict=True)
    )
    proportions: list[float | None] = []
    for row, text, number in zip(rows, texts, numbers, strict=True):
        has_percent_sign = "%" in text
        if number is None or not (column_is_in_percent or has_percent_sign):
            proportions.append(number)
            continue
        # A discrimination rate of 1% is plausible, and a validity of 1% is not.
        looks_like_proportion = 0 < number < 1 or (number == 1 and column == "validity")
        if number > 100:
            row.add_problem(column, f"{quoted(text)} is above 100%")
        elif looks_like_proportion and not has_percent_sign:
            row.add_problem(
                column, f"the column mixes proportions such as {quoted(text)} with values above 1"
            )
        proportions.append(round(number / 100, 12))
    return proportions
