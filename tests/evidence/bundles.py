import json

from chargebook.evidence.builder import CARD, ORDER, Builder
from chargebook.evidence.trust import Pins
from chargebook.evidence.verifying import Verifier

CHARGE = {"id": "ch_1", "amount_minor": "41500", "currency": "USD"} | {
    "authorized_at": "2026-03-02T09:05:00Z",
    "merchant_order_id": "H-7731",
    "checkout_ref": None,
}


def bought(order=ORDER, card=CARD, decision="allow", **options):
    (builder := Builder(**options)).purchase(order, card, decision)
    return builder


def with_item(**changes):
    item = {k: v for k, v in (ORDER["items"][0] | changes).items() if v is not None}
    return ORDER | {"items": [item]}


def verified(builder, seq=0, data=None, online=True, fetch=None, pins=None, **charge):
    verifier = Verifier(pins or Pins.of(builder.pins()), online, fetch or builder.fetch)
    return verifier.verify(data or builder.bundle(seq), CHARGE | charge)


def edited(builder, change):
    change(whole := json.loads(builder.bundle()))
    return json.dumps(whole).encode()


def flags(charge=CHARGE):
    names = (
        "charge-id",
        "charge-amount",
        "charge-currency",
        "charge-authorized-at",
        "merchant-order-id",
    )
    return [f"--{name}={value}" for name, value in zip(names, charge.values(), strict=False)]
