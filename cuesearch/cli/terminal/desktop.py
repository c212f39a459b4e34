"""Whether somebody sits at this machine, and their browser."""

import os
import sys
import threading


def has_display() -> bool:
    """Return whether a window could be opened."""
    return sys.platform in ("win32", "darwin") or bool(os.environ.get("DISPLAY"))


def is_attended() -> bool:
    """Return whether a person sits at a desktop, and not a script or a remote shell."""
    return has_display() and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ


def open_in_browser(url: str) -> None:
    import webbrowser

    # With some browsers the call returns only when they are closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
