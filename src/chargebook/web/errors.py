"""Every error's status, and its form for a program or a person."""

from dataclasses import asdict
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from chargebook.book import errors
from chargebook.desk.remote import UnseenChangeError
from chargebook.sources.text import legible
from chargebook.web import callers, rendering
from chargebook.web.attempts import TooManyAttemptsError

_STATUSES = {
    errors.NotSignedInError: 401,
    errors.NotAllowedError: 403,
    errors.NotFoundError: 404,
    UnseenChangeError: 412,
    errors.StaleError: 409,
    TooManyAttemptsError: 429,
    errors.StoreError: 503,
    errors.ModelUnavailableError: 503,
    errors.ChargebookError: 422,
}
MOST_PROBLEMS = 200


def response(request: Request, error: Exception) -> Response:
    status, detail = _explained(request, error)
    problems = error.problems if isinstance(error, errors.InputError) else ()
    headers = dict(getattr(error, "headers", None) or {})
    if isinstance(error, TooManyAttemptsError):
        headers["Retry-After"] = str(error.seconds)
    shown = {"status": status, "title": HTTPStatus(status).phrase, "detail": legible(detail)}
    shown["problems"] = list(map(asdict, problems[:MOST_PROBLEMS]))
    if callers.is_program(request):
        headers |= {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        return JSONResponse(shown, status, headers)
    if status == 401 and request.scope["path"] != "/sign-in":
        if rendering.is_htmx(request):
            shown["detail"] = (
                "You are no longer signed in. Copy what you typed, and reload the page."
            )
            return rendering.page(request, "alert", status, headers, error=shown)
        is_page = request.method == "GET"
        wanted = request.scope["raw_path"] + b"?" + request.scope["query_string"]
        back = "?" + urlencode({"next": wanted.removesuffix(b"?")}) if is_page else ""
        return rendering.redirect(request, f"/sign-in{back}")
    if rendering.is_htmx(request):
        return rendering.page(request, "alert", status, headers, error=shown)
    return rendering.page(request, "error", status, headers, error=shown)


def _explained(request: Request, error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        faults = (
            f"{'.'.join(map(str, e['loc'][1:] or e['loc']))}: {e['msg']}" for e in error.errors()
        )
        return 422, "; ".join(faults)[:1000]
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, errors.InputError):
        more = len(error.problems) - 1
        return 422, f"{error.problems[0]}" + f", and {more:,} more" * bool(more)
    for kind, status in _STATUSES.items():
        # It names the database, which is no stranger's business.
        if kind is errors.StoreError and isinstance(error, kind) and not request.state.caller:
            return status, "The store cannot be reached or written."
        if isinstance(error, kind):
            return status, str(error)
    return 500, "Something went wrong in chargebook. The server's log says where."
