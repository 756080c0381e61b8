"""The sentences of a result. Each says that records disagree, and which; none assigns blame."""

import polars as pl

from chargebook.book import results as words
from chargebook.book.claims import Effect, Suspicion
from chargebook.book.money import amount_text, digits_of
from chargebook.rulebook.model import Rulebook

# A note's own quotation marks must not seem to end the quotation.
_QUOTE = pl.col("quote").str.replace_all('"', "'")
_EFFECTS = {
    Effect.IN_ERROR.value: "was logged in error",
    Effect.WITHDRAWN.value: "was withdrawn",
    Effect.FINAL.value: "became final",
    Effect.SET_ASIDE.value: "was set aside",
    Effect.REVERSED.value: "was reversed",
    Effect.RESTORED.value: "was restored",
}


def amount(minor: str | pl.Expr) -> pl.Expr:
    """An amount in its row's `currency`."""
    value = pl.col(minor) if isinstance(minor, str) else minor
    return amount_text(value, digits_of(pl.col("currency")))


def _money(minor: str) -> pl.Expr:
    return pl.format("{} {}", amount(pl.col(minor).abs()), "currency")


def _choose(column: str, sentences: dict[str, pl.Expr]) -> pl.Expr:
    return pl.coalesce(pl.when(pl.col(column) == key).then(text) for key, text in sentences.items())


def rule_of_line(rulebook: Rulebook) -> pl.Expr:
    rules = rulebook.rules
    of_flag = (
        {name: rules.get(name, rules["entitlement"]) for name in words.RANKED}
        | dict.fromkeys((words.REVERSED, words.REVERSAL), rules["posting"])
        | dict.fromkeys((words.SUPPORTED, words.TOLERATED, words.SHOWN), rules["match"])
        | dict.fromkeys((words.UNPOSTED, words.AWAITED), rules["entitlement"])
    )
    return pl.lit(pl.Series([of_flag[each] for each in words.FLAGS])).gather(pl.col("flag_no"))


def findings(rulebook: Rulebook) -> dict[str, pl.Expr]:
    """What is wrong with a line that raised each exception, given its members as they are shown."""
    posted, expected = (pl.col(each).str.strip_prefix("-") for each in ("posted", "expected"))
    conditions = {
        rule.type: rule.condition
        + " and, where the fee is returned, no win" * ("returned" in rulebook.wins(rule))
        for rule in rulebook.entitlements
    }
    condition = pl.col("type").replace_strict(conditions, default=None)

    def of_posting(fault: str, *details: pl.Expr | str) -> pl.Expr:
        sentence = f"{{}} ({{}}, {{}} {{}}) {fault} ({{}})"
        return pl.format(sentence, "posting", "type", posted, "currency", *details, "rule")

    def lacking(form: str) -> pl.Expr:
        sentence = f"{{}} earned a {form} ({{}}, {{}} {{}}) that the ledger lacks ({{}})"
        return pl.format(sentence, "earned_by", "type", expected, "currency", "rule")

    unearned = of_posting("has no entitlement, which needs {}", condition)
    return {
        words.DUPLICATE: of_posting("repeats an entitlement that was already taken"),
        words.UNSUPPORTED: unearned,
        words.UNEARNED_FEE: unearned,
        words.WRONG_AMOUNT: of_posting("is not the {} {} that is due", expected, "currency"),
        words.MISSING_CREDIT: lacking("credit"),
        words.MISSING_DEBIT: lacking("debit"),
    }


def aside() -> pl.Expr:
    """What a reader should know of a line that raised no exception, if anything."""
    flag = pl.col("flag")
    return (
        pl.when(flag == words.TOLERATED)
        .then(pl.format("{} is out by {}, within the tolerance", "posting", _money("gap")))
        .when("is_past_ledger")
        .then(pl.format("a {} of {} is later than the ledger", "type", _money("amount")))
        .when(flag == words.AWAITED)
        .then(pl.format("a {} of {} is due by {}", "type", _money("amount"), "date"))
        .otherwise(pl.format("no price is set to check the fee of {}", _money("amount")))
    )


