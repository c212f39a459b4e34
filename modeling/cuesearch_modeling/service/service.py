"""Starting and stopping the service, and what it reports about each session while it runs."""

import ipaddress
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from cuesearch_modeling.data.classifier_setup import DEFAULT_SETUP, ClassifierSetup
from cuesearch_modeling.service.classifier_worker import LiveResults
from cuesearch_modeling.service.receiver import Receiver
from cuesearch_modeling.service.store import SessionStore
from cuesearch_modeling.service.stored_session import BalanceStatus, StoredSession
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.files.locks import locked
from cuesearch_shared.ids import loose_key
from cuesearch_shared.session.events import Ending
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.storage.annotations import AnnotationChange, SessionAnnotations
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.lab_key import LabKey

_MAX_LIVE_LAG_TRIALS = 5  # by how many trials the verdict of a booth at work may trail


class ActivityState(StrEnum):
    """What a session is doing, as the monitor and the service's terminal show it."""

    RUNNING = "running"
    BEHIND = "behind"  # events or classifications are still catching up
    SILENT = "silent"  # it has not ended, and its booth is not heard
    STOPPED = "stopped"  # it ended early, and can be resumed
    FINISHED = "finished"
    DECLINED = "declined"  # the participant did not consent
    SCREENED_OUT = "screened-out"

    @property
    def is_at_work(self) -> bool:
        return self in (ActivityState.RUNNING, ActivityState.BEHIND)


@dataclass(frozen=True)
class SessionStatus:
    """The service's view of one session at one moment. `session` and `results` grow on other threads.

    Attributes:
        session: The version of the session that counts.
        results: Its classifications so far.
        delivery: Its state without regard to the models, whose speed can give away the condition.
        backlog: The number of trials that wait to be classified.
        has_id_clash: Whether another session has this ID, or one that looks alike, as P01 and p01 do.
        balance_status: How it counts towards its design cell.
        broken_rules: The protocol's rules for exclusion that it breaks, once it has finished.
        annotations: Its notes, payments and seen alarms.
        late_events: The number of events that came from a booth after the session had left it.
        needs_pick: Whether its versions disagree, so that none counts until `cuesearch pick` is run.
        was_heard: Whether its booth has been heard since the service started.
    """

    session: Session
    results: LiveResults
    delivery: ActivityState
    backlog: int
    has_id_clash: bool
    balance_status: BalanceStatus = BalanceStatus.RUNNING
    broken_rules: tuple[str, ...] = ()
    annotations: SessionAnnotations = field(default_factory=SessionAnnotations)
    late_events: int = 0
    needs_pick: bool = False
    was_heard: bool = True

    @property
    def state(self) -> ActivityState:
        """The same as `delivery`, except that it is BEHIND while a booth waits for classifications."""
        if not self.was_heard or self.delivery is ActivityState.SILENT:
            return self.delivery
        # At a booth that is at work, the latest trial may still be on its way through the classifier.
        allowed_backlog = 1 if self.delivery is ActivityState.RUNNING else 0
        return ActivityState.BEHIND if self.backlog > allowed_backlog else self.delivery

    @property
    def verdict(self) -> Classification | None:
        """The latest classification, or None if the models have failed or are still catching up.

        The verdicts on the earlier trials that they are working through may no longer be true.
        """
        allowed_backlog = _MAX_LIVE_LAG_TRIALS if self.delivery is ActivityState.RUNNING else 0
        if self.results.failure or self.backlog > allowed_backlog:
            return None
        return self.results.latest


