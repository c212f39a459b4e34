"""A session as a band: the label of each trial, as it was judged when that trial ended."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cuesearch_modeling.figures.bars import FIGURE_WIDTH
from cuesearch_modeling.figures.drawing import Drawing, PixelBox, stack_vertically
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shorten_labels, text_width
from cuesearch_modeling.figures.plot import AxisScale, Plot, draw_legend, row_scale
from cuesearch_modeling.figures.style import TEXT_COLOUR, Palette, select_colours
from cuesearch_modeling.figures.text_direction import isolate_text
from cuesearch_shared.wire.headline import TrialLabel

_ROOM_FOR_NAMES = 140


class LabelRun(NamedTuple):
    """So many trials in a row have this label."""

    label: str
    likely: bool
    trials: int


class SessionBand(NamedTuple):
    """`labels` is by trial number. `switch` is the first trial after a lasting change."""

    labels: Mapping[int, TrialLabel]
    switch_trial: int | None = None


def label_runs(labels: Iterable[TrialLabel]) -> tuple[LabelRun, ...]:
    alike = itertools.groupby(labels, key=lambda each: (each.label, each.likely))
    return tuple(LabelRun(label, likely, len(list(same))) for (label, likely), same in alike)


def bands_figure(groups: Mapping[str, Mapping[str, SessionBand]], palette: Palette) -> Drawing:
    """A row for each participant, in a panel for each group."""
    everyone = {name: band for people in groups.values() for name, band in people.items()}
    names, headings = (
        shorten_labels(everyone, _ROOM_FOR_NAMES),
        shorten_labels(groups, FIGURE_WIDTH - 150, TITLE_SIZE),
    )
    width = max(FIGURE_WIDTH - max(map(text_width, names.values())), FIGURE_WIDTH / 2)
    plots = []
    for group, people in groups.items():
        numbers = [number for band in people.values() for number in band.labels]
        plot = Plot(AxisScale(min(numbers) - 0.5, max(numbers) + 0.5, width), row_scale(len(people), 14))
        plot.draw_bottom_axis(plot.x.round_ticks(text_width(str(max(numbers))) + 30), "Trial")
        plot.draw_left_axis({row: names[name] for row, name in enumerate(people)}, "Participant")
        plot.draw_heading(headings[group])
        for row, (name, band) in enumerate(people.items()):
            _draw(plot, row, name, band, palette)
        plots.append(plot)
    drawn = (each.label for band in everyone.values() for each in band.labels.values())
    return stack_vertically([draw_legend(select_colours(drawn, palette), width), *plots])


def _draw(plot: Plot, row: int, name: str, band: SessionBand, palette: Palette) -> None:
    boxes: dict[str, list[PixelBox]] = defaultdict(list)
    # Trials without a gap between their numbers keep the same distance from their places.
    stretches = itertools.groupby(enumerate(band.labels), lambda at: (band.labels[at[1]], at[1] - at[0]))
    for (each, _), stretch in stretches:
        numbers = [number for _, number in stretch]
        half = 0.4 if each.likely else 0.15
        boxes[each.label].append(plot.box(numbers[0] - 0.5, numbers[-1] + 0.5, row + half, row - half))
    for label, its in boxes.items():
        plot.draw_boxes(its, palette[label], tooltip=f"{isolate_text(name)}: {label}")
    if band.switch_trial is not None:
        plot.draw_dot(plot.x(band.switch_trial - 0.5), plot.y(row), "white", radius=4.5)
        plot.draw_dot(plot.x(band.switch_trial - 0.5), plot.y(row), TEXT_COLOUR, radius=2.5)
