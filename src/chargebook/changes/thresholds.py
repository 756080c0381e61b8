"""Comparisons of a metric with a figure, as people write them. None is passed over unread."""

import operator
import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from functools import partial

from pydantic import BaseModel

from chargebook.book.errors import ChargebookError

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
}
_OPPOSITES = {"<=": ">", ">=": "<", "==": "!=", "!=": "==", "<": ">=", ">": "<="}
_SPELLINGS = {
    "<=": r"≤|=<|\b(?:at most|no more than|not exceed|max(?:imum)?(?: of)?)\b(?= +[-+.0-9])",
    ">=": r"≥|=>|\b(?:at least|no less than|min(?:imum)?(?: of)?)\b(?= +[-+.0-9])",
    "!=": "≠",
    "<": r"\b(?:under|below|less than)\b(?= +[-+.0-9])",
    ">": r"\b(?:over|above|more than|greater than|exceeds)\b(?= +[-+.0-9])",
}
_COMPARISON = re.compile(
    r"(?P<operator><=|>=|==|!=|[<>=])(?P<is_worded>\0)?[\s|]*"
    r"(?P<number>[-+]?(?:[0-9]+(?:[.,][0-9]+| [0-9]{3}\b)*|\.[0-9]+)"
    r"(?:e[-+]?[0-9]{1,3}\b|[kMB]\b)?)?"
    r"(?P<unit>\s*(?:%|per ?cent\b)|\s*/\s*\w+)?"
)
_PLAIN_NUMBER = r"[-+]?(?:0,[0-9]+|[0-9]+,[0-9]{1,2}|[0-9]*\.?[0-9]+(?:e.+)?)"
_BULLET = r"^(?:[\s>+|#-]|[0-9]+[.)]\s|\[[ xX]\])*"
_FILLER = r"(?i)(?:[\s:|]|\b(?:must|should|shall|has to|is|be|stays?|remains?)\b)*$"
_STOPS = r"(?i)\b(?:stop|deny|denied|fails?|abort|reject|block|roll ?back)\w*:? +(?:if|when)\b"
_THEN_STOPS = r"(?i)\s*(?:→|means|then|gives)?\s*(?:DENY|stop)\b"
_MOST_WORDS = 3
Metrics = Mapping[str, Decimal]


class Threshold(BaseModel, frozen=True):
    metric: str
    operator: str
    limit: Decimal
    unit: str = ""
    ref: str

    def __str__(self) -> str:
        return f"{self.metric} {self.operator} {self.limit}{self.unit}"

    def holds(self, metrics: Metrics) -> bool | None:
        """None if the metric is missing."""
        value = metrics.get(self.metric)
        return None if value is None else bool(_OPERATORS[self.operator](value, self.limit))


def name_of(words: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def numbers_in(value: object) -> dict[str, Decimal]:
    """Whatever is no number is missing."""
    members = value.items() if isinstance(value, dict) else ()
    return {name_of(k): Decimal(v) for k, v in members if type(v) in (int, Decimal)}


def plain(line: str) -> str:
    """Without Markdown's marks."""
    line = re.sub(r"\\(?=[_<>=])|[`*\0]|<!--|-->|</?[a-z]+>", "", line).replace("->", "→")
    return re.sub(_BULLET, "", line).replace("&lt;", "<").replace("&gt;", ">")


def comparisons(line: str, ref: str, known: Collection[str] = ()) -> Iterator[Threshold]:
    """What must hold. `Stop if errors > 2` is `errors <= 2`."""
    line, start = plain(line)[:2000], 0
    for sign, spellings in _SPELLINGS.items():
        # A comparison in words is marked, since most such words are only prose.
        line = re.sub(spellings, partial(_spelt, sign), line)
    for found in _COMPARISON.finditer(line):
        before, start = re.sub(_FILLER, "", line[start : found.start()]), found.end()
        name, is_marked = _metric(before, known)
        sign, number = found["operator"], found["number"]
        if not is_marked and (
            sign == "=" or found["is_worded"] or not (number or _is_figure(before))
        ):
            continue
        if sign == "=" and not number:
            continue
        if not (name and re.fullmatch(_PLAIN_NUMBER, number or "")):
            raise ChargebookError(
                f"{ref}: write a threshold as one name and a plain number, like error_rate <= 0.05."
            )
        sign, unit = "==" if sign == "=" else sign, "".join((found["unit"] or "").split())
        if re.search(_STOPS, line[: found.start()]) or re.match(_THEN_STOPS, line[start:]):
            sign = _OPPOSITES[sign]
        is_share = bool(unit) and unit[0] != "/"
        limit = Decimal(number.replace(",", ".")).scaleb(-2 * is_share)
        yield Threshold(
            metric=name, operator=sign, limit=limit, unit=unit * (not is_share), ref=ref
        )


def _is_figure(before: str) -> bool:
    return bool(re.search(r"(?<![\w.-])[0-9.]+%?$", before))


def _metric(before: str, known: Collection[str]) -> tuple[str | None, bool]:
    """With whether it is surely one: it is `known`, or has an underscore."""
    words = re.split(r"[,;:|(]|\b(?:and|or|if|when|unless)\s", before)[-1].split()
    for first in range(len(words)):
        if (name := name_of(" ".join(words[first:]))) in known:
            return name, True
    if words and "_" in words[-1]:
        return name_of(words[-1]), True
    is_named = 0 < len(words) <= _MOST_WORDS and not _is_figure(before)
    return name_of(" ".join(words)) if is_named else None, False


def _spelt(sign: str, found: re.Match[str]) -> str:
    return sign + "\0" * found[0][0].isalpha()
