"""An OpenID Connect provider on loopback, whose ID tokens say whatever a test wants."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import RSAKey


def new_key():
    return RSAKey.generate_key(2048, {"kid": "one"})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, parts = self.server, urlsplit(self.path)
        if parts.path == "/authorize":
            asked, code = dict(parse_qsl(parts.query)), str(len(server.grants))
            server.grants[code] = asked
            back = urlencode({"code": code, "state": asked["state"]})
            self.answer(302, {}, f"{asked['redirect_uri']}?{back}")
        elif parts.path == "/keys":
            self.answer(200, {"keys": [server.published.as_dict(private=False)]})
        else:
            places = {
                "authorization_endpoint": "authorize",
                "token_endpoint": "token",
                "jwks_uri": "keys",
            }
            urls = {name: f"{server.url}/{path}" for name, path in places.items()}
            self.answer(
                200,
                urls | {"issuer": server.url, "id_token_signing_alg_values_supported": ["RS256"]},
            )

    def do_POST(self):
        server = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked, now = server.grants[form["code"]], int(time.time())
        if asked["code_challenge"] != create_s256_code_challenge(form["code_verifier"]):
            return self.answer(400, {"error": "invalid_grant"})
        claims = {"iss": server.url, "aud": asked["client_id"], "nonce": asked["nonce"]}
        claims |= {"sub": "1", "iat": now, "exp": now + 300} | server.claims
        signed = jwt.encode({"alg": "RS256", "kid": "one"}, claims, server.key)
        self.answer(200, {"access_token": "unused", "token_type": "Bearer", "id_token": signed})

    def answer(self, status, body, location=""):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.grants, server.claims = f"http://127.0.0.1:{server.server_port}", {}, {}
        server.key = server.published = new_key()
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield server
        finally:
            server.shutdown()
