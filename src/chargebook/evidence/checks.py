"""The checks on what a bundle holds, M2 to M9, in the format's order."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from chargebook.evidence import shapes
from chargebook.evidence.bundle import SIGNED, WITH_CARD, Bundle, Member
from chargebook.evidence.checklist import Checklist, SkippedError
from chargebook.evidence.primitives import (
    Instant,
    InvalidError,
    Json,
    Key,
    at,
    canonical,
    hash_of,
    keys_in,
    require,
    require_signature,
    text_at,
    without,
)
from chargebook.evidence.records import Log, identity_of, sound_log
from chargebook.evidence.shapes import conforming
from chargebook.evidence.trust import Pins

_OF_A_BLOCKCHAIN = {"chain_id", "asset", "max_amount", "payees"}


@dataclass(slots=True)
class Sound:
    """What has passed its checks. The bindings see nothing else of the bundle."""

    logs: dict[str, Log] = field(default_factory=dict)
    checkpoints: list[shapes.Checkpoint] = field(default_factory=list)
    receipts: list[shapes.Receipt] = field(default_factory=list)
    unverified: list[shapes.Receipt] = field(default_factory=list)
    """Well-formed receipts whose key is not known."""
    instructions: dict[str, shapes.Instruction | None] = field(default_factory=dict)
    """By digest. One of a profile that is not checked is None."""
    arguments: dict[str, Json] = field(default_factory=dict)
    key_sets: list[set[str]] = field(default_factory=list)
    warnings: set[str] = field(default_factory=set)


def check_contents(bundle: Bundle, pins: Pins, checks: Checklist) -> Sound:
    sound, keys = Sound(), dict[str, Key]()
    for member in bundle.of("operator-key"):
        with suppress(InvalidError):
            keys |= {key.kid: key for key, _ in _operator_keys(member)}
    for member in bundle.of("gate-log"):
        with checks.making("M2.log", member.id):
            sound.logs[member.id] = sound_log(member.values(), keys)
    longest = {e.identity: e for e in sorted(sound.logs.values(), key=lambda e: len(e.hashes))}
    with checks.making("M2.prefix"):
        for log in sound.logs.values():
            start = longest[log.identity].hashes[: len(log.hashes)]
            require(log.hashes == start, "two logs of one session tell different histories")
    for member in bundle.of("gate-log", "witness-sidecar", "checkpoint"):
        _check_checkpoints(member, keys, longest, checks, sound)
    _check_receipts(bundle, pins, checks, sound)
    for member in bundle.of("instruction"):
        if member.profile not in SIGNED:
            sound.instructions.setdefault(member.sha256, None)
            continue
        with checks.making("M6.instruction", member.id):
            sound.instructions[hash_of(member.value())] = _instruction(member)
    _check_actions(bundle, checks, sound)
    _check_keys(bundle, pins, checks, sound)
    return sound


def _operator_keys(member: Member) -> list[tuple[Key, Json]]:
    value = member.value()
    return keys_in(value) if member.profile == "jwks" else [(Key.of(value), value)]


def _check_checkpoints(
    member: Member,
    keys: Mapping[str, Key],
    logs: Mapping[tuple[str | None, str | None], Log],
    checks: Checklist,
    sound: Sound,
) -> None:
    found = [each for each in member.readable[-1:] if at(each, "type") == "checkpoint"]
    if member.role != "gate-log":
        found = []
        with checks.making("M3.checkpoint", member.id):
            found = member.values()
            if member.role == "witness-sidecar":
                lines, found = found, []
                found = [conforming(shapes.SidecarLine, each)["checkpoint"] for each in lines]
    for value in found:
        checkpoint = None
        with checks.making("M3.checkpoint", member.id):
            checkpoint = conforming(shapes.Checkpoint, value)
        if not checkpoint:
            continue
        with checks.making("M3.signature", member.id):
            if checkpoint["kid"] not in keys:
                raise SkippedError("its key is not in the bundle")
            keys[checkpoint["kid"]].require_signed(checkpoint)
            sound.checkpoints.append(checkpoint)
        with checks.making("M3.history", member.id):
            if not (log := logs.get(identity_of(checkpoint))):
                raise SkippedError("no sound log is of its session")
            last = log.hashes[checkpoint["count"] - 1 : checkpoint["count"]]
            require(last in ([], [checkpoint["last_entry_hash"]]), "it contradicts the log")


def witness_keys(value: Json) -> list[Json]:
    require(isinstance(at(value, "keys"), list), "it has no list of keys")
    return [each for each in value["keys"] if text_at(each, "key_id") is not None]


def usable(entries: list[Json]) -> dict[str, shapes.WitnessKey]:
    """An id that is given twice names no key."""
    found, counts = {}, Counter(each["key_id"] for each in entries)
    for each in entries:
        with suppress(InvalidError):
            found[each["key_id"]] = conforming(shapes.WitnessKey, each)
    return {id_: each for id_, each in found.items() if counts[id_] == 1}


def require_witnessed(receipt: shapes.Receipt, key: shapes.WitnessKey) -> None:
    public, signature = bytes.fromhex(key["public_key"]), bytes.fromhex(receipt["signature"])
    require_signature(public, signature, without(receipt, "signature"))
    time, until = Instant.of(receipt["received_at"]), key["valid_until"]
    is_in_time = Instant.of(key["valid_from"]) <= time and (not until or time < Instant.of(until))
    require(is_in_time, "the witness's key was not valid at its time")


def _check_receipts(bundle: Bundle, pins: Pins, checks: Checklist, sound: Sound) -> None:
    carried: dict[str, shapes.WitnessKey] = {}
    for member in bundle.of("witness-key"):
        with suppress(InvalidError):
            carried |= usable(witness_keys(member.value()))
    hashes = {(*identity_of(e), str(e["count"])): hash_of(e) for e in sound.checkpoints}
    for member, value, beside in bundle.receipts():
        with checks.making("M4.witness-receipt", member.id):
            member.values()
            receipt = conforming(shapes.Receipt, value)
            id_ = receipt["public_key_id"]
            if not (key := pins.keys.get(id_) or carried.get(id_)):
                sound.unverified.append(receipt)
                raise SkippedError("its key is neither pinned nor in the bundle")
            require_witnessed(receipt, key)
            sound.receipts.append(receipt)
            if id_ not in pins.keys:
                sound.warnings.add("witness-key-not-pinned")
            own = hash_of(beside) if beside else hashes.get((*identity_of(value), receipt["count"]))
            if own not in (None, receipt["checkpoint_sha256"]):
                sound.warnings.add("receipt-of-another-checkpoint")


def _instruction(member: Member) -> shapes.Instruction:
    found = conforming(shapes.Instruction, member.value())
    require(found["v"] == member.profile, "its version is not its profile")
    key, limits = Key.of(found["principal"]["public_key_jwk"]), found["constraints"]
    require(key.kid == found["principal"]["kid"], "the principal's kid is not its key's")
    key.require_signed(found)
    is_ordered = Instant.of(limits["valid_from"]) <= Instant.of(limits["valid_until"])
    require(is_ordered, "it ends before it starts")
    named, card = _OF_A_BLOCKCHAIN.intersection(limits), limits.get("card")
    require(named == _OF_A_BLOCKCHAIN or (card and not named), "it lacks some of its limits")
    if card:
        require(member.profile == WITH_CARD, "card limits need version 0.3")
        require(sum(each is not False for each in card.values()) > 1, "it limits only the currency")
        window = card.get("service_window")
        require(not window or window["from"] <= window["until"], "its window ends before it starts")
    return found


def _check_actions(bundle: Bundle, checks: Checklist, sound: Sound) -> None:
    for role, check, name in (
        ("action-arguments", "M8.arguments", "args_hash"),
        ("action-result", "M8.result", "result_hash"),
    ):
        committed = {text_at(each, "event", name) for each in bundle.records()}
        for member in bundle.of(role):
            with checks.making(check, member.id):
                value = member.value()
                require(hash_of(value) in committed, "no record commits to it")
                if role == "action-arguments":
                    conforming(shapes.Arguments, value if isinstance(value, dict) else {})
                    sound.arguments[hash_of(value)] = value
    for member in bundle.of("action-arguments"):
        for value in (e for e in member.readable if isinstance(e, dict) and "order" in e):
            with checks.making("M8.order", member.id):
                order = conforming(shapes.Order, value["order"])
                require(any(each in order for each in shapes.REFS), "the order has no reference")
                for item in order["items"]:
                    is_ordered = item.get("service_from", "") <= item.get("service_until", "~")
                    require(is_ordered, "an item's service ends before it starts")


def _check_keys(bundle: Bundle, pins: Pins, checks: Checklist, sound: Sound) -> None:
    of_logs = {text_at(each, "kid") for each in bundle.records()}
    for member in bundle.of("operator-key"):
        with checks.making("M9.operator-key", member.id):
            own = _operator_keys(member)
            if member.profile == "jwks":
                own = [(key, jwk) for key, jwk in own if key.kid in of_logs]
                sound.key_sets.append({key.kid for key, _ in own})
                require(own, "it holds no log's key")
                require(len(own) == len(sound.key_sets[-1]), "it holds a log's key twice")
            require(all(jwk.get("kid", key.kid) == key.kid for key, jwk in own), "its kid is wrong")
    used = {text_at(each, "public_key_id") for _, each, _ in bundle.receipts()}
    for member in bundle.of("witness-key"):
        with checks.making("M9.witness-key", member.id):
            entries = witness_keys(member.value())
            require(len({e["key_id"] for e in entries}) == len(entries), "it has a key_id twice")
            if not (entries := [each for each in entries if each["key_id"] in used]):
                raise SkippedError("it has no receipt's key")
            for each in entries:
                conforming(shapes.WitnessKey, each)
                pinned = pins.keys.get(each["key_id"], each)
                require(canonical(each) == canonical(pinned), "it differs from the pinned key")
