"""Who may read and change what the monitor and the viewer serve. Every request passes these checks."""

import hashlib
import secrets
from collections.abc import Iterable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cuesearch_shared.errors import quoted
from cuesearch_shared.wire.lab_key import LabKey

_COOKIE_PREFIX = "cuesearch-monitor"


class AccessTokens:
    """The secrets that admit a browser.

    The `reusable` token follows from the lab key, and so outlasts a restart. Without a key it is new for each
    run. It is a hash, so that someone who may watch cannot act as a booth.
    """

    def __init__(self, key: LabKey | None) -> None:
        secret = key.text if key else secrets.token_hex(16)
        self.reusable = hashlib.sha256(f"cuesearch monitor {secret}".encode()).hexdigest()[:32]
        self._single_use: list[str] = []

    def new_single_use(self) -> str:
        """Return a new token that admits one request."""
        token = secrets.token_hex(16)
        self._single_use.append(token)
        return token

    def admit(self, offered: str) -> bool:
        """Return whether a token is valid. One for a single use is then spent."""
        for token in [self.reusable, *self._single_use]:
            if secrets.compare_digest(offered.encode(), token.encode()):
                if token != self.reusable:
                    self._single_use.remove(token)
                return True
        return False


class AccessCheck:
    """Middleware that refuses a foreign host name, a missing token, and a change from another site's page.

    The token comes once in the address and then in a cookie, so the page can take it off the screen.
    """

    def __init__(self, app: ASGIApp, tokens: AccessTokens, hosts: Iterable[str]) -> None:
        self._app, self._tokens = app, tokens
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Request(scope))
        if refusal is None:
            await self._app(scope, receive, send)
        else:
            await refusal(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        """Return the response that refuses a request, or None if it may pass."""
        host_without_port = request.headers.get("host", "").partition(":")[0]
        host = host_without_port.lower().removesuffix(".")
        if host not in self._hosts:
            return PlainTextResponse(
                f"This page is not served under the name {quoted(host)}. Use the address that cuesearch "
                "printed or, if that is the name of the service's computer, give it to `cuesearch serve` "
                "with --monitor-name.",
                400,
            )
        address_token = request.query_params.get("token", "")
        cookie_token = request.cookies.get(_cookie_name(request), "")
        if not (self._tokens.admit(address_token) or self._tokens.admit(cookie_token)):
            return PlainTextResponse(
                "This page needs its token. Open the whole address that cuesearch printed when it started.",
                403,
            )
        if request.method not in ("GET", "HEAD") and not _is_from_monitor_page(request):
            return PlainTextResponse("Only the monitor's own page may change anything.", 403)
        return None


def set_token_cookie(request: Request, response: Response, tokens: AccessTokens) -> None:
    """Have an admitted browser send the reusable token with its further requests."""
    secure = request.url.is_secure
    response.set_cookie(_cookie_name(request), tokens.reusable, httponly=True, samesite="lax", secure=secure)


def _cookie_name(request: Request) -> str:
    """Return a name with the server's port in it.

    Cookies do not keep ports apart, and one machine may run several monitors.
    """
    _, port = request.scope["server"]
    return f"{_COOKIE_PREFIX}-{port}"


def _is_from_monitor_page(request: Request) -> bool:
    """Return whether a request was made by the monitor's page, and not by another site's.

    Any site that is open in the same browser can post here, and one on another port even has the cookie. But
    a browser names that site in Origin, and sends JSON for it only with the server's consent (CORS), which
    this server never gives.
    """
    headers = request.headers
    is_same_origin = headers.get("origin") == f"{request.scope['scheme']}://{headers['host']}"
    return is_same_origin and headers.get("content-type") == "application/json"
