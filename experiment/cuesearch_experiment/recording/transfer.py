"""A booth's two parts in a move: taking a session over, and letting go of one that another booth has."""

import itertools
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.requests import ask, fetch_log, share_annotations
from cuesearch_experiment.recording.other_versions import share_versions, versions_in
from cuesearch_experiment.task.randomization import utc_now
from cuesearch_shared.errors import CuesearchError, EventError, quoted
from cuesearch_shared.files import atomic
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.transfers import count_trials, late_log_path, transferred_log_path
from cuesearch_shared.wire import messages


def take_over(service: ServiceAddress, service_log: log.Log, booth: str) -> log.Log:
    """`found` is the service's copy, with the path that it is to have here.

    The service stores the move before this booth does, so no two booths can both have made one.
    """
    started = service_log.session.started
    moved = events.SessionMoved(booth=booth, moved_utc=utc_now(), token=secrets.token_hex(8))
    line = events.encode(events.Entry(number=len(service_log.lines), seconds=0.0, event=moved))
    reply = ask(service, messages.TakeOver(session=started.session, line=line), messages.Stored)
    if not isinstance(reply, messages.Stored):
        why = reply.reason.rstrip(".") if reply else "the service has stopped answering"
        raise CuesearchError(f"The session of {quoted(started.participant)} was not resumed: {why}.")
    log.write_whole(service_log.path, [*service_log.lines, line])
    _remove(transferred_log_path(service_log.path.parent, started))
    share_annotations(service, service_log.path.parent, started.session)
    return log.read_log(service_log.path)


@dataclass(frozen=True)
class ReleasedSession:
    """The session is now at `booth`. `late` is the log of what was done here since, if anything was."""

    participant: str
    booth: str
    late_log: Path | None
    late_trials: int
    late_counts: bool | None  # None where someone has to pick

    def describe(self, *, blind: bool) -> str:
        moved = f"The session of {quoted(self.participant)} has gone on at {quoted(self.booth)}."
        if self.late_log is None:
            return moved
        trials = "" if blind else f" (trials: {self.late_trials})"
        outcome = {
            True: "counts, unless that booth adds a trial,",
            False: "does not count,",
            None: "counts only if the researcher picks it with `cuesearch pick`,",
        }[self.late_counts]
        return f"{moved} What only this booth had recorded{trials} {outcome} and is kept in {self.late_log}"


def release_session(
    service: ServiceAddress, path: Path, lines: Sequence[bytes], transfer_line: bytes
) -> ReleasedSession:
    """Put a copy of the session as it went on in the place of the booth's log, and keep that if it is late.

    The caller has claimed the participant. The log goes last, so a crash here loses nothing.
    """
    started, entry = events.decode(lines[0]).event, events.decode(transfer_line)
    assert isinstance(started, events.SessionStarted)
    if not isinstance(entry.event, events.SessionMoved):
        raise EventError("the service names a move that is none")
    copy = [*lines[: entry.number], transfer_line] if len(lines) >= entry.number else list(lines)
    log.write_whole(transferred_log_path(path.parent, started), copy)
    late = None
    if len(lines) > entry.number:
        late = _free_late_path(late_log_path(path.parent, started, entry.number), lines)
        log.write_whole(late, lines)
    _remove(path)
    refresh_transferred_log(service, transferred_log_path(path.parent, started))
    share_versions(service, path.parent, started.session)
    versions = versions_in(path.parent, started.session) if late else None
    counts = None if versions is None or versions.counted is None else versions.counted.path == late
    return ReleasedSession(
        started.participant, entry.event.booth, late, count_trials(lines[entry.number :]), counts
    )


def refresh_transferred_log(service: ServiceAddress, path: Path) -> bool:
    """Bring the copy of a session that moved away up to date. Whether the service has all of it."""
    ours = list(log.unchecked_lines(path))
    theirs = fetch_log(service, log.read_owner(path).session)
    if theirs and theirs[: len(ours)] == ours:
        with suppress(EventError):
            if theirs != ours:
                Session.from_entries(map(events.decode, theirs))
                log.write_whole(path, theirs)
            return True
    return False


def _free_late_path(late: Path, lines: Sequence[bytes]) -> Path:
    """A log that came back from a backup may be late a second time, with other events."""
    names = itertools.chain([late], (late.with_suffix(f".{number}.jsonl") for number in itertools.count(2)))
    return next(path for path in names if not path.exists() or b"".join(lines).startswith(path.read_bytes()))


def _remove(path: Path) -> None:
    with log.storing(path):
        atomic.delete_file(path)
