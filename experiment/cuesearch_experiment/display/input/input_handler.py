"""What a window asks of whatever it shows: a session, or the desk between sessions."""

from cuesearch_experiment.display.text.editing import EditCommand
from cuesearch_experiment.display.widgets import Widget


class InputHandler:
    """By itself, a picture that takes no notice of input.

    A press means what was on display when it was made: `pieces`, not what is to be shown next.
    """

    def __init__(self, pieces: list[Widget]) -> None:
        self.widgets = pieces

    def next_widgets(self) -> list[Widget] | None:
        """What to draw, or None if nothing has changed. Set `pieces` to it once it is on display."""
        return None

    def click(self, x: float, y: float) -> None: ...

    def press_key(self, name: str) -> None:
        """`name` is an arrow's direction, "enter", "space", "tab", "shift+tab", a digit or a letter."""

    def type_text(self, text: str) -> None:
        """What the layout or an input method has made of some keys. Each of those goes to `key` too."""

    def edit(self, edit: EditCommand) -> None: ...

    def escape(self) -> None: ...

    def shift_escape(self) -> None:
        """The experimenter's keys."""

    def ask_to_close(self) -> None:
        """The window's close button, or Cmd+Q."""

    def point(self, x: float, y: float) -> None: ...

    def point_away(self) -> None: ...

    def tick(self) -> None:
        """All input has been taken."""

    def mark_shown(self) -> None:
        """The screen has just been refreshed."""

    def upcoming_widgets(self) -> list[Widget]:
        """What is worth painting while nothing else happens."""
        return []
