"""Joins rows to their cases. A row that has lost its case may leave a wrong RECONCILED behind it,
so the case that it most likely left is held."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from chargebook.book.tables import CASES, conform
from chargebook.notes.privacy import mask_cards
from chargebook.sources.cells import shown
from chargebook.sources.dates import parse_dates
from chargebook.sources.layout import REQUIRED, RawTable

TOKEN = r"\w+(?:[-./]\w+)*"
SHARED_PAYMENT = "its payment has several disputes, and no reference says which one a row is for"


def numbered(frames: list[pl.DataFrame]) -> list[pl.DataFrame]:
    """The cases tables, with a `case_no` for each distinct `link`."""
    links = pl.concat(frame.select("link") for frame in frames).drop_nulls()
    numbers = links.unique(maintain_order=True).with_row_index("case_no")
    return [frame.join(numbers, on="link", how="left", maintain_order="left") for frame in frames]


def linked(name: str, rows: pl.DataFrame, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Adds `case_no`, the case's currency as `home`, and `is_orphan`.

    An orphan is a sound row whose case is not in the book. Any other row without a case is given a
    `fault`, and the number of the case to hold.
    """
    cases = tables["cases"]
    own = cases.select("link", "case_no", home="currency")
    rows = rows.join(own, on="link", how="left", maintain_order="left")
    if not rows["case_no"].has_nulls():
        return rows.with_columns(is_orphan=False)

    is_lost = pl.col("case_no").is_null()
    neighbour = pl.col("case_no").forward_fill().backward_fill()
    rows = _with_cited(name, rows, tables).with_columns(
        is_garbled=_is_garbled(name, rows, cases), neighbour=neighbour
    )
    rows = _with_lookalike(rows, cases)
    # Ids need be unique only within a case, so a posting's `ref` alone proves nothing.
    suspected = pl.coalesce("lookalike", "cited") if name == "decisions" else pl.col("lookalike")
    holds = (
        pl.when("is_garbled")
        .then(pl.coalesce("lookalike", "cited", "neighbour"))
        .otherwise(suspected)
    )
    fault = (
        pl.when(pl.col("case").is_null())
        .then(pl.lit("case is empty"))
        .when("is_garbled")
        .then(
            pl.format(
                "case {} is not in the book, and the row's cells are out of line", shown("case")
            )
        )
        .when(suspected.is_not_null())
        .then(pl.format("case {} is not in the book, and may be a mistyped id", shown("case")))
    )
    return rows.with_columns(
        fault=pl.coalesce("fault", pl.when(is_lost).then(fault)),
        case_no=pl.coalesce("case_no", holds),
        is_orphan=is_lost & fault.is_null(),
    )


def without_overlap(raws: Sequence[RawTable]) -> list[RawTable]:
    """Drops each row that an earlier file has too. A row repeated within one file is kept."""
    if len(raws) < 2:
        return list(raws)
    cells = pl.concat(
        (raw.cells.with_columns(file=number) for number, raw in enumerate(raws)), how="diagonal"
    )
    content = pl.struct(pl.exclude("source", "row", "file"))
    turn = pl.int_range(pl.len()).over("file", content)
    new = cells.filter(pl.struct(content=content, turn=turn).is_first_distinct())
    return [
        replace(raw, cells=new.filter(file=number).select(raw.cells.columns))
        for number, raw in enumerate(raws)
    ]


