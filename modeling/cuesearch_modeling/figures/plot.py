"""A drawing with two scales and their axes, and the legend that goes above it."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from cuesearch_modeling.figures.drawing import Drawing, Marker, PixelBox
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, text_width
from cuesearch_modeling.figures.style import GRID_COLOUR, MUTED_COLOUR

type Ticks = Mapping[float, str]  # the label at each value of an axis

UNIT_TICKS: Ticks = {fifths / 5: f"{fifths / 5:.1f}" for fifths in range(6)}
PERCENT_TICKS: Ticks = {quarters / 4: f"{quarters / 4:.0%}" for quarters in range(5)}

# In pixels.
_TICK_LENGTH = 4
_SWATCH_SIZE = 10
_LEGEND_ROW_HEIGHT = 15
_MIN_LEGEND_LABEL_WIDTH = 190

_DASHES = ("none", "5 3", "1.5 2.5", "8 2 2 2")
_MARKERS: tuple[Marker, ...] = ("dot", "square", "triangle", "diamond", "wedge")


@dataclass(frozen=True)
class AxisScale:
    """A linear scale, on which the values from `low` to `high` take up so many `pixels`."""

    low: float
    high: float
    pixels: float

    def to_pixels(self, value: float) -> float:
        """Return the distance of a value from the `low` end."""
        return self.pixels * (value - self.low) / (self.high - self.low)

    def round_ticks(self, pixels_apart: float, min_step: float = 1) -> Ticks:
        """Return ticks that are at least `pixels_apart` and `min_step` apart.

        They are at the multiples of a step of 1, 2 or 5 times a power of ten.
        """
        needed_step = max(min_step, (self.high - self.low) * pixels_apart / self.pixels)
        round_steps = (digit * 10.0**power for power in itertools.count(-3) for digit in (1, 2, 5))
        step = next(step for step in round_steps if step >= needed_step)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {multiple * step: f"{multiple * step:.12g}" for multiple in multiples}


def row_scale(count: int, row_pixels: float) -> AxisScale:
    """Return a vertical scale whose values are the indexes of rows, with row 0 at the top."""
    return AxisScale(count - 0.5, -0.5, count * row_pixels)


class Plot(Drawing):
    """A drawing whose origin is the top left corner of the area between two axes.

    `x`, `y` and `box` turn values into pixels. Draw the axes first, since later shapes cover earlier ones and
    the bottom axis puts its title below all that is there.
    """

    def __init__(self, x_scale: AxisScale, y_scale: AxisScale) -> None:
        super().__init__("plot")
        self.x_scale, self.y_scale = x_scale, y_scale
        self.width, self.height = x_scale.pixels, y_scale.pixels
        self.extend_bounds([(self.width, self.height)])

    def x(self, value: float) -> float:
        return self.x_scale.to_pixels(value)

    def y(self, value: float) -> float:
        return self.height - self.y_scale.to_pixels(value)

    def box(self, left: float, right: float, bottom: float, top: float) -> PixelBox:
        """Return the rectangle whose edges are at these values of the two scales."""
        return PixelBox(self.x(left), self.y(top), self.x(right), self.y(bottom))

    def draw_bottom_axis(self, ticks: Ticks, title: str, *, grid: bool = False) -> None:
        for value, label in ticks.items():
            x = self.x(value)
            if grid:
                self.draw_line([(x, 0), (x, self.height)], GRID_COLOUR)
            self.draw_line([(x, self.height), (x, self.height + _TICK_LENGTH)], MUTED_COLOUR)
            self.draw_text(x, self.height + 12, label, "middle")
        self.draw_line([(0, self.height), (self.width, self.height)], MUTED_COLOUR)
        self.draw_text(self.width / 2, self.bounds.bottom + 8, title, "middle", size=TITLE_SIZE)

    def draw_trial_axis(self, last_trial: int) -> None:
        """Draw a bottom axis of trial numbers, spaced so that even `last_trial` has room."""
        ticks = self.x_scale.round_ticks(pixels_apart=text_width(str(last_trial)) + 30)
        self.draw_bottom_axis(ticks, "Trial")

    def draw_left_axis(self, ticks: Ticks, title: str = "", *, grid: bool = False) -> None:
        """Draw the vertical axis. `grid` adds tick marks and lines, which suit numbers but not row names."""
        for value, label in ticks.items():
            y = self.y(value)
            if grid:
                self.draw_line([(0, y), (self.width, y)], GRID_COLOUR)
                self.draw_line([(-_TICK_LENGTH, y), (0, y)], MUTED_COLOUR)
            if label:
                self.draw_text(-_TICK_LENGTH - 2, y, label, "end")
        self.draw_line([(0, 0), (0, self.height)], MUTED_COLOUR)
        if title:
            title_x = -max(map(text_width, ticks.values())) - 17
            self.draw_text(title_x, self.height / 2, title, "middle", size=TITLE_SIZE, upward=True)

    def draw_heading(self, heading: str) -> None:
        """Draw a heading above all that is there."""
        self.draw_text(0, self.bounds.top - 8, heading, size=TITLE_SIZE, bold=True)


@dataclass(frozen=True)
class LineStyle:
    """How a series is drawn. Its `dashes`, an SVG dash array, and its `marker` tell it without colour."""

    colour: str
    dashes: str
    marker: Marker


def line_styles(colours: Mapping[str, str]) -> dict[str, LineStyle]:
    """Return a style for each label in its colour. The first 20 all differ in their dashes or markers."""
    looks = zip(itertools.cycle(_DASHES), itertools.cycle(_MARKERS))
    return {label: LineStyle(colour, *next(looks)) for label, colour in colours.items()}


def draw_legend(entries: Mapping[str, str] | Mapping[str, LineStyle], width: float) -> Drawing:
    """Return a legend in as many rows of this `width` as it takes.

    A label that is given a colour has a square, and one that is given a style has a short line.
    """
    legend = Drawing("legend")
    x, y = 0.0, 0.0
    for name, label in shorten_labels(entries, max(0.75 * width, _MIN_LEGEND_LABEL_WIDTH)).items():
        entry = entries[name]
        swatch_width = 3 * _SWATCH_SIZE if isinstance(entry, LineStyle) else _SWATCH_SIZE
        entry_width = swatch_width + 4 + text_width(label)
        if x > 0 and x + entry_width > width:
            x, y = 0, y + _LEGEND_ROW_HEIGHT
        middle = y + _SWATCH_SIZE / 2
        if isinstance(entry, LineStyle):
            ends = [(x, middle), (x + swatch_width, middle)]
            legend.draw_line(ends, entry.colour, width=1.8, dashes=entry.dashes)
            legend.draw_marker(x + swatch_width / 2, middle, entry.colour, entry.marker)
        else:
            legend.draw_boxes([PixelBox(x, y, x + swatch_width, y + _SWATCH_SIZE)], entry)
        legend.draw_text(x + swatch_width + 4, middle, label)
        x += entry_width + 12
    return legend
