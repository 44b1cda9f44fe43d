"""Reduces a line of code to what formatters leave alone, so that two layouts of it are equal."""

from collections.abc import Sequence

# Formatters add, drop and swap white space, quotes, brackets, separators and continuation marks.
_LAYOUT = b" \t\r\f\v'\"`,;(){}\\"


def essences(lines: Sequence[str]) -> list[str]:
    """Each line's essence: its code without layout. A blank line or a lone brace gives ""."""
    text = "\n".join(lines).removeprefix("\ufeff")
    if text.count("\n") >= len(lines):
        text = "\n".join(line.replace("\n", "") for line in lines)
    # Bytes are translated many times as fast as text.
    kept = text.encode(errors="replace").translate(None, _LAYOUT).decode()
    return kept.split("\n") if lines else []


def split_lines(content: bytes) -> list[str]:
    """A file's lines as Git counts them, without their line ends."""
    lines = content.decode("utf-8-sig", "replace").split("\n")
    return [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]
