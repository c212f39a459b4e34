"""The service's ROUTER socket: store first, acknowledge second, and pass on classifications as they come."""

import threading
import time
from dataclasses import dataclass

import zmq
from msgspec.structs import replace
from zmq.utils import z85

from cuesearch_modeling.service.classifier_worker import ClassifierWorker
from cuesearch_modeling.service.request_handler import RequestHandler
from cuesearch_modeling.service.store import SessionStore
from cuesearch_modeling.service.stored_session import StoredSession
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files.locks import FolderLock
from cuesearch_shared.session import events
from cuesearch_shared.strategies.user_strategies import UserStrategies
from cuesearch_shared.wire import messages
from cuesearch_shared.wire.lab_key import LabKey

_NEWS = "inproc://news"
_BLINDED = "the service is blinded"
_MOVED = "it has gone on at another booth. Stop it here"
_SWEEP_SECONDS = 1.0
_RESULTS_AT_ONCE = 200  # well under the high-water mark, past which a ROUTER drops messages


@dataclass
class _ConnectedBooth:
    identity: bytes
    copy: StoredSession
    sent: int  # classifications


class Receiver:
    """Made on one thread and then run on another. With a `key`, only booths that hold it get through."""

    def __init__(
        self,
        store: SessionStore,
        host: str,
        port: int,
        key: LabKey | None,
        *,
        user_strategies: UserStrategies,
        blind: bool,
    ) -> None:
        self.worker = ClassifierWorker(self._announce, store.folder, user_strategies)
        self._store, self._handler, self._key, self._blind = store, RequestHandler(store), key, blind
        self._recall_results()
        self._booths: dict[str, _ConnectedBooth] = {}
        self._context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        self._context.linger = 0  # the default would hang on exit; booths send again what went unanswered
        self._news = self._socket(zmq.PULL, _NEWS)
        self._announcer = self._context.socket(zmq.PUSH)
        self._announcer.sndhwm = 0
        self._announcer.connect(_NEWS)
        # CURVE alone admits anyone who knows the service's public key, so each client's key is checked too.
        self._doorkeeper = self._socket(zmq.REP, "inproc://zeromq.zap.01")
        self._router = self._context.socket(zmq.ROUTER)
        self._router.maxmsgsize = limits.MAX_MESSAGE_BYTES
        self._router.rcvhwm = 16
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

    def _socket(self, kind: int, address: str) -> zmq.Socket[bytes]:
        socket = self._context.socket(kind)
        socket.bind(address)
        return socket

    def _announce(self, session: str) -> None:
        self._announcer.send_string(session)

    def close(self) -> None:
        """Once both threads have ended."""
        self._context.destroy()

    def run(self, stop: threading.Event, lock: FolderLock) -> None:
        self._store.await_booths(time.monotonic())
        handlers = {
            self._news: self._pass_on_news,
            self._doorkeeper: self._authenticate,
            self._router: self._receive,
        }
        poller = zmq.Poller()
        for socket in handlers:
            poller.register(socket, zmq.POLLIN)
        swept_at = time.monotonic()
        while not stop.is_set():
            if not (ready := poller.poll(0)):
                self.worker.receiver_idle.set()
                ready = poller.poll(100)
            self.worker.receiver_idle.clear()
            for socket, _ in ready:
                handlers[socket]()
            if time.monotonic() - swept_at > _SWEEP_SECONDS:
                lock.renew()
                self._store.sweep()
                self._booths = {
                    key: each for key, each in self._booths.items() if key in self._store.sessions
                }
                self._recall_results()
                swept_at = time.monotonic()

    def _recall_results(self) -> None:
        """Have the copies classified that count and were read from the folder, or delivered late."""
        now = time.monotonic()
        for copy in self._store.sessions.values():
            self.worker.load_or_schedule(copy.counted_session(now))

    def _authenticate(self) -> None:
        """Answer one request of ZeroMQ's authentication protocol (RFC 27)."""
        version, request, _, _, _, _, *credentials = self._doorkeeper.recv_multipart()
        known = self._key is not None and [*map(z85.encode, credentials)] == [self._key.booth_public_key]
        self._doorkeeper.send_multipart([version, request, b"200" if known else b"400", b"", b"", b""])

    def _receive(self) -> None:
        identity, *frames = self._router.recv_multipart()
        try:
            request = messages.unpack_request(b"".join(frames))
        except messages.WireError as error:
            self._send(
                identity, messages.Refused(session=messages.UNKNOWN_SESSION, reason=str(error), final=True)
            )
            return
        reply = self._handler.handle(request, time.monotonic())
        self._send(
            identity, replace(reply, blind=self._blind) if isinstance(reply, messages.Stored) else reply
        )
        copy = self._store.sessions.get(request.session)
        if copy is None or not isinstance(request, messages.Deliver):
            return
        if not isinstance(reply, messages.Stored):
            self.worker.schedule(copy)
        elif reply.move is None:
            self._serve_booth(identity, request, copy)
        elif not reply.may_go_on:
            # A booth that knows nothing of moves prints this.
            self._send(identity, messages.CannotClassify(session=request.session, reason=_MOVED))
        elif late := copy.late_logs.get(events.decode(reply.move).number):
            self._serve_booth(identity, request, late.stored)

    def _serve_booth(self, identity: bytes, request: messages.Deliver, copy: StoredSession) -> None:
        """Have the copy that a booth is delivering classified, and send the booth the results."""
        booth = self._booths.get(request.session)
        if booth is None or booth.identity != identity or booth.copy is not copy or not request.lines:
            self._booths[request.session] = booth = _ConnectedBooth(identity, copy, request.classified)
        self._pass_on(booth)
        self.worker.schedule(copy)

    def _pass_on_news(self) -> None:
        if booth := self._booths.get(self._news.recv_string()):
            self._pass_on(booth)

    def _pass_on(self, booth: _ConnectedBooth) -> None:
        copy = booth.copy
        session, results = copy.session.started.session, self.worker.results(copy)
        # A blinded experimenter works at the booths too. Only steering needs the result there.
        if self._blind and not copy.session.protocol.steering.needs_classification:
            self._send(booth.identity, messages.CannotClassify(session=session, reason=_BLINDED))
            return
        for frame in results.frames[booth.sent : booth.sent + _RESULTS_AT_ONCE]:
            self._router.send_multipart([booth.identity, frame])
            booth.sent += 1
        if results.failure:
            reason = _BLINDED if self._blind else results.failure  # which may name a model
            self._send(booth.identity, messages.CannotClassify(session=session, reason=reason))

    def _send(self, identity: bytes, reply: messages.Reply) -> None:
        self._router.send_multipart([identity, messages.pack(reply)])
