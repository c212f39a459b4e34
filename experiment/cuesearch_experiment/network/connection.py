"""A booth's ZeroMQ socket. Nothing here blocks for longer than it is told to, but for `_wants_key`."""

import ipaddress
import re
import socket
import time
from contextlib import suppress
from dataclasses import dataclass

import zmq
from zmq.utils.monitor import recv_monitor_message

from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.lab_key import LabKey

_HANDSHAKE_FAILED = (
    zmq.Event.HANDSHAKE_FAILED_NO_DETAIL
    | zmq.Event.HANDSHAKE_FAILED_PROTOCOL
    | zmq.Event.HANDSHAKE_FAILED_AUTH
)
_RECONNECT_SECONDS = 0.3
_ABSENT_SECONDS = 1.5  # how long a question waits for a connection
_SLOW_SECONDS = 10.0  # and then for its answer
_MAX_FAILED_HANDSHAKES = 12  # handshakes that break off in a row, before the experimenter is told
# TCP alone takes many minutes to notice that a cable was pulled or a machine restarted. ZeroMQ's own
# heartbeats would, but libzmq 4.3.5 aborts the process when they meet a full queue.
_DEAD_SECONDS = 20.0


@dataclass(frozen=True)
class ServiceAddress:
    """Where a booth's events go: `address` is HOST:PORT."""

    address: str = messages.DEFAULT_SERVICE
    key: LabKey | None = None

    def __post_init__(self) -> None:
        # Checked here, so that a mistyped address is refused before a session has begun.
        host = messages.endpoint(self.address).removeprefix("tcp://").rpartition(":")[0]
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*|\[[\w:.%]+\]", host, re.ASCII):
            raise CuesearchError(
                f"{quoted(self.address)} is not a service address such as {messages.DEFAULT_SERVICE}."
            )

    @property
    def lacks_key(self) -> bool:
        """Whether sending would put data on a network unencrypted."""
        host = self.address.strip().rpartition(":")[0].strip("[]")
        try:
            local = ipaddress.ip_address(host).is_loopback
        except ValueError:
            local = host.lower() == "localhost"
        return self.key is None and not local


