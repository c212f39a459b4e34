"""The picture in a PsychoPy window, kept on the graphics card and changed only where its pieces change.

A stimulus for each text and rectangle costs several times a frame's budget in software OpenGL. Here a
frame is an upload of the few pieces that differ, and one copy.
"""

from collections.abc import Sequence
from ctypes import byref
from functools import lru_cache
from typing import Any

from pyglet import gl

from cuesearch_experiment.display.render.painter import paint
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import BACKGROUND, Rect, Widget

_PIECES_KEPT = 1000  # the largest board in all its states


class Canvas:
    """Pixels are BGRA with the top row first, as screens store them, so that no copy has to convert them."""

    def __init__(self, window: Any) -> None:
        self._window = window
        self._width, self._height = map(int, window.frameBufferSize)
        self._drawn: set[Widget] = set()
        self._kept = lru_cache(_PIECES_KEPT)(self._pixels)
        self._texture, self._buffer = gl.GLuint(), gl.GLuint()
        gl.glGenTextures(1, byref(self._texture))
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._texture)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_NEAREST)
        # With a sized format, such as GL_RGBA8, Mesa converts every pixel and the copy is far slower.
        gl.glTexImage2D(
            gl.GL_TEXTURE_2D,
            0,
            gl.GL_RGBA,
            self._width,
            self._height,
            0,
            gl.GL_BGRA,
            gl.GL_UNSIGNED_BYTE,
            None,
        )
        gl.glGenFramebuffers(1, byref(self._buffer))
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._buffer)
        gl.glFramebufferTexture2D(
            gl.GL_READ_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_TEXTURE_2D, self._texture, 0
        )
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)
        self._blank = bytes([*reversed(BACKGROUND), 255]) * (self._width * self._height)

    def reset(self, typeface: Typeface) -> None:
        """Start from an empty picture."""
        self._typeface, self._drawn = typeface, set()
        self._kept.cache_clear()
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._texture)
        self._upload(Rect(0, 0, self._width, self._height), self._blank)

    def prepare(self, piece: Widget) -> bytes:
        """A piece's pixels. They are kept, and shared by pieces that differ only in place."""
        if piece.typed is not None:  # large, and new at each key
            return self._pixels(piece)
        return self._kept(piece._replace(rect=Rect(0, 0, *piece.rect[2:]), target=None))

    def show(self, pieces: Sequence[Widget]) -> None:
        """Draw, and return at the refresh that shows it."""
        if pieces:
            self._draw(set(pieces))
        else:
            self._window.clearBuffer()  # the texture keeps the board, most of which the next trial shares
        self._window.flip(clearBuffer=False)

    def _pixels(self, piece: Widget) -> bytes:
        return paint(piece, self._typeface).convert("RGBA").tobytes("raw", "BGRA")

    def _draw(self, wanted: set[Widget]) -> None:
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._texture)
        for box in {piece.rect for piece in self._drawn} - {piece.rect for piece in wanted}:
            self._upload(box, self._blank)
        for piece in wanted - self._drawn:
            self._upload(piece.rect, self.prepare(piece))
        self._drawn = wanted
        width, height = self._width, self._height
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._buffer)
        gl.glBlitFramebuffer(0, 0, width, height, 0, height, width, 0, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)

    def _upload(self, box: Rect, pixels: bytes) -> None:
        gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, *box, gl.GL_BGRA, gl.GL_UNSIGNED_BYTE, pixels)
