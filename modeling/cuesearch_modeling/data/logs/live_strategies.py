"""The service's record of the researcher's own strategies with which it classified each session."""

from collections.abc import Iterable
from pathlib import Path

from cuesearch_shared.files.folders import write_file

FOLDER = "strategies-used"
COLUMN, SEPARATOR = "live_strategies", " | "  # in an export's table of participants
BUILT_IN_ONLY = "the built-in strategies alone"


def save_source(service_folder: Path, session: str, source: str) -> None:
    """`source` names a file and its hash. A session that never met one has no record."""
    earlier, path = read_sources([service_folder], session), service_folder / FOLDER / f"{session}.txt"
    if source or earlier:
        path.parent.mkdir(exist_ok=True)
        write_file(
            path, "\n".join(dict.fromkeys([*earlier, source or BUILT_IN_ONLY])).encode(errors="replace")
        )


def read_sources(folders: Iterable[Path], session: str) -> list[str]:
    paths = [folder / FOLDER / f"{session}.txt" for folder in folders]
    texts = [path.read_text("utf-8", "replace") for path in paths if path.is_file()]
    return list(dict.fromkeys(line for text in texts for line in text.splitlines()))


def is_same_source(source: str, other: str) -> bool:
    """By their hashes, whatever they are called."""
    return source.rpartition("(")[2] == other.rpartition("(")[2]
