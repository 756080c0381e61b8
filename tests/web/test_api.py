import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
import schemathesis
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import planted
from chargebook.desk import queue
from tests.helpers import append
from tests.office import POSTINGS, on_sqlite
from tests.records import table

CASE = "/cases/CB-1003"


def test_pages_cover_each_order_once_both_ways(office, serve, cli, monkeypatch):
    cli("generate", "book", "--cases", "40", "--no-notes")
    office.load("book")
    office.staff().settle("propose", "write-off", "--max-amount", "100", "--code", "goodwill")
    web, everything = serve(office), office.breaks("--status", "all")
    assert {each["status"] for each in everything.values()} == {"open", "written_off"}
    for sort in ("urgency", "-gap", "age", "deadline", "-case"):
        pages = [web.get("/breaks", status="all", sort=sort, limit=7)]
        while cursor := pages[-1]["next"]:
            pages.append(web.get("/breaks", status="all", sort=sort, limit=7, cursor=cursor))
        items = [each for page in pages for each in page["items"]]
        assert sorted(e["case"] for e in items) == sorted(everything)
        back = web.get("/breaks", status="all", sort=sort, limit=7, cursor=pages[1]["previous"])
        assert back == pages[0]
        if sort == "-gap":
            gaps = [abs(Decimal(each["gap_amount"])) for each in items]
            assert gaps == sorted(gaps)
    monkeypatch.setattr(queue, "_AT_ONCE", 5)
    assert len(web.page("/queue/export", status="any").text.splitlines()) == 41
    monkeypatch.setattr(queue, "MOST_COUNTED", 5)
    assert web.get("/breaks")["count"] is None
    assert web.page("/queue/count", status="all").text == str(len(everything))
    assert web.api("GET", "/breaks", params={"cursor": pages[0]["next"]}).status_code == 422


def test_search_takes_a_case_a_merchant_or_part_of_one(web):
    for words, found in {
        " cb-1005": ["CB-1005"],
        "m-hotel": ["CB-1002", "CB-1005"],
        "ferr": ["CB-1007", "CB-1008"],
        "101": ["CB-1010"],
        "%": [],
    }.items():
        items = web.get("/breaks", search=words, status="any", sort="case")["items"]
        assert [each["case"] for each in items] == found


def test_the_overview_adds_up_and_follows_the_book(web, desk):
    def dollars():
        return web.get("/overview")["currencies"][0]

    before = dollars()
    # 64.90, 1,180.00 and 7,600.00 were debited twice, and one debit was 36.00 too large.
    assert (before["currency"], before["at_stake"], before["breaks"]) == ("USD", "8880.90", 4)
    assert before["trend"][-1]["open"] == sum(each["breaks"] for each in before["ageing"]) == 4
    merchants = {each["name"]: each for each in before["by_merchant"]}
    assert merchants["M-FURNITURE"]["net_loss"] == "15225.00"
    assert [merchants["M-BICYCLES"][each] for each in ("won", "decided", "net_loss")] == [
        1,
        1,
        "15.00",
    ]
    assert merchants["M-HOTEL"]["decided"] == 0
    desk.settle("propose", "write-off", "CB-1005", "--code", "small-balance")
    assert (dollars()["at_stake"], dollars()["breaks"]) == ("8844.90", 3)
    bad = table("postings.csv", POSTINGS, "CB-1001,P-9,someday,CB-FEE,DR,1.00,")
    desk.load(bad, "--hold-bad-rows")
    assert web.get("/overview")["refusals"] == [
        {"decision_type": "case_verdict", "check": "provenance", "cases": 1, "rate": 0.1}
    ]


def test_a_request_sent_many_times_at_once_is_done_once(web, desk):
    def comment(text="Chased", by="analyst"):
        return web.api("POST", f"{CASE}/comments", {"text": text}, by, {"Idempotency-Key": "k"})

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: comment(), range(6)))
    assert [(each.status_code, each.json()) for each in answers] == [(201, {"cases": 1})] * 6
    assert sum("Idempotent-Replayed" in each.headers for each in answers) == 5
    assert comment("Other words").status_code == 422
    desk.do("log", "rebuild")
    assert "Idempotent-Replayed" in comment().headers
    assert "Idempotent-Replayed" not in comment(by="admin").headers
    assert [each["by"] for each in web.get(CASE)["history"]] == [None, "analyst", "admin"]


def test_a_stale_edit_is_refused_whole(web):
    listed, seen = web.get("/breaks", currency="USD"), web.seen("CB-1003")

    web.api("POST", f"{CASE}/comments", {"text": "This changes nothing"})

    def assign(headers):
        return web.api("PUT", f"{CASE}/owner", {"owner": "me"}, headers=headers).status_code

    def assign_all(currency):
        asked = {"filter": {"currency": currency}, "seen": listed["seen"], "owner": "analyst"}
        return web.api("POST", "/breaks/assignments", asked).status_code

    assert [assign(e) for e in ({}, {"If-Match": '"999"'}, seen, seen)] == [428, 412, 200, 412]
    assert (assign_all("USD"), assign_all("EUR")) == (412, 200)
    assert {e["currency"] for e in web.get("/breaks", owner="analyst")["items"]} == {"EUR"}
    asked = {"filter": {}, "seen": listed["seen"], "text": "All of them"}
    assert "filter is empty" in web.api("POST", "/breaks/comments", asked).text


