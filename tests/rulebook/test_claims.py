import pytest

from tests.rulebook.cases import Case, charged, day, result, won


def doubled(**register):
    case = charged(**register)
    return case.post("CB-DEBIT", "DR", case.disputed)


@pytest.mark.parametrize(("on", "verdict"), [(20, "MISSING-CREDIT"), (21, "RECONCILED")])
def test_a_win_earns_its_credit_only_once_final(on, verdict):
    found = result(won("PROVISIONAL").note("final", "D1", on))
    assert found["verdict"] == verdict
    assert ["(R-7)" in each["reason"] for each in found["disregarded"]] == [True] * (on == 21)


@pytest.mark.parametrize(
    "desk",
    ["Settlement desk", "SETTLEMENT", "the settlement-team", "Settlment desk", "Settlement - EMEA"],
)
def test_a_desk_is_known_however_it_is_typed(desk):
    assert result(doubled().note("reversed", "P3", desk=desk))["verdict"] == "RECONCILED"


@pytest.mark.parametrize(
    "desk",
    [
        "Merchant services",
        "Disputes desk",
        "not settlement desk",
        "Merchant services (for settlement)",
        None,
    ],
)
def test_a_note_without_authority_is_shown_as_disregarded(desk):
    found = result(doubled().note("reversed", "P3", desk=desk))
    assert (found["verdict"], found["rests_on"]) == ("DUPLICATE", [])
    assert ["no authority" in each["reason"] for each in found["disregarded"]] == [True]


@pytest.mark.parametrize(
    ("written", "verdict"), [(20, "RECONCILED"), (21, "DUPLICATE"), (None, "HELD")]
)
def test_a_note_with_no_day_takes_its_own_date_or_goes_to_review(written, verdict):
    assert result(doubled().note("reversed", "P3", None, written=written))["verdict"] == verdict


def test_a_change_reported_late_counts_from_the_day_it_took_effect():
    assert result(doubled().note("reversed", "P3", 19, written=25))["verdict"] == "RECONCILED"


@pytest.mark.parametrize(
    ("on", "verdict"), [(9, "MISSING-CREDIT"), (10, "HELD"), (11, "RECONCILED")]
)
def test_the_later_of_two_notes_wins_and_one_day_is_a_conflict(on, verdict):
    case = won("PROVISIONAL").note("final", "D1", 10).note("set_aside", "D1", on)
    assert result(case)["verdict"] == verdict


@pytest.mark.parametrize(
    ("desk", "on", "verdict"),
    [
        ("Settlement desk", 12, "DUPLICATE"),
        ("Settlement desk", 10, "HELD"),
        ("Settlement desk", 21, "RECONCILED"),
        ("Network liaison", 12, "RECONCILED"),
    ],
)
def test_only_the_desk_that_could_make_a_change_can_undo_it(desk, on, verdict):
    case = doubled().note("reversed", "P3", 10).note("restored", "P3", on, desk)
    assert result(case)["verdict"] == verdict


def test_two_notes_that_say_the_same_do_not_hide_each_other():
    found = result(doubled().note("reversed", "P3", 10).note("reversed", "P3", 11))
    assert [each["verdict_without"] for each in found["rests_on"]] == ["DUPLICATE"] * 2


@pytest.mark.parametrize(
    ("case", "verdict", "candidate"),
    [
        (doubled().note("reversed", "P3", confidence=0.988), "RECONCILED", "RECONCILED"),
        (doubled().note("reversed", "P3", confidence=0.7), "HELD", "RECONCILED"),
        (doubled().note("reversed", "P3", confidence=0.3), "HELD", "DUPLICATE"),
        (doubled().note("reversed", "P3", confidence=0.012), "DUPLICATE", "DUPLICATE"),
        # Doubt that could change nothing holds nothing.
        (doubled().note("reversed", "P3", 21, confidence=0.5), "DUPLICATE", "DUPLICATE"),
        (doubled().note("reversed", "P3", desk=None, confidence=0.5), "DUPLICATE", "DUPLICATE"),
        (won().note("final", "D1", None, confidence=0.5), "MISSING-CREDIT", "MISSING-CREDIT"),
        # Less doubt is tolerated where it could hide a credit.
        (won("PROVISIONAL").note("final", "D1", confidence=0.012), "HELD", "RECONCILED"),
        (won().note("set_aside", "D1", confidence=0.988), "HELD", "RECONCILED"),
        (won().note("set_aside", "D1", confidence=0.995), "RECONCILED", "RECONCILED"),
    ],
)
def test_doubt_holds_a_case_only_where_it_matters(case, verdict, candidate):
    found = result(case)
    assert (found["verdict"], found["candidate"]) == (verdict, candidate)


def test_confidence_is_the_chance_that_no_other_reading_changes_the_result():
    assert result(doubled().note("reversed", "P3", confidence=0.95))["confidence"] == 0.95


@pytest.mark.parametrize(("other_day", "verdict"), [(15, "RECONCILED"), (25, "HELD")])
def test_a_doubtful_day_matters_only_across_the_as_at_date(other_day, verdict):
    rival = {"day": day(other_day), "confidence": 0.4}
    assert (
        result(doubled().note("reversed", "P3", confidence=0.6, rivals=[rival]))["verdict"]
        == verdict
    )


@pytest.mark.parametrize(
    ("disputed", "currency", "verdict"),
    [(500_000, "USD", "RECONCILED"), (500_001, "EUR", "HELD"), (500_001, "JPY", "RECONCILED")],
)
def test_one_note_may_not_clear_a_large_gap(disputed, currency, verdict):
    case = doubled(disputed=disputed, currency=currency).note("reversed", "P3")
    assert result(case)["verdict"] == verdict


def test_the_later_of_two_debits_is_the_debit_that_there_are_two_of():
    case = won().post("CB-DEBIT", "DR").post("REP-CREDIT", "CR")
    case.event("PRE-ARBITRATION").post("PREARB-DEBIT", "DR")
    found = result(case.note("reversed", "posting", form="debit", order="last"))
    assert (found["reversed"], found["verdict"]) == (["P3"], "RECONCILED")


def test_the_chargeback_is_not_the_voided_one():
    case = Case().event("RETRIEVAL").event("CHARGEBACK").event("CHARGEBACK", "VOIDED")
    found = result(case.note("in_error", "event", stage="chargeback"))
    assert (found["events"], found["review"]) == (["E1"], [])


def test_a_description_that_fits_two_rows_goes_to_review():
    found = result(doubled().note("reversed", "posting", form="debit"))
    assert ["which row" in each for each in found["review"]] == [True]


@pytest.mark.parametrize(("subject", "words"), [("E7", {}), ("event", {"stage": "arbitration"})])
def test_a_claim_about_no_row_of_the_case_changes_nothing(subject, words):
    found = result(charged().note("withdrawn", subject, **words))
    assert (found["verdict"], len(found["disregarded"])) == ("RECONCILED", 1)
