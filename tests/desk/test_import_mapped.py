"""A mapped export's rows have no ids, and are read in the light of those that are stored."""

from pathlib import Path

import pytest

from tests.records import table

MAPPING = """
format = 1
rulebook = "export"

[[tables]]
holds = "disputes"
fixed = { currency = "EUR" }
values.stage = { pre-arb = "PRE-ARBITRATION", "*" = "same" }
values.outcome = { won = "MERCHANT", lost = "ISSUER", open = "open", pre-arb = "open" }

[tables.columns]
case = "Ref"
payment = "Sale"
date = "Day"
disputed_amount = "Sum"
stage = "Status"
outcome = "Status"

[[tables]]
holds = "postings"
columns = { payment = "Sale", date = "Booked", amount = "Gross", type = "Kind" }
values.type = { debit = "CB-DEBIT", credit = "REP-CREDIT", back = "REVERSAL" }

[[tables]]
holds = "decisions"
columns = { case = "Ref", date = "Decided", for = "Winner" }
"""
UNSUPPORTED, OWED = ("UNSUPPORTED", "-50.00"), ("MISSING-CREDIT", "50.00")
HELD = ("HELD", "0.00")


@pytest.fixture
def load(office):
    Path("m.toml").write_text(MAPPING, encoding="utf-8")
    return lambda *words: office.load(*words, "--mapping", "m.toml", "--as-at", "2026-06-30")


def disputes(*rows, name="disputes.csv"):
    return table(name, "Ref,Sale,Day,Sum,Status", *rows)


def ledger(*rows, debited="", credited=""):
    debits = (f"S{each},2026-03-02,-50,debit" for each in debited)
    credits = (f"S{each},2026-03-22,50,credit" for each in credited)
    return table("ledger.csv", "Sale,Booked,Gross,Kind", *debits, *credits, *rows)


def test_a_changed_status_takes_the_place_of_the_old_and_an_older_export_does_not(office, load):
    first = [
        f"A{n},S{n},2026-03-02,50,{e}" for n, e in enumerate(["won"] * 3 + ["open", "pre-arb"])
    ]
    load(disputes(*first, name="d_2026-06-01.csv"), ledger(debited="01234", credited="012"))
    later = disputes(
        *("A0,S0,2026-03-02,50,lost", "A1,S1,2026-03-02,50,open"),
        # On another day, a row may be a next step as well as a restatement.
        *("A2,S2,2026-03-25,50,open", "A3,S3,2026-03-25,50,won", "A4,S4,2026-03-25,50,lost"),
        name="d_2026-06-03.csv",
    )
    load(later)
    wanted = {"A0": UNSUPPORTED, "A1": UNSUPPORTED, "A2": HELD, "A3": OWED, "A4": HELD}
    assert office.verdicts() == wanted
    flags = load(disputes(*first[:2], name="d_2026-06-02.csv"))["flags"]
    assert flags[0].startswith("Late: in the series d_DAY, 2026-06-02 came after 2026-06-03.")
    assert flags[-1].startswith("For 2 of the cases, a later export is stored")
    load(disputes("A2,S2,2026-03-25,50,open"), "--replace")
    assert office.verdicts() == wanted | {"A2": UNSUPPORTED}


def test_new_rows_are_joined_to_stored_events_postings_and_payments(office, load):
    rows = [f"A{n},S{n},2026-03-02,50,open" for n in range(5)]
    load(disputes(*rows), ledger("S1,2026-03-03,-50,debit", debited="01234"))
    load(
        table("rulings.csv", "Ref,Decided,Winner", "A0,2026-03-20,MERCHANT"),
        ledger("S1,2026-03-05,50,back", "S4,2026-03-05,-50,debit"),
        disputes("B2,S2,2026-03-04,50,open", "A3,S9,2026-03-02,50,open"),
    )
    assert office.verdicts() == {
        "A0": OWED,
        "A2": HELD,  # Its payment now has two disputes.
        "B2": ("HELD", "-50.00"),
        "A3": HELD,  # Its debit came by a payment that is no longer its own.
        "A4": ("DUPLICATE", "50.00"),
    }


def test_a_bad_row_is_mended_by_its_own_sound_copy_and_by_no_other_row(office, load):
    bad = "A0,S0,2026-03-20,lots,won", "A1,S1,2026-03-20,lots,won", "A2,S2,2026-03-02,50,parked"
    sound = [f"A{n},S{n},2026-03-02,50,open" for n in (3, 4)]
    postings = ledger(*(f"S{n},2026-03-02,lots,debit" for n in (3, 4)), debited="012")
    load(disputes(*bad, *sound), postings, "--hold-bad-rows")
    again = "A0,S0,2026-03-20,50,won", "A1,S1,2026-03-02,50,open", "A2,S2,2026-03-02,50,lost"
    load(disputes(*again), ledger("S4,2026-03-09,-50,debit", debited="3"))
    assert office.verdicts() == {"A0": OWED, "A1": HELD, "A4": HELD}
