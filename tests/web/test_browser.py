"""The workbench in Chromium."""

import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from chargebook.cli.running import DEMO
from chargebook.evidence.builder import CARD, ORDER, Builder
from chargebook.pipeline.settings import Settings
from tests.helpers import append, edit, read_rows, write_rows
from tests.office import PASSWORD, on_sqlite
from tests.records import table

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)><b id=injected>\"'"


@pytest.fixture
def reading(model, cache_dir):
    return Settings(cache_dir=cache_dir)


def press(page, *keys):
    page.wait_for_load_state()
    for key in keys:
        page.keyboard.press(key)


def go(page, key, heading):
    press(page, "g", key)
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def signed_in(page, name):
    page.goto("/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    return page


def told(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def approve_the_first(page):
    go(page, "a", "Approvals")
    page.get_by_label("Tick this page").check()
    press(page, "a")


def serious(page):
    found = Axe().run(page).response["violations"]
    return [
        (page.url, each["id"], [node["html"][:150] for node in each["nodes"][:3]])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]


@on_sqlite
def test_from_an_import_to_a_closed_month(office, serve, visit, reading):
    web = serve(office.staff(), reading)
    analyst, approver = (signed_in(visit(web), each) for each in ("analyst", "approver"))

    go(analyst, "i", "Import")
    analyst.locator("[type=file]").set_input_files(sorted(DEMO.iterdir()))
    expect(analyst.get_by_role("row").filter(has_text="notes.csv")).to_contain_text("10")
    press(analyst, "i")
    expect(analyst.get_by_text("is in the book")).to_be_visible()

    go(analyst, "r", "Review")
    expect(analyst.locator("mark")).to_contain_text("MJ-5102 reversed the later")
    press(analyst, "n")
    expect(analyst.locator("#preview")).to_contain_text(re.compile("HELD.*If you save", re.S))
    expect(analyst.locator("#preview")).to_contain_text("7,600.00")
    assert office.verdicts()["CB-1006"][0] == "HELD"
    expect(analyst.get_by_role("button", name="Confirm as read")).to_be_disabled()
    press(analyst, "1", "c")
    told(analyst, "CB-1006 is RECONCILED")

    go(analyst, "q", "Queue")
    press(analyst, "/", *"CB-1003", "Enter")
    expect(analyst).to_have_url(re.compile("search=CB-1003"))
    press(analyst, "j", "Enter")
    expect(analyst.get_by_text("Disregarded: PST-4008 was reversed")).to_be_visible()
    press(analyst, "n")
    cells = {"Account 1": "Due", "Debit 1": "64.90", "Account 2": "Loss", "Credit 2": "64.00"}
    for label, value in (cells | {"Memo": "Second debit"}).items():
        analyst.get_by_label(label).fill(value)
    press(analyst, "Enter")
    expect(analyst.get_by_role("alert")).to_contain_text("does not balance")
    analyst.get_by_label("Credit 2").fill("64.90")
    press(analyst, "Enter")
    told(analyst, "awaits a second person")
    go(analyst, "a", "Approvals")
    expect(analyst.get_by_role("button", name="Approve")).to_have_count(0)

    approve_the_first(approver)
    told(approver, "Approved 1 proposal")
    with approver.expect_download() as download:
        approver.get_by_role("button", name="Export 1 journal").click()
    lines = read_rows(Path(download.value.path()))
    assert [("Due" in e, "Loss" in e, "64.90" in e) for e in lines[1:]] == [
        (True, False, True),
        (False, True, True),
    ]
    expect(approver.get_by_text("0 approved journals to export")).to_be_visible()

    go(approver, "p", "Period close")
    approver.get_by_label("Ending on").fill("2026-05-31")
    approver.get_by_role("button", name="Show").click()
    expect(approver.get_by_text("to 2026-05-31")).to_be_visible()
    approver.get_by_role("button", name="Propose to close").click()
    told(approver, "awaits a second person")
    approve_the_first(approver)
    expect(approver.get_by_role("alert")).to_contain_text("is your own")
    approve_the_first(admin := signed_in(visit(web), "admin"))
    told(admin, "Approved 1 proposal")
    assert web.get("/statement", period="2026-05")["status"] == "closed"

    go(admin, "l", "Log")
    press(admin, "v")
    expect(admin.get_by_text("Unanchored.")).to_be_visible()
    admin.get_by_role("button", name="Sign out").click()
    told(admin, "You are signed out")


def test_the_demo_gives_way_to_an_export_that_is_mapped_on_the_screen(serve, visit):
    web = serve(None)
    web.site.show_demo(DEMO)
    page = visit(web)
    page.goto("/")
    page.get_by_role("link", name="Drop your own files").click()
    disputes = ("Ref,Date,Amount,Currency,Status", "A-1,2026-01-17,80.00,GBP,Sorted")
    rows = ("2026-01-18,A-1,Chargeback,-80.00", "someday,A-1,Chargeback fee,-20.00")
    files = table("disputes.csv", *disputes), table("ledger.csv", "Date,Case ID,Type,Amount", *rows)
    page.locator("[type=file]").set_input_files(files)
    page.get_by_role("row").filter(has_text="needed").get_by_role("combobox").select_option("Date")
    expect(page.locator("#trial")).to_contain_text("someday")
    page.get_by_role("row").filter(has_text="Stage").get_by_label("Sorted").select_option("same")
    assert not serious(page)
    page.get_by_role("row").filter(has_text="Outcome").get_by_label("Sorted").select_option(
        "MERCHANT"
    )
    expect(page.locator("#trial")).to_contain_text("earned a credit")
    page.locator("[type=file]").set_input_files(table("stray.txt", "x"))
    page.get_by_role("button", name="Remove stray.txt").click()
    expect(page.locator("#trial")).to_contain_text("earned a credit")
    press(page, "i")
    problem = page.get_by_label("Why nothing was imported").get_by_role("row").last
    expect(problem.get_by_role("cell")).to_contain_text(["ledger.csv", "3", "A-1", "someday"])
    assert not serious(page)
    page.get_by_role("button", name="Import, and hold those cases").click()
    expect(page.get_by_text("is in the book")).to_be_visible()
    assert not serious(page)
    assert [(e["case"], e["verdict"]) for e in web.get("/breaks")["items"]] == [("A-1", "HELD")]


@on_sqlite
def test_the_queue_keeps_its_filter_and_acts_on_all_of_it(web, visit):
    page = visit(web, "analyst")
    page.goto("/queue")
    page.get_by_label("Currency").fill("usd")
    press(page, "Enter")
    expect(page).to_have_url(re.compile("currency=usd"))
    page.get_by_role("link", name="Gap", exact=True).click()
    expect(page.locator("[data-row]").first).to_contain_text("CB-1006")
    press(page, "s", *"Dollars", "Enter")
    told(page, "Saved the view")
    press(page, "a")
    page.get_by_role("button", name="Assign 4 cases").click()
    told(page, "Assigned 4 cases")
    assert {e["currency"] for e in web.get("/breaks", owner="analyst")["items"]} == {"USD"}
    press(page, "j", "j", "x", "c")
    page.get_by_role("dialog").get_by_role("textbox").fill("Chased")
    web.api("PUT", "/cases/CB-1004/owner", {"owner": "me"}, headers=web.seen("CB-1004"))
    press(page, "Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("CB-1004 has changed since you looked")
    page.goto("/queue")
    page.get_by_role("link", name="Dollars").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    cases = [each[0] for each in read_rows(Path(download.value.path()))]
    assert cases == ["case", "CB-1006", "CB-1004", "CB-1003", "CB-1005"]


@on_sqlite
def test_markup_stays_text_and_axe_finds_nothing_serious(office, serve, visit, book, reading, cli):
    edit(book / "cases.csv", "M-HOTEL", "<b id=injected>Hotel")
    for name in ("cases", "events", "postings", "notes"):
        edit(book / f"{name}.csv", "CB-1005", "<b id=injected>/../5?#")
    append(book / "postings.csv", "<b id=injected>,P-1,2026-05-01,CB-FEE,DR,1.00,")
    rows = [*read_rows(book / "notes.csv"), ["CB-1006", MARKUP, MARKUP]]
    (book / "notes.csv").unlink()
    write_rows(book / "<b id=injected>notes.csv", rows)
    office.load(book, reader="local")
    office.staff().do("comment", "CB-1006", "-m", MARKUP, by="analyst")
    office.do("propose", "write-off", "CB-1003", "--code=goodwill", "--reason", MARKUP, by="admin")
    cli("generate", "keyed", "--cases", "8")
    cli("evaluate", "keyed", "--key", "keyed.key.jsonl", "--reader", "none")
    web = serve(office, reading, history=Path("history.jsonl").resolve())
    web.submit("/queue/views", name=MARKUP, search=MARKUP)
    paths = {
        "/": "<b id=injected>Hotel",
        "/queue": MARKUP,
        "/cases/CB-1006": f"“{MARKUP}”",
        "/review?case=CB-1006&note=2": MARKUP,
        "/approvals": MARKUP,
        "/imports": "<b id=injected>notes.csv",
        "/cases/<b id=injected>": "<b id=injected>",
        "/period": "Gaps for the merchant",
        "/diagnosis?start=2026-05-01&end=2026-05-31": "REFUSED",
        "/evaluation": "8 keyed cases",
        "/log": "Commented",
    }
    page = visit(web, "admin")
    for path, text in paths.items():
        page.goto(path)
        expect(page.locator("main")).to_contain_text(text)
        assert not page.locator("#injected, [onerror]").count()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert not serious(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    page.goto("/queue")
    page.get_by_role("link", name="<b id=injected>/../5?#").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("<b id=injected>/../5?#")
    (builder := Builder()).instruct({"card": CARD}, text=MARKUP)
    builder.act({"order": ORDER | {"merchant_id": MARKUP}})
    Path("bundle.json").write_bytes(builder.bundle())
    press(page, "e")
    page.get_by_label("Bundle").set_input_files("bundle.json")
    page.get_by_label("Authorised at").fill("2026-03-02T09:05:00Z")
    press(page, "Enter")
    told(page, "The bundle is on the record")
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert not (page.locator("#injected, [onerror]").count() or serious(page))
    press(page, "u")
    expect(page.get_by_text("PAYMENT-NOT-VERIFIED").first).to_be_visible()
    press(page, "w")
    assert not serious(page)
    press(page, "Control+Enter")
    told(page, "awaits a second person")
    (stranger := visit(web)).goto("/")
    assert not serious(stranger)
