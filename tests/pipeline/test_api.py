import doctest
import inspect
import re
from pathlib import Path

import pytest

import chargebook
from chargebook.notes import weights
from chargebook.reports import files

ROOT = Path(__file__).parents[2]


def test_the_documented_example(book, model):
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```pycon\n(.*?)```", page, re.DOTALL)
    test = doctest.DocTestParser().get_doctest(example, {}, "docs/python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)


def test_every_public_name_and_argument_is_documented():
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    members = [name for name in vars(chargebook.Reconciliation) if not name.startswith("_")]
    names = [*chargebook.__all__, *members, *inspect.signature(chargebook.reconcile).parameters]
    assert [name for name in names if not re.search(rf"`[*\w.]*{name}\b", page)] == []


@pytest.mark.parametrize("options", [{"date_order": "ydm"}, {"as_at": "soon"}, {"reader": "x"}])
def test_a_meaningless_argument_raises_our_error(book, options):
    with pytest.raises(chargebook.ChargebookError):
        chargebook.reconcile(book, **options)


def test_the_package_carries_under_25_mb_of_model():
    assert sum(each.stat().st_size for each in weights.SHIPPED.iterdir()) < 25_000_000


def test_the_lock_file_pins_everything_and_holds_no_urls():
    for line in (ROOT / "requirements.lock").read_text().splitlines():
        assert re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/]+)?", line)


def test_a_book_has_its_timelines_as_long_as_html_can_hold_it(book, monkeypatch):
    monkeypatch.setitem(files.MOST_CASES, "html", 10)
    chargebook.reconcile(book, reader="none").write("a.html")
    assert "REPRESENTMENT for merchant" in Path("a.html").read_text(encoding="utf-8")
    monkeypatch.setitem(files.MOST_CASES, "html", 9)
    with pytest.raises(chargebook.OutputError, match="at most 9 cases"):
        chargebook.reconcile(book, reader="none").write("b.html")
