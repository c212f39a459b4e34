"""Pieces into pixels."""

from collections.abc import Iterable
from functools import cache

from PIL import Image, ImageDraw

from cuesearch_experiment.display.render import pictures
from cuesearch_experiment.display.text import shaping
from cuesearch_experiment.display.text.text_field import TextField
from cuesearch_experiment.display.text.typeface import LINE_HEIGHT, Typeface
from cuesearch_experiment.display.widgets import (
    ACCENT,
    BACKGROUND,
    FOCUS,
    MUTED,
    SELECTION,
    WHITE,
    CheckMark,
    Colour,
    Widget,
)

_BASELINE = 1.05  # of the font size, below the top of a line


def paint(piece: Widget, typeface: Typeface) -> Image.Image:
    _, _, width, height = piece.rect
    image = Image.new("RGB", (width, height), piece.background)
    if piece.typed is not None:
        _field(image, piece, TextField(piece, typeface))
    elif piece.style.fill is not None:
        ring = max(2, piece.font_size // 6) if piece.focused else 0
        if ring:
            _plate(image, piece.margin, piece.font_size // 3, FOCUS)
        _plate(image, piece.margin + ring, piece.font_size // 3 - ring, piece.style.fill)
    if piece.picture:
        shown = pictures.fit_picture(piece.picture, *piece.picture_area)
        image.paste(shown, ((width - shown.width) // 2, (height - shown.height) // 2), shown)
    if piece.text:
        _write(image, piece, typeface)
    if piece.mark:
        _mark(image, piece, piece.mark, typeface.right_to_left)
    return image


def paint_screen(pieces: Iterable[Widget], size: tuple[int, int], typeface: Typeface) -> Image.Image:
    image = Image.new("RGB", size, BACKGROUND)
    for piece in pieces:
        image.paste(paint(piece, typeface), piece.rect[:2])
    return image


def _write(image: Image.Image, piece: Widget, typeface: Typeface) -> None:
    (width, height), bold = piece.text_area, piece.style.bold
    size = typeface.fitting_size(piece.text, piece.font_size, width, height, bold)
    lines = typeface.wrap(piece.text, size, width, bold)
    top = (image.height - len(lines) * size * LINE_HEIGHT) / 2
    left = (image.width - width + (-1 if typeface.right_to_left else 1) * piece.mark_width) / 2
    for number, line in enumerate(lines):
        from_right = typeface.right_to_left or (typeface.is_right_to_left(line) and not piece.mark)
        share = {"start": float(from_right), "left": 0.0, "centre": 0.5, "right": 1.0}[piece.align]
        x = left + share * (width - typeface.width(line, size, bold))
        y = round(top + size * (number * LINE_HEIGHT + _BASELINE))
        shaping.draw_line(image, typeface.shaped_line(line, bold), round(x), y, size, piece.style.text_colour)


def _field(image: Image.Image, piece: Widget, field: TextField) -> None:
    size, pen = piece.font_size, ImageDraw.Draw(image)
    edge, thin = max(2, size // 8) if piece.focused else max(1, size // 16), max(2, size // 12)
    _plate(image, piece.margin, size // 3, ACCENT if piece.focused else MUTED)
    _plate(image, piece.margin + edge, size // 3 - edge, WHITE)
    for place in field.visible_rows:
        (x, y), line = field.row_origin(place), field.shaped_row(place)
        if field.typed.selected and piece.focused:
            pen.rectangle((x, y, x + line.width_ems * size, y + field.row_height), SELECTION)
        shaping.draw_line(image, line, round(x), round(y + size * _BASELINE), size, piece.style.text_colour)
        if piece.focused and place == field.caret_row:
            caret = round(field.caret_x(place, field.typed.caret))
            pen.rectangle((caret, y + thin, caret + thin - 1, y + field.row_height - thin), ACCENT)
    if len(field.visible_rows) < len(field.rows):  # a scroll bar, to say that there is more
        inset = piece.margin + size // 3
        step, right = (image.height - 2 * inset) / len(field.rows), image.width - piece.margin - edge - thin
        top, bottom = inset + step * field.visible_rows.start, inset + step * field.visible_rows.stop
        pen.rectangle((right - 2 * thin, top, right - 1, bottom), MUTED)


def _mark(image: Image.Image, piece: Widget, mark: CheckMark, from_right: bool) -> None:
    """Drawn large and reduced, for smooth edges."""
    side = 8 * piece.font_size
    mask = Image.new("L", (side, side))
    pen = ImageDraw.Draw(mask)
    pen.rounded_rectangle((0, 0, side - 1, side - 1), side // (6 if mark.square else 2), 0, 255, side // 10)
    if mark.ticked and mark.square:
        corners = [(0.24, 0.52), (0.43, 0.7), (0.77, 0.3)]
        pen.line([(x * side, y * side) for x, y in corners], 255, side // 7, "curve")
    elif mark.ticked:
        pen.ellipse((0.25 * side, 0.25 * side, 0.75 * side, 0.75 * side), 255)
    left = (image.width - piece.text_area[0] - piece.mark_width) // 2 + piece.font_size // 3
    left = image.width - left - piece.font_size if from_right else left
    image.paste(piece.style.text_colour, (left, (image.height - piece.font_size) // 2), mask.reduce(8))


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
