"""Who holds each role, what the Implementor submits, and how the others vote."""

import json
import re
from typing import Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from chargebook.book.errors import ChargebookError
from chargebook.changes.checking import Checked
from chargebook.changes.folder import DIFF, METRICS, VALIDATION, Folder
from chargebook.rulebook.toml import mistakes, read_toml

CHECKS, CHEAP_CHECKS, PERSON = "checks", "cheap-checks", "person"
ROLES_FILE, VOTES, SUBMISSION = "roles.toml", "votes.json", "submission.json"
IMPLEMENTOR, VERIFIER, SAFETY = "implementor", "verifier", "safety"
Choice = Literal["approve", "reject", "veto"]


class Roles(BaseModel, extra="forbid"):
    """The Coordinator is always chargebook, which has no vote."""

    implementor: str = PERSON
    verifier: str = CHECKS
    safety: str = CHECKS
    cheap: str = CHEAP_CHECKS
    strong: str = CHECKS


class Citation(BaseModel):
    invariant: str
    evidence_ref: str


class Submission(BaseModel):
    summary: str = ""
    diagnostic_code: str | None = None
    evidence_by_invariant: list[Citation] = []


class Vote(BaseModel):
    role: str
    by: str
    vote: Choice | None
    """None if it has not been cast, or does not count."""
    reason: str
    evidence_ref: str
    conflict: str | None = None
    diff: str = ""


def roles_of(folder: Folder) -> Roles:
    roles = (
        read_toml(folder.path / ROLES_FILE, Roles, ChargebookError)
        if folder.has(ROLES_FILE)
        else Roles()
    )
    for name, holder in roles:
        setattr(roles, name, holder_called(holder))
    return roles


def holder_called(name: str) -> str:
    if name.lower() in (CHECKS, CHEAP_CHECKS, PERSON, "llm"):
        return name.lower()
    if not re.fullmatch("(?i)(openai|anthropic):.+", name):
        raise ChargebookError(
            f"{name!r} cannot hold a role. Use person, checks, cheap-checks, llm (the model of "
            "--llm), openai:MODEL or anthropic:MODEL."
        )
    return name


def is_model(holder: str) -> bool:
    return holder not in (CHECKS, CHEAP_CHECKS, PERSON)


def submitted(folder: Folder, checked: Checked, holder: str) -> Submission | None:
    """A person's is a file. The built-in ones cite the same evidence, in fields or in prose."""
    if holder == PERSON:
        try:
            return (
                Submission.model_validate(folder.json(SUBMISSION))
                if folder.has(SUBMISSION)
                else None
            )
        except ValidationError as error:
            raise ChargebookError(f"{folder.path / SUBMISSION}: {mistakes(error)[0]}") from error
    texts = {each: folder.text(each) for each in reversed(checked.admitted)}
    cited = [
        Citation(
            invariant=each.metric,
            evidence_ref=next((k for k, v in texts.items() if each.metric in v), DIFF),
        )
        for each in checked.terms.thresholds
    ]
    codes = checked.terms.codes[-1].names if checked.terms.codes else ()
    if holder == CHEAP_CHECKS or codes:
        code = next((each for each in codes if any(each in text for text in texts.values())), None)
        return Submission(diagnostic_code=code, evidence_by_invariant=cited)
    prose = (
        f"That {each.invariant} stays within its bound is shown by {each.evidence_ref}."
        for each in cited
    )
    return Submission(summary=" ".join(prose))


def is_admissible(folder: Folder, checked: Checked, reference: str) -> bool:
    return reference.strip().partition("#")[0] in checked.admitted and folder.resolves(reference)


def formal_objection(
    folder: Folder, checked: Checked, submission: Submission | None
) -> Vote | None:
    """What no Verifier may let pass, whoever holds the role."""
    if not (codes := next(reversed(checked.terms.codes), None)):
        return None
    if (
        submission
        and submission.diagnostic_code in codes.names
        and not _uncited(folder, checked, submission)
    ):
        return None
    reason = (
        f"The submission needs a diagnostic_code from {', '.join(codes.names)}, beside "
        "evidence_by_invariant with admissible evidence for each threshold."
    )
    return Vote(
        role=VERIFIER,
        by=CHECKS,
        vote="reject",
        reason=reason,
        evidence_ref=codes.ref,
        conflict="missing diagnostic_code",
    )


def _uncited(
    folder: Folder, checked: Checked, submission: Submission, *, in_prose: bool = False
) -> list[str]:
    pairs = [(each.invariant, each.evidence_ref) for each in submission.evidence_by_invariant]
    for sentence in re.split(r"(?<=[.!?])\s+", submission.summary) if in_prose else ():
        pairs += ((sentence, each) for each in checked.admitted if each in sentence)
    shown = " ".join(words.lower() for words, ref in pairs if is_admissible(folder, checked, ref))
    return [each.metric for each in checked.terms.thresholds if each.metric not in shown]


def built_in_vote(
    folder: Folder, checked: Checked, submission: Submission | None, role: str, holder: str
) -> Vote:
    """The cheap Verifier reads only a submission's fields, and the other its prose too."""

    def vote(choice: Choice, reason: str, ref: str) -> Vote:
        return Vote(role=role, by=holder, vote=choice, reason=reason, evidence_ref=ref)

    if role == SAFETY and checked.metrics.get("critical_risk"):
        return vote("veto", "The metrics report a critical_risk.", f"{METRICS}#critical_risk")
    if (
        role == VERIFIER
        and submission
        and (uncited := _uncited(folder, checked, submission, in_prose=holder == CHECKS))
    ):
        reason = f"It finds no admissible evidence cited for {', '.join(uncited)}."
        return vote(
            "reject",
            reason,
            next(e.ref for e in checked.terms.thresholds if e.metric == uncited[0]),
        )
    return vote("approve", "Every threshold is met, and no evidence fails.", f"{VALIDATION}#L1")


def cast_votes(folder: Folder) -> list[Vote]:
    try:
        return TypeAdapter(list[Vote]).validate_python(folder.json(VOTES) or [])
    except ValidationError as error:
        raise ChargebookError(f"{folder.path / VOTES}: {mistakes(error)[0]}") from error


def cast(folder: Folder, vote: Vote) -> None:
    """A person's vote, on the diff as it is now."""
    if vote.role not in (VERIFIER, SAFETY):
        why = "proposes, which is its approval" if vote.role == IMPLEMENTOR else "has no vote"
        raise ChargebookError(f"The {vote.role.capitalize()} {why}.")
    if vote.vote == "veto" and vote.role != SAFETY:
        raise ChargebookError("Only Safety has a veto.")
    if not (vote.reason.strip() and vote.by.strip() and folder.patches):
        raise ChargebookError("A vote needs a diff to be about, a voter and a reason.")
    if not folder.resolves(vote.evidence_ref):
        raise ChargebookError(f"{vote.evidence_ref} resolves to nothing in {folder.path}.")
    vote.diff, earlier = folder.proposal_hash, cast_votes(folder)
    if any(
        e.diff == vote.diff and e.role != vote.role and e.by.casefold() == vote.by.casefold()
        for e in earlier
    ):
        raise ChargebookError(f"{vote.by} has voted on this diff in another role.")
    folder.write(
        VOTES, json.dumps([each.model_dump() for each in (*earlier, vote)], indent=1) + "\n"
    )
