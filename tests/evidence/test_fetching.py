"""The resolver and the transport are the tests' own, so no address here is ever contacted."""

import asyncio
import gzip
import ssl
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from chargebook.evidence.fetching import KEYS, POINTER, WITNESS, Fetcher, FetchError

PUBLIC, URL = "93.184.215.14", "https://gate.example/keys"


class Stream(httpx2.AsyncByteStream):
    def __init__(self, chunks, pause=0):
        self.chunks, self.pause = chunks, pause

    async def __aiter__(self):
        for each in self.chunks:
            await asyncio.sleep(self.pause)
            yield each


def ok(*chunks, pause=0, **headers):
    return httpx2.Response(200, headers=headers, stream=Stream(chunks, pause))


def moved(to):
    return httpx2.Response(302, headers={"Location": to})


class Network:
    def __init__(self, *answers, **names):
        self.answers, self.names, self.sent = list(answers), names, []
        self.fetch = Fetcher(self.resolve, lambda: httpx2.MockTransport(self.answer))

    async def resolve(self, host):
        return self.names.get(host.partition(".")[0], [PUBLIC])

    def answer(self, request):
        self.sent.append(request)
        return self.answers.pop(0)

    def refusal(self, url=URL, rules=KEYS):
        with pytest.raises(FetchError) as raised:
            self.fetch(url, rules)
        return str(raised.value)


def test_it_connects_to_the_address_that_was_checked():
    network = Network(moved("/new"), ok(b"{", b"}"), gate=["2606:2800:21f::1", PUBLIC])
    assert network.fetch("https://Gate.example:443/keys", KEYS) == b"{}"
    request = network.sent[1]
    assert str(request.url) == "https://[2606:2800:21f::1]/new"
    assert request.headers["Host"] == request.extensions["sni_hostname"] == "gate.example"


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "192.0.0.8", "::1", "::", "fe80::1", "fd00::1", "fec0::1"),
        *("ff02::1", "::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_a_name_with_any_address_that_is_not_public_is_refused(address):
    network = Network(moved("https://inside.example/"), inside=[PUBLIC, address])
    assert network.refusal("https://inside.example/") == "its address is not public"
    assert network.refusal(rules=POINTER) == "its address is not public"
    assert len(network.sent) == 1


@pytest.mark.parametrize(
    "url",
    [
        "http://gate.example/",
        "https://gate.example:8443/",
        "https://a@gate.example/",
        "file:///keys",
        "https://",
        "//gate.example",
    ],
)
def test_only_plain_https_is_fetched_or_followed(url):
    network = Network(moved(url if "://" in url and len(url) > 9 else "https://other.example/"))
    assert "not allowed" in network.refusal(url)
    assert "not allowed" in network.refusal()
    assert len(network.sent) == 1


def test_the_limits_on_redirects_status_size_and_time():
    for rules, most in ((WITNESS, 0), (KEYS, 1), (POINTER, 5)):
        assert Network(*(moved("/on") for _ in range(most)), ok(b"1")).fetch(URL, rules) == b"1"
        assert "too often" in Network(*(moved("/on") for _ in range(most + 1))).refusal(URL, rules)
    assert "status 204" in Network(httpx2.Response(204)).refusal()
    assert len(Network(ok(b"x" * 2**20)).fetch(URL, KEYS)) == 2**20
    endless = httpx2.Response(200, stream=Stream(iter(lambda: b"x" * 2**16, None)))
    assert "over 1 MB" in Network(endless).refusal()
    packed = gzip.compress(bytes(2**22))
    assert Network(ok(packed, **{"Content-Encoding": "gzip"})).fetch(URL, KEYS) == packed
    dripping = httpx2.Response(200, stream=Stream(iter(lambda: b"x", None), 0.01))
    assert "took over" in Network(dripping).refusal(URL, replace(KEYS, seconds=0.1))


def test_a_pinned_witness_may_be_private_and_is_plain_only_on_loopback():
    assert Network(ok(b"1"), gate=["10.0.0.1"]).fetch(URL, WITNESS) == b"1"
    assert "not allowed" in Network().refusal("http://gate.example/", WITNESS)


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello")


def test_the_certificate_must_be_for_the_name():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=gate.example")
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("gate.example")]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    Path("both.pem").write_bytes(certificate.public_bytes(pem) + private)
    (ours := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain("both.pem")
    (trust := ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)).load_verify_locations("both.pem")

    async def here(_):
        return ["127.0.0.1"]

    trusting = Fetcher(here, lambda: httpx2.AsyncHTTPTransport(verify=trust))
    with HTTPServer(("127.0.0.1", 0), Hello) as server:
        server.socket = ours.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        url = f"https://gate.example:{server.server_port}/"
        try:
            assert trusting(url, WITNESS) == b"hello"
            for fetch, address, rules, words in (
                (trusting, url.replace("gate", "other"), WITNESS, "no secure connection"),
                (Fetcher(here), url, WITNESS, "no secure connection"),
                (trusting, url, POINTER, "not public"),
            ):
                with pytest.raises(FetchError, match=words):
                    fetch(address, rules)
        finally:
            server.shutdown()
