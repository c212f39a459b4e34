"""One session as the service holds it."""

import itertools
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from cuesearch_modeling.data.conduct import broken_rules
from cuesearch_modeling.data.participant import Participant
from cuesearch_shared import events, limits, log, wire
from cuesearch_shared.errors import EventError
from cuesearch_shared.session import Session

SILENT_SECONDS = 3.0  # a booth sends a heartbeat twice a second


class Standing(StrEnum):
    """How a session counts towards its cell. Complete and running ones fill a place."""

    COMPLETE = "complete"
    RUNNING = "running"
    DROPPED = "dropped"  # declined, stopped, failed or silent, until it goes on
    EXCLUDED = "excluded"  # finished, and breaks one of the protocol's rules


class Copy:
    """A replay has no `path`: it never reaches the study's folder.

    Events are taken into `session` first and synced second. Only what is synced is acknowledged, and
    only that is classified.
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
        self.move_lines: dict[int, bytes] = {}  # by their numbers
        self.late: dict[int, Late] = {}  # by the number of the move that each missed
        self._unsynced: list[bytes] = []
        for line in lines:
            self._accept(line)

    @classmethod
    def of(cls, lines: Sequence[bytes], path: Path | None) -> "Copy":
        """Not yet written."""
        return cls(Session.of(map(events.decode, lines)), lines, path)

    @classmethod
    def read(cls, path: Path) -> "Copy":
        found = log.read_log(path)
        with log.storing(path):
            written_at = path.stat().st_mtime
        log.repair(found)
        copy = cls(found.session, found.lines, path)
        copy.written_at = written_at
        copy._mark_synced()
        return copy

    @property
    def is_as_written(self) -> bool:
        """False if someone has moved or changed the file."""
        return self.path is None or size_of(self.path) == self.synced_bytes

    def lines(self, first: int = 0, end: int | None = None) -> Iterable[bytes]:
        """Those that are synced."""
        return itertools.islice(log.unchecked_lines(self.path), first, end) if self.path else ()

    def take(self, number: int, line: bytes) -> None:
        if number < self.session.entries:
            if not self.has(number, line):
                raise EventError(f"event {number} differs from the one that the service already holds")
            return
        if self.synced_bytes + sum(map(len, self._unsynced)) + len(line) > limits.MAX_LOG_BYTES:
            raise EventError(f"the log would pass the limit of {limits.MAX_LOG_BYTES:,} bytes")
        try:
            self.session.apply(events.decode(line))
        except EventError as error:
            raise EventError(f"event {number}: {error}") from error
        self._accept(line)

    def has(self, number: int, line: bytes) -> bool:
        known = number < self.session.entries
        return known and wire.extend_checksum(self.checksums[number], line) == self.checksums[number + 1]

    def sync(self) -> bool:
        """Whether there was anything to write."""
        writes = bool(self._unsynced)
        if self._unsynced and self.path and self.synced_bytes:
            log.append_lines(self.path, self._unsynced)
        elif self._unsynced and self.path:
            log.create_log(self.path, *self._unsynced)
        self._mark_synced()
        return writes

    def add_move(self, line: bytes) -> None:
        """On the disk first: a move that was refused for a full disk must not come true later."""
        assert self.path is not None
        log.append_lines(self.path, [line])
        self.take(self.session.entries, line)
        self._mark_synced()

    def is_silent(self, now: float) -> bool:
        return self.heard_at is None or now - self.heard_at > SILENT_SECONDS

    def stage(self, now: float) -> wire.Stage:
        ended = self.session.ended
        if ended and not ended.ending.resumable:
            return wire.Stage.OVER
        at_work = now < self.awaited_until or not (ended or self.is_silent(now))
        return wire.Stage.RUNNING if at_work else wire.Stage.RESUMABLE

    def standing(self, now: float) -> Standing:
        if (ended := self.session.ended) and ended.ending.complete:
            return Standing.EXCLUDED if self.broken_rules else Standing.COMPLETE
        return Standing.RUNNING if self.stage(now) is wire.Stage.RUNNING else Standing.DROPPED

    @cached_property
    def broken_rules(self) -> tuple[str, ...]:
        """Of a session that is complete."""
        rules = self.session.protocol.exclude
        if rules != type(rules)():
            with suppress(Exception):  # the analyst names a session on which the models fail
                return broken_rules(Participant.of(self.session, Path()))
        return ()

    def _accept(self, line: bytes) -> None:
        if len(self.checksums) - 1 in self.session.moves:
            self.move_lines[len(self.checksums) - 1] = line
        self.checksums.append(wire.extend_checksum(self.checksums[-1], line))
        self._unsynced.append(line)

    def _mark_synced(self) -> None:
        self.synced_bytes += sum(map(len, self._unsynced))
        self._unsynced = []
        self.synced_trials = len(self.session.trials)


@dataclass(frozen=True)
class Late:
    """A late log, with how many events the session had when it moved."""

    copy: Copy
    events_before: int

    @property
    def events(self) -> int:
        return self.copy.session.entries - self.events_before


def size_of(path: Path) -> int:
    """0 where there is no such file."""
    with suppress(OSError):
        return path.stat().st_size
    return 0
