"""Making a booth's log whole again from the other copies of its session, on disk or at the service."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.connection import Connection, Service
from cuesearch_shared import events, limits, log, wire
from cuesearch_shared.errors import CuesearchError, EventError, InputError
from cuesearch_shared.session import Session

_ABSENT_SECONDS = 1.5
_SLOW_SECONDS = 10.0  # for a service that has answered once


@dataclass(frozen=True)
class _Copy:
    """Another intact copy of a session. `place` names it in a message."""

    place: str
    lines: list[bytes]

    def goes_on_from(self, lines: list[bytes]) -> bool:
        return len(self.lines) > len(lines) and self.lines[: len(lines)] == lines


def mended(path: Path, folder: Path, service: Service, say: Callable[[str], None]) -> log.Log:
    """The log at `path`, with what other copies have and it lacks. The caller has claimed the participant.

    A session that went on from a shorter log would fork, and repeat trials that the participant has done.
    """
    try:
        found = log.read_log(path)
    except InputError as damage:
        return _recovered(path, damage, folder, service, say)
    session, longest = found.session.started.session, _Copy(path.name, found.lines)
    for copy in _on_disk(session, path, folder):
        longest = copy if copy.goes_on_from(longest.lines) else longest
    if (copy_there := _at_service(service, session, longest.lines)) and copy_there.goes_on_from(
        longest.lines
    ):
        longest = copy_there
    if longest.lines == found.lines:
        return found
    log.replace_log(path, longest.lines)
    say(f"{path.name} lacked its last events, and has been completed from {longest.place}.")
    return log.read_log(path)


def service_has_more(service: Service, found: log.Log) -> bool:
    """Whether the service's copy has all of this log, and goes on beyond its end."""
    with suppress(CuesearchError):
        copy = _at_service(service, found.session.started.session, found.lines)
        return copy is not None and copy.goes_on_from(found.lines)
    return False


def _recovered(
    path: Path, damage: InputError, folder: Path, service: Service, say: Callable[[str], None]
) -> log.Log:
    session, damaged = log.read_owner(path).session, list(log.unchecked_lines(path))
    if not session:
        raise damage
    copies = list(_on_disk(session, path, folder))
    if len(session) > log.SHORT_ID:
        with suppress(CuesearchError):
            copies += filter(None, [_at_service(service, session, [])])
    for copy in sorted(copies, key=lambda copy: -len(copy.lines)):
        if lines := _joined(copy.lines, damaged):
            kept = log.keep_damaged(path)
            log.replace_log(path, lines)
            say(f"{path.name} was damaged, and is restored from {copy.place}. The old file is {kept.name}.")
            return log.read_log(path)
    raise CuesearchError(
        f"{damage}\nNo intact copy of that line was found. Start the service, or put the service's copy of "
        "this session beside the log, and try again. If there is none, keep a copy of the file elsewhere, "
        "and delete that line and all below it: the session then counts as stopped there."
    )


def _joined(intact: list[bytes], damaged: Sequence[bytes]) -> list[bytes] | None:
    """An intact copy, and then the damaged log's later events. None if that would lose an event."""
    lines, session = list(intact), _fold(intact)
    agrees = True
    expected = reached = 0  # the next event's number, and how far the events have run in order
    for line in damaged:
        try:
            entry = events.decode(line)
            if entry.number == len(lines):
                session.apply(entry)
                lines.append(line)
        except EventError:
            expected += 1
            continue
        if entry.number == expected:
            reached = max(reached, expected + 1)
            # Damage changes a line here and there. After a fork, no line is the same again.
            if expected < len(intact):
                agrees = line == intact[expected]
        expected = entry.number + 1
    is_over = session.ended is not None and not session.ended.ending.resumable
    return lines if agrees and (is_over or len(lines) >= max(reached, expected)) else None


def _fold(lines: Sequence[bytes]) -> Session:
    session = Session(events.decode(lines[0]))
    for line in lines[1:]:
        session.apply(events.decode(line))
    return session


def _on_disk(session: str, path: Path, folder: Path) -> Iterator[_Copy]:
    """By default, the service's folder is beside the booth's."""
    beside = Path(os.path.normpath(folder.absolute())).parent / "service"
    for other in dict.fromkeys([*log.find_logs(folder), *log.find_logs(beside)]):
        if other != path and log.read_owner(other).session.startswith(session):
            with suppress(InputError):
                yield _Copy(str(other), log.read_log(other).lines)


def _at_service(service: Service, session: str, ours: Sequence[bytes]) -> _Copy | None:
    """The service's copy, if it answers and has more events than ours."""
    with Connection(service) as connection:
        heartbeat = wire.Deliver(session=session, first=0, lines=[], classified=limits.MAX_TRIALS)
        replies = connection.replies_to(heartbeat, _ABSENT_SECONDS)
        stored = next((reply for reply in replies if isinstance(reply, wire.Stored)), None)
        if stored is None or stored.events <= len(ours):
            return None
        lines: list[bytes] = []
        while len(lines) < stored.events and (more := _fetch(connection, session, len(lines))):
            lines += more
    if zlib.crc32(b"".join(lines[: stored.events])) != stored.checksum:
        raise CuesearchError(
            "The service has more of this session than the booth's log, but did not send it intact. Put the "
            f"service's copy, whose name has {session[: log.SHORT_ID]} in it, beside the log, and try again."
        )
    _fold(lines)  # nothing unchecked may replace a log
    return _Copy("the service's copy", lines)


def _fetch(connection: Connection, session: str, first: int) -> list[bytes]:
    for reply in connection.replies_to(wire.Fetch(session=session, first=first), _SLOW_SECONDS):
        if isinstance(reply, wire.Fetched) and reply.first == first:
            return reply.lines
        if isinstance(reply, wire.Refused):  # as by a service that does not know this message
            break
    return []
