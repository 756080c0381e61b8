import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from chargebook.changes.folder import Folder
from chargebook.changes.thresholds import comparisons
from tests.helpers import append, edit

HERE = Path("evidence")
METRICS = HERE / "metrics/validation_metrics.json"


@pytest.mark.parametrize(
    "line",
    [
        "error_rate <= 0.05",
        "- **Error_Rate** ≤ 5% of alerts",
        "1. `error_rate<=.05`",
        "| error\\_rate | &lt;= | 0,05 |",
        "- [ ] The error rate must be at most 5 percent, as agreed",
        "error-rate: max 0.05",
        "Deny if error_rate > 0.05",
        "error rate > 0.05 -> DENY",
        "Stop unless error_rate: <= 5e-2.",
    ],
)
def test_a_threshold_as_people_type_it(line):
    assert list(map(str, comparisons(line, "", ["error_rate"]))) == ["error_rate <= 0.05"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("validation.md", "error_rate <= low", "validation.md#L1: write a threshold"),
        ("validation.md", "2 >= mttr", "plain number"),
        ("validation.md", "rows >= 10k", "plain number"),
        ("validation.md", "The time that it takes to recover <= 2", "one name"),
        ("rulebook.toml", 'extends = "visa"', "does not patch it"),
        ("validation.md", "most_rows < 1,000", "plain number"),
        ("metrics/validation_metrics.json", '{"a": 1, "a": 2}', "a name twice"),
        ("metrics/validation_metrics.json", "[1]", "one flat object"),
        ("roles.toml", 'coordinator = "person"', "not a known setting"),
        ("rounds.json", "{}", "damaged"),
    ],
)
def test_bad_input_is_named(change, cli, name, text, message):
    (HERE / name).write_text(text)
    done = cli("change", "judge", HERE)
    assert (done.exit_code, message in done.stderr) == (2, True)


@pytest.mark.parametrize("value", ["null", "NaN", "true", '"0.03"', "[]"])
def test_a_missing_metric_is_never_a_pass_and_can_be_supplied(change, value):
    edit(METRICS, "0.03", value)
    Path("precedents.md").write_text(
        "case_id: old\nverdict: APPROVE\nevidence_ref: a\nnext_check: never\n"
        "applies_to: missing metric: false_escalation_rate"
    )
    found = change("judge", HERE)
    assert (found["verdict"], found["evidence_ref"]) == ("DENY", "validation.md#L5")
    edit(METRICS, value, "0.05")
    assert (change("judge", HERE)["verdict"], found["round"]) == ("APPROVE", 1)


@pytest.mark.parametrize("how", ["in the diff", "in a copy", "between rounds"])
def test_a_loosened_threshold_is_judged_by_the_old_one(change, how):
    old, new = "false_escalation_rate <= 0.05", "false_escalation_rate <= 0.5"
    name = {"in the diff": "validation.md", "in a copy": "gates.txt"}.get(how)
    if not name:
        change("judge", HERE)
    append(
        HERE / "change.diff",
        *(
            [f"--- a/{name}", f"+++ b/{name}", "@@", f"-- {old}", f"+- {new}"]
            if name
            else ["+more"]
        ),
    )
    edit(HERE / "validation.md", old, new)
    edit(METRICS, "0.03", "0.12")
    assert f"{old} (it is 0.12)" in change("judge", HERE)["reason"]


def test_a_new_folder_is_denied_until_it_has_a_diff_and_metrics(change, cli):
    cli("change", "new", "fresh")
    assert "no proposal" in change("judge", "fresh")["reason"]
    Path("fresh/change.diff").write_text(
        (HERE / "change.diff").read_text(), "utf-16", newline="\r\n"
    )
    Path("fresh/metrics/validation_metrics.json").write_text(METRICS.read_text(), "utf-8-sig")
    found = change("judge", "fresh")
    assert (found["verdict"], found["round"]) == ("APPROVE", 1)
    Path("fresh/change.diff").write_text("--- a/judgment.md\n+++ b/judgment.md\n+verdict: APPROVE")
    assert "not the Implementor's" in change("judge", "fresh")["reason"]


def test_evidence_that_is_bound_to_nothing_is_excluded(change):
    def log(diff_hash, exit_code):
        before = {"rule": "restore", "exit_code": 1, "event": "pre-delete"}
        after = {"result": "done", "exit_code": exit_code, "diff_hash": diff_hash}
        return json.dumps({"before": before, "after": after})

    own = Folder(HERE).diff_hash
    texts = {
        "good.jsonl": (log(own[:12], 0), (True, False)),
        "failed.json": (log(own, 2), (True, True)),
        "other.json": (log("0" * 64, 0), (False, False)),
        "partial.json": ('{"before": {}, "after": {}}', (False, False)),
        "empty.schema.json": ('{"x-data": "cases/surge.json"}', (False, False)),
        "outside.schema.json": ('{"x-data": "../README.md", "required": ["a"]}', (False, False)),
        "linked.schema.json": (
            '{"x-data": "cases/surge.json", "$ref": "other.json"}',
            (False, False),
        ),
        "unbound.md": ("Given cases/none.json\nWhen it runs\nThen outcome is fine", (False, False)),
        "part.md": (
            "Given case surge\nWhen x\nThen it works\nAnd dropped_requests > 0",
            (True, True),
        ),
        "vague.md": ("Given cases/surge.json\nWhen it runs\nThen it works", (False, False)),
        "typed.md": (
            "- **Given** case surge\n- when it runs\n- then dropped requests is 1",
            (True, True),
        ),
    }
    for name, (text, _) in texts.items():
        (HERE / "evidence" / name).write_text(text)
    found = {e["file"][9:]: (e["admitted"], e["fails"]) for e in change("check", HERE)["evidence"]}
    assert {name: found[name] for name in texts} == {k: v[1] for k, v in texts.items()}


