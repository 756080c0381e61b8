"""The two servers: the workbench with its API, and the tools for agents."""

import os
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer

from chargebook.cli import options
from chargebook.cli.desk import common
from chargebook.cli.options import setting
from chargebook.cli.printing import say

if TYPE_CHECKING:
    from chargebook.pipeline.settings import Settings
    from chargebook.web.options import Options, Provider

SETTINGS = ("host", "port", "url", "upload_limit", "oidc_issuer", "oidc_client_id", "oidc_claim")


@options.with_settings(
    "rulebook", "mapping", "guard", "reader", *options.SPELLING, *options.READING
)
def serve(
    store: common.AnyStore = None,
    port: Annotated[int, setting("port", "0 takes any.", min=0, max=65535, metavar="N")] = 8484,
    host: Annotated[
        str, setting("host", "The address to listen on.", "--host", metavar="ADDRESS")
    ] = "127.0.0.1",
    url: Annotated[
        str | None, setting("url", "Where people reach it, behind a proxy.", "--url", metavar="URL")
    ] = None,
    upload_limit: Annotated[
        int, setting("upload_limit", "The largest upload.", min=1, metavar="MB")
    ] = 256,
    oidc_issuer: Annotated[
        str | None, setting("oidc_issuer", "For single sign-on.", metavar="URL")
    ] = None,
    oidc_client_id: Annotated[
        str | None, setting("oidc_client_id", "As the provider knows it.", metavar="ID")
    ] = None,
    oidc_claim: Annotated[
        str, setting("oidc_claim", "The claim that is an account's name.", metavar="NAME")
    ] = "email",
    signing_key: common.Key = None,
    layout: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own columns for exported journals.")
    ] = None,
    pins: options.Pins = None,
    history: options.History = None,
    declared: options.Declared = None,
    policy: options.Policy = None,
    *,
    settings: "Settings",
) -> None:
    """Start the workbench and the HTTP API. With no store, it opens on demo data."""
    given = locals()
    from chargebook.cli import running
    from chargebook.web import observing, serving
    from chargebook.web import site as sites

    with (
        sites.running(store or None, _options(given)) as site,
        serving.listening(site, host, port) as listener,
    ):
        if site.is_temporary:
            site.show_demo(running.DEMO)
        name = f"[{host}]" if ":" in host else host
        say(f"chargebook is at {url or f'http://{name}:{listener.getsockname()[1]}'}")
        observing.log_as_json()
        # Uvicorn raises a signal again once it has stopped.
        with suppress(KeyboardInterrupt):
            serving.server_of(site).run([listener])


def _options(given: dict[str, Any]) -> "Options":
    """Secrets come only from the environment, since a command line is public."""
    from chargebook.diagnosis.run import declared_in
    from chargebook.evidence.trust import read_pins
    from chargebook.guard.limits import load_policy
    from chargebook.pipeline.run import how_to_read
    from chargebook.reports.journals import load_layout
    from chargebook.web.options import Options

    settings = given["settings"]
    how_to_read(settings)
    try:
        adyen_keys = list(map(bytes.fromhex, _secrets("CHARGEBOOK_ADYEN_HMAC_KEY")))
    except ValueError:
        raise typer.BadParameter("CHARGEBOOK_ADYEN_HMAC_KEY is not hexadecimal") from None
    stripe_secrets = _secrets("CHARGEBOOK_STRIPE_WEBHOOK_SECRET")
    if (adyen_keys or stripe_secrets) and not given["store"]:
        raise typer.BadParameter("webhooks need --store, or what they bring would be lost")
    return Options(
        settings=settings,
        url=given["url"] and _origin(given["url"]),
        signing_key=given["signing_key"],
        pins=read_pins(given["pins"]),
        history=given["history"],
        declared=declared_in(given["declared"], settings),
        policy=load_policy(given["policy"]),
        layout=load_layout(given["layout"]),
        most_upload_bytes=given["upload_limit"] * 2**20,
        provider=_provider(given["oidc_issuer"], given["oidc_client_id"], given["oidc_claim"]),
        stripe_secrets=stripe_secrets,
        adyen_keys=adyen_keys,
    )


def _secrets(name: str) -> list[str]:
    return os.environ.get(name, "").replace(",", " ").split()


def _origin(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url.lower())
        if parts.scheme in ("http", "https") and parts.hostname and not any(parts[2:]):
            return parts.geturl()
        if url.endswith("/"):
            return _origin(url[:-1])
    raise typer.BadParameter("--url is like https://disputes.example.com, with no path")


def _provider(issuer: str | None, client_id: str | None, claim: str) -> "Provider | None":
    from chargebook.book.addresses import is_loopback
    from chargebook.web.options import Provider

    if not (issuer or client_id):
        return None
    if not (issuer and client_id):
        raise typer.BadParameter("single sign-on needs --oidc-issuer and --oidc-client-id")
    with suppress(ValueError):
        if urlsplit(issuer).scheme == "https" or is_loopback(urlsplit(issuer).hostname):
            secret = os.environ.get("CHARGEBOOK_OIDC_CLIENT_SECRET")
            return Provider(issuer, client_id, secret, claim)
    raise typer.BadParameter("--oidc-issuer must be an https URL")


@options.with_settings(
    "rulebook", "mapping", "guard", "reader", *options.SPELLING, *options.READING
)
def mcp(
    store: common.AnyStore = None,
    root: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER", exists=True, file_okay=False, help="The agent reads only within it."
        ),
    ] = Path(),
    policy: options.Policy = None,
    declared: options.Declared = None,
    *,
    settings: "Settings",
) -> None:
    """Offer tools to an agent over MCP, on standard input and output."""
    from chargebook.desk.access import Desk
    from chargebook.diagnosis.run import declared_in
    from chargebook.guard.limits import load_policy
    from chargebook.mcp.asking import Asking
    from chargebook.mcp.server import build
    from chargebook.store.database import opened

    # It writes no files, and an orderly stop would wait for its next line of input.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        # A person's own sign-in is never lent to an agent.
        token = os.environ.get("CHARGEBOOK_TOKEN")
        desk = Desk(stack.enter_context(opened(store)), token) if store else None
        known = declared_in(declared, settings)
        build(Asking(desk, root.resolve(), settings, load_policy(policy), known)).run()
