"""Figures of one participant. Each keeps its width as data come in, so that a page can redraw it in place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.process_measures import CellTransitions
from cuesearch_modeling.figures.drawing import Drawing, PixelBox, stack_vertically
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, text_width
from cuesearch_modeling.figures.plot import UNIT_TICKS, AxisScale, Plot, draw_legend, row_scale
from cuesearch_modeling.figures.style import (
    GRID_COLOUR,
    MUTED_COLOUR,
    TEXT_COLOUR,
    Palette,
    select_colours,
    strategy_palette,
)
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.wire.classification import (
    DECISIVE,
    MIXTURE,
    SWITCHED,
    Classification,
    ParameterEstimate,
    StrategySwitch,
)
from cuesearch_shared.wire.headline import decisive_switch

MIN_PROBABILITY_DRAWN = 0.25  # a strategy that never gets this probable has no line
_LEAST_IN_BAND = 0.02
_SHARES_DRAWN, _LEAST_SHARE = 5, 0.01

PARAMETER_DESCRIPTIONS = {
    "phi_a": "stops at the first reason",
    "phi_w": "searches by validity",
    "gamma": "choice follows the rule",
    "order_slip": "slips in the order",
    "stop_slip": "slips in stopping",
}

_WIDTH = 820  # of the figures over trials
_RIGHT_MARGIN = 18
_ROOM_FOR_CUES = 200
_FIRST_TO_LAST_CLICK = np.array([list(bytes.fromhex(shade)) for shade in ("1b1035", "8672b5", "e0d9f0")])


def _cue_labels(person: Participant) -> list[str]:
    """From the most important down."""
    cues = person.task.cues
    labels = shorten_labels((cue.label for cue in cues.definitions), _ROOM_FOR_CUES)
    return [labels[cues.definitions[cue].label] for cue in cues.by_validity]


def _over_trials(person: Participant, up: AxisScale, *, numbered: bool = True) -> Plot:
    """All plots over trials leave room for the cues' labels, so that one reads above the other."""
    first = person.history[0].number if person.history else 1
    last = max([first + len(person.task.items) - 1, *(trial.number for trial in person.history[-1:])])
    labels = _cue_labels(person) if person.task.has_clicks else []
    margin = 26 + max(map(text_width, ["by option" if person.task.is_cell_board else "0.00", *labels]))
    width = max(_WIDTH - margin - _RIGHT_MARGIN, _WIDTH / 2)
    plot = Plot(AxisScale(first - 0.5, last + 0.5, width), up)
    if numbered:
        plot.draw_bottom_axis(plot.x.round_ticks(text_width(str(last)) + 30), "Trial")
    plot.extend_bounds([(-margin, 0), (width + _RIGHT_MARGIN, 0)])
    return plot


def strategy_over_trials_figure(
    person: Participant, history: Sequence[Classification], switch: StrategySwitch | None
) -> Drawing:
    """Draw each trial's band above the session so far, and mark the `switch`.

    `history` has a classification for each trial. In a replay the switch may lie beyond its end.
    """
    colours = strategy_palette(person.task.user_strategies)
    band, in_band = _band(person, history, colours)
    lines = _lines(history)
    plot = _over_trials(person, AxisScale(0, 1, 76))
    plot.draw_left_axis({0: "0", 0.5: "0.5", 1: "1"}, "So far", grid=True)
    plot.draw_line([(0, plot.y(DECISIVE)), (plot.width, plot.y(DECISIVE))], MUTED_COLOUR, dashes="2 3")
    for label, colour in select_colours(lines, colours).items():
        points = [(plot.x(t.number), plot.y(p)) for t, p in zip(person.trials, lines[label], strict=True)]
        plot.draw_line(points, colour, width=2)
        if len(points) == 1:
            plot.draw_dot(*points[0], colour)
    if switch:
        x = plot.x(switch.trial - 0.5)
        plot.draw_line([(x, 0), (x, plot.height)], TEXT_COLOUR, dashes="6 3")
        band.draw_line([(x, 0), (x, band.height)], TEXT_COLOUR, dashes="6 3")
        band.draw_text(x, -7, "switch", "middle")
    band.extend_bounds([(0, -14)])
    return stack_vertically(
        [draw_legend(select_colours([*in_band, *lines], colours), plot.width), band, plot], gap=2
    )


