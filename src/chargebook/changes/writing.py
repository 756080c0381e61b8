"""What was found, as members of JSON and as Markdown."""

import re
from typing import Any

from chargebook.changes.checking import Checked
from chargebook.changes.duel import Counterexample
from chargebook.changes.folder import DIFF, SUBJECTS, Folder, digest
from chargebook.changes.replaying import KEY
from chargebook.reports.plain import inert

STANDING = {True: "admitted", False: "excluded"}
_STATES = {True: "met", False: "BREACHED", None: "MISSING"}


def findings(checked: Checked) -> dict[str, Any]:
    values = {name: str(value) for name, value in checked.metrics.items()}
    return {
        "subject": checked.kind,
        "thresholds": [
            {
                "threshold": str(e),
                "value": values.get(e.metric),
                "state": _STATES[e.holds(checked.metrics)],
            }
            for e in checked.terms.thresholds
        ],
        "evidence": [each.model_dump() for each in checked.evidence],
        "counterexample": checked.counterexample and checked.counterexample.model_dump(),
        "impact": checked.impact,
    }


def _text(value: object) -> str:
    """One line, in which nothing is a tag, a link or an image."""
    return re.sub(r"<(?=[A-Za-z/!?])|\[|`|\\", lambda found: "\\" + found[0], inert(value))


def duel(found: Counterexample) -> str:
    lines = ["# Counterexample", "", f"{_text(found.case)}: {_text(found.reason)}", ""]
    lines += (f"- {_text(each)}" for each in found.rows)
    if found.before:
        lines += ["", f"Before: {_text(found.before)}", "", f"After: {_text(found.after)}"]
    return "\n".join(lines) + "\n"


def judgment(found: dict[str, Any], folder: Folder) -> str:
    """It names the diff, and what that applies to, by their hashes."""
    names = ("verdict", "reason", "evidence_ref", "next_step", "round", "rounds_conducted", "at")
    head = {
        name: found[name]
        for name in (*names, "requirement", "prompted_by", "precedent", "replayed")
    }
    head["diff"] = f"{DIFF}, sha256:{found['diff']}"
    for name in filter(folder.has, (*SUBJECTS, KEY)):
        head[name] = f"sha256:{digest(folder.text(name))}"
    sections = {
        "Thresholds": [
            f"{e['threshold']}: {e['state']}, at {e['value']}" for e in found["thresholds"]
        ],
        "Evidence": [
            f"{e['file']} ({e['kind']}): {STANDING[e['admitted']]}; {e['detail']}"
            for e in found["evidence"]
        ],
        "Votes": [
            f"{e['role']} ({e['by']}): {e['vote'] or 'none'}. {e['reason']} See {e['evidence_ref']}"
            for e in found["votes"]
        ],
    }
    lines = ["# Judgment", "", *(f"- {k}: {_text(v)}" for k, v in head.items() if v is not None)]
    for title, items in sections.items():
        lines += ["", f"## {title}", "", *(f"- {_text(each)}" for each in items)] * bool(items)
    if case := found["counterexample"]:
        lines += ["", "#" + duel(Counterexample(**case)).rstrip()]
    return "\n".join(lines) + "\n"
