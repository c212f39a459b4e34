"""What a window asks of whatever it shows: a session, or the desk between sessions."""

from cuesearch_experiment.display.text.editing import Edit
from cuesearch_experiment.display.widgets import Piece


class Inputs:
    """By itself, a picture that takes no notice of input.

    A press means what was on display when it was made: `pieces`, not what is to be shown next.
    """

    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces

    def next_pieces(self) -> list[Piece] | None:
        """What to draw, or None if nothing has changed. Set `pieces` to it once it is on display."""
        return None

    def click(self, x: float, y: float) -> None: ...

    def key(self, name: str) -> None:
        """`name` is an arrow's direction, "enter", "space", "tab", "shift+tab", a digit or a letter."""

    def write(self, text: str) -> None:
        """What the layout or an input method has made of some keys. Each of those goes to `key` too."""

    def edit(self, edit: Edit) -> None: ...

    def escape(self) -> None: ...

    def shift_escape(self) -> None:
        """The experimenter's keys."""

    def ask_to_close(self) -> None:
        """The window's close button, or Cmd+Q."""

    def point(self, x: float, y: float) -> None: ...

    def point_away(self) -> None: ...

    def tick(self) -> None:
        """All input has been taken."""

    def shown(self) -> None:
        """The screen has just been refreshed."""

    def pieces_to_come(self) -> list[Piece]:
        """What is worth painting while nothing else happens."""
        return []
