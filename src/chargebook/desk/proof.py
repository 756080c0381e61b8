"""Checkpoints of the log, rebuilding from it, and backups."""

from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from chargebook.book.errors import NotAllowedError, OutputError
from chargebook.desk.access import Desk, Permission
from chargebook.store import copying, log, signing, verifying
from chargebook.store.database import Database, Store, url_of
from chargebook.store.log import Event
from chargebook.store.work import Work


def checkpoint_of(events: list[Event], key: Ed25519PrivateKey) -> signing.Signed:
    members = {"log_id": events[0].body["id"], "size": len(events), "head": events[-1].hash}
    return signing.sign(
        signing.CHECKPOINT, members | {"at": log.now().isoformat(timespec="seconds")}, key
    )


def checkpoint(store: Store, key: Path | None) -> signing.Signed:
    """A broken log is not signed."""
    with verifying.halting(store), store.reading() as work:
        return checkpoint_of(verifying.sound_record(work), signing.private_key(key))


def rebuild(desk: Desk) -> int:
    """Needs no account, since nobody can sign in while writes are stopped."""

    def identify(work: Work) -> None:
        with suppress(NotAllowedError):
            desk.require(work, None)

    return verifying.rebuild(desk.store, identify)


def backup(desk: Desk, output: Path) -> int:
    if output.exists():
        raise OutputError(f"{output} exists; choose another name.")
    with (
        verifying.halting(desk.store),
        desk.reading(Permission.ADMIN) as work,
        Database(url_of(output)) as target,
    ):
        return copying.copy(work, target)


def restore(backup: Store, location: str) -> int:
    with backup.reading() as work, Database(url_of(location)) as target:
        return copying.copy(work, target)
