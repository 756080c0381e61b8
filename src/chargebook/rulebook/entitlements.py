"""What should have been posted. Credits are positive."""

import polars as pl

from chargebook.rulebook import schedules
from chargebook.rulebook.by_case import of_case, of_cases_with, opening
from chargebook.rulebook.model import Entitlement, Rulebook
from chargebook.rulebook.readings import Rows, cited

_EARNING = ("case_no", "id", "date", "amount_minor", "currency")


def entitlements(read: Rows, rulebook: Rulebook) -> pl.DataFrame:
    """`due` is null where the register is unreadable, and where a fee `is_unpriced`."""
    earned: dict[str, pl.DataFrame] = {}
    for rule in rulebook.entitlements:
        rows = _earning_rows(read, rule)
        if rule.flow:
            flows = read.cases.select("case_no", flow=schedules.flow(rulebook))
            rows = rows.filter(of_case(flows, rows, "flow") == rule.flow)
        for other in (*rule.needs, *rule.unless):
            has_it = of_cases_with(rows, earned[other])
            rows = rows.filter(has_it if other in rule.needs else ~has_it)
        if not rule.repeats:
            rows = rows.filter(_first_of_case(rows["case_no"]))
        valued = _valued(rows, read.cases, rule, rulebook, earned)
        earned[rule.type] = (
            _outstanding(valued, earned, rulebook) if rule.if_outstanding else valued
        )
    return pl.concat(
        _after_a_win(rule, earned, read, rulebook).drop("is_final", "on_win")
        for rule in rulebook.entitlements
    )


def _first_of_case(numbers: pl.Series) -> pl.Series:
    return opening(numbers) if numbers.is_sorted() else numbers.is_first_distinct()


def _earning_rows(read: Rows, rule: Entitlement) -> pl.DataFrame:
    at_stage = pl.col("stage") == rule.stage
    events = read.events[[*_EARNING, "action", "stands", "stage"]].filter("stands", at_stage)
    if rule.exempt:
        actions = [each.upper() for each in rule.exempt]
        events = events.filter(~pl.col("action").str.to_uppercase().is_in(actions).fill_null(False))
    if rule.decided_for is None:
        return events.select(*_EARNING, is_final=True)
    decisions = read.decisions.filter(at_stage)
    won = decisions.filter("counts", pl.col("for") == rule.decided_for)
    # Days to post run from the day that a decision became final.
    day = pl.max_horizontal("date", "noted_on") if rule.due_at == "final" else pl.col("date")
    won = won.with_columns(date=day).select(*_EARNING, "is_final")
    if rule.due_at == "final":
        return won.filter("is_final")
    won = won.sort(~pl.col("is_final"), maintain_order=True)
    if rule.due_at == "provisional":
        return won
    ruled_on = decisions.filter("counts").select("case_no", cited("event"))
    undecided = events.with_columns(cited("id")).join(
        ruled_on, on=["case_no", "cited"], how="anti", maintain_order="left"
    )
    # A decision that states no amount is for all that was filed, and was due from the filing.
    filed = events.unique("case_no", keep="last").select(
        "case_no", "date", "amount_minor", "currency"
    )
    is_stated = pl.col("amount_minor").is_not_null()
    won = won.join(filed, on="case_no", how="left", maintain_order="left").with_columns(
        *(
            pl.when(is_stated).then(each).otherwise(f"{each}_right")
            for each in ("amount_minor", "currency")
        ),
        date=pl.min_horizontal("date", "date_right"),
    )
    return pl.concat(
        [won.select(*_EARNING, "is_final"), undecided.select(*_EARNING, is_final=False)]
    )


