import json
import os
import subprocess
import sys

import pytest

from tests.helpers import append, edit

COLUMNS = ("--reader", "none")


def verdicts(run):
    return [json.loads(line)["verdict"] for line in run.stdout.splitlines()]


def test_the_demo_shows_every_kind_of_result(cli, model):
    assert verdicts(cli("demo", "--format", "jsonl")) == [
        *("RECONCILED", "MISSING-CREDIT", "DUPLICATE", "RECONCILED", "WRONG-AMOUNT"),
        *("HELD", "MISSING-CREDIT", "UNSUPPORTED", "RECONCILED", "RECONCILED"),
    ]


def test_one_case_shows_its_lines_its_rule_and_its_deciding_sentence(cli, model):
    shown = cli("demo", "--case", "cb-1002").stdout
    for part in (
        "REP-CREDIT",
        "2,340.50",
        "CL-5",
        "“ND-3002 became final",
        "Without it: RECONCILED",
    ):
        assert part in shown
    assert "Chased the network" not in shown


def test_one_case_shows_its_lifecycle(cli, book):
    shown = cli("reconcile", book, *COLUMNS, "--case", "CB-1002").stdout
    assert "REPRESENTMENT for merchant, provisional" in shown


def test_totals_come_first_then_credits_owed_then_breaks(cli, book):
    run = cli("reconcile", book, *COLUMNS, "--limit", "2")
    places = [
        run.stdout.index(each)
        for each in ("8,880.90", "CB-1007", "CB-1006", "CB-1004", "2 smaller")
    ]
    assert (run.exit_code, places) == (0, sorted(places))
    assert "10 notes went unread" in run.stdout


@pytest.mark.parametrize(("case", "status"), [("CB-1001", 0), ("CB-1003", 1)])
def test_breaks_fail_the_run_only_on_request(cli, book, case, status):
    assert cli("reconcile", book, *COLUMNS, "--case", case, "--fail-on-breaks").exit_code == status


def test_a_bad_row_exits_2_and_good_cases_still_come_out(cli, book):
    edit(book / "postings.csv", "DR,451.00", "DR,lots")
    append(book / "postings.csv", "CB-9,PST-9,2026-05-06,CB-FEE,DR,15.00,")
    run = cli("reconcile", book, *COLUMNS, "--format", "jsonl")
    assert (run.exit_code, len(verdicts(run)), verdicts(run).count("HELD")) == (2, 10, 1)
    assert "postings.csv, row 13: amount 'lots' is not an amount" in run.stderr
    assert "row 30: orphan posting PST-9 CB-FEE DR 15.00" in run.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("nowhere",), "nowhere: cannot be read"),
        (("--as-at", "03/04/2026"), "more than one day"),
        (("--rulebook", "AMEX"), "CLR-2026"),
        (("--reader", "psychic"), "no reader"),
        (("--case", "CB-0"), "no case"),
        (("--output", "out.pdf"), "must end in"),
        (("--output", "no/such/folder.csv"), "cannot be written"),
        (("--problems", "book/cases.csv"), "not a list of problems"),
        (("--output", "x.csv", "--problems", "x.csv"), "same file"),
        (("--output", "book/cases.csv"), "one of the inputs"),
    ],
)
def test_bad_usage_is_explained(cli, book, words, message):
    run = cli("reconcile", book, *COLUMNS, *words)
    assert (run.exit_code, run.stdout) == (2, "")
    assert message in run.stderr


def test_every_command_checks_its_readers_name(cli, book):
    words = ("diagnose", book, "--window", "2026-04-01..2026-04-30", "--reader")
    assert cli(*words, "NONE").exit_code == 0
    assert "There is no reader 'psychic'" in cli(*words, "psychic").stderr


def test_flags_win_over_variables_which_win_over_the_file(cli, book, tmp_path, monkeypatch):
    def as_at(*words):
        return json.loads(cli("reconcile", book, *words).stdout.splitlines()[0])["as_at"]

    (tmp_path / "chargebook.toml").write_text(
        'as-at = 2026-05-01\nreader = "none"\nformat = "jsonl"'
    )
    assert as_at() == "2026-05-01"
    monkeypatch.setenv("CHARGEBOOK_AS_AT", "2026-05-02")
    assert (as_at(), as_at("--as-at", "3 May 2026")) == ("2026-05-02", "2026-05-03")


def test_an_as_at_date_before_the_export_is_warned_of(cli, book):
    said = cli("reconcile", book, *COLUMNS, "--as-at", "2026-05-01").stderr
    assert "earlier than the export" in said
    assert "rows are dated after the as-at date" in said


def python(*words, **variables):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


@pytest.mark.parametrize(("command", "status"), [("reconcile", 2), ("demo", 0)])
def test_without_the_model_it_says_how_to_get_it_and_how_to_do_without(
    book, tmp_path, command, status
):
    empty = str(tmp_path / "empty")
    words = [command, book] if command == "reconcile" else [command]
    run = python(
        "-m",
        "chargebook",
        *words,
        "--cache-dir",
        empty,
        HF_HUB_OFFLINE="1",
        HF_HUB_CACHE=empty,
        CHARGEBOOK_MODEL_DIR="",
    )
    assert run.returncode == status
    assert "--model-dir" in run.stderr
    assert "--reader none" in run.stderr


def test_a_run_leaves_no_telemetry_behind(model, tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    home = tmp_path / "home"
    home.mkdir()
    run = python("-m", "chargebook", "demo", "--no-cache", HOME=str(home), XDG_CACHE_HOME=str(home))
    assert ("CB-1002" in run.stdout, list(home.iterdir())) == (True, [])


def test_a_terminal_that_lacks_a_character_still_gets_its_report(book):
    run = python(
        "-m",
        "chargebook",
        "reconcile",
        book,
        *COLUMNS,
        "--case",
        "CB-1003",
        PYTHONIOENCODING="ascii",
    )
    assert (run.returncode, "DUPLICATE" in run.stdout) == (0, True)


def test_help_loads_nothing_heavy():
    loaded = python("-c", "import sys, chargebook.cli; print(*sys.modules)").stdout.split()
    assert "typer" in loaded
    assert not {"polars", "numpy", "onnxruntime", "pydantic"} & set(loaded)
