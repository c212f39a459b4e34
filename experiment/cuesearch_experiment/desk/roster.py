"""What the booth window knows between sessions, and its errands. None of it tells a condition."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cuesearch_experiment.network.connection import Connection
from cuesearch_experiment.network.requests import share_annotations
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.other_versions import share_versions, versions_in
from cuesearch_experiment.recording.upload import send_log
from cuesearch_experiment.task.randomization import new_session_id
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.protocol.schema import Protocol
from cuesearch_shared.session import events
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage import log
from cuesearch_shared.storage.annotations import (
    Annotation,
    AnnotationChange,
    SessionAnnotations,
    annotations_in,
    new_annotation,
    write_annotation,
)
from cuesearch_shared.storage.picks import VERSIONS_FOLDER
from cuesearch_shared.storage.transfers import (
    is_late_log,
    is_transferred_log,
    missed_transfer,
    parse_transfer,
)
from cuesearch_shared.storage.versions import SessionVersions
from cuesearch_shared.storage.withdrawals import applicable_markers, has_withdrawn, marker_name, marker_names
from cuesearch_shared.wire import messages

_NUMBERED_ID = re.compile(r"(.*?)([0-9]+)([^0-9]*)")


@dataclass(frozen=True, kw_only=True)
class UnfinishedSession:
    """A session that has not finished. While it `is_running`, at another booth, it cannot be resumed.

    It has `remarks` where it `is_here`, and then a `path` to the log that counts, unless its logs disagree.
    """

    participant: str
    session: str
    booth: str
    started_utc: str
    kind: SessionKind
    is_here: bool
    is_running: bool
    path: Path | None = None
    annotations: SessionAnnotations = field(default_factory=SessionAnnotations)


@dataclass(frozen=True, kw_only=True)
class FinishedSession:
    """A session that ended at this booth, complete or not. `path` is the log that counts, if one does."""

    participant: str
    session: str
    started_utc: str
    path: Path | None
    annotations: SessionAnnotations


@dataclass(frozen=True, kw_only=True)
class DeskOverview:
    """Lists are newest first. `undelivered` counts the logs that a reached service does not have whole."""

    service_reached: bool
    connection_problem: str
    ids: frozenset[str]  # all that are in use, here or at the service
    next_id: str
    next_pilot_id: str
    resumable: tuple[UnfinishedSession, ...]
    finished: tuple[FinishedSession, ...]
    undelivered: int
    notices: tuple[str, ...]


@dataclass(frozen=True)
class _LocalLog:
    """A log in the booth's folder. `stamp` changes when the file does."""

    path: Path
    stamp: tuple[int, int]
    started: events.SessionStarted
    ending: events.Ending | None
    checksum: int
    moves: tuple[int, ...]

    @classmethod
    def read(cls, path: Path, stamp: tuple[int, int]) -> "_LocalLog":
        checksum, moves = 0, []
        for number, line in enumerate(log.unchecked_lines(path)):
            checksum = zlib.crc32(line, checksum)
            if parse_transfer(line):
                moves.append(number)
        return cls(path, stamp, log.read_start(path), log.read_ending(path), checksum, tuple(moves))


@dataclass(frozen=True)
class _CachedVersions:
    """A session's versions, as they were when its files had these names and stamps."""

    files: object
    versions: SessionVersions | None