class RunningService:
    """The handle through which the monitor and the terminal use a service. Any thread may use it."""

    def __init__(self, store: SessionStore, receiver: Receiver, threads: list[Future[None]]) -> None:
        self.folder = store.folder
        self.port = receiver.port
        self.setup = receiver.worker.setup
        self._store = store
        self._worker = receiver.worker
        self._threads = threads

    def session_statuses(self) -> list[SessionStatus]:
        """Return the status of every session, in the order in which they started."""
        snapshot = self._store.sessions.copy()  # the receiver's thread changes the original
        sessions = sorted(snapshot.values(), key=lambda stored: stored.session.started.started_utc)
        # A replay has no path, and shares its participant's ID with the session that it replays.
        id_keys = {
            stored: loose_key(stored.session.started.participant) for stored in sessions if stored.path
        }
        sessions_per_id = Counter(id_keys.values())
        clashing = {stored for stored, id_key in id_keys.items() if sessions_per_id[id_key] > 1}
        return [self._session_status(stored, has_id_clash=stored in clashing) for stored in sessions]

    def _session_status(self, stored: StoredSession, *, has_id_clash: bool) -> SessionStatus:
        now = time.monotonic()
        late_logs = list(stored.late_logs.values())
        counted = stored.counted_session(now)
        delivery = _delivery_state(counted, now)
        balance_status = stored.balance_status(now)
        return SessionStatus(
            session=counted.session,
            results=self._worker.results(counted),
            delivery=delivery,
            backlog=self._worker.backlog(counted),
            has_id_clash=has_id_clash,
            balance_status=balance_status,
            broken_rules=counted.broken_rules if balance_status is BalanceStatus.EXCLUDED else (),
            annotations=self._store.annotation_store.session_annotations(stored.session.started.session),
            late_events=sum(late_log.late_event_count for late_log in late_logs),
            needs_pick=stored.needs_pick(now),
            was_heard=counted.heard_at is not None,
        )

    def annotate(self, session: str, change: AnnotationChange) -> None:
        """Store a note, a payment, a take-back or a seen alarm. It is on the disk when this returns."""
        stored = self._store.sessions.get(session)
        if stored is None:
            raise CuesearchError("The service has no such session.")
        if stored.path is None:
            raise CuesearchError("A replay is not stored, so it takes no note or mark.")
        self._store.annotation_store.add(stored.session.started, change)

    def problems(self) -> list[str]:
        """Return messages for the experimenter about damaged or deleted files and a failing disk."""
        return self._store.problems()

    @property
    def is_compiling(self) -> bool:
        """Whether the models are being compiled. Sessions are stored meanwhile, and classified afterwards."""
        return self._worker.is_compiling

    @property
    def are_models_loaded(self) -> bool:
        """Whether this process can call the models and the strategies without compiling them."""
        return self._worker.are_models_loaded

    def raise_if_failed(self) -> None:
        """Raise what ended one of the threads, so that the service never seems to run when it does not."""
        for thread in self._threads:
            if thread.done():
                thread.result()


def _delivery_state(stored: StoredSession, now: float) -> ActivityState:
    """Return a session's state as its events alone show it, without regard to classification."""
    if ended := stored.session.ended:
        if ended.ending is Ending.DECLINED:
            return ActivityState.DECLINED
        if ended.ending is Ending.SCREENED_OUT:
            return ActivityState.SCREENED_OUT
        return ActivityState.STOPPED if ended.ending.is_resumable else ActivityState.FINISHED
    if stored.is_silent(now):
        return ActivityState.SILENT
    return ActivityState.BEHIND if stored.catching_up else ActivityState.RUNNING


def is_loopback(host: str) -> bool:
    """Return whether only this machine can reach an address. Anything but an IPv4 address is refused."""
    try:
        return ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        raise CuesearchError(
            f"{quoted(host)} is not an IPv4 address. Use one of this machine's, or 0.0.0.0 for all of them."
        ) from None


@contextmanager
def running_service(
    folder: Path,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    key: LabKey | None = None,
    blind: bool = False,
    setup: ClassifierSetup = DEFAULT_SETUP,
) -> Iterator[RunningService]:
    """Run a service on a folder for the length of a `with` block, with a receiving and a classifying thread.

    Port 0 is any free port. A service that other machines can reach needs a `key`.
    """
    if key is None and not is_loopback(host):
        raise CuesearchError("A service that listens beyond this machine needs a lab key.")
    busy_message = f"Another service is already using the folder {folder}."
    with locked(folder, "service", busy_message=busy_message) as lock:
        store = SessionStore(folder, blind=blind)
        receiver = Receiver(store, host, port, key, setup=setup, blind=blind)
        stop = threading.Event()
        try:
            with ThreadPoolExecutor(2, "service") as pool:
                try:
                    threads = [pool.submit(receiver.run, stop, lock), pool.submit(receiver.worker.run)]
                    yield RunningService(store, receiver, threads)
                finally:
                    stop.set()
                    receiver.worker.stop()
        finally:
            receiver.close()
