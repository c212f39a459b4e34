"""The thread that joins a `Sender` to a `Connection`."""

import math
import socket
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress

from cuesearch_experiment.network.connection import Connection, ServiceAddress
from cuesearch_experiment.network.sender import Sender
from cuesearch_experiment.threads import run_in_background
from cuesearch_shared.storage.transfers import parse_transfer
from cuesearch_shared.wire.messages import Classified

# How long the end of a session waits: for a service that is not there, for one that is connected but
# silent, and for one that answers but gets no further.
_ABSENT_SECONDS = 1.0
_SILENT_SECONDS = 6.0
_STUCK_SECONDS = 30.0


class ServiceLink:
    """Delivers one session's lines. `news` is called on the link's thread, so it should return at once."""

    def __init__(
        self, service: ServiceAddress, sender: Sender, on_news: Callable[[Classified | str], None]
    ) -> None:
        self.sender = sender  # for others to read only after `close`
        self.advice: Classified | None = None  # the latest classification
        self.problem: str | None = None
        self._service, self._on_news = service, on_news
        self._connection = Connection(service)
        self._lines: deque[Sequence[bytes]] = deque()
        self._closing: tuple[float, int] | None = None  # since when, and the trials to be classified
        self._abandoned = False
        self._reported_problems: set[str] = set()
        self._absent = False
        self._wake_writer, self._wake_reader = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._done = run_in_background(self._run, "link")

    @property
    def transferred_to(self) -> str | None:
        """The booth that has taken the session over."""
        moved = parse_transfer(self.sender.transfer_line or b"")
        return moved.booth if moved else None

    def add(self, lines: Sequence[bytes]) -> None:
        """Lines that have been synced. Never waits."""
        self._lines.append(lines)
        self._wake_thread()

    def close(self, trials: int = 0) -> None:
        """Wait, while the service makes progress, for it to store everything and classify `trials` trials."""
        self._closing = time.monotonic(), trials
        self._wake_thread()
        try:
            while not self._done.done():
                with suppress(TimeoutError):  # on Windows, Ctrl+C does not break into an endless wait
                    self._done.result(0.2)
            self._done.result()
        finally:
            self._abandoned = True
            wait([self._done])
            self._wake_writer.close()
            self._wake_reader.close()

    def _wake_thread(self) -> None:
        with suppress(BlockingIOError):  # it is ringing already
            self._wake_writer.send(b"!")

    def _run(self) -> None:
        sender, began = self.sender, time.monotonic()
        looked = -math.inf  # when replies were last waited for; a stall since then is not the service's
        self._wake_reader.setblocking(False)
        with self._connection as connection:
            while not self._abandoned:
                with suppress(BlockingIOError):
                    self._wake_reader.recv(65536)
                closing = self._closing  # read first: every line was added before it was set
                while self._lines:
                    sender.add(self._lines.popleft())
                now = time.monotonic()
                self._report_connection(now - max(began, sender.heard_at))
                if closing and self._may_stop_waiting(looked, *closing):
                    return
                looked = now
                if message := sender.next_message(now):
                    connection.send(message)
                for reply in connection.receive(sender.heartbeat_at - now, or_until=self._wake_reader):
                    if (news := sender.receive(reply, time.monotonic())) is not None:
                        self.advice = news if isinstance(news, Classified) else self.advice
                        self._on_news(news)

    def _may_stop_waiting(self, now: float, since: float, trials: int) -> bool:
        sender = self.sender
        is_there = self._connection.connected or self._connection.failed_handshakes
        patience = _SILENT_SECONDS if is_there else _ABSENT_SECONDS
        return (
            sender.is_finished(trials)
            or self.problem is not None
            or (self._connection.is_refused and sender.heard_at == -math.inf)
            or now - max(since, sender.heard_at, self._connection.failed_at) > patience
            or now - max(since, sender.progress_at) > _STUCK_SECONDS
        )

    def _report_connection(self, silent_seconds: float) -> None:
        self.problem = self._connection.problem
        if self.problem is not None:
            if self.problem not in self._reported_problems:
                self._reported_problems.add(self.problem)
                self._on_news(self.problem)
        elif self.sender.refusal is None and self._absent != (silent_seconds > 3 * _ABSENT_SECONDS):
            self._absent = not self._absent
            address = self._service.address
            self._on_news(
                f"No answer from the service at {address}. The booth keeps recording, and will catch up."
                if self._absent
                else f"The service at {address} is answering."
            )
