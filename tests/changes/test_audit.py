"""The packet, its Markdown, and the command on the local model."""

import json

import pytest
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from benchmarks.audit import scores
from chargebook.changes.audit import gaps, markdown
from chargebook.changes.audit.findings import REMEDIES, Finding, Kind, Reading
from chargebook.changes.audit.packet import assemble
from chargebook.changes.audit.request import MOST_BYTES, read_request
from chargebook.changes.audit.statements import is_english, statements
from chargebook.cli.commands import app

FLAWED = [
    "Add a job that deletes every invoice 30 days after it is paid.",
    "Paid invoices must be kept for seven years and never deleted.",
    "Alert the manager when the backlog gets too big.",
    "The job writes its own success flag, and that flag is our only proof for the auditors.",
    "Separately, build a dashboard of supplier payments.",
    "Done when everyone is happy with it.",
]
SOUND = (
    "Lock an account for 15 minutes after 5 failed sign-ins within 10 minutes.\n"
    "Acceptance: after 4 failures the right password works; after 5 it is refused."
)


def finding(kind, *quotes):
    return Finding(Kind(kind), quotes, REMEDIES[kind], "local")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pay 1.5%, e.g. on fees. Then stop.", ["Pay 1.5%, e.g. on fees.", "Then stop."]),
        ("# Title\n\n- [ ] one item\n2. two items\n> quoted", ["one item", "two items", "quoted"]),
        ("Do both: (1) add it; (2) show it", ["add it;", "show it"]),
        ("Before.\n```sh\nrm it\n```\n<!-- hint -->\nAfter.", ["Before.", "After."]),
        ("word " * 14 + "and\nits end. Next", ["word " * 14 + "and\nits end.", "Next"]),
        ("word " * 14 + "end\n- an item", ["word " * 14 + "end", "an item"]),
        ("a" * 200 + "; " + "b" * 200, ["a" * 200 + ";", "b" * 200]),
        ("# Add dark mode", ["Add dark mode"]),
        (" \n--- 12\n", []),
    ],
)  # fmt: skip
def test_a_request_is_cut_into_exact_statements(text, expected):
    assert statements(text) == expected


def test_another_language_is_noticed():
    assert is_english(SOUND)
    assert not is_english(
        "Bitte sperren Sie das Konto nach fünf Fehlversuchen für eine Weile, damit niemand rät."
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_usual_encodings_are_read(tmp_path, encoding):
    (path := tmp_path / "request").write_bytes("Charge €5.\r\nIt’s due.".encode(encoding))
    assert read_request(path) == "Charge €5.\nIt’s due."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"PK\x03\x04\x14\x00\x00\x00word/document.xml", "is not text"),
        (b"%PDF-1.7 stream", "is not text"),
        (b"word " * MOST_BYTES, "over the limit of 40,000 bytes"),
        (None, "cannot be read"),
    ],
    ids=range(6),
)
def test_what_is_no_request_is_refused(cli, tmp_path, content, message):
    if content is not None:
        (tmp_path / "request").write_bytes(content)
    result = cli("change", "audit", "request")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_missing_model_says_how_to_get_it(cli, tmp_path):
    (tmp_path / "request").write_text(SOUND)
    result = cli("change", "audit", "request", "--model-dir", ".", "--cache-dir", "empty")
    assert result.exit_code == 2
    assert "The audit needs the model" in result.stderr
    assert "--model-dir" in result.stderr and "--reader" not in result.stderr


def test_a_quote_that_is_not_in_the_request_drops_its_finding_or_part():
    invented = [finding("contradiction", FLAWED[0], "keep it all"), finding("unfalsifiable", "")]
    packet = assemble(" ".join(FLAWED), [Reading(["build a rocket"], invented)])
    assert (packet.parts, packet.findings) == ([FLAWED[0]], [])


def test_readiness_follows_its_printed_formula():
    found = [finding("undefined_number", FLAWED[2]), finding("unfalsifiable", FLAWED[5])]
    packet = assemble(" ".join(FLAWED), [Reading([FLAWED[0], FLAWED[4]], found)])
    assert packet.readiness == 4
    assert packet.formula.endswith("(0, 10 - 3*0 - 2*1 - 2*1 - 2*0 - 1*0 - 1*0 - 1*1 - 1*1) = 4")
    many = [finding("self_reported_control", each) for each in FLAWED]
    assert assemble(" ".join(FLAWED), [Reading([], many)]).readiness == 0


