"""One session as the service holds it."""

import itertools
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from cuesearch_modeling.data.conduct import broken_exclusion_rules
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared import limits
from cuesearch_shared.errors import EventError
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.picks import Pick
from cuesearch_shared.storage.versions import LogVersion, SessionVersions, compare_versions
from cuesearch_shared.wire import messages

SILENT_SECONDS = 3.0  # a booth sends a heartbeat twice a second


class BalanceStatus(StrEnum):
    """How a session counts towards its cell. Complete and running ones fill a place."""

    COMPLETE = "complete"
    RUNNING = "running"
    DROPPED = "dropped"  # declined, stopped, failed or silent, until it goes on; or in need of a pick
    EXCLUDED = "excluded"  # finished, and breaks one of the protocol's rules


class StoredSession:
    """A replay has no `path`: it never reaches the study's folder.

    Events are taken into `session` first and synced second. Only what is synced is acknowledged, and
    only that is classified.

    The copy that booths add to also holds the session's other versions, one of which may count in its place.
    """

    def __init__(self, session: Session, lines: Iterable[bytes], path: Path | None) -> None:
        """`session` is the fold of `lines`."""
        self.session, self.path = session, path
        self.checksums = array("L", [0])  # after 0, 1, ... events
        self.synced_bytes = self.synced_trials = 0
        self.heard_at: float | None = None  # on the service's clock; None since a restart
        self.written_at = 0.0  # when the log was begun or, after a restart, last written to; since 1970
        self.awaited_until = 0.0  # after a restart or a move, a booth may be at work and not heard yet
        self.catching_up = False
        self.transfer_lines: dict[int, bytes] = {}  # by their numbers
        self.late_logs: dict[int, LateLog] = {}  # by the number of the move that each missed
        self.version_copies: list[StoredSession] = []  # from the folder `versions`
        self.picks: frozenset[Pick] = frozenset()
        self._unsynced: list[bytes] = []
        for line in lines:
            self._accept(line)

    @classmethod
    def from_lines(cls, lines: Sequence[bytes], path: Path | None) -> "StoredSession":
        """Not yet written."""
        return cls(Session.from_entries(map(events.decode, lines)), lines, path)

    @classmethod
    def read(cls, path: Path) -> "StoredSession":
        found = log.read_log(path)
        with log.storing(path):
            written_at = path.stat().st_mtime
        log.prepare_for_appending(found)
        copy = cls(found.session, found.lines, path)
        copy.written_at = written_at
        copy._mark_synced()
        return copy

    @property
    def is_as_written(self) -> bool:
        """False if someone has moved or changed the file."""
        return self.path is None or file_size(self.path) == self.synced_bytes

    def lines(self, first: int = 0, end: int | None = None) -> Iterable[bytes]:
        """Those that are synced."""
        return itertools.islice(log.unchecked_lines(self.path), first, end) if self.path else ()

    def add_line(self, number: int, line: bytes) -> None:
        if number < self.session.entry_count:
            if not self.has_line(number, line):
                raise EventError(f"event {number} differs from the one that the service already holds")
            return
        if self.synced_bytes + sum(map(len, self._unsynced)) + len(line) > limits.MAX_LOG_BYTES:
            raise EventError(f"the log would pass the limit of {limits.MAX_LOG_BYTES:,} bytes")
        try:
            self.session.apply(events.decode(line))
        except EventError as error:
            raise EventError(f"event {number}: {error}") from error
        self._accept(line)

    def has_line(self, number: int, line: bytes) -> bool:
        known = number < self.session.entry_count
        return known and messages.extend_checksum(self.checksums[number], line) == self.checksums[number + 1]

    def sync(self) -> bool:
        """Whether there was anything to write."""
        writes = bool(self._unsynced)
        if self._unsynced and self.path and self.synced_bytes:
            log.append_lines(self.path, self._unsynced)
        elif self._unsynced and self.path:
            log.create_log(self.path, *self._unsynced)
        self._mark_synced()
        return writes

    def add_transfer(self, line: bytes) -> None:
        """On the disk first: a move that was refused for a full disk must not come true later."""
        assert self.path is not None
        log.append_lines(self.path, [line])
        self.add_line(self.session.entry_count, line)
        self._mark_synced()

    def is_silent(self, now: float) -> bool:
        return self.heard_at is None or now - self.heard_at > SILENT_SECONDS

    @property
    def version(self) -> LogVersion:
        return LogVersion(self.path or Path(), self.session, self.checksums)

    def all_versions(self) -> SessionVersions:
        """Return the session's versions, and which of them counts."""
        return compare_versions([copy.version for copy in self._with_others()], self.picks)

    def holder_of(self, version: LogVersion) -> "StoredSession":
        """Return the copy that holds one of the session's versions."""
        return next((copy for copy in self._with_others() if copy.session is version.session), self)

    def counted_session(self, now: float) -> "StoredSession":
        """Return the copy to show and to count: one that a booth is at work on, or else the winner."""
        return self._running(now) or self._winner() or self

    def needs_pick(self, now: float) -> bool:
        """Return whether no version counts until someone picks one."""
        return not self._running(now) and self._winner() is None

    def is_running(self, now: float) -> bool:
        """Return whether a booth is at work on this copy, or is about to be."""
        if self.version.is_over:
            return False
        return now < self.awaited_until or not (self.session.ended or self.is_silent(now))

    def has_stopped_without_trial(self, move: int, now: float) -> bool:
        """Return whether the booth that took over at this event has stopped, and finished no trial."""
        has_stopped = self.session.ended is not None and not (self.version.is_over or self.is_running(now))
        return (
            has_stopped and not self.picks and all(end < move for end in self.session.trial_end_entry_numbers)
        )

    def stage(self, now: float) -> messages.RosterStage:
        if self._running(now):
            return messages.RosterStage.RUNNING
        is_over = self.version.is_over or self.counted_session(now).version.is_over
        return messages.RosterStage.OVER if is_over else messages.RosterStage.RESUMABLE

    def balance_status(self, now: float) -> BalanceStatus:
        if self._running(now):
            return BalanceStatus.RUNNING
        winner = self._winner()
        if winner is None or not winner.version.is_complete:
            return BalanceStatus.DROPPED
        return BalanceStatus.EXCLUDED if winner.broken_rules else BalanceStatus.COMPLETE

    def _running(self, now: float) -> "StoredSession | None":
        return next((copy for copy in self._with_others() if copy.is_running(now)), None)

    def _winner(self) -> "StoredSession | None":
        """Return the copy that analyses of the folder would count, if any."""
        if not (self.late_logs or self.version_copies or self.picks):
            return self
        version = self.all_versions().counted
        return self.holder_of(version) if version else None

    def _with_others(self) -> list["StoredSession"]:
        return [self, *(late.stored for late in list(self.late_logs.values())), *self.version_copies]

    @cached_property
    def broken_rules(self) -> tuple[str, ...]:
        """Of a session that is complete."""
        rules = self.session.protocol.exclude
        if rules != type(rules)():
            with suppress(Exception):  # the analyst names a session on which the models fail
                return broken_exclusion_rules(Participant.from_session(self.session, Path()))
        return ()

    def _accept(self, line: bytes) -> None:
        if len(self.checksums) - 1 in self.session.transfer_entry_numbers:
            self.transfer_lines[len(self.checksums) - 1] = line
        self.checksums.append(messages.extend_checksum(self.checksums[-1], line))
        self._unsynced.append(line)

    def _mark_synced(self) -> None:
        self.synced_bytes += sum(map(len, self._unsynced))
        self._unsynced = []
        self.synced_trials = len(self.session.trials)


@dataclass(frozen=True)
class LateLog:
    """A late log, with how many events the session had when it moved."""

    stored: StoredSession
    events_before: int

    @property
    def late_event_count(self) -> int:
        return self.stored.session.entry_count - self.events_before


def file_size(path: Path) -> int:
    """0 where there is no such file."""
    with suppress(OSError):
        return path.stat().st_size
    return 0
