"""Puts the screens and the API behind one gate."""

import secrets
from functools import partial
from pathlib import Path

from fastapi import Depends, FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.sessions import SessionMiddleware

import chargebook
from chargebook.book.errors import ChargebookError
from chargebook.book.results import HELD
from chargebook.desk import queue, state
from chargebook.desk.breaks import Filter
from chargebook.web import callers, errors
from chargebook.web.api import approvals as api_approvals
from chargebook.web.api import book, cases, common, tokens
from chargebook.web.api import evidence as api_evidence
from chargebook.web.gate import Gate
from chargebook.web.intake import webhooks
from chargebook.web.screens import (
    approvals,
    case,
    diagnosis,
    evaluation,
    evidence,
    importing,
    log,
    overview,
    period,
    review,
    signing_in,
)
from chargebook.web.screens import queue as queue_screen
from chargebook.web.site import Site

_MOST_BODY_BYTES = 2**20
_SCREENS = (overview, queue_screen, case, review, approvals, period, diagnosis, log, evaluation)


def build(site: Site) -> FastAPI:
    app = FastAPI(
        title="chargebook",
        version=chargebook.__version__,
        description="Amounts are decimal strings. A positive gap is in the merchant's favour.",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for kind in (ChargebookError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, errors.response)
    app.state.site, app.state.oidc = site, signing_in.client_of(site.options.provider)
    csrf, most = [Depends(callers.require_csrf_token)], site.options.most_upload_bytes
    include = partial(app.include_router, max_body_size=_MOST_BODY_BYTES)
    screens = partial(include, dependencies=csrf, include_in_schema=False)
    api = partial(include, dependencies=common.SIGNED_IN, responses=common.ERRORS)
    for module in (signing_in, importing, evidence, *_SCREENS):
        screens(module.router)
    for router in (tokens.signing_in, webhooks.router):
        api(router, dependencies=[])
    for module in (tokens, cases, api_approvals, book, api_evidence):
        api(module.router)
    for router in (importing.uploading, evidence.uploading):
        screens(router, max_body_size=most)
    for router in (book.uploading, api_evidence.uploading):
        api(router, max_body_size=most)
    app.get("/healthz", tags=["server"])(health)
    app.get("/metrics", include_in_schema=False)(metrics)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    # This cookie carries only a notice for the next page, and a single sign-on's state.
    app.add_middleware(
        SessionMiddleware,
        secret_key=secrets.token_hex(32),
        session_cookie=f"{site.cookie}_page",
        max_age=600,
        https_only=site.options.is_secure,
    )
    app.add_middleware(Gate, site=site)
    return app


async def health() -> dict[str, str]:
    """It answers only if the store can be read."""
    return {"status": "ok"}


def metrics(desk: callers.Reading, site: callers.Here) -> Response:
    own, found = site.metrics, state.of_the_log(desk, limit=0)
    own.breaks.set(queue.count(desk, Filter()))
    own.held.set(queue.count(desk, Filter(verdicts=[HELD])))
    own.events.set(found["size"])
    own.halted.set(bool(found["writes_stopped"]))
    return Response(generate_latest(own.registry), media_type=CONTENT_TYPE_LATEST)
