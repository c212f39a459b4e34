"""One session as the service holds it."""

import itertools
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.quality_checks import broken_exclusion_rules
from cuesearch_shared import limits
from cuesearch_shared.errors import EventError
from cuesearch_shared.files import atomic
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import Pick
from cuesearch_shared.storage.versions import LogVersion, SessionVersions, compare_versions
from cuesearch_shared.wire import messages

SILENT_SECONDS = 3.0  # after this long a booth counts as silent; it sends a heartbeat twice a second


class BalanceStatus(StrEnum):
    """How a session counts towards its design cell. Only complete and running sessions fill it."""

    COMPLETE = "complete"
    RUNNING = "running"
    DROPPED = "dropped"  # it ended early or is silent, until it goes on; or it is in need of a pick
    EXCLUDED = "excluded"  # finished, and breaks one of the protocol's rules


class StoredSession:
    """One log at the service, with the state of its session and of its delivery.

    Events are applied to `session` first and synced second. Only what is synced is acknowledged, and only
    that is classified. The log that booths add to also holds the session's other versions, one of which may
    count instead of it. Times are seconds on the service's monotonic clock, except for `written_at`.

    Attributes:
        session: The state after all of the log's events.
        path: The log's file. A replay has none, because it must never reach the study's folder.
        checksums: The log's checksum after 0, 1, 2, ... events.
        synced_bytes: The size that the file should have.
        synced_trials: The number of trials that are on the disk and are to be classified. A choice whose
            rating of confidence is evidence, and is still to come, does not count yet.
        revision: How often such a rating has come for a trial that counted already, as it may after a resume.
            Classifications that were made at an earlier revision are void.
        heard_at: When a booth last delivered to this log, or None if none has since the service started.
        written_at: When the log was begun or, after a restart, last written to, in seconds since 1970.
        awaited_until: Until when a booth counts as at work without being heard, after a restart or transfer.
        catching_up: Whether the booth seems to have more lines waiting than it has just delivered.
        transfer_lines: The line of each transfer in the log, by its event's number.
        late_logs: The logs of booths that the session has left, by the number of the transfer.
        version_copies: The session's versions from the folder `versions`.
        picks: The researcher's decisions among the session's versions.
    """

    def __init__(self, session: Session, lines: Iterable[bytes], path: Path | None) -> None:
        """`session` must be the state after `lines`."""
        self.session = session
        self.path = path
        self.checksums = array("L", [0])
        self.synced_bytes = 0
        self.synced_trials = 0
        self.revision = 0
        self.heard_at: float | None = None
        self.written_at = 0.0
        self.awaited_until = 0.0
        self.catching_up = False
        self.transfer_lines: dict[int, bytes] = {}
        self.late_logs: dict[int, LateLog] = {}
        self.version_copies: list[StoredSession] = []
        self.picks: frozenset[Pick] = frozenset()
        self._unsynced: list[bytes] = []
        for line in lines:
            self._queue_line(line)

    @classmethod
    def from_lines(cls, lines: Sequence[bytes], path: Path | None) -> "StoredSession":
        """Return a new log with these lines. Its file is created by the first `sync`."""
        return cls(log.parse_session(lines), lines, path)

    @classmethod
    def read(cls, path: Path, protocols: log.SharedProtocols | None = None) -> "StoredSession":
        """Return the log in a file, which is made ready for appending."""
        session_log = log.read_log(path, protocols)
        with atomic.storing(path):
            written_at = path.stat().st_mtime
        log.prepare_for_appending(session_log)
        stored = cls(session_log.session, session_log.lines, path)
        stored.written_at = written_at
        stored._mark_synced()
        return stored

    @property
    def is_as_written(self) -> bool:
        """Whether the file has the size that the service left it with, so nobody has moved or changed it."""
        return self.path is None or file_size(self.path) == self.synced_bytes

    def lines(self, first: int = 0, end: int | None = None) -> Iterable[bytes]:
        """Return the synced lines from number `first` up to `end`, read from the file."""
        return itertools.islice(log.unchecked_lines(self.path), first, end) if self.path else ()

    def add_line(self, number: int, line: bytes) -> None:
        """Apply the log's next line, and keep it for `sync`. A line that the log has already is ignored.

        Raises an `EventError` if the line differs from the one with its number, or is no valid next event.
        """
        if number < self.session.entry_count:
            if not self.has_line(number, line):
                raise EventError(f"event {number} differs from the one that the service already holds")
            return
        if self.synced_bytes + sum(map(len, self._unsynced)) + len(line) > limits.MAX_LOG_BYTES:
            raise EventError(f"the log would pass the limit of {limits.MAX_LOG_BYTES:,} bytes")
        try:
            entry = events.decode(line)
            self.session.apply(entry)
        except EventError as error:
            raise EventError(f"event {number}: {error}") from error
        is_rating = isinstance(entry.event, events.ConfidenceRated)
        if (
            is_rating
            and self._is_rating_evidence
            and self.synced_trials == len(self.session.classified_trials)
        ):
            self.revision += 1
        self._queue_line(line)

    def has_line(self, number: int, line: bytes) -> bool:
        """Return whether the log has this very line at this number, judged by the checksums."""
        if number >= self.session.entry_count:
            return False
        return log.extend_checksum(self.checksums[number], line) == self.checksums[number + 1]

    @property
    def is_synced(self) -> bool:
        return not self._unsynced

    def sync(self) -> None:
        """Write the new lines to the disk."""
        if self._unsynced and self.path:
            if self.synced_bytes:
                log.append_lines(self.path, self._unsynced)
            else:
                log.create_log(self.path, *self._unsynced)
        self._mark_synced()

    def add_transfer(self, line: bytes) -> None:
        """Append the line of a transfer to a synced log.

        It is written before it is applied, so that one refused for a full disk cannot come true later.
        """
        assert self.path is not None
        log.append_lines(self.path, [line])
        self.add_line(self.session.entry_count, line)
        self._mark_synced()

    def is_silent(self, now: float) -> bool:
        return self.heard_at is None or now - self.heard_at > SILENT_SECONDS

    @property
    def version(self) -> LogVersion:
        """This log in the form in which a session's versions are compared."""
        return LogVersion(self.path or Path(), self.session, self.checksums)

    def all_versions(self) -> SessionVersions:
        """Return the session's versions, and which of them counts."""
        return compare_versions([stored.version for stored in self._all_logs()], self.picks)

    def holder_of(self, version: LogVersion) -> "StoredSession":
        """Return the log that holds one of the session's versions."""
        return next((stored for stored in self._all_logs() if stored.session is version.session), self)

    def counted_session(self, now: float) -> "StoredSession":
        """Return the log to show and to count.

        That is the log that a booth is at work on, or else the one that analyses count, or else this one.
        """
        return self._running_log(now) or self._log_counted_by_analyses() or self

    def needs_pick(self, now: float) -> bool:
        """Return whether no version counts until someone picks one."""
        return not self._running_log(now) and self._log_counted_by_analyses() is None

    def is_running(self, now: float) -> bool:
        """Return whether a booth is at work on this log, or is about to be."""
        if log.is_over(self.session):
            return False
        if now < self.awaited_until:
            return True
        return not self.session.ended and not self.is_silent(now)

    def has_stopped_without_trial(self, transfer: int, now: float) -> bool:
        """Return whether the booth that took over at event `transfer` has stopped, and finished no trial.

        It is False once someone has picked among the session's versions.
        """
        has_stopped = self.session.ended is not None and not self.version.is_over and not self.is_running(now)
        if not has_stopped or self.picks:
            return False
        return all(trial_end < transfer for trial_end in self.session.trial_end_entry_numbers)

    def stage(self, now: float) -> messages.RosterStage:
        """Return how far the session has got, taking all of its versions into account."""
        if self._running_log(now):
            return messages.RosterStage.RUNNING
        is_over = self.version.is_over or self.counted_session(now).version.is_over
        return messages.RosterStage.OVER if is_over else messages.RosterStage.RESUMABLE

    def balance_status(self, now: float) -> BalanceStatus:
        """Return how the session counts towards its design cell."""
        if self._running_log(now):
            return BalanceStatus.RUNNING
        counted = self._log_counted_by_analyses()
        if counted is None or not counted.version.is_complete:
            return BalanceStatus.DROPPED
        return BalanceStatus.EXCLUDED if counted.broken_rules else BalanceStatus.COMPLETE

    @cached_property
    def broken_rules(self) -> tuple[str, ...]:
        """The protocol's rules for exclusion that the session breaks. Read it only once it is complete."""
        rules = self.session.protocol.exclude
        no_rules = type(rules)()
        if rules != no_rules:
            with suppress(Exception):  # the classifier's thread reports a session on which the models fail
                return broken_exclusion_rules(Participant.from_session(self.session, Path()))
        return ()

    def _running_log(self, now: float) -> "StoredSession | None":
        """Return the log of this session that a booth is at work on, if any."""
        if self.is_running(now):  # the usual case, which the monitor asks about several times a second
            return self
        return next((stored for stored in self._all_logs() if stored.is_running(now)), None)

    def _log_counted_by_analyses(self) -> "StoredSession | None":
        """Return the log that analyses of the folder would count, or None if someone has to pick."""
        if not (self.late_logs or self.version_copies or self.picks):
            return self
        version = self.all_versions().counted
        return self.holder_of(version) if version else None

    def _all_logs(self) -> list["StoredSession"]:
        """Return this log, the session's late logs, and the copies of its other versions."""
        late_logs = list(self.late_logs.values())  # the receiver's thread may change the dictionary
        return [self, *(late_log.stored for late_log in late_logs), *self.version_copies]

    def _queue_line(self, line: bytes) -> None:
        """Add the checksum of a line that `session` has applied, and keep the line for `sync`."""
        number = len(self.checksums) - 1  # the first checksum is for no events
        if number in self.session.transfer_entry_numbers:
            self.transfer_lines[number] = line
        self.checksums.append(log.extend_checksum(self.checksums[-1], line))
        self._unsynced.append(line)

    def _mark_synced(self) -> None:
        self.synced_bytes += sum(map(len, self._unsynced))
        self._unsynced = []
        session = self.session
        awaits_evidence = session.awaits_confidence and self._is_rating_evidence and session.ended is None
        self.synced_trials = max(self.synced_trials, len(session.classified_trials) - awaits_evidence)

    @property
    def _is_rating_evidence(self) -> bool:
        """Whether the models may use a rating of the latest trial. They do only where nothing is clicked."""
        trial = self.session.latest_trial
        return (
            trial is not None and trial.protocol.classifies(trial.block) and not trial.board.reveal.has_boxes
        )


@dataclass(frozen=True)
class LateLog:
    """The log of a booth that a session has left. Its first `events_before` events precede the transfer."""

    stored: StoredSession
    events_before: int

    @property
    def late_event_count(self) -> int:
        return self.stored.session.entry_count - self.events_before


def file_size(path: Path) -> int:
    """Return a file's size in bytes, or 0 if there is no such file."""
    with suppress(OSError):
        return path.stat().st_size
    return 0
