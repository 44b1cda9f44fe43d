"""Builds an operator's views of a vault's private partition. No look is recorded as a read."""
