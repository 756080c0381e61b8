"""What is live in a store that requires a judgment, and the refusal of anything else."""

from collections.abc import Iterable

from chargebook.book.errors import NotAllowedError
from chargebook.desk.access import Desk, Permission
from chargebook.desk.cases import dossiers as stored
from chargebook.desk.cases.terms import Shelf, Terms
from chargebook.desk.intake.past import Past, standing_imports
from chargebook.guard.limits import GuardSettings
from chargebook.rulebook.library import STANDARD
from chargebook.rulebook.model import Rulebook, load_rulebook
from chargebook.sources.load import OWN
from chargebook.store.log import Event, Kind
from chargebook.store.work import Work

_ADVICE = "This store requires an approved judgment for that; see `chargebook change new`."


def nameless(rulebook: Rulebook) -> dict[str, object]:
    return rulebook.model_dump(exclude={"name", "title", "about"})


def is_same(one: Rulebook, other: Rulebook) -> bool:
    return nameless(one) == nameless(other)


def is_alike(one: Terms, other: Terms) -> bool:
    return is_same(one.rulebook, other.rulebook) and one.guard == other.guard


def in_use(work: Work) -> set[tuple[str, str]]:
    """Each source, with the terms that it goes by or that a case of its has."""
    found = {(name, each["terms"]) for name, each in Past(work).sources.items()}
    return found.union(
        *(e["cases"].select("origin", "terms").unique().rows() for e in stored.every(work))
    )


def built_in(source: str) -> Terms:
    return Terms(load_rulebook(STANDARD if source == OWN else source), GuardSettings())


def standing_changes(work: Work) -> list[Event]:
    events = work.events(Kind.RULES_CHANGED)
    undone = {each.body.get("rolls_back") for each in events}
    return [each for each in events if each.seq not in undone and not each.body.get("rolls_back")]


def last_change(work: Work) -> int | None:
    return max((each.seq for each in work.events(Kind.RULES_CHANGED)), default=None)


def enforcement(work: Work) -> Event | None:
    events = work.events(Kind.ENFORCEMENT_SET)
    return events[-1] if events and events[-1].body["is_on"] else None


def enforce(desk: Desk, *, is_on: bool) -> None:
    """What is in use now is live, and from then on only a judgment makes anything else so."""
    with desk.writing(Permission.ADMIN) as work:
        work.append(Kind.ENFORCEMENT_SET, {"is_on": is_on, "terms": sorted(in_use(work))})


def reader(work: Work) -> str | None:
    """The last that was adopted or that read a note, as `Reading.identity` names it."""
    named = [
        e
        for e in (*standing_imports(work), *work.events(Kind.RULES_CHANGED))
        if e.body.get("reader_is")
    ]
    return str(max(named, key=lambda each: each.seq).body["reader_is"]) if named else None


def require_live(
    work: Work, shelf: Shelf, moved: Iterable[tuple[str, str | None, str]], reading: str | None
) -> None:
    """`moved` has cases' source, and the terms that they had and would have.

    A source that is new to the store starts on its built-in rulebook, as changes have left it.
    """
    if not (since := enforcement(work)):
        return
    live, sources = [tuple(each) for each in since.body["terms"]], Past(work).sources
    changes = work.events(Kind.RULES_CHANGED)
    for each in (each for each in changes if each.seq > since.seq):
        live = [(source, each.body["terms"].get(terms, terms)) for source, terms in live]
    live += [(source, each["terms"]) for source, each in sources.items()]
    for source, old, new in moved:
        allowed = [shelf[old]] if old else [shelf[e] for name, e in live if name == source]
        if not allowed:
            allowed = [built_in(source)]
            for was, now in (pair for each in changes for pair in each.body["terms"].items()):
                allowed = [shelf[now]] if is_alike(shelf[was], allowed[0]) else allowed
        if not any(is_alike(each, shelf[new]) for each in allowed):
            name = shelf[new].rulebook.name
            raise NotAllowedError(
                f"The rulebook {name}, with these guard settings, is not live. {_ADVICE}"
            )
    if reading and reading != (own := reader(work) or "local"):
        raise NotAllowedError(
            f"The live reader is {own}, and this import's is {reading}. {_ADVICE}"
        )
