"""Comparing a trial's values where it has them from two sources, such as the items and the boxes' text."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from cuesearch_modeling.importing.sources import TableCell
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import LETTERS
from cuesearch_shared.protocol.schema import Cue
from cuesearch_shared.tables.cells import YES_OR_NO, word_key
from cuesearch_shared.tables.numbers import plain_digits

_LIKELY_CAUSES = "Did the options change places, or is it another item?"


class _CellPair(NamedTuple):
    """One value from both sources: as the source that counts states it, and as the data show it."""

    stated: TableCell
    shown: TableCell


def report_contradictions(
    stated: Sequence[Mapping[str, TableCell]],
    shown: Sequence[Mapping[str, TableCell]],
    cue_table: CueTable,
    recoded: Collection[str],
) -> None:
    """Add a problem for the first difference between two sources in each cue.

    `stated` is the source that counts, and `shown` the other. Both have each trial's cells by column. A cue
    whose key is in `recoded` may be shown in any form, so long as each text stands for one value.
    """
    # By the cue's key or, for weights, costs and names, by the column. Each pair of texts is kept once.
    pairs_by_key: dict[str, dict[tuple[str, str], _CellPair]] = defaultdict(dict)
    for stated_cells, shown_cells in zip(stated, shown, strict=True):
        for column, shown_cell in shown_cells.items():
            stated_cell = stated_cells.get(column)
            if stated_cell is None or not stated_cell.text or not shown_cell.text:
                continue
            prefix, _, cue_key = column.partition("_")
            pairs = pairs_by_key[cue_key if prefix in LETTERS else column]
            pairs.setdefault((stated_cell.text, shown_cell.text), _CellPair(stated_cell, shown_cell))
    cues = {key: stated_cue.cue for key, stated_cue in zip(cue_table.keys, cue_table.stated, strict=True)}
    for key, pairs in pairs_by_key.items():
        if key in recoded:
            _report_inconsistent_recoding(pairs.values())
        else:
            _report_difference(pairs.values(), cues.get(key))


def _report_difference(pairs: Collection[_CellPair], cue: Cue | None) -> None:
    """Add a problem for the first pair that differs. `cue` is None for weights, costs and names."""
    for stated, shown in pairs:
        if _is_same_value(_bare_value(shown.text, cue), _bare_value(stated.text, cue)):
            continue
        advice = (
            f" If the data show this cue in another form, add --recoded {quoted(cue.name)}" if cue else ""
        )
        shown.add_problem(
            f"{quoted(shown.text)} differs from {stated.column}, {quoted(stated.text)}, in "
            f"{stated.row.location_relative_to(shown.row)}. {_LIKELY_CAUSES}{advice}"
        )
        return


def _report_inconsistent_recoding(pairs: Collection[_CellPair]) -> None:
    """Add a problem for the first text that stands for two values."""
    first_by_text: dict[str, _CellPair] = {}
    for pair in pairs:
        first = first_by_text.setdefault(loose_key(pair.shown.text), pair)
        if loose_key(first.stated.text) != loose_key(pair.stated.text):
            location = first.shown.row.location_relative_to(pair.shown.row)
            pair.shown.add_problem(
                f"{quoted(pair.shown.text)} stands for {quoted(pair.stated.text)} here, and for "
                f"{quoted(first.stated.text)} in {location}. {_LIKELY_CAUSES}"
            )
            return


def _bare_value(text: str, cue: Cue | None) -> str:
    """Return a value without its cue's unit, and with 0 and 1 for its labels or for no and yes."""
    if cue is None:
        return text
    for digit, label in (("0", cue.label_0), ("1", cue.label_1)):
        if label and loose_key(label) == loose_key(text):
            return digit
    if word_key(text) in YES_OR_NO and not cue.levels:
        return "1" if YES_OR_NO[word_key(text)] else "0"
    return text.removeprefix(cue.unit).removesuffix(cue.unit).strip()


def _is_same_value(shown: str, stated: str) -> bool:
    """Return whether two texts are one value. The one shown may be rounded, or have thousands separators."""
    if loose_key(shown) == loose_key(stated):
        return True
    for decimal_mark in ".,":
        with suppress(ArithmeticError, ValueError):  # one of them is no number
            number = Decimal(plain_digits(shown, decimal_mark))
            half_of_last_digit = Decimal("0.5").scaleb(int(number.as_tuple().exponent))
            if abs(number - Decimal(loose_key(stated))) <= half_of_last_digit:
                return True
    return False