def statement(*, quoting: bool = False) -> pl.Expr:
    """What a claim says: "PST-300484 was reversed on 2026-05-30"."""
    return pl.concat_str(
        pl.coalesce(pl.format('"{}"' if quoting else "{}", "subject"), pl.format("the {}", "kind")),
        pl.col("effect").replace_strict(_EFFECTS, return_dtype=pl.String),
        pl.when(~pl.col("is_undated")).then(pl.format("on {}", "day")),
        separator=" ",
        ignore_nulls=True,
    )


def clean(rulebook: Rulebook) -> str:
    return (
        f"Every posting is supported and no credit is missing ({rulebook.rules[words.RECONCILED]})"
    )


def hedged(why: pl.Expr) -> pl.Expr:
    """An explanation whose notes are in doubt."""
    return why.str.replace_all("(given a note|and one) that ", "${1} that may say that ")


def why(rulebook: Rulebook) -> pl.Expr:
    """For a case with its first `finding` and the statements that it `rests_on`."""
    verdict = (
        pl.when(pl.col("candidate").is_null())
        .then(pl.lit("An amount in the register is unreadable, so the gap is unknown"))
        .otherwise(pl.coalesce("finding", pl.lit(clean(rulebook))))
    )
    return pl.concat_str(
        verdict,
        pl.when(pl.col("statements").list.len() > 0).then(
            pl.format(", given a note that {}", pl.col("statements").list.join(" and one that "))
        ),
        pl.when(pl.col("asides").list.len() > 0, pl.col("finding").is_null()).then(
            pl.format("; {}", pl.col("asides").list.join("; "))
        ),
        pl.when(pl.col("unposted_minor") != 0, pl.col("candidate") != words.MISSING_DEBIT).then(
            pl.format("; debits of {} are due and unposted", _money("unposted_minor"))
        ),
        pl.lit("."),
        ignore_nulls=True,
    )


def obstacle(rulebook: Rulebook) -> pl.Expr:
    return _choose(
        "obstacle",
        {
            "desk": pl.coalesce(
                pl.format("a note from {} has no authority for this", "desk"),
                pl.lit("a note that names no desk has no authority"),
            ),
            "late": pl.lit(f"it took effect after the as-at date ({rulebook.rules['as_at']})"),
            "subject": pl.lit("it names no row that is on the case by the as-at date"),
        },
    )


def doubt(rulebook: Rulebook) -> pl.Expr:
    rule = pl.lit(rulebook.rules["as_at"])
    chance = (pl.col("belief") * 100).round().cast(pl.Int32).clip(1, 99)
    unsure = pl.format(
        "It is unclear whether a note says that {} ({}% likely)", statement(), chance
    )
    cause = _choose(
        "cause",
        {
            "unsure": unsure,
            "unlikely": unsure,
            "subject": pl.format(
                "It is unclear which row a note means; it may say that {}", statement()
            ),
            "day": pl.format(
                "It is unclear which day a note means; it may say that {}", statement()
            ),
            "undated": pl.format(
                "A note says that {}, but no day is known ({})", statement(), rule
            ),
            "conflict": pl.format(
                "Notes conflict on one day; one says that {} ({})", statement(), rule
            ),
            Suspicion.LANGUAGE.value: pl.lit(
                "A note that could change the result is not in the reader's language"
            ),
            Suspicion.NO_ANSWER.value: pl.lit(
                "The language model gave no usable answer for a note that could change the result"
            ),
            Suspicion.DATE_CHECK.value: pl.format(
                words.DATE_CHECK + " finds that a credit is owed if a note means that {} ({})",
                statement(),
                rule,
            ),
        },
    )
    return pl.format('{}: "{}"', cause, _QUOTE)


def large_gap() -> pl.Expr:
    return pl.format('One note alone clears a gap of {}: "{}"', _money("gap_minor_tried"), _QUOTE)


def problem() -> pl.Expr:
    place = pl.concat_str("source", pl.format("row {}", "row"), separator=", ", ignore_nulls=True)
    return pl.format("{}: {}", place, "message")
