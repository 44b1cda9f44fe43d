"""Retains a file as an original. It publishes no record, and never overwrites one that is there."""

import base64
import hashlib
import os
import shutil
import uuid
from pathlib import Path
from typing import IO, Annotated, Literal

import msgspec

from thoughtgraph.core.atomic_write import sync_folder
from thoughtgraph.core.platform import sync_file
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.arguments import Count, Write
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.format.schema import Citation, Sentence, Short
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.storage.store import refusal
from thoughtgraph.vault.write.publication import check_fences, request_id_of

CHUNK = 48 * 1024


class Attachment(Write, kw_only=True):
    """The arguments of `vault_attach`."""

    op: Literal["file", "chunk"]
    filename: Short
    attribution: Sentence
    media_type: Short | None = None
    file_path: str | None = None
    sha256: str | None = None
    offset: Count = 0
    data: Annotated[str, msgspec.Meta(description="Base64, up to 48 KiB")] = ""
    final: bool = False


def attach(context: VaultContext, given: Attachment) -> Json:
    context.require_writable()
    name = given.filename
    if "/" in name or not paths.is_sound(name) or len(name.encode()) > 200:
        raise refusal("invalid", "filename must be a plain name, with no folder in it")
    check_fences(context, given)
    request = request_id_of(context, given, name) if given.request_id else str(uuid.uuid4())
    root, path = context.partition.root, f"{paths.ARTIFACTS}/{request}/{paths.portable_name(name)}"
    target = paths.inside(root, path)
    partial = paths.make_folders(root, f"{paths.HISTORY}/uploads/{request}")
    if given.op == "file":
        _copy(_in_workspace(context, given.file_path or ""), partial)
    else:
        received = _append(target if target.exists() else partial, given, complete=target.exists())
        if not given.final:
            return {"requestId": request, "state": "uploading", "receivedBytes": received}

    try:
        digest = _digest(partial if partial.exists() else target)
        if (given.sha256 or given.op == "file") and digest != given.sha256:
            raise refusal("invalid-evidence", "the file does not have the given sha256")
        if not target.exists():
            os.rename(partial, paths.make_folders(root, path))
            sync_folder(target.parent)
        elif _digest(target) != digest:
            raise refusal("request-reused", f"the requestId {request} was used for another file")
    finally:
        partial.unlink(missing_ok=True)
    size = target.stat().st_size
    citation = Citation(
        path,
        digest,
        filename=name,
        media_type=given.media_type,
        size=size,
        attribution=given.attribution,
    )
    evidence = msgspec.to_builtins(citation)
    return {"requestId": request, "state": "complete", "receivedBytes": size, "evidence": evidence}


def _in_workspace(context: VaultContext, name: str) -> Path:
    """A remote agent has no workspace here, and the data folder is never part of one."""
    if context.caller.cwd and "\0" not in name:
        workspace = os.path.realpath(context.caller.cwd)
        data = os.path.realpath(context.store.home)
        source = Path(os.path.realpath(os.path.join(workspace, name)))
        if (
            source.is_relative_to(workspace)
            and not source.is_relative_to(data)
            and source.is_file()
        ):
            return source
    message = "filePath must be a regular file inside the workspace"
    raise refusal("invalid", message, "Or send it in chunks.")


def _copy(source: Path, partial: Path) -> None:
    with source.open("rb") as reader, _private(partial, "wb") as writer:
        shutil.copyfileobj(reader, writer)
        writer.flush()
        sync_file(writer.fileno())


def _append(file: Path, given: Attachment, *, complete: bool) -> int:
    """Returns how many bytes there now are. A chunk that is sent again changes nothing."""
    try:
        data = base64.b64decode(given.data, validate=True)
    except ValueError:
        raise refusal("invalid", "data is not base64") from None
    if len(data) > CHUNK:
        raise refusal("too-large", "a chunk is larger than the limit of 48 KiB")
    with _private(file, "rb" if complete else "a+b") as stream:
        size = stream.seek(0, os.SEEK_END)
        if given.offset == size and not complete:
            stream.write(data)
            stream.flush()
            sync_file(stream.fileno())
            return size + len(data)
        stream.seek(min(given.offset, size))
        if given.offset > size or stream.read(len(data)) != data:
            raise refusal("invalid", f"offset must be {size}, where the last chunk ended")
        return size


def _private(path: Path, mode: str) -> IO[bytes]:
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
