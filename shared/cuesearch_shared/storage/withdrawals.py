"""Who has withdrawn from a study, so that a folder never takes their data back in.

Each withdrawal is a file, its marker, named by a hash of the participant's ID, which keeps the ID itself out
of the folder. It lists the sessions that were deleted, by the part of their IDs that is in a log's name.
Where two people had one ID, a withdrawal can be of one session, and then the hash is of both IDs.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from cuesearch_shared.files import atomic
from cuesearch_shared.storage.log import CACHE_FOLDER, short_session_id

WITHDRAWN_FOLDER = "withdrawn"
# Where a service makes the monitor's downloads. They hold everyone's data, so any withdrawal deletes them.
DRAFTS_FOLDER = Path(CACHE_FOLDER, "downloads")

_MARKER_PATTERN = "?" * 64  # the length of a SHA-256 in hexadecimal


def marker_name(participant: str, session: str = "") -> str:
    """Return the name of the marker that withdraws an ID or, with `session`, that one session."""
    identity = f"{participant}\n{short_session_id(session)}" if session else participant
    return hashlib.sha256(identity.encode()).hexdigest()


def marker_names(participant: str, session: str) -> set[str]:
    """Return the names of the markers that would withdraw a session: the participant's and the session's."""
    return {marker_name(participant), marker_name(participant, session)}


def has_withdrawn(folder: Path, participant: str, session: str = "") -> bool:
    """Return whether this folder, or one above it, has a marker for the participant or for their session."""
    names = marker_names(participant, session)
    return any(
        (ancestor / WITHDRAWN_FOLDER / name).exists()
        for ancestor in _folder_and_parents(folder)
        for name in names
    )


def markers_in(folder: Path) -> list[Path]:
    """Return the markers of this folder alone."""
    return [path for path in (folder / WITHDRAWN_FOLDER).glob(_MARKER_PATTERN) if path.is_file()]


def applicable_markers(folder: Path) -> list[Path]:
    """Return the markers of this folder and of those above it. A withdrawal holds for all folders below."""
    return [marker for ancestor in _folder_and_parents(folder) for marker in markers_in(ancestor)]


def read_marker(marker: Path) -> list[str]:
    """Return the short IDs of the deleted sessions that a marker lists."""
    return marker.read_text("ascii", "replace").split()


def count_withdrawn(files: Iterable[Path]) -> int:
    """Return the number of people whose deleted sessions the markers among these files list.

    A person has a marker in each folder, and another for a panel's ID. Those that share a session are one's.
    """
    sessions_by_person: list[set[str]] = []
    for path in files:
        if path.match(f"{WITHDRAWN_FOLDER}/{_MARKER_PATTERN}") and (sessions := set(read_marker(path))):
            overlapping = [known for known in sessions_by_person if known & sessions]
            others = [known for known in sessions_by_person if not known & sessions]
            sessions_by_person = [*others, sessions.union(*overlapping)]
    return len(sessions_by_person)


def write_withdrawal(
    folder: Path, participant: str, sessions: Iterable[str] = (), only_session: str = ""
) -> None:
    """Mark a participant as withdrawn, and list their deleted `sessions`.

    With `only_session`, the withdrawal is of that one session and not of the participant's ID.
    """
    write_marker(folder / WITHDRAWN_FOLDER / marker_name(participant, only_session), sessions)


def write_marker(marker: Path, sessions: Iterable[str]) -> None:
    """Create a marker if there is none, add these sessions to its list, and wait until it is on disk."""
    marker.parent.mkdir(exist_ok=True)
    with marker.open("a", encoding="ascii", errors="replace") as file:
        file.writelines(f"{session}\n" for session in sessions)
        file.flush()
        atomic.sync_file(file.fileno())
    atomic.sync_folder(marker.parent)
    atomic.sync_folder(marker.parent.parent)


def _folder_and_parents(folder: Path) -> set[Path]:
    """Return a folder and all above it. Through a link, those above the link and those above its target."""
    resolved = folder.resolve()
    # With ".." in it, a path's parents as typed need not contain the folder at all.
    parents_as_typed = [] if ".." in folder.parts else folder.absolute().parents
    return {resolved, *resolved.parents, *parents_as_typed}
