"""Reads the rule files, and again whenever one changes."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from thoughtgraph.decisions.guardrails.parser import add_file
from thoughtgraph.decisions.guardrails.rules import Problem, Rulebook
from thoughtgraph.manifest import ManifestError
from thoughtgraph.manifest.encoding import decode

_LIMIT = 4 * 1024 * 1024


class RuleFiles:
    def __init__(self, named: Sequence[Path], optional: Sequence[Path] = ()) -> None:
        """A file or folder that was `named` must exist, or a typo would switch its rules off."""
        self._named, self._optional = named, optional
        self._known: tuple[object, Rulebook] = (None, Rulebook())

    def current(self) -> Rulebook:
        # The bytes are compared, since an edit can leave both size and time as they were.
        files = [file for path in self._named for file in _files(os.fspath(path), True)]
        files += [file for path in self._optional for file in _files(os.fspath(path), False)]
        if files != self._known[0]:
            book = Rulebook()
            for path, content in dict(files).items():
                _read(book, path, content)
            self._known = files, book
        return self._known[1]


def _files(path: str, required: bool) -> Iterator[tuple[str, bytes | str]]:
    """Each file's bytes, or why it cannot be read."""
    try:
        if os.path.isdir(path):
            for name in sorted(os.listdir(path)):
                if name.lower().endswith((".yaml", ".yml")) and not name.startswith("."):
                    yield from _files(os.path.join(path, name), True)
        elif required and not os.path.isfile(path):
            yield path, "no such file or folder"
        elif required:
            with open(path, "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size > _LIMIT:
                    yield path, f"larger than the limit of {_LIMIT >> 20} MB"
                else:
                    yield path, file.read()
    except OSError as error:
        yield path, error.strerror or "unreadable"


def _read(book: Rulebook, path: str, content: bytes | str) -> None:
    from thoughtgraph.manifest.tree import read_values

    if isinstance(content, str):
        book.problems.append(Problem(path, content))
        return
    try:
        # Text copied from a web page has no-break spaces, which YAML takes for letters.
        tree = read_values(decode(content, path).replace("\xa0", " "), path)
    except ManifestError as error:
        book.problems.append(Problem(f"{path}:{error.problems[0].line}", error.problems[0].message))
    else:
        add_file(book, path, tree)
