"""The fonts that can show a protocol's text, and measuring and wrapping text in them.

Sizes, widths and heights are in pixels.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from fontTools.unicodedata import script as script_of
from icu4py.breakers import CharacterBreaker, LineBreaker

from cuesearch_experiment.display.text import direction, protocol_words, system_fonts
from cuesearch_experiment.display.text.editing import caret_stops
from cuesearch_experiment.display.text.shaping import ShapedLine, TextRun, shape_line
from cuesearch_experiment.display.text.system_fonts import FontFace
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.schema import Protocol

LINE_HEIGHT = 1.36  # of the font size; Noto Sans's own
LETTER_HEIGHT = 1.25  # from the top of Ä to the foot of g
_MIN_FONT_SIZE = 6
_SCRIPTLESS = {"Zyyy", "Zinh", "Zzzz"}  # digits, punctuation and accents, which go with their neighbours
_MINUS_SIGN = re.compile(r"(?<!\w)[−-](?=\d)")
_JAPANESE_KANA = re.compile("[\u3040-\u30ff]")
_CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # but not the newline
# The soft hyphen, the variation selectors and the byte order mark.
_DROPPED_CHARACTER = re.compile("[\xad\ufe00-\ufe0f\ufeff]")


class _FontFamily(NamedTuple):
    """A family's two faces. `missing` has the characters, of those seen so far, that either one lacks."""

    regular: FontFace
    bold: FontFace
    missing: set[str]


