"""Reads a local clone through Git, which is never allowed to change it or to run its programs.

Only commands that read objects and refs are used. None of them looks at the working tree, which is
where Git would run clean filters and file monitors: working files are read directly.
"""

import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.repositories.remotes import normal_remote

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
)
_ENVIRONMENT = {
    # A partial clone would otherwise fetch what it lacks, through a transport that it configures.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "LC_ALL": "C",
}
# Variables such as GIT_DIR would point Git at another repository. These say what the user trusts.
_KEPT_VARIABLES = ("GIT_CONFIG_", "GIT_EXEC_PATH")


class GitError(InputError):
    """Git is missing, or a Git command failed. The message gives Git's own reason."""


@dataclass(frozen=True)
class Clone:
    """A working tree on this machine. Paths in and out are relative to `root`, with slashes."""

    root: Path

    @property
    def key(self) -> str:
        """An id that tells this working tree from others, without revealing its path."""
        return sha256(os.fsencode(self.root)).hexdigest()[:16]

    def start(self, *arguments: str) -> "subprocess.Popen[bytes]":
        """Starts Git with pipes for its three streams. `finish` waits for it."""
        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or name.startswith(_KEPT_VARIABLES)
        }
        try:
            return subprocess.Popen(
                ["git", "-C", self.root, "--no-pager", *settings, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=inherited | _ENVIRONMENT,
            )
        except FileNotFoundError:
            raise GitError("git.missing", "Git is not installed", "Install Git.") from None
        except ValueError:
            raise GitError("git.failed", "a name for Git holds a NUL character") from None

    def finish(self, process: "subprocess.Popen[bytes]", given: bytes = b"") -> bytes:
        output, errors = process.communicate(given)
        if process.returncode:
            lines = errors.decode(errors="replace").splitlines() or ["it gave no reason"]
            reason = next((line for line in lines if line.startswith("fatal:")), lines[0])
            message = f"Git cannot read {self.root}: {reason.removeprefix('fatal: ')}"
            raise GitError("git.failed", message)
        return output

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        return self.finish(self.start(*arguments), given)

    def text(self, *arguments: str, given: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, given=given))

    @cached_property
    def _layout(self) -> list[str]:
        return self.text("rev-parse", "--is-shallow-repository", "--git-common-dir").splitlines()

    @property
    def is_shallow(self) -> bool:
        return self._layout[0] == "true"

    @cached_property
    def git_folder(self) -> Path:
        """The folder that all worktrees of this clone share."""
        return Path(os.path.realpath(self.root / self._layout[1]))

    @cached_property
    def remotes(self) -> list[str]:
        """The remotes that are on a network, `origin` first."""
        settings = [each.partition("\n") for each in self.text("config", "-z", "-l").split("\0")]
        urls = [
            (name != "remote.origin.url", url)
            for name, _, url in settings
            if name.startswith("remote.") and name.endswith(".url")
        ]
        return [remote for _, url in sorted(urls) if (remote := normal_remote(url))]

    @cached_property
    def head(self) -> str | None:
        """The hash of the commit that is checked out, or None before the first commit."""
        return self.find_commit("HEAD")

    @cached_property
    def branch(self) -> str | None:
        name = self.head and self.text("rev-parse", "--abbrev-ref", "HEAD").strip()
        return None if name == "HEAD" else name

    @cached_property
    def root_commit(self) -> str | None:
        """The commit that the project began with. A shallow clone does not have it."""
        if self.is_shallow or not self.head:
            return None
        return self.text("rev-list", "--max-parents=0", "--first-parent", self.head).split()[-1]

    def find_commit(self, revision: str) -> str | None:
        """The whole hash of a commit, named in any way that Git knows."""
        return self.find_objects([f"{revision}^{{commit}}"])[0] if revision else None

    def commit(self, revision: str) -> str:
        if found := self.find_commit(revision):
            return found
        remedy = "This clone is shallow. Run: git fetch --unshallow" if self.is_shallow else ""
        raise NotFoundError("git.no-revision", f"{self.root} has no commit {revision!r}", remedy)

    def find_objects(self, names: Iterable[str]) -> list[str | None]:
        """The id of each object, such as `HEAD:src/app.py`, or None where there is no such one."""
        asked = [name.replace("\n", "?").replace("\0", "?") for name in names]
        given = os.fsencode("".join(f"{name}\n" for name in asked))
        try:
            found = self.text("cat-file", "--batch-check=%(objectname)", given=given)
        except GitError:
            # Git gives up at some names, such as `@{upstream}` where there is none.
            if len(asked) > 1 or not self._layout:
                raise
            return [None]
        return [line if line.isalnum() else None for line in found.split("\n")[:-1]]

    def read_blobs(self, names: Iterable[str]) -> list[bytes | None]:
        """The content of each blob, named by its id or as `COMMIT:PATH`. None if there is none."""
        with closing(BlobReader(self)) as reader:
            return [reader.read(name) for name in names]

    def read(self, path: str, revision: str | None = None) -> bytes | None:
        """A file at a revision, or else in the working tree. None if there is no such file.

        A symbolic link gives its target's name, as in Git. Nothing outside the tree is read.
        """
        if revision is not None:
            return self.read_blobs([f"{self.commit(revision)}:{path}"])[0]
        file = self.root / path
        if "\0" in path or self.relative(file) != path or ".git" in path.lower().split("/"):
            return None
        if os.path.islink(file):
            return os.fsencode(os.readlink(file))
        return file.read_bytes() if os.path.isfile(file) else None

    def files(self, revision: str = "HEAD") -> dict[str, str]:
        """The blob id of each tracked file, by its path."""
        listed = self.text("ls-tree", "-r", "-z", self.commit(revision)).split("\0")[:-1]
        rows = [(*about.split(), path) for about, path in (row.split("\t", 1) for row in listed)]
        return {path: blob for _, kind, blob, path in rows if kind == "blob"}

    def relative(self, path: str | Path) -> str | None:
        """The path of a file on this machine within the clone, or None if it lies outside."""
        folder, name = os.path.split(os.path.abspath(path))
        real, root = Path(os.path.realpath(folder), name), os.path.realpath(self.root)
        return real.relative_to(root).as_posix() if real.is_relative_to(root) else None


class BlobReader:
    """Reads any number of blobs through one Git process. Close it afterwards."""

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, name: str) -> bytes | None:
        """The content of a blob, named by its id or as `COMMIT:PATH`. None if there is none."""
        process = self._process = self._process or self._clone.start("cat-file", "--batch")
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), os.fsencode(name.replace("\n", "?") + "\n"))
        header, _, size = process.stdout.readline().strip().rpartition(b" ")
        if not header:
            self.close()
        content = process.stdout.read(int(size) + 1)[:-1] if size.isdigit() else None
        return content if header.endswith(b" blob") else None

    def close(self) -> None:
        """Raises GitError if Git has given up."""
        process, self._process = self._process, None
        if process:
            self._clone.finish(process)


def find_clone(folder: str | Path) -> Clone | None:
    """The clone whose working tree holds the folder. This runs no Git."""
    start = Path(os.path.abspath(folder))
    for each in (start, *start.parents):
        if os.path.isfile(each / ".git/HEAD") or os.path.isfile(each / ".git"):
            return Clone(each)
    return None


def usable_clone(folder: str) -> Clone | None:
    """Like `find_clone`, but also returns None if Git is not installed."""
    return find_clone(folder) if shutil.which("git") else None


def is_binary(content: bytes) -> bool:
    """Whether Git would call the content binary."""
    return b"\0" in content[:8000]
