"""The audit pack: the log and all that it binds as one signed file, and its offline check."""

import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from chargebook.book.errors import ChargebookError, StoreError
from chargebook.desk import access, breaks, proposals, statements
from chargebook.desk.access import Desk
from chargebook.desk.approving import STATEMENT
from chargebook.desk.proof import checkpoint_of
from chargebook.reports import files
from chargebook.reports.data import csv_bytes
from chargebook.store import log, signing, verifying
from chargebook.store.contents import digest
from chargebook.store.log import BrokenError, Event, Kind
from chargebook.store.verifying import Verdict
from chargebook.store.work import Work

_MANIFEST = "chargebook audit pack 1"
_MOST_MANIFEST_BYTES = 2**20


def write(desk: Desk, output: Path, key_file: Path | None) -> int:
    """The vault stays out of it, so an erasure need not reach a pack that has been handed over."""
    with (
        verifying.halting(desk.store),
        desk.reading() as work,
        files.replacing(output) as file,
        zipfile.ZipFile(file, "w") as pack,
    ):
        events, key = verifying.sound_store(work), signing.private_key(key_file)
        members = {
            "log.jsonl": "".join(
                json.dumps(e._asdict()) + "\n" for e in log.rows(work.connection)
            ).encode(),
            "checkpoint.json": json.dumps(checkpoint_of(events, key), indent=1).encode(),
            **_reports(work),
        }
        for name, data in members.items():
            pack.writestr(name, data, zipfile.ZIP_DEFLATED)
        fetch = work.contents.get_all
        for hash_, data in fetch(verifying.bound_hashes(events, fetch)):
            pack.writestr(f"contents/{hash_}", data)
        listed = {
            name: {"sha256": digest(data), "bytes": len(data)} for name, data in members.items()
        }
        pack.writestr(
            "manifest.json", json.dumps(signing.sign(_MANIFEST, {"files": listed}, key), indent=1)
        )
    return len(events)


def _reports(work: Work) -> dict[str, bytes]:
    def table(rows: list[dict[str, Any]], *private: str) -> bytes:
        frame = pl.DataFrame(rows, infer_schema_length=None).drop(private, strict=False)
        return csv_bytes(frame, ("gap_amount", "credit_owed")) if rows else b""

    what = {each.seq: proposals.summary(each.body) for each in work.events(Kind.PROPOSED)}
    people = [
        {"id": e.id, "name": work.vault.text(e.name), "role": e.role, "disabled": e.is_disabled}
        for e in access.accounts(work).values()
    ]
    return {
        "periods.json": json.dumps(
            [e.body["statement"] for e in statements.closed(work)], indent=1
        ).encode(),
        "breaks.csv": table(
            breaks.described(work, breaks.chosen(work, breaks.Filter(status="all"))), "merchant"
        ),
        "proposals.csv": table(
            [e | {"what": what[e["proposal"]]} for e in proposals.described(work)], "reason"
        ),
        "accounts.csv": table(people),
    }


def verify(path: Path, pinned: Ed25519PublicKey, earlier: signing.Signed | None = None) -> Verdict:
    """Needs no store. In order: the signature, the files, the chain, the checkpoints, four eyes."""
    size = 0
    try:
        with zipfile.ZipFile(path) as pack:
            found = _signed_files(pack, pinned)
            rows = [log.Row(**json.loads(each)) for each in found["log.jsonl"].splitlines()]
            size = len(rows)
            fetch = partial(_contents, pack)
            events = verifying.sound_events(rows, fetch)
            bound = (f"contents/{each}" for each in verifying.bound_hashes(events, fetch))
            _require_only(pack, ["manifest.json", *found, *bound])
        for each in (json.loads(found["checkpoint.json"]), *filter(None, [earlier])):
            verifying.require_extends(events, each, pinned)
        _require_four_eyes(events)
    except BrokenError as error:
        return Verdict("broken", size, error.row, str(error))
    except OSError as error:
        raise ChargebookError(f"{path} cannot be read: {error.strerror}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        return Verdict("broken", size, None, f"The pack is damaged: {error}")
    return Verdict("anchored", size, anchored_size=size)


def _member(pack: zipfile.ZipFile, name: str, most: int) -> bytes:
    if name not in pack.NameToInfo:
        raise BrokenError(None, f"The pack lacks {name}.")
    with pack.open(name) as file:
        return file.read(most + 1)


def _signed_files(pack: zipfile.ZipFile, pinned: Ed25519PublicKey) -> dict[str, bytes]:
    manifest = json.loads(_member(pack, "manifest.json", _MOST_MANIFEST_BYTES))
    signing.require_signed(_MANIFEST, manifest if isinstance(manifest, dict) else {}, pinned)
    found = {name: _member(pack, name, each["bytes"]) for name, each in manifest["files"].items()}
    for name, data in found.items():
        if digest(data) != manifest["files"][name]["sha256"]:
            raise BrokenError(None, f"{name} is not the file that was signed.")
    return found


def _require_only(pack: zipfile.ZipFile, names: list[str]) -> None:
    """Each name once, since programs differ on which of two files with one name they open."""
    if extra := Counter(pack.namelist()) - Counter([*names, "contents/"]):
        raise BrokenError(None, f"The pack has a file that was not signed: {min(extra)}")


def _contents(pack: zipfile.ZipFile, hashes: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """They are compressed already, so one that swells far past its size in the pack is not ours."""
    for each in hashes:
        info = pack.NameToInfo.get(f"contents/{each}")
        if (
            not info
            or digest(data := _member(pack, info.filename, 100 * info.compress_size + 2**20))
            != each
        ):
            raise StoreError(f"The content {each} is missing or altered.")
        yield each, data


def _require_four_eyes(events: list[Event]) -> None:
    makers = {each.seq: each.actor for each in events if each.kind == Kind.PROPOSED}
    for event in events:
        is_adoption = (
            event.kind == Kind.RULES_CHANGED and event.actor and "rolls_back" not in event.body
        )
        if is_adoption or event.kind in (Kind.APPROVED, Kind.PERIOD_CLOSED, Kind.PERIOD_REOPENED):
            maker = makers.get(event.body.get("proposal", 0))
            if not (maker and event.actor) or maker == event.actor:
                raise BrokenError(
                    event.seq, f"Row {event.seq} approves what no other person proposed."
                )
        if event.kind == Kind.PERIOD_CLOSED:
            signing.require_signed(STATEMENT, event.body["statement"], None)
