"""Writing and deleting files and folders so that a change happens whole or not at all.

`write_file` and `write_folder` raise a `CuesearchError` with a message for the user. The functions that they
are built from raise `OSError`, which a caller can put into words with `storing` or `write_advice`.
"""

import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from cuesearch_shared.errors import CuesearchError, StorageError

# How file systems, above all those of network shares, say that they do not offer a call.
UNSUPPORTED_ERRNOS = {errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP}

_HELD_SECONDS = 3.0  # how long to wait for another program to close a file
_RETRY_SECONDS = 0.05

_DRAFT_FOLDER = ".cuesearch-draft"
# What a file manager leaves in a folder that someone has only looked at, and the draft of a killed run.
_IGNORED_NAMES = {
    ".ds_store",
    ".localized",
    "icon\r",
    "thumbs.db",
    "desktop.ini",
    ".directory",
    _DRAFT_FOLDER,
}


def write_file(path: Path, content: bytes) -> None:
    """Create or replace a file atomically, or raise a `CuesearchError` that says why that failed."""
    try:
        write_atomically(path, [content])
    except OSError as error:
        raise CuesearchError(
            f"{path} cannot be written ({error.strerror}). Nothing was changed. {write_advice(error)}"
        ) from error


def make_folder(folder: Path) -> None:
    """Create a folder and any missing ones above it, and wait until their names are on disk."""
    with storing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    for parent in folder.absolute().parents:  # also those that an interrupted run has made
        sync_folder(parent)


def is_new_or_empty(folder: Path) -> bool:
    """Return whether a folder does not exist yet, or holds nothing that its user would see."""
    if not folder.is_dir():
        return not folder.exists()
    return all(
        path.name.casefold() in _IGNORED_NAMES or path.name.startswith("._") for path in folder.iterdir()
    )


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all `files` into a folder that `is_new_or_empty`, or else none of them.

    `files` maps paths within the folder, which may have subfolders, to their content. After a failure, such
    as a full disk, everything is removed again, so that nothing stands in the way of a second attempt.

    A new folder appears by one rename, so that even a kill leaves no part of it. An existing one may be in
    use, as by a terminal, and so is kept and filled.
    """
    new_folders = [path for path in (folder, *folder.parents) if not path.exists()]
    if new_folders:
        draft = folder.with_name(f".{folder.name}{_DRAFT_FOLDER}")
        moves = {draft: folder}
    else:
        draft = folder / _DRAFT_FOLDER
        moves = {draft / Path(name).parts[0]: folder / Path(name).parts[0] for name in files}
    moved: list[Path] = []
    try:
        shutil.rmtree(draft, ignore_errors=True)
        _write_synced_tree(draft, files)
        for source, target in moves.items():
            moved.append(retry_while_held(partial(source.rename, target)))
    except BaseException as error:
        _undo_writing([*moved, draft], new_folders)
        if isinstance(error, OSError):
            raise CuesearchError(
                f"{folder} cannot be written ({error.strerror}). Nothing was kept. {write_advice(error)}"
            ) from error
        raise
    with suppress(OSError):  # all files are in place, so an empty draft that stays does no harm
        retry_while_held(draft.rmdir)
    for changed_folder in (folder, *(path.parent for path in new_folders)):
        sync_folder(changed_folder)


def _write_synced_tree(folder: Path, files: Mapping[str, bytes]) -> None:
    """Create a folder with these files, and sync each file and each folder in it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_synced(folder / name, [content])
    for subfolder in {folder / parent for name in files for parent in Path(name).parents}:
        sync_folder(subfolder)


def _undo_writing(written: Iterable[Path], new_folders: Iterable[Path]) -> None:
    """Remove the `written` files and folders, and then the `new_folders` if they are empty."""
    for path in written:
        shutil.rmtree(path, ignore_errors=True)
        with suppress(OSError):
            path.unlink()
    for folder in new_folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def storing(path: Path) -> Iterator[None]:
    """Turn an `OSError` inside the block into a `StorageError` that names `path` and says what to check."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write to {path}: {error.strerror}. {write_advice(error)}") from error


def write_advice(error: OSError) -> str:
    """Return a sentence on what to check after a write has failed."""
    if isinstance(error, PermissionError):
        return (
            "Check that you may write there, and that no other program, such as Excel, OneDrive or a virus "
            "scanner, has the file open."
        )
    return "Check that the disk has room and may be written to."


def retry_while_held[T](operation: Callable[[], T]) -> T:
    """Return the result of a file operation, which is tried again for a few seconds while access is denied.

    On Windows, a file that a virus scanner, a backup or OneDrive has open cannot be renamed, replaced or
    deleted, and sometimes not opened for writing. Python raises both of the errors concerned, 5 and 32, as
    `PermissionError`, so only waiting can distinguish them from a lack of permission.
    """
    give_up_at = time.monotonic() + _HELD_SECONDS
    while True:
        try:
            return operation()
        except PermissionError:
            if time.monotonic() >= give_up_at:
                raise
            time.sleep(_RETRY_SECONDS)


def write_atomically(path: Path, parts: Iterable[bytes]) -> None:
    """Create or replace a file in an existing folder, in a way that outlasts a power cut.

    The file stays as it was until all `parts` of the new content are on disk.
    """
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
    """Delete a file if it exists, and sync its folder so that a power cut does not bring it back."""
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
    """Wait until a folder's list of names is on disk. Windows and many network shares cannot tell."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
