"""Delivering lines that exist already: logs that never reached the service, and replays."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.link import ServiceLink
from cuesearch_experiment.network.requests import share_annotations
from cuesearch_experiment.network.sender import Sender
from cuesearch_experiment.recording.enrolment import is_booth_log, lock_participant
from cuesearch_experiment.recording.other_versions import share_versions
from cuesearch_experiment.recording.repair import repair_log, service_has_more
from cuesearch_experiment.recording.terminal_text import delivery_report
from cuesearch_experiment.recording.transfer import refresh_transferred_log, release_session
from cuesearch_shared.errors import CuesearchError, InputError, StorageError
from cuesearch_shared.files.folder_contents import icloud_placeholder, not_downloaded_message, scan_folder
from cuesearch_shared.files.locks import LockedError
from cuesearch_shared.storage import log
from cuesearch_shared.storage.annotations import annotations_in
from cuesearch_shared.storage.transfers import (
    TRANSFERRED_SUFFIX,
    home_folder,
    is_late_log,
    is_transferred_log,
)
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.wire.messages import Classified


def deliver_batches(
    service: ServiceAddress,
    session: str,
    batches: Iterable[Sequence[bytes]],
    on_news: Callable[[Classified | str], None],
    *,
    trials: int = 0,
) -> Sender:
    """Send each batch of a session's lines as it comes, and return the sender with the outcome.

    A generator that sleeps sets the pace. At the end this waits for the classifications of `trials` trials.
    The service must not hold more of the session than the first batch, so give a replay a new ID.
    """
    batches = iter(batches)
    sender = Sender(session)
    sender.add(next(batches, ()))
    link = ServiceLink(service, sender, on_news)
    try:
        for batch in batches:
            link.add(batch)
    finally:
        link.close(trials)
    return sender


def send_logs(path: Path, service: ServiceAddress, say: Callable[[str], None]) -> None:
    """Deliver a log, or every log in a folder, and raise an error at the end if any is undelivered.

    A log that is damaged or refused does not hold up the others. A service that does not answer ends it all.
    """
    path = _path_after_transfer(path)
    is_folder = path.is_dir()
    folder = path if is_folder else path.parent
    log_paths = _logs_to_send(path, say) if is_folder else [path]
    failed_count = 0
    for index, log_path in enumerate(log_paths):
        owner = log.read_owner(log_path)
        if has_withdrawn(log_path.parent, owner.participant, owner.session):
            say(f"{log_path.name}: not sent, because the participant has withdrawn.")
            continue
        try:
            sender = send_log(log_path, folder, service, say)
        except CuesearchError as error:
            if not is_folder:
                raise
            say(str(error))
            failed_count += 1
            continue
        if sender is None or not sender.undelivered:
            continue
        if sender.refusal is None:  # the service does not answer
            undelivered_count = failed_count + len(log_paths) - index
            raise CuesearchError(
                f"The service at {service.address} did not take the data, so {undelivered_count} of "
                f"{len(log_paths)} logs are undelivered. Check the network and that `cuesearch serve` is "
                "running, and send again."
            )
        failed_count += 1
    if failed_count:
        raise CuesearchError(f"{failed_count} of {len(log_paths)} logs could not be delivered.")


def _path_after_transfer(path: Path) -> Path:
    """Return `path`, or the transferred log that has replaced the log there since its path was printed."""
    if path.exists() or path.suffix != ".jsonl":
        return path
    transferred_path = path.with_name(path.name.partition(".")[0] + TRANSFERRED_SUFFIX)
    return transferred_path if transferred_path.exists() else path


def _logs_to_send(folder: Path, say: Callable[[str], None]) -> list[Path]:
    """Return the logs in a folder, late logs last. A service's log is sent only if the booth's is missing."""
    contents = scan_folder(folder)
    for path in contents.unreachable:
        say(f"Note: {path} cannot be opened, so any logs in it are not sent.")
    paths = log.logs_among([*contents.files, *contents.in_cloud])
    if not paths:
        raise CuesearchError(f"There is no session log in {folder}.")
    # A service's log stands in for the booth's log of the same session, and its late log for the booth's.
    # So a log's role is its session together with whether it is late.
    roles = {path: (log.read_owner(path).short_session, is_late_log(path)) for path in paths}
    booth_logs = [path for path in paths if not log.is_service_log(path)]
    filled_roles = {roles[path] for path in booth_logs}
    stand_ins = [path for path in paths if roles[path] not in filled_roles]
    return sorted([*booth_logs, *stand_ins], key=lambda path: (is_late_log(path), path))


def send_log(path: Path, folder: Path, service: ServiceAddress, say: Callable[[str], None]) -> Sender | None:
    """Deliver one log with its annotations and picks, repairing it first if it is damaged.

    Returns the sender, or None if the service is ahead of the log, so that no line needed sending.
    """
    session_log = _read_or_repair(path, folder, service, say)
    session = session_log.session.started.session
    sender = _deliver_log(session_log, service, say)
    if sender is not None and sender.undelivered:
        return sender
    if annotations_in(path.parent, problems=[], session=session):
        with suppress(StorageError):  # a read-only folder does without the service's annotations
            if not share_annotations(service, path.parent, session):
                raise CuesearchError(
                    f"{path.name}: its notes and marks of payment are undelivered. Send again."
                )
    share_versions(service, home_folder(path), session)
    return sender


def _read_or_repair(path: Path, folder: Path, service: ServiceAddress, say: Callable[[str], None]) -> log.Log:
    """Return a log whose lines are synced and so may be sent. A booth's damaged log is repaired first."""
    if not path.exists() and icloud_placeholder(path).exists():
        raise CuesearchError(not_downloaded_message(path))
    try:
        session_log = log.read_log(path)
    except InputError:
        if not path.is_file() or not is_booth_log(path) or not log.read_owner(path).session:
            raise
        with lock_participant(path.parent, log.read_owner(path).participant):
            return repair_log(path, folder, service, say)
    # Only sync, and never change the file: a torn line may be one that a running booth is writing.
    if not session_log.torn_line and not session_log.resaved:
        with suppress(StorageError):  # a log on a read-only drive has been synced long since
            log.prepare_for_appending(session_log)
    return session_log


def _deliver_log(session_log: log.Log, service: ServiceAddress, say: Callable[[str], None]) -> Sender | None:
    """Deliver a log's lines, and say what came of it. Returns the sender, or None if the service is ahead."""
    path = session_log.path
    started = session_log.session.started
    if is_transferred_log(path) and refresh_transferred_log(service, path):
        say(f"{path.name}: The service already has all of this session, which went on at another booth.")
        return None

    # Messages are held back, because a refusal is no news if it turns out that the service is only ahead.
    held_messages: list[str] = []

    def hold_message(news: Classified | str) -> None:
        if isinstance(news, str):
            held_messages.append(news)

    sender = deliver_batches(service, started.session, [session_log.lines], hold_message)
    if sender.refusal is not None and service_has_more(service, session_log):
        say(f"{path.name}: The service already has all of this log, and later events too.")
        return None

    kept_path = path
    if sender.transfer_line and is_booth_log(path) and not is_late_log(path):
        # A booth that has the session open releases it itself, and on a read-only drive it cannot be done.
        with suppress(LockedError, StorageError), lock_participant(path.parent, started.participant):
            released = release_session(service, path, log.read_log(path).lines, sender.transfer_line)
            held_messages.append(released.describe(blind=sender.blind))
            kept_path = released.late_log or path
    for message in held_messages:
        say(message)
    summary = delivery_report(service, sender, kept_path).splitlines()[0]
    say(f"{path.name}: {summary}")
    return sender
