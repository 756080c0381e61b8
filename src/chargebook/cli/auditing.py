"""The command that audits a change request. Nothing heavy is imported until it runs."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from chargebook.cli import options

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings


@options.with_settings(*options.CALLS)
def audit(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="The request, as text or Markdown; - for standard input."
        ),
    ],
    format: Annotated[Literal["markdown", "json"], typer.Option(case_sensitive=False)] = "markdown",
    model_dir: options.ModelDir = None,
    cache_dir: options.CacheDir = None,
    llm: Annotated[
        str | None,
        options.setting(
            "llm",
            "openai:MODEL or anthropic:MODEL, to go deeper. The whole request is sent to it.",
            "--llm",
            metavar="MODEL",
        ),
    ] = None,
    *,
    settings: "Settings",
) -> None:
    """Turn a request in prose into a work packet, before anyone builds it.

    Exits 0 when done (findings are results), and 2 on bad usage or input.
    """
    from chargebook.changes.audit import markdown, request, run
    from chargebook.cli import messages

    with messages.progress_bars() as progress:
        packet = run.audit(request.read_request(file), settings, progress)
    typer.echo(
        json.dumps(asdict(packet), indent=1) if format == "json" else markdown.render(packet)
    )
