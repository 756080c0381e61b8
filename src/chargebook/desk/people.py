"""Accounts, passwords and tokens."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError
from sqlalchemy import select

from chargebook.book.errors import ChargebookError, NotAllowedError, NotSignedInError
from chargebook.desk import access
from chargebook.desk.access import ROLES, Account, Desk, Permission
from chargebook.store import log, schema
from chargebook.store.database import Store
from chargebook.store.log import Kind
from chargebook.store.work import Work

SESSION = timedelta(hours=12)
PASSWORD_LENGTHS = range(12, 1025)
HASHER = PasswordHasher()
_WRONG = "The name or the password is wrong."
_NAME = re.compile(r"\w[\w .@+'-]{0,99}")


def add(desk: Desk, name: str, role: str, password: str | None) -> None:
    """With no password, the account signs in through an identity provider."""
    name, hashed = name.strip(), "" if password is None else _hashed(password)
    if not _NAME.fullmatch(name) or name.lower() in ("me", "nobody"):
        raise ChargebookError(f"{name!r} cannot be a name: use up to 100 letters, digits and . @ -")
    with desk.writing(Permission.ADMIN) as work:
        if access.called(work, name):
            raise ChargebookError(f"There is an account {name!r} already.")
        if not access.accounts(work) and not (role == "admin" and hashed):
            raise ChargebookError(
                "The first account must have the role admin and a password, to add the others."
            )
        body = {"account": secrets.token_hex(6), "name": work.vault.seal(name), "role": _role(role)}
        work.append(
            Kind.ACCOUNT_SET, body | {"password": hashed and work.vault.seal(hashed, "secret")}
        )


def change(
    desk: Desk,
    name: str,
    *,
    role: str | None = None,
    is_disabled: bool | None = None,
    password: str | None = None,
) -> None:
    hashed = None if password is None else _hashed(password)
    with desk.writing(Permission.ADMIN) as work:
        account = access.require_called(work, name)
        changes: dict[str, Any] = {"role": role and _role(role), "is_disabled": is_disabled}
        changes["password"] = hashed and work.vault.seal(hashed, "secret")
        set_account(work, account, **{k: v for k, v in changes.items() if v is not None})


def set_account(work: Work, account: Account, **changes: Any) -> None:
    work.append(Kind.ACCOUNT_SET, {"account": account.id, **changes})
    if not any(e.role == "admin" and not e.is_disabled for e in access.accounts(work).values()):
        raise ChargebookError("That would leave the store with no admin.")


def change_own_password(store: Store, name: str, old: str, new: str) -> None:
    hashed = _hashed(new)
    account = _proven(store, name, old)
    with _acting_as(store, account) as work:
        set_account(work, account, password=work.vault.seal(hashed, "secret"))


def listed(desk: Desk) -> list[dict[str, Any]]:
    with desk.reading() as work:
        return [
            {"name": work.vault.text(e.name), "role": e.role, "disabled": e.is_disabled, "id": e.id}
            for e in access.accounts(work).values()
        ]


def workers(desk: Desk) -> list[str]:
    """The names of those who can own a break."""
    able = (e for e in listed(desk) if Permission.WORK in ROLES[e["role"]] and not e["disabled"])
    return sorted((each["name"] for each in able), key=str.casefold)


def sign_in(
    store: Store, name: str, password: str, scopes: Sequence[str] = (), life: timedelta = SESSION
) -> str:
    """A new token, with all the role's permissions or just `scopes`. Only its hash is kept."""
    return _issue(store, _proven(store, name, password), scopes, life)


def sign_in_vouched(store: Store, name: str) -> str:
    """On an identity provider's word, which opens only the accounts that have no password."""
    with store.reading() as work:
        account = access.called(work, name)
    if not account or account.password or account.is_disabled:
        raise NotAllowedError(f"{name} has no account for single sign-on. An admin can add one.")
    return _issue(store, account, (), SESSION)


def _issue(store: Store, account: Account, scopes: Sequence[str], life: timedelta) -> str:
    token, role = f"cb_{secrets.token_urlsafe(32)}", account.role
    with _acting_as(store, account) as work:
        if beyond := {each.lower() for each in scopes} - ROLES[role]:
            allowed = ", ".join(sorted(ROLES[role]))
            raise NotAllowedError(f"{min(beyond)!r} is not among this role's scopes: {allowed}.")
        body = {
            "digest": access.digest_of(token),
            "scopes": sorted({each.lower() for each in scopes} or ROLES[role]),
            "expires": (log.now() + life).isoformat(timespec="seconds"),
        }
        work.append(Kind.TOKEN_ISSUED, body)
    return token


def tokens(desk: Desk) -> list[dict[str, Any]]:
    """The live ones."""
    with desk.reading() as work:
        live, names = set(work.connection.scalars(select(schema.tokens.c.seq))), access.names(work)
        return [
            {"token": e.seq, "account": names[e.actor], "issued": e.at}
            | {"expires": e.body["expires"], "scopes": e.body["scopes"]}
            for e in work.events(Kind.TOKEN_ISSUED)
            if e.seq in live and e.body["expires"] > log.now().isoformat()
        ]


def revoke(desk: Desk, number: int | None = None) -> None:
    """The token in use, if no number is given. Another person's takes an admin."""
    with desk.writing(None) as work:
        issued = access.issue_of(work, desk.token or "") if number is None else work.event(number)
        if not issued or issued.kind != Kind.TOKEN_ISSUED:
            raise ChargebookError("There is no such token; see `chargebook token list`.")
        if issued.actor != work.actor:
            desk.require(work, Permission.ADMIN)
        work.append(Kind.TOKENS_REVOKED, {"tokens": [issued.seq]})


def _proven(store: Store, name: str, password: str) -> Account:
    """An unknown name takes as long as a wrong password, and reads the same. No writer waits."""
    with store.reading() as work:
        account, typed = access.called(work, name), password.encode(errors="replace")
        hashed = work.vault.data(account.password) if account and account.password else None
    try:
        if not (account and hashed):
            HASHER.hash(typed)
        elif HASHER.verify(hashed, typed) and not account.is_disabled:
            return account
    except (VerificationError, InvalidHashError):
        pass
    raise NotSignedInError(_WRONG)


@contextmanager
def _acting_as(store: Store, account: Account) -> Iterator[Work]:
    with store.writing() as work:
        if access.accounts(work)[account.id] != account:
            raise NotSignedInError(_WRONG)
        work.actor = account.id
        yield work


def _hashed(password: str) -> str:
    if len(password) not in PASSWORD_LENGTHS:
        least, most = PASSWORD_LENGTHS[0], PASSWORD_LENGTHS[-1]
        raise ChargebookError(f"A password has {least} to {most:,} characters.")
    return HASHER.hash(password.encode(errors="replace"))


def _role(role: str) -> str:
    if role not in ROLES:
        raise ChargebookError(f"{role!r} is not one of {', '.join(ROLES)}.")
    return role
