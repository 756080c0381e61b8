"""Varies wordings in ways that keep, or predictably change, their labels."""

import re
from dataclasses import replace
from random import Random

from chargebook.notes.wordings import SLOT, Label, Wording

_DESCRIPTIONS = {
    "EV": {
        "event": ("the event", "the filing", "the entry"),
        "event/retrieval": ("the retrieval", "the retrieval request", "the copy request"),
        "event/chargeback": ("the chargeback", "the cb", "this chargeback", "the c/b"),
        "event/chargeback/last": ("the second chargeback", "the later chargeback"),
        "event/chargeback/first": ("the earlier chargeback", "the first of the two chargebacks"),
        "event/representment": ("the representment", "our representment", "the re-presentment"),
        "event/pre-arbitration": (
            "the pre-arbitration",
            "its pre-arbitration",
            "the pre-arb",
            "the prearb",
            "pre arb",
        ),
        "event/arbitration": ("the arbitration filing", "the arbitration", "the arb case"),
    },
    "ND": {
        "decision": ("the decision", "the ruling", "the network's decision", "the determination"),
        "decision/representment": ("the representment decision", "the ruling on the representment"),
        "decision/arbitration": ("the arbitration ruling", "the arb decision"),
        "decision/chargeback": ("the chargeback decision",),
        "decision/pre-arbitration": ("the pre-arbitration decision", "the pre-arb ruling"),
        "decision/first": ("the earlier decision", "the first ruling"),
        "decision/last": ("the later decision", "the latest ruling"),
    },
    "PST": {
        "posting": ("the posting", "the entry"),
        "posting/last": ("the duplicate", "the second posting"),
        "posting/debit": ("the debit",),
        "posting/debit/last": ("the later of the two debits", "the duplicate debit", "the 2nd dr"),
        "posting/debit/first": ("the earlier of the two debits", "the first debit", "the 1st dr"),
        "posting/credit": ("the credit",),
        "posting/credit/last": ("the second credit", "the later of the two credits"),
        "posting/fee": ("the fee",),
        "posting/fee/last": ("the duplicate fee", "the later of the two fees"),
        "posting/fee/first": ("the first fee", "the earlier of the two fees"),
        "posting/chargeback/fee": ("the chargeback fee", "the cb fee"),
        "posting/chargeback/debit": ("the chargeback debit",),
        "posting/arbitration/fee": ("the arbitration fee", "the arb fee"),
        "posting/arbitration/credit": ("the arbitration credit",),
        "posting/pre-arbitration/debit": ("the pre-arbitration debit", "the pre-arb debit"),
        "posting/representment/credit": ("the representment credit", "the rep credit"),
    },
}
_ALREADY_DESCRIBED = re.compile(
    r"(?i)chargeback|c/?b\b|arb|retriev|represent|debit|credit|\bfee|\b[dc]r\b|dup|first|second"
    r"|(?:EV|ND|PST)[2_]|(?:decision|decn|ruling|posting|event|entry|filing|item) \{"
)
_SHORTHAND = {
    "issuer": ("iss", "issuing bank", "the bank"),
    "network": ("scheme", "ntwk", "Visa", "Mastercard"),
    "scheme": ("network", "card scheme", "Visa", "MC"),
    "journal": ("jnl", "JE", "jrnl"),
    "merchant": ("merch", "client", "retailer"),
    "provisional": ("prov", "interim", "preliminary"),
    "decision": ("decn", "ruling"),
    "withdrawn": ("w/d", "wdn"),
    "reversed": ("rvsd", "rev'd"),
    "request": ("req",),
    "confirmed": ("conf", "confd"),
}
_OPENINGS = ("Update: ", "FYI ", "{CASE}: ", "Per {MJ}: ", "Per Dana Okafor, ", "Spoke to Mr Lee. ")
_CLOSINGS = (" Thanks.", " /jm", " Regards, Priya", " Ref {MJ}.", " Noted {STAMP}.", " ({AMOUNT})")
_CLEAR_DAY = re.compile(r" (?:on|as of|as from|effective|with effect from|eff) \{DATE\}")


def vary(wording: Wording, others: list[Wording], random: Random) -> Wording:
    wording = _reword(wording, random)
    while random.random() < 0.2 and len(wording.text) < 260:
        other = _reword(random.choice(others), random)
        wording = _join(*random.sample([wording, other], 2))
    return wording


def _reword(wording: Wording, random: Random) -> Wording:
    if random.random() < 0.25:
        wording = _describe(wording, random)
    if random.random() < 0.05 and wording.text.count("{DATE}") == 1:
        wording = _undate(wording)
    text = wording.text
    if random.random() < 0.35:
        text = re.sub(r"\{\w+\}|[A-Za-z]+", lambda word: _retype(word[0], random), text)
    if random.random() < 0.1:
        text = text.rstrip(".")
    if random.random() < 0.06:
        text = random.choice(_OPENINGS) + text
    if random.random() < 0.06:
        text += random.choice(_CLOSINGS)
    return replace(wording, text=text)


def _retype(word: str, random: Random) -> str:
    if word in _SHORTHAND and random.random() < 0.4:
        return random.choice(_SHORTHAND[word])
    if not word.isalpha() or len(word) < 6 or random.random() > 0.1:
        return word
    at = random.randrange(2, len(word) - 1)
    dropped, doubled, swapped = word[at + 1], word[at] * 2 + word[at + 1], word[at + 1] + word[at]
    return word[:at] + random.choice((dropped, doubled, swapped)) + word[at + 2 :]


def _describe(wording: Wording, random: Random) -> Wording:
    slots = [slot for slot in _DESCRIPTIONS if f"{{{slot}}}" in wording.text]
    described = any(label.subject.islower() for label in wording.labels)
    if len(slots) != 1 or described or _ALREADY_DESCRIBED.search(wording.text):
        return wording
    subject, phrases = random.choice(list(_DESCRIPTIONS[slots[0]].items()))
    return replace(
        wording,
        text=wording.text.replace(f"{{{slots[0]}}}", random.choice(phrases)),
        labels=tuple(replace(label, subject=subject) for label in wording.labels),
    )


def _undate(wording: Wording) -> Wording:
    if not _CLEAR_DAY.search(wording.text):
        return wording
    labels = (replace(each, day=None) if each.day == "DATE" else each for each in wording.labels)
    return replace(wording, text=_CLEAR_DAY.sub("", wording.text), labels=tuple(labels))


def _join(first: Wording, second: Wording) -> Wording:
    """Two notes as one, about different rows. The model describes one row of a kind at most."""
    described = [each.subject for each in first.labels + second.labels if each.subject.islower()]
    if described and "filler" not in (first.family, second.family):
        return first
    mark = "_" * (1 + max(map(len, re.findall("_+", first.text)), default=0))
    labels = (
        Label(
            each.effect,
            each.subject if each.subject.islower() else each.subject + mark,
            each.day and each.day + mark,
        )
        for each in second.labels
    )
    stop = "" if first.text[-1] in ".?!" else "."
    text = f"{first.text}{stop} " + SLOT.sub(rf"{{\1{mark}}}", second.text)
    return Wording("several", "hard", text, (*first.labels, *labels))
