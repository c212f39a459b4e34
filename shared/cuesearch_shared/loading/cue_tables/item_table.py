"""A protocol's table of items."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import (
    LETTERS,
    among_options,
    letters_in,
    read_boards,
    require_alike,
    require_value_columns,
)
from cuesearch_shared.loading.picture_files import PictureFiles
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.tables.cells import SIDE_WORDS, Cells
from cuesearch_shared.tables.table import read_table

_OTHER_NAME_FOR_PICTURE = re.compile(r"(?:image|img|photo)_([a-h])|([a-h])_(?:image|img|picture|photo)")


def read_items(
    path: Path, cue_table: CueTable, files: PictureFiles, *, needing_answers: Sequence[str], would_tell: bool
) -> tuple[Item, ...]:
    """`needing_answers` names the settings that need right answers: feedback, reward or penalty.

    `would_tell` says that feedback is due if the table has right answers.
    """
    cells = Cells(read_table(path, [f"a_{cue_table.keys[0]}"], limits.MAX_ITEMS))
    if not cells.table.rows:
        cells.note("the table has no items")
    _refuse_unseen_columns(cells, cue_table)
    require_value_columns(cells, [cue_table])
    cells.refuse_misspelt(["correct"])
    if needing_answers and not cells.has("correct"):
        changes = [
            "set feedback = false" if key == "feedback" else f"remove {key}" for key in needing_answers
        ]
        message = (
            f"the column 'correct' is needed for {' and '.join(needing_answers)}. Add it or, if no choice is "
            f"right or wrong, {' and '.join(changes)} in the protocol"
        )
        cells.note(message, cells.table.header_row)
    rows = list(cells)
    answered = cells.has("correct") and (
        bool(needing_answers) or (would_tell and any(r.value("correct") for r in rows))
    )
    boards = read_boards(rows, cue_table)
    require_alike(rows, boards, cue_table)
    items: dict[str, Item] = {}
    for place, (row, board) in enumerate(zip(rows, boards, strict=True), start=1):
        name = row.wording("item", required=cells.has("item")) or str(place)
        if name in items:
            row.note("item", f"{quoted(name)} appears twice. Use `repeats` in a block to repeat items")
        letters = LETTERS[: len(board.options)]
        columns = [f"picture_{letter}" for letter in letters]
        pictures = tuple(files.named_in(cells, row.number, column, row.wording(column)) for column in columns)
        correct = row.one_of("correct", SIDE_WORDS, required=answered)
        items[name] = replace(
            board,
            name=name,
            correct=among_options(row, "correct", correct, len(letters)),
            pictures=pictures if any(pictures) else (),
        )
    cells.raise_problems()
    return tuple(items.values())


def _refuse_unseen_columns(cells: Cells, cue_table: CueTable) -> None:
    """Columns that were surely meant for the board, and would not reach it."""
    spare = LETTERS[len(letters_in(cells, cue_table)) :]
    for heading in cells.table.columns:
        start, _, end = heading.partition("_")
        if start in ("name", "picture") and end in spare:
            message = (
                f"option {end.upper()} has no values. Add {end}_<cue> for each cue, or remove the column"
            )
            cells.note(message, cells.table.header_row, heading)
        elif (
            start == "cost"
            and end not in cue_table.keys
            and (meant := did_you_mean(end, cue_table.keys)).startswith("Did")
        ):
            cells.note(f"the table of cues has no such cue. {meant}", cells.table.header_row, heading)
        elif (found := _OTHER_NAME_FOR_PICTURE.fullmatch(heading)) and end not in cue_table.keys:
            message = f"unknown column. Did you mean 'picture_{found[1] or found[2]}'?"
            cells.note(message, cells.table.header_row, heading)
