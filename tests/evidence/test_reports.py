"""The command, the exhibit and the datapoints."""

import json
import os
import re
import shlex
import threading
from contextlib import closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import polars as pl
import pypdfium2
import pytest

from chargebook.evidence import wording
from chargebook.evidence.builder import CARD, ORDER, Builder
from chargebook.evidence.datapoints import datapoints
from chargebook.evidence.primitives import canonical, sha256
from chargebook.guard import gates
from chargebook.reports.exhibit import exhibit
from tests.evidence.bundles import bought, flags, verified, with_item


def page_of(pdf):
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        (page,) = document
        return tuple(map(round, page.get_size())), " ".join(
            page.get_textpage().get_text_range().split()
        )


@pytest.fixture
def verify(cli):
    builder = bought(with_item(refundable=False))
    Path("bundle.json").write_bytes(builder.bundle())
    Path("pins.json").write_bytes(builder.pins())
    return lambda *words: cli("evidence", "verify", "bundle.json", "--pins", ".", *flags(), *words)


def test_a_verdict_exits_0_unless_another_is_required(verify):
    found = json.loads(verify().stdout)
    assert (found["rule"], found["limits_exceeded"]) == ("C3", ["refundable_only"])
    assert verify("--require", "payment-not-verified").exit_code == 0
    assert verify("--require", "C5", "--require", "C6").exit_code == 1
    assert "refundable_only" in verify("--format", "terminal").stdout
    typed = verify("--charge-currency", "usd", "--charge-authorized-at", "2026-03-02 10:05+01:00")
    assert json.loads(typed.stdout)["charge"] == found["charge"]
    Path("bundle.json").write_text("no JSON")
    failed = verify()
    assert (failed.exit_code, json.loads(failed.stdout)["rule"]) == (0, "V1")


def test_pins_can_come_through_a_pipe(verify):
    out, into = os.pipe()
    with os.fdopen(out, "rb"):
        with os.fdopen(into, "wb") as pipe:
            pipe.write(Path("pins.json").read_bytes())
        done = verify("--pins", f"/dev/fd/{out}")
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--charge-amount", "415.00"), "minor units"),
        (("--charge-authorized-at", "2026-03-02T09:05:00"), "with its zone"),
        (("--pins", "bundle.json"), "not a file of pins"),
        (("--pins", "absent"), "cannot be read"),
        (("--require", "PROVEN"), "is not one of"),
        (("--evidence-uri", "https://shop.example/"), "either"),
        (("--exhibit", "bundle.json"), "would replace"),
    ],
)
def test_bad_usage_is_one_line(verify, words, message):
    done = verify(*words)
    assert (done.exit_code, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


def test_the_exhibit_and_the_datapoints_come_from_the_verdict_alone(verify, cli):
    Path("verdict.json").write_bytes(verify("--exhibit=a.pdf", "--datapoints=a.json").stdout_bytes)
    cli("evidence", "export", "verdict.json", "--exhibit=b.pdf", "--datapoints=b.json")
    cli("evidence", "export", "verdict.json", "--exhibit=c.pdf", "--paper=A4")
    for suffix in ("pdf", "json"):
        assert Path(f"a.{suffix}").read_bytes() == Path(f"b.{suffix}").read_bytes()
    (size, text), digest = page_of("a.pdf"), sha256(Path("verdict.json").read_bytes())
    assert (size, page_of("c.pdf")[0]) == ((612, 792), (595, 842))
    marks = ["(L24)", "(L3)", "B-KEY", "B-INS", "B-CARD", "OUTSIDE", "B-WIT", "3-D Secure"]
    marks += ["PAYMENT-NOT-VERIFIED", "All bindings", "(witness)", "(L1)", digest]
    assert list(map(text.index, marks)) == sorted(map(text.index, marks))
    points = json.loads(data := Path("a.json").read_bytes())
    assert data == canonical(points) + b"\n" and len(points) == 33
    assert {name.removeprefix("agent_"): value for name, value in points.items()}.items() >= {
        "evidence_verdict_sha256": digest,
        "evidence_pointer_status": None,
        "decision_before_auth": None,
        "witness_time_as_supplied": True,
        "order_matches_charge": True,
        "instruction_scope_ok": False,
        "instruction_exceeded": "refundable_only",
    }.items()


def test_a_datapoint_that_is_unknown_is_null():
    def points(**charge):
        found = json.loads(datapoints(verified(bought(), **charge)))
        names = ("order_reference_matched", "order_matches_charge", "decision_before_auth")
        return [found[f"agent_{each}"] for each in names]

    assert points() == [True, True, True]
    assert points(merchant_order_id=None) == [None, None, True]
    assert points(amount_minor="1") == [True, False, None]


def test_long_and_hostile_text_stays_text_and_every_limit_stays_on_the_page(verify, cli):
    wide, builder = "W" * 256, Builder(session="W" * 128)
    lists = dict.fromkeys(("merchants", "items", "categories", "locations"), (wide,) * 50)
    digest = builder.instruct({"card": CARD | lists}, text="<b>&amp;</i> 東京 \x1b[2J" + wide * 9)
    order = ORDER | dict.fromkeys(("merchant_id", "merchant_order_id", "checkout_ref"), wide)
    builder.act({"instruction_sha256": digest, "order": order | {"total_minor": "9" * 1000}})
    builder.checkpoint()
    found = verified(builder, id=wide, merchant_order_id=wide, checkout_ref=wide)
    for paper in ("letter", "a4"):
        text = page_of(exhibit(found, paper))[1]
        assert "<b>&amp;</i> [2 characters: see the verdict]" in text
        assert all(f"({each})" in text for each in found.limits)
    found.limit_texts["L1"] *= 200
    Path("verdict.json").write_bytes(found.file())
    assert cli("evidence", "export", "verdict.json", "--exhibit=a.pdf").exit_code == 3
    assert not Path("a.pdf").exists()


def test_no_sentence_says_that_the_payment_is_proven_or_trips_a_gate():
    tables = (each for each in vars(wording).values() if isinstance(each, dict))
    sentences = [e for table in tables if "abs" not in table for e in table.values()]
    assert len(sentences) > 40
    assert not re.search(r"(?i)\bpro(?:of|ve)", " ".join(sentences))
    hits = gates.hits(pl.DataFrame({"sentence": sentences}))
    assert hits["sentence"].to_list() == []


def test_what_the_builder_writes_verifies_against_a_static_server(cli):
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    Path("order.json").write_text(json.dumps(ORDER), encoding="utf-8-sig")
    with HTTPServer(("127.0.0.1", 0), partial(Quiet, directory="sample")) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        witness = f"--witness=http://127.0.0.1:{server.server_port}"
        built = cli("evidence", "build", "sample", witness, *["--order=order.json"] * 2)
        try:
            found = json.loads(cli(*shlex.split(built.stdout)[1:], "--online").stdout)
        finally:
            server.shutdown()
    assert (found["verdict"], found["gaps"][-1]) == ("RECORDED-WITH-GAPS", "B-KEY:KEY-ONLY")
    assert (found["agent"]["seq"], found["limits_exceeded"]) == (1, [])
