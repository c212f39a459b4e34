"""A screen laid out: rectangles of pixels, counted from the top left, and what pressing each one means."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from cuesearch_experiment.desk.screens import DeskAction
from cuesearch_experiment.display.text.editing import EditableText
from cuesearch_experiment.task.screens import ParticipantAction
from cuesearch_shared.protocol.pictures import Picture

type Colour = tuple[int, int, int]

BACKGROUND = (243, 245, 248)
WHITE = (255, 255, 255)
TEXT_COLOUR = (24, 33, 48)
MUTED = (84, 96, 114)
FAINT = (222, 227, 235)
ACCENT = (31, 84, 176)
TINT = (224, 234, 251)
FOCUS = (230, 145, 0)
SELECTION = (186, 211, 250)


class Style(NamedTuple):
    text_colour: Colour = TEXT_COLOUR
    fill: Colour | None = None
    bold: bool = False


PLAIN = Style()
QUIET = Style(MUTED)
HEADING = Style(bold=True)
PRIMARY = Style(WHITE, ACCENT, bold=True)
SECONDARY = Style(ACCENT, TINT, bold=True)
DISABLED = Style((128, 138, 153), FAINT, bold=True)
CHOSEN = Style(WHITE, TEXT_COLOUR, bold=True)
UNTICKED = Style(TEXT_COLOUR, TINT)
TICKED = Style(WHITE, TEXT_COLOUR)
# Blue-green and vermilion stay apart for colour-blind eyes, and the words say it too.
GOOD = Style((0, 92, 70), (209, 240, 229), bold=True)
BAD = Style((150, 46, 8), (253, 226, 212), bold=True)


class CheckMark(NamedTuple):
    """Round where one of several answers is chosen, and square where any number are."""

    square: bool
    ticked: bool


class Rect(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def rounded(cls, left: float, top: float, width: float, height: float) -> "Rect":
        """On whole pixels, so that boxes which touch neither overlap nor leave a crack."""
        # Or two sums that should both come to a half might fall on either side of it.
        x, y, right, bottom = (round(round(edge, 6)) for edge in (left, top, left + width, top + height))
        return cls(x, y, max(1, right - x), max(1, bottom - y))

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x < self.left + self.width and self.top <= y < self.top + self.height

    def overlaps(self, other: "Rect") -> bool:
        corner = max(self.left, other.left), max(self.top, other.top)
        return self.contains(*corner) and other.contains(*corner)


@dataclass(frozen=True)
class TurnSheet:
    """Turns to another sheet of a page that is too long for the screen."""

    step: int


@dataclass(frozen=True)
class FocusTextBox:
    """Takes the keyboard."""


type Pressable = ParticipantAction | TurnSheet | FocusTextBox | DeskAction


class Widget(NamedTuple):
    """A picture, or text, shrunk from `size` pixels if need be. Pieces are opaque and never overlap.

    The fill is a rounded plate, `margin` pixels inside the box; the whole box takes presses for `target`.
    """

    rect: Rect
    text: str = ""
    font_size: int = 16
    style: Style = PLAIN
    align: Literal["start", "left", "centre", "right"] = "centre"  # "start" is where reading starts
    background: Colour = BACKGROUND
    margin: int = 0
    target: Pressable | None = None
    focused: bool = False
    picture: Picture | None = None
    typed: EditableText | None = None  # in a box to type in, which has a caret while it is focused
    mark: CheckMark | None = None  # before the text

    @property
    def text_area(self) -> tuple[int, int]:
        """The width and height that the text may take."""
        padding = self.margin + (min(self.rect.height // 8, self.rect.width // 20) if self.style.fill else 0)
        width = self.rect.width - 2 * padding - self.mark_width
        return width, self.rect.height - (2 * self.margin if self.style.fill else 0)

    @property
    def mark_width(self) -> int:
        return 2 * self.font_size if self.mark else 0

    @property
    def picture_area(self) -> tuple[int, int]:
        """A plate's round corners and the keyboard's frame stay in view."""
        padding = self.margin + (max(2, self.font_size // 6) if self.style.fill else 0)
        return max(1, self.rect.width - 2 * padding), max(1, self.rect.height - 2 * padding)


def unit_pixels(size: tuple[int, int]) -> float:
    """Layouts are in units of which every screen has at least 1024 by 768."""
    return min(size[0] / 1024, size[1] / 768)


def target_at(pieces: Iterable[Widget], x: float, y: float) -> Pressable | None:
    return next((piece.target for piece in pieces if piece.rect.contains(x, y)), None)


def pixel_under_pointer(x: float, y: float, *, scale: float, height_pixels: int) -> tuple[float, float]:
    """The pixel under a press. pyglet counts points, of `scale` pixels each, from the left and the bottom.

    Its `y` is the window's height less the distance from the top, so the top row is the height itself.
    The middle of the point is taken, which at a scale of 1.5 is the only place sure to be in the right box.
    """
    return (float(x) + 0.5) * scale, height_pixels - (float(y) - 0.5) * scale
