"""Knows text that a reader was not made for by its words: it has met too few of them.

A language detector takes desk shorthand for Dutch or Welsh. A reader's own vocabulary does not,
and it grows when the reader is trained on a desk's own notes.
"""

import re
from collections.abc import Container, Iterable

from chargebook.notes.sentences import sentences

# Vowel signs in Indic scripts are not letters, and one Chinese character is a word.
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0dff]){2,}|[\u3400-\u9fff]")
_LOAN_WORDS = {"chargeback", "representment", "issuer", "merchant", "journal", "manual", "final"}
"""Desks use these in every language, so they show nothing."""
_MOST_STRANGE = 0.6
_FEWEST_BYTES = 22


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def vocabulary_of(texts: Iterable[str]) -> str:
    """As it is saved: one word on each line."""
    return "".join(f"{word}\n" for word in sorted({word for text in texts for word in words(text)}))


def is_foreign(text: str, vocabulary: Container[str]) -> bool:
    """Whether the whole note, or a sentence that is more than a greeting, is mostly strange."""
    parts = (words(text[start:end]) for start, end in sentences(text))
    judged = (words(text), *(part for part in parts if _is_long(part)))
    for part in judged:
        own = [word for word in part if word not in _LOAN_WORDS]
        strange = [word for word in own if word not in vocabulary]
        if len("".join(strange)) > _MOST_STRANGE * len("".join(own)):
            return True
    return False


def _is_long(part: list[str]) -> bool:
    # In bytes, since scripts that take more of them say more with each letter.
    return len("".join(part).encode()) >= _FEWEST_BYTES
