"""What a key means at the booth, under any keyboard layout, and once however long it is held.

pyglet reports only what the layout makes of a key, so the physical key is taken from the system. It is named
by what a US keyboard has there, and called the US key here.
"""

import sys
import unicodedata
from collections.abc import Callable
from ctypes import byref
from string import ascii_lowercase, digits
from typing import Any

from cuesearch_experiment.display.text.editing import EditCommand

_US_KEYS_BY_PC_SCAN_CODE = {
    0x0F: "tab",  # which X11 renames under Shift
    **dict(zip(range(0x02, 0x0C), "1234567890", strict=True)),
    **dict(zip((0x52, 0x4F, 0x50, 0x51, 0x4B, 0x4C, 0x4D, 0x47, 0x48, 0x49), digits, strict=True)),  # numpad
    **dict(enumerate("qwertyuiop", start=0x10)),
    **dict(enumerate("asdfghjkl", start=0x1E)),
    **dict(enumerate("zxcvbnm", start=0x2C)),
}
_X11_KEY_CODE_OFFSET = 8  # above the PC scan code
# A Mac's numpad always gives digits, so it needs no entries.
_US_KEYS_BY_MAC_KEY_CODE = {
    **dict(zip((0x1D, 0x12, 0x13, 0x14, 0x15, 0x17, 0x16, 0x1A, 0x1C, 0x19), digits, strict=True)),
    **dict(enumerate("asdfhgzxcv", start=0x00)),
    **dict(enumerate("bqweryt", start=0x0B)),
    **dict(zip((0x1F, 0x20, 0x22, 0x23, 0x25, 0x26, 0x28, 0x2D, 0x2E), "ouipljknm", strict=True)),
}
_EDIT_COMMANDS_BY_MOTION = {
    "MOTION_BACKSPACE": EditCommand.BACKSPACE,
    "MOTION_DELETE": EditCommand.DELETE,
    "MOTION_LEFT": EditCommand.LEFT,
    "MOTION_RIGHT": EditCommand.RIGHT,
    "MOTION_UP": EditCommand.UP,
    "MOTION_DOWN": EditCommand.DOWN,
    "MOTION_BEGINNING_OF_LINE": EditCommand.HOME,
    "MOTION_END_OF_LINE": EditCommand.END,
}
_WM_KEYDOWN = 0x100  # the Windows message for a key press
_EXTENDED_KEY_FLAG = 1 << 24  # in its lParam


def key_name(symbol: str, us_key: str) -> str:
    """Return the name under which a key reaches an `InputHandler`, or "" for a key that has none.

    `symbol` is pyglet's name for the key. `us_key` is empty for a key whose position does not matter.
    A Latin letter counts wherever the layout puts it: AZERTY's A is not where a US keyboard's is.
    """
    # pyglet calls the digit 1 "_1", and on the numpad "NUM_1".
    name = symbol.lower().removeprefix("num").removeprefix("_")
    if len(name) == 1 and name in ascii_lowercase:
        return name
    if us_key:
        return us_key
    if len(name) > 1 and name.isdecimal():  # pyglet names a key that it does not know by its code
        return ""
    return "enter" if name == "return" else name


def windows_us_key(lparam: int) -> str:
    """Return the US key in a Windows key message, or "" if its position does not matter."""
    if lparam & _EXTENDED_KEY_FLAG:  # such as the arrow keys, which share the numpad's scan codes
        return ""
    scan_code = (lparam >> 16) & 0xFF
    return _US_KEYS_BY_PC_SCAN_CODE.get(scan_code, "")


class TextAssembler:
    """Makes typed text fit to be stored. Windows sends an emoji or a rare Chinese character in two halves."""

    def __init__(self) -> None:
        self._high_surrogate = ""  # the first half of a character whose second is still to come

    def feed(self, sent: str) -> str:
        """Return the whole characters that have now arrived, without control characters but the newline."""
        utf16 = (self._high_surrogate + sent).encode("utf-16", "surrogatepass")
        last = sent[-1:]
        self._high_surrogate = last if "\ud800" <= last <= "\udbff" else ""
        text = utf16.decode("utf-16", "ignore").replace("\r", "\n")
        return "".join(
            character for character in text if character == "\n" or unicodedata.category(character) != "Cc"
        )


def edit_command_for(motion: int) -> EditCommand | None:
    """Return the command for one of pyglet's text motions, or None for one that the booth lacks."""
    from pyglet.window import key

    for name, command in _EDIT_COMMANDS_BY_MOTION.items():
        if getattr(key, name) == motion:
            return command
    return None


