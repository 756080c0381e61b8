"""The checks on a case's records: those that contradict each other, or leave a line unchecked."""

from collections.abc import Iterator

import polars as pl

from chargebook.book import results as words
from chargebook.book.money import digits_of
from chargebook.book.refusals import Check
from chargebook.guard.checks import Guard
from chargebook.rulebook import schedules
from chargebook.rulebook.by_case import of_case, of_cases_with
from chargebook.rulebook.engine import Judgement
from chargebook.rulebook.exchange import is_converted
from chargebook.rulebook.matching import of_type
from chargebook.rulebook.model import Rulebook
from chargebook.rulebook.readings import Rows, cited, place_cited

_RATE_DIGITS = 10
_ONE_IN = 200
"""A printed rate is rounded, so a conversion may be out by one part in this many."""
_Fault = tuple[pl.DataFrame, pl.Expr]
"""Rows, and the sentence that says what is wrong with each."""
_COMPARE = "Compare these rows with the system that they came from."


def refusals(judged: Judgement, guard: Guard) -> Iterator[pl.DataFrame]:
    rulebook, rows, lines = judged.rulebook, judged.outcome.read, judged.outcome.lines
    rule = pl.lit(rulebook.rules["match"])

    def refused(check: Check, *faults: _Fault, test: str = _COMPARE) -> Iterator[pl.DataFrame]:
        for found, reason in faults:
            named = [each for each in ("id", "posting", "earned_by") if each in found]
            subject = pl.coalesce(*named, pl.lit(None, pl.String))
            if found.height:
                yield guard.refuse(check, found.with_columns(subject=subject), reason, test)

    reversals = _reversals(rows.postings, rulebook)
    is_uncited = pl.col("target").is_null()
    wrong = reversals.drop_nulls("fault"), pl.format("{} {} ({}).", "id", "fault", rule)
    yield from refused(Check.PROVENANCE, (wrong[0].filter(is_uncited), wrong[1]))
    yield from refused(
        Check.MAGNITUDE,
        (wrong[0].filter(~is_uncited), wrong[1]),
        (
            rows.postings.filter(pl.col("side") != of_type(rulebook, "side")),
            pl.format("{} is a {} on the wrong side, {} ({}).", "id", "type", "side", rule),
        ),
        _misconverted(judged.written, rulebook),
    )
    test = "Supply the ledger, the price or the rate that would check this line."
    yield from refused(Check.PROVENANCE, *_doubtful_lines(lines, rows.cases, rulebook), test=test)
    rulings = _rulings(judged)
    eventless = pl.format("{} rules on {}, which is no event on the case by then.", "id", "event")
    yield from refused(Check.PROVENANCE, (rulings.filter(pl.col("cause_on").is_null()), eventless))
    ordered = [
        rulings.select("case_no", "cause_on", subject="id", cause="event", effect_on="date"),
        reversals.select(
            "case_no", cause_on="date_cited", subject="id", cause="target", effect_on="date"
        ),
    ]
    test = "Check both dates at their source; the two rows may be the other way round."
    yield guard.temporal_ordering(pl.concat(ordered), test)
    if rulebook.review.odd_histories:
        yield from refused(Check.MAGNITUDE, *_odd_histories(rows, lines, rulebook))
    if rulebook.flows:
        yield from refused(Check.PROVENANCE, *_out_of_flow(rows, rulebook))
    if guard.limits.min_sample:
        counts = rows.cases.join(rows.events.group_by("case_no").len(), on="case_no", how="left")
        counts = counts.select(
            "case_no", subject=pl.lit("events"), count=pl.col("len").fill_null(0)
        )
        yield guard.sample_floor(counts, "Supply the rest of its lifecycle.")


def _rulings(judged: Judgement) -> pl.DataFrame:
    """Each decision with the day of its event, which may be after the as-at date."""
    decisions, events = judged.outcome.read.decisions, judged.book.events
    days, missed = decisions["event_on"], decisions["event_on"].is_null().arg_true()
    if len(missed):
        later = events["date"].gather(place_cited(decisions[missed], "event", events))
        days = days.clone().scatter(missed, later)
    return decisions.with_columns(cause_on=days)


def _misconverted(rows: Rows, rulebook: Rulebook) -> _Fault:
    """A stated rate that links the two amounts in neither direction."""
    is_checked = is_converted(rows) & pl.col("rate").is_not_null()
    postings = rows.postings.filter(
        is_checked if rulebook.matching.other_currency == "original" else False
    )
    written = pl.col("rate").str.replace(",", ".", literal=True)
    rate = written.cast(pl.Decimal(18, _RATE_DIGITS), strict=False).to_physical()
    ten = pl.lit(10, pl.Int128)

    def links(start: str, end: str) -> pl.Expr:
        unit = ten.pow(digits_of(pl.col(f"{start}currency")) + _RATE_DIGITS)
        product = (
            pl.col(f"{start}amount_minor").abs()
            * rate
            * ten.pow(digits_of(pl.col(f"{end}currency")))
        )
        target = pl.col(f"{end}amount_minor").abs() * unit
        return (product - target).abs() <= unit + target // _ONE_IN

    reason = pl.format("{} does not convert at its stated rate, {}.", "id", "rate")
    agrees = (links("original_", "") | links("", "original_")).fill_null(False)
    return postings.filter(~agrees), reason


