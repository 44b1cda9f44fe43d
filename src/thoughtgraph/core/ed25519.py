"""Checks an Ed25519 signature, with keys and signatures spelt as the KCP tools spell them."""

import base64
import contextlib
import re

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


def decoded(written: bytes) -> bytes | None:
    """The bytes that hexadecimal or base64 text stands for, or None."""
    text = b"".join(written.split())
    if re.fullmatch(rb"(?:[0-9a-fA-F]{2})+", text):
        return bytes.fromhex(text.decode())
    if re.fullmatch(rb"[\w+/-]+={0,2}", text):
        with contextlib.suppress(ValueError):
            return base64.urlsafe_b64decode(text + b"==")
    return None


def public_key(written: bytes) -> Ed25519PublicKey | None:
    """Reads a key from PEM, DER or 32 raw bytes. The last two may be in hexadecimal or base64."""
    if b"-----BEGIN" in written:
        written = re.sub(rb"-----[A-Z ]+-----", b"", written)
    for raw in filter(None, (decoded(written), written)):
        with contextlib.suppress(ValueError, UnsupportedAlgorithm):
            if len(raw) == 32:
                return Ed25519PublicKey.from_public_bytes(raw)
            if isinstance(key := serialization.load_der_public_key(raw), Ed25519PublicKey):
                return key
    return None


def verify_signature(key: Ed25519PublicKey, signature: bytes, content: bytes) -> bool:
    try:
        key.verify(signature, content)
    except InvalidSignature:
        return False
    return True
