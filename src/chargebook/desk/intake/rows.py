"""What tells a stored row from the others, and how a case is given a hold."""

import polars as pl

from chargebook.book.tables import conform
from chargebook.desk.cases.dossiers import SCHEMAS
from chargebook.store.vault import Vault

ROW = ["key", "name"]


def among_rows(columns: list[str], rows: pl.DataFrame) -> pl.Expr:
    return pl.struct(columns).is_in(rows.select(columns).to_struct().implode())


def named(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `name`, which tells a row from the others of its case. A note has only its words."""
    if name != "notes":
        return rows.with_columns(name=pl.col("id").str.to_uppercase())
    words = pl.concat_str("desk", "text", "date", separator=" ", ignore_nulls=True)
    rows = rows.with_columns(name=words)
    return rows.with_columns(name=pl.format("{} {}", "name", pl.int_range(pl.len()).over(ROW)))


def says(message: str, vault: Vault) -> pl.Expr:
    """Of problems, whose messages are in the vault."""
    return pl.col("message") == vault.offer([message.encode()], "text")[0]


def holds(cases: pl.DataFrame, message: str, table: str, vault: Vault) -> pl.DataFrame:
    """A problem for each case, which goes when its `table` is given whole."""
    found = cases.select("key", "case", "source", "row").with_columns(
        severity=pl.lit("review"),
        message=pl.lit(vault.offer([message.encode()], "text")[0]),
        table=pl.lit(table),
    )
    return conform(found, SCHEMAS["problems"])
