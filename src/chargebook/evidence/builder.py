"""Makes and signs bundles, and stands in for their witness. Anybody can derive its keys."""

import base64
import hashlib
import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from urllib.parse import parse_qs, urlsplit

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from chargebook.evidence import records
from chargebook.evidence.bundle import PROFILES, WITH_CARD
from chargebook.evidence.fetching import FetchError, Rules
from chargebook.evidence.primitives import (
    Json,
    Key,
    canonical,
    hash_of,
    sha256,
    to_base64url,
    without,
)
from chargebook.evidence.shapes import REFS

ORDER: Json = {
    "merchant_id": "hotel.example",
    "merchant_order_id": "H-7731",
    "currency": "USD",
    "total_minor": "41500",
    "items": [
        {"sku": "DOUBLE-SAVER", "quantity": 2, "unit_price_minor": "20750", "category": "lodging"}
        | {"location": "Porto", "refundable": True}
        | {"service_from": "2026-04-10", "service_until": "2026-04-12"}
    ],
}
CARD: Json = {
    "currency": "USD",
    "max_total_minor": "45000",
    "categories": ["lodging"],
    "refundable_only": True,
    "service_window": {"from": "2026-04-10", "until": "2026-04-12"},
    "locations": ["Porto"],
}
_WITNESS_KEY_ID = "chargebook-test-witness"


class Signer:
    def __init__(self, name: str) -> None:
        seed = hashlib.sha256(f"chargebook test key: {name}".encode()).digest()
        self.private = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = self.private.public_key().public_bytes_raw()
        self.jwk = {"kty": "OKP", "crv": "Ed25519", "x": to_base64url(self.public)}
        self.kid = Key.of(self.jwk).kid

    def signed(self, value: Json) -> Json:
        return value | {"sig": to_base64url(self.private.sign(canonical(value)))}


