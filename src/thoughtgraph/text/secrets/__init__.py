"""Finds where the secrets in a text are. Standard library only, since the hook runs it.

Each search starts from a plain substring, and compiles its pattern only once that is found. No
pattern reads far without moving on, so the time is linear in the length of the text.
"""
