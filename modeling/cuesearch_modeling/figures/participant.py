"""Figures of one participant. Each keeps its width as data come in, so that a page can redraw it in place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.process_measures import CellTransitions
from cuesearch_modeling.figures.drawing import Drawing, PixelBox, stack_vertically
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, shorten_title, text_width
from cuesearch_modeling.figures.plot import (
    UNIT_TICKS,
    AxisScale,
    LineStyle,
    Plot,
    draw_legend,
    line_styles,
    row_scale,
)
from cuesearch_modeling.figures.style import (
    GRID_COLOUR,
    MUTED_COLOUR,
    TEXT_COLOUR,
    Palette,
    hex_colour,
    rgb_channels,
    select_colours,
    strategy_palette,
)
from cuesearch_shared.protocol.labels import DECISIVE
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.wire.classification import Classification, ParameterEstimate, StrategySwitch
from cuesearch_shared.wire.headline import largest_first
from cuesearch_shared.wire.label_titles import SameAs, by_title, label_title

MIN_PROBABILITY_DRAWN = 0.25  # a strategy that never gets this probable is in neither the band nor the lines
PARAMETER_DESCRIPTIONS = {
    "phi_a": "stops at the first reason",
    "phi_w": "searches by validity",
    "gamma": "choice follows the rule",
    "order_slip": "slips in the order",
    "stop_slip": "slips in stopping",
}

_MIN_PROBABILITY_IN_BAND = 0.02
_MAX_SHARES_DRAWN = 5
_MIN_SHARE_DRAWN = 0.01
_CLICK_GRADIENT = ("#1b1035", "#8672b5", "#e0d9f0")  # from a trial's first click to the last possible one
# In pixels, for the figures over trials.
SESSION_WIDTH = 820
_RIGHT_MARGIN = 18
_MAX_CUE_LABEL_WIDTH = 200
_MAX_SHARE_LABEL_WIDTH = 480


def _cue_labels(person: Participant) -> list[str]:
    """Return the cues' shortened labels, from the most important cue down."""
    cues = person.task.cues
    labels = shorten_labels((cue.label for cue in cues.definitions), _MAX_CUE_LABEL_WIDTH)
    return [labels[cues.definitions[cue].label] for cue in cues.by_validity]


def plot_over_trials(
    person: Participant, y_scale: AxisScale, width: float, *, with_trial_axis: bool = True
) -> Plot:
    """Return an empty plot whose horizontal axis covers the whole session, with the trials still to come.

    All of a participant's plots have the same margins, wide enough for the cues' labels, so that they line up
    one above the other.
    """
    task, history = person.task, person.history
    first_trial = history[0].number if history else 1
    last_trial = first_trial + len(task.items) - 1
    if history:
        last_trial = max(last_trial, history[-1].number)
    # The widest labels on the left axis of any of the plots. "by option" is in that of the Payne index.
    axis_labels = ["by option" if task.is_cell_board else "0.00"]
    if task.has_clicks:
        axis_labels += _cue_labels(person)
    left_margin = 26 + max(map(text_width, axis_labels))
    plot_width = max(width - left_margin - _RIGHT_MARGIN, width / 2)
    plot = Plot(AxisScale(first_trial - 0.5, last_trial + 0.5, plot_width), y_scale)
    if with_trial_axis:
        plot.draw_trial_axis(last_trial)
    plot.extend_bounds([(-left_margin, 0), (plot_width + _RIGHT_MARGIN, 0)])
    return plot


