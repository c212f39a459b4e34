"""Listing the files below a folder, despite the links, recycle bins and iCloud placeholders among them."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

# The bins and snapshots of Windows and of file servers. Those of Linux and macOS are hidden folders.
_BINS = {"$recycle.bin", "recycler", "#recycle", "@recycle", "#snapshot", "~snapshot", "@recently-snapshot"}
_ICLOUD_SUFFIX = ".icloud"


@dataclass(frozen=True)
class FolderContents:
    """What lies in a folder and its subfolders.

    Attributes:
        files: the ordinary files, sorted.
        discarded: the files in a recycle bin or a hidden folder.
        in_cloud: the paths of files for which iCloud has left only a placeholder.
        unreachable: broken links, and folders that cannot be listed.
    """

    files: list[Path] = field(default_factory=list)
    discarded: list[Path] = field(default_factory=list)
    in_cloud: list[Path] = field(default_factory=list)
    unreachable: list[Path] = field(default_factory=list)


def scan_folder(folder: Path) -> FolderContents:
    """Return what lies in a folder and below it. A subfolder is read once, however many links lead to it."""
    contents = FolderContents()
    # The parents count as visited, since a link upwards would bring in what lies beside the folder.
    visited = set(folder.resolve().parents)
    ordinary_folders = deque([folder])
    bins = deque[Path]()
    while ordinary_folders or bins:
        # Bins come last, so that a folder that can also be reached outside a bin does not count as discarded.
        in_bin = not ordinary_folders
        current = bins.popleft() if in_bin else ordinary_folders.popleft()
        if current.resolve() in visited:
            continue
        visited.add(current.resolve())
        try:
            paths = sorted(current.iterdir())
            subfolders = {path for path in paths if path.is_dir()}
        except OSError:
            if not in_bin:
                contents.unreachable.append(current)
            continue
        for path in paths:
            if path in subfolders:
                queue = bins if in_bin or _is_bin(path) else ordinary_folders
                queue.append(path)
            elif in_bin:
                contents.discarded.append(path)
            elif original := icloud_original(path):
                if original not in paths:
                    contents.in_cloud.append(original)
            elif path.is_file():
                contents.files.append(path)
            elif path.is_symlink() and not path.name.startswith("."):
                contents.unreachable.append(path)
    contents.files.sort()
    return contents


def icloud_original(path: Path) -> Path | None:
    """Return the file for which `path` is iCloud's placeholder, or None if it is no placeholder."""
    name = path.name[1:].removesuffix(_ICLOUD_SUFFIX)
    is_placeholder = name.strip(".") != "" and path.name == f".{name}{_ICLOUD_SUFFIX}"
    return path.with_name(name) if is_placeholder else None


def icloud_placeholder(path: Path) -> Path:
    """Return the path of the placeholder that iCloud leaves when it takes this file off the computer."""
    return path.with_name(f".{path.name}{_ICLOUD_SUFFIX}")


def not_downloaded_message(name: object) -> str:
    return f"{name} is in iCloud and not on this computer. In the Finder, choose Download Now for it."


def _is_bin(folder: Path) -> bool:
    """Return whether a folder is a recycle bin, a snapshot or hidden."""
    return folder.name.startswith(".") or folder.name.casefold() in _BINS
