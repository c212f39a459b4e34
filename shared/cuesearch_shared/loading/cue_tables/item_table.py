"""Reading a protocol's table of items."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import InputError, closest_match, did_you_mean, quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.further_item_columns import read_further_columns
from cuesearch_shared.loading.cue_tables.item_columns import (
    LETTERS,
    checked_side,
    option_letters,
    read_boards,
    require_all_or_no_weights,
    require_same_option_count,
    require_value_columns,
)
from cuesearch_shared.loading.cue_tables.object_table import read_named_boards, require_learned_values
from cuesearch_shared.loading.cue_tables.probabilities import (
    are_meant_as_probabilities,
    require_weights_add_up,
    warn_of_weights_that_do_not_add_up,
)
from cuesearch_shared.loading.picture_files import PictureFiles
from cuesearch_shared.protocol.gambles import are_amounts_of_one_thing
from cuesearch_shared.protocol.memory import MemoryObject
from cuesearch_shared.protocol.schema import OPTIONS, SIDE_WORDS, Item
from cuesearch_shared.tables.cells import TableReader
from cuesearch_shared.tables.table import read_table

_LETTER = "|".join(OPTIONS).lower()
# What people may write for picture_a, such as image_a or a_photo. One of the two groups has the letter.
_MISNAMED_PICTURE = re.compile(rf"(?:image|img|photo)_({_LETTER})|({_LETTER})_(?:image|img|picture|photo)")


def read_items(
    path: Path,
    cue_table: CueTable,
    pictures: PictureFiles,
    *,
    keys_needing_answers: Sequence[str],
    gives_feedback: bool,
    objects: Sequence[MemoryObject] = (),
    from_memory: bool = False,
    is_played: bool = False,
    is_strict: bool = True,
) -> tuple[Item, ...]:
    """Return the items of a table, or raise an `InputError` with all its problems.

    `keys_needing_answers` are the settings in use that need right answers, such as feedback or a reward.
    `gives_feedback` says that feedback is due if the table has right answers, so that all items or none must
    have one. `is_played` says that the options are gambles that are played, so that weights must add up.
    A table without values gets them from the `objects` that it names. `from_memory`, it needs their names.
    `is_strict` refuses what protocols before format 3 allow: faulty further columns, and a few rows of
    gambles whose weights do not add up.
    """
    reader = _open_items(path, cue_table, may_have_only_names=bool(objects))
    if not reader.table.rows:
        reader.add_problem("the table has no items")
    has_values = not objects or any(reader.has_column(f"a_{key}") for key in cue_table.keys)
    if has_values:
        _refuse_unused_board_columns(reader, cue_table)
        require_value_columns(reader, [cue_table])
    reader.refuse_misspelt_columns(["correct"])
    rows = list(reader)
    if keys_needing_answers:
        needs_all_answers = reader.has_column("correct")  # a missing column is one problem, not one per row
        if not needs_all_answers:
            reader.add_problem(_missing_answers_message(keys_needing_answers), reader.table.header_row)
    else:
        needs_all_answers = gives_feedback and any(row.value("correct") for row in rows)

    boards = read_boards(rows, cue_table) if has_values else read_named_boards(rows, objects)
    if has_values and from_memory:
        stated, boards = boards, read_named_boards(rows, objects)
        require_learned_values(rows, stated, boards, cue_table)
    require_same_option_count(rows, boards, cue_table)
    require_all_or_no_weights(rows, boards, cue_table)
    cues = [stated.cue for stated in cue_table.stated]
    has_gambles = is_played or (
        is_strict and are_amounts_of_one_thing(cues) and are_meant_as_probabilities(boards)
    )
    if has_gambles and not cue_table.has_probabilities and not reader.problems:
        for row, board in zip(rows, boards, strict=True):
            require_weights_add_up(row, board, f"weight_{cue_table.keys[-1]}")
    elif not reader.problems:
        warn_of_weights_that_do_not_add_up(rows, boards)
    further_columns = read_further_columns(reader, cue_table, refuses_faults=is_strict)
    items: dict[str, Item] = {}
    for number, (row, board) in enumerate(zip(rows, boards, strict=True), start=1):
        name = row.wording("item", required=reader.has_column("item")) or str(number)
        if name in items:
            row.add_problem("item", f"{quoted(name)} appears twice. Use `repeats` in a block to repeat items")
        option_count = len(board.options)
        picture_columns = [f"picture_{letter}" for letter in LETTERS[:option_count]]
        digests = tuple(
            pictures.load_from_table(reader, row.number, column, row.wording(column))
            for column in picture_columns
        )
        correct = row.read_keyword("correct", SIDE_WORDS, required=needs_all_answers)
        items[name] = replace(
            board,
            name=name,
            correct=checked_side(row, "correct", correct, option_count),
            pictures=digests if any(digests) else board.pictures,
            columns=further_columns[row.number],
        )
    reader.raise_problems()
    return tuple(items.values())


def _open_items(path: Path, cue_table: CueTable, *, may_have_only_names: bool) -> TableReader:
    """Return a reader of the table whose header has the first option's values, or else its name."""
    try:
        return TableReader(read_table(path, [f"a_{cue_table.weighted_keys[0]}"], limits.MAX_ITEMS))
    except InputError:
        if not may_have_only_names:
            raise
    return TableReader(read_table(path, ["name_a"], limits.MAX_ITEMS))


def _missing_answers_message(keys: Sequence[str]) -> str:
    changes = ["set feedback = false" if key == "feedback" else f"remove {key}" for key in keys]
    return (
        f"the column 'correct' is needed for {' and '.join(keys)}. Add it or, if no choice is "
        f"right or wrong, {' and '.join(changes)} in the protocol"
    )


def _refuse_unused_board_columns(reader: TableReader, cue_table: CueTable) -> None:
    """Add a problem for each column that was surely meant for the board, and would not reach it."""
    absent_letters = LETTERS[len(option_letters(reader, cue_table)) :]
    for heading in reader.table.columns:
        prefix, _, suffix = heading.partition("_")
        names_a_cue = suffix in cue_table.keys
        misnamed_picture = _MISNAMED_PICTURE.fullmatch(heading)
        if prefix in ("name", "picture") and suffix in absent_letters:
            message = (
                f"option {suffix.upper()} has no values. "
                f"Add {suffix}_<cue> for each cue, or remove the column"
            )
        elif prefix == "cost" and not names_a_cue and closest_match(suffix, cue_table.keys):
            message = f"the table of cues has no such cue. {did_you_mean(suffix, cue_table.keys)}"
        elif misnamed_picture and not names_a_cue:
            message = f"unknown column. Did you mean 'picture_{misnamed_picture[1] or misnamed_picture[2]}'?"
        else:
            continue
        reader.add_problem(message, reader.table.header_row, heading)
