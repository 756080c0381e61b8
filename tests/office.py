"""Drives a store through its commands, as the people at a desk would."""

import json
from itertools import count

import pytest
from typer.testing import CliRunner

from chargebook.cli.commands import app
from chargebook.desk import people
from chargebook.store import database, roles

PASSWORD = "correct horse battery"
POSTINGS = "case,posting,date,type,side,amount,ref"
_numbers = count()


def new_database(server):
    """The URLs of its runtime role and of its owner."""
    urls = roles.create_database(database.url_of(f"{server.url}/book_{next(_numbers)}"))
    with database.opened(urls["owner"], create=True):
        return urls["runtime"], urls["owner"]


class Office:
    def __init__(self, location, owner=None):
        self.location, self.owner, self.tokens = str(location), str(owner or location), {}

    def attempt(self, *words, by=None, typed=None):
        words = [*map(str, words), "--store", self.location]
        env = {"CHARGEBOOK_TOKEN": self.tokens.get(by, by)}
        return CliRunner().invoke(app, words, typed, env, catch_exceptions=False)

    def do(self, *words, **how):
        done = self.attempt(*words, **how)
        assert done.exit_code == 0, done.output
        return done.stdout.strip()

    def refusal(self, *words, **how):
        done = self.attempt(*words, **how)
        assert done.exit_code == 2, done.output
        return done.stderr

    def get(self, *words, **how):
        return json.loads(self.do(*words, "--format", "json", **self._signed(how)))

    def load(self, *words, reader="none", **how):
        return self.get("import", *words, "--reader", reader, **how)

    def breaks(self, *words):
        return {each["case"]: each for each in self.get("breaks", *words)}

    def verdicts(self):
        return {k: (v["verdict"], v["gap_amount"]) for k, v in self.breaks().items()}

    def verify(self, *words):
        done = self.attempt("log", "verify", "--format", "json", *words)
        found = json.loads(done.stdout)
        assert done.exit_code == (found["status"] == "broken")
        return found

    def staff(self):
        """An account named after each role."""
        for role in ("admin", "analyst", "approver", "auditor"):
            self.do(
                "user", "add", role, "--role", role, typed=PASSWORD, by=self.tokens.get("admin")
            )
            with database.opened(self.location) as store:
                self.tokens[role] = people.sign_in(store, role, PASSWORD)
        return self

    def settle(self, *words):
        """The analyst proposes, and the approver approves."""
        numbers = self.do(*words, by="analyst").split()
        self.do("approve", *numbers, by="approver")
        return numbers[0]

    def sql(self, *statements):
        """As somebody who owns the database."""
        with database.Database(database.url_of(self.owner)) as base, base.connected() as connection:
            results = [connection.exec_driver_sql(each) for each in statements]
            return list(map(tuple, results[-1])) if results[-1].returns_rows else None

    def tamper(self, *statements):
        verbs, tables = ("update", "delete", "replace"), ("log", "contents")
        if "://" in self.location:
            self.sql(*(f"ALTER TABLE {each} DISABLE TRIGGER USER" for each in tables), *statements)
        else:
            drops = (f"DROP TRIGGER IF EXISTS {t}_no_{verb}" for t in tables for verb in verbs)
            self.sql(*drops, *statements)

    def _signed(self, how):
        return ({"by": "admin"} if self.tokens else {}) | how


on_sqlite = pytest.mark.parametrize("office", ["sqlite"], indirect=True)
"""For what does not depend on the database."""
