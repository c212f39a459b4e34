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
    checked_side,
    option_letters,
    read_boards,
    require_same_shape,
    require_value_columns,
)
from cuesearch_shared.loading.picture_files import PictureFiles
from cuesearch_shared.protocol.schema import Item
from cuesearch_shared.tables.cells import SIDE_WORDS, TableReader
from cuesearch_shared.tables.table import read_table

_OTHER_NAME_FOR_PICTURE = re.compile(r"(?:image|img|photo)_([a-h])|([a-h])_(?:image|img|picture|photo)")


def read_items(
    path: Path,
    cue_table: CueTable,
    files: PictureFiles,
    *,
    keys_needing_answers: Sequence[str],
    gives_feedback: bool,
) -> tuple[Item, ...]:
    """`needing_answers` names the settings that need right answers: feedback, reward or penalty.

    `would_tell` says that feedback is due if the table has right answers.
    """
    cells = TableReader(read_table(path, [f"a_{cue_table.keys[0]}"], limits.MAX_ITEMS))
    if not cells.table.rows:
        cells.add_problem("the table has no items")
    _refuse_unseen_columns(cells, cue_table)
    require_value_columns(cells, [cue_table])
    cells.refuse_misspelt_columns(["correct"])
    if keys_needing_answers and not cells.has_column("correct"):
        changes = [
            "set feedback = false" if key == "feedback" else f"remove {key}" for key in keys_needing_answers
        ]
        message = (
            f"the column 'correct' is needed for {' and '.join(keys_needing_answers)}. Add it or, if no choice is "
            f"right or wrong, {' and '.join(changes)} in the protocol"
        )
        cells.add_problem(message, cells.table.header_row)
    rows = list(cells)
    answered = cells.has_column("correct") and (
        bool(keys_needing_answers) or (gives_feedback and any(r.value("correct") for r in rows))
    )
    boards = read_boards(rows, cue_table)
    require_same_shape(rows, boards, cue_table)
    items: dict[str, Item] = {}
    for place, (row, board) in enumerate(zip(rows, boards, strict=True), start=1):
        name = row.wording("item", required=cells.has_column("item")) or str(place)
        if name in items:
            row.add_problem("item", f"{quoted(name)} appears twice. Use `repeats` in a block to repeat items")
        letters = LETTERS[: len(board.options)]
        columns = [f"picture_{letter}" for letter in letters]
        pictures = tuple(
            files.load_from_table(cells, row.number, column, row.wording(column)) for column in columns
        )
        correct = row.read_keyword("correct", SIDE_WORDS, required=answered)
        items[name] = replace(
            board,
            name=name,
            correct=checked_side(row, "correct", correct, len(letters)),
            pictures=pictures if any(pictures) else (),
        )
    cells.raise_problems()
    return tuple(items.values())


def _refuse_unseen_columns(cells: TableReader, cue_table: CueTable) -> None:
    """Columns that were surely meant for the board, and would not reach it."""
    spare = LETTERS[len(option_letters(cells, cue_table)) :]
    for heading in cells.table.columns:
        start, _, end = heading.partition("_")
        if start in ("name", "picture") and end in spare:
            message = (
                f"option {end.upper()} has no values. Add {end}_<cue> for each cue, or remove the column"
            )
            cells.add_problem(message, cells.table.header_row, heading)
        elif (
            start == "cost"
            and end not in cue_table.keys
            and (meant := did_you_mean(end, cue_table.keys)).startswith("Did")
        ):
            cells.add_problem(f"the table of cues has no such cue. {meant}", cells.table.header_row, heading)
        elif (found := _OTHER_NAME_FOR_PICTURE.fullmatch(heading)) and end not in cue_table.keys:
            message = f"unknown column. Did you mean 'picture_{found[1] or found[2]}'?"
            cells.add_problem(message, cells.table.header_row, heading)
