"""The events and decisions that a mapped row implies, which go when the row says otherwise.

Their ids are the row's lasting name, alone or with a suffix such as `-outcome`.
"""

import polars as pl

from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.keys import among
from chargebook.desk.intake.rows import holds, says
from chargebook.rulebook.model import Rulebook
from chargebook.sources.mapping.apply import STEP
from chargebook.store.vault import Vault

_LIFECYCLE = ("events", "decisions")
_ID = pl.col("id")
IS_STEP = _ID.str.contains(rf"^{STEP}-[0-9a-f]{{8}}$")
"""Of an event: it is a row of a mapped `disputes` table."""
_IMPLIED_BY = _ID.str.extract(rf"^((?:{STEP}|row)-[0-9a-f]{{8}})-")
_APART = (
    "its rows came in separate imports, and may be steps or restatements; "
    "import them together, or those that stand with --replace"
)


def less_restated(old: Dossiers, new: Dossiers) -> Dossiers:
    """A dispute's row restates the stored rows of its day, and any other row those of its name."""
    given = pl.concat(new[each].select("key", "id") for each in _LIFECYCLE)
    if given.is_empty():
        return old
    same_day = _steps(old).join(_steps(new), on=["key", "date"], how="semi").select("key", "id")

    def is_in(rows: pl.DataFrame, id_: pl.Expr) -> pl.Expr:
        return pl.struct("key", id=id_).is_in(rows.to_struct().implode())

    parents = pl.concat([given, same_day])
    is_restated = is_in(same_day, _ID) | is_in(parents, _IMPLIED_BY)
    return old.but(
        **{
            name: old[name].remove(is_restated & ~is_in(new[name].select("key", "id"), _ID))
            for name in _LIFECYCLE
        }
    )


def with_doubts(
    problems: pl.DataFrame, old: Dossiers, new: Dossiers, rulebook: Rulebook, vault: Vault
) -> pl.DataFrame:
    """A dispute's rows are read in each other's light, which those that come apart cannot be.

    Their case is held unless they tell the same story either way.
    """
    given = _steps(new)
    kept = _steps(old.only(given["key"])).join(given, on=["key", "date"], how="anti")
    is_apart = among("key", kept["key"])
    stories = pl.concat([kept, given.filter(is_apart)]).sort("date", maintain_order=True)
    odd = stories.filter(_is_in_doubt(rulebook).over("key"))["key"]
    amounts = new["cases"].select("key", now="disputed_amount_minor")
    cases = old["cases"].filter(is_apart).join(amounts, on="key", how="left")
    doubted = cases.filter(among("key", odd) | (pl.col("disputed_amount_minor") != pl.col("now")))
    is_settled = says(_APART, vault) & among("key", given["key"]) & ~is_apart
    return pl.concat([problems.remove(is_settled), holds(doubted, _APART, "events", vault)])


def _is_in_doubt(rulebook: Rulebook) -> pl.Expr:
    """An outcome that is overturned or may be an enquiry's, or a step past the first defence."""
    ranks = {stage: rank for rank, stage in enumerate(rulebook.stages)}
    first = ranks[rulebook.entitlements[0].stage]
    defence = min((ranks[e.stage] for e in rulebook.entitlements if e.side == "CR"), default=first)
    rank, outcome = pl.col("stage").replace_strict(ranks, default=len(ranks)), pl.col("outcome")
    return (
        (outcome.shift().is_not_null() & outcome.ne_missing(outcome.shift()))
        | (outcome.is_not_null() & (rank.shift() < first))
        | (rank > defence)
    )


def _steps(dossiers: Dossiers) -> pl.DataFrame:
    steps = dossiers["events"].filter(IS_STEP).select("key", "id", "date", "stage")
    outcome = pl.concat_str("for", "amount_minor", separator=" ", ignore_nulls=True)
    decisions = dossiers["decisions"].filter(among("key", steps["key"]))
    outcomes = decisions.select("key", id=_IMPLIED_BY, outcome=outcome)
    return steps.join(outcomes, on=["key", "id"], how="left", maintain_order="left")
