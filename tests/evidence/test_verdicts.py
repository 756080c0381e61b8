"""Every binding's states, every card limit and every verdict, from the project's own bundles."""

import json

import pytest

from chargebook.evidence import online
from chargebook.evidence.builder import CARD, ORDER, Builder, Signer
from chargebook.evidence.bundle import WITHOUT_CARD
from chargebook.evidence.fetching import FetchError
from chargebook.evidence.primitives import canonical, hash_of, sha256
from chargebook.evidence.trust import Pins, Pointer
from chargebook.evidence.verifying import Verifier
from tests.evidence.bundles import CHARGE, bought, verified, with_item

NE, HASH = "NOT-EVALUATED", hash_of("other")
BLOCKCHAIN = {"chain_id": 1, "asset": "x", "max_amount": "1", "payees": []}
STRICT = CARD | {"max_total_minor": "100"}


def of(binding, found):
    return found.state(binding), found.bindings[binding].reason, found.rule, found.reason


def serving(builder, part, answer):
    def fetch(address, rules):
        if part not in address:
            return builder.fetch(address, rules)
        if answer is None:
            raise FetchError("it is down")
        return canonical(answer)

    return fetch


def acted(arguments, *instructions, cites=None, **changes):
    """Each instruction is its limits, and perhaps changes to the rest of it."""
    builder = Builder()
    digests = [builder.instruct(each[0], **dict(*each[1:])) for each in instructions]
    builder.act(
        arguments | ({} if cites is None else {"instruction_sha256": digests[cites]}), **changes
    )
    builder.checkpoint()
    return builder


def test_a_later_record_of_a_long_log_with_a_paged_list():
    builder = Builder(page_size=2)
    for number in range(5):
        builder.act({"search": number}, is_carried=False)
        builder.checkpoint(is_carried=False)
    seq = builder.purchase()
    builder.act({})
    builder.checkpoint()
    builder.members.append((*builder.parts()[0][:2], b"\n".join(map(canonical, builder.log[:6]))))
    asked = []
    found = verified(builder, seq, fetch=lambda *e: asked.append(e[0]) or builder.fetch(*e))
    assert (found.verdict, found.gaps) == (
        "RECORDED-BEFORE-CHARGE",
        [f"B-PAY:{NE}", f"B-CHAIN:{NE}"],
    )
    assert found.witness_received_at == builder.listed[5]["received_at"]
    assert ["after=" in each for each in asked] == [False, True, True, True, False]
    assert "L4" not in found.limits
    assert found.warnings[0].message.startswith("The arguments of 5 other records")


def test_checkpoints_and_receipts_beyond_or_short_of_the_record():
    (builder := bought()).act({"order": ORDER})
    found = verified(builder, 1)
    assert (found.state("B-CKP"), found.state("B-WIT")) == ("ABSENT", "ABSENT")
    assert of("B-CARD", found) == (NE, "no-witness-time", "C3", "no-witness-time")
    failed = verified(builder, 1, fetch=serving(builder, "checkpoints", None))
    assert of("B-WIT", failed)[:2] == (NE, "online-read-failed")
    builder.checkpoint()
    builder.log.pop()
    builder.members.pop()
    found = verified(builder)
    assert found.state("B-CKP") == "TRUNCATED"
    assert of("B-WIT", found) == ("TRUNCATED", None, "C3", "offline-witness-data")
    builder.sidecar.pop()
    assert (verified(builder).state("B-WIT"), verified(builder).state("B-CKP")) == (
        "TRUNCATED",
        "BOUND",
    )


@pytest.mark.parametrize(
    ("spoil", "state"),
    [
        (lambda e: e.checkpoint(is_carried=False, last_entry_hash=HASH), "FAIL"),
        (lambda e: e.checkpoint(is_carried=False, fork="true"), "FAIL"),
        (lambda e: e.listed.append(e.listed[0] | {"received_at": "2026-03-02T08:00:00Z"}), "FAIL"),
        (lambda e: [e.checkpoint(count="7", last_entry_hash=hash_of(n)) for n in (1, 2)], "FAIL"),
        (lambda e: e.listed.clear(), "SUPPLIED"),
        (lambda e: e.checkpoint(is_listed=False), "SUPPLIED"),
        (lambda e: e.checkpoint(is_carried=False, session_id="other"), "SUPPLIED"),
        (lambda e: e.checkpoint(is_carried=False, public_key_id="unknown"), "SUPPLIED"),
        (lambda e: e.listed.append({"count": 7, "checkpoint_sha256": 7}), "SUPPLIED"),
        (lambda e: e.sidecar[0].update(witness_receipt=None, witness_error="down"), "BOUND"),
    ],
)
def test_the_witnesss_list(spoil, state):
    spoil(builder := bought())
    found = verified(builder)
    assert (found.state("B-WIT"), found.rule) == (
        state,
        {"FAIL": "C1", "SUPPLIED": "C3", "BOUND": "C5"}[state],
    )


