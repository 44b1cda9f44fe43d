"""YAML or JSON as a tree of text, lists and mappings that remember their lines.

Scalars stay text: only the field that holds one knows whether `no` is a flag or a word. The tree
is built from the parser's events, without recursion, so that its size and depth can be capped.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import yaml

from thoughtgraph.manifest.nodes import Mapping, Node, Quoted
from thoughtgraph.manifest.problems import ManifestError, refusal

MAX_DEPTH = 64
# What aliases may add, in characters, with each value counted as 16 more.
MAX_EXPANSION = 64 * 1024 * 1024
_NODE_WEIGHT = 16
_TOO_DEEP = (f"values are nested more than {MAX_DEPTH} deep", "Flatten the structure.")

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_TYPED = re.compile(
    r"(?P<flag>true|True|TRUE|false|False|FALSE)|(?P<whole>[-+]?[0-9]{1,300})"
    r"|(?P<based>0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99})"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<infinite>[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))"
)
_CONVERSIONS: dict[str, Callable[[str], object]] = {
    "flag": lambda text: text[0] in "tT",
    "whole": int,
    "based": lambda text: int(text, 0),
    "float": float,
}
_SURROGATE_PAIR = re.compile(r"\\\\|\\u(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2})", re.IGNORECASE)


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read yet."""

    node: "list[Node] | Mapping"
    anchor: str | None
    weight_before: int
    key: str | None = None
    merged: list[Mapping] = field(default_factory=list)


def read_values(text: str, name: str, *, aliases: bool = True) -> Any:
    """Reads YAML with numbers and booleans as in YAML 1.2. Dates, `yes` and `no` stay text."""
    return read_tree(text, name, _TypedBuilder(name, aliases))


def read_tree(text: str, name: str, builder: "_Builder | None" = None) -> Node:
    text = text.removeprefix("\ufeff")
    if builder is None and "\xa0" in text:
        # Text copied from a web page has no-break spaces in its indentation and after its keys.
        text = re.sub(
            r"(?m)^[ \xa0-]*(?:\w+:\xa0)?", lambda start: start[0].replace("\xa0", " "), text
        )
    if text[:100].lstrip().startswith("{"):
        # JSON writes an emoji as two escapes, which YAML refuses.
        text = _SURROGATE_PAIR.sub(_one_escape, text)
    try:
        return (builder or _Builder(name)).build(text)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 0
        if "nesting depth" in (error.problem or ""):
            # The scanner reads ahead of the builder, and has a limit of its own.
            raise refusal(name, "manifest.too-large", line, *_TOO_DEEP) from None
        remedy = "Indent with spaces, and put quotes around text that holds a colon or a bracket."
        message = f"not valid YAML: {error.problem}"
        if error.context and error.context_mark:
            message += f" ({error.context} from line {error.context_mark.line + 1})"
        raise refusal(name, "manifest.syntax", line, message, remedy) from None
    except (yaml.YAMLError, UnicodeError):
        found = re.search(
            "[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufffe\uffff]", text
        )
        line = text.count("\n", 0, found.start()) + 1 if found else 0
        message = "not valid YAML: it holds a control character"
        raise refusal(name, "manifest.syntax", line, message, "Remove it.") from None


def _one_escape(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0]
    return f"\\U{ord(bytes.fromhex(match[1] + match[2]).decode('utf-16-be')):08x}"


