"""Valid files, damaged. A reader may give a result or a `ChargebookError`, and nothing else."""

import re
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import chargebook
from chargebook.cli.running import DEMO
from chargebook.desk import audit_pack
from chargebook.evaluation import keys
from chargebook.guard.limits import load_settings
from chargebook.notes import wordings
from chargebook.notes.llm import rates
from chargebook.pipeline.mapping import proposed
from chargebook.pipeline.run import open_book
from chargebook.pipeline.settings import Settings
from chargebook.rulebook.library import BUILT_IN
from chargebook.rulebook.model import load_rulebook
from chargebook.sources.cells import Spelling
from chargebook.sources.load import load
from chargebook.store import signing
from tests.office import Office
from tests.records import saved, table

TESTS = Path(__file__).parents[1]
TOLERANCE = TESTS.parent / "examples" / "tolerance" / "cases"
ODD = [
    *(each.encode() for each in ('"', '""', ",", "\n", "\r", "\t", " ", "\0", "-", "{", "[", "*")),
    *(each.encode() for each in ("", "[]", "{}", "[[]]", "null", "true", "nan", "inf", "(", "|")),
    *(each.encode() for each in ("0", "-1", "1e99", "1e999999999", "0.0000001", "9" * 19, "²")),
    *(each.encode() for each in ("0000-00-00", "9999-12-31", "0001-01-01", "2026-02-30", "٣")),
    *(each.encode() for each in ("\\ud800", "JPY", "XXX", "İß", "^.*$", "9" * 5000, "[" * 2000)),
    b"\xff",
    b"\xff\xfe",
]
_PIECES = re.compile(rb"[^\n]*\n"), re.compile(rb'"[^"\n]*"|[\w.:-]+'), re.compile(rb"[\w.:-]+")
_PIECES += (re.compile(rb"(?s)."), re.compile(rb"(?s).{1,2000}"))
MAPPING = """format = 1
rulebook = "export"
[[tables]]
holds = "disputes"
columns = { case = "Ref", date = "Received", disputed_amount = "Value", outcome = "Status" }
fixed = { currency = "GBP", stage = "CHARGEBACK" }
values.outcome = { Won = "MERCHANT", Lost = "ISSUER", "*" = "open" }
[[tables]]
holds = "postings"
columns = { cites = "Details", type = "Details", date = "Date", debit = "Out", credit = "In" }
values.type = { "Fee*" = "CB-FEE", "Chargeback*" = { DR = "CB-DEBIT", CR = "REP-CREDIT" } }
"""


def damaged(data, random):
    """Up to three lines, words or bytes are replaced by something odd, or by another of them."""
    for _ in range(random.randint(1, 3)):
        if pieces := list(random.choice(_PIECES).finditer(data)):
            piece = random.choice(pieces)
            new = random.choice([random.choice(ODD), random.choice(ODD), random.choice(pieces)[0]])
            data = data[: piece.start()] + new + data[piece.end() :]
    return data


def damage(path, random):
    if not zipfile.is_zipfile(path) or random.random() < 0.3:
        path.write_bytes(damaged(path.read_bytes(), random))
        return
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    chosen = random.choice(list(parts))
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, damaged(data, random) if name == chosen else data)


def copied(*paths):
    return [Path(shutil.copy(each, ".")) for each in paths]


