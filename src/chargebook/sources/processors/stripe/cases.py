"""Stripe's disputes as cases. A status has no history, so the lifecycle is inferred from it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from chargebook.book.errors import Problem
from chargebook.book.money import to_minor
from chargebook.sources.layout import RawTable, squeezed
from chargebook.sources.processors.draft import ISSUER, MERCHANT, Case, Draft
from chargebook.sources.processors.rows import Dated, Row, is_yes
from chargebook.sources.processors.stripe import formats, ledger
from chargebook.sources.processors.stripe.conversion import settled
from chargebook.sources.processors.stripe.ledger import REINSTATEMENT, WITHDRAWAL

_INQUIRIES = ("warningneedsresponse", "warningunderreview", "warningclosed")
# A dispute only moves to the right. A late win follows a loss.
_STATUSES = (
    *(*_INQUIRIES, "needsresponse", "underreview", "prevented", "lost"),
    *("appealneedsresponse", "appealunderreview", "won"),
)
_MOST_DRIFT = 4
"""Two rates for one dispute may differ by one part in this many."""


def translate(raws: Sequence[RawTable], draft: Draft) -> None:
    dated = (Dated.of(each, draft.spelling) for each in raws if each.name == formats.DISPUTES.name)
    snapshots = draft.snapshots("cases", dated, formats.DISPUTES.required)
    for found in snapshots.values():
        for row in found:
            row.state = squeezed(row.status)
        row = _latest(found, draft.as_at)
        case = draft.add(row, row.payment)
        for each in sorted(found, key=lambda each: each.is_json):
            case.note_charge(each, "UTC")
    pages = [each for each in raws if each.name == formats.PAGE.name]
    if pages and all((each.cells["has_more"] == "true").all() for each in pages):
        message = (
            "this list says has_more, and its last page is missing; see chargebook pull stripe"
        )
        draft.problems.append(Problem(pages[-1].source, None, message, "warning"))
    read = ledger.read_ledger([each for each in raws if each.name == formats.LEDGER.name], draft)
    ledger.total_countered_fees([e for e in read.rows if e.kind == ledger.COUNTERED], draft)
    rows_of: dict[str, list[Row]] = defaultdict(list)
    for row in read.rows:
        if row.kind != ledger.COUNTERED and (owner := _owner(row, draft)):
            rows_of[owner.id].append(row)
            _post(owner, row, draft)
    coverage = {code: read.coverage(code) for code in {None, *(e.currency for e in read.rows)}}
    for id_, case in draft.cases.items():
        rows = rows_of[id_]
        if not case.origin.faults:
            _lifecycle(case, snapshots[id_], rows)
            _doubts(case, snapshots[id_])
        # A dispute from the API lists its own rows.
        if not case.origin.lists_rows or (rows and not any(each.listed_by for each in rows)):
            coverage[rows[0].currency if rows else None].check(case, draft.as_at)


def _latest(snapshots: list[Row], as_at: date) -> Row:
    """Events are ordered by their time. Ties, and snapshots with no time, go by the status."""

    def progress(row: Row) -> tuple[object, ...]:
        rank = _STATUSES.index(row.state) if row.state in _STATUSES else len(_STATUSES)
        return rank, row.is_json, row.amount_minor or 0, row.due_by or date.min, row.source, row.row

    sound = [each for each in snapshots if not each.faults] or snapshots
    known = [each for each in sound if not each.seen or each.seen <= as_at]
    timed = [each for each in known or sound if each.seen]
    by_time = sorted(timed, key=lambda each: (each.seen, each.time, progress(each)))
    untimed = [each for each in known if not each.seen]
    return max([*untimed, *(by_time[-1:] if known else by_time[:1])], key=progress)


def _owner(row: Row, draft: Draft) -> Case | None:
    if case := draft.cases.get(row.listed_by or row.dispute):
        if row.dispute in draft.cases and row.dispute != case.id:
            for each in (case, draft.cases[row.dispute]):
                each.hold(f"{case.id} lists {row.id}, whose source is {row.dispute}", row)
        return case
    names_dispute = (row.dispute or "").startswith(("du_", "dp_"))
    if not names_dispute and (cases := draft.of_payment.get(row.payment)):
        type_ = next(ledger.postings_of(row)).type
        case = draft.share(cases, row, type_, row.amount_minor)
        case.hold(f"{row.id} names the charge and not the dispute", row)
        return case
    for posting in ledger.postings_of(row):
        draft.outside(posting, row.dispute or row.payment or "unknown")
    return None


def _post(case: Case, row: Row, draft: Draft) -> None:
    prices = {
        to_minor(e.amount, e.currency)
        for e in draft.rulebook.fees
        if e.currency == row.fee_currency
    }
    # Tax is part of a row's fee, and a price may be quoted with it or without.
    tax = row.tax_minor or 0
    untaxed = tax if abs((row.fee_minor or 0) - tax) in prices else 0
    for posting in ledger.postings_of(row, untaxed):
        if posting.type == "REVERSAL":
            fees = sorted(case.posted("CB-FEE"), key=lambda each: each.minor != -posting.minor)
            posting = replace(posting, ref=fees[0].id if fees else None)
        if posting.type == "OTHER" and posting.minor and not posting.id.endswith("-tax"):
            case.hold(f"{posting.id} is no withdrawal, reinstatement or received fee", row)
        case.post(posting)
    if row.rival:
        case.hold(f"{row.id} has other amounts in {row.rival.source}", row)
    returns_money = row.kind == REINSTATEMENT or (row.fee_minor or 0) < 0
    if returns_money and case.origin.state != "won" and row.created <= draft.as_at:
        case.hold(f"{row.id} returns money, and the status is {case.origin.status!r}", row)
    seen = case.origin.seen
    if seen and seen < row.created <= draft.as_at and case.origin.state in _INQUIRIES:
        case.hold(f"{row.id} is later than its last event, so it may have escalated since", row)
    net = row.amount_minor - (row.fee_minor or 0)
    if row.net_minor not in (None, net) and row.fee_currency == row.currency:
        case.warn(f"the net of {row.id} is not its amount less its fee", row)


def _lifecycle(case: Case, snapshots: list[Row], rows: list[Row]) -> None:
    dispute = case.origin
    state, name = dispute.state, f"status:{dispute.status}"
    seen_so = [each.seen for each in snapshots if each.state == state and each.seen]
    since = min(seen_so, default=dispute.created)
    withdrawal, credit = (
        next((each for each in rows if each.kind == kind and each.amount_minor), None)
        for kind in (WITHDRAWAL, REINSTATEMENT)
    )
    if rows:
        case.currency = rows[0].currency
    debit = settled(case, withdrawal)
    case.disputed = debit[0] if debit[1] == case.currency else None
    if state.endswith("needsresponse"):
        case.respond_by = dispute.due_by
    if state in _INQUIRIES or state == "prevented":
        case.event(dispute, name, dispute.created, "INQUIRY")
        return
    # An inquiry keeps its date when it becomes a chargeback.
    charged = withdrawal.created if withdrawal else dispute.created
    is_free = dispute.network == "cartes_bancaires" and case.currency == "EUR"
    action = "CARTES-BANCAIRES" if is_free else None
    case.event(dispute, "chargeback", charged, "CHARGEBACK", debit, action)
    if state in ("underreview", "won"):
        case.event(dispute, "response", charged, "REPRESENTMENT")
    if state == "won":
        day = min([*seen_so, *([credit.created] if credit else [])], default=charged)
        back = settled(case, credit) if credit else debit
        case.decide(dispute, name, day, MERCHANT, back)
        if abs((back[0] or 0) - (debit[0] or 0)) * _MOST_DRIFT > (debit[0] or 0):
            case.hold("its withdrawal and its reinstatement were converted at rates far apart")
        if not (credit or seen_so or dispute.lists_rows):
            case.warn("the export does not date the win, which may be later than the ledger")
        if not credit and dispute.currency != debit[1]:
            case.warn("the credit is reckoned at the withdrawal's rate; Stripe may use another")
    elif state == "lost":
        case.decide(dispute, name, since, ISSUER)


def _doubts(case: Case, snapshots: list[Row]) -> None:
    dispute = case.origin
    state, kind = dispute.state, squeezed(dispute.case_type)
    if state not in _STATUSES:
        case.hold(f"the status {dispute.status!r} is not known")
    elif state.startswith("appeal"):
        case.hold("it is under appeal, and what an appeal moves is not documented")
    elif (state == "prevented" and kind != "block") or kind == "resolution":
        case.hold("it was prevented and may have been refunded; those rows are not documented")
    elif is_yes(dispute.is_resolution):
        case.hold("it is marked as an automatic refund; those rows are not documented")
    if kind == "compliance" or dispute.compliance or dispute.reason_code == "noncompliant":
        case.hold("it is a compliance case, which has fees of its own")
    if squeezed(dispute.method) not in ("", "card", "cardpresent"):
        case.hold(f"it disputes a {dispute.method} payment, and these rules are for cards")
    reinstated = [each for each in snapshots if each.event == "charge.dispute.funds_reinstated"]
    if reinstated and state != "won" and not case.posted("REP-CREDIT"):
        case.hold("an event says that funds were reinstated, and no row shows it", reinstated[0])
    alike = (each for each in snapshots if each.state == state and not each.faults)
    if len({(each.amount_minor, each.currency) for each in alike}) > 1:
        case.hold("its snapshots disagree on the disputed amount")
