"""Where the options and cues of a MouselabWEB page stood on the screen.

Version 2 lists their names in the columns `optionOrder` and `attributeOrder`. Version 1 has two `order`
events, which list the designed grid's columns and rows as they were shown, counted from 0, as in 1_0.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.importing.layout import BoardNames, Box
from cuesearch_modeling.importing.sources import SourceTrial, TableCell, trial_wide_cell
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.warnings import warn

# As MouselabWEB writes them, and as scripts that tidy headings do.
OPTION_ORDER = ("optionorder", "option_order")
ATTRIBUTE_ORDER = ("attributeorder", "attribute_order")
_DEFAULT_BOX_NAME = re.compile(r"([a-z])([0-9]{1,2})")  # the row as a letter, and the column


@dataclass(frozen=True, order=True)
class _GridPosition:
    """A place in a grid, counted from 0. Positions sort in reading order."""

    row: int
    column: int


def read_screens(pages: Sequence[SourceTrial], layout: BoardNames, *, option_order: bool) -> None:
    """Fill in each page's order of cues and, with `option_order`, of options, where the file has them."""
    for page in pages:
        if page.choice or page.timed_out:
            _read_order_events(page, layout, option_order=option_order)
            if option_order and (column := _present_heading(page, OPTION_ORDER)):
                page.option_order = _listed_options(page, column, layout)
            if attributes := trial_wide_cell(page.rows, _present_heading(page, ATTRIBUTE_ORDER)):
                page.cue_order = _listed_cues(attributes.text.split("/"), layout)


def _present_heading(page: SourceTrial, spellings: Sequence[str]) -> str:
    return next(filter(page.reader.has_column, spellings), "")


def _listed_options(page: SourceTrial, column: str, layout: BoardNames) -> tuple[int, ...]:
    """A page may show only some of the options."""
    cell = trial_wide_cell(page.rows, column) or TableCell(page.rows[0], column, "")
    names = cell.text.split("-")
    naming = layout.option_names.naming_for_data(names)
    order = tuple(option for name in names if (option := naming.get(name)) is not None)
    if len(set(order)) != len(names) or len(order) < 2:
        raise cell.error(
            f"{quoted(cell.text)} does not list the options as B-A does. Give their names with --options, or "
            f"do without their places with --drop {column}"
        )
    return order


def _listed_cues(attributes: Sequence[str], layout: BoardNames) -> tuple[int, ...]:
    """Attributes match cues by name or label. One attribute that is left over is the one cue left over."""
    cues = [layout.find_cue(attribute) for attribute in attributes]
    unmatched = [cue for cue in range(len(layout.cues.keys)) if cue not in cues]
    if len(unmatched) == cues.count(None) == 1:
        cues[cues.index(None)] = unmatched.pop()
    if unmatched:
        names = [layout.cues.stated[cue].cue.name for cue in unmatched]
        warn(
            f"The order of the cues on the screen is not known, since attributeOrder lacks {listed(names)}. "
            "If it has other names for them, put those in a column label of the table of cues."
        )
        return ()
    return tuple(dict.fromkeys(cue for cue in cues if cue is not None))


def _read_order_events(page: SourceTrial, layout: BoardNames, *, option_order: bool) -> None:
    events = {
        row.text("name").casefold(): TableCell(row, "value", row.text("value"))
        for row in page.rows
        if row.text("event").casefold() == "order"
    }
    if not {"row", "col"} <= events.keys():
        return
    rows, columns = _read_permutation(events["row"]), _read_permutation(events["col"])
    designed = _designed_positions(layout, _GridPosition(len(rows) - 1, len(columns) - 1))
    if not designed:
        moved = [events[name] for name, order in (("row", rows), ("col", columns)) if order != sorted(order)]
        if moved and option_order:
            raise moved[0].error(
                "the boxes changed places on this page, and their names do not say where they were designed "
                "to be. Add the columns row and column to the table of boxes, counting from 1 with headings"
            )
        return
    shown = {box: _GridPosition(rows.index(at.row), columns.index(at.column)) for box, at in designed.items()}
    boxes = sorted(shown, key=shown.__getitem__)
    cues = tuple(dict.fromkeys(box.cue for box in boxes))
    if len(cues) == len(layout.cues.keys):
        page.cue_order = cues
    if option_order:
        page.option_order = tuple(dict.fromkeys(box.option for box in boxes if box.option is not None))


def _read_permutation(cell: TableCell) -> list[int]:
    parts = cell.text.split("_")
    if sorted(parts) != sorted(map(str, range(len(parts)))):
        raise cell.error(f"{quoted(cell.text)} is no order of rows or columns, such as 1_0")
    return list(map(int, parts))


def _designed_positions(layout: BoardNames, last: _GridPosition) -> Mapping[Box, _GridPosition]:
    """Each box's place in a grid that ends at `last`, or nothing if the table of boxes does not say."""
    boxes = {key: box for key, box in layout.boxes.items() if box}
    if any(layout.box_rows[key].value("row") or layout.box_rows[key].value("column") for key in boxes):
        return {box: _stated_position(layout, key, last) for key, box in boxes.items()}
    positions = {}
    for key, box in boxes.items():
        name = _DEFAULT_BOX_NAME.fullmatch(key)
        if not name:
            return {}
        positions[box] = _GridPosition(ord(name[1]) - ord("a"), int(name[2]))
    # A researcher's own a1 may mean option A and cue 1. The designer's names fill the grid to its corner.
    corner = _GridPosition(
        max(at.row for at in positions.values()), max(at.column for at in positions.values())
    )
    return positions if corner == last else {}


def _stated_position(layout: BoardNames, key: str, last: _GridPosition) -> _GridPosition:
    row = layout.box_rows[key]
    numbers = []
    for column, count in (("row", last.row + 1), ("column", last.column + 1)):
        number = row.read_count(column, required=True)
        row.reader.raise_problems()
        if number is None or not 1 <= number <= count:
            raise TableCell(row, column, "").error(f"the pages have the {column}s 1 to {count}")
        numbers.append(number - 1)
    return _GridPosition(*numbers)
