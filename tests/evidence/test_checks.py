"""Each check, failing alone."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chargebook.evidence.builder import CARD, ORDER, Builder, Signer
from chargebook.evidence.bundle import WITHOUT_CARD, UnsupportedError
from chargebook.evidence.primitives import Instant, InvalidError, canonical, hash_of, parse, without
from chargebook.evidence.trust import Pins
from tests.evidence.bundles import bought, edited, verified, with_item

OTHER, HASH = Signer("other"), hash_of("other")


def failure(found):
    assert (found.verdict, found.gaps, found.decision) == ("FAILS", [], "not-read")
    reasons = {each.reason for name, each in found.bindings.items() if name != "B-LOG"}
    assert reasons == {f"prerequisite-failed:{found.failed_check or 'B-LOG'}"}
    return found.failed_check


@pytest.mark.parametrize(
    "text",
    [
        *(
            b"\xef\xbb\xbf{}",
            b'{"a":1,"a":1}',
            b'"\\ud800"',
            b'{"\\ud800":1}',
            b"\xff",
            b"1.0",
            b"1e3",
        ),
        *(b"NaN", b"9007199254740993", b"[" * 65 + b"]" * 65, b"[" * 10**5, b"9" * 5000, b""),
    ],
    ids=range(13),
)
def test_json_is_strict(text):
    with pytest.raises(InvalidError):
        parse(text)


def test_arguments_may_have_fractions_and_count_as_their_canonical_form():
    assert canonical(parse(b"[2.0, 1e21, 0.5, -0]", fractions=True)) == b"[2,1e+21,0.5,0]"
    assert parse(b"[" * 64 + b"]" * 64)
    for text in (b"1e999", b"Infinity"):
        with pytest.raises(InvalidError):
            parse(text, fractions=True)


def test_every_digit_of_a_time_counts():
    times = [
        Instant.of(f"2026-03-02T09:00:00{e}Z") for e in ("", ".000", ".0000000000001", ".09", ".1")
    ]
    assert times[0] == times[1] < times[2] < times[3] < times[4]


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda e: e.update(extra=""), "M0.bundle"),
        (lambda e: e.update(type="evidence-bundle/0.8"), "M0.bundle"),
        (lambda e: e["subject"]["cites"].update(seq=False), "M0.bundle"),
        (lambda e: e["subject"]["cites"].update(seq=-1), "M1.manifest"),
        (lambda e: e["subject"]["cites"].update(log="operator-key-2"), "M1.manifest"),
        (lambda e: e["members"][4].update(id="gate-log-0"), "M1.manifest"),
        (lambda e: e["members"].append(e["members"][5] | {"id": "again"}), "M1.manifest"),
        (lambda e: e["members"].pop(2), "M1.manifest"),
        (lambda e: e["members"].pop(3), "M1.manifest"),
        (lambda e: e["members"][0].update(sha256=HASH), "M1.manifest"),
        (lambda e: e["members"][4].update(sha256=HASH), "M1.member"),
        (lambda e: e["members"][4].update(profile="opaque"), "M1.member"),
        (
            lambda e: e["members"][4].update(bytes_b64=e["members"][4]["bytes_b64"] + "\n"),
            "M1.member",
        ),
        (lambda e: e.update(type="evidence-bundle/0.9"), "M1.member"),
        (lambda e: e["subject"]["cites"].update(seq=1), None),
    ],
)
def test_the_envelope(change, check):
    found = verified(builder := bought(), data=edited(builder, change))
    assert failure(found) == check
    assert (found.rule, "B-CARD" in found.bindings) == (
        ("V1", False) if check == "M0.bundle" else ("C1", True)
    )
    assert found.state("B-LOG") == ("NOT-EVALUATED" if check else "FAIL")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"seq": 2}, "number"),
        ({"seq": True}, "seq"),
        ({"session_id": "other"}, "session_id"),
        ({"jwks_uri": "https://gate.example/other"}, "jwks_uri"),
        ({"key_thumbprint": OTHER.kid}, "key_thumbprint"),
        ({"prev_hash": HASH}, "follow"),
        ({"request_commitment": HASH}, "commitment"),
        ({"gate": {}}, "commitment"),
        ({"iss": "https://bank.example"}, "iss"),
        ({"ts": "2026-03-02T08:59:56.999Z"}, "goes back"),
        ({"ts": "2026-02-30T09:00:00Z"}, "ts"),
        ({"receipt_uid": "0x1"}, "receipt_uid"),
        ({"type": "checkpoint"}, "only come last"),
    ],
)
def test_a_later_record_that_is_signed_and_wrong(changes, words):
    (builder := bought()).act({}, **changes)
    builder.act({})
    found = verified(builder)
    assert (failure(found), found.state("B-LOG")) == ("M2.log", "FAIL")
    assert words in next(each.detail for each in found.checks if each.state == "FAIL")


def test_a_log_of_every_kind_of_event_that_ends_in_its_checkpoint():
    builder = bought()
    for event in (
        {"type": "shell", "argv": ["ls"], "cwd": "/"},
        {"type": "file_edit", "path": "a"},
        {"type": "file_read", "path": "a"},
        {"type": "tool_call", "tool": "t", "result_hash": hash_of([0.5])},
    ):
        builder.act({}, is_carried=False, event=event, ts="2026-03-02T08:59:57Z", own="allowed")
    assert builder.log[1]["request_commitment"] == hash_of(
        {"class": "shell", "argv": ["ls"], "cwd": "/"}
    )
    builder.carry("action-result", [0.5])
    builder.carry("supporting", "anything")
    builder.checkpoint()
    last = builder.sidecar.pop()
    builder.log.append(last["checkpoint"])
    builder.carry("witness-receipt", last["witness_receipt"])
    assert verified(builder).rule == "C5"


def resigned(builder, **changes):
    line = builder.sidecar[0]
    line["checkpoint"] = builder.operator.signed(without(line["checkpoint"], "sig") | changes)


def forked(builder):
    builder.members.append(bought(with_item(sku="OTHER")).parts()[0])


def with_keys(builder, *keys, profile="jwks"):
    parts = builder.parts()
    parts[2] = "operator-key", profile, canonical({"keys": keys} if profile == "jwks" else keys[0])
    return builder.bundle(0, parts)


def with_witness_keys(builder, count=1, **changes):
    parts, (key,) = builder.parts(), builder.witness_keys()["keys"]
    parts[3] = *parts[3][:2], canonical({"keys": [key | changes] * count})
    return builder.bundle(0, parts)


def instructed(limits=None, **changes):
    return lambda e: e.instruct(limits or {"card": CARD}, **changes) and None


def ordered(order):
    return lambda e: e.act({"order": order}) and None


FAULTS = [
    ("M2.log", lambda e: with_keys(e, OTHER.jwk)),
    ("M2.prefix", forked),
    ("M3.checkpoint", lambda e: resigned(e, count=0)),
    ("M3.checkpoint", lambda e: e.sidecar[0].update(more=1)),
    ("M3.signature", lambda e: e.sidecar[0]["checkpoint"].update(count=2)),
    ("M3.history", lambda e: resigned(e, last_entry_hash=HASH)),
    ("M4.witness-receipt", lambda e: e.checkpoint(fork="true")),
    ("M4.witness-receipt", lambda e: e.checkpoint(received_at="1999-12-31T23:59:59Z")),
    ("M4.witness-receipt", lambda e: e.sidecar[0]["witness_receipt"].update(count="2")),
    (
        "M4.witness-receipt",
        lambda e: e.members.append(("witness-receipt", "witness.checkpoint/1", b"{")),
    ),
    ("M6.instruction", instructed(principal={"kid": OTHER.kid, "public_key_jwk": OTHER.jwk})),
    ("M6.instruction", instructed(v=WITHOUT_CARD)),
    ("M6.instruction", instructed(agent_kid=[])),
    ("M6.instruction", instructed({"card": {"currency": "USD", "refundable_only": False}})),
    ("M6.instruction", instructed({"card": CARD, "asset": "x"})),
    ("M6.instruction", instructed({"card": CARD | {"service_window": {"from": "2026-01-01"}}})),
    ("M6.instruction", instructed({"card": CARD, "valid_until": "2020-01-01T00:00:00Z"})),
    ("M6.instruction", instructed({"max_uses": 2})),
    ("M8.arguments", lambda e: e.carry("action-arguments", {"order": ORDER})),
    ("M8.arguments", lambda e: e.act({"instruction_sha256": None}) and None),
    ("M8.result", lambda e: e.carry("action-result", {})),
    ("M8.order", ordered(without(ORDER, "merchant_order_id"))),
    ("M8.order", ordered(ORDER | {"total_minor": "41500\n"})),
    ("M8.order", ordered(ORDER | {"checkout_ref": None})),
    ("M8.order", ordered(with_item(quantity=True))),
    ("M8.order", ordered(with_item(service_until="2026-04-09"))),
    ("M9.operator-key", lambda e: with_keys(e, e.operator.jwk, e.operator.jwk)),
    ("M9.operator-key", lambda e: with_keys(e, e.operator.jwk | {"kid": OTHER.kid})),
    ("M9.witness-key", lambda e: with_witness_keys(e, 2)),
    ("M9.witness-key", lambda e: with_witness_keys(e, valid_from="2001-01-01T00:00:00Z")),
]


@pytest.mark.parametrize(("check", "spoil"), FAULTS)
def test_the_contents(check, spoil):
    def never(*_):
        raise AssertionError("a bundle that has failed must not be followed online")

    found = verified(builder := bought(), data=spoil(builder), fetch=never)
    assert (failure(found), "L4" in found.limits) == (check, True)


def test_what_cannot_be_checked_is_skipped_and_not_trusted():
    builder = bought()
    stranger = bought(operator=OTHER)
    builder.carry("checkpoint", stranger.sidecar[0]["checkpoint"])
    data = with_witness_keys(builder, key_id="another")
    found = verified(builder, data=data, online=False, pins=Pins())
    skipped = [each.check for each in found.checks if each.state == "NOT-EVALUATED"]
    assert skipped == ["M3.signature", "M3.history", "M4.witness-receipt", "M9.witness-key"]
    assert (found.bindings["B-WIT"].reason, found.reason) == (
        "witness-key-unknown",
        "no-witness-time",
    )


def test_a_single_key_and_a_key_set_without_it():
    builder = bought()
    alone = with_keys(builder, builder.operator.jwk, profile="jwk-okp-ed25519")
    assert verified(builder, data=alone, online=False).bindings["B-KEY"].reason == "no-jwks-carried"
    (other := Builder(operator=OTHER)).act({}, is_carried=False)
    builder.members += other.parts()
    found = verified(
        builder, data=with_keys(builder, builder.operator.jwk, profile="jwk-okp-ed25519")
    )
    assert (found.rule, found.state("B-KEY"), found.failed_check) == ("C1", "FAIL", None)


@pytest.mark.parametrize(
    "change",
    [
        lambda e: e.update(subject={"kind": "evm-payment"}),
        lambda e: e["members"][0].update(profile="jcs-sha256-chain/0.1"),
        lambda e: e["members"][4].update(role="gate-receipt"),
        lambda e: e["members"][4].update(role="issuer-profile"),
    ],
)
def test_other_kinds_get_no_verdict(change):
    with pytest.raises(UnsupportedError):
        verified(builder := bought(), data=edited(builder, change))


def several(order):
    builder = Builder(page_size=1)
    for number in range(2):
        builder.act({"search": number})
        builder.checkpoint()
    return builder, builder.purchase(order)


BASES = [(*several(ORDER), "C5"), (*several(with_item(refundable=False)), "C4")]
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


def with_a_value_changed(content, data):
    lines = list(map(json.loads, content.splitlines()))
    parent = lines
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if not (parent[key] and isinstance(parent[key], dict | list)) or not data.draw(
            st.integers(0, 4)
        ):
            break
        parent = parent[key]
    parent[key] = data.draw(ANY_JSON)
    return b"\n".join(map(canonical, lines))


@settings(max_examples=settings().max_examples * 24, deadline=20_000)
@given(st.sampled_from(BASES), st.data())
def test_no_change_to_a_signed_byte_gives_a_better_verdict(base, data):
    """The member's digest is mended, as anybody could. What is not refused may only show less."""
    builder, seq, rule = base
    parts = builder.parts()
    number = data.draw(st.integers(0, len(parts) - 1))
    role, profile, content = parts[number]
    if data.draw(st.booleans()):
        start = data.draw(st.integers(0, len(content) - 1))
        end, put = (
            start + data.draw(st.integers(0, 2)),
            data.draw(st.binary(max_size=2) | st.sampled_from(list(map(str.encode, '019afAZ"= ')))),
        )
        changed = content[:start] + put + content[end:]
    else:
        changed = with_a_value_changed(content, data)
    parts[number] = role, profile, changed
    try:
        found = verified(builder, data=builder.bundle(seq, parts))
    except UnsupportedError:
        assert b"evidence.action/0" in changed
        return
    if found.verdict != "FAILS":
        honest = verified(builder, seq)
        assert found.rule in (rule, "C3", *["C6"] * (rule == "C5"))
        assert set(honest.gaps) <= set(found.gaps)
        assert found.witness_received_at in (honest.witness_received_at, None)
        assert (found.order, found.instruction) == (honest.order, honest.instruction)
