"""The rows of the trials table as text, with the options lettered by their places on the screen."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX
from cuesearch_modeling.importing.layout import BoardNames
from cuesearch_modeling.importing.sources import SourceOpening, SourceTrial, TableCell
from cuesearch_shared.errors import quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import LETTERS
from cuesearch_shared.protocol.schema import OPTIONS, Item
from cuesearch_shared.tables.numbers import format_number
from cuesearch_shared.tables.table import escape_formula


def trial_row(
    trial: SourceTrial,
    item: Item,
    choice: int | None,
    right: int | None,
    carried: Mapping[str, TableCell],
    layout: BoardNames,
) -> dict[str, str]:
    """One trial's cells by column. `item`, `choice` and `right` have the options in the tables' order."""
    order = trial.option_order or tuple(range(len(item.options)))
    letters = {option: OPTIONS[place] for place, option in enumerate(order)}
    names = [each.cue.name for each in layout.cues.stated]

    def letter(option: int, source: TableCell) -> str:
        if option not in letters:
            shown = (
                "it was not shown"
                if option < len(item.options)
                else f"there are values for {len(order)} options"
            )
            source.add_problem(f"{trial} has the option {OPTIONS[option]}, and {shown}")
        return letters.get(option, "")

    def token(look: SourceOpening) -> str:
        option, cue = look.box.option, names[look.box.cue]
        return cue if option is None else f"{letter(option, look.source)}:{cue}"

    for column, cell in carried.items():
        if column.startswith(PREDICTION_PREFIX) and order != tuple(range(len(item.options))):
            raise cell.error(
                f"the options changed places, so their letters change and {quoted(column)} would be wrong. "
                f"Do not --keep it, or leave it out of the data with --drop {column}"
            )
    durations = [_format_seconds(look.seconds) for look in trial.openings]
    row = {
        "participant": trial.participant,
        "condition": "",
        "trial": str(trial.number),
        **_item_cells(item.reordered(order), layout.cues),
        "choice": letter(choice, trial.choice) if trial.choice and choice is not None else "",
        "timed_out": str(int(trial.timed_out)),
        "correct": "" if right is None else letters.get(right, ""),
        "response_seconds": _format_seconds(trial.response_seconds),
        "searched": ";".join(map(token, trial.openings)),
        "searched_seconds": ";".join(durations) if any(durations) else "",
        "has_clicks": "1",
        "screen_order": ";".join(names[cue] for cue in trial.cue_order),
        "option_order": "-".join(OPTIONS[option] for option in trial.option_order),
    }
    return row | {column: cell.row.text(cell.column) for column, cell in carried.items()}


def _item_cells(item: Item, cues: CueTable) -> dict[str, str]:
    """Numbers with a decimal point and no unit, and ordered words as the table of cues spells them."""
    cells, keys = {"item": item.name}, cues.keys
    for letter, option in zip(LETTERS, item.options, strict=False):
        for key, stated, value in zip(keys, cues.stated, option, strict=True):
            cells[f"{letter}_{key}"] = (
                stated.cue.levels[int(value)] if stated.cue.levels else format_number(value)
            )
    cells |= {f"name_{letter}": name for letter, name in zip(LETTERS, item.names, strict=False)}
    for start, numbers in (("weight", item.weights), ("cost", item.costs)):
        cells |= {
            f"{start}_{key}": format_number(number) for key, number in zip(keys, numbers or (), strict=False)
        }
    return cells


def _format_seconds(seconds: float | None) -> str:
    return "" if seconds is None else format_number(round(seconds, 6))


def as_csv(rows: Sequence[Mapping[str, str]]) -> bytes:
    """The table, without the columns that say nothing."""
    filled = {column for row in rows for column, text in row.items() if text} | {"searched"}
    if all(row["timed_out"] == "0" for row in rows):
        filled.remove("timed_out")
    named = dict.fromkeys(column for row in [max(rows, key=len), *rows] for column in row)
    columns = [column for column in named if column in filled]
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(escape_formula, columns))
    for row in rows:
        writer.writerow(_escape_cell(row.get(column, "")) for column in columns)
    text = file.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # the mark is for Excel


def _escape_cell(text: str) -> str:
    """Text that no spreadsheet runs as a formula. A negative number stays a number."""
    return text if re.fullmatch(r"-[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", text) else escape_formula(text)
