"""Splits a record's text into YAML and body, and writes it back with the least change."""

import json
import re
from typing import Any

import msgspec

Json = dict[str, Any]
MAX_DEPTH = 20
_FRONT = re.compile(r"---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
# Text that no YAML reader takes for anything else.
_PLAIN = re.compile(
    r"(?!(?i:true|false|null|yes|no|on|off|y|n)\Z)[A-Za-z](?:[\w ./-]*[\w./-])?", re.ASCII
)
# JSON lets these through, and YAML does not.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# The comment at the end of a line, past any # within quotes or a word.
_COMMENT = re.compile(r"""(?:[^#'"]|(?<=\S)[#'"]|'[^']*'|"(?:[^"\\]|\\.)*")*?(?:^|\s)(#.*)""")


class RecordError(ValueError):
    """A file cannot be read as a record, because of what is on `line`."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


def read_yaml(text: str, first_line: int = 1) -> Any:
    # Imported here, since a command that reads no changed file needs no YAML.
    from thoughtgraph.manifest import ManifestError
    from thoughtgraph.manifest.tree import read_values

    try:
        return read_values(text, "", aliases=False)
    except ManifestError as error:
        problem = error.problems[0]
        raise RecordError(problem.message, max(problem.line, 1) + first_line - 1) from None


def split(text: str) -> tuple[Any, str]:
    """The mapping, which knows the line of each key within the YAML, and the body."""
    found = _FRONT.match(text)
    if found is None:
        raise RecordError(
            "it does not start with frontmatter between two --- lines. A plain note becomes a page"
            " through: thoughtgraph vault import"
        )
    front = read_yaml(found[1], first_line=2)
    if not isinstance(front, dict):
        raise RecordError("its frontmatter is not a mapping", 2)
    if _depth(front) > MAX_DEPTH:
        raise RecordError(f"its frontmatter is nested more than {MAX_DEPTH} deep", 2)
    return front, text[found.end() :]


def line_of(tree: Any, error: msgspec.ValidationError) -> int:
    """The line, within the YAML, of the value that the error names."""
    line = 1
    place = str(error).partition(" - at `$")[2]
    for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", place):
        if key:
            line = tree.lines[key]
        tree = tree[key or int(index)]
        if not key:
            line = getattr(tree, "line", line)
    return line


def body_of(text: str) -> str:
    found = _FRONT.match(text)
    return text[found.end() :] if found else text


def compose(front: Json, body: str) -> str:
    return "---\n" + "".join(f"{line}\n" for line in _lines(front)) + "---\n" + body


def edited(text: str, front: Json, body: str) -> str:
    """The text with this frontmatter and body, keeping its comments, order and line ends."""
    old, old_body = split(text)
    head = text[: len(text) - len(old_body)]
    newline = "\r\n" if "\r\n" in head else "\n"
    opening, *lines, closing = head.removesuffix(newline).split(newline)
    if body != old_body and newline != "\n":
        body = re.sub(r"\r?\n", newline, body)
    starts = [*(old.lines[key] - 1 for key in old), len(lines)]
    kept = lines[: starts[0]]
    for key, start, end in zip(old, starts, starts[1:], strict=False):
        same = key in front and front[key] == old[key]
        kept += lines[start:end] if same else _rewritten(lines[start:end], key, front)
    kept += _lines({key: value for key, value in front.items() if key not in old})
    result = newline.join([opening, *kept, closing, body])
    try:
        if split(result)[0] == front:
            return result
    except RecordError:
        pass
    # The frontmatter does not have one key to a line (it may be JSON), so it is written anew.
    return compose(front, "").replace("\n", newline) + body


def _rewritten(lines: list[str], key: str, front: Json) -> list[str]:
    """One key's lines with its new value, or without it. Their comments stay."""
    end = len(lines)
    while end > 1 and (not lines[end - 1].strip() or lines[end - 1].startswith("#")):
        end -= 1
    literal = re.search(r":\s*[|>][-+\d]*\s*(#.*)?$", lines[0])
    comments = [
        found[1] for line in lines[: 1 if literal else end] if (found := _COMMENT.match(line))
    ]
    new = _lines({key: front[key]}) if key in front else []
    if len(new) == end == 1 and comments:
        return [f"{new[0]}  {comments[0]}", *lines[end:]]
    return comments + new + lines[end:]


def _lines(mapping: Json) -> list[str]:
    lines = []
    for key, value in mapping.items():
        if nested := _nested(value):
            lines += [f"{_scalar(key)}:", *(f"  {line}" for line in nested)]
        else:
            lines.append(f"{_scalar(key)}: {_scalar(value)}")
    return lines


def _nested(value: object) -> list[str]:
    """No lines for a scalar or an empty collection, which stays on the line of its key."""
    if isinstance(value, dict):
        return _lines(value)
    lines = []
    for item in value if isinstance(value, list) else ():
        first, *rest = _nested(item) or [_scalar(item)]
        lines += [f"- {first}", *(f"  {line}" for line in rest)]
    return lines


def _scalar(value: object) -> str:
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    written = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def _depth(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value
    return 1 + max((_depth(item) for item in items if isinstance(item, dict | list)), default=0)
