"""From characters to positioned glyphs, with HarfBuzz, and from a glyph to its pixels, with FreeType.

Pillow shapes text only where the system has FriBiDi, which Windows and macOS lack. This is alike on all.
An em is the font size.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import freetype
import uharfbuzz
from PIL import Image

from cuesearch_experiment.display.text.system_fonts import FontFace

_SUBPIXELS = 4  # horizontal positions in a pixel; letters set on whole pixels would be unevenly spaced
_FREETYPE_PIXEL = 64  # FreeType gives distances in 64ths of a pixel
_FREETYPE_ONE = 0x10000  # and factors as 16.16 fixed-point numbers


class TextRun(NamedTuple):
    """The characters of a line from `start` up to `end`, which have one font, script and direction."""

    start: int
    end: int
    face: FontFace
    script: str
    right_to_left: bool

    def is_continued_by(self, right_neighbour: "TextRun") -> bool:
        """Return whether this run and the one to its right on the screen can be shaped as one."""
        other = right_neighbour
        if (self.face, self.script, self.right_to_left) != (other.face, other.script, other.right_to_left):
            return False
        return other.end == self.start if self.right_to_left else self.end == other.start


class Glyph(NamedTuple):
    """The glyph with this number in a face, at `x` ems right of the line's left end and `y` ems above it."""

    face: FontFace
    number: int
    x: float
    y: float


class GlyphCluster(NamedTuple):
    """Characters that share their glyphs, and the edges, in ems, at which reading enters and leaves them."""

    start: int
    end: int
    leading_edge: float
    trailing_edge: float


class ShapedLine(NamedTuple):
    """A line of text as glyphs, from left to right."""

    glyphs: tuple[Glyph, ...]
    width_ems: float
    clusters: tuple[GlyphCluster, ...]

    def caret_ems(self, character_count: int) -> float:
        """Return where a caret stands after that many characters. A ligature's width is shared out evenly."""
        start, end, leading_edge, trailing_edge = next(
            cluster for cluster in self.clusters if cluster.start < character_count <= cluster.end
        )
        return leading_edge + (trailing_edge - leading_edge) * (character_count - start) / (end - start)


class _GlyphBitmap(NamedTuple):
    """A glyph's pixels, and how far right of the pen and above it their top left corner is."""

    mask: Image.Image
    left: int
    top: int


def shape_line(text: str, runs: Sequence[TextRun]) -> ShapedLine:
    """Return a line's glyphs, given its runs from the left of the screen to the right."""
    code_points = [ord(character) for character in text]
    glyphs, clusters = [], []
    pen_x = 0.0
    for run in runs:
        buffer = _shape_run(code_points, run)
        units_per_em = _harfbuzz_font(run.face).face.upem
        # The edges of each cluster, by the index of its first character.
        left_edges: dict[int, float] = {}
        right_edges: dict[int, float] = {}
        for glyph, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            x, y = pen_x + position.x_offset / units_per_em, position.y_offset / units_per_em
            glyphs.append(Glyph(run.face, glyph.codepoint, x, y))
            left_edges.setdefault(glyph.cluster, pen_x)
            pen_x += position.x_advance / units_per_em
            right_edges[glyph.cluster] = pen_x
        for start, end in pairwise([*sorted(left_edges), run.end]):
            if run.right_to_left:
                clusters.append(GlyphCluster(start, end, right_edges[start], left_edges[start]))
            else:
                clusters.append(GlyphCluster(start, end, left_edges[start], right_edges[start]))
    return ShapedLine(tuple(glyphs), pen_x, tuple(clusters))


def draw_line(
    image: Image.Image, line: ShapedLine, left: int, baseline: int, font_size: int, colour: tuple[int, ...]
) -> None:
    """Paint a line into an image. `left`, `baseline` and `font_size` are in pixels."""
    for glyph in line.glyphs:
        x, subpixel = divmod(round(glyph.x * font_size * _SUBPIXELS), _SUBPIXELS)
        bitmap = _render_glyph(glyph.face, glyph.number, font_size, subpixel)
        if bitmap.mask.width and bitmap.mask.height:
            corner = left + x + bitmap.left, baseline - round(glyph.y * font_size) - bitmap.top
            image.paste(colour, corner, bitmap.mask)


def _shape_run(code_points: list[int], run: TextRun) -> Any:
    """Return a HarfBuzz buffer with a run's glyphs. The rest of the line is context for joining letters."""
    buffer = uharfbuzz.Buffer()
    buffer.add_codepoints(code_points, run.start, run.end - run.start)
    buffer.direction = "rtl" if run.right_to_left else "ltr"  # HarfBuzz mirrors the brackets itself
    buffer.script = run.script
    buffer.language = "und"  # undetermined; with none, HarfBuzz would take the system's
    uharfbuzz.shape(_harfbuzz_font(run.face), buffer)
    return buffer


@lru_cache(20_000)
def _render_glyph(face: FontFace, number: int, font_size: int, subpixel: int) -> _GlyphBitmap:
    """Return a glyph's pixels, moved to the right by so many subpixels."""
    outlines = _freetype_face(face)
    outlines.set_pixel_sizes(0, font_size)
    identity = freetype.Matrix(_FREETYPE_ONE, 0, 0, _FREETYPE_ONE)
    outlines.set_transform(identity, freetype.Vector(_FREETYPE_PIXEL * subpixel // _SUBPIXELS, 0))
    outlines.load_glyph(
        number, freetype.FT_LOAD_RENDER | freetype.FT_LOAD_NO_BITMAP | freetype.FT_LOAD_TARGET_LIGHT
    )
    glyph, bitmap = outlines.glyph, outlines.glyph.bitmap
    mask = Image.frombytes("L", (bitmap.width, bitmap.rows), bytes(bitmap.buffer), "raw", "L", bitmap.pitch)
    return _GlyphBitmap(mask, glyph.bitmap_left, glyph.bitmap_top)


@cache
def _harfbuzz_font(face: FontFace) -> Any:
    return uharfbuzz.Font(uharfbuzz.Face(uharfbuzz.Blob.from_file_path(face.path), face.index))


@cache
def _freetype_face(face: FontFace) -> Any:
    return freetype.Face(face.path, face.index)