def by_payment(
    frames: list[pl.DataFrame], cases: pl.DataFrame
) -> tuple[list[pl.DataFrame], pl.DataFrame]:
    """Gives a posting that names only a payment the case of that payment.

    Where the payment has several, rows of one type are dealt out in turn and all its cases are
    held. Returns the frames, and the cases of the payments so named, with `is_shared`.
    """
    key = mask_cards(conform(cases, CASES)["payment"]).str.to_uppercase()
    owners = cases.select("case_no", "case", "source", "row", key=key)
    choices = owners.drop_nulls("key").group_by("key").agg(owners="case")
    joined = []
    for frame in (_with_ids_cited(each, owners) for each in frames):
        paid = frame["payment"] if "payment" in frame.columns else frame["case"]
        rows = frame.with_columns(key=mask_cards(paid).str.to_uppercase(), paid=paid)
        rows = rows.with_columns(pl.when(pl.col("case").is_null()).then("key").alias("key"))
        turn = pl.int_range(pl.len()).over("key", "type") % pl.col("owners").list.len()
        joined.append(
            rows.join(choices, on="key", how="left", maintain_order="left")
            .with_columns(case=pl.coalesce("case", pl.col("owners").list.get(turn), "paid"))
            .with_columns(link=pl.col("case").str.to_uppercase())
        )
    named = owners.filter(pl.col("key").is_in(pl.concat(each["key"] for each in joined).implode()))
    return (
        [each.drop("key", "paid", "owners") for each in joined],
        named.with_columns(is_shared=pl.col("key").is_duplicated()),
    )


def tokens_in(text: pl.Expr) -> pl.Expr:
    """Every stretch of a text that could be an id, in capitals."""
    patterns = (TOKEN, r"\w+(?:[-.]\w+)*", r"\w+", r"[^\W_]+")
    return pl.concat_list(text.str.to_uppercase().str.extract_all(each) for each in patterns)


def _with_ids_cited(rows: pl.DataFrame, owners: pl.DataFrame) -> pl.DataFrame:
    """Takes a case or a payment from the text in `cites`, which goes no further."""
    if "cites" not in rows.columns or not rows["cites"].count():
        return rows
    tokens = tokens_in(pl.col("cites"))
    cases, payments = (
        tokens.list.eval(pl.element().filter(pl.element().is_in(known.implode()))).list.unique()
        for known in (owners["case"].str.to_uppercase(), owners["key"])
    )
    loose = owners["case"].str.to_uppercase().str.replace_all(r"[\W_]", "")
    is_alike = pl.element().str.replace_all(r"[\W_]", "").is_in(loose.implode())
    mistyped = pl.when(payments.list.len() == 0).then(tokens.list.filter(is_alike).list.min())
    several = pl.when(cases.list.len() > 1).then(pl.lit("the row names several cases"))
    return rows.with_columns(
        case=pl.coalesce("case", cases.list.min(), mistyped),
        payment=pl.coalesce("payment", payments.list.min(), pl.lit("unknown")),
        fault=pl.coalesce("fault", several),
    ).drop("cites")


def _is_garbled(name: str, rows: pl.DataFrame, cases: pl.DataFrame) -> pl.Expr:
    signs = [pl.col(each).is_null() for each in REQUIRED[name] if each != "desk"]
    signs.append(pl.col("fault").is_not_null())
    if not cases["case"].str.contains(" ").any():
        signs.append(pl.col("case").str.contains(" "))
    if "date" in REQUIRED[name]:
        signs.append(pl.lit(parse_dates(rows["date"])["fault"]).str.starts_with("is not"))
    return pl.any_horizontal(signs).fill_null(False)


def _with_cited(name: str, rows: pl.DataFrame, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Adds `cited`: the one case that has the event or decision which the row cites."""
    column = {"decisions": "event", "postings": "ref"}.get(name, "")
    lifecycle = [tables[each] for each in ("events", "decisions", "citable") if each in tables]
    if column not in rows.columns or not lifecycle:
        return rows.with_columns(cited=pl.lit(None, pl.UInt32))
    owners = pl.concat(
        each.select(pl.col("id").alias(column), cited="case_no") for each in lifecycle
    )
    return rows.join(
        owners.unique().unique(column, keep="none"), on=column, how="left", maintain_order="left"
    )


def _with_lookalike(rows: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """Adds `lookalike`: `CB-1007` for a row that says `CB1007` or `1007`."""
    key = pl.col("case").str.to_uppercase().str.replace_all(r"[\W_]", "")
    digits = key.str.extract(r"^[A-Z]+([0-9]{3,})$")
    known = pl.concat(cases.select(loose=each, lookalike="case_no") for each in (key, digits))
    return rows.with_columns(loose=key).join(
        known.unique("loose", keep="none"), on="loose", how="left", maintain_order="left"
    )
