"""Creates and locks a store: the folder with a vault's partitions, journal and Git repository."""

import contextlib
import json
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from filelock import BaseFileLock, FileLock

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.core.data_folder import make_private_folder
from thoughtgraph.errors import InputError, StorageError
from thoughtgraph.ledger import Ledger
from thoughtgraph.vault.format.schema import Scope
from thoughtgraph.vault.storage.git import Checkpoints
from thoughtgraph.vault.storage.journal import Journal
from thoughtgraph.vault.storage.partition import Partition, StaleError

T = TypeVar("T")
STORES, PRIVATE = "knowledge/stores", "private"
# Past this many records a commit takes long enough that a server does not wait for it.
_SLOW_TO_COMMIT = 500
# Seconds between two tries for a lock that another process holds.
_LOCK_POLL = 0.002


def create_store(folder: Path, name: str) -> None:
    inner = (folder / "journal", folder / "vault", folder / "vault" / PRIVATE)
    for each in (folder.parent.parent, folder.parent, folder, *inner):
        make_private_folder(each)
    manifest = {
        "format": "knowledge-vault-v2",
        "vaultId": name,
        "generation": 0,
        "publicationId": str(uuid.uuid4()),
    }
    write_whole(folder / "vault/vault.json", json.dumps(manifest).encode() + b"\n")


class Store:
    """One vault's folder, which one thread of one process uses at a time."""

    def __init__(self, name: str, home: Path, ledger: Ledger, *, running: bool) -> None:
        """A `running` process watches large partitions, and checkpoints them in the background."""
        folder = home / STORES / name
        self.id, self.home, self.folder = name, home, folder
        self.journal, self.git = Journal(folder), Checkpoints(name, folder / "vault", ledger)
        self._ledger, self._running = ledger, running
        self._partitions: dict[str, Partition] = {}
        self._lock, self._git_lock = threading.Lock(), threading.Lock()
        self._file_lock = locked(folder / "lock")
        self._committed: dict[str, int] = {}
        self._committer: threading.Thread | None = None

    def is_whole(self) -> bool:
        return (self.folder / "vault" / PRIVATE).is_dir()

    def folders(self) -> list[str]:
        return [PRIVATE, *sorted(path.name for path in self.folder.glob("vault/conversations/*"))]

    def use(self, folder: str, work: Callable[[Partition], T], *, thorough: bool = False) -> T:
        """Runs the work alone, on a partition that is up to date with its files."""
        if not self.is_whole():
            message = f"the files of the vault {self.id} are not at {self.folder}"
            raise StorageError(
                "vault.recovery-required",
                message,
                "Restore them. A lost vault is never begun afresh.",
            )
        try:
            with self._lock, self._file_lock:
                partition = self._recover(folder)
                for attempt in range(5):
                    partition.refresh(thorough=thorough or attempt > 0)
                    with contextlib.suppress(StaleError):
                        return work(partition)
        except OSError as error:
            message = f"cannot use {error.filename or self.folder}: {error.strerror or error}"
            raise StorageError(
                "vault.unavailable", message, "Check the free space and permissions there."
            ) from None
        raise StorageError("vault.busy", "the vault's files keep changing", "Try again.")

    def checkpoint(self, partition: Partition, *, force: bool = False) -> None:
        if not force and self._committed.get(partition.id) == partition.position:
            return
        self._committed[partition.id] = partition.position
        if force or not self._running or len(partition.catalog.files) < _SLOW_TO_COMMIT:
            self._commit()
        elif not (self._committer and self._committer.is_alive()):
            self._committer = threading.Thread(
                target=self._commit_all, name="checkpoints", daemon=True
            )
            self._committer.start()

    def close(self) -> None:
        if self._committer:
            self._committer.join()
        with self._lock:
            for partition in self._partitions.values():
                partition.close()

    def _commit_all(self) -> None:
        """Commits again and again, until no new commit was asked for during the last round."""
        while True:
            asked = dict(self._committed)
            self._commit()
            if asked == self._committed:
                return

    def _commit(self) -> None:
        with (
            self._git_lock,
            contextlib.suppress(OSError, StorageError),
            locked(self.folder / "git-lock"),
        ):
            self.git.commit()

    def _recover(self, folder: str) -> Partition:
        """Finishes what a crash cut off. What cannot be finished blocks its own records."""
        partition, blocked = self._partition(folder), set()
        for plan in self.journal.plans():
            own = self._partition(plan.folder)
            finished = not plan.conflicts and self.journal.finish(plan, own)
            if own is partition and not finished:
                blocked |= plan.records
        if blocked != partition.catalog.blocked:
            partition.look_again(partition.catalog.blocked)
            partition.catalog.blocked = blocked
            partition.catalog.forget()
        return partition

    def _partition(self, folder: str) -> Partition:
        if folder not in self._partitions:
            root, scope = self.folder / "vault" / PRIVATE, Scope("private")
            if folder != PRIVATE:
                root = self.folder / "vault/conversations" / folder
                scope = Scope("conversation", folder)
                make_private_folder(root.parent)
                make_private_folder(root)
            cache = self.home / "cache/vaults" / self.id
            markers = self.folder / "markers" if self._running else None
            self._partitions[folder] = Partition(self.id, root, scope, self._ledger, cache, markers)
        return self._partitions[folder]


def refusal(code: str, message: str, remedy: str = "") -> InputError:
    return InputError(f"vault.{code}", message, remedy)


def locked(path: Path) -> BaseFileLock:
    """A lock against other processes. The system lets go if this process dies."""
    return FileLock(path, mode=0o600, poll_interval=_LOCK_POLL)
