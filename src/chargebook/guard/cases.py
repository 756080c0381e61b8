"""Releases each case's result, or holds it with its refusals."""

import re
from datetime import date

import polars as pl

from chargebook.book.claims import DESCRIPTION
from chargebook.book.lookup import distinct, places_in
from chargebook.book.refusals import REFUSAL, Check, Decision
from chargebook.book.results import HELD, RESULTS
from chargebook.book.tables import Book
from chargebook.guard import claims as on_claims
from chargebook.guard import gates, records
from chargebook.guard.checks import FIGURE, Guard
from chargebook.guard.limits import GuardSettings
from chargebook.rulebook import engine, sentences
from chargebook.rulebook.by_case import gather, of_cases_with, totals
from chargebook.rulebook.engine import Judgement
from chargebook.rulebook.model import Rulebook

_DEFAULTS, _NOBODY = GuardSettings(), on_claims.Vouched()
_OF_A_LINE = ("posting", "earned_by", "expected", "posted", "gap", "amount", "date")


def reconciled(
    rulebook: Rulebook,
    book: Book,
    claims: pl.DataFrame,
    as_at: date | None = None,
    *,
    timeline: bool = False,
    settings: GuardSettings = _DEFAULTS,
) -> pl.DataFrame:
    """One guarded result for each case."""
    judged = engine.judge(rulebook, book, claims, as_at, timeline=timeline)
    return release(judged, settings).select(*RESULTS, *(["timeline"] if timeline else []))


def release(
    judged: Judgement, settings: GuardSettings, vouched: on_claims.Vouched = _NOBODY
) -> pl.DataFrame:
    guard = Guard.of(Decision.CASE_VERDICT, settings)
    problems = _of_the_input(judged.book, guard)
    found = pl.concat(
        [
            *records.refusals(judged, guard),
            *on_claims.refusals(judged, Guard.of(Decision.NOTE_CLAIM, settings), vouched),
            _sums(judged, guard),
            _unsourced(judged, guard),
        ]
    )
    refusals = pl.concat([problems, found, _stopped(judged, found, guard)]).unique(
        ["case_no", "reason"], keep="first", maintain_order=True
    )
    results = gather(
        judged.results,
        review=refusals.select("case_no", "reason"),
        refusals=refusals.select("case_no", pl.struct(*REFUSAL.to_schema())),
    )
    is_held = pl.col("review").list.len() > 0
    too_strong = refusals.filter(check=Check.LABEL_BINDING.value)["case_no"]
    why = pl.when(pl.col("case_no").is_in(too_strong.implode())).then(
        sentences.hedged(pl.col("why"))
    )
    return results.with_columns(why=why.otherwise("why")).with_columns(
        verdict=pl.when(is_held).then(pl.lit(HELD)).otherwise("candidate"),
        why=pl.when(is_held).then(pl.format("Pending review: {}", "why")).otherwise("why"),
    )


def _of_the_input(book: Book, guard: Guard) -> pl.DataFrame:
    """What the readers of files found: a row that cannot be read, or records that leave a doubt."""
    holding = book.problems.filter(pl.col("severity") != "warning").with_columns(subject="source")
    test = (
        pl.when(pl.col("severity") == "error")
        .then(pl.lit("Compare the row with its source, and supply it again as it should be."))
        .otherwise(pl.lit("Supply the records that it names, or check the case at its source."))
    )
    refused = guard.refuse(Check.PROVENANCE, holding, sentences.problem(), test, pl.col("row"))
    return refused.with_columns(check=holding["check"].fill_null(Check.PROVENANCE.value))


def _sums(judged: Judgement, guard: Guard) -> pl.DataFrame:
    explained = (pl.col("expected") - pl.col("posted")) * pl.col("at_home")
    sums = totals(judged.results, judged.outcome.lines, explained=explained)
    rows = judged.results.select("case_no", "currency", *sums, effect="gap_minor")
    rows = rows.filter(pl.col("effect") != pl.col("explained"))
    residual = sentences.amount(pl.col("effect") - pl.col("explained"))
    return guard.magnitude(
        rows.with_columns(residual=residual, subject=pl.lit("the gap")),
        pl.format("The lines do not sum to the gap, by {}.", "residual"),
        "Add the lines up again from the ledger.",
    )


def _unsourced(judged: Judgement, guard: Guard) -> pl.DataFrame:
    """The sentence that explains a result cites only what the result's other members hold."""

    def texts(member: str, *fields: str) -> pl.Expr:
        values = (pl.element().struct.field(each).cast(pl.String) for each in fields)
        joined = pl.concat_str(values, separator=" ", ignore_nulls=True)
        return pl.col(member).list.eval(joined).list.join(" ")

    payload = (
        texts("lines", *_OF_A_LINE),
        texts("rests_on", "subject", "effective"),
        sentences.amount("unposted_minor"),
    )
    rows = judged.results.filter(of_cases_with(judged.results, _not_plainly_sourced(judged)))
    if rows.is_empty():
        return guard.refuse(Check.PROVENANCE, rows, "", "")
    rows = rows.select(
        "case_no",
        subject=pl.lit("The explanation"),
        sentence="why",
        payload=pl.concat_str(payload, separator=" ", ignore_nulls=True),
    )
    return guard.provenance(rows, judged.rulebook.model_dump_json())


