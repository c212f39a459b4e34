"""Making a booth's log whole again from the other copies of its session, on disk or at the service."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.requests import ask, fetch_log
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, EventError, InputError
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.transfers import is_late_log, missed_transfer, parse_transfer
from cuesearch_shared.wire import messages


@dataclass(frozen=True)
class _IntactLog:
    """Another intact copy of a session. `place` names it in a message."""

    source: str
    lines: list[bytes]

    def extends(self, lines: list[bytes]) -> bool:
        return len(self.lines) > len(lines) and self.lines[: len(lines)] == lines


def repair_log(path: Path, folder: Path, service: ServiceAddress, say: Callable[[str], None]) -> log.Log:
    """The log at `path`, with what other copies have and it lacks. The caller has claimed the participant.

    A session that went on from a shorter log would fork, and repeat trials that the participant has done.
    """
    try:
        found = log.read_log(path)
    except InputError as damage:
        return _restore_damaged_log(path, damage, folder, service, say)
    session, longest = found.session.started.session, _IntactLog(path.name, found.lines)
    moves = found.session.transfer_entry_numbers
    for copy in _intact_logs_on_disk(session, path, folder, moves):
        longest = copy if copy.extends(longest.lines) else longest
    copy_there = _intact_log_at_service(service, session, len(longest.lines), moves)
    if copy_there and copy_there.extends(longest.lines):
        longest = copy_there
    if longest.lines == found.lines:
        return found
    log.write_whole(path, longest.lines)
    say(f"{path.name} lacked its last events, and has been completed from {longest.source}.")
    return log.read_log(path)


def find_log_after_transfer(session_log: log.Log, folder: Path) -> log.Log | None:
    """A copy which shows that the session has gone on at another booth."""
    others = _other_logs(session_log.session.started.session, session_log.path, folder)
    return next(
        (
            o
            for o in others
            if missed_transfer(session_log.session.transfer_entry_numbers, o.session.transfer_entry_numbers)
            is not None
        ),
        None,
    )


def service_has_more(service: ServiceAddress, session_log: log.Log) -> bool:
    """Whether the service's copy has all of this log, and goes on beyond its end."""
    with suppress(CuesearchError):
        copy = _intact_log_at_service(
            service,
            session_log.session.started.session,
            len(session_log.lines),
            session_log.session.transfer_entry_numbers,
        )
        return copy is not None and copy.extends(session_log.lines)
    return False


def _restore_damaged_log(
    path: Path, damage: InputError, folder: Path, service: ServiceAddress, say: Callable[[str], None]
) -> log.Log:
    session, damaged = log.read_owner(path).session, list(log.unchecked_lines(path))
    if not session:
        raise damage
    moves = [events.decode(line).number for line in damaged if parse_transfer(line)]
    copies = list(_intact_logs_on_disk(session, path, folder, moves))
    if len(session) > log.SHORT_ID_LENGTH:
        with suppress(CuesearchError):
            copies += filter(None, [_intact_log_at_service(service, session, 0, moves)])
    for copy in sorted(copies, key=lambda copy: -len(copy.lines)):
        if lines := _merge_with_damaged(copy.lines, damaged):
            kept = log.back_up_damaged(path)
            log.write_whole(path, lines)
            say(f"{path.name} was damaged, and is restored from {copy.source}. The old file is {kept.name}.")
            return log.read_log(path)
    raise CuesearchError(
        f"{damage}\nNo intact copy of that line was found. Start the service, or put the service's copy of "
        "this session beside the log, and try again. If there is none, keep a copy of the file elsewhere, "
        "and delete that line and all below it: the session then counts as stopped there."
    )


def _merge_with_damaged(intact: list[bytes], damaged: Sequence[bytes]) -> list[bytes] | None:
    """An intact copy, and then the damaged log's later events. None if that would lose an event."""
    lines, session = list(intact), Session.from_entries(map(events.decode, intact))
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
    is_over = session.ended is not None and not session.ended.ending.is_resumable
    return lines if agrees and (is_over or len(lines) >= max(reached, expected)) else None


def _other_logs(session: str, path: Path, folder: Path) -> Iterator[log.Log]:
    """By default, the service's folder is beside the booth's."""
    beside = Path(os.path.normpath(folder.absolute())).parent / "service"
    for other in dict.fromkeys([*log.find_logs(folder), *log.find_logs(beside)]):
        if other != path and not is_late_log(other) and log.read_owner(other).session.startswith(session):
            with suppress(InputError):
                yield log.read_log(other)


def _intact_logs_on_disk(
    session: str, path: Path, folder: Path, moves: Sequence[int]
) -> Iterator[_IntactLog]:
    """Each as far as it is this booth's: what came after a move does not mend the log that it left."""
    for other in _other_logs(session, path, folder):
        yield _IntactLog(
            str(other.path), other.lines[: missed_transfer(moves, other.session.transfer_entry_numbers)]
        )


def _intact_log_at_service(
    service: ServiceAddress, session: str, count: int, moves: Sequence[int]
) -> _IntactLog | None:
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
    lines = (fetch_log(service, session) or [])[:end]
    if len(lines) < end or (end == stored.events and zlib.crc32(b"".join(lines)) != stored.checksum):
        raise CuesearchError(
            "The service has more of this session than the booth's log, but did not send it intact. Put the "
            f"service's copy, whose name has {session[: log.SHORT_ID_LENGTH]} in it, beside the log, and try again."
        )
    Session.from_entries(map(events.decode, lines))  # nothing unchecked may replace a log
    return _IntactLog("the service's copy", lines)
