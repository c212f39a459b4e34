"""Where the rows and the caret of a typed text stand in their box."""

from typing import NamedTuple

from cuesearch_experiment.display.text import direction
from cuesearch_experiment.display.text.editing import EditableText, EditCommand, caret_stops
from cuesearch_experiment.display.text.shaping import ShapedLine
from cuesearch_experiment.display.text.typeface import LINE_HEIGHT, Typeface

_PADDING = 0.6  # of the font size: at each side of the text, and above and below it together


class TextRow(NamedTuple):
    """One row of wrapped text, with any spaces at its end. `start` is its index in the whole text."""

    start: int
    text: str
    right_to_left: bool
    ends_paragraph: bool


class TextField:
    """Typed text laid out in a box of `size` pixels. A long text scrolls, so that the caret stays in view.

    Positions are in pixels from the top left of the box.

    Attributes:
        caret_row: the index of the row that has the caret.
        visible_rows: the indexes of the rows that are in view.
    """

    def __init__(
        self, typed: EditableText, typeface: Typeface, size: tuple[int, int], *, font_size: int, margin: int
    ) -> None:
        box_width, box_height = size
        self.typed = typed
        self.row_height = font_size * LINE_HEIGHT
        self._typeface = typeface
        self._font_size = font_size
        self._text_left = margin + _PADDING * font_size
        self._text_width = box_width - 2 * self._text_left

        self.rows = self._wrap_rows()
        self.caret_row = max(index for index, row in enumerate(self.rows) if row.start <= typed.caret)
        rows_that_fit = max(1, int((box_height - 2 * margin - _PADDING * font_size) / self.row_height))
        first_visible = max(0, self.caret_row - rows_that_fit + 1)
        self.visible_rows = range(first_visible, min(len(self.rows), first_visible + rows_that_fit))
        self._text_top = (box_height - rows_that_fit * self.row_height) / 2

    def shaped_row(self, row_index: int) -> ShapedLine:
        """Return a row's glyphs, after an invisible mark that gives it its paragraph's direction."""
        row = self.rows[row_index]
        return self._typeface.shaped_line(direction.direction_mark(row.right_to_left) + row.text, False)

    def row_origin(self, row_index: int) -> tuple[float, float]:
        """Return the top left of a row's letters."""
        x = self._text_left
        if self.rows[row_index].right_to_left or self._typeface.right_to_left:
            x += self._text_width - self.shaped_row(row_index).width_ems * self._font_size
        return x, self._text_top + (row_index - self.visible_rows.start) * self.row_height

    def caret_x(self, row_index: int, caret: int) -> float:
        """Return where a caret in this row stands. `caret` counts from the start of the whole text."""
        characters_before = caret - self.rows[row_index].start + 1  # one more for the mark of direction
        row_left, _ = self.row_origin(row_index)
        x = row_left + self.shaped_row(row_index).caret_ems(characters_before) * self._font_size
        return min(max(x, self._text_left), self._text_left + self._text_width)

    def after_click(self, x: float, y: float) -> EditableText:
        """Return the text with its caret as near to a click as it can stand."""
        row_index = self.visible_rows.start + int((y - self._text_top) // self.row_height)
        return self._with_caret_near(row_index, x)

    def after_edit(self, command: EditCommand) -> EditableText:
        """Return the text after a key that erases or moves the caret."""
        typed, row_index = self.typed, self.caret_row
        match command:
            case EditCommand.BACKSPACE:
                return typed.backspace()
            case EditCommand.DELETE:
                return typed.delete()
            case EditCommand.LEFT:
                return typed.move_caret(forwards=self.rows[row_index].right_to_left)
            case EditCommand.RIGHT:
                return typed.move_caret(forwards=not self.rows[row_index].right_to_left)
            case EditCommand.UP:
                return self._with_caret_near(row_index - 1, self.caret_x(row_index, typed.caret))
            case EditCommand.DOWN:
                return self._with_caret_near(row_index + 1, self.caret_x(row_index, typed.caret))
            case EditCommand.HOME:
                return EditableText(typed.text, self._caret_stops_in(row_index)[0])
            case EditCommand.END:
                return EditableText(typed.text, self._caret_stops_in(row_index)[-1])

    def _with_caret_near(self, row_index: int, x: float) -> EditableText:
        """Return the text with its caret as near to `x` as it can stand, in this row or the nearest."""
        row_index = min(max(row_index, 0), len(self.rows) - 1)
        caret = min(self._caret_stops_in(row_index), key=lambda stop: abs(self.caret_x(row_index, stop) - x))
        return EditableText(self.typed.text, caret)

    def _caret_stops_in(self, row_index: int) -> list[int]:
        """Return where the caret may stand in a row. The end of a wrapped row belongs to the next."""
        row = self.rows[row_index]
        stops = [row.start + stop for stop in caret_stops(row.text)]
        return stops if row.ends_paragraph else stops[:-1]

    def _wrap_rows(self) -> list[TextRow]:
        rows = []
        start = 0
        for paragraph in self.typed.text.split("\n"):
            # A participant's language need not be the protocol's.
            right_to_left = direction.starts_right_to_left(paragraph)
            lines = self._typeface.break_paragraph(paragraph, self._font_size, self._text_width, bold=False)
            for number, line in enumerate(lines, start=1):
                rows.append(TextRow(start, line, right_to_left, ends_paragraph=number == len(lines)))
                start += len(line)
            start += len("\n")
        return rows
