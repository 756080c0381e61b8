"""One round's votes, and what they come to."""

from collections.abc import Sequence

from chargebook.changes import roles
from chargebook.changes.checking import Checked, Fault
from chargebook.changes.folder import DIFF, VALIDATION, Folder
from chargebook.changes.models import Models
from chargebook.changes.roles import IMPLEMENTOR, PERSON, SAFETY, VERIFIER, Roles, Vote

_NOT_CAST = "It has not voted."


def votes_on(
    folder: Folder, checked: Checked, holders: Roles, models: Models, kept: Sequence[Vote] = ()
) -> list[Vote]:
    """`kept` are those of this diff so far: a model is not asked until it agrees."""
    own = (each for each in roles.cast_votes(folder) if each.diff == folder.proposal_hash)
    # A person can change their own vote, but not a veto or anybody else's.
    last = {(each.role, each.by.casefold(), is_veto(each)): each for each in own}.values()
    cast = {e.role: e for e in sorted(last, key=lambda e: (is_veto(e), e.vote != "approve"))}
    asked = {(e.role, e.by): e for e in kept if roles.is_model(e.by) and e.vote}
    if roles.is_model(holders.implementor):
        submission: roles.Submission | None = models.submission(holders.implementor)
    else:
        submission = roles.submitted(folder, checked, holders.implementor)
    found = [
        Vote(
            role=IMPLEMENTOR,
            by=holders.implementor,
            vote="approve",
            reason="It proposes the diff.",
            evidence_ref=f"{DIFF}#L1",
        )
    ]
    for role, holder in ((VERIFIER, holders.verifier), (SAFETY, holders.safety)):
        if role == VERIFIER and (objection := roles.formal_objection(folder, checked, submission)):
            found.append(objection)
        elif holder == PERSON:
            waiting = Vote(
                role=role,
                by=PERSON,
                vote=None,
                reason=_NOT_CAST,
                evidence_ref=f"{roles.ROLES_FILE}#{role}",
            )
            found.append(cast.get(role, waiting))
        # A person may always object, but approves only in a role that is a person's.
        elif role in cast and cast[role].vote != "approve":
            found.append(cast[role])
        elif roles.is_model(holder):
            found.append(asked.get((role, holder)) or models.vote(role, holder, submission))
        else:
            found.append(roles.built_in_vote(folder, checked, submission, role, holder))
    return found


def is_veto(vote: Vote) -> bool:
    return (vote.role, vote.vote) == (SAFETY, "veto")


def is_awaited(vote: Vote) -> bool:
    return vote.reason == _NOT_CAST and vote.vote is None


def objection(votes: Sequence[Vote]) -> Fault | None:
    """None if all agree. A veto is final for its diff."""
    against = sorted(
        (e for e in votes if e.vote != "approve"), key=lambda e: (not is_veto(e), is_awaited(e))
    )
    if not against:
        return None
    vote = against[0]
    who = "Safety" if vote.role == SAFETY else f"The {vote.role.capitalize()}"
    if is_veto(vote):
        reason, step = (
            f"Safety vetoes it on critical_risk: {vote.reason}",
            "Bring a diff that removes the risk.",
        )
    elif vote.vote is None:
        reason = f"{who} has not approved. {vote.reason}"
        step = (
            f"Have {vote.role} vote with `chargebook change vote`."
            if is_awaited(vote)
            else "Judge it again, or give the role to a person."
        )
    else:
        reason, step = (
            f"{who} rejects it: {vote.reason}",
            "Answer that with evidence or a new diff.",
        )
    conflict = None if is_veto(vote) else vote.conflict or ""
    return Fault(
        reason=reason,
        evidence_ref=vote.evidence_ref or f"{VALIDATION}#L1",
        next_step=step,
        conflict=conflict,
    )
