"""What an erasure must leave as it was: each result, and whatever a later one will rest on."""

from collections.abc import Callable, Collection
from datetime import date

import polars as pl

from chargebook.book.tables import Book
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases import judging
from chargebook.desk.cases.dossiers import Dossiers
from chargebook.desk.cases.keys import keys_of
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.intake import retained
from chargebook.desk.intake.past import Past, standing_imports
from chargebook.sources.cells import Spelling
from chargebook.sources.processors import PROCESSORS
from chargebook.sources.processors.draft import Draft
from chargebook.store.log import Kind
from chargebook.store.work import Work

Facts = set[tuple[object, ...]]
"""Each starts with the id of its case."""


def meaning_in_rulebooks(work: Work) -> Callable[[str], object]:
    """Gives what the store's rulebooks take a text for: a desk, or an action that is exempt."""
    shelf, events = Shelf(work), work.events(Kind.IMPORTED, Kind.PROPOSED, Kind.RULES_CHANGED)
    hashes = {v for e in events for name, v in e.contents.items() if name.startswith("terms ")}
    rulebooks = [shelf[each].rulebook for each in hashes]
    exempt = {e.upper() for each in rulebooks for rule in each.entitlements for e in rule.exempt}
    return lambda text: ([each.desk_called(text) for each in rulebooks], text.upper() in exempt)


def cases_with(work: Work, refs: Collection[str]) -> Dossiers:
    """Those that have one of the texts, or whose rulebook has."""
    return sum((_having(work, each, refs) for each in stored.every(work)), Dossiers({}))


def _having(work: Work, found: Dossiers, refs: Collection[str]) -> Dossiers:
    terms = work.contents.get_all(found["cases"]["terms"].unique())
    wanted = [*refs, *(hash_ for hash_, data in terms if any(e[1:].encode() in data for e in refs))]
    has_one = pl.any_horizontal(pl.col(pl.String).is_in(keys_of(wanted).implode()))
    return found.only(pl.concat(found[name].filter(has_one)["key"] for name in stored.SCHEMAS))


def results(work: Work, dossiers: Dossiers) -> Facts:
    found: Facts = set()
    for batch, terms in judging.batches(dossiers, Shelf(work)):
        outcomes = judging.outcomes(batch, *judging.judge(batch, terms, work.vault))
        found.update(outcomes.select("name", "verdict", "exposure").iter_rows())
    return found


def processors_rows(work: Work) -> Facts:
    """The rows that the processors' files give, from which the next import makes cases afresh."""
    past, shelf = Past(work), Shelf(work)
    found: Facts = set()
    for name in past.sources.keys() & PROCESSORS.keys():
        last = past.sources[name]
        spelling, as_at = Spelling(**last["spelling"]), date.fromisoformat(last["as_at"])
        draft = Draft(shelf[last["terms"]].rulebook, spelling, as_at)
        kept = (each.contents[name] for each in standing_imports(work) if name in each.contents)
        raws = [raw for each in kept for raw, _ in retained.restored(work, each)]
        PROCESSORS[name].translate(raws, draft)
        found |= _rows(draft.loaded().book)
    return found


def _rows(book: Book) -> Facts:
    found: Facts = set()
    for name, columns in stored.SCHEMAS.items():
        rows = getattr(book, name)
        facts = [each for each in columns if each in rows and each not in stored.TEXTS]
        cases = book.cases["case"].gather(rows["case_no"])
        found.update(rows.select(cases.alias("key"), *facts).iter_rows())
    return found
