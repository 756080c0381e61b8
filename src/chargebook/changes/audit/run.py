"""One audit: the local model reads the request, and so does a language model if one is set."""

import logging

from chargebook.book.errors import ChargebookError
from chargebook.changes.audit import llm
from chargebook.changes.audit.encoder import Encoder
from chargebook.changes.audit.local import LocalAuditor
from chargebook.changes.audit.packet import Packet, assemble
from chargebook.changes.audit.statements import is_english, statements
from chargebook.notes.reader import Progress, no_progress
from chargebook.pipeline.readers import connect
from chargebook.pipeline.settings import Settings

_log = logging.getLogger(__name__)


def audit(text: str, settings: Settings, progress: Progress = no_progress) -> Packet:
    """Raises `ModelUnavailableError`, or `ChargebookError` for an empty request."""
    if not (said := statements(text)):
        raise ChargebookError("The request is empty: it has no prose to audit.")
    if not is_english(" ".join(said)):
        _log.warning("This does not look like English prose, so the local model will miss faults.")
    calls = connect(settings) if settings.llm or settings.llm_url else None
    task = "Auditing the request (the first run fetches 290 MB)"
    progress(task, 0, 1)
    local = LocalAuditor(Encoder(settings.cache_folder, settings.model_dir)).read(text)
    readings = [llm.read(text, calls), local] if calls else [local]
    progress(task, 1, 1)
    return assemble(text, readings)
