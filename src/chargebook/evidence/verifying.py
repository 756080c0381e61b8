"""From a bundle's bytes to its verdict.

1. A pointer's file has the digest that was given (P1).
2. The bundle and its members are well formed (M0, M1). If not, nothing more is checked.
3. Every log, checkpoint, receipt, instruction, argument and key holds (M2 to M9).
4. The cited record is there, and is the pointer's (B-LOG, P2).
5. Only then is anything read online, and are the other bindings worked out.
6. The first of the rules C1 to C6 that fits gives the verdict.
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import metadata

from chargebook.book.errors import ChargebookError
from chargebook.evidence import describing, fetching, online, shapes
from chargebook.evidence.bindings import NAMES, Bound
from chargebook.evidence.bundle import open_bundle
from chargebook.evidence.checklist import Checklist
from chargebook.evidence.checks import Sound, check_contents
from chargebook.evidence.instructions import FIELD_MISSING, NE
from chargebook.evidence.primitives import require, sha256, text_at
from chargebook.evidence.trust import Pins, Pointer
from chargebook.evidence.verdict import CODES, Binding, Charge, Pointed, Verdict


@dataclass(frozen=True, slots=True)
class Verifier:
    pins: Pins = field(default_factory=Pins)
    is_online: bool = False
    fetch: fetching.Fetch = field(default_factory=fetching.Fetcher)
    most_hours: int = 24
    """A charge that comes longer than this after the witness's time is warned of."""
    checked_at: str | None = None

    def __post_init__(self) -> None:
        if self.is_online and not self.pins.witness:
            raise ChargebookError("Checking online needs pins that have endpoints.witness.")

    def verify(self, data: bytes, charge: shapes.Charge | None) -> Verdict:
        """Raises `UnsupportedError`. Any other fault in the bundle is a verdict."""
        return self._verify(data, charge, None)

    def follow(self, pointer: Pointer, charge: shapes.Charge | None) -> Verdict:
        try:
            data = self.fetch(pointer.uri, fetching.POINTER)
        except fetching.FetchError as error:
            found = self._begun(charge)
            found.pointer = Pointed(uri=pointer.uri, entry=pointer.entry, status="unfetchable")
            found.failed_reads = {"pointer": str(error)}
            found.verdict, found.rule, found.reason = CODES[2], "C3", "pointer-unfetchable"
            found.bindings = dict.fromkeys(NAMES, Binding(state=NE, reason=found.reason))
            found.gaps = [f"{name}:{NE}" for name in NAMES]
            return describing.finished(found, None, Sound(), None, self.pins, self.most_hours)
        return self._verify(data, charge, pointer)

    def _verify(
        self, data: bytes, charge: shapes.Charge | None, pointer: Pointer | None
    ) -> Verdict:
        found, checks, sound, bundle, bound = self._begun(charge), Checklist(), Sound(), None, None
        found.bundle_sha256 = sha256(data)
        if pointer:
            found.pointer = Pointed(uri=pointer.uri, entry=pointer.entry, status="fetched")
            if pointer.sha256:
                with checks.making("P1.pointer"):
                    require(pointer.sha256 == found.bundle_sha256, "the file has another digest")
                found.pointer.status = "mismatch" if checks.failed else "match"
        if not checks.failed:
            bundle = open_bundle(data, checks)
        of_the_log = Binding(state=NE, reason=f"prerequisite-failed:{checks.failed}")
        if bundle and not checks.failed:
            sound = check_contents(bundle, self.pins, checks)
            log, seq = sound.logs.get(bundle.cites["log"]), bundle.cites["seq"]
            of_the_log = Binding(state="FAIL")
            if log and seq < len(log.hashes):
                of_the_log, found.entry_hash = Binding(state="BOUND"), log.hashes[seq]
                if found.pointer:
                    found.pointer.entry_cited = found.pointer.entry == found.entry_hash
                    with checks.making("P2.entry"):
                        require(found.pointer.entry_cited, "the bundle cites another record")
                if not checks.failed:
                    served = online.read(log, self.pins, self.fetch) if self.is_online else None
                    found.failed_reads = served.failures if served else {}
                    bound = Bound(sound, log, seq, charge, served)
        found.checks, found.failed_check = checks.outcomes, checks.failed
        has_card = bool(charge) and checks.failed != "M0.bundle"
        if bound:
            found.decision = bound.decision
            found.bindings = {k: Binding(state=s, reason=r) for k, (s, r) in bound.states.items()}
        else:
            unmet = Binding(state=NE, reason=f"prerequisite-failed:{checks.failed or 'B-LOG'}")
            found.bindings = dict.fromkeys(NAMES[: 8 + has_card], unmet) | {"B-LOG": of_the_log}
        _decide(found, has_card=has_card)
        return describing.finished(found, bundle, sound, bound, self.pins, self.most_hours)

    def _begun(self, charge: shapes.Charge | None) -> Verdict:
        """It fails until a rule says otherwise."""
        installed = metadata.distribution("chargebook")
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        return Verdict(
            verdict=CODES[0],
            rule="C1",
            charge=Charge.model_validate(charge) if charge else None,
            mode="online" if self.is_online else "offline",
            checked_at=self.checked_at or f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
            verifier=f"chargebook {installed.version}",
            verifier_commit=text_at(origin, "vcs_info", "commit_id"),
        )


def _decide(found: Verdict, *, has_card: bool) -> None:
    bindings = found.bindings
    if found.failed_check or any(each.state == "FAIL" for each in bindings.values()):
        found.rule = "C1" if has_card else "V1"
        return
    found.gaps = [
        f"{name}:{each.state}"
        for name, each in bindings.items()
        if each.reason or not (each.state == "BOUND" or name == "B-GRC")
    ]
    if not has_card:
        found.verdict, found.rule, found.reason = CODES[2], "V3", "card-subject"
        return
    card, instruction, decision = bindings["B-CARD"], bindings["B-INS"], found.decision
    is_unread = instruction == Binding(state=NE, reason=FIELD_MISSING)
    rules = (
        (card.state == "DIFFERS", 2, None),
        (card.state != "BOUND", 3, card.reason),
        (bindings["B-WIT"].state != "BOUND", 3, "offline-witness-data"),
        (decision == "refuse", 4, "decision-not-allow"),
        (instruction.state == "EXCEEDS", 4, None),
        (decision == "not-read", 3, "decision-not-read"),
        (is_unread, 3, FIELD_MISSING),
        (all(each.startswith(("B-PAY:", "B-CHAIN:")) for each in found.gaps), 5, None),
        (True, 6, None),
    )
    number, found.reason = next((number, reason) for fits, number, reason in rules if fits)
    found.verdict, found.rule = CODES[number - 1], f"C{number}"