@dataclass
class Builder:
    """Each step takes a second. `changes` replace an object's members before it is signed."""

    now: datetime = datetime(2026, 3, 2, 9)
    session: str = "test-session"
    jwks_uri: str | None = "https://gate.example/jwks.json"
    witness_url: str = "https://witness.example"
    page_size: int = 100
    operator: Signer = field(default_factory=lambda: Signer("operator"))
    witness: Signer = field(default_factory=lambda: Signer("witness"))
    log: list[Json] = field(default_factory=list)
    sidecar: list[Json] = field(default_factory=list)
    listed: list[Json] = field(default_factory=list)
    members: list[tuple[str, str, bytes]] = field(default_factory=list)
    """Each with its role and profile. The log, the sidecar and the keys are added at the end."""

    def tick(self, seconds: int = 1) -> str:
        self.now += timedelta(seconds=seconds)
        return f"{self.now:%Y-%m-%dT%H:%M:%SZ}"

    def carry(self, role: str, value: Json, profile: str | None = None) -> None:
        member = role, profile or PROFILES[role][0], canonical(value)
        self.members += [member] * (member not in self.members)

    def instruct(self, limits: Json, *, is_carried: bool = True, **changes: Json) -> str:
        """Returns its digest. It is valid for 30 days, unless `limits` say otherwise."""
        principal, time = Signer("principal"), self.tick()
        until = f"{self.now + timedelta(30):%Y-%m-%dT%H:%M:%SZ}"
        instruction = principal.signed(
            {"v": WITH_CARD, "iat": time, "agent_kid": [self.operator.kid]}
            | {"principal": {"kid": principal.kid, "public_key_jwk": principal.jwk}}
            | {"text": "A test instruction: buy within these limits."}
            | {"constraints": {"valid_from": time, "valid_until": until} | limits}
            | changes
        )
        if is_carried:
            self.carry("instruction", instruction, instruction["v"])
        return hash_of(instruction)

    def act(
        self, arguments: Json, decision: str = "allow", *, is_carried: bool = True, **changes: Json
    ) -> int:
        """Returns its record's number."""
        outcome, result = ("denied", "halt") if decision == "deny" else ("executed", "act")
        event = {"type": "mcp_call", "server": "shop", "tool_name": "place_order"}
        event |= {"args_hash": hash_of(arguments), "decision": decision, "outcome": outcome}
        kid, commitment = self.operator.kid, records.commitment(changes.get("event", event))
        record = (
            {"v": "evidence.action/1", "seq": len(self.log), "session_id": self.session}
            | {"ts": self.tick(), "prev_hash": self.entry_hash(len(self.log) - 1), "event": event}
            | {"request_commitment": commitment}
            | {"gate": {"request_commitment": commitment, "result": result}}
            | {"kid": kid, "key_thumbprint": kid, "iss": records.issuer(kid, self.jwks_uri)}
            | ({"jwks_uri": self.jwks_uri} if self.jwks_uri else {})
        )
        self.log.append(self.operator.signed(record | changes))
        if is_carried:
            self.carry("action-arguments", arguments)
        return len(self.log) - 1

    def entry_hash(self, seq: int) -> str:
        return hash_of(without(self.log[seq], "sig")) if seq >= 0 else records.genesis(self.session)

    def checkpoint(
        self, *, is_carried: bool = True, is_listed: bool = True, **changes: Json
    ) -> None:
        """Of the log so far, with the witness's receipt, to which `changes` are made."""
        count = len(self.log)
        own = {"kid": self.operator.kid, "session_id": self.session}
        own["last_entry_hash"] = self.entry_hash(count - 1)
        checkpoint = self.operator.signed(
            own
            | {"v": "evidence.action/1", "type": "checkpoint", "count": count, "ts": self.tick()}
        )
        receipt = (
            own
            | {"type": "witness.checkpoint/1", "witness": "headlessoracle.com", "fork": "false"}
            | {"count": str(count), "received_at": self.tick(), "public_key_id": _WITNESS_KEY_ID}
            | {"checkpoint_ts": checkpoint["ts"], "checkpoint_sha256": hash_of(checkpoint)}
            | changes
        )
        receipt["signature"] = self.witness.private.sign(canonical(receipt)).hex()
        line = {"checkpoint": checkpoint, "witness_receipt": receipt, "witness_error": None}
        self.sidecar += [line] * is_carried
        self.listed += [receipt] * is_listed

    def purchase(self, order: Json = ORDER, card: Json = CARD, decision: str = "allow") -> int:
        """An instruction, an order that cites it, and a witnessed checkpoint."""
        seq = self.act(
            {"instruction_sha256": self.instruct({"card": card}), "order": order}, decision
        )
        self.checkpoint()
        return seq

    def charge(self, order: Json = ORDER) -> Json:
        """One that matches the order, a minute on."""
        own = {
            "id": "TEST-charge",
            "amount_minor": order["total_minor"],
            "authorized_at": self.tick(60),
        }
        return own | {name: order.get(name) for name in ("currency", *REFS)}

    def witness_keys(self) -> Json:
        key = {"key_id": _WITNESS_KEY_ID, "algorithm": "Ed25519", "format": "hex"}
        life = {"valid_from": "2000-01-01T00:00:00Z", "valid_until": None}
        return {"keys": [key | {"public_key": self.witness.public.hex()} | life]}

    def pins(self) -> bytes:
        pins = {"format": "evidence-bundle-pins/1", "witness_keys": self.witness_keys()}
        pins |= {"endpoints": {"witness": self.witness_url}, "operator_key_ids": []}
        return json.dumps(pins, indent=1).encode()

    def parts(self) -> list[tuple[str, str, bytes]]:
        def lines(role: str, values: list[Json]) -> list[tuple[str, str, bytes]]:
            content = b"".join(canonical(each) + b"\n" for each in values)
            return [(role, PROFILES[role][0], content)] * bool(values)

        is_witnessed = any(each["witness_receipt"] for each in self.sidecar)
        return [
            *lines("gate-log", self.log),
            *lines("witness-sidecar", self.sidecar),
            *lines("operator-key", [{"keys": [self.operator.jwk]}]),
            *lines("witness-key", [self.witness_keys()] * is_witnessed),
            *self.members,
        ]

    def bundle(self, seq: int = 0, parts: list[tuple[str, str, bytes]] | None = None) -> bytes:
        """It cites a record of its first member."""
        time = self.tick(0)
        members = [
            {"id": f"{role}-{number}", "role": role, "profile": profile, "sha256": sha256(content)}
            | {"media_type": "application/json", "bytes_b64": base64.b64encode(content).decode()}
            | {"source": "chargebook", "fetched_at": time, "capture": "built with test keys"}
            for number, (role, profile, content) in enumerate(parts or self.parts())
        ]
        cites = {"log": members[0]["id"], "seq": seq}
        whole = {"type": "evidence-bundle/0.10", "created_at": time, "assembled_by": "chargebook"}
        subject = {"kind": "card-payment", "reference": "TEST", "cites": cites}
        return json.dumps(whole | {"subject": subject, "members": members}, indent=1).encode()

    def fetch(self, address: str, _: Rules) -> bytes:
        """What the witness and the operator's origin would answer."""
        url = urlsplit(address)
        if address == self.jwks_uri:
            return canonical({"keys": [self.operator.jwk]})
        if address == f"{self.witness_url}/v5/keys":
            return canonical(self.witness_keys())
        if not address.startswith(f"{self.witness_url}/v1/witness/checkpoints"):
            raise FetchError("it answered with status 404")
        places = [f"{each['count']}:{each['checkpoint_sha256']}" for each in self.listed]
        start = max((places.index(e) + 1 for e in parse_qs(url.query).get("after", ())), default=0)
        end = start + self.page_size
        page: Json = {"kid": self.operator.kid, "session_id": self.session}
        page |= {"next_after": places[end - 1]} if end < len(places) else {}
        return canonical(page | {"receipts": self.listed[start:end]})