def _odd_histories(rows: Rows, lines: pl.DataFrame, rulebook: Rulebook) -> Iterator[_Fault]:
    moves = lines.filter(pl.col("earned_by").is_not_null(), ~of_type(rulebook, "fee"))
    is_credit = of_type(rulebook, "side") == "CR"
    unreturned = (
        moves.group_by("case_no").agg(is_short=2 * is_credit.sum() < pl.len()).filter("is_short")
    )
    stage = pl.col("stage").cast(pl.Enum(list(rulebook.stages)))
    steps = pl.concat(
        [rows.events.filter("stands"), rows.decisions.filter("counts")], how="diagonal"
    )
    last = steps.sort(stage, "date", maintain_order=True).unique("case_no", keep="last")
    yield (
        last.filter(pl.col("for").eq_missing(pl.lit(rulebook.winner, pl.String))).join(
            unreturned, on="case_no", how="semi"
        ),
        pl.format(
            "{} is the last ruling and favours the merchant, and no rule returns the money.", "id"
        ),
    )
    disputed = of_case(rows.cases, moves, "disputed_amount_minor")
    yield (
        moves.filter("at_home", pl.col("expected").abs() > disputed),
        pl.format("{} is for more than was disputed.", "earned_by"),
    )


def _out_of_flow(rows: Rows, rulebook: Rulebook) -> Iterator[_Fault]:
    cases = rows.cases.select("case_no", flow=schedules.flow(rulebook))
    unknown = f"No reason code shows whether it is the {' or the '.join(rulebook.flows)} flow."
    yield cases.filter(pl.col("flow").is_null()), pl.lit(unknown)
    events = rows.events.with_columns(flow=of_case(cases, rows.events, "flow"))
    for stage in rulebook.stages:
        flows = [each.flow for each in rulebook.entitlements if each.stage == stage]
        if flows and None not in flows:
            yield (
                events.filter("stands", pl.col("stage") == stage, ~pl.col("flow").is_in(flows)),
                pl.format("{} is a {}, which the {} flow does not have.", "id", "stage", "flow"),
            )


def _doubtful_lines(
    lines: pl.DataFrame, cases: pl.DataFrame, rulebook: Rulebook
) -> Iterator[_Fault]:
    def beside(found: pl.DataFrame, **columns: str) -> pl.DataFrame:
        return found.with_columns(**{k: of_case(cases, found, v) for k, v in columns.items()})

    flag, is_fee = pl.col("flag"), of_type(rulebook, "fee")
    # A fee may be billed in another currency, where the rulebook or the source says so.
    foreign = lines.filter(~pl.col("at_home"), pl.col("posting").is_not_null(), flag != words.SHOWN)
    foreign = beside(foreign, home="currency", billed_in="fee_currency")
    is_billed = pl.col("currency").is_in([each.currency for each in rulebook.fees]) | pl.col(
        "currency"
    ).eq_missing(pl.col("billed_in"))
    yield (
        foreign.filter(~(is_billed & is_fee.fill_null(True))),
        pl.format("{} is in {}, and its case is in {}.", "posting", "currency", "home"),
    )
    yield (
        beside(lines.filter("is_past_ledger"), until="ledger_until"),
        pl.format(
            "The ledger supplied covers only up to {}, too early to show the {} that {} earned.",
            "until",
            "type",
            "earned_by",
        ),
    )
    yield (
        lines.filter("is_assumed", flag == words.WRONG_AMOUNT),
        pl.format(
            "{} differs from a price that is only assumed; set yours in a rulebook.", "posting"
        ),
    )
    if rulebook.matching.unposted_debits == "review":
        yield (
            lines.filter(flag == words.UNPOSTED, ~is_fee),
            pl.format("No ledger supplied has the {} that {} earned.", "type", "earned_by"),
        )


def _reversals(postings: pl.DataFrame, rulebook: Rulebook) -> pl.DataFrame:
    is_reversal = pl.col("type") == rulebook.postings.reversal
    reversals = postings.filter(is_reversal)
    targets = postings["case_no", "id", "side", "amount_minor", "currency", "date"].filter(
        of_cases_with(postings, reversals) & (postings["type"] != rulebook.postings.reversal)
    )
    targets = targets[place_cited(reversals, "ref", targets)].drop("case_no")
    targets = targets.rename(lambda name: "target" if name == "id" else f"{name}_cited")

    def differs(column: str) -> pl.Expr:
        return pl.col(column) != pl.col(f"{column}_cited")

    fault = (
        pl.when(pl.col("target").is_null())
        .then(pl.lit("is a reversal that cites no posting on the case"))
        .when(~differs("side"))
        .then(pl.format("reverses {} but is on the same side", "target"))
        .when(differs("amount_minor") | differs("currency"))
        .then(pl.format("reverses {} but not for its amount", "target"))
        .when(~pl.struct("case_no", "cited").is_first_distinct())
        .then(pl.format("reverses {} a second time", "target"))
    )
    return reversals.hstack(targets).with_columns(cited("ref")).with_columns(fault=fault)
