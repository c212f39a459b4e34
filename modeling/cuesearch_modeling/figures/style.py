"""The colours that all figures share, with one for each strategy."""

from collections.abc import Iterable

from cuesearch_shared.classification import MIXTURE, NONE_OF_THESE, SWITCHED, UNDECIDED
from cuesearch_shared.strategies import built_in

INK, QUIET, GRID = "#1c2430", "#5b6573", "#e8eaee"
EXEMPLAR = "exemplar"

_OTHERS = {
    MIXTURE: "#009e73",
    EXEMPLAR: "#832db6",
    SWITCHED: "#7a21dd",
    UNDECIDED: "#c4c8ce",
    NONE_OF_THESE: "#777777",
}
COLOURS = {each.label: each.colour for each in built_in.STRATEGIES.values() if each.colour} | _OTHERS


def colours_of(shown: Iterable[str]) -> dict[str, str]:
    """In the order of every legend and stack."""
    return {label: COLOURS[label] for label in sorted(set(shown), key=stacking_place)}


def stacking_place(label: str) -> int:
    return list(COLOURS).index(label)