def test_a_list_that_cannot_be_read_whole_is_no_list(monkeypatch):
    builder = bought()
    page = {"receipts": builder.listed}
    for answer in (None, [], {}, page | {"next_after": "1"}, page | {"next_after": f"1:{HASH}"}):
        found = verified(builder, fetch=serving(builder, "checkpoints", answer))
        assert (found.state("B-WIT"), list(found.failed_reads)) == ("SUPPLIED", ["witness_list"])
        assert "L4" in found.limits
    monkeypatch.setattr(online, "_MOST_PAGES", 1)
    builder.checkpoint()
    builder.page_size = 1
    assert "pages" in verified(builder).failed_reads["witness_list"]


def test_a_witness_key_in_the_bundle_vouches_for_nothing_online():
    honest, forged = bought(), bought(witness=Signer("forger"))
    unpinned = Pins(witness=honest.witness_url)
    found = verified(honest, pins=unpinned)
    assert (found.rule, [each.code for each in found.warnings]) == (
        "C5",
        ["witness-key-not-pinned"],
    )
    assert verified(forged, pins=unpinned, fetch=honest.fetch).state("B-WIT") == "SUPPLIED"
    assert verified(forged, pins=unpinned, fetch=serving(forged, "v5/keys", None)).rule == "C3"
    assert verified(forged, pins=Pins.of(honest.pins())).failed_check == "M4.witness-receipt"


def test_the_operators_key():
    builder = bought()
    mislabelled = {"keys": [Signer("other").jwk | {"kid": builder.operator.kid}, {"kty": "RSA"}]}
    for answer, state in (
        (mislabelled, ("KEY-ROTATED-OUT", None)),
        ([], (NE, "online-read-failed")),
    ):
        found = verified(builder, fetch=serving(builder, "jwks", answer))
        assert of("B-KEY", found) == (*state, "C6", None)
    assert verified(builder, online=False).state("B-KEY") == "SUPPLIED"
    assert of("B-KEY", verified(bought(jwks_uri=None))) == ("KEY-ONLY", None, "C6", None)


PLACED, LACKING = {"order": ORDER}, {"order": with_item(location=None)}
INSTRUCTIONS = [
    (acted(PLACED), ("ABSENT", None, "C6", None)),
    (acted(PLACED, is_carried=False), (NE, "args-not-carried", "C3", "args-not-carried")),
    (acted({}, [{"card": CARD}], cites=0), (NE, "no-order-committed", "C3", "no-order-committed")),
    (
        acted(PLACED, [{"card": CARD}, {"is_carried": False}], cites=0),
        ("WITHHELD", None, "C6", None),
    ),
    (acted(PLACED, [{"card": STRICT}], cites=0), ("EXCEEDS", None, "C4", None)),
    (acted(PLACED, [{"card": CARD}], [{"card": STRICT}], cites=0), ("BOUND", None, "C5", None)),
    (acted(PLACED, [{"card": CARD}], [{"card": STRICT}]), ("UNBOUND-OUTSIDE", None, "C6", None)),
    (acted(PLACED, [BLOCKCHAIN], [{"card": CARD}]), ("MATCHED", None, "C6", None)),
    (acted(PLACED, [BLOCKCHAIN], cites=0), (NE, "card-limits-not-declared", "C6", None)),
    (acted(PLACED, [BLOCKCHAIN, {"v": WITHOUT_CARD}], cites=0), (NE, "no-card-limits", "C6", None)),
    (acted(PLACED, [{}, {"v": "ap2-0.2"}], cites=0), ("PRESENT", None, "C6", None)),
    (
        acted(LACKING, [{"card": CARD}], cites=0),
        (NE, "order-field-missing", "C3", "order-field-missing"),
    ),
    (acted(LACKING, [{"card": STRICT}], cites=0), ("EXCEEDS", "order-field-missing", "C4", None)),
    (acted(PLACED, decision="deny"), ("ABSENT", None, "C4", "decision-not-allow")),
    (acted(PLACED, decision="ask"), ("ABSENT", None, "C3", "decision-not-read")),
    (acted(PLACED, [{"card": STRICT}], cites=0, decision="ask"), ("EXCEEDS", None, "C4", None)),
]


@pytest.mark.parametrize(("builder", "expected"), INSTRUCTIONS)
def test_the_instruction_and_the_decision(builder, expected):
    found = verified(builder)
    assert of("B-INS", found) == expected
    state, limits = expected[0], set(found.limits)
    assert ("L18" in limits) == (len(builder.members) > 2 or state == "MATCHED")
    assert ("L5" in limits) == (state == "PRESENT")
    assert [each.code for each in found.warnings] == (
        ["instruction-left-out"] * (state == "WITHHELD")
        + ["instruction-not-checked"] * (state == "PRESENT")
    )