@on_sqlite
def test_a_program_can_import_review_settle_export_and_close(office, serve, book):
    web = serve(office.staff())

    def send():
        files = [("files", (each.name, each.read_bytes())) for each in sorted(book.iterdir())]
        return web.api("POST", "/imports", by="analyst", files=files)

    def settle(path, asked):
        (number,) = web.api("POST", path, asked, "approver", web.seen("CB-1003")).json()[
            "proposals"
        ]
        assert web.api("POST", f"/proposals/{number}/approval", by="approver").status_code == 403
        assert web.api("POST", f"/proposals/{number}/approval").json()["status"] == "approved"

    assert send().json()["new_cases"] == 10
    assert send().json()["import"] is None
    append(book / "postings.csv", "CB-1001,P-9,someday,CB-FEE,DR,1.00,")
    (problem,) = send().json()["problems"]
    assert (problem["source"], problem["case"]) == ("postings.csv", "CB-1001")

    claim = {"effect": "final", "subject": "ND-3002", "day": "2026-05-22"}
    asked, path = {"note": 1, "claims": [claim]}, "/cases/CB-1002"
    tried = web.api("POST", f"{path}/reviews", asked | {"dry_run": True}).json()
    assert (tried["after"]["verdict"], web.get(path)["verdict"]) == ("MISSING-CREDIT", "RECONCILED")
    web.api("POST", f"{path}/reviews", asked, headers=web.seen("CB-1002"))
    assert web.get(path)["notes"][0]["without"] == {"verdict": "RECONCILED", "gap_amount": "0.00"}
    assert web.get(path, as_at="2026-05-21")["verdict"] == "RECONCILED"

    debits, credits = ([{"account": each, "amount": "64.90"}] for each in ("Due", "Loss"))
    settle(f"{CASE}/journals", {"debits": debits, "credits": credits, "memo": "Second debit"})
    once = {"Idempotency-Key": "export"}
    first, again = (web.api("POST", "/journal-exports", {}, headers=once) for _ in range(2))
    assert "Second debit" in first.text and first.text == again.text
    assert web.api("POST", "/journal-exports", {}).status_code == 422
    settle("/closings", {"period": "2026-05"})
    assert web.get("/statement", period="2026-05")["status"] == "closed"
    anchor = {"checkpoint": web.api("POST", "/log/checkpoints").json()}
    assert web.api("POST", "/log/verifications", anchor).json()["status"] == "anchored"


@on_sqlite
def test_a_close_on_a_tampered_store_stops_writes(web, desk):
    (number,) = web.api("POST", "/closings", {"period": "2026-05"}, "analyst").json()["proposals"]
    desk.sql("UPDATE cases SET why = 'Nothing' WHERE key = 'CB-1003'")
    assert web.api("POST", f"/proposals/{number}/approval").status_code == 503
    assert "Writes are stopped" in web.page("/log").text


@on_sqlite
def test_a_stores_diagnosis_is_that_of_its_files(office, serve, cli, tmp_path):
    issuer = planted.write(tmp_path / "book", 3000, 1, planted.Plant("issuer", 0.6))
    office.load("book")
    asked = dict(zip(("from", "to"), map(str, planted.WINDOW), strict=True))
    found = serve(office).api("POST", "/diagnoses", asked).json()
    assert found["cause"] == {"dimension": "issuer", "value": issuer}
    window = "{from}..{to}".format(**asked)
    assert found == json.loads(cli("diagnose", "book", "--window", window, "--format=json").stdout)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_schemathesis_finds_no_server_error(web):
    schema = schemathesis.openapi.from_dict(web.client.get("/openapi.json").json())
    checks = [
        schemathesis.checks.not_a_server_error,
        schemathesis.checks.response_schema_conformance,
    ]
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) > 30
    statuses = set()
    # Revoking the token comes last.
    for operation in sorted(operations, key=lambda each: each.method == "delete"):
        modes = (operation.as_strategy(generation_mode=e) for e in schemathesis.GenerationMode)

        @settings(max_examples=settings().max_examples // 3)
        @given(st.one_of(*modes), st.booleans())
        def attempt(case, is_real):
            headers = {"Authorization": f"Bearer {web.tokens['admin']}"}
            if is_real and "case" in (case.path_parameters or ()):
                case.path_parameters["case"] = "CB-1003"
                headers["If-Match"] = str(
                    web.client.get("/api/v1/log", headers=headers).json()["size"]
                )
            answer = case.call_and_validate(base_url=web.url, headers=headers, checks=checks)
            statuses.add(answer.status_code)

        attempt()
    assert {200, 201, 404, 422} <= statuses


@on_sqlite
def test_an_override_is_the_verdict_and_a_case_has_none_before_it_begins(web, desk):
    desk.settle("propose", "override", "CB-1001", "--verdict=missing-credit", "--reason=Seen")
    for days in ({}, {"as_at": "2026-05-31"}, {"known_on": "2999-01-01"}):
        found = web.get("/cases/CB-1001", **days)
        assert (found["verdict"], found["overridden_from"]) == ("MISSING-CREDIT", "RECONCILED")
    assert "had not begun" in web.api("GET", "/cases/CB-1001?as_at=2020-01-01").json()["detail"]


@on_sqlite
def test_the_log_screen_reads_a_checkpoint_as_powershell_saves_it(web):
    saved = web.api("POST", "/log/checkpoints").text.encode("utf-16")
    page = web.submit("/log/verifications", files={"checkpoint": ("c.json", saved)})
    assert (page.status_code, "Anchored." in page.text) == (200, True)
