"""Keeping a compiled library's printing out of a command's output."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDOUT = 1


@contextmanager
def silence_c_stdout() -> Iterator[None]:
    """C writes to standard output past `sys.stdout`, and holds what it wrote in a buffer of its own."""
    c_library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    sys.stdout.flush()
    kept = os.dup(_STDOUT)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDOUT)
        yield
    finally:
        c_library.fflush(None)
        os.dup2(kept, _STDOUT)
        os.close(kept)
