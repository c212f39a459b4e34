"""A labelled bar for each person or level, in a panel for each group. A large group takes further rows."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.figures.drawing import Drawing, column
from cuesearch_modeling.figures.lettering import LABEL_SIZE, TITLE_SIZE, shortened, text_width
from cuesearch_modeling.figures.plot import Plot, Scale, Ticks, legend
from cuesearch_modeling.figures.style import INK, ink_on
from cuesearch_modeling.figures.text_direction import isolated

WIDTH, _HEIGHT = 660, 150
_NARROWEST_BAR = 12
BARS_IN_A_ROW = WIDTH // _NARROWEST_BAR
_GAP = 20  # between panels
_ROOM_FOR_NAMES = 140


@dataclass(frozen=True)
class Segment:
    label: str
    low: float
    high: float
    caption: str = ""


@dataclass(frozen=True)
class Bar:
    """A `marked` bar has an asterisk above it."""

    name: str
    segments: Sequence[Segment]
    marked: bool = False


@dataclass(frozen=True)
class Heights:
    """The vertical axis, which runs from its lowest tick to its highest, and the colour of each label."""

    title: str
    ticks: Ticks
    colours: Mapping[str, str]


def bar_figure(
    groups: Mapping[str, Sequence[Bar]], heights: Heights, across: str = "Participant", widest: float = 38
) -> Drawing:
    """`across` says what the bars are, and `widest` how many pixels each may have."""
    names = shortened((bar.name for bars in groups.values() for bar in bars), _ROOM_FOR_NAMES)
    headings = shortened(groups, WIDTH - 100, TITLE_SIZE)
    largest = max(map(len, groups.values()))
    in_a_panel = math.ceil(largest / math.ceil(largest / BARS_IN_A_ROW))
    all_in_a_row = (WIDTH - _GAP * len(groups)) / sum(map(len, groups.values()))
    step = min(widest, all_in_a_row if all_in_a_row >= _NARROWEST_BAR else WIDTH / in_a_panel)
    rows: list[Drawing] = []
    for group, bars in groups.items():
        for place, some in enumerate(itertools.batched(bars, in_a_panel)):
            heading = headings[group] + (", continued" if place else "")
            width = max(step * len(some), text_width(heading, TITLE_SIZE))
            x = rows[-1].bounds.right + _GAP if rows else WIDTH
            if x + width > WIDTH:
                rows.append(Drawing("row"))
                x = 0
            panel = _panel(some, names, heights, step, numbered=x == 0)
            panel.bottom_axis({}, isolated(across))
            panel.heading(heading)
            rows[-1].place(panel, x, 0)
    return column([legend(heights.colours, WIDTH), *rows])


def _panel(
    bars: Sequence[Bar], names: Mapping[str, str], heights: Heights, step: float, *, numbered: bool
) -> Plot:
    up = Scale(min(heights.ticks), max(heights.ticks), _HEIGHT)
    plot = Plot(Scale(-0.5, len(bars) - 0.5, step * len(bars)), up)
    if numbered:
        plot.left_axis(heights.ticks, heights.title, grid=True)
    else:
        plot.left_axis(dict.fromkeys(heights.ticks, ""), grid=True)
    upward = max(text_width(names[bar.name]) for bar in bars) > step - 1
    for place, bar in enumerate(bars):
        for segment in bar.segments:
            box = plot.box(place - 0.43, place + 0.43, segment.low, segment.high)
            plot.boxes([box], heights.colours[segment.label], hint=f"{isolated(bar.name)}: {segment.label}")
            if segment.caption and box.bottom - box.top >= LABEL_SIZE and text_width(segment.caption) < step:
                ink = ink_on(heights.colours[segment.label])
                plot.text(plot.x(place), (box.top + box.bottom) / 2, segment.caption, "middle", colour=ink)
        if bar.marked:
            plot.text(plot.x(place), -3, "*", "middle", size=15, bold=True)
        if upward:
            plot.text(plot.x(place), _HEIGHT + 4, names[bar.name], "end", upward=True)
        else:
            plot.text(plot.x(place), _HEIGHT + 10, names[bar.name], "middle")
    plot.line([(0, plot.y(0)), (plot.width, plot.y(0))], INK)
    plot.reach([(0, -12)])  # so that headings are level, with or without an asterisk
    return plot
