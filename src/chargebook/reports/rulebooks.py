"""A rulebook as tables that an analyst can check against a contract."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from rich.console import Console
from rich.table import Table

from chargebook.reports.widgets import filled, text
from chargebook.rulebook.model import Dated, Entitlement, Rulebook

_ON_WIN = {"kept": "kept", "returned": "returned", "either": "kept or returned"}
_UNPOSTED = {
    "list": "listed, and enter the gap",
    "review": "held for review",
    "finding": "MISSING-DEBIT",
}
_OTHER_CURRENCY = {"review": "held for review", "original": "matched by its original amount"}
_UNPRICED = {"as_posted": "as posted", "shown": "shown and not checked"}


def listing(rulebooks: Iterable[Rulebook]) -> Table:
    return filled(("Name", "*For"), ((each.name, each.title) for each in rulebooks))


def show(rulebook: Rulebook, console: Console) -> None:
    console.print(text(rulebook.name, "bold") + text(f"  {rulebook.title}"))
    if rulebook.about:
        console.print(text(rulebook.about, "dim"))
    for title, headings, rows in _sections(rulebook):
        if rows:
            console.print()
            console.print(text(title, "bold"))
            console.print(filled(headings, rows))


def _sections(book: Rulebook) -> Iterator[tuple[str, tuple[str, ...], list[Sequence[object]]]]:
    yield (
        "What should be posted",
        ("Posting", "Side", "*Amount", "*When there is"),
        [(e.type, e.side, _amount(e, book), _when(e)) for e in book.entitlements],
    )
    on_win = {each.type: each.on_win for each in book.entitlements}
    yield (
        "Fees",
        ("Posting", ">Price", "From", "Merchant", "On a win", "*Another amount is"),
        [
            (
                *(each.type, f"{each.amount} {each.currency}", *_scope(each)),
                _ON_WIN[each.on_win or on_win[each.type]],
                "held, since this price is assumed" if each.assumed else "WRONG-AMOUNT",
            )
            for each in book.fees
        ],
    )
    yield (
        "Days to respond, unless the case states its own deadline",
        ("*After", ">Days", "Flow", "From", "Merchant"),
        [
            (
                each.stage + (f" decided for {each.decided_for}" if each.decided_for else ""),
                "as stated" if each.days is None else each.days,
                each.flow or "any",
                *_scope(each),
            )
            for each in book.deadlines
        ],
    )
    yield "Matching and review", ("Setting", "*Value"), [e for e in _settings(book) if e[1]]
    yield (
        "Whose notes count",
        ("Desk", "*May record"),
        [(e.name, ", ".join(e.may).replace("_", " ")) for e in book.desks],
    )
    yield "Reason codes", ("Code", "*Reason"), list(book.reasons.items())


def _amount(rule: Entitlement, book: Rulebook) -> str:
    sources = ["the fee below"] * bool(book.prices(rule))
    if rule.amount == "own":
        sources += ["the record's own", *[f"that of {rule.otherwise}"] * bool(rule.otherwise)]
        sources.append("disputed")
    elif not (rule.fee and book.source):
        sources.append(f"the case's {rule.amount.replace('_', ' ')}")
    return ", else ".join([*sources, *([_UNPRICED[rule.unpriced]] if rule.unpriced else [])])


def _when(rule: Entitlement) -> str:
    more = (
        rule.repeats and "once for each",
        rule.on_win != "kept" and f"{_ON_WIN[rule.on_win]} on a win",
        rule.days_to_post is not None and f"{rule.days_to_post} days to post",
    )
    return "; ".join([rule.condition, *(each for each in more if each)])


def _scope(entry: Dated) -> tuple[object, str]:
    return "always" if entry.since == date.min else entry.since, entry.merchant or "all"


def _settings(book: Rulebook) -> list[Sequence[object]]:
    matching, review = book.matching, book.review

    def amounts(by_currency: Iterable[tuple[str, object]]) -> str:
        return ", ".join(f"{amount} {code}" for code, amount in by_currency) or "none"

    flows = "; ".join(f"{name}: {' '.join(starts)}" for name, starts in book.flows.items())
    return [
        ("Stages", ", ".join(book.stages)),
        (
            "Flows, by reason code",
            flows + f"; otherwise {book.default_flow}" * bool(book.default_flow),
        ),
        ("An event stands if", " or ".join(book.events.stand)),
        ("A decision counts if", " or ".join(book.decisions.count)),
        ("Shown and never matched", ", ".join(book.postings.shown)),
        ("Tolerance", amounts(matching.tolerance.items())),
        ("Days allowed to post", str(matching.days_to_post)),
        ("A win that earns no credit", "held for review" * review.odd_histories),
        ("Unposted debits", _UNPOSTED[matching.unposted_debits]),
        ("A posting in another currency", _OTHER_CURRENCY[matching.other_currency]),
        (
            "A note is in doubt from",
            f"{review.doubt:.1%}, or {review.doubt_of_credit:.1%} for a credit",
        ),
        ("One note may clear up to", amounts(review.large_gap.items())),
    ]
