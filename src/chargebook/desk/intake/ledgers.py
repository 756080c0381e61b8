"""Braintree's ledger is a table like the user's own, so only its rows show whose it is."""

from dataclasses import replace

import polars as pl

from chargebook.desk.cases.keys import keys_of
from chargebook.desk.intake import loose
from chargebook.desk.intake.parcel import Parcel
from chargebook.desk.intake.past import Past
from chargebook.desk.intake.processors import overlaid
from chargebook.desk.intake.retained import Retained
from chargebook.sources.layout import RawTable
from chargebook.sources.linking import tokens_in
from chargebook.sources.load import OWN
from chargebook.sources.processors.braintree import DISPUTES

BRAINTREE = "braintree"


def expect(parcel: Parcel, past: Past) -> None:
    """Before a mapping is applied: a ledger alone is Braintree's, if no one else could own it."""
    found, tables = parcel.found, parcel.mapping.tables if parcel.mapping else ()
    kinds = {each.name for raws in found.tables.values() for each in raws}
    is_ledger = kinds - {"notes"} and all(each.holds in ("postings", "notes") for each in tables)
    is_theirs = OWN not in past.sources or (parcel.rulebook and parcel.rulebook.source == BRAINTREE)
    if BRAINTREE in past.sources and is_theirs and is_ledger and not found.has_cases_table:
        found.processors.setdefault(BRAINTREE, [])


def share(parcel: Parcel, past: Past, waiting: list[Retained]) -> list[Retained]:
    """Gives Braintree the ledgers that name its disputes, and returns the rows that still wait.

    It takes a whole file, which shows the days covered. The rows that name none of its disputes
    also stay where they were, since a case of the user's own may have come for them, or may yet.
    """
    found = parcel.found
    is_given, is_alone = BRAINTREE in found.processors, not found.has_cases_table
    has_ledger = any(each.name == "postings" for raws in found.tables.values() for each in raws)
    if not (is_given or (has_ledger and BRAINTREE in past.sources)):
        return waiting
    known = [raw for _, tables, _ in past.files_of(BRAINTREE) for raw, _ in tables]
    known += found.processors.get(BRAINTREE, [])
    disputes = [each.cells for each in known if each.name == DISPUTES.name]
    texts = (cells[each] for cells in disputes for each in ("dispute", "payment") if each in cells)
    ids = pl.concat([keys_of(), *texts]).drop_nulls().str.to_uppercase()
    taken, left = [], []
    for raws in found.tables.values():
        for place, raw in enumerate(raws):
            is_theirs = _naming(raw, ids)
            if raw.name == "postings" and is_alone and (is_given or is_theirs.any()):
                taken.append(raw)
                is_theirs |= _names(raw).list.len() == 0
            elif is_theirs.any():
                taken.append(replace(raw, cells=raw.cells.filter(is_theirs)))
            raws[place] = replace(raw, cells=raw.cells.filter(~is_theirs))
    for raw, spelling in waiting:
        is_theirs = _naming(raw, ids)
        if is_theirs.any() and (new := loose.superseded(raw, [*known, *taken])).cells.height:
            taken.insert(0, new)
            parcel.spelling = overlaid(spelling, parcel.spelling)
        left.append((replace(raw, cells=raw.cells.filter(~is_theirs)), spelling))
    if taken:
        found.processors[BRAINTREE] += [
            replace(each, cells=each.cells.drop("turn", strict=False)) for each in taken
        ]
    return left


def _naming(raw: RawTable, ids: pl.Series) -> pl.Series:
    if raw.name != "postings":
        return pl.repeat(False, raw.cells.height, eager=True)
    return _names(raw).list.eval(pl.element().is_in(ids.implode())).list.any()


def _names(raw: RawTable) -> pl.Series:
    """Each row's case or, failing that, whatever could be its case or its payment."""
    absent = {
        each: pl.lit(None, pl.String) for each in ("payment", "cites") if each not in raw.cells
    }
    case, payment = (pl.col(each).str.to_uppercase() for each in ("case", "payment"))
    others = pl.concat_list(payment, tokens_in(pl.col("cites").fill_null("")))
    names = pl.when(case.is_not_null()).then(pl.concat_list(case)).otherwise(others)
    return raw.cells.with_columns(**absent).select(names.list.drop_nulls()).to_series()