def written(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return [Path(name)]


def loaded(paths, **options):
    return open_book(paths, Settings(reader="none", **options))


def tables():
    paths = copied(*sorted(DEMO.glob("*.csv")))
    return paths, lambda: loaded(paths)


def saved_as(name, write):
    paths = [*copied(*sorted(DEMO.glob("[cden]*.csv"))), Path(name)]
    write(pl.read_csv(DEMO / "postings.csv", try_parse_dates=True), name)
    return paths[-1:], lambda: loaded(paths)


def pack():
    paths = copied(TESTS / "sources" / "pack.txt")
    register = written("cases.json", '[{"file": "OWN-7", "disputed_amount": "2050.00"}]')
    return paths * 4 + register, lambda: loaded(paths)


def processor(name, *patterns):
    paths = copied(
        *(e for each in patterns for e in sorted(TESTS.glob(f"scenarios/{name}/{each}")))
    )
    return paths, lambda: loaded(paths)


def braintree():
    history = [{"status": "won", "effective_date": "2026-03-20", "timestamp": "2026-03-20T09:00Z"}]
    won = {"id": "d1", "kind": "chargeback", "status": "won", "status_history": history}
    won |= {"amount_disputed": "100.00", "amount_won": "95.00", "currency_iso_code": "USD"}
    won |= {"received_date": "2026-03-02", "transaction": {"id": "t1"}}
    again = won | {"id": "d2", "kind": "pre_arbitration", "original_dispute_id": "d1"}
    node = {"legacyId": "d3", "type": "CHARGEBACK", "status": "OPEN", "receivedDate": "2026-03-02"}
    node |= {"amountDisputed": {"value": "7", "currencyCode": "JPY"}, "replyByDate": "2026-07-04"}
    rows = ("d1,P1,2026-03-02,CB-DEBIT,DR,100", "d2,P2,2026-03-22,REP-CREDIT,CR,95")
    paths = [
        Path(saved("disputes.json", won, won | {"status": "open"}, again, {"node": node})),
        Path(table("postings.csv", "case,posting,date,type,side,amount", *rows)),
    ]
    return [paths[0], *paths], lambda: loaded(paths)


def export():
    return [
        Path(table("a.csv", "Ref,Received,Value,Status", "CB-101,17/01/2026,120.00,Won")),
        Path(table("b.csv", "Date,Details,Out,In", "18/01/2026,Chargeback CB-101,120.00,")),
    ]


def mapping():
    (path,), paths = written("mapping.toml", MAPPING), export()
    return [path, path, *paths], lambda: loaded(paths, mapping=path)


def proposal():
    paths = export()
    return paths, lambda: proposed(paths, Settings(), "GBP")


def general_ledger():
    rows = ("2026-05-07,J1,Chargebacks,CB-1001,50.00,", "2026-05-07,J1,Bank,CB-1001,,50.00")
    path = table("books.csv", "Date,Journal,Account,Description,Debit,Credit", *rows)
    return [Path(path)], lambda: loaded([DEMO], general_ledger=[Path(path)])


def rulebook(name):
    (path,) = copied(BUILT_IN[name])
    return [path], lambda: load_rulebook(path)


def alone(paths, read):
    return paths, lambda: read(*paths)


def key():
    rules = load_rulebook("CLR-2026")
    book = load([TOLERANCE / "book"], rules, Spelling()).book
    return alone(copied(TOLERANCE / "key.jsonl"), lambda path: keys.keyed(book, path, rules))


def proof():
    office = Office("store.db")
    office.load(DEMO)
    office.do("log", "checkpoint", "-o", "checkpoint.json")
    office.do("audit", "pack", "-o", "pack.zip")
    pinned = signing.read_public_key(Path("checkpoint.json"))

    def read():
        earlier = signing.read_checkpoint(Path("checkpoint.json"))
        return audit_pack.verify(Path("pack.zip"), pinned, earlier)

    return [Path("pack.zip"), Path("checkpoint.json")], read


READERS = {
    "tables": tables,
    "workbook": lambda: saved_as("postings.xlsx", pl.DataFrame.write_excel),
    "parquet": lambda: saved_as("postings.parquet", pl.DataFrame.write_parquet),
    "pack": pack,
    "stripe": lambda: processor("stripe", "disputes.json", "balance*"),
    "adyen": lambda: processor("adyen", "dispute*", "*41.csv"),
    "paypal": lambda: processor("paypal", "disputes.json", "DDR*", "STL-202604*", "act*", "tr*"),
    "braintree": braintree,
    "mapping": mapping,
    "proposal": proposal,
    "general ledger": general_ledger,
    "rulebook": lambda: rulebook("clr-2026"),
    "processor's rulebook": lambda: rulebook("stripe"),
    "guard": lambda: alone(
        written("guard.toml", "[root_cause]\nmin_sample = 50\nmin_explained = 0.5\n"), load_settings
    ),
    "rate card": lambda: alone(
        copied(Path(rates.__file__).with_suffix(".toml")), rates.load_rate_card
    ),
    "key": key,
    "audit pack": proof,
    "wordings": lambda: alone(
        written("own.tsv", "final\tplain\t{ND} is final on {DATE}\tfinal ND DATE\n"), wordings.load
    ),
}


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused_with_a_reason(reader):
    paths, read = READERS[reader]()
    sound = {path: path.read_bytes() for path in paths}
    assert read() is not None

    @settings(max_examples=max(1, settings().max_examples // 12))
    @given(st.randoms(use_true_random=True))
    def check(random):
        path = random.choice(paths)
        damage(path, random)
        try:
            assert read() is not None
        except chargebook.ChargebookError as error:
            assert str(error)
        finally:
            path.write_bytes(sound[path])

    check()


@pytest.mark.parametrize("command", ["reconcile", "map"])
def test_parquet_that_makes_polars_panic_is_refused_without_its_noise(cli, capfd, command):
    days = pl.Series([2**31 - 1]).cast(pl.Date)
    pl.DataFrame({"case": "A", "desk": "B", "text": "C", "date": days}).write_parquet("a.parquet")
    done = cli(command, "a.parquet")
    assert done.exit_code == 2
    assert "a.parquet: this Parquet file is damaged" in done.stderr
    assert capfd.readouterr().err == ""


def test_a_backup_whose_schema_is_not_text_is_refused():
    Office("backup.db").sql("CREATE TABLE log (seq)")
    path = Path("backup.db")
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE T\x82BLE"))
    said = Office("new.db").refusal("store", "restore", path)
    assert "backup.db: malformed database schema" in said
