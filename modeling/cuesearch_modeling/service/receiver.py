"""The service's ROUTER socket: store first, acknowledge second, and pass on classifications as they come."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import zmq
from msgspec.structs import replace
from zmq.utils import z85

from cuesearch_modeling.data.classifier_setup import ClassifierSetup
from cuesearch_modeling.service.classifier_worker import ClassifierWorker
from cuesearch_modeling.service.group_commit import MAX_LOGS, GroupCommitter
from cuesearch_modeling.service.request_handler import RequestHandler
from cuesearch_modeling.service.store import SessionStore
from cuesearch_modeling.service.stored_session import StoredSession
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.locks import FolderLock
from cuesearch_shared.session import events
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.lab_key import LabKey

_ANNOUNCEMENTS_ADDRESS = "inproc://announcements"
_AUTHENTICATION_ADDRESS = "inproc://zeromq.zap.01"  # fixed by ZeroMQ
_BLINDED_REASON = "the service is blinded"
_TRANSFERRED_REASON = "it has gone on at another booth. Stop it here"
_SWEEP_SECONDS = 1.0
_POLL_MILLISECONDS = 100
# Waking for a request costs more than carrying it out. So with more booths than this, the receiver pauses
# between two rounds of answers, and the requests come in groups. With fewer, a pause would only delay them.
_MANY_BOOTHS, _PAUSE_SECONDS = 100, 0.003
_GROUP_BYTES = 250_000  # past this no further request joins a group, so that its first need not wait long
_RESULTS_AT_ONCE = 200  # well under the high-water mark, past which a ROUTER drops messages


@dataclass
class _ConnectedBooth:
    """A booth that is delivering a session. `identity` is the ROUTER's address for it."""

    identity: bytes
    stored: StoredSession
    classifications_sent: int


