"""Labelled wordings: notes with slots for their ids, days and amounts."""

import re
from dataclasses import dataclass
from pathlib import Path

from chargebook.book import limits
from chargebook.book.claims import DESCRIPTION, EFFECTS_ON, Kind
from chargebook.book.decoding import decoded
from chargebook.book.errors import InputError, Problem, unreadable

SLOT = re.compile(r"\{(\w+)\}")
TIERS = ("plain", "desk", "hard")
KIND_OF = {"EV": Kind.EVENT, "ND": Kind.DECISION, "PST": Kind.POSTING}
SUBJECT_OF = {
    "in_error": "EV",
    "withdrawn": "EV",
    "final": "ND",
    "set_aside": "ND",
    "reversed": "PST",
}
_FAMILIES = (*SUBJECT_OF, *(f"not_{each}" for each in SUBJECT_OF), "restored", "several", "filler")
_SLOTS = re.compile(r"\{(?:(?:EV|ND|PST|DATE|CASE)2?|EARLIER|LATER|MJ|AMOUNT)\}")
_DESCRIBING = {word for words in DESCRIPTION.values() for word in words}


@dataclass(frozen=True, slots=True)
class Label:
    effect: str
    subject: str
    """A slot's name, or a description such as `posting/debit/last`."""
    day: str | None


@dataclass(frozen=True, slots=True)
class Wording:
    family: str
    tier: str
    text: str
    labels: tuple[Label, ...]


def load(*files: Path) -> list[Wording]:
    """Raises `InputError` with every line that is not a wording."""
    found, problems = [], []
    for file in files:
        try:
            size = file.stat().st_size
            limits.require_within(str(file), "the file", size, limits.MOST_WORDINGS_BYTES, "bytes")
            lines = decoded(file.read_bytes()).split("\n")
        except OSError as error:
            raise InputError([unreadable(str(file), error)]) from error
        for row, line in enumerate(lines, start=1):
            try:
                found += [_parse(line.strip().split("\t"))] if line.strip() else []
            except ValueError as error:
                problems.append(Problem(str(file), row, str(error)))
    if problems:
        raise InputError(problems)
    return found


def line_of(wording: Wording) -> str:
    claims = "; ".join(f"{each.effect} {each.subject} {each.day or '-'}" for each in wording.labels)
    return "\t".join((wording.family, wording.tier, wording.text, claims)).rstrip() + "\n"


def label_of(effect: str, subject: str, day: str | None) -> Label:
    """Raises `ValueError` where the subject is no slot or description that can have the effect."""
    head, *description = subject.split("/")
    kind = Kind(head) if head in tuple(Kind) else KIND_OF.get(subject.rstrip("2_"))
    if not kind or set(description) - _DESCRIBING or effect not in EFFECTS_ON[kind]:
        raise ValueError(f"{subject!r} is not something that can be {effect}")
    return Label(effect, subject, day)


def _parse(cells: list[str]) -> Wording:
    if len(cells) not in (3, 4):
        raise ValueError("a line is LABEL, TIER, TEXT and perhaps CLAIMS, with tabs between")
    family, tier, text, claims = (_unquoted(each.strip()) for each in [*cells, ""][:4])
    family, tier = family.lower(), tier.lower()
    for value, choices in ((family, _FAMILIES), (tier, TIERS)):
        if value not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
    if len(text) > limits.MOST_NOTE_CHARACTERS:
        raise ValueError(
            f"the text is past the limit of {limits.MOST_NOTE_CHARACTERS:,} characters"
        )
    if re.search("[{}]", _SLOTS.sub("", text)):
        raise ValueError("the text has a brace that is not a known slot")
    if not claims and family in ("restored", "several"):
        raise ValueError(f"a {family!r} line spells out its claims in a fourth column")
    if not claims and family in SUBJECT_OF:
        slot = SUBJECT_OF[family]
        subject = slot if f"{{{slot}}}" in text else KIND_OF[slot].value
        claims = f"{family} {subject} {'DATE' if '{DATE}' in text else '-'}"
    labels = (_label(claim.split(), text) for claim in claims.split(";") if claim.strip())
    return Wording(family, tier, text, tuple(labels))


def _unquoted(cell: str) -> str:
    """A spreadsheet puts quotes round a cell that has a comma or a quote."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*+"', cell) else cell


def _label(words: list[str], text: str) -> Label:
    if len(words) != 3:
        raise ValueError(f"{' '.join(words)!r} is not EFFECT SUBJECT DAY")
    effect, subject, day = words
    if day not in ("DATE", "DATE2", "-"):
        raise ValueError(f"{day!r} is not DATE, DATE2 or -")
    for slot in (subject, day):
        if slot.isupper() and f"{{{slot}}}" not in text:
            raise ValueError(f"the text has no {{{slot}}}")
    return label_of(effect, subject, None if day == "-" else day)
