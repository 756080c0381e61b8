import json
import socket
import sys
import time
from pathlib import Path

import pytest
from typer.testing import CliRunner

from chargebook.cli import app
from chargebook.sources.pulling import access, api, draft
from chargebook.sources.pulling import pull as pulls
from tests.sources.stripe_server import (
    DAY,
    KEY,
    MARCH_1,
    PERSON,
    RATE,
    Reply,
    Stripe,
    dispute,
    listed,
    serving,
    transaction,
)

FOLDER = Path("stripe")
FILES = ["balance_transactions.jsonl", "disputes.jsonl"]
PAGES = [
    (None, None),
    (None, "du_99"),
    (None, "du_199"),
    ("adjustment", None),
    ("adjustment", "txn_adjustment_99"),
    ("stripe_fee", None),
]
COUNTERED = "Card Dispute Countered Fee (2024-03-01)"


@pytest.fixture(autouse=True)
def server(monkeypatch):
    transactions = [
        *map(transaction, range(200)),
        transaction(0, "charge", description=PERSON),
        transaction(0, "stripe_fee", source=None, description=COUNTERED),
    ]
    with serving(Stripe([dispute(number) for number in range(201)], transactions)) as stripe:
        monkeypatch.setenv("STRIPE_API_KEY", KEY)
        monkeypatch.setenv("STRIPE_API_BASE", stripe.url)
        monkeypatch.delenv("STRIPE_SECRET_KEY", raising=False)
        resolve = socket.getaddrinfo

        def only_the_server(host, port, *more):
            if f"http://{host}:{port}" != stripe.url:
                pytest.fail(f"{host}:{port} is not the test's server")
            return resolve(host, port, *more)

        monkeypatch.setattr(socket, "getaddrinfo", only_the_server)
        yield stripe


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    recorded = []
    monkeypatch.setattr(api, "sleep", recorded.append)
    return recorded


def pull(*words, exits=0):
    result = CliRunner().invoke(app, ["pull", "stripe", *words], catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (exits, ""), result.stderr
    assert KEY not in result.stderr
    assert PERSON not in result.stderr
    return result.stderr


def cut_short(server, at=2):
    server.fail_from(at, Reply(503))
    said = pull(exits=2)
    server.recover()
    return said


def on_disk(folder=FOLDER):
    return {path.name: path.read_bytes() for path in sorted(Path(folder).glob("*"))}


def visible():
    return {name: content for name, content in on_disk().items() if not name.startswith(".")}


def saved(name):
    lines = (FOLDER / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line, parse_float=str) for line in lines]


def asked(server):
    return [(each.query.get("type"), each.query.get("starting_after")) for each in server.requests]


def test_every_page_is_read_with_get_alone(server):
    said = pull()
    assert asked(server) == PAGES
    assert {(each.method, each.query["limit"]) for each in server.requests} == {("GET", "100")}
    assert list(on_disk()) == FILES
    assert [each["id"] for each in saved("disputes")] == [f"du_{n}" for n in range(201)]
    assert len({each["id"] for each in saved("balance_transactions")}) == 201
    assert "201 disputes and 201 balance transactions" in said
    assert "chargebook reconcile stripe" in said


def test_objects_keep_the_shape_and_digits_that_they_came_with():
    pull()
    row = transaction(0, fee_details=[{"amount": 1500, "currency": "usd", "type": "stripe_fee"}])
    card = {"brand": "visa", "network": "visa", "case_type": "chargeback"}
    expected = dispute(
        0,
        evidence_details={"due_by": 0, "past_due": False},
        payment_method_details={"type": "card", "card": card},
        balance_transactions=[row],
    )
    del expected["evidence"], expected["metadata"], expected["a_field_added_later"]
    assert saved("disputes")[0] == expected
    assert saved("balance_transactions")[0] == row
    assert saved("balance_transactions")[-1]["description"] == COUNTERED
    assert all(f'"exchange_rate": {RATE},'.encode() in each for each in on_disk().values())


def test_neither_a_person_nor_the_key_ever_reaches_the_disk(server):
    server.transactions[0]["description"] = f"Chargeback withdrawal for {PERSON}"
    server.disputes[0] = dispute(
        0,
        charge={"id": "ch_0", "billing_details": {"name": PERSON}},
        balance_transactions=[transaction(0, description=f"Refund to {PERSON}")],
    )
    cut_short(server, at=5)
    unfinished = on_disk()
    pull()
    assert len(unfinished) == 3
    for content in (*unfinished.values(), *on_disk().values()):
        assert PERSON.encode() not in content
        assert KEY[-10:].encode() not in content
    assert saved("disputes")[0]["charge"] == "ch_0"


