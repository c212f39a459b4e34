"""Named locks in a folder, which let only one process at a time work on something in it."""

import errno
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from cuesearch_shared.errors import CuesearchError, StorageError
from cuesearch_shared.files.atomic import UNSUPPORTED_ERRNOS, storing

LOCKS_FOLDER = ".locks"
_TIMEOUT_SECONDS = 0.2  # not 0, because `is_locked` holds a lock for a moment


class LockedError(CuesearchError):
    """Another process holds the lock. `advice` is empty, or a sentence to add to any message about it."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message + advice)
        self.advice = advice


class FolderLock:
    """A lock on a file in the folder, which every user and machine sees.

    The operating system releases it if the process dies. On a network share that has no locks, a marker file
    that names the process stands in. Only that process's own machine can tell when such a file is stale.
    """

    def __init__(self, folder: Path, name: str, busy_message: str) -> None:
        self._folder = folder
        self._busy_message = busy_message
        self._path = folder / LOCKS_FOLDER / f"{name}.lock"
        self._held: filelock.BaseFileLock | None = None

    def acquire(self) -> None:
        """Take the lock.

        Raises a `LockedError` with the `busy_message` if another process holds it, and a `StorageError` if
        the folder cannot be written to.
        """
        with storing(self._folder):
            try:
                self._held = _acquire_file_lock(self._path, self._busy_message)
            except OSError as error:
                if error.errno not in {*UNSUPPORTED_ERRNOS, errno.ENOLCK}:
                    raise
                self._held = _acquire_marker_file(self._path.with_suffix(".held"), self._busy_message)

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
    """Hold the folder's lock of this name inside the block, or raise a `LockedError` with `busy_message`.

    A second lock is held among this user's temporary files, which lasts even if the folder is deleted.
    """
    lock = FolderLock(folder, name, busy_message)
    digest = hashlib.sha256(bytes(Path.home()) + bytes(folder.resolve() / name)).hexdigest()[:32]
    with ExitStack() as cleanup:
        with suppress(OSError):  # a faulty temporary folder is no reason to turn a participant away
            temporary_path = Path(tempfile.gettempdir()) / f"cuesearch-{digest}.lock"
            cleanup.callback(_delete_and_release, _acquire_file_lock(temporary_path, busy_message))
        lock.acquire()
        cleanup.callback(lock.release)
        yield lock


def is_locked(folder: Path, name: str) -> bool:
    """Return whether the folder's lock of this name is held. If it is free, this takes it for a moment."""
    lock = FolderLock(folder, name, busy_message="")
    try:
        has_lock_file = any((folder / LOCKS_FOLDER).glob(f"{name}.*"))
        if has_lock_file:
            lock.acquire()
            lock.release()
    except CuesearchError as error:
        return isinstance(error, LockedError)
    return False


def _acquire_file_lock(path: Path, busy_message: str) -> filelock.BaseFileLock:
    """Take the operating system's lock on a file. Raises an `OSError` where the file system has no locks."""
    lock = filelock.FileLock(path, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(timeout=_TIMEOUT_SECONDS)
    except filelock.Timeout as error:
        raise LockedError(busy_message) from error
    return lock


def _acquire_marker_file(path: Path, busy_message: str) -> filelock.BaseFileLock:
    """Take a lock that is held for as long as its file exists, and that may therefore outlast a crash."""
    marker = filelock.SoftFileLock(path, thread_local=False)
    try:
        marker.acquire(timeout=_TIMEOUT_SECONDS)
    except filelock.Timeout:
        raise LockedError(busy_message, f" If that has crashed, delete {marker.lock_file}.") from None
    return marker


def _delete_and_release(lock: filelock.BaseFileLock) -> None:
    with suppress(OSError):  # on Windows, releasing deletes the file
        Path(lock.lock_file).unlink()
    lock.release()
