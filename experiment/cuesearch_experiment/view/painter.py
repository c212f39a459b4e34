"""Pieces into pixels."""

from collections.abc import Iterable
from functools import cache

from PIL import Image, ImageDraw

from cuesearch_experiment.view import photos, shaping
from cuesearch_experiment.view.fonts import LINE_HEIGHT, Typeface
from cuesearch_experiment.view.scene import BACKGROUND, FOCUS, Colour, Piece

_BASELINE = 1.05  # of the font size, below the top of a line


def paint(piece: Piece, typeface: Typeface) -> Image.Image:
    _, _, width, height = piece.box
    image = Image.new("RGB", (width, height), piece.behind)
    if piece.look.fill is not None:
        ring = max(2, piece.size // 6) if piece.focused else 0
        if ring:
            _plate(image, piece.margin, piece.size // 3, FOCUS)
        _plate(image, piece.margin + ring, piece.size // 3 - ring, piece.look.fill)
    if piece.picture:
        shown = photos.fitted(piece.picture, *piece.picture_room)
        image.paste(shown, ((width - shown.width) // 2, (height - shown.height) // 2), shown)
    if piece.text:
        _write(image, piece, typeface)
    return image


def picture(pieces: Iterable[Piece], size: tuple[int, int], typeface: Typeface) -> Image.Image:
    image = Image.new("RGB", size, BACKGROUND)
    for piece in pieces:
        image.paste(paint(piece, typeface), piece.box[:2])
    return image


def _write(image: Image.Image, piece: Piece, typeface: Typeface) -> None:
    (width, height), bold = piece.room, piece.look.bold
    size = typeface.fitting_size(piece.text, piece.size, width, height, bold)
    lines = typeface.wrap(piece.text, size, width, bold)
    top = (image.height - len(lines) * size * LINE_HEIGHT) / 2
    for number, line in enumerate(lines):
        from_right = typeface.right_to_left or typeface.is_right_to_left(line)
        share = {"start": float(from_right), "left": 0.0, "centre": 0.5, "right": 1.0}[piece.align]
        x = (image.width - width) / 2 + share * (width - typeface.width(line, size, bold))
        y = round(top + size * (number * LINE_HEIGHT + _BASELINE))
        shaping.draw(image, typeface.line(line, bold), round(x), y, size, piece.look.ink)


def _plate(image: Image.Image, margin: int, radius: int, colour: Colour) -> None:
    """A rounded rectangle. Pillow's own has jagged corners, so these are cut from a smoothed disc."""
    left, top, right, bottom = margin, margin, image.width - margin, image.height - margin
    radius = min(radius, (right - left) // 2, (bottom - top) // 2)
    if radius < 1:
        image.paste(colour, (left, top, max(left, right), max(top, bottom)))
        return
    for x in (left, right - 2 * radius):
        for y in (top, bottom - 2 * radius):
            image.paste(colour, (x, y), _disc(radius))
    image.paste(colour, (left + radius, top, right - radius, bottom))
    image.paste(colour, (left, top + radius, right, bottom - radius))


@cache
def _disc(radius: int) -> Image.Image:
    large = Image.new("L", (16 * radius, 16 * radius))
    ImageDraw.Draw(large).ellipse((0, 0, 16 * radius - 1, 16 * radius - 1), fill=255)
    return large.reduce(8)
