"""Drafts a document's intent and triggers from its text."""

import math
import re
from collections import Counter
from typing import NamedTuple

from thoughtgraph.text.outline import front_matter_lines, sections_of, without_markup
from thoughtgraph.text.query import is_everyday
from thoughtgraph.text.words import plain_words, root_of, search_words

_MOST_READ = 400_000
_MOST_TRIGGERS = 6
_STATED = re.compile(r"(title|description) *[:=] *[\"']?(\w.*)")
# An unclosed comment or block of code runs to the end, so that nothing is scanned twice.
_NOT_PROSE = re.compile(r"<!--.*?(?:-->|\Z)|^```.*?(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_UNDERLINED = re.compile(r"\n[=\-~^]{3}")
_FRAGMENT = re.compile(r"\d|^.{1,2}$")


class Summary(NamedTuple):
    """What `init` learns from one document."""

    intent: str
    tokens: int
    # The words of its title and headings, by root, each with how much the document uses it.
    topics: dict[str, tuple[str, float]]
    roots: frozenset[str]


def summary_of(text: str, name: str, title: str = "", description: str = "") -> Summary:
    """`name` is the file's, and stands in for a missing title."""
    lines = text[:_MOST_READ].replace("\r\n", "\n").replace("\r", "\n").splitlines(keepends=True)
    start = front_matter_lines(lines)
    found = filter(None, map(_STATED.match, lines[:start]))
    stated = {each[1]: each[2].strip().rstrip("\"'") for each in found}
    prose = _NOT_PROSE.sub("", "".join(lines[start:]))
    sections = sections_of(prose)
    headings = list(dict.fromkeys(heading for each in sections for heading in each.headings))
    # A heading further down names its own section, not the document.
    opening = sections[0].headings[:1] if sections else ()
    title = title or stated.get("title") or next(iter(opening), "") or re.sub("[-_]", " ", name)
    description = description or stated.get("description") or _first_sentence(prose)

    uses = Counter([root for piece in prose.split() for root in search_words(piece)[0]])
    in_title = plain_words(title)
    topics: dict[str, tuple[str, float]] = {}
    for word in [*in_title, *plain_words("\n".join(headings))]:
        if not is_everyday(word) and not (word.isascii() and _FRAGMENT.search(word)):
            weight = math.log(1 + uses[root_of(word)]) + 3 * (word in in_title)
            topics.setdefault(root_of(word), (word, weight))
    intent = ": ".join(filter(None, [title, description]))[:240]
    return Summary(intent, -(-len(text.encode()) // 4), topics, frozenset(uses))


def triggers_of(summaries: list[Summary]) -> list[list[str]]:
    """For each document, the words of its headings that it uses much and the others use little."""
    having = Counter(root for summary in summaries for root in summary.roots)

    def triggers(summary: Summary) -> list[str]:
        worth = {
            word: weight * math.log((len(summaries) + 1) / (having[root] or 1))
            for root, (word, weight) in summary.topics.items()
        }
        best = sorted(worth, key=lambda word: -worth[word])[:_MOST_TRIGGERS]
        return [word for word in best if worth[word] >= worth[best[0]] / 3]

    return list(map(triggers, summaries))


def _first_sentence(prose: str) -> str:
    for paragraph in map(str.strip, prose.split("\n\n")):
        if paragraph.startswith("#"):
            paragraph = paragraph.partition("\n")[2]
        if re.match(r"[*`]*\w", paragraph) and not _UNDERLINED.search(paragraph):
            return re.split(r"(?<=[.!?])\s|(?<=。)", without_markup(paragraph[:2000]), maxsplit=1)[
                0
            ]
    return ""
