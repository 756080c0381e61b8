"""The default reader: a fine-tuned encoder on this machine. No note leaves it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from threading import Lock
from zipfile import BadZipFile

import polars as pl

from chargebook.book.calendar import DateOrder
from chargebook.book.claims import Suspicion
from chargebook.book.errors import ModelUnavailableError
from chargebook.book.tables import Book
from chargebook.notes import base_model, language, thinning, unmasking, weights
from chargebook.notes.answers import findings
from chargebook.notes.cache import Cache
from chargebook.notes.encoding import Encoder
from chargebook.notes.findings import ENTRIES, Finding, entries, unread
from chargebook.notes.masking import fill
from chargebook.notes.network import Network, exits_of
from chargebook.notes.reader import Progress, no_progress

_REVISION = 3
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
            version = weights.version(trained)
            self._thinned = thinning.find(trained, version)
            blocks = self._thinned and weights.digest(self._thinned)
            identity = repr((_REVISION, version, blocks, self._exits, self._vocabulary))
        except (OSError, ValueError, LookupError, TypeError, EOFError, BadZipFile) as error:
            raise ModelUnavailableError(
                f"{trained} is not a reader as `chargebook train` writes one: {error}"
            ) from error
        self.version = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._cache = Cache(cache_dir / f"claims-{self.version}" if cache else None, ENTRIES)
        self._lock = Lock()

    def read(self, book: Book) -> pl.DataFrame:
        return unmasking.claims(book, self.find, self._date_order)

    def find(self, texts: pl.DataFrame) -> pl.DataFrame:
        """Threads take turns, so no text is read twice. One reading already fills the cores."""
        with self._lock:
            self._learn(self._cache.lacking(texts))
            return self._cache.get(texts)

    def prepare(self) -> None:
        with self._lock:
            _, network = self._model
            network.load()

    @cached_property
    def _model(self) -> tuple[Encoder, Network]:
        task = "Preparing the note reader (the first run fetches 290 MB)"
        self._progress(task, 0, 1)
        folder = weights.prepared(self._trained, self._cache_dir, self._model_dir)
        encoder = Encoder(folder / base_model.TOKENIZER)
        self._progress(task, 1, 1)
        return encoder, Network(weights.SHIPPED / weights.GRAPH, folder, self._exits, self._thinned)

    def _learn(self, texts: pl.DataFrame) -> None:
        """Reads new texts into the cache by chunks, so that an interrupted run keeps its work."""
        # Like lengths together make full batches.
        texts = texts.sort(pl.col("skeleton").str.len_bytes(), maintain_order=True)
        for number, chunk in enumerate(texts.iter_slices(_CHUNK_NOTES)):
            found = {}
            for note, each in self._findings(chunk):
                found[note] = each
                self._progress("Reading notes", number * _CHUNK_NOTES + len(found), texts.height)
            self._cache.add(entries(chunk["key"], [found[n] for n in range(chunk.height)]))

    def _findings(self, texts: pl.DataFrame) -> Iterator[tuple[int, list[Finding]]]:
        """Each note's, as soon as it is answered, while the network goes on with the rest."""
        encoder, network = self._model
        vocabulary = set(self._vocabulary.split())
        skeletons = texts["skeleton"].to_list()
        windows = encoder.windows(list(map(fill, skeletons, texts["placeholders"])))
        wanted, answered = Counter(each.note for each in windows), defaultdict(list)
        for position, answer in network.answer(windows):
            note = windows[position].note
            answered[note].append((position, answer))
            if len(answered[note]) == wanted[note]:
                in_order = [(windows[at], each) for at, each in sorted(answered.pop(note))]
                found = findings(skeletons[note], in_order)
                if language.is_foreign(skeletons[note], vocabulary):
                    found += unread(skeletons[note], Suspicion.LANGUAGE)
                yield note, found
