"""Finding every copy of one participant's sessions under a folder, and deleting them.

Sessions go by their short IDs here, as in the names of their files.
"""

import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.data import live_setups
from cuesearch_modeling.sharing.remaining_data import (
    RemainingData,
    find_remaining_data,
    holds_only_sessions,
    lists_panel_id,
    may_be_log,
    names_session,
)
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.files import atomic
from cuesearch_shared.files.folder_contents import FolderContents, icloud_placeholder, scan_folder
from cuesearch_shared.files.locks import LOCKS_FOLDER
from cuesearch_shared.storage import log
from cuesearch_shared.storage.annotations import ANNOTATIONS_FOLDER, annotation_files_among, read_annotations
from cuesearch_shared.storage.picks import VERSIONS_FOLDER
from cuesearch_shared.storage.transfers import home_folder
from cuesearch_shared.storage.withdrawals import (
    DRAFTS_FOLDER,
    WITHDRAWN_FOLDER,
    marker_name,
    read_marker,
    write_withdrawal,
)

_SHORT_SESSION_ID = re.compile(rf"\.?([0-9a-f]{{{log.SHORT_ID_LENGTH}}})")  # a draft's name has the point
# The folders beside the logs, in which each file's name begins with its session's ID.
_SIDE_FOLDERS = {ANNOTATIONS_FOLDER, VERSIONS_FOLDER, log.CACHE_FOLDER, live_setups.FOLDER}

type _Failures = dict[Path, str | None]  # the operating system's reason for each


@dataclass(frozen=True)
class ParticipantFiles:
    """What a folder holds of one participant, or of one of their sessions.

    Attributes:
        root: the folder that was searched.
        only_session: the one session that was asked for, or "" for all of theirs.
        logs: the logs that hold nothing but their sessions.
        side_files: their notes, marks of payment, picks and cached results.
        drafts: the folders in which a service was making downloads.
        sessions: their sessions of which a log or an annotation is here.
        earlier_sessions: those that an earlier withdrawal of theirs has deleted.
        folders: all in which a booth or a service keeps anyone's logs. The withdrawal is marked in each.
        unreadable: logs that name nobody, and folders that cannot be opened.
        other_logs: everyone else's logs, by ID.
        further_files: the files that are neither among `logs`, nor anyone's side file, a draft or a marker.
        panel_id: an online participant's ID at the panel, by which further files may name them.
    """

    root: Path
    participant: str
    only_session: str
    logs: list[Path]
    side_files: list[Path]
    drafts: list[Path]
    sessions: set[str]
    earlier_sessions: set[str]
    folders: list[Path]
    unreadable: list[Path]
    other_logs: dict[str, list[Path]]
    further_files: list[Path]
    panel_id: str = ""

    def remaining_data(self) -> RemainingData:
        """Return the further files that hold something of the participant. This reads them.

        A panel's ID is also looked for in the current folder, where `pay --save` puts a list of bonuses.
        """
        all_sessions = self.sessions | self.earlier_sessions
        remaining = find_remaining_data(self.further_files, self.participant, all_sessions)
        if self.panel_id:
            by_real_path = {path.resolve(): path for path in [*Path().glob("*"), *self.further_files]}
            remaining.panel_lists.extend(
                path
                for path in by_real_path.values()
                if path.is_file() and lists_panel_id(path, self.panel_id)
            )
            other_files = [path for path in self.further_files if path not in remaining.panel_lists]
            by_panel_id = find_remaining_data(other_files, self.panel_id, ())
            remaining.tables.extend(path for path in by_panel_id.tables if path not in remaining.tables)
            known = {*remaining.tables, *remaining.unchecked}
            remaining.unchecked.extend(path for path in by_panel_id.unchecked if path not in known)
        return remaining


def parse_session_id(typed: str) -> str:
    """Return the short ID of a session whose ID, or its start, a user has typed."""
    session = typed.strip().lower()[: log.SHORT_ID_LENGTH]
    if not _SHORT_SESSION_ID.fullmatch(session):
        raise CuesearchError(
            f"{quoted(typed)} names no session. Give the {log.SHORT_ID_LENGTH} characters that follow the "
            "ID in the name of its log."
        )
    return session


