"""The links in a body. A link is for finding one's way, and makes nothing depend on anything."""

import re
from typing import NamedTuple
from urllib.parse import unquote

_NO_LINKS = re.compile(
    # A fenced block.
    r"^ {0,3}(?P<fence>`{3,}|~{3,}).*?(?:^ {0,3}(?P=fence)|\Z)"
    # A generated list of backlinks.
    r"|<!-- (?:knowledge:)?backlinks:start -->.*?(?:<!-- (?:knowledge:)?backlinks:end -->|\Z)"
    # A comment, or code within a line.
    r"|<!--.*?(?:-->|\Z)|(?P<ticks>`++)[^\n]{0,2000}?(?P=ticks)"
    # An indented block, unless it goes on with a list.
    r"|(?<=\n\n)(?:(?: {4}|\t)(?![ \t]*[-*+\d])[^\n]*\n?)+"
    # An HTML tag.
    r"|<[a-zA-Z][^<>\n]*>",
    re.DOTALL | re.MULTILINE,
)
WIKILINK = re.compile(r"(?<![!\\])\[\[([^\[\]|\n]+?)(?:\\?\|([^\[\]\n]*))?\]\]")
_MARKDOWN_LINK = re.compile(
    r"(?<![!\\])\[[^\[\]\n]*\]\((?:<([^<>\n]+)>|([^\s()]+))(?:\s+\"[^\"\n]*\")?\)"
)
_EXTERNAL = re.compile(r"/|[a-zA-Z][a-zA-Z0-9+.-]*:")


class Link(NamedTuple):
    target: str
    wiki: bool
    line: int = 1

    @property
    def key(self) -> str:
        """The same for every link that must lead to the same record."""
        return f"[[{self.target}]]" if self.wiki else self.target


def wikilink(target: str, line: int = 1) -> Link:
    return Link(target.partition("#")[0].strip(), True, line)


def markdown_link(address: str, line: int = 1) -> Link | None:
    """None unless it is to a Markdown file in the vault."""
    target = unquote(address.partition("#")[0])
    inside = target.lower().endswith(".md") and not _EXTERNAL.match(address)
    return Link(target, False, line) if inside else None


def links_in(body: str, first_line: int) -> tuple[Link, ...]:
    if "[" not in body:
        return ()
    if re.search(r"[`<\t]|~~~|    ", body):
        body = _NO_LINKS.sub(lambda found: "\n" * found[0].count("\n") or " ", body)
    links: list[Link | None] = []
    for line, text in enumerate(body.split("\n"), start=first_line):
        if "[" in text:
            links += [wikilink(found[1], line) for found in WIKILINK.finditer(text)]
            links += [
                markdown_link(found[1] or found[2], line) for found in _MARKDOWN_LINK.finditer(text)
            ]
    return tuple(link for link in links if link and link.target)
