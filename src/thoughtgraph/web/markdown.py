"""A record's body as HTML that can run nothing and fetch nothing."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from thoughtgraph.vault.format.links import WIKILINK, Link, markdown_link, wikilink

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

    def resolve(link: Link) -> str | None:
        return prefix + quote(links[link.key]) if links and link.key in links else None

    cut = _cut(body)
    parser = _parser()
    context = {"resolve": resolve, "ends": []}
    tokens = parser.parse(body[:cut], context)
    _nest_headings(tokens, level)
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
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.inline.ruler.before("link", "wikilink", _read_wikilink)
    for kind in ("html_block", "html_inline", "image", "wikilink", "link_open", "link_close"):
        parser.add_render_rule(kind, _render)
    return parser


def _read_wikilink(state: StateInline, silent: bool) -> bool:
    found = WIKILINK.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.info = found[1]
        token.content = found[2] or found[1]
    state.pos = found.end()
    return True


def _render(renderer: Any, tokens: Sequence[Token], index: int, options: Any, context: Any) -> str:
    token = tokens[index]
    match token.type:
        case "wikilink":
            start, end = _tags(context["resolve"](wikilink(token.info)))
            return f"{start}{escape(token.content)}{end}"
        case "link_open":
            start, end = _tags(_address(str(token.attrs["href"]), context["resolve"]))
            context["ends"].append(end)
            return start
        case "link_close":
            return str(context["ends"].pop())
        case "image":
            return str(escape(token.content))
    text = escape(_COMMENT.sub("", token.content))
    return f"<p>{text}</p>" if token.type == "html_block" and text.strip() else str(text)


def _address(written: str, resolve: Callable[[Link], str | None]) -> str | None:
    if inside := markdown_link(written):
        return resolve(inside)
    return written if _EXTERNAL.match(written) else None


def _tags(address: str | None) -> tuple[str, str]:
    if address is None:
        return '<span class="unresolved">', "</span>"
    return f'<a href="{escape(address)}" rel="noreferrer">', "</a>"


def _nest_headings(tokens: list[Token], level: int) -> None:
    """Under the page's own, and with no level skipped, as a screen reader expects."""
    above: list[str] = []
    for token in tokens:
        if token.type == "heading_open":
            above = [*(tag for tag in above if tag < token.tag), token.tag]
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(level + len(above) - 1, 6)}"
