"""A session's other versions in a booth's folder, so that the same one counts there as at the service."""

from contextlib import suppress
from pathlib import Path

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.requests import ask, fetch_log
from cuesearch_shared.errors import EventError, InputError, StorageError
from cuesearch_shared.files import atomic
from cuesearch_shared.files.folder_contents import scan_folder
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import (
    VERSIONS_FOLDER,
    Pick,
    read_picks,
    version_copies_among,
    version_copy_path,
    write_pick,
)
from cuesearch_shared.storage.versions import LogVersion, SessionVersions, compare_versions
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire import messages


def versions_in(folder: Path, session: str) -> SessionVersions | None:
    """Return a session's versions in a booth's folder, or None if it has no readable log there."""
    logs = _read_session_logs(folder, session)
    return compare_versions(logs, _read_session_picks(folder, session)) if logs else None


def share_versions(service: ServiceAddress, folder: Path, session: str) -> None:
    """Give the service this folder's picks of a session, and take its picks and its other versions.

    What fails for a lost network or a full disk is done at the next call.
    """
    picks = _read_session_picks(folder, session)
    reply = ask(service, messages.SharePicks(session=session, picks=tuple(picks)), messages.VersionsHeld)
    if not isinstance(reply, messages.VersionsHeld):
        return
    with suppress(StorageError, OSError):
        for code in reply.codes:
            _fetch_version(service, folder, session, code)
        for pick in set(reply.picks) - picks:
            if not has_withdrawn(folder, pick.participant, session):
                write_pick(folder, pick)


def _fetch_version(service: ServiceAddress, folder: Path, session: str, code: str) -> None:
    """Keep a copy of one of the service's versions, replacing any earlier and shorter copy of it."""
    local_logs = _read_session_logs(folder, session)
    if any(local.code == code for local in local_logs):
        return
    lines = fetch_log(service, session, code)
    if not lines:
        return
    try:
        state = log.parse_session(lines)
    except EventError:
        return
    fetched = LogVersion.from_log(log.Log(Path(), lines, state, torn_line=b""))
    is_known = any(local.contains(fetched) for local in local_logs)
    if is_known or has_withdrawn(folder, state.started.participant, session):
        return
    log.write_whole(version_copy_path(folder, state.started, fetched.code), lines)
    shorter_paths = [local.path for local in local_logs if fetched.contains(local)]
    for path in version_copies_among(shorter_paths):
        atomic.delete_file(path)


def _read_session_logs(folder: Path, session: str) -> list[LogVersion]:
    """Return every readable log and version copy of a session, in a folder and below it."""
    files = scan_folder(folder).files
    logs: list[LogVersion] = []
    for path in [*log.logs_among(files), *version_copies_among(files)]:
        if log.read_owner(path).session == session:
            with suppress(InputError):  # resuming or sending repairs a damaged log, and analyses name it
                logs.append(LogVersion.from_log(log.read_log(path)))
    return logs


def _read_session_picks(folder: Path, session: str) -> set[Pick]:
    paths = (folder / VERSIONS_FOLDER).glob(f"{log.short_session_id(session)}-*")
    return read_picks(paths, problems=[]).get(session, set())
