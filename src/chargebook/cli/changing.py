"""The commands on a change's folder. Nothing heavy is imported until one runs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from chargebook.cli import options
from chargebook.cli.desk import common

if TYPE_CHECKING:
    from chargebook.changes.folder import Folder
    from chargebook.pipeline.settings import Settings

app = common.group("Audit a request for a change, judge the change, and put it into effect.")
Place = Annotated[Path, typer.Argument(metavar="FOLDER", help="The change's folder.")]
_Holder = Annotated[str | None, typer.Option(metavar="MODEL", help="In place of roles.toml's.")]


@contextmanager
def opened(given: dict[str, Any]) -> Iterator[tuple["Folder", "Settings"]]:
    from chargebook.changes.folder import Folder
    from chargebook.cli import running

    with running.guarded(None):
        yield Folder(given["folder"]), options.settings_of(given)


def shown(found: dict[str, Any], format_: str, show: Callable[[Any, Any], None]) -> None:
    from chargebook.cli.running import console

    if format_ == "terminal":
        show(found, console())
    else:
        common.print_json(found, format_)


@app.command()
def new(
    folder: Place,
    request: Annotated[Path | None, typer.Option(metavar="FILE", help="What is asked.")] = None,
    rulebook: Annotated[
        tuple[str, str] | None, typer.Option(metavar="LIVE NEW", help="Names or files.")
    ] = None,
    reader: Annotated[
        tuple[str, str] | None, typer.Option(metavar="LIVE NEW", help="Names, folders or models.")
    ] = None,
    mapping: Annotated[
        tuple[str, str] | None, typer.Option(metavar="LIVE NEW", help="Files.")
    ] = None,
    book: Annotated[Path | None, typer.Option(metavar="FOLDER", help="To replay it on.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="That book's key.")] = None,
) -> None:
    """Make the folder of a change: to a rulebook, a reader, a mapping or anything else."""
    from chargebook.changes import starting
    from chargebook.cli import running

    pairs = {"rulebook": rulebook, "reader": reader, "mapping": mapping}
    subjects = [(kind, *pair) for kind, pair in pairs.items() if pair]
    if subjects[1:] or bool(book) != bool(key):
        raise typer.BadParameter("change one thing at a time, and give --book with --key")
    with running.guarded(None):
        starting.start(
            folder, request, next(iter(subjects), None), (book, key) if book and key else None
        )
    lacking = "" if subjects else ", change.diff and metrics/validation_metrics.json"
    common.say(
        f"Made {folder}. Fill in requirements.md{lacking}; then run `chargebook change judge`."
    )


@app.command()
def check(
    folder: Place,
    format: common.Object = "terminal",
    reader: options.Reader = "local",
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm: options.LanguageModel = None,
    llm_url: options.LanguageModelUrl = None,
    budget: options.Budget = None,
    rate_card: options.RateCard = None,
) -> None:
    """Try the thresholds and the evidence, with no round. Exits 1 if any fails or is lacking."""
    given = locals()
    from chargebook.changes import rounds, writing
    from chargebook.reports import changes

    with opened(given) as change:
        checked = rounds.checked_in(*change)
    faults = [each.model_dump() for each in checked.faults]
    shown(
        {"passes": not faults, "faults": faults} | writing.findings(checked),
        format,
        changes.show_findings,
    )
    for each in checked.faults:
        common.say(each.reason)
    raise typer.Exit(bool(faults))


@app.command()
def duel(
    folder: Place,
    format: common.Object = "terminal",
    reader: options.Reader = "local",
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm: options.LanguageModel = None,
    llm_url: options.LanguageModelUrl = None,
    budget: options.Budget = None,
    rate_card: options.RateCard = None,
) -> None:
    """Search for the smallest case against a change. Exits 1 if there is one."""
    given = locals()
    from chargebook.changes import rounds
    from chargebook.cli.running import console
    from chargebook.reports import changes

    with opened(given) as change:
        found = rounds.checked_in(*change).counterexample
    if format != "terminal":
        common.print_json({"counterexample": found and found.model_dump()}, format)
    elif found:
        changes.show_counterexample(found.model_dump(), console())
    else:
        typer.echo("No case that was tried breaks an invariant, or flips undeclared.")
    raise typer.Exit(bool(found))


@app.command()
def judge(
    folder: Place,
    format: common.Object = "terminal",
    require_approval: Annotated[
        bool, typer.Option("--require-approval", help="Exit 1 on any other verdict.")
    ] = False,
    precedents: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="precedents.md beside the folder, if not given."),
    ] = None,
    reader: options.Reader = "local",
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm: options.LanguageModel = None,
    llm_url: options.LanguageModelUrl = None,
    budget: options.Budget = None,
    rate_card: options.RateCard = None,
) -> None:
    """Conduct a round, and write judgment.md."""
    given = locals()
    from chargebook.changes import rounds
    from chargebook.reports import changes

    with opened(given) as change:
        found = rounds.judge(*change, precedents)
    shown(found, format, changes.show_judgment)
    raise typer.Exit(require_approval and found["verdict"] != rounds.APPROVE)


@app.command()
def vote(
    folder: Place,
    vote: Annotated[Literal["approve", "reject", "veto"], typer.Argument(case_sensitive=False)],
    role: Annotated[
        Literal["verifier", "safety", "implementor", "coordinator"],
        typer.Option(case_sensitive=False),
    ],
    by: Annotated[str, typer.Option(metavar="NAME", help="As the file will show it.")],
    reason: common.Reason,
    evidence: Annotated[
        str, typer.Option(metavar="REF", help="A file of the folder.")
    ] = "change.diff",
    conflict: Annotated[
        str | None, typer.Option(metavar="NAME", help="Names an objection, for a precedent.")
    ] = None,
) -> None:
    """Record a person's vote on the present diff. Only the Verifier and Safety have one."""
    from chargebook.changes import roles

    with opened({"folder": folder}) as (change, _):
        roles.cast(
            change,
            roles.Vote(
                role=role, by=by, vote=vote, reason=reason, evidence_ref=evidence, conflict=conflict
            ),
        )
    common.say("Recorded. Run `chargebook change judge` to count it.")


@app.command()
def matrix(
    folder: Place,
    cheap: _Holder = None,
    strong: _Holder = None,
    format: common.Object = "terminal",
    reader: options.Reader = "local",
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm: options.LanguageModel = None,
    llm_url: options.LanguageModelUrl = None,
    budget: options.Budget = None,
    rate_card: options.RateCard = None,
) -> None:
    """Judge a change under cheap and strong holders. Exits 1 if their verdicts differ."""
    given = locals()
    from chargebook.changes import matrix
    from chargebook.reports import changes

    with opened(given) as change:
        found = matrix.run(*change, cheap, strong)
    shown(found, format, changes.show_matrix)
    raise typer.Exit(bool(found["signal"]))


@app.command()
def waiting(
    place: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", exists=True, help="The folder that holds the changes."),
    ] = Path(),
    format: common.Rows = "terminal",
) -> None:
    """List the deferred changes. Exits 1 if a person must now decide one."""
    from chargebook.changes import rounds

    rows = rounds.waiting(place)
    common.print_rows(rows, format, "change since escalated reason", "No change is deferred.")
    raise typer.Exit(any(each["escalated"] for each in rows))
