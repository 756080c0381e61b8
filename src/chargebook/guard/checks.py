"""The seven checks, as operations on columns, for any type of decision.

Each takes rows with `case_no` and `subject`, and returns a refusal for each row that fails.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from enum import IntEnum

import polars as pl

from chargebook.book.refusals import REFUSAL, VALUES, Check, Decision
from chargebook.guard import gates
from chargebook.guard.limits import GuardSettings, Limits

Text = pl.Expr | str
"""A string is a sentence, not the name of a column."""

FIGURE = r"[\w.:/-]*[0-9](?:[\w.:/,-]*\w)?"


class Label(IntEnum):
    """How sure a conclusion is, and so how strongly it may be worded."""

    POSSIBLE = 0
    LIKELY = 1
    CERTAIN = 2


_HEDGES = {
    Label.POSSIBLE: r"(?i)\b(?:may|might|could|possibl[ey]|unclear|coincides?)\b",
    Label.LIKELY: r"(?i)\b(?:likely|probabl[ey])\b",
}


@dataclass(frozen=True, slots=True)
class Declared:
    """A known change of policy or an outside event."""

    start: date
    end: date
    description: str


@dataclass(frozen=True, slots=True)
class Guard:
    decision: Decision
    limits: Limits
    tier: int | None = None

    @classmethod
    def of(cls, decision: Decision, settings: GuardSettings, tier: int | None = None) -> "Guard":
        return cls(decision, getattr(settings, decision), tier)

    def temporal_ordering(self, rows: pl.DataFrame, test: Text) -> pl.DataFrame:
        """`cause`, on `cause_on`, comes a plausible time before `subject`, on `effect_on`."""
        least, most = self.limits.min_lag_days, self.limits.max_lag_days
        lag = (pl.col("effect_on") - pl.col("cause_on")).dt.total_days()
        order = (
            pl.when(lag < 0)
            .then(pl.lit("before"))
            .when(lag < least)
            .then(pl.lit("too soon after"))
            .otherwise(pl.lit("too long after"))
        )
        reason = pl.format(
            "{} ({}) comes {} {} ({}).", "subject", "effect_on", order, "cause", "cause_on"
        )
        failed = rows.filter(~lag.is_between(least, most))
        found, limit = pl.format("{} days", lag), f"{least} to {most} days"
        return self.refuse(Check.TEMPORAL_ORDERING, failed, reason, test, found, limit)

    def magnitude(self, rows: pl.DataFrame, reason: Text, test: Text) -> pl.DataFrame:
        """What is `explained` comes near enough to the `effect`. `residual` words the rest."""
        short = (pl.col("effect") - pl.col("explained")).abs()
        share = self.limits.min_explained
        failed = rows.filter(short > (0 if share == 1 else (1 - share) * pl.col("effect").abs()))
        found = pl.format("a residual of {}", "residual")
        return self.refuse(Check.MAGNITUDE, failed, reason, test, found, f"{share:.0%} explained")

    def sample_floor(self, rows: pl.DataFrame, test: Text) -> pl.DataFrame:
        """The metric `subject` has a `count` that reaches the minimum."""
        least = self.limits.min_sample
        reason = pl.format(
            f"The count of {{}} is {{}}, and {least} are needed.", "subject", "count"
        )
        failed = rows.filter(pl.col("count") < least)
        return self.refuse(Check.SAMPLE_FLOOR, failed, reason, test, pl.col("count"), str(least))

    def confounder_overlap(
        self, rows: pl.DataFrame, declared: Sequence[Declared], test: Text
    ) -> pl.DataFrame:
        """No declared change shares days with the time from `start` to `end`."""
        changes = pl.DataFrame(
            [(each.start, each.end, each.description) for each in declared],
            {"from": pl.Date, "to": pl.Date, "change": pl.String},
            orient="row",
        )
        days = (pl.min_horizontal("end", "to") - pl.max_horizontal("start", "from")).dt.total_days()
        least = self.limits.min_overlap_days
        failed = rows.join(changes, how="cross").filter(days + 1 >= least)
        reason = pl.format("The declared change {} overlaps {}.", gates.quoted("change"), "subject")
        found, limit = pl.format("{} days", days + 1), f"under {least}"
        return self.refuse(Check.CONFOUNDER_OVERLAP, failed, reason, test, found, limit)

    def hard_gate(self, rows: pl.DataFrame) -> pl.DataFrame:
        """No `sentence` is of a forbidden family. The hit is published as it is."""
        failed = gates.hits(rows)
        reason = pl.format("The gate {} stopped a sentence: {}", "gate", gates.quoted("sentence"))
        test = "Read the sentence, and trace where its wording came from."
        return self.refuse(Check.HARD_GATE, failed, reason, test, pl.col("gate"), "no hit")

    def label_binding(self, rows: pl.DataFrame, reason: Text, test: Text) -> pl.DataFrame:
        """A `sentence` is worded no more strongly than its computed `label`."""
        own = gates.unquoted(pl.col("sentence"))
        worded = pl.coalesce(
            *(pl.when(own.str.contains(each)).then(label.value) for label, each in _HEDGES.items()),
            Label.CERTAIN.value,
        )
        names = {each.value: each.name.lower() for each in Label}
        failed = rows.filter(worded > pl.col("label"))
        found, limit = (
            each.replace_strict(names, return_dtype=pl.String) for each in (worded, pl.col("label"))
        )
        return self.refuse(Check.LABEL_BINDING, failed, reason, test, found, limit)

    def provenance(self, rows: pl.DataFrame, always: str = "") -> pl.DataFrame:
        """Every id, figure and date in a `sentence` is in its `payload`, or in `always`."""

        def figures(text: pl.Expr) -> pl.Expr:
            bare = text.fill_null("").str.to_uppercase().str.replace_all(r"(^|\s)-", " ")
            return bare.str.extract_all(FIGURE)

        known = pl.select(figures(pl.lit(always))).to_series().explode().drop_nulls()
        unsourced = figures(gates.unquoted(pl.col("sentence"))).list.set_difference(
            figures(pl.col("payload"))
        )
        failed = (
            rows.with_columns(figure=unsourced)
            .explode("figure")
            .filter(~pl.col("figure").is_in(known.implode()))
            .sort("case_no", "figure")
        )
        reason = pl.format("{} cites {}, which no source has.", "subject", gates.quoted("figure"))
        test = "Find the record or the computation that it comes from."
        return self.refuse(Check.PROVENANCE, failed, reason, test, pl.col("figure"), "a source")

    def refuse(
        self,
        check: Check,
        rows: pl.DataFrame,
        reason: Text,
        test: Text,
        found: Text | None = None,
        limit: Text | None = None,
    ) -> pl.DataFrame:
        """`case_no` and the members of a refusal, for rows that are known to fail a check."""

        def text(value: Text | None) -> pl.Expr:
            return value.cast(pl.String) if isinstance(value, pl.Expr) else pl.lit(value, pl.String)

        subject = pl.col("subject") if "subject" in rows else None
        values = zip(VALUES, (subject, found, limit), strict=True)
        return rows.with_columns(
            decision_type=text(self.decision.value),
            tier=pl.lit(self.tier, pl.UInt8),
            check=text(check.value),
            gate=text(pl.col("gate") if check is Check.HARD_GATE else None),
            values=pl.struct(text(value).alias(name) for name, value in values),
            reason=text(reason),
            test=text(test),
        ).select("case_no", *REFUSAL.to_schema())
