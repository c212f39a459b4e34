"""Keeping a compiled library's printing out of a command's output."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_STDOUT_DESCRIPTOR = 1


@contextmanager
def silence_c_stdout() -> Iterator[None]:
    """Discard what compiled code prints to standard output inside the block.

    C writes to the file descriptor and not through `sys.stdout`, so the descriptor is redirected. C also
    keeps a separate buffer, which must be flushed before the descriptor is restored.
    """
    c_library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    sys.stdout.flush()
    saved_stdout = os.dup(_STDOUT_DESCRIPTOR)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), _STDOUT_DESCRIPTOR)
        yield
    finally:
        c_library.fflush(None)
        os.dup2(saved_stdout, _STDOUT_DESCRIPTOR)
        os.close(saved_stdout)
