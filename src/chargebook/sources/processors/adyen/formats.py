"""Adyen's reports and webhooks, as two kinds of table."""

from chargebook.sources.layout import Layout, squeezed
from chargebook.sources.processors.documents import Json, Record, cell, in_major_units, member

MARKER = r'"eventCode"\s*:'
GET_DISPUTES = "Adyen's Dispute transaction details report, or its dispute webhooks"
GET_LEDGER = "Adyen's Settlement details report"
_ADD = "tick what it lacks under Settings > Report columns, and generate it again"
_DIGITS = {"CLP": 2, "ISK": 2, "CVE": 0, "IDR": 0}
"""Where Adyen's minor units differ from ISO 4217."""
_DISPUTE_WORDS = ("chargeback", "arbitration", "dispute", "issuer", "information", "fraud")

DISPUTES = Layout(
    "adyen disputes",
    "Adyen's dispute report",
    {
        "dispute": "Dispute PSP Reference",
        "type": "Record Type",
        "created": "Record Date",
        "payment": "Psp Reference",
        "amount": "Dispute Amount",
        "currency": "Dispute Currency",
        "merchant": "Merchant Account",
        "order": "Merchant Reference",
        "reason_code": "CB Reason Code",
        "due_by": "Dispute End Date",
        "rdr": "RDR",
        "is_defended": "Dispute Auto Defended|Auto Defense Dispute Auto Defended",
        "charged_at": "Payment Date",
        "charge_zone": "Payment Date TimeZone",
        "charge_amount": "Payment Amount",
        "charge_currency": "Payment Currency",
        "success": "",
    },
    required=("dispute", "type", "created", "payment", "amount", "currency"),
    marks=("Psp Reference|Dispute PSP Reference", "Dispute PSP Reference|Dispute Amount"),
    advice=_ADD,
    dates=("created", "due_by"),
    amounts={"amount": "currency"},
    references=("dispute", "payment"),
)
LEDGER = Layout(
    "adyen ledger",
    "Adyen's settlement details report",
    {
        "type": "Type",
        "created": "Creation Date",
        "payment": "Psp Reference",
        "currency": "Gross Currency",
        "debit": "Gross Debit (GC)",
        "credit": "Gross Credit (GC)",
        "merchant": "Merchant Account",
        "batch": "Batch Number",
        "id": "Modification Reference",
        "dispute": "Dispute Reference",
        "booked": "Booking Date|Booking Date (AMS)",
        "rate": "Exchange Rate",
        "net_currency": "Net Currency",
        "net_debit": "Net Debit (NC)",
        "net_credit": "Net Credit (NC)",
        "commission": "Commission (NC)",
        "markup": "Markup (NC)",
        "scheme_fee": "Scheme Fees (NC)",
        "interchange": "Interchange (NC)",
    },
    required=("type", "created", "payment", "currency", "debit", "credit"),
    marks=("Gross Debit (GC)|Gross Credit (GC)|Net Debit (NC)|Net Credit (NC)",),
    advice=_ADD,
    dates=("booked", "created"),
    amounts=dict.fromkeys(("debit", "credit"), "currency")
    | dict.fromkeys(
        ("net_debit", "net_credit", "commission", "markup", "scheme_fee", "interchange"),
        "net_currency",
    ),
    references=("payment", "dispute"),
)


def _wrong(title: str, *marks: str) -> Layout:
    wanted = (
        f"use {GET_LEDGER}, adding the columns Booking Date and Dispute Reference, "
        "with the Dispute transaction details report"
    )
    return Layout(LEDGER.name, title, marks=marks, advice=wanted, is_wrong=True)


LAYOUTS = (
    _wrong("Adyen's payment accounting report", "Record Type", "Main Amount|Payable (SC)"),
    _wrong("Adyen's aggregate settlement report", "Journal Type", "Num Txs|Batch Closed Date"),
    _wrong("Adyen's external settlement report", "Psp Reference", "Gross Debit", "Net Debit"),
    LEDGER,
    DISPUTES,
    _wrong("Adyen's received payments report", "Psp Reference", "Creation Date", "Amount", "Type"),
)
_OTHER = Layout(
    DISPUTES.name,
    "Adyen webhooks with no dispute among them",
    advice=f"use {GET_DISPUTES}",
    is_wrong=True,
)


def claim(value: Json) -> list[Record] | None:
    if not (code := cell(value, "eventCode")) or "pspReference" not in value:
        return None
    if not any(each in squeezed(code) for each in _DISPUTE_WORDS):
        return [(_OTHER, {})]
    more, currency = member(value, "additionalData"), cell(value, "amount", "currency")
    cells = {
        "dispute": cell(value, "pspReference"),
        "type": code,
        "created": cell(value, "eventDate"),
        "payment": cell(value, "originalReference"),
        "amount": in_major_units(cell(value, "amount", "value"), currency, _DIGITS),
        "currency": currency,
        "merchant": cell(value, "merchantAccountCode"),
        "order": cell(value, "merchantReference"),
        "reason_code": cell(more, "chargebackReasonCode"),
        "due_by": cell(more, "defensePeriodEndsAt"),
        "rdr": cell(more, "rapidDisputeResolution"),
        "is_defended": "true"
        if cell(more, "defendable") == "false"
        else cell(more, "autoDefended"),
        "success": cell(value, "success"),
    }
    return [(DISPUTES, cells)]
