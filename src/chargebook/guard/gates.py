"""Five families of sentence that neither the product nor a model may write.

Quotations and ids are set aside first. What is left has few distinct shapes, and each is read once.
"""

import re
from functools import lru_cache

import polars as pl

from chargebook.guard.families import families_of
from chargebook.notes.names import ordinary_words

_QUOTATION = r'"[^"]*"|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019|\B\'[^\']*\'\B'
_EMAIL = r"[\w.+-]+@[\w-]+\.\w+"
_ID = r"[\w.:/,-]*[0-9_](?:[\w.:/,-]*\w)?|\w+(?::\w+)+|\b[A-Z]{2,}(?:-[A-Z]+)+\b"

_NAME = r"[^\W\d_a-z](?:['\u2019][A-Z])?[^\W\d_A-Z]+(?:-[^\W\d_]+)?"
_TITLE = r"(?:Mr|Mrs|Ms|Mx|Dr|Miss|Prof|Herr|Frau|Mme|Sra?)\.?|[A-WYZ]\."
_TITLED = re.compile(
    rf"@|\b(?:{_TITLE}|(?:someone|agent|analyst|man|woman) (?:called|named)) {_NAME}"
    rf"|(?<=[a-z] ){_NAME} [A-WYZ]\."
    r"|(?i:cardholder|customer|name): [A-Z]{2,} [A-Z]{2,}| by [A-Z]{4,} [A-Z]{4,}\b"
)
_NOT_PEOPLE = {
    *("visa", "mastercard", "amex", "stripe", "adyen", "braintree", "chargebook", "discover"),
    *("worldpay", "fiserv", "klarna", "square", "xero", "maestro", "excel", "american", "express"),
    "parquet",
}
_OF_A_FIRM = re.compile(r"(?i)\b(?:merchants?|issuers?|acquirers?|banks?|processors?) $")
_A_FIRM = re.compile(
    r"(?: [A-Z&]\w*)*? (?:Ltd|Inc|LLC|GmbH|plc|PLC|Co|Limited|Group|Bank|Traders|Stores?|Hotels?"
    r"|Airlines?|Air|is the issuer|transactions)\b"
)
# How ordinary words end, and names seldom do.
_COMMON_ENDINGS = ("s", "ing", "ly", "ed", "ion", "ment", "ity", "ncy", "nce", "ure", "age")
_DOES = re.compile(
    r"['\u2019]s |, (?:who|our|please|[a-z]+ [a-z]+,)| (?:and )?[A-Z][a-z]"
    r"| (?:[a-z]+ed|sa(?:id|ys)|wrote|from|in|at|has|is (?:the|our|an?))\b"
)


def quoted(column: str) -> pl.Expr:
    """A source's own words, marked so that they are not taken for the product's."""
    return pl.format('"{}"', pl.col(column).str.replace_all('"', "'"))


def unquoted(sentence: pl.Expr) -> pl.Expr:
    return sentence.str.replace_all(_QUOTATION, "X")


def hits(rows: pl.DataFrame) -> pl.DataFrame:
    """Each row whose `sentence` a gate stops, once for each such `gate`.

    `own_words`, if there is such a column, is the sentence less any of the source's fields.
    """
    own = unquoted(pl.col("own_words" if "own_words" in rows else "sentence"))
    rows = rows.with_columns(shape=own.str.replace_all(_EMAIL, "@").str.replace_all(_ID, "X"))
    stopped = [
        (each, gate) for each in rows["shape"].drop_nulls().unique() for gate in _gates(each)
    ]
    found = pl.DataFrame(stopped, {"shape": pl.String, "gate": pl.String}, orient="row")
    return rows.join(found, on="shape", maintain_order="left_right").drop("shape")


@lru_cache(maxsize=4096)
def _gates(shape: str) -> tuple[str, ...]:
    return (*families_of(shape), *["NAMED"] * _names_a_person(shape))


def _names_a_person(shape: str) -> bool:
    if _TITLED.search(shape):
        return True
    firm_until = 0
    for word in re.finditer(rf"\b{_NAME}\b", shape):
        before, after = shape[: word.start()], shape[word.end() :]
        if _OF_A_FIRM.search(before) or _A_FIRM.match(after) or word.start() == firm_until + 1 > 1:
            firm_until = word.end()
        elif word[0][0].isupper() and word[0].lower() not in _NOT_PEOPLE:
            parts = word[0].lower().split("-")
            opens = not before.rstrip(" (")[-1:].strip(".!?:")
            is_unknown = not all(
                each in ordinary_words() or each[:-1] in ordinary_words() for each in parts
            )
            if is_unknown and (
                not opens or (_DOES.match(after) and not word[0].endswith(_COMMON_ENDINGS))
            ):
                return True
    return False
