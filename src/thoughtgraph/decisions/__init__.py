"""Decisions, the deliberation behind each, and the guardrails that they are checked against."""
