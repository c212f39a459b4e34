"""Data that name an option by its place on the screen, as with the left key, and not as the items do."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from cuesearch_modeling.importing.board_names import Box
from cuesearch_modeling.importing.output.screen_orders import split_option_order
from cuesearch_modeling.importing.sources import SourceTrial, TableCell, distinct_cells
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.tables.cells import word_key

PARTS = ("choice", "boxes", "values", "correct")  # of the data, each of which may go by place
_PLACE_WORD = re.compile(r"(?<![a-z])(left|right|links|rechts)(?![a-z])", re.IGNORECASE)


def parse_by_place(typed: str | None) -> frozenset[str] | None:
    """Return the `PARTS` that `--by-place` lists, or None if that option was not given."""
    if typed is None:
        return None
    parts = frozenset(part.strip().casefold() for part in typed.split(","))
    if parts == {"none"}:
        return frozenset()
    if not parts <= set(PARTS):
        raise CuesearchError(
            f"--by-place takes none, or any of {', '.join(PARTS)} joined by commas, and not {quoted(typed)}."
        )
    return parts


def refuse_unclear_names(trials: Sequence[SourceTrial], order_column: str) -> None:
    """Refuse a choice or a box that may name a place, if the options changed places.

    A choice surely names an option if the column of orders has the same name for one, unless that name is a
    number, which may as well count the buttons.
    """
    moved = [trial for trial in trials if trial.has_moved_options]
    order_names = {
        word_key(name)
        for trial in moved
        for cell in distinct_cells(trial.rows, order_column)
        for name in split_option_order(cell.text)
        if not name.isdecimal()
    }
    for trial in moved:
        unclear = [opening.source for opening in trial.openings if _PLACE_WORD.search(opening.source.text)]
        if trial.choice:
            unclear.insert(0, trial.choice)
        for cell in unclear:
            if not _mentions(cell, order_names):
                raise cell.error(
                    f"the options changed places, so {quoted(cell.text)} may mean a place on the screen, or "
                    "the same option wherever it stood. List what goes by place, as in --by-place choice or "
                    "--by-place choice,boxes,values. If nothing does, add --by-place none"
                )


def _mentions(cell: TableCell, names: Collection[str]) -> bool:
    """Return whether a cell is one of these names, or has one as its word for a place."""
    words = [cell.text, *_PLACE_WORD.findall(cell.text)]
    return any(word_key(word) in names for word in words)


def with_boxes_by_option(trial: SourceTrial) -> SourceTrial:
    """Return a trial whose boxes went by place, with the boxes of the options that stood there."""

    def by_option(box: Box) -> Box:
        return box if box.option is None else Box(trial.option_at(box.option), box.cue)

    return replace(
        trial,
        openings=[replace(opening, box=by_option(opening.box)) for opening in trial.openings],
        displayed={by_option(box): cell for box, cell in trial.displayed.items()},
    )


def is_correct_by_place(trials: Sequence[SourceTrial], by_place: Collection[str]) -> bool:
    """Return whether the data's column `correct` names places, as it does with the names of such choices."""
    if "correct" in by_place or "choice" not in by_place:
        return "correct" in by_place
    choices = {word_key(trial.choice.text) for trial in trials if trial.choice}
    cells = (cell for trial in trials for cell in distinct_cells(trial.rows, "correct"))
    return any(word_key(cell.text) in choices for cell in cells)
