"""Which way text runs: Hebrew and Arabic from the right, and the numbers and Latin words in them not."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, groupby

from bidi import get_display

# Invisible. At the start of a line, one of them settles its direction.
LEFT_TO_RIGHT_MARK, RIGHT_TO_LEFT_MARK = "\u200e", "\u200f"


def mostly_right_to_left(text: str) -> bool:
    from_left, from_right = _letters(text)
    return from_right > from_left


def starts_right_to_left(text: str) -> bool:
    kinds = map(unicodedata.bidirectional, text)
    return next((kind != "L" for kind in kinds if kind in ("L", "R", "AL")), False)


def is_right_to_left(line: str, *, language: bool) -> bool:
    """A line with letters of both directions follows the protocol's `language`, whichever comes first."""
    if line.startswith((LEFT_TO_RIGHT_MARK, RIGHT_TO_LEFT_MARK)):
        return line.startswith(RIGHT_TO_LEFT_MARK)
    from_left, from_right = _letters(line)
    return from_right > 0 and (language or not from_left)


def levels(line: str, right_to_left: bool) -> list[int]:
    """Each character's level in Unicode's bidirectional algorithm. Odd levels run from the right."""
    if not right_to_left and not _letters(line)[1]:
        return [0] * len(line)
    # python-bidi gives the levels only as a listing, with one for each byte of UTF-8.
    listing = str(get_display(line, base_dir="R" if right_to_left else "L", debug=True))
    by_byte = re.findall(r"Level\(\s*(\d+)", listing.rpartition("levels:")[2])
    starts = accumulate((len(character.encode()) for character in line[:-1]), initial=0)
    return [int(by_byte[start]) for start in starts] if line else []


def left_to_right(run_levels: Sequence[int]) -> list[int]:
    """The places of a line's runs, in the order in which they stand on the screen (the algorithm's L2)."""
    order = list(range(len(run_levels)))
    for level in range(max(run_levels, default=0), 0, -1):
        stretches = groupby(order, lambda place: run_levels[place] >= level)  # noqa: B023  (used at once)
        order = [place for turned, places in stretches for place in list(places)[:: -1 if turned else 1]]
    return order


def _letters(text: str) -> tuple[int, int]:
    """How many run from the left, and how many from the right."""
    kinds = Counter(map(unicodedata.bidirectional, text))
    return kinds["L"], kinds["R"] + kinds["AL"]
