"""The commands on a change's folder. Nothing heavy is imported until one runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chargebook.cli import options
from chargebook.cli.printing import console, print_json, print_object, print_rows, say

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings

app = options.group("Audit a request for a change, judge the change, and put it into effect.")
Place = Annotated[Path, typer.Argument(metavar="FOLDER", help="The change's folder.")]
_Holder = Annotated[str | None, typer.Option(metavar="MODEL", help="In place of roles.toml's.")]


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

    pairs = {"rulebook": rulebook, "reader": reader, "mapping": mapping}
    subjects = [(kind, *pair) for kind, pair in pairs.items() if pair]
    if subjects[1:] or bool(book) != bool(key):
        raise typer.BadParameter("change one thing at a time, and give --book with --key")
    starting.start(
        folder, request, next(iter(subjects), None), (book, key) if book and key else None
    )
    lacking = "" if subjects else ", change.diff and metrics/validation_metrics.json"
    say(f"Made {folder}. Fill in requirements.md{lacking}; then run `chargebook change judge`.")


@app.command()
@options.with_settings("reader", *options.MODELS)
def check(folder: Place, format: options.Object = "terminal", *, settings: "Settings") -> None:
    """Try the thresholds and the evidence, with no round. Exits 1 if any fails or is lacking."""
    from chargebook.changes import rounds, writing
    from chargebook.changes.folder import Folder
    from chargebook.reports import changes

    checked = rounds.checked_in(Folder(folder), settings)
    faults = [each.model_dump() for each in checked.faults]
    print_object(
        {"passes": not faults, "faults": faults} | writing.findings(checked),
        format,
        changes.show_findings,
    )
    for each in checked.faults:
        say(each.reason)
    raise typer.Exit(bool(faults))


@app.command()
@options.with_settings("reader", *options.MODELS)
def duel(folder: Place, format: options.Object = "terminal", *, settings: "Settings") -> None:
    """Search for the smallest case against a change. Exits 1 if there is one."""
    from chargebook.changes import rounds
    from chargebook.changes.folder import Folder
    from chargebook.reports import changes

    found = rounds.checked_in(Folder(folder), settings).counterexample
    if format != "terminal":
        print_json({"counterexample": found and found.model_dump()}, format)
    elif found:
        changes.show_counterexample(found.model_dump(), console())
    else:
        typer.echo("No case that was tried breaks an invariant, or flips undeclared.")
    raise typer.Exit(bool(found))


@app.command()
@options.with_settings("reader", *options.MODELS)
def judge(
    folder: Place,
    format: options.Object = "terminal",
    require_approval: Annotated[
        bool, typer.Option("--require-approval", help="Exit 1 on any other verdict.")
    ] = False,
    precedents: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="precedents.md beside the folder, if not given."),
    ] = None,
    *,
    settings: "Settings",
) -> None:
    """Conduct a round, and write judgment.md."""
    from chargebook.changes import rounds
    from chargebook.changes.folder import Folder
    from chargebook.reports import changes

    found = rounds.judge(Folder(folder), settings, precedents)
    print_object(found, format, changes.show_judgment)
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
    reason: options.Reason,
    evidence: Annotated[
        str, typer.Option(metavar="REF", help="A file of the folder.")
    ] = "change.diff",
    conflict: Annotated[
        str | None, typer.Option(metavar="NAME", help="Names an objection, for a precedent.")
    ] = None,
) -> None:
    """Record a person's vote on the present diff. Only the Verifier and Safety have one."""
    from chargebook.changes import roles
    from chargebook.changes.folder import Folder

    roles.cast(
        Folder(folder),
        roles.Vote(
            role=role, by=by, vote=vote, reason=reason, evidence_ref=evidence, conflict=conflict
        ),
    )
    say("Recorded. Run `chargebook change judge` to count it.")


@app.command()
@options.with_settings("reader", *options.MODELS)
def matrix(
    folder: Place,
    cheap: _Holder = None,
    strong: _Holder = None,
    format: options.Object = "terminal",
    *,
    settings: "Settings",
) -> None:
    """Judge a change under cheap and strong holders. Exits 1 if their verdicts differ."""
    from chargebook.changes import matrix
    from chargebook.changes.folder import Folder
    from chargebook.reports import changes

    found = matrix.run(Folder(folder), settings, cheap, strong)
    print_object(found, format, changes.show_matrix)
    raise typer.Exit(bool(found["signal"]))


@app.command()
def waiting(
    place: Annotated[
        Path,
        typer.Argument(metavar="FOLDER", exists=True, help="The folder that holds the changes."),
    ] = Path(),
    format: options.Rows = "terminal",
) -> None:
    """List the deferred changes. Exits 1 if a person must now decide one."""
    from chargebook.changes import rounds

    rows = rounds.waiting(place)
    print_rows(rows, format, "change since escalated reason", "No change is deferred.")
    raise typer.Exit(any(each["escalated"] for each in rows))
