"""Finding every copy of one participant's sessions under a folder, and removing them."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from cuesearch_modeling.data.logs import live_strategies
from cuesearch_modeling.sharing.traces import (
    RemainingData,
    find_remaining_data,
    holds_only_sessions,
    may_be_log,
    names_session,
)
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.files import atomic
from cuesearch_shared.files.folder_contents import icloud_placeholder, scan_folder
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

_SESSION = re.compile(rf"\.?([0-9a-f]{{{log.SHORT_ID_LENGTH}}})")
_BESIDE = {ANNOTATIONS_FOLDER, VERSIONS_FOLDER, log.CACHE_FOLDER, live_strategies.FOLDER}


@dataclass(frozen=True)
class ParticipantFiles:
    """What a folder, `root`, holds of one participant or, with `only`, of one of their sessions."""

    root: Path
    participant: str
    only_session: str
    logs: list[Path]
    side_files: list[Path]  # their notes, marks of payment, picks and cached results
    drafts: list[Path]  # the folders in which a service was making downloads
    sessions: set[str]
    earlier_sessions: set[str]  # which an earlier withdrawal of theirs has deleted
    folders: list[Path]  # all in which a booth or a service keeps anyone's logs
    unreadable: list[Path]  # logs that name nobody, and folders that cannot be opened
    other_logs: dict[str, list[Path]]  # everyone else's logs, by ID
    further_files: list[Path]  # all that are neither one person's log nor kept beside one

    def remaining_data(self) -> RemainingData:
        """Return the further files that hold something of the participant. This reads them."""
        return find_remaining_data(
            self.further_files, self.participant, self.sessions | self.earlier_sessions
        )


def parse_session_id(typed: str) -> str:
    """From a session's ID or its start, the part that is in its logs' names."""
    session = typed.strip().lower()[: log.SHORT_ID_LENGTH]
    if not _SESSION.fullmatch(session):
        raise CuesearchError(
            f"{quoted(typed)} names no session. Give the {log.SHORT_ID_LENGTH} characters that follow the ID in "
            "the name of its log."
        )
    return session


def find_participant_files(folder: Path, participant: str, only_session: str = "") -> ParticipantFiles:
    """Find a participant's files under a folder, also those that were deleted into a bin."""
    if not folder.is_dir():
        raise CuesearchError(f"{folder} is not a folder. Name the folder that holds the session logs.")
    contents = scan_folder(folder)
    everything = [*contents.files, *filter(Path.is_file, contents.discarded)]
    owners = {path: log.read_owner(path) for path in [*everything, *contents.in_cloud] if may_be_log(path)}
    markers = [
        path
        for path in everything
        if path.match(f"{WITHDRAWN_FOLDER}/{marker_name(participant, only_session)}")
    ]
    earlier_sessions = {session for marker in markers for session in read_marker(marker)}

    named = [
        path
        for path in log.logs_of_participant(participant, owners)
        if only_session in ("", owners[path].short_session)
    ]
    sessions = {owners[path].short_session for path in named} - {""}
    sessions |= {each for each in _sessions_in_records(participant, everything) if only_session in ("", each)}
    ever = sessions | earlier_sessions
    nameless = [path for path, owner in owners.items() if not owner.participant and path not in named]
    unnamed = [path for path in nameless if names_session(path, ever)]
    logs = [path for path in [*named, *unnamed] if holds_only_sessions(path, ever)]

    others: dict[str, list[Path]] = {}
    for path, owner in owners.items():
        if owner.participant not in ("", participant) and owner.session:
            others.setdefault(owner.participant, []).append(path)
    in_use = [*contents.files, *contents.in_cloud]
    folders = {
        folder,
        *(home_folder(path) for path in in_use if path in owners),
        *(path.parents[1] for path in annotation_files_among(contents.files)),
        *(path.parents[1] for path in contents.discarded if path.parent.name == LOCKS_FOLDER),
    }
    drafts = {
        above
        for path in contents.discarded
        for above in path.parents
        if above.parts[-2:] == DRAFTS_FOLDER.parts
    }
    deleted = set(logs)
    return ParticipantFiles(
        root=folder,
        participant=participant,
        only_session=only_session,
        logs=logs,
        side_files=[path for path in everything if _session_beside(path) in ever and path not in owners],
        drafts=sorted(drafts),
        sessions=sessions,
        earlier_sessions=earlier_sessions,
        folders=list({each.resolve(): each for each in sorted(folders)}.values()),
        unreadable=[*(path for path in nameless if path not in unnamed), *contents.unreachable],
        other_logs=others,
        further_files=[
            path
            for path in everything
            if path not in deleted
            and path.parent.name != WITHDRAWN_FOLDER
            and not (_session_beside(path) or drafts.intersection(path.parents))
        ],
    )


def withdraw_participant(copies: ParticipantFiles) -> None:
    """Delete a participant's files, and record the withdrawal. An error says what is left undone.

    It is recorded first, so that nothing can deliver a log again once it is gone. On a full disk that
    succeeds only after the logs have made room.
    """
    unrecorded = _record(copies, copies.folders)
    remaining = _delete(copies)
    unrecorded = _record(copies, list(unrecorded))
    # A running service may have cached results, taken a note or been sent the log since they were listed.
    remaining |= _delete(find_participant_files(copies.root, copies.participant, copies.only_session))
    remaining = {path: why for path, why in remaining.items() if path.exists()}
    if not (remaining or unrecorded):
        return
    lines = ["These files are still there:" if remaining else "The logs are deleted."]
    lines += [f"  {path} ({why})" for path, why in remaining.items()]
    if unrecorded:
        lines.append(
            "The withdrawal is not recorded in these folders, so a booth could deliver the log again:"
        )
        lines += [f"  {folder} ({why})" for folder, why in unrecorded.items()]
    lines.append(
        "Check that the disk has room and that you may write there. Then run this command again, with "
        "--without-logs."
    )
    raise CuesearchError("\n".join(lines))


def _record(copies: ParticipantFiles, folders: list[Path]) -> dict[Path, str | None]:
    """Record the withdrawal in these folders, and return those in which that fails, with the reason."""
    failures = {}
    for folder in folders:
        try:
            write_withdrawal(folder, copies.participant, sorted(copies.sessions), copies.only_session)
        except OSError as error:
            failures[folder] = error.strerror
    return failures


def _delete(copies: ParticipantFiles) -> dict[Path, str | None]:
    """Delete the files, and return those for which that fails, with the reason."""
    failures = {}
    for path in [*copies.side_files, *copies.logs]:
        try:
            for each in (path.resolve(), path, icloud_placeholder(path)):  # the first, where it is a link
                atomic.delete_file(each)
        except OSError as error:
            failures[path] = error.strerror
    for draft in copies.drafts:
        try:
            shutil.rmtree(draft)
        except OSError as error:
            failures[draft] = error.strerror
    return failures


def _sessions_in_records(participant: str, paths: list[Path]) -> set[str]:
    """A note may be where its session's log is not."""
    found = read_annotations(paths, [])
    return {
        session[: log.SHORT_ID_LENGTH] for session, its in found.items() if its[0].participant == participant
    }


def _session_beside(path: Path) -> str | None:
    """The session to which a file in one of our own folders belongs, drafts and damaged ones too."""
    named = _SESSION.match(path.name) if path.parent.name in _BESIDE else None
    return named[1] if named else None
