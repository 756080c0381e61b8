"""The Coordinator: it orders the rounds, records each before the next, and has no vote."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from chargebook.book.errors import ChargebookError
from chargebook.changes import checking, precedents, roles, voting, writing
from chargebook.changes.checking import Checked, Fault
from chargebook.changes.folder import DIFF, JUDGMENT, METRICS, RECORD, REQUIREMENTS, Folder, digest
from chargebook.changes.models import Models
from chargebook.changes.roles import Vote
from chargebook.changes.terms import Terms
from chargebook.pipeline.settings import Settings

APPROVE, DENY, DEFERRED = "APPROVE", "DENY", "DEFERRED"
_MOST_ROUNDS, _MOST_WAITING = 3, 10
_PATIENCE, _PRECEDENT_LIFE = timedelta(hours=24), timedelta(days=90)


class Round(BaseModel):
    round: int
    at: AwareDatetime
    diff: str
    proposal: str
    requirement: str
    prompted_by: str | None
    verdict: Literal["APPROVE", "DENY", "DEFERRED"] = "DENY"
    reason: str = ""
    evidence_ref: str = ""
    next_step: str = ""
    conflict: str | None = None
    """What the roles could not agree on. Empty if it has no name, and None if no dispute."""
    is_lost: bool = False
    """On a measured failure or a veto, which only a new diff can answer."""
    precedent: str | None = None
    votes: list[Vote] = []
    terms: Terms

    def end(self, verdict: Any, fault: Fault) -> None:
        self.verdict, self.reason, self.next_step = verdict, fault.reason, fault.next_step
        self.evidence_ref = fault.evidence_ref + "#L1" * ("#" not in fault.evidence_ref)


_ROUNDS = TypeAdapter(list[Round])


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def recorded(folder: Folder) -> list[Round]:
    try:
        return _ROUNDS.validate_json(folder.text(RECORD) or "[]")
    except ValidationError as error:
        raise ChargebookError(f"{folder.path / RECORD} is damaged; restore it from git.") from error


def checked_in(folder: Folder, settings: Settings) -> Checked:
    return checking.check(folder, settings, [each.terms for each in recorded(folder)])


def judge(
    folder: Folder, settings: Settings, precedents_file: Path | None = None
) -> dict[str, Any]:
    """Judging one diff again is the same round again. Returns what judgment.md then says."""
    rounds, checked = recorded(folder), checked_in(folder, settings)
    lost = next((e for e in rounds if e.is_lost and e.proposal == folder.proposal_hash), None)
    last = rounds.pop() if rounds and rounds[-1].proposal == folder.proposal_hash else None
    this = _begun(folder, checked, rounds)
    book = precedents_file or folder.path.resolve().parent / precedents.NAME
    if fault := next(iter(checked.failures), None):
        this.is_lost = bool(folder.patches)
        this.end(DENY, fault)
    elif lost:
        reason = f"This diff lost round {lost.round}, and a new round needs a new diff."
        this.end(
            DENY,
            Fault(reason=reason, evidence_ref=f"{RECORD}#is_lost", next_step=f"Change {DIFF}."),
        )
        this.is_lost = True
    else:
        _contest(folder, checked, settings, this, last)
        if this.conflict is not None:
            _settle(folder, checked, [*rounds, this], book)
    if last and last.verdict == this.verdict:
        this.at = last.at
    rounds += [this] * bool(folder.patches and not this.precedent)
    folder.write(RECORD, _ROUNDS.dump_json(rounds, indent=1).decode() + "\n")
    return _published(folder, checked, this, len(rounds))


def _begun(folder: Folder, checked: Checked, rounds: list[Round]) -> Round:
    """A diff is linked to its requirement and to what prompted it, by its own words or by these."""
    links = dict(folder.links)
    return Round(
        round=len(rounds) + 1,
        at=now(),
        diff=folder.diff_hash,
        proposal=folder.proposal_hash,
        requirement=links.get("Requirement", REQUIREMENTS),
        prompted_by=links.get("Evidence", rounds[-1].evidence_ref if rounds else None),
        terms=checked.terms,
    )


def _contest(
    folder: Folder, checked: Checked, settings: Settings, this: Round, last: Round | None
) -> None:
    """What is lacking is objected to without asking a model, but a veto is heard even then."""
    holders = roles.roles_of(folder)
    if checked.faults:
        holders = roles.Roles(implementor=roles.PERSON, verifier=roles.CHECKS, safety=roles.CHECKS)
    this.votes = voting.votes_on(
        folder, checked, holders, Models(folder, checked, settings), last.votes if last else ()
    )
    fault = voting.objection(this.votes)
    this.is_lost = any(map(voting.is_veto, this.votes))
    if checked.faults and not this.is_lost:
        fault = checked.faults[0]
        this.votes[1] = Vote(
            role=roles.VERIFIER,
            by=roles.CHECKS,
            vote="reject",
            reason=fault.reason,
            evidence_ref=fault.evidence_ref,
        )
        del this.votes[2]
    if not fault:
        reason = "Every threshold is met, no evidence fails, and the roles agree."
        step = "Adopt it with `chargebook change adopt`." if checked.kind else "Apply the diff."
        this.end(
            APPROVE,
            Fault(
                reason=reason,
                evidence_ref=f"{METRICS}#{checked.terms.thresholds[0].metric}",
                next_step=step,
            ),
        )
        return
    this.end(DENY, fault)
    is_waiting = all(each.vote == "approve" or voting.is_awaited(each) for each in this.votes)
    this.conflict = None if is_waiting or not folder.patches else fault.conflict


def _settle(folder: Folder, checked: Checked, rounds: list[Round], book: Path) -> None:
    """By a precedent or, after three rounds without agreement, by deferring it."""
    this, name = rounds[-1], folder.path.resolve().name
    # The Implementor can write in its own folder, so a precedent there approves nothing.
    own = [
        each for each in precedents.read(folder.path / precedents.NAME) if each.verdict != APPROVE
    ]
    is_inside = book.resolve().is_relative_to(folder.path.resolve())
    known = [
        *own,
        *(each for each in precedents.read(book) if not is_inside or each.verdict != APPROVE),
    ]
    standing = [e for e in known if e.settles(this.conflict or "", this.at.date(), checked.metrics)]
    # No precedent stands in for a metric, or for whatever else is lacking or objected to.
    is_alone = len(checked.faults) <= 1 and not str(this.conflict).startswith("missing metric")
    is_alone = is_alone and roles.roles_of(folder) == roles.Roles()
    fitting = [
        e
        for e in standing
        if e.case_id != name and (e.verdict != APPROVE or (is_alone and e.is_sound(book)))
    ]
    disputed = [each for each in rounds if each.conflict is not None]
    if fitting:
        found = fitting[-1]
        place = (
            precedents.NAME if found in own else Path(os.path.relpath(book, folder.path)).as_posix()
        )
        reason = f"The precedent {found.case_id} settles this without rounds. {this.reason}"
        step = "Apply the diff." if found.verdict == APPROVE else this.next_step
        this.end(
            found.verdict,
            Fault(reason=reason, evidence_ref=f"{place}#{found.case_id}", next_step=step),
        )
        this.precedent = found.case_id
    elif len(disputed) >= _MOST_ROUNDS:
        this.verdict, this.reason = (
            "DEFERRED",
            f"{len(disputed)} rounds brought no agreement. {this.reason}",
        )
        this.next_step += " After 24 hours it goes to a person."
        if (
            this.conflict
            and not standing
            and {e.conflict for e in disputed[-_MOST_ROUNDS:]} == {this.conflict}
        ):
            until = str((this.at + _PRECEDENT_LIFE).date())
            precedent = precedents.Precedent(
                case_id=name,
                verdict="DENY",
                evidence_ref=f"{name}/{JUDGMENT}#reason",
                applies_to=this.conflict,
                next_check=until,
            )
            precedents.add(book, precedent)


def _published(folder: Folder, checked: Checked, this: Round, conducted: int) -> dict[str, Any]:
    found = this.model_dump(mode="json", exclude={"proposal", "is_lost", "terms"})
    found |= {"rounds_conducted": conducted, "escalated": False} | writing.findings(checked)
    found["replayed"] = checked.replayed
    if this.verdict == DEFERRED:
        others = waiting(folder.path.resolve().parent)
        own = (e["escalated"] for e in others if e["change"] == folder.path.resolve().name)
        if any(own):
            found |= {"escalated": True, "next_step": "It is escalated: a person must decide it."}
    if checked.counterexample:
        folder.write(checking.DUEL, writing.duel(checked.counterexample))
    folder.write(JUDGMENT, text := writing.judgment(found, folder))
    return found | {"judgment_sha256": digest(text)}


def waiting(place: Path) -> list[dict[str, Any]]:
    """The deferred changes in a folder of them, oldest first."""
    found = []
    for path in place.glob(f"*/{RECORD}"):
        try:
            rounds = recorded(Folder(path.parent))
        except ChargebookError:
            continue
        if rounds and rounds[-1].verdict == DEFERRED:
            found.append((rounds[-1].at, path.parent.name, rounds[-1].reason))
    return [
        {"change": name, "since": at.isoformat(), "reason": reason}
        | {"escalated": now() - at >= _PATIENCE or len(found) > _MOST_WAITING}
        for at, name, reason in sorted(found)
    ]
