"""A verdict on evidence in words, for a terminal, a page and the exhibit alike."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console

from chargebook.evidence import wording
from chargebook.evidence.verdict import Verdict
from chargebook.reports import widgets

TONES = {
    "RECORDED-BEFORE-CHARGE": "good",
    "RECORDED-WITH-GAPS": "held",
    "PAYMENT-NOT-VERIFIED": "held",
}
_MOST_CHARACTERS = 200
_COMPARED = {True: "same", False: "DIFFERS", None: "not compared"}
Row = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Section:
    title: str
    rows: list[Row]
    heads: Row = ()


def cut(text: object) -> str:
    whole = "none" if text is None else str(text)
    return whole if len(whole) <= _MOST_CHARACTERS else whole[: _MOST_CHARACTERS - 1] + "…"


def state(found: Verdict, binding: str) -> str:
    if not (own := found.bindings.get(binding)):
        return "NOT-EVALUATED"
    return own.state + f" ({own.reason})" * bool(own.reason)


def findings(found: Verdict) -> list[Section]:
    """Who acted, under what instruction, what was ordered, and when."""

    def titled(title: str, *bindings: str) -> str:
        states = (f"{each} {found.state(each) or 'NOT-EVALUATED'}" for each in bindings)
        return f"{title} · {' · '.join(states)}"

    sections = [
        Section(titled("The agent", "B-LOG", "B-KEY"), list(_agent(found))),
        Section(titled("The instruction", "B-INS"), list(_instruction(found))),
        Section(titled("The order", "B-CARD"), list(_order(found)), ("", "Order", "Charge", "")),
        Section("Each card limit", list(_card_limits(found)), ("", "The order is", "Signed limit")),
        Section(titled("The time", "B-WIT"), list(_time(found))),
    ]
    return [each for each in sections if each.rows]


def failures(found: Verdict) -> list[str]:
    failed = [each for each in found.checks if each.state == "FAIL"][:5]
    places = (f' in "{cut(each.member)}"' if each.member else "" for each in failed)
    return [
        *(f"{e.check} failed{place}: {e.detail}." for e, place in zip(failed, places, strict=True)),
        *(v for k, v in wording.FAILURES.items() if found.state(k) == "FAIL" and not failed),
        *(f"Not read, the {k.replace('_', ' ')}: {v}." for k, v in found.failed_reads.items()),
    ]


def _agent(found: Verdict) -> Iterator[Row]:
    if not (agent := found.agent):
        yield "Key", "not established"
        return
    yield "Key", f"{agent.kid}, which names {cut(agent.issuer)} as its origin"
    yield (
        "Record",
        f'seq {agent.seq} in a log of {agent.records}, session "{cut(agent.session_id)}"',
    )
    yield "The gate's decision", found.decision
    if found.order:
        yield "Ordered from", cut(found.order.merchant_id)


def _instruction(found: Verdict) -> Iterator[Row]:
    if signed := found.instruction:
        yield "Its words", f'"{cut(signed.text)}"'
        yield "Signed by the key", signed.principal_kid
    if found.instruction_digest:
        yield (
            "Cited by the order" if found.instruction_cited else "Not cited",
            found.instruction_digest,
        )
    if found.limits_exceeded:
        yield "Exceeded", ", ".join(found.limits_exceeded)
    if not found.instruction:
        yield "Its limits", "not checked"


def _order(found: Verdict) -> Iterator[Row]:
    order, charge, matches = found.order, found.charge, found.matches or {}
    total = order and wording.money(order.total_minor, order.currency)
    amount = charge and wording.money(charge.amount_minor, charge.currency)
    yield "Amount", cut(total), cut(amount), _COMPARED[matches.get("amount")]
    for title, name in (
        *(("Currency", "currency"), ("Order id", "merchant_order_id")),
        ("Checkout reference", "checkout_ref"),
    ):
        sides = [each and getattr(each, name) for each in (order, charge)]
        if any(sides):
            yield title, *map(cut, sides), _COMPARED[matches.get(name)]


def _card_limits(found: Verdict) -> Iterator[Row]:
    card = found.instruction.constraints.get("card", {}) if found.instruction else {}
    for name, result in (found.card_limits or {}).items():
        value = card.get(name) or ""
        if isinstance(value, dict | list):
            value = (
                " to ".join(sorted(value.values())) if isinstance(value, dict) else ", ".join(value)
            )
        elif value and name.endswith("_minor"):
            value = wording.money(value, card["currency"])
        yield name, result.replace("outside", "OUTSIDE"), cut("yes" if value is True else value)


def _time(found: Verdict) -> Iterator[Row]:
    order = {True: ", before the charge", False: ", NOT before the charge", None: ""}
    seen = found.witness_received_at
    if found.state("B-WIT") not in ("BOUND", "TRUNCATED"):
        order = {
            key: f"{words}, by a receipt that is not confirmed" for key, words in order.items()
        }
    yield (
        "The witness saw it",
        cut(seen) + order[found.before_authorization] if seen else "not shown",
    )
    if charge := found.charge:
        yield "Charge authorised", f"{cut(charge.authorized_at)}, as {cut(charge.id)}"


def show(found: Verdict, console: Console) -> None:
    text = widgets.text
    console.print(text(f"{found.verdict} ({found.rule})", "bold"), text(found.text), sep="\n")
    for line in (*failures(found), *(f"Warning: {each.message}" for each in found.warnings)):
        console.print(text(line, "yellow"))
    bindings = [(name, wording.BINDINGS[name], state(found, name)) for name in found.bindings]
    times = [(each.what, cut(each.at), f"the {each.clock}'s clock") for each in found.times]
    for section in (*findings(found), Section("Bindings", [*bindings]), Section("Times", [*times])):
        table = widgets.filled([f"*{each}" for each in section.heads], section.rows)
        table.show_header = bool(section.heads)
        console.print("", text(section.title, "bold"), table, sep="\n")
    console.print("", text("Limits", "bold"), text(wording.NOT_SHOWN, "dim"), sep="\n")
    for id_, words in found.limit_texts.items():
        console.print(text(f"{id_:<4}{words}", "dim"))
