"""Telling whether a file has changed, without reading it."""

from pathlib import Path
from typing import NamedTuple, Self


class FileStamp(NamedTuple):
    """A file's size and its time of last change. Two stamps differ if it was written to between them."""

    size_bytes: int
    modified_ns: int

    @classmethod
    def read(cls, path: Path) -> Self:
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns)
