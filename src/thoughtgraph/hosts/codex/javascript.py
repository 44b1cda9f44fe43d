"""Finds the tool calls in the JavaScript that Codex's models write. Nothing is evaluated."""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|"""
    r"""(?:String\.raw)?`(?:[^`\\]|\\.)*+`|[\w$]+|\S)""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
_ENDS_VALUE = (",", ";", ")", "]", "}")
_DEEPEST = 8


def tool_calls(source: str) -> Iterator[tuple[str, object]]:
    """The name and argument of each `tools.NAME(...)`. What is computed at run time is None."""
    script = _Script(source)
    tokens = script.tokens
    for at, token in enumerate(tokens):
        if token in ("const", "let", "var") and tokens[at + 2 : at + 3] == ["="]:
            script.variables[tokens[at + 1]] = script.value(at + 3)[0]
        elif token == "tools" and tokens[at + 1 : at + 4 : 2] == [".", "("]:
            yield tokens[at + 2], script.value(at + 4)[0]


class _Script:
    def __init__(self, source: str) -> None:
        self.tokens: list[str] = list(filter(None, _TOKEN.findall(source)))
        self.variables: dict[str, object] = {}

    def value(self, at: int, depth: int = 0) -> tuple[object, int]:
        """The literal that starts at this token, and the place of the token after it."""
        value, at = self._operand(at, depth)
        while self._token(at) == "+":
            more, at = self._operand(at + 1, depth)
            value = value + more if isinstance(value, str) and isinstance(more, str) else None
        # A word that follows begins the next statement. Anything else goes on computing.
        following = self._token(at)
        return value if following in _ENDS_VALUE or following.isidentifier() else None, at

    def _operand(self, at: int, depth: int) -> tuple[object, int]:
        token = self._token(at)
        if token in ("{", "[") and depth < _DEEPEST:
            return self._container(at, depth + 1)
        if len(token) > 1 and token[-1] in "\"'`":
            return _string(token), at + 1
        if token.isdecimal() and len(token) < 19:
            return int(token), at + 1
        value = {"true": True, "false": False}.get(token, self.variables.get(token))
        return value, at + (token not in (*_ENDS_VALUE, "(", "{", "["))

    def _container(self, at: int, depth: int) -> tuple[object, int]:
        is_object, members = self._token(at) == "{", list[tuple[str, object]]()
        while self._token(at) in ("{", "[", ",") and self._token(at + 1) not in ("}", "]"):
            key = self._token(at + 1).strip("\"'")
            value, at = self.value(at + (3 if self._token(at + 2) == ":" else 1), depth)
            members.append((key, value))
            at = self._end_of_member(at)
        at += 1 if self._token(at) in ("}", "]") else 2
        return dict(members) if is_object else [value for _, value in members], at

    def _end_of_member(self, at: int) -> int:
        nesting = 0
        while at < len(self.tokens) and (nesting or self.tokens[at] not in _ENDS_VALUE):
            nesting += (self.tokens[at] in ("(", "[", "{")) - (self.tokens[at] in (")", "]", "}"))
            at += 1
        return at

    def _token(self, at: int) -> str:
        return self.tokens[at] if at < len(self.tokens) else ";"


def _string(token: str) -> str | None:
    if token[-1] == "`" and re.search(r"(?<!\\)\$\{", token):
        return None
    if token.startswith("String.raw"):
        return token[len("String.raw`") : -1]
    text = _ESCAPE.sub(_unescaped, token[1:-1])
    # JavaScript writes a character beyond U+FFFF as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
