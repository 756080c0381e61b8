"""Limits on guessing a password."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

from chargebook.book.errors import ChargebookError

# The limit on a name is looser than on a name at one address, so that a stranger cannot so
# easily lock its owner out.
_OF_BOTH, _OF_A_NAME, _OF_AN_ADDRESS = map(parse, ("5/15 minutes", "30/hour", "60/minute"))


class TooManyAttemptsError(ChargebookError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many attempts. Try again in {math.ceil(seconds / 60)} min.")
        self.seconds = seconds


class Attempts:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    @contextmanager
    def one(self, name: str, address: str) -> Iterator[None]:
        """Counted before it is tried, so that many at once gain nothing. Success clears a name."""
        name = name.strip().casefold()
        limits = {_OF_AN_ADDRESS: (address,), _OF_BOTH: (address, name), _OF_A_NAME: (name,)}
        for limit, keys in limits.items():
            if not self._limiter.hit(limit, *keys):
                free_at = self._limiter.get_window_stats(limit, *keys).reset_time
                raise TooManyAttemptsError(max(math.ceil(free_at - time.time()), 1))
        yield
        for limit in (_OF_BOTH, _OF_A_NAME):
            self._limiter.clear(limit, *limits[limit])
