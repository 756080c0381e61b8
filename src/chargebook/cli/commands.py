"""The commands and their options. Nothing heavy is imported until one runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import chargebook
from chargebook.cli import (
    auditing,
    changing,
    desk,
    evidence,
    guarding,
    measuring,
    options,
    pulling,
    rulebooks,
    serving,
)
from chargebook.cli.desk import rules
from chargebook.cli.failing import Explaining
from chargebook.cli.mapping import map_
from chargebook.cli.options import setting

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings

CONFIG = Path("chargebook.toml")
_EVERYWHERE = ("store", "signing_key", "pins")
_SETTINGS = (
    *options.SHARED,
    "mapping",
    "guard",
    "policy",
    *_EVERYWHERE,
    *serving.SETTINGS,
    "reader",
    "format",
    "limit",
    "fail_on_breaks",
    "cluster",
    "scratch",
)

app = typer.Typer(
    cls=Explaining,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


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
    from chargebook.rulebook.toml import parsed

    try:
        written = parsed(CONFIG, chargebook.ChargebookError)
    except chargebook.ChargebookError as error:
        context.fail(str(error))
    settings = {name.replace("-", "_").lower(): str(value) for name, value in written.items()}
    for name in sorted(set(settings) - set(_SETTINGS)):
        context.fail(f"{CONFIG}: {name!r} is not one of {', '.join(_SETTINGS)}")
    shared = {name: value for name, value in settings.items() if name in options.SHARED}
    everywhere = {name: settings[name] for name in _EVERYWHERE if name in settings}
    context.default_map = _everywhere(context.command, everywhere)
    context.default_map |= {"reconcile": settings, "demo": settings}
    of_a_book = {name: value for name, value in settings.items() if name not in ("format", "limit")}
    context.default_map |= dict.fromkeys(
        ("diagnose", "refusals", "import", "serve", "mcp", "approve"), of_a_book
    )
    context.default_map["change"] = dict.fromkeys(context.default_map["change"], of_a_book)
    context.default_map |= dict.fromkeys(("evaluate", "history", "map", "train"), shared)


def _everywhere(command: object, values: dict[str, str]) -> dict[str, Any]:
    """The same defaults for every command under this one."""
    below = getattr(command, "commands", None)
    return {name: _everywhere(each, values) for name, each in below.items()} if below else values


@app.command()
@options.with_settings(*options.SPELLING, *options.READING)
def reconcile(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...",
            help="A processor's files, tables, case packs, or folders of them. Each may be a URL.",
        ),
    ],
    as_at: options.AsAt = None,
    rulebook: options.Rulebook = None,
    mapping: options.Mapping = None,
    guard: options.Guard = None,
    general_ledger: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Your own books, to compare with what was posted."),
    ] = None,
    account: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Compare only this account of the general ledger."),
    ] = None,
    reader: options.Reader = "local",
    format: options.Format = "terminal",
    output: options.Output = None,
    case: options.Cases = None,
    limit: Annotated[
        int,
        setting(
            "limit", "Cases listed in each section and currency; 0 for all.", min=0, metavar="N"
        ),
    ] = 25,
    fail_on_breaks: Annotated[
        bool,
        setting(
            "fail_on_breaks",
            "Exit 1 on any break, held case, orphan row or general-ledger difference.",
            "--fail-on-breaks",
        ),
    ] = False,
    problems: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write every input problem and orphan row as CSV."),
    ] = None,
    *,
    settings: "Settings",
    cluster: Annotated[
        str | None, setting("cluster", "A Dask scheduler to share the work.", metavar="ADDRESS")
    ] = None,
    scratch: Annotated[
        str | None,
        setting("scratch", "A place that all of the cluster can reach.", metavar="FOLDER|URL"),
    ] = None,
) -> None:
    """Find which cases are wrong, by how much, and why.

    Exits 0 when done (breaks are results), 1 under --fail-on-breaks, and 2 on bad usage or input.
    """
    from chargebook.cli import running

    rendering = running.Rendering(format, output, limit, problems)
    raise typer.Exit(running.reconcile(paths, settings, rendering, fail_on_breaks=fail_on_breaks))


@app.command()
@options.with_settings(*options.READING)
def demo(
    reader: options.Reader = "local",
    format: options.Format = "terminal",
    output: options.Output = None,
    case: options.Cases = None,
    *,
    settings: "Settings",
) -> None:
    """Reconcile a small invented book that comes with chargebook."""
    from chargebook.cli import running

    running.demo(settings, running.Rendering(format, output, None, None))


app.command()(guarding.diagnose)
app.command()(guarding.refusals)
app.command("map")(map_)
app.add_typer(pulling.app, name="pull")
changing.app.command()(auditing.audit)
changing.app.add_typer(rules.app)
app.add_typer(changing.app, name="change")
app.add_typer(evidence.app, name="evidence")
app.add_typer(rulebooks.app, name="rulebook")
for command in (measuring.evaluate, measuring.generate, measuring.history, measuring.train):
    app.command()(command)
desk.add_to(app)
app.command()(serving.serve)
app.command()(serving.mcp)
