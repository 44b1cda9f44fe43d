"""`drew_on`: finds where a distinctive name or phrase in an edit first entered the context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from thoughtgraph.capture.links.action import Action
from thoughtgraph.capture.links.names import line_with, names_in, parts_in, words_in
from thoughtgraph.conversation.events import Link

_MOST_LINKS = 5
_MOST_NAMES = 200
_PROSE = ("prompt", "feedback", "question", "plan", "task", "subagent", "web", "given", "document")
_DECLARES = (
    r"(?:\b(?:func|def|fn|function|class|type|struct|enum|interface|trait|const|var|let)\s+"
    r"(?:\([^()\n]*\)\s*)?|(?:^|[→:])[ \t]*)\Z"
)


@dataclass(frozen=True)
class Source:
    """Text that entered the context. With no `ref`, nothing is linked to it."""

    ref: str | None
    kind: str
    text: str
    path: str | None = None


class Context:
    """What one thread has seen, in order, and where each word first came up."""

    def __init__(self) -> None:
        self.sources: list[Source] = []
        self._first: dict[bytes, int] = {}

    def add(self, source: Source) -> None:
        new = set(words_in(source.text)).difference(self._first)
        self._first.update(dict.fromkeys(new, len(self.sources)))
        self.sources.append(source)

    def forget_from(self, ref: str) -> None:
        """Take out a source and all that came after it."""
        kept = next((n for n, source in enumerate(self.sources) if source.ref == ref), None)
        if kept is not None:
            del self.sources[kept:]
            self._first = {word: place for word, place in self._first.items() if place < kept}

    def links_for(self, action: Action) -> list[Link]:
        by_source: dict[int, Link] = {}
        for name, place, position in self._origins(action):
            source = self.sources[place]
            if place in by_source:
                by_source[place].names = [*by_source[place].names, name][:5]
            else:
                evidence = line_with(source.text, name, position)
                by_source[place] = Link(
                    "drew_on", source.ref or "", "name", evidence, [name], source.path
                )
        return sorted(by_source.values(), key=lambda link: -len(link.names))[:_MOST_LINKS]

    def _origins(self, action: Action) -> Iterator[tuple[str, int, int]]:
        """Each borrowed name, with its source's number and its position there."""
        written = action.added if action.edits else action.command
        held = set(words_in(action.removed))
        for word in names_in(written)[:_MOST_NAMES]:
            place = self._first.get(word, action.sources_before)
            if word in held or place >= action.sources_before or not self.sources[place].ref:
                continue
            source, name = self.sources[place], word.decode()
            for found in re.finditer(rf"{name}(?![A-Za-z0-9_])", source.text):
                before = source.text[max(found.start() - 80, 0) : found.start()]
                is_own = source.kind in _PROSE or re.search(_DECLARES, before, re.M)
                if not before[-1:].isalnum() and (is_own or parts_in(word) >= 4):
                    yield name, place, found.start()
                    break