def strategy_over_trials_figure(
    person: Participant,
    history: Sequence[Classification],
    switch: StrategySwitch | None,
    *,
    width: float = SESSION_WIDTH,
    for_print: bool = False,
) -> Drawing:
    """Return a band of each trial's strategy, above lines for the session so far, with the `switch` marked.

    `history` has a classification for each trial. In a replay the switch may lie beyond its end.
    `for_print` gives the lines dashes and a legend of their own, so that they can be told without colour.
    """
    palette = strategy_palette(person.task.user_strategies)
    trial_probabilities = [result.now.probabilities if result.now else {} for result in history]
    band_colours = select_colours(_ever_probable_labels(trial_probabilities), palette)
    same_as = history[-1].same_as_by_label if history else {}
    band = _draw_trial_band(person, trial_probabilities, band_colours, same_as, width)
    curves = _session_probability_curves(history)
    line_colours = select_colours(curves, palette)
    solid_styles = {label: LineStyle(colour, "none", "dot") for label, colour in line_colours.items()}
    styles = line_styles(line_colours) if for_print else solid_styles
    lines = _draw_session_lines(person, curves, styles, width)
    if switch:
        x = lines.x(switch.trial - 0.5)
        lines.draw_line([(x, 0), (x, lines.height)], TEXT_COLOUR, dashes="6 3")
        band.draw_line([(x, 0), (x, band.height)], TEXT_COLOUR, dashes="6 3")
        band.draw_text(x, -7, "switch", "middle")
    band.extend_bounds([(0, -14)])  # room for that word, so that nothing moves when it appears
    if for_print:
        band_legend = draw_legend(by_title(band_colours, same_as), lines.width)
        line_legend = draw_legend(by_title(styles, same_as), lines.width)
        return stack_vertically([band_legend, band, line_legend, lines], gap=5)
    legend = draw_legend(by_title(select_colours([*band_colours, *curves], palette), same_as), lines.width)
    return stack_vertically([legend, band, lines], gap=2)


def _ever_probable_labels(probabilities_by_trial: Sequence[Mapping[str, float]]) -> set[str]:
    """Return the labels that reach `MIN_PROBABILITY_DRAWN` on at least one trial."""
    return {
        label
        for probabilities in probabilities_by_trial
        for label, probability in probabilities.items()
        if probability >= MIN_PROBABILITY_DRAWN
    }


def _draw_trial_band(
    person: Participant,
    probabilities_by_trial: Sequence[Mapping[str, float]],
    colours: Mapping[str, str],
    same_as: SameAs,
    width: float,
) -> Plot:
    """Return a band that divides each trial's height among the labels in `colours`, by their probabilities.

    Other labels, and very small probabilities, are left blank.
    """
    plot = plot_over_trials(person, AxisScale(0, 1, pixels=44), width, with_trial_axis=False)
    plot.draw_left_axis({0: "", 1: ""})
    plot.draw_text(-27, plot.height / 2, "Each trial", "middle", size=TITLE_SIZE, upward=True)
    boxes_by_label: dict[str, list[PixelBox]] = defaultdict(list)
    for trial, probabilities in zip(person.trials, probabilities_by_trial, strict=True):
        bottom = 0.0
        for label in colours:
            probability = probabilities.get(label, 0.0)
            if probability >= _MIN_PROBABILITY_IN_BAND:
                top = bottom + probability
                boxes_by_label[label].append(plot.box(trial.number - 0.5, trial.number + 0.5, bottom, top))
                bottom = top
    for label, colour in colours.items():
        plot.draw_boxes(boxes_by_label[label], colour, tooltip=label_title(label, same_as))
    return plot


def _session_probability_curves(history: Sequence[Classification]) -> dict[str, list[float]]:
    """Return, for each answer worth a line, its probability for the session so far after each trial."""
    posteriors = [result.strategy for result in history]
    labels = _ever_probable_labels([posterior.probabilities for posterior in posteriors])
    labels |= {label for posterior in posteriors for label in posterior.leaders}
    return {label: [posterior.probabilities.get(label, 0.0) for posterior in posteriors] for label in labels}


