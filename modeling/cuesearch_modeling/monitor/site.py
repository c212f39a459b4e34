"""The web server under the monitor and the viewer: what it serves, and who may read and change it."""

import hashlib
import secrets
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import resources

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from cuesearch_modeling.monitor.certificate import Certificate
from cuesearch_modeling.monitor.server import serving
from cuesearch_modeling.service.service import is_loopback
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.lab_key import LabKey
from cuesearch_shared.pictures import Picture

# The messages for one open page, given the session that it shows. None is a sign of life.
type Updates = Callable[[str], AsyncIterator[object]]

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
_COOKIE = "cuesearch-monitor"
_MAX_REQUEST_BYTES = 64_000  # the longest note fits, however its characters are escaped


@dataclass(frozen=True)
class Site:
    port: int
    token: str | None
    secure: bool

    def url(self, address: str = "127.0.0.1") -> str:
        scheme = "https" if self.secure else "http"
        return f"{scheme}://{address}:{self.port}/" + (f"?token={self.token}" if self.token else "")


@contextmanager
def running_site(
    updates: Updates,
    routes: Sequence[Route] = (),
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    names: Sequence[str] = (),
    key: LabKey | None = None,
    certificate: Certificate | None = None,
) -> Iterator[Site]:
    """Any free port stands in for a taken one. `names` are this machine's, as a Host header may give them."""
    if not (key and certificate) and not is_loopback(host):
        raise CuesearchError("A monitor that listens beyond this machine needs a lab key and a certificate.")
    # One way only: whoever may watch cannot act as a booth.
    token = hashlib.sha256(f"cuesearch monitor {key.text}".encode()).hexdigest()[:32] if key else None

    async def events(request: Request) -> Response:
        async def stream() -> AsyncIterator[bytes]:
            async for message in updates(request.query_params.get("session", "")):
                yield b"data: " + msgspec.json.encode(message) + b"\n\n"

        return StreamingResponse(stream(), media_type="text/event-stream")

    hosts = ["127.0.0.1", "localhost", host, *names]
    app = Starlette(
        routes=[*routes, Route("/events", events), Route("/{name:path}", _page)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False),
            *([Middleware(_RequireToken, token=token)] if token else []),
            Middleware(_ChangesFromOwnPage),
        ],
        max_body_size=_MAX_REQUEST_BYTES,
    )
    with _listening(host, port) as listener:
        site = Site(listener.getsockname()[1], token, secure=certificate is not None)
        with serving(app, listener, _HEADERS, certificate):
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


class _RequireToken:
    """The token comes once in the address and then in a cookie, so the page can take it off the screen."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        # Cookies do not keep ports apart, and one machine may run several monitors.
        scope["cookie"] = cookie = f"{_COOKIE}-{scope['server'][1]}", self._token
        offered = (request.query_params.get("token", ""), request.cookies.get(cookie[0], ""))
        if any(secrets.compare_digest(each.encode(), self._token.encode()) for each in offered):
            await self._app(scope, receive, send)
        else:
            refusal = "This monitor needs its token. Open the whole address that `cuesearch serve` printed."
            await PlainTextResponse(refusal, 403)(scope, receive, send)


class _ChangesFromOwnPage:
    """Any site that is open in the same browser can post here, and one on another port even has the cookie.

    But a browser names that site in Origin, and sends no JSON for it without a consent that is never given.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Request(scope).headers
        is_own = headers.get("origin") == f"{scope['scheme']}://{headers['host']}"
        is_json = headers.get("content-type") == "application/json"
        if scope["method"] in ("GET", "HEAD") or (is_own and is_json):
            await self._app(scope, receive, send)
        else:
            refusal = "Only the monitor's own page may change anything."
            await PlainTextResponse(refusal, 403)(scope, receive, send)


async def _page(request: Request) -> Response:
    name = request.path_params["name"] or "index.html"
    if name not in _page_files():
        raise HTTPException(404)
    response = Response(_page_files()[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]])
    if "cookie" in request.scope:
        cookie, token = request.scope["cookie"]
        response.set_cookie(cookie, token, httponly=True, samesite="lax", secure=request.url.is_secure)
    return response


@cache
def _page_files() -> dict[str, bytes]:
    files = (resources.files("cuesearch_modeling.monitor") / "page").iterdir()
    return {file.name: file.read_bytes() for file in files if file.name.rpartition(".")[2] in _MEDIA_TYPES}
