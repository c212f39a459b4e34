"""A labelled bar for each person or level, in a panel for each group. A large group takes further rows."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.figures.drawing import Drawing, stack_vertically
from cuesearch_modeling.figures.lettering import LABEL_SIZE, TITLE_SIZE, shorten_labels, text_width
from cuesearch_modeling.figures.plot import AxisScale, Plot, Ticks, draw_legend
from cuesearch_modeling.figures.style import TEXT_COLOUR, text_colour_on
from cuesearch_modeling.figures.text_direction import isolate_text

FIGURE_WIDTH, _HEIGHT = 660, 150
_NARROWEST_BAR = 12
MAX_BARS_PER_ROW = FIGURE_WIDTH // _NARROWEST_BAR
_GAP = 20  # between panels
_ROOM_FOR_NAMES = 140


@dataclass(frozen=True)
class BarSegment:
    label: str
    low: float
    high: float
    caption: str = ""


@dataclass(frozen=True)
class Bar:
    """A `marked` bar has an asterisk above it."""

    name: str
    segments: Sequence[BarSegment]
    has_asterisk: bool = False


@dataclass(frozen=True)
class BarAxis:
    """The vertical axis, which runs from its lowest tick to its highest, and the colour of each label."""

    title: str
    ticks: Ticks
    colours: Mapping[str, str]


def bar_figure(
    groups: Mapping[str, Sequence[Bar]],
    y_axis: BarAxis,
    x_title: str = "Participant",
    max_bar_width: float = 38,
) -> Drawing:
    """`across` says what the bars are, and `widest` how many pixels each may have."""
    names = shorten_labels((bar.name for bars in groups.values() for bar in bars), _ROOM_FOR_NAMES)
    headings = shorten_labels(groups, FIGURE_WIDTH - 100, TITLE_SIZE)
    largest = max(map(len, groups.values()))
    in_a_panel = math.ceil(largest / math.ceil(largest / MAX_BARS_PER_ROW))
    all_in_a_row = (FIGURE_WIDTH - _GAP * len(groups)) / sum(map(len, groups.values()))
    step = min(max_bar_width, all_in_a_row if all_in_a_row >= _NARROWEST_BAR else FIGURE_WIDTH / in_a_panel)
    rows: list[Drawing] = []
    for group, bars in groups.items():
        for place, some in enumerate(itertools.batched(bars, in_a_panel)):
            heading = headings[group] + (", continued" if place else "")
            width = max(step * len(some), text_width(heading, TITLE_SIZE))
            x = rows[-1].bounds.right + _GAP if rows else FIGURE_WIDTH
            if x + width > FIGURE_WIDTH:
                rows.append(Drawing("row"))
                x = 0
            panel = _panel(some, names, y_axis, step, numbered=x == 0)
            panel.draw_bottom_axis({}, isolate_text(x_title))
            panel.draw_heading(heading)
            rows[-1].add_drawing(panel, x, 0)
    return stack_vertically([draw_legend(y_axis.colours, FIGURE_WIDTH), *rows])


def _panel(
    bars: Sequence[Bar], names: Mapping[str, str], heights: BarAxis, step: float, *, numbered: bool
) -> Plot:
    up = AxisScale(min(heights.ticks), max(heights.ticks), _HEIGHT)
    plot = Plot(AxisScale(-0.5, len(bars) - 0.5, step * len(bars)), up)
    if numbered:
        plot.draw_left_axis(heights.ticks, heights.title, grid=True)
    else:
        plot.draw_left_axis(dict.fromkeys(heights.ticks, ""), grid=True)
    upward = max(text_width(names[bar.name]) for bar in bars) > step - 1
    for place, bar in enumerate(bars):
        for segment in bar.segments:
            box = plot.box(place - 0.43, place + 0.43, segment.low, segment.high)
            plot.draw_boxes(
                [box], heights.colours[segment.label], tooltip=f"{isolate_text(bar.name)}: {segment.label}"
            )
            if segment.caption and box.bottom - box.top >= LABEL_SIZE and text_width(segment.caption) < step:
                ink = text_colour_on(heights.colours[segment.label])
                plot.draw_text(
                    plot.x(place), (box.top + box.bottom) / 2, segment.caption, "middle", colour=ink
                )
        if bar.has_asterisk:
            plot.draw_text(plot.x(place), -3, "*", "middle", size=15, bold=True)
        if upward:
            plot.draw_text(plot.x(place), _HEIGHT + 4, names[bar.name], "end", upward=True)
        else:
            plot.draw_text(plot.x(place), _HEIGHT + 10, names[bar.name], "middle")
    plot.draw_line([(0, plot.y(0)), (plot.width, plot.y(0))], TEXT_COLOUR)
    plot.extend_bounds([(0, -12)])  # so that headings are level, with or without an asterisk
    return plot
