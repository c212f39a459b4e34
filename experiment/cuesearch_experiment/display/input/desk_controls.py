"""From the desk's course to the pieces on display, and from clicks and keys to its orders."""

from collections.abc import Callable

from cuesearch_experiment.desk.controller import DeskController, DeskRequest
from cuesearch_experiment.desk.screens import (
    DeskButton,
    DeskDialog,
    DeskScreen,
    HandOverScreen,
    OpenAccount,
    ResumeSession,
    TurnPage,
)
from cuesearch_experiment.display.input import focus
from cuesearch_experiment.display.input.input_handler import InputHandler
from cuesearch_experiment.display.layout.desk import DeskLayout
from cuesearch_experiment.display.text.editing import EditableText, EditCommand
from cuesearch_experiment.display.text.text_field import TextField
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Pressable, Rect, Widget, target_at
from cuesearch_experiment.task.screen_flow import DOUBLE_CLICK_SECONDS
from cuesearch_shared import limits


class DeskControls(InputHandler):
    """`order` is what the last press asks for. No other counts until the driver has taken it."""

    def __init__(
        self, course: DeskController, clock: Callable[[], float], size: tuple[int, int], typeface: Typeface
    ) -> None:
        super().__init__([])
        self.request: DeskRequest | None = None
        self._course, self._clock, self._typeface = course, clock, typeface
        self._layout = DeskLayout(size)
        self._typed = EditableText()
        self._focus: Rect | None = None
        self._screen: DeskScreen | DeskDialog | HandOverScreen | None = None
        self._laid_out: object = None
        self._settled_seconds = 0.0

    def next_widgets(self) -> list[Widget] | None:
        screen = self._course.screen
        if type(screen) is not type(self._screen):
            self._focus = self._layout.id_rect if isinstance(screen, DeskScreen) else None
        if isinstance(screen, DeskScreen) and screen.participant != self._typed.text:
            self._typed = EditableText.with_caret_at_end(screen.participant, selected=True)
        if (state := (screen, self._typed, self._focus)) == self._laid_out:
            return None
        self._screen, self._laid_out = screen, state
        if isinstance(screen, HandOverScreen):
            return self._layout.hand_over_widgets(screen, self._typeface)
        pieces = (
            self._layout.dialog_widgets(screen)
            if isinstance(screen, DeskDialog)
            else self._layout.desk_widgets(screen, self._typed)
        )
        return focus.with_frame(pieces, self._focus)

    def click(self, x: float, y: float) -> None:
        piece = next((piece for piece in self.widgets if piece.rect.contains(x, y)), None)
        if piece and piece.typed is not None:
            self._focus, self._typed = (
                piece.rect,
                EditableText.with_caret_at_end(self._typed.text, selected=not self._typed.selected),
            )
        elif piece:
            self._press(piece.target)

    def press_key(self, name: str) -> None:
        is_typing = self._field() is not None
        if name in focus.TABS or (name in focus.ARROWS and not (is_typing and name in ("left", "right"))):
            self._focus = focus.moved(focus.pressable(self.widgets), self._focus, name)
        elif name == "enter" and is_typing:
            self._press(DeskButton.START)
        elif name in ("enter", "space") and (framed := focus.framed(self.widgets, self._focus)):
            self._press(framed.target)
        elif name == "enter" and isinstance(self._screen, DeskDialog):
            self._press(DeskButton.CONFIRM)

    def type_text(self, text: str) -> None:
        if self._field() and (text := text.replace("\n", "")):
            self._retype(self._typed.insert(text, limits.MAX_ID_CHARACTERS))

    def edit(self, edit: EditCommand) -> None:
        if (field := self._field()) and edit not in (EditCommand.UP, EditCommand.DOWN):
            self._retype(field.after_edit(edit))

    def escape(self) -> None:
        self._course.escape()

    def shift_escape(self) -> None:
        self._course.dismiss_handover()

    def ask_to_close(self) -> None:
        self._press(DeskButton.CLOSE)

    def _field(self) -> TextField | None:
        """The box for the ID, if that has the keyboard."""
        piece = focus.framed(self.widgets, self._focus)
        if piece is None or piece.typed is None or self.request is not None:
            return None
        return TextField(piece._replace(typed=self._typed), self._typeface)

    def _retype(self, typed: EditableText) -> None:
        self._typed = typed
        self._course.type_id(typed.text)

    def _press(self, target: Pressable | None) -> None:
        if self.request is not None or not isinstance(
            target, DeskButton | ResumeSession | OpenAccount | TurnPage
        ):
            return
        if not isinstance(target, TurnPage):
            if self._clock() < self._settled_seconds:
                return
            self._settled_seconds = self._clock() + DOUBLE_CLICK_SECONDS
        self.request = self._course.press(target)


class FailureControls(InputHandler):
    """Words and one button. Whatever would close a window closes this."""

    def __init__(self, words: str, size: tuple[int, int]) -> None:
        super().__init__(DeskLayout(size).dialog_widgets(DeskDialog(words, "Close")))
        self.is_read = False

    def click(self, x: float, y: float) -> None:
        self.is_read |= target_at(self.widgets, x, y) is not None

    def press_key(self, name: str) -> None:
        self.is_read |= name in ("enter", "space")

    def ask_to_close(self) -> None:
        self.is_read = True

    escape = shift_escape = ask_to_close
