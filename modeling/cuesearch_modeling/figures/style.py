"""The colours that all figures share, with one for each strategy."""

import itertools
from collections.abc import Iterable

from cuesearch_modeling.classify import labels
from cuesearch_shared.classification import NONE_OF_THESE, SWITCHED, UNDECIDED

INK, QUIET, GRID = "#1c2430", "#5b6573", "#e8eaee"
EXEMPLAR = "exemplar"

# The labels that are met most have colours from Okabe and Ito's set for colour-blind readers. The others are
# picked to stay apart from those, and from each other, under each kind of colour blindness.
_RESERVED = {
    labels.TAKE_THE_BEST: "#0072b2",
    labels.WEIGHTED_ORDER: "#56b4e9",
    labels.WEIGHTED_ADDITIVE: "#e69f00",
    labels.MIXTURE: "#009e73",
    labels.GUESSING: "#222222",
    EXEMPLAR: "#832db6",
    SWITCHED: "#7a21dd",
    UNDECIDED: "#c4c8ce",
    NONE_OF_THESE: "#777777",
}
_FREE = "#cc79a7 #117733 #332288 #b9ac70 #663300 #eedd88 #a96b59 #997700 #004488 #555555 #0000cc"
_ALL_LABELS = dict.fromkeys([*labels.STRATEGY_LABELS, *_RESERVED])
_OTHERS = dict(
    zip([label for label in _ALL_LABELS if label not in _RESERVED], itertools.cycle(_FREE.split()))
)
COLOURS = {label: (_RESERVED | _OTHERS)[label] for label in _ALL_LABELS}


def colours_of(shown: Iterable[str]) -> dict[str, str]:
    """In the order of every legend and stack."""
    return {label: COLOURS[label] for label in sorted(set(shown), key=stacking_place)}


def stacking_place(label: str) -> int:
    return list(COLOURS).index(label)
