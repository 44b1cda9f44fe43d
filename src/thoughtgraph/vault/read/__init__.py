"""The operations that read a vault: search, one record, status."""
