"""Writing, replacing and deleting files so that the change is whole and outlasts a power cut.

These functions raise `OSError`, which their callers put into words with `advice_for`.
"""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

# How file systems, those of network shares above all, say that they do not offer a call.
UNSUPPORTED_ERRNOS = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}

_HELD_SECONDS = 3.0
_RETRY_SECONDS = 0.05


def retry_while_held[T](operation: Callable[[], T]) -> T:
    """Return the result of a file operation, which is tried again for a few seconds while access is denied.

    On Windows, a file that a virus scanner, a backup or OneDrive has open cannot be renamed, replaced or
    deleted, and sometimes not opened for writing. Python raises both of the errors concerned, 5 and 32, as
    `PermissionError`, so only time tells them from a lack of permission.
    """
    give_up_at = time.monotonic() + _HELD_SECONDS
    while True:
        try:
            return operation()
        except PermissionError:
            if time.monotonic() >= give_up_at:
                raise
            time.sleep(_RETRY_SECONDS)


def write_advice(error: OSError) -> str:
    """Return a sentence on what to check after a write has failed."""
    if isinstance(error, PermissionError):
        return (
            "Check that you may write there, and that no other program, such as Excel, OneDrive or a virus "
            "scanner, has the file open."
        )
    return "Check that the disk has room and may be written to."


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    """Create or replace a file in an existing folder. It stays as it was until all `parts` are on disk."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.new")
    try:
        write_synced(draft, parts)
        retry_while_held(lambda: draft.replace(path))
    except BaseException:
        with suppress(OSError):
            delete_file(draft)
        raise
    sync_folder(path.parent)


def write_synced(path: Path, parts: Iterable[bytes]) -> None:
    """Write a file in place and sync it. A network share may say only then that it is full."""
    with path.open("wb") as file:
        file.writelines(parts)
        file.flush()
        sync_file(file.fileno())


def delete_file(path: Path) -> None:
    """Delete a file for good, if it exists."""
    retry_while_held(lambda: path.unlink(missing_ok=True))
    sync_folder(path.parent)


def sync_file(descriptor: int) -> None:
    """Wait until an open file's content is on disk, where the file system can tell."""
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in UNSUPPORTED_ERRNOS:
            raise
    if sys.platform == "darwin":  # where fsync stops at the drive's own cache
        import fcntl

        with suppress(OSError):  # network drives do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    """Wait until a folder's list of names is on disk. Windows and many network shares cannot."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
