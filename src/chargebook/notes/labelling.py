"""A desk's real notes as wordings: their ids, days and amounts become slots."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from chargebook.book.calendar import DateOrder, readings
from chargebook.book.claims import EFFECTS_ON, Effect, Kind
from chargebook.book.errors import InputError, Problem
from chargebook.book.tables import Book
from chargebook.notes import masking
from chargebook.notes.wordings import KIND_OF, Label, Wording, label_of

_SLOT_OF = {kind: slot for slot, kind in KIND_OF.items()}
_OTHER_SLOTS = {
    masking.DATE: "DATE",
    masking.AMOUNT: "AMOUNT",
    masking.THIS_CASE: "CASE",
    masking.OTHER_CASE: "CASE2",
    masking.REFERENCE: "MJ",
}
_NO_DAY = ("-", "none")


class Labelled(NamedTuple):
    """One claim of a note. With no `effect`, the note changes nothing."""

    source: str
    row: int
    text: str
    effect: Effect | None
    subject: str
    day: str
    case: str


def as_wordings(rows: Sequence[Labelled], order: DateOrder | None) -> list[Wording]:
    """Raises `InputError` with every label that does not fit its note."""
    notes: dict[str, list[Labelled]] = {}
    for each in rows:
        notes.setdefault(each.text, []).append(each)
    masked = masking.mask(_book(list(notes.values())))
    figures = dict(masked.figures.group_by("note_no").agg("text").iter_rows())
    wordings, problems = [], []
    pairs = masked.notes.select("skeleton", "placeholders").iter_rows()
    for number, (claims, (skeleton, placeholders)) in enumerate(
        zip(notes.values(), pairs, strict=True)
    ):
        slots = _slots(placeholders)
        written = list(zip(slots, figures.get(number, []), strict=True))
        labels = []
        for claim in claims:
            try:
                if claim.effect:
                    subject, day = _subject(claim, written), _day(claim.day, written, order)
                    labels.append(label_of(claim.effect.value, subject, day))
                elif any(each.effect for each in claims):
                    raise ValueError("another row gives the same note an effect")
            except ValueError as error:
                problems.append(Problem(claim.source, claim.row, str(error)))
        wordings.append(_wording(skeleton, slots, labels))
    if problems:
        raise InputError(problems)
    return wordings


def _wording(skeleton: str, slots: list[str], labels: list[Label]) -> Wording:
    pieces = skeleton.translate(str.maketrans("{}", "()")).split(masking.HOLE)
    text = "".join(f"{piece}{{{slot}}}" for piece, slot in zip(pieces, slots, strict=False))
    family = "several" if labels else "filler"
    return Wording(family, "desk", text + pieces[-1], tuple(dict.fromkeys(labels)))


def _kinds(effect: Effect | None) -> list[Kind]:
    return [kind for kind, effects in EFFECTS_ON.items() if effect in effects]


def _book(notes: list[list[Labelled]]) -> Book:
    """Each note gets a case of its own, with one id of each shape that the labels show."""
    shapes, rows, problems = dict(KIND_OF), [], []
    for number, claims in enumerate(notes):
        for claim in claims:
            if len(kinds := _kinds(claim.effect)) == 1 and re.search("[0-9]", claim.subject):
                rows.append((number, claim.subject.upper(), kinds[0].value))
                prefix = re.match(r"([A-Z]+)[-_#]?[0-9]", claim.subject.upper())
                if prefix and (kind := shapes.setdefault(prefix[1], kinds[0])) != kinds[0]:
                    fault = f"ids like {claim.subject} are {kind}s, which cannot be {claim.effect}"
                    problems.append(Problem(claim.source, claim.row, fault))
    if problems:
        raise InputError(problems)
    rows += [
        (number, f"{prefix}-0", kind.value)
        for number in range(len(notes))
        for prefix, kind in shapes.items()
    ]
    ids = pl.DataFrame(rows, ["case_no", "id", "kind"], orient="row").unique(maintain_order=True)
    cases = pl.DataFrame(
        [(claims[0].text, claims[0].case or "CB-0") for claims in notes],
        ["text", "case"],
        orient="row",
    ).with_row_index("case_no")
    return Book.of(
        cases=cases,
        notes=cases.with_columns(row_no="case_no"),
        **{f"{kind}s": ids.filter(kind=kind.value) for kind in Kind},
    )


def _slots(placeholders: str) -> list[str]:
    """Rows, and days, are told apart by underscores."""
    slots = []
    for place, each in enumerate(placeholders):
        if subject := masking.subject_of(each):
            slots.append(_SLOT_OF[subject[0]] + "_" * subject[1])
        else:
            slots.append(_OTHER_SLOTS[each] + "_" * placeholders.count(each, 0, place))
    return slots


def _squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", text).upper()


def _subject(claim: Labelled, written: list[tuple[str, str]]) -> str:
    kinds = _kinds(claim.effect)
    rows = {slot: text for slot, text in written if KIND_OF.get(slot.rstrip("_")) in kinds}
    if not claim.subject and len(rows) == 1:
        return next(iter(rows))
    if not claim.subject and not rows and len(kinds) == 1:
        return kinds[0].value
    if not claim.subject:
        raise ValueError("the note does not name exactly one row, so give the subject")
    if not re.search("[0-9]", claim.subject):
        return "/".join(part.strip() for part in claim.subject.lower().split("/"))
    for slot, text in written:
        if slot in rows and _squeezed(text) in (
            _squeezed(claim.subject),
            re.sub(r"\D", "", claim.subject),
        ):
            return slot
    if claim.effect == Effect.RESTORED and claim.subject.upper() in claim.text.upper():
        raise ValueError(f"no row with another effect shows what kind of id {claim.subject} is")
    raise ValueError(f"the note does not name {claim.subject} as a row that can be {claim.effect}")


def _day(label: str, written: list[tuple[str, str]], order: DateOrder | None) -> str | None:
    def meanings(text: str) -> set[tuple[int, int]]:
        found = [each for each in readings(text) if not order or each.order in (None, order)]
        return {(each.month, each.day) for each in found}

    dates = [(slot, text) for slot, text in written if slot.startswith("DATE")]
    if label.lower() in _NO_DAY or not (label or dates):
        return None
    if label:
        dates = [each for each in dates if _squeezed(each[1]) == _squeezed(label)] or [
            each for each in dates if meanings(each[1]) & meanings(label)
        ]
    if not dates:
        raise ValueError(f"the note has no date that is {label}; write - if it states no day")
    if len({frozenset(meanings(text)) or text for _, text in dates}) > 1:
        raise ValueError("the note has several dates, so give the day as the note spells it")
    return dates[0][0]
