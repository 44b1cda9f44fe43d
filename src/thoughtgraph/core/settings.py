"""The optional `config.toml` in the data folder."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from thoughtgraph.core.data_folder import data_folder
from thoughtgraph.errors import InputError
from thoughtgraph.text.encoding import decode_text


class _Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Redact(_Section, frozen=True):
    """`[redact]`: the user's own patterns for text that must not be stored."""

    patterns: tuple[str, ...] = ()


class Server(_Section, frozen=True):
    """`[server]`: the host names and the address under which the server is reached."""

    allowed_hosts: tuple[str, ...] = ()
    public_url: (
        Annotated[str, msgspec.Meta(pattern=r"^https?://[\w.:\[\]-]+(/[\w./~-]*)?$")] | None
    ) = None


class Capture(_Section, frozen=True):
    """`[capture]`: whether transcripts are followed as they grow, and how much of them is kept."""

    follow: bool = False
    # Unset until the owner chooses. `app/keep.py` has the default.
    keep: Literal["conversation", "steps"] | None = None


class Price(_Section, frozen=True):
    """What a million tokens of each kind cost, in USD."""

    input: Annotated[float, msgspec.Meta(ge=0, le=1e6)]
    output: Annotated[float, msgspec.Meta(ge=0, le=1e6)]
    cache_read: Annotated[float, msgspec.Meta(ge=0, le=1e6)]
    cache_write: Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class Limits(_Section, frozen=True):
    """What an agent holds, and how much it may load. Each is named as in `gates.Ask`."""

    manifests: tuple[str, ...] | None = None
    role: str | None = None
    credentials: tuple[str, ...] | None = None
    payment_methods: tuple[str, ...] | None = None
    attestation: str | None = None
    strict: bool | None = None
    as_of: date | None = None
    max_units: int | None = None
    budget: Decimal | None = None
    currency: str | None = None
    context_budget: float | None = None
    env: str | None = None
    require_signature: bool | None = None
    trust_key: str | None = None
    max_reply_bytes: Annotated[int, msgspec.Meta(ge=4000)] | None = None
    vault: bool | None = None


class Context(Limits, frozen=True):
    """`[context]`: the limits of all agents, and under `agents` those of single agents."""

    agents: dict[str, Limits] = {}


Group = Literal["context", "vault", "decisions", "explain", "kcp", "core"]


class Mcp(_Section, frozen=True):
    """`[mcp]`: the groups of tools that the MCP server offers."""

    tools: tuple[Group, ...] = ("context", "vault", "decisions", "explain")


class Requirement(_Section, frozen=True):
    """What must precede a decision of these stakes and categories. None listed means all."""

    needs: tuple[Literal["query", "guardrail", "context", "reasoning"], ...]
    stakes: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()


class Decisions(_Section, frozen=True):
    """`[decisions]`: how long inputs last, the embedding model, and the required workflow."""

    input_hours: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 24
    model: str | None = None
    workflow: tuple[Requirement, ...] = ()


class SharedStore(_Section, frozen=True):
    """A vault store that several agents use, under `[vault.stores]`."""

    label: Annotated[str, msgspec.Meta(min_length=1, max_length=80)]
    agents: tuple[str, ...] = ()


class Maintenance(_Section, frozen=True):
    """`[vault.maintenance]`: when the server looks after the vaults, as a cron schedule."""

    enabled: bool = True
    schedule: str = "30 3 * * *"
    timezone: str | None = None


class Vault(_Section, frozen=True):
    """`[vault]`: the settings of the knowledge vaults."""

    writes_enabled: bool = True
    hub_percentile: Annotated[float, msgspec.Meta(ge=0, le=100)] = 90
    stores: dict[Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9-]{0,47}$")], SharedStore] = {}
    maintenance: Maintenance = Maintenance()


class Inspector(_Section, frozen=True):
    """`[inspector]`: who may see what in the web interface."""

    operator_read: bool = True
    shared_host: bool = False
    default_agent: str | None = None
    chat_url: Annotated[str, msgspec.Meta(pattern=r"^https?://")] | None = None
    # Each role's agents.
    roles: dict[str, tuple[str, ...]] = {}
    # The origins that may show the activity panel in a frame.
    frame_ancestors: tuple[Annotated[str, msgspec.Meta(pattern=r"^https?://[\w.:-]+$")], ...] = ()


class Guides(_Section, frozen=True):
    """`[guides]`: whether command guides may filter a command's output."""

    filter: bool = False


class Audit(_Section, frozen=True):
    """`[audit]`: the rules that `audit` leaves out."""

    off: tuple[str, ...] = ()


class Config(_Section, frozen=True):
    """The whole of `config.toml`, with a field for each of its tables."""

    audit: Audit = Audit()
    capture: Capture = Capture()
    context: Context = Context()
    decisions: Decisions = Decisions()
    guides: Guides = Guides()
    inspector: Inspector = Inspector()
    vault: Vault = Vault()
    mcp: Mcp = Mcp()
    # By a model's name, or the start of it.
    prices: dict[str, Price] = {}
    redact: Redact = Redact()
    server: Server = Server()


@dataclass(frozen=True)
class Settings:
    """Where the data folder and the database are, and what `config.toml` says."""

    home: Path
    config: Config = field(default_factory=Config)
    # The URL of the PostgreSQL database, if one is used. It can hold a password.
    database_url: str | None = field(default=None, repr=False)


def bare_settings(home: Path | None = None) -> Settings:
    """The settings that the environment gives, without reading `config.toml`."""
    database_url = os.environ.get("THOUGHTGRAPH_DATABASE_URL", "").strip() or None
    return Settings(home or Path(data_folder()), database_url=database_url)


def load_settings(home: Path | None = None) -> Settings:
    bare = bare_settings(home)
    path = bare.home / "config.toml"
    try:
        raw = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return bare
    except OSError as error:
        raise InputError("settings.invalid", f"{path}: {error.strerror}") from None
    try:
        config = msgspec.convert(tomllib.loads(decode_text(raw)), Config)
    except ValueError as error:
        remedy = "Correct the file. docs/reference/settings.md lists every setting."
        raise InputError("settings.invalid", f"{path}: {error}", remedy) from None
    for pattern in config.redact.patterns:
        try:
            re.compile(pattern)
        except re.error as error:
            message = f"{path}: redact.patterns has {pattern!r}: {error}"
            raise InputError("settings.invalid", message, "Write a Python regex.") from None
    return Settings(bare.home, config, bare.database_url)
