"""Works out which lines a tool call changed, from its arguments or from a patch."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from thoughtgraph.capture.shell import written_texts
from thoughtgraph.conversation.events import Edit, Hunk
from thoughtgraph.hosts.base import objects
from thoughtgraph.recorder.tool_calls import absolute, command_of, named_paths

# The names that hosts give the arguments of their file tools.
_OLD = ("old_string", "oldString", "old_str", "oldText", "old_text")
_NEW = ("new_string", "newString", "new_str", "newText", "new_text", "new_source")
_WHOLE = ("content", "contents", "file_text")
_EVERY = ("replace_all", "replaceAll", "allow_multiple")

_PATCH = re.compile(r"\*\*\* Begin Patch.*?(?:^\*\*\* End Patch|\Z)", re.S | re.M)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.*\S)[ \t\r]*$", re.M)
_HUNK_HEADER = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)")
_MOST_REPLACEMENTS = 500


class FileChanges:
    """Follows what one transcript shows of each file, so that a rewrite can be compared with it."""

    def __init__(self) -> None:
        self._files: dict[str, str] = {}

    def note_text(self, path: str, text: str) -> None:
        self._files[path] = text

    def text_of(self, path: str) -> str | None:
        return self._files.get(path)

    def edits(
        self, kind: str, given: dict[str, Any], cwd: str | None, *, applied: bool
    ) -> list[Edit]:
        """What a call of this kind of tool changed, or would have if it was not `applied`."""
        command = command_of(given) or str(given.get("patch") or given.get("patchText") or "")
        found: list[tuple[Edit, str | None]] = []
        if kind == "edit" and (paths := named_paths(given)):
            found = [self._tool_edit(absolute(paths[0], cwd), given)]
        elif kind == "patch" or (kind == "shell" and "apply_patch" in command[:300]):
            found = [(edit, None) for edit in _patch_edits(command, cwd)]
        elif kind == "shell":
            for path, written, appends in written_texts(command, cwd):
                edit = Edit(path=path, hunks=[Hunk([], _lines(written))], method="shell")
                if not appends:
                    edit = self._rewrite(path, written)
                    edit.method = "shell"
                found.append((edit, None if appends else written))
        for edit, after in found if applied else ():
            if after is None:
                self._files.pop(edit.path, None)
            else:
                self._files[edit.path] = after
        return [edit for edit, _ in found if edit.hunks]

    def _tool_edit(self, path: str, given: dict[str, Any]) -> tuple[Edit, str | None]:
        """The edit, and the file after it if that is known."""
        if (whole := _first_text(given, _WHOLE)) is not None:
            return self._rewrite(path, whole), whole
        hunks: list[Hunk] = []
        text = self._files.get(path)
        for change in objects(given.get("edits")) or [given]:
            old, new = _first_text(change, _OLD) or "", _first_text(change, _NEW) or ""
            if text is not None and old and old in text:
                count = _MOST_REPLACEMENTS if any(map(change.get, _EVERY)) else 1
                hunks += _replacements(text, old, new, count)
                text = text.replace(old, new, -1 if count > 1 else 1)
            else:
                hunks += hunks_between(old, new, None)
                text = new if text == "" else None
        return Edit(path=path, hunks=hunks), text

    def _rewrite(self, path: str, text: str) -> Edit:
        before = self._files.get(path)
        hunks = hunks_between(before or "", text, 1)
        return Edit(path=path, hunks=hunks, method="write", blind=before is None)


def hunks_between(before: str, after: str, first_line: int | None) -> list[Hunk]:
    """The lines that differ. `first_line` is where both texts start in the file, if known."""
    old, new = _lines(before), _lines(after)
    if not old or not new:
        return [Hunk(old, new, first_line)] if old or new else []
    return [
        Hunk(old[a:b], new[c:d], first_line and first_line + c)
        for change, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()
        if change != "equal"
    ]


def hunks_of_diff(diff: str) -> list[Hunk]:
    """Reads the hunks of a unified diff of one file. Hunk headers need not have numbers."""
    hunks: list[Hunk] = []
    line, current = None, None
    for row in _lines(re.sub(r"\A(?:(?!@@).*\n){0,4}?--- .*\n\+\+\+ .*\n(?=@@)", "", diff)):
        if row.startswith(("+", "-")):
            if current is None:
                hunks.append(current := Hunk([], [], line))
            (current.added if row[0] == "+" else current.removed).append(row[1:])
        elif not row.startswith("\\"):
            current = None
        if row.startswith("@@"):
            line = int(header[1]) if (header := _HUNK_HEADER.match(row)) else None
        elif line is not None and not row.startswith(("-", "\\")):
            line += 1
    # A patch may remove a line and add it again unchanged.
    return [
        exact
        for hunk in hunks
        for exact in hunks_between(_joined(hunk.removed), _joined(hunk.added), hunk.line)
    ]


def _replacements(text: str, old: str, new: str, most: int) -> Iterator[Hunk]:
    """A hunk for each replacement of `old` by `new`, widened to whole lines."""
    at, counted, line = 0, 0, 1
    for _ in range(most):
        if (found := text.find(old, at)) < 0:
            return
        start = text.rfind("\n", 0, found) + 1
        end = text.find("\n", found + len(old) - (old[-1] == "\n" == new[-1:]))
        at = len(text) if end < 0 else end + 1
        before = text[start:at]
        after = before.replace(old, new, most)
        line += text.count("\n", counted, start)
        yield from hunks_between(before, after, line)
        line, counted = line + after.count("\n"), at


def _patch_edits(command: str, cwd: str | None) -> Iterator[Edit]:
    """Reads the edits in a `*** Begin Patch` block, as `apply_patch` takes it."""
    for patch in _PATCH.findall(command):
        parts = _PATCHED_FILE.split(patch)
        for path, diff in zip(parts[1::2], parts[2::2], strict=True):
            if moved := re.search(r"^\*\*\* Move to: (.*\S)", diff, re.M):
                path = moved[1]
            yield Edit(path=absolute(path, cwd), hunks=hunks_of_diff(diff), method="patch")


def _first_text(given: dict[str, Any], names: tuple[str, ...]) -> str | None:
    return next((value for name in names if isinstance(value := given.get(name), str)), None)


def _lines(text: str) -> list[str]:
    """Split as Git does, at line feeds only."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
