"""Keeps a vault's files, their index in memory, their history and their Git checkpoints."""
