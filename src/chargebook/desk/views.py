"""Each person's saved views of the queue."""

import json
from typing import Any

from chargebook.book.errors import ChargebookError
from chargebook.desk import typed
from chargebook.desk.access import Desk, Permission
from chargebook.store.log import Kind
from chargebook.store.work import Work

_MOST, _MOST_CHARACTERS = 20, 60
View = dict[str, Any]


def _own(work: Work) -> dict[str, View]:
    events = (each for each in work.events(Kind.VIEW_SET) if each.actor == work.actor)
    last = {each.body["name"]: each.body["view"] for each in events}
    return {str(work.vault.text(k)): json.loads(work.vault.data(v)) for k, v in last.items() if v}


def listed(desk: Desk) -> dict[str, View]:
    with desk.reading() as work:
        return _own(work)


def save(desk: Desk, name: str, view: View | None) -> None:
    """None removes it."""
    name = typed.words(name, "A view's name", _MOST_CHARACTERS)
    with desk.writing(Permission.WORK) as work:
        if view is not None and len({*_own(work), name}) > _MOST:
            raise ChargebookError(f"You have {_MOST} views already; remove one.")
        written = None if view is None else work.vault.seal(json.dumps(view, ensure_ascii=False))
        work.append(Kind.VIEW_SET, {"name": work.vault.seal(name), "view": written})
