"""Text that is being typed, and the place of its caret."""

import unicodedata
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from icu4py.breakers import CharacterBreaker


class Edit(Enum):
    BACKSPACE = auto()
    DELETE = auto()
    LEFT = auto()
    RIGHT = auto()
    UP = auto()
    DOWN = auto()
    HOME = auto()
    END = auto()


class Typed(NamedTuple):
    """`caret` counts the characters before it. A `selected` text gives way to whatever is typed next."""

    text: str = ""
    caret: int = 0
    selected: bool = False

    @classmethod
    def of(cls, text: str, *, selected: bool = False) -> "Typed":
        return cls(text, len(text), selected)

    def written(self, more: str, most_characters: int) -> "Typed":
        """Unchanged if there is no room for all of `more`, which may be a word from an input method."""
        text, caret, _ = Typed() if self.selected else self
        before = unicodedata.normalize("NFC", text[:caret] + more)
        whole = before + text[caret:]
        return Typed(whole, len(before)) if len(whole) <= most_characters else self

    def backspaced(self) -> "Typed":
        """By one character, so that a Thai or Hindi vowel sign can be taken off its consonant."""
        return self._without(max(0, self.caret - 1), self.caret)

    def deleted(self) -> "Typed":
        return self._without(self.caret, self.stepped(forwards=True).caret)

    def stepped(self, *, forwards: bool) -> "Typed":
        stops = letter_stops(self.text)
        if forwards:
            return Typed(self.text, next((stop for stop in stops if stop > self.caret), self.caret))
        return Typed(self.text, max((stop for stop in stops if stop < self.caret), default=0))

    def _without(self, start: int, end: int) -> "Typed":
        return Typed() if self.selected else Typed(self.text[:start] + self.text[end:], start)


def letter_stops(text: str) -> list[int]:
    """Where a caret may stand: never between a letter and its marks."""
    return list(accumulate(map(len, CharacterBreaker(text, "und")), initial=0))
