"""Puts a publication's files in place, all or none, whenever the process may die.

The plan is written first. Every step after that can be repeated, so whoever finds a plan
finishes it. No step overwrites a file that it has not seen.
"""

import contextlib
import os
import shutil
import uuid
from hashlib import sha256
from pathlib import Path

import msgspec

from thoughtgraph.access import Caller
from thoughtgraph.core.atomic_write import sync_folder, write_whole
from thoughtgraph.ledger import Event
from thoughtgraph.timeline.facts import SeenRecord
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.storage import paths
from thoughtgraph.vault.storage.history import Activity, Published, Revised
from thoughtgraph.vault.storage.partition import Partition


class PlannedFile(msgspec.Struct):
    """A file to write, with the content that it must replace."""

    path: str
    # None for a file that must not be there yet.
    old: bytes | None
    new: bytes
    # None for an original or a descriptor.
    revision: Revised | None = None


class Plan(msgspec.Struct):
    """Everything that one publication writes, kept on disk until it is done."""

    folder: str
    operation: str
    at: int
    caller: Caller
    published: Published
    files: list[PlannedFile]
    # The paths that someone else changed meanwhile.
    conflicts: list[str] = []

    @property
    def request(self) -> str:
        return self.published.request

    @property
    def records(self) -> set[str]:
        return {file.revision.record for file in self.files if file.revision}

    def receipt(self) -> Json:
        if not self.conflicts:
            return self.published.receipt | {
                "state": "accepted",
                "message": "Not finished yet. Repeat the request.",
            }
        message = (
            f"{', '.join(self.conflicts)} changed meanwhile. A person settles it with:"
            f" thoughtgraph vault resolve {self.request}"
        )
        return self.published.receipt | {"state": "conflict", "message": message}


