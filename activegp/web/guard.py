"""Letting in only the user's own browser, and only from the page itself."""

import re
import secrets
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port will do, so that the page can be reached through an SSH tunnel.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_PUBLIC = "/static/"  # the page's own code, which holds nothing of the user's
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Checks Host against DNS rebinding, Origin against other sites, and a token against others.

    A browser is started with the `ticket` instead, since others can read its command line. That is
    exchanged for the token once.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.token, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._intercept(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        host, query = request.headers.get("host", ""), request.query_params
        if not _LOOPBACK.fullmatch(host):
            return _refusal(request, "Open this page at 127.0.0.1.")
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return _refusal(request, "Other sites may not use this page.")
        if _same(query.get("ticket", ""), self.ticket):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/?token={self.token}")
        token = request.headers.get("x-token") or query.get("token", "")
        if request.scope["path"].startswith(_PUBLIC) or _same(token, self.token):
            return None
        return _refusal(request, "Open the address that `activegp label` printed last.")


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(request: Request, reason: str) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": reason}, HTTPStatus.FORBIDDEN)
    return PlainTextResponse(reason, HTTPStatus.FORBIDDEN)