def is_shortcut(modifiers: int) -> bool:
    """Return whether a key pressed with these modifiers is meant for the system, as in Alt+Tab or Ctrl+C."""
    from pyglet.window import key

    return bool(modifiers & (key.MOD_ALT | key.MOD_CTRL | key.MOD_COMMAND | key.MOD_WINDOWS))


class Keyboard:
    """Listens to the system's key events in a pyglet window, to learn the physical key of each press.

    pyglet's public events carry only the symbol that the layout makes of a key. From that, AZERTY's digits
    and Cyrillic letters cannot be told by their place, nor a held key from a new press once Shift changes its
    symbol. So on Windows and X11 this wraps private event handlers, of the pyglet that PsychoPy pins exactly.
    """

    def __init__(self, window: Any) -> None:
        self._window = window
        self._us_key = ""
        self._held_keys: set[int] = set()  # X11's key codes
        self._is_repeat = False
        if sys.platform == "win32":
            self._watch_windows()
        elif sys.platform != "darwin":
            self._watch_x11()

    def pressed_key_name(self, symbol: int | None) -> str:
        """Return the pressed key's name, or "" for a held key's repeat. Call it during `on_key_press`."""
        from pyglet.window import key

        if self._is_repeat:
            return ""
        if sys.platform == "darwin":
            import AppKit

            code = AppKit.NSApplication.sharedApplication().currentEvent().keyCode()
            self._us_key = _US_KEYS_BY_MAC_KEY_CODE.get(code, "")
        return key_name(key.symbol_string(symbol), self._us_key)

    def _watch_windows(self) -> None:
        """Note the US key of a press for as long as its message is handled.

        pyglet also reports presses from other messages, such as that of Alt, and those have no US key.
        On Windows, as on a Mac, pyglet drops a held key's repeats.
        """
        pyglet_handler = self._window._event_handlers[_WM_KEYDOWN]

        def on_key(message: int, code: int, lparam: int) -> object:
            self._us_key = windows_us_key(lparam)
            try:
                return pyglet_handler(message, code, lparam)
            finally:
                self._us_key = ""

        self._window._event_handlers[_WM_KEYDOWN] = on_key

    def _watch_x11(self) -> None:
        """Note the US key of each press, and whether it is a held key's repeat."""
        from pyglet.libs.x11 import xlib
        from pyglet.window.xlib import XkbSetDetectableAutoRepeat

        # Without this, a held key is released and pressed again. pyglet asks for it on its first connection
        # only, and PsychoPy opens another.
        XkbSetDetectableAutoRepeat(self._window._x_display, 1, None)

        def wrap_handler(pyglet_handler: Callable[[Any], None]) -> Callable[[Any], None]:
            def on_key(event: Any) -> None:
                code = event.xkey.keycode
                if event.type == xlib.KeyRelease:
                    self._held_keys.discard(code)
                    return
                # A held key's repeats still type and erase.
                self._is_repeat = code in self._held_keys
                self._held_keys.add(code)
                self._us_key = _US_KEYS_BY_PC_SCAN_CODE.get(code - _X11_KEY_CODE_OFFSET, "")
                self._window.pressed_keys = set()  # pyglet goes by symbols, which Shift changes
                # Dead keys are composed only for the outer window, and keys go to the one under the pointer.
                event.xkey.window = self._window._window
                pyglet_handler(event)
                composed = self._take_composed_key()
                if composed is not None:
                    pyglet_handler(composed)

            return on_key

        for handlers in (self._window._event_handlers, self._window._view_event_handlers):
            for event_type in (xlib.KeyPress, xlib.KeyRelease):
                handlers[event_type] = wrap_handler(handlers[event_type])
        self._window.push_handlers(on_deactivate=self._held_keys.clear)  # the release goes to another window

    def _take_composed_key(self) -> Any:
        """Take from X11's queue the event for a letter that a dead key has just made, if there is one.

        pyglet would come to it only after any keys that are waiting.
        """
        from pyglet.libs.x11 import xlib

        display, event = self._window._x_display, xlib.XEvent()
        if not xlib.XQLength(display):
            return None
        xlib.XPeekEvent(display, byref(event))
        if event.type != xlib.KeyPress or event.xkey.keycode:  # a composed letter has the key code 0
            return None
        xlib.XNextEvent(display, byref(event))
        return event
