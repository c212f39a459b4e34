"""The figure of an effect: a small plot for each outcome, by the levels of a factor or along a covariate."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from cuesearch_modeling.figures.drawing import Drawing, stack_vertically
from cuesearch_modeling.figures.lettering import shorten_labels, shorten_title, text_width
from cuesearch_modeling.figures.plot import (
    PERCENT_TICKS,
    AxisScale,
    LineStyle,
    Plot,
    Ticks,
    draw_legend,
    line_styles,
)
from cuesearch_modeling.figures.style import FIGURE_WIDTH, TEXT_COLOUR, hex_colour, rgb_channels
from cuesearch_modeling.results.bounded_estimate import quoted_values
from cuesearch_shared.wire.classification import ParameterEstimate

type XValue = float  # the index of a factor's level, or a covariate's value

# Of Paul Tol's muted set. They stand for groups here, never for strategies.
_GROUP_COLOURS = ("#332288", "#cc6677", "#117733", "#999933", "#882255", "#44aa99")
# In pixels.
_PLOT_HEIGHT = 140
_LEFT_AXIS_WIDTH = 52
_MIN_PANEL_WIDTH = 170
_MIN_LEVEL_WIDTH, _MAX_LEVEL_WIDTH = 24, 130


@dataclass(frozen=True)
class EffectSeries:
    """One group's estimates along the horizontal axis, and each participant's values to draw behind them."""

    estimates: Mapping[XValue, ParameterEstimate]
    participant_values: Sequence[Mapping[XValue, float]] = ()


@dataclass(frozen=True)
class EffectPanel:
    """The plot of one outcome.

    Attributes:
        series: by the group's name. A lone series may be called "".
        min_range: values that the vertical axis covers in any case.
        is_share: whether the axis is in percent, and covers just `min_range`, whatever the data.
    """

    title: str
    series: Mapping[str, EffectSeries]
    min_range: tuple[float, ...] = (0.0,)
    is_share: bool = False


@dataclass(frozen=True)
class EffectAxis:
    """The horizontal axis.

    Attributes:
        levels: the names of a factor's levels. With none, the axis is a covariate's.
        is_connected: whether a line joins each group's estimates.
    """

    title: str
    levels: Sequence[str] = ()
    is_connected: bool = True


def effect_figure(
    x_axis: EffectAxis, panels: Sequence[EffectPanel], *, width: float = FIGURE_WIDTH
) -> Drawing:
    """Return the panels in rows, below a legend if the groups have names."""
    groups = list(dict.fromkeys(group for panel in panels for group in panel.series))
    colours = itertools.cycle(_GROUP_COLOURS if len(groups) > 1 else [TEXT_COLOUR])
    styles = line_styles(dict(zip(groups, colours, strict=False)))
    rows = [draw_legend(styles, width)] if any(groups) else []
    column_count = _column_count(len(panels), len(x_axis.levels), width)
    column_width = (width + _LEFT_AXIS_WIDTH) / column_count
    for row_panels in itertools.batched(panels, column_count):
        row = Drawing("row")
        for column, panel in enumerate(row_panels):
            plot = _draw_panel(x_axis, panel, styles, column_width - _LEFT_AXIS_WIDTH)
            row.add_drawing(plot, column * column_width, 0)
        rows.append(row)
    return stack_vertically(rows, gap=14)


def _column_count(panel_count: int, level_count: int, width: float) -> int:
    """Return how many panels stand side by side: fewer where they need room for many levels."""
    least_width = max(_MIN_PANEL_WIDTH, _MIN_LEVEL_WIDTH * level_count)
    fitting = int((width + _LEFT_AXIS_WIDTH) // (least_width + _LEFT_AXIS_WIDTH))
    wanted = 2 if panel_count in (1, 2, 4) else 3  # four panels make two full rows
    return max(min(fitting, wanted), 1)


def _draw_panel(
    x_axis: EffectAxis, panel: EffectPanel, styles: Mapping[str, LineStyle], width: float
) -> Plot:
    plot = _plot_with_axes(x_axis, panel, width)
    offsets = _series_offsets(x_axis, panel, width)
    # All participants come first, so that they cover no group's estimates.
    for group, series in panel.series.items():
        _draw_participants(plot, series, styles[group].colour, offsets[group], x_axis)
    for group, series in panel.series.items():
        _draw_estimates(plot, series, styles[group], offsets[group], x_axis)
    return plot


def _plot_with_axes(x_axis: EffectAxis, panel: EffectPanel, width: float) -> Plot:
    """Return a plot that is large enough for the panel's data, with only its axes and heading."""
    points = list(_data_points(panel))
    y_values = [] if panel.is_share else [y_value for _, y_value in points]
    y_scale = _scale_covering([*panel.min_range, *y_values], _PLOT_HEIGHT)
    if x_axis.levels:
        plot = Plot(AxisScale(-0.5, len(x_axis.levels) - 0.5, width), y_scale)
        _draw_level_axis(plot, x_axis)
    else:
        x_values = [x_value for x_value, _ in points]
        left_edge = min(x_values) - 0.03 * (max(x_values) - min(x_values))  # keeps the data clear of the axis
        plot = Plot(_scale_covering([left_edge, *x_values], width), y_scale)
        plot.draw_bottom_axis(
            _signed_ticks(plot.x_scale, pixels_apart=45), shorten_title(x_axis.title, width)
        )
    y_ticks = PERCENT_TICKS if panel.is_share else _signed_ticks(y_scale, pixels_apart=24)
    plot.draw_left_axis(y_ticks, grid=True)
    plot.extend_bounds([(0, -8)])  # so that headings are level, wherever the top tick is
    plot.draw_heading(shorten_title(panel.title, width + 10))
    return plot


