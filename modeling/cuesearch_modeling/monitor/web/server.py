"""Uvicorn on a thread of its own, which stops at once and without a word, whatever it is serving."""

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
    async def until_cancelled(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(asyncio.CancelledError):  # which uvicorn would report as a failure
            await app(scope, receive, send)

    config = uvicorn.Config(
        until_cancelled,
        headers=list(headers.items()),
        access_log=False,  # which would hold the token
        log_level="error",
        lifespan="off",
        ws="none",
        ssl_certfile=certificate.path if certificate else None,
    )
    config.load()  # here, so that a failure reaches the caller
    server = _Server(config)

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


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Waits for no slow request or sleeping laptop. A page keeps a change that has had no answer."""
        for listening in self.servers:
            listening.close()
        state = self.server_state
        while state.connections or state.tasks:
            for connection in list(state.connections):
                connection.transport.abort()
            await asyncio.sleep(0.01)  # so that each request knows that its page is gone
            for task in state.tasks:
                task.cancel()
