"""The figure of how often each strategy was used: a labelled bar with its interval for each level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from cuesearch_modeling.figures.drawing import Drawing, PixelBox
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, shorten_title, text_width
from cuesearch_modeling.figures.plot import PERCENT_TICKS, AxisScale, Plot
from cuesearch_modeling.figures.style import FIGURE_WIDTH, TEXT_COLOUR
from cuesearch_modeling.results.bounded_estimate import is_range, quote, quoted_values
from cuesearch_shared.wire.classification import ParameterEstimate

# In pixels.
_ROW_HEIGHT = 20
_BAR_HEIGHT = 14
_HEADING_HEIGHT = 24
_CAPTION_WIDTH = 36
_RANGE_CAPTION_WIDTH = 84
_MIN_LEVEL_WIDTH = 135


@dataclass(frozen=True)
class StrategyBars:
    """One strategy's `shares` of the trials, by the name of the level. A lone level may be called ""."""

    label: str
    colour: str
    shares: Mapping[str, ParameterEstimate]


def share_bars_figure(
    strategies: Sequence[StrategyBars], axis_title: str, *, width: float = FIGURE_WIDTH
) -> Drawing:
    """Return each strategy's name above its bars. Every bar is labelled, so nothing depends on colour."""
    levels = shorten_labels(
        (level for bars in strategies for level in bars.shares), max(0.4 * width, _MIN_LEVEL_WIDTH)
    )
    headings = shorten_labels((bars.label for bars in strategies), width, TITLE_SIZE)
    has_ranges = any(is_range(share) for bars in strategies for share in bars.shares.values())
    caption_width = _RANGE_CAPTION_WIDTH if has_ranges else _CAPTION_WIDTH
    plot_width = width - max(map(text_width, levels.values())) - caption_width
    height = sum(_HEADING_HEIGHT + _ROW_HEIGHT * len(bars.shares) for bars in strategies) + 4
    plot = Plot(AxisScale(0, 1, plot_width), AxisScale(0, 1, height))
    plot.draw_bottom_axis(PERCENT_TICKS, shorten_title(axis_title, plot_width + 2 * _CAPTION_WIDTH))
    top = 0.0
    for bars in strategies:
        plot.draw_text(0, top + 0.6 * _HEADING_HEIGHT, headings[bars.label], size=TITLE_SIZE, bold=True)
        top += _HEADING_HEIGHT
        for level, share in bars.shares.items():
            y = top + _ROW_HEIGHT / 2
            plot.draw_text(-6, y, levels[level], "end")
            _draw_bar(plot, y, share, bars)
            top += _ROW_HEIGHT
    return plot


def _draw_bar(plot: Plot, y: float, share: ParameterEstimate, bars: StrategyBars) -> None:
    """Draw a bar with its interval, which has a white edge so that it shows on a dark bar, and its number.

    The bar of a range ends at its middle.
    """
    box = PixelBox(0, y - _BAR_HEIGHT / 2, plot.x(fmean(quoted_values(share))), y + _BAR_HEIGHT / 2)
    plot.draw_boxes([box], bars.colour, tooltip=bars.label)
    if share.low < share.high:
        interval = [(plot.x(share.low), y), (plot.x(share.high), y)]
        plot.draw_line(interval, "white", width=3.5)
        plot.draw_line(interval, TEXT_COLOUR, width=1.5)
    plot.draw_text(plot.x(max(share.mean, share.high)) + 5, y, quote(share, "{:.0%}".format))
