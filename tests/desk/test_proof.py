import io
import json
import re
import shutil
import zipfile
import zlib
from pathlib import Path

import polars as pl
import pytest

from chargebook.store import schema
from tests.helpers import append, edit
from tests.office import PASSWORD, Office
from tests.records import AS_AT, SCENARIOS, rulebook


def everything(office):
    """Every value in the store, unpacked."""
    for name in (*schema.RECORD.tables, *schema.PROJECTIONS.tables):
        for value in (each for row in office.sql(f"SELECT * FROM {name}") for each in row):
            if isinstance(value, bytes) and value.startswith(b"PAR1"):
                yield pl.read_parquet(io.BytesIO(value)).write_ndjson()
            elif isinstance(value, bytes) and value.startswith(b"x^"):
                yield zlib.decompress(value).decode()
            else:
                yield str(value)
    for path in Path().glob("store.db*"):
        yield path.read_bytes().decode("latin-1")


def mentions(office):
    return re.findall("(?i).{0,40}okonde.{0,40}", "\n".join(everything(office)))


def figures(office):
    cases = [office.get("case", f"CB-{n}") for n in (1002, 1004, 1005)]
    return (
        [(each["verdict"], each["lines"]) for each in cases],
        office.get("period", "show"),
        sorted((each["held"], each["spendable"]) for each in office.get("position")),
    )


def test_an_erased_name_is_nowhere_and_every_figure_still_replays(office, book):
    edit(book / "cases.csv", "M-HOTEL", "Okonde Hotels")
    edit(
        book / "notes.csv",
        "dup debit PST-4011 backed out",
        "Priya OKONDE says PST-4011 was reversed",
    )
    append(book / "postings.csv", "CB-1001,P9,2026-05-07,CB-FEE,DR,15.00,for P. Okonde")
    append(book / "notes.csv", "CB-7,Disputes desk,okonde@example.com rang")
    folder = shutil.move(book, "okonde_exports")
    fee = '[[fees]]\ntype = "CB-FEE"\namount = 9\ncurrency = "USD"\nmerchant = "Okonde Hotels"'
    office.load(folder, "--rulebook", rulebook("CLR-2026", fee), reader="vocab_date")
    office.staff().do(
        "user", "add", "Priya Okonde", "--role", "analyst", typed=PASSWORD, by="admin"
    )
    office.do("comment", "CB-1003", "-m", "Rang\nOkonde.", by="analyst")
    office.do("log", "checkpoint", "-o", "c.json")
    before = figures(office)
    assert before[0][1][0] == "RECONCILED"

    office.do("erase", "okonde", by="admin")
    assert mentions(office)
    office.do("erase", "okonde", "--yes", by="admin")
    assert mentions(office) == []
    assert office.verify("--checkpoint", "c.json")["status"] == "anchored"
    assert figures(office) == before
    # Nor does the same folder bring it back, or have an erased note read again.
    assert office.load(folder, reader="vocab")["import"]
    assert mentions(office) == []
    assert figures(office)[0][1] == before[0][1]


def test_a_processors_merchant_is_erased_from_the_rows_that_are_kept(office):
    office.load(SCENARIOS / "adyen", "--as-at", AS_AT["adyen"])
    before, name = office.verdicts(), office.get("position")[0]["merchant"]
    office.do("erase", name, "--yes")
    assert "rests on those words" in office.refusal("erase", min(before), "--yes")
    assert office.load(SCENARIOS / "adyen", "--as-at", AS_AT["adyen"])["import"] is None
    assert name not in "".join(everything(office))
    assert office.verdicts() == before


@pytest.mark.parametrize("name", ["log.jsonl", "breaks.csv", "contents/", "manifest.json"])
def test_an_audit_pack_verifies_offline_with_the_auditors_key_and_no_other(desk, cli, name):
    def verified(pack, key="public.pem"):
        done = cli("audit", "verify", pack, "--public-key", key, "--format", "json")
        return done.exit_code, json.loads(done.stdout)["status"]

    desk.settle("period", "close", "2026-05")
    Path("public.pem").write_text(cli("log", "key").stdout)
    Path("other.pem").write_text(cli("log", "key", "--signing-key", "other.key").stdout)
    desk.do("audit", "pack", "-o", "pack.zip", by="auditor")
    assert verified("pack.zip") == (0, "anchored")
    assert verified("pack.zip", "other.pem") == (1, "broken")
    with zipfile.ZipFile("pack.zip") as pack, zipfile.ZipFile("edited.zip", "w") as edited:
        for each in pack.namelist():
            data = pack.read(each)
            assert b"M-HOTEL" not in data
            edited.writestr(each, data.replace(b"1", b"2", 1) if each.startswith(name) else data)
    assert verified("edited.zip") == (1, "broken")
    with zipfile.ZipFile("pack.zip", "a") as pack:
        pack.writestr(f"contents/{name}x", "unsigned")
    assert verified("pack.zip") == (1, "broken")


def test_a_backup_restores_whole_into_an_empty_store_only(office, book):
    source = Office("source.db")
    source.load(book)
    source.staff().settle("propose", "write-off", "CB-1003", "--code", "goodwill")
    source.do("log", "checkpoint", "-o", "c.json")
    source.do("store", "backup", "-o", "backup.db", by="admin")
    Office(office.owner).do("store", "restore", "backup.db")
    office.tokens = source.tokens
    assert office.breaks("--status", "all") == source.breaks("--status", "all")
    office.do("comment", "--all", "-m", "It goes on.", by="analyst")
    assert "never written over" in Office(office.owner).refusal("store", "restore", "backup.db")
    office.do("store", "backup", "-o", "again.db", by="admin")
    assert Office("again.db").verify("--checkpoint", "c.json")["status"] == "anchored"
