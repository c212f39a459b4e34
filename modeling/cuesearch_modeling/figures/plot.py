"""A drawing with two scales and their axes, and the legend that goes above it."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from cuesearch_modeling.figures.drawing import Box, Drawing
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shortened, text_width
from cuesearch_modeling.figures.style import GRID, QUIET

type Ticks = Mapping[float, str]  # the label at each value

UNIT_TICKS: Ticks = {fifths / 5: f"{fifths / 5:.1f}" for fifths in range(6)}
PERCENT_TICKS: Ticks = {quarters / 4: f"{quarters / 4:.0%}" for quarters in range(5)}
_TICK_LENGTH = 4
_SWATCH, _LEGEND_ROW = 10, 15


@dataclass(frozen=True)
class Scale:
    """Values from `low` to `high` take up so many `pixels`, rightward or upward."""

    low: float
    high: float
    pixels: float

    def __call__(self, value: float) -> float:
        return self.pixels * (value - self.low) / (self.high - self.low)

    def round_ticks(self, pixels_apart: float, least_step: float = 1) -> Ticks:
        """At the multiples of 1, 2 or 5 times a power of ten."""
        wanted = max(least_step, (self.high - self.low) * pixels_apart / self.pixels)
        steps = (digit * 10.0**power for power in itertools.count(-3) for digit in (1, 2, 5))
        step = next(step for step in steps if step >= wanted)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return {count * step: f"{count * step:.12g}" for count in multiples}


def rows(count: int, pixels_each: float) -> Scale:
    """Row 0 is at the top."""
    return Scale(count - 0.5, -0.5, count * pixels_each)


class Plot(Drawing):
    """Its origin is the top left corner of the area between the axes. Draw the axes first."""

    def __init__(self, across: Scale, up: Scale) -> None:
        super().__init__("plot")
        self.x, self._up = across, up
        self.width, self.height = across.pixels, up.pixels
        self.reach([(self.width, self.height)])

    def y(self, value: float) -> float:
        return self.height - self._up(value)

    def box(self, left: float, right: float, low: float, high: float) -> Box:
        """From values on the two scales."""
        return Box(self.x(left), self.y(high), self.x(right), self.y(low))

    def bottom_axis(self, ticks: Ticks, title: str, *, grid: bool = False) -> None:
        for value, label in ticks.items():
            x = self.x(value)
            if grid:
                self.line([(x, 0), (x, self.height)], GRID)
            self.line([(x, self.height), (x, self.height + _TICK_LENGTH)], QUIET)
            self.text(x, self.height + 12, label, "middle")
        self.line([(0, self.height), (self.width, self.height)], QUIET)
        self.text(self.width / 2, self.bounds.bottom + 8, title, "middle", size=TITLE_SIZE)

    def left_axis(self, ticks: Ticks, title: str = "", *, grid: bool = False) -> None:
        """With a `grid`, the ticks are numbers. Without, they name rows."""
        for value, label in ticks.items():
            y = self.y(value)
            if grid:
                self.line([(0, y), (self.width, y)], GRID)
                self.line([(-_TICK_LENGTH, y), (0, y)], QUIET)
            if label:
                self.text(-_TICK_LENGTH - 2, y, label, "end")
        self.line([(0, 0), (0, self.height)], QUIET)
        if title:
            x = -max(map(text_width, ticks.values())) - 17
            self.text(x, self.height / 2, title, "middle", size=TITLE_SIZE, upward=True)

    def heading(self, words: str) -> None:
        self.text(0, self.bounds.top - 8, words, size=TITLE_SIZE, bold=True)


def legend(colours: Mapping[str, str], width: float, dashes: Mapping[str, str] | None = None) -> Drawing:
    """With `dashes`, each label has a piece of its line in place of a square."""
    swatch = 2 * _SWATCH if dashes else _SWATCH
    drawing, x, y = Drawing("legend"), 0.0, 0.0
    for name, label in shortened(colours, width / 2).items():
        length = swatch + 4 + text_width(label)
        if x and x + length > width:
            x, y = 0, y + _LEGEND_ROW
        if dashes:
            drawing.line(
                [(x, y + _SWATCH / 2), (x + swatch, y + _SWATCH / 2)], colours[name], 2.5, dashes[name]
            )
        else:
            drawing.boxes([Box(x, y, x + swatch, y + _SWATCH)], colours[name])
        drawing.text(x + swatch + 4, y + _SWATCH / 2, label)
        x += length + 12
    return drawing
