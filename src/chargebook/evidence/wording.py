"""Every sentence that a report on evidence may carry."""

from typing import TYPE_CHECKING

from chargebook.book.money import currency_digits

if TYPE_CHECKING:
    from chargebook.evidence.verdict import Verdict

LIMITS = {
    "L1": "A record is what the operator claims. It does not show that the act was real or wise.",
    "L2": "An action can go round the gate, and gates up to version 0.5.2 missed some calls.",
    "L3": "The witnessed time rests on the witness, headlessoracle.com, which also makes the gate.",
    "L4": "Not all was read online. The bundle's receipts and unpinned keys were taken as given.",
    "L5": 'An instruction under "Verifiable Intent" or AP2 is in the bundle, unchecked.',
    "L6": "At most, a key is tied to a web origin. It is not tied to a company.",
    "L7": "Each time is the claim of whoever owns its clock.",
    "L8": "None of the card network rules consulted names this kind of evidence.",
    "L9": "Whoever assembled the bundle may have left things out.",
    "L12": "Nothing here ties the key that signed the instruction to the cardholder.",
    "L13": "Uses of the instruction outside this bundle are not counted.",
    "L14": "One party runs both the gate and the witness, so the witness is not independent.",
    "L17": "The card payment itself was not checked.",
    "L18": "An instruction that the order does not cite may have been signed afterwards.",
    "L24": "This does not establish the payment, whose record the issuer holds. "
    "The charge's details are as the user gave them.",
    "L25": "The order is the agent's claim. Nothing here shows that it was fulfilled.",
}
ALWAYS = {"L1", "L6", "L7", "L8", "L9", "L17", "L24"}
WARNINGS = {
    "total-differs-from-items": "The order's total is {total}, and its items add up to {items}.",
    "instruction-left-out": "The order cites an instruction that is not in the bundle, "
    "so its limits were not checked.",
    "instruction-not-checked": "The order cites an instruction that is labelled as another kind, "
    "so its limits were not checked. Anybody can change that label.",
    "uses-not-counted": "The arguments of {records} are left out. Any use of the instruction there "
    "is not counted.",
    "charge-assumed": "The charge's {what} is assumed from the dispute, and may be wrong.",
    "charge-time-to-the-minute": "The charge's time is known only to the minute in which the "
    "witness saw the order. Its seconds would settle which came first.",
    "offered-for-another-charge": "This record is also offered for another charge, in {cases}.",
    "charge-long-after-order": "The charge came {span} after the witness saw the order.",
    "witness-key-not-pinned": "A receipt was checked with a key that the bundle itself supplies.",
    "receipt-of-another-checkpoint": "A receipt names another checkpoint than the one beside it.",
}
NOT_SHOWN = "Not shown: what the agent understood, 3-D Secure, address checks (AVS) and fulfilment."
BINDINGS = {
    "B-LOG": "The signed log holds the record",
    "B-CKP": "A checkpoint covers it",
    "B-WIT": "The witness saw it",
    "B-PAY": "A blockchain payment",
    "B-CHAIN": "A blockchain time",
    "B-KEY": "The key's origin serves it",
    "B-INS": "The order keeps its instruction",
    "B-GRC": "A gate receipt",
    "B-CARD": "The order is the charge's, and earlier",
}
_VERDICTS = {
    "FAILS": "The bundle does not hold together, and nothing in it can be relied on.",
    "DOES-NOT-MATCH-CHARGE": "The recorded order differs from this charge.",
    "OUTSIDE-INSTRUCTION": "The order was recorded before the charge, outside its instruction.",
    "RECORDED-BEFORE-CHARGE": "An order that matches the charge was recorded and witnessed before "
    "it, inside its signed instruction.",
    "RECORDED-WITH-GAPS": "An order with the charge's amount was recorded and witnessed before it, "
    "but some of the evidence is lacking.",
}
_REASONS = {
    "decision-not-allow": "The order was recorded before the charge, and the gate refused it.",
    "offline-witness-data": "The witness has not confirmed the receipts that the bundle supplies.",
    "not-before-authorization": "The witness did not see the order before the charge.",
    "no-witness-time": "No verified receipt gives a time for the order.",
    "args-not-carried": "The bundle does not hold what the cited action asked for.",
    "no-order-committed": "The cited action has no order in it.",
    "decision-not-read": "The record does not say plainly whether the gate allowed the order.",
    "order-field-missing": "The order lacks a field that one of its limits needs.",
    "pointer-unfetchable": "The bundle could not be fetched.",
    "card-subject": "The bundle is sound, and no charge was given to hold it against.",
}


FAILURES = {
    "B-LOG": "The cited record is not in a sound log.",
    "B-WIT": "A receipt for this log is not the witness's, or contradicts the log or another.",
    "B-KEY": "The bundle's key sets do not hold the key that signed the log.",
}
_TRUNCATED = (
    "The witness has seen a longer log than the bundle holds, so later records are lacking."
)


def sentence(found: "Verdict") -> str:
    if found.reason == "offline-witness-data" and found.state("B-WIT") == "TRUNCATED":
        return _TRUNCATED
    return _REASONS[found.reason] if found.reason else _VERDICTS[found.verdict]


def money(minor: str, currency: str) -> str:
    """By moving the point, since a bundle's amount may have any number of digits."""
    if (digits := currency_digits().get(currency)) is None:
        return f"{minor} minor units of {currency}"
    whole, part = divmod(int(minor), 10**digits)
    return f"{whole:,}{f'.{part:0{digits}}' * bool(digits)} {currency}"
