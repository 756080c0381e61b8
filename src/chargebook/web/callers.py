"""What a route asks for: its site, and the caller's desk with a permission."""

import hmac
from typing import Annotated, Any

from fastapi import Depends, Request

from chargebook.book.errors import NotAllowedError
from chargebook.desk.access import Desk, Permission, digest_of
from chargebook.desk.people import SESSION
from chargebook.web.site import Site


def site_of(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


def is_program(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/metrics", "/healthz", "/openapi")))


def address(request: Request) -> str:
    return request.client.host if request.client else ""


def cookie_line(request: Request) -> str:
    life = f"Max-Age={int(SESSION.total_seconds())}"
    line = (
        f"{site_of(request).cookie}={request.state.cookie}; {life}; Path=/; HttpOnly; SameSite=Lax"
    )
    return line + "; Secure" * site_of(request).options.is_secure


def csrf_token(request: Request) -> str:
    return digest_of(f"csrf {request.state.cookie}")


async def require_csrf_token(request: Request) -> None:
    if request.method != "GET":
        given = request.headers.get("x-csrf-token") or str((await request.form()).get("csrf"))
        if not hmac.compare_digest(digest_of(given), digest_of(csrf_token(request))):
            raise NotAllowedError("This page is out of date. Reload it, and try again.")


def _with(permission: Permission, *instead: Permission) -> Any:
    """The use case checks again, in its own transaction. This refuses before any work is done."""

    def desk(request: Request) -> Desk:
        own: Desk = request.state.desk
        if request.state.caller.permissions.isdisjoint((permission, *instead)):
            with own.reading(permission):
                pass
        return own

    return Depends(desk)


Here = Annotated[Site, Depends(site_of)]
Reading = Annotated[Desk, _with(Permission.READ)]
Importing = Annotated[Desk, _with(Permission.IMPORT)]
Working = Annotated[Desk, _with(Permission.WORK)]
Proposing = Annotated[Desk, _with(Permission.PROPOSE)]
Approving = Annotated[Desk, _with(Permission.APPROVE)]
Deciding = Annotated[Desk, _with(Permission.APPROVE, Permission.PROPOSE)]
Exporting = Annotated[Desk, _with(Permission.EXPORT)]
Administering = Annotated[Desk, _with(Permission.ADMIN)]
