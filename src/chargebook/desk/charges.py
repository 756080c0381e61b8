"""The charge that a case disputes, as its records give it."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from chargebook.book.errors import ChargebookError
from chargebook.desk import typed
from chargebook.desk.cases import dossiers as stored
from chargebook.evidence import shapes
from chargebook.evidence.describing import caution
from chargebook.evidence.trust import charge_of, in_utc
from chargebook.evidence.verdict import Caution, Verdict
from chargebook.sources.layout import squeezed
from chargebook.store import standing
from chargebook.store.work import Work

_TITLES = {
    "amount": ("chargeamount", "paymentamount", "transactionamount"),
    "currency": ("chargecurrency", "paymentcurrency", "transactioncurrency"),
    "authorized_at": ("authorizedat", "authorisedat", "chargeauthorizedat", "chargedat"),
    "merchant_order_id": ("merchantorderid",),
    "checkout_ref": ("checkoutref",),
    "reference": ("orderid", "orderreference"),
}
_ZONES = {"GMT": "Z", "CET": "+01:00", "CEST": "+02:00"}
"""Other abbreviations have more than one meaning."""


def of_a_case(
    work: Work, case: standing.Case, stated: Mapping[str, str | None]
) -> tuple[shapes.Charge, dict[str, str]]:
    """With where each member came from. A person fills gaps, and cannot overrule a record."""
    row = stored.read(work, [case])["cases"].row(0, named=True)
    recorded, assumed = _recorded(work, row)
    given = {name: value.strip() for name, value in stated.items() if value and value.strip()}
    time = recorded.get("authorized_at", "")
    stated_time = in_utc(given["authorized_at"]) if "authorized_at" in given else ""
    if _is_to_the_minute(time) and stated_time[:16] == time[:16]:
        del recorded["authorized_at"]
    values = assumed | given | recorded
    if "authorized_at" not in values:
        raise ChargebookError(
            f"The records of {case['name']} do not say when its charge was authorised. "
            "Give that time, with its zone."
        )
    charge, as_given = charge_of(values), charge_of(values | given)
    for name, value in charge.items():
        if value != as_given.get(name):
            raise ChargebookError(f"The records give the charge's {name} as {value}; leave it out.")
    origins = (("assumed", assumed), ("stated", given), ("records", recorded))
    return charge, {name: origin for origin, each in origins for name in each}


def _is_to_the_minute(time: str) -> bool:
    """Stripe's exports have no seconds."""
    return time.endswith(":00Z")


def doubts(found: Verdict, origins: Mapping[str, str]) -> Iterator[Caution]:
    """Where the verdict turns on what the records do not quite say."""
    compared = {
        "amount_minor": "amount",
        "currency": "currency",
        "merchant_order_id": "merchant_order_id",
    }
    for name, match in compared.items():
        if origins.get(name) == "assumed" and (found.matches or {}).get(match) is False:
            yield caution("charge-assumed", what=match.replace("_", " "))
    time = found.charge.authorized_at if found.charge else ""
    is_rough = origins["authorized_at"] == "records" and _is_to_the_minute(time)
    if is_rough and (found.witness_received_at or "")[:16] == time[:16]:
        yield caution("charge-time-to-the-minute")


def _recorded(work: Work, row: dict[str, Any]) -> tuple[dict[str, str], dict[str, str]]:
    """What they say, and what they only suggest."""
    written = json.loads(work.vault.text(row["attributes"]) or "{}")
    attributes = {squeezed(name): value for name, value in written.items() if value}
    cells = {k: next(filter(None, map(attributes.get, v)), None) for k, v in _TITLES.items()}
    found = {name: cells[name] for name in ("currency", *shapes.REFS)}
    found["id"] = work.vault.shown(row["payment"])
    with suppress(ChargebookError):
        code = typed.currency(cells["currency"] or row["currency"])
        found["amount_minor"] = cells["amount"] and str(typed.minor(cells["amount"], code))
    with suppress(ChargebookError):
        zoned = re.sub("[A-Z]+$", lambda e: _ZONES.get(e[0], e[0]), cells["authorized_at"] or "")
        found["authorized_at"] = in_utc(zoned)
    disputed = row["disputed_amount_minor"]
    assumed = {
        "id": row["case"],
        "currency": row["currency"],
        "amount_minor": disputed and str(disputed),
        # Stripe's is the id of its own PaymentIntent.
        "merchant_order_id": None if row["origin"] == "stripe" else cells["reference"],
    }
    return {k: v for k, v in found.items() if v}, {k: v for k, v in assumed.items() if v}
