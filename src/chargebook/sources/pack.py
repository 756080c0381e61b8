"""Parses one case pack: keyed lines, then blocks opened by `-- TITLE ---`."""

import re
from dataclasses import dataclass, field

from chargebook.book.limits import MOST_NOTE_CHARACTERS
from chargebook.book.tables import ATTRIBUTE
from chargebook.sources.layout import REQUIRED, TABLES, Header, best_header

Cells = dict[str, str | int | None]

TOTALS = {"TOTAL DEBITS": "debits", "TOTAL CREDITS": "credits", "NET TO MERCHANT": "net"}
_KEYS = {
    "FILE": "file",
    "CASE": "case",
    "MERCHANT ACCOUNT": ATTRIBUTE + "merchant account",
    "MERCHANT": "merchant",
    "ISSUER": ATTRIBUTE + "issuer",
    "TRANSACTION AMOUNT": ATTRIBUTE + "transaction amount",
    "TRANSACTION": ATTRIBUTE + "transaction",
    "DISPUTE CATEGORY": ATTRIBUTE + "category",
    "DISPUTED AMOUNT": "disputed_amount",
    "CURRENCY": "currency",
    "AS AT": "as_at",
    "PACK COMPILED": ATTRIBUTE + "pack compiled",
    "CHARGEBACK FEE": "chargeback_fee",
    "ARBITRATION FEE": "arbitration_fee",
    "STATUS": "matcher_status",
    **TOTALS,
}
_KEYED = re.compile(
    rf"({'|'.join(_KEYS).replace(' ', r'[ _-]+')})(?: ID| NO\.?| NUMBER)?(?:\s*:\s*|\s+|$)(.*)",
    re.IGNORECASE,
)
_BLOCKS = {
    "NOTES": "notes",
    "FEE SCHEDULE": "fees",
    "LIFECYCLE": "events",
    "DECISIONS": "decisions",
    "POSTINGS": "postings",
    "MATCH": "matcher",
}
_TITLE = re.compile(r"[-\u2013\u2014]{2,}\s*([A-Za-z].*?)[\s\-\u2013\u2014]*")
_NOTE = re.compile(
    r"NOTE\s*:\s*(?:([^:0-9.;(]{1,40}(?:\([^():]{1,60}\))?\s*):(?!//)\s*)?(.*)", re.IGNORECASE
)
_EXPORTED = re.compile(r"exported (?:on )?([^)]*?[0-9][^)]*?)(?: from|\))", re.IGNORECASE)
_NO_ROWS = re.compile(r"\(?(?:none|no \w+)(?: on file| recorded)?\.?\)?", re.IGNORECASE)
_DATE_IN_WORDS = re.compile(
    r"\d{1,2}(?:st|nd|rd|th)? [A-Za-z]{3,9},? \d{4}|[A-Za-z]{3,9} \d{1,2},? \d{4}"
)
_ROW_BLOCKS = ("events", "decisions", "postings")


@dataclass(slots=True)
class Pack:
    source: str
    keyed: dict[str, str] = field(default_factory=dict)
    line_of: dict[str, int] = field(default_factory=dict)
    rows: dict[str, list[Cells]] = field(default_factory=dict)
    faults: list[tuple[int | None, str]] = field(default_factory=list)


def is_pack(text: str) -> bool:
    top = [line.strip()[:200] for line in text[:20_000].split("\n")]
    keys = {_key(found[1]) for found in map(_KEYED.fullmatch, top) if found}
    has_block = any(_block(found[1]) for found in map(_TITLE.fullmatch, top) if found)
    return len(keys & {"file", "case", "as_at", "disputed_amount", "currency"}) >= 3 - 2 * has_block


