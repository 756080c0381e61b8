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
    sets = {name: load(SETS / f"{name}.jsonl") for name in WRITERS}
    everything = [each for requests in sets.values() for each in requests]
    np.savez(HEADS, **fit(encoder, everything))
    packets = []
    for requests in sets.values():
        others = [each for each in everything if each not in requests]
        auditor = LocalAuditor(encoder, fit(encoder, others))
        packets += [assemble(each["text"], [auditor.read(each["text"])]) for each in requests]
    report("each writer left out in turn", everything, packets)


if __name__ == "__main__":
    main()
