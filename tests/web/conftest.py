import os
import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from tests.web.serving import served

_NEEDED = bool(os.environ.get("CHARGEBOOK_TESTS_NEED_CHROMIUM"))


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(office, *settings, **options):
            site = stack.enter_context(served(office and office.location, *settings, **options))
            site.tokens = office.tokens if office else {}
            return site

        yield start


@pytest.fixture
def web(desk, serve):
    """The demo's columns and an account for each role, served."""
    return serve(desk)


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if _NEEDED else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield (chromium := playwright.chromium.launch(executable_path=program))
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a site in a new window. A script's error or a breach of the policy fails the test."""
    faults = []

    def note(message):
        # A refusal is logged with its status, and so is a preview that a newer one replaces.
        if message.type == "error" and not re.search(
            "[Ss]tatus|^htmx:(afterR|sendA)", message.text
        ):
            faults.append(message.text)

    with ExitStack() as stack:

        def window(site, by=None, **options):
            size = {"width": 1280, "height": 800}
            context = browser.new_context(base_url=site.url, viewport=size, **options)
            stack.enter_context(context).set_default_timeout(30_000)
            if by:
                cookie = {"name": site.site.cookie, "value": site.tokens[by], "url": site.url}
                context.add_cookies([cookie])
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on("console", note)
            return page

        yield window
    assert not faults
