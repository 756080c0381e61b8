"""A processor's files, over several imports."""

from pathlib import Path

from tests.helpers import edit
from tests.office import POSTINGS
from tests.records import batch, dispute, saved, settled, table, transaction, webhook

AS_AT = ("--as-at", "2026-03-22")


def won(id_):
    return {
        "id": id_,
        "kind": "chargeback",
        "status": "won",
        "amount_disputed": "100.00",
        "amount_won": "100.00",
        "currency_iso_code": "USD",
        "received_date": "2026-03-02",
        "status_history": [{"status": "won", "effective_date": "2026-03-05"}],
    }


def test_a_braintree_ledger_joins_its_disputes_whichever_comes_first(office, book):
    def ledger(*rows):
        return table("ledger.csv", POSTINGS, *rows)

    debit, credit = "2026-03-02,CB-DEBIT,DR,100,", "2026-03-20,REP-CREDIT,CR"
    office.load(book, ledger(f"d1,P1,{debit}", f"d1,P2,{credit},90,", f"d2,P3,{debit}"))
    done = office.load(saved("d.json", *map(won, ("d1", "d2", "d3", "CB-1007"))), *AS_AT)
    assert done["orphans"] == 0
    assert done["flags"][-1].startswith("1 of the cases have the id of one from another source")
    found = office.verdicts()
    assert (found["d1"], found["d2"]) == (("WRONG-AMOUNT", "10.00"), ("MISSING-CREDIT", "100.00"))
    later = [f"d1,P2,{credit},100,", f"d3,P4,{debit}", f"d3,P5,{credit},100,"]
    later += [f"d2,P6,{credit},100,", "CB-1003,P7,2026-05-20,REVERSAL,CR,64.90,PST-4008"]
    office.load(ledger(*later), *AS_AT)
    assert set(office.breaks()) == {"CB-1004", "CB-1005", "CB-1006", "CB-1007"}
    office.load(ledger(f"d2,P3,{debit}"), *AS_AT, "--replace")
    assert {k: v for k, v in office.verdicts().items() if k.startswith("d")} == {
        "d2": ("MISSING-CREDIT", "100.00")
    }


def test_a_later_file_mends_a_bad_row_and_has_totals_of_its_own(office):
    disputes = saved("d.json", *(dispute(id_=f"du_{n}", charge=f"ch_{n}") for n in (1, 2)))
    one, two, early = (transaction(f"txn_{n}", source=f"du_{n}") for n in (1, 2, 3))
    first = saved("t.json", one | {"currency": "zzz"}, two | {"currency": "zzz"}, early)
    office.load(disputes, first, *AS_AT, "--hold-bad-rows")
    done = office.load(saved("t.json", one), *AS_AT)
    assert {case: verdict for case, (verdict, _) in office.verdicts().items()} == {"du_2": "HELD"}
    assert done["flags"][-1].startswith("t.json (import 2) has a bad row")
    assert done["control_totals"] == [{"currency": "USD", "debits": "65.00", "credits": "0.00"}]
    assert [each["read"] for each in done["row_counts"]] == [0, 1]
    waiting = [(each["case"], each["id"]) for each in office.get("orphans")]
    assert (waiting, done["orphans"]) == ([("du_3", "txn_3"), ("du_3", "txn_3-fee")], 2)


def test_a_corrected_copy_replaces_a_file_with_a_garbled_row(office):
    ledger = batch(1, settled("Chargeback"))
    edit(Path(ledger), "Shop,P1,", "Shop,x,y,P1,")
    office.load(saved("w.json", webhook("CHARGEBACK")), ledger, *AS_AT, "--hold-bad-rows")
    assert office.verdicts()["D1"][0] == "HELD"
    flags = office.load(batch(1, settled("Chargeback")), *AS_AT, "--replace")["flags"]
    assert flags[-1] == "batch1.csv takes the place of its copy in import 2."
    assert office.verdicts() == {}
