"""The log, the audit pack, erasure, and looking after the store."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.desk.common import at_desk
from chargebook.cli.printing import print_json, print_rows, say

if TYPE_CHECKING:
    from chargebook.store.verifying import Verdict

app = typer.Typer()
log = options.group("Verify the log, sign a checkpoint of it, or rebuild from it.")
audit = options.group("Write an audit pack, or verify one offline.")
store_ = options.group("Create, back up and restore a store.")
for name, each in {"log": log, "audit": audit, "store": store_}.items():
    app.add_typer(each, name=name)

_Checkpoint = Annotated[
    Path | None, typer.Option(metavar="FILE", help="One that the log must extend.")
]


def _report(verdict: "Verdict", format_: str) -> None:
    from chargebook.reports.plain import inert

    said = {
        "anchored": f"The log is tamper-evident up to row {verdict.anchored_size}.",
        "unanchored": "The chain holds, but only a checkpoint shows a cut tail or a full rewrite.",
    }
    why = said.get(verdict.status, verdict.reason)
    if format_ == "terminal":
        typer.echo(inert(f"{verdict.status}: {verdict.size:,} rows. {why}"))
    else:
        print_json(asdict(verdict), format_)
    raise typer.Exit(int(verdict.status == "broken"))


@log.command()
def verify(
    store: common.Store,
    checkpoint: _Checkpoint = None,
    public_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The key that the checkpoint must be signed with."),
    ] = None,
    format: options.Object = "terminal",
) -> None:
    """Check the chain, all that it binds, and the projections. Exits 1 when broken."""
    from chargebook.store import signing, verifying

    if public_key and not checkpoint:
        raise typer.BadParameter("--public-key pins the signer of a --checkpoint; give one")
    with at_desk(store) as desk:
        signed = signing.read_checkpoint(checkpoint) if checkpoint else None
        pinned = signing.read_public_key(public_key) if public_key else None
        verdict = verifying.verify(desk.store, signed, pinned)
    _report(verdict, format)


@log.command()
def checkpoint(store: common.Store, output: common.Output, signing_key: common.Key = None) -> None:
    """Sign the log's size and head. Give the file to someone who cannot write to the store."""
    from chargebook.desk import proof
    from chargebook.reports import files

    with at_desk(store) as desk, files.replacing(common.beside(desk, output, signing_key)) as file:
        signed = proof.checkpoint(desk.store, signing_key)
        file.write(json.dumps(signed, indent=1).encode() + b"\n")
    say(f"Wrote a checkpoint of {signed['size']:,} rows to {output}.")


@log.command()
def key(signing_key: common.Key = None) -> None:
    """Print the public half of the signing key, for an auditor to keep."""
    from chargebook.store import signing

    typer.echo(signing.written(signing.private_key(signing_key).public_key()), nl=False)


@log.command()
def show(store: common.Store, format: options.Rows = "terminal", limit: options.Limit = 50) -> None:
    """List the events, newest first."""
    from chargebook.desk import state

    with at_desk(store) as desk:
        print_rows(state.whole_log(desk), format, "event at by kind", "", limit)


@log.command()
def rebuild(store: common.Store) -> None:
    """Make the projections again from the log, on the record, and let writes go on."""
    from chargebook.desk import proof

    with at_desk(store) as desk:
        say(f"Rebuilt from {proof.rebuild(desk):,} rows.")


@audit.command()
def pack(store: common.Store, output: common.Output, signing_key: common.Key = None) -> None:
    """Write the log, its contents and the statements as one signed .zip."""
    from chargebook.desk import audit_pack

    with at_desk(store) as desk:
        size = audit_pack.write(desk, common.beside(desk, output, signing_key), signing_key)
    say(f"Wrote a pack of {size:,} rows to {output}.")


@audit.command("verify")
def verify_pack(
    pack: Path,
    public_key: Annotated[
        Path, typer.Option(metavar="FILE", help="Your own copy of the signer's key.")
    ],
    checkpoint: _Checkpoint = None,
    format: options.Object = "terminal",
) -> None:
    """Check an audit pack, with no store and no network. Exits 1 when broken."""
    from chargebook.desk import audit_pack
    from chargebook.store import signing

    earlier = signing.read_checkpoint(checkpoint) if checkpoint else None
    verdict = audit_pack.verify(pack, signing.read_public_key(public_key), earlier)
    _report(verdict, format)


@app.command()
def erase(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Of a person or a merchant.")],
    store: common.Store,
    yes: Annotated[bool, typer.Option("--yes", help="Do it. It cannot be undone.")] = False,
) -> None:
    """Erase a name from the store. The log still verifies, and no figure changes."""
    from chargebook.desk import erasing

    with at_desk(store) as desk:
        done = erasing.erase(desk, name, saves=yes)
    if not done.texts:
        say("No text can be erased." if done.left_in else "No text in the store has that name.")
    elif not yes:
        say(f"Texts that have that name: {done.texts:,}. Pass --yes to erase it, for good.")
    else:
        say(f"Texts erased: {done.texts:,}. The name now reads {done.pseudonym}.")
        if not done.is_scrubbed:
            how = (
                "Close other programs on it, and run VACUUM."
                if desk.store.is_sqlite
                else "As the owner, run VACUUM FULL vault."
            )
            say(f"The database's files may still hold old copies. {how}", "warning")
    if done.left_in:
        say("The name is also part of an id, a code or a desk's name; that stays.", "warning")


@store_.command()
def create(store: common.Store) -> None:
    """Make an empty store. On PostgreSQL, also its database, an owner role and a runtime role.

    There, the URL signs in as an administrator and ends with the new database's name.
    """
    from chargebook.store import database, roles

    url = database.url_of(store)
    urls = {} if url.drivername == "sqlite" else roles.create_database(url)
    for role, each in urls.items():
        typer.echo(f"{role}: {each}")
    with database.opened(urls.get("owner", store), create=True) as made:
        say(
            "Work as the runtime role. Keep the owner for upgrades."
            if urls
            else f"{made.name} is ready."
        )


@store_.command()
def backup(store: common.Store, output: common.Output) -> None:
    """Copy the store, while in use, to one verified SQLite file."""
    from chargebook.desk import proof

    with at_desk(store) as desk:
        size = proof.backup(desk, common.beside(desk, output))
    say(f"Wrote a backup of {size:,} rows to {output}.")


@store_.command()
def restore(backup: Path, store: common.Store) -> None:
    """Copy a backup into an empty store of either kind."""
    from chargebook.desk import proof

    with at_desk(str(backup)) as desk:
        say(f"Restored {proof.restore(desk.store, store):,} rows.")
