"""Signing in with a password or through an identity provider, and out."""

import logging
import secrets
from typing import Annotated, Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, Form, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from chargebook.book.errors import NotAllowedError, NotFoundError
from chargebook.desk import people
from chargebook.web import callers
from chargebook.web.asked import Password, Word
from chargebook.web.options import Provider
from chargebook.web.rendering import page, redirect

router = APIRouter()
_Back = Annotated[str, Query(alias="next", max_length=2000)]
_FAILURES = (AuthlibBaseError, httpx2.HTTPError, ValueError, KeyError, RuntimeError)
_log = logging.getLogger(__name__)


def client_of(provider: Provider | None) -> Any:
    return provider and OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256"},
    )


@router.get("/sign-in")
def show(request: Request, site: callers.Here, back: _Back = "/") -> Response:
    if request.state.caller:
        return redirect(request, back)
    return page(request, "sign_in", back=back, has_provider=bool(site.options.provider))


@router.post("/sign-in")
def sign_in(
    request: Request,
    site: callers.Here,
    name: Annotated[Word, Form()],
    password: Annotated[Password, Form()],
    back: _Back = "/",
) -> Response:
    with site.attempts.one(name, callers.address(request)):
        request.state.cookie = people.sign_in(site.store, name, password)
    return redirect(request, back)


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    people.revoke(request.state.desk)
    request.state.cookie = secrets.token_urlsafe(32)
    return redirect(request, "/sign-in", "You are signed out.")


@router.get("/oidc/start")
async def start(request: Request, site: callers.Here, back: _Back = "/") -> Any:
    client, request.session["back"] = _client(request), back[:500]
    origin = site.options.url or str(request.base_url).rstrip("/")
    try:
        return await client.authorize_redirect(request, f"{origin}/oidc/callback")
    except _FAILURES as error:
        raise _failed() from error


@router.get("/oidc/callback")
async def finish(request: Request, site: callers.Here) -> Response:
    """Authlib checks the state, and the ID token's signature, issuer, audience, nonce and age."""
    client, claim = _client(request), site.options.provider.claim if site.options.provider else ""
    try:
        said = (await client.authorize_access_token(request))["userinfo"]
    except _FAILURES as error:
        raise _failed() from error
    if not said.get(claim) or (
        claim == "email" and said.get("email_verified") not in (True, "true")
    ):
        raise NotAllowedError(f"The identity provider gave no verified {claim} for you.")
    name = str(said[claim])
    request.state.cookie = await run_in_threadpool(people.sign_in_vouched, site.store, name)
    return redirect(request, request.session.pop("back", "/"))


def _client(request: Request) -> Any:
    if not request.app.state.oidc:
        raise NotFoundError("This server has no single sign-on.")
    return request.app.state.oidc


def _failed() -> NotAllowedError:
    _log.warning("single sign-on failed", exc_info=True)
    return NotAllowedError("Single sign-on did not finish. Go back to sign in, and try again.")
