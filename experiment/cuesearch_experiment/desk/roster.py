"""The sessions that the desk lists, from the booth's folder and the service. None shows its condition."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cuesearch_experiment.desk.local_logs import LocalLog, LocalLogIndex
from cuesearch_experiment.desk.next_id import latest_numbered_id, next_free_id
from cuesearch_experiment.network.connection import Connection
from cuesearch_experiment.network.requests import share_annotations
from cuesearch_experiment.recording import enrolment
from cuesearch_experiment.recording.booth import Booth
from cuesearch_experiment.recording.other_versions import share_versions
from cuesearch_experiment.recording.upload import send_log
from cuesearch_experiment.task.randomization import new_session_id
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.schema import Protocol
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
from cuesearch_shared.storage.file_stamp import FileStamp
from cuesearch_shared.storage.transfers import is_late_log, is_transferred_log, missed_transfer
from cuesearch_shared.storage.withdrawals import applicable_markers, has_withdrawn, marker_names
from cuesearch_shared.wire.messages import AskRoster, Roster, RosterEntry, RosterStage

_ROSTER_WAIT_SECONDS = 2.0


@dataclass(frozen=True, kw_only=True)
class UnfinishedSession:
    """A session that has not finished.

    Attributes:
        booth: The name of the booth that had it last.
        is_here: Whether it is this booth's. Only then does it have `path` and `annotations`.
        is_running: Whether another booth is at work on it, so that it cannot be resumed.
        path: The log that counts, or None if its logs disagree.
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
    """Everything that the desk knows at one moment.

    Attributes:
        connection_problem: Why the service cannot be talked to, or nothing if no reason is known.
        ids: All participants' IDs that are in use, here or at the service.
        next_id: The ID to offer for a real session.
        next_pilot_id: The ID to offer for a pilot.
        resumable: The unfinished sessions, newest first.
        finished: The sessions that ended at this booth, newest first.
        undelivered: The number of logs that the service does not have whole, or 0 if it is not reached.
        notices: Problems that the assistant should know of.
    """

    service_reached: bool
    connection_problem: str
    ids: frozenset[str]
    next_id: str
    next_pilot_id: str
    resumable: tuple[UnfinishedSession, ...]
    finished: tuple[FinishedSession, ...]
    undelivered: int
    notices: tuple[str, ...]


class _UploadState(NamedTuple):
    """How a log stands here and at the service. While this is unchanged, sending it again cannot help.

    `at_service` is the service's checksum or, for a late log, its transfers; None if it lacks the session.
    """

    stamp: FileStamp
    at_service: int | tuple[int, ...] | None


