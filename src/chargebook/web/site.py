"""What one running server holds."""

import logging
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from chargebook.book.errors import ModelUnavailableError
from chargebook.desk import evidence
from chargebook.desk.access import Desk
from chargebook.desk.importing import Imported
from chargebook.evidence.builder import CARD, Builder
from chargebook.evidence.trust import Pins
from chargebook.evidence.verifying import Verifier
from chargebook.store.contents import digest
from chargebook.store.database import Store, opened
from chargebook.web.attempts import Attempts
from chargebook.web.intake.uploads import Upload, Uploads
from chargebook.web.observing import Metrics
from chargebook.web.options import Options

_BOUGHT_BY_AN_AGENT = "CB-1005"
_log = logging.getLogger(__name__)


class Site:
    def __init__(self, location: str | None, options: Options, stack: ExitStack) -> None:
        self.options, self._stack = options, stack
        self.scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chargebook-")))
        self.is_temporary, self.is_demo = location is None, False
        self.store = self.new_store(location)
        # A browser sends one host's cookies to all its ports.
        self.cookie = f"chargebook_{digest(self.store.name.encode(errors='replace'))[:8]}"
        self.uploads = Uploads(self.scratch, options.settings)
        self.attempts, self.metrics = Attempts(), Metrics()

    def new_store(self, location: str | None = None) -> Store:
        where = location or self.scratch / f"{uuid.uuid4().hex}.db"
        return self._stack.enter_context(opened(where, create=True))

    def show_demo(self, folder: Path) -> None:
        with self.uploads.passing() as upload:
            for path in sorted(folder.iterdir()):
                with path.open("rb") as file:
                    upload.add(path.name, file)
            upload.settings = replace(upload.settings, as_at=None, rulebook=None, mapping=None)
            try:
                upload.import_into(Desk(self.store))
            except ModelUnavailableError as error:
                _log.warning("%s The demo goes on without the notes.", error)
                upload.settings = replace(upload.settings, reader="none")
                upload.import_into(Desk(self.store))
        builder = Builder()
        bundle = builder.bundle(builder.purchase(card=CARD | {"max_total_minor": "40000"}))
        verifier = Verifier(Pins.of(builder.pins()), is_online=True, fetch=builder.fetch)
        desk = Desk(self.store)
        evidence.attach(
            desk, evidence.check(desk, _BOUGHT_BY_AN_AGENT, bundle, verifier, builder.charge())
        )
        self.is_demo = True

    def take(self, upload: Upload, desk: Desk) -> Imported:
        """The first of the user's own files takes the demo's place."""
        if not self.is_demo:
            return upload.import_into(desk)
        done = upload.import_into(Desk(store := self.new_store()))
        self.store, self.is_demo = store, False
        return done


@contextmanager
def running(location: str | None, options: Options) -> Iterator[Site]:
    """With no location, the store is a temporary one."""
    with ExitStack() as stack:
        site = Site(location, options, stack)
        stack.enter_context(site.uploads.swept())
        yield site
