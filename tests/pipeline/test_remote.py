import json

import fsspec
import pytest

from tests.helpers import append


@pytest.fixture
def bucket(book):
    append(book / "postings.csv", "CB-1004,P-9,someday,CB-FEE,DR,1.00,")
    system = fsspec.filesystem("memory")
    system.put(str(book), "/bucket/book", recursive=True)
    yield system
    system.rm("/bucket", recursive=True)


@pytest.mark.parametrize("by_file", [False, True])
def test_a_book_at_a_url_gives_the_same_results(bucket, cli, book, by_file):
    names = [each.name for each in book.iterdir()] if by_file else [""]
    urls = [f"memory://bucket/book/{each}" for each in names]
    done = cli("reconcile", *urls, "--reader", "none", "-o", "memory://bucket/out/a.jsonl")
    assert "bucket/book/postings.csv, row" in done.stderr and "/bucket/book" not in done.stderr
    local = cli("reconcile", "book", "--reader", "none", "--format", "jsonl").stdout
    written = bucket.cat("/bucket/out/a.jsonl").decode().replace("bucket/book", "book")
    assert list(map(json.loads, written.splitlines())) == list(map(json.loads, local.splitlines()))
    assert bucket.find("/bucket/out") == ["/bucket/out/a.jsonl"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["memory://bucket/none"], "memory://bucket/none cannot be read: it is not there"),
        (["nosuch://me:secret@host/a?key=secret"], "nosuch://host/a cannot be read"),
        (["memory://bucket/book", "-o", "memory://bucket/book/cases.csv"], "among the inputs"),
        (["book", "-o", "nosuch://host/a.csv"], "cannot be written"),
    ],
)
def test_a_url_that_cannot_be_used_is_named(bucket, cli, words, said):
    done = cli("reconcile", *words, "--reader", "none")
    assert done.exit_code == 2 and said in done.stderr and "secret" not in done.stderr


@pytest.mark.parametrize(
    ("given", "output"),
    [
        ("book", "file://{}/book/cases.csv"),
        ("book", "local://{}/link/cases.csv"),
        ("file://{}/book", "book/cases.csv"),
        ("file://{}/link", "file://{}/book/../book/cases.csv"),
    ],
)
def test_an_input_is_not_replaced_under_another_spelling(cli, book, tmp_path, given, output):
    (tmp_path / "link").symlink_to(book)
    before = (book / "cases.csv").read_bytes()
    done = cli(
        "reconcile", given.format(tmp_path), "--reader", "none", "-o", output.format(tmp_path)
    )
    assert (done.exit_code, (book / "cases.csv").read_bytes()) == (2, before)
    assert "the inputs" in done.stderr


def test_a_local_url_beside_the_inputs_is_written(cli, book, tmp_path):
    url = f"file://{tmp_path}/book.csv"
    assert cli("reconcile", f"file://{book}", "--reader", "none", "-o", url).exit_code == 0
    assert "CB-1003" in (tmp_path / "book.csv").read_text()
