"""Compares paths that were recorded on any machine. Nothing here looks at the disk."""

import posixpath
import re

# C:\x, c:/x, \\?\C:\x and /c:/x; and /c/x, /mnt/c/x and /cygdrive/c/x, as shells on Windows write.
_DRIVE = re.compile(
    r"(?:[/\\]{2}[?.][/\\]|/)?([A-Za-z]):(?=[/\\]|$)|(?:/mnt|/cygdrive)?/([c-h])(?=/.)"
)
_WSL_SHARE = re.compile(r"//wsl(?:\$|\.localhost)/[^/]+(?=/)", re.IGNORECASE)


def normal_path(path: str) -> str:
    """One spelling for a path: forward slashes, a capital drive letter, and no `.` or `..`.

    A backslash in an absolute POSIX path is part of a name, and stays.
    """
    if drive := _DRIVE.match(path):
        path = f"{(drive[1] or drive[2]).upper()}:/{path[drive.end() :]}"
    if not path.startswith("/"):
        path = _WSL_SHARE.sub("", path.replace("\\", "/"), count=1)
    return posixpath.normpath(path) if path else ""


def is_windows(path: str) -> bool:
    """Whether the path is on a Windows drive or share, where case does not matter."""
    is_share = path.startswith(("//", "\\\\")) and not _WSL_SHARE.match(path.replace("\\", "/"))
    return is_share or _DRIVE.match(path) is not None


def path_key(path: str) -> str:
    """Equal for any two spellings of one path."""
    path = normal_path(path)
    return path.lower() if is_windows(path) else path


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:2] == ":"


def relative_to(folder: str, path: str) -> str | None:
    """The rest of `path` below `folder`: "" for the folder itself, and None if it lies outside."""
    start = path_key(folder).rstrip("/") + "/"
    return normal_path(path)[len(start) :] if f"{path_key(path)}/".startswith(start) else None


def folders_above(path: str) -> list[str]:
    """A normal path and each folder that holds it, the longest first."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts), 0, -1) if parts[count - 1]]


def with_capital_drive(path: str) -> str:
    """A recorded folder as it is shown: Windows hosts write `c:` and `C:` for one drive."""
    return normal_path(path).replace("/", "\\") if path[1:2] == ":" else path


def last_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]
