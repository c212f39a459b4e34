"""Connects the `DeskController` to the window: screens become widgets, and input becomes requests."""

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
from cuesearch_experiment.display.widgets import Pressable, Rect, Widget, target_at, widget_at
from cuesearch_experiment.task.screen_flow import DOUBLE_CLICK_SECONDS
from cuesearch_shared import limits


class DeskControls(InputHandler):
    """Shows the desk in a window of `size` pixels, and passes on what the assistant does.

    Attributes:
        request: what the last press asks for. No further press counts until the caller has set it to None.
    """

    def __init__(
        self, desk: DeskController, clock: Callable[[], float], size: tuple[int, int], typeface: Typeface
    ) -> None:
        super().__init__([])
        self.request: DeskRequest | None = None
        self._desk = desk
        self._clock = clock
        self._typeface = typeface
        self._layout = DeskLayout(size)
        self._typed = EditableText()
        self._focus: Rect | None = None
        self._screen: DeskScreen | DeskDialog | HandOverScreen | None = None  # the one that was laid out last
        self._laid_out_state: object = None
        self._accepts_presses_at = 0.0  # an earlier one is the second half of a double click

    def next_widgets(self) -> list[Widget] | None:
        screen = self._desk.screen
        if type(screen) is not type(self._screen):
            self._focus = self._layout.id_rect if isinstance(screen, DeskScreen) else None
        if isinstance(screen, DeskScreen) and screen.participant != self._typed.text:
            # The desk offers another ID. It is selected, so that typing replaces it.
            self._typed = EditableText.with_caret_at_end(screen.participant, selected=True)
        state = (screen, self._typed, self._focus)
        if state == self._laid_out_state:
            return None
        self._screen = screen
        self._laid_out_state = state

        if isinstance(screen, HandOverScreen):
            widgets = self._layout.hand_over_widgets(screen, self._typeface)
        elif isinstance(screen, DeskDialog):
            widgets = self._layout.dialog_widgets(screen)
        else:
            widgets = self._layout.desk_widgets(screen, self._typed)
        return focus.with_focus_shown(widgets, self._focus)

    def click(self, x: float, y: float) -> None:
        """Press a button. A click on the ID selects it, and a second one puts the caret at its end."""
        widget = widget_at(self.widgets, x, y)
        if widget is None:
            return
        if widget.typed is None:  # it is not the box for the ID
            self._press(widget.target)
            return
        self._focus = widget.rect
        self._typed = EditableText.with_caret_at_end(self._typed.text, selected=not self._typed.selected)

    def press_key(self, name: str) -> None:
        is_typing = self._focused_field() is not None
        moves_caret = is_typing and name in ("left", "right")
        focused = focus.focused_widget(self.widgets, self._focus)
        if name in focus.TAB_STEPS or (name in focus.ARROW_STEPS and not moves_caret):
            self._focus = focus.move_focus(focus.pressable_widgets(self.widgets), self._focus, name)
        elif name == "enter" and is_typing:
            self._press(DeskButton.START)
        elif name in ("enter", "space") and focused:
            self._press(focused.target)
        elif name == "enter" and isinstance(self._screen, DeskDialog):
            self._press(DeskButton.CONFIRM)

    def type_text(self, text: str) -> None:
        text = text.replace("\n", "")
        if text and self._focused_field():
            self._set_typed(self._typed.insert(text, limits.MAX_ID_CHARACTERS))

    def edit(self, command: EditCommand) -> None:
        field = self._focused_field()
        if field and command not in (EditCommand.UP, EditCommand.DOWN):  # those move the focus
            self._set_typed(field.after_edit(command))

    def escape(self) -> None:
        self._desk.escape()

    def shift_escape(self) -> None:
        self._desk.dismiss_handover()

    def ask_to_close(self) -> None:
        self._press(DeskButton.CLOSE)

    def _focused_field(self) -> TextField | None:
        """Return the box for the ID, if it has the focus and no request is waiting."""
        widget = focus.focused_widget(self.widgets, self._focus)
        if widget is None or widget.typed is None or self.request is not None:
            return None
        return widget.text_field(self._typed, self._typeface)

    def _set_typed(self, typed: EditableText) -> None:
        self._typed = typed
        self._desk.type_id(typed.text)

    def _press(self, target: Pressable | None) -> None:
        """Pass an action on to the desk, unless it is half of a double click. Pages may be turned quickly."""
        if self.request is not None:
            return
        if isinstance(target, TurnPage):
            self.request = self._desk.press(target)
        elif isinstance(target, DeskButton | ResumeSession | OpenAccount):
            now = self._clock()
            if now >= self._accepts_presses_at:
                self._accepts_presses_at = now + DOUBLE_CLICK_SECONDS
                self.request = self._desk.press(target)


class FailureControls(InputHandler):
    """Shows a message with one button. That, or anything that would close a window, sets `is_dismissed`."""

    def __init__(self, message: str, size: tuple[int, int]) -> None:
        super().__init__(DeskLayout(size).dialog_widgets(DeskDialog(message, "Close")))
        self.is_dismissed = False

    def click(self, x: float, y: float) -> None:
        if target_at(self.widgets, x, y) is not None:
            self.is_dismissed = True

    def press_key(self, name: str) -> None:
        if name in ("enter", "space"):
            self.is_dismissed = True

    def escape(self) -> None:
        self.is_dismissed = True

    def shift_escape(self) -> None:
        self.is_dismissed = True

    def ask_to_close(self) -> None:
        self.is_dismissed = True
