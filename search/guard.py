"""What a request must satisfy before the service looks at it."""

import ipaddress
import secrets
from urllib.parse import unquote

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

MOST_BYTES = 256 << 10
_OPEN = ("/", "/page.js", "/page.css", "/health")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        fault = self._fault(Request(scope)) if scope["type"] == "http" else None
        await (JSONResponse({"detail": fault[1]}, fault[0]) if fault else self.app)(scope, receive, send)

    def _fault(self, request: Request) -> tuple[int, str] | None:
        headers, path = request.headers, request.scope["path"]
        # Another site's page must not reach a service without a token, neither by its own name nor by ours.
        if not self.token and not is_loopback(request.url.hostname or ""):
            return 403, "Without a token, the service answers only to a loopback address."
        if path not in _OPEN and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            return 403, "Requests from other sites are refused."
        # Pictures and players cannot send a header, so the page also keeps the token in a cookie.
        cookie = unquote(request.cookies.get("clipglot_token", "")) if request.method == "GET" else ""
        given = headers.get("authorization", "").removeprefix("Bearer ") or cookie
        if (
            self.token
            and path not in _OPEN
            and not secrets.compare_digest(given.encode(), self.token.encode())
        ):
            return 401, "Send the token as 'Authorization: Bearer TOKEN'."
        if "transfer-encoding" in headers:
            return 411, "Send a Content-Length."
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            return 413, f"A body may have at most {MOST_BYTES} bytes."
        return None
