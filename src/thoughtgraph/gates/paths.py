"""Rules by path: which units govern a file."""

from fnmatch import fnmatchcase

from thoughtgraph.gates.model import Manifest, Unit


def governing(manifest: Manifest, path: str) -> list[Unit]:
    """The units whose `governs` covers the file, in manifest order, whatever their other rules.

    `path` is relative to the root of the repository.
    """
    return [unit for unit in manifest.units if unit.governs and governed_by(unit, path)]


def governed_by(unit: Unit, path: str) -> str | None:
    """The pattern that covers the file. As in .gitignore, a later `!pattern` takes files out."""
    names = [name for name in path.replace("\\", "/").split("/") if name not in ("", ".")]
    found = None
    for pattern in unit.governs if names and ".." not in names else ():
        if _covers(pattern.removeprefix("!"), names):
            found = None if pattern.startswith("!") else pattern
    return found


def _covers(pattern: str, names: list[str]) -> bool:
    """Whether the pattern matches the file, or a folder that holds it."""
    pattern = pattern.replace("\\", "/").rstrip("/")
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    if "/" not in pattern:
        parts.insert(0, "**")
    # How many names the parts so far may have used up.
    used = {0}
    for part in parts:
        if part == "**":
            used = set(range(min(used), len(names) + 1))
        else:
            used = {n + 1 for n in used if n < len(names) and fnmatchcase(names[n], part)}
        if not used:
            return False
    return True
