"""Applies a rulebook to a book and its claims. One case and a million run the same plan."""

from dataclasses import dataclass, replace
from datetime import date

import polars as pl

from chargebook.book import results as words
from chargebook.book.money import amount_texts
from chargebook.book.tables import Book
from chargebook.rulebook import deadlines, exchange, schedules, sentences, trials
from chargebook.rulebook.by_case import gather, of_case, spread
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.outcome import Outcome, decide
from chargebook.rulebook.readings import Rows
from chargebook.rulebook.timeline import steps
from chargebook.rulebook.weighing import in_force, weigh

_ASIDES = [words.FLAGS.index(each) for each in (words.TOLERATED, words.AWAITED)]


@dataclass(frozen=True, slots=True)
class Judgement:
    """What the rulebook makes of a book, with its working. Nothing here is released yet."""

    rulebook: Rulebook
    book: Book
    claims: pl.DataFrame
    written: Rows
    """The rows before any posting is restated in its case's currency."""
    outcome: Outcome
    deciding: pl.DataFrame
    doubts: pl.DataFrame
    warnings: pl.DataFrame
    """Those that the engine itself adds."""
    worst_lines: pl.DataFrame
    """The line that gives its verdict to each case with an exception, as it is shown."""
    results: pl.DataFrame
    """All of a result's members but `verdict`, `review` and `refusals`."""


def judge(
    rulebook: Rulebook,
    book: Book,
    claims: pl.DataFrame,
    as_at: date | None = None,
    *,
    timeline: bool = False,
) -> Judgement:
    """`claims` carry their `quote`; `as_at` overrides the cases' own."""
    registered = book.cases["as_at"]
    if as_at:
        book = replace(book, cases=book.cases.with_columns(as_at=as_at))
    written = Rows.happened(book)
    rows = exchange.in_original_currency(written, rulebook)
    weighed = weigh(claims, book.notes, rows, rulebook)
    outcome = decide(rows, in_force(weighed), rulebook)
    deciding = trials.without_each_note(rows, weighed, outcome, rulebook)
    deciding = deciding.with_columns(currency=of_case(book.cases, deciding, "currency"))
    doubts = trials.doubts(rows, weighed, outcome, rulebook)

    warnings = pl.concat(_date_warnings(book, registered))
    problems = book.problems.filter(severity="warning").select(
        "case_no", reason=sentences.problem()
    )
    disregarded = weighed.filter("chosen", pl.col("obstacle").is_not_null())
    lines = _as_shown(outcome.lines, rulebook)
    members = {
        "lines": lines.select("case_no", pl.struct(field.name for field in words.LINE.fields)),
        "asides": outcome.lines.filter(
            pl.col("flag_no").is_in(_ASIDES) | pl.col("is_unpriced")
        ).select("case_no", sentences.aside()),
        "other_gaps": _other_gaps(outcome),
        "rests_on": deciding.select(
            "case_no",
            _statement(
                rulebook,
                confidence=pl.col("belief").clip(upper_bound=1).round(3),
                verdict_without=pl.col("candidate_tried"),
                gap_without=sentences.amount("gap_minor_tried"),
            ),
        ),
        "statements": deciding.select(
            "case_no", pl.format("{} ({})", sentences.statement(), _rule_of_claim(rulebook))
        ),
        "disregarded": disregarded.select(
            "case_no", _statement(rulebook, reason=sentences.obstacle(rulebook))
        ),
        "warnings": pl.concat([problems, warnings]),
    }
    if timeline:
        members["timeline"] = steps(book, outcome, deciding, rulebook)
    cases = gather(book.cases.hstack(outcome.cases.drop("case_no")), **members)
    worst = lines[outcome.worst]
    results = _finish(cases, worst, outcome, doubts, rulebook)
    return Judgement(
        rulebook, book, claims, written, outcome, deciding, doubts, warnings, worst, results
    )


def _finish(
    cases: pl.DataFrame,
    worst: pl.DataFrame,
    outcome: Outcome,
    doubts: pl.DataFrame,
    rulebook: Rulebook,
) -> pl.DataFrame:
    findings = pl.concat(
        worst.filter(flag=flag).select("case_no", finding=sentence)
        for flag, sentence in sentences.findings(rulebook).items()
    )
    certainty = doubts.group_by("case_no").agg(confidence=(1 - pl.col("risk")).product())
    amounts = cases.select(
        gap_amount="gap_minor", credit_owed="credit_owed_minor", posted_net="posted_net_minor"
    )
    return cases.with_columns(
        *amount_texts(amounts, cases["currency"]),
        finding=spread(cases, findings, "finding"),
        confidence=spread(cases, certainty, "confidence").fill_null(1).round(3),
        rulebook=pl.lit(rulebook.name),
        reason=schedules.REASON_CODE.replace_strict(
            rulebook.reasons, default=None, return_dtype=pl.String
        ),
        respond_by=deadlines.respond_by(outcome.read, rulebook),
    ).with_columns(
        why=sentences.why(rulebook),
        days_left=(pl.col("respond_by") - pl.col("as_at")).dt.total_days().cast(pl.Int32),
    )


def _as_shown(lines: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    others = lines["other_amount", "other_currency"]
    if others["other_amount"].count():
        lines = lines.with_columns(amount_texts(others[:, :1], others["other_currency"]))
    return lines.with_columns(
        *amount_texts(lines["amount", "posted", "expected", "gap"], lines["currency"]),
        pl.col("other_amount").cast(pl.String),
        rule=sentences.rule_of_line(rulebook),
    )


def _other_gaps(outcome: Outcome) -> pl.DataFrame:
    return (
        outcome.lines.filter(~pl.col("at_home"), pl.col("flag") != words.SHOWN)
        .group_by("case_no", "currency", maintain_order=True)
        .agg(gap_minor=pl.col("gap").sum())
        .with_columns(gap_amount=sentences.amount("gap_minor"))
        .select("case_no", pl.struct(field.name for field in words.OTHER_GAP.fields))
    )


def _rule_of_claim(rulebook: Rulebook) -> pl.Expr:
    return pl.col("kind").replace_strict(rulebook.rules, return_dtype=pl.String)


def _statement(rulebook: Rulebook, **more: pl.Expr) -> pl.Expr:
    return pl.struct(
        note="quote",
        subject="subject",
        effect="effect",
        effective=pl.when(~pl.col("is_undated")).then("day"),
        desk="desk",
        rule=_rule_of_claim(rulebook),
    ).struct.with_fields(**more)


def _date_warnings(book: Book, registered: pl.Series) -> list[pl.DataFrame]:
    def later(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(rows["date"] > of_case(book.cases, rows, "as_at")).select(
            "case_no", "id"
        )

    # Without an export date, the register's own date or a later lifecycle row shows as much.
    lifecycle = pl.concat([later(book.events), later(book.decisions)])
    as_at, exported_on = pl.col("as_at"), pl.col("exported_on")
    is_stale = (as_at < exported_on).fill_null(
        (as_at < registered) | pl.col("case_no").is_in(lifecycle["case_no"].implode())
    )
    stale = pl.format(
        words.STALE + " {} and have no history, so they may have differed on {}.",
        pl.coalesce(pl.format("on {}", exported_on), pl.lit("later")),
        as_at,
    )
    left_out = pl.concat([lifecycle, later(book.postings)]).group_by("case_no").agg("id")
    return [
        book.cases.filter(is_stale).select("case_no", reason=stale),
        left_out.select(
            "case_no",
            reason=pl.format(words.LEFT_OUT + ": {}.", pl.col("id").list.join(", ")),
        ),
    ]
