"""Opening a PsychoPy window, and what each system needs for it to behave."""

import ctypes
import platform
import sys
from collections.abc import Callable
from typing import Any

from cuesearch_experiment.display.styles import BACKGROUND
from cuesearch_shared.errors import CuesearchError

TITLE = "cuesearch"


def open_window(full_screen: bool) -> Any:
    """Return a new PsychoPy window on the first screen, or raise a `CuesearchError` if none can open."""
    if sys.platform == "win32":
        # PsychoPy leaves this to a preference that it no longer has, and Windows would blur the text.
        ctypes.windll.user32.SetProcessDPIAware()
    try:
        from psychopy import logging, visual
        from pyglet import canvas

        logging.console.setLevel(logging.ERROR)
        screen = canvas.get_display().get_screens()[0]
        size = (screen.width, screen.height)
        if not full_screen:
            size = _windowed_size(*size)
        window = visual.Window(
            size,
            fullscr=full_screen,
            allowGUI=not full_screen,
            color=BACKGROUND,
            colorSpace="rgb255",
            units="pix",
            title=TITLE,
            checkTiming=False,  # which would flip before `adapt_to_macos` has made that safe
            autoLog=False,
        )
    except Exception as error:  # pyglet's errors share no root, and importing them needs a display
        raise CuesearchError(
            f"No window can be opened here ({type(error).__name__}: {error}). A session needs a display with "
            "OpenGL; `cuesearch simulate` needs none."
        ) from error
    if sys.platform == "darwin":
        adapt_to_macos(window)
    if sys.platform == "win32" and not full_screen:
        flip_with_the_desktop(window.winHandle, ctypes.windll.dwmapi.DwmFlush)
    window.mouseVisible = True  # PsychoPy hides the pointer in a window without a frame
    window.winHandle.activate()  # or keys, Escape among them, may go to the terminal
    return window


def _windowed_size(screen_width: int, screen_height: int) -> tuple[int, int]:
    """Return three quarters of the screen each way, but at least 1024 by 768 where the screen has that."""
    width = max(1024, screen_width * 3 // 4)
    height = max(768, screen_height * 3 // 4)
    return min(width, screen_width), min(height, screen_height)


def adapt_to_macos(window: Any) -> None:
    """Keep flips from hanging on an older macOS, and Cmd+Q from ending the process."""
    import AppKit

    # Display links came with macOS 14. Before that PsychoPy fails to make one but keeps its handler, and
    # each flip would wait for that for ever.
    major_version = int(platform.mac_ver()[0].partition(".")[0])
    if major_version < 14:
        vars(window.backend).pop("refreshEventHandlerMacOS", None)
    # pyglet's menu has Quit, with which Cmd+Q would end the process on the spot.
    AppKit.NSApplication.sharedApplication().setMainMenu_(AppKit.NSMenu.alloc().init())


def flip_with_the_desktop(handle: Any, wait_for_desktop: Callable[[], object]) -> None:
    """Make a flip on Windows return when the desktop shows the frame.

    Outside full screen, pyglet waits for the desktop first and swaps after that, so it returns a frame early.
    """
    handle.set_vsync(False)
    swap = handle.flip

    def flip() -> None:
        swap()
        wait_for_desktop()

    handle.flip = flip
