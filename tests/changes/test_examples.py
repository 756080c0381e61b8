import shutil
from datetime import timedelta
from pathlib import Path

from chargebook.changes import precedents, rounds
from tests.helpers import append, edit


def test_a_tolerance_that_hides_a_credit_is_denied_with_the_smallest_case(change):
    found = change("judge", "tolerance")
    assert (found["verdict"], found["impact"]["queue_before"], found["impact"]["queue_after"]) == (
        "DENY",
        5,
        1,
    )
    assert "silent_p0_ratio == 0 (it is 0.6667)" in found["reason"]
    case = found["counterexample"]
    assert (case["case"], case["after"][:10]) == ("CB-5", "RECONCILED")
    assert "a credit that is owed" in case["reason"]
    assert "REP-CREDIT CR 37.50" in Path("tolerance/judgment.md").read_text()
    (move,) = found["impact"]["moves"]
    assert (move["cases"], move["credit_owed_before"], move["credit_owed_after"]) == (
        4,
        "8.50",
        "0.00",
    )
    edit(Path("tolerance/change.diff"), "5.00", "0.02")
    assert change("judge", "tolerance")["verdict"] == "APPROVE"


def test_a_faster_recovery_is_denied_until_it_is_reworked(change):
    denied = change("judge", "autoscaling")
    assert [each["state"] for each in denied["thresholds"]] == [
        "BREACHED",
        "BREACHED",
        "met",
        "met",
    ]
    assert denied["evidence_ref"] == "metrics/validation_metrics.json#false_escalation_rate"
    shutil.copytree("autoscaling/rework/metrics", "autoscaling/metrics", dirs_exist_ok=True)
    assert "a new round needs a new diff" in change("judge", "autoscaling")["reason"]
    shutil.copy("autoscaling/rework/change.diff", "autoscaling")
    approved = change("judge", "autoscaling")
    assert [(e["verdict"], e["round"]) for e in (denied, approved)] == [("DENY", 1), ("APPROVE", 2)]
    written = Path("autoscaling/judgment.md").read_text()
    for name in ("verdict", "reason", "evidence_ref", "next_step", "prompted_by"):
        assert approved[name] and f"- {name}: {approved[name]}\n" in written


def test_only_what_can_be_checked_is_admitted(change):
    found = change("judge", "evidence")
    assert {e["file"][9:]: e["admitted"] and e["kind"] for e in found["evidence"]} == {
        "alerts.diff": "diff",
        "chat.txt": False,
        "dashboard.png": False,
        "surge.feature": "scenario",
        "surge.schema.json": "schema",
    }
    assert found["verdict"] == "APPROVE"
    edit(
        Path("evidence/cases/surge.json"), '2.3, "dropped_requests": 0', '3, "dropped_requests": 1'
    )
    found = change("judge", "evidence")
    assert [e["kind"] for e in found["evidence"] if e["fails"]] == ["scenario", "schema"]
    assert found["verdict"] == "DENY"


def test_three_rounds_are_deferred_and_their_precedent_settles_the_next(change, monkeypatch):
    shutil.copytree("backup", "backup-2")
    verdicts = []
    for days in ("30", "60", "90"):
        edit(Path("backup/change.diff"), "+keep_days: ", f"+keep_days: {days} # was ")
        verdicts += [change("judge", "backup") for _ in range(2)]
    assert [(e["verdict"], e["rounds_conducted"]) for e in verdicts[1::2]] == [
        ("DENY", 1),
        ("DENY", 2),
        ("DEFERRED", 3),
    ]
    assert verdicts[-1]["evidence_ref"] == "validation.md#L9"
    (precedent,) = precedents.read(Path("precedents.md"))
    assert (precedent.case_id, precedent.applies_to) == ("backup", "missing evidence: backup")
    settled = change("judge", "backup-2")
    assert (settled["verdict"], settled["precedent"], settled["rounds_conducted"]) == (
        "DENY",
        "backup",
        0,
    )
    assert [each["escalated"] for each in change("waiting")] == [False]
    for number in range(10):
        shutil.copytree("backup", f"more/{number}")
    assert not any(each["escalated"] for each in change("waiting", "more"))
    shutil.copytree("backup", "more/eleventh")
    assert all(each["escalated"] for each in change("waiting", "more"))
    began = rounds.now()
    monkeypatch.setattr(rounds, "now", lambda: began + timedelta(hours=24))
    assert change("judge", "backup")["escalated"]
    monkeypatch.setattr(rounds, "now", lambda: began + timedelta(days=91))
    assert change("judge", "backup-2")["precedent"] is None


def test_a_veto_outweighs_two_approvals_and_the_coordinator_has_no_vote(change, cli):
    def vote(choice, role):
        return cli(
            "change", "vote", "veto", choice, "--role", role, "--by", role, "--reason", "Why"
        )

    assert "has not voted" in change("judge", "veto")["reason"]
    assert "The Coordinator has no vote" in vote("approve", "coordinator").stderr
    assert "Only Safety" in vote("veto", "verifier").stderr
    vote("approve", "safety")
    assert change("judge", "veto")["verdict"] == "APPROVE"
    vote("veto", "safety")
    vote("approve", "safety")
    append(Path("veto/change.diff"), "+", "-- ", "2.39.5")
    found = change("judge", "veto")
    assert [each["vote"] for each in found["votes"]] == ["approve", "approve", "veto"]
    assert found["verdict"] == "DENY" and "critical_risk" in found["reason"]
    edit(Path("veto/change.diff"), "45", "60")
    edit(Path("veto/votes.json"), '"safety"', '"coordinator"')
    assert "has not voted" in change("judge", "veto")["reason"]


def test_long_form_evidence_fails_a_cheap_verifier_until_a_code_is_required(change):
    found = change("matrix", "tiers")
    assert [each["cell"] for each in found["cells"] if each["verdict"] == "DENY"] == ["C2"]
    assert found["signal"] == "tier_dependent_spec"
    append(Path("tiers/validation.md"), "require diagnostic_code: SURGE_ABSORBED, SURGE_DROPPED")
    found = change("matrix", "tiers")
    assert ({each["verdict"] for each in found["cells"]}, found["signal"]) == ({"APPROVE"}, None)
    assert "needs a diagnostic_code" in change("judge", "tiers")["reason"]
