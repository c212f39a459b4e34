"""A researcher's decisions on which version of a session counts, as they are stored.

A pick is a file in the folder `versions` that never changes, so the picks of several folders merge by being
put together. The same folder holds copies of versions that were recorded elsewhere. Their names do not end
in `.jsonl`, so no booth resumes or sends one.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from cuesearch_shared import limits
from cuesearch_shared.session.events import Index, ParticipantId, SessionId, SessionStarted
from cuesearch_shared.storage import log

VERSIONS_FOLDER = "versions"
_PICK_SUFFIX = ".pick.json"
_COPY_SUFFIX = ".jsonl.version"


class Rejection(Struct, frozen=True):
    """A version that was not picked, identified by its first lines.

    `checksum` is the CRC-32 of its first `events` lines, which no other version shared. `trials` is how many
    trials it had finished.
    """

    events: Index
    checksum: int
    trials: Index


class Pick(Struct, frozen=True, kw_only=True):
    """One decision on which version of a session counts. It lists the `rejected` versions.

    `id` is random. `step` is one above the highest that its writer saw, so picks are ordered without a clock.
    """

    id: SessionId
    session: SessionId
    participant: ParticipantId
    utc: Annotated[str, Meta(max_length=40)]
    step: Annotated[int, Meta(ge=0, le=2**32)]
    rejected: tuple[Rejection, ...]


def write_pick(folder: Path, pick: Pick) -> None:
    """Store a pick in a booth's or a service's folder."""
    path = folder / VERSIONS_FOLDER / f"{log.short_session_id(pick.session)}-{pick.id}{_PICK_SUFFIX}"
    log.write_whole(path, [msgspec.json.encode(pick), b"\n"])


def read_picks(paths: Iterable[Path], problems: list[str]) -> dict[str, set[Pick]]:
    """Return the picks among `paths`, by session. A damaged one adds a line to `problems`."""
    picks: dict[str, set[Pick]] = defaultdict(set)
    for path in _version_files_with_suffix(_PICK_SUFFIX, paths):
        try:
            with path.open("rb") as file:
                pick = msgspec.json.decode(file.read(limits.MAX_EVENT_BYTES), type=Pick)
        except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            problems.append(
                f"{VERSIONS_FOLDER}/{path.name} is damaged, so that pick is ignored. Delete the file, and "
                "run `cuesearch pick` again."
            )
        else:
            picks[pick.session].add(pick)
    return dict(picks)


def version_copy_path(folder: Path, started: SessionStarted, code: str) -> Path:
    """Return where a booth's or a service's folder keeps its copy of the version with this code."""
    return folder / VERSIONS_FOLDER / f"{log.log_stem(started)}-{code}{_COPY_SUFFIX}"


def version_copies_among(paths: Iterable[Path]) -> list[Path]:
    """Return the paths that are copies of versions which were recorded elsewhere."""
    return _version_files_with_suffix(_COPY_SUFFIX, paths)


def _version_files_with_suffix(suffix: str, paths: Iterable[Path]) -> list[Path]:
    """Return the paths in a folder `versions` that end with `suffix`, except hidden files."""
    return [
        path
        for path in paths
        if path.parent.name == VERSIONS_FOLDER
        and path.name.endswith(suffix)
        and not path.name.startswith(".")
    ]
