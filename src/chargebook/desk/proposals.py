"""What one person proposes for a second to approve."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any, Literal, get_args

from sqlalchemy import ColumnElement, select

from chargebook.book.errors import ChargebookError
from chargebook.book.money import to_decimal
from chargebook.book.results import HELD, RANKED, RECONCILED
from chargebook.desk import access, breaks, limits, statements, typed
from chargebook.desk.access import Desk, Permission
from chargebook.desk.breaks import Filter
from chargebook.desk.cases import erased
from chargebook.desk.rules import live
from chargebook.store import log, schema, standing
from chargebook.store.log import Kind
from chargebook.store.standing import JOURNAL, OVERRIDE, PENDING, REVERSAL, WRITE_OFF
from chargebook.store.work import Work

CLOSE, REOPEN = "close", "reopen"
Code = Literal["small-balance", "uneconomic", "time-barred", "unrecoverable", "goodwill"]
REASONS: tuple[str, ...] = get_args(Code)
STATUSES = (
    PENDING,
    standing.APPROVED,
    standing.REJECTED,
    standing.LAPSED,
    standing.EXPORTED,
    standing.REVERSED,
)
Line = tuple[str, str]
"""An account and an amount."""


def override(desk: Desk, case: str, verdict: str, reason: str, day: date | None = None) -> int:
    verdict = typed.one_of(verdict, (RECONCILED, *RANKED))
    with desk.writing(Permission.PROPOSE) as work:
        row = typed.case(work, case)
        if verdict == (row["ruling"] or row["verdict"]):
            raise ChargebookError(f"{row['name']} is {verdict} already.")
        if row["status"] == standing.WRITTEN_OFF:
            raise ChargebookError(f"{row['name']} is written off; propose a reversal first.")
        return _on_a_case(work, OVERRIDE, row, reason, day, {"verdict": verdict})


def write_off(
    desk: Desk, wanted: Filter, code: str, reason: str | None, day: date | None = None
) -> list[int]:
    """Of each break's whole gap. If one cannot be written off, none is proposed."""
    code = typed.one_of(code, REASONS)
    with desk.writing(Permission.PROPOSE) as work:
        numbers = []
        for row in breaks.targets(work, to_write_off(wanted)):
            if row["status"] != standing.OPEN:
                raise ChargebookError(f"{row['name']} has no open break.")
            if row["shown"] == HELD:
                raise ChargebookError(f"{row['name']} is held, so it has no gap to write off yet.")
            numbers.append(_on_a_case(work, WRITE_OFF, row, reason, day, {"code": code}))
        return numbers


def to_write_off(wanted: Filter) -> Filter:
    """Held cases are passed over, unless they are asked for."""
    return wanted if wanted.cases or wanted.verdicts else replace(wanted, verdicts=RANKED)


def reversal(desk: Desk, case: str, reason: str, day: date | None = None) -> int:
    """Of a case's write-off. Approval writes the gap back and opens the break again."""
    with desk.writing(Permission.PROPOSE) as work:
        row = typed.case(work, case)
        if row["status"] != standing.WRITTEN_OFF:
            raise ChargebookError(f"{row['name']} is not written off.")
        return _on_a_case(work, REVERSAL, row | {"status": standing.OPEN}, reason, day, {})


def _on_a_case(
    work: Work,
    kind: str,
    row: standing.Case,
    reason: str | None,
    day: date | None,
    body: dict[str, Any],
) -> int:
    table = schema.proposals.c
    query = select(table.seq).where(
        table.key == row["key"], table.kind == kind, table.status == PENDING
    )
    if waiting := work.connection.scalar(query):
        raise ChargebookError(f"Proposal {waiting} is already waiting for {row['name']}.")
    body |= {"key": row["key"], "case": row["name"], "at_stake": limits.at_stake(work, row)}
    return _propose(work, kind, reason, body | {"day": str(_day(work, day))})


def _day(work: Work, day: date | None) -> date:
    if day is None:
        return max(date.today(), (statements.closed_until(work) or date.min) + timedelta(1))
    if day > date.today():
        raise ChargebookError(f"{day} has not come yet.")
    statements.require_open(work, day)
    return day


def journal(
    desk: Desk,
    case: str,
    debits: Sequence[Line],
    credits: Sequence[Line],
    memo: str,
    currency: str | None = None,
    day: date | None = None,
) -> int:
    with desk.writing(Permission.PROPOSE) as work:
        row = typed.case(work, case)
        code = typed.currency(currency or row["currency"])
        lines = [
            (work.vault.seal(typed.words(account, "An account")), sign * typed.minor(amount, code))
            for sign, side in ((1, debits), (-1, credits))
            for account, amount in side
        ]
        sums = [to_decimal(sum(max(sign * e, 0) for _, e in lines), code) for sign in (1, -1)]
        if not (debits and credits and all(minor for _, minor in lines)):
            raise ChargebookError("A journal needs a debit and a credit, and no line of zero.")
        if sums[0] != sums[1]:
            raise ChargebookError(
                f"The journal does not balance: debits {sums[0]}, credits {sums[1]}."
            )
        body = {
            "key": row["key"],
            "case": row["name"],
            "currency": code,
            "day": str(_day(work, day)),
        }
        body["lines"] = [list(each) for each in lines]
        _require_no_twin(work, body)
        return _propose(work, JOURNAL, memo, body)


