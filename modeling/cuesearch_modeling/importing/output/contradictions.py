"""Compares a trial's values where it has them from two sources, such as the items and the boxes' text."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal

from cuesearch_modeling.importing.sources import TableCell
from cuesearch_shared.errors import quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import LETTERS
from cuesearch_shared.protocol.schema import Cue
from cuesearch_shared.tables.cells import YES_OR_NO, word_key
from cuesearch_shared.tables.numbers import plain_digits

_CAUSES = "Did the options change places, or is it another item?"


def report_contradictions(
    stated: Sequence[Mapping[str, TableCell]],
    shown: Sequence[Mapping[str, TableCell]],
    cues: CueTable,
    recoded: Collection[str],
) -> None:
    """Note the first difference in each cue. Both sources have each trial's cells by column.

    A cue whose key is in `recoded` may be shown in any form, so long as each text stands for one value.
    """
    by_cue: dict[str, dict[tuple[str, str], tuple[TableCell, TableCell]]] = defaultdict(dict)
    for stated_cells, shown_cells in zip(stated, shown, strict=True):
        for column, cell in shown_cells.items():
            if cell.text and column in stated_cells and (value := stated_cells[column]).text:
                start, _, key = column.partition("_")
                by_cue[key if start in LETTERS else column].setdefault((value.text, cell.text), (value, cell))
    records = {key: each.cue for key, each in zip(cues.keys, cues.stated, strict=True)}
    for key, pairs in by_cue.items():
        if key in recoded:
            _report_inconsistent_recoding(pairs.values())
        else:
            _report_difference(pairs.values(), records.get(key))


def _report_difference(pairs: Collection[tuple[TableCell, TableCell]], cue: Cue | None) -> None:
    """`cue` is None for weights, costs and names."""
    for value, shown in pairs:
        if not _is_same_value(_bare_value(shown.text, cue), _bare_value(value.text, cue)):
            advice = (
                f" If the data show this cue in another form, add --recoded {quoted(cue.name)}" if cue else ""
            )
            shown.add_problem(
                f"{quoted(shown.text)} differs from {value.column}, {quoted(value.text)}, in "
                f"{value.row.location_relative_to(shown.row)}. {_CAUSES}{advice}"
            )
            return


def _report_inconsistent_recoding(pairs: Collection[tuple[TableCell, TableCell]]) -> None:
    meanings: dict[str, tuple[TableCell, TableCell]] = {}
    for value, shown in pairs:
        first_value, first_shown = meanings.setdefault(loose_key(shown.text), (value, shown))
        if loose_key(first_value.text) != loose_key(value.text):
            shown.add_problem(
                f"{quoted(shown.text)} stands for {quoted(value.text)} here, and for "
                f"{quoted(first_value.text)} in {first_shown.row.location_relative_to(shown.row)}. {_CAUSES}"
            )
            return


def _bare_value(text: str, cue: Cue | None) -> str:
    """A value without its cue's unit, and with 0 and 1 for its labels or for no and yes."""
    if cue is None:
        return text
    for digit, label in (("0", cue.label_0), ("1", cue.label_1)):
        if label and loose_key(label) == loose_key(text):
            return digit
    if word_key(text) in YES_OR_NO and not cue.levels:
        return str(int(YES_OR_NO[word_key(text)]))
    return text.removeprefix(cue.unit).removesuffix(cue.unit).strip()


def _is_same_value(shown: str, stated: str) -> bool:
    """Whether two texts are the same value. The one shown may be rounded, or have marks between thousands."""
    if loose_key(shown) == loose_key(stated):
        return True
    for decimal_mark in ".,":
        with suppress(ArithmeticError, ValueError):
            number = Decimal(plain_digits(shown, decimal_mark))
            rounding = Decimal("0.5").scaleb(int(number.as_tuple().exponent))
            if abs(number - Decimal(loose_key(stated))) <= rounding:
                return True
    return False
