"""Holds the cases whose postings name only a payment, once that no longer shows whose they are."""

import polars as pl

from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.keys import among
from chargebook.desk.intake.past import Past
from chargebook.desk.intake.rows import holds, says
from chargebook.sources.linking import SHARED_PAYMENT
from chargebook.sources.load import OWN
from chargebook.store.vault import Vault

PAYMENT = pl.when(pl.col("origin") == OWN).then(pl.col("payment").str.to_uppercase())
_MOVED = (
    "its payment has changed, and its postings were joined by the old one; "
    "import its ledger with --replace"
)


def shared(
    before: Dossiers, cases: pl.DataFrame, past: Past, by_payment: dict[str, bool]
) -> pl.DataFrame:
    """The cases of a payment that has several, and a posting that names none of them."""
    cases = cases.filter(PAYMENT.is_not_null(), PAYMENT.is_duplicated())
    known = cases.filter(among("key", before.keys))["key"]
    shown = dict(past.last_shown("by_payment", known).rows()) | by_payment
    is_named = among("key", (key for key in cases["key"] if shown.get(key)))
    return cases.filter(is_named.any().over(PAYMENT))


def moved(before: Dossiers, cases: pl.DataFrame, past: Past) -> pl.DataFrame:
    """The cases that now have another payment than the one that gave them a posting."""
    both = cases.join(before["cases"].select("key", was=PAYMENT), on="key")
    changed = both.filter(pl.col("was").is_not_null(), PAYMENT.ne_missing(pl.col("was")))
    named = past.last_shown("by_payment", changed["key"]).filter("by_payment")
    return changed.join(named, on="key", how="semi")


def as_holds(
    problems: pl.DataFrame, sharing: pl.DataFrame, moving: pl.DataFrame, vault: Vault
) -> pl.DataFrame:
    """Those that `problems` lacks."""
    found = []
    for cases, message, table in ((sharing, SHARED_PAYMENT, "cases"), (moving, _MOVED, "postings")):
        is_held = among("key", problems.filter(says(message, vault))["key"])
        found.append(holds(cases.remove(is_held), message, table, vault))
    return pl.concat(found)
