"""Opens a bundle: its shape (M0), its manifest and its members (M1)."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from chargebook.book.errors import ChargebookError
from chargebook.evidence import shapes
from chargebook.evidence.checklist import Checklist
from chargebook.evidence.primitives import (
    InvalidError,
    Json,
    at,
    hash_of,
    parse,
    require,
    sha256,
    text_at,
)

MOST_BYTES = 64 * 2**20
WITH_CARD, WITHOUT_CARD = SIGNED = (
    "signed-instruction-ed25519/0.3",
    "signed-instruction-ed25519/0.2",
)
PROFILES = {
    "gate-log": ("chirindo-evidence.action/1",),
    "action-arguments": ("jcs-json",),
    "action-result": ("jcs-json",),
    "witness-sidecar": ("chirindo-witness-sidecar/1",),
    "checkpoint": ("witness-spec-0.5-checkpoint",),
    "witness-receipt": ("witness.checkpoint/1",),
    "operator-key": ("jwks", "jwk-okp-ed25519"),
    "witness-key": ("ho-v5-keys",),
    "instruction": (*SIGNED, "vi-0.1-draft", "ap2-0.2"),
    "supporting": ("opaque",),
}
_IN_LINES = ("gate-log", "witness-sidecar")


class UnsupportedError(ChargebookError):
    """The bundle may be sound, but is of a kind that gets no verdict here."""

    def __init__(self, what: str) -> None:
        super().__init__(f"Unsupported: this bundle has {what}. Only card payments are verified.")


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    role: str
    profile: str
    sha256: str
    readable: list[Json]
    """Its value, or those of its lines, as far as they could be parsed."""
    fault: str | None

    def values(self) -> list[Json]:
        require(not self.fault, self.fault or "")
        return self.readable

    def value(self) -> Json:
        return self.values()[0]


@dataclass(frozen=True, slots=True)
class Bundle:
    cites: shapes.Cites
    members: list[Member]
    """Only those that passed M1.member."""

    def of(self, *roles: str) -> list[Member]:
        return [each for each in self.members if each.role in roles]

    def records(self) -> Iterator[Json]:
        """Unchecked."""
        lines = (line for each in self.of("gate-log") for line in each.readable)
        return (each for each in lines if at(each, "type") != "checkpoint")

    def receipts(self) -> Iterator[tuple[Member, Json, Json]]:
        """Unchecked. Each comes with its member, and the checkpoint beside it if there is one."""
        for member in self.of("witness-sidecar", "witness-receipt"):
            if member.role == "witness-receipt":
                yield member, next(iter(member.readable), None), None
            else:
                lines = (e for e in member.readable if isinstance(at(e, "witness_receipt"), dict))
                yield from ((member, e["witness_receipt"], e.get("checkpoint")) for e in lines)


def open_bundle(data: bytes, checks: Checklist) -> Bundle | None:
    """None if M0 fails. Raises `UnsupportedError`."""
    if len(data) > MOST_BYTES:
        raise ChargebookError(f"A bundle has at most {MOST_BYTES // 2**20} MB.")
    with checks.making("M0.bundle"):
        if at(value := parse(data), "subject", "kind") == "evm-payment":
            raise UnsupportedError("a blockchain payment")
        whole = _supported(value)
    if checks.failed:
        return None
    members, of_members = [], Checklist()
    for each in whole["members"]:
        with of_members.making("M1.member", each["id"]):
            members.append(_member(each, whole["type"]))
    bundle = Bundle(whole["subject"]["cites"], members)
    if any(at(each, "v") == "evidence.action/0" for each in bundle.records()):
        raise UnsupportedError("records of version 0")
    with checks.making("M1.manifest"):
        _require_manifest(whole["members"], bundle)
    checks.outcomes += of_members.outcomes
    return bundle


def _supported(value: Json) -> shapes.Bundle:
    whole = shapes.conforming(shapes.Bundle, value)
    for each in whole["members"]:
        if each["role"] in ("gate-receipt", "issuer-profile"):
            raise UnsupportedError(f"a member with the role {each['role']}")
        if each["profile"] == "jcs-sha256-chain/0.1":
            raise UnsupportedError("a log with the profile jcs-sha256-chain/0.1")
    return whole


def _content(member: shapes.Member) -> bytes:
    with suppress(ValueError):
        return base64.b64decode(member["bytes_b64"])
    return b""


def _member(member: shapes.Member, version: str) -> Member:
    content, role, profile = _content(member), member["role"], member["profile"]
    require(base64.b64encode(content).decode() == member["bytes_b64"], "it is not canonical base64")
    require(sha256(content) == member["sha256"], "its bytes do not match its sha256")
    require(profile in PROFILES.get(role, ()), "its role and profile are not a known pair")
    require(profile != WITH_CARD or version.endswith("/0.10"), "its profile needs a 0.10 bundle")
    parts = [content] * (role != "supporting" and (role != "instruction" or profile in SIGNED))
    if role in _IN_LINES:
        parts = [each for each in content.split(b"\n") if each.strip(b" \t\r")]
    readable, fault = [], None
    try:
        for each in parts:
            readable.append(parse(each, fractions=profile == "jcs-json"))
    except InvalidError as error:
        fault = str(error)
    return Member(member["id"], role, profile, member["sha256"], readable, fault)


def _require_manifest(listed: list[shapes.Member], bundle: Bundle) -> None:
    roles = {each["id"]: each["role"] for each in listed}
    require(len(roles) == len(listed) and "" not in roles, "a member's id is empty or repeated")
    require(roles.get(bundle.cites["log"]) == "gate-log", "the cited member is no gate log")
    require(bundle.cites["seq"] >= 0, "the cited record's number is negative")
    for role in ("action-arguments", "action-result"):
        hashes = [hash_of(value) for each in bundle.of(role) for value in each.readable]
        require(len(set(hashes)) == len(hashes), f"two members of {role} have one value")
    for role, named in (
        ("operator-key", {text_at(each, "kid") for each in bundle.records()}),
        ("witness-key", {text_at(each, "public_key_id") for _, each, _ in bundle.receipts()}),
    ):
        carried, needed = list(roles.values()).count(role), len(named - {None})
        require(
            carried == needed, f"it has {carried} of {role}, and its sound members name {needed}"
        )


def texts_in(data: bytes) -> Iterator[str]:
    """Everything that can be read in a bundle, with its encodings undone."""
    for content in (data, *map(_content, parse(data)["members"])):
        text = content.decode(errors="replace")
        yield re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
