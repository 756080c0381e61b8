"""The commands on the evidence of an agent's purchase. Nothing heavy is imported until one runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.printing import console, print_json, say

if TYPE_CHECKING:
    from chargebook.evidence.verdict import Verdict
    from chargebook.evidence.verifying import Verifier

app = options.group("Verify the signed evidence of a purchase that an AI agent made.")

_Id = Annotated[str | None, typer.Option(metavar="ID")]
_Amount = Annotated[str | None, typer.Option(metavar="MINOR", help="28000 for 280.00.")]
_Time = Annotated[str | None, typer.Option(metavar="TIME", help="Like 2026-10-25T15:18:03Z.")]
_Online = Annotated[
    bool, typer.Option("--online", help="Ask the witness, and the origin of the operator's key.")
]
_Hours = Annotated[
    int, typer.Option(min=0, metavar="HOURS", help="Warn of a charge this long after its order.")
]
_Format = Annotated[
    Literal["terminal", "json"] | None,
    typer.Option(case_sensitive=False, help="json, unless the output is a terminal."),
]
_Exhibit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the one-page PDF.")]
_Paper = Annotated[Literal["letter", "a4"], typer.Option(case_sensitive=False)]
_Datapoints = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write flat JSON for a dispute platform.")
]
_FLAGS = {
    "id": "charge_id",
    "amount_minor": "charge_amount",
    "currency": "charge_currency",
    "authorized_at": "charge_authorized_at",
    "merchant_order_id": "merchant_order_id",
    "checkout_ref": "checkout_ref",
}
_with_charge = options.expanding(
    "stated",
    lambda given: {name: given[flag] for name, flag in _FLAGS.items()},
    dict(zip(_FLAGS.values(), (_Id, _Amount, options.Currency, _Time, _Id, _Id), strict=True)),
)


@app.command()
@_with_charge
def verify(
    bundle: Annotated[Path | None, typer.Argument(metavar="BUNDLE", show_default=False)] = None,
    pins: options.Pins = None,
    *,
    stated: dict[str, str | None],
    online: _Online = False,
    evidence_uri: Annotated[
        str | None, typer.Option(metavar="URL", help="Fetch the bundle, in place of BUNDLE.")
    ] = None,
    evidence_entry: Annotated[
        str | None, typer.Option(metavar="HASH", help="The record that it must cite.")
    ] = None,
    evidence_sha256: Annotated[
        str | None, typer.Option(metavar="HASH", help="The digest that its file must have.")
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="Exit 1 on any other verdict. May be repeated."),
    ] = None,
    max_delay: _Hours = 24,
    checked_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="In place of now, to repeat a report.")
    ] = None,
    format: _Format = None,
    exhibit: _Exhibit = None,
    paper: _Paper = "letter",
    datapoints: _Datapoints = None,
) -> None:
    """Check a bundle against a charge. Any verdict exits 0, even FAILS."""
    from chargebook.book.errors import ChargebookError
    from chargebook.evidence import trust

    required = list(map(_verdict_called, require or ()))
    verifier = _verifier(pins, online, max_delay, checked_at)
    charge = trust.charge_of(stated) if set(stated.values()) != {None} else None
    if bundle and not (evidence_uri or evidence_entry or evidence_sha256):
        found = verifier.verify(trust.read_bundle(bundle), charge)
    elif evidence_uri and evidence_entry and not bundle:
        pointer = trust.Pointer(evidence_uri, evidence_entry, evidence_sha256)
        found = verifier.follow(pointer, charge)
    else:
        raise ChargebookError("Give either a BUNDLE, or --evidence-uri with --evidence-entry.")
    _print(found, format)
    _export(found, exhibit, paper, datapoints, bundle, pins, pins and pins / "pins.json")
    raise typer.Exit(int(bool(required) and found.verdict not in required))


@app.command()
def export(
    verdict: Annotated[Path, typer.Argument(metavar="VERDICT", help="What verify printed.")],
    exhibit: _Exhibit = None,
    paper: _Paper = "letter",
    datapoints: _Datapoints = None,
) -> None:
    """Make the exhibit or the datapoints from a saved verdict. They are the same each time."""
    from chargebook.evidence.verdict import Verdict

    if not (exhibit or datapoints):
        raise typer.BadParameter("give --exhibit or --datapoints")
    _export(Verdict.read(verdict), exhibit, paper, datapoints, verdict)


@app.command()
@_with_charge
def attach(
    case: common.Case,
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE")],
    store: common.Store,
    pins: options.Pins = None,
    online: _Online = False,
    *,
    stated: dict[str, str | None],
    max_delay: _Hours = 24,
    format: _Format = None,
) -> None:
    """Check a bundle against a case's charge, and keep both. Give only what its records lack."""
    from chargebook.desk import evidence
    from chargebook.evidence.trust import read_bundle

    with common.at_desk(store) as desk:
        data, verifier = read_bundle(bundle), _verifier(pins, online, max_delay)
        checked = evidence.check(desk, case, data, verifier, stated)
        _print_attached(evidence.attach(desk, checked), format)


