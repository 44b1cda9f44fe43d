"""Finds the record that a person means by an id, a title or a path."""

from thoughtgraph.errors import InputError, NotFoundError
from thoughtgraph.ledger import Database
from thoughtgraph.text.redact import storable
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.records import bare_path, normal
from thoughtgraph.vault.storage import history
from thoughtgraph.vault.storage.catalog import Catalog


def id_of(context: VaultContext, name: str) -> str:
    """Finds a record by id, start of id, title or path, even if the record's file is gone."""
    partition, name = context.partition, storable(name)
    with partition.ledger.read() as db:
        if context.catalog.having("id", name) or history.known(db, partition.id, [name]):
            return name
        found = _present(context.catalog, name) or _gone(db, partition.id, name)
    if not found:
        remedy = "Try: thoughtgraph vault search"
        raise NotFoundError("vault.not-found", f"no record is called {name!r}", remedy)
    if len(found) > 1:
        message = f"{name!r} could be {', '.join(found[:5])}"
        raise InputError("vault.ambiguous", message, "Give its id.")
    return found[0]


def _present(catalog: Catalog, name: str) -> list[str]:
    named = catalog.having("name", normal(name)) or catalog.having("path", bare_path(name))
    # A correction often has the title of what it replaced.
    named = [record for record in named if catalog.is_current(record)] or named
    started = (other for other in catalog.keys("id") if name and other.startswith(name))
    return [record.id for record in named] or list(started)


def _gone(db: Database, partition: str, name: str) -> list[str]:
    found = []
    for known in history.known(db, partition, None).values():
        if known.hash is None:
            last = history.numbered(db, partition, known.record, known.revision)
            same_title = last is not None and normal(last.body.title) == normal(name)
            if same_title or bare_path(known.path) == bare_path(name):
                found.append(known.record)
    return found
