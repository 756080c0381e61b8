"""The store's tables. Days are ISO text, and a name or a free text is a reference to the vault."""

from typing import Any

from sqlalchemy import BigInteger, Column, Index, LargeBinary, MetaData, Table, Text, text

FORMAT = 1
FORMAT_TABLE = "store_format"

RECORD = MetaData()
"""What cannot be derived. Only a migration changes these."""
PROJECTIONS = MetaData()
"""What replaying the log gives. An upgrade drops these and replays it."""


def _texts(*names: str) -> list[Column[Any]]:
    return [Column(name, Text) for name in names]


def _numbers(*names: str) -> list[Column[Any]]:
    return [Column(name, BigInteger) for name in names]


def _seq() -> Column[int]:
    return Column("seq", BigInteger, primary_key=True, autoincrement=False)


log = Table(
    "log",
    RECORD,
    _seq(),
    *_texts("at", "kind", "actor", "body", "previous", "hash"),
    Index("log_kind", "kind"),
)
contents = Table(
    "contents", RECORD, Column("hash", Text, primary_key=True), Column("data", LargeBinary)
)
vault = Table(
    "vault",
    RECORD,
    Column("ref", Text, primary_key=True),
    *_texts("kind", "lookup", "salt"),
    Column("data", LargeBinary),
    *_numbers("erased_by"),
    Index("vault_lookup", "lookup"),
)
APPEND_ONLY = (log, contents)

ORDERS = {
    "urgency": ("currency", "owed_rank", "gap_rank", "key"),
    "gap": ("currency", "gap_rank", "key"),
    "age": ("age_rank", "key"),
    "deadline": ("due_rank", "key"),
    "case": ("key",),
}
"""The queue's orders. A rank is never null and always ascends, so a page is an index's range."""


def _index(name: str, *columns: str) -> Index:
    """Of only the cases that have its first column."""
    has = text(f"{columns[0]} IS NOT NULL")
    return Index(f"cases_{name}", *columns, sqlite_where=has, postgresql_where=has)


applied = Table("applied", PROJECTIONS, _seq(), *_texts("hash", "closed_until", "halted"))
cases = Table(
    "cases",
    PROJECTIONS,
    Column("key", Text, primary_key=True),
    *_texts("name", "loose", "payment", "merchant", "currency", "origin", "as_at", "wakes_on"),
    # `exposure` is JSON: for each currency, the gaps for the merchant and against, in minor units.
    *_texts("verdict", "why", "exposure", "page"),
    *_numbers("slot", "gap_minor", "owed_minor", "notes", "is_pinned"),
    # The case's break. `ruling` is the verdict that an override put in place of the engine's.
    *_texts("status", "ruling", "owner", "opened_on", "moved_on"),
    *_numbers("reopened"),
    # `refused` has each check that holds it, as "decision:check". `is_won` is null until decided.
    *_texts("respond_by", "reason", "refused"),
    *_numbers("is_won", "net_minor"),
    # `shown` is the ruling, or else the verdict.
    *_texts("shown", "age_rank", "due_rank"),
    *_numbers("owed_rank", "gap_rank"),
    *(_index(e, e) for e in ("loose", "payment", "wakes_on", "merchant", "respond_by")),
    *(_index(f"by_{name}", "status", *columns) for name, columns in ORDERS.items()),
    *(_index(f"of_{e}", "status", e, *ORDERS["urgency"]) for e in ("owner", "merchant", "shown")),
)
versions = Table(
    "versions",
    PROJECTIONS,
    Column("key", Text, primary_key=True),
    _seq(),
    *_texts("page", "verdict", "currency"),
    *_numbers("slot", "gap_minor"),
)
movements = Table(
    "movements",
    PROJECTIONS,
    *_texts("key", "day", "currency", "measure"),
    *_numbers("seq", "new", "cleared", "written_off"),
)
positions = Table(
    "positions",
    PROJECTIONS,
    *_texts("key", "entry", "account", "currency", "kind", "cause", "day"),
    *_numbers("held_minor", "spendable_minor", "seq"),
    Index("positions_key", "key"),
)
acts = Table("acts", PROJECTIONS, Column("key", Text, primary_key=True), _seq())
proposals = Table(
    "proposals",
    PROJECTIONS,
    _seq(),
    *_texts("kind", "key", "status", "maker", "checker"),
    *_numbers("decided_by", "exported_by"),
    *(Index(f"proposals_{each}", each) for each in ("key", "status")),
)
samples = Table(
    "samples",
    PROJECTIONS,
    Column("key", Text, primary_key=True),
    *_numbers("seq", "is_done", "is_misread", "is_wrong"),
)
files = Table(
    "files",
    PROJECTIONS,
    *_texts("hash", "reading", "series", "day"),
    *_numbers("number", "seq"),
    *(Index(f"files_{each}", each) for each in ("hash", "series")),
)
tokens = Table(
    "tokens",
    PROJECTIONS,
    Column("digest", Text, primary_key=True),
    *_texts("account"),
    *_numbers("seq"),
)
answers = Table("answers", PROJECTIONS, Column("digest", Text, primary_key=True), *_numbers("seq"))
evidence = Table(
    "evidence",
    PROJECTIONS,
    _seq(),
    *_texts("key", "entry", "charge"),
    Index("evidence_entry", "entry"),
)
