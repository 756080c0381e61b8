"""An import's files, read before the store is locked."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path

from chargebook.book.errors import InputError, Problem
from chargebook.desk.intake.batches import File
from chargebook.notes.reader import Progress
from chargebook.pipeline.run import how_to_read
from chargebook.pipeline.settings import Settings
from chargebook.sources import files, register
from chargebook.sources.sorting import sort_files
from chargebook.sources.text import legible


class Parcel:
    def __init__(self, paths: Sequence[Path], settings: Settings, progress: Progress) -> None:
        self.paths, self.settings = paths, settings
        self.mapping, self.rulebook, self.spelling = how_to_read(settings)
        layouts = self.mapping.layouts if self.mapping else ()
        self.found = found = sort_files(paths, (), layouts, progress, settings.not_input)
        self.packs = [pack.source for each in found.packs.values() for pack in each]
        has_errors = any(each.severity == "error" for each in found.problems)
        if has_errors or not (found.tables or found.processors or found.packs):
            none = [Problem(", ".join(map(legible, paths)), None, "no records were found")]
            raise InputError(found.problems + ([] if has_errors else none))
        reports = {e.source for raws in found.processors.values() for e in raws if e.is_json}
        alone = {*self.packs, *reports}
        self.files = [
            File.at(path, in_series=legible(path) not in alone)
            for path in files.files_in(paths)
            if path.resolve() in found.inputs
        ]
        how = repr(asdict(self.spelling)) + (self.mapping.model_dump_json() if self.mapping else "")
        self.reading = hashlib.sha256(how.encode()).hexdigest()[:16]

    def days(self) -> dict[str, date]:
        """For each table with a day in its file's name, the last day of its series here."""
        dated = sorted((each.day, each.source, each.series) for each in self.files if each.day)
        last = {series: day for day, _, series in dated}
        days = {source: last[series] for _, source, series in dated}
        sources = (each.source for raws in self.found.tables.values() for each in raws)
        sheets = {each: each.rpartition(" [")[0] for each in sources}
        return days | {sheet: days[file] for sheet, file in sheets.items() if file in days}

    def sources_of(self, names: dict[str, int]) -> list[str]:
        """A workbook's sheets are sources too. A pack is new again whenever its register is."""
        raws = [
            e
            for each in (*self.found.tables.values(), *self.found.processors.values())
            for e in each
        ]
        sheets = [e.source for e in raws if e.source.rpartition(" [")[0] in names]
        registers = {e.source for e in self.files if e.source.lower().endswith(register.NAME)}
        stale = set(self.packs) if registers - names.keys() else set()
        return [each for each in (*names, *sheets) if each not in stale]
