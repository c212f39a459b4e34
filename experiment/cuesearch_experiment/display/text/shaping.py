"""From characters to glyphs in their places, with HarfBuzz, and from a glyph to its pixels.

Pillow shapes text only where the system has FriBiDi, which Windows and macOS lack. This is alike on all.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import freetype
import uharfbuzz
from PIL import Image

from cuesearch_experiment.display.text.direction import left_to_right
from cuesearch_experiment.display.text.system_fonts import FontFace

_STEPS_A_PIXEL = 4  # across; letters set on whole pixels would be unevenly spaced


class TextRun(NamedTuple):
    """A stretch of a line with one font, one script and one bidirectional level."""

    start: int
    end: int
    face: FontFace
    script: str
    level: int


class Glyph(NamedTuple):
    """`x` and `y` are in ems, rightwards and upwards from the left end of the baseline."""

    face: FontFace
    number: int
    x: float
    y: float


class GlyphCluster(NamedTuple):
    """Characters that share their glyphs, and the edges in ems at which reading enters and leaves them."""

    start: int
    end: int
    enters: float
    leaves: float


class ShapedLine(NamedTuple):
    glyphs: tuple[Glyph, ...]
    width_ems: float
    clusters: tuple[GlyphCluster, ...]

    def edge_after(self, characters: int) -> float:
        """Where a caret stands once that many have been read. A ligature is shared out evenly."""
        start, end, enters, leaves = next(
            each for each in self.clusters if each.start < characters <= each.end
        )
        return enters + (leaves - enters) * (characters - start) / (end - start)


def shape_line(text: str, runs: Sequence[TextRun]) -> ShapedLine:
    glyphs, x, characters = [], 0.0, [ord(character) for character in text]
    clusters = []
    for place in left_to_right([run.level for run in runs]):
        run, buffer = runs[place], uharfbuzz.Buffer()
        buffer.add_codepoints(characters, run.start, run.end - run.start)  # the rest is context for joining
        # HarfBuzz mirrors the brackets of a run from the right. With no language it would take the system's.
        buffer.direction, buffer.script, buffer.language = (
            "rtl" if run.level % 2 else "ltr",
            run.script,
            "und",
        )
        font = _shaper(run.face)
        uharfbuzz.shape(font, buffer)
        em = font.face.upem
        edges: dict[int, list[float]] = {}  # left and right, by a cluster's first character
        for glyph, spot in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            glyphs.append(Glyph(run.face, glyph.codepoint, x + spot.x_offset / em, spot.y_offset / em))
            edges.setdefault(glyph.cluster, [x, x])[1] += spot.x_advance / em
            x += spot.x_advance / em
        for start, end in pairwise([*sorted(edges), run.end]):
            left, right = edges[start]
            clusters.append(
                GlyphCluster(start, end, right, left)
                if run.level % 2
                else GlyphCluster(start, end, left, right)
            )
    return ShapedLine(tuple(glyphs), x, tuple(clusters))


def draw_line(
    image: Image.Image, line: ShapedLine, left: int, baseline: int, size: int, ink: tuple[int, ...]
) -> None:
    for glyph in line.glyphs:
        x, step = divmod(round(glyph.x * size * _STEPS_A_PIXEL), _STEPS_A_PIXEL)
        mask, right, up = _pixels(glyph.face, glyph.number, size, step)
        if mask.width and mask.height:
            image.paste(ink, (left + x + right, baseline - round(glyph.y * size) - up), mask)


@lru_cache(20_000)
def _pixels(face: FontFace, number: int, size: int, step: int) -> tuple[Image.Image, int, int]:
    """A glyph's mask, and how far right and up from the pen its top left corner is."""
    outlines = _outlines(face)
    outlines.set_pixel_sizes(0, size)
    unchanged = freetype.Matrix(0x10000, 0, 0, 0x10000)
    outlines.set_transform(unchanged, freetype.Vector(64 * step // _STEPS_A_PIXEL, 0))
    outlines.load_glyph(
        number, freetype.FT_LOAD_RENDER | freetype.FT_LOAD_NO_BITMAP | freetype.FT_LOAD_TARGET_LIGHT
    )
    glyph, bitmap = outlines.glyph, outlines.glyph.bitmap
    mask = Image.frombytes("L", (bitmap.width, bitmap.rows), bytes(bitmap.buffer), "raw", "L", bitmap.pitch)
    return mask, glyph.bitmap_left, glyph.bitmap_top


@cache
def _shaper(face: FontFace) -> Any:
    return uharfbuzz.Font(uharfbuzz.Face(uharfbuzz.Blob.from_file_path(face.path), face.index))


@cache
def _outlines(face: FontFace) -> Any:
    return freetype.Face(face.path, face.index)
