"""Lists and opens the files of a partition. No path leaves it, and no link is followed."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator
from io import BufferedReader
from operator import attrgetter
from pathlib import Path

from thoughtgraph.errors import StorageError

ARTIFACTS, HISTORY = "artifacts", ".knowledge-history"
# Where an import puts a plain folder of that name, since `artifacts` itself holds no records.
ARTIFACT_NOTES = "artifacts-notes"
MOST_ENTRIES, MOST_DEPTH = 100_000, 8
_UNSOUND = re.compile("[\\\\\0-\x1f\x7f\ud800-\udfff]")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[0-9¹²³]) *", re.IGNORECASE)
NOT_RECORDS = ("README.md", "RESOLVER.md")
_FLAGS = os.O_RDONLY | sum(
    getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)
# Changes whenever the file does. The time of the last change cannot be set back, as mtime can.
Signature = tuple[int, int, int, int]


class UnsafePathError(OSError):
    """A path leaves the partition, or is a link or a special file."""


def is_sound(path: str) -> bool:
    return not _UNSOUND.search(path) and {"", ".", ".."}.isdisjoint(path.split("/"))


def portable_name(name: str) -> str:
    """A file name like this one that Windows can hold too."""
    name = _NOT_ON_WINDOWS.sub("_", name)
    stem, dot, rest = name.partition(".")
    return f"{stem}_{dot}{rest}" if _WINDOWS_DEVICE.fullmatch(stem) else name


def is_original(path: str) -> bool:
    return path.startswith(f"{ARTIFACTS}/")


def inside(root: Path, path: str) -> Path:
    """Raises UnsafePathError if the path, or a link on the way, would lead elsewhere."""
    return Path(_whole(root, path))


def open_inside(root: Path, path: str) -> BufferedReader:
    return open(_open(root, path), "rb")


def read_inside(root: Path, path: str, limit: int) -> bytes:
    """One byte more than the limit shows that the file is past it."""
    with open(_open(root, path), "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > limit:
            return file.read(limit + 1)
        return file.readall()


def make_folders(root: Path, path: str) -> Path:
    """Creates the folders above the path, and returns the whole path."""
    target = inside(root, path)
    for folder in reversed(target.relative_to(root).parents):
        (root / folder).mkdir(mode=0o700, exist_ok=True)
    return target


def signature_of(root: Path, path: str) -> Signature | None:
    try:
        return _signature(os.lstat(f"{root}/{path}"))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def is_candidate(path: str) -> bool:
    """Folders such as .obsidian and .trash are an editor's own."""
    if path.startswith(".") or "/." in path or is_original(path):
        return False
    return path.endswith(".md") and path.rpartition("/")[2] not in NOT_RECORDS


def walk(root: Path) -> tuple[dict[str, Signature], set[str]]:
    """The files that may be records, with each link, which is a finding; and the other files."""
    found: dict[str, Signature] = {}
    others: set[str] = set()
    try:
        _walk(os.fspath(root), "", found, others)
    except OSError as error:
        message = f"cannot read {error.filename}: {error.strerror}"
        raise StorageError(
            "vault.unavailable", message, "Restore it, or check its permissions."
        ) from None
    if len(found) > MOST_ENTRIES:
        message = f"{root} has more than the limit of {MOST_ENTRIES:,} records"
        raise StorageError("vault.too-large", message, "Move some to another store.")
    return found, others


def _walk(folder: str, prefix: str, found: dict[str, Signature], others: set[str]) -> None:
    """Collects the folder's files. A command on a large vault spends most of its time here."""
    with _listing(folder) as entries:
        for entry in entries:
            name = entry.name
            is_note = name[-3:] == ".md" and name not in NOT_RECORDS
            is_file = entry.is_file(follow_symlinks=False)
            if name[0] == "." or (name == ARTIFACTS and not prefix):
                continue
            try:
                if is_file and not is_note:
                    others.add(prefix + name)
                elif (
                    not is_file
                    and entry.is_dir(follow_symlinks=False)
                    and prefix.count("/") < MOST_DEPTH
                ):
                    _walk(f"{folder}/{name}", f"{prefix}{name}/", found, others)
                else:
                    found[prefix + name] = _signature(entry.stat(follow_symlinks=False))
            except FileNotFoundError:
                continue  # Removed just now.


@contextlib.contextmanager
def _listing(folder: str) -> Iterator[Iterator[os.DirEntry[str]]]:
    """Through an open folder where the system can, which spares it the lookup of each path."""
    with contextlib.ExitStack() as stack:
        place: str | int = folder
        if os.scandir in os.supports_fd:
            place = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, place)
        yield stack.enter_context(os.scandir(place))


_signature: Callable[[os.stat_result], Signature] = attrgetter(
    "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns"
)


def _whole(root: Path, path: str) -> str:
    if not is_sound(path):
        raise UnsafePathError(f"{path!r} is not a plain relative path")
    folder = os.fspath(root)
    for part in path.split("/")[:-1]:
        folder = f"{folder}/{part}"
        if os.path.islink(folder):
            raise UnsafePathError(f"{path} is behind a symbolic link")
    return f"{root}/{path}"


def _open(root: Path, path: str) -> int:
    whole = _whole(root, path)
    status = os.lstat(whole)
    if stat.S_ISDIR(status.st_mode):
        raise UnsafePathError(f"it is a folder, and none is read below {MOST_DEPTH} others")
    if not stat.S_ISREG(status.st_mode) or status.st_nlink != 1:
        raise UnsafePathError("it is a link or a special file")
    return os.open(whole, _FLAGS)