@pytest.mark.parametrize(
    ("name", "inside", "outside", "field"),
    [
        ("currency", "USD", "EUR", None),
        ("max_total_minor", "41500", "41499", None),
        ("max_unit_price_minor", "20750", "9999", None),
        ("merchants", ["hotel.example"], ["Hotel.example"], None),
        ("items", ["A", "DOUBLE-SAVER"], ["A"], None),
        ("categories", ["lodging"], ["food"], "category"),
        ("refundable_only", True, True, "refundable"),
        (
            "service_window",
            CARD["service_window"],
            {"from": "2026-04-11", "until": "2026-05-01"},
            "service_until",
        ),
        ("locations", ["Porto"], ["Faro"], "location"),
    ],
)
def test_each_card_limit(name, inside, outside, field):
    def result(value, *orders):
        order = ORDER | {"items": [item for each in orders for item in each["items"]]}
        card = {"currency": "USD", "max_total_minor": "99999", name: value}
        found = verified(bought(order, card))
        assert found.limits_exceeded == [name] * (found.card_limits[name] == "outside")
        assert {v for k, v in found.card_limits.items() if k not in card} == {"not-declared"}
        return found.card_limits[name]

    firm = with_item(refundable=False)
    assert (result(inside, ORDER), result(outside, ORDER, firm)) == ("inside", "outside")
    if field:
        lacking = with_item(**{field: None})
        assert (result(inside, ORDER, lacking), result(outside, lacking, firm)) == (
            "not-evaluated",
            "outside",
        )


def test_an_instructions_own_limits_come_first_and_its_ends_are_inside():
    time = CHARGE["authorized_at"]
    instant = acted(PLACED, [{"card": CARD, "valid_from": time, "valid_until": time}], cites=0)
    for when, exceeded in (
        ("04:59.9", ["valid_from"]),
        ("05:00.0", []),
        ("05:00.001", ["valid_until"]),
    ):
        assert verified(instant, authorized_at=f"2026-03-02T09:{when}Z").limits_exceeded == exceeded
    builder = acted(PLACED, [{"card": STRICT}, {"agent_kid": [Signer("other").kid]}], cites=0)
    builder.act(json.loads(builder.members[1][2]))
    assert verified(builder).limits_exceeded == ["agent_kid", "max_uses", "max_total_minor"]


@pytest.mark.parametrize(
    ("charge", "expected"),
    [
        ({"amount_minor": "41501"}, ("DIFFERS", None, "C2", None)),
        ({"currency": "EUR"}, ("DIFFERS", None, "C2", None)),
        ({"merchant_order_id": "h-7731"}, ("DIFFERS", None, "C2", None)),
        ({"checkout_ref": "only ours"}, ("BOUND", None, "C5", None)),
        ({"merchant_order_id": None}, ("BOUND", "reference-not-stated", "C6", None)),
        ({"authorized_at": "2026-03-02T09:00:04.000000001Z"}, ("BOUND", None, "C5", None)),
        (
            {"authorized_at": "2026-03-02T09:00:04.0Z"},
            ("AFTER-AUTHORIZATION", "not-before-authorization", "C3", "not-before-authorization"),
        ),
    ],
)
def test_the_charge(charge, expected):
    assert of("B-CARD", verified(bought(), **charge)) == expected


def test_a_missing_gate_receipt_is_a_gap_and_no_charge_is_no_match():
    builder = acted(PLACED, [{"card": CARD}], cites=0, receipt_uid="0x" + "0" * 64)
    assert of("B-GRC", verified(builder)) == ("ABSENT", "receipt-missing", "C6", None)
    found = Verifier().verify(builder.bundle(), None)
    assert (found.verdict, found.rule, found.reason) == (
        "PAYMENT-NOT-VERIFIED",
        "V3",
        "card-subject",
    )


def test_warnings_leave_the_verdict_as_it_was():
    builder = bought(with_item(quantity=1))
    builder.checkpoint(checkpoint_sha256=HASH)
    found = verified(builder, authorized_at="2026-03-12T10:00:00Z")
    assert found.verdict == "RECORDED-BEFORE-CHARGE"
    assert [each.message for each in found.warnings][1:] == [
        "The order's total is 415.00 USD, and its items add up to 207.50 USD.",
        "The charge came 10 days after the witness saw the order.",
    ]
    assert found.warnings[0].code == "receipt-of-another-checkpoint"
    assert not verified(bought(), authorized_at="2026-03-03T09:00:04Z").warnings


def test_a_pointer():
    builder, uri = bought(), "https://shop.example/bundle"
    data, entry = builder.bundle(), builder.entry_hash(0)

    def followed(*pointer):
        def fetch(address, rules):
            return data if address == uri else builder.fetch(address, rules)

        found = Verifier(Pins.of(builder.pins()), True, fetch).follow(Pointer(*pointer), CHARGE)
        return (
            found.rule,
            found.failed_check or found.reason,
            found.pointer.status,
            found.pointer.entry_cited,
        )

    assert followed(uri, entry) == ("C5", None, "fetched", True)
    assert followed(uri, entry, sha256(data)) == ("C5", None, "match", True)
    assert followed(uri, entry, HASH) == ("C1", "P1.pointer", "mismatch", None)
    assert followed(uri, HASH) == ("C1", "P2.entry", "fetched", False)
    assert followed(f"{uri}/gone", entry) == ("C3", "pointer-unfetchable", "unfetchable", None)