def test_since_and_account_go_with_every_request_and_telemetry_with_none(server):
    said = pull("--since", "29 Feb 2024", "--account", "acct_1Invented", "-o", "my books/stripe")
    assert "2 disputes and 3 balance transactions" in said
    assert "reconcile 'my books/stripe'" in said
    for request in server.requests:
        assert request.query["created[gte]"] == str(MARCH_1 - DAY)
        assert request.headers["Stripe-Account"] == "acct_1Invented"
        assert "telemetry" not in str(request.headers).lower()


def test_an_account_with_no_disputes_gives_empty_files(server):
    server.disputes, server.transactions = [], []
    assert "0 disputes" in pull()
    assert on_disk() == dict.fromkeys(FILES, b"")


def test_a_finished_pull_is_read_afresh_and_replaced_only_by_a_whole_one(server):
    pull()
    before = on_disk()
    server.recover()
    server.disputes[150]["status"] = "won"
    cut_short(server, at=5)
    assert visible() == before
    pull()
    assert saved("disputes")[150]["status"] == "won"


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (Reply(429), [1, 2]),
        (Reply(429, headers={"Retry-After": "17"}), [17, 17]),
        (Reply(429, headers={"Retry-After": "soon"}), [1, 2]),
        (Reply(500), [1, 2]),
        (Reply(503, "<html>Busy</html>", {"Retry-After": "9"}), [9, 9]),
        (Reply(502, {"error": "busy"}), [1, 2]),
        (Reply(0), [1, 2]),
        (Reply(200, '{"object": "li', missing_bytes=50), [1, 2]),
    ],
)
def test_a_passing_fault_is_waited_out(server, waits, fault, expected):
    server.faults = {1: fault, 2: fault}
    assert "201 disputes" in pull()
    assert waits == expected
    assert asked(server) == [PAGES[0], PAGES[1], PAGES[1], *PAGES[1:]]


def test_a_lasting_fault_ends_the_pull(server, waits):
    said = cut_short(server)
    assert waits == [1, 2, 4, 8, 16, 32]
    assert "HTTP 503, after 7 attempts" in said
    assert "the same command goes on" in said


def test_a_long_wait_is_left_to_the_user(server, waits):
    server.faults = {0: Reply(429, headers={"Retry-After": "3600"})}
    assert "3,600 seconds" in pull(exits=2)
    assert waits == []


@pytest.mark.parametrize("at", range(1, len(PAGES)))
def test_a_resumed_pull_asks_only_for_the_rest_and_ends_the_same(server, at):
    cut_short(server, at)
    assert visible() == {}
    for part in FOLDER.glob(".*.jsonl.part"):
        part.write_bytes(part.read_bytes() + b'{"id": "never_bookmarked"}\n{"id": "cut in ha')
    said = pull()
    assert "Going on" in said
    assert "201 disputes and 201 balance transactions" in said
    assert asked(server) == PAGES[at:]
    pull("-o", "whole")
    assert on_disk() == on_disk("whole")