class Typeface:
    """The protocol's font or else Noto Sans, and for other scripts whichever installed fonts have them.

    Every character of `text` must be in some font. One that is typed later and is in none shows as a box.

    Attributes:
        right_to_left: whether the protocol's language runs from the right.
        shaped_line, fitting_size: `_shape_line` and `_largest_fitting_size`, each with a cache.
    """

    def __init__(self, text: str, family: str = "", *, right_to_left: bool = False) -> None:
        self.right_to_left = right_to_left
        self._seen_characters: set[str] = set()
        self._families = [_FontFamily(*system_fonts.find_family(family), set())]
        if missing := self._add_fonts_for(_clean(text)):
            raise CuesearchError(
                f"No font on this machine can show {quoted(''.join(sorted(missing)))} from the protocol. "
                "Install a font that has these characters, such as one of the Noto family."
            )
        self.shaped_line = lru_cache(20_000)(self._shape_line)
        self.fitting_size = lru_cache(20_000)(self._largest_fitting_size)

    @classmethod
    def for_protocol(cls, protocol: Protocol) -> "Typeface":
        """Return the typeface for all of a protocol's screens."""
        right_to_left = protocol_words.language_is_right_to_left(protocol)
        return cls(
            protocol_words.displayable_text(protocol), protocol.board.font, right_to_left=right_to_left
        )

    def is_right_to_left(self, line: str) -> bool:
        return direction.is_right_to_left(line, language_is_right_to_left=self.right_to_left)

    def width(self, line: str, size: int, bold: bool) -> float:
        return self.shaped_line(line, bold).width_ems * size

    def wrap(self, text: str, size: int, width: float, bold: bool = False) -> list[str]:
        """Return a text as lines no wider than `width`, ready to be painted."""
        lines: list[str] = []
        for paragraph in _clean(text).strip("\n").split("\n"):
            right_to_left = self.is_right_to_left(paragraph)
            for line in self.break_paragraph(paragraph, size, width, bold):
                lines.append(self._with_direction(line.rstrip(), right_to_left))
        return lines

    def break_paragraph(self, paragraph: str, size: int, width: float, bold: bool) -> list[str]:
        """Return lines which, put together, are the paragraph. A word too wide for any line is cut."""
        lines = [""]
        line_width = 0.0
        for word in _split_at_line_breaks(paragraph):
            word_fits = self.width(word.rstrip(), size, bold) <= width
            parts = [word] if word_fits else CharacterBreaker(word, "und")  # the word, or else its letters
            for part in parts:
                if lines[-1] and line_width + self.width(part.rstrip(), size, bold) > width:
                    lines.append("")
                    line_width = 0.0
                lines[-1] += part
                line_width += self.width(part, size, bold)
        return lines

    def fits(self, text: str, size: int, width: float, height: float, bold: bool) -> bool:
        """Return whether the text fits a rectangle with no word cut in two."""
        words = _split_at_line_breaks(_clean(text).replace("\n", " "))
        if any(self.width(word.rstrip(), size, bold) > width for word in words):
            return False
        line_count = len(self.wrap(text, size, width, bold))
        return ((line_count - 1) * LINE_HEIGHT + LETTER_HEIGHT) * size <= height

    def _largest_fitting_size(self, text: str, size: int, width: float, height: float, bold: bool) -> int:
        """Return the largest font size, up to `size`, at which the text fits."""
        while size > _MIN_FONT_SIZE and not self.fits(text, size, width, height, bold):
            size -= 1
        return size

    def _with_direction(self, line: str, right_to_left: bool) -> str:
        """Return a wrapped line with its paragraph's direction, even if it got only the foreign words."""
        if not line or self.is_right_to_left(line) == right_to_left:
            return line
        return direction.direction_mark(right_to_left) + line

    def _add_fonts_for(self, text: str) -> frozenset[str]:
        """Find fonts for the characters that are new, and return those that no font has."""
        new_characters = frozenset(filter(_needs_glyph, set(text) - self._seen_characters))
        if not new_characters:
            return frozenset()
        self._seen_characters |= new_characters
        for family in self._families:
            for face in (family.regular, family.bold):
                family.missing.update(face.missing_characters(new_characters))
        missing = new_characters.intersection(*(family.missing for family in self._families))
        # Chinese and Japanese share characters but draw them differently.
        preferred_suffix = " JP" if _JAPANESE_KANA.search(text) else " SC"
        while missing:
            faces = system_fonts.find_fallback(missing, preferred_suffix)
            if faces is None:
                break
            fallback = _FontFamily(*faces, set())
            for face in faces:
                fallback.missing.update(face.missing_characters(frozenset(self._seen_characters)))
            self._families.append(fallback)
            missing &= fallback.missing
        return missing

    def _shape_line(self, text: str, bold: bool) -> ShapedLine:
        """Return one line of text as glyphs with their positions."""
        self._add_fonts_for(text)
        return shape_line(text, self._split_into_runs(text, bold))

    def _split_into_runs(self, text: str, bold: bool) -> list[TextRun]:
        """Return a line's runs, from the left of the screen to the right."""
        # A letter is a character with its marks, which need the same font.
        spans = list(pairwise(caret_stops(text)))
        letters = [text[start:end] for start, end in spans]
        scripts = _letter_scripts(text, letters)
        right_to_left = self.is_right_to_left(text)
        # A minus sign counts as a letter from the left, or it would stand to the right of its number.
        text_to_order = _MINUS_SIGN.sub("x", text) if right_to_left else text
        letters_to_order = [text_to_order[start:end] for start, end in spans]

        runs: list[TextRun] = []
        for index, is_from_right in direction.display_order(letters_to_order, right_to_left):
            run = TextRun(*spans[index], self._face_for(letters[index], bold), scripts[index], is_from_right)
            if runs and runs[-1].is_continued_by(run):
                left_run = runs.pop()
                run = run._replace(start=min(left_run.start, run.start), end=max(left_run.end, run.end))
            runs.append(run)
        return runs

    def _face_for(self, letter: str, bold: bool) -> FontFace:
        """Return a face of the first family that has the most of a letter's characters."""
        family = min(self._families, key=lambda family: len(family.missing.intersection(letter)))
        return family.bold if bold else family.regular


def _letter_scripts(text: str, letters: list[str]) -> list[str]:
    """Return each letter's script. One that has none takes the script before it, or else the text's first."""
    script = next((name for name in map(script_of, text) if name not in _SCRIPTLESS), "Latn")
    scripts = []
    for letter in letters:
        if script_of(letter[0]) not in _SCRIPTLESS:
            script = script_of(letter[0])
        scripts.append(script)
    return scripts


@lru_cache(2_000)
def _split_at_line_breaks(paragraph: str) -> tuple[str, ...]:
    """Return the words between which a line may break, each with the spaces after it.

    Thai has no spaces between words, so this takes ICU's dictionaries.
    """
    return tuple(LineBreaker(paragraph, "und"))


def _clean(text: str) -> str:
    """Return the text without control characters, and with accents joined to their letters.

    macOS may have saved the accents apart.
    """
    text = "\n".join(unicodedata.normalize("NFC", text).splitlines())
    return _CONTROL_CHARACTER.sub(" ", _DROPPED_CHARACTER.sub("", text))


def _needs_glyph(character: str) -> bool:
    """Return whether a character is drawn, as newlines and formatting characters are not."""
    return character != "\n" and unicodedata.category(character) != "Cf"
