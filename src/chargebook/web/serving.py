"""Listens, and serves until it is stopped."""

import socket

import uvicorn

from chargebook.book.addresses import is_loopback
from chargebook.book.errors import ChargebookError
from chargebook.desk import access
from chargebook.desk.access import Desk
from chargebook.web.app import build
from chargebook.web.site import Site


def listening(site: Site, host: str, port: int) -> socket.socket:
    if access.caller(Desk(site.store)) and (site.options.url or not is_loopback(host)):
        raise ChargebookError(
            "A store with no accounts is served on loopback only. "
            "Add them with `chargebook user add`, or leave out --host and --url."
        )
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise ChargebookError(
            f"Port {port} on {host} cannot be used: {getattr(error, 'strerror', error)}. "
            "Choose another with --port."
        ) from error


def server_of(site: Site) -> uvicorn.Server:
    config = uvicorn.Config(
        build(site),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=30,
    )
    return uvicorn.Server(config)
