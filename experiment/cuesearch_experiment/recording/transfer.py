"""A booth's two parts in a transfer: taking a session over, and releasing one that another has taken."""

import itertools
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.requests import ask, fetch_log, share_annotations
from cuesearch_experiment.recording.other_versions import share_versions, versions_in
from cuesearch_experiment.task.randomization import utc_now
from cuesearch_shared.errors import CuesearchError, EventError, quoted
from cuesearch_shared.session import events
from cuesearch_shared.storage import log
from cuesearch_shared.storage.transfers import count_trials, late_log_path, transferred_log_path
from cuesearch_shared.wire import messages


def take_over(service: ServiceAddress, service_log: log.Log, booth: str) -> log.Log:
    """Transfer a session to the booth with this name, and return its log there.

    `service_log` has the service's lines, and the path that they are to have at this booth. The service
    stores the transfer before this booth does, so no two booths can both have made one.
    """
    started = service_log.session.started
    folder = service_log.path.parent
    transfer = events.SessionMoved(booth=booth, moved_utc=utc_now(), token=secrets.token_hex(8))
    line = events.encode(events.Entry(number=len(service_log.lines), seconds=0.0, event=transfer))
    reply = ask(service, messages.TakeOver(session=started.session, line=line), messages.Stored)
    if not isinstance(reply, messages.Stored):
        reason = reply.reason.rstrip(".") if reply else "the service has stopped answering"
        raise CuesearchError(f"The session of {quoted(started.participant)} was not resumed: {reason}.")
    log.write_whole(service_log.path, [*service_log.lines, line])
    log.delete_log(transferred_log_path(folder, started))  # there is one if the session has come back
    share_annotations(service, folder, started.session)
    return log.read_log(service_log.path)


@dataclass(frozen=True)
class ReleasedSession:
    """What became of a session at this booth after another booth took it over.

    Attributes:
        booth: The name of the booth that has the session.
        late_log: The log with the events that only this booth recorded, or None if there are none.
        late_trials: The number of trials that end among those events.
        late_counts: Whether the late log is the version that counts, or None if someone has to pick.
    """

    participant: str
    booth: str
    late_log: Path | None
    late_trials: int
    late_counts: bool | None

    def describe(self, *, blind: bool) -> str:
        """Return a message for the experimenter, who is not told the number of trials if `blind`."""
        message = f"The session of {quoted(self.participant)} has gone on at {quoted(self.booth)}."
        if self.late_log is None:
            return message
        trials = "" if blind else f" (trials: {self.late_trials})"
        if self.late_counts is None:
            outcome = "counts only if the researcher picks it with `cuesearch pick`,"
        elif self.late_counts:
            outcome = "counts, unless that booth adds a trial,"
        else:
            outcome = "does not count,"
        return f"{message} What only this booth had recorded{trials} {outcome} and is kept in {self.late_log}"


def release_session(
    service: ServiceAddress, path: Path, lines: Sequence[bytes], transfer_line: bytes
) -> ReleasedSession:
    """Replace the booth's log at `path`, which has `lines`, by a transferred log of how the session went on.

    If the booth's log goes beyond the transfer, it is kept as a late log. The log at `path` is deleted only
    after both are written, so a crash here loses nothing. The caller must hold the participant's lock.
    """
    started = events.decode(lines[0]).event
    assert isinstance(started, events.SessionStarted)
    transfer = events.decode(transfer_line)
    if not isinstance(transfer.event, events.SessionMoved):
        raise EventError("the service names a move that is none")
    folder = path.parent
    shared_lines = list(lines[: transfer.number])
    late_lines = lines[transfer.number :]

    transferred_path = transferred_log_path(folder, started)
    reaches_transfer = len(shared_lines) == transfer.number
    log.write_whole(transferred_path, [*shared_lines, transfer_line] if reaches_transfer else shared_lines)
    late_path = None
    if late_lines:
        late_path = _free_late_path(late_log_path(folder, started, transfer.number), lines)
        log.write_whole(late_path, lines)
    log.delete_log(path)

    refresh_transferred_log(service, transferred_path)
    share_versions(service, folder, started.session)
    versions = versions_in(folder, started.session) if late_path else None
    counted = versions.counted if versions else None
    return ReleasedSession(
        participant=started.participant,
        booth=transfer.event.booth,
        late_log=late_path,
        late_trials=count_trials(late_lines),
        late_counts=None if counted is None else counted.path == late_path,
    )


def refresh_transferred_log(service: ServiceAddress, path: Path) -> bool:
    """Bring a transferred log up to date from the service, and return whether the service has all of it."""
    local_lines = list(log.unchecked_lines(path))
    service_lines = fetch_log(service, log.read_owner(path).session)
    if not service_lines or service_lines[: len(local_lines)] != local_lines:
        return False
    if service_lines != local_lines:
        try:
            log.parse_session(service_lines)  # nothing unchecked may replace a log
        except EventError:
            return False
        log.write_whole(path, service_lines)
    return True


def _free_late_path(usual_path: Path, lines: Sequence[bytes]) -> Path:
    """Return the usual path of a late log, or a numbered one if writing `lines` there would lose events.

    A log that came back from a backup may be late a second time, with other events.
    """
    content = b"".join(lines)
    path = usual_path
    numbers = itertools.count(2)
    while path.exists() and not content.startswith(path.read_bytes()):
        path = usual_path.with_suffix(f".{next(numbers)}.jsonl")
    return path
