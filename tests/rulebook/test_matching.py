import pytest

from chargebook.rulebook.model import Entitlement
from tests.rulebook.cases import STANDARD, Case, charged, day, result, won


@pytest.mark.parametrize(
    ("case", "exceptions", "gap", "owed"),
    [
        (Case(), [], "0.00", "0.00"),
        (charged(), [], "0.00", "0.00"),
        (charged().post("CB-DEBIT", "DR"), ["DUPLICATE"], "100.00", "0.00"),
        (Case().post("CB-DEBIT", "DR").post("CB-DEBIT", "DR"), ["UNSUPPORTED"], "200.00", "0.00"),
        (charged().post("ARB-FEE", "DR", 40_000), ["UNEARNED-FEE"], "400.00", "0.00"),
        (won(), ["MISSING-CREDIT"], "100.00", "100.00"),
        (won().post("REP-CREDIT", "CR", 9_999), ["WRONG-AMOUNT"], "0.01", "0.01"),
        (won().post("REP-CREDIT", "CR", 10_001), ["WRONG-AMOUNT"], "-0.01", "0.00"),
        (won("PROVISIONAL").post("REP-CREDIT", "CR"), ["UNSUPPORTED"], "-100.00", "0.00"),
        (won().post("CB-FEE", "DR", 1_500), ["DUPLICATE", "MISSING-CREDIT"], "115.00", "100.00"),
        (won().post("REP-CREDIT", "CR", on=21), ["MISSING-CREDIT"], "100.00", "100.00"),
    ],
)
def test_exceptions_and_gaps(case, exceptions, gap, owed):
    found = result(case)
    assert (found["exceptions"], found["gap_amount"], found["credit_owed"]) == (
        exceptions,
        gap,
        owed,
    )
    assert found["verdict"] == [*exceptions, "RECONCILED"][0]


def test_an_unposted_debit_is_a_line_and_a_gap_but_no_exception():
    found = result(Case().event("CHARGEBACK").post("CB-DEBIT", "DR"))
    assert (found["verdict"], found["gap_amount"]) == ("RECONCILED", "-15.00")
    assert [(x["posting"], x["flag"]) for x in found["lines"]] == [
        ("P1", "SUPPORTED"),
        (None, "UNPOSTED"),
    ]
    assert "15.00 USD are due and unposted" in found["why"]


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        (charged().post("REVERSAL", "CR", ref="P7"), "cites no posting"),
        (charged().post("REVERSAL", "CR", 9_000, "P1"), "not for its amount"),
        (charged().post("REVERSAL", "DR", ref="P1"), "same side"),
        (
            charged().post("REVERSAL", "CR", ref="P1").post("REVERSAL", "CR", ref="p1"),
            "second time",
        ),
        (won().post("REP-CREDIT", "DR"), "wrong side"),
        (charged().decision("REPRESENTMENT", "E9"), "no event on the case"),
    ],
)
def test_records_that_contradict_each_other_hold_the_case(case, reason):
    found = result(case)
    assert found["verdict"] == "HELD"
    assert [reason in each for each in found["review"]] == [True]


def test_currencies_are_never_summed():
    case = Case(disputed=5_000, currency="JPY", fee=0).event("CHARGEBACK")
    found = result(case.post("CB-DEBIT", "DR", 5_000).post("CB-FEE", "DR", 1_500, currency="USD"))
    assert (found["verdict"], found["gap_amount"], found["posted_net"]) == ("HELD", "0", "-5000")
    assert found["other_gaps"] == [{"currency": "USD", "gap_amount": "15.00", "gap_minor": 1_500}]


def test_an_unreadable_register_gives_no_gap_and_no_candidate():
    found = result(charged(disputed=None))
    assert (found["gap_amount"], found["candidate"], found["exceptions"]) == (None, None, [])


def test_an_as_at_date_before_the_export_is_warned_of():
    assert result(charged())["warnings"] == []
    (warning,) = result(charged(), as_at=day(5))["warnings"]
    assert "may have differed on 2026-05-06" in warning


def test_an_entitlement_can_repeat_at_each_events_own_amount():
    rule = Entitlement(type="CB-DEBIT", side="DR", amount="own", stage="CHARGEBACK", repeats=True)
    rulebook = STANDARD.model_copy(update={"entitlements": (rule,)})
    case = Case().event("CHARGEBACK").event("CHARGEBACK", amount_minor=2_500, currency="USD")
    case.post("CB-DEBIT", "DR").post("CB-DEBIT", "DR", 2_500).post("CB-DEBIT", "DR", 2_500)
    lines = result(case, rulebook=rulebook)["lines"]
    assert [(x["flag"], x["earned_by"]) for x in lines] == [
        ("SUPPORTED", "E1"),
        ("SUPPORTED", "E2"),
        ("DUPLICATE", None),
    ]
