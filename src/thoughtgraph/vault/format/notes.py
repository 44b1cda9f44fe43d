"""Turns a plain Markdown note into a page, keeping the note's own frontmatter and its body."""

import json
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import msgspec

from thoughtgraph.manifest.tree import read_tree
from thoughtgraph.vault.format.frontmatter import Json, RecordError, body_of, compose, edited, split
from thoughtgraph.vault.format.markdown import first_heading
from thoughtgraph.vault.format.records import KEPT_KEYS
from thoughtgraph.vault.format.schema import SOURCE, SOURCE_HASH, Frontmatter
from thoughtgraph.vault.format.vocabulary import Vocabulary

# A note's own use of one of these would be read as the vault's, so it is kept under another name.
_RESERVED = {
    *(each.encode_name for each in msgspec.structs.fields(Frontmatter)),
    *(*KEPT_KEYS, SOURCE, SOURCE_HASH),
}
_SHARED = ("title", "tags", "aliases")
_MOST_NAMES, _LONGEST_NAME = 100, 200
# The `type` of one of Claude Code's memories. Its "project" is not the vocabulary's page type.
_MEMORY_TYPES = ("user", "feedback", "project", "reference")
# A value that its writer meant as text, and that YAML refuses without quotes.
_UNQUOTED = re.compile(
    r"(?m)^((?:name|title|description): +)([`@*].*?|[^\s\"'\[{|>].*?:(?: .*?)?)[ \t]*(?=\r?$)"
)


@dataclass
class Note:
    """A plain note, split into its frontmatter and its body."""

    text: str
    own: Json
    body: str
    # What could not be read or kept as it was written.
    doubts: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, text: str) -> "Note":
        if "\n" not in text:
            text = text.replace("\r", "\n")
        body = body_of(text)
        head = text[: len(text) - len(body)]
        if not head.strip("- \t\r\n"):
            return cls(text, {}, body)
        try:
            return cls(text, *split(text))
        except RecordError as error:
            doubt = f"line {error.line}: {error}; its frontmatter is kept as part of its body"
        quoted = _UNQUOTED.sub(lambda m: m[1] + json.dumps(m[2], ensure_ascii=False), head) + body
        try:
            return cls(quoted, *split(quoted))
        except RecordError:
            return cls(text, {}, text, [doubt])

    def describe(self, path: str, vocabulary: Vocabulary) -> Json:
        """The frontmatter that the note gives its page: all but the id, the scope and the times."""
        written = self._as_written()
        name, description = (_text(written.get(key)) for key in ("name", "description"))
        # Claude Code's memories and skills have both. Alone, `name` could be anything's.
        name = name if description else ""
        stated = _text(written.get("title")) or name or first_heading(self.body).strip()
        title = self._shortened(stated or PurePosixPath(path).stem.strip() or "Untitled")
        aliases = _names(written, ("aliases", "alias"), ",") + [name] * (name not in ("", title))
        tags = [tag.removeprefix("#") for tag in _names(written, ("tags", "tag"), r"[,\s]")]
        kind = _memory_type(written) if name else None
        front: Json = {
            "title": title,
            "type": "note" if kind else self._type(path, vocabulary),
            "aliases": self._listed(aliases),
            "tags": self._listed([*tags, kind or ""]),
            "fields": {"description": description} if description else {},
        }
        own = {
            f"original_{key}" if key in _RESERVED else key: value
            for key, value in self.own.items()
            if key not in _SHARED
        }
        return {key: value for key, value in front.items() if value} | own

    def as_page(self, front: Json) -> str:
        return edited(self.text, front, self.body) if self.own else compose(front, self.body)

    def _as_written(self) -> Json:
        """The note's frontmatter, with lower-case keys and values as text, so 1.10 is not 1.1."""
        if not self.own:
            return {}
        head = self.text[: len(self.text) - len(self.body)]
        tree: Any = read_tree(head[head.index("\n") : head.rindex("---")], "")
        return {key.lower(): value for key, value in tree.items() if value is not None}

    def _type(self, path: str, vocabulary: Vocabulary) -> str:
        stated = vocabulary.definitions.get(str(self.own.get("type")))
        if stated and stated.kind == "page":
            return stated.name
        return vocabulary.type_at(path) or "note"

    def _listed(self, names: list[str]) -> list[str]:
        kept = list(dict.fromkeys(self._shortened(name) for name in names if name))
        if len(kept) > _MOST_NAMES:
            self.doubts.append(f"only the first {_MOST_NAMES} of its tags or aliases are kept")
        return kept[:_MOST_NAMES]

    def _shortened(self, name: str) -> str:
        if len(name) > _LONGEST_NAME:
            self.doubts.append(f"a title, tag or alias is cut to {_LONGEST_NAME} characters")
        return name[:_LONGEST_NAME]


def _text(value: object) -> str:
    return str(value).strip() if isinstance(value, str) else ""


def _names(written: Json, keys: tuple[str, ...], separator: str) -> list[str]:
    """The names under these keys. Each key may hold a list, or one text with separators."""
    names: list[object] = []
    for value in map(written.get, keys):
        names += value if isinstance(value, list) else re.split(separator, _text(value))
    return [text for name in names if (text := _text(name))]


def _memory_type(written: Json) -> str | None:
    inner = written.get("metadata")
    stated = written.get("type") or (inner.get("type") if isinstance(inner, dict) else None)
    return stated if stated in _MEMORY_TYPES else None
