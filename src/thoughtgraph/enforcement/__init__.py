"""Refuses an agent's direct reads of documents that the gates withhold from it.

The hook runs this before every tool call, so the planner is loaded only when a file has changed.
It is no sandbox: docs/enforcing.md lists what gets round it.
"""