class Journal:
    """The folder of a store's unfinished plans."""

    def __init__(self, store: Path) -> None:
        self._folder, self._manifest = store / "journal", store / "vault/vault.json"

    def plans(self) -> list[Plan]:
        try:
            names = sorted(name for name in os.listdir(self._folder) if name.endswith(".json"))
        except FileNotFoundError:  # A backup may leave out an empty folder.
            self._folder.mkdir(mode=0o700, exist_ok=True)
            return []
        return [
            msgspec.json.decode((self._folder / name).read_bytes(), type=Plan) for name in names
        ]

    def waiting(self, partition: Partition) -> dict[str, Plan]:
        """The partition's unfinished plans, by request id."""
        plans = self.plans()
        return {plan.request: plan for plan in plans if plan.published.partition == partition.id}

    def accept(self, plan: Plan) -> None:
        write_whole(self._path(plan), msgspec.json.encode(plan))

    def finish(self, plan: Plan, partition: Partition) -> bool:
        """False if there is a conflict, which is then kept with the plan."""
        steps = _steps(plan, partition)
        conflicts = [step.path for step in steps if not step.can_go_ahead()]
        for step in steps:
            if not conflicts and not step.install():
                conflicts.append(step.path)
        if conflicts:
            plan.conflicts = conflicts
            self.accept(plan)
            return False
        for folder in {step.target.parent for step in steps}:
            sync_folder(folder)
        self._count(plan)
        partition.ledger.append(_events(plan, partition))
        self._discard(plan, partition)
        return True

    def overrule(self, plan: Plan, partition: Partition) -> dict[str, bytes]:
        """Lets a plan in conflict replace what others wrote, which is returned by path."""
        theirs = {}
        for step in _steps(plan, partition):
            if not step.can_go_ahead():
                step.file.old = step.found()
                if step.file.old is not None:
                    theirs[step.path] = step.file.old
        plan.conflicts = []
        return theirs

    def give_up(self, plan: Plan, partition: Partition) -> None:
        """Takes back the records of a plan in conflict, and keeps only its receipt."""
        for step in _steps(plan, partition):
            if step.file.revision:
                step.undo()
        partition.ledger.append([_publication(plan)])
        self._discard(plan, partition)

    def _discard(self, plan: Plan, partition: Partition) -> None:
        self._path(plan).unlink(missing_ok=True)
        shutil.rmtree(partition.root / paths.HISTORY / plan.request, ignore_errors=True)

    def _count(self, plan: Plan) -> None:
        """Other tools tell from vault.json that something was published."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            manifest = msgspec.json.decode(self._manifest.read_bytes())
            name = str(uuid.uuid5(uuid.UUID(manifest["vaultId"]), plan.folder + plan.request))
            if manifest["publicationId"] != name:
                manifest |= {"generation": manifest["generation"] + 1, "publicationId": name}
                write_whole(self._manifest, msgspec.json.encode(manifest) + b"\n")

    def _path(self, plan: Plan) -> Path:
        return self._folder / f"{plan.at}-{plan.request}.json"


class _Step:
    def __init__(self, root: Path, plan: Plan, number: int) -> None:
        self._root, self.file = root, plan.files[number]
        self.path, self.target = self.file.path, root / self.file.path
        self._own = f"{paths.HISTORY}/{plan.request}/{number}"
        self.before, self._stage = root / f"{self._own}.before", root / f"{self._own}.stage"

    def found(self) -> bytes | None:
        """What is there, or what a crash left moved aside."""
        for path in (self.target, self.before):
            if os.path.lexists(path):
                return path.read_bytes() if path.is_file() and not path.is_symlink() else b"\0"
        return None

    def can_go_ahead(self) -> bool:
        # A crash may have left it linked to the target, which no scan would then read.
        self._stage.unlink(missing_ok=True)
        with contextlib.suppress(paths.UnsafePathError):
            paths.inside(self._root, self.path)
            return self.found() == self.file.old or self._is_installed()
        return False

    def install(self) -> bool:
        """False if someone else has changed the file, which is then left in place."""
        if self._is_installed():
            return True
        paths.make_folders(self._root, self._own)
        paths.make_folders(self._root, self.path)
        write_whole(self._stage, self.file.new)
        if self.file.old is not None:
            # Moved aside first and compared then, so that no edit can come between the two.
            with contextlib.suppress(FileNotFoundError):
                os.rename(self.target, self.before)
            if not self.before.exists():
                return False
            if self.before.read_bytes() != self.file.old:
                self._place(self.before)
                return False
        return self._place(self._stage)

    def undo(self) -> None:
        self._stage.unlink(missing_ok=True)
        if self._is_installed() and self.file.old is None:
            self.target.unlink()
        elif self._is_installed():
            write_whole(self.target, self.file.old or b"")
        elif self.before.exists():
            self._place(self.before)

    def _is_installed(self) -> bool:
        return self.target.is_file() and self.target.read_bytes() == self.file.new

    def _place(self, source: Path) -> bool:
        """A hard link fails where a rename would overwrite."""
        try:
            os.link(source, self.target)
        except FileExistsError:
            return False
        except PermissionError:  # A file system without hard links.
            if os.path.lexists(self.target):
                return False
            os.rename(source, self.target)
        source.unlink(missing_ok=True)
        return True


def _steps(plan: Plan, partition: Partition) -> list[_Step]:
    return [_Step(partition.root, plan, number) for number in range(len(plan.files))]


def _publication(plan: Plan) -> Event:
    key = f"{plan.published.partition} {plan.request}"
    return Event(plan.published, plan.at, "vault", key, plan.caller.agent)


def _events(plan: Plan, partition: Partition) -> list[Event]:
    caller, events = plan.caller, [_publication(plan)]
    for file in plan.files:
        if (revised := file.revision) is None or revised.hash is None:
            continue
        key, blobs = f"{events[0].key} {revised.record}", {revised.hash: file.new}
        events.append(Event(revised, plan.at, "vault", key, caller.agent, blobs=blobs))
        # A conversation's records appear in no session, and so in no operator's view.
        if revised.provenance == "agent" and partition.scope.visibility != "conversation":
            activity = Activity(
                ref=sha256(key.encode()).hexdigest()[:16],
                action="write",
                operation=plan.operation,
                vault=partition.vault,
                records=[SeenRecord(revised.record, revised.revision, revised.hash, revised.title)],
                **caller.event_fields(),
            )
            events.append(caller.event(activity, plan.at, key))
    return events