class _Builder:
    def __init__(self, name: str, aliases: bool = True) -> None:
        self._name, self._aliases = name, aliases
        self._anchors: dict[str, tuple[Node, int]] = {}
        self._weight = 0
        self._expansion = 0

    def build(self, text: str) -> Node:
        documents: list[Node] = []
        stack = [top := _Open(documents, None, 0)]
        event: Any
        for event in iter(_LOADER(text).get_event, None):
            kind, node = type(event), None
            if kind is yaml.ScalarEvent:
                node = self._scalar(event, is_key=top.key is None and type(top.node) is Mapping)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                stack.append(top := self._open(event, depth=len(stack)))
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                node = self._close(stack.pop())
                top = stack[-1]
            elif kind is yaml.AliasEvent:
                node = self._alias(event)
            else:
                if kind is yaml.DocumentStartEvent:
                    document = event
                continue
            self._add(top, node, event)
            if len(stack) == 1 and node is not None and any(documents[:-1]):
                message = "a second YAML document starts here"
                raise self._refusal("syntax", document, message, "Remove the --- between them.")
        return next(filter(None, documents), None)

    def _scalar(self, event: Any, is_key: bool) -> Node:
        node: str | None = event.value
        if event.tag is not None:
            self._check_tag(event)
        if node in _NULLS and event.implicit[0] and not is_key:
            node = None
        elif event.style and event.value[:1].isdigit():
            node = Quoted(event.value)
        weight = len(event.value) + _NODE_WEIGHT
        self._weight += weight
        if event.anchor:
            self._anchors[event.anchor] = node, weight
        return node

    def _open(self, event: Any, depth: int) -> _Open:
        if depth > MAX_DEPTH:
            raise self._refusal("too-large", event, *_TOO_DEEP)
        if event.tag is not None:
            self._check_tag(event)
        self._weight += _NODE_WEIGHT
        is_mapping = type(event) is yaml.MappingStartEvent
        node: list[Node] | Mapping = Mapping(event.start_mark.line + 1) if is_mapping else []
        return _Open(node, event.anchor, self._weight - _NODE_WEIGHT)

    def _close(self, done: _Open) -> Node:
        if isinstance(done.node, Mapping):
            for source in done.merged:
                for key in (key for key in source if key not in done.node):
                    done.node[key] = source[key]
                    done.node.lines[key] = source.lines[key]
        if done.anchor:
            self._anchors[done.anchor] = done.node, self._weight - done.weight_before
        return done.node

    def _alias(self, event: Any) -> Node:
        if not self._aliases:
            raise self._refusal("syntax", event, "aliases are not allowed", "Write the value out.")
        if event.anchor not in self._anchors:
            message = f"*{event.anchor} refers to no finished anchor"
            raise self._refusal("syntax", event, message, f"Define &{event.anchor} above it.")
        node, weight = self._anchors[event.anchor]
        self._weight += weight
        self._expansion += weight
        if self._expansion > MAX_EXPANSION:
            message = f"aliases expand to more than {MAX_EXPANSION >> 20} MB"
            raise self._refusal("too-large", event, message, "Do not nest aliases in each other.")
        return node

    def _add(self, parent: _Open, node: Node, event: Any) -> None:
        mapping = parent.node
        if isinstance(mapping, list):
            mapping.append(node)
        elif parent.key is None:
            if not isinstance(node, str):
                raise self._refusal("syntax", event, "a key is not text", "Put quotes around it.")
            if node in mapping:
                message = f'the key "{node}" is also on line {mapping.lines[node]}'
                remedy = 'Remove one. If a new unit starts here, begin it with "- ".'
                raise self._refusal("duplicate-key", event, message, remedy)
            parent.key = node
            mapping.lines[node] = event.start_mark.line + 1
        elif parent.key == "<<" and self._aliases:
            for source in node if isinstance(node, list) else [node]:
                if not isinstance(source, Mapping):
                    remedy = "Merge a mapping or a list of them, as in <<: *defaults."
                    raise self._refusal("syntax", event, "<< has nothing to merge", remedy)
                parent.merged.append(source)
            parent.key = None
        else:
            mapping[parent.key] = node
            parent.key = None

    def _check_tag(self, event: Any) -> None:
        standard = ("str", "int", "float", "bool", "null", "timestamp", "seq", "map", "merge", "!")
        if event.tag.removeprefix("tag:yaml.org,2002:") not in standard:
            message = f"the tag {event.tag} is not understood"
            raise self._refusal("syntax", event, message, "Remove it, or quote the value.")

    def _refusal(self, code: str, event: Any, message: str, remedy: str) -> ManifestError:
        return refusal(self._name, f"manifest.{code}", event.start_mark.line + 1, message, remedy)


class _TypedBuilder(_Builder):
    def _scalar(self, event: Any, is_key: bool) -> Any:
        node: Any = super()._scalar(event, is_key)
        if node is None or is_key or event.style or (event.tag or "").endswith("str"):
            node = node and event.value
        elif found := _TYPED.fullmatch(node):
            if found.lastgroup == "infinite" or not math.isfinite(float(found["float"] or 0)):
                raise self._refusal("syntax", event, f"{node} is not a finite number", "Quote it.")
            node = _CONVERSIONS[found.lastgroup or ""](node)
        if event.anchor:
            self._anchors[event.anchor] = node, self._anchors[event.anchor][1]
        return node
