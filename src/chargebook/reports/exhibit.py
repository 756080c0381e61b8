"""A verdict on evidence as one PDF page. The same verdict always gives the same bytes."""

import io
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, Literal
from xml.sax.saxutils import escape

import matplotlib
from reportlab.lib import colors, pagesizes
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, Spacer, Table

from chargebook.book.errors import OutputError
from chargebook.evidence import wording
from chargebook.evidence.verdict import Verdict
from chargebook.reports import evidence
from chargebook.reports.plain import inert

Paper = Literal["letter", "a4"]
_PAPERS = {"letter": pagesizes.LETTER, "a4": pagesizes.A4}
_FIRST = ("L24", "L14", "L3")
_POINTS = (8, 7.5, 7, 6.5, 6)
_MARGIN, _MOST_GROWTH = 30, 60
_WIDTHS = {2: (0.2, 0.8), 3: (0.2, 0.14, 0.66), 4: (0.2, 0.33, 0.33, 0.14)}
_PLAIN, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
_GREY, _WASH = colors.HexColor("#b8bec7"), colors.HexColor("#f1f3f6")


class DoesNotFitError(OutputError):
    """Not even in the smallest type, without its times."""


def exhibit(found: Verdict, paper: Paper = "letter") -> bytes:
    """The type shrinks, and then the times go. No limit is ever left out."""
    _letters()
    width, height = _PAPERS[paper]
    room = width - 2 * _MARGIN, height - 2 * _MARGIN
    for points, has_times in (*((each, True) for each in _POINTS), (_POINTS[-1], False)):
        parts = list(_Page(found, points, room[0]).parts(has_times=has_times))
        heights = [each.wrap(*room)[1] for each in parts]
        if sum(heights) <= room[1]:
            break
    else:
        raise DoesNotFitError("The exhibit does not fit on one page.")
    file, top = io.BytesIO(), height - _MARGIN
    canvas = Canvas(file, (width, height), invariant=True, initialFontName=_PLAIN, lang="en")
    canvas.setTitle(f"Agent purchase evidence: {found.verdict}")
    canvas.setAuthor(found.verifier)
    for part, own in zip(parts, heights, strict=True):
        part.drawOn(canvas, _MARGIN, top := top - own)
    canvas.save()
    return file.getvalue()


@cache
def _letters() -> frozenset[int]:
    """Registers the fonts, and gives the characters that both have."""
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    fonts = [TTFont(name, folder / f"{name}.ttf") for name in (_PLAIN, _BOLD)]
    for each in fonts:
        pdfmetrics.registerFont(each)
    return frozenset(fonts[0].face.charToGlyph).intersection(fonts[1].face.charToGlyph)


def _is_drawn(letter: str) -> bool:
    """Not what the font lacks, nor what would be set backwards."""
    return ord(letter) in _letters() and unicodedata.bidirectional(letter) not in ("R", "AL")


class _Page:
    def __init__(self, found: Verdict, points: float, width: float) -> None:
        self._found, self._points, self._width = found, points, width

    def parts(self, *, has_times: bool) -> Iterator[Any]:
        found, limits = self._found, self._found.limit_texts
        yield self._text("Evidence of a purchase made by an agent", _BOLD, 1.6)
        yield Spacer(0, self._points / 2)
        yield from (self._text(f"{limits[each]} ({each})") for each in _FIRST if each in limits)
        for section in evidence.findings(found):
            yield from self._section(section.title, section.rows, section.heads)
        yield Spacer(0, self._points / 2)
        yield self._text(wording.NOT_SHOWN)
        yield Spacer(0, self._points / 2)
        yield self._verdict()
        bindings = [f"{name}: {evidence.state(found, name)}" for name in found.bindings]
        yield from self._columns("All bindings", bindings, 3)
        if has_times and found.times:
            times = [f"{evidence.cut(e.at)}  {e.what} ({e.clock})" for e in found.times]
            yield from self._columns("Times, and whose clock gave each", times, 2)
        yield from self._heading("Other limits")
        others = [f"{words} ({id_})" for id_, words in limits.items() if id_ not in _FIRST]
        yield from map(self._text, others if has_times else [" ".join(others)])
        yield from self._heading("")
        yield self._text(f"Verdict {found.sha256}", scale=0.9)
        yield self._text(f"Bundle {found.bundle_sha256 or 'not fetched'}", scale=0.9)
        if pointer := found.pointer:
            pointed = f"Pointer {evidence.cut(pointer.uri)}, to {pointer.entry}: {pointer.status}"
            yield self._text(pointed, scale=0.9)
        checked = f"Checked {found.mode} at {found.checked_at} by {found.verifier}"
        yield self._text(f"{checked} {found.verifier_commit or ''}", scale=0.9)

    def _verdict(self) -> Any:
        found = self._found
        reason = f", {found.reason}" * bool(found.reason)
        lines = [self._text(f"{found.verdict} (rule {found.rule}{reason})", _BOLD, 1.3)]
        lines += map(self._text, (found.text, *evidence.failures(found)))
        lines += (self._text(f"Warning: {evidence.cut(each.message)}") for each in found.warnings)
        box = ("BOX", (0, 0), (-1, -1), 0.8, colors.black), ("BACKGROUND", (0, 0), (-1, -1), _WASH)
        return Table(
            [[lines]],
            [self._width],
            style=[
                *box,
                ("FONT", (0, 0), (-1, -1), _PLAIN),
                ("BOTTOMPADDING", (0, 0), (-1, -1), 5),
            ],
        )

    def _text(self, text: str, font: str = _PLAIN, scale: float = 1) -> Any:
        size = self._points * scale
        shown = "".join(
            "".join(run) if is_drawn else f"[{len(list(run))} characters: see the verdict]"
            for is_drawn, run in groupby(inert(text), _is_drawn)
        )
        if len(shown) > len(text) + _MOST_GROWTH:
            shown = shown[: len(text) + _MOST_GROWTH] + "…"
        return Paragraph(
            escape(shown),
            ParagraphStyle("", None, fontName=font, fontSize=size, leading=size * 1.22),
        )

    def _heading(self, title: str) -> Iterator[Any]:
        yield Spacer(0, self._points * 0.6)
        yield self._table(
            [[self._text(title, _BOLD)]], [1], ("LINEBELOW", (0, 0), (-1, -1), 0.4, _GREY)
        )
        yield Spacer(0, 1.5)

    def _section(
        self, title: str, rows: Sequence[evidence.Row], heads: evidence.Row
    ) -> Iterator[Any]:
        yield from self._heading(title)
        cells = [
            [self._text(e, _BOLD if e in ("DIFFERS", "OUTSIDE") else _PLAIN) for e in row]
            for row in rows
        ]
        titles = [[self._text(each, _BOLD, 0.9) for each in heads]] * bool(heads)
        yield self._table(titles + cells, _WIDTHS[len(rows[0])])

    def _columns(self, title: str, lines: Sequence[str], count: int) -> Iterator[Any]:
        yield from self._heading(title)
        each = -(-len(lines) // count)
        columns = [list(map(self._text, lines[n * each : (n + 1) * each])) for n in range(count)]
        yield self._table([[column or "" for column in columns]], [1 / count] * count)

    def _table(self, cells: list[list[Any]], shares: Sequence[float], *more: Any) -> Any:
        whole = (0, 0), (-1, -1)
        tight = [(f"{each}PADDING", *whole, 0) for each in ("LEFT", "TOP", "BOTTOM")]
        style = [*tight, ("VALIGN", *whole, "TOP"), ("FONT", *whole, _PLAIN), *more]
        return Table(cells, [self._width * each for each in shares], style=style)
