"""Where the options and cues of a MouselabWEB page stood on the screen.

Version 2 lists their names in the columns `optionOrder` and `attributeOrder`. Version 1 has two `order`
events, which list the designed grid's columns and rows as they were shown, counted from 0, as in 1_0.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.importing.board_names import BoardNames, Box
from cuesearch_modeling.importing.sources import (
    SourceTrial,
    TableCell,
    trial_wide_cell,
    trial_wide_cell_or_empty,
)
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.tables.cells import TableRow
from cuesearch_shared.warnings import warn

# As MouselabWEB writes these headings, and as scripts that tidy headings do.
OPTION_ORDER = ("optionorder", "option_order")
ATTRIBUTE_ORDER = ("attributeorder", "attribute_order")
_DEFAULT_BOX_NAME = re.compile(r"(?P<row>[a-z])(?P<column>[0-9]{1,2})")  # as the page designer gives it


@dataclass(frozen=True, order=True)
class _GridPosition:
    """A position in a grid, counted from 0. Positions sort in reading order."""

    row: int
    column: int


def read_screens(pages: Sequence[SourceTrial], board: BoardNames, *, option_order: bool) -> None:
    """Fill in each page's order of cues and, with `option_order`, of options, where the file has them."""
    for page in pages:
        if not page.is_played:
            continue
        _read_order_events(page, board, option_order=option_order)
        option_column = _present_heading(page, OPTION_ORDER)
        if option_order and option_column:
            page.option_order = _read_option_order(trial_wide_cell_or_empty(page.rows, option_column), board)
        if attributes := trial_wide_cell(page.rows, _present_heading(page, ATTRIBUTE_ORDER)):
            page.cue_order = _match_attributes(attributes.text.split("/"), board)


def _present_heading(page: SourceTrial, spellings: Sequence[str]) -> str:
    """Return the spelling of a heading that the page's table has, or "" if it has none."""
    return next(filter(page.reader.has_column, spellings), "")


def _read_option_order(cell: TableCell, board: BoardNames) -> tuple[int, ...]:
    """Return the options in a cell such as B-A. A page may show only some of them."""
    names = cell.text.split("-")
    order = board.option_namings.parse_order(names)
    if len(set(order)) != len(names) or len(order) < 2:
        raise cell.error(
            f"{quoted(cell.text)} does not list the options as B-A does. Give their names with --options, or "
            f"do without their places with --drop {cell.column}"
        )
    return order


def _match_attributes(attributes: Sequence[str], board: BoardNames) -> tuple[int, ...]:
    """Return the cues in the order of the attributes, or nothing if a cue is not among them.

    Attributes match cues by name or label. One attribute that is left over is the one cue left over.
    """
    cues = [board.find_cue(attribute) for attribute in attributes]
    unmatched = [cue for cue in range(len(board.cue_names)) if cue not in cues]
    if len(unmatched) == cues.count(None) == 1:
        cues[cues.index(None)] = unmatched.pop()
    if unmatched:
        names = [board.cue_names[cue] for cue in unmatched]
        warn(
            f"The order of the cues on the screen is not known, since attributeOrder lacks {listed(names)}. "
            "If it has other names for them, put those in a column label of the table of cues."
        )
        return ()
    return tuple(dict.fromkeys(cue for cue in cues if cue is not None))


def _read_order_events(page: SourceTrial, board: BoardNames, *, option_order: bool) -> None:
    """Fill in a page's order of cues and, with `option_order`, of options, from its `order` events.

    Only version 1 has these events.
    """
    cells = {
        row.text("name").casefold(): TableCell(row, "value", row.text("value"))
        for row in page.rows
        if row.text("event").casefold() == "order"
    }
    if "row" not in cells or "col" not in cells:
        return
    row_order, column_order = _read_permutation(cells["row"]), _read_permutation(cells["col"])
    bottom_right = _GridPosition(len(row_order) - 1, len(column_order) - 1)
    designed_positions = _designed_positions(board, bottom_right)
    if not designed_positions:
        for cell, order in ((cells["row"], row_order), (cells["col"], column_order)):
            if option_order and order != sorted(order):
                raise cell.error(
                    "the boxes changed places on this page, and their names do not say where they were "
                    "designed to be. Add the columns row and column to the table of boxes, counting from 1 "
                    "with headings"
                )
        return
    shown_positions = {
        box: _GridPosition(row_order.index(position.row), column_order.index(position.column))
        for box, position in designed_positions.items()
    }
    boxes_in_reading_order = sorted(shown_positions, key=shown_positions.__getitem__)
    cues = tuple(dict.fromkeys(box.cue for box in boxes_in_reading_order))
    if len(cues) == len(board.cue_names):
        page.cue_order = cues
    if option_order:
        page.option_order = tuple(
            dict.fromkeys(box.option for box in boxes_in_reading_order if box.option is not None)
        )


def _read_permutation(cell: TableCell) -> list[int]:
    parts = cell.text.split("_")
    if sorted(parts) != sorted(map(str, range(len(parts)))):
        raise cell.error(f"{quoted(cell.text)} is no order of rows or columns, such as 1_0")
    return list(map(int, parts))


def _designed_positions(board: BoardNames, corner: _GridPosition) -> Mapping[Box, _GridPosition]:
    """Return each box's position in a grid that ends at `corner`, or nothing if that is not known.

    The table of boxes may state the positions. Otherwise default names such as b1 give them.
    """
    boxes = {key: box for key, box in board.boxes.items() if box}
    if any(board.box_rows[key].value("row") or board.box_rows[key].value("column") for key in boxes):
        return {box: _read_position(board.box_rows[key], corner) for key, box in boxes.items()}
    positions = {}
    for key, box in boxes.items():
        name = _DEFAULT_BOX_NAME.fullmatch(key)
        if not name:
            return {}
        positions[box] = _GridPosition(ord(name["row"]) - ord("a"), int(name["column"]))
    # A researcher's a1 may mean option A and cue 1. The designer's names fill the grid to its corner.
    last_row = max(position.row for position in positions.values())
    last_column = max(position.column for position in positions.values())
    return positions if _GridPosition(last_row, last_column) == corner else {}


def _read_position(box_row: TableRow, corner: _GridPosition) -> _GridPosition:
    """Return the position, from 0, that a row of the table of boxes states from 1.

    A position beyond the grid's bottom right `corner` is refused.
    """
    indexes = []
    for column, count in (("row", corner.row + 1), ("column", corner.column + 1)):
        number = box_row.read_count(column, required=True)
        box_row.reader.raise_problems()
        if number is None or not 1 <= number <= count:
            raise TableCell(box_row, column, "").error(f"the pages have the {column}s 1 to {count}")
        indexes.append(number - 1)
    return _GridPosition(*indexes)
