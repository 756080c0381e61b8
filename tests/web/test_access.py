import json
import logging
import re

from fastapi.routing import iter_route_contexts

from chargebook.web.observing import JsonLines
from tests.office import PASSWORD, on_sqlite

pytestmark = on_sqlite
ROLES = ("auditor", "analyst", "approver", "admin")
# The least role that gets past each route's door. Each role can do all that the ones before can.
ROUTES = {
    None: """GET /healthz, GET /openapi.json, GET /sign-in, POST /sign-in, GET /oidc/start,
        GET /oidc/callback, POST /api/v1/tokens, POST /api/v1/webhooks/stripe,
        POST /api/v1/webhooks/adyen""",
    "auditor": """GET /, GET /queue, GET /queue/count, GET /queue/export, GET /cases/{case},
        GET /review, GET /approvals, GET /period, GET /diagnosis, GET /evaluation, GET /imports,
        GET /log, POST /log/verifications, POST /log/checkpoints, POST /log/packs, GET /metrics,
        GET /api/v1/me, GET /api/v1/breaks, GET /api/v1/reviews, GET /api/v1/cases/{case},
        GET /api/v1/proposals, GET /api/v1/statement, GET /api/v1/imports, GET /api/v1/overview,
        GET /api/v1/positions, POST /api/v1/diagnoses, GET /api/v1/log,
        POST /api/v1/log/checkpoints, POST /api/v1/log/verifications,
        GET /evidence/{number}, GET /evidence/{number}/{name}, GET /api/v1/evidence/{number},
        GET /api/v1/evidence/{number}/{name}, POST /sign-out, DELETE /api/v1/tokens/current""",
    "analyst": """GET /queue/bulk, POST /queue/bulk, POST /queue/views, POST /cases/{case}/owner,
        POST /cases/{case}/comments, POST /cases/{case}/write-offs, POST /cases/{case}/reversals,
        POST /cases/{case}/overrides, POST /cases/{case}/journals, POST /review,
        POST /review/preview, POST /review/samples, POST /approvals/reject,
        POST /approvals/exports, POST /period/closings, POST /period/reopenings, POST /uploads,
        GET /uploads/{upload}, POST /uploads/{upload}/files, POST /uploads/{upload}/removals,
        POST /uploads/{upload}/reading, POST /uploads/{upload}/choices,
        GET /uploads/{upload}/mapping, GET /uploads/{upload}/problems, POST /uploads/{upload}/start,
        POST /api/v1/breaks/assignments, POST /api/v1/breaks/comments,
        POST /api/v1/breaks/write-offs, PUT /api/v1/cases/{case}/owner,
        POST /api/v1/cases/{case}/comments, POST /api/v1/cases/{case}/reviews,
        POST /api/v1/cases/{case}/write-offs, POST /api/v1/cases/{case}/reversals,
        POST /api/v1/cases/{case}/overrides, POST /api/v1/cases/{case}/journals,
        POST /api/v1/proposals/{number}/rejection, POST /api/v1/closings, POST /api/v1/reopenings,
        POST /api/v1/journal-exports, POST /api/v1/imports, POST /cases/{case}/evidence,
        POST /api/v1/cases/{case}/evidence""",
    "approver": "POST /approvals/approve, POST /api/v1/proposals/{number}/approval",
    "admin": "POST /imports/{number}/undo, POST /api/v1/imports/{number}/undo",
}
LEAST = {route: role for role, routes in ROUTES.items() for route in re.split(r",\s+", routes)}


def test_every_route_as_every_role_and_signed_out(web):
    served = {
        f"{method} {each.path_format}"
        for each in iter_route_contexts(web.app.routes)
        for method in (each.methods or set()) - {"HEAD"}
    }
    assert served == set(LEAST)
    for role in ROLES:
        issued = web.api("POST", "/tokens", {"name": role, "password": PASSWORD})
        web.tokens[f"{role}'s program"] = issued.json()["token"]
    for rank, role in enumerate((None, *ROLES)):
        bearer = web.tokens.get(f"{role}'s program", "none")
        headers = {"X-CSRF-Token": web.csrf(role), "Authorization": f"Bearer {bearer}"}
        for route in sorted(LEAST, key=lambda each: each.endswith(("sign-out", "current"))):
            method, path = route.format(
                case="CB-1003", number=999, upload="x", name="a4.pdf"
            ).split()
            answer = web.client.request(method, path, headers=headers | web.cookie(role))
            is_sent_to_sign_in = answer.headers.get("location", "").startswith("/sign-in")
            is_refused = answer.status_code in (401, 403) or (is_sent_to_sign_in and not role)
            assert is_refused == (rank < (None, *ROLES).index(LEAST[route])), (role, route)
            assert answer.status_code < 500, (role, route)
        assert web.api("GET", "/me", by=bearer).status_code == 401
        assert web.page("/queue", role).status_code == 303


def test_a_token_does_only_what_its_scopes_allow(web):
    asked = {"name": "admin", "password": PASSWORD, "scopes": ["read"]}
    token = web.api("POST", "/tokens", asked).json()["token"]
    assert web.get("/me", by=token)["permissions"] == ["read"]
    refused = web.api("POST", "/cases/CB-1003/comments", {"text": "Seen"}, by=token)
    assert (refused.status_code, refused.json()["detail"]) == (
        403,
        "This token lacks the scope 'work'.",
    )


