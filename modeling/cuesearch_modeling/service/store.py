"""The service's copies of the session logs, and its answer to each message. No sockets, no models."""

import itertools
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cuesearch_modeling.service.balance import Balance
from cuesearch_shared import events, limits, wire
from cuesearch_shared.contents import not_downloaded, placeholder_for, stands_for
from cuesearch_shared.errors import EventError, InputError, StorageError, quoted
from cuesearch_shared.events import Kind
from cuesearch_shared.log import (
    SERVICE_SUFFIX,
    append_lines,
    create_log,
    log_name,
    read_log,
    repair,
    unchecked_lines,
)
from cuesearch_shared.session import Session
from cuesearch_shared.withdrawals import (
    WITHDRAWN_FOLDER,
    has_withdrawn,
    marker_name,
    markers_in,
    markers_over,
    sessions_listed,
    write_marker,
)

SILENT_SECONDS = 3.0  # a booth sends a heartbeat twice a second


@dataclass(eq=False)
class Copy:
    """One session as the service holds it. A replay has no `path`: it never reaches the study's folder.

    Events are accepted into `session` first and synced second. Only what is synced is acknowledged, and
    only that is classified.
    """

    session: Session
    path: Path | None
    checksums: "array[int]" = field(default_factory=lambda: array("L", [0]))  # after 0, 1, ... events
    unsynced: list[bytes] = field(default_factory=list)
    synced_bytes: int = 0
    synced_trials: int = 0
    heard_at: float | None = None  # on the service's clock; None since a restart
    catching_up: bool = False

    def is_silent(self, now: float) -> bool:
        return self.heard_at is None or now - self.heard_at > SILENT_SECONDS

    def accept(self, line: bytes) -> None:
        self.checksums.append(wire.extend_checksum(self.checksums[-1], line))
        self.unsynced.append(line)

    def mark_synced(self) -> None:
        self.synced_bytes += sum(map(len, self.unsynced))
        self.unsynced = []
        self.synced_trials = len(self.session.trials)


@dataclass(frozen=True)
class _Lost:
    participant: str
    path: Path


