import httpx2
import pytest

from chargebook.web.options import Provider
from tests.office import on_sqlite
from tests.web import provider as providers

pytestmark = on_sqlite
KNOWN = {"email": "Sso@example.com", "email_verified": True}


@pytest.fixture
def provider():
    with providers.running() as running:
        running.claims = KNOWN
        yield running


@pytest.fixture
def site(office, serve, provider):
    office.staff().do("user", "add", "sso@example.com", "--role=analyst", "--sso", by="admin")
    return serve(office, provider=Provider(provider.url, "chargebook", "secret"))


def attempt(site):
    with httpx2.Client(base_url=site.url, trust_env=False, follow_redirects=True) as browser:
        back = browser.get("/oidc/start?next=/queue")
        return back.status_code, back.url.path, "sso@example.com" in browser.get("/queue").text


def test_only_a_sound_token_for_an_account_with_no_password_signs_in(site, provider):
    assert attempt(site) == (200, "/queue", True)
    for change in (
        {"email_verified": False},
        {"email": "other@example.com"},
        {"email": "admin"},
        {"aud": "another"},
        {"iss": "http://127.0.0.1"},
        {"nonce": "another"},
        {"exp": 1},
    ):
        provider.claims = KNOWN | change
        assert attempt(site) == (403, "/oidc/callback", False), change
    provider.claims, provider.key = KNOWN, providers.new_key()
    assert attempt(site) == (403, "/oidc/callback", False)
    asked = {"name": "sso@example.com", "password": ""}
    assert site.api("POST", "/tokens", asked).status_code == 401


def test_the_way_back_serves_only_the_browser_that_set_out_and_only_once(site):
    with httpx2.Client(base_url=site.url, trust_env=False) as browser:
        back = browser.get(browser.get("/oidc/start").headers["location"]).headers["location"]
        assert [e.get(back).status_code for e in (site.client, browser, browser)] == [403, 303, 403]
