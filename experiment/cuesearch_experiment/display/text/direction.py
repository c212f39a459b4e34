"""Which way text runs: Hebrew and Arabic from the right, and the numbers and Latin words in them not."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bidi import get_display

# These are invisible. At the start of a line, one of them settles its direction.
_LEFT_TO_RIGHT_MARK = "\u200e"
_RIGHT_TO_LEFT_MARK = "\u200f"

# Unicode's tag characters are invisible twins of the ASCII characters, this far above them.
_TAG_OFFSET = 0xE0000
_TAG_CHARACTER = re.compile("[\U000e0020-\U000e007f]")
# A label such as "[12]", which reordering may have reversed into "]21[".
_LABEL = re.compile(r"\[(?P<forwards>\d+)\]|\](?P<backwards>\d+)\[")


class OrderedLetter(NamedTuple):
    """A letter's index in the order of reading, and whether it is in a stretch that runs from the right."""

    reading_index: int
    right_to_left: bool


def direction_mark(right_to_left: bool) -> str:
    """Return the invisible character that gives a line this direction when it stands at its start."""
    return _RIGHT_TO_LEFT_MARK if right_to_left else _LEFT_TO_RIGHT_MARK


def mostly_right_to_left(text: str) -> bool:
    """Return whether most of the text's letters run from the right."""
    from_left, from_right = _count_letters(text)
    return from_right > from_left


def starts_right_to_left(text: str) -> bool:
    """Return whether the text's first letter runs from the right."""
    for character in text:
        bidi_class = unicodedata.bidirectional(character)
        if bidi_class in ("L", "R", "AL"):
            return bidi_class != "L"
    return False


def is_right_to_left(line: str, *, language_is_right_to_left: bool) -> bool:
    """Return whether a line as a whole runs from the right.

    A line with letters of both directions follows the protocol's language, whichever letter comes first.
    """
    if line.startswith((_LEFT_TO_RIGHT_MARK, _RIGHT_TO_LEFT_MARK)):
        return line.startswith(_RIGHT_TO_LEFT_MARK)
    from_left, from_right = _count_letters(line)
    return from_right > 0 and (language_is_right_to_left or from_left == 0)


def display_order(letters: Sequence[str], right_to_left: bool) -> list[OrderedLetter]:
    """Return a line's letters from the left of the screen to the right, by Unicode's bidirectional algorithm.

    Each of `letters` is a character with its marks. `right_to_left` is the direction of the whole line.

    python-bidi returns the reordered text, but does not say where each character came from. So each letter is
    followed by a label with its index, written in tag characters. The algorithm ignores those, and keeps
    them with the character before them (Unicode Standard Annex 9, section 5.2). The labels come back in
    the order of the screen, and reversed wherever the text runs from the right.
    """
    _, from_right = _count_letters("".join(letters))
    if not right_to_left and from_right == 0:
        return [OrderedLetter(index, False) for index in range(len(letters))]

    labelled = "".join(
        _TAG_CHARACTER.sub("", letter) + _to_tags(f"[{index}]") for index, letter in enumerate(letters)
    )
    # Without a mark at the end, the last label would count as trailing space and take the line's direction.
    reordered = get_display(labelled + direction_mark(right_to_left), base_dir="R" if right_to_left else "L")
    order = []
    for label in _LABEL.finditer(_from_tags(str(reordered))):
        if label["forwards"]:
            order.append(OrderedLetter(int(label["forwards"]), False))
        else:
            order.append(OrderedLetter(int(label["backwards"][::-1]), True))
    return order


def _to_tags(ascii_text: str) -> str:
    return "".join(chr(_TAG_OFFSET + ord(character)) for character in ascii_text)


def _from_tags(text: str) -> str:
    """Return the tag characters in a text as ASCII, and nothing else of it."""
    return "".join(chr(ord(tag) - _TAG_OFFSET) for tag in _TAG_CHARACTER.findall(text))


def _count_letters(text: str) -> tuple[int, int]:
    """Return how many letters run from the left, and how many from the right."""
    bidi_classes = Counter(map(unicodedata.bidirectional, text))
    return bidi_classes["L"], bidi_classes["R"] + bidi_classes["AL"]
