"""A diagnosis as the members of its JSON object, which every format is drawn from."""

from dataclasses import asdict
from typing import Any

import polars as pl

from chargebook.diagnosis import conclusion
from chargebook.diagnosis.cohort import Cohort, Rate
from chargebook.diagnosis.suspects import Suspect
from chargebook.diagnosis.tiers import Diagnosis
from chargebook.guard.limits import Policy


def members(found: Diagnosis, action: str | None, policy: Policy) -> dict[str, Any]:
    """A refused attribution is withheld, and is not passed on as a weaker one."""
    cohort, cause = found.cohort, found.cause
    start, end = map(str, cohort.window)
    return {
        "status": "VERIFIED" if cause else "REFUSED",
        "tier": found.tier,
        "cause": cause and {"dimension": cause.dimension, "value": cause.value},
        "failed_check": None if cause else found.failed["check"][0],
        "hypotheses": [{"statement": each, "test": test} for each, test in found.hypotheses],
        "statement": conclusion.statement(cause, conclusion.Figures.of(cause, cohort))
        if cause
        else found.failed["reason"][0],
        "rule": cause and cause.rule,
        "attribution": cause and _attribution(cause, cohort),
        "graph": [_edge(each) for each in found.edges if cause and cause.tier == 2],
        "window": {"from": start, "to": end} | _rate(cohort.now),
        "not_yet_posted": int(cohort.cases["is_awaited"].sum()),
        "before": _rate(cohort.before),
        "weeks": cohort.by_week().with_columns(pl.col("start").cast(pl.String)).to_dicts(),
        "data_gaps": list(map(asdict, found.gaps)),
        "refusals": pl.concat(found.refusals).drop("case_no").to_dicts(),
        "action": action and _action(action, policy, is_verified=bool(cause)),
    }


def _rate(rate: Rate) -> dict[str, Any]:
    return {"cases": rate.cases, "breaks": rate.breaks, "rate": round(rate.share, 4)}


def _edge(suspect: Suspect) -> dict[str, Any]:
    return {
        "dimension": suspect.dimension,
        "value": suspect.value,
        "extra_breaks": round(suspect.excess),
    }


def _attribution(cause: Suspect, cohort: Cohort) -> dict[str, Any]:
    figures = conclusion.Figures.of(cause, cohort)
    return _rate(cause.now) | {
        "rate_before": round(cause.before.share, 4),
        "rise": figures.rise,
        "explained": figures.explained,
        "interval": [figures.low, figures.high],
        "residual": figures.residual,
        "tried": cause.tried,
        "test": cause.test,
    }


def _action(name: str, policy: Policy, *, is_verified: bool) -> dict[str, str]:
    if is_verified and policy.allows(name):
        return {
            "name": name,
            "status": "AUTHORISED",
            "reason": "The cause is verified, and the policy allows it.",
        }
    reason = (
        "The policy does not allow it unsupervised." if is_verified else "No cause is verified."
    )
    return {"name": name, "status": "HELD", "reason": reason}
