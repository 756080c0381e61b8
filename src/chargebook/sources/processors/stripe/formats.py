"""Stripe's files and objects, as two kinds of table."""

from collections.abc import Iterator
from dataclasses import replace

from chargebook.sources.layout import Layout, squeezed
from chargebook.sources.processors.documents import (
    Json,
    Record,
    cell,
    from_unix,
    in_major_units,
    member,
    objects,
)

DIGITS = {"ISK": 2, "UGX": 2, "MGA": 0}
"""Where Stripe's minor units differ from ISO 4217."""
MARKER = r'"object"\s*:\s*"(?:dispute|balance_transaction|list|event|charge|payment_intent)"'
GET_DISPUTES = "Stripe's Disputes export, or the files of chargebook pull stripe"
GET_LEDGER = "Stripe's itemized Balance change from activity report, with the column source_id"

DISPUTES = Layout(
    "stripe disputes",
    "Stripe's Disputes export",
    {
        "dispute": "id|Dispute ID",
        "created": "Dispute Created (UTC)|Dispute Created|Created (UTC)|Created date (UTC)",
        "amount": "Dispute Amount",
        "currency": "Dispute Currency",
        "status": "Status|Dispute Status",
        "payment": "Charge ID",
        "order": "Payment Intent|PaymentIntent ID",
        "reason_code": "Reason|Dispute Reason",
        "due_by": "Due By (UTC)|Due By",
        "method": "Payment Method Type",
        "is_resolution": "Is Visa Rapid Dispute Resolution",
        "compliance": "Visa Compliance Status",
        "merchant": "Account ID",
        "charged_at": "Charge Created (UTC)",
        "charge_amount": "Charge Amount",
        "charge_currency": "Charge Currency",
        **dict.fromkeys(("case_type", "network", "seen", "event", "lists_rows"), ""),
    },
    required=("dispute", "created", "amount", "currency", "status"),
    marks=("Charge ID|Charge Created (UTC)", "Dispute Created (UTC)|Charge Amount|Due By (UTC)"),
    advice="export the disputes again with all columns",
    dates=("seen", "created", "due_by"),
    amounts={"amount": "currency"},
)
LEDGER = Layout(
    "stripe ledger",
    "Stripe's itemized balance report",
    {
        "id": "balance_transaction_id|id",
        "created": "created_utc|created|Created date (UTC)",
        "currency": "currency",
        "amount": "gross|Amount",
        "fee": "fee",
        "dispute": "source_id|Source",
        "category": "reporting_category|Type",
        "net": "net",
        "description": "description",
        "payment": "charge_id",
        "facing_amount": "customer_facing_amount",
        "facing_currency": "customer_facing_currency",
        "rate": "exchange_rate",
        **dict.fromkeys(("fee_currency", "tax", "listed_by"), ""),
    },
    required=("id", "created", "currency", "amount", "fee", "dispute", "category"),
    marks=("balance_transaction_id", "reporting_category|gross"),
    advice="download Balance change from activity again, itemized, adding source_id, charge_id, "
    "customer_facing_amount, customer_facing_currency and exchange_rate to its default columns",
    dates=("created",),
    amounts={
        "amount": "currency",
        "net": "currency",
        "fee": "fee_currency",
        "tax": "fee_currency",
        "facing_amount": "facing_currency",
    },
)


def _wrong(stands_for: Layout, title: str, *marks: str) -> Layout:
    wanted = f"use {GET_DISPUTES}, with {GET_LEDGER}"
    return Layout(stands_for.name, title, marks=marks, advice=wanted, is_wrong=True)


LAYOUTS = (
    _wrong(DISPUTES, "a warehouse copy of a Stripe table, in minor units", "_fivetran_synced"),
    DISPUTES,
    LEDGER,
    replace(
        LEDGER,
        title="Stripe's balance history",
        columns={name: "|".join(reversed(e.split("|"))) for name, e in LEDGER.columns.items()},
        marks=("id", "Type", "Net", "Available On (UTC)|Available On"),
        advice="export all activity again with all columns",
    ),
    _wrong(
        DISPUTES,
        "Stripe's Payments export, which has no dispute ids",
        "Amount Refunded|Disputed Amount",
        "Converted Amount|Captured|Dispute Date (UTC)|Dispute Evidence Due (UTC)",
    ),
    _wrong(LEDGER, "Stripe's Payouts export", "Arrival Date (UTC)"),
    _wrong(LEDGER, "a Stripe summary, not itemized", "reporting_category", "count"),
    _wrong(LEDGER, "Stripe's balance summary", "category", "net_amount", "currency", "description"),
)
PAGE = Layout("stripe page", "a page of Stripe's disputes", {"has_more": ""})
_OTHER = _wrong(DISPUTES, "Stripe data with no dispute or balance transaction in it")


