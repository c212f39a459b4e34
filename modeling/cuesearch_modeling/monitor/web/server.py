"""Runs Uvicorn on a thread, and stops it at once and without an error message, whatever it is serving."""

import asyncio
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from cuesearch_modeling.monitor.web.certificate import Certificate


@contextmanager
def running_server(
    app: ASGIApp, listener: socket.socket, headers: Mapping[str, str], certificate: Certificate | None
) -> Iterator[None]:
    """Serve `app` while the context lasts, with `headers` on every response.

    With a `certificate` it speaks only TLS.
    """

    async def app_ignoring_cancellation(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(asyncio.CancelledError):  # which uvicorn would report as a failure
            await app(scope, receive, send)

    config = uvicorn.Config(
        app_ignoring_cancellation,
        headers=list(headers.items()),
        access_log=False,  # which would hold the token
        log_level="error",
        lifespan="off",
        ws="none",
        ssl_certfile=certificate.path if certificate else None,
    )
    config.load()  # here, so that a failure reaches the caller
    server = _AbruptServer(config)

    def run() -> None:
        # Uvicorn would take the proactor loop on Windows. That one stops listening for good when a browser
        # resets a connection before it is accepted.
        asyncio.run(server.serve([listener]), loop_factory=asyncio.SelectorEventLoop)

    thread = threading.Thread(target=run, name="monitor", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


class _AbruptServer(uvicorn.Server):
    """A server whose shutdown waits for no slow request or sleeping laptop."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Abort all connections and requests. A page keeps a change to which it has had no answer."""
        for listener in self.servers:
            listener.close()
        state = self.server_state
        while state.connections or state.tasks:
            for connection in list(state.connections):
                connection.transport.abort()
            await asyncio.sleep(0.01)  # so that each request knows that its page is gone
            for task in state.tasks:
                task.cancel()
