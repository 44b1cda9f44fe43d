"""What the operator lets an agent have. The agent's own arguments can only narrow it."""

import os
from dataclasses import dataclass, fields, replace
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import msgspec

from thoughtgraph.core.settings import Limits, Settings
from thoughtgraph.errors import ForbiddenError, InputError
from thoughtgraph.gates import Ask
from thoughtgraph.manifest.files import locate

# Claude Code cuts a result at 25,000 tokens, and dense text has about two bytes to a token.
DEFAULT_REPLY_BYTES = 48_000
# Lower limits for the hosts that cut a result sooner. Codex prints 10,000 tokens of a result, which
# may hold the reply twice, once escaped. Gemini CLI keeps 40,000 characters.
_REPLY_BYTES = {"codex": 16_000, "gemini": 36_000}
MAX_TASK = 10_000
_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class Wishes(msgspec.Struct, kw_only=True):
    """A request for knowledge, under KCP's argument names."""

    task: Annotated[
        str,
        msgspec.Meta(max_length=MAX_TASK, description="What you are about to do, in plain words"),
    ]
    manifest: str | None = None
    max_units: _Amount | None = None
    context_budget: Annotated[_Amount, msgspec.Meta(description="In tokens")] | None = None
    budget: _Amount | None = None
    currency: str | None = None
    strict: bool | None = None
    credentials: list[str] | str | None = None
    methods: list[str] | str | None = None
    attest: str | None = None
    role: str | None = None
    as_of: str | None = None
    env: str | None = None


class LoadWishes(Wishes, kw_only=True):
    """The arguments of `load_context`."""

    unit: (
        Annotated[str, msgspec.Meta(max_length=1000, description="Read this one, by id")] | None
    ) = None
    section: Annotated[int, msgspec.Meta(ge=1, le=10**9)] | None = None
    changing: (
        Annotated[str, msgspec.Meta(max_length=4096, description="A file: get the rules for it")]
        | None
    ) = None


@dataclass(frozen=True)
class Policy:
    """The operator's limits for one agent."""

    limits: Limits
    # Where a relative path in an agent's arguments starts.
    folder: Path
    agent: str = ""

    @classmethod
    def of(cls, settings: Settings, agent: str, flags: Limits | None = None) -> "Policy":
        """Flags come before the agent's own settings, and those before everyone's."""
        context = settings.config.context
        merged: dict[str, Any] = {}
        for layer, base in (
            (context, settings.home),
            (context.agents.get(agent), settings.home),
            (flags, Path.cwd()),
        ):
            given: dict[str, Any] = {n: getattr(layer, n, None) for n in Limits.__struct_fields__}
            if given["manifests"] is not None:
                given["manifests"] = tuple(str(locate(path, base)) for path in given["manifests"])
            merged |= {name: value for name, value in given.items() if value is not None}
        return cls(Limits(**merged), Path.cwd(), agent)

    @property
    def reply_bytes(self) -> int:
        own = (size for host, size in _REPLY_BYTES.items() if host in self.agent.lower())
        return self.limits.max_reply_bytes or next(own, DEFAULT_REPLY_BYTES)

    def manifests(self, wanted: str | None = None) -> list[Path]:
        """The manifests that the agent may use, or only the `wanted` one.

        If the settings name none, this is the manifest in the working folder, if there is one.
        """
        if self.limits.manifests is not None:
            allowed = [Path(path) for path in self.limits.manifests]
        else:
            allowed = [path for path in [locate(self.folder)] if os.path.isfile(path)]
        if not wanted:
            return allowed
        real = os.path.realpath(locate(wanted.replace("\0", ""), self.folder))
        if found := [path for path in allowed if os.path.realpath(path) == real]:
            return found[:1]
        listed = ", ".join(map(str, allowed)) or "none"
        message = f"{wanted} is not one of the manifests that this agent may use ({listed})"
        raise ForbiddenError("context.manifest", message, "The operator adds one with --manifest.")

    def ask(self, task: str, today: date) -> Ask:
        given = {f.name: getattr(self.limits, f.name, None) for f in fields(Ask)}
        stated: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return Ask(task, stated.pop("as_of", today), **stated)

    def narrowed(self, wishes: Wishes, today: date) -> tuple[Ask, list[str]]:
        """The ask, and a note for each wish that would have widened it."""
        if not wishes.task.strip():
            raise InputError("ask.invalid", "task is empty", "Say what you are about to do.")
        allowed = self.ask(wishes.task, today)
        wished = {
            "max_units": None if wishes.max_units is None else int(wishes.max_units),
            "context_budget": wishes.context_budget,
            "budget": None if wishes.budget is None else Decimal(str(wishes.budget)),
            "currency": wishes.currency,
            "strict": wishes.strict,
            "credentials": _names(wishes.credentials),
            "payment_methods": _names(wishes.methods),
            "attestation": wishes.attest,
            "role": wishes.role,
            "as_of": wishes.as_of,
            "env": wishes.env,
        }
        changes: dict[str, Any] = {}
        notes = []
        for name, wish in wished.items():
            if wish is not None:
                changes[name] = _narrower(name, wish, allowed)
                if str(changes[name]) != str(wish) and changes[name] != wish:
                    notes.append(f"{name} is set by the operator, and can only be narrowed")
        return replace(allowed, **changes), notes


def _narrower(name: str, wish: Any, allowed: Ask) -> Any:
    limit = getattr(allowed, name)
    if name in ("max_units", "context_budget", "budget"):
        return wish if limit is None else min(wish, limit)
    if name in ("credentials", "payment_methods"):
        return tuple(
            each for each in wish if each in limit or (name, each) == ("payment_methods", "free")
        )
    if name == "strict":
        return wish or limit
    if (name == "currency" and allowed.budget is None) or (name == "env" and limit is None):
        return wish[:100]
    # Another role or day is not a narrower one.
    return limit


def _names(given: list[str] | str | None) -> tuple[str, ...] | None:
    names = given.split(",") if isinstance(given, str) else given
    return None if names is None else tuple(filter(None, map(str.strip, names)))
