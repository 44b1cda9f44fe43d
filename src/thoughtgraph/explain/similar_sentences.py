"""Groups short sentences that say the same, by the rare words that they share."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from thoughtgraph.text.words import plain_words, root_of

# The cosine from which two sentences count as the same.
_ALIKE = 0.5
# A sentence is compared with at most this many groups for each of its words.
_MOST_CANDIDATES = 50
# Words that make a sentence a correction, or are mere talk. They name no subject.
_EMPTY = frozenset(
    map(
        root_of,
        """
        actually again all already also always any anything avoid back before don dont else ever
        first forgot go going good guess here hmm instead just keep know let lets like make maybe
        mean more much must need never next nope now oh ok okay one only other out pls prefer
        probably rather really remember right said see some something sorry still stop sure tell
        than thank thing think time told too try up use wait want way well worry wrong yeah yep yes
        """.split(),  # noqa: SIM905
    )
)
_AGAINST = re.compile(
    r"(?:\b(?:not|never|dont|stop|avoid|instead of|rather than|why (?:did|are|do) you)\b|n['’]t\b"
    r"|\bno (?=\w))([^,;:.!?—]*)",
    re.IGNORECASE,
)
_FORBIDS = re.compile(
    r"(?:\b(?:don['’]?t|do not|never|stop|avoid|no need|no more|let['’]?s not"
    r"|did(?: not|n['’]t) (?:say|ask|tell))\b|^no (?=\w))(.*?)(?=[,;:.!?—]| - | but |$)",
    re.IGNORECASE,
)
_CONDITION = re.compile(r"\b(?:without|unless|until|before|forget)\b", re.IGNORECASE)
_FOR = re.compile(
    r"^\W*(?:(?:please|no|we|you|just)\W+)*(?:always|use|prefer|must)\b", re.IGNORECASE
)


class Gist(NamedTuple):
    """The roots of a sentence's meaningful words."""

    words: frozenset[str]
    # The words that the sentence speaks against, as "npm" in "use pnpm, not npm".
    against: frozenset[str]
    # Whether its other words are what it asks for.
    takes_sides: bool
    # The words of the first prohibition, as "commit" in "write the plan, but don't commit".
    forbidden: frozenset[str]

    @classmethod
    def of(cls, sentence: str) -> "Gist":
        # "Never push without a review" is neither against pushing nor against reviews.
        clauses = [each for each in _AGAINST.findall(sentence) if not _CONDITION.search(each)]
        against = _roots(" ".join(clauses))
        forbidden = _roots("".join(_FORBIDS.findall(sentence)[:1]))
        return cls(_roots(sentence), against, bool(against or _FOR.match(sentence)), forbidden)

    def forbids_the_same(self, other: "Gist") -> bool:
        return bool(self.forbidden) and self.forbidden == other.forbidden

    def contradicts(self, other: "Gist") -> bool:
        shared = self.words & other.words
        opposed = shared & (self.against ^ other.against)
        return self.takes_sides and other.takes_sides and 2 * len(opposed) > len(shared)


class WordWeights:
    """Weighs a word by how few of some texts have it."""

    def __init__(self, texts: Iterable[str]) -> None:
        roots = [_roots(text) for text in texts]
        self._texts, self._counts = len(roots), Counter(word for each in roots for word in each)

    def total(self, words: Iterable[str]) -> float:
        # The constants keep the weights level in a history too short to show what is common.
        return sum(
            math.log((self._texts + 200) / (self._counts[w] + 10)) ** 2 for w in sorted(words)
        )

    def likeness(self, one: Gist, other: Gist) -> float:
        shared = one.words & other.words
        if not shared or one.contradicts(other):
            return 0
        cosine = self.total(shared) / math.sqrt(self.total(one.words) * self.total(other.words))
        if one.forbids_the_same(other):
            return _ALIKE + cosine * (1 - _ALIKE)
        return cosine if len(shared) > 1 else 0


def groups_of(gists: Sequence[Gist], weights: WordWeights) -> list[list[int]]:
    """Indexes into `gists`. Each joins the earlier group that it is most like, on average."""
    groups: list[list[int]] = []
    with_word: dict[str, list[int]] = defaultdict(list)
    for index, gist in enumerate(gists):
        shared = Counter(n for word in gist.words for n in with_word[word][-_MOST_CANDIDATES:])
        scores = {
            number: sum(weights.likeness(gist, gists[each]) for each in members) / len(members)
            for number in sorted(shared)
            if (shared[number] > 1 or gist.forbidden) and (members := groups[number][:5])
        }
        best = max(scores, key=scores.__getitem__, default=None)
        if best is not None and scores[best] >= _ALIKE:
            groups[best].append(index)
        else:
            for word in gist.words:
                with_word[word].append(len(groups))
            groups.append([index])
    return groups


def _roots(text: str) -> frozenset[str]:
    words = plain_words(re.sub(r"https?://\S+", "", text))
    return frozenset(root_of(word) for word in words if not word.isdigit()) - _EMPTY
