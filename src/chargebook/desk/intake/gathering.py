"""Lays what the files hold over the stored cases that it touches."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl
from sqlalchemy import select

from chargebook.book.tables import Book
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases.dossiers import ROWS, Dossiers
from chargebook.desk.cases.keys import among, keys_of
from chargebook.desk.intake import completing, loose, mending, payments
from chargebook.desk.intake.merging import Delivery, merged
from chargebook.desk.intake.past import DELIVERED, Past
from chargebook.desk.intake.rows import says
from chargebook.rulebook.model import Rulebook
from chargebook.sources.assemble import STRANDED, Loaded
from chargebook.sources.cells import Spelling
from chargebook.sources.layout import RawTable
from chargebook.sources.load import OWN
from chargebook.sources.mapping.lifecycle import cites_no_events
from chargebook.store import bulk, schema, standing
from chargebook.store.work import Work


@dataclass(slots=True)
class Gathering:
    work: Work
    past: Past
    rulebook: Rulebook
    """The one for tables."""
    as_at: date | None
    seen: Sequence[str]
    """The sources that were imported before."""
    days: Mapping[str, date]
    """For the sources whose names have one."""
    before: Dossiers = field(default_factory=lambda: Dossiers({}))
    after: Dossiers = field(default_factory=lambda: Dossiers({}))
    known: dict[str, standing.Case] = field(default_factory=dict)
    delivered: set[str] = field(default_factory=set)
    overtaken: set[str] = field(default_factory=set)
    """The cases whose export is taken to be older from its as-at date alone."""
    _dated: dict[str, date] = field(default_factory=dict)
    _by_payment: dict[str, bool] = field(default_factory=dict)
    _relaid: set[str] = field(default_factory=set)
    """The stored cases whose postings are all new."""
    _asked: set[str] = field(default_factory=set)

    def fetch(self, keys: Iterable[str]) -> None:
        wanted = set(keys) - self._asked
        self._asked |= wanted
        found = standing.cases_of(self.work.connection, wanted)
        self.known |= found
        fetched = stored.read(self.work, found.values())
        self.before, self.after = self.before + fetched, self.after + fetched

    def record(self, keys: Iterable[str]) -> pl.DataFrame:
        """As `DELIVERED`, for the delivered cases and these."""
        own = sorted(self.delivered.union(keys))
        shown = ([each.get(key) for key in own] for each in (self._dated, self._by_payment))
        return pl.DataFrame([own, *shown], DELIVERED, orient="col")

    def with_events_cited(self, raws: list[RawTable]) -> list[RawTable]:
        if bare := list(filter(cites_no_events, raws)):
            self.fetch(loose.mentioned(self.work, bare))
        return completing.decisions_cited(raws, self.after, self.rulebook)

    def add_cases(
        self,
        loaded: Loaded,
        raws: Sequence[RawTable],
        origins: dict[str, tuple[str, str]],
        whole_sources: Mapping[str, Sequence[str]],
        *,
        replaces: bool,
    ) -> None:
        """`origins` has the source and the terms for each rulebook's name. `whole_sources` has,
        for each table, the sources whose cases have all their rows of it here."""
        book = loaded.book
        turns = book.cases.select(
            "case_no", turn=pl.int_range(pl.len()).over(pl.col("case").str.to_uppercase())
        )
        # Two folders may each have the case, and the later is laid over the earlier.
        for _, own in sorted(turns.partition_by("turn", as_dict=True).items()):
            part = book if own.height == turns.height else book.only(own["case_no"].to_list())
            origin, terms = (
                part.cases["rulebook"].replace_strict({k: v[n] for k, v in origins.items()})
                for n in range(2)
            )
            rows = self._sealed(part, raws)
            cases = rows["cases"].with_columns(
                origin=origin,
                terms=terms,
                is_pinned=pl.col("as_at").is_not_null(),
                as_at=pl.lit(self.as_at or None, pl.Date)
                .fill_null(pl.col("as_at"))
                .fill_null(date.today()),
            )
            self.fetch(rows.keys)
            is_remade = origin != OWN
            whole = {
                name: rows.keys.filter(
                    part.cases["source"].is_in(list(whole_sources.get(name, ())))
                    | (is_remade & (name != "notes"))
                )
                for name in ROWS[:-1]
            }
            if replaces:
                whole["notes"] = pl.concat([whole["notes"], rows["notes"]["key"]])
            older = self._older(rows["cases"].with_columns(origin=origin), replaces=replaces)
            self._lay(Delivery(rows.but(cases=cases), raws, whole, older, self._refs(self.seen)))
        self._by_payment |= {each.upper(): True for each in loaded.known_by_payment}

    def add_rows(
        self, raws: Sequence[RawTable], spelling: Spelling, *, is_older: bool, replaces: bool
    ) -> list[Loaded]:
        """A processor's case takes only notes, since its other rows are made from its own files."""
        found = []
        citable = loose.cited_by_strays(self.work, raws)
        self.fetch([*loose.mentioned(self.work, raws), *citable["key"]])
        for are_notes in (False, True):
            given = [each for each in raws if (each.name == "notes") == are_notes]
            if not any(each.cells.height for each in given):
                continue
            own = self.with_events_cited(given)
            cases = self.after["cases"].filter(are_notes | (pl.col("origin") == OWN))
            cases = stored.opened(cases, self.work.vault)
            found.append(loose.joined(own, cases, citable, self.rulebook, spelling))
            book = found[-1].book
            numbers = pl.concat(getattr(book, each)["case_no"] for each in ROWS).unique()
            if numbers.is_empty():
                continue
            rows = self._sealed(book.only(numbers.to_list()), own)
            self.delivered.update(rows.keys)
            whole = {each.name: rows[each.name]["key"] for each in given if replaces}
            older, seen = (rows.keys, ()) if is_older else (keys_of(), self.seen)
            self._lay(Delivery(rows.but(cases=pl.DataFrame()), own, whole, older, self._refs(seen)))
            self._advance(rows)
            self._by_payment |= {each.upper(): True for each in found[-1].known_by_payment}
        return found

    def add_mended(self, repeats: Sequence[RawTable], spelling: Spelling) -> None:
        """A file that came before is read again only if it may have a bad row's sound copy."""
        if not (repeats and (keys := loose.mentioned(self.work, repeats, only_held=True))):
            return
        self.fetch(keys)
        bad = self.after["problems"].filter(pl.col("key").is_in(keys), severity="error")
        own = [each for each in repeats if each.name in bad["table"]]
        self.add_rows(own, spelling, is_older=False, replaces=False)

    def check_across_imports(self) -> None:
        """The checks that need all of a case's rows, or all of a payment's cases."""
        problems, vault = self.after["problems"], self.work.vault
        has_events = among("key", self.after["events"]["key"])
        problems = problems.remove(says(STRANDED, vault) & has_events)
        self.after = self.after.but(problems=problems)
        is_delivered = among("key", self.delivered)
        paid = self.after["cases"].filter(is_delivered).select(payments.PAYMENT).to_series()
        paid, table = paid.drop_nulls().unique(), schema.cases
        is_wanted = bulk.one_of(self.work.connection, table.c.payment, paid)
        self.fetch(self.work.connection.scalars(select(table.c.key).where(is_wanted)).all())
        cases, problems = self.after["cases"], self.after["problems"]
        sharing = cases.filter(payments.PAYMENT.is_in(paid.implode()))
        more = payments.as_holds(
            problems,
            payments.shared(self.before, sharing, self.past, self._by_payment),
            payments.moved(self.before, cases.remove(among("key", self._relaid)), self.past),
            vault,
        )
        self.delivered.update(more["key"])
        self.after = self.after.but(problems=pl.concat([problems, more]))

    def _older(self, cases: pl.DataFrame, *, replaces: bool) -> pl.Series:
        """By `exported_on` or else by the register's as-at date, the file's name or `--as-at`.

        A stored case's own as-at date will not do, since later rows move it on.
        """
        named = dict(zip(self._refs(list(self.days)), self.days.values(), strict=True))
        day = pl.col("source").replace_strict(named, default=None, return_dtype=pl.Date)
        cases = cases.with_columns(pl.coalesce("as_at", day, pl.lit(self.as_at, pl.Date)))
        both = cases.join(self.after["cases"], on="key", suffix="_stored")
        is_earlier = pl.col("exported_on") < pl.col("exported_on_stored")
        is_new = (pl.col("origin") == OWN) & ~among("source", self._refs(self.seen))
        is_dated = pl.col("as_at").is_not_null()
        suspects = both.filter(is_new, is_dated, is_earlier.is_null(), not replaces)
        last = self.past.last_shown("as_at", suspects["key"])
        overtaken = suspects.join(last, on="key").filter(pl.col("as_at") < pl.col("as_at_right"))
        self.overtaken.update(overtaken["key"])
        older = pl.concat([both.filter(is_earlier)["key"], overtaken["key"]])
        dated = cases.filter(is_new, ~among("key", older)).select("key", "as_at").drop_nulls()
        self._dated.update(dated.iter_rows())
        return older

    def _lay(self, delivery: Delivery) -> None:
        self.delivered.update(delivery.rows.keys)
        replaced = delivery.whole.get("postings", keys_of())
        replaced = replaced.filter(replaced.is_in(self.before.keys.implode()))
        self._by_payment |= dict.fromkeys(replaced, False)
        self._relaid.update(replaced)
        mapped = self._refs([each.source for each in delivery.raws if "place" in each.cells])
        kept = self.after.but(postings=self.after["postings"].remove(among("key", replaced)))
        rows = completing.reversals_cited(
            delivery.rows, kept, mapped, self.rulebook.postings.reversal
        )
        self.after = merged(
            self.after, replace(delivery, rows=rows), self.rulebook, self.work.vault
        )

    def _refs(self, sources: Sequence[str]) -> pl.Series:
        refs = self.work.vault.offer([each.encode() for each in sources], "text")
        return pl.Series(refs, dtype=pl.String)

    def _advance(self, rows: Dossiers) -> None:
        """A case that its register dates moves on only as far as its new rows do."""
        dated = pl.concat(rows[each].select("key", "date") for each in ROWS[:-1])
        latest = dated.group_by("key").agg(latest=pl.col("date").max())
        days = rows["cases"].select("key", is_given=True).join(latest, on="key", how="left")
        wanted = pl.lit(self.as_at, pl.Date).fill_null(
            pl.when("is_pinned").then("latest").otherwise(date.today())
        )
        cases = self.after["cases"].join(days, on="key", how="left", maintain_order="left")
        moved = pl.max_horizontal("as_at", pl.when("is_given").then(wanted))
        self.after = self.after.but(cases=cases.with_columns(as_at=moved))

    def _sealed(self, book: Book, raws: Sequence[RawTable]) -> Dossiers:
        rows = stored.sealed(book, self.work.vault)
        about = mending.about(book.problems.with_columns(key=rows["problems"]["key"]), raws)
        return rows.but(problems=rows["problems"].with_columns(about))
