"""The fonts that can show a protocol's text, and measuring and wrapping text in them."""

import re
import string
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from fontTools.unicodedata import script as script_of
from icu4py.breakers import CharacterBreaker, LineBreaker
from msgspec.structs import astuple

from cuesearch_experiment.display.text import direction, system_fonts
from cuesearch_experiment.display.text.shaping import ShapedLine, TextRun, shape_line
from cuesearch_experiment.display.text.system_fonts import FontFace
from cuesearch_experiment.display.widgets import Widget
from cuesearch_experiment.task.questionnaire import questionnaire_page
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.questionnaire import ScheduledQuestion
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.protocol.standard_texts import standard_texts
from cuesearch_shared.protocol.texts import Texts

LINE_HEIGHT = 1.36  # of the font size; Noto Sans's own
LETTER_HEIGHT = 1.25  # from the top of Ä to the foot of g
_SMALLEST_PIXELS = 6
_SCRIPTLESS = {"Zyyy", "Zinh", "Zzzz"}  # digits, punctuation and accents, which go with their neighbours
_MINUS = re.compile(r"(?<!\w)[−-](?=\d)")


class _Font(NamedTuple):
    regular: FontFace
    bold: FontFace
    lacking: set[str]  # of the characters met so far


class Typeface:
    """The protocol's font or else Noto Sans, and for other scripts whichever installed fonts have them.

    Every character of `text` must be in some font. One that is typed later and is in none shows as a box.
    """

    def __init__(self, text: str, family: str = "", *, right_to_left: bool = False) -> None:
        self.right_to_left = right_to_left  # the protocol's language
        self._met: set[str] = set()
        self._fonts = [_Font(*system_fonts.find_family(family), set())]
        if missing := self._meet(_cleaned(text)):
            raise CuesearchError(
                f"No font on this machine can show {quoted(''.join(sorted(missing)))} from the protocol. "
                "Install a font that has these characters, such as one of the Noto family."
            )
        self.shaped_line = lru_cache(20_000)(self._line)
        self.fitting_size = lru_cache(20_000)(self._fitting_size)

    @classmethod
    def for_protocol(cls, protocol: Protocol) -> "Typeface":
        standard = {*_words(standard_texts(protocol)), *_words(Texts())}
        texts = list(_words(protocol.text))
        own = [words for words in texts if words not in standard]
        own += [words for cue in protocol.cues for words in (cue.label, cue.label_0, cue.label_1, cue.unit)]
        own += [
            words for cue in protocol.cues for at, words in enumerate(cue.levels) if not cue.value_picture(at)
        ]
        own += [words for question in protocol.questions for words in (question.text, *question.answers)]
        for asked in protocol.questionnaire:
            page = questionnaire_page(ScheduledQuestion(asked.name, asked), protocol.text)
            own += [page.text, *page.choices, *page.scale_labels]
        own += [protocol.pay.currency] if protocol.pay else []
        own += [block.introduction for block in protocol.blocks]
        items = [item for block in protocol.blocks for item in block.items if protocol.board.show_names]
        names = [" ".join(item.names) for item in items]
        return cls(
            " ".join([*texts, *protocol.text.strategies.values(), *own, *names, string.printable, "−…"]),
            protocol.board.font,
            right_to_left=direction.mostly_right_to_left(re.sub(r"\{\w+\}", "", " ".join(own))),
        )

    def is_right_to_left(self, line: str) -> bool:
        return direction.is_right_to_left(line, language=self.right_to_left)

    def width(self, line: str, size: int, bold: bool) -> float:
        return self.shaped_line(line, bold).width_ems * size

    def wrap(self, text: str, size: int, width: float, bold: bool = False) -> list[str]:
        lines: list[str] = []
        for paragraph in _cleaned(text).strip("\n").split("\n"):
            right_to_left = self.is_right_to_left(paragraph)
            for line in self.break_paragraph(paragraph, size, width, bold):
                lines.append(self._directed(line.rstrip(), right_to_left))
        return lines

    def break_paragraph(self, paragraph: str, size: int, width: float, bold: bool) -> list[str]:
        """Into lines which, put together, are the paragraph."""
        lines, used = [""], 0.0
        for word in _unbreakable(paragraph):
            fits = self.width(word.rstrip(), size, bold) <= width
            for part in [word] if fits else CharacterBreaker(word, "und"):
                if lines[-1] and used + self.width(part.rstrip(), size, bold) > width:
                    lines.append("")
                    used = 0.0
                lines[-1] += part
                used += self.width(part, size, bold)
        return lines

    def fits(self, text: str, size: int, width: float, height: float, bold: bool) -> bool:
        """Whether the text fits the box with no word cut in two."""
        words = _unbreakable(_cleaned(text).replace("\n", " "))
        if any(self.width(word.rstrip(), size, bold) > width for word in words):
            return False
        return ((len(self.wrap(text, size, width, bold)) - 1) * LINE_HEIGHT + LETTER_HEIGHT) * size <= height

    def in_one_size(self, pieces: list[Widget]) -> list[Widget]:
        """So that no cue or option looks more important than another."""
        size = pieces[0].font_size
        for piece in pieces:
            size = self.fitting_size(piece.text, size, *piece.text_area, piece.style.bold)
        return [piece._replace(font_size=size) for piece in pieces]

    def _fitting_size(self, text: str, size: int, width: float, height: float, bold: bool) -> int:
        """The largest size up to `size` at which the text fits."""
        while size > _SMALLEST_PIXELS and not self.fits(text, size, width, height, bold):
            size -= 1
        return size

    def _directed(self, line: str, right_to_left: bool) -> str:
        """A line keeps its paragraph's direction, even if it got only the foreign words."""
        if not line or self.is_right_to_left(line) == right_to_left:
            return line
        return (direction.RIGHT_TO_LEFT_MARK if right_to_left else direction.LEFT_TO_RIGHT_MARK) + line

    def _meet(self, text: str) -> frozenset[str]:
        """Find fonts for the characters that are new, and return those that no font has."""
        new = frozenset(filter(_is_drawn, set(text) - self._met))
        if not new:
            return new
        self._met |= new
        for font in self._fonts:
            font.lacking.update(font.regular.missing_characters(new), font.bold.missing_characters(new))
        missing = new.intersection(*(font.lacking for font in self._fonts))
        # Chinese and Japanese share characters but draw them differently.
        region = " JP" if re.search("[\u3040-\u30ff]", text) else " SC"
        while missing and (found := system_fonts.find_fallback(missing, region)):
            lacking = {
                character for face in found for character in face.missing_characters(frozenset(self._met))
            }
            self._fonts.append(_Font(*found, lacking))
            missing &= lacking
        return missing

    def _line(self, text: str, bold: bool) -> ShapedLine:
        self._meet(text)
        right_to_left = self.is_right_to_left(text)
        # A minus sign counts as a letter from the left, or it would stand to the right of its number.
        levels = direction.levels(_MINUS.sub("x", text) if right_to_left else text, right_to_left)
        script = next((name for name in map(script_of, text) if name not in _SCRIPTLESS), "Latn")
        runs: list[TextRun] = []
        start = 0
        for letter in CharacterBreaker(text, "und"):  # each with its marks, which need the same font
            font = min(self._fonts, key=lambda font: len(font.lacking.intersection(letter)))
            script = script if script_of(letter[0]) in _SCRIPTLESS else script_of(letter[0])
            run = TextRun(
                start, start + len(letter), font.bold if bold else font.regular, script, levels[start]
            )
            if runs and (runs[-1].face, runs[-1].script, runs[-1].level) == (run.face, run.script, run.level):
                run = run._replace(start=runs.pop().start)
            runs.append(run)
            start = run.end
        return shape_line(text, runs)


def _words(texts: Texts) -> Iterator[str]:
    yield from (value for value in astuple(texts) if isinstance(value, str))
    yield from texts.instructions
    yield from texts.debriefing


@lru_cache(2_000)
def _unbreakable(paragraph: str) -> tuple[str, ...]:
    """Each with the spaces after it. Thai has no spaces between words, so this takes ICU's dictionaries."""
    return tuple(LineBreaker(paragraph, "und"))


def _cleaned(text: str) -> str:
    """Accents joined to their letters, as macOS may not have saved them, and no control characters."""
    text = "\n".join(unicodedata.normalize("NFC", text).splitlines())
    return re.sub("[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", re.sub("[\xad\ufe00-\ufe0f\ufeff]", "", text))


def _is_drawn(character: str) -> bool:
    return character != "\n" and unicodedata.category(character) != "Cf"
