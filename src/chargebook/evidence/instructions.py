"""Holds an order against the limits that its customer signed."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from chargebook.evidence import shapes
from chargebook.evidence.bundle import WITH_CARD
from chargebook.evidence.primitives import Instant

NE = "NOT-EVALUATED"
INSIDE, OUTSIDE, NOT_DECLARED, NOT_EVALUATED = "inside", "outside", "not-declared", "not-evaluated"
FIELD_MISSING = "order-field-missing"


@dataclass(frozen=True, slots=True)
class Standing:
    state: str
    reason: str | None = None
    exceeded: list[str] = field(default_factory=list)
    card_limits: dict[str, str] | None = None


class Ordered:
    """An order, reduced once to what each limit needs, however many instructions there are."""

    def __init__(self, order: shapes.Order) -> None:
        items: list[Mapping[str, Any]] = [*order["items"]]

        def having(*names: str) -> tuple[list[Mapping[str, Any]], bool]:
            found = [each for each in items if all(name in each for name in names)]
            return found, len(found) == len(items)

        def among(values: Iterable[str]) -> Callable[[list[str]], bool]:
            distinct = set(values)
            return lambda listed: distinct <= set(listed)

        categorised, located = having("category"), having("location")
        refundable, dated = having("refundable"), having("service_from", "service_until")
        dearest = max(int(each["unit_price_minor"]) for each in items)
        is_refundable = all(each["refundable"] for each in refundable[0])
        first = min((each["service_from"] for each in dated[0]), default="~")
        last = max((each["service_until"] for each in dated[0]), default="")
        self._limits: dict[str, tuple[Callable[[Any], bool], bool]] = {
            "currency": (lambda code: code == order["currency"], True),
            "max_total_minor": (lambda most: int(order["total_minor"]) <= int(most), True),
            "max_unit_price_minor": (lambda most: dearest <= int(most), True),
            "merchants": (among([order["merchant_id"]]), True),
            "items": (among(each["sku"] for each in items), True),
            "categories": (among(each["category"] for each in categorised[0]), categorised[1]),
            "refundable_only": (lambda _: is_refundable, refundable[1]),
            "service_window": (lambda e: e["from"] <= first and last <= e["until"], dated[1]),
            "locations": (among(each["location"] for each in located[0]), located[1]),
        }
        """Whether the items that have its fields keep each limit, and whether all items do have."""

    def against(self, card: Mapping[str, object]) -> dict[str, str]:
        found = dict.fromkeys(self._limits, NOT_DECLARED)
        for name, (keeps, is_known) in self._limits.items():
            if card.get(name, False) is not False:
                found[name] = (
                    OUTSIDE if not keeps(card[name]) else INSIDE if is_known else NOT_EVALUATED
                )
        return found


def standing(
    instruction: shapes.Instruction | None,
    order: Ordered | None,
    charge: shapes.Charge | None,
    kid: str,
    uses: int,
) -> Standing:
    """As if the order cited it."""
    if not instruction:
        return Standing("PRESENT")
    limits = instruction["constraints"]
    if not order:
        return Standing(NE, "no-order-committed")
    if instruction["v"] != WITH_CARD:
        return Standing(NE, "no-card-limits")
    if "card" not in limits:
        return Standing(NE, "card-limits-not-declared")
    if not charge:
        return Standing(NE, "card-subject")
    time, card = Instant.of(charge["authorized_at"]), order.against(limits["card"])
    broken = {
        "valid_from": time < Instant.of(limits["valid_from"]),
        "valid_until": time > Instant.of(limits["valid_until"]),
        "agent_kid": kid not in instruction["agent_kid"],
        "max_uses": uses > limits.get("max_uses", 1),
    } | {name: result == OUTSIDE for name, result in card.items()}
    exceeded = [name for name, is_broken in broken.items() if is_broken]
    reason = FIELD_MISSING if NOT_EVALUATED in card.values() else None
    return Standing("EXCEEDS" if exceeded else NE if reason else "BOUND", reason, exceeded, card)
