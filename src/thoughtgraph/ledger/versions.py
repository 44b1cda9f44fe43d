"""The version of each projection: the code that derives one group of tables from the events.

Raise a version when the same events would give other rows, and add a line for a new projection.
Opening a ledger rebuilds each projection whose stored version is lower, or missing. The versions
stand here so that opening an up-to-date ledger imports no projection.
"""

from thoughtgraph.errors import StorageError
from thoughtgraph.ledger.database import Database

VERSIONS = {
    "breakers": 1,
    "choices": 1,
    "decisions": 3,
    "dismissals": 1,
    "edits": 1,
    "erasures": 1,
    "replies": 1,
    "repositories": 1,
    "search": 1,
    "texts": 1,
    "timeline": 2,
    "tokens": 1,
    "usage": 1,
    "vault_history": 2,
    "vault_registry": 1,
}


def stale_projections(db: Database, place: str) -> set[str]:
    """The names of those to rebuild. Raises StorageError if a newer release derived any table."""
    stored: dict[str, int] = dict(db.rows("SELECT name, version FROM projections"))
    for name, version in stored.items():
        if version > VERSIONS.get(name, 0):
            message = (
                f"{place} was written by a newer thoughtgraph (its {name} tables have version "
                f"{version}, which this release does not know). It has not been changed."
            )
            raise StorageError("ledger.newer", message, "Upgrade thoughtgraph.")
    return {name for name, version in VERSIONS.items() if stored.get(name, 0) < version}


def store_versions(db: Database) -> None:
    db.insert("projections", ("name", "version"), list(VERSIONS.items()), replace=True)
