"""Parses a record's file, and defines how names, paths and dates in records are compared."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import NamedTuple

import msgspec

from thoughtgraph.core.times import format_time, parse_time
from thoughtgraph.vault.format.frontmatter import Json, RecordError, line_of, split
from thoughtgraph.vault.format.links import Link, links_and_tags, links_in_properties
from thoughtgraph.vault.format.schema import ANNOTATIONS, Citation, Frontmatter, Kind, Origin

MAX_BYTES = 5_000_000
_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z", re.ASCII)
_SOURCE_DATE = re.compile(
    r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d(?:\.\d{1,3})?(?:Z|[+-]\d\d:\d\d))?", re.ASCII
)
# What a record in memory has of its frontmatter, besides the keys of Front.
KEPT_KEYS = (*ANNOTATIONS, "recall", "remembered")
# A link in these is part of a name or a quotation.
_NOT_PROPERTIES = frozenset(["title", "aliases", "evidence"])


class Finding(NamedTuple):
    """Something that is wrong with a file, and where."""

    path: str
    code: str
    message: str
    line: int = 1


class _Details(msgspec.Struct, array_like=True, gc=False):
    front: Frontmatter
    text: str
    links: tuple[Link, ...]
    inline_tags: tuple[str, ...]
    annotations: Json
    citations: list[Citation] = []


_unpack = msgspec.json.Decoder(_Details).decode


class Record(msgspec.Struct, array_like=True, eq=False, gc=False):
    """A page, claim or relationship as it is kept in memory. A page's body stays in its file.

    The fields are what a catalog needs of every record. A record from a snapshot unpacks the rest
    only when it is asked for, which is what lets a command open a large vault quickly.
    """

    path: str
    hash: str
    id: str
    kind: Kind
    # Page type, claim kind or label.
    type: str | None
    assertion_origin: Origin | None
    # When it last changed: its `updated_at`, or the time of a later edit by hand.
    updated: int
    # The record's title and aliases, in the form in which they are compared.
    names: tuple[str, ...]
    # The ids that it rests on, the ids in its annotations, and the files that it cites.
    refers: tuple[str, ...]
    mentions: tuple[str, ...]
    cites: tuple[str, ...]
    stored: _Details | bytes
    # The fields from here on come from the record's history, which can overrule the file.
    revision: int
    lifecycle: str
    successor: str | None
    row: int = 0
    writer: str | None = None

    @property
    def _details(self) -> _Details:
        if isinstance(self.stored, bytes):
            self.stored = _unpack(self.stored)
        return self.stored

    @property
    def front(self) -> Frontmatter:
        return self._details.front

    @property
    def text(self) -> str:
        """A claim's or a relationship's body."""
        return self._details.text

    @property
    def links(self) -> tuple[Link, ...]:
        return self._details.links

    @property
    def annotations(self) -> Json:
        return self._details.annotations

    @property
    def citations(self) -> list[Citation]:
        return self._details.citations

    def cite(self, citations: list[Citation], files: Iterable[str]) -> None:
        """Sets its citations as they are once their descriptors have been read."""
        self._details.citations, self.cites = citations, tuple(files)

    def packed(self) -> "Record":
        if isinstance(self.stored, bytes):
            return self
        return msgspec.structs.replace(self, stored=msgspec.json.encode(self.stored))

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys([*self.front.tags, *self._details.inline_tags]))

    def has_tag(self, tag: str) -> bool:
        """Case does not count, and `garden` also covers `garden/peas`."""
        wanted = normal(tag).removeprefix("#") + "/"
        return any(f"{normal(own).removeprefix('#')}/".startswith(wanted) for own in self.tags)

    @property
    def pages(self) -> list[str]:
        """The references that must be to pages."""
        front = self.front
        return [*front.entities, *filter(None, [front.owner, front.origin, front.target])]

    @property
    def references(self) -> list[str]:
        return [*self.front.dependencies, *self.pages]

    @property
    def window(self) -> tuple[int | None, int | None]:
        """When it starts to hold, and the first moment at which it no longer does."""
        front = self.front
        if not (front.valid_from or front.valid_until or front.expires_at):
            return None, None
        ends = (instant(front.valid_until), instant(front.expires_at))
        return instant(front.valid_from), min((e for e in ends if e is not None), default=None)

    def citation(self) -> Json:
        return {"id": self.id, "path": self.path, "revision": self.revision, "hash": self.hash}

    def date(self, name: str) -> str | None:
        if name == "occurred_at" and self.front.kind == "page":
            stated = self.front.fields.get(name)
            return stated if isinstance(stated, str) else None
        if name == "updated_at" and self.updated > (instant(self.front.updated_at) or 0):
            return format_time(self.updated)
        written: str | None = getattr(self.front, name)
        return written


def text_of(raw: bytes) -> str:
    if len(raw) > MAX_BYTES:
        raise RecordError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RecordError("it is not UTF-8", raw.count(b"\n", 0, error.start) + 1) from None


def hash_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()


def parse_record(path: str, text: str) -> Record:
    """Reads a record from its file's text. Raises RecordError if the text is not valid."""
    written, body = split(text)
    try:
        # An editor's empty property is as good as none.
        front = msgspec.convert(
            {key: v for key, v in written.items() if v is not None}, Frontmatter
        )
    except msgspec.ValidationError as error:
        raise RecordError(str(error), line_of(written, error) + 1) from None
    first_line = text.count("\n", 0, len(text) - len(body)) + 1
    links, tags = links_and_tags(body, first_line)
    if "[[" in text[: len(text) - len(body)]:
        links[:0] = links_in_properties(written, _NOT_PROPERTIES)
    annotations = {key: written[key] for key in KEPT_KEYS if written.get(key) is not None}
    statement = "" if front.kind == "page" else body.strip()
    types = {"page": front.type, "claim": front.claim_kind, "relationship": front.label}
    ends = front.owner, front.origin, front.target, front.merged_into
    return Record(
        path=path,
        hash=hash_of(text),
        id=front.id,
        kind=front.kind,
        type=types[front.kind],
        assertion_origin=front.assertion_origin,
        updated=instant(front.updated_at) or 0,
        names=_distinct(map(normal, (front.title, *front.aliases))),
        refers=_distinct(filter(None, (*front.dependencies, *front.entities, *ends))),
        mentions=_distinct(_mentioned(annotations)),
        cites=(),
        stored=_Details(front, statement, tuple(links), tuple(tags), annotations),
        revision=front.revision,
        lifecycle=front.lifecycle,
        successor=front.superseded_by,
    )


