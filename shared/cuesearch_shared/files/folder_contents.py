"""What lies in a folder and below it, among the links, bins and placeholders that lab computers leave."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path

# The bins and snapshots of Windows and of file servers. Those of Linux and macOS are hidden folders.
_BINS = {"$recycle.bin", "recycler", "#recycle", "@recycle", "#snapshot", "~snapshot", "@recently-snapshot"}
_PLACEHOLDER = ".icloud"


@dataclass(frozen=True)
class FolderContents:
    """Each folder is looked at once, however many links lead to it.

    `discarded` files are in a bin or a hidden folder. `in_cloud` has the paths of files for which iCloud
    has left only a placeholder. `unreachable` are broken links, and folders that cannot be listed.
    """

    files: list[Path] = field(default_factory=list)
    discarded: list[Path] = field(default_factory=list)
    in_cloud: list[Path] = field(default_factory=list)
    unreachable: list[Path] = field(default_factory=list)


def scan_folder(folder: Path) -> FolderContents:
    found = FolderContents()
    # A link that leads upwards would bring in whatever lies beside the folder.
    seen = set(folder.resolve().parents)
    waiting, bins = deque([folder]), deque[Path]()
    while waiting or bins:
        discarded = not waiting
        here = (waiting or bins).popleft()
        if here.resolve() in seen:
            continue
        seen.add(here.resolve())
        try:
            paths = sorted(here.iterdir())
            subfolders = {path for path in paths if path.is_dir()}
        except OSError:
            found.unreachable.extend([] if discarded else [here])
            continue
        for path in paths:
            if path in subfolders:
                (bins if discarded or _is_bin(path) else waiting).append(path)
            elif discarded:
                found.discarded.append(path)
            elif original := icloud_original(path):
                found.in_cloud.extend([] if original in paths else [original])
            elif path.is_file():
                found.files.append(path)
            elif path.is_symlink() and path.name[0] != ".":
                found.unreachable.append(path)
    found.files.sort()
    return found


def icloud_original(path: Path) -> Path | None:
    """The file that this one is iCloud's placeholder for."""
    name = path.name[1:].removesuffix(_PLACEHOLDER)
    return path.with_name(name) if name.strip(".") and path.name == f".{name}{_PLACEHOLDER}" else None


def icloud_placeholder(path: Path) -> Path:
    return path.with_name(f".{path.name}{_PLACEHOLDER}")


def not_downloaded_message(name: object) -> str:
    return f"{name} is in iCloud and not on this computer. In the Finder, choose Download Now for it."


def _is_bin(folder: Path) -> bool:
    return folder.name[0] == "." or folder.name.casefold() in _BINS
