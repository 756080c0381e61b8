"""What every request passes before its body is read: where it comes from, and who sent it."""

import logging
import secrets
import time
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from chargebook.book.addresses import is_loopback
from chargebook.book.errors import ChargebookError, NotAllowedError, NotSignedInError
from chargebook.desk import access
from chargebook.desk.access import Desk
from chargebook.web import callers, errors
from chargebook.web.site import Site

OPEN_TO_ALL = (
    *("/healthz", "/openapi.json", "/sign-in", "/oidc/start", "/oidc/callback"),
    *("/api/v1/tokens", "/api/v1/webhooks/stripe", "/api/v1/webhooks/adyen"),
)
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
_SIGNS_OF_A_PROXY = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_log = logging.getLogger(__name__)


class Gate:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, site, began, status = Request(scope), self._site, time.perf_counter(), 0
        is_static = scope["path"].startswith("/static/")
        # One who is not signed in has a cookie too, for their forms' CSRF token.
        sent = request.cookies.get(site.cookie)
        request.state.cookie, request.state.caller = sent or secrets.token_urlsafe(32), None

        async def relay(message: Message) -> None:
            """The framework refuses a large body in plain text, which is not an error's form."""
            if message.get("status") == 413:
                too_large = HTTPException(413, "That is too large for this server.")
                await errors.response(request, too_large)(scope, receive, answer)
            elif status != 413:
                await answer(message)

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers.update(
                    _HEADERS | {"cache-control": "no-cache" if is_static else "no-store"}
                )
                if site.options.is_secure:
                    headers["strict-transport-security"] = "max-age=31536000"
                if request.state.cookie != sent and not (is_static or callers.is_program(request)):
                    headers.append("set-cookie", callers.cookie_line(request))
            await send(message)

        try:
            if not is_static:
                await run_in_threadpool(_admit, request, site)
            await self._app(scope, receive, relay)
        except Exception as error:
            if status != 413 and not isinstance(error, ChargebookError | HTTPException):
                _log.exception("a request failed")
            if not status:
                await errors.response(request, error)(scope, receive, answer)
        route = "/static" if is_static else getattr(scope.get("route"), "path", "none")
        account = request.state.caller and request.state.caller.id
        site.metrics.answered(request.method, route, status, time.perf_counter() - began, account)


def _admit(request: Request, site: Site) -> None:
    headers, path = request.headers, request.scope["path"]
    # A program shows its token, and a browser its cookie. Neither will do for the other.
    scheme, _, bearer = headers.get("authorization", "").partition(" ")
    bearer = bearer if scheme.lower() == "bearer" else ""
    desk = Desk(site.store, bearer if callers.is_program(request) else request.state.cookie)
    caller, host = access.caller(desk), headers.get("host", "")
    if caller and not caller.id:
        _require_loopback(request, host)
    origins = (site.options.url, f"http://{host}", f"https://{host}")
    is_safe = request.method in ("GET", "HEAD")
    if headers.get("origin", origins[1]) not in origins or not (
        is_safe or headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    ):
        raise NotAllowedError("This request comes from another site.")
    request.state.caller, request.state.desk = caller, desk
    if not caller and path not in OPEN_TO_ALL:
        raise NotSignedInError("Send a good token, as `Authorization: Bearer TOKEN`.")
    if "\0" in path or b"%00" in request.scope["query_string"]:
        raise HTTPException(400, "The address has a null character.")


def _require_loopback(request: Request, host: str) -> None:
    try:
        name = urlsplit(f"//{host}").hostname
    except ValueError:
        name = None
    is_forwarded = any(each in request.headers for each in _SIGNS_OF_A_PROXY)
    if is_forwarded or not (is_loopback(name) and is_loopback(callers.address(request))):
        raise NotAllowedError(
            "A store with no accounts is served only to this machine, as localhost or 127.0.0.1."
        )
