"""A request's statements: the sentences and list items that a finding may quote."""

import re
from collections.abc import Iterator

from chargebook.notes.sentences import sentences

_MOST_CHARACTERS = 320
_MARKER = r"(?:[-*+\u2022>]|#{1,6}|\[[ xX]\]|\(?(?:\d{1,2}|[a-h])[.)])[ \t]+"
_NOT_PROSE = re.compile(r"(?ms)^ {0,3}(```|~~~)(?!gherkin).*?^ {0,3}\1|<!--.*?-->|[^\S\n]{80,}")
# An editor wraps a line near its margin, and in the middle of a sentence.
_WRAPPED = re.compile(
    rf"(?m)^(?!#)(.{{54,119}}[^.!?:|\s] ?)\n(?![ \t]*(?:{_MARKER}|\n|\||[\w ]{{1,24}}: ))"
)
_ITEM = re.compile(r"(?:(?<=[;:,])|(?<=[;,] and)) (?=\(?(?:\d|[a-h])\) )")
_LEADING = re.compile(rf"\s*(?:{_MARKER})*")
_HEADING = re.compile(r"#{1,6} .*|[*_]*(?:\w+ ){0,3}\w+(?:[*_]*:[*_]*|\*\*)|(?:\w+ )?\w+")
_BREAKS = (r"; ", r"[:,] ", r"\s", r".")
_WORD = re.compile(r"[^\W\d_]{2,}")
COMMON = frozenset(
    re.findall(
        r"\w+",
        """a an the and or but if of to in on at by for from with as is are be been was were it its
        this that these those we our us you your they their them he she his her i my me so not no
        do does has have had will would should must can may when which who what there than then
        also please each every any all into up out only""",
    )
)


def outline(text: str) -> list[tuple[str, str]]:
    """Each statement, an exact part of `text`, after the heading that it stands under.

    Code and comments in Markdown are passed over. Headings with nothing else are statements.
    """
    prose = _NOT_PROSE.sub(lambda found: "\n" * len(found[0]), text)
    prose = _ITEM.sub("\n", _WRAPPED.sub(r"\1 ", prose))
    found, headings = [], [""]
    for start, end in (span for each in sentences(prose) for span in _clauses(prose, *each)):
        words = _LEADING.sub("", text[start:end], count=1).rstrip()
        if not _WORD.search(words):
            continue
        if _HEADING.fullmatch(text[text.rfind("\n", 0, start) + 1 : end].strip()):
            headings.append(words)
        else:
            found.append((headings[-1].strip("*_: "), words))
    return found or [("", each) for each in headings[1:]]


def statements(text: str) -> list[str]:
    return [statement for _, statement in outline(text)]


def stems(statement: str) -> set[str]:
    """Its telling words, cut short so that their forms are alike."""
    words = set(_WORD.findall(statement.lower())) - COMMON
    return {re.sub(r"(?<=...)(?:ing|ed|es|e|s)$", "", word)[:6] for word in words}


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text.lower())
    return sum(len(word) > 1 and word in COMMON for word in words) >= len(words) // 12


def _clauses(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A sentence too long to read at once is cut at its strongest breaks."""
    while end - start > _MOST_CHARACTERS:
        head = text[start : start + _MOST_CHARACTERS]
        cut = next(ends for each in _BREAKS if (ends := [m.end() for m in re.finditer(each, head)]))
        yield start, start + cut[-1]
        start += cut[-1]
    yield start, end
