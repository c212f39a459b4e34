"""From the trials that were found to a folder with `trials.csv` and its cues, whole or not at all."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_modeling.data.table_rows import PREDICTION_PREFIX
from cuesearch_modeling.importing.layout import Layout
from cuesearch_modeling.importing.sources import Cell, FoundTrial, Look, one_value
from cuesearch_modeling.importing.values import Values, values_of
from cuesearch_shared import limits
from cuesearch_shared.cells import YES_OR_NO, raise_problems, word_key
from cuesearch_shared.errors import CuesearchError, InputError, Problem, quoted
from cuesearch_shared.folders import is_new_or_empty, write_folder
from cuesearch_shared.item_columns import LETTERS
from cuesearch_shared.names import id_notes, likeness, natural_order
from cuesearch_shared.notes import tell
from cuesearch_shared.numerals import numeral
from cuesearch_shared.protocol import OPTIONS, Item
from cuesearch_shared.table import spreadsheet_text
from cuesearch_shared.text_file import read_bytes

_NAMED = 20  # trials in a note


@dataclass(frozen=True, kw_only=True)
class Wishes:
    """`choice`, `item`, `condition`, `order` and `keep` name columns. An empty name says there is none."""

    items: Path | None
    choice: str
    item: str
    condition: str = ""
    order: str = ""
    keep: tuple[str, ...] = ()
    longer_than_ms: float | None = None
    timeouts: bool = False


@dataclass(frozen=True)
class Imported:
    participants: int
    trials: int
    openings: int


def refuse_used_folder(folder: Path) -> None:
    if not is_new_or_empty(folder):
        raise CuesearchError(f"{folder} is not an empty folder. Choose a new one with --out.")


def write_study(found: Sequence[FoundTrial], layout: Layout, wishes: Wishes, folder: Path) -> Imported:
    tables = list(dict.fromkeys(trial.rows[0].owner for trial in found))
    for cells in tables:
        cells.require([*filter(None, [wishes.condition, wishes.order]), *wishes.keep])
    raise_problems(tables)
    trials = sorted(_answered(found, wishes), key=lambda t: (natural_order(t.participant), t.number))
    trials = _without_glances(trials, wishes.longer_than_ms)
    _check_limits(trials)
    conditions = _conditions(trials, wishes.condition)
    values = values_of(trials, layout, wishes.items, wishes.item)
    rows = [
        _row(trial, own, conditions.get(trial.participant, ""), layout, wishes)
        for trial, own in zip(trials, values, strict=True)
    ]
    raise_problems(dict.fromkeys([*tables, *(own.correct.row.owner for own in values if own.correct)]))
    _tell_doubts(trials, wishes)
    cues = layout.cues.cells.table.path
    name = "cues.xlsx" if cues.suffix.lower() == ".xlsx" else "cues.csv"
    write_folder(folder, {"trials.csv": _csv(rows), name: read_bytes(cues, limits.MAX_TABLE_BYTES)})
    people = {trial.participant for trial in trials}
    return Imported(len(people), len(trials), sum(len(trial.looks) for trial in trials))


def _answered(found: Sequence[FoundTrial], wishes: Wishes) -> list[FoundTrial]:
    if not found:
        raise CuesearchError("There is no trial to import.")
    if not any(trial.choice for trial in found):
        message = "no trial has a choice. If the answers are in another column, name it with --choice"
        raise InputError(Problem(found[0].rows[0].owner.table.path, message, column=wishes.choice))
    kept, left_out = list[FoundTrial](), list[FoundTrial]()
    for trial in found:
        (kept if trial.choice or (wishes.timeouts and trial.looks) else left_out).append(trial)
    if left_out:
        names = [
            f"{trial} ({trial.rows[0].owner.table.path.name}, row {trial.rows[0].number})"
            for trial in left_out[:_NAMED]
        ]
        more = f" and {len(left_out) - _NAMED:,} more" if len(left_out) > _NAMED else ""
        tell(f"Left out, with no choice: {', '.join(names)}{more}.")
    return kept


def _check_limits(trials: Sequence[FoundTrial]) -> None:
    counts = Counter[str]()
    for trial in trials:
        counts[trial.participant] += 1
        if len(trial.participant) > limits.MAX_ID_CHARACTERS:
            fault = f"an ID has at most {limits.MAX_ID_CHARACTERS} characters"
        elif counts[trial.participant] > limits.MAX_TRIALS:
            fault = f"more than the limit of {limits.MAX_TRIALS:,} trials for {quoted(trial.participant)}"
        elif len(trial.looks) > limits.MAX_OPENINGS:
            fault = f"{trial} has more than the limit of {limits.MAX_OPENINGS:,} openings"
        else:
            continue
        raise InputError(Problem(trial.rows[0].owner.table.path, fault, trial.rows[0].number))
    if len(trials) > limits.MAX_TABLE_ROWS:
        raise CuesearchError(f"There are more than the limit of {limits.MAX_TABLE_ROWS:,} trials.")


def _without_glances(trials: list[FoundTrial], longer_than_ms: float | None) -> list[FoundTrial]:
    if longer_than_ms is None:
        return trials
    least = round(longer_than_ms / 1000, 6)
    kept = [
        replace(t, looks=[each for each in t.looks if each.seconds is None or round(each.seconds, 6) > least])
        for t in trials
    ]
    before, after = (sum(len(trial.looks) for trial in each) for each in (trials, kept))
    if after < before:
        tell(f"Left out, as {longer_than_ms:g} ms or shorter: {before - after:,} of {before:,} openings.")
    return kept


def _conditions(trials: Sequence[FoundTrial], column: str) -> dict[str, str]:
    conditions: dict[str, str] = {}
    for trial in trials:
        if cell := one_value(trial.rows, column):
            first = conditions.setdefault(trial.participant, cell.row.name(column))
            if likeness(first) != likeness(cell.row.name(column)):
                cell.note(
                    f"{quoted(trial.participant)} is in the condition {quoted(first)} too. For what varies "
                    "within a person, use --keep"
                )
    return conditions


def _shown_order(trial: FoundTrial, count: int, layout: Layout, column: str) -> list[int]:
    """The options from the first place on the screen to the last."""
    plain = list(range(count))
    if not column:
        return plain
    cell = one_value(trial.rows, column)
    text = cell.text if cell else ""
    names = [name.strip(" '\"") for name in re.split(r"[-,;/|]", text.strip("[]"))]
    names = names if len(names) > 1 else text.split() if " " in text else list(text)
    row = cell.row if cell else trial.rows[0]
    order = [layout.option(row, column, name) for name in names if layout.is_option(name)]
    if len(names) != count or set(order) != set(plain):
        row.note(
            column, f"{quoted(text)} does not name each of the {count} options once, as B-A does for two"
        )
        return plain
    return [option for option in order if option is not None]


@dataclass(frozen=True)
class _Lettering:
    """One trial's options by the letters of their places. `order` starts with the option that is A."""

    trial: FoundTrial
    order: list[int]
    layout: Layout

    def letter(self, option: int, source: Cell) -> str:
        if option in self.order:
            return OPTIONS[self.order.index(option)]
        count = len(self.order)
        source.note(
            f"{self.trial} has the option {OPTIONS[option]}, and there are values for {count} options"
        )
        return ""

    def named(self, cell: Cell) -> str:
        option = self.layout.option(cell.row, cell.column, cell.text)
        return "" if option is None else self.letter(option, cell)

    def token(self, look: Look) -> str:
        cue = self.layout.cues.stated[look.box.cue].cue.name
        return cue if look.box.option is None else f"{self.letter(look.box.option, look.source)}:{cue}"

    def correct(self, cell: Cell) -> str:
        """The right option, or whether the choice was right."""
        is_right = YES_OR_NO.get(word_key(cell.text))
        if is_right is None:
            return self.named(cell)
        if self.layout.is_option(cell.text) and self.layout.option(cell.row, "", cell.text) in self.order:
            cell.note(
                f"{quoted(cell.text)} may be an option, or mean right or wrong. Write A, B or true, false"
            )
        return str(int(is_right))


