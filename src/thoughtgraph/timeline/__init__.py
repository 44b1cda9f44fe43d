"""Sessions and their entries, derived from the ledger's events."""