def test_a_cookie_opens_no_api_and_a_form_needs_its_own_csrf_token(web):
    assert web.client.get("/api/v1/breaks", headers=web.cookie("admin")).status_code == 401
    for csrf, status in (("", 403), (web.csrf("analyst"), 403), (web.csrf("admin"), 303)):
        assert web.submit("/cases/CB-1003/comments", text="Seen", csrf=csrf).status_code == status
    assert [e["kind"] for e in web.get("/cases/CB-1003")["history"]] == ["imported", "commented"]


def test_signing_in_leads_only_to_this_site(web):
    for to in ("//example.com", "https://example.com", "/\\example.com", "/\t/example.com"):
        assert web.page("/sign-in", next=to).headers["location"] == "/"
    assert web.page("/sign-in", next="/queue?a=b").headers["location"] == "/queue?a=b"


def test_with_no_accounts_only_this_machine_is_served(office, serve, book):
    office.load(book)
    web = serve(office)
    assert web.client.get("/queue", headers={"Host": "localhost:1"}).status_code == 200
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.example"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"X-Forwarded-For": "127.0.0.1"},
    ):
        for path in ("/queue", "/api/v1/breaks", "/metrics"):
            assert web.client.get(path, headers=headers).status_code == 403
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert (
        web.api("POST", "/cases/CB-1003/comments", {"text": "x"}, headers=foreign).status_code
        == 403
    )
    assert web.api("POST", "/cases/CB-1003/comments", {"text": "x"}).status_code == 201
    for words in (("--host", "0.0.0.0"), ("--url", "https://disputes.example.com")):
        assert "loopback only" in office.refusal("serve", "--port", "0", *words)
    office.staff()
    assert web.client.get("/api/v1/breaks").status_code == 401


def test_guessing_a_password_is_limited(web):
    def attempt(name, password):
        return web.api("POST", "/tokens", {"name": name, "password": password})

    assert [attempt("Admin", "a guess").status_code for _ in range(6)] == [401] * 5 + [429]
    assert int(attempt("admin", PASSWORD).headers["Retry-After"]) > 800
    assert web.submit("/sign-in", None, name="admin", password=PASSWORD).status_code == 429
    assert attempt("analyst", PASSWORD).status_code == 201


def test_uploads_are_limited_and_private(desk, serve, monkeypatch):
    web = serve(desk, most_upload_bytes=10_000)
    large, small = ({"files": ("../../a.csv", b"x" * size)} for size in (20_000, 10))
    assert web.api("POST", "/imports", files=large).json()["status"] == 413
    assert web.api("POST", "/tokens", {"name": "x" * 2**20}).json()["status"] == 413
    assert web.submit("/uploads", files=large).status_code == 413
    place = web.submit("/uploads", files=small).headers["location"]
    assert [each.name for each in web.site.scratch.rglob("*.csv")] == ["a.csv"]
    assert [web.page(place, each).status_code for each in ("admin", "analyst")] == [200, 404]
    monkeypatch.setattr("chargebook.web.intake.uploads._LIFE_SECONDS", 0)
    web.site.uploads.sweep()
    assert not list(web.site.scratch.rglob("*.csv"))
    mapping = {"files": ("m.toml", b'rulebook = "/etc/own.toml"')}
    assert web.api("POST", "/imports", files=mapping).status_code == 422


def test_pages_carry_a_strict_policy_and_load_nothing_from_elsewhere(desk, serve):
    web = serve(desk, url="https://disputes.example.com")
    answer = web.client.get("/sign-in")
    policy = answer.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'") and not re.search(r"unsafe|\*|https?:", policy)
    assert "HttpOnly; SameSite=Lax; Secure" in answer.headers["set-cookie"]
    assert not re.search(r'(?:src|href)="(?!/[^/]|/")', answer.text)
    assert "Zero-Clause BSD" in web.client.get("/static/htmx.LICENSE.txt").text


def test_logs_and_metrics_hold_no_secret_and_no_text(web, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "chargebook.web")
    web.api("POST", "/tokens", {"name": "admin", "password": PASSWORD})
    web.submit("/cases/CB-1003/comments", text="Private words")
    web.page("/queue", search="Private words")
    monkeypatch.setattr("chargebook.desk.showing.show", lambda *_: int("Private words"))
    failed = web.api("GET", "/cases/CB-1003")
    assert failed.status_code == 500
    metrics = web.client.get(
        "/metrics", headers={"Authorization": f"Bearer {web.tokens['auditor']}"}
    )
    lines = list(map(JsonLines().format, caplog.records))
    for secret in ("Private", PASSWORD, "CB-1003", *web.tokens.values()):
        assert secret not in "".join([*lines, metrics.text, failed.text])
    logged = list(map(json.loads, lines))
    assert [each["error"] for each in logged if "error" in each] == ["ValueError"]
    assert {"route": "/queue", "status": 200}.items() <= logged[3].items()
    assert f"chargebook_open_breaks {web.get('/breaks')['count']}.0" in metrics.text
    assert 'chargebook_requests_total{method="GET",route="/queue",status="200"} 1.0' in metrics.text
