"""A drawing with two scales and their axes, and the legend that goes above it."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from cuesearch_modeling.figures.drawing import Drawing, PixelBox
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, text_width
from cuesearch_modeling.figures.style import GRID_COLOUR, MUTED_COLOUR

type Ticks = Mapping[float, str]  # the label at each value of an axis

UNIT_TICKS: Ticks = {fifths / 5: f"{fifths / 5:.1f}" for fifths in range(6)}
PERCENT_TICKS: Ticks = {quarters / 4: f"{quarters / 4:.0%}" for quarters in range(5)}

# In pixels.
_TICK_LENGTH = 4
_SWATCH_SIZE = 10
_LEGEND_ROW_HEIGHT = 15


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


def draw_legend(colours: Mapping[str, str], width: float, dashes: Mapping[str, str] | None = None) -> Drawing:
    """Return a legend of labels and their `colours`, in as many rows of this `width` as it takes.

    Each label has a coloured square or, with `dashes`, a short line with its pattern of dashes.
    """
    swatch_width = 2 * _SWATCH_SIZE if dashes else _SWATCH_SIZE
    legend = Drawing("legend")
    x, y = 0.0, 0.0
    for name, label in shorten_labels(colours, width / 2).items():
        entry_width = swatch_width + 4 + text_width(label)
        if x > 0 and x + entry_width > width:
            x, y = 0, y + _LEGEND_ROW_HEIGHT
        middle = y + _SWATCH_SIZE / 2
        if dashes:
            ends = [(x, middle), (x + swatch_width, middle)]
            legend.draw_line(ends, colours[name], width=2.5, dashes=dashes[name])
        else:
            legend.draw_boxes([PixelBox(x, y, x + swatch_width, y + _SWATCH_SIZE)], colours[name])
        legend.draw_text(x + swatch_width + 4, middle, label)
        x += entry_width + 12
    return legend
