"""Text that is being typed, with its caret, and the edits that keys make to it."""

import unicodedata
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from icu4py.breakers import CharacterBreaker


class EditCommand(Enum):
    """A key that erases text or moves the caret."""

    BACKSPACE = auto()
    DELETE = auto()
    LEFT = auto()
    RIGHT = auto()
    UP = auto()
    DOWN = auto()
    HOME = auto()
    END = auto()


class EditableText(NamedTuple):
    """Typed text with a caret. It never changes: each edit returns the new state.

    Attributes:
        caret: the number of characters before the caret.
        selected: whether the whole text is selected, and so gives way to whatever is typed next.
    """

    text: str = ""
    caret: int = 0
    selected: bool = False

    @classmethod
    def with_caret_at_end(cls, text: str, *, selected: bool = False) -> "EditableText":
        return cls(text, len(text), selected)

    def insert(self, addition: str, max_characters: int) -> "EditableText":
        """Return the text with an addition at the caret, or unchanged if there is no room for all of it.

        The addition may be a whole word from an input method.
        """
        kept = EditableText() if self.selected else self
        before_caret = unicodedata.normalize("NFC", kept.text[: kept.caret] + addition)
        text = before_caret + kept.text[kept.caret :]
        return EditableText(text, len(before_caret)) if len(text) <= max_characters else self

    def backspace(self) -> "EditableText":
        """Return the text without the one character before the caret.

        So a Thai or Hindi vowel sign can be taken off its consonant.
        """
        return self._erase(max(0, self.caret - 1), self.caret)

    def delete(self) -> "EditableText":
        """Return the text without the letter after the caret and that letter's marks."""
        return self._erase(self.caret, self.move_caret(forwards=True).caret)

    def move_caret(self, *, forwards: bool) -> "EditableText":
        """Return the text with the caret one letter on or back, in the order of reading."""
        stops = caret_stops(self.text)
        if forwards:
            caret = min((stop for stop in stops if stop > self.caret), default=self.caret)
        else:
            caret = max((stop for stop in stops if stop < self.caret), default=0)
        return EditableText(self.text, caret)

    def _erase(self, start: int, end: int) -> "EditableText":
        """Return the text without the characters from `start` up to `end`. Selected text is erased whole."""
        if self.selected:
            return EditableText()
        return EditableText(self.text[:start] + self.text[end:], start)


def caret_stops(text: str) -> list[int]:
    """Return the indexes at which a caret may stand, which is never between a letter and its marks."""
    return list(accumulate(map(len, CharacterBreaker(text, "und")), initial=0))
