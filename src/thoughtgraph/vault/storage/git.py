"""Commits each revision to Git. The queue is the ledger, so a failing Git loses nothing."""

import contextlib
import mimetypes
import os
import shutil
import subprocess
from bisect import bisect_left
from hashlib import sha1, sha256
from itertools import groupby
from pathlib import Path

from thoughtgraph.core.times import SECOND
from thoughtgraph.ledger import Database, Ledger
from thoughtgraph.vault.format.frontmatter import Json
from thoughtgraph.vault.storage import history, paths
from thoughtgraph.vault.storage.history import Revision

_BUSY = (
    "index.lock",
    "MERGE_HEAD",
    "rebase-merge",
    "rebase-apply",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
)
_LARGEST = 100 * 1024 * 1024
# How many bytes are read from the end of the log: enough to hold its last whole line.
_TAIL = 1024
# No hook, filter, signing or setting of the user's takes part.
_OPTIONS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "gc.auto=0")


class GitError(Exception):
    """Git failed, or its repository is in a state that takes no commit."""


class Checkpoints:
    """A vault's Git repository. Call `commit` from one process at a time."""

    def __init__(self, vault: str, root: Path, ledger: Ledger) -> None:
        self._vault, self._root, self._ledger = vault, root, ledger
        self._git = root / ".git"
        # A line for each commit: the last revision in it, and its id.
        self._log = self._git / "knowledge-checkpoints"
        self._failure = ""

    def state(self) -> Json:
        done = self._done(last_only=True)
        with self._ledger.read() as db:
            waiting = db.value(
                f"SELECT count(*) FROM revisions WHERE {_WAITING}", *self._after(done)
            )
        if not shutil.which("git"):
            return {
                "state": "unavailable",
                "waiting": waiting,
                "message": "Git is not installed. Every save is kept.",
            }
        if waiting:
            return {
                "state": "pending",
                "waiting": waiting,
                "message": self._failure or "Saved, and waiting for a checkpoint.",
            }
        shown = {"state": "committed", "commit": done[-1][1]} if done else {"state": "idle"}
        return shown | {"waiting": 0, "message": "Nothing is waiting."}

    def commits_of(self, sequences: list[int]) -> dict[int, str]:
        done = self._done()
        places = {sequence: bisect_left(done, (sequence, "")) for sequence in sequences}
        return {sequence: done[at][1] for sequence, at in places.items() if at < len(done)}

    def commit(self) -> None:
        """One commit for each publication, and one for each run of changes from outside."""
        try:
            done = self._done(last_only=True)
            with self._ledger.read() as db:
                waiting = history.revisions(db, _WAITING, *self._after(done), order="ASC")
                for _, group in groupby(
                    waiting, key=lambda each: (each.body.partition, each.body.request)
                ):
                    self._commit(db, list(group))
            self._failure = ""
        except (GitError, OSError, subprocess.TimeoutExpired) as error:
            self._failure = str(error)

    def _commit(self, db: Database, group: list[Revision]) -> None:
        branch, last, files = self._branch(), group[-1], self._files(db, group)
        token = sha256(f"{self._vault} {last.sequence}".encode()).hexdigest()
        # This ref moves together with the branch, so a retry cannot commit twice.
        mark = f"refs/knowledge/checkpoints/{token}"
        if not self._commit_at(mark):
            what = " ".join(last.body.title.split()) or last.body.path
            subject = what if len(group) == 1 else f"{len(group)} records"
            message = (
                f"{last.body.change.capitalize()}: {subject}\n\nKnowledge-Checkpoint: {token}\n"
            )
            started = (self._git / branch).exists() or self._run("for-each-ref", branch)
            stream = [
                f"commit {branch}\nmark :1\n".encode(),
                b"committer thoughtgraph <thoughtgraph@localhost> %d +0000\n" % (last.at // SECOND),
                _data(message.encode()),
                f"from {branch}^0\n".encode() if started else b"",
                *(_file_command(path, content) for path, content in files.items()),
                f"\nreset {mark}\nfrom :1\n\n".encode(),
            ]
            self._run("fast-import", "--quiet", given=b"".join(stream))
        # Only these paths are brought up to date in the index, so what the user has staged stays.
        entries = b"".join(_index_entry(path, content) for path, content in files.items())
        self._run("update-index", "-z", "--index-info", given=entries)
        with self._log.open("a") as log:
            log.write(f"\n{last.sequence} {self._commit_at(mark)}")

    def _files(self, db: Database, group: list[Revision]) -> dict[str, bytes | None]:
        """The content to commit, by path in the repository. A file that is gone has None."""
        name = group[0].body.partition.partition("/")[2]
        folder = name if name == "private" else f"conversations/{name}"
        files: dict[str, bytes | None] = {}
        for each in group:
            body = each.body
            if body.provenance == "external-edit":  # It may have been renamed.
                earlier = "partition = ? AND record = ? AND seq < ?"
                for before in history.revisions(
                    db, earlier, body.partition, body.record, each.sequence, limit=1
                ):
                    files.setdefault(before.body.path, None)
            if (text := each.text(db)) is None:
                files.setdefault(body.path, None)
            else:
                files[body.path] = text.encode()
        for path in {"ontology.yaml", *(path for each in group for path in each.body.originals)}:
            if _is_worth_keeping(self._root / folder, path):
                with contextlib.suppress(OSError):
                    files[path] = paths.read_inside(self._root / folder, path, _LARGEST)
        return {f"{folder}/{path}": files[path] for path in files if paths.is_sound(path)}

    def _branch(self) -> str:
        if not self._git.exists():
            self._run("init", "--quiet", "--initial-branch=main", "--template=")
            (self._git / "info").mkdir(exist_ok=True)
            (self._git / "info/exclude").write_text(f"/vault.json\n{paths.HISTORY}/\n")
        if busy := next((name for name in _BUSY if (self._git / name).exists()), None):
            raise GitError(f"Git is busy: .git/{busy} is there.")
        head = (self._git / "HEAD").read_text().strip().removeprefix("ref: ")
        if self._uses_reftable():
            head = self._run("branch", "--show-current").decode().strip()
            head = head and f"refs/heads/{head}"
        if not head.startswith("refs/heads/"):
            raise GitError("HEAD is detached.")
        return head

    def _commit_at(self, ref: str) -> str:
        """Empty if there is no such ref. Reading its file spares each save two runs of Git."""
        if self._uses_reftable():
            return self._run("for-each-ref", "--format=%(objectname)", ref).decode().strip()
        return (self._git / ref).read_text().strip() if (self._git / ref).exists() else ""

    def _uses_reftable(self) -> bool:
        """Then no ref has a file, and HEAD's file names no real branch."""
        return (self._git / "reftable").is_dir()

    def _run(self, *arguments: str, given: bytes = b"") -> bytes:
        environment = {
            name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ
        }
        environment |= {
            "GIT_DIR": str(self._git),
            "GIT_WORK_TREE": ".",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            # A new repository gets these formats whatever Git prefers, since `_index_entry` works
            # out SHA-1 ids.
            "GIT_DEFAULT_HASH": "sha1",
            "GIT_DEFAULT_REF_FORMAT": "files",
        }
        done = subprocess.run(
            ["git", *_OPTIONS, *arguments],
            input=given,
            capture_output=True,
            cwd=self._root,
            env=environment,
            timeout=300,
        )
        if done.returncode:
            raise GitError(
                f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()[:300]}"
            )
        return done.stdout

    def _done(self, *, last_only: bool = False) -> list[tuple[int, str]]:
        """A line that a crash cut short is passed over."""
        try:
            with self._log.open("rb") as log:
                log.seek(max(log.seek(0, os.SEEK_END) - _TAIL, 0) if last_only else 0)
                lines = [line.split() for line in log.read().decode().split("\n")[1:]]
        except OSError:
            return []
        return [(int(line[0]), line[1]) for line in lines if len(line) == 2 and len(line[1]) == 40]

    def _after(self, done: list[tuple[int, str]]) -> tuple[int, str]:
        return done[-1][0] if done else 0, self._vault


_WAITING = "seq > ? AND substr(partition, 1, 36) = ?"


def _is_worth_keeping(root: Path, path: str) -> bool:
    is_media = (mimetypes.guess_type(path)[0] or "").startswith(("image/", "audio/", "video/"))
    found = paths.signature_of(root, path)
    return not is_media and found is not None and found[1] < _LARGEST


def _file_command(path: str, content: bytes | None) -> bytes:
    quoted = b'"%b"' % path.replace('"', '\\"').encode()
    if content is None:
        return b"D %b\n" % quoted
    return b"M 100644 inline %b\n%b" % (quoted, _data(content))


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)


def _index_entry(path: str, content: bytes | None) -> bytes:
    if content is None:
        return f"0 {'0' * 40}\t{path}\0".encode()
    blob = sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()
    return f"100644 {blob}\t{path}\0".encode()
