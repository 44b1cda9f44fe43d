"""Which files the rules of a manifest withhold from an agent, kept on disk between calls."""

import json
import os
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

FOLDER = "enforce"


class Document(NamedTuple):
    """A withheld unit, with its file's real path and the rule that withholds it."""

    path: str
    unit: str
    gate: str
    reason: str


class Withheld:
    """The withheld documents. `problem` says why they are only the last that were known."""

    def __init__(self, documents: list[Document], problem: str | None = None) -> None:
        self.documents, self.problem = documents, problem
        self._by_name: dict[str, list[Document]] = defaultdict(list)
        for each in documents:
            self._by_name[os.path.basename(each.path).lower()].append(each)

    def at(self, path: str) -> Document | None:
        """The document that a path leads to, also through a symbolic or a hard link."""
        try:
            status = os.stat(path)
            named = self._by_name.get(os.path.basename(os.path.realpath(path)).lower(), [])
        except (OSError, ValueError):
            return None
        has_links = status.st_nlink > 1 and os.path.isfile(path)
        return next(
            (
                each
                for each in (self.documents if has_links else named)
                if is_same_file(each.path, path)
            ),
            None,
        )

    def under(self, folder: str) -> Iterator[Document]:
        if os.path.isdir(folder):
            start = os.path.normcase(os.path.join(os.path.realpath(folder), ""))
            yield from (
                each for each in self.documents if os.path.normcase(each.path).startswith(start)
            )


def is_same_file(first: str, second: str) -> bool:
    try:
        return os.path.samefile(first, second)
    except (OSError, ValueError):
        return False


def leads_to(path: str, file: str) -> bool:
    """Whether the path leads to the file, even if the file does not exist yet."""
    return "\0" not in path and (
        is_same_file(path, file) or os.path.realpath(path) == os.path.realpath(file)
    )


def withheld_from(agent: str, manifest: str, home: str) -> Withheld:
    """Worked out again when the manifest, the settings or the day has changed."""
    name = f"{zlib.crc32(os.fsencode(f'{agent} {manifest}')):08x}.json"
    path = os.path.join(home, FOLDER, name)
    files = manifest, f"{manifest}.sig", os.path.join(home, "config.toml")
    state = [agent, manifest, int(time.time() // 86_400), *map(_checksum, files)]
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
        known = [Document(*each) for each in stored["documents"]]
    except (OSError, ValueError, KeyError, TypeError):
        stored, known = {}, []
    if stored.get("state") == state:
        return Withheld(known, stored.get("problem"))

    from thoughtgraph.enforcement.verdicts import find_withheld, remember

    documents, problem = find_withheld(agent, manifest, home)
    documents = known if problem else documents
    remember(path, {"state": state, "documents": documents, "problem": problem})
    return Withheld(documents, problem)


def _checksum(path: str) -> int | None:
    try:
        with open(path, "rb") as file:
            return zlib.crc32(file.read())
    except OSError:
        return None
