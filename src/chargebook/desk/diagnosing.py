"""Why breaks rose, from the cases as they are stored. No model is used."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from chargebook.book.errors import ChargebookError
from chargebook.book.tables import ATTRIBUTE, Book
from chargebook.desk.access import Desk
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging
from chargebook.desk.cases.terms import Shelf
from chargebook.diagnosis.cohort import Cohort, Window
from chargebook.diagnosis.members import members
from chargebook.diagnosis.run import ordered
from chargebook.diagnosis.tiers import diagnose
from chargebook.guard.checks import Declared
from chargebook.guard.limits import GuardSettings, Policy
from chargebook.store.vault import Vault


def why(
    desk: Desk,
    window: Window,
    declared: Sequence[Declared],
    guard: GuardSettings,
    policy: Policy,
    action: str | None = None,
) -> dict[str, Any]:
    """It goes by the engine's verdicts, so a break that was written off still counts."""
    window = ordered(*window)
    books, results, rulebooks = [], [], {}
    with desk.reading() as work:
        shelf = Shelf(work)
        for batch, terms in (
            e for cases in stored.every(work) for e in judging.batches(cases, shelf)
        ):
            judged, released = judging.judge(batch, terms, work.vault)
            issuers = _issuers(batch["cases"]["attributes"], work.vault)
            books.append(replace(judged.book, cases=judged.book.cases.with_columns(issuers)))
            results.append(released.select("merchant", "as_at", "verdict", "lines"))
            rulebooks[batch["cases"]["terms"][0]] = terms.rulebook
    if not books:
        raise ChargebookError("The store has no cases yet; import some.")
    cohort = Cohort.of(Book.concat(books), rulebooks, pl.concat(results), window)
    return members(diagnose(cohort, declared, guard), action, policy)


def _issuers(attributes: pl.Series, vault: Vault) -> pl.Series:
    found = {k: json.loads(v.data).get("issuer") for k, v in vault.entries(attributes).items()}
    issuers = attributes.replace_strict(found, default=None, return_dtype=pl.String)
    return issuers.alias(ATTRIBUTE + "issuer")
