"""Rebuilds the audit's `model` folder, and cross-validates it: `python -m training.requests`."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.audit import SETS, load, report
from chargebook.changes.audit.encoder import SHIPPED, Encoder
from chargebook.changes.audit.local import HEADS, LocalAuditor
from chargebook.changes.audit.packet import assemble
from chargebook.notes.base_model import WIDTH
from chargebook.notes.weights import DIFFERENCE
from chargebook.pipeline.settings import Settings
from training.requests.fit import fit

WRITERS = ("chat", "desk", "formal", "product", "terse")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model-dir", type=Path, help="the base model, if not from Hugging Face")
    options = parser.parse_args()
    np.savez(SHIPPED / DIFFERENCE, placeholders=np.zeros((0, WIDTH), np.float32))
    encoder = Encoder(Settings().cache_folder, options.model_dir)
    sets = [load(SETS / f"{name}.jsonl") for name in WRITERS]
    documents = load(SETS / "documents.jsonl")
    everything = [each for requests in (*sets, documents) for each in requests]
    np.savez(HEADS, **fit(encoder, everything))
    packets = {}
    for n, written in enumerate(sets):
        # Only one set has documents, so every fold leaves out a share of it.
        requests = written + documents[n :: len(sets)]
        others = [each for each in everything if each not in requests]
        auditor = LocalAuditor(encoder, fit(encoder, others))
        for each in requests:
            packets[each["id"]] = assemble(each["text"], [auditor.read(each["text"])])
    for name, requests in (
        ("short requests", everything[: -len(documents)]),
        ("documents", documents),
    ):
        report(f"cross-validation, {name}", requests, [packets[each["id"]] for each in requests])


if __name__ == "__main__":
    main()
