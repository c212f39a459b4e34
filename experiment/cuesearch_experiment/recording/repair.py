"""Making a booth's log whole again from the other copies of its session, on disk or at the service."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.network.connection import Service
from cuesearch_experiment.network.requests import ask, service_copy
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, EventError, InputError
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.transfers import is_late, missed_move, move_in
from cuesearch_shared.wire import messages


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
    moves = found.session.moves
    for copy in _on_disk(session, path, folder, moves):
        longest = copy if copy.goes_on_from(longest.lines) else longest
    copy_there = _at_service(service, session, len(longest.lines), moves)
    if copy_there and copy_there.goes_on_from(longest.lines):
        longest = copy_there
    if longest.lines == found.lines:
        return found
    log.write_whole(path, longest.lines)
    say(f"{path.name} lacked its last events, and has been completed from {longest.place}.")
    return log.read_log(path)


def moved_according_to_disk(found: log.Log, folder: Path) -> log.Log | None:
    """A copy which shows that the session has gone on at another booth."""
    others = _others(found.session.started.session, found.path, folder)
    return next((o for o in others if missed_move(found.session.moves, o.session.moves) is not None), None)


def service_has_more(service: Service, found: log.Log) -> bool:
    """Whether the service's copy has all of this log, and goes on beyond its end."""
    with suppress(CuesearchError):
        copy = _at_service(service, found.session.started.session, len(found.lines), found.session.moves)
        return copy is not None and copy.goes_on_from(found.lines)
    return False


def _recovered(
    path: Path, damage: InputError, folder: Path, service: Service, say: Callable[[str], None]
) -> log.Log:
    session, damaged = log.read_owner(path).session, list(log.unchecked_lines(path))
    if not session:
        raise damage
    moves = [events.decode(line).number for line in damaged if move_in(line)]
    copies = list(_on_disk(session, path, folder, moves))
    if len(session) > log.SHORT_ID:
        with suppress(CuesearchError):
            copies += filter(None, [_at_service(service, session, 0, moves)])
    for copy in sorted(copies, key=lambda copy: -len(copy.lines)):
        if lines := _joined(copy.lines, damaged):
            kept = log.keep_damaged(path)
            log.write_whole(path, lines)
            say(f"{path.name} was damaged, and is restored from {copy.place}. The old file is {kept.name}.")
            return log.read_log(path)
    raise CuesearchError(
        f"{damage}\nNo intact copy of that line was found. Start the service, or put the service's copy of "
        "this session beside the log, and try again. If there is none, keep a copy of the file elsewhere, "
        "and delete that line and all below it: the session then counts as stopped there."
    )


def _joined(intact: list[bytes], damaged: Sequence[bytes]) -> list[bytes] | None:
    """An intact copy, and then the damaged log's later events. None if that would lose an event."""
    lines, session = list(intact), Session.of(map(events.decode, intact))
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


def _others(session: str, path: Path, folder: Path) -> Iterator[log.Log]:
    """By default, the service's folder is beside the booth's."""
    beside = Path(os.path.normpath(folder.absolute())).parent / "service"
    for other in dict.fromkeys([*log.find_logs(folder), *log.find_logs(beside)]):
        if other != path and not is_late(other) and log.read_owner(other).session.startswith(session):
            with suppress(InputError):
                yield log.read_log(other)


def _on_disk(session: str, path: Path, folder: Path, moves: Sequence[int]) -> Iterator[_Copy]:
    """Each as far as it is this booth's: what came after a move does not mend the log that it left."""
    for other in _others(session, path, folder):
        yield _Copy(str(other.path), other.lines[: missed_move(moves, other.session.moves)])


def _at_service(service: Service, session: str, count: int, moves: Sequence[int]) -> _Copy | None:
    """The service's copy, if it answers and has more than `count` of this booth's events."""
    heartbeat = messages.Deliver(
        session=session, first=0, lines=[], classified=limits.MAX_TRIALS, moves=tuple(moves)
    )
    stored = ask(service, heartbeat, messages.Stored)
    if not isinstance(stored, messages.Stored):
        return None
    end = events.decode(stored.move).number if stored.move else stored.events
    if end <= count:
        return None
    lines = (service_copy(service, session) or [])[:end]
    if len(lines) < end or (end == stored.events and zlib.crc32(b"".join(lines)) != stored.checksum):
        raise CuesearchError(
            "The service has more of this session than the booth's log, but did not send it intact. Put the "
            f"service's copy, whose name has {session[: log.SHORT_ID]} in it, beside the log, and try again."
        )
    Session.of(map(events.decode, lines))  # nothing unchecked may replace a log
    return _Copy("the service's copy", lines)