def _draw_session_lines(
    person: Participant, curves: Mapping[str, Sequence[float]], styles: Mapping[str, LineStyle], width: float
) -> Plot:
    """Return a plot of the curves, with a dotted line at the probability that decides a verdict."""
    plot = plot_over_trials(person, AxisScale(0, 1, pixels=76), width)
    plot.draw_left_axis({0: "0", 0.5: "0.5", 1: "1"}, "So far", grid=True)
    plot.draw_line([(0, plot.y(DECISIVE)), (plot.width, plot.y(DECISIVE))], MUTED_COLOUR, dashes="2 3")
    for label, style in styles.items():
        points = [
            (plot.x(trial.number), plot.y(probability))
            for trial, probability in zip(person.trials, curves[label], strict=True)
        ]
        plot.draw_line(points, style.colour, width=2, dashes=style.dashes)
        if len(points) == 1 or style.marker != "dot":
            highest = min(points, key=lambda point: point[1])
            plot.draw_marker(*highest, style.colour, style.marker)
    return plot


def click_order_figure(person: Participant, *, width: float = SESSION_WIDTH) -> Drawing:
    """Return a grid of cues by trials, shaded by the order in which the cues were opened.

    On a cell board a cue's row has a stripe for each option, A at the top, and only first openings count.
    """
    task, cues = person.task, person.task.cues
    stripes = task.n_options if task.is_cell_board else 1
    plot = plot_over_trials(person, row_scale(len(cues), row_pixels=max(14, 4.5 * stripes + 2)), width)
    y_title = "Cue, by validity" if cues.has_validities and len(cues) > 5 else "Cue"
    plot.draw_left_axis(dict(enumerate(_cue_labels(person))), y_title)
    shades = _click_shades(len(cues) * stripes)
    for click, boxes in _boxes_by_click(plot, person, stripes).items():
        plot.draw_boxes(boxes, shades[click])
    legend = _draw_click_legend(shades)
    if task.is_cell_board:
        for row in range(1, len(cues)):
            y = plot.y(row - 0.5)
            plot.draw_line([(0, y), (plot.width, y)], GRID_COLOUR)
        explanation = f"In each cue, options A to {OPTIONS[stripes - 1]} from the top."
        beside = legend.bounds.right + 16
        x, y = (beside, 5) if beside + text_width(explanation) < width else (0, 20)
        legend.draw_text(x, y, explanation)
    return stack_vertically([legend, plot], gap=4)


def _boxes_by_click(plot: Plot, person: Participant, stripes: int) -> dict[int, list[PixelBox]]:
    """Return a rectangle for every click of every trial, by the click's index within its trial.

    `stripes` is the number of stripes in a cue's row: one for each option on a cell board, and otherwise 1.
    """
    row_by_cue = {cue: row for row, cue in enumerate(person.task.cues.by_validity)}
    boxes: dict[int, list[PixelBox]] = defaultdict(list)
    for trial in person.trials:
        if trial.first_openings is not None:
            opened, height = list(trial.first_openings), 0.9 / stripes  # a cell's option is its stripe
        else:
            opened, height = [(0, cue) for cue in trial.searched or ()], 0.9  # a whole cue fills its row
        for click, (stripe, cue) in enumerate(opened):
            # The stripes together fill 0.9 of their row.
            top = row_by_cue[cue] - 0.45 + 0.9 * stripe / stripes
            boxes[click].append(plot.box(trial.number - 0.5, trial.number + 0.5, top + height, top))
    return boxes


def _click_shades(count: int) -> list[str]:
    """Return `count` colours, evenly spaced along the gradient from dark to light."""
    gradient = np.array([rgb_channels(colour) for colour in _CLICK_GRADIENT])  # shape (colour, channel)
    positions = np.linspace(0, len(gradient) - 1, count)  # 0.5 is halfway between the first two colours
    channels = [np.interp(positions, range(len(gradient)), channel) for channel in gradient.T]
    return [hex_colour(rgb) for rgb in zip(*channels, strict=True)]


def _draw_click_legend(shades: Sequence[str]) -> Drawing:
    legend = Drawing("shades")
    left, shade_width = 120, 110 / len(shades)
    legend.draw_text(0, 5, "Click in the trial", size=TITLE_SIZE)
    legend.draw_text(left - 4, 5, "1", "end")
    for click, shade in enumerate(shades):
        box = PixelBox(left + click * shade_width, 0, left + (click + 1) * shade_width, 10)
        legend.draw_boxes([box], shade)
    legend.draw_text(legend.bounds.right + 4, 5, str(len(shades)))
    return legend


