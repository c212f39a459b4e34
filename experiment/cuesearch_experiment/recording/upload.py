"""Delivering lines that exist already: logs that never reached the service, and replays."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cuesearch_experiment.network.connection import ServiceAddress
from cuesearch_experiment.network.link import ServiceLink
from cuesearch_experiment.network.requests import share_annotations
from cuesearch_experiment.network.sender import Sender
from cuesearch_experiment.recording.booth import delivery_report
from cuesearch_experiment.recording.enrolment import is_booth_log, lock_participant
from cuesearch_experiment.recording.other_versions import share_versions
from cuesearch_experiment.recording.repair import repair_log, service_has_more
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
    """Send each batch of a session's lines as it comes; a generator that sleeps sets the pace.

    Waits at the end for the classifications of `trials` trials. The result says what is `undelivered`.
    The service must not hold more of the session than the first batch, so give a replay a new ID.
    """
    batches, sender = iter(batches), Sender(session)
    sender.add(next(batches, ()))
    link = ServiceLink(service, sender, on_news)
    try:
        for batch in batches:
            link.add(batch)
    finally:
        link.close(trials)
    return sender


def send_logs(path: Path, service: ServiceAddress, say: Callable[[str], None]) -> None:
    """Deliver a log, or every log in a folder. One that fails does not hold up the others."""
    moved = (
        path.with_name(path.name.partition(".")[0] + TRANSFERRED_SUFFIX) if path.suffix == ".jsonl" else path
    )
    if not path.exists() and moved.exists():
        path = moved
    paths = _logs_to_send(path, say) if path.is_dir() else [path]
    failed = 0
    for place, each in enumerate(paths):
        owner = log.read_owner(each)
        if has_withdrawn(each.parent, owner.participant, owner.session):
            say(f"{each.name}: not sent, because the participant has withdrawn.")
            continue
        try:
            sender = send_log(each, path if path.is_dir() else path.parent, service, say)
        except CuesearchError as error:
            if not path.is_dir():
                raise
            say(str(error))
            failed += 1
            continue
        if sender and sender.undelivered and sender.refusal is None:
            left = failed + len(paths) - place
            raise CuesearchError(
                f"The service at {service.address} did not take the data, so {left} of {len(paths)} logs are "
                "undelivered. Check the network and that `cuesearch serve` is running, and send again."
            )
        failed += bool(sender and sender.undelivered)
    if failed:
        raise CuesearchError(f"{failed} of {len(paths)} logs could not be delivered.")


def _logs_to_send(folder: Path, say: Callable[[str], None]) -> list[Path]:
    """A service's copy is sent only where it stands in for the booth's log."""
    contents = scan_folder(folder)
    for path in contents.unreachable:
        say(f"Note: {path} cannot be opened, so any logs in it are not sent.")
    paths = log.logs_among([*contents.files, *contents.in_cloud])
    if not paths:
        raise CuesearchError(f"There is no session log in {folder}.")
    sessions = {path: log.read_owner(path).short_session for path in paths}
    of_booths = [path for path in paths if not path.name.endswith(log.SERVICE_SUFFIX)]
    covered = {(sessions[path], is_late_log(path)) for path in of_booths}
    stand_ins = [path for path in paths if (sessions[path], is_late_log(path)) not in covered]
    return sorted([*of_booths, *stand_ins], key=lambda path: (is_late_log(path), path))


def _read_or_repair(path: Path, folder: Path, service: ServiceAddress, say: Callable[[str], None]) -> log.Log:
    if not path.exists() and icloud_placeholder(path).exists():
        raise CuesearchError(not_downloaded_message(path))
    try:
        found = log.read_log(path)
    except InputError:
        if not path.is_file() or not is_booth_log(path) or not log.read_owner(path).session:
            raise
        with lock_participant(path.parent, log.read_owner(path).participant):
            return repair_log(path, folder, service, say)
    # A torn line may be one that a running booth is writing, and is not ours to cut.
    if not (found.torn_line or found.resaved):
        with suppress(StorageError):  # a log on a read-only drive has been synced long since
            log.prepare_for_appending(found)
    return found


def send_log(path: Path, folder: Path, service: ServiceAddress, say: Callable[[str], None]) -> Sender | None:
    """With its notes, marks and picks. None where the service is ahead, so that nothing needs sending."""
    found = _read_or_repair(path, folder, service, say)
    sender, session = _deliver_log(found, service, say), found.session.started.session
    is_delivered = sender is None or not sender.undelivered
    if is_delivered and annotations_in(path.parent, [], session=session):
        with suppress(StorageError):  # a read-only folder does without the service's
            if not share_annotations(service, path.parent, session):
                raise CuesearchError(
                    f"{path.name}: its notes and marks of payment are undelivered. Send again."
                )
    if is_delivered:
        share_versions(service, home_folder(path), session)
    return sender


def _deliver_log(found: log.Log, service: ServiceAddress, say: Callable[[str], None]) -> Sender | None:
    def tell(news: Classified | str) -> None:
        if isinstance(news, str):
            told.append(news)

    path, started = found.path, found.session.started
    if is_transferred_log(path) and refresh_transferred_log(service, path):
        say(f"{path.name}: The service already has all of this session, which went on at another booth.")
        return None
    told: list[str] = []
    sender = deliver_batches(service, started.session, [found.lines], tell)
    if sender.refusal is not None and service_has_more(service, found):
        say(f"{path.name}: The service already has all of this log, and later events too.")
        return None
    if sender.transfer_line and is_booth_log(path) and not is_late_log(path):
        # A booth that has it open does this itself, and on a read-only drive it cannot be done.
        with suppress(LockedError, StorageError), lock_participant(path.parent, started.participant):
            left = release_session(service, path, log.read_log(path).lines, sender.transfer_line)
            told.append(left.describe(blind=sender.blind))
            path = left.late_log or path
    for news in told:
        say(news)
    say(f"{found.path.name}: {delivery_report(service, sender, path).splitlines()[0]}")
    return sender
