"""Knows text that a reader was not made for by its words: it has met too few of them.

A language detector takes desk shorthand for Dutch or Welsh. A reader's own vocabulary does not,
and it grows when the reader is trained on a desk's own notes.
"""

import re
from collections.abc import Container, Iterable

# Vowel signs in Indic scripts are not letters, and one Chinese character is a word.
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0dff]){2,}|[\u3400-\u9fff]")
_LOAN_WORDS = {"chargeback", "representment", "issuer", "merchant", "journal", "manual", "final"}
_CLAUSE_END = re.compile(r"[.!?;:,()\n]")
_MOST_STRANGE = 0.5


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def vocabulary_of(texts: Iterable[str]) -> str:
    """As it is saved: one word on each line."""
    return "".join(f"{word}\n" for word in sorted({word for text in texts for word in words(text)}))


def is_foreign(text: str, vocabulary: Container[str]) -> bool:
    """Whether the whole note is mostly strange words, or any clause is and has two of them."""
    clauses = [_telling(clause) for clause in _CLAUSE_END.split(text)]
    whole = [word for clause in clauses for word in clause]
    for part, fewest in ((whole, 1), *((clause, 2) for clause in clauses)):
        strange = [word for word in part if word not in vocabulary]
        if len(strange) >= fewest and len("".join(strange)) > _MOST_STRANGE * len("".join(part)):
            return True
    return False


def _telling(clause: str) -> list[str]:
    """Its words, less loan words and names, which are alike in every language."""
    found = _WORD.findall(clause)
    is_name = all(word.istitle() for word in found) and len(found) > 1
    kept = (word for n, word in enumerate(found) if not (word.istitle() and (n or is_name)))
    return [word for word in map(str.lower, kept) if word not in _LOAN_WORDS]