class Receiver:
    """Answers the booths' requests, and sends them the results of its `worker`.

    It is made on one thread and then run on another. With a `key`, only booths that hold it get through.
    """

    def __init__(
        self,
        store: SessionStore,
        host: str,
        port: int,
        key: LabKey | None,
        *,
        setup: ClassifierSetup,
        blind: bool,
    ) -> None:
        self.worker = ClassifierWorker(self._announce, store.folder, setup)
        self._store = store
        self._committer = GroupCommitter(waiting=self.worker.receiver_idle)
        self._handler = RequestHandler(store, self._committer)
        self._key = key
        self._blind = blind
        self._booths: dict[str, _ConnectedBooth] = {}  # by session
        self._load_or_schedule_results()

        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._context.linger = 0  # the default would hang on exit; booths send again what went unanswered
        # Through this pair the worker's thread names the sessions that have new results.
        self._announcements = self._bound_socket(zmq.PULL, _ANNOUNCEMENTS_ADDRESS)
        self._announcer = self._context.socket(zmq.PUSH)
        self._announcer.sndhwm = 0  # no limit, so that the worker never waits
        self._announcer.connect(_ANNOUNCEMENTS_ADDRESS)
        # CURVE alone admits anyone who knows the service's public key, so each client's key is checked too.
        self._authenticator = self._bound_socket(zmq.REP, _AUTHENTICATION_ADDRESS)
        self._router = self._context.socket(zmq.ROUTER)
        self._router.maxmsgsize = limits.MAX_MESSAGE_BYTES
        self._router.rcvhwm = 16  # the most messages from one booth that wait in memory
        if key:
            key.secure_service(self._router)
        try:
            self._router.bind(f"tcp://{host}:{port or '*'}")
        except zmq.ZMQError as error:
            self.close()
            raise CuesearchError(
                f"Cannot listen at {host}:{port} ({error.strerror}). If the port is taken, use --port."
            ) from error
        self.port = int(self._router.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])

    def _bound_socket(self, kind: int, address: str) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        socket.bind(address)
        return socket

    def _announce(self, session: str) -> None:
        """Tell the receiver's thread, from the worker's, that a session has a new result."""
        self._announcer.send_string(session)

    def close(self) -> None:
        """Close the sockets. Call this once the receiver's and the worker's threads have both ended."""
        self._context.destroy()
        self._committer.close()

    def run(self, stop: threading.Event, lock: FolderLock) -> None:
        """Serve the booths until `stop` is set. `lock` is the service's lock on its folder."""
        self._store.await_booths(time.monotonic())
        handlers = {
            self._announcements: self._handle_announcements,
            self._authenticator: self._authenticate,
            self._router: self._handle_requests,
        }
        poller = zmq.Poller()
        for socket in handlers:
            poller.register(socket, zmq.POLLIN)
        swept_at, booths_heard = time.monotonic(), 0
        while not stop.is_set():
            self.worker.receiver_idle.set()
            if booths_heard > _MANY_BOOTHS:
                time.sleep(_PAUSE_SECONDS)
            ready = poller.poll(_POLL_MILLISECONDS)
            self.worker.receiver_idle.clear()
            for socket, _ in ready:
                handlers[socket]()
            if time.monotonic() - swept_at > _SWEEP_SECONDS:
                lock.renew()
                self._sweep()
                swept_at = time.monotonic()
                booths_heard = sum(not booth.stored.is_silent(swept_at) for booth in self._booths.values())

    def _sweep(self) -> None:
        """Catch up with what other programs have done to the folder."""
        self._store.sweep()
        self._booths = {
            session: booth for session, booth in self._booths.items() if session in self._store.sessions
        }
        self._load_or_schedule_results()

    def _load_or_schedule_results(self) -> None:
        """Get results for each counted version that was read from the folder or delivered late."""
        now = time.monotonic()
        for stored in self._store.sessions.values():
            self.worker.load_or_schedule(stored.counted_session(now))

    def _authenticate(self) -> None:
        """Answer one request of ZeroMQ's authentication protocol (RFC 27)."""
        version, request_id, _domain, _address, _identity, _mechanism, *credentials = (
            self._authenticator.recv_multipart()
        )
        offered_keys = list(map(z85.encode, credentials))
        is_known = self._key is not None and offered_keys == [self._key.booth_public_key]
        status = b"200" if is_known else b"400"
        self._authenticator.send_multipart([version, request_id, status, b"", b"", b""])

    def _handle_requests(self) -> None:
        """Answer the requests that are waiting. The more there are, the more share one wait for the disk."""
        identities, requests = self._read_requests()
        replies = self._handler.handle(requests, time.monotonic())
        for identity, request, reply in zip(identities, requests, replies, strict=True):
            is_blinded = self._blind and isinstance(reply, messages.Stored)
            self._send(identity, replace(reply, blind=True) if is_blinded else reply)
            if isinstance(request, messages.Deliver):
                self._classify_delivery(identity, request, reply)

    def _read_requests(self) -> tuple[list[bytes], list[messages.Request]]:
        """Return who sent each of a group of waiting requests, and the requests. Refuse unreadable ones."""
        identities, requests = [], []
        size = 0
        for identity, *frames in _waiting_messages(self._router):
            frame = b"".join(frames)
            try:
                requests.append(messages.unpack_request(frame))
                identities.append(identity)
            except messages.WireError as error:
                refusal = messages.Refused(session=messages.UNKNOWN_SESSION, reason=str(error), final=True)
                self._send(identity, refusal)
            size += len(frame)
            if size > _GROUP_BYTES:
                break
        return identities, requests

    def _classify_delivery(self, identity: bytes, request: messages.Deliver, reply: messages.Reply) -> None:
        """Schedule the classification of a delivery, or tell the booth that no classification will come.

        `reply.move` is the line of a transfer that took the session from this booth, if there is one.
        """
        stored = self._store.sessions.get(request.session)
        if stored is None:
            return
        if not isinstance(reply, messages.Stored):  # the lines before the refused one may have been stored
            self.worker.schedule(stored)
        elif reply.move is None:
            self._serve_booth(identity, request, stored)
        elif not reply.may_go_on:
            # The wire promises this message whenever no more classifications will come. A booth that does
            # not read `move`, such as the client in docs/reference/wire.md, would otherwise wait for ever.
            self._send(identity, messages.CannotClassify(session=request.session, reason=_TRANSFERRED_REASON))
        elif late_log := stored.late_logs.get(events.decode(reply.move).number):
            self._serve_booth(identity, request, late_log.stored)

    def _serve_booth(self, identity: bytes, request: messages.Deliver, stored: StoredSession) -> None:
        """Send a booth the results that it lacks, and schedule its new trials."""
        booth = self._booths.get(request.session)
        # After a heartbeat the count starts again from the booth's, so that lost results are sent again.
        is_heartbeat = not request.lines
        if booth is None or booth.identity != identity or booth.stored is not stored or is_heartbeat:
            booth = _ConnectedBooth(identity, stored, request.classified)
            self._booths[request.session] = booth
        self._send_results(booth)
        self.worker.schedule(stored)

    def _handle_announcements(self) -> None:
        """Pass on the new results of each session that the worker has named."""
        sessions = {session.decode() for (session,) in _waiting_messages(self._announcements)}
        for session in sessions & self._booths.keys():
            self._send_results(self._booths[session])

    def _send_results(self, booth: _ConnectedBooth) -> None:
        """Send a booth the classifications that it has not been sent, and say if no more will come."""
        session = booth.stored.session
        session_id = session.started.session
        results = self.worker.results(booth.stored)
        # A blinded experimenter works at the booths too. Only steering needs the result there.
        if self._blind and not session.protocol.steering.needs_classification:
            self._send(booth.identity, messages.CannotClassify(session=session_id, reason=_BLINDED_REASON))
            return
        first = booth.classifications_sent
        for frame in results.frames.read(first, first + _RESULTS_AT_ONCE):
            self._router.send_multipart([booth.identity, frame])
            booth.classifications_sent += 1
        if results.failure:
            reason = _BLINDED_REASON if self._blind else results.failure  # a failure may name a model
            self._send(booth.identity, messages.CannotClassify(session=session_id, reason=reason))

    def _send(self, identity: bytes, reply: messages.Reply) -> None:
        self._router.send_multipart([identity, messages.pack(reply)])


def _waiting_messages(socket: zmq.Socket[bytes]) -> Iterator[list[bytes]]:
    """Yield the messages that a socket has now, up to a limit, so that a flood holds up no other socket."""
    for _ in range(MAX_LOGS):
        try:
            yield socket.recv_multipart(zmq.NOBLOCK)
        except zmq.Again:
            return
