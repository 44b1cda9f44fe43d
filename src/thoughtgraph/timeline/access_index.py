"""Which files, units and records each entry was given, read or wrote: the index behind `impact`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thoughtgraph.timeline.rows import Entry

VAULT = "vault:"


class Touch(NamedTuple):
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
    """Cut to fit a row of an index, at four bytes a character."""
    return Touch(name[:200], kind, place[-400:], entry, action, str(version or ""))


def last_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]


def touches_of(entry: Entry, number: int) -> Iterator[Touch]:
    """`number` is the entry that it has become part of."""
    facts = entry.facts

    def file(path: str, action: str, version: str | None = None) -> Touch:
        return _touch(last_name(path), "file", path, number, action, version)

    if entry.kind == "step":
        for action in ("read", "wrote") if "files" in facts else ():
            yield from (file(path, action) for path in facts["files"][action])
    elif entry.kind == "given":
        yield file(entry.text, "given", facts.get("sha256"))
    elif entry.kind == "trace":
        manifest, action = (
            facts.get("manifest") or "",
            "given" if facts.get("loaded") else "planned",
        )
        kind = "record" if manifest.startswith(VAULT) else "unit"
        for name, path, version in zip(
            facts["units"], facts["paths"], facts["versions"], strict=True
        ):
            yield _touch(name, kind, manifest.removeprefix(VAULT), number, action, version)
            yield from [file(path, action, version)] if path else []
    elif entry.kind in ("read", "write"):
        action = (
            "wrote"
            if entry.kind == "write"
            else {"Read": "read", "Listed": "listed"}.get(facts["label"], "found")
        )
        for each in facts["records"]:
            yield _touch(each["id"], "record", facts["vault"], number, action, each["revision"])
