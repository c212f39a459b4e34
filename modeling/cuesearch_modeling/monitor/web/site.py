"""The web server under the monitor and the viewer."""

import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import resources

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from cuesearch_modeling.monitor.web.access import AccessCheck, AccessTokens, set_token_cookie
from cuesearch_modeling.monitor.web.certificate import Certificate
from cuesearch_modeling.monitor.web.server import running_server
from cuesearch_modeling.service.service import is_loopback
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.pictures import Picture
from cuesearch_shared.wire.lab_key import LabKey

# The messages for one open page, given the session that it shows. None is a sign of life.
type UpdateStream = Callable[[str], AsyncIterator[object]]

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Named here because Windows looks types up in its registry, where JavaScript is often plain text.
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_MAX_REQUEST_BYTES = 64_000  # the longest note fits, however its characters are escaped


@dataclass(frozen=True)
class Site:
    """A running monitor or viewer."""

    port: int
    tokens: AccessTokens
    secure: bool

    @property
    def token(self) -> str:
        return self.tokens.reusable

    def url(self, address: str = "127.0.0.1", *, path: str = "") -> str:
        """Return the address of a page, with its token. `path` may have a query."""
        return self._url(address, path, self.token)

    def single_use_url(self, address: str = "127.0.0.1") -> str:
        """Return an address to start a browser with. Other users can read a browser's command line."""
        return self._url(address, "", self.tokens.new_single_use())

    def _url(self, address: str, path: str, token: str) -> str:
        scheme = "https" if self.secure else "http"
        return f"{scheme}://{address}:{self.port}/{path}{'&' if '?' in path else '?'}token={token}"


@contextmanager
def running_site(
    updates: UpdateStream,
    routes: Sequence[Route] = (),
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    names: Sequence[str] = (),
    key: LabKey | None = None,
    certificate: Certificate | None = None,
) -> Iterator[Site]:
    """Serve the page. Any free port stands in for a taken one.

    `names` are this machine's, as a Host header may give them. With a `key` the token lasts across restarts.
    """
    if not (key and certificate) and not is_loopback(host):
        raise CuesearchError("A monitor that listens beyond this machine needs a lab key and a certificate.")
    tokens = AccessTokens(key)

    async def events(request: Request) -> Response:
        async def stream() -> AsyncIterator[bytes]:
            async for message in updates(request.query_params.get("session", "")):
                yield b"data: " + msgspec.json.encode(message) + b"\n\n"

        return StreamingResponse(stream(), media_type="text/event-stream")

    hosts = ["127.0.0.1", "localhost", host, *names]
    app = Starlette(
        routes=[*routes, Route("/events", events), Route("/{name:path}", partial(_page, tokens))],
        middleware=[Middleware(AccessCheck, tokens=tokens, hosts=hosts)],
        max_body_size=_MAX_REQUEST_BYTES,
    )
    with _listening(host, port) as listener:
        site = Site(listener.getsockname()[1], tokens, secure=certificate is not None)
        with running_server(app, listener, _HEADERS, certificate):
            yield site


def json_response(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def picture_route(find: Callable[[str], Picture | None]) -> Route:
    """Pictures come from the logs in memory, by digest. A log can hold no type that runs a script."""

    def respond(request: Request) -> Response:
        picture = find(request.path_params["digest"])
        if picture is None:
            raise HTTPException(404)
        return Response(picture.data, media_type=picture.media_type)

    return Route("/pictures/{digest}", respond)


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port))
    except OSError:
        return socket.create_server((host, 0))


async def _page(tokens: AccessTokens, request: Request) -> Response:
    name = request.path_params["name"] or "index.html"
    if name not in _page_files():
        raise HTTPException(404)
    response = Response(_page_files()[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]])
    set_token_cookie(request, response, tokens)
    return response


@cache
def _page_files() -> dict[str, bytes]:
    files = (resources.files("cuesearch_modeling.monitor") / "page").iterdir()
    return {file.name: file.read_bytes() for file in files if file.name.rpartition(".")[2] in _MEDIA_TYPES}
