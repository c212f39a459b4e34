"""Being the only process that works on something in a folder."""

import errno
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from cuesearch_shared.errors import CuesearchError, StorageError
from cuesearch_shared.files.atomic import UNSUPPORTED_ERRNOS
from cuesearch_shared.storage.log import storing

LOCKS_FOLDER = ".locks"
_PATIENCE_SECONDS = 0.2  # `is_locked` holds a lock for a moment


class LockedError(CuesearchError):
    """Another process holds the lock. `advice` is empty, or a sentence to add to any message about it."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message + advice)
        self.advice = advice


class FolderLock:
    """The lock in the folder, which every user and machine sees. The system frees it if the process dies.

    On a share that has no locks, a file that names the process stands in. Only that process's own machine
    can tell when such a file is stale.
    """

    def __init__(self, folder: Path, name: str, otherwise: str) -> None:
        self._folder, self._otherwise = folder, otherwise
        self._path = folder / LOCKS_FOLDER / f"{name}.lock"
        self._held: filelock.BaseFileLock | None = None

    def acquire(self) -> None:
        with storing(self._folder):
            try:
                self._held = _acquire_file_lock(self._path, self._otherwise)
            except OSError as error:
                if error.errno not in {*UNSUPPORTED_ERRNOS, errno.ENOLCK}:
                    raise
                marker = filelock.SoftFileLock(self._path.with_suffix(".held"), thread_local=False)
                try:
                    marker.acquire(timeout=_PATIENCE_SECONDS)
                except filelock.Timeout:
                    advice = f" If that has crashed, delete {marker.lock_file}."
                    raise LockedError(self._otherwise, advice) from None
                self._held = marker

    def renew(self) -> None:
        """Take the lock again if its file was deleted."""
        with suppress(StorageError, OSError):  # the folder's drive may come back
            if self._held is None or not Path(self._held.lock_file).exists():
                self.release()
                self.acquire()

    def release(self) -> None:
        held, self._held = self._held, None
        if held:
            with suppress(OSError):
                held.release()


@contextmanager
def locked(folder: Path, name: str, *, busy_message: str) -> Iterator[FolderLock]:
    """A second lock, among this user's temporary files, holds even when the folder is deleted."""
    lock = FolderLock(folder, name, busy_message)
    digest = hashlib.sha256(bytes(Path.home()) + bytes(folder.resolve() / name)).hexdigest()[:32]
    with ExitStack() as held:
        with suppress(OSError):  # no reason to turn a participant away
            outside = Path(tempfile.gettempdir()) / f"cuesearch-{digest}.lock"
            held.callback(_discard, _acquire_file_lock(outside, busy_message))
        lock.acquire()
        held.callback(lock.release)
        yield lock


def is_locked(folder: Path, name: str) -> bool:
    lock = FolderLock(folder, name, "")
    try:
        if any((folder / LOCKS_FOLDER).glob(f"{name}.*")):
            lock.acquire()
            lock.release()
    except CuesearchError as error:
        return isinstance(error, LockedError)
    return False


def _acquire_file_lock(path: Path, otherwise: str) -> filelock.BaseFileLock:
    lock = filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except filelock.Timeout as error:
        raise LockedError(otherwise) from error
    return lock


def _discard(lock: filelock.BaseFileLock) -> None:
    with suppress(OSError):  # on Windows, releasing deletes the file
        Path(lock.lock_file).unlink()
    lock.release()
