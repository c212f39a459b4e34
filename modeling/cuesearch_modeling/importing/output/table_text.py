"""The rows of the new trials table as text, with the options lettered by their positions on the screen."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX
from cuesearch_modeling.importing.board_names import BoardNames
from cuesearch_modeling.importing.sources import SourceOpening, SourceTrial, TableCell
from cuesearch_shared.errors import quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import LETTERS
from cuesearch_shared.protocol.schema import OPTIONS, Item
from cuesearch_shared.tables.numbers import format_number
from cuesearch_shared.tables.table import escape_formula

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?")


def format_trial(
    trial: SourceTrial,
    item: Item,
    choice: int | None,
    right: int | None,
    carried: Mapping[str, TableCell],
    board: BoardNames,
) -> dict[str, str]:
    """Return a trial's row in the new table, by column, with the options lettered as on the screen.

    `item`, and the indexes `choice` and `right`, have the options in the order of the tables of boxes and
    items.
    """
    table_order = tuple(range(len(item.options)))
    screen_order = trial.option_order or table_order
    if screen_order != table_order:
        _refuse_predictions(carried)
    letters = {option: OPTIONS[position] for position, option in enumerate(screen_order)}

    def screen_letter(option: int, source: TableCell) -> str:
        """Return an option's letter on the screen. If it has none, add a problem to the `source` cell."""
        if option in letters:
            return letters[option]
        reason = (
            "it was not shown" if option in table_order else f"there are values for {len(letters)} options"
        )
        source.add_problem(f"{trial} has the option {OPTIONS[option]}, and {reason}")
        return ""

    def token(opening: SourceOpening) -> str:
        option, cue = opening.box.option, board.cue_names[opening.box.cue]
        return cue if option is None else f"{screen_letter(option, opening.source)}:{cue}"

    durations = [_format_seconds(opening.seconds) for opening in trial.openings]
    row = {
        "participant": trial.participant,
        "condition": "",  # so that a carried one comes second
        "trial": str(trial.number),
        **_format_item(item.reordered(screen_order), board.cue_table),
        "choice": screen_letter(choice, trial.choice) if trial.choice and choice is not None else "",
        "timed_out": str(int(trial.timed_out)),
        "correct": "" if right is None else letters.get(right, ""),
        "response_seconds": _format_seconds(trial.response_seconds),
        "searched": ";".join(map(token, trial.openings)),
        "searched_seconds": ";".join(durations) if any(durations) else "",
        "has_clicks": "1",
        "order_unknown": "1" if trial.order_unknown else "",
        "screen_order": ";".join(board.cue_names[cue] for cue in trial.cue_order),
        "option_order": "-".join(OPTIONS[option] for option in trial.option_order),
    }
    return row | {column: cell.row.text(cell.column) for column, cell in carried.items()}


def _refuse_predictions(carried: Mapping[str, TableCell]) -> None:
    """Refuse a strategy's predictions on a trial whose options get other letters."""
    for column, cell in carried.items():
        if column.startswith(PREDICTION_PREFIX):
            raise cell.error(
                f"the options changed places, so their letters change and {quoted(column)} would be wrong. "
                f"Do not --keep it, or leave it out of the data with --drop {column}"
            )


def _format_item(item: Item, cue_table: CueTable) -> dict[str, str]:
    """Return an item's cells: numbers with a decimal point and no unit, and levels as the cues spell them."""
    cells = {"item": item.name}
    for letter, values in zip(LETTERS, item.options, strict=False):
        for key, stated, value in zip(cue_table.keys, cue_table.stated, values, strict=True):
            levels = stated.cue.levels
            cells[f"{letter}_{key}"] = levels[int(value)] if levels else format_number(value)
    for letter, name in zip(LETTERS, item.names, strict=False):
        cells[f"name_{letter}"] = name
    for prefix, numbers in (("weight", item.weights), ("cost", item.costs)):
        for key, number in zip(cue_table.keys, numbers or (), strict=False):
            cells[f"{prefix}_{key}"] = format_number(number)
    return cells


def _format_seconds(seconds: float | None) -> str:
    return "" if seconds is None else format_number(round(seconds, 6))


def as_csv(rows: Sequence[Mapping[str, str]]) -> bytes:
    """Return the table as CSV, without the columns that say nothing."""
    informative = {column for row in rows for column, text in row.items() if text} | {"searched"}
    if all(row["timed_out"] == "0" for row in rows):
        informative.remove("timed_out")
    widest_row = max(rows, key=len)  # which sets the order, so that the options' columns stay together
    all_columns = dict.fromkeys(column for row in [widest_row, *rows] for column in row)
    columns = [column for column in all_columns if column in informative]
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(escape_formula, columns))
    for row in rows:
        writer.writerow(_escape_cell(row.get(column, "")) for column in columns)
    text = file.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # the byte-order mark is for Excel


def _escape_cell(text: str) -> str:
    """Return text that no spreadsheet runs as a formula. A negative number stays a number."""
    return text if _NEGATIVE_NUMBER.fullmatch(text) else escape_formula(text)
