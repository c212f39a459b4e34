"""The thread that joins a `Sender` to a `Connection`, and so delivers a session while it runs."""

import math
import socket
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import NamedTuple

from cuesearch_experiment.network.connection import Connection, ServiceAddress
from cuesearch_experiment.network.sender import Sender
from cuesearch_experiment.threads import run_in_background
from cuesearch_shared.storage.transfers import parse_transfer
from cuesearch_shared.wire.messages import Classified

# How long the end of a session waits for the service.
_ABSENT_SECONDS = 1.0  # if it is not there
_SILENT_SECONDS = 6.0  # if it is connected but silent
_STUCK_SECONDS = 30.0  # if it answers but gets no further


class _CloseRequest(NamedTuple):
    """When `close` was called, and for how many trials' classifications it waits."""

    made_at: float
    trials: int


class ServiceLink:
    """Delivers one session's lines on a background thread, from its creation until `close`.

    `on_news` gets each classification, and each message for the experimenter. It is called on the link's
    thread, so it should return at once.

    Attributes:
        sender: The state of the delivery. It is final only after `close`.
        advice: The latest classification, with the slot that adaptive items should show next.
        problem: A message on why the service cannot be talked to, where that is known.
    """

    def __init__(
        self, service: ServiceAddress, sender: Sender, on_news: Callable[[Classified | str], None]
    ) -> None:
        self.sender = sender
        self.advice: Classified | None = None
        self.problem: str | None = None
        self._service = service
        self._on_news = on_news
        self._connection = Connection(service)
        self._new_batches: deque[Sequence[bytes]] = deque()
        self._close_request: _CloseRequest | None = None
        self._abandoned = False
        self._reported_problems: set[str] = set()
        self._reported_absent = False
        # Writing to this pair wakes the thread while it waits for the service.
        self._wake_writer, self._wake_reader = socket.socketpair()
        self._wake_writer.setblocking(False)
        self._wake_reader.setblocking(False)
        self._done = run_in_background(self._run, "link")

    @property
    def transferred_to(self) -> str | None:
        """The name of the booth that has taken the session over, if one has."""
        transfer = parse_transfer(self.sender.transfer_line or b"")
        return transfer.booth if transfer else None

    def add(self, lines: Sequence[bytes]) -> None:
        """Queue lines that have been synced to the booth's log. This never waits."""
        self._new_batches.append(lines)
        self._wake_thread()

    def close(self, trials: int = 0) -> None:
        """Wait, while the service makes progress, for it to store everything and classify `trials` trials."""
        self._close_request = _CloseRequest(time.monotonic(), trials)
        self._wake_thread()
        try:
            while not self._done.done():
                with suppress(TimeoutError):  # on Windows, Ctrl+C does not break into an endless wait
                    self._done.result(0.2)
            self._done.result()
        finally:
            self._abandoned = True  # ends the thread if the wait was interrupted
            wait([self._done])
            self._wake_writer.close()
            self._wake_reader.close()

    def _wake_thread(self) -> None:
        with suppress(BlockingIOError):  # the buffer is full, so the thread will wake anyway
            self._wake_writer.send(b"!")

    def _run(self) -> None:
        """Send lines and take in replies, on the link's thread, until `close` need wait no longer."""
        sender = self.sender
        started_at = time.monotonic()
        # When replies were last waited for. If this thread has stalled since, the service is not to blame.
        listened_at = -math.inf
        with self._connection as connection:
            while not self._abandoned:
                with suppress(BlockingIOError):
                    self._wake_reader.recv(65536)  # discards the bytes that woke the thread
                close_request = self._close_request  # read first: every line was added before it was set
                while self._new_batches:
                    sender.add(self._new_batches.popleft())
                now = time.monotonic()
                self._report_connection(silent_seconds=now - max(started_at, sender.heard_at))
                if close_request and self._may_stop_waiting(close_request, listened_at):
                    return
                listened_at = now
                if message := sender.next_message(now):
                    connection.send(message)
                for reply in connection.receive(sender.heartbeat_at - now, or_until=self._wake_reader):
                    news = sender.receive(reply, time.monotonic())
                    if isinstance(news, Classified):
                        self.advice = news
                    if news is not None:
                        self._on_news(news)

    def _may_stop_waiting(self, close_request: _CloseRequest, now: float) -> bool:
        """Return whether everything has been delivered, or waiting any longer is of no use."""
        sender, connection = self.sender, self._connection
        if sender.is_finished(close_request.trials) or self.problem is not None:
            return True
        was_never_heard = sender.heard_at == -math.inf
        if connection.is_refused and was_never_heard:
            return True
        is_there = connection.connected or connection.failed_handshakes > 0
        patience_seconds = _SILENT_SECONDS if is_there else _ABSENT_SECONDS
        silent_seconds = now - max(close_request.made_at, sender.heard_at, connection.failed_at)
        stuck_seconds = now - max(close_request.made_at, sender.progress_at)
        return silent_seconds > patience_seconds or stuck_seconds > _STUCK_SECONDS

    def _report_connection(self, silent_seconds: float) -> None:
        """Tell the experimenter of each new problem, and when the service falls silent or comes back."""
        self.problem = self._connection.problem
        if self.problem is not None:
            if self.problem not in self._reported_problems:
                self._reported_problems.add(self.problem)
                self._on_news(self.problem)
            return
        is_absent = silent_seconds > 3 * _ABSENT_SECONDS
        if self.sender.refusal is not None or is_absent == self._reported_absent:
            return
        self._reported_absent = is_absent
        address = self._service.address
        if is_absent:
            self._on_news(
                f"No answer from the service at {address}. The booth keeps recording, and will catch up."
            )
        else:
            self._on_news(f"The service at {address} is answering.")
