"""Turns transcripts, hook events, telemetry and outside traces into the ledger's events."""
