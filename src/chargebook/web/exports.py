"""Files that a use case writes, as downloads."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fastapi import Response

from chargebook.desk import audit_pack, evidence, journals
from chargebook.desk.access import Desk
from chargebook.evidence.datapoints import datapoints
from chargebook.web import rendering
from chargebook.web.site import Site


@dataclass(frozen=True, slots=True)
class Exported:
    number: int
    format: str
    content: bytes

    def response(self) -> Response:
        name = f"journals-{self.number}.{self.format.replace('netsuite', 'netsuite.csv')}"
        response = rendering.download(name, lambda file: file.write(self.content))
        response.headers["Export-Number"] = str(self.number)
        return response


def journals_file(desk: Desk, site: Site, format_: str, again: int | None) -> Exported:
    with tempfile.TemporaryDirectory(dir=site.scratch) as folder:
        path = Path(folder, "journals")
        number, _ = journals.export(desk, path, format_, site.options.layout, again)
        return Exported(number, format_, path.read_bytes())


def audit_pack_file(desk: Desk, site: Site) -> Response:
    with tempfile.TemporaryDirectory(dir=site.scratch) as folder:
        size = audit_pack.write(desk, path := Path(folder, "pack"), site.options.signing_key)
        with path.open("rb") as pack:
            return rendering.download(f"audit-{size}.zip", lambda e: shutil.copyfileobj(pack, e))


def evidence_file(desk: Desk, number: int, name: str) -> Response:
    found = evidence.verdict(desk, number)
    if name.endswith(".pdf"):
        from chargebook.reports.exhibit import exhibit

        content = exhibit(found, "a4" if name == "a4.pdf" else "letter")
    elif name == "bundle.json":
        content = evidence.bundle_of(desk, number)
    else:
        content = found.file() if name == "verdict.json" else datapoints(found)
    return rendering.download(f"evidence-{number}-{name}", lambda file: file.write(content))