def _band(person: Participant, history: Sequence[Classification], colours: Palette) -> tuple[Plot, list[str]]:
    """Each trial's height is divided among the labels by their probabilities. Faint ones are left blank."""
    plot = _over_trials(person, AxisScale(0, 1, 44), numbered=False)
    plot.draw_left_axis({0: "", 1: ""})
    plot.draw_text(-27, plot.height / 2, "Trial", "middle", size=TITLE_SIZE, upward=True)
    answers = [result.now.probabilities if result.now else {} for result in history]
    drawn = select_colours(
        (label for now in answers for label, p in now.items() if p >= MIN_PROBABILITY_DRAWN), colours
    )
    boxes: dict[str, list[PixelBox]] = defaultdict(list)
    for trial, now in zip(person.trials, answers, strict=True):
        below = 0.0
        for label in drawn:
            if (p := now.get(label, 0.0)) >= _LEAST_IN_BAND:
                boxes[label].append(plot.box(trial.number - 0.5, trial.number + 0.5, below, below + p))
                below += p
    for label, colour in drawn.items():
        plot.draw_boxes(boxes[label], colour, tooltip=label)
    return plot, list(drawn)


def _lines(history: Sequence[Classification]) -> dict[str, list[float]]:
    """Someone who switched has a line for the switch, and none for a mixture."""
    answers = [result.strategy for result in history]
    drawn = {
        label for answer in answers for label, p in answer.probabilities.items() if p >= MIN_PROBABILITY_DRAWN
    }
    drawn |= {answer.best for answer in answers}
    lines = {label: [answer.probabilities.get(label, 0.0) for answer in answers] for label in drawn}
    if decisive_switch(history[-1]):
        lines[SWITCHED] = [result.switch.probability if result.switch else 0.0 for result in history]
        if answers[-1].verdict != MIXTURE:
            lines.pop(MIXTURE, None)
    return lines


def click_order_figure(person: Participant) -> Drawing:
    """On a cell board each cue has a line for each option, A at the top, and first openings count."""
    task, cues = person.task, person.task.cues
    lines = task.n_options if task.is_cell_board else 1
    plot = _over_trials(person, row_scale(len(cues), max(14, 4.5 * lines + 2)))
    ranked = "Cue, by validity" if cues.has_validities and len(cues) > 5 else "Cue"
    plot.draw_left_axis(dict(enumerate(_cue_labels(person))), ranked)
    row_of = {cue: row for row, cue in enumerate(cues.by_validity)}
    boxes: dict[int, list[PixelBox]] = defaultdict(list)
    for trial in person.trials:
        opened = trial.first_openings if task.is_cell_board else [(0, cue) for cue in trial.searched or ()]
        for click, (line, cue) in enumerate(opened or ()):
            top = row_of[cue] - 0.45 + 0.9 * line / lines
            boxes[click].append(plot.box(trial.number - 0.5, trial.number + 0.5, top + 0.9 / lines, top))
    shades = _click_shades(len(cues) * lines)
    for click, its in boxes.items():
        plot.draw_boxes(its, shades[click])
    for row in range(1, len(cues)) if task.is_cell_board else ():
        plot.draw_line([(0, plot.y(row - 0.5)), (plot.width, plot.y(row - 0.5))], GRID_COLOUR)
    key = _click_legend(shades)
    if task.is_cell_board:
        key.draw_text(
            key.bounds.right + 16, 5, f"In each cue, options A to {OPTIONS[lines - 1]} from the top."
        )
    return stack_vertically([key, plot], gap=4)


