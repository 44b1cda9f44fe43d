"""Finds the links and tags in a note, as Obsidian does. A link makes nothing depend on anything."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from thoughtgraph.manifest.nodes import Mapping

# A wikilink with a leading "!" is an embed, which counts as a link too.
WIKILINK = re.compile(r"!?\[\[([^\[\]|\n]+?)(?:\\?\|([^\[\]\n]*))?\]\]")
# Punctuation and spaces end a tag. Any letter, digit or emoji can be in it.
_ENDS_A_TAG = r"\s\0-\xbf\u2000-\u206f\u3000-\u3004\u3008-\u303f\uff00-\uff0f\uff1a-\uff20"
# A tag follows a space or emphasis, and is more than digits.
TAG = re.compile(rf"(?<![^\s*~])#\d*+(?:[\w/-]|[^{_ENDS_A_TAG}])+")
_GENERATED_BACKLINKS = re.compile(
    r"(?s)<!-- (?:knowledge:)?backlinks:start -->.*?(?:<!-- (?:knowledge:)?backlinks:end -->|\Z)"
)
# Code, HTML, an escape, a Markdown link, a tag or a table. A note with none of them has only plain
# wikilinks, and parsing it would double the time that an import takes.
_NEEDS_PARSER = re.compile(r"[`<\\\t\r]|~~~|    |\][(:]|#[^\s#]|\|\s*:?-|-:?\s*\|")
_EXTERNAL = re.compile(r"//|[a-zA-Z][a-zA-Z0-9+.-]*:|www\.")


class Link(NamedTuple):
    """A link to a note or another file. `wiki` says that it is written in double brackets."""

    target: str
    wiki: bool
    line: int = 1

    @property
    def key(self) -> str:
        """The same for every link that must lead to the same record."""
        return f"[[{self.target}]]" if self.wiki else self.target


def wikilink(target: str, line: int = 1) -> Link:
    """The link for `[[target]]`. A link to a heading of the same note has an empty target."""
    return Link(target.partition("#")[0].strip(), True, line)


def markdown_link(address: str, line: int = 1) -> Link | None:
    """The link for a Markdown address, or None if the address is outside the vault."""
    target = unquote(address.partition("#")[0])
    return None if _EXTERNAL.match(address) else Link(target, False, line)


def heading_key(heading: str) -> str:
    """The same for a heading and for the ways in which links spell it."""
    return re.sub(r"[\W_]+", "", heading.rpartition("#")[2].casefold())


def links_and_tags(body: str, first_line: int) -> tuple[list[Link], list[str]]:
    """Code, HTML and a generated list of backlinks have neither."""
    if not _may_have_any(body):
        return [], []
    if not _NEEDS_PARSER.search(body):
        lines = enumerate(body.split("\n"), start=first_line)
        found = (wikilink(m[1], line) for line, text in lines for m in WIKILINK.finditer(text))
        return [link for link in found if link.target], []
    from thoughtgraph.vault.format.markdown import blocks_of, inline_of

    context: dict[str, object] = {}
    blocks = blocks_of(_GENERATED_BACKLINKS.sub(lambda m: "\n" * m[0].count("\n"), body), context)
    headings = {
        heading_key(text.content)
        for block, text in pairwise(blocks)
        if block.type == "heading_open"
    }
    links: list[Link | None] = []
    tags: dict[str, None] = {}
    line = first_line
    for block in blocks:
        line = first_line + block.map[0] if block.map else line
        if block.type != "inline" or not _may_have_any(block.content):
            continue
        for token in inline_of(block, context):
            if token.type == "wikilink":
                links.append(wikilink(token.info, line))
                is_heading = token.info.startswith("#") and not token.info.startswith("#^")
                if is_heading and heading_key(token.info) not in headings:
                    links.append(Link(token.info, True, line))
            elif token.type in ("link_open", "image"):
                address = token.attrs.get("href") or token.attrs.get("src") or ""
                links.append(markdown_link(str(address), line))
            elif token.type == "tag":
                tags[token.content[1:]] = None
            line += token.type in ("softbreak", "hardbreak")
    return [link for link in links if link and link.target], list(tags)


def links_in_properties(frontmatter: "Mapping", but: frozenset[str]) -> Iterator[Link]:
    """A property is a link if its whole value, or a whole item of its list, is a wikilink."""
    for key in (key for key in frontmatter if key not in but):
        for text in _texts(frontmatter[key]):
            if (found := WIKILINK.fullmatch(text.strip())) and wikilink(found[1]).target:
                yield wikilink(found[1], frontmatter.lines[key] + 1)


def _may_have_any(text: str) -> bool:
    return "[" in text or ("#" in text and TAG.search(text) is not None)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