def search_direction_figure(person: Participant) -> Drawing:
    """Return a dot for the Payne index of each trial that has one. Repeated openings count."""
    plot = plot_over_trials(person, AxisScale(-1, 1, pixels=44), SESSION_WIDTH)
    plot.draw_left_axis({-1: "by cue", 0: "0", 1: "by option"}, "Payne", grid=True)
    for trial in person.trials:
        payne_index = CellTransitions.from_openings(trial.openings or ()).payne_index
        if payne_index is not None:
            plot.draw_dot(plot.x(trial.number), plot.y(payne_index), TEXT_COLOUR, radius=2.5)
    plot.extend_bounds([(0, -8)])
    return plot


def estimates_figure(estimates: Mapping[str, ParameterEstimate | None]) -> Drawing:
    """Return a row for each parameter's mean and interval. None says that the design cannot identify it."""
    plot = Plot(AxisScale(0, 1, pixels=190), row_scale(len(estimates), row_pixels=15))
    plot.draw_bottom_axis(UNIT_TICKS, "Estimate and 95% interval", grid=True)
    plot.draw_left_axis({row: _parameter_label(name) for row, name in enumerate(estimates)})
    for row, estimate in enumerate(estimates.values()):
        y = plot.y(row)
        if estimate is None:
            plot.draw_text(plot.width / 2, y, "this design cannot tell", "middle", colour=MUTED_COLOUR)
            continue
        plot.draw_line([(plot.x(estimate.low), y), (plot.x(estimate.high), y)], TEXT_COLOUR, width=2)
        plot.draw_dot(plot.x(estimate.mean), y, TEXT_COLOUR)
        plot.draw_text(plot.width + 10, y, f"{estimate.mean:.2f} [{estimate.low:.2f}, {estimate.high:.2f}]")
    plot.extend_bounds([(-200, 0), (plot.width + 110, 0)])  # fixed margins, so that the width never changes
    return plot


def _parameter_label(name: str) -> str:
    if name.startswith("choices_"):
        return f"{name.removeprefix('choices_')}, from choices alone"
    return f"{PARAMETER_DESCRIPTIONS.get(name, '')} ({name})"


def trial_shares_figure(shares: Mapping[str, float], palette: Palette) -> Drawing:
    """Return a horizontal bar for each of the labels with the largest shares of the trials."""
    labels = [
        label for label in largest_first(shares)[:_MAX_SHARES_DRAWN] if shares[label] >= _MIN_SHARE_DRAWN
    ]
    plot = Plot(AxisScale(0, 1, pixels=130), row_scale(_MAX_SHARES_DRAWN, row_pixels=18))
    plot.draw_bottom_axis({0: "0%", 0.5: "50%", 1: "100%"}, "Share of trials", grid=True)
    plot.draw_left_axis(dict(enumerate(shorten_labels(labels, _MAX_SHARE_LABEL_WIDTH).values())))
    for row, label in enumerate(labels):
        plot.draw_boxes([plot.box(0, shares[label], row + 0.45, row - 0.45)], palette[label])
        plot.draw_text(plot.x(shares[label]) + 4, plot.y(row), f"{shares[label]:.0%}")
    # The margin has room for every label, drawn or not, so that the width never changes.
    label_width = min(max(map(text_width, shares), default=0), _MAX_SHARE_LABEL_WIDTH)
    plot.extend_bounds([(-label_width - 7, 0), (plot.width + 35, 0)])
    return plot


def stack_under_title(title: str, figures: Sequence[Drawing]) -> Drawing:
    """Return figures over trials as one, with a title above them."""
    heading = Drawing("heading")
    heading.draw_text(0, 0, shorten_title(title, SESSION_WIDTH / 2), size=TITLE_SIZE, bold=True)
    return stack_vertically([heading, *figures])
