"""Which files, units and records each entry was given, read or wrote: the index behind `impact`."""

from collections.abc import Iterator
from typing import NamedTuple

from thoughtgraph.core.paths import is_windows
from thoughtgraph.core.paths import last_name as last_name
from thoughtgraph.timeline.facts import ContextFileFacts, TraceFacts, VaultFacts
from thoughtgraph.timeline.rows import Entry

VAULT = "vault:"


class Touch(NamedTuple):
    """One use of a file, a unit or a record by an entry: a row of `touches`."""

    # A file's last name, or a unit's or a record's id.
    name: str
    kind: str
    # The file's whole path, the unit's manifest, or the record's vault.
    place: str
    entry: int
    # given, planned, read, found, listed or wrote.
    action: str
    # A record's revision, or else the document's hash.
    version: str


def _touch(name: str, kind: str, place: str, entry: int, action: str, version: object) -> Touch:
    """Makes a `Touch` whose texts are cut to fit a row of an index, at four bytes a character."""
    return Touch(name[:200], kind, place[-400:], entry, action, str(version or ""))


def indexed_name(path: str) -> str:
    """The name under which a file is found. On Windows, case does not matter."""
    return last_name(path).lower() if is_windows(path) else last_name(path)


def touches_of(entry: Entry, number: int) -> Iterator[Touch]:
    """What the entry used. `number` is the id of the stored entry that it became part of."""
    facts = entry.facts

    def file(path: str, action: str, version: object = None) -> Touch:
        return _touch(indexed_name(path), "file", path, number, action, version)

    if files := entry.files:
        yield from (file(path, "read") for path in files.read)
        yield from (file(path, "wrote") for path in files.wrote)
    elif isinstance(facts, ContextFileFacts):
        yield file(entry.text, "given", facts.sha256)
    elif isinstance(facts, TraceFacts):
        manifest, action = facts.manifest or "", "given" if facts.loaded else "planned"
        kind = "record" if manifest.startswith(VAULT) else "unit"
        for name, path, version in zip(facts.units, facts.paths, facts.versions, strict=True):
            yield _touch(name, kind, manifest.removeprefix(VAULT), number, action, version)
            yield from [file(path, action, version)] if path else []
    elif isinstance(facts, VaultFacts):
        reading = {"Read": "read", "Listed": "listed"}.get(facts.label, "found")
        action = "wrote" if entry.kind == "write" else reading
        for each in facts.records:
            yield _touch(each.id, "record", facts.vault, number, action, each.revision)
