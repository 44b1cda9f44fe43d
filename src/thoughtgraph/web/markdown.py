"""Renders a record's body as HTML that can run nothing and fetch nothing."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from thoughtgraph.vault.format.links import Link, heading_key, markdown_link, wikilink
from thoughtgraph.vault.format.markdown import new_parser

# Past this, the rest is shown as it is written. Parsing takes about a second a megabyte.
_MOST_PARSED = 60_000
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_EXTERNAL = re.compile("https?://|mailto:", re.IGNORECASE)


def as_html(
    body: str, links: Mapping[str, str] | None = None, prefix: str = "", level: int = 2
) -> Markup:
    """`links` has the id that each link leads to, and its address is `prefix` and that id.

    `level` is that of the highest headings.
    """

    def address(link: Link, written: str) -> str | None:
        if link.target:
            name = (links or {}).get(link.key)
            return name and prefix + quote(name)
        if heading_key(written) in headings:
            return f"#heading-{quote(heading_key(written))}"
        return "" if written.startswith("#^") else None

    cut = _cut(body)
    parser = _parser()
    context = {"address": address, "ends": []}
    tokens = parser.parse(body[:cut], context)
    _nest_headings(tokens, level)
    headings = _name_headings(tokens)
    for token in tokens:
        token.attrs.pop("style", None)  # A table's alignment, which the policy would refuse.
    html = Markup(parser.renderer.render(tokens, parser.options, context))
    if rest := _COMMENT.sub("", body[cut:]):
        html += Markup("<pre>{}</pre>").format(rest)
    return html


def _cut(body: str) -> int:
    """Where parsing ends: between two paragraphs, and outside any comment."""
    if len(body) <= _MOST_PARSED:
        return len(body)
    cut = body.rfind("\n\n", 0, _MOST_PARSED) + 1
    comment = body.rfind("<!--", 0, cut)
    return comment if comment > body.rfind("-->", 0, cut) else cut


@cache
def _parser() -> MarkdownIt:
    parser = new_parser()
    kinds = ("html_block", "html_inline", "image", "wikilink", "tag", "link_open", "link_close")
    for kind in kinds:
        parser.add_render_rule(kind, _render)
    return parser


def _render(renderer: Any, tokens: Sequence[Token], index: int, options: Any, context: Any) -> str:
    token, address = tokens[index], context["address"]
    match token.type:
        case "wikilink":
            start, end = _tags(address(wikilink(token.info), token.info))
            return f"{start}{escape(token.content.removeprefix('#'))}{end}"
        case "link_open":
            written = str(token.attrs["href"])
            if inside := markdown_link(written):
                start, end = _tags(address(inside, unquote(written)))
            else:
                start, end = _tags(written if _EXTERNAL.match(written) else None)
            context["ends"].append(end)
            return start
        case "link_close":
            return str(context["ends"].pop())
        case "image" | "tag":
            return str(escape(token.content))
    text = escape(_COMMENT.sub("", token.content))
    return f"<p>{text}</p>" if token.type == "html_block" and text.strip() else str(text)


def _tags(address: str | None) -> tuple[str, str]:
    """The opening and closing HTML tags for a link.

    An address of None leads nowhere, and "" has a target that exists but cannot be opened.
    """
    if not address:
        return '<span class="unresolved">' if address is None else "<span>", "</span>"
    return f'<a href="{escape(address)}" rel="noreferrer">', "</a>"


def _name_headings(tokens: list[Token]) -> set[str]:
    """Gives the first heading with each text an id, and returns the headings' keys."""
    keys: set[str] = set()
    for token, text in pairwise(tokens):
        if token.type == "heading_open" and (key := heading_key(text.content)) not in keys:
            keys.add(key)
            token.attrs["id"] = f"heading-{key}"
    return keys


def _nest_headings(tokens: list[Token], level: int) -> None:
    """Puts the headings below the page's own, with no level skipped, as screen readers expect."""
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(level + len(above) - 1, 6)}"
