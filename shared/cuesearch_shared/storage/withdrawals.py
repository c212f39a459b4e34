"""Who has withdrawn from a study, so that a folder never takes their data back in.

Each withdrawal is a file named by a hash of the participant's ID, which keeps the ID itself out of the
folder. It lists the sessions that were deleted, by the part of their IDs that is in a log's name.
Where two people had one ID, a withdrawal can be of one session, and then the hash is of both IDs.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from cuesearch_shared.storage.log import CACHE_FOLDER, SHORT_ID_LENGTH

WITHDRAWN_FOLDER = "withdrawn"
# Where a service makes the monitor's downloads. They hold everyone's data, so any withdrawal deletes them.
DRAFTS_FOLDER = Path(CACHE_FOLDER, "downloads")


def marker_name(participant: str, session: str = "") -> str:
    who = f"{participant}\n{session[:SHORT_ID_LENGTH]}" if session else participant
    return hashlib.sha256(who.encode()).hexdigest()


def marker_names(participant: str, session: str) -> set[str]:
    """Those of the withdrawals that would cover a session."""
    return {marker_name(participant), marker_name(participant, session)}


def has_withdrawn(folder: Path, participant: str, session: str = "") -> bool:
    """A withdrawal holds for its folder and for all below it."""
    names = marker_names(participant, session)
    return any(
        (each / WITHDRAWN_FOLDER / name).exists() for each in _folder_and_parents(folder) for name in names
    )


def markers_in(folder: Path) -> list[Path]:
    return [path for path in (folder / WITHDRAWN_FOLDER).glob("?" * 64) if path.is_file()]


def applicable_markers(folder: Path) -> list[Path]:
    """All the withdrawals that hold for a folder."""
    return [marker for each in _folder_and_parents(folder) for marker in markers_in(each)]


def read_marker(marker: Path) -> list[str]:
    return marker.read_text("ascii", "replace").split()


def write_withdrawal(
    folder: Path, participant: str, sessions: Iterable[str] = (), only_session: str = ""
) -> None:
    """`only` is the one session that it is of, if it is not of the ID."""
    write_marker(folder / WITHDRAWN_FOLDER / marker_name(participant, only_session), sessions)


def write_marker(marker: Path, sessions: Iterable[str]) -> None:
    marker.parent.mkdir(exist_ok=True)
    with marker.open("a", encoding="ascii", errors="replace") as file:
        file.writelines(f"{session}\n" for session in sessions)


def _folder_and_parents(folder: Path) -> set[Path]:
    """Through a link, both the folders above the link and those above its target."""
    real = folder.resolve()
    typed = [] if ".." in folder.parts else folder.absolute().parents
    return {real, *real.parents, *typed}
