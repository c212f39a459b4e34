"""From the desk's course to the pieces on display, and from clicks and keys to its orders."""

from collections.abc import Callable

from cuesearch_experiment.desk.controller import DeskCourse, Order
from cuesearch_experiment.desk.screens import (
    Browse,
    Command,
    DeskScreen,
    HandOver,
    OpenAccount,
    Query,
    Resume,
)
from cuesearch_experiment.display.input import focus
from cuesearch_experiment.display.input.input_handler import Inputs
from cuesearch_experiment.display.layout.desk import DeskLayout
from cuesearch_experiment.display.text.editing import Edit, Typed
from cuesearch_experiment.display.text.text_field import Field
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Box, Piece, Pressable, target_at
from cuesearch_experiment.task.screen_flow import DOUBLE_CLICK_SECONDS
from cuesearch_shared import limits


class DeskControls(Inputs):
    """`order` is what the last press asks for. No other counts until the driver has taken it."""

    def __init__(
        self, course: DeskCourse, clock: Callable[[], float], size: tuple[int, int], typeface: Typeface
    ) -> None:
        super().__init__([])
        self.order: Order | None = None
        self._course, self._clock, self._typeface = course, clock, typeface
        self._layout = DeskLayout(size)
        self._typed = Typed()
        self._focus: Box | None = None
        self._screen: DeskScreen | Query | HandOver | None = None
        self._laid_out: object = None
        self._settled_seconds = 0.0

    def next_pieces(self) -> list[Piece] | None:
        screen = self._course.screen
        if type(screen) is not type(self._screen):
            self._focus = self._layout.id_box if isinstance(screen, DeskScreen) else None
        if isinstance(screen, DeskScreen) and screen.participant != self._typed.text:
            self._typed = Typed.of(screen.participant, selected=True)
        if (state := (screen, self._typed, self._focus)) == self._laid_out:
            return None
        self._screen, self._laid_out = screen, state
        if isinstance(screen, HandOver):
            return self._layout.hand_over(screen, self._typeface)
        pieces = (
            self._layout.query(screen)
            if isinstance(screen, Query)
            else self._layout.desk(screen, self._typed)
        )
        return focus.with_frame(pieces, self._focus)

    def click(self, x: float, y: float) -> None:
        piece = next((piece for piece in self.pieces if piece.box.holds(x, y)), None)
        if piece and piece.typed is not None:
            self._focus, self._typed = (
                piece.box,
                Typed.of(self._typed.text, selected=not self._typed.selected),
            )
        elif piece:
            self._press(piece.target)

    def key(self, name: str) -> None:
        is_typing = self._field() is not None
        if name in focus.TABS or (name in focus.ARROWS and not (is_typing and name in ("left", "right"))):
            self._focus = focus.moved(focus.pressable(self.pieces), self._focus, name)
        elif name == "enter" and is_typing:
            self._press(Command.START)
        elif name in ("enter", "space") and (framed := focus.framed(self.pieces, self._focus)):
            self._press(framed.target)
        elif name == "enter" and isinstance(self._screen, Query):
            self._press(Command.CONFIRM)

    def write(self, text: str) -> None:
        if self._field() and (text := text.replace("\n", "")):
            self._retype(self._typed.written(text, limits.MAX_ID_CHARACTERS))

    def edit(self, edit: Edit) -> None:
        if (field := self._field()) and edit not in (Edit.UP, Edit.DOWN):
            self._retype(field.edited(edit))

    def escape(self) -> None:
        self._course.escape()

    def shift_escape(self) -> None:
        self._course.uncover()

    def ask_to_close(self) -> None:
        self._press(Command.CLOSE)

    def _field(self) -> Field | None:
        """The box for the ID, if that has the keyboard."""
        piece = focus.framed(self.pieces, self._focus)
        if piece is None or piece.typed is None or self.order is not None:
            return None
        return Field(piece._replace(typed=self._typed), self._typeface)

    def _retype(self, typed: Typed) -> None:
        self._typed = typed
        self._course.enter(typed.text)

    def _press(self, target: Pressable | None) -> None:
        if self.order is not None or not isinstance(target, Command | Resume | OpenAccount | Browse):
            return
        if not isinstance(target, Browse):
            if self._clock() < self._settled_seconds:
                return
            self._settled_seconds = self._clock() + DOUBLE_CLICK_SECONDS
        self.order = self._course.press(target)


class FailureControls(Inputs):
    """Words and one button. Whatever would close a window closes this."""

    def __init__(self, words: str, size: tuple[int, int]) -> None:
        super().__init__(DeskLayout(size).query(Query(words, "Close")))
        self.is_read = False

    def click(self, x: float, y: float) -> None:
        self.is_read |= target_at(self.pieces, x, y) is not None

    def key(self, name: str) -> None:
        self.is_read |= name in ("enter", "space")

    def ask_to_close(self) -> None:
        self.is_read = True

    escape = shift_escape = ask_to_close
