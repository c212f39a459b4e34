"""A session as a band: the label of each trial, as it was judged when that trial ended."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cuesearch_modeling.figures.bars import WIDTH
from cuesearch_modeling.figures.drawing import Box, Drawing, column
from cuesearch_modeling.figures.lettering import TITLE_SIZE, shortened, text_width
from cuesearch_modeling.figures.plot import Plot, Scale, legend, rows
from cuesearch_modeling.figures.style import INK, Palette, colours_of
from cuesearch_modeling.figures.text_direction import isolated
from cuesearch_shared.wire.headline import TrialLabel

_ROOM_FOR_NAMES = 140


class Run(NamedTuple):
    """So many trials in a row have this label."""

    label: str
    likely: bool
    trials: int


class Band(NamedTuple):
    """`labels` is by trial number. `switch` is the first trial after a lasting change."""

    labels: Mapping[int, TrialLabel]
    switch: int | None = None


def runs(labels: Iterable[TrialLabel]) -> tuple[Run, ...]:
    alike = itertools.groupby(labels, key=lambda each: (each.label, each.likely))
    return tuple(Run(label, likely, len(list(same))) for (label, likely), same in alike)


def bands(groups: Mapping[str, Mapping[str, Band]], palette: Palette) -> Drawing:
    """A row for each participant, in a panel for each group."""
    everyone = {name: band for people in groups.values() for name, band in people.items()}
    names, headings = shortened(everyone, _ROOM_FOR_NAMES), shortened(groups, WIDTH - 150, TITLE_SIZE)
    width = max(WIDTH - max(map(text_width, names.values())), WIDTH / 2)
    plots = []
    for group, people in groups.items():
        numbers = [number for band in people.values() for number in band.labels]
        plot = Plot(Scale(min(numbers) - 0.5, max(numbers) + 0.5, width), rows(len(people), 14))
        plot.bottom_axis(plot.x.round_ticks(text_width(str(max(numbers))) + 30), "Trial")
        plot.left_axis({row: names[name] for row, name in enumerate(people)}, "Participant")
        plot.heading(headings[group])
        for row, (name, band) in enumerate(people.items()):
            _draw(plot, row, name, band, palette)
        plots.append(plot)
    drawn = (each.label for band in everyone.values() for each in band.labels.values())
    return column([legend(colours_of(drawn, palette), width), *plots])


def _draw(plot: Plot, row: int, name: str, band: Band, palette: Palette) -> None:
    boxes: dict[str, list[Box]] = defaultdict(list)
    # Trials without a gap between their numbers keep the same distance from their places.
    stretches = itertools.groupby(enumerate(band.labels), lambda at: (band.labels[at[1]], at[1] - at[0]))
    for (each, _), stretch in stretches:
        numbers = [number for _, number in stretch]
        half = 0.4 if each.likely else 0.15
        boxes[each.label].append(plot.box(numbers[0] - 0.5, numbers[-1] + 0.5, row + half, row - half))
    for label, its in boxes.items():
        plot.boxes(its, palette[label], hint=f"{isolated(name)}: {label}")
    if band.switch is not None:
        plot.dot(plot.x(band.switch - 0.5), plot.y(row), "white", radius=4.5)
        plot.dot(plot.x(band.switch - 0.5), plot.y(row), INK, radius=2.5)
