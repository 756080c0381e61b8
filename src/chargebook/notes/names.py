"""Recognises people's names in a quote, and masks them."""

import re
from functools import cache
from pathlib import Path

import polars as pl

_CAPITALISED = r"\b\p{Lu}(?:['\u2019]\p{Lu})?\p{Ll}\p{L}*"
# Names that are also ordinary words, so that the word list cannot give them away.
_ALSO_WORDS = {
    *("mark", "will", "bill", "grace", "hope", "rose", "frank", "jack", "pat", "sue", "rob"),
    *("dawn", "faith", "joy", "max", "nick", "rich", "amber", "june", "april", "may", "chase"),
    *("grant", "drew", "lee", "dean", "ray", "brown", "white", "green", "black", "young", "king"),
    *("john", "don", "marc", "penny", "summer", "gray"),
}
_EDGE = r"(?-u:\b)"
# In an ASCII quote, `mask_names` masks only whole words: the author's, or capitalised ones.
_ASCII_WORD = rf"{_EDGE}[A-Za-z]{{2,}}{_EDGE}"
_ASCII_CAPITALISED = rf"{_EDGE}[A-Z][A-Za-z]*[a-z]{_EDGE}"
_MONTH = "(?:April|May|June)"
_MONTH_OF_A_DATE = rf"(?:[0-9](?:st|nd|rd|th)?| of)[ -]{_MONTH}{_EDGE}|{_EDGE}{_MONTH} [0-9]"


def without_names(quotes: pl.Series, authors: pl.Series) -> pl.Series:
    """`mask_names` on each quote that has an author, or a capitalised word that could be a name."""
    frame = pl.DataFrame({"quote": quotes, "author": authors}).with_row_index()
    suspects = frame.filter(authors.is_not_null() | _has_unusual(quotes, _CAPITALISED))
    suspects = suspects.filter(_could_change(suspects["quote"], suspects["author"]))
    pairs = suspects.select("quote", "author").rows()
    masked = {pair: mask_names(*pair) for pair in set(pairs)}
    changed = pl.Series([masked[pair] for pair in pairs], dtype=pl.String)
    return quotes.clone().scatter(suspects["index"], changed)


def _could_change(quotes: pl.Series, authors: pl.Series) -> pl.Series:
    """A quick test that spares most quotes the slow one. In doubt, it says yes."""
    doubted = quotes.str.contains(r"[^\x00-\x7f]|'[A-Z]|\[name\]") | _has_unusual(
        quotes.str.replace_all(_MONTH_OF_A_DATE, " "), _ASCII_CAPITALISED
    )
    signed = set().union(*map(_words_of, authors.drop_nulls().unique())) - _plain_words()
    if not signed:
        return doubted
    words = quotes.str.to_lowercase().str.extract_all(_ASCII_WORD)
    return doubted | words.list.eval(pl.element().is_in(list(signed))).list.any()


def _has_unusual(quotes: pl.Series, word: str) -> pl.Series:
    is_plain = pl.element().str.to_lowercase().is_in(list(_plain_words()))
    return ~quotes.str.extract_all(word).list.eval(is_plain).list.all()


def _words_of(author: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", author.lower()))


@cache
def _plain_words() -> frozenset[str]:
    """The words that are never a name."""
    return ordinary_words() - _ALSO_WORDS


@cache
def ordinary_words() -> frozenset[str]:
    """Every word of the training wordings, which name nobody."""
    return frozenset(Path(__file__).with_name("model").joinpath("words.txt").read_text().split())


def mask_names(quote: str, author: str | None) -> str:
    """A name is a capitalised word that desks do not use, or a word of the author's name."""
    authors = _words_of(author or "")

    def mask(found: re.Match[str]) -> str:
        word = found[0].lower()
        is_ordinary = word in ordinary_words()
        if word in authors and (not is_ordinary or word in _ALSO_WORDS):
            return "[name]"
        if not (found[0][0].isupper() and found[0][-1].islower()):
            return found[0]
        opens = not quote[: found.start()].rstrip(" \"'([-")[-1:].strip(".!?:")
        if word in _ALSO_WORDS:
            before, after = quote[: found.start()], quote[found.end() :]
            acts = re.match(r" (?:[A-Z][a-z]|[a-z]+ed\b|sa(?:id|ys)\b)", after)
            is_month = word in ("april", "may", "june") and (
                re.search(r"(?:\d\w*|of|in)\W{0,2}$", before)
                or re.match(r"\W{0,2}(?:the )?\d", after)
            )
            return "[name]" if (acts or not opens) and not is_month else found[0]
        looks_ordinary = opens and re.search(
            r"\w{4}(?:ing|tion|ment|ably|ally|ously|ated|i[sz]ed)$", word
        )
        return found[0] if is_ordinary or looks_ordinary else "[name]"

    masked = re.sub(r"(?<![\w\[])[^\W\d_](?:['\u2019][A-Z])?[^\W\d_]+(?!\w|-\d)", mask, quote)
    # Initials before a name, and a capitalised word after one, are part of it.
    whole = r"(?:\b[A-Z]\.? )?\[name\](?:[ -]\[name\])*(?: [A-Z][a-z]+\b(?! ?[0-9]))?"
    return re.sub(whole, "[name]", masked)
