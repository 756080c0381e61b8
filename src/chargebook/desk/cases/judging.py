"""Reconciles dossiers from the claims that they hold, with no model."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from chargebook.book.results import AWAITED, RECONCILED
from chargebook.book.tables import Book
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import stakes
from chargebook.desk.cases.dossiers import CONFIRMED, REVIEWED, UNSECONDED, Dossiers
from chargebook.desk.cases.terms import Shelf, Terms
from chargebook.guard.cases import release
from chargebook.guard.claims import Vouched
from chargebook.notes.privacy import with_quotes
from chargebook.rulebook import engine
from chargebook.rulebook.engine import Judgement
from chargebook.store.vault import Vault

_BATCH_CASES = 100_000


def batches(dossiers: Dossiers, shelf: Shelf) -> Iterator[tuple[Dossiers, Terms]]:
    for (hash_,), cases in dossiers["cases"].group_by("terms", maintain_order=True):
        for part in cases.iter_slices(_BATCH_CASES):
            yield dossiers.only(part["key"]), shelf[str(hash_)]


def judge(
    batch: Dossiers, terms: Terms, vault: Vault, *, timeline: bool = False
) -> tuple[Judgement, pl.DataFrame]:
    """The engine's working, and the guarded results in the order of the batch."""
    book, notes = stored.as_book(batch, vault), stored.numbered(batch, "notes")
    claims = with_quotes(stored.claims_in(notes), book.notes)
    judged = engine.judge(terms.rulebook, book, claims, timeline=timeline)
    if (lone := notes.filter(read_by=UNSECONDED)["key"]).len():
        judged = replace(judged, book=_with_holds(judged, batch, batch.only(lone), vault))
    vouched = Vouched(
        notes.filter(pl.col("read_by").is_in(REVIEWED))["row_no"].to_list(),
        notes.filter(read_by=CONFIRMED)["row_no"].to_list(),
    )
    return judged, release(judged, terms.guard, vouched)


def _with_holds(judged: Judgement, batch: Dossiers, lone: Dossiers, vault: Vault) -> Book:
    """Only the cases that one person has corrected are judged a second time."""
    book, notes = stored.as_book(lone, vault), stored.numbered(lone, "notes")
    claims = with_quotes(stored.claims_in(notes, uncorrected=True), book.notes)
    numbers = batch.keys.is_in(lone.keys.implode()).arg_true()
    held = stakes.holds(judged, engine.judge(judged.rulebook, book, claims), numbers)
    return replace(judged.book, problems=pl.concat([judged.book.problems, held], how="diagonal"))


def loose(ids: pl.Expr) -> pl.Expr:
    """An id as it might be mistyped."""
    return ids.str.to_uppercase().str.replace_all(r"[\W_]", "")


def outcomes(batch: Dossiers, judged: Judgement, results: pl.DataFrame) -> pl.DataFrame:
    """What the projections keep of each result."""
    why = pl.when(pl.col("verdict") != RECONCILED).then("why")
    checks = pl.concat_str(pl.element().struct.field("decision_type", "check"), separator=":")
    refused = pl.col("refusals").list.eval(checks).list.unique().list.sort().list.join(" ")
    figures = results.select(
        "verdict",
        "gap_minor",
        pl.col("respond_by").cast(pl.String),
        why=why,
        owed_minor="credit_owed_minor",
        net_minor="posted_net_minor",
        refused=refused.replace("", None),
    )
    found = (
        batch["cases"]
        .select(
            *("key", "merchant", "currency", "origin"),
            pl.col("as_at").cast(pl.String),
            pl.col("is_pinned").cast(pl.Int8),
            pl.col("payment").str.to_uppercase(),
            name="case",
            reason="reason_code",
            loose=loose(pl.col("case")),
        )
        .hstack(figures)
        .with_row_index("case_no")
    )
    notes = judged.book.notes.group_by("case_no").agg(notes=pl.len())
    for more in (_exposure(judged), _wakes_on(judged), _is_won(judged), notes):
        found = found.join(more, on="case_no", how="left", maintain_order="left")
    return found.drop("case_no")


def _exposure(judged: Judgement) -> pl.DataFrame:
    """Gross: a duplicate debit and a credit posted twice do not cancel out."""
    gap = pl.col("gap")
    sums = (
        judged.outcome.lines.filter(gap != 0)
        .group_by("case_no", "currency")
        .agg(credits=gap.clip(lower_bound=0).sum(), debits=-gap.clip(upper_bound=0).sum())
        .sort("currency")
        .select("case_no", text=pl.struct("currency", "credits", "debits").struct.json_encode())
    )
    joined = sums.group_by("case_no").agg(pl.col("text").str.join(","))
    return joined.select("case_no", exposure="[" + pl.col("text") + "]")


def _is_won(judged: Judgement) -> pl.DataFrame:
    """Only for the cases whose last step is a decision that counts."""
    read, winner = judged.outcome.read, judged.rulebook.winner
    events = read.events.filter("stands").group_by("case_no").agg(moved_on=pl.col("date").max())
    return (
        read.decisions.filter("counts")
        .sort("date", "row_no")
        .unique("case_no", keep="last")
        .join(events, on="case_no", how="left")
        .remove(pl.col("moved_on") > pl.col("date"))
        .select("case_no", is_won=pl.col("for").eq_missing(winner).cast(pl.Int8))
    )


def _wakes_on(judged: Judgement) -> pl.DataFrame:
    """The first day on which time alone could change the result."""
    book = judged.book
    dated = [e.select("case_no", "date") for e in (book.events, book.decisions, book.postings)]
    dated += [book.notes.select("case_no", "date"), judged.claims.select("case_no", date="day")]
    later = pl.concat(dated).join(book.cases.select("case_no", "as_at"), on="case_no")
    later = later.filter(pl.col("date") > pl.col("as_at")).drop("as_at")
    awaited = judged.outcome.lines.filter(flag=AWAITED).select("case_no", "date")
    first = pl.col("date").min().cast(pl.String)
    return pl.concat([later, awaited]).group_by("case_no").agg(wakes_on=first)
