"""How much room a text takes, and how to shorten labels so that they stay apart."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from cuesearch_modeling.figures.text_direction import isolate_text

FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
LABEL_SIZE, TITLE_SIZE = 11, 12

_NARROW, _BROAD = " !'(),-./:;I[]fijlrt|", "%@MWmw…"
_CONTEXT = 3  # characters that stay in front of the place where two labels part


def text_width(text: str, size: float = LABEL_SIZE) -> float:
    """In pixels. The reader's program picks the font, so this allows for the broad DejaVu Sans of Linux."""
    return size * sum(map(_width_in_ems, text))


def _width_in_ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0.0
    if unicodedata.category(character) == "So":
        return 1.3
    if character in _BROAD or unicodedata.east_asian_width(character) in ("W", "F"):
        return 1.02
    if character in _NARROW:
        return 0.37
    if character.isupper():
        return 0.76
    return 0.635 if character.isascii() else 0.7


def shorten_labels(texts: Iterable[str], max_width: float, size: float = LABEL_SIZE) -> dict[str, str]:
    """Return a label for each of a user's texts, isolated from what a figure puts beside it.

    Different texts get different labels, even if that takes more than `room`.
    """
    labels = {text: _elide_middle(text, max_width, size) for text in texts}
    alike = defaultdict(list)
    for text, label in labels.items():
        alike[label].append(text)
    for twins in alike.values():
        if len(twins) > 1:
            agree = [len(set(letters)) == 1 for letters in zip(*twins, strict=False)]
            start = max([*agree, False].index(False) - _CONTEXT, 0)
            labels |= {text: _elide_middle("…" + text[start:], max_width, size) for text in twins}
    uses = Counter(labels.values())
    return {text: isolate_text(label if uses[label] == 1 else text) for text, label in labels.items()}


def _elide_middle(text: str, room: float, size: float) -> str:
    label, kept = text, min(len(text), int(room))
    while text_width(label, size) > room and kept > 2:
        kept -= 1
        label = f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}"
    return label
