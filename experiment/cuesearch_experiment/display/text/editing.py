"""Text that is being typed, and the place of its caret."""

import unicodedata
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from icu4py.breakers import CharacterBreaker


class EditCommand(Enum):
    BACKSPACE = auto()
    DELETE = auto()
    LEFT = auto()
    RIGHT = auto()
    UP = auto()
    DOWN = auto()
    HOME = auto()
    END = auto()


class EditableText(NamedTuple):
    """`caret` counts the characters before it. A `selected` text gives way to whatever is typed next."""

    text: str = ""
    caret: int = 0
    selected: bool = False

    @classmethod
    def with_caret_at_end(cls, text: str, *, selected: bool = False) -> "EditableText":
        return cls(text, len(text), selected)

    def insert(self, more: str, most_characters: int) -> "EditableText":
        """Unchanged if there is no room for all of `more`, which may be a word from an input method."""
        text, caret, _ = EditableText() if self.selected else self
        before = unicodedata.normalize("NFC", text[:caret] + more)
        whole = before + text[caret:]
        return EditableText(whole, len(before)) if len(whole) <= most_characters else self

    def backspace(self) -> "EditableText":
        """By one character, so that a Thai or Hindi vowel sign can be taken off its consonant."""
        return self._without(max(0, self.caret - 1), self.caret)

    def delete(self) -> "EditableText":
        return self._without(self.caret, self.move_caret(forwards=True).caret)

    def move_caret(self, *, forwards: bool) -> "EditableText":
        stops = caret_stops(self.text)
        if forwards:
            return EditableText(self.text, next((stop for stop in stops if stop > self.caret), self.caret))
        return EditableText(self.text, max((stop for stop in stops if stop < self.caret), default=0))

    def _without(self, start: int, end: int) -> "EditableText":
        return EditableText() if self.selected else EditableText(self.text[:start] + self.text[end:], start)


def caret_stops(text: str) -> list[int]:
    """Where a caret may stand: never between a letter and its marks."""
    return list(accumulate(map(len, CharacterBreaker(text, "und")), initial=0))
