"""Files that someone puts into the service's folder while it runs."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

type _Stamp = tuple[int, int]  # a file's size and time of change


class NewFileWatcher:
    """Says when a file is ready to be read. One that is still being copied would look like a torn log."""

    def __init__(self) -> None:
        self._seen: dict[Path, _Stamp] = {}
        self._reported: dict[Path, _Stamp] = {}

    def ready_files(self, paths: Iterable[Path]) -> list[Path]:
        """Return those of `paths` that have not changed since the last call. Each is given once a change."""
        stamps: dict[Path, _Stamp] = {}
        for path in paths:
            with suppress(OSError):
                status = path.stat()
                stamps[path] = status.st_size, status.st_mtime_ns
        unchanged = {path: stamp for path, stamp in stamps.items() if self._seen.get(path) == stamp}
        ready = [path for path, stamp in unchanged.items() if self._reported.get(path) != stamp]
        self._seen, self._reported = stamps, unchanged
        return sorted(ready)
