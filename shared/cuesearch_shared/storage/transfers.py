"""Transfers of a session to another booth, and the logs that a transfer leaves behind.

Only the service transfers a session: it adds `session_moved` to its log, and then the new booth goes on. A
transfer is identified by the number of that event. Where two logs of a session diverge, the one with that
event at the point of divergence is the one that booths may add to. The other is a late log, which is kept
whole in the folder `late`. `versions.py` decides which of them counts.

The booth that the session has left also keeps a transferred log: its copy of how the session went on.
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
TRANSFERRED_SUFFIX = ".moved.jsonl"


def parse_transfer(line: bytes) -> events.SessionMoved | None:
    """Return the transfer on a line, or None if the line has another event or is damaged."""
    if b'"session_moved"' in line:  # much quicker than decoding every line
        with suppress(EventError):
            event = events.decode(line).event
            if isinstance(event, events.SessionMoved):
                return event
    return None


def missed_transfer(transfers: Sequence[int], other_transfers: Sequence[int]) -> int | None:
    """Return the number of the transfer that a log has missed and another log of its session has.

    The arguments are the entry numbers of the transfers in each log. Only their first difference matters.
    The result is None if they do not differ, or if at that point it is the other log that lacks a transfer.
    """
    for transfer, other_transfer in zip_longest(transfers, other_transfers):
        if transfer == other_transfer:
            continue
        other_comes_first = transfer is None or (other_transfer is not None and other_transfer < transfer)
        return other_transfer if other_comes_first else None
    return None


def count_trials(lines: Iterable[bytes]) -> int:
    """Return how many trials end in these lines."""
    return sum(isinstance(events.decode(line).event, events.ChoiceMade | events.TimedOut) for line in lines)


def late_log_path(
    folder: Path, started: events.SessionStarted, transfer: int, *, service: bool = False
) -> Path:
    """Return where a booth's or a service's folder keeps the late log that missed this transfer."""
    return folder / LATE_FOLDER / f"{log.log_stem(started)}-{transfer}{log.log_suffix(service=service)}"


def is_late_log(path: Path) -> bool:
    """Return whether a path is in a folder `late` and is named participant-session-transfer.

    The name is checked because a lab may have a folder `late` for other reasons.
    """
    stem = path.name.partition(".")[0]
    return path.parent.name == LATE_FOLDER and stem.count("-") == 2


def home_folder(path: Path) -> Path:
    """Return the folder of the booth or the service that keeps this log."""
    is_in_subfolder = is_late_log(path) or bool(version_copies_among([path]))
    return path.parent.parent if is_in_subfolder else path.parent


def transferred_log_path(folder: Path, started: events.SessionStarted) -> Path:
    """Return where a booth keeps its copy of a session that has gone on at another booth."""
    return folder / f"{log.log_stem(started)}{TRANSFERRED_SUFFIX}"


def is_transferred_log(path: Path) -> bool:
    return path.name.endswith(TRANSFERRED_SUFFIX)
