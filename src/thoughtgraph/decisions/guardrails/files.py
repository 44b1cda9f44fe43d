"""Reads the rule files, and again whenever one changes."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from thoughtgraph.decisions.guardrails.parser import add_file
from thoughtgraph.decisions.guardrails.rules import Problem, Rulebook
from thoughtgraph.manifest import ManifestError
from thoughtgraph.manifest.encoding import decode

_LIMIT = 4 * 1024 * 1024
_RULE_FILES = (".yaml", ".yml")
# Rules that were saved so are not read, and a check says so.
_LOOK_ALIKES = (".yaml.txt", ".yml.txt", ".json", ".toml")


class _File(NamedTuple):
    path: str
    # The file's bytes, or why it cannot be read. None if it only looks like a rule file.
    content: bytes | str | None
    in_subfolder: bool = False


class RuleFiles:
    """The rules in some files and folders, as those files are at each call."""

    def __init__(self, named: Sequence[Path], optional: Sequence[Path] = ()) -> None:
        """A file or folder that was `named` must exist, or a typo would switch its rules off."""
        self._named, self._optional = named, optional
        self._known: tuple[object, Rulebook] = (None, Rulebook())

    def current(self) -> Rulebook:
        # The bytes are compared, since an edit can leave both size and time as they were.
        paths = [*self._named, *filter(os.path.lexists, self._optional)]
        files = [file for path in paths for file in _files(os.fspath(path))]
        if files != self._known[0]:
            book = Rulebook()
            for file in {file.path: file for file in _subfolders_last(files)}.values():
                _read(book, file)
            self._known = files, book
        return self._known[1]


def _subfolders_last(files: list[_File]) -> list[_File]:
    """Puts the files of subfolders last, and drops those whose subfolder was itself named."""
    direct = [file for file in files if not file.in_subfolder]
    paths = {file.path for file in direct}
    return direct + [file for file in files if file.path not in paths]


def _files(path: str, above: tuple[str, ...] = ()) -> Iterator[_File]:
    """The file, or the rule files in the folder. `above` are the folders that led here."""
    try:
        if os.path.isdir(path):
            yield from _folder(path, above)
        elif not os.path.isfile(path):
            yield _File(path, "no such file or folder")
        else:
            with open(path, "rb", buffering=0) as file:
                if os.fstat(file.fileno()).st_size > _LIMIT:
                    yield _File(path, f"larger than the limit of {_LIMIT >> 20} MB")
                else:
                    yield _File(path, file.read(), len(above) > 1)
    except OSError as error:
        yield _File(path, error.strerror or "unreadable")


def _folder(path: str, above: tuple[str, ...]) -> Iterator[_File]:
    # A link can lead back to a folder above.
    if above and any(os.path.samefile(path, each) for each in above):
        return
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        name = entry.name.lower()
        if name.startswith("."):
            continue
        if name.endswith(_RULE_FILES) or entry.is_dir():
            yield from _files(entry.path, (*above, path))
        elif name.endswith(_LOOK_ALIKES):
            yield _File(entry.path, None)


def _read(book: Rulebook, file: _File) -> None:
    from thoughtgraph.manifest.tree import read_values

    path, content, in_subfolder = file
    if content is None:
        book.doubts.append(Problem(path, "it is not read: a rule file ends in .yaml or .yml"))
        return
    if isinstance(content, str):
        book.problems.append(Problem(path, content))
        return
    try:
        # Text copied from a web page has no-break spaces, which YAML takes for letters.
        tree = read_values(decode(content, path).replace("\xa0", " "), path)
    except ManifestError as error:
        book.problems.append(Problem(f"{path}:{error.problems[0].line}", error.problems[0].message))
        return
    # CSTP's server keeps examples in guardrails/templates/, and does not apply them.
    if in_subfolder and isinstance(tree, dict) and "template" in tree:
        book.notes.append(Problem(path, "a template in a subfolder is not applied"))
    else:
        add_file(book, path, tree)
