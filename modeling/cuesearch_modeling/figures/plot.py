"""A drawing with two scales and their axes, and the legend that goes above it."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from cuesearch_modeling.figures.drawing import Drawing, PixelBox
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, text_width
from cuesearch_modeling.figures.style import GRID_COLOUR, MUTED_COLOUR

type Ticks = Mapping[float, str]  # the label at each value

UNIT_TICKS: Ticks = {fifths / 5: f"{fifths / 5:.1f}" for fifths in range(6)}
PERCENT_TICKS: Ticks = {quarters / 4: f"{quarters / 4:.0%}" for quarters in range(5)}
_TICK_LENGTH = 4
_SWATCH_SIZE, _LEGEND_ROW_HEIGHT = 10, 15


@dataclass(frozen=True)
class AxisScale:
    """Values from `low` to `high` take up so many `pixels`, rightward or upward."""

    low: float
    high: float
    pixels: float

    def __call__(self, value: float) -> float:
        return self.pixels * (value - self.low) / (self.high - self.low)

    def round_ticks(self, pixels_apart: float, min_step: float = 1) -> Ticks:
        """At the multiples of 1, 2 or 5 times a power of ten."""
        wanted = max(min_step, (self.high - self.low) * pixels_apart / self.pixels)
        steps = (digit * 10.0**power for power in itertools.count(-3) for digit in (1, 2, 5))
        step = next(step for step in steps if step >= wanted)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {count * step: f"{count * step:.12g}" for count in multiples}


def row_scale(count: int, row_pixels: float) -> AxisScale:
    """Row 0 is at the top."""
    return AxisScale(count - 0.5, -0.5, count * row_pixels)


class Plot(Drawing):
    """Its origin is the top left corner of the area between the axes. Draw the axes first."""

    def __init__(self, x_scale: AxisScale, y_scale: AxisScale) -> None:
        super().__init__("plot")
        self.x, self._y_scale = x_scale, y_scale
        self.width, self.height = x_scale.pixels, y_scale.pixels
        self.extend_bounds([(self.width, self.height)])

    def y(self, value: float) -> float:
        return self.height - self._y_scale(value)

    def box(self, left: float, right: float, low: float, high: float) -> PixelBox:
        """From values on the two scales."""
        return PixelBox(self.x(left), self.y(high), self.x(right), self.y(low))

    def draw_bottom_axis(self, ticks: Ticks, title: str, *, grid: bool = False) -> None:
        for value, label in ticks.items():
            x = self.x(value)
            if grid:
                self.draw_line([(x, 0), (x, self.height)], GRID_COLOUR)
            self.draw_line([(x, self.height), (x, self.height + _TICK_LENGTH)], MUTED_COLOUR)
            self.draw_text(x, self.height + 12, label, "middle")
        self.draw_line([(0, self.height), (self.width, self.height)], MUTED_COLOUR)
        self.draw_text(self.width / 2, self.bounds.bottom + 8, title, "middle", size=TITLE_SIZE)

    def draw_left_axis(self, ticks: Ticks, title: str = "", *, grid: bool = False) -> None:
        """With a `grid`, the ticks are numbers. Without, they name rows."""
        for value, label in ticks.items():
            y = self.y(value)
            if grid:
                self.draw_line([(0, y), (self.width, y)], GRID_COLOUR)
                self.draw_line([(-_TICK_LENGTH, y), (0, y)], MUTED_COLOUR)
            if label:
                self.draw_text(-_TICK_LENGTH - 2, y, label, "end")
        self.draw_line([(0, 0), (0, self.height)], MUTED_COLOUR)
        if title:
            x = -max(map(text_width, ticks.values())) - 17
            self.draw_text(x, self.height / 2, title, "middle", size=TITLE_SIZE, upward=True)

    def draw_heading(self, words: str) -> None:
        self.draw_text(0, self.bounds.top - 8, words, size=TITLE_SIZE, bold=True)


def draw_legend(colours: Mapping[str, str], width: float, dashes: Mapping[str, str] | None = None) -> Drawing:
    """With `dashes`, each label has a piece of its line in place of a square."""
    swatch = 2 * _SWATCH_SIZE if dashes else _SWATCH_SIZE
    drawing, x, y = Drawing("legend"), 0.0, 0.0
    for name, label in shorten_labels(colours, width / 2).items():
        length = swatch + 4 + text_width(label)
        if x and x + length > width:
            x, y = 0, y + _LEGEND_ROW_HEIGHT
        if dashes:
            drawing.draw_line(
                [(x, y + _SWATCH_SIZE / 2), (x + swatch, y + _SWATCH_SIZE / 2)],
                colours[name],
                2.5,
                dashes[name],
            )
        else:
            drawing.draw_boxes([PixelBox(x, y, x + swatch, y + _SWATCH_SIZE)], colours[name])
        drawing.draw_text(x + swatch + 4, y + _SWATCH_SIZE / 2, label)
        x += length + 12
    return drawing
