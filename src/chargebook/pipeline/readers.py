"""Readers by name."""

from pathlib import Path
from typing import TYPE_CHECKING

from chargebook.book.errors import ChargebookError
from chargebook.notes.floors import Floor
from chargebook.notes.reader import NoReader, Progress, Reader
from chargebook.pipeline.settings import Settings

if TYPE_CHECKING:
    from chargebook.notes.llm.calls import Calls
    from chargebook.notes.local import LocalReader

COLUMNS_ONLY = ("none", "modal")
WORD_LISTS = {"vocab": (False, False), "vocab_neg": (True, False), "vocab_date": (True, True)}
LANGUAGE_MODELS = ("llm", "local+llm")
NAMES = ("local", *LANGUAGE_MODELS, *COLUMNS_ONLY, *WORD_LISTS)


def checked(name: str, *also: str) -> str:
    """One of the names in any letter case, or the folder of a trained reader."""
    if name.lower() in (*NAMES, *also):
        return name.lower()
    if not name or not Path(name).is_dir():
        raise ChargebookError(
            f"There is no reader {name!r}; choose {', '.join((*NAMES, *also))}, "
            "or a folder that `chargebook train` wrote."
        )
    return name


def is_model(name: str) -> bool:
    return name not in (*COLUMNS_ONLY, *WORD_LISTS)


def connect(settings: Settings) -> "Calls":
    """Readers that are built on the same calls share one budget."""
    try:
        from chargebook.notes.llm import calls, providers, rates
    except ModuleNotFoundError as error:
        raise ChargebookError(
            "A language model needs the llm extra: pip install '.[llm]' in a clone."
        ) from error
    provider = providers.connect(settings.llm or "", settings.llm_url)
    card = rates.load_rate_card(settings.rate_card)
    return calls.Calls(provider, card, settings.budget, settings.cache_folder)


def build(
    settings: Settings, progress: Progress, *, timed: bool = False, calls: "Calls | None" = None
) -> Reader:
    """A reader to be `timed` has its model ready, and remembers no note that is free to read."""
    name, order = settings.reader, settings.date_order
    if name in COLUMNS_ONLY:
        return NoReader()
    if name in WORD_LISTS:
        return Floor(*WORD_LISTS[name], order, settings.as_at)
    if name not in LANGUAGE_MODELS:
        return _local(settings, progress, timed=timed)
    calls = calls or connect(settings)
    from chargebook.notes.llm.reader import LanguageModelReader

    return LanguageModelReader(
        calls,
        settings.cache_folder if settings.cache else None,
        canary=settings.canary,
        first=None if name == "llm" else _local(settings, progress, timed=timed),
        date_order=order,
        progress=progress,
    )


def for_notes(count: int, settings: Settings, progress: Progress) -> Reader:
    """A book with no notes needs no model."""
    return build(settings, progress) if count else NoReader()


def _local(settings: Settings, progress: Progress, *, timed: bool) -> "LocalReader":
    from chargebook.notes import local, weights

    reader = local.LocalReader(
        settings.cache_folder,
        model_dir=settings.model_dir,
        cache=settings.cache and not timed,
        date_order=settings.date_order,
        progress=progress,
        trained=weights.SHIPPED if settings.reader in NAMES else Path(settings.reader),
    )
    if timed:
        reader.prepare()
    return reader
