"""Signing in and out."""

from datetime import timedelta
from typing import Any

from fastapi import APIRouter, Request
from pydantic import Field

from chargebook.desk import people
from chargebook.desk.access import Permission
from chargebook.web import callers
from chargebook.web.api import answers
from chargebook.web.api.common import PREFIX
from chargebook.web.asked import Password, Strict, Word

signing_in = APIRouter(prefix=PREFIX, tags=["access"])
router = APIRouter(prefix=PREFIX, tags=["access"])


class Credentials(Strict):
    name: Word
    password: Password
    scopes: list[Permission] = Field([], description="All the role's, if none is given.")
    hours: int = Field(12, ge=1, le=24 * 366)


@signing_in.post("/tokens", status_code=201, response_model=answers.Token)
def create_token(asked: Credentials, site: callers.Here, request: Request) -> Any:
    life = timedelta(hours=asked.hours)
    with site.attempts.one(asked.name, callers.address(request)):
        return {"token": people.sign_in(site.store, asked.name, asked.password, asked.scopes, life)}


@router.delete("/tokens/current", status_code=204)
def revoke_token(request: Request) -> None:
    people.revoke(request.state.desk)


@router.get("/me", response_model=answers.Account)
def show_account(request: Request) -> Any:
    caller = request.state.caller
    return {"name": caller.name, "role": caller.role, "permissions": sorted(caller.permissions)}
