"""Replaces a settings file safely: whole, and only if no other program has changed it."""

import codecs
import difflib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from thoughtgraph.core.platform import sync_file
from thoughtgraph.errors import InputError


class Change:
    """The text of one file `before` and `after`. Nothing is written until `apply`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._raw = self._read()
        start = self._raw or b""
        self._encoding = "utf-8-sig" if start.startswith(codecs.BOM_UTF8) else "utf-8"
        try:
            # None for a file that is not there, or is to be removed.
            self.before = None if self._raw is None else self._raw.decode(self._encoding)
        except UnicodeDecodeError:
            raise self.refusal("it is not UTF-8") from None
        self.after = self.before

    def refusal(self, cause: object) -> InputError:
        message = f"{self.path} cannot be read, so nothing was changed: {cause}"
        return InputError("connect.unreadable", message, "Correct the file, and try again.")

    def diff(self) -> list[str]:
        before, after = (self.before or "").splitlines(), (self.after or "").splitlines()
        name = str(self.path)
        return list(difflib.unified_diff(before, after, name, name, n=1, lineterm=""))

    def check(self) -> None:
        """Raises InputError if the file has changed, or cannot be written."""
        if self._read() != self._raw:
            message = f"{self.path} was changed by another program just now"
            raise InputError("connect.changed", message, "Try again.")
        folder = next(each for each in self._real.parents if each.exists())
        for path in (folder, *([] if self._raw is None else [self._real])):
            if not os.access(path, os.W_OK):
                message = f"{path} is read-only, so nothing was changed"
                raise InputError("connect.read-only", message, "Make it writable.")

    def apply(self) -> None:
        self._write(None if self.after is None else self.after.encode(self._encoding))

    def undo(self) -> None:
        self._write(self._raw)

    @property
    def _real(self) -> Path:
        # Settings are often a link into a repository of dotfiles, and the link must stay one.
        return Path(os.path.realpath(self.path))

    def _write(self, content: bytes | None) -> None:
        real = self._real
        if content is None:
            real.unlink()
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        partial = real.with_name(f".{real.name}.{os.getpid()}")
        try:
            partial.touch()
            if real.exists():
                shutil.copymode(real, partial)
                with suppress(PermissionError, AttributeError):  # Windows has no `chown`.
                    os.chown(partial, real.stat().st_uid, real.stat().st_gid)
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                sync_file(file.fileno())
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self.refusal(error.strerror) from None
