"""The audit with a language model, against a stand-in for both APIs on loopback."""

import json
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chargebook import ModelUnavailableError
from chargebook.changes.audit import llm
from chargebook.changes.audit.findings import REMEDIES, Kind
from chargebook.pipeline.readers import connect
from chargebook.pipeline.settings import Settings

REQUEST = "Give each member  300 credits. Warn us if sign-ups are too low. Done when it feels good."
MODELS = ["openai:gpt-5-mini", "anthropic:claude-haiku-4-5"]


def answer(*findings, parts=()):
    listed = [dict(zip(("kind", "quotes", "remedy"), each, strict=True)) for each in findings]
    return json.dumps({"parts": list(parts), "findings": listed})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        text = self.server.answer
        if self.path == "/v1/messages":
            reply = {"content": [{"type": "text", "text": text}], "usage": {}}
        else:
            reply = {"choices": [{"message": {"content": text}}]}
        data = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def stub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as made:
        made.bodies, made.url = [], f"http://127.0.0.1:{made.server_port}/v1"

        def read(text, name=MODELS[0], **more):
            made.answer = text
            settings = Settings(llm=name, llm_url=made.url, cache_dir=tmp_path, **more)
            return llm.read(REQUEST, connect(settings))

        made.read = read
        threading.Thread(target=made.serve_forever, args=(0.01,)).start()
        yield made
        made.shutdown()


@pytest.mark.parametrize("name", MODELS)
def test_only_findings_that_quote_the_request_are_kept(stub, name, caplog):
    given = answer(
        ("missing_fact", ["member 300 credits"], "What is a credit worth?"),
        ("undefined_number", ["sign-ups are poor"], "How poor?"),
        ("contradiction", ["Warn us", "never warn us"], "Which?"),
        ("contradiction", ["Warn us"], "Which?"),
        ("unfalsifiable", [REQUEST], "What test?"),
        ("omission", [" "], "Who?"),
        parts=["Give each member", "Build a shop"],
    )
    reading = stub.read(given, name)
    assert [(f.quotes, f.remedy) for f in reading.findings] == [
        (("member  300 credits",), "What is a credit worth?")
    ]
    assert reading.parts == ("Give each member",)
    assert "Dropped 5" in caplog.text
    assert stub.bodies[0]["messages"][-1]["content"] == REQUEST


@pytest.mark.parametrize(
    ("remedy", "gate"),
    [
        ("Is the threshold 40 a day?", "INVENTED_FIGURE"),
        ("The cardholder committed fraud.", "ALLEGED"),
        ("Ask Mr Okafor.", "NAMED"),
        ("", "LENGTH"),
    ],
)
def test_a_stopped_remedy_gives_way_to_the_standard_one(stub, remedy, gate):
    [found] = stub.read(answer(("undefined_number", ["too low"], remedy))).findings
    assert (found.gate, found.remedy) == (gate, REMEDIES[Kind.UNDEFINED_NUMBER])


@pytest.mark.parametrize("text", ["Looks fine!", '{"parts": [], "findings": [], "readiness": 10}'])
def test_an_answer_outside_the_schema_is_an_error(stub, text):
    with pytest.raises(ModelUnavailableError, match="broke the answer's schema"):
        stub.read(text)


def test_no_call_is_made_past_the_budget(stub):
    with pytest.raises(ModelUnavailableError, match="budget"):
        stub.read(answer(), budget=Decimal(0))
    assert stub.bodies == []


def test_the_command_adds_the_models_findings_to_the_local_ones(cli, stub, model, tmp_path):
    stub.answer = answer(
        ("missing_fact", ["300 credits"], "What is a credit worth?"),
        ("undefined_number", ["too low"], "Below what count?"),
    )
    (tmp_path / "request").write_text(REQUEST)
    flags = ("--format", "json", "--llm", MODELS[0], "--llm-url", stub.url)
    packet = json.loads(cli("change", "audit", "request", *flags).stdout)
    assert [(each["kind"], each["source"]) for each in packet["findings"]] == [
        ("missing_fact", "llm"),
        ("undefined_number", "llm"),
        ("unfalsifiable", "local"),
    ]