def search_direction_figure(person: Participant) -> Drawing:
    """Payne's index of each trial that has one, from every opening."""
    plot = _over_trials(person, AxisScale(-1, 1, 44))
    plot.draw_left_axis({-1: "by cue", 0: "0", 1: "by option"}, "Payne", grid=True)
    for trial in person.trials:
        if (index := CellTransitions.from_openings(trial.openings or ()).payne_index) is not None:
            plot.draw_dot(plot.x(trial.number), plot.y(index), TEXT_COLOUR, radius=2.5)
    plot.extend_bounds([(0, -8)])
    return plot


def _click_shades(count: int) -> list[str]:
    places = np.linspace(0, len(_FIRST_TO_LAST_CLICK) - 1, count)
    channels = [np.interp(places, range(len(channel)), channel) for channel in _FIRST_TO_LAST_CLICK.T]
    return ["#" + bytes(map(round, colour)).hex() for colour in zip(*channels, strict=True)]


def _click_legend(shades: Sequence[str]) -> Drawing:
    drawing, start, step = Drawing("shades"), 120, 110 / len(shades)
    drawing.draw_text(0, 5, "Click in the trial", size=TITLE_SIZE)
    drawing.draw_text(start - 4, 5, "1", "end")
    for click, shade in enumerate(shades):
        drawing.draw_boxes([PixelBox(start + click * step, 0, start + (click + 1) * step, 10)], shade)
    drawing.draw_text(drawing.bounds.right + 4, 5, str(len(shades)))
    return drawing


def estimates_figure(values: Mapping[str, ParameterEstimate | None]) -> Drawing:
    """Posterior means with their intervals."""
    plot = Plot(AxisScale(0, 1, 190), row_scale(len(values), 15))
    plot.draw_bottom_axis(UNIT_TICKS, "Posterior mean and 95% interval", grid=True)
    plot.draw_left_axis(dict(enumerate(map(_parameter_label, values))))
    for row, estimate in enumerate(values.values()):
        y = plot.y(row)
        if estimate is None:
            plot.draw_text(plot.width / 2, y, "this design cannot tell", "middle", colour=MUTED_COLOUR)
            continue
        plot.draw_line([(plot.x(estimate.low), y), (plot.x(estimate.high), y)], TEXT_COLOUR, width=2)
        plot.draw_dot(plot.x(estimate.mean), y, TEXT_COLOUR)
        plot.draw_text(plot.width + 10, y, f"{estimate.mean:.2f} [{estimate.low:.2f}, {estimate.high:.2f}]")
    plot.extend_bounds([(-200, 0), (plot.width + 110, 0)])
    return plot


def _parameter_label(name: str) -> str:
    short = name.removeprefix("choices_")
    return (
        f"{short}, from choices alone"
        if short != name
        else f"{PARAMETER_DESCRIPTIONS.get(name, '')} ({name})"
    )


def trial_shares_figure(used: Mapping[str, float], all_colours: Palette) -> Drawing:
    """The largest of the labels' shares."""
    largest = sorted(used, key=lambda label: -round(used[label], 9))[:_SHARES_DRAWN]
    shares = {label: used[label] for label in largest if used[label] >= _LEAST_SHARE}
    colours = {label: all_colours[label] for label in shares}
    plot = Plot(AxisScale(0, 1, 130), row_scale(_SHARES_DRAWN, 18))
    plot.draw_bottom_axis({0: "0%", 0.5: "50%", 1: "100%"}, "Share of trials", grid=True)
    plot.draw_left_axis(dict(enumerate(shorten_labels(colours, 175).values())))
    for row, (label, colour) in enumerate(colours.items()):
        plot.draw_boxes([plot.box(0, shares[label], row + 0.45, row - 0.45)], colour)
        plot.draw_text(plot.x(shares[label]) + 4, plot.y(row), f"{shares[label]:.0%}")
    plot.extend_bounds([(-182, 0), (plot.width + 35, 0)])
    return plot


def stack_under_title(title: str, figures: Sequence[Drawing]) -> Drawing:
    heading = Drawing("heading")
    heading.draw_text(
        0, 0, shorten_labels([title], _WIDTH / 2, TITLE_SIZE)[title], size=TITLE_SIZE, bold=True
    )
    return stack_vertically([heading, *figures])