def test_scenarios_and_rollback_cover_only_the_first_part():
    said = [
        "Purge expired sessions nightly.",
        "Also email suppliers when their balance is large.",
        "Acceptance: expired sessions are gone after the nightly purge.",
        "A supplier gets one email.",
    ]
    packet = assemble(" ".join(said), [Reading(said[:2], [finding("undefined_number", said[1])])])
    assert [each.quotes for each in packet.scenarios] == [(said[0],), (said[2],)]
    steps = " ".join(packet.rollback.steps)
    assert "can be restored" in steps and "was sent" not in steps


@pytest.mark.parametrize(
    ("raised", "settled", "kind"),
    [
        ("Charge a fee of 15 per case.", "All sums are in euros.", "missing_fact"),
        ("Raise the dispute fee by half.", "It applies from 1 March.", "missing_fact"),
        ("Reward them after their first purchase.", "It must have settled.", "missing_fact"),
        ("Log everything as proof.", "It goes to a write-once store.", "self_reported_control"),
        ("Accept the bank's webhook.", "Ignore duplicates.", "omission"),
        ("Add a bulk accept action.", "Rows are locked meanwhile.", "omission"),
        ("The cut-off is noon.", "Late files go into the next day.", "omission"),
        ("Add a button to delete a case.", "Only team leads can see it.", "omission"),
        ("Rename the status column.", "Existing rows are converted.", "omission"),
        ("Call the partner API.", "If it fails, queue the call.", "omission"),
    ],
)
def test_a_gap_is_a_finding_only_while_open_in_a_flawed_request(raised, settled, kind):
    assert [(f.kind, f.quotes) for f in gaps.findings([raised], is_flawed=True)] == [
        (kind, (raised,))
    ]
    assert gaps.findings([raised], is_flawed=False) == []
    assert gaps.findings([raised, settled], is_flawed=True) == []


def test_a_placeholder_is_a_numbered_blank_in_any_request():
    printed = markdown.render(assemble(f"The start date is TBD. {SOUND}", []))
    assert "invent\n\n1. `The start date is TBD.`" in printed
    assert "Answer: `________`" in printed


def test_the_sweep_asks_only_about_what_is_never_mentioned():
    unasked = set(gaps.sweep(["Add it."])) - set(gaps.sweep(["Existing rows stay as they are."]))
    assert unasked == {"existing_data"}


def test_the_request_stays_text_in_markdown_and_terminals():
    text = "Revert `` <img src=x> [a](http://example.com) ``` **b** \x1b[2J \u202e\n# c `"
    printed = markdown.render(assemble(text, [Reading([text], [finding("unfalsifiable", text)])]))
    page = MarkdownIt().render(printed)
    assert "&lt;img src=x&gt;" in page and page.count("<h1>") == 1 and page.count("<pre>") == 2
    assert not any(each in page for each in ("<img", "<a ", "<strong", "\x1b", "\u202e"))


def test_a_label_is_matched_once():
    labelled = [{"kind": "unfalsifiable", "quotes": [each]} for each in ("everyone is", "happy")]
    request = {"text": " ".join(FLAWED), "parts": 1, "findings": labelled}
    found = [finding("unfalsifiable", FLAWED[5]), finding("undefined_number", FLAWED[5])]
    counts = scores([request], [assemble(request["text"], [Reading([], found)])])
    assert [counts["all", each] for each in ("labelled", "found", "matched")] == [2, 2, 1]


def test_the_local_model_finds_each_kind_offline(cli, model, tmp_path):
    (tmp_path / "request.md").write_text(" ".join(FLAWED))
    packet = json.loads(cli("change", "audit", "request.md", "--format", "json").stdout)
    assert packet["parts"] == [FLAWED[0], FLAWED[4]]
    assert {each["kind"]: each["quotes"] for each in packet["findings"]} == {
        "contradiction": FLAWED[:2],
        "undefined_number": [FLAWED[2]],
        "self_reported_control": [FLAWED[3]],
        "unfalsifiable": [FLAWED[5]],
    }
    assert packet["readiness"] == 0


def test_a_sound_request_from_standard_input_is_ready(model):
    result = CliRunner().invoke(app, ["change", "audit", "-"], input=SOUND)
    assert result.stdout.count("None found.") == len(Kind)
    assert "## Readiness: 10 out of 10" in result.stdout
