"""What an agent may be told. Of a held case that is its refusal, and never its likeliest result."""

from typing import Any

from chargebook.book.money import to_decimal
from chargebook.book.results import HELD
from chargebook.reports.report import AMOUNTS, COUNTS

Members = dict[str, Any]
_FACTS = ("case", "merchant", "currency", "as_at", "respond_by", "status", "owner", "age_days")
_FINDINGS = ("verdict", "gap_amount", "credit_owed", "why")
_WORKING = (
    *("exceptions", "events", "decisions", "reversed", "lines", "posted_net", "other_gaps"),
    *("confidence", "warnings", "matcher_status", "rulebook"),
)


def _some(found: Members, *names: str) -> Members:
    return {name: found[name] for name in names if name in found}


def in_brief(found: Members) -> Members:
    """Of a result, or of a row of the queue."""
    if HELD not in (found["verdict"], found.get("overridden_from")):
        return _some(found, *_FACTS, *_FINDINGS, "overridden_from")
    return _some(found, *_FACTS, "verdict", "overridden_from", "refusals")


def in_full(result: Members) -> Members:
    """Anybody may have written a note to steer an agent, so only a refusal may quote from one."""
    own = result.get("break")
    found = in_brief(result) | {"break": own and in_brief(own)}
    if HELD in (result["verdict"], result.get("overridden_from")):
        return found
    claims = {
        name: [{k: v for k, v in each.items() if k != "note"} for each in result[name]]
        for name in ("rests_on", "disregarded")
    }
    return found | _some(result, *_WORKING) | claims


def totals(row: Members) -> Members:
    settled = (each for each in AMOUNTS if not each.startswith("held_"))
    amounts = {name: str(to_decimal(row[f"{name}_minor"], row["currency"])) for name in settled}
    return _some(row, "currency", *COUNTS) | amounts
