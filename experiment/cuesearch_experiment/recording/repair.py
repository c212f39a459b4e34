"""Making a booth's log whole again from the other logs of its session, on disk or at the service."""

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
from cuesearch_shared.storage import log
from cuesearch_shared.storage.default_folders import SERVICE_FOLDER
from cuesearch_shared.storage.transfers import is_late_log, missed_transfer, parse_transfer
from cuesearch_shared.wire import messages


@dataclass(frozen=True)
class _IntactLog:
    """The checked lines of one of a session's logs. `source` names it in a message."""

    source: str
    lines: list[bytes]

    def extends(self, lines: list[bytes]) -> bool:
        """Return whether this log begins with all of `lines`, and has more."""
        return len(self.lines) > len(lines) and self.lines[: len(lines)] == lines


def repair_log(path: Path, folder: Path, service: ServiceAddress, say: Callable[[str], None]) -> log.Log:
    """Return the log at `path`, after restoring it if it is damaged or completing it if it is short.

    A session that went on from a short log would diverge from its other logs, and repeat trials that the
    participant has done. `folder` is the booth's. The caller must hold the participant's lock.
    """
    try:
        session_log = log.read_log(path)
    except InputError as damage:
        return _restore_damaged_log(path, damage, folder, service, say)
    session = session_log.session.started.session
    transfers = session_log.session.transfer_entry_numbers
    longest = _IntactLog(path.name, session_log.lines)
    for on_disk in _intact_logs_on_disk(session, path, folder, transfers):
        if on_disk.extends(longest.lines):
            longest = on_disk
    at_service = _intact_log_at_service(service, session, transfers, longer_than=len(longest.lines))
    if at_service and at_service.extends(longest.lines):
        longest = at_service
    if longest.lines == session_log.lines:
        return session_log
    log.write_whole(path, longest.lines)
    say(f"{path.name} lacked its last events, and has been completed from {longest.source}.")
    return log.read_log(path)


def find_log_after_transfer(session_log: log.Log, folder: Path) -> log.Log | None:
    """Return a log on disk which shows that this session has gone on at another booth, if there is one."""
    transfers = session_log.session.transfer_entry_numbers
    for other in _other_logs(session_log.session.started.session, session_log.path, folder):
        if missed_transfer(transfers, other.session.transfer_entry_numbers) is not None:
            return other
    return None


def service_has_more(service: ServiceAddress, session_log: log.Log) -> bool:
    """Return whether the service's log has all of this log, and goes on beyond its end."""
    session = session_log.session
    with suppress(CuesearchError):
        at_service = _intact_log_at_service(
            service,
            session.started.session,
            session.transfer_entry_numbers,
            longer_than=len(session_log.lines),
        )
        return at_service is not None and at_service.extends(session_log.lines)
    return False


def _restore_damaged_log(
    path: Path, damage: InputError, folder: Path, service: ServiceAddress, say: Callable[[str], None]
) -> log.Log:
    """Rewrite a damaged log from the longest intact log that fits it, and keep the old file as a backup."""
    session = log.read_owner(path).session
    damaged_lines = list(log.unchecked_lines(path))
    if not session:
        raise damage
    transfers = [events.decode(line).number for line in damaged_lines if parse_transfer(line)]
    intact_logs = list(_intact_logs_on_disk(session, path, folder, transfers))
    has_whole_id = len(session) > log.SHORT_ID_LENGTH  # the service cannot be asked with only its start
    if has_whole_id:
        with suppress(CuesearchError):
            if at_service := _intact_log_at_service(service, session, transfers, longer_than=0):
                intact_logs.append(at_service)
    for intact in sorted(intact_logs, key=lambda intact: -len(intact.lines)):
        if lines := _merge_with_damaged(intact.lines, damaged_lines):
            backup = log.back_up_damaged(path)
            log.write_whole(path, lines)
            say(
                f"{path.name} was damaged, and is restored from {intact.source}. "
                f"The old file is {backup.name}."
            )
            return log.read_log(path)
    raise CuesearchError(
        f"{damage}\nNo intact copy of that line was found. Start the service, or put the service's copy of "
        "this session beside the log, and try again. If there is none, keep a copy of the file elsewhere, "
        "and delete that line and all below it: the session then counts as stopped there."
    )


