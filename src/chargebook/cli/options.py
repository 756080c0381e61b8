"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings

SHARED = (
    *("as_at", "rulebook", "date_order", "decimal_mark", "model_dir", "cache_dir", "cache"),
    *("llm", "llm_url", "budget", "rate_card", "canary", "history"),
)
"""The settings that mean the same to every command that takes them."""
BOOK = ("as_at", "rulebook", "mapping", "guard", "reader")
SPELLING = ("date_order", "decimal_mark")
LOCAL_MODEL = ("model_dir", "cache_dir")
CALLS = ("llm_url", "budget", "rate_card")
MODELS = (*LOCAL_MODEL, "llm", *CALLS)
READING = (*LOCAL_MODEL, "cache", "llm", *CALLS, "canary")
Command = Callable[..., None]
_DEFAULTS = {"reader": "local", "cache": True, "canary": True}


def setting(name: str, help_: str, *flags: str, **more: Any) -> Any:
    return typer.Option(
        *flags, envvar=f"CHARGEBOOK_{name.upper()}", show_envvar=False, help=help_, **more
    )


def group(help_: str) -> typer.Typer:
    return typer.Typer(no_args_is_help=True, help=help_, rich_markup_mode=None)


def expanding(
    name: str, make: Callable[[dict[str, Any]], object], options: dict[str, Any]
) -> Callable[[Command], Command]:
    """Typer has no groups of options, so this puts some in the place of the parameter `name`.

    The command then gets, as that parameter, what `make` makes of all its arguments.
    """
    kind = Parameter.KEYWORD_ONLY
    added = [Parameter(k, kind, default=_DEFAULTS.get(k), annotation=v) for k, v in options.items()]

    def decorate(command: Command) -> Command:
        own = signature(command).parameters

        @wraps(command)
        def run(**given: Any) -> None:
            command(**{each: make(given) if each == name else given[each] for each in own})

        shown = [
            e for k, v in own.items() for e in (added if k == name else [v.replace(kind=kind)])
        ]
        run.__signature__ = Signature(shown)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in shown}
        return run

    return decorate


Rows = Annotated[Literal["terminal", "jsonl", "json", "csv"], typer.Option(case_sensitive=False)]
Object = Annotated[Literal["terminal", "json", "jsonl"], typer.Option(case_sensitive=False)]
Limit = Annotated[int, typer.Option(min=0, metavar="N", help="Listed in a terminal; 0 for all.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")]
Currency = Annotated[str | None, typer.Option(metavar="CODE")]
Reader = Annotated[
    str,
    setting(
        "reader",
        "local (on this machine), none, llm, local+llm, a floor, or a trained reader's folder.",
        metavar="NAME",
    ),
]
Format = Annotated[
    Literal["terminal", "jsonl", "json", "csv", "html"],
    setting("format", "What to print on standard output.", case_sensitive=False),
]
Output = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write a .jsonl, .json, .csv, .parquet, .xlsx or .html file.",
    ),
]
Cases = Annotated[
    list[str] | None, typer.Option("--case", metavar="ID", help="Only this case; may be repeated.")
]
ModelDir = Annotated[
    Path | None,
    setting("model_dir", "Take the base model from here, not Hugging Face.", metavar="FOLDER"),
]
CacheDir = Annotated[
    Path | None,
    setting("cache_dir", "Where the prepared model and the claims are kept.", metavar="FOLDER"),
]
UseCache = Annotated[bool, setting("cache", "Keep claims on disk, so that a note is read once.")]
AsAt = Annotated[
    str | None,
    setting("as_at", "The day to reconcile as at, in place of each case's own.", metavar="DAY"),
]
Rulebook = Annotated[
    str | None,
    setting(
        "rulebook",
        "A built-in one or your own file, in place of the source's.",
        metavar="NAME|FILE",
    ),
]
Mapping = Annotated[
    Path | None, setting("mapping", "How to read your own exports; see map.", metavar="FILE")
]
Guard = Annotated[
    Path | None, setting("guard", "Your own bounds for the guard's checks.", metavar="FILE")
]
Policy = Annotated[
    Path | None, setting("policy", "The actions allowed unsupervised.", metavar="FILE")
]
Pins = Annotated[
    Path | None,
    setting(
        "pins", "The witness that you trust: a file, or a folder with pins.json.", metavar="PATH"
    ),
]
Declared = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Known changes: from, to, description.")
]
History = Annotated[
    Path | None,
    setting("history", "Where evaluations are kept, if not in your data folder.", metavar="FILE"),
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    setting("date_order", "How to read a date like 03/04/2026.", case_sensitive=False),
]
DecimalMark = Annotated[
    Literal["point", "comma"] | None,
    setting("decimal_mark", "How to read an amount like 1.250.", case_sensitive=False),
]
LanguageModel = Annotated[
    str | None,
    setting(
        "llm",
        "openai:MODEL or anthropic:MODEL, for the readers llm and local+llm. They send notes out.",
        "--llm",
        metavar="MODEL",
    ),
]
LanguageModelUrl = Annotated[
    str | None, setting("llm_url", "The model's address, if not its vendor's.", metavar="URL")
]
Budget = Annotated[
    str | None,
    setting(
        "budget", "The most to spend on a model that has a price; 5 if not given.", metavar="AMOUNT"
    ),
]
RateCard = Annotated[
    Path | None, setting("rate_card", "Your own prices for language models.", metavar="FILE")
]
Canary = Annotated[bool, setting("canary", "First test the language model on an invented note.")]


_SETTINGS = {
    "as_at": AsAt,
    "rulebook": Rulebook,
    "mapping": Mapping,
    "guard": Guard,
    "reader": Reader,
    "date_order": DateOrder,
    "decimal_mark": DecimalMark,
    "model_dir": ModelDir,
    "cache_dir": CacheDir,
    "cache": UseCache,
    "llm": LanguageModel,
    "llm_url": LanguageModelUrl,
    "budget": Budget,
    "rate_card": RateCard,
    "canary": Canary,
}


def with_settings(*names: str) -> Callable[[Command], Command]:
    """The command's `settings` come from these options, and from any others that it declares."""
    return expanding("settings", _settings_of, {each: _SETTINGS[each] for each in names})


def _settings_of(given: dict[str, Any]) -> "Settings":
    from chargebook.book.calendar import one_day
    from chargebook.guard.limits import load_settings
    from chargebook.pipeline.readers import checked
    from chargebook.pipeline.settings import Settings, budget_of

    values = {name: given[name] for name in (*_SETTINGS, "cluster", "scratch") if name in given}
    if values.get("as_at") is not None:
        values["as_at"] = one_day(values["as_at"], values.get("date_order"))
    if "reader" in values:
        values["reader"] = checked(values["reader"])
    values["guard"] = load_settings(values.get("guard"))
    values["budget"] = budget_of(values.get("budget"))
    lists = {"cases": "case", "accounts": "account", "general_ledger": "general_ledger"}
    values.update({name: given.get(flag) or () for name, flag in lists.items()})
    return Settings(**values)
