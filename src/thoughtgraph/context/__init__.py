"""Governed loading: plan, record the trace, and hand over the documents."""