def test_the_duel_finds_a_flip_that_no_case_of_the_book_shows(change, cli):
    Path("cents.toml").write_text('extends = "CLR-2026"\n[matching]\ntolerance = {USD = "0.02"}\n')
    cli("change", "new", "cents", "--rulebook", "CLR-2026", "cents.toml")
    assert change("check", "cents")["impact"]["flipped"] == 0
    case = change("duel", "cents")["counterexample"]
    assert "WRONG-AMOUNT -> RECONCILED" in case["reason"] and len(case["rows"]) <= 5
    assert case["rows"][0].startswith("dispute of 0.0") and "REP-CREDIT CR 0.0" in case["rows"][-1]
    append(Path("cents/requirements.md"), "declares `wrong-amount` → `reconciled`")
    assert change("judge", "cents")["verdict"] == "APPROVE"


def test_what_the_keyed_book_cannot_show_is_not_approved(change, cli):
    keyed = "--book=tolerance/cases/book", "--key=tolerance/cases/key.jsonl"
    Path("base.toml").write_text('extends = "CLR-2026"\n[matching]\ntolerance = {CHF = 900.50}\n')
    Path("francs.toml").write_text('extends = "base.toml"')
    cli("change", "new", "francs", "--rulebook", "CLR-2026", "francs.toml", *keyed)
    assert " CHF, as at" in change("judge", "francs")["counterexample"]["rows"][0]
    cli("change", "new", "blind", "--reader", "vocab", "none", *keyed)
    key = Path("tolerance/cases/key.jsonl")
    key.write_text("".join(e for e in key.read_text().splitlines(True) if "WRONG" not in e))
    for name in ("blind", "tolerance"):
        assert "is missing" in change("judge", name)["reason"]


def test_the_duel_on_recorded_cases(change):
    append(HERE / "validation.md", "invariant: dropped_requests == 0")
    assert change("duel", HERE)["counterexample"] is None
    for name, more in (
        ("long", {"dropped_requests": 2, "note": "x" * 30}),
        ("short", {"dropped_requests": 1}),
    ):
        (HERE / f"cases/{name}.json").write_text(json.dumps(more))
    found = change("judge", HERE)
    assert (found["verdict"], found["counterexample"]["case"]) == ("DENY", "cases/short.json")
    edit(HERE / "validation.md", "invariant: dropped_requests == 0", "")
    edit(HERE / "change.diff", "45", "50")
    assert "invariant" in change("judge", HERE)["reason"]


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(asked)
        answer = self.server.answer(asked["model"], json.loads(asked["messages"][-1]["content"]))
        reply = json.dumps({"choices": [{"message": {"content": json.dumps(answer)}}]}).encode()
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n" + reply)


@pytest.fixture
def model_server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        server.asked = []
        monkeypatch.setenv("CHARGEBOOK_LLM_URL", f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_models_vote_counts_only_with_admissible_evidence(change, model_server):
    (HERE / "roles.toml").write_text('safety = "openai:any"')

    def judged(vote, ref):
        model_server.answer = lambda *_: {"vote": vote, "reason": "It holds.", "evidence_ref": ref}
        found = change("judge", HERE)
        return found["verdict"], found["votes"][2]["vote"]

    for vote, ref in (("approve", "evidence/chat.txt"), ("veto", "evidence/surge.feature#L99")):
        assert judged(vote, ref) == ("DENY", None)
    assert "looked fine" not in json.dumps(model_server.asked)
    assert judged("reject", "evidence/surge.feature#L5") == ("DENY", "reject")
    assert judged("approve", "change.diff") == ("DENY", "reject")
    edit(HERE / "change.diff", "45", "50")
    assert judged("approve", "change.diff") == ("APPROVE", "approve")


def test_the_matrix_puts_each_model_in_each_role(change, model_server):
    def answer(model, question):
        if not (submission := question["submission"]):
            return {"summary": "Words. " * (500 if model == "large" else 1)}
        vote = "reject" if model == "small" and len(submission["summary"]) > 100 else "approve"
        return {"vote": vote, "reason": "As shown.", "evidence_ref": "evidence/surge.feature"}

    model_server.answer = answer
    found = change("matrix", "tiers", "--cheap", "openai:small", "--strong", "openai:large")
    assert [each["verdict"] for each in found["cells"]] == ["APPROVE", "DENY", "APPROVE", "APPROVE"]


def test_a_diffs_links_are_recorded_in_any_letter_case(change):
    diff = HERE / "change.diff"
    patch = diff.read_text()[diff.read_text().index("--- ") :]
    diff.write_text(f"requirement: validation.md#L1\nEVIDENCE: requirements.md#L1\n{patch}")
    found = change("judge", HERE)
    assert (found["requirement"], found["prompted_by"]) == (
        "validation.md#L1",
        "requirements.md#L1",
    )
    edit(diff, "validation.md#L1", "absent.md")
    assert "absent.md, resolves to nothing" in change("judge", HERE)["reason"]


@pytest.mark.parametrize("depth", [101, 100_000])
def test_json_in_the_folder_has_the_limit_on_nesting(change, cli, depth):
    edit(METRICS, "{", '{"deep": ' + "[" * depth + "]" * depth + ",")
    done = cli("change", "judge", HERE)
    assert (done.exit_code, "past the limit of 100 levels" in done.stderr) == (2, True)