def parse_pack(text: str, source: str) -> Pack:
    pack = Pack(source)
    block: str | None = "header"
    header: Header | None = None
    for number, line in enumerate((each.strip() for each in text.split("\n")), start=1):
        in_note = block == "notes" and pack.rows["notes"]
        if not line.strip("=-_*\x1a\u2013\u2014 ") or (_NO_ROWS.fullmatch(line) and not in_note):
            continue
        title = _TITLE.fullmatch(line[:200])
        if note := _NOTE.fullmatch(line):
            cells: Cells = {"row": number, "desk": note[1] and note[1].strip(), "text": note[2]}
            pack.rows.setdefault("notes", []).append(cells)
        elif title and (not in_note or (_block(title[1]) and line.endswith("--"))):
            block, header = _block(title[1]), None
            _open(pack, block, title[1], number)
        elif block == "notes":
            _continue_note(pack, line, number)
        elif block in _ROW_BLOCKS and header is None and (header := _header(block, line)):
            continue
        elif (keyed := _KEYED.fullmatch(line)) and (
            block not in _ROW_BLOCKS or _key(keyed[1]) in TOTALS.values()
        ):
            _keep(pack, _key(keyed[1]), keyed[2], number)
        elif block in _ROW_BLOCKS:
            pack.rows[block].append(_row(block, header, line) | {"row": number})
    pack.faults += [
        (None, f"the pack has no {block} block; it may have been cut short")
        for block in (*_ROW_BLOCKS, "notes")
        if block not in pack.rows
    ]
    return pack


def _key(printed: str) -> str:
    return _KEYS[re.sub(r"[ _-]+", " ", printed.upper())]


def _block(title: str) -> str | None:
    name = " ".join(title.partition("(")[0].upper().split())
    return next((block for word, block in _BLOCKS.items() if word in name), None)


def _open(pack: Pack, block: str | None, title: str, number: int) -> None:
    if block is None:
        pack.faults.append((number, f"the block {title[:60]!r} is unknown, and was not read"))
    elif block in REQUIRED:
        pack.rows.setdefault(block, [])
    if block == "events" and (exported := _EXPORTED.search(title)):
        _keep(pack, "exported_on", exported[1], number)


def _keep(pack: Pack, key: str, value: str, number: int) -> None:
    if key in pack.keyed:
        pack.faults.append((number, f"this repeats row {pack.line_of[key]}; a pack holds one case"))
    elif value:
        pack.keyed[key], pack.line_of[key] = value, number


def _continue_note(pack: Pack, line: str, number: int) -> None:
    if notes := pack.rows["notes"]:
        # Once past the limit it will be rejected, so the rest is not copied line after line.
        if len(text := str(notes[-1]["text"])) <= MOST_NOTE_CHARACTERS:
            notes[-1]["text"] = f"{text} {line}"
    else:
        pack.faults.append((number, "this line among the notes does not start with 'NOTE:'"))


def _header(block: str, line: str) -> Header | None:
    header = best_header([["case", *line.split()]], list(TABLES.values()))
    return header if header and header.layout.name == block and not header.missing else None


def _row(block: str, header: Header | None, line: str) -> Cells:
    if header is None:
        return {"fault": f"the {block} block has no line of column titles above this row"}
    width = len(header.titles) - 1
    # Long ids push cells together, and dates and amounts may hold single spaces of their own.
    kept_whole = _DATE_IN_WORDS.sub(lambda found: found[0].replace(" ", "\0"), line)
    optional = [index for name, index in header.columns.items() if name in ("ref", "action")]
    splits = [line.split("\t"), re.split(r"\s{2,}|\t", line), kept_whole.split()]
    fitting = [cells for cells in splits if len(cells) == width]
    if len(splits[1]) == width - 1 and re.search(r"^[0-9]{3}\b[.,]", splits[2][-1]):
        fitting = []
    for index in optional:
        fitting += [
            [*cells[: index - 1], "", *cells[index - 1 :]]
            for cells in splits
            if len(cells) == width - 1
        ]
    if not fitting:
        return {"fault": f"the row has {len(splits[2])} cells under {width} column titles"}
    cells = ["", *(cell.replace("\0", " ").strip() for cell in fitting[0])]
    return {name: cells[index] or None for name, index in header.columns.items()}
