import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles}


def test_every_link_leads_somewhere():
    links = [
        (page.name, page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        )
    ]
    broken = [
        (name, target.name, anchor)
        for name, target, anchor in links
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert links and broken == []


def test_the_tutorial_shows_what_its_commands_print(book, model, cli):
    page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    Path("june.csv").write_text(re.search("(?s)```csv\n(.*?)```", page)[1])
    steps = re.findall(r"(?m)^\$ chargebook (.*)\n([^$`]*)", page)
    assert len(steps) == page.count("$ ")
    for command, shown in steps:
        done = cli(*shlex.split(command))
        assert done.exit_code == 0, done.output
        assert [each for each in shown.splitlines() if each not in done.output] == []