def test_ctrl_c_keeps_the_pages_so_far(server, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(api, "sleep", interrupt)
    server.faults = {2: Reply(429)}
    assert "the same command goes on" in pull(exits=130)
    server.recover()
    pull()
    assert asked(server) == PAGES[2:]


def test_money_that_moved_after_the_start_waits_for_the_next_pull(server, monkeypatch):
    monkeypatch.setattr(pulls, "time", lambda: MARCH_1)
    cut_short(server, at=3)
    server.transactions.insert(0, transaction(999, created=MARCH_1 + 60))
    monkeypatch.setattr(pulls, "time", lambda: MARCH_1 + 120)
    assert "201 balance transactions" in pull()
    assert "202 balance transactions" in pull()


@pytest.mark.parametrize(
    ("words", "key"),
    [(["--since", "2020-01-01"], KEY), (["--account", "acct_1"], KEY), ([], f"{KEY}2")],
)
def test_another_request_starts_afresh(server, monkeypatch, words, key):
    cut_short(server)
    monkeypatch.setenv("STRIPE_API_KEY", key)
    assert "Starting afresh: the unfinished pull in stripe had another" in pull(*words)
    assert asked(server) == PAGES
    assert len(saved("disputes")) == 201


def test_a_stale_pull_starts_afresh(server, monkeypatch):
    cut_short(server)
    monkeypatch.setattr(pulls, "time", lambda: time.time() + 2 * DAY)
    assert "did not start in the last day" in pull()
    assert asked(server) == PAGES


@pytest.mark.parametrize("name", [".pull.json", ".disputes.jsonl.part"])
def test_a_damaged_pull_starts_afresh(server, name):
    cut_short(server)
    (FOLDER / name).write_text("{")
    assert "is damaged" in pull()
    assert len(saved("disputes")) == 201


def test_restart_drops_the_unfinished_pull(server):
    cut_short(server)
    pull("--restart")
    assert asked(server) == PAGES


def test_a_mistyped_key_costs_no_earlier_work(server, monkeypatch):
    cut_short(server)
    before = on_disk()
    monkeypatch.setenv("STRIPE_API_KEY", "sk_test_mistyped")
    pull(exits=2)
    assert on_disk() == before


def test_of_two_pulls_into_one_folder_the_overtaken_one_stops():
    first = draft.fresh(FOLDER, "request", 0)
    first.add("dispute", [dispute(0)], has_more=True)
    draft.resumed(FOLDER, "request", 0).add("dispute", [dispute(1)], has_more=True)
    with pytest.raises(access.PullError, match="Another pull"):
        first.add("dispute", [dispute(1)], has_more=True)


def test_a_bad_key_is_one_line_that_does_not_quote_it(monkeypatch, waits):
    monkeypatch.setenv("STRIPE_API_KEY", "sk_test_mistyped")
    assert pull(exits=2) == "error: Stripe refused the key (HTTP 401). Check STRIPE_API_KEY.\n"
    assert waits == []
    assert not FOLDER.exists()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply(403, {"error": {"message": KEY}}), "needs Read on Disputes, Balance"),
        (Reply(400, {"error": {"message": f"No {KEY} or rk_test_**89"}}), "No [key] or [key]"),
        (Reply(302, headers={"Location": "/elsewhere"}), "redirects"),
        (Reply(404, f"<html>{KEY}</html>"), "not its list (HTTP 404)"),
        (Reply(200, f'{{"evidence": "{PERSON}'), "not its list"),
        (Reply(200, []), "not its list"),
        (Reply(200, {"object": "list", "data": []}), "not its list"),
        (Reply(200, listed([transaction(0)], False)), "not its list"),
        (Reply(200, listed([dispute(0, id=None)], False)), "not its list"),
        (Reply(200, listed([dispute(0, amount=float("nan"))], False)), "not its list"),
        (Reply(200, listed([], True)), "does not advance"),
    ],
)
def test_a_refusal_or_nonsense_is_one_line_and_is_not_retried(server, reply, expected):
    server.fail_from(0, reply)
    [line] = pull(exits=2).splitlines()
    assert expected in line
    assert len(server.requests) == 1


@pytest.mark.parametrize("period", [1, 2])
def test_pages_that_come_round_again_are_an_error(server, period):
    server.faults = {n: Reply(200, listed([dispute(n % period)], True)) for n in range(50)}
    assert "does not advance" in pull(exits=2)
    assert len(server.requests) == period + 1


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["--since", "03/04/2026"], "more than one day"),
        (["--account", KEY], "starts with acct_"),
        (["--api-base", KEY], "an address like"),
    ],
)
def test_bad_options_are_refused_before_any_request(server, words, expected):
    assert expected in pull(*words, exits=2)
    assert server.requests == []


@pytest.mark.parametrize(
    "address",
    ["http://stripe.invalid", "http://127.0.0.1.invalid", "https://me:secret@stripe.invalid"],
)
def test_an_address_that_could_expose_a_secret_is_refused(address):
    with pytest.raises(access.PullError, match="--api-base"):
        access.access_to(address, None)


def test_a_plain_request_never_goes_through_a_proxy(server, monkeypatch):
    with serving(Stripe([], [])) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        pull()
    assert proxy.requests == []


def test_the_key_may_be_in_either_variable(monkeypatch):
    monkeypatch.delenv("STRIPE_API_KEY")
    assert "Set STRIPE_API_KEY" in pull(exits=2)
    monkeypatch.setenv("STRIPE_SECRET_KEY", f"{KEY}\nmore")
    assert "STRIPE_SECRET_KEY has a character" in pull(exits=2)
    monkeypatch.setenv("STRIPE_SECRET_KEY", f"{KEY}\n")
    pull()


def test_a_folder_that_cannot_be_written_is_explained():
    FOLDER.write_text("a file")
    assert "stripe cannot be written" in pull(exits=2)


def test_without_the_sdk_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "stripe", None)
    for module in (api, pulls):
        monkeypatch.delitem(sys.modules, module.__name__)
    assert "pip install '.[stripe]'" in pull(exits=2)
