"""The picture in a PsychoPy window, kept on the graphics card and changed only where its widgets change.

A stimulus for each text and rectangle costs several times a frame's budget in software OpenGL. Here a
frame is an upload of the few widgets that differ, and one copy.
"""

from collections.abc import Sequence
from ctypes import byref
from functools import lru_cache
from typing import Any

from pyglet import gl

from cuesearch_experiment.display.render.painter import paint
from cuesearch_experiment.display.styles import BACKGROUND
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Rect, Widget

_CACHED_WIDGETS = 1000  # enough for the largest board in all its states


class Canvas:
    """A texture of the size of a PsychoPy window, into which widgets are painted.

    Pixels are BGRA with the top row first, as screens store them, so that no copy has to convert them.
    """

    def __init__(self, window: Any) -> None:
        self._window = window
        self._width, self._height = map(int, window.frameBufferSize)
        self._drawn: set[Widget] = set()
        self._cached_pixels = lru_cache(_CACHED_WIDGETS)(self._paint_pixels)
        self._texture, self._framebuffer = gl.GLuint(), gl.GLuint()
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
        gl.glGenFramebuffers(1, byref(self._framebuffer))
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._framebuffer)
        gl.glFramebufferTexture2D(
            gl.GL_READ_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_TEXTURE_2D, self._texture, 0
        )
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)
        self._background_pixels = bytes([*reversed(BACKGROUND), 255]) * (self._width * self._height)  # BGRA

    def reset(self, typeface: Typeface) -> None:
        """Start from an empty picture, and paint text in this typeface from here on."""
        self._typeface = typeface
        self._drawn = set()
        self._cached_pixels.cache_clear()
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._texture)
        self._upload(Rect(0, 0, self._width, self._height), self._background_pixels)

    def prepare(self, widget: Widget) -> bytes:
        """Return a widget's pixels. They are cached, and shared by widgets that differ only in position."""
        if widget.typed is not None:  # large, and new at each key
            return self._paint_pixels(widget)
        at_origin = widget.rect._replace(left=0, top=0)
        return self._cached_pixels(widget._replace(rect=at_origin, target=None))

    def show(self, widgets: Sequence[Widget]) -> None:
        """Draw the widgets, and return at the refresh that shows them."""
        if widgets:
            self._draw(set(widgets))
        else:
            self._window.clearBuffer()  # the texture keeps the board, most of which the next trial shares
        self._window.flip(clearBuffer=False)

    def _paint_pixels(self, widget: Widget) -> bytes:
        return paint(widget, self._typeface).convert("RGBA").tobytes("raw", "BGRA")

    def _draw(self, wanted: set[Widget]) -> None:
        """Bring the texture up to date, and copy it to the window, whose rows run from the bottom up."""
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._texture)
        vacated = {widget.rect for widget in self._drawn} - {widget.rect for widget in wanted}
        for rect in vacated:
            self._upload(rect, self._background_pixels)
        for widget in wanted - self._drawn:
            self._upload(widget.rect, self.prepare(widget))
        self._drawn = wanted
        width, height = self._width, self._height
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, self._framebuffer)
        gl.glBlitFramebuffer(0, 0, width, height, 0, height, width, 0, gl.GL_COLOR_BUFFER_BIT, gl.GL_NEAREST)
        gl.glBindFramebuffer(gl.GL_READ_FRAMEBUFFER, 0)

    def _upload(self, rect: Rect, pixels: bytes) -> None:
        gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, *rect, gl.GL_BGRA, gl.GL_UNSIGNED_BYTE, pixels)
