"""What one thread of a session has seen, and where each word first came up."""

from dataclasses import dataclass
from itertools import filterfalse

from thoughtgraph.capture.links.names import positions_of, words_in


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
        # How many sources have their words in `_first`. Many threads never look a word up.
        self._indexed = 0

    def add(self, source: Source) -> None:
        self.sources.append(source)

    def forget_from(self, ref: str) -> None:
        """Take out a source and all that came after it."""
        kept = next((n for n, source in enumerate(self.sources) if source.ref == ref), None)
        if kept is not None:
            del self.sources[kept:]
            self._indexed = min(self._indexed, kept)
            self._first = {word: place for word, place in self._first.items() if place < kept}

    def first_with_word(self, word: bytes, before: int) -> int | None:
        """The number of the first source that has the word, if it is lower than `before`."""
        while word not in self._first and self._indexed < min(before, len(self.sources)):
            new = filterfalse(self._first.__contains__, words_in(self.sources[self._indexed].text))
            self._first.update(dict.fromkeys(new, self._indexed))
            self._indexed += 1
        number = self._first.get(word, before)
        return number if number < before else None

    def first_with_text(self, text: str, before: int) -> tuple[int, int] | None:
        """The number of the first source that has the text, and the text's position in it."""
        # No source can have the text before each of its words has come up.
        start = 0
        for word in words_in(text):
            if (first := self.first_with_word(word, before)) is None:
                return None
            if first > start:
                start = first
        for number in range(start, min(before, len(self.sources))):
            for position in positions_of(text, self.sources[number].text):
                return number, position
        return None
