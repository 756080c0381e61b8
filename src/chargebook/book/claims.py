"""A claim is all that a reader may say: it has no field for money, an act or a person."""

from enum import StrEnum

import polars as pl


class Kind(StrEnum):
    EVENT = "event"
    DECISION = "decision"
    POSTING = "posting"


class Effect(StrEnum):
    IN_ERROR = "in_error"
    WITHDRAWN = "withdrawn"
    FINAL = "final"
    SET_ASIDE = "set_aside"
    REVERSED = "reversed"
    RESTORED = "restored"


class Suspicion(StrEnum):
    """Why a claim is raised that no reader believes. It can hold a case and change nothing."""

    LANGUAGE = "language"
    NO_ANSWER = "no_answer"
    DATE_CHECK = "date_check"


EFFECTS_ON = {
    Kind.EVENT: (Effect.IN_ERROR, Effect.WITHDRAWN, Effect.RESTORED),
    Kind.DECISION: (Effect.FINAL, Effect.SET_ASIDE, Effect.RESTORED),
    Kind.POSTING: (Effect.REVERSED, Effect.RESTORED),
}

# How a note can describe a row without its id: "the later of the two chargeback fees".
DESCRIPTION = {
    "stage": ("retrieval", "chargeback", "representment", "pre-arbitration", "arbitration"),
    "form": ("debit", "credit", "fee"),
    "order": ("first", "last"),
}

CLAIMS = pl.Schema(
    {
        "case_no": pl.UInt32(),
        "note_no": pl.UInt32(),
        # Rows that share a note and this number are rival readings of one claim (another day,
        # say). Their confidences sum to the chance that the note makes the claim at all.
        "claim_no": pl.UInt32(),
        "kind": pl.String(),
        # An id, or null where the note only describes its subject.
        "subject": pl.String(),
        **dict.fromkeys(DESCRIPTION, pl.String()),
        "effect": pl.String(),
        # Null where the note states none.
        "day": pl.Date(),
        "confidence": pl.Float64(),
        # Null for a reader's own claims.
        "suspicion": pl.String(),
        # The deciding sentence, as character offsets into the note.
        "quote_start": pl.UInt32(),
        "quote_end": pl.UInt32(),
    }
)