class SessionRoster:
    """Lists the sessions that can be resumed or paid, suggests the next ID, and uploads undelivered logs.

    It deals with one protocol's sessions. Use it on one thread at a time, and not while a session is open.
    """

    def __init__(self, booth: Booth, protocols: Sequence[Protocol]) -> None:
        self._booth = booth
        self._protocol_name = protocols[0].name
        self._index = LocalLogIndex(booth.folder)
        self._annotations: dict[str, list[Annotation]] = {}  # by session
        self._service_reached = False
        self._service_entries: dict[str, RosterEntry] = {}  # by session, as the service last listed them
        self._service_markers: set[str] = set()  # the names of the service's withdrawal markers
        self._last_uploads: dict[Path, _UploadState] = {}  # for each log with nothing left to try
        self._upload_failures: dict[Path, str] = {}

    def refresh(self) -> DeskOverview:
        """Ask the service for its sessions, read the folder, and return what the desk should show."""
        connection_problem = self._read_service()
        damaged_files: list[str] = []
        self._read_folder(damaged_files)
        self._upload_failures = {
            path: message
            for path, message in self._upload_failures.items()
            if path in self._index.logs and self._is_unchanged_since_upload(self._index.logs[path])
        }
        undelivered = {local.path for local in self._logs_to_send() if self._belongs_to_this_booth(local)}
        undelivered.update(self._upload_failures)
        notices = [*damaged_files, *self._upload_failures.values(), *self._notices()]
        return DeskOverview(
            service_reached=self._service_reached,
            connection_problem=connection_problem,
            ids=frozenset(self._used_ids()),
            next_id=self._next_id(SessionKind.REAL),
            next_pilot_id=self._next_id(SessionKind.PILOT),
            resumable=_newest_first(self._unfinished_sessions()),
            finished=_newest_first(self._finished_sessions()),
            undelivered=len(undelivered) if self._service_reached else 0,
            notices=tuple(dict.fromkeys(notices)),
        )

    def catch_up(self) -> None:
        """Deliver what the service lacked at the last `refresh`, and exchange annotations and versions."""
        if not self._service_reached:
            return
        for local in self._logs_to_send():
            has_answered = self._upload(local)
            if not has_answered:
                return
        folder, service = self._booth.folder, self._booth.service
        for session in {local.session for local in self._study_logs()}:
            entry = self._service_entries.get(session)
            if entry is None:
                continue
            annotation_ids = {annotation.id for annotation in self._annotations.get(session, ())}
            if annotation_ids != set(entry.records):  # the IDs of the service's annotations
                with suppress(CuesearchError):  # the disk is full, and the next call tries again
                    share_annotations(service, folder, session)
            if self._versions_differ(entry):
                share_versions(service, folder, session)

    def annotate(self, session: str, change: AnnotationChange) -> None:
        """Store a payment or a take-back in this booth's folder."""
        self._read_folder(problems=[])
        started = next((local.started for local in self._study_logs() if local.session == session), None)
        if started is None or has_withdrawn(self._booth.folder, started.participant, session):
            raise CuesearchError("This booth has no such session.")
        known = self._annotations.get(session, [])
        if annotation := new_annotation(started, known, change, by=self._booth.name, blind=True):
            write_annotation(self._booth.folder, annotation)

    def _read_service(self) -> str:
        """Fetch the service's roster, and return a message on any known problem with the connection."""
        with Connection(self._booth.service) as connection:
            request = AskRoster(session=new_session_id())
            roster = connection.ask(request, Roster, slow_seconds=_ROSTER_WAIT_SECONDS)
        self._service_reached = isinstance(roster, Roster)
        if isinstance(roster, Roster):
            self._service_entries = {entry.session: entry for entry in roster.sessions}
            self._service_markers = set(roster.withdrawn)
        else:
            self._last_uploads.clear()  # when the service is back, everything is tried again
        return connection.problem or ""

    def _read_folder(self, problems: list[str]) -> None:
        """Read the folder's logs, annotations and versions. Each unreadable file adds to `problems`."""
        self._index.read_logs(problems)
        self._annotations = annotations_in(self._booth.folder, problems)
        self._index.compare_versions(self._study_logs())

    def _study_logs(self) -> list[LocalLog]:
        """Return the folder's logs of this protocol, except the service's and those of withdrawn people."""
        return [
            local
            for local in self._index.logs.values()
            if local.started.protocol.name == self._protocol_name
            and not log.is_service_log(local.path)
            and not self._is_withdrawn_at_service(local)
        ]

    def _is_withdrawn_at_service(self, local: LocalLog) -> bool:
        return not self._service_markers.isdisjoint(marker_names(local.participant, local.session))

    def _belongs_to_this_booth(self, local: LocalLog) -> bool:
        """Return whether this is a booth's log whose session has not left this booth, as far as is known."""
        if not enrolment.is_booth_log(local.path) or is_late_log(local.path):
            return False
        entry = self._service_entries.get(local.session)
        if entry is None or missed_transfer(local.transfers, entry.moves) is None:
            return True
        # After a transfer, the session stays here if this log still counts: the other booth added no trial.
        versions = self._index.versions(local.session)
        has_several_versions = versions is not None and len(versions.versions) > 1
        return has_several_versions and self._index.counted_path(local) == local.path

    def _logs_to_send(self) -> list[LocalLog]:
        if not self._service_reached:
            return []
        return [local for local in self._study_logs() if self._needs_sending(local)]

    def _needs_sending(self, local: LocalLog) -> bool:
        """Return whether a log differs from the service's, and sending it now could help."""
        entry = self._service_entries.get(local.session)
        if entry is not None:
            if entry.checksum == local.checksum:
                return False
            if is_transferred_log(local.path) and entry.stage is RosterStage.RUNNING:
                return False  # it is brought up to date once the other booth has stopped
        # A log that was delivered and that the service no longer lists has been lost there, and goes again.
        is_listed_or_failed = entry is not None or local.path in self._upload_failures
        if is_listed_or_failed and self._is_unchanged_since_upload(local):
            return False
        folder = local.path.parent
        if has_withdrawn(folder, local.participant, local.session):
            return False
        return not enrolment.is_session_open(folder, local.participant)

    def _upload(self, local: LocalLog) -> bool:
        """Send a log, and note any failure. Returns False if the service has stopped answering."""
        self._upload_failures.pop(local.path, None)
        try:
            sender = send_log(local.path, self._booth.folder, self._booth.service, lambda _: None)
        except CuesearchError as error:
            self._upload_failures[local.path] = str(error)
        else:
            if sender and sender.refusal is not None:
                message = f"The service does not take {local.path.name}: {sender.refusal}"
                self._upload_failures[local.path] = message
            elif sender and sender.undelivered:
                return False
        self._last_uploads[local.path] = self._upload_state(local)
        return True

    def _upload_state(self, local: LocalLog) -> _UploadState:
        entry = self._service_entries.get(local.session)
        if entry is None:
            return _UploadState(local.stamp, at_service=None)
        return _UploadState(local.stamp, entry.moves if is_late_log(local.path) else entry.checksum)

    def _is_unchanged_since_upload(self, local: LocalLog) -> bool:
        """Return whether a log has been uploaded, and neither it nor the service's has changed since."""
        return self._last_uploads.get(local.path) == self._upload_state(local)

    def _versions_differ(self, entry: RosterEntry) -> bool:
        """Return whether the service names a version or a pick that this folder lacks, or lacks a pick."""
        at_service = set(entry.versions)  # versions' codes and picks' IDs together
        versions = self._index.versions(entry.session)
        codes = {version.code for version in versions.versions} if versions else set()
        pick_ids = {pick.id for pick in versions.picks} if versions else set()
        missing_here = at_service - codes - pick_ids
        missing_at_service = pick_ids - at_service
        return bool(missing_here or missing_at_service)

    def _unfinished_sessions(self) -> Iterator[UnfinishedSession]:
        """Yield people's unfinished sessions: this booth's, and those of others if the service is reached."""
        booth_logs = {
            local.session: local for local in self._study_logs() if self._belongs_to_this_booth(local)
        }
        for session, local in booth_logs.items():
            is_unfinished = local.ending is None or local.ending.is_resumable
            if local.started.kind is SessionKind.SIMULATED or not is_unfinished:
                continue
            if self._index.is_over_in_counted_version(session):
                continue
            entry = self._service_entries.get(session)
            yield UnfinishedSession(
                participant=local.participant,
                session=session,
                booth=entry.booth if entry else self._booth.name,
                started_utc=local.started.started_utc,
                kind=local.started.kind,
                is_here=True,
                is_running=enrolment.is_session_open(local.path.parent, local.participant),
                path=self._index.counted_path(local),
                annotations=self._blinded_annotations(session),
            )
        if not self._service_reached:
            return
        for session, entry in self._service_entries.items():
            is_person_in_study = (
                entry.protocol == self._protocol_name and entry.kind is not SessionKind.SIMULATED
            )
            is_unfinished = entry.stage in (RosterStage.RESUMABLE, RosterStage.RUNNING)
            if is_person_in_study and is_unfinished and session not in booth_logs:
                yield UnfinishedSession(
                    participant=entry.participant,
                    session=session,
                    booth=entry.booth,
                    started_utc=entry.started_utc,
                    kind=entry.kind,
                    is_here=False,
                    is_running=entry.stage is RosterStage.RUNNING,
                )

    def _finished_sessions(self) -> Iterator[FinishedSession]:
        """Yield the sessions that have ended at this booth, in its log or in a late log that counts."""
        for local in self._study_logs():
            counted_path = self._index.counted_path(local)
            has_ended = local.ending is not None or self._index.is_over_in_counted_version(local.session)
            is_counted_late_log = is_late_log(local.path) and counted_path == local.path
            if has_ended and (self._belongs_to_this_booth(local) or is_counted_late_log):
                yield FinishedSession(
                    participant=local.participant,
                    session=local.session,
                    started_utc=local.started.started_utc,
                    path=counted_path,
                    annotations=self._blinded_annotations(local.session),
                )

    def _notices(self) -> Iterator[str]:
        """Yield a message for each log that is withdrawn, disagrees with another, or is late."""
        for local in self._index.logs.values():
            name = quoted(local.participant)
            entry = self._service_entries.get(local.session)
            if self._is_withdrawn_at_service(local):
                yield f"{name} has withdrawn, and this computer still has their data. Tell the researcher."
            elif self._index.counted_path(local) is None:
                yield f"{name} has two logs that disagree, so their pay is open. Tell the researcher."
            elif is_late_log(local.path) and entry and entry.stage is not RosterStage.OVER:
                yield f"{name} went on at another booth. What only this booth recorded is kept apart."

    def _blinded_annotations(self, session: str) -> SessionAnnotations:
        return SessionAnnotations.from_annotations(self._annotations.get(session, ())).blinded()

    def _used_ids(self) -> set[str]:
        """Return the IDs that have a log here or at the service. A reservation alone does not count."""
        at_service = {
            entry.participant
            for entry in self._service_entries.values()
            if entry.stage is not RosterStage.STARTING
        }
        return at_service | {local.participant for local in self._index.logs.values()}

    def _next_id(self, kind: SessionKind) -> str:
        """Return the ID to offer, counting on from this booth's latest or else from the lab's latest.

        This booth's goes first because a lab may give each booth a range of IDs.
        """
        entries = self._service_entries.values()
        latest_here = latest_numbered_id((local.started for local in self._study_logs()), kind)
        latest_in_lab = latest_numbered_id(
            (entry for entry in entries if entry.protocol == self._protocol_name), kind
        )
        before_first = "pilot-0" if kind is SessionKind.PILOT else "000"
        used_or_reserved = self._used_ids() | {entry.participant for entry in entries}
        markers = self._service_markers | {marker.name for marker in applicable_markers(self._booth.folder)}
        return next_free_id(latest_here or latest_in_lab or before_first, used_or_reserved, markers)


def _newest_first[T: (UnfinishedSession, FinishedSession)](entries: Iterable[T]) -> tuple[T, ...]:
    """Return one entry for each session, with the latest start first."""
    by_session = {entry.session: entry for entry in entries}
    return tuple(
        sorted(by_session.values(), key=lambda entry: (entry.started_utc, entry.participant), reverse=True)
    )
