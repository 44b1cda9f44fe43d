"""Finds links between a step and what came before it, while a transcript is read.

These links need tool output, which is never stored, so they are found once and kept as events.
A missing link is better than a wrong one.
"""

# Raise this when a method changes. `import` then reads old transcripts again.
LINKS_VERSION = 1
