"""The command that proposes a mapping. Nothing heavy is imported until it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chargebook.cli import options

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings


@options.with_settings("as_at", "rulebook", *options.SPELLING)
def map_(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Your disputes, your ledger and any notes."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the mapping.")
    ] = Path("mapping.toml"),
    replace: Annotated[
        bool, typer.Option("--replace", help="Write over a mapping that is there already.")
    ] = False,
    currency: Annotated[
        str | None, typer.Option(metavar="CODE", help="The currency, if the files state none.")
    ] = None,
    *,
    settings: "Settings",
) -> None:
    """Propose how to read your own exports, preview the result, and save it as TOML.

    Check the preview, edit the file if need be, and pass it to reconcile as --mapping.
    """
    from chargebook.cli import previewing

    previewing.map_files(paths, settings, currency, output, replace=replace)