def _merge_with_damaged(intact: list[bytes], damaged: Sequence[bytes]) -> list[bytes] | None:
    """Return an intact log's lines, followed by the damaged log's later events.

    Returns None if that would lose an event, or if the two logs are different versions of the session.
    """
    merged = list(intact)
    session = log.parse_session(intact)
    # Damage changes a line here and there, whereas after two versions diverge no line is the same again.
    # So the logs are one version if the last line that can be compared is the same in both.
    is_same_version = True
    expected_number = 0  # of the event on the damaged log's next line
    # The least number of events that the damaged log had, judged by the lines with the expected number.
    known_event_count = 0
    for line in damaged:
        try:
            entry = events.decode(line)
            if entry.number == len(merged):
                session.apply(entry)
                merged.append(line)
        except EventError:
            expected_number += 1  # an unreadable line stands for one event
            continue
        if entry.number == expected_number:
            known_event_count = max(known_event_count, entry.number + 1)
            if entry.number < len(intact):
                is_same_version = line == intact[entry.number]
        expected_number = entry.number + 1
    has_every_event = log.is_over(session) or len(merged) >= max(known_event_count, expected_number)
    return merged if is_same_version and has_every_event else None


def _other_logs(session: str, path: Path, folder: Path) -> Iterator[log.Log]:
    """Yield the session's readable logs other than the one at `path`, except late logs.

    They are looked for in the booth's folder, and beside it, where the service's folder is by default.
    """
    service_folder = Path(os.path.normpath(folder.absolute())).parent / SERVICE_FOLDER.name
    for other in dict.fromkeys([*log.find_logs(folder), *log.find_logs(service_folder)]):
        if other != path and not is_late_log(other) and log.read_owner(other).session.startswith(session):
            with suppress(InputError):
                yield log.read_log(other)


def _intact_logs_on_disk(
    session: str, path: Path, folder: Path, transfers: Sequence[int]
) -> Iterator[_IntactLog]:
    """Yield the session's other logs, each cut off at a transfer that this booth's log has missed.

    What came after such a transfer was recorded elsewhere, and cannot repair the log that was left behind.
    """
    for other in _other_logs(session, path, folder):
        transfer = missed_transfer(transfers, other.session.transfer_entry_numbers)
        lines = other.lines if transfer is None else other.lines[:transfer]
        yield _IntactLog(str(other.path), lines)


def _intact_log_at_service(
    service: ServiceAddress, session: str, transfers: Sequence[int], *, longer_than: int
) -> _IntactLog | None:
    """Return the service's log up to any transfer that this booth's log has missed.

    Returns None if the service does not answer, or has no more than `longer_than` such events.
    """
    # It claims to hold every classification, so that the service sends none.
    heartbeat = messages.Deliver(
        session=session, first=0, lines=[], classified=limits.MAX_TRIALS, moves=tuple(transfers)
    )
    stored = ask(service, heartbeat, messages.Stored)
    if not isinstance(stored, messages.Stored):
        return None
    # `move` is the line of a transfer that this booth's log has missed.
    event_count = events.decode(stored.move).number if stored.move else stored.events
    if event_count <= longer_than:
        return None
    lines = (fetch_log(service, session) or [])[:event_count]
    checksum_applies = event_count == stored.events
    if len(lines) < event_count or (checksum_applies and zlib.crc32(b"".join(lines)) != stored.checksum):
        raise CuesearchError(
            "The service has more of this session than the booth's log, but did not send it intact. Put the "
            f"service's copy, whose name has {log.short_session_id(session)} in it, beside the log, and try "
            "again."
        )
    log.parse_session(lines)  # nothing unchecked may replace a log
    return _IntactLog("the service's copy", lines)
