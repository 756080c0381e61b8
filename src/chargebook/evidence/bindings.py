"""The nine bindings of a bundle whose checks have all passed. In each, the first match wins."""

from collections import Counter
from dataclasses import replace
from typing import Literal

from chargebook.evidence import shapes
from chargebook.evidence.checks import Sound
from chargebook.evidence.instructions import NE, Ordered, Standing, standing
from chargebook.evidence.online import LIST, WITNESS_KEYS, Online
from chargebook.evidence.primitives import Instant, at, canonical, text_at
from chargebook.evidence.records import Log, identity_of

NAMES = ("B-LOG", "B-CKP", "B-WIT", "B-PAY", "B-CHAIN", "B-KEY", "B-INS", "B-GRC", "B-CARD")
_UNCITED = {"EXCEEDS": "UNBOUND-OUTSIDE", "BOUND": "MATCHED"}
_UNCITED_FIRST = ("UNBOUND-OUTSIDE", "MATCHED", NE, "PRESENT")
State = tuple[str, str | None]
"""With its reason."""


class Bound:
    def __init__(
        self, sound: Sound, log: Log, seq: int, charge: shapes.Charge | None, online: Online | None
    ) -> None:
        self._sound, self._log, self._seq = sound, log, seq
        self._charge, self._online = charge, online
        self.record = log.records[seq]
        self._has_arguments = (
            digest := text_at(self.record, "event", "args_hash")
        ) in sound.arguments
        arguments = sound.arguments.get(digest or "")
        self.order: shapes.Order | None = at(arguments, "order")
        self.cites = text_at(arguments, "instruction_sha256")
        self.checkpoints = [each for each in sound.checkpoints if identity_of(each) == log.identity]
        self._carried = [each for each in sound.receipts if identity_of(each) == log.identity]
        self._receipts = [*self._carried, *(online.receipts if online else ())]
        self.selected = min(
            filter(self._covers, self._receipts),
            key=lambda e: (Instant.of(e["received_at"]), int(e["count"]), e["checkpoint_sha256"]),
            default=None,
        )
        self.standings = self._standings()
        self.digest, self.instruction = self._instruction()
        self.matches = self._matches()
        self.is_before: bool | None = None
        witness = self._witness()
        self.states: dict[str, State] = {
            "B-LOG": ("BOUND", None),
            "B-CKP": (self._checkpoint(), None),
            "B-WIT": witness,
            "B-PAY": (NE, "card-subject"),
            "B-CHAIN": (NE, "card-subject"),
            "B-KEY": self._key(),
            "B-INS": (self.instruction.state, self.instruction.reason),
            "B-GRC": ("ABSENT", "receipt-missing" if "receipt_uid" in self.record else None),
        } | ({"B-CARD": self._card(charge, witness[0])} if charge else {})

    @property
    def decision(self) -> Literal["allow", "refuse", "not-read"]:
        said = [
            at(self.record, *e)
            for e in (("event", "decision"), ("event", "outcome"), ("gate", "result"))
        ]
        if any(each in ("deny", "denied", "halt") for each in said):
            return "refuse"
        return "allow" if said == ["allow", "executed", "act"] else "not-read"

    @property
    def unseen(self) -> int:
        """The calls of the order's own tool whose arguments are not carried."""

        def tool(record: shapes.Record) -> list[object]:
            return [record["event"].get(each) for each in ("server", "tool_name", "tool")]

        alike = (each for each in self._log.records if tool(each) == tool(self.record))
        return sum(text_at(e, "event", "args_hash") not in self._sound.arguments for e in alike)

    def _covers(self, receipt: shapes.Receipt) -> bool:
        count, hashes = int(receipt["count"]), self._log.hashes
        return self._seq < count <= len(hashes) and receipt["last_entry_hash"] == hashes[count - 1]

    def _checkpoint(self) -> str:
        most = max((each["count"] for each in self.checkpoints), default=0)
        if most > len(self._log.hashes):
            return "TRUNCATED"
        return "BOUND" if most > self._seq else "ABSENT"

    def _witness(self) -> State:
        online, known = self._online or Online(), dict(enumerate(self._log.hashes, start=1))
        if online.has_forgery or any(
            known.setdefault(int(each["count"]), each["last_entry_hash"]) != each["last_entry_hash"]
            for each in self._receipts
        ):
            return "FAIL", None
        if len(known) > len(self._log.hashes):
            return "TRUNCATED", None
        if self.selected:
            needed = {
                canonical(dict(e)) for e in (self.selected, *filter(self._covers, self._carried))
            }
            is_listed = needed <= {canonical(dict(each)) for each in online.receipts}
            return "BOUND" if online.is_whole and is_listed else "SUPPLIED", None
        skipped = (*self._sound.unverified, *online.unverified)
        if any(identity_of(each) == self._log.identity and self._covers(each) for each in skipped):
            return NE, "witness-key-unknown"
        if online.failures.keys() & {LIST, WITNESS_KEYS}:
            return NE, "online-read-failed"
        return "ABSENT", None

    def _key(self) -> State:
        kid, carried = self.record["kid"], self._sound.key_sets
        if "jwks_uri" not in self.record:
            return "KEY-ONLY", None
        if carried and not any(kid in each for each in carried):
            return "FAIL", None
        if not self._online:
            return ("SUPPLIED", None) if carried else (NE, "no-jwks-carried")
        if self._online.served_kids is None:
            return NE, "online-read-failed"
        return "BOUND" if kid in self._online.served_kids else "KEY-ROTATED-OUT", None

    def _standings(self) -> dict[str, Standing]:
        sound, order = self._sound, Ordered(self.order) if self.order else None
        # A record that two copies of its log both hold is one use.
        records = {
            k: v for e in sound.logs.values() for k, v in zip(e.hashes, e.records, strict=True)
        }
        hashes = (text_at(each, "event", "args_hash") or "" for each in records.values())
        uses = Counter(text_at(sound.arguments.get(each), "instruction_sha256") for each in hashes)
        found = {}
        for digest, each in sound.instructions.items():
            own = standing(each, order, self._charge, self.record["kid"], uses[digest])
            state = own.state if digest == self.cites else _UNCITED.get(own.state, own.state)
            found[digest] = replace(own, state=state)
        return found

    def _instruction(self) -> tuple[str | None, Standing]:
        if self.cites:
            return self.cites, self.standings.get(self.cites, Standing("WITHHELD"))
        if self.standings:
            return min(self.standings.items(), key=lambda e: _UNCITED_FIRST.index(e[1].state))
        return None, Standing("ABSENT") if self._has_arguments else Standing(NE, "args-not-carried")

    def _matches(self) -> dict[str, bool | None] | None:
        """A reference is compared only if both sides have it."""
        if not ((order := self.order) and (charge := self._charge)):
            return None
        return {
            "amount": order["total_minor"] == charge["amount_minor"],
            "currency": order["currency"] == charge["currency"],
        } | {e: order[e] == charge[e] if e in order and charge[e] else None for e in shapes.REFS}

    def _card(self, charge: shapes.Charge, witness: str) -> State:
        if not self.matches:
            return NE, "no-order-committed" if self._has_arguments else "args-not-carried"
        if False in self.matches.values():
            return "DIFFERS", None
        if not self.selected or witness == "FAIL":
            return NE, "no-witness-time"
        self.is_before = Instant.of(self.selected["received_at"]) < Instant.of(
            charge["authorized_at"]
        )
        if not self.is_before:
            return "AFTER-AUTHORIZATION", "not-before-authorization"
        return "BOUND", None if any(map(self.matches.get, shapes.REFS)) else "reference-not-stated"
