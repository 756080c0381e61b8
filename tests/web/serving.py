"""A real server on loopback, and the programs and browsers that call it."""

import re
import threading
from contextlib import contextmanager

import httpx2

from chargebook.pipeline.settings import Settings
from chargebook.web import serving
from chargebook.web.options import Options
from chargebook.web.site import running


class Served:
    def __init__(self, site, app, client):
        self.site, self.app, self.client, self.tokens = site, app, client, {}
        self.url = str(client.base_url).rstrip("/")

    def api(self, method, path, json=None, by="admin", headers=None, **more):
        token = self.tokens.get(by, by) if self.tokens else None
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return self.client.request(method, f"/api/v1{path}", json=json, headers=headers, **more)

    def get(self, path, by="admin", **params):
        answer = self.api("GET", path, by=by, params=params)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def seen(self, case):
        return {"If-Match": self.api("GET", f"/cases/{case}").headers["ETag"]}

    def cookie(self, by):
        return {"Cookie": f"{self.site.cookie}={self.tokens.get(by, 'none')}"}

    def page(self, path, by="admin", **params):
        return self.client.get(path, headers=self.cookie(by), params=params or None)

    def csrf(self, by):
        page = self.page("/no-such-page" if by or not self.tokens else "/sign-in", by)
        return re.search('name="csrf" content="(.*?)"', page.text)[1]

    def submit(self, path, by="admin", files=None, **fields):
        fields = {"csrf": self.csrf(by)} | fields
        return self.client.post(path, data=fields, files=files, headers=self.cookie(by))


@contextmanager
def served(location, settings=None, **options):
    options = Options(settings or Settings(reader="none"), **options)
    with running(location, options) as site, serving.listening(site, "127.0.0.1", 0) as listener:
        server, url = serving.server_of(site), f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx2.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield Served(site, server.config.app, client)
        finally:
            server.should_exit = True
            thread.join()
