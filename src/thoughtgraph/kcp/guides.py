"""Command guides: advice on a shell command, and a filter for its output."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from thoughtgraph.core.atomic_write import write_whole
from thoughtgraph.errors import InputError

# A rewritten command is wrapped whole, so it must be one plain command.
_PLAIN = re.compile(r"""(?:[^\s|&;<>()`$#\\'"]|[ \t]|'[^'\n]*'|"[^"`$\\\n]*")++""")


class Guide(msgspec.Struct):
    """The advice for one shell command, and the filter for its output."""

    key: str
    text: str
    filters: bool = False
    noise: list[str] = []
    max_lines: int = 0
    truncation: str = ""

    @property
    def tokens(self) -> int:
        return len(self.text.encode()) // 4

    def filtered(self, output: str) -> str:
        patterns = []
        for pattern in self.noise:
            with contextlib.suppress(re.error):
                patterns.append(re.compile(pattern))
        kept: list[str] = []
        for line in output.removesuffix("\n").split("\n"):
            repeats_a_gap = not line.strip() and kept[-1:] == [""]
            if not repeats_a_gap and not any(pattern.search(line) for pattern in patterns):
                kept.append(line)
        if 0 < self.max_lines < len(kept):
            message = self.truncation or "... {remaining} more lines."
            kept[self.max_lines :] = [
                message.replace("{remaining}", str(len(kept) - self.max_lines))
            ]
        return "\n".join(kept) + ("\n" if kept and output.endswith("\n") else "")


class _Cache(msgspec.Struct):
    files: list[tuple[str, int, int]]
    guides: dict[str, Guide]


class Guides:
    """Read again when a file changes. Of two guides with one key, the later folder's is used."""

    def __init__(self, folders: Sequence[Path], cache: Path) -> None:
        self._folders, self._path = folders, cache
        self._cache = _Cache([], {})

    def all(self) -> dict[str, Guide]:
        files = [state for folder in self._folders for state in _states(folder)]
        if files != self._cache.files:
            with contextlib.suppress(OSError, ValueError):
                self._cache = msgspec.json.decode(self._path.read_bytes(), type=_Cache)
        if files != self._cache.files:
            guides = filter(None, (_read(Path(path)) for path, _, _ in files))
            self._cache = _Cache(files, {guide.key: guide for guide in guides})
            with contextlib.suppress(OSError, ValueError):
                self._path.parent.mkdir(mode=0o700, exist_ok=True)
                write_whole(self._path, msgspec.json.encode(self._cache), sync=False)
        return self._cache.guides

    def for_command(self, command: str) -> Guide | None:
        guides, (first, second) = self.all(), [*command.split(maxsplit=2), "", ""][:2]
        first = first.rpartition("/")[2]
        specific = None if second.startswith("-") else guides.get(f"{first}-{second}")
        return specific or guides.get(first)


def with_filter(command: str, filter_command: str) -> str | None:
    """The command with its output filtered and its exit status kept, if that can be done safely.

    The output is held in a variable, so that it is printed unfiltered if the filter fails.
    """
    if not _PLAIN.fullmatch(command) or command.split()[0] in ("cd", "export", "source", "."):
        return None
    show = "printf '%s\\n' \"$output\""
    return f'(output=$({command}); code=$?; {show} | {filter_command} || {show}; exit "$code")'


def _states(folder: Path) -> list[tuple[str, int, int]]:
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name.endswith((".yaml", ".yml"))]
        return sorted(
            (e.path, e.stat().st_mtime_ns, e.stat().st_size) for e in entries if e.is_file()
        )
    except OSError:
        return []


def _read(path: Path) -> Guide | None:
    """Reads a command guide. As in KCP, any other file gives None, since guides are only advice."""
    from thoughtgraph.manifest import values
    from thoughtgraph.manifest.encoding import decode
    from thoughtgraph.manifest.tree import read_tree

    try:
        tree: Any = read_tree(decode(path.read_bytes(), str(path)), str(path))
        names = [values.text(tree["command"]), *filter(None, [tree.get("subcommand")])]
        syntax, output = tree.get("syntax") or {}, tree.get("output_schema") or {}
        lines = [f"{' '.join(names)}: {tree.get('description') or ''}"]
        if flags := syntax.get("key_flags"):
            lines += ["", "Key flags:"]
            lines += [
                f"  {f['flag']} — {f.get('description') or ''}{_when(f, ' ({})')}" for f in flags
            ]
        if invocations := syntax.get("preferred_invocations"):
            lines += ["", "Preferred invocations:"]
            lines += [f"  {each['invocation']}{_when(each, ' — {}')}" for each in invocations]
        return Guide(
            key="-".join(names),
            text="".join(f"{line}\n" for line in lines),
            filters=values.flag(output.get("enable_filter") or "no"),
            noise=[
                str(each["pattern"])
                for each in output.get("noise_patterns") or ()
                if each["pattern"]
            ],
            max_lines=int(values.size(output.get("max_lines") or "0")),
            truncation=str(output.get("truncation_message") or ""),
        )
    except (OSError, InputError, values.UnreadableError, KeyError, TypeError, AttributeError):
        return None


def _when(item: Any, form: str) -> str:
    return form.format(item["use_when"]) if item.get("use_when") else ""
