"""A verdict as flat keys, for a dispute platform. Null means unknown, and never true."""

from typing import Any

from chargebook.evidence.primitives import canonical
from chargebook.evidence.shapes import REFS
from chargebook.evidence.verdict import Verdict

_STATES = {
    "log": "B-LOG",
    "key": "B-KEY",
    "witness": "B-WIT",
    "instruction": "B-INS",
    "gate_receipt": "B-GRC",
    "card_binding": "B-CARD",
}
_AS_SUPPLIED = {"SUPPLIED": True, "TRUNCATED": True, "BOUND": False}
_IN_SCOPE = {"BOUND": True, "MATCHED": True, "EXCEEDS": False, "UNBOUND-OUTSIDE": False}


def datapoints(found: Verdict) -> bytes:
    pointer, charge, matches = found.pointer, found.charge, found.matches or {}
    witness, instruction = found.state("B-WIT") or "", found.state("B-INS") or ""
    compared = [matches[each] for each in REFS if matches.get(each) is not None]
    is_matched = all(compared) if compared else None
    is_cited = found.instruction_cited and found.card_limits is not None
    values = {
        "evidence_format": "evidence-bundle-datapoints/0.10",
        "evidence_verdict": found.verdict,
        "evidence_verdict_text": found.text,
        "evidence_verdict_rule": found.rule,
        "evidence_verdict_reason": found.reason,
        "evidence_verdict_sha256": found.sha256,
        "evidence_mode": found.mode,
        "evidence_checked_at": found.checked_at,
        "evidence_bundle_sha256": found.bundle_sha256,
        "verifier": found.verifier,
        "verifier_commit": found.verifier_commit,
        "evidence_uri": pointer and pointer.uri,
        "evidence_entry": pointer and pointer.entry,
        "evidence_entry_cited": pointer and pointer.entry_cited,
        "evidence_pointer_status": pointer and pointer.status,
        "decision": found.decision,
        "charge_id": charge and charge.id,
        "authorization_time": charge and charge.authorized_at,
        "witness_time": found.witness_received_at,
        **{f"{name}_state": found.state(binding) for name, binding in _STATES.items()},
        "decision_before_auth": found.before_authorization if witness == "BOUND" else None,
        "witness_time_as_supplied": _AS_SUPPLIED.get(witness),
        "order_reference_matched": is_matched,
        "order_matches_charge": False if False in matches.values() else is_matched,
        "instruction_scope_ok": _IN_SCOPE.get(instruction),
        "instruction_exceeded": ",".join(found.limits_exceeded) if is_cited else None,
        "gaps": ",".join(found.gaps),
        "limits": ",".join(found.limits),
    }
    flat: dict[str, Any] = {f"agent_{name}": each for name, each in values.items()}
    return canonical(flat) + b"\n"
