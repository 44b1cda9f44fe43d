"""Reads the links of an llms.txt, wherever in the Markdown they stand."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Markdown allows no space in a link's target, and people write them all the same.
_SPACED_TARGET = re.compile(r"\]\(([^\s()<>\"']+(?: [^\s()<>\"']+)+)\)")


class Link(NamedTuple):
    """A link, and the words that follow it on its line."""

    title: str
    target: str
    description: str


@dataclass
class LlmsTxt:
    """The first heading, the links, and any text that only looks like a link."""

    title: str = ""
    links: list[Link] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)


def read_llms_txt(text: str) -> LlmsTxt:
    found = LlmsTxt()
    # An indented list is no block of code here, nor does a line of HTML hide those after it.
    parser = MarkdownIt("commonmark").disable(["code", "html_block"])
    in_heading = False
    for block in parser.parse(_SPACED_TARGET.sub(r"](<\1>)", text)):
        if in_heading and not found.title:
            found.title = "".join(token.content for token in block.children or ())
        in_heading = block.type == "heading_open"
        _add_links(block.children or [], found)
    return found


def _add_links(tokens: list[Token], found: LlmsTxt) -> None:
    links: list[tuple[list[str], str, list[str]]] = []
    # Where text goes: into the last link's title or description, or nowhere.
    words: list[str] = []
    for token in tokens:
        if token.type == "link_open":
            links.append((words := [], str(token.attrs["href"]), []))
        elif token.type == "link_close":
            words = links[-1][2]
        elif token.type in ("softbreak", "hardbreak"):
            words = []
        elif token.type in ("text", "code_inline"):
            words.append(token.content)
            if token.type == "text" and "](" in token.content:
                found.broken.append(token.content[:200])
    for title, target, after in links:
        found.links.append(Link("".join(title), target, "".join(after).lstrip(" \t:–—-").strip()))
