"""How wide a text is in a figure, and how to shorten labels so that they stay distinct."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from cuesearch_modeling.figures.text_direction import isolate_text

FONT = "Arial, Liberation Sans, Helvetica, sans-serif"
LABEL_SIZE, TITLE_SIZE = 11, 12  # font sizes, in pixels

_NARROW_CHARACTERS = " !'(),-./:;I[]fijlrt|"
_BROAD_CHARACTERS = "%@MWmw…"
_CONTEXT_LENGTH = 3  # characters that are kept before the first one in which two labels differ


def text_width(text: str, size: float = LABEL_SIZE) -> float:
    """Return an estimate of a text's width in pixels.

    The reader's program picks the font, so this allows for the broad DejaVu Sans of Linux.
    """
    return size * sum(map(_width_in_ems, text))


def _width_in_ems(character: str) -> float:
    category = unicodedata.category(character)
    if category in ("Mn", "Me", "Cf"):  # combining marks and invisible controls
        return 0.0
    if category == "So":  # symbols, such as emoji
        return 1.3
    if character in _BROAD_CHARACTERS or unicodedata.east_asian_width(character) in ("W", "F"):
        return 1.02
    if character in _NARROW_CHARACTERS:
        return 0.37
    if character.isupper():
        return 0.76
    return 0.635 if character.isascii() else 0.7


def shorten_labels(texts: Iterable[str], max_width: float, size: float = LABEL_SIZE) -> dict[str, str]:
    """Return a mapping from each of a user's texts to the label that a figure shows for it.

    A label that would be wider than `max_width` pixels loses its middle. Different texts always get different
    labels: those that would look alike lose their common beginning, and if that does not help, stay whole.
    Every label goes through `isolate_text`, so that right-to-left text cannot reorder what stands beside it.
    """
    labels = {text: _elide_middle(text, max_width, size) for text in texts}
    texts_by_label = defaultdict(list)
    for text, label in labels.items():
        texts_by_label[label].append(text)
    for lookalikes in texts_by_label.values():
        if len(lookalikes) > 1:
            start = max(_common_prefix_length(lookalikes) - _CONTEXT_LENGTH, 0)
            for text in lookalikes:
                labels[text] = _elide_middle("…" + text[start:], max_width, size)
    label_counts = Counter(labels.values())
    return {text: isolate_text(label if label_counts[label] == 1 else text) for text, label in labels.items()}


def shorten_title(title: str, max_width: float) -> str:
    """Return one title, shortened and isolated as by `shorten_labels`."""
    return shorten_labels([title], max_width, TITLE_SIZE)[title]


def _common_prefix_length(texts: Sequence[str]) -> int:
    for index, characters in enumerate(zip(*texts, strict=False)):
        if len(set(characters)) > 1:
            return index
    return min(map(len, texts))


def _elide_middle(text: str, max_width: float, size: float) -> str:
    """Return the text with as much of its middle replaced by "…" as it takes to fit `max_width` pixels.

    The first and the last character always stay, even if the result is then too wide.
    """
    label = text
    kept_length = min(len(text), int(max_width))  # no more characters than pixels, so a long text is quick
    while text_width(label, size) > max_width and kept_length > 2:
        kept_length -= 1
        tail_length = kept_length // 2
        label = f"{text[: kept_length - tail_length]}…{text[-tail_length:]}"
    return label