def _distinct(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


def _mentioned(value: object) -> Iterator[str]:
    """The ids in a record's annotations."""
    if isinstance(value, list):
        for item in value:
            yield from _mentioned(item)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in ("id", "source_page") and isinstance(item, str):
                yield item
            else:
                yield from _mentioned(item)


def instant(written: str | None) -> int | None:
    return moment(written) if written and _INSTANT.fullmatch(written) else None


def source_date(written: object) -> int | None:
    return moment(written) if isinstance(written, str) and _SOURCE_DATE.fullmatch(written) else None


def moment(written: str) -> int | None:
    """A record's dates can be from before 1970, or far ahead."""
    return parse_time(written, bounded=False)


def normal(name: str) -> str:
    """The form in which titles and aliases are compared."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def bare_path(path: str) -> str:
    """The form in which paths and the targets of links are compared."""
    return normal(path).removesuffix(".md").removesuffix(".markdown")


def file_stem(title: str) -> str:
    slug = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFKC", title).lower()).strip("-")
    slug = sliced(slug, 0, 100).rstrip("-")
    return slug.encode()[:180].decode(errors="ignore") or "untitled"


def length(text: str) -> int:
    """Offsets and budgets count UTF-16 units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def sliced(text: str, start: int, end: int | None = None) -> str:
    """Slices text by UTF-16 units. Half a character at either end is left out."""
    if text.isascii():
        return text[start:end]
    units = text.encode("utf-16-le")[2 * start : None if end is None else 2 * end]
    return units.decode("utf-16-le", "ignore")