def _valued(
    rows: pl.DataFrame,
    cases: pl.DataFrame,
    rule: Entitlement,
    rulebook: Rulebook,
    earned: dict[str, pl.DataFrame],
) -> pl.DataFrame:
    def of_its_case(column: str) -> pl.Expr:
        return pl.lit(of_case(cases, rows, column))

    home, own = of_its_case("currency"), rule.amount == "own"
    offers = [(of_its_case("disputed_amount_minor" if own else f"{rule.amount}_minor"), home)]
    if rule.otherwise:
        other = earned[rule.otherwise].unique("case_no", keep="last")
        other = other.select("case_no", other=pl.col("due").abs(), other_currency="currency")
        rows = rows.join(other, on="case_no", how="left", maintain_order="left")
        offers.append((pl.col("other"), pl.col("other_currency")))
    if own:
        offers.append((pl.col("amount_minor"), pl.col("currency")))
    on_win, is_assumed = pl.lit(rule.on_win), pl.lit(False)
    if fees := rulebook.prices(rule):
        rows = rows.hstack(schedules.prices(rows, cases, fees))
        offers.append((pl.col("price"), pl.col("price_currency")))
        on_win, is_assumed = pl.coalesce("price_on_win", on_win), pl.col("is_assumed")
    amount, currency = offers[0]
    for offered, its_currency in offers[1:]:
        currency = pl.when(offered.is_null()).then(currency).otherwise(its_currency)
        amount = pl.coalesce(offered, amount)
    if rule.unpriced:
        billed_in = pl.coalesce(of_its_case("fee_currency"), home)
        currency = pl.when(amount.is_null()).then(billed_in).otherwise(currency)
    days = rulebook.matching.days_to_post if rule.days_to_post is None else rule.days_to_post
    return rows.select(
        "case_no",
        "is_final",
        type=pl.lit(rule.type),
        currency=currency,
        due=amount * (1 if rule.side == "CR" else -1),
        is_credit=rule.side == "CR",
        earned_by="id",
        due_on=pl.col("date") + pl.duration(days=days) if days else pl.col("date"),
        is_unpriced=amount.is_null() if rule.unpriced else False,
        is_assumed=is_assumed,
        on_win=on_win,
    )


def _moves(earned: dict[str, pl.DataFrame], rulebook: Rulebook) -> pl.DataFrame:
    """The entitlements so far that move the disputed money."""
    return pl.concat(
        earned[e.type] for e in rulebook.entitlements if not e.fee and e.type in earned
    )


def _outstanding(
    awards: pl.DataFrame, earned: dict[str, pl.DataFrame], rulebook: Rulebook
) -> pl.DataFrame:
    """An award may be for the whole dispute, or for just what a second debit took back."""
    due, credit = pl.col("due"), pl.col("is_credit")
    first = -due.filter(~credit).first()
    so_far = (
        _moves(earned, rulebook)
        .group_by("case_no")
        .agg(taken=first, retaken=-due.filter(~credit).sum() - first, kept=due.sum() + first)
    )
    owed = pl.max_horizontal(
        pl.min_horizontal(due, "retaken"), pl.min_horizontal(due, "taken") - pl.col("kept")
    )
    return (
        awards.join(so_far, on="case_no", maintain_order="left")
        .with_columns(due=pl.when(due.is_not_null()).then(owed))
        .filter(due.fill_null(1) > 0)
        .select(awards.columns)
    )


def _returned(earned: dict[str, pl.DataFrame], rulebook: Rulebook) -> pl.DataFrame:
    """The cases in which a credit answers every debit of the disputed money."""
    credits = pl.col("is_credit").sum()
    return (
        _moves(earned, rulebook)
        .group_by("case_no")
        .agg(pl.col("is_final").all(), is_returned=(credits > 0) & (2 * credits >= pl.len()))
        .filter("is_returned")
    )


def _after_a_win(
    rule: Entitlement, earned: dict[str, pl.DataFrame], read: Rows, rulebook: Rulebook
) -> pl.DataFrame:
    """A fee that is returned on a win is not due. One that may be is due unless it was."""
    rows = earned[rule.type]
    if rulebook.wins(rule) == {"kept"}:
        return rows
    returned = _returned(earned, rulebook)
    postings = read.postings.filter(type=rule.type)

    def among(found: pl.DataFrame) -> pl.Expr:
        return pl.col("case_no").is_in(found["case_no"].implode())

    was_returned = among(postings.filter("reversed")) & ~among(postings.filter(~pl.col("reversed")))
    return rows.filter(
        ~(among(returned.filter("is_final")) & (pl.col("on_win") == "returned")),
        ~(among(returned) & was_returned & (pl.col("on_win") != "kept")),
    )
