"""The default reader: a fine-tuned encoder on this machine. No note leaves it."""

import hashlib
from collections import defaultdict
from functools import cached_property
from pathlib import Path

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import Suspicion
from chargebook.book.errors import ModelUnavailableError
from chargebook.book.tables import Book
from chargebook.notes import base_model, language, unmasking, weights
from chargebook.notes.answers import findings
from chargebook.notes.cache import Cache
from chargebook.notes.encoding import Encoder
from chargebook.notes.findings import ENTRIES, entries, unread
from chargebook.notes.masking import fill
from chargebook.notes.network import Network, exits_of
from chargebook.notes.reader import Progress, no_progress

_REVISION = 2
"""Raised when masked text would give other findings under the same weights and settings."""
_CHUNK_NOTES = 2048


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
        try:
            self._exits = exits_of(trained)
            self._vocabulary = (trained / weights.VOCABULARY).read_text(encoding="utf-8")
            identity = repr((_REVISION, weights.version(trained), self._exits, self._vocabulary))
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise ModelUnavailableError(
                f"{trained} is not a reader as `chargebook train` writes one: {error}"
            ) from error
        self.version = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._cache = Cache(cache_dir / f"claims-{self.version}" if cache else None, ENTRIES)

    def read(self, book: Book) -> pl.DataFrame:
        return unmasking.claims(book, self.find, self._date_order)

    def find(self, texts: pl.DataFrame) -> pl.DataFrame:
        self._learn(self._cache.lacking(texts))
        return self._cache.get(texts)

    def prepare(self) -> None:
        _ = self._model

    @cached_property
    def _model(self) -> tuple[Encoder, Network]:
        task = "Preparing the note reader (the first run fetches 290 MB)"
        self._progress(task, 0, 1)
        folder = weights.prepared(self._trained, self._cache_dir, self._model_dir)
        encoder = Encoder(folder / base_model.TOKENIZER)
        self._progress(task, 1, 1)
        return encoder, Network(weights.SHIPPED / weights.GRAPH, folder, self._exits)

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
            found = [findings(skeleton, by_note[note]) for note, skeleton in enumerate(skeletons)]
            vocabulary = set(self._vocabulary.split())
            for each, skeleton in zip(found, skeletons, strict=True):
                if language.is_foreign(skeleton, vocabulary):
                    each += unread(skeleton, Suspicion.LANGUAGE)
            self._cache.add(entries(chunk["key"], found))
