"""A gate's log (M2.log): each record is signed, and chained to the one before."""

from collections.abc import Mapping
from dataclasses import dataclass

from chargebook.evidence.fetching import origin_of
from chargebook.evidence.primitives import (
    Instant,
    InvalidError,
    Json,
    Key,
    at,
    hash_of,
    require,
    text_at,
    without,
)
from chargebook.evidence.shapes import Record, conforming

_COMMITTED = {
    "mcp_call": {"server": "server", "tool": "tool_name", "args_hash": "args_hash"},
    "tool_call": {"tool": "tool", "args_hash": "args_hash"},
    "shell": {"argv": "argv", "cwd": "cwd"},
    "file_edit": {"path": "path", "content_hash": "content_hash"},
    "file_read": {"path": "path"},
}
"""For each type of event, what its commitment holds, and the event's field that gives it."""
_MOST_SECONDS_BACK = 5


@dataclass(frozen=True, slots=True)
class Log:
    records: list[Record]
    hashes: list[str]

    @property
    def identity(self) -> tuple[str | None, str | None]:
        return identity_of(self.records[0])


def identity_of(value: Json) -> tuple[str | None, str | None]:
    """Of the log that a record, a checkpoint or a receipt is about."""
    return text_at(value, "kid"), text_at(value, "session_id")


def genesis(session_id: str) -> str:
    return hash_of({"v": "evidence.action/1", "session_id": session_id, "marker": "genesis"})


def commitment(event: Json) -> str:
    require((kind := text_at(event, "type") or "") in _COMMITTED, "its event's type is not known")
    fields = {name: event[own] for name, own in _COMMITTED[kind].items() if own in event}
    return hash_of({"class": kind, **fields})


def issuer(kid: str, jwks_uri: str | None) -> str | None:
    return f"urn:chirindo:key:{kid}" if jwks_uri is None else origin_of(jwks_uri)


def sound_log(lines: list[Json], keys: Mapping[str, Key]) -> Log:
    """A checkpoint may end it, and is checked with the others."""
    lines = lines[:-1] if lines and at(lines[-1], "type") == "checkpoint" else lines
    require(lines, "it has no record")
    log, latest = Log([], []), Instant(0, "")
    for number, line in enumerate(lines):
        try:
            require(at(line, "type") != "checkpoint", "a checkpoint may only come last")
            log.records.append(record := conforming(Record, line))
            _require_to_follow(record, log, keys)
            time = Instant.of(record["ts"])
            require(time.plus(_MOST_SECONDS_BACK) >= latest, "its time goes back")
        except InvalidError as error:
            raise InvalidError(f"record {number}: {error}") from error
        latest = max(latest, time)
        log.hashes.append(hash_of(without(record, "sig")))
    return log


def _require_to_follow(record: Record, log: Log, keys: Mapping[str, Key]) -> None:
    first, kid = log.records[0], record["kid"]
    require(record["seq"] == len(log.hashes), "its number is not its place")
    for name in ("session_id", "kid", "jwks_uri"):
        require(record.get(name) == first.get(name), f"its {name} is not the first record's")
    require(record["key_thumbprint"] == kid, "its key_thumbprint is not its kid")
    require(kid in keys, "its key is not in the bundle")
    keys[kid].require_signed(record)
    previous = log.hashes[-1] if log.hashes else genesis(record["session_id"])
    require(record["prev_hash"] == previous, "it does not follow from the one before")
    stated = record["request_commitment"], record["gate"].get("request_commitment")
    require(stated == (commitment(record["event"]),) * 2, "its commitment is not to its event")
    require(record["iss"] == issuer(kid, record.get("jwks_uri")), "its iss is not its key's origin")
