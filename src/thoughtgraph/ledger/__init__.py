"""The append-only sequence of events, and the tables that are derived from it."""

from thoughtgraph.ledger.database import Database
from thoughtgraph.ledger.events import Basis, Body, Event
from thoughtgraph.ledger.ledger import Ledger
from thoughtgraph.ledger.transaction import Projection, Transaction, read_blob

__all__ = [
    "Basis",
    "Body",
    "Database",
    "Event",
    "Ledger",
    "Projection",
    "Transaction",
    "read_blob",
]
