"""What a server is told when it starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chargebook.evidence.trust import Pins
from chargebook.guard.checks import Declared
from chargebook.guard.limits import Policy
from chargebook.pipeline.settings import Settings
from chargebook.reports.journals import Layout


@dataclass(frozen=True, slots=True)
class Provider:
    """An OpenID Connect provider."""

    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)
    claim: str = "email"
    """Its value is the account's name."""


@dataclass(frozen=True, slots=True)
class Options:
    settings: Settings = field(default_factory=Settings)
    url: str | None = None
    """The origin at which people reach it, if it is behind a proxy."""
    signing_key: Path | None = None
    history: Path | None = None
    declared: Sequence[Declared] = ()
    policy: Policy = field(default_factory=Policy)
    pins: Pins = field(default_factory=Pins)
    layout: Layout = field(default_factory=Layout)
    most_upload_bytes: int = 256 * 2**20
    provider: Provider | None = None
    stripe_secrets: Sequence[str] = field(default=(), repr=False)
    adyen_keys: Sequence[bytes] = field(default=(), repr=False)

    @property
    def is_secure(self) -> bool:
        return (self.url or "").startswith("https:")
