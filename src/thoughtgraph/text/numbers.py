"""Writes a large number in a few characters."""


def compact(count: float) -> str:
    """Writes a count such as 950, 1.2k, 3.4M or 5.6B."""
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if count >= size:
            return f"{count / size:.1f}{letter}"
    return f"{count:.0f}"