def _row(trial: FoundTrial, values: Values, condition: str, layout: Layout, wishes: Wishes) -> dict[str, str]:
    lettering = _Lettering(trial, _shown_order(trial, len(values.item.options), layout, wishes.order), layout)
    row = {"participant": trial.participant, "condition": condition, "trial": str(trial.number)}
    board = _item_cells(values.item.in_order(lettering.order), layout)
    row |= board
    durations = [_seconds(look.seconds) for look in trial.looks]
    row |= {
        "choice": lettering.named(trial.choice) if trial.choice else "",
        "timed_out": str(int(not trial.choice)) if wishes.timeouts else "",
        "correct": lettering.correct(values.correct) if values.correct else "",
        "response_seconds": _seconds(trial.response_seconds),
        "searched": ";".join(map(lettering.token, trial.looks)),
        "searched_seconds": ";".join(durations) if any(durations) else "",
        "has_clicks": "1",
    }
    for column in wishes.keep:
        if column.startswith(PREDICTION_PREFIX) and wishes.order:
            raise CuesearchError(f"With --order the letters change, so {quoted(column)} cannot be kept.")
        if column in board and column != "item":
            continue
        if column in row:
            raise CuesearchError(
                f"The trials table has its own column {quoted(column)}. Rename yours to keep it."
            )
        cell = one_value(trial.rows, column)
        row[column] = cell.row.text(column) if cell else ""
    return row


def _item_cells(item: Item, layout: Layout) -> dict[str, str]:
    """Numbers with a decimal point and no unit, and ordered words as the table of cues spells them."""
    cells, keys = {"item": item.name}, layout.cues.keys
    for letter, option in zip(LETTERS, item.options, strict=False):
        for key, stated, value in zip(keys, layout.cues.stated, option, strict=True):
            cells[f"{letter}_{key}"] = stated.cue.levels[int(value)] if stated.cue.levels else numeral(value)
    cells |= {f"name_{letter}": name for letter, name in zip(LETTERS, item.names, strict=False)}
    for start, numbers in (("weight", item.weights), ("cost", item.costs)):
        cells |= {f"{start}_{key}": numeral(number) for key, number in zip(keys, numbers or (), strict=False)}
    return cells


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else numeral(round(seconds, 6))


def _tell_doubts(trials: Sequence[FoundTrial], wishes: Wishes) -> None:
    for note in id_notes(trial.participant for trial in trials):
        tell(note)
    if not any(trial.looks for trial in trials):
        tell("Nothing was opened in any trial. Check which column names the boxes, and the unit of time.")
    if not wishes.order and len({trial.rows[0].text("optionorder") for trial in trials} - {""}) > 1:
        tell("The options changed places. To letter them as they were shown, add --order optionOrder.")


def _csv(rows: Sequence[dict[str, str]]) -> bytes:
    filled = {column for row in rows for column, text in row.items() if text} | {"searched"}
    named = dict.fromkeys(column for row in [max(rows, key=len), *rows] for column in row)
    columns = [column for column in named if column in filled]
    file = io.StringIO()
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(spreadsheet_text, columns))
    for row in rows:
        writer.writerow(_as_data(row.get(column, "")) for column in columns)
    text = file.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # the mark is for Excel


def _as_data(text: str) -> str:
    return text if re.fullmatch(r"-[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", text) else spreadsheet_text(text)
