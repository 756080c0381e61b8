"""Where a note's sentences start and end."""

import re

_SENTENCE_END = re.compile(r"(?<=[.!?])[\"')\]\u201d\u2019]*\s+|\s*\n\s*")
_ABBREVIATION = re.compile(
    r"(?i)(?:\b(?:mrs?|ms|dr|eff|ref|vs?|re|approx|dept|e\.g|i\.e|[a-z]))\.\s*$"
)


def sentences(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence."""
    spans, start = [], 0
    for gap in _SENTENCE_END.finditer(text):
        if "\n" in gap[0] or not _ABBREVIATION.search(text[max(0, gap.start() - 8) : gap.start()]):
            spans.append((start, gap.start() + len(gap[0].rstrip())))
            start = gap.end()
    return [*spans, (start, len(text))]
