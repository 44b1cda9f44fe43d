"""Makes and restores backups, and moves a ledger to PostgreSQL.

A backup is a data folder with a list of its files' hashes.
"""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

import msgspec

from thoughtgraph.app.services import ADDRESS_FILE, LEDGER_FILE, Services, projections
from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.core.platform import sync_file, sync_folder
from thoughtgraph.core.settings import Settings
from thoughtgraph.core.staging import staging_folder
from thoughtgraph.core.times import format_time
from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger import Database, Ledger
from thoughtgraph.ledger.copy import copy_ledger
from thoughtgraph.ledger.sqlite import MOVED, SqliteFile
from thoughtgraph.ledger.transaction import head_of
from thoughtgraph.ledger.verify import verify
from thoughtgraph.recorder.outbox import FOLDER as OUTBOX
from thoughtgraph.recorder.outbox import REMOTE_FILE
from thoughtgraph.text.redact import Redactor
from thoughtgraph.vault.storage.registry import read_registry
from thoughtgraph.vault.storage.store import locked

CONTENTS = "backup.json"
_VAULTS = "knowledge"
_ASIDE = "replaced-"
_LEDGER_FILES = (LEDGER_FILE, f"{LEDGER_FILE}-wal", f"{LEDGER_FILE}-shm", LEDGER_FILE + MOVED)
# A backup's plain copy leaves out what can be made again, belongs to this machine, or is copied
# separately.
_LEFT_OUT = (*_LEDGER_FILES, _VAULTS, CONTENTS, ADDRESS_FILE, REMOTE_FILE, OUTBOX, "cache")


class _Contents(msgspec.Struct):
    created: str
    events: int
    head: str
    # By path, the SHA-256 of each file.
    files: dict[str, str]


@dataclass(frozen=True)
class Copy:
    """The result of a backup, a restore or a migration."""

    place: str
    events: int
    head: str
    files: int = 0
    # The hosts of the vaults that a backup could not include.
    vaults_elsewhere: tuple[str, ...] = ()
    # Where a restore put what was there before.
    replaced: str | None = None


def back_up(services: Services, target: Path) -> Copy:
    home, target = services.settings.home, target.absolute()
    if os.path.lexists(target):
        raise InputError("backup.exists", f"{target} exists", "Name a new folder.")
    if target.resolve().is_relative_to(home.resolve()):
        raise InputError("backup.inside", f"{target} is in the data folder", "Name one outside.")
    ledger = services.ledger
    target.parent.mkdir(parents=True, exist_ok=True)
    with staging_folder(target.parent) as staged:
        # Files are copied before the snapshot, so that an event which leaves the spool meanwhile is
        # in the ledger.
        for path in home.iterdir():
            if path.name not in _LEFT_OUT and not path.name.startswith((".", _ASIDE)):
                _copy(path, staged / path.name, follow=lambda link: link.parent == home)
        with _snapshot(ledger, home, staged) as db, closing(_open(staged / LEDGER_FILE)) as copy:
            copy_ledger(db, copy)
            length, head = head_of(db)
            stores = read_registry(db).stores.values()
        away = {s.host or s.id for s in stores if not (staged / _VAULTS / "stores" / s.id).exists()}
        contents = _Contents(format_time(services.clock()), length, head.hex(), _hashes(staged))
        write_whole(staged / CONTENTS, msgspec.json.format(msgspec.json.encode(contents)))
        staged.rename(target)
    sync_folder(target.parent)
    return Copy(str(target), length, head.hex(), len(contents.files), tuple(sorted(away)))


def restore(settings: Settings, source: Path, *, replace: bool = False) -> Copy:
    """Brings a backup into the data folder.

    Nothing is touched until the whole backup has been checked, and nothing is ever deleted.
    """
    home, contents = settings.home, _contents_of(source)
    make_private_folder(home)
    with staging_folder(home) as staged:
        for path in source.iterdir():
            if path.name != CONTENTS:
                _copy(path, staged / path.name)
        found = _hashes(staged)
        if wrong := [name for name, due in contents.files.items() if found.get(name) != due]:
            raise _damaged(source, f"{wrong[0]} is missing or was changed")
        names = {path.name for path in staged.iterdir()} | {_VAULTS}
        if settings.database_url:
            names.discard(LEDGER_FILE)
        in_the_way = _in_the_way(home, names, replace=replace)
        with closing(_open(staged / LEDGER_FILE)) as ledger:
            if problems := verify(ledger, contents.head).problems:
                raise _damaged(source, problems[0])
            if settings.database_url:
                with ledger.read() as db, closing(_open(settings.database_url)) as target:
                    copy_ledger(db, target)
        aside = tempfile.mkdtemp(prefix=_ASIDE, dir=home) if in_the_way else None
        for name in in_the_way:
            (home / name).rename(f"{aside}/{name}")
        for name in names:
            if os.path.lexists(staged / name):
                (staged / name).rename(home / name)
    sync_folder(home)
    return Copy(str(home), contents.events, contents.head, len(contents.files), replaced=aside)


