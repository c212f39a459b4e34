"""Delivering lines that exist already: logs that never reached the service, and replays."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cuesearch_experiment.booth import delivery_report
from cuesearch_experiment.connection import Service
from cuesearch_experiment.enrolment import claimed, is_booth_log
from cuesearch_experiment.link import Link
from cuesearch_experiment.mending import mended, service_has_more
from cuesearch_experiment.sender import Sender
from cuesearch_shared import log
from cuesearch_shared.contents import contents_of, not_downloaded, placeholder_for
from cuesearch_shared.errors import CuesearchError, InputError, StorageError
from cuesearch_shared.wire import Classified
from cuesearch_shared.withdrawals import has_withdrawn


def feed(
    service: Service,
    session: str,
    batches: Iterable[Sequence[bytes]],
    news: Callable[[Classified | str], None],
    *,
    trials: int = 0,
) -> Sender:
    """Send each batch of a session's lines as it comes; a generator that sleeps sets the pace.

    Waits at the end for the classifications of `trials` trials. The result says what is `undelivered`.
    The service must not hold more of the session than the first batch, so give a replay a new ID.
    """
    batches, sender = iter(batches), Sender(session)
    sender.add(next(batches, ()))
    link = Link(service, sender, news)
    try:
        for batch in batches:
            link.add(batch)
    finally:
        link.close(trials)
    return sender


def send_logs(path: Path, service: Service, say: Callable[[str], None]) -> None:
    """Deliver a log, or every log in a folder. One that fails does not hold up the others."""
    paths = _logs_to_send(path, say) if path.is_dir() else [path]
    failed = 0
    for place, each in enumerate(paths):
        if has_withdrawn(each.parent, log.read_owner(each).participant):
            say(f"{each.name}: not sent, because the participant has withdrawn.")
            continue
        try:
            found = _readable(each, path if path.is_dir() else path.parent, service, say)
        except CuesearchError as error:
            if not path.is_dir():
                raise
            say(str(error))
            failed += 1
            continue
        sender = _send(found, service, say)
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
    contents = contents_of(folder)
    for path in contents.unreachable:
        say(f"Note: {path} cannot be opened, so any logs in it are not sent.")
    paths = log.logs_among([*contents.files, *contents.in_cloud])
    if not paths:
        raise CuesearchError(f"There is no session log in {folder}.")
    sessions = {path: log.read_owner(path).short_session for path in paths}
    of_booths = {sessions[path] for path in filter(is_booth_log, paths)}
    return [path for path in paths if is_booth_log(path) or sessions[path] not in of_booths]


def _readable(path: Path, folder: Path, service: Service, say: Callable[[str], None]) -> log.Log:
    if not path.exists() and placeholder_for(path).exists():
        raise CuesearchError(not_downloaded(path))
    try:
        found = log.read_log(path)
    except InputError:
        if not path.is_file() or not is_booth_log(path) or not log.read_owner(path).session:
            raise
        with claimed(path.parent, log.read_owner(path).participant):
            return mended(path, folder, service, say)
    # A torn line may be one that a running booth is writing, and is not ours to cut.
    if not (found.torn or found.resaved):
        with suppress(StorageError):  # a log on a read-only drive has been synced long since
            log.repair(found)
    return found


def _send(found: log.Log, service: Service, say: Callable[[str], None]) -> Sender | None:
    """None where the service is ahead of this log, so that nothing needs sending."""

    def tell(news: Classified | str) -> None:
        if isinstance(news, str):
            told.append(news)

    told: list[str] = []
    sender = feed(service, found.session.started.session, [found.lines], tell)
    if sender.refusal is not None and service_has_more(service, found):
        say(f"{found.path.name}: The service already has all of this log, and later events too.")
        return None
    for news in told:
        say(news)
    say(f"{found.path.name}: {delivery_report(service, sender, found.path).splitlines()[0]}")
    return sender
