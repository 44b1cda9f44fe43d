"""Finds the notes that say much the same as a new one, so that an agent can correct or skip it."""

from thoughtgraph.text.words import query_words
from thoughtgraph.vault.access import VaultContext
from thoughtgraph.vault.format.frontmatter import Json, body_of
from thoughtgraph.vault.format.records import Record
from thoughtgraph.vault.read.search import sharing_words

_MOST_SHOWN = 3
_MOST_COMPARED = 20
_EXCERPT = 300


def similar_to(context: VaultContext, text: str, but: set[str]) -> list[Json]:
    """The current records most like the text, leaving out the ids in `but`.

    A record is alike if one of its lines has at least half of the text's words, or the other way
    round. That it was shown to the agent is recorded.
    """
    words = set(query_words(text))
    candidates = [each for each in sharing_words(context, sorted(words)) if each.id not in but]
    closest = {each: _closest_line(context, each, words) for each in candidates[:_MOST_COMPARED]}
    alike = [each for each, (share, _) in closest.items() if share >= 0.5]
    shown = sorted(alike, key=lambda each: -closest[each][0])[:_MOST_SHOWN]
    context.note("search", shown)
    return [
        {
            "id": each.id,
            "title": each.front.title,
            "kind": each.front.kind,
            "revision": each.revision,
            "text": closest[each][1][:_EXCERPT],
        }
        for each in shown
    ]


def _closest_line(context: VaultContext, record: Record, words: set[str]) -> tuple[float, str]:
    """The share of words in common, and the line. One word in common is no likeness."""
    body = record.text or body_of(context.partition.recent_text(record))

    def share(line: str) -> float:
        own = set(query_words(line))
        common = len(own & words)
        return common / min(len(own), len(words)) if common >= min(2, len(words)) else 0.0

    lines = [record.front.title, *body[:20_000].splitlines()]
    return max(((share(line), line.strip()) for line in lines), key=lambda pair: pair[0])
