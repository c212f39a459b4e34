"""The running service: a thread that receives, a thread that classifies, and what they know of each booth."""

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
from cuesearch_shared.strategies.user_strategies import UserStrategies
from cuesearch_shared.wire.classification import Classification
from cuesearch_shared.wire.lab_key import LabKey

_LIVE_LAG = 5  # trials by which the verdict of a booth at work may trail


class ActivityState(StrEnum):
    LIVE = "live"
    BEHIND = "behind"  # events or classifications are still catching up
    SILENT = "silent"
    STOPPED = "stopped"  # ended early, and can be resumed
    FINISHED = "finished"
    DECLINED = "declined"

    @property
    def is_at_work(self) -> bool:
        return self in (ActivityState.LIVE, ActivityState.BEHIND)


@dataclass(frozen=True)
class SessionStatus:
    """`session` and `results` keep growing on other threads.

    There is a `clash` where another session has this ID, or one that looks alike, as P01 and p01 do.
    `delivery` is the state without regard to the models, whose speed depends on the condition. Late events
    came from a booth after the session had moved away from it. `session` is the version that counts.
    """

    session: Session
    results: LiveResults
    delivery: ActivityState
    backlog: int  # trials that wait to be classified
    has_id_clash: bool
    balance_status: BalanceStatus = BalanceStatus.RUNNING
    broken_rules: tuple[str, ...] = ()
    annotations: SessionAnnotations = field(default_factory=SessionAnnotations)
    late_events: int = 0
    needs_pick: bool = False  # its versions disagree, and none counts until `cuesearch pick` is run
    was_heard: bool = True  # since the service started

    @property
    def state(self) -> ActivityState:
        allowed = 1 if self.delivery is ActivityState.LIVE else 0
        waits = self.was_heard and self.delivery is not ActivityState.SILENT and self.backlog > allowed
        return ActivityState.BEHIND if waits else self.delivery

    @property
    def verdict(self) -> Classification | None:
        """None while earlier trials are worked through, whose verdicts are no longer true."""
        allowed = _LIVE_LAG if self.delivery is ActivityState.LIVE else 0
        return self.results.latest if self.backlog <= allowed and not self.results.failure else None


class RunningService:
    """Any thread may use it. Notes and marks are on the disk when their calls return."""

    def __init__(self, store: SessionStore, receiver: Receiver, threads: list[Future[None]]) -> None:
        self._store, self._worker, self._threads = store, receiver.worker, threads
        self.folder, self.port, self.user_strategies = (
            store.folder,
            receiver.port,
            receiver.worker.user_strategies,
        )

    def session_statuses(self) -> list[SessionStatus]:
        """In the order in which the sessions started."""
        copies = sorted(
            self._store.sessions.copy().values(), key=lambda copy: copy.session.started.started_utc
        )
        claims = Counter(loose_key(copy.session.started.participant) for copy in copies if copy.path)
        return [
            self._session_status(
                copy, clash=copy.path is not None and claims[loose_key(copy.session.started.participant)] > 1
            )
            for copy in copies
        ]

    def _session_status(self, copy: StoredSession, *, clash: bool) -> SessionStatus:
        now, late = time.monotonic(), list(copy.late_logs.values())
        counted = copy.counted_session(now)
        delivery, standing = _delivery(counted, now), copy.balance_status(now)
        return SessionStatus(
            counted.session,
            self._worker.results(counted),
            delivery,
            self._worker.backlog(counted),
            clash,
            balance_status=standing,
            broken_rules=counted.broken_rules if standing is BalanceStatus.EXCLUDED else (),
            annotations=self._store.annotation_store.session_annotations(copy.session.started.session),
            late_events=sum(each.late_event_count for each in late),
            needs_pick=copy.needs_pick(now),
            was_heard=counted.heard_at is not None,
        )

    def annotate(self, session: str, change: AnnotationChange) -> None:
        """Store a note, a payment, a take-back or a seen alarm beside a session's log."""
        copy = self._store.sessions.get(session)
        if copy is None:
            raise CuesearchError("The service has no such session.")
        if copy.path is None:
            raise CuesearchError("A replay is not stored, so it takes no note or mark.")
        self._store.annotation_store.add(copy.session.started, change)

    def problems(self) -> list[str]:
        return self._store.problems()

    def raise_if_failed(self) -> None:
        """Raise what ended one of the threads, so that the service never seems to run when it does not."""
        for thread in self._threads:
            if thread.done():
                thread.result()


def _delivery(copy: StoredSession, now: float) -> ActivityState:
    if ended := copy.session.ended:
        if ended.ending is Ending.DECLINED:
            return ActivityState.DECLINED
        return ActivityState.STOPPED if ended.ending.is_resumable else ActivityState.FINISHED
    if copy.is_silent(now):
        return ActivityState.SILENT
    return ActivityState.BEHIND if copy.catching_up else ActivityState.LIVE


def is_loopback(host: str) -> bool:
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
    user_strategies: UserStrategies | None = None,
) -> Iterator[RunningService]:
    """Port 0 is any free one. Beyond loopback there is no service without a key."""
    if key is None and not is_loopback(host):
        raise CuesearchError("A service that listens beyond this machine needs a lab key.")
    otherwise = f"Another service is already using the folder {folder}."
    with locked(folder, "service", busy_message=otherwise) as lock:
        store = SessionStore(folder, blind=blind)
        receiver = Receiver(
            store, host, port, key, user_strategies=user_strategies or UserStrategies(), blind=blind
        )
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
