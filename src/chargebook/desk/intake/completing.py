"""Fills in what delivered rows leave unsaid and the stored rows of their cases show."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from chargebook.book.money import NO_CURRENCY, digits_of
from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.keys import among
from chargebook.rulebook.model import Rulebook
from chargebook.sources.layout import TABLES, RawTable
from chargebook.sources.mapping.lifecycle import cites_no_events, with_events_cited


def decisions_cited(raws: list[RawTable], stored: Dossiers, rulebook: Rulebook) -> list[RawTable]:
    """A mapped decision that names no event may rule on a stored one."""
    if not (places := [each.cells["place"] for each in raws if cites_no_events(each)]):
        return raws
    events = stored["events"].remove(among("id", pl.concat(places) + "-defence"))
    cells = events.select("stage", pl.col("date").cast(pl.String), case="key", event="id")
    earlier = RawTable(TABLES["events"], cells.sort("date", maintain_order=True), True)
    return with_events_cited([earlier, *raws], rulebook)[1:]


def reversals_cited(rows: Dossiers, stored: Dossiers, mapped: pl.Series, type_: str) -> Dossiers:
    """A reversal from a `mapped` source takes the latest earlier posting of its amount."""
    is_reversal = pl.col("type") == type_
    new = rows["postings"].with_row_index("place")
    bare = new.filter(is_reversal, pl.col("ref").is_null(), among("source", mapped))
    if bare.is_empty():
        return rows
    ledgers = pl.concat([stored["postings"], rows["postings"]]).filter(among("key", bare["key"]))
    by_case = ledgers.sort("date", maintain_order=True).rows_by_key("key", named=True)
    refs = new["ref"].clone()
    for reversal in bare.iter_rows(named=True):
        ledger = by_case[reversal["key"]]
        reversal["ref"] = refs[reversal["place"]] = _reversed(reversal, ledger, type_)
        ledger.append(reversal)
    return rows.but(postings=new.with_columns(refs))


def _reversed(reversal: dict[str, Any], ledger: Sequence[dict[str, Any]], type_: str) -> str | None:
    cited = {each["id"]: each["ref"] for each in ledger if each["type"] == type_ and each["ref"]}
    fitting = (
        each["id"]
        for each in reversed(ledger)
        if each["type"] != type_
        and each["id"] not in cited.values()
        and each["date"] <= reversal["date"]
        and each["side"] != reversal["side"]
        and all(each[name] == reversal[name] for name in ("amount_minor", "currency"))
    )
    return cited.get(reversal["id"]) or next(fitting, None)


def in_their_currency(dossiers: Dossiers) -> Dossiers:
    """Rows that were read while their case had no currency take the one that it now has.

    An amount with more decimals than that has stays as it is, and so holds its case.
    """
    homes = dossiers["cases"].select("key", home="currency")
    was, now = (pl.lit(10, pl.Int64).pow(digits_of(pl.col(each))) for each in ("currency", "home"))
    scaled = pl.col("amount_minor").cast(pl.Int128) * now
    fits = (pl.col("currency") == NO_CURRENCY) & (scaled % was == 0).fill_null(True)
    return dossiers.but(
        **{
            name: dossiers[name]
            .join(homes, on="key", how="left", maintain_order="left")
            .with_columns(
                amount_minor=pl.when(fits).then(scaled // was).otherwise("amount_minor"),
                currency=pl.when(fits).then("home").otherwise("currency"),
            )
            for name in ("events", "decisions", "postings")
            if NO_CURRENCY in dossiers[name]["currency"]
        }
    )
