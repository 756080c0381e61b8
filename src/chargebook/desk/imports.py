"""What has been imported, and the rows that still wait for their case."""

from typing import Any

from chargebook.desk import access
from chargebook.desk.access import Desk
from chargebook.desk.cases.terms import Shelf
from chargebook.desk.intake.past import Past, standing_imports
from chargebook.store.log import Kind

_AS_RECORDED = ("reader", "repeats_of", "new_cases", "checked", "row_counts", "control_totals")


def listed(desk: Desk) -> list[dict[str, Any]]:
    with desk.reading() as work:
        names, live = access.names(work), {each.seq for each in standing_imports(work)}
        shelf, found = Shelf(work), []
        for event in work.events(Kind.IMPORTED):
            files = work.contents.frame(event, "files")
            terms = [each["terms"] for each in event.body["sources"].values()]
            found.append(
                {
                    "import": event.seq,
                    "at": event.at,
                    "by": names[event.actor],
                    "undone": event.seq not in live,
                }
                | {
                    "files": files.select(
                        work.vault.opened(files["name"]), sha256="hash"
                    ).to_dicts()
                }
                | {"rulebooks": [f"{shelf[each].rulebook.name} {each[:12]}" for each in terms]}
                | {name: event.body[name] for name in _AS_RECORDED}
                | {"flags": list(map(work.vault.text, event.body["flags"]))}
            )
        return found


def orphans(desk: Desk) -> list[dict[str, Any]]:
    """The rows that still wait for their case."""
    with desk.reading() as work:
        past = Past(work)
        return [
            {"table": raw.name, "source": row["source"], "row": row["row"]}
            | {"case": row["case"] or row.get("payment"), "id": row.get(raw.name[:-1])}
            | {name: row.get(name) for name in ("date", "amount")}
            for raw, _ in (*past.orphans(), *past.processors_orphans({}))
            for row in raw.cells.to_dicts()
        ]
