"""Figures of a whole study. Each group has a panel of its own."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from cuesearch_modeling.figures.bars import (
    FIGURE_WIDTH,
    MAX_BARS_PER_ROW,
    Bar,
    BarAxis,
    BarSegment,
    bar_figure,
)
from cuesearch_modeling.figures.drawing import Drawing, stack_vertically
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels
from cuesearch_modeling.figures.plot import PERCENT_TICKS, UNIT_TICKS, AxisScale, Plot
from cuesearch_modeling.figures.style import (
    MUTED_COLOUR,
    TEXT_COLOUR,
    Palette,
    select_colours,
    strategy_palette,
)
from cuesearch_modeling.groups.fit import marginal_density
from cuesearch_modeling.inference.posterior import Marginal

type ByGroupAndPerson[T] = Mapping[str, Mapping[str, T]]  # by group, and then by participant

_LEAST_SHARE_DRAWN = 0.003
_LOG_TICKS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000)


def stacked_strategies_figure(
    groups: ByGroupAndPerson[Mapping[str, float]], title: str, colours: Palette, marked: Collection[str] = ()
) -> Drawing:
    """Shares or probabilities by strategy label, which add up to 1. The `marked` people get an asterisk."""
    if max(map(len, groups.values())) > MAX_BARS_PER_ROW:
        # Several rows of bars read better when those alike stand together.
        by_largest = partial(_by_largest, list(colours))
        groups = {name: dict(sorted(people.items(), key=by_largest)) for name, people in groups.items()}
    bars = {
        group: [Bar(person, _stack(shares, colours), person in marked) for person, shares in people.items()]
        for group, people in groups.items()
    }
    drawn = (segment.label for own in bars.values() for bar in own for segment in bar.segments)
    return bar_figure(bars, BarAxis(title, UNIT_TICKS, select_colours(drawn, colours)))


def shares_by_level_figure(
    panels: Mapping[str, Mapping[str, Mapping[str, float]]], x_title: str, colours: Palette
) -> Drawing:
    """In each panel, a bar for each level with each strategy's share."""
    bars = {
        panel: [
            Bar(level, list(map(_captioned, _stack(shares, colours)))) for level, shares in levels.items()
        ]
        for panel, levels in panels.items()
    }
    drawn = (segment.label for own in bars.values() for bar in own for segment in bar.segments)
    return bar_figure(
        bars, BarAxis("Share of trials", PERCENT_TICKS, select_colours(drawn, colours)), x_title, 120
    )


def _captioned(segment: BarSegment) -> BarSegment:
    return replace(segment, caption=f"{100 * (segment.high - segment.low):.0f}")


def _by_largest(order: list[str], person: tuple[str, Mapping[str, float]]) -> tuple[int, float]:
    label, share = max(person[1].items(), key=lambda entry: entry[1])
    return order.index(label), -share


def _stack(shares: Mapping[str, float], colours: Palette) -> list[BarSegment]:
    segments, below = [], 0.0
    for label in select_colours(shares, colours):
        if shares[label] >= _LEAST_SHARE_DRAWN:
            segments.append(BarSegment(label, below, below + shares[label]))
        below += shares[label]
    return segments


def bayes_factor_figure(
    groups: ByGroupAndPerson[float], above: tuple[str, str], below: tuple[str, str]
) -> Drawing:
    """Log10 Bayes factors, in order of size. `above` and `below` are each a model's name and its label."""
    sides = {f"favours {name}": strategy_palette()[label] for name, label in (above, below)}
    upper, lower = sides

    def bar(person: str, factor: float) -> Bar:
        height = _compressed(factor)
        return Bar(person, [BarSegment(lower, height, 0) if factor < 0 else BarSegment(upper, 0, height)])

    bars = {
        group: [bar(*entry) for entry in sorted(people.items(), key=lambda entry: -entry[1])]
        for group, people in groups.items()
    }
    factors = [factor for people in groups.values() for factor in people.values()]
    ticks = {0.0: "0"}
    ticks |= {_compressed(tick): str(tick) for tick in _ticks_to(max(factors))}
    ticks |= {_compressed(-tick): f"−{tick}" for tick in _ticks_to(-min(factors))}
    return bar_figure(bars, BarAxis("log10 Bayes factor", ticks, sides))


def payne_index_figure(groups: ByGroupAndPerson[float]) -> Drawing:
    """In order of size."""
    colours = {"by option": TEXT_COLOUR, "by cue": MUTED_COLOUR}

    def bar(person: str, index: float) -> Bar:
        return Bar(
            person, [BarSegment("by cue", index, 0) if index < 0 else BarSegment("by option", 0, index)]
        )

    bars = {
        group: [bar(*entry) for entry in sorted(people.items(), key=lambda entry: -entry[1])]
        for group, people in groups.items()
    }
    return bar_figure(
        bars, BarAxis("Payne index", {-1: "−1", -0.5: "−0.5", 0: "0", 0.5: "0.5", 1: "1"}, colours)
    )


def _compressed(factor: float) -> float:
    return math.copysign(math.log1p(abs(factor)), factor)


def _ticks_to(reach: float) -> list[int]:
    """The last is at `reach` or beyond. On a long axis every other one is enough."""
    last = next((tick for tick in _LOG_TICKS if tick >= reach), math.ceil(reach))
    ticks = [*(tick for tick in _LOG_TICKS if tick < last), last]
    return ticks if len(ticks) <= 3 else [tick for tick in ticks[::-2] if tick > 1]


def group_posterior_figure(centres: Mapping[str, Marginal], title: str, label: str) -> Drawing:
    """The density of a rate in each group, darker within its interval, in the colour of `label`."""
    rates = np.linspace(0, 1, 401)
    densities = {group: marginal_density(centre, rates) for group, centre in centres.items()}
    up = AxisScale(0, 1.05 * max(heights.max() for heights in densities.values()), 90)
    headings = shorten_labels(centres, FIGURE_WIDTH - 100, TITLE_SIZE)
    plots = []
    for group, heights in densities.items():
        plot = Plot(AxisScale(0, 1, 520), up)
        plot.draw_left_axis(up.round_ticks(20, min_step=0.5), "Density", grid=True)
        plot.draw_bottom_axis(UNIT_TICKS, title)
        plot.draw_heading(headings[group])
        curve = [(plot.x(rate), plot.y(height)) for rate, height in zip(rates, heights, strict=True)]
        estimate = centres[group].estimate()
        inside = [(x, y) for x, y in curve if plot.x(estimate.low) <= x <= plot.x(estimate.high)]
        for part, opacity in ((curve, 0.25), (inside, 0.7)):
            if part:
                ends = [(part[-1][0], plot.height), (part[0][0], plot.height)]
                plot.draw_area([*part, *ends], strategy_palette()[label], opacity)
        plot.draw_line(curve, TEXT_COLOUR)
        plots.append(plot)
    return stack_vertically(plots)
