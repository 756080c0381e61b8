"""The language-model reader and its faults, against a stand-in for both APIs on loopback."""

import json
import logging
import socket
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import chargebook
from chargebook.notes.llm import prompt
from chargebook.notes.llm.rates import Rate, Tokens
from tests.helpers import by_case, write_rows

KEY = "sk-very-secret-0123456789"
REVERSAL = "MJ-77 reversed PST-4008 on 20 May."
MODELS = {"openai": "gpt-5-mini", "anthropic": "claude-haiku-4-5"}


def claims(*spelled):
    names = ("effect", "subject", "day", "certainty")
    return json.dumps({"claims": [dict(zip(names, each.split(), strict=True)) for each in spelled]})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append((self.path, dict(self.headers), body))
        note = json.loads(body["messages"][-1]["content"])["note"]
        is_canary = note.startswith("The decision")
        status = server.statuses.pop(0) if server.statuses else server.status_of(note)
        text = server.canary if is_canary else server.answer
        if status != 200:
            reply = {"error": {"message": f"no, with {KEY}"}}
        elif self.path == "/v1/messages":
            usage = {"input_tokens": 20, "cache_read_input_tokens": 800, "output_tokens": 30}
            reply = {"content": [{"type": "text", "text": text}], "usage": usage}
        else:
            usage = {"prompt_tokens": 820, "completion_tokens": 30}
            usage["prompt_tokens_details"] = {"cached_tokens": 800}
            reply = {"choices": [{"message": {"content": text}}], "usage": usage}
        if server.usage is not None:
            reply["usage"] = server.usage
        data = server.raw or json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if server.raw else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture(params=list(MODELS))
def server(request, book, tmp_path, monkeypatch):
    monkeypatch.setenv("CHARGEBOOK_LLM_KEY", KEY)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.requests, made.statuses, made.raw, made.vendor = [], [], None, request.param
        made.usage = None
        made.status_of = lambda note: 200
        made.canary = claims("final DECISION-1 DATE-1 certain")
        made.answer = claims("reversed POSTING-1 DATE-1 certain")
        made.settings = {
            "reader": "llm",
            "llm": f"{request.param}:{MODELS[request.param]}",
            "llm_url": f"http://127.0.0.1:{made.server_port}/v1",
            "cache_dir": tmp_path / "cache",
        }

        def run(*texts, **options):
            notes = [["CB-1003", "Settlement desk", text] for text in texts or [REVERSAL]]
            write_rows(book / "notes.csv", [["case", "desk", "text"], *notes])
            return by_case(chargebook.reconcile(book, **made.settings | options))["CB-1003"]

        def record():
            lines = (tmp_path / "cache/llm-calls.jsonl").read_text().splitlines()
            return list(map(json.loads, lines))

        made.run, made.record = run, record
        threading.Thread(target=made.serve_forever, args=(0.01,)).start()
        yield made
        made.shutdown()


def many(count):
    return [f"{'very ' * number}late: {REVERSAL}" for number in range(count)]


def test_a_claim_decides_the_case_and_no_figure_or_contact_is_sent(server):
    found = server.run(f"{REVERSAL} It was 64.90; ask ann@example.com or 415-555-0199 now.")
    assert (found["verdict"], found["reversed"]) == ("RECONCILED", ["PST-4008"])
    assert str(found["rests_on"][0]["effective"]) == "2026-05-20"
    assert json.loads(server.requests[-1][2]["messages"][-1]["content"]) == {
        "note": "[REFERENCE] reversed [POSTING-1] on [DATE-1]. It was [AMOUNT]; ask or now."
    }


def test_every_call_starts_with_the_same_bytes_and_asks_for_the_schema(server):
    server.run(*many(3))
    for _, _, body in server.requests:
        body["messages"].pop()
    assert len({json.dumps(body) for _, _, body in server.requests}) == 1
    body = server.requests[0][2]
    if server.vendor == "openai":
        assert body["response_format"]["json_schema"]["schema"] == prompt.SCHEMA
    else:
        assert body["output_config"]["format"]["schema"] == prompt.SCHEMA
        assert body["system"][0]["cache_control"] == {"type": "ephemeral"}