class Connection:
    """For one thread at a time. `trouble` says why the service cannot be talked to, where that is known."""

    def __init__(self, service: ServiceAddress) -> None:
        self.connected = False
        self.failed_handshakes = 0  # handshakes that have failed since the last good one
        self.failed_at = 0.0
        self.problem: str | None = None
        self._service = service
        self._context = zmq.Context()
        self._sockets: list[zmq.Socket[bytes]] = []  # the dealer and its monitor, or nothing
        self._connection_count = 0
        self.is_refused = False  # nothing listens at the address
        self._heard_at = 0.0
        self._reconnect_at: float | None = None
        if service.lacks_key:
            self.problem = (
                f"Nothing is sent to {service.address}: a service on another machine needs the lab key. "
                "Give --key (key= in a script), as `cuesearch serve` prints it."
            )
        else:
            self._connect()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, *_: object) -> None:
        self._context.destroy(linger=0)  # the log is the queue, so nothing unsent is worth waiting for

    def send(self, message: messages.Request) -> None:
        if self._sockets:
            with suppress(zmq.Again):  # any message may be lost
                self._sockets[0].send(messages.pack(message), zmq.NOBLOCK)

    def receive(self, seconds: float, *, or_until: socket.socket | None = None) -> list[messages.Reply]:
        """The replies that have come. Waits up to `seconds` for one, or for `or_until` to be readable."""
        if self._reconnect_at is not None and time.monotonic() >= self._reconnect_at:
            self._connect()
        poller = zmq.Poller()
        for source in (*self._sockets, *([or_until] if or_until else [])):
            poller.register(source, zmq.POLLIN)
        poller.poll(max(0, round(1000 * min(seconds, _RECONNECT_SECONDS))) + 1)
        replies: list[messages.Reply] = []
        while self._sockets and len(replies) < limits.MAX_EVENTS_PER_MESSAGE and self._sockets[0].poll(0):
            try:
                replies.append(messages.unpack_reply(self._sockets[0].recv()))
            except messages.WireError as error:
                self.problem = f"The service's answer cannot be read: {error}."
                break
        while self._sockets and self._sockets[1].poll(0):
            self._handle_socket_event(recv_monitor_message(self._sockets[1])["event"])
        if replies or not self.connected:
            self._heard_at = time.monotonic()
        elif time.monotonic() - self._heard_at > _DEAD_SECONDS:
            self._disconnect()
        return replies

    def _connect(self) -> None:
        self._reconnect_at, self._heard_at = None, time.monotonic()
        self._connection_count += 1
        dealer = self._context.socket(zmq.DEALER)
        dealer.linger = 0
        dealer.sndhwm = 4  # heartbeats to an absent service should not pile up
        dealer.maxmsgsize = limits.MAX_MESSAGE_BYTES
        dealer.ipv6 = "[" in self._service.address
        if self._service.key:
            self._service.key.secure_booth(dealer)
        watched = zmq.Event.HANDSHAKE_SUCCEEDED | zmq.Event.DISCONNECTED | zmq.Event.CONNECT_RETRIED
        watched |= _HANDSHAKE_FAILED
        self._sockets = [
            dealer,
            dealer.get_monitor_socket(watched, f"inproc://monitor-{self._connection_count}"),
        ]
        dealer.connect(messages.endpoint(self._service.address))

    def _disconnect(self) -> None:
        self._sockets[0].disable_monitor()
        while self._sockets:
            self._sockets.pop().close(linger=0)
        self.connected, self._reconnect_at = False, time.monotonic() + _RECONNECT_SECONDS

    def _handle_socket_event(self, event: int) -> None:
        self.connected = event == zmq.Event.HANDSHAKE_SUCCEEDED
        self.is_refused = event == zmq.Event.CONNECT_RETRIED and not self.failed_handshakes
        if self.connected:
            self.problem, self.failed_handshakes = None, 0
        elif event & _HANDSHAKE_FAILED:
            # libzmq gives up for good after some failed handshakes, but the service may yet be put right.
            self._disconnect()
            self.failed_handshakes += 1
            self.failed_at = time.monotonic()
            self.problem = self.problem or self._explain_failed_handshake(event)

    def _explain_failed_handshake(self, event: int) -> str | None:
        """A service that cannot decrypt a greeting just hangs up, which looks the same as a bad network."""
        address, key = self._service.address, self._service.key
        is_last = self.failed_handshakes >= _MAX_FAILED_HANDSHAKES
        if event != zmq.Event.HANDSHAKE_FAILED_NO_DETAIL or (
            is_last and not key and _service_requires_key(address)
        ):
            fault = "does not accept this lab key" if key else "needs a lab key"
            return f"The service at {address} {fault}. Use the command that `cuesearch serve` printed."
        if not is_last:
            return None
        if key:
            return (
                f"The service at {address} does not accept this lab key, or the network drops every "
                "connection. Use the command that `cuesearch serve` printed."
            )
        return f"The network drops every connection to {address}. Check any tunnel or firewall on the way."

    def ask[R: messages.Reply](
        self, question: messages.Request, answer: type[R], *, slow_seconds: float = _SLOW_SECONDS
    ) -> R | messages.Refused | None:
        """Ask until the service answers. None if it is not there, too slow, or does not know the question."""
        since, ask_at, failures, pause = time.monotonic(), 0.0, self.failed_handshakes, _RECONNECT_SECONDS
        while self.problem is None and not self.is_refused:
            now = time.monotonic()
            if now - since > (slow_seconds if self.connected else _ABSENT_SECONDS):
                break
            if now >= ask_at:
                self.send(question)
                ask_at = now + pause
                pause *= 2 if self.connected else 1  # a slow link is not helped by more questions
            for reply in self.receive(_RECONNECT_SECONDS):
                if reply.session == messages.UNKNOWN_SESSION:
                    return None
                if isinstance(reply, messages.Refused) or (
                    isinstance(reply, answer) and _is_reply_to(reply, question)
                ):
                    return reply
            if self.failed_handshakes > failures:
                since, failures = time.monotonic() + _RECONNECT_SECONDS, self.failed_handshakes
        return None


def _service_requires_key(address: str) -> bool:
    """A service may hang up on a booth without a key before it has said why.

    Sent only the start of a greeting (RFC 23), it cannot yet, and names its mechanism in bytes 12 to 16.
    """
    host, _, port = address.strip().rpartition(":")
    with (
        suppress(OSError),
        socket.create_connection((host.strip("[]"), int(port)), _ABSENT_SECONDS) as connection,
        connection.makefile("rb") as greeting,
    ):
        connection.sendall(b"\xff" + bytes(8) + b"\x7f\x03")
        return greeting.read(17)[12:] == b"CURVE"
    return False


def _is_reply_to(reply: messages.Reply, question: messages.Request) -> bool:
    """An earlier batch may come a second time."""
    if isinstance(reply, messages.Fetched) and isinstance(question, messages.Fetch):
        return reply.first == question.first
    return reply.session == question.session
