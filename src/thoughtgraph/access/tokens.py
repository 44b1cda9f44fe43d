"""Bearer tokens. Only a token's hash is stored, and making or revoking one is an event."""

import hmac
import re
import secrets
from collections.abc import Sequence
from hashlib import sha256
from typing import Literal

import msgspec

from thoughtgraph.core.times import format_time
from thoughtgraph.errors import ForbiddenError, InputError, UnauthenticatedError
from thoughtgraph.ledger import Body, Database, Erase, Event, Ledger, Projection

Scope = Literal["operator.read", "operator.admin"]
Use = Literal["bearer", "link", "cookie"]
_NAME = re.compile(r"[^\W_][\w.@-]{0,63}")


class Holder(msgspec.Struct, frozen=True, omit_defaults=True):
    """Who holds a token: an agent or an operator, and never both."""

    IDS = ("agent", "scope", "conversation", "use", "parent")

    agent: str | None = None
    conversation: str | None = None
    scope: Scope | None = None
    # An operator's role, which limits it to the agents that the settings list for it.
    role: str | None = None
    # A sign-in link or a browser's cookie is good only as that, and only for a time.
    use: Use = "bearer"
    expires: int | None = None
    # The token that a cookie was given for.
    parent: str | None = None

    def require_agent(self) -> str:
        if self.agent is None:
            remedy = "Make one with: thoughtgraph token create --agent NAME"
            raise ForbiddenError("access.not-an-agent", "this needs an agent's token", remedy)
        return self.agent


class TokenCreated(Body, kw_only=True):
    """The event that makes a token. It holds the token's hash."""

    KIND = "token_created"
    ERASE = Erase.NEVER
    IDS = ("id", "digest")

    id: str
    digest: str
    holder: Holder


class TokenRevoked(Body, kw_only=True):
    """The event that revokes a token."""

    KIND = "token_revoked"
    ERASE = Erase.NEVER
    IDS = ("id",)

    id: str


class TokenView(msgspec.Struct):
    """A token as `token list` shows it, without its secret."""

    id: str
    agent: str | None
    conversation: str | None
    scope: str | None
    role: str | None
    created: str
    revoked: str | None
    use: Use


def id_of(id_or_token: str) -> str:
    return id_or_token.removeprefix("tg_").partition("_")[0]


def check_agent_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        remedy = "Use up to 64 letters, digits, dots, dashes and underscores."
        raise InputError("agent.invalid", f"{name!r} cannot name an agent", remedy)
    return name


class Tokens:
    """Makes, checks, lists and revokes tokens."""

    def __init__(self, ledger: Ledger, configured: str = "") -> None:
        """`configured` is `name:secret,name:secret`, as in CSTP_AUTH_TOKENS."""
        self._ledger = ledger
        pairs = (pair.partition(":") for pair in configured.split(","))
        self._configured = [
            (name.strip(), secret.strip())
            for name, _, secret in pairs
            if name.strip() and secret.strip()
        ]

    def create(self, holder: Holder) -> tuple[str, str]:
        """Makes a token. Returns its id, and the token itself, which is never shown again."""
        name = secrets.token_hex(4)
        token = f"tg_{name}_{secrets.token_urlsafe(32)}"
        self._append(TokenCreated(id=name, digest=_digest(token), holder=holder), name)
        return name, token

    def revoke(self, id_or_token: str) -> str:
        name = id_of(id_or_token)
        if name not in {token.id for token in self.all()}:
            raise InputError(
                "token.not-found", "no token has that id", "Run: thoughtgraph token list"
            )
        self.end(name)
        return name

    def end(self, id_or_token: str) -> bool:
        """False if it had been revoked already."""
        return self._append(TokenRevoked(id=id_of(id_or_token)), id_of(id_or_token))

    def all(self) -> list[TokenView]:
        """Lists the tokens, without the sign-in links and cookies that have ended."""
        with self._ledger.read() as db:
            rows = db.rows("SELECT id, holder, created, revoked FROM tokens ORDER BY created")
        return [
            TokenView(
                name,
                by.agent,
                by.conversation,
                by.scope,
                by.role,
                format_time(created),
                revoked and format_time(revoked),
                by.use,
            )
            for name, holder, created, revoked in rows
            for by in [_holder(holder)]
            if by.use == "bearer" or (not revoked and self._is_live(by))
        ]

    def authenticate(self, authorization: str | None) -> Holder:
        """The holder of the bearer token in an Authorization header. Raises if it is not valid."""
        scheme, _, token = (authorization or "").strip().partition(" ")
        if scheme.lower() == "bearer" and (holder := self.holder_of(token.strip())):
            return holder
        message = "the bearer token is not valid" if token else "a bearer token is needed"
        raise UnauthenticatedError(
            "access.denied", message, "Make one with: thoughtgraph token create"
        )

    def holder_of(self, token: str, use: Use = "bearer") -> Holder | None:
        for name, secret in self._configured if use == "bearer" else ():
            if any(
                hmac.compare_digest(_digest(token), _digest(s))
                for s in (secret, f"{name}:{secret}")
            ):
                return Holder(agent=name)
        # CSTP's guides put the agent's name and a colon first.
        holder = self._stored("digest", _digest(token.rpartition(":")[2]))
        return holder if holder and holder.use == use and self._is_live(holder) else None

    def _is_live(self, holder: Holder) -> bool:
        if holder.expires is not None and holder.expires <= self._ledger.config.clock():
            return False
        return holder.parent is None or self._stored("id", holder.parent) is not None

    def _stored(self, column: str, value: str) -> Holder | None:
        with self._ledger.read() as db:
            found = db.value(
                f"SELECT holder FROM tokens WHERE {column} = ? AND revoked IS NULL", value
            )
        return _holder(found) if found else None

    def _append(self, body: Body, key: str) -> bool:
        return bool(self._ledger.append([Event(body, self._ledger.config.clock(), "cli", key)]))


def _digest(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()


def _holder(stored: str) -> Holder:
    return msgspec.json.decode(stored, type=Holder)


def _apply(db: Database, events: Sequence[Event]) -> None:
    for event in events:
        if isinstance(body := event.body, TokenCreated):
            row = (body.id, body.digest, event.at, msgspec.json.encode(body.holder).decode())
            db.insert("tokens", ("id", "digest", "created", "holder"), [row])
        elif isinstance(body, TokenRevoked):
            db.execute("UPDATE tokens SET revoked = ? WHERE id = ?", event.at, body.id)


PROJECTION = Projection("tokens", (TokenCreated, TokenRevoked), ("tokens",), _apply)
