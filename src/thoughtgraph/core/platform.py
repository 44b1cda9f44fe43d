"""What differs between Linux, macOS and Windows. Imports little, since the hook uses it."""

import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow the hook.
if TYPE_CHECKING:
    from collections.abc import Iterator
    from subprocess import Popen
    from typing import IO

WINDOWS = sys.platform == "win32"
# On Windows, two processes that append to one file can overwrite each other, and a file cannot be
# renamed while it is open.
SHARES_FILES_SAFELY = not WINDOWS
# On macOS, a forked process can crash in the system's libraries, as when it looks up a host.
FORKS_SAFELY = sys.platform not in ("win32", "darwin")

# On Windows, `select` takes only sockets.
SELECTS_PIPES = not WINDOWS
STOP_COMMAND = "taskkill /f /pid" if WINDOWS else "kill"

_CHUNK = 1024 * 1024
_MOUNTS = "/proc/self/mounts"
_NETWORK_FILE_SYSTEMS = ("nfs", "nfs4", "cifs", "smb3", "afs", "ceph", "lustre", "9p", "fuse.sshfs")


def sync_file(descriptor: int) -> None:
    """Wait until the file is on the drive. On macOS, `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        import contextlib
        import fcntl

        # Some file systems, such as network shares, have only the plain `fsync`.
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(path: str | os.PathLike[str]) -> None:
    """Wait until the folder's list of files is on the drive. Windows has no such call."""
    if not WINDOWS:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    """Lock a file against other processes until it is closed. False if another has the lock."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


def read_until_silent(descriptor: int, seconds: float) -> "Iterator[bytes]":
    """What comes through a pipe, until the writer closes it or sends nothing for this long."""
    if SELECTS_PIPES:
        import select

        while select.select([descriptor], [], [], seconds)[0] and (
            chunk := os.read(descriptor, _CHUNK)
        ):
            yield chunk
        return
    import queue
    import threading

    chunks: queue.Queue[bytes] = queue.Queue(maxsize=1)

    def read() -> None:
        while chunk := os.read(descriptor, _CHUNK):
            chunks.put(chunk)
        chunks.put(b"")

    threading.Thread(target=read, daemon=True).start()
    try:
        yield from iter(lambda: chunks.get(timeout=seconds), b"")
    except queue.Empty:
        return


def start_detached(command: list[str], log: "IO[bytes] | None" = None) -> "Popen[bytes]":
    """Start a program that outlives this process, and holds none of its pipes."""
    import subprocess

    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=quiet, stdout=log or quiet, stderr=log or quiet,
        start_new_session=not WINDOWS, creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )  # fmt: skip


def is_on_network(path: str | os.PathLike[str]) -> bool:
    """Whether the folder is on a network share. On macOS this cannot tell, and says no."""
    whole = os.path.realpath(path)
    if WINDOWS:
        return whole.startswith("\\\\")
    try:
        with open(_MOUNTS, errors="surrogateescape") as lines:
            kinds = {each[1].replace("\\040", " "): each[2] for each in map(str.split, lines)}
    except OSError:
        return False
    above = [mount for mount in kinds if f"{whole}/".startswith(f"{mount.rstrip('/')}/")]
    return kinds.get(max(above, key=len, default="")) in _NETWORK_FILE_SYSTEMS
