"""Reduces a line of code to what formatters leave alone, so that two layouts of it are equal."""

from collections.abc import Sequence

# Formatters add, drop and swap white space, quotes, brackets, separators and continuation marks.
_LAYOUT = str.maketrans("", "", " \t\r\f\v\ufeff'\"`,;(){}\\")


def essences(lines: Sequence[str]) -> list[str]:
    """Each line without its layout. A blank line or a lone brace gives ""."""
    found = "\n".join(lines).translate(_LAYOUT).split("\n")
    if len(found) == len(lines):
        return found
    return [line.translate(_LAYOUT).replace("\n", "") for line in lines]


def split_lines(content: bytes) -> list[str]:
    """A file's lines as Git counts them, without their line ends."""
    lines = content.decode("utf-8-sig", "replace").split("\n")
    return [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]
