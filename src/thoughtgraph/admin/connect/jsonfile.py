"""Adds to a JSON file and removes from it, leaving every other character as its owner wrote it."""

import json
import re
from typing import Any, NamedTuple

Place = tuple[str, ...]

_DECODER = json.JSONDecoder()
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])')
_BETWEEN = re.compile(r"[\s,:]*")


class _Child(NamedTuple):
    key: str | None
    start: int
    value_start: int
    end: int


class JsonFile:
    """The text of a JSON object, with edits that change as little of it as they can."""

    def __init__(self, text: str, *, comments: bool = False) -> None:
        """Raises ValueError unless the text is a JSON object with no repeated key."""
        self.text = text
        self._comments = comments
        if not isinstance(json.loads(self._bare(), object_pairs_hook=_unique), dict):
            raise ValueError("it is not a JSON object")

    def get(self, place: Place) -> Any:
        value = json.loads(self._bare())
        for key in place:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def add(self, place: Place, value: object, *, to_list: bool = False) -> None:
        """Set the member at `place`, or append to the list there. What is missing is made."""
        key: str | None = None
        if not to_list:
            place, key = place[:-1], place[-1]
        while (start := self._find(place)) is None:
            value = [value] if key is None else {key: value}
            place, key = place[:-1], place[-1]
        if self.text[start] != ("[" if key is None else "{"):
            raise ValueError(f"{'.'.join(place)} is not {'a list' if key is None else 'an object'}")
        children, close = self._children(start)
        step = (re.findall(r'\n([ \t]+)"', self._bare()) or ["  "])[0]
        newline = "\r\n" if "\r\n" in self.text else "\n"
        margin = newline + step * (len(place) + 1)
        written = json.dumps(value, indent=step, ensure_ascii=False).replace("\n", margin)
        written = margin + ("" if key is None else f"{json.dumps(key)}: ") + written
        if children:
            self._splice(children[-1].end, children[-1].end, "," + written)
        else:
            closing = "" if close > start + 1 else newline + step * len(place)
            self._splice(start + 1, start + 1, written + closing)

    def remove(self, place: tuple[str | int, ...]) -> None:
        start = self._find(place[:-1])
        if start is None:
            return
        children, close = self._children(start)
        keys = [at if child.key is None else child.key for at, child in enumerate(children)]
        at = keys.index(place[-1])
        if at > 0:
            self._splice(children[at - 1].end, children[at].end, "")
        elif len(children) > 1:
            self._splice(children[0].start, children[1].start, "")
        else:
            left = self.text[start + 1 : children[0].start].rstrip() + self.text[
                children[0].end : close
            ].removeprefix(",")
            self._splice(start + 1, close, left if left.strip() else "")

    def _bare(self) -> str:
        """The text with comments and trailing commas as spaces, so that positions stay the same."""
        if not self._comments:
            return self.text
        text = _STRING_OR_COMMENT.sub(
            lambda found: found[0] if found[0][0] == '"' else re.sub(r"\S", " ", found[0]),
            self.text,
        )
        return _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or " ", text)

    def _find(self, place: tuple[str | int, ...]) -> int | None:
        start = self._bare().index("{")
        for key in place:
            if self.text[start] != ("[" if isinstance(key, int) else "{"):
                raise ValueError(f"the value that should hold {key} is not an object")
            children = self._children(start)[0]
            found = [child for at, child in enumerate(children) if key in (child.key, at)]
            if not found:
                return None
            start = found[0].value_start
        return start

    def _children(self, start: int) -> tuple[list[_Child], int]:
        """The members or items of the container at `start`, and where it closes."""
        text, children, at = self._bare(), [], start + 1
        while text[at := _skip(text, at)] not in "]}":
            key, value_start = None, at
            if text[start] == "{":
                key, end = _DECODER.raw_decode(text, at)
                value_start = _skip(text, end)
            end = _DECODER.raw_decode(text, value_start)[1]
            children.append(_Child(key, at, value_start, end))
            at = end
        return children, at

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(k for k in keys if keys.count(k) > 1)!r} is there twice")
    return found