def _data_points(panel: EffectPanel) -> Iterator[tuple[XValue, float]]:
    """Yield both ends of every interval, and every participant's value."""
    for series in panel.series.values():
        for x_value, estimate in series.estimates.items():
            yield x_value, estimate.low
            yield x_value, estimate.high
        for values in series.participant_values:
            yield from values.items()


def _scale_covering(values: Sequence[float], pixels: float) -> AxisScale:
    """Return a scale from the lowest value to a little beyond the highest."""
    low, high = min(values), max(values)
    if high > low:
        return AxisScale(low, high + 0.03 * (high - low), pixels)
    return AxisScale(low, low + 1, pixels)


def _signed_ticks(scale: AxisScale, pixels_apart: float) -> Ticks:
    """Return round ticks whose labels have typographic minus signs."""
    ticks = scale.round_ticks(pixels_apart, min_step=0)
    return {value: label.replace("-", "−") for value, label in ticks.items()}


def _draw_level_axis(plot: Plot, x_axis: EffectAxis) -> None:
    """Draw the levels' names on one line, or alternating between two, or else turned upward."""
    names = list(shorten_labels(x_axis.levels, _MAX_LEVEL_WIDTH).values())
    level_width = plot.width / len(names)
    lines_needed = max(math.ceil(max(map(text_width, names)) / level_width), 1)
    for index, name in enumerate(names):
        if lines_needed <= 2:
            line = index % lines_needed
            plot.draw_text(plot.x(index), _PLOT_HEIGHT + 12 + 13 * line, name, "middle")
        else:
            plot.draw_text(plot.x(index), _PLOT_HEIGHT + 6, name, "end", upward=True)
    plot.draw_bottom_axis(dict.fromkeys(range(len(names)), ""), shorten_title(x_axis.title, plot.width))


def _series_offsets(x_axis: EffectAxis, panel: EffectPanel, width: float) -> dict[str, float]:
    """Return how many pixels each group is moved sideways, so that groups at one level do not overlap."""
    if not x_axis.levels:
        return dict.fromkeys(panel.series, 0.0)
    spacing = min(9, width / len(x_axis.levels) / (len(panel.series) + 2))
    middle_index = (len(panel.series) - 1) / 2
    return {group: spacing * (index - middle_index) for index, group in enumerate(panel.series)}


def _draw_participants(
    plot: Plot, series: EffectSeries, colour: str, offset: float, x_axis: EffectAxis
) -> None:
    """Draw a faint line for each participant with several values, and a dot for each with one.

    `offset` is the number of pixels by which the whole series is moved sideways.
    """
    dots_stand_beside_estimate = bool(x_axis.levels) and bool(series.estimates) and offset == 0
    for index, values in enumerate(series.participant_values):
        points = [(plot.x(x_value) + offset, plot.y(y_value)) for x_value, y_value in values.items()]
        if len(points) > 1:
            plot.draw_line(points, _tint(colour, strength=0.17), width=0.6)
        elif points:
            [(x, y)] = points
            if dots_stand_beside_estimate:
                x += 6 + 2 * (index % 5)  # in five columns, so that fewer overlap
            plot.draw_dot(x, y, _tint(colour, strength=0.45), radius=1.8)


def _draw_estimates(
    plot: Plot, series: EffectSeries, style: LineStyle, offset: float, x_axis: EffectAxis
) -> None:
    """Draw the means with their intervals: error bars at a factor's levels, or a ribbon along a covariate.

    Where a range is quoted, a thick bar stands in place of the marker, and the line runs through its middle.
    """

    def clipped_y(value: float) -> float:  # since the interval of a share can reach past 0 or 1
        return min(max(plot.y(value), 0), plot.height)

    def draw_mark(points: Sequence[tuple[float, float]]) -> None:
        if len(points) > 1:
            plot.draw_line(points, style.colour, width=6)
        else:
            plot.draw_marker(*points[0], style.colour, style.marker)

    means, marks, lows, highs = [], [], [], []  # points in pixels
    for x_value, estimate in series.estimates.items():
        x = plot.x(x_value) + offset
        means.append((x, clipped_y(fmean(quoted_values(estimate)))))
        marks.append([(x, clipped_y(value)) for value in quoted_values(estimate)])
        lows.append((x, clipped_y(estimate.low)))
        highs.append((x, clipped_y(estimate.high)))
    if x_axis.is_connected and len(means) > 1:
        plot.draw_line(means, style.colour, width=1.8, dashes=style.dashes)
    if x_axis.levels:
        for mark, low, high in zip(marks, lows, highs, strict=True):
            plot.draw_line([low, high], style.colour, width=1.6)
            draw_mark(mark)
    elif means:
        plot.draw_area([*highs, *reversed(lows)], style.colour, opacity=0.18)
        draw_mark(marks[len(marks) // 2])


def _tint(colour: str, strength: float) -> str:
    """Return a colour mixed with white. A `strength` of 1 leaves it as it is, and 0 gives white."""
    return hex_colour(255 - strength * (255 - channel) for channel in rgb_channels(colour))
