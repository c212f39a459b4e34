"""What a key means at the booth, under any layout, and once however long it is held.

pyglet reports only what the layout makes of a key, so where the key sits is taken from the system.
"""

import sys
import unicodedata
from collections.abc import Callable
from ctypes import byref
from string import ascii_lowercase, digits
from typing import Any

from cuesearch_experiment.display.text.editing import EditCommand

_LETTERS = "abcdefghq"  # the options, and Cmd+Q
# By PC scan code. X11's key codes are 8 higher.
_PC_PLACES = {
    0x0F: "tab",  # which X11 renames under Shift
    **dict(zip(range(0x02, 0x0C), "1234567890", strict=True)),
    **dict(zip((0x52, 0x4F, 0x50, 0x51, 0x4B, 0x4C, 0x4D, 0x47, 0x48, 0x49), digits, strict=True)),  # numpad
    **dict(zip((0x1E, 0x30, 0x2E, 0x20, 0x12, 0x21, 0x22, 0x23, 0x10), _LETTERS, strict=True)),
}
# By virtual key code. A Mac's numpad always gives digits.
_MAC_PLACES = {
    **dict(zip((0x1D, 0x12, 0x13, 0x14, 0x15, 0x17, 0x16, 0x1A, 0x1C, 0x19), digits, strict=True)),
    **dict(zip((0x00, 0x0B, 0x08, 0x02, 0x0E, 0x03, 0x05, 0x04, 0x0C), _LETTERS, strict=True)),
}
_SYNONYMS = {"return": "enter"}
_EDITS = {
    "MOTION_BACKSPACE": EditCommand.BACKSPACE,
    "MOTION_DELETE": EditCommand.DELETE,
    "MOTION_LEFT": EditCommand.LEFT,
    "MOTION_RIGHT": EditCommand.RIGHT,
    "MOTION_UP": EditCommand.UP,
    "MOTION_DOWN": EditCommand.DOWN,
    "MOTION_BEGINNING_OF_LINE": EditCommand.HOME,
    "MOTION_END_OF_LINE": EditCommand.END,
}
_WM_KEYDOWN, _EXTENDED_KEY = 0x100, 1 << 24


def key_name(symbol: str, place: str) -> str:
    """`symbol` is pyglet's name for the key, and `place` what a US keyboard has there, if that matters.

    A Latin letter counts wherever the layout puts it: AZERTY's A is not where a US keyboard's is.
    """
    name = symbol.lower().removeprefix("num").removeprefix("_")
    if len(name) == 1 and name in ascii_lowercase:
        return name
    # A key that pyglet does not know is named by its code.
    return place or ("" if len(name) > 1 and name.isdecimal() else _SYNONYMS.get(name, name))


def windows_us_key(details: int) -> str:
    """From a key message's lParam. The arrow keys share the numpad's scan codes, but are "extended"."""
    return "" if details & _EXTENDED_KEY else _PC_PLACES.get(details >> 16 & 0xFF, "")


class TextAssembler:
    """Text as it can be stored. Windows sends an emoji or a rare Chinese character in two halves."""

    def __init__(self) -> None:
        self._first_half = ""

    def feed(self, sent: str) -> str:
        units = (self._first_half + sent).encode("utf-16", "surrogatepass")
        self._first_half = sent[-1:] if "\ud800" <= sent[-1:] <= "\udbff" else ""
        text = units.decode("utf-16", "ignore").replace("\r", "\n")
        return "".join(each for each in text if each == "\n" or unicodedata.category(each) != "Cc")


def edit_for(motion: int) -> EditCommand | None:
    from pyglet.window import key

    return next((edit for name, edit in _EDITS.items() if getattr(key, name) == motion), None)


def is_shortcut(modifiers: int) -> bool:
    """Whether a key pressed with these modifiers is meant for the system, as in Alt+Tab or Ctrl+C."""
    from pyglet.window import key

    return bool(modifiers & (key.MOD_ALT | key.MOD_CTRL | key.MOD_COMMAND | key.MOD_WINDOWS))


class Keyboard:
    """Listens to a pyglet window's own events. During its `on_key_press`, `name` says what was pressed."""

    def __init__(self, window: Any) -> None:
        self._window, self._place = window, ""
        self._held: set[int] = set()
        self._repeating = False
        if sys.platform == "win32":
            self._watch_windows()
        elif sys.platform != "darwin":
            self._watch_x11()

    def pressed_key_name(self, symbol: int | None) -> str:
        from pyglet.window import key

        if self._repeating:
            return ""
        if sys.platform == "darwin":
            import AppKit

            code = AppKit.NSApplication.sharedApplication().currentEvent().keyCode()
            self._place = _MAC_PLACES.get(code, "")
        return key_name(key.symbol_string(symbol), self._place)

    def _watch_windows(self) -> None:
        """Note a key's place for as long as its message is handled.

        pyglet also reports presses from other messages, such as that of Alt, and those have no place.
        Here, as on a Mac, it drops a held key's repeats.
        """
        pass_on = self._window._event_handlers[_WM_KEYDOWN]

        def on_key(message: int, code: int, details: int) -> object:
            self._place = windows_us_key(details)
            try:
                return pass_on(message, code, details)
            finally:
                self._place = ""

        self._window._event_handlers[_WM_KEYDOWN] = on_key

    def _watch_x11(self) -> None:
        from pyglet.libs.x11 import xlib
        from pyglet.window.xlib import XkbSetDetectableAutoRepeat

        # Or a held key is released and pressed again. pyglet asks this of its first connection only, and
        # PsychoPy opens another.
        XkbSetDetectableAutoRepeat(self._window._x_display, 1, None)

        def watching(pass_on: Callable[[Any], None]) -> Callable[[Any], None]:
            def on_key(event: Any) -> None:
                code = event.xkey.keycode
                if event.type == xlib.KeyRelease:
                    self._held.discard(code)
                    return
                # A held key's repeats still type and erase.
                self._repeating = code in self._held
                self._held.add(code)
                self._place = _PC_PLACES.get(code - 8, "")
                self._window.pressed_keys = set()  # pyglet goes by symbols, which Shift changes
                # Dead keys are composed only for the outer window, and keys go to the one under the pointer.
                event.xkey.window = self._window._window
                pass_on(event)
                if (composed := self._composed()) is not None:
                    pass_on(composed)

            return on_key

        for handlers in (self._window._event_handlers, self._window._view_event_handlers):
            for kind in (xlib.KeyPress, xlib.KeyRelease):
                handlers[kind] = watching(handlers[kind])
        self._window.push_handlers(on_deactivate=self._held.clear)  # the release goes to another window

    def _composed(self) -> Any:
        """The letter that a dead key has just made. pyglet would come to it only after any keys that wait."""
        from pyglet.libs.x11 import xlib

        display, event = self._window._x_display, xlib.XEvent()
        if not xlib.XQLength(display):
            return None
        xlib.XPeekEvent(display, byref(event))
        if event.type != xlib.KeyPress or event.xkey.keycode:
            return None
        xlib.XNextEvent(display, byref(event))
        return event
