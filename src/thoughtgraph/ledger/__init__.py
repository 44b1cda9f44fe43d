"""The append-only sequence of events, and the tables that are derived from it."""

from thoughtgraph.ledger.database import Database, placeholders
from thoughtgraph.ledger.events import Basis, Body, Erase, Event
from thoughtgraph.ledger.ledger import Ledger
from thoughtgraph.ledger.projection import Projection, RebuildNeededError, delete_by_seq
from thoughtgraph.ledger.transaction import Transaction, read_blob

__all__ = [
    "Basis",
    "Body",
    "Database",
    "Erase",
    "Event",
    "Ledger",
    "Projection",
    "RebuildNeededError",
    "Transaction",
    "delete_by_seq",
    "placeholders",
    "read_blob",
]
