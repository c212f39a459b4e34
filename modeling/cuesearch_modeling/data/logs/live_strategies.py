"""Which files of a researcher's strategies the service classified each session with.

A source is a text that names such a file and then, in brackets, its hash. The service keeps a session's
sources in a file beside the logs, so that an analysis can say when its numbers differ from the live ones.
"""

from collections.abc import Iterable
from pathlib import Path

from cuesearch_shared.files.atomic import write_file

FOLDER = "strategies-used"
COLUMN = "live_strategies"  # in an export's table of participants
SEPARATOR = " | "  # between the sources in that column
BUILT_IN_ONLY = "the built-in strategies alone"


def save_source(service_folder: Path, session: str, source: str) -> None:
    """Add a source to a session's file of sources. An empty one means the built-in strategies alone.

    A session that has only ever been classified with those gets no file.
    """
    earlier = read_sources([service_folder], session)
    if not source and not earlier:
        return
    sources = dict.fromkeys([*earlier, source or BUILT_IN_ONLY])
    path = _sources_path(service_folder, session)
    path.parent.mkdir(exist_ok=True)
    write_file(path, "\n".join(sources).encode(errors="replace"))


def read_sources(folders: Iterable[Path], session: str) -> list[str]:
    """Return the sources that any of these folders has for a session, each once."""
    paths = [_sources_path(folder, session) for folder in folders]
    texts = [path.read_text("utf-8", "replace") for path in paths if path.is_file()]
    return list(dict.fromkeys(line for text in texts for line in text.splitlines()))


def is_same_source(source: str, other: str) -> bool:
    """Return whether two sources have the same hash, whatever their files are called."""
    return source.rpartition("(")[2] == other.rpartition("(")[2]


def _sources_path(folder: Path, session: str) -> Path:
    return folder / FOLDER / f"{session}.txt"