def find_participant_files(folder: Path, participant: str, only_session: str = "") -> ParticipantFiles:
    """Find a participant's files under a folder, also those that were deleted into a bin."""
    if not folder.is_dir():
        raise CuesearchError(f"{folder} is not a folder. Name the folder that holds the session logs.")
    contents = scan_folder(folder)
    files = [*contents.files, *filter(Path.is_file, contents.discarded)]
    owners = {path: log.read_owner(path) for path in [*files, *contents.in_cloud] if may_be_log(path)}

    def is_wanted(session: str) -> bool:
        return not only_session or session == only_session

    named_logs = [
        path for path in log.logs_of_participant(participant, owners) if is_wanted(owners[path].short_session)
    ]
    sessions = {owners[path].short_session for path in named_logs} - {""}
    sessions.update(filter(is_wanted, _sessions_with_annotations(participant, files)))
    markers = [
        path for path in files if path.match(f"{WITHDRAWN_FOLDER}/{marker_name(participant, only_session)}")
    ]
    earlier_sessions = {session for marker in markers for session in read_marker(marker)}
    all_sessions = sessions | earlier_sessions

    # A damaged log may name no participant, and still be known by its session.
    nameless_logs = [
        path for path, owner in owners.items() if not owner.participant and path not in named_logs
    ]
    recognised_logs = [path for path in nameless_logs if names_session(path, all_sessions)]
    logs = [path for path in [*named_logs, *recognised_logs] if holds_only_sessions(path, all_sessions)]

    other_logs: dict[str, list[Path]] = {}
    for path, owner in owners.items():
        if owner.participant not in ("", participant) and owner.session:
            other_logs.setdefault(owner.participant, []).append(path)
    drafts = _draft_folders(contents)
    logs_to_delete = set(logs)
    return ParticipantFiles(
        root=folder,
        participant=participant,
        only_session=only_session,
        logs=logs,
        side_files=[
            path for path in files if _session_of_side_file(path) in all_sessions and path not in owners
        ],
        drafts=sorted(drafts),
        sessions=sessions,
        earlier_sessions=earlier_sessions,
        folders=_folders_with_logs(folder, contents, owners.keys()),
        unreadable=[*(path for path in nameless_logs if path not in recognised_logs), *contents.unreachable],
        other_logs=other_logs,
        further_files=[
            path
            for path in files
            if path not in logs_to_delete
            and path.parent.name != WITHDRAWN_FOLDER
            and not _session_of_side_file(path)
            and drafts.isdisjoint(path.parents)
        ],
    )


def withdraw_participant(files: ParticipantFiles) -> None:
    """Delete a participant's files, and mark the withdrawal. An error says what is left undone.

    It is marked first, so that nothing can deliver a log again once it is gone. On a full disk that succeeds
    only after the logs have made room, so it is tried again then.
    """
    unmarked_folders = _write_markers(files, files.folders)
    undeleted_files = _delete_files(files)
    unmarked_folders = _write_markers(files, list(unmarked_folders))
    # A running service may have cached results, taken a note or been sent the log since they were listed.
    undeleted_files |= _delete_files(
        find_participant_files(files.root, files.participant, files.only_session)
    )
    undeleted_files = {path: reason for path, reason in undeleted_files.items() if path.exists()}
    if not undeleted_files and not unmarked_folders:
        return
    lines = ["These files are still there:" if undeleted_files else "The logs are deleted."]
    lines += [f"  {path} ({reason})" for path, reason in undeleted_files.items()]
    if unmarked_folders:
        lines.append(
            "The withdrawal is not recorded in these folders, so a booth could deliver the log again:"
        )
        lines += [f"  {folder} ({reason})" for folder, reason in unmarked_folders.items()]
    lines.append(
        "Check that the disk has room and that you may write there. Then run this command again, with "
        "--without-logs."
    )
    raise CuesearchError("\n".join(lines))


def _write_markers(files: ParticipantFiles, folders: list[Path]) -> _Failures:
    """Mark the withdrawal in these folders, and return those in which that fails."""
    failures = {}
    for folder in folders:
        try:
            write_withdrawal(folder, files.participant, sorted(files.sessions), files.only_session)
        except OSError as error:
            failures[folder] = error.strerror
    return failures


def _delete_files(files: ParticipantFiles) -> _Failures:
    """Delete the logs, side files and drafts, and return those for which that fails."""
    failures = {}
    for path in [*files.side_files, *files.logs]:
        try:
            atomic.delete_file(path.resolve())  # the target, where it is a link
            atomic.delete_file(path)
            atomic.delete_file(icloud_placeholder(path))
        except OSError as error:
            failures[path] = error.strerror
    for draft in files.drafts:
        try:
            shutil.rmtree(draft)
        except OSError as error:
            failures[draft] = error.strerror
    return failures


def _folders_with_logs(root: Path, contents: FolderContents, logs: Collection[Path]) -> list[Path]:
    """Return `root` and each folder in which a booth or a service has kept logs, annotations or locks."""
    folders = {
        root,
        *(home_folder(path) for path in [*contents.files, *contents.in_cloud] if path in logs),
        *(path.parent.parent for path in annotation_files_among(contents.files)),
        *(path.parent.parent for path in contents.discarded if path.parent.name == LOCKS_FOLDER),
    }
    by_real_path = {folder.resolve(): folder for folder in sorted(folders)}  # so that a link counts once
    return list(by_real_path.values())


def _draft_folders(contents: FolderContents) -> set[Path]:
    """Return the folders in which a service was making downloads."""
    parents = {parent for path in contents.discarded for parent in path.parents}
    return {parent for parent in parents if parent.parts[-2:] == DRAFTS_FOLDER.parts}


def _sessions_with_annotations(participant: str, files: list[Path]) -> set[str]:
    """Return a participant's sessions that have an annotation, which may be where the log is not."""
    return {
        session[: log.SHORT_ID_LENGTH]
        for session, annotations in read_annotations(files, []).items()
        if annotations[0].participant == participant
    }


def _session_of_side_file(path: Path) -> str | None:
    """Return the session to which a file in a folder beside the logs belongs, drafts and damaged ones too."""
    if path.parent.name not in _SIDE_FOLDERS:
        return None
    match = _SHORT_SESSION_ID.match(path.name)
    return match[1] if match else None
