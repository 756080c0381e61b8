import json
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from chargebook.book.errors import StoreError
from chargebook.store import database, log, schema
from tests.office import Office


@pytest.mark.parametrize("table", ["log", "contents"])
def test_nobody_can_update_or_delete_and_the_runtime_role_has_no_right_to(desk, table):
    runtime, is_server = Office(desk.location), "://" in desk.location
    statements = [f"UPDATE {table} SET hash = 'x'", f"DELETE FROM {table}"]
    statements += [
        f"TRUNCATE {table}" if is_server else f"REPLACE INTO {table} SELECT * FROM {table}"
    ]
    for statement in statements:
        with pytest.raises(StoreError, match="permission denied" if is_server else "append-only"):
            runtime.sql(statement)
        with pytest.raises(StoreError, match="append-only"):
            desk.sql(statement)
    for statement in (
        f"DROP TABLE {table}",
        f"ALTER TABLE {table} DISABLE TRIGGER USER",
    ) * is_server:
        with pytest.raises(StoreError, match="must be owner"):
            runtime.sql(statement)


@pytest.mark.parametrize(
    ("statements", "row"),
    [
        (["UPDATE log SET body = replace(body, 'analyst', 'admin')"], 5),
        (["UPDATE log SET at = '2020' WHERE seq IN (4, 7)"], 4),
        (["UPDATE log SET actor = NULL, hash = NULL WHERE seq = 10"], 10),
        (["DELETE FROM log WHERE seq = 3"], 3),
        (["DELETE FROM log"], 1),
        ([f"UPDATE log SET seq = {b} WHERE seq = {a}" for a, b in ((4, 99), (6, 4), (99, 6))], 4),
        (["DELETE FROM contents WHERE hash IN (SELECT page FROM cases)"], 2),
        (["UPDATE contents SET data = 'x' WHERE hash IN (SELECT page FROM cases)"], 2),
        (["UPDATE vault SET data = 'M-OTHER' WHERE ref IN (SELECT merchant FROM cases)"], 2),
        (["DELETE FROM vault WHERE kind = 'secret'"], 3),
    ],
)
def test_the_first_broken_row_is_named(desk, statements, row):
    desk.tamper(*statements)
    found = desk.verify()
    assert (found["status"], found["first_broken_row"]) == ("broken", row)
    assert "Writes are stopped" in desk.refusal("comment", "--all", "-m", "x", by="analyst")
    assert "broken" in desk.refusal("log", "checkpoint", "-o", "c.json")


def test_a_cut_tail_and_a_full_rewrite_fail_against_a_checkpoint(desk):
    desk.do("log", "checkpoint", "-o", "c.json")
    desk.do("comment", "--all", "-m", "After the checkpoint.", by="analyst")
    assert desk.verify("--checkpoint", "c.json")["status"] == "anchored"
    previous, statements = log.BEFORE_ALL, []
    for row in (log.Row(*each) for each in desk.sql("SELECT * FROM log ORDER BY seq")):
        digest = row._replace(at="2020", previous=previous).digest()
        statements.append(
            f"UPDATE log SET at = '2020', previous = '{previous}', "
            f"hash = '{digest}' WHERE seq = {row.seq}"
        )
        previous = digest
    desk.tamper(*statements)
    desk.do("log", "rebuild")
    assert desk.verify()["status"] == "unanchored"
    assert "rewritten" in desk.verify("--checkpoint", "c.json")["reason"]

    desk.do("log", "checkpoint", "-o", "forged.json", "--signing-key", "other.key")
    assert (
        "another key"
        in desk.verify("--checkpoint", "forged.json", "--public-key", "c.json")["reason"]
    )
    desk.do("assign", "--all", "--to", "me", by="analyst")
    desk.do("log", "checkpoint", "-o", "c.json")
    desk.tamper("DELETE FROM log WHERE seq = 13")
    assert desk.verify("--checkpoint", "c.json")["first_broken_row"] == 13
    desk.do("log", "rebuild")
    assert desk.verify()["status"] == "unanchored"
    assert "rewritten" in desk.verify("--checkpoint", "c.json")["reason"]
    shorter = json.loads(Path("c.json").read_text()) | {"size": 11, "head": previous}
    Path("c.json").write_text(json.dumps(shorter))
    assert "signature" in desk.verify("--checkpoint", "c.json")["reason"]


def test_one_mismatch_stops_writes_until_the_projections_are_rebuilt_identically(desk):
    def projections():
        names = [each for each in schema.PROJECTIONS.tables if each != "applied"]
        return [sorted(desk.sql(f"SELECT * FROM {each}"), key=repr) for each in names]

    desk.do("assign", "--all", "--to", "me", by="analyst")
    desk.settle("propose", "write-off", "CB-1003", "--code", "goodwill")
    desk.settle("period", "close", "2026-05")
    desk.do("review", "correct", "CB-1004", "--claim", "reversed PST-4011 2026-05-15", by="analyst")
    before = projections()
    desk.sql("UPDATE cases SET status = 'cleared' WHERE key = 'CB-1007'")
    assert "projection cases" in desk.verify()["reason"]
    assert "log rebuild" in desk.refusal("comment", "--all", "-m", "x", by="analyst")
    desk.do("log", "rebuild", by="auditor")
    assert projections() == before
    last = desk.get("log", "show")[0]
    assert (last["kind"], last["by"]) == ("rebuilt", "auditor")
    assert "projection cases" in last["body"]["found"]
    desk.do("comment", "--all", "-m", "x", by="analyst")


def test_the_migrations_make_the_schema_and_a_later_format_is_refused(office, book):
    office.load(book)
    with database.opened(office.location) as store, store.reading() as work:
        context = MigrationContext.configure(
            work.connection, opts={"version_table": schema.FORMAT_TABLE}
        )
        assert compare_metadata(context, [schema.RECORD, schema.PROJECTIONS]) == []
        if store.is_sqlite:
            assert work.connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
    office.sql(f"UPDATE {schema.FORMAT_TABLE} SET version_num = '99'")
    assert "Upgrade chargebook" in office.refusal("breaks")


def test_what_is_no_store_is_left_alone(book):
    Office("other.db").sql("CREATE TABLE mine (a)")
    assert "no chargebook store" in Office("other.db").refusal("import", book)
    assert "not a database" in Office(book / "cases.csv").refusal("breaks")
    assert "postgresql://" in Office("mysql://127.0.0.1/x").refusal("breaks")


def test_one_command_makes_the_database_and_both_roles(server, book):
    admin = Office(f"{server.url}/made")
    urls = dict(each.split(": ") for each in admin.do("store", "create").splitlines())
    assert Office(urls["runtime"]).load(book)["new_cases"] == 10
    assert "already" in admin.refusal("store", "create")
    said = Office(urls["runtime"].replace("@", "secret@")).refusal("breaks")
    assert "password authentication failed" in said
    assert "secret" not in said
