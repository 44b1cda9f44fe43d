"""Whether a manifest is what its publisher signed."""

import json
import os
from pathlib import Path
from typing import Literal, NamedTuple

from thoughtgraph.errors import InputError
from thoughtgraph.gates.kcp_fields import Signing
from thoughtgraph.manifest.files import ManifestFile

SCHEMES = ("ed25519", "eddsa")


class Signature(NamedTuple):
    """The result of checking a manifest's signature."""

    status: Literal["unsigned", "verified", "invalid", "unverifiable"]
    detail: str
    key_id: str | None = None


def require_sound(file: ManifestFile, trust_key: str | None, required: bool) -> Signature:
    """Pinning a key implies `required`: else removing the signature would get past it."""
    found = check_signature(file, trust_key)
    if found.status == "invalid":
        message = f"{file.path}: signature invalid: {found.detail}"
        raise InputError("manifest.bad-signature", message, "Restore the file, or sign it again.")
    if found.status != "verified" and (required or trust_key):
        message = f"{file.path}: signature required but {found.status}: {found.detail}"
        raise InputError(
            "manifest.unsigned", message, "Sign it, and name the signature in signing."
        )
    return found


def check_signature(file: ManifestFile, trust_key: str | None = None) -> Signature:
    signing = file.manifest.signing
    if signing is None or not signing.signature:
        return Signature("unsigned", "manifest declares no signature")
    try:
        return _check(file, signing, trust_key)
    except ValueError as error:
        return Signature("unverifiable", str(error), signing.key_id)


def _check(file: ManifestFile, signing: Signing, trust_key: str | None) -> Signature:
    from thoughtgraph.core import ed25519  # Slow to import, and most manifests are unsigned.

    written = _material(signing.signature or "", file.path.parent, "signature")
    envelope = json.loads(written) if written.lstrip().startswith(b"{") else {}
    for scheme in (signing.scheme, envelope.get("algorithm")):
        if scheme and str(scheme).lower() not in SCHEMES:
            raise ValueError(f"the scheme {scheme} is not supported")
    if trust_key:
        origin, material = "pinned", _material(trust_key, Path.cwd(), "trusted key")
    elif signing.public_key:
        origin, material = "declared", _material(signing.public_key, file.path.parent, "key")
    else:
        origin, material = "envelope", str(envelope.get("public_key", "")).encode()
    key = ed25519.public_key(material)
    if key is None:
        raise ValueError("there is no Ed25519 public key to check it with")
    if envelope:
        written = str(envelope.get("signature", "")).encode()
    signature = ed25519.decoded(written) or written
    key_id = signing.key_id or (str(envelope["key_id"]) if "key_id" in envelope else None)
    # Editors add and remove a last newline.
    for content in (file.source, file.source.rstrip(b"\n") + b"\n"):
        if ed25519.verify_signature(key, signature, content):
            return Signature("verified", f"ed25519 signature verified ({origin} key)", key_id)
    return Signature("invalid", f"it does not match the manifest's bytes ({origin} key)", key_id)


def _material(value: str, folder: Path, what: str) -> bytes:
    if "://" in value:
        raise ValueError(f"the {what} is at a URL, and only local files are read")
    path = os.path.join(folder, os.path.expanduser(value))
    if os.path.isfile(path):
        try:
            with open(path, "rb") as file:
                return file.read(64 * 1024).removeprefix(b"\xef\xbb\xbf")
        except OSError as error:
            raise ValueError(f"the {what} file {value} cannot be read: {error.strerror}") from None
    # No inline value has a full stop in it, outside JSON.
    if len(value) < 40 or ("." in value and not value.startswith("{")):
        raise ValueError(f"the {what} file {value} is missing")
    return value.encode()
