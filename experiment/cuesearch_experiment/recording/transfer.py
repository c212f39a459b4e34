"""A booth's two parts in a move: taking a session over, and letting go of one that another booth has."""

import itertools
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.network.connection import Service
from cuesearch_experiment.network.requests import ask, service_copy, share_records
from cuesearch_experiment.recording.other_versions import share_versions, versions_in
from cuesearch_experiment.task.randomization import utc_now
from cuesearch_shared.errors import CuesearchError, EventError, quoted
from cuesearch_shared.files import atomic
from cuesearch_shared.session import events
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage import log
from cuesearch_shared.storage.transfers import late_path, moved_path, trials_in
from cuesearch_shared.wire import messages


def take_over(service: Service, found: log.Log, booth: str) -> log.Log:
    """`found` is the service's copy, with the path that it is to have here.

    The service stores the move before this booth does, so no two booths can both have made one.
    """
    started = found.session.started
    moved = events.SessionMoved(booth=booth, moved_utc=utc_now(), token=secrets.token_hex(8))
    line = events.encode(events.Entry(number=len(found.lines), seconds=0.0, event=moved))
    reply = ask(service, messages.TakeOver(session=started.session, line=line), messages.Stored)
    if not isinstance(reply, messages.Stored):
        why = reply.reason.rstrip(".") if reply else "the service has stopped answering"
        raise CuesearchError(f"The session of {quoted(started.participant)} was not resumed: {why}.")
    log.write_whole(found.path, [*found.lines, line])
    _remove(moved_path(found.path.parent, started))
    share_records(service, found.path.parent, started.session)
    return log.read_log(found.path)


@dataclass(frozen=True)
class Left:
    """The session is now at `booth`. `late` is the log of what was done here since, if anything was."""

    participant: str
    booth: str
    late: Path | None
    late_trials: int
    late_counts: bool | None  # None where someone has to pick

    def told(self, *, blind: bool) -> str:
        moved = f"The session of {quoted(self.participant)} has gone on at {quoted(self.booth)}."
        if self.late is None:
            return moved
        trials = "" if blind else f" (trials: {self.late_trials})"
        outcome = {
            True: "counts, unless that booth adds a trial,",
            False: "does not count,",
            None: "counts only if the researcher picks it with `cuesearch pick`,",
        }[self.late_counts]
        return f"{moved} What only this booth had recorded{trials} {outcome} and is kept in {self.late}"


def let_go(service: Service, path: Path, lines: Sequence[bytes], move: bytes) -> Left:
    """Put a copy of the session as it went on in the place of the booth's log, and keep that if it is late.

    The caller has claimed the participant. The log goes last, so a crash here loses nothing.
    """
    started, entry = events.decode(lines[0]).event, events.decode(move)
    assert isinstance(started, events.SessionStarted)
    if not isinstance(entry.event, events.SessionMoved):
        raise EventError("the service names a move that is none")
    copy = [*lines[: entry.number], move] if len(lines) >= entry.number else list(lines)
    log.write_whole(moved_path(path.parent, started), copy)
    late = None
    if len(lines) > entry.number:
        late = _place_for(late_path(path.parent, started, entry.number), lines)
        log.write_whole(late, lines)
    _remove(path)
    refresh(service, moved_path(path.parent, started))
    share_versions(service, path.parent, started.session)
    versions = versions_in(path.parent, started.session) if late else None
    counts = None if versions is None or versions.counted is None else versions.counted.path == late
    return Left(started.participant, entry.event.booth, late, trials_in(lines[entry.number :]), counts)


def refresh(service: Service, path: Path) -> bool:
    """Bring the copy of a session that moved away up to date. Whether the service has all of it."""
    ours = list(log.unchecked_lines(path))
    theirs = service_copy(service, log.read_owner(path).session)
    if theirs and theirs[: len(ours)] == ours:
        with suppress(EventError):
            if theirs != ours:
                Session.of(map(events.decode, theirs))
                log.write_whole(path, theirs)
            return True
    return False


def _place_for(late: Path, lines: Sequence[bytes]) -> Path:
    """A log that came back from a backup may be late a second time, with other events."""
    names = itertools.chain([late], (late.with_suffix(f".{number}.jsonl") for number in itertools.count(2)))
    return next(path for path in names if not path.exists() or b"".join(lines).startswith(path.read_bytes()))


def _remove(path: Path) -> None:
    with log.storing(path):
        atomic.delete_file(path)
