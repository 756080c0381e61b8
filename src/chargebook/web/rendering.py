"""Templates, and the few kinds of answer that a screen gives."""

import re
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, BinaryIO
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse, StreamingResponse
from starlette.background import BackgroundTask

from chargebook.book.results import TONES
from chargebook.reports import evidence, html, plain
from chargebook.web import callers

_MOST_NOTICE_CHARACTERS = 300


def case_path(name: str) -> str:
    return f"/cases/{quote(name, safe='')}"


def link(path: str, given: Mapping[str, Any] | None = None, /, **more: Any) -> str:
    """What is empty is left out."""
    values = {k: v for k, v in {**(given or {}), **more}.items() if v not in (None, "", [])}
    return path + "?" * bool(values) + urlencode(values, doseq=True)


def _inert(value: object) -> str:
    """A line break is kept, for notes and comments."""
    return "\n".join(map(plain.inert, str("" if value is None else value).split("\n")))


_TEMPLATES = html.templates(Path(__file__).with_name("templates"), _inert)
_TEMPLATES.globals |= {"link": link, "case_path": case_path, "tones": TONES | evidence.TONES}
_TEMPLATES.filters |= {
    "number": "{:,}".format,
    "percent": lambda share: "<0.1%" if 0 < share < 0.001 else f"{share:.1%}",
    "flagless": partial(re.sub, r"pass --(date|decimal)-(order|mark).*", r"choose the \1 \2"),
    "file_name": lambda path: PureWindowsPath(path or "").name,
    "words": lambda name: str(name).replace("_", " ").capitalize(),
    "moment": lambda at: str(at)[:16].replace("T", " "),
}


def is_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def page(
    request: Request,
    name: str,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    /,
    **values: Any,
) -> Response:
    caller, site = request.state.caller, callers.site_of(request)
    session = request.scope.get("session", {})
    text = _TEMPLATES.get_template(f"{name}.html").render(
        values,
        me=caller,
        may=caller.permissions if caller else (),
        is_demo=site.is_demo,
        is_temporary=site.is_temporary,
        csrf=callers.csrf_token(request),
        path=request.scope["path"],
        notice=session.pop("notice") if "notice" in session and not is_htmx(request) else None,
    )
    return HTMLResponse(text, status, headers)


def redirect(request: Request, to: str, notice: str | None = None) -> Response:
    """Only to this site, whatever `to` says."""
    if not to.startswith("/") or to[1:2] in ("/", "\\") or not to.isprintable():
        to = "/"
    to = quote(to, safe="/%?&=+:@,#")
    if notice:
        request.session["notice"] = notice[:_MOST_NOTICE_CHARACTERS]
    if is_htmx(request):
        return Response(status_code=204, headers={"HX-Redirect": to})
    return RedirectResponse(to, 303)


def download(name: str, write: Callable[[BinaryIO], object]) -> Response:
    """It is written whole before any is sent, so that a failure is an error and not half a file."""
    file: Any = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return StreamingResponse(
        iter(lambda: file.read(2**20), b""),
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
        media_type="text/csv" if name.endswith(".csv") else "application/octet-stream",
        background=BackgroundTask(file.close),
    )
