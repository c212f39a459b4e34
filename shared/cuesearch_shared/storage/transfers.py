"""Sessions that went on at another booth, and the late events of the booth that they left.

Only the service lets a session move: it adds `session_moved` to its copy, and then the new booth goes on. So
where two logs of a session part, the one with that event at the parting is the one that booths may add to.
The other is a late log, which is kept whole in the folder `late`. `versions.py` decides which of them counts.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from cuesearch_shared.errors import EventError
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import version_copies_among

LATE_FOLDER = "late"
TRANSFERRED_SUFFIX = ".moved.jsonl"  # a booth's copy of a session that it no longer has


def parse_transfer(line: bytes) -> events.SessionMoved | None:
    if b'"session_moved"' in line:
        with suppress(EventError):
            if isinstance(event := events.decode(line).event, events.SessionMoved):
                return event
    return None


def missed_transfer(transfers: Sequence[int], other_transfers: Sequence[int]) -> int | None:
    """The number of the move that made a log late, from its own moves and those of another copy."""
    for ours, theirs in zip_longest(transfers, other_transfers):
        if ours != theirs:
            return theirs if theirs is not None and (ours is None or theirs < ours) else None
    return None


def count_trials(lines: Iterable[bytes]) -> int:
    """How many trials end in these lines."""
    return sum(isinstance(events.decode(line).event, events.ChoiceMade | events.TimedOut) for line in lines)


def late_log_path(
    folder: Path, started: events.SessionStarted, transfer: int, *, service: bool = False
) -> Path:
    stem, _, ending = log.log_name(started, service=service).partition(".")
    return folder / LATE_FOLDER / f"{stem}-{transfer}.{ending}"


def is_late_log(path: Path) -> bool:
    """By its name too, since a lab may have a folder of that name for other reasons."""
    return path.parent.name == LATE_FOLDER and path.name.partition(".")[0].count("-") == 2


def home_folder(path: Path) -> Path:
    """Return the folder of the booth or the service that keeps this log."""
    is_in_subfolder = is_late_log(path) or bool(version_copies_among([path]))
    return path.parent.parent if is_in_subfolder else path.parent


def transferred_log_path(folder: Path, started: events.SessionStarted) -> Path:
    return folder / (log.log_name(started).partition(".")[0] + TRANSFERRED_SUFFIX)


def is_transferred_log(path: Path) -> bool:
    return path.name.endswith(TRANSFERRED_SUFFIX)
