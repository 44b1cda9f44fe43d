"""The hash chain, which docs/reference/ledger.md describes for those who check it themselves."""

from hashlib import sha256

GENESIS = bytes(32)
SALT_BYTES = 16
HEADER = ("seq", "kind", "at", "recorded", "agent", "source", "session", "call_id", "basis")

Header = tuple[int, str, int, int, str | None, str, str | None, str | None, str]


def digest_of(salt: bytes, body: str) -> bytes:
    """Salted, so that once a body and its salt are erased, the digest confirms no guess."""
    return sha256(salt + body.encode()).digest()


def link(previous: bytes, header: Header, key: bytes, digest: bytes) -> bytes:
    seq, kind, at, recorded, agent, source, session, call_id, basis = header
    # No field can hold a NUL, so no two headers give the same bytes.
    fields = (
        f"{seq}\0{kind}\0{at}\0{recorded}\0{agent or ''}\0{source}\0{session or ''}"
        f"\0{call_id or ''}\0{basis}"
    )
    return sha256(previous + key + digest + fields.encode()).digest()


def key_of(kind: str, source: str, session: str | None, key: str) -> bytes:
    text = f"{kind}\0{source}\0{session or ''}\0{key}"
    return sha256(text.encode("utf-8", "surrogatepass")).digest()[:16]
