"""What differs between Linux, macOS and Windows. Imports little, since the hook uses it."""

import os
import sys

WINDOWS = sys.platform == "win32"
# On Windows, two processes that append to one file can overwrite each other, and a file cannot be
# renamed while it is open.
SHARES_FILES_SAFELY = not WINDOWS
# On macOS, a forked process can crash in the system's libraries, as when it looks up a host.
FORKS_SAFELY = sys.platform not in ("win32", "darwin")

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


def start_detached(command: list[str]) -> None:
    """Start a program that outlives this process, and holds none of its pipes."""
    import subprocess

    quiet = subprocess.DEVNULL
    subprocess.Popen(
        command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=not WINDOWS,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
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
