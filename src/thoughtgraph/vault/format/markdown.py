"""Parses Markdown as Obsidian writes it: CommonMark with `[[wikilinks]]` and `#tags`."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from thoughtgraph.vault.format.links import TAG, WIKILINK


def new_parser() -> MarkdownIt:
    """A Markdown parser with two more inline tokens: `tag`, and `wikilink` (target in `info`)."""
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.block.ruler.at("reference", _read_reference)
    parser.inline.ruler.before("link", "wikilink", _read_wikilink)
    parser.inline.ruler.before("link", "tag", _read_tag)
    return parser


def blocks_of(body: str, context: dict[str, object]) -> list[Token]:
    """The block tokens. Inline text is the slow part, and is left for `inline_of`."""
    parser = _parser()
    tokens: list[Token] = []
    parser.block.parse(re.sub(r"\r\n?", "\n", body), parser, context, tokens)
    return tokens


def inline_of(block: Token, context: dict[str, object]) -> list[Token]:
    parser = _parser()
    return parser.inline.parse(block.content, parser, context, [])


def words_of(tokens: Iterable[Token]) -> str:
    """The text of inline tokens, without emphasis, addresses, images or HTML."""
    shown = ("text", "text_special", "code_inline", "wikilink", "tag")
    breaks = ("softbreak", "hardbreak")
    return "".join(t.content if t.type in shown else " " * (t.type in breaks) for t in tokens)


def first_heading(body: str) -> str:
    """Empty unless the first heading is of the highest level: a lower one names only a section."""
    context: dict[str, object] = {}
    if "# " not in body and "#\t" not in body and "\n=" not in body:
        return ""
    # The usual place needs no more than its own paragraph parsed.
    tokens = blocks_of(body.partition("\n\n")[0] if body.startswith("# ") else body, context)
    for token, text in pairwise(tokens):
        if token.type == "heading_open" and token.level == 0:
            return words_of(inline_of(text, context)) if token.tag == "h1" else ""
    return ""


def plain_text(body: str) -> str:
    """The words of a piece of Markdown, on one line."""
    context: dict[str, object] = {}
    parts = [
        words_of(inline_of(token, context)) if token.type == "inline" else token.content
        for token in blocks_of(re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", body), context)
    ]
    return " ".join(" ".join(parts).split())


_parser = cache(new_parser)


def _read_reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`[^1]: Smith` is a footnote, and not the address of a link."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and reference(state, start, end, silent)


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


def _read_tag(state: StateInline, silent: bool) -> bool:
    found = TAG.match(state.src, state.pos, state.posMax)
    if found is None or state.linkLevel:
        return False
    if not silent:
        state.push("tag", "", 0).content = found[0]
    state.pos = found.end()
    return True