def claim(value: Json) -> list[Record] | None:
    event = None
    if _kind(value) == "event":
        event, value = value, member(value, "data", "object")
    match _kind(value):
        case "dispute":
            return list(_dispute(value, event))
        case "balancetransaction":
            return [_transaction(value)]
        case "list" if not objects(value, "data") or _kind(objects(value, "data")[0]) == "dispute":
            return [(PAGE, {"has_more": cell(value, "has_more")})]
        case "charge" | "paymentintent":
            return [(_OTHER, {})]
    return None


def _kind(value: Json) -> str:
    return squeezed(cell(value, "object"))


def _dispute(value: Json, event: Json | None) -> Iterator[Record]:
    card, currency = member(value, "payment_method_details", "card"), cell(value, "currency")
    due_by = cell(value, "evidence_details", "due_by") or cell(value, "evidence_due_by")
    cells = {
        "dispute": cell(value, "id"),
        "created": from_unix(cell(value, "created")),
        "amount": in_major_units(cell(value, "amount"), currency, DIGITS),
        "currency": currency,
        "status": cell(value, "status"),
        "payment": _id(value, "charge"),
        "order": _id(value, "payment_intent"),
        "reason_code": cell(card, "network_reason_code") or cell(value, "reason"),
        # Zero means that no response is allowed.
        "due_by": None if due_by == "0" else from_unix(due_by),
        "method": cell(value, "payment_method_details", "type"),
        "compliance": "true" if _is_compliance(value) else None,
        "case_type": cell(card, "case_type"),
        "network": cell(card, "network"),
        "seen": from_unix(cell(event, "created")),
        "event": cell(event, "type"),
        "lists_rows": "true" if isinstance(value.get("balance_transactions"), list) else None,
    }
    yield DISPUTES, cells | _charge(member(value, "charge"))
    for each in objects(value, "balance_transactions"):
        yield _transaction(each, cells["dispute"])


def _charge(value: Json) -> dict[str, str | None]:
    """Only an expanded charge has these."""
    currency = cell(value, "currency")
    return {
        "charged_at": from_unix(cell(value, "created")),
        "charge_amount": in_major_units(cell(value, "amount"), currency, DIGITS),
        "charge_currency": currency,
    }


def _is_compliance(value: Json) -> bool:
    kinds = str(value.get("enhanced_eligibility_types"))
    return cell(value, "reason") == "noncompliant" or "_compliance" in kinds


def _transaction(value: Json, listed_by: str | None = None) -> Record:
    currency = cell(value, "currency")
    billed_in = {cell(each, "currency") for each in objects(value, "fee_details")} - {None}
    fee_currency = billed_in.pop() if len(billed_in) == 1 else currency
    taxes = (cell(e, "amount") for e in objects(value, "fee_details") if cell(e, "type") == "tax")
    return LEDGER, {
        "id": cell(value, "id"),
        "created": from_unix(cell(value, "created")),
        "currency": currency,
        "amount": in_major_units(cell(value, "amount"), currency, DIGITS),
        "net": in_major_units(cell(value, "net"), currency, DIGITS),
        "fee": in_major_units(cell(value, "fee"), fee_currency, DIGITS),
        "fee_currency": fee_currency,
        "tax": in_major_units(next(taxes, None), fee_currency, DIGITS),
        "dispute": _id(value, "source"),
        "category": cell(value, "reporting_category") or cell(value, "type"),
        "description": cell(value, "description"),
        "rate": cell(value, "exchange_rate"),
        "listed_by": listed_by,
    }


def _id(value: Json, name: str) -> str | None:
    """A reference may have been expanded into its whole object."""
    return cell(value, name) or cell(value, name, "id")
