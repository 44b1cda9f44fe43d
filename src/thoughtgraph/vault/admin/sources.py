"""Lists the files that an import takes from a folder or a file, and where each of them belongs."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from thoughtgraph.vault.format.frontmatter import body_of
from thoughtgraph.vault.format.schema import FORMAT
from thoughtgraph.vault.storage import paths

MARKDOWN = re.compile(r"\.(md|markdown)$", re.IGNORECASE)
_FORMAT_KEY = re.compile(rf"""format["']?\s*:\s*["']?{FORMAT}""")


@dataclass
class Source:
    """One thing to import. Paths are relative to `folder`."""

    folder: Path
    files: list[str]
    # An editor's or a package manager's own files and folders.
    ignored: list[str] = field(default_factory=list)
    # True if the folder holds records already. Its `artifacts/` then has their originals.
    is_partition: bool = False
    # The folder of the vault that it goes into, if not the root.
    prefix: str = ""

    def place_of(self, path: str) -> str:
        """The file's path in the vault: one that a scan reads, if the file is a note."""
        top, slash, rest = path.partition("/")
        if self.is_partition and self.is_original_or_readme(path):
            return path
        if slash and top.lower() == paths.ARTIFACTS and not self.prefix:
            path = f"{paths.ARTIFACT_NOTES}/{rest}"
        folder, slash, name = MARKDOWN.sub(".md", self.prefix + path).rpartition("/")
        name = name.capitalize() if name in paths.NOT_RECORDS else name.lstrip(".")
        return folder + slash + name

    def is_original_or_readme(self, path: str) -> bool:
        return paths.is_original(path) or path.rpartition("/")[2] in paths.NOT_RECORDS


def source_at(path: Path, unreadable: Callable[[OSError], None]) -> Source:
    """A link is followed where the user named it, and nowhere beneath."""
    given, path = Path(os.path.abspath(path)), path.resolve()
    if not path.is_dir():
        return Source(path.parent, [path.name], prefix=_memory_prefix(given.parent))
    for inner in (path / "vault/private", path / "private"):
        if inner.is_dir() and inner.with_name("vault.json").exists():
            path = inner
    source = Source(path, [], prefix=_memory_prefix(given))
    source.is_partition = (path / paths.ARTIFACTS).is_dir() and _holds_a_record(path)
    source.files = list(
        files_in(path, unreadable, source.ignored.append, has_originals=source.is_partition)
    )
    return source


def files_in(
    folder: Path,
    unreadable: Callable[[OSError], None],
    ignore: Callable[[str], None] = lambda path: None,
    *,
    has_originals: bool = True,
) -> Iterator[str]:
    """The relative path of each file in the folder. Links are listed, and not followed.

    Names that start with a dot belong to an editor and are ignored, except among the originals.
    """
    for parent, folders, names in os.walk(folder, onerror=unreadable):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if not (has_originals and paths.is_original(prefix)):
            ignored = {name for name in folders + names if name[0] == "." or name == "node_modules"}
            for name in sorted(ignored):
                ignore(prefix + name)
            folders[:], names = set(folders) - ignored, list(set(names) - ignored)
        folders.sort()
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        yield from (prefix + name for name in sorted(names + links))


def is_record(text: str) -> bool:
    """Whether the text is a vault record, even one whose frontmatter is broken.

    A note that only speaks of the format is not a record.
    """
    head = text.removesuffix(body_of(text)) or text
    return text.startswith("---") and _FORMAT_KEY.search(head) is not None


def is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _holds_a_record(folder: Path) -> bool:
    for path in files_in(folder, lambda error: None):
        file = folder / path
        if paths.is_candidate(path) and is_plain(file) and os.access(file, os.R_OK):
            with open(file, encoding="utf-8-sig", errors="replace") as note:
                if is_record(note.read(100_000)):
                    return True
    return False


def _memory_prefix(folder: Path) -> str:
    """Claude Code keeps `projects/PROJECT/memory/`. Each has a MEMORY.md, so they stay apart."""
    is_memory = folder.name == "memory" and folder.parent.parent.name == "projects"
    return f"memory/{folder.parent.name.strip('-.') or 'root'}/" if is_memory else ""
