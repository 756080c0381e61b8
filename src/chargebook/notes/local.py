"""The default reader: a fine-tuned encoder on this machine. No note leaves it."""

import hashlib
import json
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import CLAIMS
from chargebook.book.tables import Book, conform
from chargebook.notes import base_model, weights
from chargebook.notes.cache import Cache
from chargebook.notes.days import SITUATION, days
from chargebook.notes.encoding import Encoder
from chargebook.notes.findings import FINDINGS, Finding, findings
from chargebook.notes.masking import fill, mask
from chargebook.notes.network import Exit, Network
from chargebook.notes.reader import Progress, no_progress

_REVISION = 1
"""Raised when masked text would give other findings under the same weights and settings."""
_CHUNK_NOTES = 2048
_ENTRIES = pl.Schema({"key": pl.Binary(), "findings": pl.List(pl.Struct(FINDINGS))})


class LocalReader:
    def __init__(
        self,
        cache_dir: Path,
        *,
        model_dir: Path | None = None,
        cache: bool = True,
        date_order: DateOrder | None = None,
        progress: Progress = no_progress,
        trained: Path = weights.SHIPPED,
    ) -> None:
        self._cache_dir, self._model_dir, self._trained = cache_dir, model_dir, trained
        self._date_order, self._progress = date_order, progress
        self._settings = json.loads((trained / weights.SETTINGS).read_bytes())
        identity = repr((_REVISION, weights.version(trained), self._settings["exits"]))
        version = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._cache = Cache(cache_dir / f"claims-{version}" if cache else None, _ENTRIES)

    def read(self, book: Book) -> pl.DataFrame:
        if book.notes.is_empty():
            return pl.DataFrame(schema=CLAIMS)
        masked = mask(book)
        texts = masked.notes.select("skeleton", "placeholders").unique(maintain_order=True)
        keys = [hashlib.sha256("\0".join(text).encode()).digest() for text in texts.iter_rows()]
        texts = texts.with_columns(key=pl.Series(keys, dtype=pl.Binary))
        self._learn(texts.join(self._cache.get(texts), on="key", how="anti", maintain_order="left"))
        found = (
            masked.notes.join(texts, on=["skeleton", "placeholders"])
            .select("note_no", "key")
            .join(self._cache.get(texts).explode("findings").unnest("findings"), on="key")
        )
        claims = _unmask(found, masked.figures, book, self._date_order)
        return conform(claims, CLAIMS).sort(pl.all())

    @cached_property
    def _model(self) -> tuple[Encoder, Network]:
        task = "Preparing the note reader (the first run fetches 290 MB)"
        self._progress(task, 0, 1)
        folder = weights.prepared(self._trained, self._cache_dir, self._model_dir)
        exits = [Exit(**each) for each in self._settings["exits"]]
        encoder = Encoder(folder / base_model.TOKENIZER)
        self._progress(task, 1, 1)
        return encoder, Network(self._trained / weights.GRAPH, folder, exits)

    def _learn(self, texts: pl.DataFrame) -> None:
        """Reads new texts into the cache by chunks, so that an interrupted run keeps its work."""
        # Like lengths together make full batches.
        texts = texts.sort(pl.col("skeleton").str.len_bytes(), maintain_order=True)
        for number, chunk in enumerate(texts.iter_slices(_CHUNK_NOTES)):
            encoder, network = self._model
            skeletons = chunk["skeleton"].to_list()
            windows = encoder.windows(list(map(fill, skeletons, chunk["placeholders"])))
            answers = {}
            for position, answer in network.answer(windows):
                answers[position] = answer
                done = number * _CHUNK_NOTES + len(answers) * chunk.height // len(windows)
                self._progress("Reading notes", done, texts.height)
            by_note = defaultdict(list)
            for position, window in enumerate(windows):
                by_note[window.note].append((window, answers[position]))
            entries = [
                list(map(Finding._asdict, findings(skeleton, by_note[note])))
                for note, skeleton in enumerate(skeletons)
            ]
            self._cache.add(pl.DataFrame({"key": chunk["key"], "findings": entries}, _ENTRIES))


def _unmask(
    found: pl.DataFrame, figures: pl.DataFrame, book: Book, order: DateOrder | None
) -> pl.DataFrame:
    """Puts each note's own ids, days and offsets into the findings of its masked text."""

    def figure(claims: pl.DataFrame, place: str, **wanted: str) -> pl.DataFrame:
        chosen = figures.select("note_no", pl.col("place").alias(place), **wanted)
        return claims.join(chosen, on=["note_no", place], how="left")

    figures = figures.join(found, on="note_no", how="semi", maintain_order="left").with_columns(
        name=pl.coalesce("id", "text"),
        count=pl.col("place") + 1,
        growth=(pl.col("text").str.len_chars() - 1).cum_sum().over("note_no"),
    )
    claims = found.join(
        book.notes.select("case_no", note_no="row_no", written_on="date"), on="note_no"
    )
    claims = figure(claims, "subject_place", subject="name", subject_date="date")
    claims = figure(claims, "day_place", text="text")
    for end in ("start", "end"):
        growth = figures.select("note_no", "growth", pl.col("count").alias(f"figures_before_{end}"))
        claims = (
            claims.join(growth, on=["note_no", f"figures_before_{end}"], how="left")
            .with_columns((pl.col(end) + pl.col("growth").fill_null(0)).alias(f"quote_{end}"))
            .drop("growth")
        )
    dated = [
        table.select("case_no", "date") for table in (book.events, book.decisions, book.postings)
    ]
    life = (
        pl.concat([*dated, book.cases.select("case_no", date="as_at")])
        .group_by("case_no")
        .agg(opened=pl.col("date").min(), last=pl.col("date").max())
    )
    claims = claims.join(life, on="case_no").with_columns(
        earliest=pl.coalesce("subject_date", "opened"),
        latest=pl.max_horizontal("last", "written_on"),
    )
    meanings = days(claims.drop_nulls("text"), order)
    return claims.join(meanings, on=SITUATION, how="left", nulls_equal=True).with_columns(
        confidence=pl.col("confidence") * pl.col("share").fill_null(1)
    )
