"""Who is acting, and what they may do. Accounts are read from the log itself."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from enum import StrEnum

from sqlalchemy import select

from chargebook.book.errors import ChargebookError, NotAllowedError, NotSignedInError
from chargebook.store import log, schema
from chargebook.store.database import Store
from chargebook.store.log import Event, Kind
from chargebook.store.verifying import halting
from chargebook.store.work import Work


class Permission(StrEnum):
    READ = "read"
    IMPORT = "import"
    WORK = "work"
    PROPOSE = "propose"
    EXPORT = "export"
    APPROVE = "approve"
    ADMIN = "admin"


ROLES = {
    "auditor": {Permission.READ},
    "analyst": set(Permission) - {Permission.APPROVE, Permission.ADMIN},
    "approver": set(Permission) - {Permission.ADMIN},
    "admin": set(Permission),
}
_TWO_PEOPLE = (Permission.PROPOSE, Permission.APPROVE)


@dataclass(frozen=True, slots=True)
class Account:
    id: str
    name: str = ""
    """This and the password's hash are references to the vault."""
    password: str = ""
    """Empty for one who signs in through an identity provider."""
    role: str = ""
    is_disabled: bool = False


@dataclass(frozen=True, slots=True)
class Caller:
    """In a store with no accounts, it has no id, name or role."""

    id: str | None
    name: str | None
    role: str | None
    permissions: frozenset[Permission]


def accounts(work: Work) -> dict[str, Account]:
    found: dict[str, Account] = {}
    for event in work.events(Kind.ACCOUNT_SET):
        id_ = event.body["account"]
        changes = {k: v for k, v in event.body.items() if k not in ("account", "contents")}
        found[id_] = replace(found.get(id_, Account(id_)), **changes)
    return found


def names(work: Work) -> dict[str | None, str | None]:
    return {None: None} | {id_: work.vault.text(e.name) for id_, e in accounts(work).items()}


def called(work: Work, name: str) -> Account | None:
    wanted = name.strip().casefold()
    found = (
        e for e in accounts(work).values() if str(work.vault.text(e.name)).casefold() == wanted
    )
    return next(found, None)


def require_called(work: Work, name: str) -> Account:
    if not (account := called(work, name)):
        raise ChargebookError(f"There is no account {name!r}; see `chargebook user list`.")
    return account


def digest_of(token: str) -> str:
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


def issue_of(work: Work, token: str) -> Event | None:
    """The event that issued a token, if the token is still good."""
    table, digest = schema.tokens, digest_of(token)
    event = work.event(
        work.connection.scalar(select(table.c.seq).where(table.c.digest == digest)) or 0
    )
    if event and event.kind == Kind.TOKEN_ISSUED and event.body["digest"] == digest:
        return event if event.body["expires"] > log.now().isoformat() else None
    return None


@dataclass(frozen=True, slots=True)
class Desk:
    """A store, as one person has it."""

    store: Store
    token: str | None = None
    joined: Work | None = None
    """A write in progress, of which every use case is then a part."""
    is_webhook: bool = False
    """A processor, known by its signature. It has no account, and can only import."""

    @contextmanager
    def reading(self, permission: Permission = Permission.READ) -> Iterator[Work]:
        with nullcontext(self.joined) if self.joined else self.store.reading() as work:
            self.require(work, permission)
            yield work

    @contextmanager
    def writing(self, permission: Permission | None) -> Iterator[Work]:
        if self.joined:
            self.require(self.joined, permission)
            yield self.joined
            return
        with halting(self.store), self.store.writing() as work:
            self.require(work, permission)
            yield work

    def require(self, work: Work, permission: Permission | None) -> None:
        """None asks only that somebody is signed in."""
        if self.is_webhook and permission == Permission.IMPORT:
            return
        if not (known := accounts(work)):
            if permission in _TWO_PEOPLE:
                raise NotAllowedError(
                    "This needs a second person, and the store has no accounts. "
                    "Add them with `chargebook user add`."
                )
            return
        issued = issue_of(work, self.token) if self.token else None
        account = known.get(issued.actor or "") if issued else None
        if not (issued and account) or account.is_disabled:
            state = "The token has expired or is not known" if self.token else "Nobody is signed in"
            raise NotSignedInError(f"{state}. Run `chargebook login NAME`.")
        if permission and permission not in ROLES[account.role]:
            raise NotAllowedError(f"The role {account.role} lacks the permission '{permission}'.")
        if permission and permission not in issued.body["scopes"]:
            raise NotAllowedError(f"This token lacks the scope '{permission}'.")
        work.actor = account.id


def caller(desk: Desk) -> Caller | None:
    """None if the store has accounts and nobody is signed in."""
    with desk.store.reading() as work:
        try:
            desk.require(work, None)
        except NotSignedInError:
            return None
        if not (issued := work.actor and issue_of(work, desk.token or "")):
            return Caller(None, None, None, frozenset(Permission).difference(_TWO_PEOPLE))
        account = accounts(work)[str(work.actor)]
        granted = frozenset(ROLES[account.role].intersection(issued.body["scopes"]))
        return Caller(
            account.id,
            work.vault.text(account.name),
            account.role,
            frozenset(map(Permission, granted)),
        )