def test_an_answer_has_no_field_for_money_an_act_or_a_person():
    fields = prompt.SCHEMA["$defs"]["_Claim"]
    assert set(fields["properties"]) == {"effect", "subject", "day", "certainty"}
    assert fields["additionalProperties"] is False


@pytest.mark.parametrize("subject", ["POSTING-2", "PST-4008", "DATE-1", "posting/arbitration fee"])
def test_a_subject_that_the_note_does_not_hold_changes_nothing(server, subject):
    server.answer = claims("reversed X DATE-1 certain").replace("X", subject)
    found = server.run()
    assert (found["verdict"], found["candidate"]) == ("HELD", "DUPLICATE")


def test_an_id_that_is_not_on_the_case_changes_nothing(server):
    found = server.run("MJ-77 reversed PST-9999 on 20 May.")
    assert (found["verdict"], found["disregarded"][0]["subject"]) == ("DUPLICATE", "PST-9999")


def test_a_described_subject_is_resolved_by_code(server):
    server.answer = claims("reversed posting/debit/last DATE-1 certain")
    assert server.run("The second debit was undone on 20 May.")["reversed"] == ["PST-4008"]


@pytest.mark.parametrize(
    "answer",
    [
        "I cannot help with that.",
        '{"claims": [], "refund": "64.90"}',
        '{"claims": [{"effect": "reversed", "subj',
        claims("final POSTING-1 DATE-1 certain"),
        claims("reversed POSTING-1 DATE-2 certain"),
        claims("reversed merchant DATE-1 certain"),
    ],
)
def test_an_unusable_answer_holds_the_case_and_is_not_bought_again(server, answer):
    server.answer = answer
    for _ in range(2):
        (reason,) = server.run()["review"]
        assert "no usable answer" in reason
    assert len(server.requests) == 2


@pytest.mark.parametrize("claim", ["DATE-1 probable", "DATE-1 possible", "none certain"])
def test_an_unsure_or_undated_claim_holds_the_case(server, claim):
    server.answer = claims(f"reversed POSTING-1 {claim}")
    assert server.run()["verdict"] == "HELD"


def test_each_call_is_recorded_with_its_tokens_and_cost(server):
    server.run()
    costs = {"openai": "0.000085000", "anthropic": "0.000250000"}
    for line in server.record():
        assert line["tokens"] == {"input": 20, "cache_read": 800, "cache_write": 0, "output": 30}
        assert (line["cost"], line["rate_card"]) == (costs[server.vendor], "2026-08-21")
    assert len(server.record()) == 2


@pytest.mark.parametrize("usage", [{}, {"prompt_tokens": -5, "completion_tokens": 1}])
def test_an_answer_whose_tokens_are_not_counted_is_kept_at_no_known_cost(server, usage):
    server.usage = usage
    assert server.run()["verdict"] == "RECONCILED"
    assert {(line["status"], line["cost"]) for line in server.record()} == {(200, None)}


def test_a_fraction_of_a_billionth_is_rounded_up():
    assert Rate(input=Decimal("0.0001"), output=0).cost(Tokens(input=1, cache_write=2)) == 1


def test_408_429_and_5xx_are_retried(server):
    server.statuses = [408, 429, 500, 529]
    assert server.run()["verdict"] == "RECONCILED"
    assert [line["status"] for line in server.record()] == [408, 429, 500, 529, 200, 200]


@pytest.mark.parametrize(("status", "calls"), [(400, 1), (401, 1), (404, 1), (409, 1), (503, 5)])
def test_other_faults_are_not_and_the_key_is_never_shown(server, status, calls, caplog, tmp_path):
    server.status_of = lambda note: status
    caplog.set_level(logging.DEBUG)
    with pytest.raises(chargebook.ModelUnavailableError, match=f"HTTP {status}") as raised:
        server.run()
    assert len(server.requests) == calls
    assert KEY in str(server.requests[0][1])
    assert KEY not in f"{raised.value}{server.record()}{caplog.text}"


def test_a_server_that_is_down_or_is_no_api_is_a_clear_error(server):
    server.raw = b"<html>Welcome</html>"
    with pytest.raises(chargebook.ModelUnavailableError, match="not in the API's format"):
        server.run()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(chargebook.ModelUnavailableError, match="could not be reached"):
            server.run(llm_url=f"http://127.0.0.1:{silent.getsockname()[1]}")
    assert len(server.record()) == 2


