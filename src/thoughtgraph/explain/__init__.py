"""Reads the ledger into view objects, which the text, the terminal UI and `--json` all render."""
