"""The format's own samples, with the results that their publisher gives."""

import json

import httpx2
import pytest

from chargebook.evidence.fetching import Fetcher
from chargebook.evidence.trust import read_pins
from chargebook.evidence.verifying import Verifier
from tests.conftest import SHARED
from tests.evidence.bundles import flags

DATA = SHARED / "evidence/data"
pytestmark = pytest.mark.skipif(
    not DATA.is_dir(), reason="the samples are not beside this checkout"
)


@pytest.mark.parametrize("mode", ["offline", "online"])
@pytest.mark.parametrize("name", ["we-5-1", "we-5-2"])
def test_every_published_value(name, mode, cli):
    case, pins = json.loads((DATA / "expected.json").read_text())["cases"][name], read_pins(DATA)
    stand_in = case["stand_in"]
    answers = {
        pins.witness + stand_in["witness_path"]: json.dumps(stand_in["witness_body"]).encode(),
        stand_in["jwks_uri"]: (DATA / stand_in["jwks_file"]).read_bytes(),
    }

    def answer(request):
        body = answers.pop(f"https://{request.headers['Host']}{request.url.raw_path.decode()}")
        return httpx2.Response(200, stream=httpx2.ByteStream(body))

    async def resolve(_):
        return ["93.184.215.14"]

    if mode == "online":
        verifier = Verifier(pins, True, Fetcher(resolve, lambda: httpx2.MockTransport(answer)))
        found = json.loads(
            verifier.verify((DATA / case["bundle"]).read_bytes(), case["charge"]).file()
        )
        assert not answers
    else:
        words = "verify", DATA / case["bundle"], "--pins", DATA / "pins.json"
        found = json.loads(cli("evidence", *words, *flags(case["charge"])).stdout)
    found["exceeded"] = found["limits_exceeded"]
    expected = case["both_modes"] | case[mode] | {e: case[e] for e in ("bundle_sha256", "charge")}
    assert {each: found[each] for each in expected} == expected
    assert list(found["bindings"]) == list(expected["bindings"])
    assert found["warnings"] == []