def _require_no_twin(work: Work, body: dict[str, Any]) -> None:
    """The same entry under a second id would be exported twice."""
    table = schema.proposals.c
    stands = table.status.in_((PENDING, standing.APPROVED, standing.EXPORTED))
    query = select(table.seq).where(table.key == body["key"], table.kind == JOURNAL, stands)
    for event in filter(None, map(work.event, work.connection.scalars(query).all())):
        if event.body["currency"] == body["currency"] and _may_be(work, event.body, body):
            raise ChargebookError(f"Journal {event.seq} has the same lines for this case.")


def _may_be(work: Work, old: dict[str, Any], new: dict[str, Any]) -> bool:
    """An account that has had a name erased from it is still the account that it was."""
    return sorted(e for _, e in old["lines"]) == sorted(e for _, e in new["lines"]) and all(
        any(minor == same and erased.may_be(work.vault, was, now) for now, same in new["lines"])
        for was, minor in old["lines"]
    )


def close(desk: Desk, period: str) -> int:
    until = statements.days_of(period)[1]
    with desk.writing(Permission.PROPOSE) as work:
        statement = statements.next_statement(work, _day(work, until))
        return _propose(work, CLOSE, None, {"statement": statement})


def reopen(desk: Desk, reason: str) -> int:
    """The last period that was closed."""
    with desk.writing(Permission.PROPOSE) as work:
        if not (closed := statements.closed(work)):
            raise ChargebookError("No period is closed.")
        return _propose(
            work,
            REOPEN,
            reason,
            {"close": closed[-1].seq, "until": closed[-1].body["closed_until"]},
        )


def _propose(work: Work, kind: str, reason: str | None, body: dict[str, Any]) -> int:
    text = None if reason is None else work.vault.seal(typed.words(reason, "A reason"), "note")
    return work.append(Kind.PROPOSED, body | {"kind": kind, "text": text}).seq


def is_outdated(work: Work, body: dict[str, Any]) -> bool:
    """For what rests on a period or the rules. What rests on a case lapses as that changes."""
    if body["kind"] == standing.CHANGE:
        return bool(body["follows"] != live.last_change(work))
    if body["kind"] == REOPEN:
        closed = statements.closed(work)
        return not closed or closed[-1].seq != int(body["close"])
    day = date.fromisoformat(body["statement"]["until"] if body["kind"] == CLOSE else body["day"])
    if day <= (statements.closed_until(work) or date.min):
        return True
    return bool(body["kind"] == CLOSE and statements.next_statement(work, day) != body["statement"])


def summary(body: dict[str, Any]) -> str:
    stake = ", ".join(
        f"{to_decimal(e, code)} {code}" for code, e in body.get("at_stake", {}).items()
    )
    if body["kind"] == standing.CHANGE:
        moves = (
            f"; {e['cases']:,} from {e['before']} to {e['after']}, "
            f"with gaps of {e['gap_before']} {e['currency']} and {e['credit_owed_before']} owed"
            for e in body["impact"]["moves"]
        )
        what = f"change of the {body['subject']}, by the judgment {body['judgment_sha256'][:12]}"
        return what + ("".join(moves) or "; no stored result changes")
    if body["kind"] == OVERRIDE:
        return f"override to {body['verdict']}" + f", with {stake} at stake" * bool(stake)
    if body["kind"] == WRITE_OFF:
        return f"write-off of {stake or 'no amount'} ({body['code']})"
    if body["kind"] == REVERSAL:
        return f"reversal of a write-off of {stake or 'no amount'}"
    if body["kind"] == JOURNAL:
        total = sum(max(minor, 0) for _, minor in body["lines"])
        return f"journal of {to_decimal(total, body['currency'])} {body['currency']}"
    return f"{body['kind']} the period to {body.get('statement', body)['until']}"


def described(work: Work, *where: ColumnElement[bool]) -> list[dict[str, Any]]:
    names, found, table = access.names(work), [], schema.proposals
    rows = {each.seq: each for each in work.connection.execute(select(table).where(*where))}
    proposed = log.rows(work.connection, schema.log.c.seq.in_(select(table.c.seq).where(*where)))
    for event in map(log.Row.event, proposed):
        row, body = rows[event.seq], event.body
        is_lapsed = row.status == PENDING and is_outdated(work, body)
        lines = [
            f"{'Dr' if minor > 0 else 'Cr'} {work.vault.text(account)} "
            f"{to_decimal(abs(minor), body['currency'])}"
            for account, minor in body.get("lines", ())
        ]
        found.append(
            {
                "proposal": row.seq,
                "kind": row.kind,
                "case": body.get("case"),
                "day": body.get("day"),
                "until": body.get("statement", body).get("until"),
            }
            | {"status": standing.LAPSED if is_lapsed else row.status}
            | {"what": "; ".join([summary(body), *lines]), "reason": work.vault.text(body["text"])}
            | {"proposed_by": names[row.maker], "decided_by": names[row.checker], "at": event.at}
        )
    return found


def listed(desk: Desk, status: str = PENDING, case: str | None = None) -> list[dict[str, Any]]:
    status, table = typed.one_of(status, (*STATUSES, "all")), schema.proposals.c
    # One that has lapsed with its period is still recorded as pending.
    recorded = [status, PENDING] if status == standing.LAPSED else [status]
    where: list[ColumnElement[bool]] = [] if status == "all" else [table.status.in_(recorded)]
    where += [] if case is None else [table.key == typed.key_of(case)]
    with desk.reading() as work:
        return [each for each in described(work, *where) if status in ("all", each["status"])]
