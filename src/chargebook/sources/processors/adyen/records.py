"""Adyen's dispute records as cases: one record of each type, in the rulebook's words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

from chargebook.sources.layout import RawTable, squeezed
from chargebook.sources.linking import SHARED_PAYMENT
from chargebook.sources.processors.draft import ISSUER, MERCHANT, Case, Draft
from chargebook.sources.processors.rows import Dated, Row, is_yes

# Each record type's stage and, for a ruling, whom it is for. In the order of a lifecycle.
_STEPS: dict[str, tuple[str, str | None]] = {
    "notificationoffraud": ("NOTICE", None),
    "requestforinformation": ("RETRIEVAL", None),
    "notificationofchargeback": ("NOTIFICATION", None),
    "opendispute": ("NOTIFICATION", None),
    "chargeback": ("CHARGEBACK", None),
    "informationsupplied": ("DEFENCE", None),
    "acquirerprearbitrationuploaded": ("DEFENCE", None),
    "disputedefenseperiodended": ("DEFENCE", ISSUER),
    "chargebackreversed": ("REPRESENTMENT", MERCHANT),
    "prearbitrationwon": ("REPRESENTMENT", MERCHANT),
    "issuerresponsetimeframeexpired": ("DEFENCE", MERCHANT),
    "prearbitrationopen": ("PRE-ARBITRATION", None),
    "prearbitrationdeclined": ("DEFENCE", None),
    "prearbitrationissuerwithdrawn": ("PRE-ARBITRATION", MERCHANT),
    "prearbitrationaccepted": ("PRE-ARBITRATION", ISSUER),
    "prearbitrationlost": ("PRE-ARBITRATION", ISSUER),
    "schemearbitration": ("ARBITRATION", None),
    "schemearbitrationwon": ("ARBITRATION", MERCHANT),
    "schemearbitrationlost": ("ARBITRATION", ISSUER),
    "secondchargeback": ("SECOND-CHARGEBACK", None),
}
_ALSO_CALLED = {
    "openprearbitration": "prearbitrationopen",
    "acceptprearbitration": "prearbitrationaccepted",
    "declineprearbitration": "prearbitrationdeclined",
    "issuerprearbitrationwithdrawn": "prearbitrationissuerwithdrawn",
}
_MOVES_MONEY = ("chargeback", "chargebackreversed", "secondchargeback")
_CREDITS = ("chargebackreversed", "prearbitrationwon")
_WINS = ("prearbitrationwon", "issuerresponsetimeframeexpired", "schemearbitrationwon")
_OPENINGS = ("requestforinformation", "notificationofchargeback", "prearbitrationopen")
# Each record, those of which a whole history then has at least one, and what to call them.
_IMPLIES = {
    **dict.fromkeys((*_CREDITS, "prearbitrationlost"), (("chargeback",), "chargeback")),
    **dict.fromkeys(
        ("secondchargeback", "prearbitrationopen", "prearbitrationissuerwithdrawn", *_WINS[1:]),
        (_CREDITS, "reversal"),
    ),
    **dict.fromkeys(
        ("prearbitrationaccepted", "schemearbitrationlost"),
        (("secondchargeback",), "second chargeback"),
    ),
}
_AT_MOST = (
    ("chargebackreversed", "chargeback"),
    ("secondchargeback", "chargebackreversed"),
    ("secondchargeback", "prearbitrationaccepted"),
)


def read_cases(raws: Sequence[RawTable], draft: Draft) -> None:
    dated = (Dated.of(each, draft.spelling) for each in raws)
    needed = ("dispute", "type", "created", "amount", "currency")
    rows = [row for found in draft.snapshots("events", dated, needed).values() for row in found]
    for row in rows:
        row.kind = _ALSO_CALLED.get(squeezed(row.type), squeezed(row.type))
    order = list(_STEPS)
    rows.sort(
        key=lambda e: (
            *(e.created or date.max, e.time, order.index(e.kind) if e.kind in order else 0),
            *(e.is_json, e.amount_minor or 0, e.source, e.row),
        )
    )
    records: dict[Case, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda each: not each.payment):
        records[_owner(row, draft, records)].append(row)
    for case, found in records.items():
        for row in found:
            case.note_charge(row, row.charge_zone)
        _lifecycle(case, sorted(found, key=lambda e: (e.created or date.max, e.time)), draft.as_at)


def _owner(row: Row, draft: Draft, records: dict[Case, list[Row]]) -> Case:
    """A webhook with no `originalReference` may carry the dispute's reference or the payment's."""
    if row.dispute in draft.cases:
        return draft.cases[row.dispute]
    if row.payment or not (cases := draft.of_payment.get(row.dispute)):
        return draft.add(row, row.payment or row.dispute)

    def has(case: Case, kind: str) -> bool:
        return any(each.kind == kind for each in records[case])

    cases = [each for each in cases if has(each, "chargeback")] or cases
    for case in cases if len(cases) > 1 else ():
        case.hold(SHARED_PAYMENT, row)
    return min(cases, key=lambda each: (each.disputed != row.amount_minor, has(each, row.kind)))


def _lifecycle(case: Case, rows: list[Row], as_at: date) -> None:
    by_kind: dict[str, list[Row]] = defaultdict(list)
    for row in (each for each in rows if not each.faults):
        if squeezed(row.success) == "false":
            case.hold(f"Adyen reports that this {row.type} did not succeed", row)
        elif row.kind in _STEPS:
            by_kind[row.kind].append(row)
        elif row.kind != "issuercomments":
            case.hold(f"the record type {row.type!r} is not known", row)
    standing = {kind: _one_of(case, found, as_at) for kind, found in by_kind.items()}
    known = {kind: row for kind, row in standing.items() if row.created <= as_at}
    is_rdr = any(is_yes(each.rdr) for each in rows)
    # The reversal's own amount is the credit. A won pre-arbitration announces the same one.
    credit = next((known[each] for each in _CREDITS if each in known), None)
    for kind, row in standing.items():
        stage, party = _STEPS[kind]
        name = row.type.title().replace("_", "") if row.type.isupper() else row.type
        valued = credit if kind in _CREDITS and credit else row
        money = valued.amount_minor, valued.currency
        day = by_kind[kind][0].created
        case.event(
            row, f"{name}:record" if party else name, day, stage, money, "RDR" * is_rdr or None
        )
        if party:
            is_final = kind != "chargebackreversed" or any(each in known for each in _WINS)
            case.decide(row, name, day, party, money, final=is_final)
    for doubt, row in _doubts(known):
        case.hold(doubt, row)
    if first := standing.get("chargeback"):
        case.disputed, case.currency, case.opened = (
            first.amount_minor,
            first.currency,
            by_kind["chargeback"][0].created,
        )
    case.reason_code = next((each.reason_code for each in rows if each.reason_code), None)
    opened = max((known[e].created for e in _OPENINGS if e in known), default=date.min)
    is_answered = any(_STEPS[k][0] == "DEFENCE" and e.created >= opened for k, e in known.items())
    if not is_answered and not any(is_yes(each.is_defended) for each in rows):
        case.respond_by = max((e.due_by for e in known.values() if e.due_by), default=None)


def _doubts(known: dict[str, Row]) -> Iterator[tuple[str, Row]]:
    """Records that a whole and ordinary history would not have."""
    for kind, (wanted, name) in _IMPLIES.items():
        if kind in known and known.keys().isdisjoint(wanted):
            yield f"it has a {known[kind].type} record and none of its {name}", known[kind]
    if {
        "notificationofchargeback",
        "disputedefenseperiodended",
    } <= known.keys() and "chargeback" not in known:
        yield (
            "its defence period has ended with no record of its chargeback",
            known["disputedefenseperiodended"],
        )
    if (second := known.get("secondchargeback")) and not known.keys().isdisjoint(_WINS[1:]):
        yield "it has both a second chargeback and a win", second
    for later, earlier in _AT_MOST:
        one, other = known.get(later), known.get(earlier)
        is_over = (
            one
            and other
            and one.currency == other.currency
            and one.amount_minor > other.amount_minor
        )
        if one and other and is_over:
            yield f"its {one.type} is for more than its {other.type}", one


def _one_of(case: Case, copies: list[Row], as_at: date) -> Row:
    """Of repeated webhooks the latest wins. Two records in the report may be two events."""
    last = ([each for each in copies if each.created <= as_at] or copies)[-1]
    reported = [each for each in copies if not each.is_json and each.created <= as_at]
    hooked = [each for each in copies if each.is_json and each.created <= as_at]
    if last.kind in _MOVES_MONEY:
        if len({(each.created, each.time // 60) for each in reported}) > 1:
            case.hold(f"the report has more than one {last.type} record", last)
        tied = [each for each in copies if (each.created, each.time) == (last.created, last.time)]
        if (
            len({(each.amount_minor, each.currency) for each in (*tied, *reported, *hooked[-1:])})
            > 1
        ):
            case.hold(f"its {last.type} records disagree on the amount", last)
    return last
