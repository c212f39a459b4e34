"""The running service: a thread that receives, a thread that classifies, and what they know of each booth."""

import ipaddress
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from cuesearch_modeling.service.analyst import Results
from cuesearch_modeling.service.receiver import Receiver
from cuesearch_modeling.service.store import Copy, Store
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.events import Kind
from cuesearch_shared.lab_key import LabKey
from cuesearch_shared.locks import locked
from cuesearch_shared.session import Session
from cuesearch_shared.strategies.own import Own


class State(StrEnum):
    LIVE = "live"
    BEHIND = "behind"  # events or classifications are still catching up
    SILENT = "silent"
    STOPPED = "stopped"  # ended early, and can be resumed
    FINISHED = "finished"


@dataclass(frozen=True)
class Booth:
    """`session` and `results` keep growing on other threads. `clash`: another session has this ID.

    `delivery` is the state without regard to the models, whose speed depends on the condition.
    """

    session: Session
    results: Results
    delivery: State
    backlog: int  # trials that wait to be classified
    clash: bool

    @property
    def state(self) -> State:
        allowed = 1 if self.delivery is State.LIVE else 0
        return State.BEHIND if self.delivery is not State.SILENT and self.backlog > allowed else self.delivery


class Service:
    def __init__(self, store: Store, receiver: Receiver, threads: list[Future[None]]) -> None:
        self._store, self._analyst, self._threads = store, receiver.analyst, threads
        self.port, self.own = receiver.port, receiver.analyst.own

    def booths(self) -> list[Booth]:
        """In the order in which the sessions started. Any thread may ask."""
        copies = sorted(self._store.copies.copy().values(), key=lambda copy: copy.session.started.started_utc)
        claims = Counter(
            c.session.started.participant for c in copies if c.session.started.kind is not Kind.REPLAY
        )
        return [
            Booth(
                copy.session,
                self._analyst.results(copy),
                _delivery(copy),
                self._analyst.backlog(copy),
                clash=copy.session.started.kind is not Kind.REPLAY
                and claims[copy.session.started.participant] > 1,
            )
            for copy in copies
        ]

    def problems(self) -> list[str]:
        return self._store.problems()

    def check(self) -> None:
        """Raise what ended one of the threads, so that the service never seems to run when it does not."""
        for thread in self._threads:
            if thread.done():
                thread.result()


def _delivery(copy: Copy) -> State:
    if ended := copy.session.ended:
        return State.STOPPED if ended.ending.resumable else State.FINISHED
    if copy.is_silent(time.monotonic()):
        return State.SILENT
    return State.BEHIND if copy.catching_up else State.LIVE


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
    own: Own | None = None,
) -> Iterator[Service]:
    """Port 0 is any free one. Beyond loopback there is no service without a key."""
    if key is None and not is_loopback(host):
        raise CuesearchError("A service that listens beyond this machine needs a lab key.")
    otherwise = f"Another service is already using the folder {folder}."
    with locked(folder, "service", otherwise=otherwise) as lock:
        store = Store(folder, blind=blind)
        receiver = Receiver(store, host, port, key, own=own or Own(), blind=blind)
        stop = threading.Event()
        try:
            with ThreadPoolExecutor(2, "service") as pool:
                try:
                    threads = [pool.submit(receiver.run, stop, lock), pool.submit(receiver.analyst.run)]
                    yield Service(store, receiver, threads)
                finally:
                    stop.set()
                    receiver.analyst.stop()
        finally:
            receiver.close()