@app.command()
def show(
    number: Annotated[int, typer.Argument(metavar="EVIDENCE", help="Its number in the case.")],
    store: common.Store,
    format: _Format = None,
    exhibit: _Exhibit = None,
    paper: _Paper = "letter",
    datapoints: _Datapoints = None,
    bundle: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the bundle.")] = None,
) -> None:
    """Show attached evidence, or write its files."""
    from chargebook.desk import evidence
    from chargebook.reports import files

    with common.at_desk(store) as desk:
        for each in filter(None, (exhibit, datapoints, bundle)):
            common.beside(desk, each)
        _print_attached(evidence.shown(desk, number), format)
        _export(evidence.verdict(desk, number), exhibit, paper, datapoints, bundle)
        if bundle:
            with files.replacing(bundle) as file:
                file.write(evidence.bundle_of(desk, number))


@app.command()
def build(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new one.")],
    order: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="An order, as JSON. Of several, the last is cited."),
    ] = None,
    limits: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The instruction's card limits, as JSON.")
    ] = None,
    deny: Annotated[bool, typer.Option("--deny", help="The gate refuses the orders.")] = False,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it all happens.")] = None,
    witness: Annotated[
        str, typer.Option(metavar="URL", help="Where you will serve the folder.")
    ] = "http://127.0.0.1:8000",
) -> None:
    """Make and sign a bundle with test keys, with its pins and its witness's answer."""
    import shlex

    from chargebook.evidence import samples
    from chargebook.reports import files

    with files.filling(folder):
        charge = samples.write(folder, order or (), limits, at, witness, is_denied=deny)
    words = ["chargebook", "evidence", "verify", str(folder / "bundle.json"), "--pins", str(folder)]
    words += (
        e
        for name, flag in _FLAGS.items()
        if (value := charge.get(name))
        for e in (f"--{flag.replace('_', '-')}", str(value))
    )
    typer.echo(shlex.join(words))


def _verdict_called(name: str) -> str:
    from chargebook.desk.typed import one_of
    from chargebook.evidence.verdict import CODES

    rules = {f"C{number}": code for number, code in enumerate(CODES, start=1)}
    return rules.get(name.upper()) or one_of(name, CODES)


def _verifier(
    pins: Path | None, online: bool, most_hours: int, at: str | None = None
) -> "Verifier":
    from chargebook.evidence.trust import in_utc, read_pins
    from chargebook.evidence.verifying import Verifier

    time = in_utc(at) if at else None
    return Verifier(read_pins(pins), online, most_hours=most_hours, checked_at=time)


def _is_json(format_: str | None) -> bool:
    return format_ == "json" if format_ else not sys.stdout.isatty()


def _print(found: "Verdict", format_: str | None) -> None:
    from chargebook.reports import evidence

    if _is_json(format_):
        typer.echo(found.file(), nl=False)
    else:
        evidence.show(found, console())


def _print_attached(found: dict[str, Any], format_: str | None) -> None:
    from chargebook.evidence.verdict import Verdict

    if _is_json(format_):
        print_json(found, "json")
        return
    _print(Verdict.model_validate(found), "terminal")
    origins = ", ".join(f"{name} ({origin})" for name, origin in found["charge_from"].items())
    say(f"This is evidence {found['evidence']}. Its charge: {origins}.")


def _export(
    found: "Verdict", pdf: Path | None, paper: _Paper, points: Path | None, *inputs: Path | None
) -> None:
    from chargebook.book.errors import OutputError
    from chargebook.evidence.datapoints import datapoints
    from chargebook.reports import files

    outputs = [each.resolve() for each in (pdf, points) if each]
    is_taken = len(set(outputs) - {each.resolve() for each in inputs if each}) < len(outputs)
    if is_taken or any(map(common.is_precious, outputs)):
        raise OutputError(
            "An output would replace an input, a store or a key; choose another name."
        )
    if points:
        with files.replacing(points) as file:
            file.write(datapoints(found))
    if pdf:
        from chargebook.reports.exhibit import DoesNotFitError, exhibit

        try:
            with files.replacing(pdf) as file:
                file.write(exhibit(found, paper))
        except DoesNotFitError as error:
            say(str(error), "error")
            raise typer.Exit(3) from error