class SessionRoster:
    """For one thread at a time, and not while a session is open. It minds this protocol's sessions only."""

    def __init__(self, booth: Booth, protocols: Sequence[Protocol]) -> None:
        self._booth, self._protocol = booth, protocols[0].name
        self._files: dict[Path, _LocalLog] = {}
        self._records: dict[str, list[Annotation]] = {}
        self._reached = False
        self._there: dict[str, messages.RosterEntry] = {}  # as the service last had them
        self._withdrawn: set[str] = set()
        self._settled: dict[Path, object] = {}  # how both copies stood when there was no more to do for a log
        self._failures: dict[Path, str] = {}
        self._versions: dict[
            str, _CachedVersions
        ] = {}  # by session, for those that may have several versions

    def refresh(self) -> DeskOverview:
        with Connection(self._booth.service) as connection:
            roster = connection.ask(
                messages.AskRoster(session=new_session_id()), messages.Roster, slow_seconds=2.0
            )
            trouble = connection.problem or ""
        self._reached = isinstance(roster, messages.Roster)
        if not self._reached:  # when it is back, everything is tried again
            self._settled.clear()
        if isinstance(roster, messages.Roster):
            self._there, self._withdrawn = (
                {each.session: each for each in roster.sessions},
                set(roster.withdrawn),
            )
        damaged: list[str] = []
        self._read_folder(damaged)
        self._failures = {path: words for path, words in self._failures.items() if self._still_fails(path)}
        lacking = [here for here in self._to_send() if self._is_own(here)]
        return DeskOverview(
            service_reached=self._reached,
            connection_problem=trouble,
            ids=frozenset(self._ids()),
            next_id=self._next_id(SessionKind.REAL),
            next_pilot_id=self._next_id(SessionKind.PILOT),
            resumable=_newest_first(self._resumable()),
            finished=_newest_first(self._finished()),
            undelivered=len({here.path for here in lacking} | self._failures.keys()) if self._reached else 0,
            notices=tuple(dict.fromkeys([*damaged, *self._failures.values(), *self._notices()])),
        )

    def catch_up(self) -> None:
        """Deliver what the service lacked at the last look, and take its notes and marks."""
        folder, service = self._booth.folder, self._booth.service
        for here in self._to_send():
            self._failures.pop(here.path, None)
            try:
                sender = send_log(here.path, folder, service, lambda _: None)
            except CuesearchError as error:
                self._failures[here.path] = str(error)
            else:
                if sender and sender.refusal is not None:
                    self._failures[here.path] = (
                        f"The service does not take {here.path.name}: {sender.refusal}"
                    )
                elif sender and sender.undelivered:
                    return
            self._settled[here.path] = self._standing(here)
        for session in {here.started.session for here in self._ours()} if self._reached else ():
            ours = {record.id for record in self._records.get(session, ())}
            if session in self._there and ours != set(self._there[session].records):
                with suppress(CuesearchError):  # the disk is full, and the next look tries again
                    share_annotations(service, folder, session)
            if session in self._there and self._lacks_versions(session):
                share_versions(service, folder, session)

    def annotate(self, session: str, change: AnnotationChange) -> None:
        """Store a payment or a take-back in this booth's folder."""
        self._read_folder([])
        started = next((here.started for here in self._ours() if here.started.session == session), None)
        if started is None or has_withdrawn(self._booth.folder, started.participant, session):
            raise CuesearchError("This booth has no such session.")
        known = self._records.get(session, [])
        if record := new_annotation(started, known, change, by=self._booth.name, blind=True):
            write_annotation(self._booth.folder, record)

    def _read_folder(self, damaged: list[str]) -> None:
        known, self._files = self._files, {}
        for path in log.find_logs(self._booth.folder):
            try:
                status = path.stat()
                stamp = status.st_size, status.st_mtime_ns
                is_known = path in known and known[path].stamp == stamp
                self._files[path] = known[path] if is_known else _LocalLog.read(path, stamp)
            except (OSError, CuesearchError):
                damaged.append(f"{path.name} cannot be read. Tell the researcher.")
        self._records = annotations_in(self._booth.folder, damaged)
        self._compare_versions()

    def _compare_versions(self) -> None:
        """Comparing reads whole logs, so it is done only where there is a late log or another version."""
        folder, known, self._versions = self._booth.folder, self._versions, {}
        others = sorted(path.name for path in (folder / VERSIONS_FOLDER).glob("*"))
        logs: dict[str, list[_LocalLog]] = defaultdict(list)
        for here in self._ours():
            logs[here.started.session].append(here)
        for session, its in logs.items():
            names = [name for name in others if session[: log.SHORT_ID_LENGTH] in name]
            if names or any(is_late_log(here.path) for here in its):
                files = names, [(here.path, here.stamp) for here in its]
                is_known = session in known and known[session].files == files
                self._versions[session] = (
                    known[session] if is_known else _CachedVersions(files, versions_in(folder, session))
                )

    def _versions_of(self, session: str) -> SessionVersions | None:
        return self._versions[session].versions if session in self._versions else None

    def _lacks_versions(self, session: str) -> bool:
        """Return whether the service names a version or a pick that this folder lacks, or lacks a pick."""
        theirs, ours = set(self._there[session].versions), self._versions_of(session)
        codes = {version.code for version in ours.versions} if ours else set()
        picks = {pick.id for pick in ours.picks} if ours else set()
        return bool(theirs - codes - picks or picks - theirs)

    def _counted_log(self, here: _LocalLog) -> Path | None:
        """Return the log that counts for the session of this one, or None if the researcher must pick."""
        versions = self._versions_of(here.started.session)
        if versions is None:
            return here.path
        return versions.counted.path if versions.counted else None

    def _is_over_in_another_version(self, session: str) -> bool:
        versions = self._versions_of(session)
        return bool(versions and versions.counted and versions.counted.is_over)

    def _ours(self) -> list[_LocalLog]:
        return [
            here
            for here in self._files.values()
            if here.started.protocol.name == self._protocol
            and not here.path.name.endswith(log.SERVICE_SUFFIX)
            and not self._is_withdrawn(here)
        ]

    def _is_withdrawn(self, here: _LocalLog) -> bool:
        """According to the service."""
        return bool(marker_names(here.started.participant, here.started.session) & self._withdrawn)

    def _is_own(self, here: _LocalLog) -> bool:
        """Whether the session is this booth's, as far as is known."""
        there = self._there.get(here.started.session)
        has_left = there is not None and missed_transfer(here.moves, there.moves) is not None
        versions = self._versions_of(here.started.session)
        if versions and len(versions.versions) > 1 and self._counted_log(here) == here.path:
            has_left = False  # the other booth added no trial, so the session stays here
        return enrolment.is_booth_log(here.path) and not is_late_log(here.path) and not has_left

    def _to_send(self) -> list[_LocalLog]:
        def differs(here: _LocalLog) -> bool:
            there = self._there.get(here.started.session)
            if there and (
                there.checksum == here.checksum or (is_transferred_log(here.path) and _is_running(there))
            ):
                return False
            was_tried = there is not None or here.path in self._failures
            if was_tried and self._settled.get(here.path) == self._standing(here):
                return False
            folder, participant = here.path.parent, here.started.participant
            is_gone = has_withdrawn(folder, participant, here.started.session)
            return not (is_gone or enrolment.is_session_open(folder, participant))

        return list(filter(differs, self._ours())) if self._reached else []

    def _still_fails(self, path: Path) -> bool:
        here = self._files.get(path)
        return here is not None and self._settled.get(path) == self._standing(here)

    def _standing(self, here: _LocalLog) -> object:
        there = self._there.get(here.started.session)
        return here.stamp, there and (there.moves if is_late_log(here.path) else there.checksum)

    def _resumable(self) -> Iterator[UnfinishedSession]:
        own = {here.started.session: here for here in self._ours() if self._is_own(here)}
        for session, here in own.items():
            started, there = here.started, self._there.get(session)
            is_unfinished = here.ending is None or here.ending.is_resumable
            if (
                started.kind is not SessionKind.SIMULATED
                and is_unfinished
                and not self._is_over_in_another_version(session)
            ):
                is_open = enrolment.is_session_open(here.path.parent, started.participant)
                yield UnfinishedSession(
                    participant=started.participant,
                    session=session,
                    booth=there.booth if there else self._booth.name,
                    started_utc=started.started_utc,
                    kind=started.kind,
                    is_here=True,
                    is_running=is_open,
                    path=self._counted_log(here),
                    annotations=self._remarks(session),
                )
        for session, there in self._there.items() if self._reached else ():
            is_of_use = there.protocol == self._protocol and there.kind is not SessionKind.SIMULATED
            if (
                is_of_use
                and session not in own
                and there.stage in (messages.RosterStage.RESUMABLE, messages.RosterStage.RUNNING)
            ):
                yield UnfinishedSession(
                    participant=there.participant,
                    session=session,
                    booth=there.booth,
                    started_utc=there.started_utc,
                    kind=there.kind,
                    is_here=False,
                    is_running=_is_running(there),
                )

    def _finished(self) -> Iterator[FinishedSession]:
        for here in self._ours():
            counted = self._counted_log(here)
            has_ended = here.ending or self._is_over_in_another_version(here.started.session)
            if has_ended and (self._is_own(here) or (is_late_log(here.path) and counted == here.path)):
                yield FinishedSession(
                    participant=here.started.participant,
                    session=here.started.session,
                    started_utc=here.started.started_utc,
                    path=counted,
                    annotations=self._remarks(here.started.session),
                )

    def _notices(self) -> Iterator[str]:
        for here in self._files.values():
            name, there = quoted(here.started.participant), self._there.get(here.started.session)
            if self._is_withdrawn(here):
                yield f"{name} has withdrawn, and this computer still has their data. Tell the researcher."
            elif self._counted_log(here) is None:
                yield f"{name} has two logs that disagree, so their pay is open. Tell the researcher."
            elif is_late_log(here.path) and there and there.stage is not messages.RosterStage.OVER:
                yield f"{name} went on at another booth. What only this booth recorded is kept apart."

    def _remarks(self, session: str) -> SessionAnnotations:
        return SessionAnnotations.from_annotations(self._records.get(session, ())).blinded()

    def _ids(self) -> set[str]:
        there = {
            each.participant
            for each in self._there.values()
            if each.stage is not messages.RosterStage.STARTING
        }
        return there | {here.started.participant for here in self._files.values()}

    def _next_id(self, kind: SessionKind) -> str:
        """On from this booth's last ID, since labs may give each booth a range, or else the lab's last."""
        ours = [here.started for here in self._ours()]
        theirs = [each for each in self._there.values() if each.protocol == self._protocol]
        last = "pilot-0" if kind is SessionKind.PILOT else "000"
        for sessions in (theirs, ours):
            numbered = [
                (each.started_utc, each.participant)
                for each in sessions
                if each.kind is kind and _NUMBERED_ID.fullmatch(each.participant)
            ]
            last = max(numbered, default=("", last))[1]
        taken = {loose_key(each.participant) for each in self._there.values()}
        taken |= {loose_key(here.started.participant) for here in self._files.values()}
        withdrawn = self._withdrawn | {marker.name for marker in applicable_markers(self._booth.folder)}
        while loose_key(last := _following(last)) in taken or marker_name(last) in withdrawn:
            pass
        return last if len(last) <= limits.MAX_ID_CHARACTERS else ""


def _following(participant: str) -> str:
    parts = _NUMBERED_ID.fullmatch(participant)
    assert parts is not None
    before, number, after = parts.groups()
    return f"{before}{int(number) + 1:0{len(number)}}{after}"


def _is_running(there: messages.RosterEntry) -> bool:
    return there.stage is messages.RosterStage.RUNNING


def _newest_first[T: (UnfinishedSession, FinishedSession)](sessions: Iterator[T]) -> tuple[T, ...]:
    once = {each.session: each for each in sessions}
    return tuple(sorted(once.values(), key=lambda each: (each.started_utc, each.participant), reverse=True))
