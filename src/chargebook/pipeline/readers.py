"""Readers by name."""

from pathlib import Path

from chargebook.book.errors import ChargebookError
from chargebook.notes.floors import Floor
from chargebook.notes.reader import NoReader, Progress, Reader
from chargebook.pipeline.settings import Settings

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


def build(settings: Settings, progress: Progress, *, timed: bool = False) -> Reader:
    """A reader to be `timed` has its model ready, and remembers no note that is free to read."""
    name, order = settings.reader, settings.date_order
    if name in COLUMNS_ONLY:
        return NoReader()
    if name in WORD_LISTS:
        return Floor(*WORD_LISTS[name], order, settings.as_at)
    from chargebook.notes import local, weights

    cache_dir = settings.cache_folder
    on_this_machine = local.LocalReader(
        cache_dir,
        model_dir=settings.model_dir,
        cache=settings.cache and not timed,
        date_order=order,
        progress=progress,
        trained=weights.SHIPPED if name in NAMES else Path(name),
    )
    if timed and name != "llm":
        on_this_machine.prepare()
    if name not in LANGUAGE_MODELS:
        return on_this_machine
    try:
        from chargebook.notes.llm import calls, providers, rates, reader
    except ModuleNotFoundError as error:
        raise ChargebookError(
            f"The reader {name} needs the llm extra: pip install '.[llm]' in a clone."
        ) from error
    provider = providers.connect(settings.llm or "", settings.llm_url)
    card = rates.load_rate_card(settings.rate_card)
    return reader.LanguageModelReader(
        calls.Calls(provider, card, settings.budget, cache_dir),
        cache_dir if settings.cache else None,
        canary=settings.canary,
        first=None if name == "llm" else on_this_machine,
        date_order=order,
        progress=progress,
    )
