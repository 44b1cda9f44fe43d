"""The parts of a KCP manifest and request that none of the 13 gates reads."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Actions:
    """Tools, paths and capabilities that a skill may use, or may not."""

    tools: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SpendLimit:
    """How much a skill may spend, and with which vendors."""

    max_spend: float | None = None
    allowed_vendors: tuple[str, ...] = ()
    currency: str | None = None


@dataclass(frozen=True, slots=True)
class ActionScope:
    """What a skill or playbook is allowed to do."""

    allow: Actions = Actions()
    deny: Actions | None = None
    spend: SpendLimit | None = None


@dataclass(frozen=True, slots=True)
class Reference:
    """Another manifest. It is listed, and never fetched."""

    id: str = ""
    url: str = ""
    local_mirror: str | None = None
    context: tuple[str, ...] | None = None
    needs_identity: bool = False
    credential_hint: str | None = None
    docs_url: str | None = None


@dataclass(frozen=True, slots=True)
class Signing:
    """The signature and the key are each the value itself, or the name of a file."""

    scheme: str | None = None
    signature: str | None = None
    public_key: str | None = None
    key_id: str | None = None


@dataclass(frozen=True, slots=True)
class Serving:
    """The URLs from which a manifest says that it is served."""

    manifest: tuple[str, ...] = ()
    mcp: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class KcpOptions:
    """The options of a request that only KCP's profile reads."""

    # KCP compares dates as text, so a time of day counts.
    time_of_day: str = ""
    spent: float = 0
    grant_ceiling: str | None = None
    spend_amount: float | None = None
    spend_vendor: str | None = None
    spend_currency: str | None = None
    tool: str | None = None
    path: str | None = None
    capability: str | None = None
