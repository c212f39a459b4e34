"""Where the rows and the caret of a typed text stand in their box."""

from typing import NamedTuple

from cuesearch_experiment.display.text import direction
from cuesearch_experiment.display.text.editing import Edit, Typed, letter_stops
from cuesearch_experiment.display.text.shaping import Line
from cuesearch_experiment.display.text.typeface import LINE_HEIGHT, Typeface
from cuesearch_experiment.display.widgets import Piece


class Row(NamedTuple):
    """`start` is its place in the whole text. It keeps the spaces at its end."""

    start: int
    text: str
    right_to_left: bool
    ends_paragraph: bool


class Field:
    """Pixels count from the corner of the piece. A long text scrolls, so that the caret stays in view."""

    def __init__(self, piece: Piece, typeface: Typeface) -> None:
        self.typed = piece.typed or Typed()
        self._typeface, self._size = typeface, piece.size
        self._left = piece.margin + 0.6 * piece.size
        self._width = piece.box.width - 2 * self._left
        self.row_height = piece.size * LINE_HEIGHT
        self.rows = self._rows()
        self.caret_row = max(place for place, row in enumerate(self.rows) if row.start <= self.typed.caret)
        room = max(1, int((piece.box.height - 2 * piece.margin - 0.6 * piece.size) / self.row_height))
        first = max(0, self.caret_row - room + 1)
        self.in_view = range(first, min(len(self.rows), first + room))
        self._top = (piece.box.height - room * self.row_height) / 2

    def line(self, place: int) -> Line:
        row = self.rows[place]
        mark = direction.RIGHT_TO_LEFT_MARK if row.right_to_left else direction.LEFT_TO_RIGHT_MARK
        return self._typeface.line(mark + row.text, False)

    def corner(self, place: int) -> tuple[float, float]:
        """The top left of a row's letters."""
        row = self.rows[place]
        from_right = row.right_to_left or self._typeface.right_to_left
        spare = self._width - self.line(place).width_ems * self._size
        return self._left + from_right * spare, self._top + (place - self.in_view.start) * self.row_height

    def caret_x(self, place: int, caret: int) -> float:
        # One more for the mark of direction.
        ems = self.line(place).edge_after(caret - self.rows[place].start + 1)
        return min(max(self.corner(place)[0] + ems * self._size, self._left), self._left + self._width)

    def clicked(self, x: float, y: float) -> Typed:
        return self._nearest(self.in_view.start + int((y - self._top) // self.row_height), x)

    def edited(self, edit: Edit) -> Typed:
        typed, place = self.typed, self.caret_row
        match edit:
            case Edit.BACKSPACE:
                return typed.backspaced()
            case Edit.DELETE:
                return typed.deleted()
            case Edit.LEFT | Edit.RIGHT:
                return typed.stepped(forwards=(edit is Edit.LEFT) == self.rows[place].right_to_left)
            case Edit.UP | Edit.DOWN:
                return self._nearest(
                    place + (1 if edit is Edit.DOWN else -1), self.caret_x(place, typed.caret)
                )
            case Edit.HOME | Edit.END:
                return Typed(typed.text, self._stops(place)[0 if edit is Edit.HOME else -1])

    def _nearest(self, place: int, x: float) -> Typed:
        place = min(max(place, 0), len(self.rows) - 1)
        caret = min(self._stops(place), key=lambda stop: abs(self.caret_x(place, stop) - x))
        return Typed(self.typed.text, caret)

    def _stops(self, place: int) -> list[int]:
        """The end of a wrapped row is the start of the next."""
        row = self.rows[place]
        stops = [row.start + stop for stop in letter_stops(row.text)]
        return stops if row.ends_paragraph else stops[:-1]

    def _rows(self) -> list[Row]:
        rows, start = [], 0
        for paragraph in self.typed.text.split("\n"):
            # A participant's language need not be the protocol's.
            right_to_left = direction.starts_right_to_left(paragraph)
            texts = self._typeface.broken(paragraph, self._size, self._width, False)
            for number, text in enumerate(texts, start=1):
                rows.append(Row(start, text, right_to_left, number == len(texts)))
                start += len(text)
            start += 1
        return rows