def migrate(services: Services, url: str) -> Copy:
    """Copies the ledger to PostgreSQL. The source keeps its events, and takes no more."""
    with closing(_open(url)) as target:
        if problems := verify(services.ledger).problems:
            message = f"{services.ledger.place} does not verify: {problems[0]}"
            raise InputError("migrate.unverified", message, "Nothing was copied.")
        with _retiring(services, target.place), services.ledger.read() as db:
            copy_ledger(db, target)
        with target.read() as db:
            length, head = head_of(db)
        return Copy(target.place, length, head.hex())


@contextmanager
def _retiring(services: Services, successor: str) -> Iterator[None]:
    """Marks a SQLite ledger as moved, and removes the mark if the copy fails.

    The mark comes first, so that a running server acknowledges no event that the copy lacks.
    """
    if services.ledger.is_shared:
        yield
        return
    note = SqliteFile(services.settings.home / LEDGER_FILE).moved_note
    try:
        services.ledger.write(lambda _: write_whole(note, f"{successor}\n".encode()))
        yield
    except BaseException:
        note.unlink(missing_ok=True)
        raise


def _open(place: Path | str) -> Ledger:
    return Ledger(place, projections, Redactor(()))


@contextmanager
def _snapshot(ledger: Ledger, home: Path, staged: Path) -> Iterator[Database]:
    """Yields a snapshot of the ledger, after copying the vaults as they are at that moment.

    The vaults are locked while they are copied.
    """
    stores = home / _VAULTS / "stores"
    while True:
        with ExitStack() as locks, ledger.read() as db:
            held = sorted(path for path in stores.glob("*") if path.is_dir() or path.is_symlink())
            for folder in filter(Path.is_dir, held):
                # On a read-only or full disk no lock can be taken, and nobody can write either.
                with suppress(OSError):
                    locks.enter_context(locked(folder / "lock"))
                    locks.enter_context(locked(folder / "git-lock"))
            # The first query fixes the snapshot. A store that was created just now is not locked.
            known = [stores / name for name in read_registry(db).stores]
            if all(folder in held or not folder.exists() for folder in known):
                for folder in held:
                    _copy_store(folder, staged / folder.relative_to(home))
                locks.close()
                yield db
                return


def _is_vault_folder(path: PurePath) -> bool:
    """Whether a path within a store leads to a partition. A link there is part of the vault."""
    return path.parts in (("journal",), ("vault",)) or (
        path.parts[:1] == ("vault",)
        and len(path.parts) <= (3 if path.parts[1] == "conversations" else 2)
    )


def _copy(source: Path, target: Path, *, follow: Callable[[Path], bool] = lambda _: False) -> None:
    """A link is copied as its content where `follow` says so, and otherwise stays a link."""
    # The spool's files and an editor's temporary ones come and go.
    with suppress(FileNotFoundError):
        if source.is_symlink() and not follow(source):
            target.symlink_to(source.readlink())
        elif source.is_dir():
            target.mkdir(mode=0o700, parents=True)
            for path in source.iterdir():
                _copy(path, target / path.name, follow=follow)
            sync_folder(target)
        elif source.is_file():
            with source.open("rb") as original, target.open("xb") as copy:
                shutil.copyfileobj(original, copy)
                copy.flush()
                sync_file(copy.fileno())
            shutil.copystat(source, target)
            # The copy of a write-protected folder must still be usable.
            target.chmod(target.stat().st_mode | stat.S_IRUSR | stat.S_IWUSR)


def _copy_store(store: Path, target: Path) -> None:
    """The vault reads no link within a partition, so only the links above those are followed."""

    def follow(link: Path) -> bool:
        if link != store and not _is_vault_folder(link.relative_to(store)):
            return False
        if not link.exists():
            message = f"{link} is a link to {link.readlink()}, which is missing"
            remedy = "Bring that folder back, and back up again."
            raise StorageError("vault.recovery-required", message, remedy)
        return True

    _copy(store, target, follow=follow)


def _hashes(folder: Path) -> dict[str, str]:
    found = {}
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in sorted(names)):
            if not path.is_symlink():
                name = os.fsencode(path.relative_to(folder).as_posix())
                with path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                found[name.decode(errors="backslashreplace")] = digest
    return found


def _contents_of(source: Path) -> _Contents:
    try:
        return msgspec.json.decode((source / CONTENTS).read_bytes(), type=_Contents)
    except (FileNotFoundError, NotADirectoryError):
        message = f"{source} is not a backup: it has no {CONTENTS}"
        raise InputError("restore.not-a-backup", message, "Name a folder from `backup`.") from None
    except ValueError as error:
        raise _damaged(source, f"{CONTENTS}: {error}") from None


def _in_the_way(home: Path, names: set[str], *, replace: bool) -> list[str]:
    if LEDGER_FILE in names:
        if SqliteFile(home / LEDGER_FILE).is_open_elsewhere():
            message = f"another process has {home / LEDGER_FILE} open"
            raise InputError("restore.in-use", message, "Stop the server and the agents first.")
        names = names.union(_LEDGER_FILES)
    found = sorted(name for name in names if os.path.lexists(home / name))
    if found and not replace:
        remedy = "Set THOUGHTGRAPH_HOME to a new folder, or pass --replace to move these aside."
        raise InputError("restore.exists", f"{home} already has {', '.join(found)}", remedy)
    return found


def _damaged(source: Path, problem: str) -> InputError:
    message = f"the backup {source} is damaged: {problem}"
    return InputError("restore.damaged", message, "Nothing was restored.")
