"""Figures of an effect: a small plot for each outcome, by the levels of a factor or along a covariate."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.figures.bars import FIGURE_WIDTH
from cuesearch_modeling.figures.drawing import Drawing, stack_vertically
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, text_width
from cuesearch_modeling.figures.plot import PERCENT_TICKS, AxisScale, Plot, Ticks, draw_legend
from cuesearch_modeling.figures.style import TEXT_COLOUR
from cuesearch_shared.wire.classification import ParameterEstimate

# Of Paul Tol's muted set. They stand for groups here, never for strategies.
_COLOURS = ("#332288", "#cc6677", "#117733", "#999933", "#882255", "#44aa99")
_DASHES = ("none", "5 3", "1.5 2.5")
_HEIGHT, _ROOM_FOR_AXIS, _ROOM_FOR_LEVELS = 140, 52, 130

type XValue = float  # the index of a level, or a covariate's value


@dataclass(frozen=True)
class EffectSeries:
    """One group's estimates, and behind them each person's own values."""

    estimates: Mapping[XValue, ParameterEstimate]
    participant_values: Sequence[Mapping[XValue, float]] = ()


@dataclass(frozen=True)
class EffectPanel:
    """`series` is by group, and a lone one may be called "". The axis covers at least `span`."""

    title: str
    series: Mapping[str, EffectSeries]
    min_range: tuple[float, ...] = (0.0,)
    is_share: bool = False


@dataclass(frozen=True)
class EffectAxis:
    """The horizontal axis: a factor's `levels`, or with none a covariate. Only `joined` places get a line."""

    title: str
    levels: Sequence[str] = ()
    is_connected: bool = True


def effect_figure(x_axis: EffectAxis, panels: Sequence[EffectPanel]) -> Drawing:
    groups = list(dict.fromkeys(group for panel in panels for group in panel.series))
    styles = zip(groups, itertools.cycle(itertools.product(_DASHES, _COLOURS)))
    looks = {group: (colour if groups[1:] else TEXT_COLOUR, dashes) for group, (dashes, colour) in styles}
    in_a_row = 1 if len(x_axis.levels) > 12 else 2 if len(panels) in (1, 2, 4) or x_axis.levels[7:] else 3
    step = (FIGURE_WIDTH + _ROOM_FOR_AXIS) / in_a_row
    colours, dashes = ({group: look[part] for group, look in looks.items()} for part in (0, 1))
    rows = [draw_legend(colours, FIGURE_WIDTH, dashes)] if any(groups) else []
    for some in itertools.batched(panels, in_a_row):
        rows.append(Drawing("row"))
        for place, panel in enumerate(some):
            rows[-1].add_drawing(_plot(x_axis, panel, looks, step - _ROOM_FOR_AXIS), place * step, 0)
    return stack_vertically(rows, gap=14)


def _plot(across: EffectAxis, panel: EffectPanel, looks: Mapping[str, tuple[str, str]], width: float) -> Plot:
    points = list(_points(panel))
    heights = [] if panel.is_share else [height for _, height in points]
    up = _scale([*panel.min_range, *heights], _HEIGHT)
    if across.levels:
        plot = Plot(AxisScale(-0.5, len(across.levels) - 0.5, width), up)
        _level_axis(plot, across)
    else:
        places = [place for place, _ in points]
        clear_of_axis = min(places) - 0.03 * (max(places) - min(places))
        plot = Plot(_scale([clear_of_axis, *places], width), up)
        plot.draw_bottom_axis(_ticks(plot.x, 45), _fitted(across.title, width))
    plot.draw_left_axis(PERCENT_TICKS if panel.is_share else _ticks(up, 24), grid=True)
    plot.extend_bounds([(0, -8)])  # so that headings are level, wherever the top tick is
    plot.draw_heading(_fitted(panel.title, width + 10))
    apart = min(9, plot.width / len(across.levels) / (len(panel.series) + 2)) if across.levels else 0
    shifts = {group: apart * (at - (len(panel.series) - 1) / 2) for at, group in enumerate(panel.series)}
    for group, series in panel.series.items():
        _draw_people(plot, series, looks[group][0], shifts[group], across)
    for group, series in panel.series.items():
        _draw_estimates(plot, series, looks[group], shifts[group], across)
    return plot


def _points(panel: EffectPanel) -> Iterator[tuple[XValue, float]]:
    for series in panel.series.values():
        for place, estimate in series.estimates.items():
            yield from [(place, estimate.low), (place, estimate.high)]
        for own in series.participant_values:
            yield from own.items()


def _scale(values: Sequence[float], pixels: float) -> AxisScale:
    low, high = min(values), max(values)
    return AxisScale(low, high + 0.03 * (high - low) if high > low else low + 1, pixels)


def _ticks(scale: AxisScale, pixels_apart: float) -> Ticks:
    return {value: label.replace("-", "−") for value, label in scale.round_ticks(pixels_apart, 0).items()}


def _fitted(words: str, width: float) -> str:
    return shorten_labels([words], width, TITLE_SIZE)[words]


def _level_axis(plot: Plot, across: EffectAxis) -> None:
    names = shorten_labels(across.levels, _ROOM_FOR_LEVELS).values()
    lines = math.ceil(max(map(text_width, names)) / (plot.width / len(names)))
    for place, name in enumerate(names):
        if lines <= 2:  # on two lines, neighbours take turns
            plot.draw_text(plot.x(place), _HEIGHT + 12 + 13 * (place % max(lines, 1)), name, "middle")
        else:
            plot.draw_text(plot.x(place), _HEIGHT + 6, name, "end", upward=True)
    plot.draw_bottom_axis(dict.fromkeys(range(len(names)), ""), _fitted(across.title, plot.width))


def _draw_people(plot: Plot, series: EffectSeries, colour: str, shift: float, across: EffectAxis) -> None:
    faint = _paler(colour)
    for number, own in enumerate(series.participant_values):
        points = [(plot.x(place) + shift, plot.y(value)) for place, value in own.items()]
        if points[1:]:
            plot.draw_line(points, faint, 0.6)
        elif points:
            beside = (6 + number % 5 * 2) * bool(across.levels and series.estimates and shift == 0)
            plot.draw_dot(points[0][0] + beside, points[0][1], _paler(colour, 0.45), radius=1.8)


def _draw_estimates(
    plot: Plot, series: EffectSeries, look: tuple[str, str], shift: float, across: EffectAxis
) -> None:
    colour, dashes = look
    places = [(plot.x(place) + shift, estimate) for place, estimate in series.estimates.items()]

    def y(value: float) -> float:
        """An interval of a share can reach past its range."""
        return min(max(plot.y(value), 0), plot.height)

    if across.is_connected and places[1:]:
        plot.draw_line([(x, y(estimate.mean)) for x, estimate in places], colour, 1.8, dashes)
    if across.levels:
        for x, estimate in places:
            plot.draw_line([(x, y(estimate.low)), (x, y(estimate.high))], colour, 1.6)
            plot.draw_dot(x, y(estimate.mean), colour)
    elif places:
        upper = [(x, y(estimate.high)) for x, estimate in places]
        plot.draw_area([*upper, *((x, y(estimate.low)) for x, estimate in reversed(places))], colour, 0.18)


def _paler(colour: str, strength: float = 0.17) -> str:
    return "#" + bytes(round(255 - strength * (255 - part)) for part in bytes.fromhex(colour[1:])).hex()
