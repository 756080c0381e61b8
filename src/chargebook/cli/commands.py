"""The commands and their options. Nothing heavy is imported until one runs."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import chargebook

CONFIG = Path("chargebook.toml")
_SETTINGS = (
    *("as_at", "rulebook", "reader", "format", "limit", "fail_on_breaks"),
    *("date_order", "decimal_mark", "model_dir", "cache_dir", "cache"),
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _setting(name: str, help_: str, *flags: str, **more: Any) -> Any:
    return typer.Option(
        *flags, envvar=f"CHARGEBOOK_{name.upper()}", show_envvar=False, help=help_, **more
    )


Reader = Annotated[
    str,
    _setting("reader", "'local' reads notes on this machine; 'none' ignores them.", metavar="NAME"),
]
Format = Annotated[
    Literal["terminal", "jsonl", "json", "csv", "html"],
    _setting("format", "What to print on standard output.", case_sensitive=False),
]
Output = Annotated[
    Path | None,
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
    _setting("model_dir", "Take the base model from here, not Hugging Face.", metavar="FOLDER"),
]
CacheDir = Annotated[
    Path | None,
    _setting("cache_dir", "Where the prepared model and the claims are kept.", metavar="FOLDER"),
]
UseCache = Annotated[bool, _setting("cache", "Keep claims on disk, so that a note is read once.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"chargebook {chargebook.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Reconciles card disputes: what should have been posted, what was, and why they differ.

    Settings come from flags, then CHARGEBOOK_* variables, then ./chargebook.toml.
    """
    if not CONFIG.is_file():
        return
    try:
        written = tomllib.loads(CONFIG.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        context.fail(f"{CONFIG} cannot be read as UTF-8 TOML: {error}")
    settings = {name.replace("-", "_").lower(): str(value) for name, value in written.items()}
    for name in sorted(set(settings) - set(_SETTINGS)):
        context.fail(f"{CONFIG}: {name!r} is not one of {', '.join(_SETTINGS)}")
    context.default_map = {"reconcile": settings, "demo": settings}


@app.command()
def reconcile(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Case packs, tables, or folders of them."),
    ],
    as_at: Annotated[
        str | None,
        _setting(
            "as_at", "The day to reconcile as at, in place of each case's own.", metavar="DAY"
        ),
    ] = None,
    rulebook: Annotated[
        str | None,
        _setting(
            "rulebook",
            "CLR-2026 (the default), or a file of your own.",
            metavar="NAME|FILE",
        ),
    ] = None,
    reader: Reader = "local",
    format: Format = "terminal",
    output: Output = None,
    case: Cases = None,
    limit: Annotated[
        int,
        _setting(
            "limit", "Cases listed in each section and currency; 0 for all.", min=0, metavar="N"
        ),
    ] = 25,
    fail_on_breaks: Annotated[
        bool,
        _setting(
            "fail_on_breaks", "Exit 1 on any break, held case or orphan row.", "--fail-on-breaks"
        ),
    ] = False,
    problems: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write every input problem and orphan row as CSV."),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        _setting("date_order", "How to read a date like 03/04/2026.", case_sensitive=False),
    ] = None,
    decimal_mark: Annotated[
        Literal["point", "comma"] | None,
        _setting("decimal_mark", "How to read an amount like 1.250.", case_sensitive=False),
    ] = None,
    model_dir: ModelDir = None,
    cache_dir: CacheDir = None,
    cache: UseCache = True,
) -> None:
    """Find which cases are wrong, by how much, and why.

    Exits 0 when done (breaks are results), 1 under --fail-on-breaks, and 2 on bad usage or input.
    """
    from chargebook.book.calendar import one_day
    from chargebook.cli import running
    from chargebook.pipeline.run import Settings

    with running.guarded(problems):
        settings = Settings(
            as_at=None if as_at is None else one_day(as_at, date_order),
            rulebook=rulebook,
            reader=reader.lower(),
            date_order=date_order,
            decimal_mark=decimal_mark,
            model_dir=model_dir,
            cache_dir=cache_dir,
            cache=cache,
            cases=case or (),
        )
        report = running.run(paths, settings, running.Rendering(format, output, limit, problems))
        raise typer.Exit(running.status(report, fail_on_breaks=fail_on_breaks))


@app.command()
def demo(
    reader: Reader = "local",
    format: Format = "terminal",
    output: Output = None,
    case: Cases = None,
    model_dir: ModelDir = None,
    cache_dir: CacheDir = None,
    cache: UseCache = True,
) -> None:
    """Reconcile a small invented book that comes with chargebook."""
    from chargebook.cli import running
    from chargebook.pipeline.run import Settings

    with running.guarded(None):
        settings = Settings(
            reader=reader.lower(),
            model_dir=model_dir,
            cache_dir=cache_dir,
            cache=cache,
            cases=case or (),
        )
        running.demo(settings, running.Rendering(format, output, None, None))