class Store:
    """Where it is `blind`, no problem quotes a log."""

    def __init__(self, folder: Path, *, blind: bool = False) -> None:
        self.folder = folder
        self.copies: dict[str, Copy] = {}
        self._blind = blind
        self._balance = Balance()
        self._disk_trouble: str | None = None
        self._unreadable: dict[Path, str] = {}
        self._lost: dict[str, _Lost] = {}  # by session
        self._withdrawals: dict[Path, list[str]] = {}  # the folder's own markers, and what they list
        for path in sorted(folder.glob(f"[!.]*{SERVICE_SUFFIX}")):
            self._load(path)
        for path in filter(None, map(stands_for, folder.glob(f".*{SERVICE_SUFFIX}.*"))):
            self._unreadable[placeholder_for(path)] = f"{not_downloaded(path)} Then start the service again."
        self.sweep()

    def problems(self) -> list[str]:
        """What the experimenter should know: damaged and deleted logs, and a disk that takes no more."""
        problems = [*self._unreadable.copy().values(), *filter(None, [self._disk_trouble])]
        if lost := sorted(quoted(each.participant) for each in self._lost.copy().values()):
            problems.append(
                f"The service's logs of {', '.join(lost)} are gone from {self.folder}. To get them back, run "
                "`cuesearch send` on the folder of each booth."
            )
        return problems

    def handle(self, request: wire.Request, now: float) -> wire.Reply:
        if isinstance(request, wire.AskCondition):
            return wire.ConditionAssigned(session=request.session, condition=self._assign(request, now))
        try:
            if isinstance(request, wire.Fetch):
                return self._fetch(request)
            return self._deliver(request, now)
        except (EventError, InputError) as error:
            return wire.Refused(session=request.session, reason=str(error), final=True)
        except StorageError as error:
            self._disk_trouble = f"{error} The booths keep their own copies, and will send them again."
            return wire.Refused(session=request.session, reason=str(error), final=False)

    def sweep(self) -> None:
        """Forget those who have withdrawn, and notice the logs that have gone or come back."""
        with suppress(OSError):  # the drive may come back
            self._keep_withdrawals()
        try:
            names = {path.name for path in self.folder.glob("*")}
            withdrawn = {marker.name for marker in (*markers_over(self.folder), *self._withdrawals)}
        except OSError:
            return
        for session, copy in list(self.copies.items()):
            if marker_name(copy.session.started.participant) in withdrawn:
                del self.copies[session]
            elif copy.path and copy.path.name not in names:
                self._copy(session)
        for session, lost in list(self._lost.items()):
            if marker_name(lost.participant) in withdrawn:
                del self._lost[session]
            elif lost.path.name in names and lost.path not in self._unreadable:
                self._load(lost.path)
        self._unreadable = {path: words for path, words in self._unreadable.items() if path.name in names}

    def _keep_withdrawals(self) -> None:
        """They outlive a deleted folder, so that sending the logs again brings back nobody who has left."""
        markers = self.folder / WITHDRAWN_FOLDER
        if not markers.exists():
            for marker, sessions in self._withdrawals.items():
                write_marker(marker, sessions)
        known = self._withdrawals
        self._withdrawals = {
            marker: known.get(marker) or sessions_listed(marker) for marker in markers_in(self.folder)
        }

    def _load(self, path: Path) -> None:
        try:
            log = read_log(path)
            repair(log)
        except (InputError, StorageError) as error:
            trouble = f"{path} cannot be used." if self._blind else error
            self._unreadable[path] = f"Left as it is: {trouble}"
            return
        copy = Copy(log.session, path)
        for line in log.lines:
            copy.accept(line)
        copy.mark_synced()
        known = self.copies.get(log.session.started.session)
        if known is None or known.session.entries < log.session.entries:
            self._hold(copy)

    def _hold(self, copy: Copy) -> None:
        self.copies[copy.session.started.session] = copy
        self._lost.pop(copy.session.started.session, None)

    def _copy(self, session: str) -> Copy | None:
        """The session as its file has it now, in case someone has moved or changed that."""
        copy = self.copies.get(session)
        if copy is None or copy.path is None:
            return copy
        if (size := _size(copy.path)) != copy.synced_bytes:
            del self.copies[session]
            if size:
                self._load(copy.path)
            elif not has_withdrawn(self.folder, participant := copy.session.started.participant):
                self._lost[session] = _Lost(participant, copy.path)
        return self.copies.get(session)

    def _fetch(self, request: wire.Fetch) -> wire.Fetched:
        copy = self._copy(request.session)
        lines = []
        if copy and copy.path and request.first < copy.session.entries:
            lines = wire.batch(itertools.islice(unchecked_lines(copy.path), request.first, None))
        return wire.Fetched(session=request.session, first=request.first, lines=lines)

    def _deliver(self, message: wire.Deliver, now: float) -> wire.Stored:
        copy = self._copy(message.session)
        if copy is None and message.first == 0 and message.lines:
            copy = self._start(message.session, message.lines[0])
        if copy is None:
            return wire.Stored(session=message.session, events=0, checksum=0)
        gap = message.first > copy.session.entries
        copy.heard_at, copy.catching_up = now, gap or len(message.lines) == limits.MAX_EVENTS_A_MESSAGE
        try:
            for number, line in enumerate([] if gap else message.lines, start=message.first):
                self._take(copy, number, line)
        finally:
            self._sync(copy)
        return wire.Stored(session=message.session, events=copy.session.entries, checksum=copy.checksums[-1])

    def _start(self, session_id: str, line: bytes) -> Copy:
        session = Session(events.decode(line))
        started = session.started
        if started.session != session_id:
            raise EventError("the log belongs to another session than the message")
        if has_withdrawn(self.folder, started.participant):
            raise EventError("this participant has withdrawn from the study")
        if len(self.copies) >= limits.MAX_SESSIONS:  # the oldest replay makes room
            self.copies.pop(next((name for name, copy in self.copies.items() if copy.path is None), ""), None)
        if len(self.copies) >= limits.MAX_SESSIONS:
            raise EventError(f"the service holds its limit of {limits.MAX_SESSIONS:,} sessions")
        copy = Copy(session, None if started.kind is Kind.REPLAY else self._free_path(started))
        if copy.path:
            create_log(copy.path, line)
        copy.accept(line)
        copy.mark_synced()
        self._hold(copy)
        return copy

    def _free_path(self, started: events.SessionStarted) -> Path:
        """A damaged copy stays where it is, and the booth's is taken in beside it."""
        stem = log_name(started, service=True).removesuffix(SERVICE_SUFFIX)
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        return next(path for name in names if not (path := self.folder / (name + SERVICE_SUFFIX)).exists())

    def _take(self, copy: Copy, number: int, line: bytes) -> None:
        if number < copy.session.entries:
            if wire.extend_checksum(copy.checksums[number], line) != copy.checksums[number + 1]:
                raise EventError(f"event {number} differs from the one that the service already holds")
            return
        if copy.synced_bytes + sum(map(len, copy.unsynced)) + len(line) > limits.MAX_LOG_BYTES:
            raise EventError(f"the log would pass the limit of {limits.MAX_LOG_BYTES:,} bytes")
        try:
            copy.session.apply(events.decode(line))
        except EventError as error:
            raise EventError(f"event {number}: {error}") from error
        copy.accept(line)

    def _sync(self, copy: Copy) -> None:
        if copy.unsynced and copy.path:
            append_lines(copy.path, copy.unsynced)
            self._disk_trouble = None
        copy.mark_synced()

    def _assign(self, request: wire.AskCondition, now: float) -> str:
        """A session that has stopped or gone silent leaves its place to someone else, until it goes on."""
        placed = [
            copy.session
            for copy in self.copies.values()
            if (copy.session.ended.ending.complete if copy.session.ended else not copy.is_silent(now))
        ]
        return self._balance.assign(request, placed, started=self.copies.keys(), now=now)


def _size(path: Path) -> int:
    """0 where there is no such file."""
    with suppress(OSError):
        return path.stat().st_size
    return 0
