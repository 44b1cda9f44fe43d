"""Import and export of a partition. The source is only ever read."""

import codecs
import filecmp
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.errors import InputError
from thoughtgraph.manifest.encoding import decode
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json, RecordError, body_of, edited, split
from thoughtgraph.vault.format.notes import as_page
from thoughtgraph.vault.format.records import MAX_BYTES, text_of
from thoughtgraph.vault.format.schema import FORMAT
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.storage.partition import Partition
from thoughtgraph.vault.storage.store import refusal

_MARKDOWN = re.compile(r"\.(md|markdown)$", re.IGNORECASE)
_FORMAT_KEY = re.compile(rf"""format["']?\s*:\s*["']?{FORMAT}""")
_ID_KEY = re.compile(rb"""(?m)^id: *["']?([\w-]+)""")
_TIME_KEYS = re.compile(rb"(?m)^(recorded|updated)_at: .*")


@dataclass
class Imported:
    agent: str
    vault: str
    path: str
    records: int = 0
    other_files: int = 0
    unchanged: int = 0
    # Each has a path and a reason. What is only warned of has been imported.
    skipped: list[Json] = field(default_factory=list)
    warnings: list[Json] = field(default_factory=list)

    def skip(self, path: str, error: Exception) -> None:
        if isinstance(error, InputError):
            reason = error.message
        else:
            reason = getattr(error, "strerror", None) or str(error)
        self.skipped.append({"path": storable(path), "reason": storable(reason)})


def import_folder(visit: VaultContext, source: Path) -> Imported:
    """A partition is copied with only its scope changed. Any other note becomes a page."""
    partition = visit.partition
    for inner in (source / "vault/private", source / "private"):
        if inner.is_dir() and inner.with_name("vault.json").exists():
            source = inner
    if _is_within(source, partition.root) or _is_within(partition.root, source):
        raise refusal("invalid", f"{source} is, holds or is inside this very vault")
    report = Imported(visit.caller.agent, visit.store.id, str(partition.root))
    for path in _files_in(source, lambda error: report.skip(error.filename, error)):
        try:
            _import_file(partition, source, path, report)
        except (OSError, ValueError) as error:
            report.skip(path, error)
    # One flush for all, since one for each of thousands of files would take minutes.
    if hasattr(os, "sync"):
        os.sync()
    partition.refresh(thorough=True)
    visit.store.checkpoint(partition)
    return report


def export_folder(visit: VaultContext, target: Path) -> int:
    """Byte for byte. Returns the number of files."""
    root = visit.partition.root
    in_use = target.exists() and (not target.is_dir() or any(target.iterdir()))
    if in_use or _is_within(target, root):
        message = f"{target} is not empty, or is inside the vault"
        raise refusal("invalid", message, "Name a new folder.")
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = [path for path in _files_in(root, _fail) if _is_plain(root / path)]
    for path in files:
        (target / path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copyfile(root / path, target / path)
    return len(files)


def _files_in(folder: Path, unreadable: Callable[[OSError], None]) -> list[str]:
    """With links, which are not followed. Names with a dot are an editor's, unless originals."""
    found = []
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if not paths.is_original(prefix):
            folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
            names = [name for name in names if name[0] != "."]
        folders.sort()
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        found += [prefix + name for name in sorted(names + links)]
    return found


def _import_file(partition: Partition, source: Path, path: str, report: Imported) -> None:
    origin = source / path
    if not _is_plain(origin):
        raise ValueError("it is a link or a special file")
    if path.count("/") > paths.MOST_DEPTH and not paths.is_original(path):
        raise ValueError(f"it is more than {paths.MOST_DEPTH} folders deep")
    # A partition's README is about the partition. Among plain notes it is one more note.
    about_partition = origin.name in paths.NOT_RECORDS and (source / paths.ARTIFACTS).is_dir()
    if paths.is_original(path) or about_partition or not _MARKDOWN.search(path):
        report.other_files += _copy(origin, paths.make_folders(partition.root, path))
        return
    if origin.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    raw, path, doubt = origin.read_bytes(), _record_path(path), None
    text = decode(raw, path).removeprefix("\ufeff")
    if _is_record(text):
        content = _rescoped(partition, raw)
    else:
        page, doubt = as_page(partition, path, text, origin.stat().st_mtime_ns // 1000)
        content = page.encode()
    if _is_there(partition, path, content):
        report.unchanged += 1
        return
    write_whole(paths.make_folders(partition.root, path), content, sync=False)
    report.records += 1
    if doubt:
        report.warnings.append({"path": path, "reason": doubt})


def _copy(origin: Path, target: Path) -> bool:
    """False if it was there already."""
    if os.path.lexists(target):
        if not filecmp.cmp(origin, target, shallow=False):
            raise ValueError("another file is already there")
        return False
    shutil.copyfile(origin, target)
    target.chmod(0o600)
    return True


def _record_path(path: str) -> str:
    """A name that a scan reads."""
    folder, slash, name = _MARKDOWN.sub(".md", path).rpartition("/")
    return folder + slash + (name.capitalize() if name in paths.NOT_RECORDS else name)


def _is_record(text: str) -> bool:
    """Also one whose frontmatter is broken. A note that only speaks of the format is none."""
    head = text.removesuffix(body_of(text)) or text
    return text.startswith("---") and _FORMAT_KEY.search(head) is not None


def _is_there(partition: Partition, path: str, content: bytes) -> bool:
    """Also if it has been moved since. Raises ValueError if another has its path or its id."""
    name = _ID_KEY.search(content)
    same_id = partition.catalog.having("id", name[1].decode()) if name else []
    for place in (path, *(record.path for record in same_id)):
        if os.path.lexists(paths.inside(partition.root, place)):
            found = paths.read_inside(partition.root, place, MAX_BYTES)
            if _TIME_KEYS.sub(b"", found) != _TIME_KEYS.sub(b"", content):
                raise ValueError(f"a different record is already at {place}, and is kept")
            return True
    return False


def _rescoped(partition: Partition, raw: bytes) -> bytes:
    """One that cannot be read is copied as it is, and shows as a finding."""
    try:
        text = text_of(raw)
        front, body = split(text)
    except RecordError:
        return raw
    scope = msgspec.to_builtins(partition.scope)
    if front.get("scope") == scope:
        return raw
    encoding = "utf-8-sig" if raw.startswith(codecs.BOM_UTF8) else "utf-8"
    return edited(text, {**front, "scope": scope}, body).encode(encoding)


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _fail(error: OSError) -> None:
    raise error
