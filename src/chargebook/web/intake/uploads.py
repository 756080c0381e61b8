"""Files that wait in a private folder until they are imported."""

import logging
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from chargebook.book.errors import ChargebookError, InputError, NotFoundError, Problem
from chargebook.desk import importing
from chargebook.desk.access import Desk
from chargebook.desk.intake.parcel import Parcel
from chargebook.pipeline.settings import Settings
from chargebook.reports.plain import inert
from chargebook.rulebook.library import BUILT_IN
from chargebook.sources import text
from chargebook.sources.mapping.model import load_mapping
from chargebook.web.intake.drafting import Draft

MOST_FILES = 5000
_MOST_NAME_BYTES, _MOST_WAITING, _LIFE_SECONDS = 200, 5, 3600
_log = logging.getLogger(__name__)


def built_in(rulebook: str) -> str:
    """Any other name would be read as a file on the server."""
    if rulebook.lower() not in BUILT_IN:
        raise ChargebookError(
            f"The rulebook must be one of {', '.join(BUILT_IN)}. "
            "For your own, start the server with --rulebook."
        )
    return rulebook


class Upload:
    def __init__(self, scratch: Path, owner: str | None, settings: Settings) -> None:
        self.id, self.owner, self.settings = secrets.token_urlsafe(12), owner, settings
        self.folder, self.used_at = scratch / self.id, time.monotonic()
        self.folder.mkdir()
        self.paths: list[Path] = []
        self.draft: Draft | None = None
        self._earlier: Draft | None = None
        self._given_mapping = settings.mapping
        self.lock = threading.Lock()
        """Held while the draft is changed or tried."""
        self.replaces = self.holds_bad_rows = False
        self.job: threading.Thread | None = None
        self.progress = "Waiting for the store", 0, 0
        self.result: importing.Imported | None = None
        self.error: ChargebookError | None = None

    @property
    def is_running(self) -> bool:
        return bool(self.job and self.job.is_alive())

    @contextmanager
    def named_alone(self) -> Iterator[None]:
        """In messages and in the record, a file has the name that its owner gave it."""
        with text.relative_to(self.folder):
            yield

    def add(self, given_name: str, content: BinaryIO) -> None:
        name = inert(PureWindowsPath(given_name).name).strip()
        path = self.folder / name
        if not name.strip(".") or len(name.encode()) > _MOST_NAME_BYTES:
            raise ChargebookError(f"A file needs a name of up to {_MOST_NAME_BYTES} bytes.")
        if path.exists():
            raise ChargebookError(f"There is a file called {name} already; remove or rename one.")
        if len(self.paths) >= MOST_FILES:
            raise ChargebookError(f"One import takes at most {MOST_FILES:,} files.")
        with path.open("xb") as file:
            shutil.copyfileobj(content, file)
        if path.suffix.lower() == ".toml":
            self._use_mapping(path)
        else:
            self.paths.append(path)
        self._redraft()

    def _use_mapping(self, path: Path) -> None:
        try:
            rulebook = load_mapping(path).rulebook
            if rulebook and not self.settings.rulebook:
                built_in(rulebook)
        except ChargebookError as error:
            path.unlink()
            raise ChargebookError(str(error).replace(str(path), path.name)) from error
        self.settings = replace(self.settings, mapping=path)

    def remove(self, name: str) -> None:
        for path in [each for each in self.paths if each.name == name]:
            self.paths.remove(path)
            path.unlink()
        if self.settings.mapping == self.folder / name:
            self.settings = replace(self.settings, mapping=self._given_mapping)
            (self.folder / name).unlink()
        self._redraft()

    def _redraft(self) -> None:
        if self.draft and self.draft.mapping:
            self._earlier = self.draft
        self.draft = None

    def drafted(self) -> Draft:
        if not self.draft:
            with self.named_alone():
                self.draft = Draft(self.paths, self.settings)
            if self._earlier:
                self.draft.keep_choices_of(self._earlier)
        return self.draft

    def import_into(self, desk: Desk) -> importing.Imported:
        def progress(task: str, done: int, total: int) -> None:
            self.progress = task, done, total

        if not self.paths:
            raise InputError([Problem("The upload", None, "it has no file of records")])
        settings = self.settings
        if self.draft and self.draft.mapping:
            path = self.folder / f"{self.id}.toml"
            path.write_text(self.draft.as_toml(settings), encoding="utf-8")
            settings = replace(settings, mapping=path)
        with self.named_alone():
            parcel = Parcel(self.paths, settings, progress)
            progress("Reconciling cases", 0, 0)
            self.result = importing.import_files(
                desk,
                parcel,
                replaces=self.replaces,
                holds_bad_rows=self.holds_bad_rows,
                progress=progress,
            )
        return self.result

    def start(self, work: Callable[[], object]) -> None:
        """In the background. Once the files are in the store, they are deleted."""

        def run() -> None:
            try:
                work()
                self.discard()
            except ChargebookError as error:
                self.error = error
            except Exception:
                _log.exception("an import failed")
                self.error = ChargebookError("The import failed. The server's log says where.")

        self.error, self.job = None, threading.Thread(target=run)
        self.job.start()

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Uploads:
    def __init__(self, scratch: Path, settings: Settings) -> None:
        self._scratch, self._settings = scratch, settings
        self._waiting: dict[str, Upload] = {}

    @contextmanager
    def passing(self) -> Iterator[Upload]:
        """For one request."""
        upload = Upload(self._scratch, None, self._settings)
        try:
            yield upload
        finally:
            upload.discard()

    def new(self, owner: str | None) -> Upload:
        own = [each for each in list(self._waiting.values()) if each.owner == owner]
        self._drop(own[: 1 - _MOST_WAITING])
        upload = Upload(self._scratch, owner, self._settings)
        self._waiting[upload.id] = upload
        return upload

    def get(self, id_: str, owner: str | None) -> Upload:
        if not (upload := self._waiting.get(id_)) or upload.owner != owner:
            raise NotFoundError("Those files are no longer here. Drop them again.")
        upload.used_at = time.monotonic()
        return upload

    def sweep(self) -> None:
        before = time.monotonic() - _LIFE_SECONDS
        self._drop([each for each in list(self._waiting.values()) if each.used_at < before])

    def _drop(self, uploads: list[Upload]) -> None:
        for each in uploads:
            if not each.is_running:
                self._waiting.pop(each.id, None)
                each.discard()

    @contextmanager
    def swept(self) -> Iterator[None]:
        """Meanwhile, what is left idle is deleted. It ends once the imports in hand have."""
        ended = threading.Event()

        def run() -> None:
            while not ended.wait(60):
                self.sweep()

        threading.Thread(target=run, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            for each in list(self._waiting.values()):
                if each.job:
                    each.job.join()
