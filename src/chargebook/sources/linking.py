"""Joins rows to their cases. A row that has lost its case may leave a wrong RECONCILED behind it,
so the case that it most likely left is held."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from chargebook.book.lookup import Index
from chargebook.book.tables import CASES, conform
from chargebook.notes.privacy import mask_cards
from chargebook.sources.cells import shown
from chargebook.sources.dates import parse_dates
from chargebook.sources.layout import REQUIRED, RawTable

TOKEN = r"\w+(?:[-./]\w+)*"
SHARED_PAYMENT = "its payment has several disputes, and no reference says which one a row is for"


_CITING = {"decisions": "event", "postings": "ref"}
_LOOSE = pl.col("case").str.to_uppercase().str.replace_all(r"[\W_]", "")


@dataclass(slots=True)
class Numbering:
    """Numbers the cases in the order of their first rows. A row names its case by a `link` where
    the source gives one, and else by its id, in any letter case."""

    _index: Index
    count: int
    currencies: pl.Series | None = None
    """Of each case, once the cases are typed."""

    @classmethod
    def of(cls, cases: Iterable[pl.DataFrame]) -> Self:
        found = (e["link"] if "link" in e else e["case"].str.to_uppercase() for e in cases)
        links = pl.concat([pl.Series(dtype=pl.String), *found]).drop_nulls()
        index = Index(links)
        if index.has_repeats:
            index = Index(links := links.unique(maintain_order=True))
        return cls(index, len(links))

    def linked(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds `case_no`, and the case's currency as `home`."""
        links = rows["link" if "link" in rows else "case"]
        # A case's rows usually lie together, and are then looked up once.
        opens = links.ne_missing(links.shift()) | links.is_null()
        links = links.filter(opens) if "link" in rows else links.filter(opens).str.to_uppercase()
        numbers = self._index.find(links).gather(opens.cum_sum() - 1)
        rows = rows.with_columns(case_no=numbers)
        if self.currencies is None:
            return rows
        return rows.with_columns(home=self.currencies.gather(numbers))


class Clues:
    """Where the rows of one table that have lost their cases may belong."""

    def __init__(
        self,
        name: str,
        lost: Sequence[pl.DataFrame],
        cases: Iterable[pl.DataFrame],
        lifecycle: Iterable[pl.DataFrame],
    ) -> None:
        self._name, self._citing = name, _CITING.get(name, "")
        wanted = pl.concat(each.select(loose=_LOOSE) for each in lost).unique()
        alike, self._ids_have_spaces = [], False
        for each in cases:
            self._ids_have_spaces |= each["case"].str.contains(" ").any()
            alike.append(_lookalikes(each).join(wanted, on="loose", how="semi"))
        self._lookalikes = pl.concat(alike).unique("loose", keep="none")
        owners = [pl.DataFrame(schema={"id": pl.String, "case_no": pl.UInt32})]
        if cited := [each.select(id=self._citing) for each in lost if self._citing in each]:
            wanted = pl.concat(cited).unique()
            owners += [e["id", "case_no"].join(wanted, on="id", how="semi") for e in lifecycle]
        self._owners = pl.concat(owners).unique().unique("id", keep="none")

    def placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Adds `is_orphan`, for a sound row whose case is not in the book.

        Any other row is given a `fault`, and the number of the case to hold.
        """
        cites = pl.col(self._citing) if self._citing in rows else pl.lit(None, pl.String)
        rows = (
            rows.with_columns(cited_id=cites, loose=_LOOSE, is_garbled=self._is_garbled(rows))
            .join(self._lookalikes, on="loose", how="left", maintain_order="left")
            .join(
                self._owners.select(cited_id="id", cited="case_no"),
                on="cited_id",
                how="left",
                maintain_order="left",
            )
        )
        # Ids need be unique only within a case, so a posting's `ref` alone proves nothing.
        suspected = pl.coalesce("lookalike", *["cited"] * (self._name == "decisions"))
        holds = (
            pl.when("is_garbled")
            .then(pl.coalesce("lookalike", "cited", "neighbour"))
            .otherwise(suspected)
        )
        out_of_line = "case {} is not in the book, and the row's cells are out of line"
        fault = (
            pl.when(pl.col("case").is_null())
            .then(pl.lit("case is empty"))
            .when("is_garbled")
            .then(pl.format(out_of_line, shown("case")))
            .when(suspected.is_not_null())
            .then(pl.format("case {} is not in the book, and may be a mistyped id", shown("case")))
        )
        return rows.with_columns(
            fault=pl.coalesce("fault", fault), case_no=holds, is_orphan=fault.is_null()
        )

    def _is_garbled(self, rows: pl.DataFrame) -> pl.Expr:
        required = REQUIRED[self._name]
        signs = [pl.col(each).is_null() for each in required if each != "desk"]
        signs.append(pl.col("fault").is_not_null())
        if not self._ids_have_spaces:
            signs.append(pl.col("case").str.contains(" "))
        if "date" in required:
            signs.append(pl.lit(parse_dates(rows["date"])["fault"]).str.starts_with("is not"))
        return pl.any_horizontal(signs).fill_null(False)


def _lookalikes(cases: pl.DataFrame) -> pl.DataFrame:
    """`CB1007` and `1007`, for `CB-1007`."""
    whole = cases.select(loose=_LOOSE, lookalike="case_no")
    digits = pl.col("loose").str.extract(r"^[A-Z]+([0-9]{3,})$")
    return pl.concat([whole, whole.with_columns(digits)])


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
