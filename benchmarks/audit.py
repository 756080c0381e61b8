"""The offline audit's scores on model-written and model-labelled requests.

python -m benchmarks.audit [FILE...]

Nothing was fitted or tuned to the two `left-out` sets. `seed.jsonl` helped to choose the method.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from chargebook.changes.audit.encoder import Encoder
from chargebook.changes.audit.findings import Kind, overlap
from chargebook.changes.audit.local import LocalAuditor
from chargebook.changes.audit.packet import Packet, assemble
from chargebook.pipeline.settings import Settings

SETS = Path(__file__).parents[1] / "training" / "requests"
SCORED = [SETS / f"{name}.jsonl" for name in ("seed", "left-out", "left-out-documents")]
LABELLED = [each for each in Kind if each not in (Kind.MISSING_FACT, Kind.OMISSION)]
Request = dict[str, Any]


def load(path: Path) -> list[Request]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def scores(requests: list[Request], packets: list[Packet]) -> Counter[tuple[str, str]]:
    """A finding matches one label at most, and a label one finding."""
    counts: Counter[tuple[str, str]] = Counter()
    for request, packet in zip(requests, packets, strict=True):
        unused = [each for each in packet.findings if each.kind in LABELLED]
        counts.update((row, "found") for each in unused for row in (each.kind, "all"))
        for label in request["findings"]:
            counts.update((row, "labelled") for row in (label["kind"], "all"))
            if match := next((f for f in unused if f.matches(**label)), None):
                unused.remove(match)
                counts.update((row, "matched") for row in (label["kind"], "all"))
                whole = all(any(overlap(a, b) for b in match.quotes) for a in label["quotes"])
                counts[label["kind"], "whole"] += whole
        group = "flawed" if request["findings"] else "sound"
        counts[group, "requests"] += 1
        counts[group, "findings"] += len(packet.findings)
        counts[group, "by rule"] += sum(each.kind not in LABELLED for each in packet.findings)
        counts[group, "readiness"] += packet.readiness
        counts["parts", "right"] += len(packet.parts) == request["parts"]
    return counts


def report(name: str, requests: list[Request], packets: list[Packet]) -> None:
    counts = scores(requests, packets)
    print(f"{name}: {len(requests)} requests")
    for row in (*LABELLED, "all"):
        matched, labelled, found = (counts[row, each] for each in ("matched", "labelled", "found"))
        print(
            f"  {row:<22} recall {matched / max(labelled, 1):6.1%} ({matched}/{labelled})"
            f"  precision {matched / max(found, 1):6.1%} ({matched}/{found})"
        )
    print(f"  contradictions with both quotes right: {counts[Kind.CONTRADICTION, 'whole']}")
    for group in ("sound", "flawed"):
        total = counts[group, "requests"]
        print(
            f"  {total} {group} requests: {counts[group, 'findings']} findings of any kind, "
            f"{counts[group, 'by rule']} of them missing_fact or omission; "
            f"mean readiness {counts[group, 'readiness'] / max(total, 1):.1f}"
        )
    print(f"  number of parts right: {counts['parts', 'right']}")


def main() -> None:
    auditor = LocalAuditor(Encoder(Settings().cache_folder, None))
    for path in map(Path, sys.argv[1:] or SCORED):
        requests = load(path)
        packets = [assemble(each["text"], [auditor.read(each["text"])]) for each in requests]
        report(path.name, requests, packets)


if __name__ == "__main__":
    main()
