"""Where the rows and the caret of a typed text stand in their box."""

from typing import NamedTuple

from cuesearch_experiment.display.text import direction
from cuesearch_experiment.display.text.editing import EditableText, EditCommand, caret_stops
from cuesearch_experiment.display.text.shaping import ShapedLine
from cuesearch_experiment.display.text.typeface import LINE_HEIGHT, Typeface
from cuesearch_experiment.display.widgets import Widget


class TextRow(NamedTuple):
    """`start` is its place in the whole text. It keeps the spaces at its end."""

    start: int
    text: str
    right_to_left: bool
    ends_paragraph: bool


class TextField:
    """Pixels count from the corner of the piece. A long text scrolls, so that the caret stays in view."""

    def __init__(self, piece: Widget, typeface: Typeface) -> None:
        self.typed = piece.typed or EditableText()
        self._typeface, self._size = typeface, piece.font_size
        self._left = piece.margin + 0.6 * piece.font_size
        self._width = piece.rect.width - 2 * self._left
        self.row_height = piece.font_size * LINE_HEIGHT
        self.rows = self._rows()
        self.caret_row = max(place for place, row in enumerate(self.rows) if row.start <= self.typed.caret)
        room = max(1, int((piece.rect.height - 2 * piece.margin - 0.6 * piece.font_size) / self.row_height))
        first = max(0, self.caret_row - room + 1)
        self.visible_rows = range(first, min(len(self.rows), first + room))
        self._top = (piece.rect.height - room * self.row_height) / 2

    def shaped_row(self, place: int) -> ShapedLine:
        row = self.rows[place]
        mark = direction.RIGHT_TO_LEFT_MARK if row.right_to_left else direction.LEFT_TO_RIGHT_MARK
        return self._typeface.shaped_line(mark + row.text, False)

    def row_origin(self, place: int) -> tuple[float, float]:
        """The top left of a row's letters."""
        row = self.rows[place]
        from_right = row.right_to_left or self._typeface.right_to_left
        spare = self._width - self.shaped_row(place).width_ems * self._size
        return self._left + from_right * spare, self._top + (
            place - self.visible_rows.start
        ) * self.row_height

    def caret_x(self, place: int, caret: int) -> float:
        # One more for the mark of direction.
        ems = self.shaped_row(place).edge_after(caret - self.rows[place].start + 1)
        return min(max(self.row_origin(place)[0] + ems * self._size, self._left), self._left + self._width)

    def after_click(self, x: float, y: float) -> EditableText:
        return self._nearest(self.visible_rows.start + int((y - self._top) // self.row_height), x)

    def after_edit(self, edit: EditCommand) -> EditableText:
        typed, place = self.typed, self.caret_row
        match edit:
            case EditCommand.BACKSPACE:
                return typed.backspace()
            case EditCommand.DELETE:
                return typed.delete()
            case EditCommand.LEFT | EditCommand.RIGHT:
                return typed.move_caret(forwards=(edit is EditCommand.LEFT) == self.rows[place].right_to_left)
            case EditCommand.UP | EditCommand.DOWN:
                return self._nearest(
                    place + (1 if edit is EditCommand.DOWN else -1), self.caret_x(place, typed.caret)
                )
            case EditCommand.HOME | EditCommand.END:
                return EditableText(typed.text, self._stops(place)[0 if edit is EditCommand.HOME else -1])

    def _nearest(self, place: int, x: float) -> EditableText:
        place = min(max(place, 0), len(self.rows) - 1)
        caret = min(self._stops(place), key=lambda stop: abs(self.caret_x(place, stop) - x))
        return EditableText(self.typed.text, caret)

    def _stops(self, place: int) -> list[int]:
        """The end of a wrapped row is the start of the next."""
        row = self.rows[place]
        stops = [row.start + stop for stop in caret_stops(row.text)]
        return stops if row.ends_paragraph else stops[:-1]

    def _rows(self) -> list[TextRow]:
        rows, start = [], 0
        for paragraph in self.typed.text.split("\n"):
            # A participant's language need not be the protocol's.
            right_to_left = direction.starts_right_to_left(paragraph)
            texts = self._typeface.break_paragraph(paragraph, self._size, self._width, False)
            for number, text in enumerate(texts, start=1):
                rows.append(TextRow(start, text, right_to_left, number == len(texts)))
                start += len(text)
            start += 1
        return rows
