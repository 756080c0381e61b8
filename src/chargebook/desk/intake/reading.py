"""Gives the notes of touched cases their claims."""

from dataclasses import replace

import polars as pl

from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging
from chargebook.desk.cases.dossiers import CLAIM, REVIEWED, Dossiers
from chargebook.desk.cases.keys import among
from chargebook.desk.cases.terms import Shelf
from chargebook.notes.reader import Progress
from chargebook.pipeline import readers
from chargebook.pipeline.run import claims_of
from chargebook.pipeline.settings import Settings
from chargebook.store.vault import Vault


class Reading:
    """A person's reading wins over the reader's, and an erased note keeps what it had."""

    def __init__(
        self, settings: Settings, vault: Vault, progress: Progress, *, has_notes: bool = True
    ) -> None:
        self._settings, self._vault = settings, vault
        is_wanted = has_notes and settings.reader not in readers.COLUMNS_ONLY
        self._reader = readers.build(settings, progress) if is_wanted else None
        name = settings.reader if settings.reader in readers.NAMES else "trained"
        self.label = f"{name} {self._reader.version}" if self._reader else None
        model = f" {settings.llm}" if name in readers.LANGUAGE_MODELS else ""
        self.identity = (
            (self.label if name == "trained" else name + model) if self._reader else "none"
        )
        """As a judgment approves it. A release may bring a new version of a built-in reader."""

    def _is_open(self, notes: pl.DataFrame) -> pl.Expr:
        entries = self._vault.entries(notes["text"].unique()).values()
        erased = [each.ref for each in entries if each.erased_by]
        is_reviewed = pl.col("read_by").is_in(REVIEWED).fill_null(False)
        return ~is_reviewed & ~among("text", erased)

    def unread(self, dossiers: Dossiers) -> pl.Series:
        """The keys of cases with a note that this reader has not read."""
        notes = dossiers["notes"].filter(
            pl.col("read_by").ne_missing(self.label) & bool(self.label)
        )
        return notes.filter(self._is_open(notes))["key"].unique()

    def cleared(self, dossiers: Dossiers) -> Dossiers:
        """Without what any reader made of the notes that this one would read."""
        notes = dossiers["notes"]
        kept = pl.when(~self._is_open(notes)).then(pl.col("read_by", "claims"))
        return dossiers.but(notes=notes.with_columns(kept))

    def read(self, dossiers: Dossiers, shelf: Shelf) -> Dossiers:
        """Old notes are read again, from the cache: a new row can change what one refers to."""
        if not self._reader:
            return dossiers
        parts = [dossiers["notes"].clear()]
        for batch, terms in judging.batches(dossiers.only(dossiers["notes"]["key"]), shelf):
            book, notes = stored.as_book(batch, self._vault), stored.numbered(batch, "notes")
            is_open = self._is_open(notes)
            open_ = book.notes.join(
                notes.filter(is_open), on="row_no", how="semi", maintain_order="left"
            )
            claims = claims_of(
                replace(book, notes=open_), terms.rulebook, self._reader, self._settings
            )
            found = claims.group_by(row_no="note_no").agg(found=pl.struct(*CLAIM.to_schema()))
            notes = notes.join(found, on="row_no", how="left", maintain_order="left").with_columns(
                claims=pl.when(is_open).then("found").otherwise("claims"),
                read_by=pl.when(is_open).then(pl.lit(self.label)).otherwise("read_by"),
            )
            parts.append(notes.select(parts[0].columns))
        return dossiers.but(notes=pl.concat(parts))
