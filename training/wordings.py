"""Loads the labelled wordings. `wordings/README.md` gives their format."""

import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).with_name("wordings")
CALIBRATION_SETS = ("i",)
TEST_SETS = ("j",)
TRAINING_SETS = tuple(
    sorted({path.stem for path in FOLDER.glob("*.tsv")} - {*CALIBRATION_SETS, *TEST_SETS})
)

SLOT = re.compile(r"\{(\w+)\}")
SUBJECT_OF = {
    "in_error": "EV",
    "withdrawn": "EV",
    "final": "ND",
    "set_aside": "ND",
    "reversed": "PST",
}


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


def load(*sets: str) -> list[Wording]:
    return [
        _parse(*line.split("\t"))
        for name in sets
        for line in (FOLDER / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    ]


def unseen(*sets: str) -> list[Wording]:
    """Sets that are left out, less the few lines that a training set happens to have too."""
    seen = {each.text.lower() for each in load(*TRAINING_SETS)}
    return [each for each in load(*sets) if each.text.lower() not in seen]


def _parse(family: str, tier: str, text: str, claims: str = "") -> Wording:
    if not claims and family in SUBJECT_OF:
        claims = f"{family} {SUBJECT_OF[family]} DATE"
    spelled = (claim.split() for claim in claims.split(";") if claim)
    labels = (
        Label(effect, subject, None if day == "-" else day) for effect, subject, day in spelled
    )
    return Wording(family, tier, text, tuple(labels))
