"""Reconciles card disputes: what should have been posted, what was, and why they differ.

The names in `__all__` are the whole public API. Every submodule is private.
"""

from typing import TYPE_CHECKING

from chargebook.book.errors import (
    ChargebookError,
    InputError,
    ModelUnavailableError,
    OutputError,
    Problem,
    RulebookError,
)

if TYPE_CHECKING:
    from chargebook.pipeline.api import Reconciliation, reconcile

__version__ = "0.1.0"
__all__ = [
    "ChargebookError",
    "InputError",
    "ModelUnavailableError",
    "OutputError",
    "Problem",
    "Reconciliation",
    "RulebookError",
    "__version__",
    "reconcile",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Polars is imported on first use, so that `chargebook --help` is instant.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from chargebook.pipeline import api

        return getattr(api, name)
