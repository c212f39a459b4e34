"""The sessions in a folder of logs: each once, and a note for whatever is left out.

Notes end up in reports that are shared, so they name no folder above the one that is read.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuesearch_shared.errors import InputError, quoted
from cuesearch_shared.files.folder_contents import FolderContents, not_downloaded_message
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import read_picks, version_copies_among
from cuesearch_shared.storage.versions import LogVersion, SessionVersions, compare_versions
from cuesearch_shared.storage.withdrawals import WITHDRAWN_FOLDER, has_withdrawn, marker_name, read_marker

_DATA_SUFFIXES = {".jsonl", ".csv", ".tsv", ".txt", ".xlsx"}


@dataclass(frozen=True)
class LogFolder:
    """The sessions in a folder, less those who have withdrawn.

    `unreadable` has an owner for each session, or each nameless file, of which no log can be read.
    """

    sessions: list[SessionVersions]
    unreadable: list[log.LogOwner]


def notes_on_skipped_files(folder: Path, contents: FolderContents) -> Iterator[str]:
    """What seems to be in a folder, and is not read."""
    for path in contents.in_cloud:
        if path.suffix.lower() in _DATA_SUFFIXES:
            yield f"Left out: {not_downloaded_message(_within(folder, path))}"
    for path in contents.unreachable:
        yield f"Left out: {_within(folder, path)} is a broken link, or a folder that cannot be opened."
    bins = [_within(folder, path.parent) for path in log.logs_among(contents.discarded)]
    for name in dict.fromkeys(bins):
        yield f"Left out: the logs in {name}, which is a bin or a hidden folder."


def read_counted_logs(folder: Path, files: Sequence[Path], notes: list[str]) -> list[LogVersion]:
    """Return the log that counts for each session among `files`. A session where none does is left out."""
    found = read_log_folder(folder, files, notes)
    sessions, logs = found.sessions, log.logs_among(files)
    if len(logs) == 1 and found.unreadable and not sessions:
        log.read_log(logs[0])  # whose error says more than that there is no session
    notes += (_note_on_conflict(folder, each) for each in sessions if each.counted is None)
    return [each.counted for each in sessions if each.counted]


def read_log_folder(folder: Path, files: Sequence[Path], notes: list[str]) -> LogFolder:
    """Return every session among `files` with all its versions."""
    owners = {path: log.read_owner(path) for path in [*log.logs_among(files), *version_copies_among(files)]}
    withdrawn = _withdrawn(folder, files, owners, notes)
    logs: dict[str, list[LogVersion]] = defaultdict(list)
    damaged: dict[Path, InputError] = {}
    for path in (path for path in owners if path not in withdrawn):
        try:
            version = LogVersion.from_log(log.read_log(path))
        except InputError as error:
            damaged[path] = error
        else:
            known = logs[version.session.started.session]
            if not any(each.contains(version) for each in known):  # so that a second copy takes no memory
                known.append(version)
    picks = read_picks(files, notes)
    sessions = [compare_versions(its, picks.get(session, ())) for session, its in logs.items()]
    counted = {each.session_id[: log.SHORT_ID_LENGTH] for each in sessions if each.counted}
    for path, damage in damaged.items():
        problem = replace(damage.problems[0], file=Path(path.name))
        instead = " Another copy of that session is used." if owners[path].short_session in counted else ""
        notes.append(f"Left out, because it cannot be read: {str(problem).rstrip('.')}.{instead}")
    for each in sessions:
        if each.counted and len(each.versions) > 1:
            notes.append(_note_on_counted(folder, each, each.counted))
    readable = {each.session_id[: log.SHORT_ID_LENGTH] for each in sessions}
    # Of a session's damaged copies, one that still names the participant comes last, and is kept.
    lost = sorted(damaged, key=lambda path: bool(owners[path].participant))
    unreadable = {owners[path].short_session or str(path): owners[path] for path in lost}
    return LogFolder(sessions, [owner for session, owner in unreadable.items() if session not in readable])


def _note_on_conflict(folder: Path, session: SessionVersions) -> str:
    name, logs = quoted(session.participant), _described(folder, session.versions)
    if len(session.versions) == 1:
        return f"{name} is left out: another version than {logs} was picked, and its log is not here."
    return f"{name} is left out: {logs} are versions of one session. Say which counts with `cuesearch pick`."


def _note_on_counted(folder: Path, session: SessionVersions, counted: LogVersion) -> str:
    others = [version for version in session.versions if version is not counted]
    why = ", as was picked" if session.is_picked else ""
    rest = f"No trial was added in {_described(folder, others)}."
    if trials := sum(version.trials_beyond(counted) for version in others):
        events = sum(version.event_count - version.shared_event_count(counted) for version in others)
        rest = (
            f"What was recorded only in {_described(folder, others)} does not count (events: {events}, "
            f"finished trials: {trials}), and the participant may have seen those trials twice."
        )
    return (
        f"{quoted(session.participant)} has {len(session.versions)} versions of one session, of which "
        f"{_described(folder, [counted])} counts{why}. {rest} `cuesearch pick` can change which counts."
    )


def _described(folder: Path, versions: Sequence[LogVersion]) -> str:
    return " and ".join(f"{_within(folder, version.path)} ({version.summary})" for version in versions)


def _withdrawn(
    folder: Path, files: Sequence[Path], owners: dict[Path, log.LogOwner], notes: list[str]
) -> set[Path]:
    """A withdrawal in a folder beside a log counts too, unless it was of other sessions.

    Two studies may use the same IDs.
    """
    markers: dict[str, list[Path]] = defaultdict(list)
    for path in files:
        if path.parent.name == WITHDRAWN_FOLDER:
            markers[path.name].append(path)
    left_out: set[Path] = set()
    for path, owner in owners.items():
        beside = {marker: read_marker(marker) for marker in markers[marker_name(owner.participant)]}
        if (
            has_withdrawn(path.parent, owner.participant, owner.session)
            or any(not sessions or owner.short_session in sessions for sessions in beside.values())
            or markers[marker_name(owner.participant, owner.session)]
        ):
            left_out.update(log.logs_of_participant(owner.participant, _of_session(owner, owners)))
            notes.append(
                f"Session {owner.short_session} is left out: its participant has withdrawn. To delete its "
                f"logs, run `withdraw --session {owner.short_session}` on this whole folder."
            )
        elif beside:
            place = _within(folder, next(iter(beside)).parents[1])
            notes.append(
                f"{quoted(owner.participant)} is included, although another session with that ID was "
                f"withdrawn in {place}. If they are one person, run `withdraw` on this whole folder."
            )
    return left_out


def _of_session(owner: log.LogOwner, owners: dict[Path, log.LogOwner]) -> dict[Path, log.LogOwner]:
    return {path: other for path, other in owners.items() if other.short_session == owner.short_session}


def _within(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()
