"""Stripe's and Adyen's webhooks. Each is acknowledged only once it is in the store."""

import base64
import hmac
import io
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Request
from fastapi.responses import PlainTextResponse

from chargebook.desk.access import Desk
from chargebook.rulebook.model import load_rulebook
from chargebook.sources.processors.adyen import formats as adyen_formats
from chargebook.sources.processors.documents import Json, cell, member, objects
from chargebook.store.contents import digest
from chargebook.web.callers import Here
from chargebook.web.site import Site

router = APIRouter(prefix="/api/v1/webhooks", tags=["webhooks"])

_TOLERANCE_SECONDS = 300
_ADYEN_SIGNS = (
    *(("pspReference",), ("originalReference",), ("merchantAccountCode",), ("merchantReference",)),
    *(("amount", "value"), ("amount", "currency"), ("eventCode",), ("success",)),
)
_ADYEN_KEPT = {*(path[0] for path in _ADYEN_SIGNS), "eventDate", "additionalData"}


async def _body(request: Request) -> bytes:
    return await request.body()


_Body = Annotated[bytes, Depends(_body)]


@router.post("/stripe")
def receive_stripe(
    site: Here, body: _Body, stripe_signature: Annotated[str, Header()] = ""
) -> dict[str, str]:
    """`charge.dispute.*` events are imported. Others are passed over."""
    parts = [each.strip().partition("=")[::2] for each in stripe_signature.split(",")]
    sent_at = dict(parts).get("t", "")
    good = [
        hmac.new(each.encode(), sent_at.encode() + b"." + body, "sha256").hexdigest()
        for each in site.options.stripe_secrets
    ]
    _require_signed([value for name, value in parts if name == "v1"], good)
    if not sent_at.isdecimal() or abs(time.time() - int(sent_at)) > _TOLERANCE_SECONDS:
        raise HTTPException(400, "The signature is over five minutes old.")
    event = _parsed(body)
    if not (cell(event, "type") or "").startswith("charge.dispute."):
        return {"status": "ignored"}
    # This count goes down from one delivery to the next.
    event.pop("pending_webhooks", None)
    is_repeat = _import(site, "stripe", event)
    return {"status": "repeated" if is_repeat else "imported"}


@router.post("/adyen", response_class=PlainTextResponse)
def receive_adyen(site: Here, body: _Body) -> str:
    """Standard webhooks, as JSON. Unless every item is signed, none is imported."""
    items = [
        member(each, "NotificationRequestItem")
        for each in objects(_parsed(body), "notificationItems")
    ]
    for item in items or [None]:
        signed = ":".join(_as_signed(member(item, *path)) for path in _ADYEN_SIGNS)
        good = [
            base64.b64encode(hmac.digest(key, signed.encode(errors="replace"), "sha256")).decode()
            for key in site.options.adyen_keys
        ]
        _require_signed([cell(item, "additionalData", "hmacSignature") or ""], good)
    # The signature covers only some members, so no other may reach the readers.
    kept = [{name: each[name] for name in _ADYEN_KEPT if name in each} for each in items]
    for item in kept:
        if any(not layout.is_wrong for layout, _ in adyen_formats.claim(item) or ()):
            _import(site, "adyen", item)
    return "[accepted]"


def _as_signed(value: Any) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _require_signed(given: Sequence[str], good: Sequence[str]) -> None:
    if not good:
        raise HTTPException(404, "This server has no secret for these webhooks.")
    if not any(hmac.compare_digest(a.encode(), b.encode()) for a in given for b in good):
        raise HTTPException(400, "The signature is missing or wrong.")


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body, parse_float=str, parse_int=str, parse_constant=str)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, "The body is not JSON.") from error


def _import(site: Site, processor: str, event: Json) -> bool:
    """True for a repeat. The readers order a dispute's events by their own times."""
    content, rulebook = json.dumps(event, sort_keys=True).encode(), site.options.settings.rulebook
    if rulebook and load_rulebook(rulebook).source != processor:
        rulebook = None
    with site.uploads.passing() as upload:
        upload.add(f"{processor} webhook {digest(content)[:12]}.json", io.BytesIO(content))
        upload.settings = replace(upload.settings, as_at=None, rulebook=rulebook, mapping=None)
        upload.holds_bad_rows = True
        return not upload.import_into(Desk(site.store, is_webhook=True)).summary["files"]
