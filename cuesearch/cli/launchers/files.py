"""The file that each system runs on a double click. Every word of its command stays text."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple


class LauncherFile(NamedTuple):
    """A launcher's file name and content."""

    name: str
    content: bytes


def launcher_file(system: str, title: str, command: Sequence[str], *, terminal: bool) -> LauncherFile:
    """Return the file that runs `command` on a double click.

    `system` is as in `sys.platform`. With `terminal`, what the command prints stays in view.
    """
    stem = file_stem(title)
    if system == "win32":
        return LauncherFile(f"{stem}.cmd", _batch_file(command, terminal).encode())
    if system == "darwin":
        return LauncherFile(f"{stem}.command", f"#!/bin/sh\nexec {shlex.join(command)}\n".encode())
    return LauncherFile(f"{stem}.desktop", _desktop_entry(title, command, terminal).encode())


def file_stem(title: str) -> str:
    """Return a title with a hyphen for whatever is not a letter or a digit."""
    return re.sub(r"\W+", "-", title).strip("-")


def _batch_file(command: Sequence[str], terminal: bool) -> str:
    """Return a Windows batch file that runs `command`.

    A Windows path has no quotation mark, and between two of them only % and ! mean anything.
    """
    program, *arguments = command
    if not terminal:
        program = re.sub(r"python\.exe$", "pythonw.exe", program, flags=re.IGNORECASE)
    line = " ".join('"{}"'.format(word.replace("%", "%%")) for word in (program, *arguments))
    start = "" if terminal else 'start "" '
    lines = ["@echo off", "setlocal DisableDelayedExpansion", "chcp 65001 >nul", start + line, ""]
    return "\r\n".join(lines)


def _desktop_entry(title: str, command: Sequence[str], terminal: bool) -> str:
    """Return a Linux desktop entry that runs `command`."""
    # GLib looks for the program before it reads %% as %, so a shell stands first and passes the words on.
    words = ["-c", 'exec "$@"', "sh", *command]
    line = " ".join('"{}"'.format(re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%")) for word in words)
    entries = {
        "Type": "Application",
        "Name": title,
        "Exec": f"/bin/sh {line}",
        "Icon": "network-server" if terminal else "video-display",
        "Terminal": str(terminal).lower(),
        "Categories": "Science;Education;",
    }
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"})
    return "[Desktop Entry]\n" + "".join(
        f"{key}={value.translate(escapes)}\n" for key, value in entries.items()
    )
