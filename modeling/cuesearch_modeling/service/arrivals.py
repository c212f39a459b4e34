"""Noticing the files that someone puts into the service's folder while it runs."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cuesearch_shared.storage.file_stamp import FileStamp


class NewFileWatcher:
    """Says when a file is ready to be read. One that is still being copied would look like a torn log."""

    def __init__(self) -> None:
        self._previous: dict[Path, FileStamp] = {}  # as the last call saw them
        self._reported: dict[Path, FileStamp] = {}

    def ready_files(self, paths: Iterable[Path]) -> list[Path]:
        """Return those of `paths` that have not changed since the last call.

        A file is returned once, and again only after it has changed and come to rest.
        """
        stamps: dict[Path, FileStamp] = {}
        for path in paths:
            with suppress(OSError):
                stamps[path] = FileStamp.read(path)
        unchanged = {path: stamp for path, stamp in stamps.items() if self._previous.get(path) == stamp}
        ready = [path for path, stamp in unchanged.items() if self._reported.get(path) != stamp]
        self._previous = stamps
        self._reported = unchanged
        return sorted(ready)
