"""Saving which version of a session counts, in every folder that has a log of it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cuesearch_shared.errors import CuesearchError, InputError, StorageError
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import version_copies_among, version_copy_path, write_pick
from cuesearch_shared.storage.transfers import home_folder
from cuesearch_shared.storage.versions import LogVersion, SessionVersions


def save_pick(files: Sequence[Path], session: SessionVersions, chosen: LogVersion) -> list[Path]:
    """Make `chosen` count, and return the folders in which that was saved. No file is changed or deleted.

    A folder that lacks the chosen version gets a copy, so that each gives the same result when read alone.
    """
    logs_by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in [*log.logs_among(files), *version_copies_among(files)]:
        if log.read_owner(path).session == session.session_id:
            logs_by_folder[home_folder(path)].append(path)
    chosen_log = log.read_log(chosen.path)
    pick = session.new_pick(chosen)
    current = LogVersion.from_log(chosen_log)  # a booth may have added to it since `chosen` was read
    failures = []
    for folder, paths in logs_by_folder.items():
        try:
            if not any(_contains_version(path, current) for path in paths):
                copy_path = version_copy_path(folder, current.session.started, current.code)
                log.write_whole(copy_path, chosen_log.lines)
            write_pick(folder, pick)
        except StorageError as error:
            failures.append(str(error))
    if failures:
        heading = f"The pick is missing from {len(failures)} of {len(logs_by_folder)} folders."
        raise CuesearchError("\n".join([heading, *failures, "Then run this command again."]))
    return list(logs_by_folder)


def _contains_version(path: Path, version: LogVersion) -> bool:
    """Return whether a file is a readable log with all of this version's events."""
    try:
        return LogVersion.from_log(log.read_log(path)).contains(version)
    except InputError:
        return False
