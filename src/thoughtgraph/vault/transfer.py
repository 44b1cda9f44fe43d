"""Import and export of a partition. The source is only ever read."""

import contextlib
import filecmp
import os
import re
import shutil
import uuid
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from thoughtgraph.errors import InputError
from thoughtgraph.files import write_whole
from thoughtgraph.manifest.encoding import decode
from thoughtgraph.times import format_time
from thoughtgraph.vault import paths
from thoughtgraph.vault.access import Visit
from thoughtgraph.vault.frontmatter import (
    Json,
    RecordError,
    compose,
    edited,
    has_frontmatter,
    split,
)
from thoughtgraph.vault.records import MAX_BYTES, text_of
from thoughtgraph.vault.schema import FORMAT, Front
from thoughtgraph.vault.store import refusal

# A note's own use of one of these would be read as the vault's, so it is kept under another name.
_RESERVED = {each.encode_name for each in msgspec.structs.fields(Front)} | {
    "recall",
    "identity",
    "continuity",
    "source_page",
    "record_class",
}


@dataclass
class Imported:
    vault: str
    path: str
    records: int = 0
    other_files: int = 0
    unchanged: int = 0
    skipped: list[Json] = field(default_factory=list)


def import_folder(visit: Visit, source: Path) -> Imported:
    """A partition is copied with only its scope changed. Any other note becomes a page."""
    root = visit.partition.root
    for inner in ("vault/private", "private"):
        if (source / inner).is_dir() and (source / inner).with_name("vault.json").exists():
            source = source / inner
    if source.resolve().is_relative_to(root.resolve()) or root.resolve().is_relative_to(
        source.resolve()
    ):
        raise refusal("invalid", f"{source} is, holds or is inside this very vault")
    report = Imported(visit.store.id, str(root))
    for path in _files_in(source):
        try:
            _import_file(visit, source, path, report)
        except (OSError, ValueError) as error:
            reason = (
                error.message
                if isinstance(error, InputError)
                else getattr(error, "strerror", None) or str(error)
            )
            report.skipped.append(
                {"path": path.encode(errors="replace").decode(), "reason": reason}
            )
    visit.partition.refresh(thorough=True)
    visit.store.checkpoint(visit.partition)
    return report


def export_folder(visit: Visit, target: Path) -> int:
    """Byte for byte. Returns the number of files."""
    root = visit.partition.root
    if (
        target.exists() and (not target.is_dir() or any(target.iterdir()))
    ) or target.resolve().is_relative_to(root.resolve()):
        raise refusal(
            "invalid", f"{target} is not empty, or is inside the vault", "Name a new folder."
        )
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = [
        path
        for path in _files_in(root)
        if not (root / path).is_symlink() and (root / path).is_file()
    ]
    for path in files:
        shutil.copyfile(root / path, paths.make_folders(target, path))
    return len(files)


def _files_in(folder: Path) -> list[str]:
    found = []
    for parent, folders, names in os.walk(folder):
        prefix = Path(parent).relative_to(folder).as_posix().removeprefix(".")
        kept = prefix.startswith(paths.ARTIFACTS)
        folders[:] = sorted(
            name for name in folders if (kept or name[0] != ".") and name != "node_modules"
        )
        found += [
            f"{prefix}/{name}".lstrip("/") for name in sorted(names) if kept or name[0] != "."
        ]
    return found


def _import_file(visit: Visit, source: Path, path: str, report: Imported) -> None:
    origin, root = source / path, visit.partition.root
    if origin.is_symlink() or not origin.is_file():
        raise ValueError("it is a link or a special file")
    is_note = re.search(r"\.(md|markdown)$", path, re.IGNORECASE) and not path.startswith(
        f"{paths.ARTIFACTS}/"
    )
    if not is_note:
        target = paths.make_folders(root, path)
        if not os.path.lexists(target):
            shutil.copyfile(origin, target)
            target.chmod(0o600)
            report.other_files += 1
        elif not filecmp.cmp(origin, target, shallow=False):
            raise ValueError("another file is already there")
        return
    if origin.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    raw, path = origin.read_bytes(), re.sub(r"\.\w+$", ".md", path)
    if FORMAT.encode() in raw[:4000] and paths.is_candidate(path):
        content = _rescoped(visit, raw)
    elif not paths.is_candidate(path) and (source / paths.ARTIFACTS).is_dir():
        content = raw
    else:
        path = (
            path
            if paths.is_candidate(path)
            else re.sub(r"(?i)(readme|resolver)\.md$", lambda name: f"{name[1].title()}.md", path)
        )
        content = _as_page(
            visit,
            path,
            decode(raw, path).removeprefix("\ufeff") if raw else "",
            origin.stat().st_mtime_ns // 1000,
        )
    target = paths.make_folders(root, path)
    if os.path.lexists(target):
        if _without_times(target.read_bytes()) != _without_times(content):
            raise ValueError("a different record is already at that path, and is kept")
        report.unchanged += 1
    elif (name := re.search(rb"(?m)^id: *[\"']?([\w-]+)", content)) and visit.catalog.having(
        "id", name[1].decode()
    ):
        report.unchanged += 1  # It has been moved since.
    else:
        write_whole(target, content, sync=False)
        report.records += 1


def _rescoped(visit: Visit, raw: bytes) -> bytes:
    """One that cannot be read is copied as it is, and shows as a finding."""
    try:
        text = text_of(raw)
        front, body = split(text)
    except RecordError:
        return raw
    scope = msgspec.to_builtins(visit.partition.scope)
    return (
        raw
        if front.get("scope") == scope
        else edited(text, {**front, "scope": scope}, body).encode()
    )


def _as_page(visit: Visit, path: str, text: str, modified: int) -> bytes:
    own: Json = {}
    body = text
    if has_frontmatter(text):
        with contextlib.suppress(RecordError):
            own, body = split(text)
    heading = re.match(r"\s*# +(.+)", body)
    title = (
        str(own.get("title") or (heading[1] if heading else "")).strip()[:200]
        or Path(path).stem[:200]
    )
    known = visit.catalog.vocabulary
    stated = known.definitions.get(str(own.get("type")))
    at = format_time(max(modified, 0))
    front = {
        key if key not in _RESERVED else f"original_{key}": value
        for key, value in own.items()
        if key not in ("title", "tags", "aliases")
    }
    front = {
        "format": FORMAT, "id": str(uuid.uuid5(uuid.NAMESPACE_URL, path)), "revision": 1,
        "kind": "page", "title": title,
        "scope": msgspec.to_builtins(visit.partition.scope), "recorded_at": at, "updated_at": at,
        "lifecycle": "active",
        "type": stated.name if stated and stated.kind == "page" else known.type_at(path) or "note",
        **{key: names for key in ("aliases", "tags") if (names := _names(own.get(key)))}, **front,
    }  # fmt: skip
    return (edited(text, front, body) if own else compose(front, body)).encode()


def _names(written: object) -> list[str]:
    items = written if isinstance(written, list) else str(written or "").split(",")
    return [str(item).strip()[:200] for item in items if item is not None and str(item).strip()][
        :100
    ]


def _without_times(content: bytes) -> bytes:
    return re.sub(rb"(?m)^(recorded|updated)_at: .*", b"", content)
