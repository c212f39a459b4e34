"""Who may read and change what the monitor and the viewer serve. Every request passes these checks."""

import hashlib
import secrets
from collections.abc import Iterable

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from cuesearch_shared.errors import quoted
from cuesearch_shared.wire.lab_key import LabKey

_COOKIE = "cuesearch-monitor"


class AccessTokens:
    """The secrets that admit a browser.

    The `lasting` one follows from the lab key, or without a key is new for each run. It is a hash, so whoever
    may watch cannot act as a booth.
    """

    def __init__(self, key: LabKey | None) -> None:
        secret = key.text if key else secrets.token_hex(16)
        self.reusable = hashlib.sha256(f"cuesearch monitor {secret}".encode()).hexdigest()[:32]
        self._single_use: list[str] = []

    def new_single_use(self) -> str:
        self._single_use.append(token := secrets.token_hex(16))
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
        self._app, self._tokens, self._hosts = app, tokens, {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._refusal(Request(scope)) or self._app
        await respond(scope, receive, send)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "").partition(":")[0].lower().removesuffix(".")
        if host not in self._hosts:
            return PlainTextResponse(
                f"This page is not served under the name {quoted(host)}. Use the address that cuesearch "
                "printed or, if that is the name of the service's computer, give it to `cuesearch serve` "
                "with --monitor-name.",
                400,
            )
        offered = request.query_params.get("token", ""), request.cookies.get(_cookie_name(request), "")
        if not any(map(self._tokens.admit, offered)):
            return PlainTextResponse(
                "This page needs its token. Open the whole address that cuesearch printed when it started.",
                403,
            )
        if request.method not in ("GET", "HEAD") and not _is_from_own_page(request):
            return PlainTextResponse("Only the monitor's own page may change anything.", 403)
        return None


def set_token_cookie(request: Request, response: Response, tokens: AccessTokens) -> None:
    """Have an admitted browser send the lasting token with its further requests."""
    secure = request.url.is_secure
    response.set_cookie(_cookie_name(request), tokens.reusable, httponly=True, samesite="lax", secure=secure)


def _cookie_name(request: Request) -> str:
    """Cookies do not keep ports apart, and one machine may run several monitors."""
    return f"{_COOKIE}-{request.scope['server'][1]}"


def _is_from_own_page(request: Request) -> bool:
    """Any site that is open in the same browser can post here, and one on another port even has the cookie.

    But a browser names that site in Origin, and sends no JSON for it without a consent that is never given.
    """
    headers = request.headers
    is_own = headers.get("origin") == f"{request.scope['scheme']}://{headers['host']}"
    return is_own and headers.get("content-type") == "application/json"