def test_a_vendors_key_is_not_sent_to_another_address(server, monkeypatch):
    monkeypatch.delenv("CHARGEBOOK_LLM_KEY")
    monkeypatch.setenv(f"{server.vendor.upper()}_API_KEY", KEY)
    server.run()
    assert KEY not in str(server.requests)


def test_a_failed_canary_sends_no_note(server):
    server.canary = claims()
    with pytest.raises(chargebook.ModelUnavailableError, match="test note"):
        server.run()
    assert len(server.requests) == 1


def test_after_a_failure_only_what_is_missing_is_bought(server):
    server.status_of = lambda note: 400 if note.count("very") == 5 else 200
    with pytest.raises(chargebook.ModelUnavailableError, match="of 12 notes are kept"):
        server.run(*many(12))
    server.status_of = lambda note: 200
    for _ in range(2):
        assert server.run(*many(12))["verdict"] == "RECONCILED"
    paid = [line["question"] for line in server.record() if line["status"] == 200]
    assert (len(paid), len(set(paid))) == (12 + 2, 12 + 1)


def test_the_budget_is_never_passed(server, tmp_path):
    card = tmp_path / "rates.toml"
    price = "{ input = 100, output = 0 }"
    card.write_text(
        f'date = 2026-01-01\ncurrency = "EUR"\nmodels."{MODELS[server.vendor]}" = {price}'
    )
    with pytest.raises(chargebook.ModelUnavailableError, match=r"budget of 1\.0000 EUR"):
        server.run(*many(20), budget="1", rate_card=card)
    assert 0.5 < sum(Decimal(line["cost"]) for line in server.record()) <= 1


def test_a_budget_needs_a_price(server):
    with pytest.raises(chargebook.ChargebookError, match="no price for unheard-of"):
        server.run(llm=f"{server.vendor}:unheard-of", budget=1)
    assert not server.requests


def test_nothing_is_sent_unless_the_reader_is_named(server, model, cache_dir):
    assert server.run(reader="local", cache_dir=cache_dir)["verdict"] == "RECONCILED"
    assert not server.requests


def test_after_the_local_reader_it_gets_only_the_doubts(server, model, cache_dir):
    foreign = "Die Buchung PST-4008 wurde am 20.05.2026 storniert."
    found = server.run(foreign, "Statement sent.", reader="local+llm", cache_dir=cache_dir)
    assert found["verdict"] == "RECONCILED"
    assert ["Buchung" in str(body) for _, _, body in server.requests] == [False, True]


def test_evaluation_prices_the_tokens_and_does_not_time_a_replay(server, cli):
    cli("generate", "made", "--cases", "8")
    server.answer = claims()
    options = [f"--{name.replace('_', '-')}={value}" for name, value in server.settings.items()]
    command = ("evaluate", "made", "--key", "made.key.jsonl", "--format", "jsonl", *options)
    first, again = (json.loads(cli(*command, "--volume", "8000").stdout) for _ in range(2))
    notes = len(server.record()) - 1
    assert first["tokens"] == again["tokens"]
    assert first["tokens"]["output"] == 30 * notes
    at_volume = {each["model"]: Decimal(each["cost_at_volume"]) for each in first["prices"]}
    assert first["distinct_notes"] == notes
    assert at_volume["claude-haiku-4-5"] == Decimal("0.25") * first["notes"]
    assert Decimal(first["cost_per_case"]) * 8 == Decimal(server.record()[0]["cost"]) * notes
    assert (again["seconds_per_case"], again["replayed"]) == (None, True)
    assert "claude-haiku-4-5 (2026-08-21)" in cli(*command, "--format=terminal", "--details").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name the language model"),
        ({"llm": "openai:gpt-5"}, "needs CHARGEBOOK_LLM_KEY or OPENAI_API_KEY"),
        ({"llm": "openai:x", "llm_url": "http://me:secret@127.0.0.1/v1"}, "no password"),
        ({"llm": "openai:x", "llm_url": "127.0.0.1:8080"}, "http or https"),
        ({"budget": "lots"}, "not a budget"),
        ({"budget": "NaN"}, "not a budget"),
    ],
)
def test_a_bad_setting_is_named_before_any_call(book, monkeypatch, options, message):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(chargebook.ChargebookError, match=message):
        chargebook.reconcile(book, reader="llm", **options)
