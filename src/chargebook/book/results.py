"""The words and members of a result."""

import polars as pl

from chargebook.book.refusals import REFUSAL

DUPLICATE = "DUPLICATE"
UNSUPPORTED = "UNSUPPORTED"
UNEARNED_FEE = "UNEARNED-FEE"
WRONG_AMOUNT = "WRONG-AMOUNT"
MISSING_CREDIT = "MISSING-CREDIT"
EXCEPTIONS = (DUPLICATE, UNSUPPORTED, UNEARNED_FEE, WRONG_AMOUNT, MISSING_CREDIT)
MISSING_DEBIT = "MISSING-DEBIT"
"""Raised only where a rulebook asks for it."""
RANKED = (*EXCEPTIONS, MISSING_DEBIT)
"""In order of precedence: a case's verdict is the first that it raises."""
RECONCILED = "RECONCILED"
HELD = "HELD"

# A line's flag is an exception, or one of these.
SUPPORTED = "SUPPORTED"
UNPOSTED = "UNPOSTED"
REVERSED = "REVERSED"
REVERSAL = "REVERSAL"
TOLERATED = "TOLERATED"
AWAITED = "AWAITED"
SHOWN = "SHOWN"
OUT_OF_MATCH = (REVERSED, REVERSAL, SHOWN, AWAITED)
FLAGS = (*RANKED, SUPPORTED, UNPOSTED, TOLERATED, *OUT_OF_MATCH)
"""A line's `flag_no` is its flag's place here, so that of an exception is also its rank."""

TONES = {
    **dict.fromkeys((RECONCILED, SUPPORTED, TOLERATED), "good"),
    **dict.fromkeys((HELD, UNPOSTED), "held"),
    **dict.fromkeys(OUT_OF_MATCH, "quiet"),
}
"""How reports colour a verdict or a flag. Any other is "bad"."""

REPORT_SHEETS = ("Summary", "Cases", "Lines", "Notes", "Problems", "Orphans")
"""A workbook report's sheets. One saved among the inputs is known by them, and not read back."""
LEFT_OUT = "Dated after the as-at date, and left out"
STALE = "Statuses and notices are as exported"
"""How the two warnings about a case's as-at date start."""
DATE_CHECK = "The date check"
"""How the date check's reason for review starts."""


NOT_IN_BOOKS = "posted, and not in the general ledger"
NOT_POSTED = "in the general ledger, and not posted"


def _texts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


LINE = pl.Struct(
    _texts("posting", "type", "expected", "posted", "flag", "gap", "currency", "amount")
    | {"date": pl.Date()}
    | _texts("earned_by", "rule", "other_amount", "other_currency")
)
_STATEMENT = _texts("note", "subject", "effect") | {"effective": pl.Date()} | _texts("desk", "rule")
RESTS_ON = pl.Struct(
    _STATEMENT | {"confidence": pl.Float64()} | _texts("verdict_without", "gap_without")
)
DISREGARDED = pl.Struct(_STATEMENT | _texts("reason"))
OTHER_GAP = pl.Struct(_texts("currency", "gap_amount") | {"gap_minor": pl.Int64()})
STEP = pl.Struct(
    {"date": pl.Date()} | _texts("kind", "id", "what", "state") | {"in_force": pl.Boolean()}
)

DIFFERENCES = pl.Schema(
    _texts("difference", "case")
    | {"date": pl.Date()}
    | _texts("amount", "currency", "posting", "type", "account", "entry", "source")
    | {"row": pl.UInt32(), "remark": pl.String()}
)
"""Between the postings and the merchant's general ledger. Money received is positive."""

RESULTS = pl.Schema(
    _texts("case", "file", "merchant", "currency")
    | {"as_at": pl.Date(), "exported_on": pl.Date()}
    | dict.fromkeys(("events", "decisions", "reversed"), pl.List(pl.String))
    | _texts("gap_amount", "credit_owed", "posted_net")
    | {"exceptions": pl.List(pl.String)}
    | _texts("verdict", "candidate")
    | {"lines": pl.List(LINE), "why": pl.String(), "confidence": pl.Float64()}
    | {"rests_on": pl.List(RESTS_ON), "disregarded": pl.List(DISREGARDED)}
    | dict.fromkeys(("review", "warnings"), pl.List(pl.String))
    | dict.fromkeys(("gap_minor", "credit_owed_minor", "posted_net_minor"), pl.Int64())
    | {"unposted_minor": pl.Int64(), "other_gaps": pl.List(OTHER_GAP)}
    | _texts("matcher_status", "rulebook", "payment", "reason_code", "reason")
    | {"respond_by": pl.Date(), "days_left": pl.Int32(), "refusals": pl.List(REFUSAL)}
)
