"""Where the parts of the board go, for any number of options, in columns or in rows.

The board is a table. One axis has a track for the headings, one for each cue, and one for the choice buttons.
The other has a track for the cues' labels, one for each fact about a cue, and one for each option.
"""

from collections.abc import Mapping
from typing import NamedTuple

from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.layout import board_words
from cuesearch_experiment.display.text.typeface import LETTER_HEIGHT, Typeface
from cuesearch_experiment.display.widgets import Rect
from cuesearch_shared.protocol.schema import OpeningMode, OptionsIn, Protocol, Reveal
from cuesearch_shared.protocol.standard_texts import has_costs

# In units: each fact's width as a column, and its height as a row.
_FACT_WIDTHS = {"validity": 88, "discrimination": 120, "weight": 88, "cost": 96, "reveal": 108}
_FACT_HEIGHTS = {"validity": 30, "discrimination": 30, "weight": 30, "cost": 30, "reveal": 48}
_WIDEST = 1320

type Key = str | int  # "head", "choice" or a cue's index; "label", a fact or an option's letter


class _Track(NamedTuple):
    start: float
    length: float


class BoardGrid:
    """The geometry, which holds for a whole session. `cues` are indexes, in the order of the screen."""

    def __init__(
        self, protocol: Protocol, cues: list[int], size: tuple[int, int], typeface: Typeface
    ) -> None:
        self._protocol, self._cues, self._size, self._typeface = protocol, cues, size, typeface
        self.facts = _facts(protocol)
        self.in_columns = protocol.board.options_in is OptionsIn.COLUMNS
        self.cue_pictures = any(cue.picture for cue in protocol.cues)
        self.option_pictures = any(any(item.pictures) for block in protocol.blocks for item in block.items)
        self.u = u = widgets.unit_pixels(size)
        # With many rows, everything around them gives up some of its height.
        rows = len(cues) if self.in_columns else protocol.option_count + 2 * len(self.facts)
        self.v = v = u * (1.0 if rows <= 14 else 0.72 if rows <= 24 else 0.64)
        self._room = min(size[0] - 48 * u, _WIDEST * u)

        widths = self._widths_in_columns() if self.in_columns else self._widths_in_rows()
        widths = {key: int(width) for key, width in widths.items()}  # so that like boxes are of one size
        width = sum(widths.values())
        left = (size[0] - width) // 2
        self._across = _tracks(widths, left)
        # Messages go beside the choice buttons or, where that corner is missing or small, beneath the table.
        corner = self._across["A"].start - left if self.in_columns else 0.0
        strip = 0.0 if corner >= 250 * u else 52 * v
        foot = 88 * v if board_words.reminder(protocol) or protocol.board.confidence_levels else 0.0
        free = size[1] - 124 * v - strip - foot
        heights = self._heights_in_columns(free) if self.in_columns else self._heights_in_rows(free)
        top = round(102 * v + 0.4 * (free - sum(heights.values())))
        self._down = _tracks(heights, top)
        bottom = top + sum(heights.values())

        self.question = Rect.rounded(left, top - 58 * v, width, 56 * v)
        self.message = Rect.rounded(left, bottom - 64 * v, corner, 64 * v)
        if strip:
            self.message = Rect.rounded(left, bottom + 4 * v, width, strip - 4 * v)
        self.foot = Rect.rounded(left, bottom + strip + 12 * v, width, foot)
        row = int(heights[cues[0] if self.in_columns else "A"])
        column = int(widths["A" if self.in_columns else cues[0]])
        thickness = min(row, column, int(60 * u))
        self._gap = max(1, round(thickness / 22))
        self.margin = thickness // 12 if thickness > 20 else 0
        self.font = int(
            min(19 * u, max(13 * u, column / 5), (row - self._gap - 2 * self.margin) / LETTER_HEIGHT)
        )
        tracks: list[Key] = ["head", *cues, "choice"]
        self._boxes = {
            (part, cue): self._box(part, cue)
            for part in ["label", *self.facts, *protocol.sides]
            for cue in tracks
        }

    def box(self, part: str, cue: Key) -> Rect:
        """`part` is "label", a fact or an option's letter; `cue` is "head", a cue's index or "choice"."""
        return self._boxes[part, cue]

    def label(self, cue: int) -> tuple[Rect | None, Rect]:
        """The place of a cue's picture, if any cue has one, and of its words."""
        box = self.box("label", cue)
        return self._split(box, beside=self.in_columns) if self.cue_pictures else (None, box)

    def heading(self, side: str) -> tuple[Rect | None, Rect]:
        box = self.box(side, "head")
        return self._split(box, beside=not self.in_columns) if self.option_pictures else (None, box)

    def _split(self, box: Rect, *, beside: bool) -> tuple[Rect, Rect]:
        left, top, width, height = box
        if beside:
            cut = min(round(1.3 * height), width // 2)
            return Rect(left, top, cut, height), Rect(left + cut, top, width - cut, height)
        cut = max(1, height - round(42 * self.v))
        return Rect(left, top, width, cut), Rect(left, top + cut, width, height - cut)

    def _box(self, part: Key, cue: Key) -> Rect:
        """Gaps part the cues, and nothing parts one cue's cells: a pointer crosses them without leaving."""
        own = (self._down if self.in_columns else self._across)[cue]
        before, after = {"head": (0.0, 4 * self.v), "choice": (10 * self.v, 0.0)}.get(
            str(cue), (0, self._gap)
        )
        own = _Track(own.start + before, own.length - before - after)
        across, down = (self._across[part], own) if self.in_columns else (own, self._down[part])
        return Rect.rounded(across.start, down.start, across.length, down.length)

    def _widths_in_columns(self) -> dict[Key, float]:
        """Long labels take what the options can spare."""
        protocol, u, count = self._protocol, self.u, self._protocol.option_count
        narrow = len(self._cues) > 24 or count + len(self.facts) > 8  # thin rows have small type
        facts = {fact: _FACT_WIDTHS[fact] * u * (0.8 if narrow else 1.0) for fact in self.facts}
        free = self._room - sum(facts.values())
        longest = max(self._typeface.width(cue.label, round(19 * u), False) for cue in protocol.cues)
        longest += (40 + 78 * self.cue_pictures) * u
        least = min(128 * u, free / (count + 1.8 + 0.8 * self.cue_pictures))
        option = min(200 * u, max(least, (free - longest) / count))
        label = min(free - count * option, max(longest, 260 * u))
        return dict([("label", label), *facts.items(), *((side, option) for side in protocol.sides)])

    def _widths_in_rows(self) -> dict[Key, float]:
        u, count = self.u, len(self._cues)
        head, choice = (170 * u, 150 * u) if count <= 6 else (120 * u, 110 * u)
        head += 90 * u * self.option_pictures
        cell = min(200 * u, (self._room - head - choice) / count)
        return dict([("head", head), *((cue, cell) for cue in self._cues), ("choice", choice)])

    def _heights_in_columns(self, free: float) -> dict[Key, float]:
        v, cues = self.v, self._cues
        above = 150 * self.u * self.option_pictures
        picture, row = self._share_out(free - 124 * v, len(cues), above, beside=self.cue_pictures)
        return dict([("head", 50 * v + picture), *((cue, row) for cue in cues), ("choice", 74 * v)])

    def _heights_in_rows(self, free: float) -> dict[Key, float]:
        v, sides = self.v, self._protocol.sides
        facts = {fact: _FACT_HEIGHTS[fact] * v for fact in self.facts}
        free, above = free - 60 * v - sum(facts.values()), 70 * self.u * self.cue_pictures
        picture, row = self._share_out(free, len(sides), above, beside=self.option_pictures)
        return dict([("label", 60 * v + picture), *facts.items(), *((side, row) for side in sides)])

    def _share_out(self, free: float, rows: int, above: float, *, beside: bool) -> tuple[float, int]:
        """The heights of the pictures above the table, which would like `above`, and of a row."""
        has_pictures = beside or any(cue.level_pictures for cue in self._protocol.cues)
        enough, most = (80, 110) if has_pictures else (52, 60)
        picture = min(above, max(0.5 * above, free - rows * enough * self.u))
        return picture, int(min(most * self.u, (free - picture) / rows))


def _facts(protocol: Protocol) -> list[str]:
    """What stands between a cue's label and its values."""
    board = protocol.board
    shown = {
        "validity": board.show_validities,
        "discrimination": board.show_discrimination,
        "weight": board.show_weights,
        "cost": board.reveal is not Reveal.OPEN and has_costs(protocol),
        "reveal": board.reveal is Reveal.ROW and board.opening is not OpeningMode.HOVER,
    }
    return [fact for fact, is_shown in shown.items() if is_shown]


def _tracks(lengths: Mapping[Key, float], start: float) -> dict[Key, _Track]:
    tracks = {}
    for key, length in lengths.items():
        tracks[key], start = _Track(start, length), start + length
    return tracks