def _not_plainly_sourced(judged: Judgement) -> pl.DataFrame:
    """The figures that are not, to the letter, a rule or a member of the worst line or a note."""
    results, lines, rulebook = judged.results, judged.worst_lines, judged.rulebook
    cited = (
        results["case_no", "why"]
        .filter(pl.col("why") != sentences.clean(rulebook) + ".")
        .select("case_no", figure=pl.col("why").str.extract_all(FIGURE))
        .explode("figure")
        .filter(~pl.col("figure").is_in(list(rulebook.rules.values())))
    )
    notes = results["case_no", "rests_on"].explode("rests_on").unnest("rests_on")
    ids = (pl.col("posting"), pl.col("earned_by"))
    amounts = (pl.col(each).str.strip_prefix("-") for each in ("posted", "expected"))
    members = [
        *(lines.select("case_no", figure=each) for each in (*ids, *amounts)),
        *(
            notes.select("case_no", figure=pl.col(e).cast(pl.String))
            for e in ("subject", "effective")
        ),
    ]
    return cited.filter(places_in(pl.concat(members).drop_nulls(), cited).is_null())


def _stopped(judged: Judgement, refusals: pl.DataFrame, guard: Guard) -> pl.DataFrame:
    results, book = judged.results, judged.book
    reasons = pl.col("disregarded").list.eval(pl.element().struct.field("reason"))
    written = pl.concat(
        [
            results.select("case_no", sentence="why"),
            results.select("case_no", sentence=reasons).explode("sentence"),
            judged.warnings.rename({"reason": "sentence"}),
            book.problems.select("case_no", sentence="message"),
            refusals.select("case_no", sentence="reason"),
        ]
    )
    own = pl.col("sentence").str.replace_all(_vocabulary(judged.rulebook), "X")
    # No gate reads a figure, so sentences that differ only in theirs are first tried as one.
    (shapes,), places = distinct(written["sentence"].str.replace_all("[0-9]+", "0"))
    tried = shapes.to_frame().with_row_index("shape_no").with_columns(own_words=own)
    written = written.filter(places.is_in(gates.hits(tried)["shape_no"].implode()))
    if written.is_empty():
        return refusals.clear()
    suspects = gates.hits(written.with_columns(own_words=own))
    suspects = suspects.select("case_no", "sentence", "own_words").unique(maintain_order=True)
    # An id or a file's name may be made of words, and they are the source's.
    beside = suspects.join(_fields(book, suspects), on="case_no", how="left", maintain_order="left")
    own_words = [_without(*each) for each in beside.select("own_words", "fields").iter_rows()]
    return guard.hard_gate(suspects.with_columns(own_words=pl.Series(own_words, dtype=pl.String)))


def _vocabulary(rulebook: Rulebook) -> str:
    """A pattern for the names that a rulebook gives, which are its author's words.

    One that is as long as a sentence is gated like any other.
    """
    names = {*rulebook.rules.values(), *rulebook.posting_types, *rulebook.flows}
    names |= {*rulebook.stages, *rulebook.decisions.parties, *(e.name for e in rulebook.desks)}
    names |= {each.lower() for each in rulebook.stages} - set(DESCRIPTION["stage"])
    longest_first = sorted((e for e in names if e and len(e.split()) < 4), key=len, reverse=True)
    return rf"\b{{start-half}}(?:{'|'.join(map(pl.escape_regex, longest_first))})\b{{end-half}}"


def _fields(book: Book, suspects: pl.DataFrame) -> pl.DataFrame:
    tables = {
        "id": (book.events, book.decisions, book.postings),
        "source": (book.cases, book.events, book.decisions, book.postings, book.problems),
        "event": (book.decisions,),
        "desk": (book.notes,),
        "merchant": (book.cases,),
    }
    fields = pl.concat(
        t.select("case_no", fields=name) for name, each in tables.items() for t in each
    )
    # A message about a cell opens with the title of its column.
    title = pl.col("message").str.extract(r"^((?:[A-Z]\w+ )+)").str.strip_chars()
    fields = pl.concat([fields, book.problems.select("case_no", fields=title)])
    wanted = fields.join(suspects, on="case_no", how="semi").drop_nulls().unique()
    return wanted.group_by("case_no").agg("fields")


def _without(sentence: str, fields: list[str] | None) -> str:
    for each in sorted(fields or (), key=len, reverse=True):
        sentence = re.sub(rf"(?<!\w){re.escape(each)}(?!\w)", "X", sentence)
    return sentence
