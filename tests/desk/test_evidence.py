from datetime import datetime
from pathlib import Path

import pytest

from chargebook.evidence.builder import CARD, ORDER, Builder
from tests.evidence.bundles import bought
from tests.office import on_sqlite
from tests.records import dispute, saved, table, unix
from tests.web.serving import served

TIME = "--charge-authorized-at", "2026-03-02T09:05:00Z"
STRIPE = (
    "id,Dispute Created (UTC),Charge Created (UTC),Dispute Amount,Dispute Currency,Charge Amount,"
    "Charge Currency,Charge ID,Payment Intent,Status",
    "du_1,2026-03-20 12:00,2026-03-02 09:05,50.00,usd,415.00,usd,ch_1,pi_1,needs_response",
)
ADYEN = (
    "Psp Reference,Merchant Reference,Record Date,Record Type,Dispute PSP Reference,Dispute Amount,"
    "Dispute Currency,Payment Date,Payment Date TimeZone,Payment Amount,Payment Currency",
    "ch_1,H-7731,2026-03-20 12:00:00,Chargeback,du_1,50.00,USD,2026-03-02 10:05:00,CET,415,USD",
)


@pytest.fixture(autouse=True)
def bundle(_own_settings):
    Path("bundle.json").write_bytes(bought().bundle())


def test_a_bundle_enters_the_log_and_is_warned_of_on_a_second_charge(desk):
    before = desk.breaks()
    assert "do not say when" in desk.refusal(
        "evidence", "attach", "CB-1005", "bundle.json", by="analyst"
    )
    first = desk.get("evidence", "attach", "CB-1005", "bundle.json", *TIME, by="analyst")
    assert (first["charge"]["amount_minor"], first["bindings"]["B-CARD"]["state"]) == (
        "41500",
        "BOUND",
    )
    assert (first["charge_from"]["amount_minor"], first["charge_from"]["authorized_at"]) == (
        "assumed",
        "stated",
    )
    (repacked := bought()).tick()
    Path("bundle.json").write_bytes(repacked.bundle())
    second = desk.get("evidence", "attach", "CB-1003", "bundle.json", *TIME)
    assert second["verdict"] == "DOES-NOT-MATCH-CHARGE"
    (shown,) = desk.get("case", "CB-1005")["evidence"]
    assert shown["verdict"] == first["verdict"] and shown["warnings"][-1]["message"].endswith(
        "CB-1003."
    )
    assert [each["code"] for each in second["warnings"][-2:]] == [
        "charge-assumed",
        "offered-for-another-charge",
    ]
    desk.do("evidence", "show", second["evidence"], "--bundle=again.json", by="auditor")
    assert Path("again.json").read_bytes() == repacked.bundle()
    assert (desk.breaks(), desk.verify()["status"]) == (before, "unanchored")


@on_sqlite
@pytest.mark.parametrize("source", ["stripe", "stripe's API", "adyen"])
def test_the_charge_comes_from_the_records_and_cannot_be_overruled(office, source):
    charge = {"id": "ch_1", "amount": 41500, "currency": "usd", "created": unix(2) - 175 * 60}
    rows = ADYEN if source == "adyen" else STRIPE
    office.load(
        saved("a.json", dispute(charge=charge)) if "API" in source else table("a.csv", *rows)
    )
    found = office.get("evidence", "attach", "du_1", "bundle.json")
    assert list(found["charge"].values())[:4] == ["ch_1", "41500", "USD", TIME[1]]
    assert found["matches"]["merchant_order_id"] == (source == "adyen" or None)
    Path("bundle.json").write_bytes(bought(now=datetime(2026, 3, 2, 9, 5)).bundle())
    rough = office.get("evidence", "attach", "du_1", "bundle.json")
    assert "charge-time-to-the-minute" in [each["code"] for each in rough["warnings"]]
    exact = office.get("evidence", "attach", "du_1", "bundle.json", TIME[0], "2026-03-02T09:05:40Z")
    assert (rough["before_authorization"], exact["before_authorization"]) == (False, True)
    later = "--charge-authorized-at=2026-03-03T09:05:00Z"
    assert "The records give" in office.refusal("evidence", "attach", "du_1", "bundle.json", later)


@on_sqlite
def test_erasure_reaches_inside_a_bundle(desk):
    builder = Builder()
    digest = builder.instruct({"card": CARD}, text="Book a room for Zoë Quillfeather")
    builder.act({"instruction_sha256": digest, "order": ORDER})
    Path("bundle.json").write_bytes(builder.bundle())
    number = desk.get("evidence", "attach", "CB-1005", "bundle.json", *TIME)["evidence"]
    desk.do("erase", "Zoë Quillfeather", "--yes", by="admin")
    desk.do("erase", "Bound", "--yes", by="admin")
    case = desk.get("case", "CB-1005")
    assert "Quillfeather" not in str(case)
    assert case["evidence"][0]["bindings"]["B-LOG"]["state"] == "BOUND"
    assert desk.sql("SELECT length(data) FROM vault WHERE kind = 'bundle'") == [(0,)]
    assert "no longer kept" in desk.refusal("evidence", "show", number, "--bundle=b", by="admin")
    assert desk.verify()["status"] == "unanchored"


@on_sqlite
def test_over_http(desk):
    with served(desk.location) as web:
        web.tokens, path = desk.tokens, "/cases/CB-1005/evidence"
        files, data = {"bundle": Path("bundle.json").read_bytes()}, {"authorized_at": TIME[1]}
        number = web.api("POST", path, files=files, data=data).json()["evidence"]
        assert [each["rule"] for each in web.get("/cases/CB-1005")["evidence"]] == ["C3"]
        assert web.api("GET", f"/evidence/{number}/a4.pdf").content.startswith(b"%PDF")
        assert web.get(f"/evidence/{number}/datapoints.json")["agent_card_binding_state"] == "BOUND"
        refused = web.api("POST", path, files={"bundle": b"a,b"}, data=data)
        assert "not an evidence bundle" in refused.json()["detail"]
