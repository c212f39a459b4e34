"""The colours that all figures share, with one for each strategy."""

import itertools
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import MIXTURE, NONE_OF_THESE, SWITCHED, UNDECIDED

type Palette = Mapping[str, str]  # the colour of each label, in the order of every legend and stack

TEXT_COLOUR, MUTED_COLOUR, GRID_COLOUR = "#1c2430", "#5b6573", "#e8eaee"
EXEMPLAR = "exemplar"

_OTHERS = {
    MIXTURE: "#009e73",
    EXEMPLAR: "#832db6",
    SWITCHED: "#7a21dd",
    UNDECIDED: "#c4c8ce",
    NONE_OF_THESE: "#777777",
}
_CANDIDATES = ["#" + bytes(rgb).hex() for rgb in itertools.product(range(0, 256, 34), repeat=3)]
# On linear RGB: normal vision, and protanopia, deuteranopia and tritanopia (Machado et al., 2009).
_VISIONS = np.array(
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ]
)
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


@lru_cache(maxsize=8)
def strategy_palette(user_strategies: tuple[Strategy, ...] = ()) -> Palette:
    """A strategy without a colour of its own gets the one that is least like all the others."""
    wishes = {
        each.label: each.colour.lower()
        for each in strategies_by_name(user_strategies).values()
        if each.label not in _OTHERS
    }
    given = dict(_OTHERS)
    for label, colour in wishes.items():
        if colour and colour not in given.values():
            given[label] = colour
    for label in wishes:
        if label not in given:
            given[label] = _most_distinct_colour(["#ffffff", *given.values()])
    return {label: given[label] for label in [*wishes, *_OTHERS]}


def select_colours(shown: Iterable[str], colours: Palette) -> dict[str, str]:
    labels = set(shown)
    return {label: colour for label, colour in colours.items() if label in labels}


def text_colour_on(colour: str) -> str:
    return TEXT_COLOUR if _cielab([colour])[0, 0, 0] > 55 else "white"


def _most_distinct_colour(taken: list[str]) -> str:
    """To whichever reader finds it hardest to tell from one of those."""
    distances = np.linalg.norm(_cielab(_CANDIDATES)[:, :, None] - _cielab(taken)[:, None], axis=-1)
    return _CANDIDATES[int(distances.min(axis=(0, 2)).argmax())]


def _cielab(colours: list[str]) -> Array:
    """Shape (vision, colour, coordinate)."""
    rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = np.clip(linear @ _VISIONS.swapaxes(1, 2), 0, 1) @ _TO_XYZ.T / _TO_XYZ.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)
