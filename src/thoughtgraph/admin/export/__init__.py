"""Exports the record as JSON Lines, CSV or OpenTelemetry spans."""
