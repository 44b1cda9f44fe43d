"""A browser's sign-in. Links and cookies are tokens that expire, so every server knows them."""

from msgspec.structs import replace

from thoughtgraph.access.tokens import Holder, Tokens, id_of
from thoughtgraph.core.times import DAY, SECOND
from thoughtgraph.errors import ForbiddenError, UnauthenticatedError

LINK_LIFE = 300 * SECOND
COOKIE_LIFE = 14 * DAY


def link_code(tokens: Tokens, now: int) -> str:
    """A short-lived sign-in code for the data folder's owner, who could make any token anyway."""
    return tokens.create(Holder(scope="operator.admin", use="link", expires=now + LINK_LIFE))[1]


def redeem_code(tokens: Tokens, secret: str, now: int) -> str:
    """The value of the cookie. Of two that show the same code, one gets it."""
    holder = tokens.holder_of(secret, "link")
    if holder is None or not tokens.end(secret):
        message = "this sign-in link has been used, or is over five minutes old"
        raise UnauthenticatedError("access.denied", message, "Run: thoughtgraph open")
    return tokens.create(replace(holder, use="cookie", expires=now + COOKIE_LIFE))[1]


def redeem_token(tokens: Tokens, secret: str, now: int) -> str:
    """The value of the cookie, which ends when the token is revoked."""
    token = secret.strip().removeprefix("Bearer ")
    holder = tokens.authenticate(f"Bearer {token}")
    if holder.scope is None:
        raise not_an_operator()
    parent = id_of(token.rpartition(":")[2].strip())
    return tokens.create(replace(holder, use="cookie", expires=now + COOKIE_LIFE, parent=parent))[1]


def not_an_operator() -> ForbiddenError:
    remedy = "Make one with: thoughtgraph token create --scope operator.read"
    return ForbiddenError("access.not-an-operator", "this needs an operator's token", remedy)
