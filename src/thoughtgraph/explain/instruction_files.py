"""Finds the line of a clone's instruction files, such as CLAUDE.md, that already states a rule."""

import re
from contextlib import suppress
from typing import NamedTuple

from thoughtgraph.blame.git_lines import origins_at
from thoughtgraph.explain.rules.session import sentences_of
from thoughtgraph.explain.similar_sentences import Gist, WordWeights
from thoughtgraph.repositories.git import Clone, GitError
from thoughtgraph.text.encoding import decode_text

_AT_THE_TOP = (
    "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", ".claude/CLAUDE.md", ".cursorrules",
    ".github/copilot-instructions.md",
)  # fmt: skip
_ELSEWHERE = re.compile(r"/(?:CLAUDE|AGENTS|GEMINI)\.md$|^\.(?:claude|cursor)/rules/")
# The share of a rule's words, by weight, that a line must have; and of the line's that they are.
_COVERED, _FOCUSED = 0.7, 0.35


class Instruction(NamedTuple):
    """One line of an instruction file."""

    path: str
    line: int
    text: str
    gist: Gist


class InstructionFiles:
    """The instruction files of one clone, such as CLAUDE.md, as they are in its working tree."""

    def __init__(self, clone: Clone) -> None:
        self._clone = clone
        tracked = filter(_ELSEWHERE.search, clone.files() if clone.head else ())
        self._lines = [
            Instruction(path, number, text, Gist.of(sentence))
            for path in dict.fromkeys([*_AT_THE_TOP, *tracked])
            for number, text in enumerate(_lines_of(clone.read(path)), start=1)
            for sentence in {text: None, **dict.fromkeys(sentences_of(text))}
        ]

    def stating(self, rule: Gist, weights: WordWeights) -> Instruction | None:
        def states(line: Instruction) -> bool:
            shared = rule.words & line.gist.words
            return rule.forbids_the_same(line.gist) or (
                len(shared) > 1
                and not rule.contradicts(line.gist)
                and weights.total(shared) >= _COVERED * weights.total(rule.words)
                and weights.total(shared) >= _FOCUSED * weights.total(line.gist.words)
            )

        found = filter(states, self._lines)
        return max(found, key=lambda line: weights.likeness(rule, line.gist), default=None)

    def written_at(self, found: Instruction) -> int | None:
        """When the line was committed in its present words. None if it is not committed."""
        head = self._clone.head
        stored = self._clone.read(found.path, head) if head else None
        lines = _lines_of(stored)
        with suppress(GitError):
            if head and found.text in lines:
                return origins_at(self._clone, head, found.path)[lines.index(found.text)].authored
        return None


def _lines_of(content: bytes | None) -> list[str]:
    """Numbered as Git numbers them. A file that is no text has none."""
    try:
        return [line.strip() for line in decode_text(content or b"").split("\n")]
    except ValueError:
        return []
