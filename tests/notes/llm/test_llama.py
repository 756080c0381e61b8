"""Both SDKs against a real llama.cpp server. The model is too small to judge for accuracy."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

import chargebook
from chargebook.book.claims import Kind
from chargebook.notes.llm import prompt, providers
from chargebook.notes.masking import HOLE, subject_placeholder
from tests.helpers import write_rows
from tests.notes.llm import gguf_file

SERVER = os.environ.get("CHARGEBOOK_TESTS_LLAMA_SERVER") or shutil.which("llama-server")


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    if not SERVER:
        pytest.skip("llama-server is not installed")
    model = tmp_path_factory.mktemp("llama") / "model.gguf"
    gguf_file.write(model)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --temp 0 --threads 1 --parallel 1 --ctx-size 4096"
    with subprocess.Popen([SERVER, "--model", model, *options.split()]) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            model.unlink()


def is_ready(port):
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
    except OSError:
        return False
    return True


def test_the_server_keeps_to_the_schema(url):
    question = prompt.question(f"{HOLE} became final.", subject_placeholder(Kind.DECISION, 0))
    reply = providers.connect("openai:smol", url).ask(prompt.INSTRUCTIONS, question, prompt.SCHEMA)
    assert list(json.loads(reply.text)["claims"][0]) == ["effect", "subject", "day", "certainty"]


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
def test_the_canary_stops_so_weak_a_model_and_the_prefix_is_cached(vendor, url, book, tmp_path):
    note = ["CB-1002", "Network liaison", "ND-3002 became final on 2026-05-20."]
    write_rows(book / "notes.csv", [["case", "desk", "text"], note])
    options = {"llm": f"{vendor}:smol", "llm_url": url, "cache_dir": tmp_path / "cache"}
    with pytest.raises(chargebook.ModelUnavailableError, match="test note"):
        chargebook.reconcile(book, reader="llm", **options)
    found = chargebook.reconcile(book, reader="llm", canary=False, **options)
    assert found.cases.filter(case="CB-1002")["verdict"].item() in ("HELD", "MISSING-CREDIT")

    record = (tmp_path / "cache/llm-calls.jsonl").read_text().splitlines()
    canary, call = map(json.loads, record)
    assert canary["prefix"] == call["prefix"]
    assert call["tokens"]["cache_read"] > 10 * call["tokens"]["input"] > 0
    assert call["cost"] is None
