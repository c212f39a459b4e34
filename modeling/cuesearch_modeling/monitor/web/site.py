"""The web site of the monitor and the viewer: the page's files, its stream of updates, and further routes."""

import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from importlib import resources
from importlib.resources.abc import Traversable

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

# A function that yields the messages for one open page, given the ID of the session that the page shows, or
# "" for the overview. A message of None is only a sign of life.
type UpdateStream = Callable[[str], AsyncIterator[object]]

_SECURITY_HEADERS = {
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
    """A running monitor or viewer. It is `secure` if it is served by TLS."""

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
        """Return an address that admits only once.

        It is for starting a browser, whose command line other users of the machine can read.
        """
        return self._url(address, "", self.tokens.new_single_use())

    def _url(self, address: str, path: str, token: str) -> str:
        scheme = "https" if self.secure else "http"
        separator = "&" if "?" in path else "?"
        return f"{scheme}://{address}:{self.port}/{path}{separator}token={token}"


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
    """Serve the page, its `updates` and the further `routes` for as long as the context lasts.

    If `port` is taken, any free one is used. `names` are this machine's, as a Host header may give them. With
    a `key` the token lasts across restarts.
    """
    is_protected = key is not None and certificate is not None
    if not is_protected and not is_loopback(host):
        raise CuesearchError("A monitor that listens beyond this machine needs a lab key and a certificate.")
    tokens = AccessTokens(key)

    async def send_updates(request: Request) -> Response:
        """Answer with an endless stream of server-sent events."""

        async def stream() -> AsyncIterator[bytes]:
            async for message in updates(request.query_params.get("session", "")):
                yield b"data: " + msgspec.json.encode(message) + b"\n\n"

        return StreamingResponse(stream(), media_type="text/event-stream")

    hosts = ["127.0.0.1", "localhost", host, *names]
    app = Starlette(
        routes=[*routes, Route("/events", send_updates), Route("/{name:path}", partial(_send_file, tokens))],
        middleware=[Middleware(AccessCheck, tokens=tokens, hosts=hosts)],
        max_body_size=_MAX_REQUEST_BYTES,
    )
    with _listening_socket(host, port) as listener:
        site = Site(port=listener.getsockname()[1], tokens=tokens, secure=certificate is not None)
        with running_server(app, listener, _SECURITY_HEADERS, certificate):
            yield site


def json_response(content: object) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def picture_route(find: Callable[[str], Picture | None]) -> Route:
    """Return the route that serves the pictures of the logs in memory, which `find` looks up by digest.

    They are safe to serve, since a log can hold no type of picture that runs a script.
    """

    def respond(request: Request) -> Response:
        picture = find(request.path_params["digest"])
        if picture is None:
            raise HTTPException(404)
        return Response(picture.data, media_type=picture.media_type)

    return Route("/pictures/{digest}", respond)


def _listening_socket(host: str, port: int) -> socket.socket:
    """Return a socket that listens on `port` or, if that is taken, on any free one."""
    try:
        return socket.create_server((host, port))
    except OSError:
        return socket.create_server((host, 0))


async def _send_file(tokens: AccessTokens, request: Request) -> Response:
    """Answer with one of the page's files, and with the cookie that admits the browser from now on."""
    name = request.path_params["name"] or "index.html"
    content = _page_files().get(name)
    if content is None:
        raise HTTPException(404)
    response = Response(content, media_type=_MEDIA_TYPES[_extension(name)])
    set_token_cookie(request, response, tokens)
    return response


@cache
def _page_files() -> dict[str, bytes]:
    """Return the page's files by their paths, such as "overview/cards.js". No other file is ever served."""
    return _read_files(resources.files("cuesearch_modeling.monitor") / "page")


def _read_files(folder: Traversable, prefix: str = "") -> dict[str, bytes]:
    """Return the HTML, CSS and JavaScript in a folder and below it, by `prefix` and their relative paths."""
    files: dict[str, bytes] = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            files |= _read_files(entry, f"{prefix}{entry.name}/")
        elif _extension(entry.name) in _MEDIA_TYPES:
            files[prefix + entry.name] = entry.read_bytes()
    return files


def _extension(name: str) -> str:
    return name.rpartition(".")[2]
