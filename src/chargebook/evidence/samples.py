"""A built bundle in a folder, with all that is needed to try it."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from chargebook.book.errors import ChargebookError
from chargebook.evidence import fetching, shapes
from chargebook.evidence.builder import CARD, ORDER, Builder
from chargebook.evidence.bundle import MOST_BYTES
from chargebook.evidence.primitives import InvalidError, Json, parse
from chargebook.evidence.trust import in_utc
from chargebook.sources import small

_LIST = "v1/witness/checkpoints"


def write(
    folder: Path,
    orders: Sequence[Path],
    limits: Path | None,
    time: str | None,
    witness: str,
    *,
    is_denied: bool,
) -> Mapping[str, object]:
    """Returns a charge that matches. A static server on the folder stands in for the witness."""
    builder = Builder(jwks_uri=None, witness_url=witness.rstrip("/"), page_size=len(orders) + 1)
    if time:
        builder.now = datetime.fromisoformat(in_utc(time)[:19])
    if not datetime(2000, 1, 1) <= builder.now < datetime.max - timedelta(60):
        raise ChargebookError("The time must be from the year 2000 on.")
    if not fetching.WITNESS.allows(witness):
        raise ChargebookError("The witness must be an https URL, or http on loopback.")
    placed = [_read(each, shapes.Order) for each in orders] or [ORDER]
    card = _read(limits, shapes.Card) if limits else CARD
    digest = builder.instruct({"card": card, "max_uses": len(placed)})
    for each in placed:
        builder.act({"instruction_sha256": digest, "order": each}, "deny" if is_denied else "allow")
    builder.checkpoint()
    contents = {"bundle.json": builder.bundle(len(placed) - 1), "pins.json": builder.pins()}
    contents[_LIST] = builder.fetch(f"{builder.witness_url}/{_LIST}", fetching.WITNESS)
    (folder / _LIST).parent.mkdir(parents=True)
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return dict(builder.charge(placed[-1]))


def _read(path: Path, shape: type) -> Json:
    text = small.read_text(path, MOST_BYTES)
    try:
        return shapes.conforming(shape, parse(text.encode(errors="replace")))
    except InvalidError as error:
        raise ChargebookError(f"{path}: {error}.") from error
