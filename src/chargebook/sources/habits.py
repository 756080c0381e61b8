"""What only a whole column can settle, such as its order of day and month.

A long file is typed piece by piece, each on the evidence so far. If later evidence overturns what
a piece went by, the file is typed again, so the result is that of reading it whole.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from threading import Lock
from typing import Any, TypeVar

_Answer = TypeVar("_Answer")


class Habits:
    """Of one file. Its pieces may be typed on several threads."""

    def __init__(self) -> None:
        self._seen: dict[str, set[Any]] = defaultdict(set)
        self._relied_on: list[tuple[Callable[..., object], tuple[str, ...], object]] = []
        self._lock = Lock()

    def see(self, topic: str, evidence: Iterable[Hashable]) -> None:
        with self._lock:
            self._seen[topic].update(evidence)

    def settle(self, decide: Callable[..., _Answer], *topics: str) -> _Answer:
        """`decide` is given the evidence on each topic."""
        with self._lock:
            answer = decide(*(self._seen[each] for each in topics))
            self._relied_on.append((decide, topics, answer))
        return answer

    def were_overturned(self) -> bool:
        """Asked once the last piece is typed. The evidence is kept for another pass."""
        relied_on, self._relied_on = self._relied_on, []
        return any(
            decide(*(self._seen[each] for each in topics)) != answer
            for decide, topics, answer in relied_on
        )
