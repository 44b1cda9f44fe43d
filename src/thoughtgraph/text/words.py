"""Cuts text into words, in any script, so that a task can be compared with a unit.

A task becomes *terms* and a unit's text becomes *keys*. A term hits when one of its forms is
among the keys. Where a script puts no spaces between words, overlapping groups of characters
stand in for words, which needs no dictionary.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from thoughtgraph.text.redact import REDACTED
from thoughtgraph.text.stemmer import stem

Stemmer = Callable[[str], str]

_STOP_WORDS = frozenset(
    """
    a about am an and are as at be been but by can could did do does for from get getting had has
    have how i if in into is it its me my no not of on or our please should so that the their
    them then there these they this those to us was we were what when where which who why will
    with would you your
    das dem den der ein eine für ist und wie de des du est et la le les pour une el las los para
    que qué cómo og på в и как на по что και το η ο
    और का की के को क्या कैसे में पर से है हैं
    """.split()  # noqa: SIM905
)

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc-\u30ff"
_HANGUL = "\uac00-\ud7a3"
_SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _HANGUL + _SOUTHEAST_ASIAN
# These are compiled on first use: most manifests are ASCII, and large ranges compile slowly.
_RUN = (
    f"(?P<han>[{_HAN}]+)|(?P<hiragana>[{_HIRAGANA}]+)|(?P<katakana>[{_KATAKANA}]+)"
    f"|(?P<hangul>[{_HANGUL}]+)|(?P<southeast_asian>[{_SOUTHEAST_ASIAN}]+)|[^{_UNSPACED}]+"
)
# The stop words of scripts without spaces.
_FILLER = (
    "为什么|是什么|什么是|什么|什麼|怎么|怎麼|如何|我们|我們|请问|請問|可以|[吗嗎呢]"
    "|について|ください|でしょうか|[でま]すか?|したい|します|して|する|とは"
    "|อย่างไร|อะไร|เกี่ยวกับ|สำหรับ|การ|ความ|ของ|และ|หรือ|คือ|ที่|ครับ|ค่ะ|ไหม"
).replace("ำ", unicodedata.normalize("NFKC", "ำ"))
_KOREAN_ENDING = (
    "(?:[입합습]니[다까]|인가요|하나요|되나요|해주세요|하세요|어떻게|무엇(?:인가요|입니까)?"
    "|(?<=..)(?:에서|으로|하는|[은는이가을를의에와과]))$"
)
# A group is this many characters: about the shortest run that means something in the script.
_GROUP = {"han": 2, "hangul": 2, "hiragana": 3, "katakana": 3, "southeast_asian": 4}

_CONTRACTION = re.compile(r"(?<=[a-z])['’](?:s|re|ve|ll|d|m)\b|\b[a-z]{2,6}n['’]t\b")
_CONTRACTION_END = re.compile(r"'(?:s|re|ve|ll|d|m|t)\b")
_ASCII_SPACES = bytes(byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256))
_ASCII_WORD = re.compile(r"\b[cf]#|\bc\+\+|[a-z0-9]+")
# Where a new word starts inside a name: "body|Limit", "HTTP|Server", but not "URLs" or "iOS".
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NAME = re.compile(r"\b[A-Za-z][a-z0-9]*+[A-Z_-][A-Za-z0-9_-]*[A-Za-z0-9]")
# Marks that writers may leave out: accents on Latin and Greek, and Hebrew and Arabic vowels.
_OPTIONAL_MARKS = (
    "(?<=[a-zα-ωе])[\u0300-\u036f]+|[\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670]"
)


@dataclass(frozen=True, slots=True)
class Term:
    """One word of a task, and the forms in which a unit may have it."""

    text: str
    forms: frozenset[str]
    # A repeated word scores each time.
    count: int


def terms_of(task: str, stemmer: Stemmer = stem) -> tuple[Term, ...]:
    found: Counter[tuple[str, int]] = Counter()
    for word, size in _words(task.replace(REDACTED, " ")):
        groups = _groups(word, size) if len(word) > size > 0 else [word]
        found.update((group, size) for group in groups)
    return tuple(Term(text, _forms(text, size, stemmer), n) for (text, size), n in found.items())


@lru_cache(maxsize=4096)
def keys_of(text: str, stemmer: Stemmer = stem) -> frozenset[str]:
    keys: set[str] = set()
    for word, size in _words(text):
        if not size:
            keys.add(root_of(word, stemmer))
            continue
        for length in range(1, size + 1):
            keys.update(_groups(word, length))
        if len(word) < size:
            keys.add("=" + word)
    return frozenset(keys)


def index_words(text: str) -> list[str]:
    """The words for a full-text index: all in order, and then the parts of unspaced ones."""
    if text.isascii():
        return list(map(root_of, _ascii_words(_without_contractions(text.lower()))))
    words = _words(text, frozenset())
    parts = [p for word, size in words for length in range(1, size) for p in _groups(word, length)]
    return _in_order(words) + parts


def plain_words(text: str) -> list[str]:
    """The words in order, without stop words. `maxBodySize` and `max_body_size` give three each."""
    words = _words(_HUMP.sub(" ", text))
    return [each for word, size in words for each in ((size and _groups(word, size)) or [word])]


def whole_names(text: str) -> list[str]:
    """The names that are made of several words, each written as one word in lower case."""
    joined = (name for name in _NAME.findall(text) if not name.isalnum() or _HUMP.search(name))
    return [name.replace("_", "").replace("-", "").lower() for name in joined]


@lru_cache(maxsize=65536)
def search_words(piece: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The roots of the words in a piece of text without spaces, and the piece's other forms."""
    others = whole_names(piece) + ([] if piece.isascii() else re.findall(f"[{_HAN}]", piece))
    return tuple(map(root_of, plain_words(piece))), tuple(map(root_of, others))


def query_words(query: str, *, phrase: bool = False) -> list[str]:
    """What to look for among `index_words`.

    Stop words count in a phrase, or if there is no other.
    """
    return _in_order((not phrase and _words(query)) or _words(query, frozenset()))


def _in_order(words: list[tuple[str, int]]) -> list[str]:
    return [
        each
        for word, size in words
        for each in ((_groups(word, size) or [word]) if size else [root_of(word)])
    ]


def _forms(text: str, size: int, stemmer: Stemmer) -> frozenset[str]:
    if not size:
        return frozenset([root_of(text, stemmer)])
    # "=x" finds a unit's word that is shorter than a group, and stands inside this one.
    inside = ("=" + part for length in range(1, len(text)) for part in _groups(text, length))
    return frozenset([text, *inside])


def _groups(word: str, size: int) -> list[str]:
    return [word[start : start + size] for start in range(len(word) - size + 1)]


@lru_cache(maxsize=65536)
def root_of(word: str, stemmer: Stemmer = stem) -> str:
    if not word.isascii():
        bare = re.sub(_OPTIONAL_MARKS, "", unicodedata.normalize("NFD", word))
        word = unicodedata.normalize("NFC", bare).replace("ı", "i")
    return stemmer(word) if word.isascii() else word


def _words(text: str, ignored: frozenset[str] = _STOP_WORDS) -> list[tuple[str, int]]:
    """Each word with its script's group size, which is 0 where words are written apart."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    text = _without_contractions(text.lower())
    if text.isascii():
        return [(word, 0) for word in _ascii_words(text) if word not in ignored]
    letters = "".join(map(_letter_or_space, text))
    pieces = (re.sub(_FILLER, " ", letters) if ignored else letters).split()
    return [word for piece in pieces for word in _runs(piece) if word[0] not in ignored]


def _without_contractions(text: str) -> str:
    if "’" not in text and not ("'" in text and _CONTRACTION_END.search(text)):
        return text
    # The pattern is slow, so it is given only the pieces that have an apostrophe.
    pieces = text.split(" ")
    return " ".join([_CONTRACTION.sub(" ", p) if "'" in p or "’" in p else p for p in pieces])


def _ascii_words(text: str) -> list[str]:
    """Splitting is several times as quick as the pattern, which only C#, F# and C++ need."""
    if "c#" in text or "f#" in text or "c++" in text:
        return _ASCII_WORD.findall(text)
    return text.encode().translate(_ASCII_SPACES).decode().split()


def _runs(piece: str) -> Iterator[tuple[str, int]]:
    if piece.isascii() and piece.isalnum():
        yield piece, 0
        return
    for run in re.finditer(_RUN, piece):
        word, script = run[0], run.lastgroup
        if script is None:
            yield from ((part, 0) for part in re.findall(r"^[cf]#|^c\+\+|[^#+]+", word))
            continue
        if script == "hangul":
            word = re.sub(_KOREAN_ENDING, "", word)
        # Particles and word endings, which say nothing of the subject.
        grammar = len(word) == 1 and (script in ("hiragana", "southeast_asian") or word in "的是和")
        ending = word != piece and len(run[0]) < _GROUP[script] and script in ("hiragana", "hangul")
        if word and not grammar and not ending:
            yield word, _GROUP[script]


@lru_cache(maxsize=8192)
def _letter_or_space(character: str) -> str:
    category = unicodedata.category(character)
    if "\ufe00" <= character <= "\ufe0f" or (category == "Cf" and character != "\u200b"):
        return ""  # Joiners, soft hyphens and variation selectors sit inside a word.
    return character if category[0] in "LMN" or character in "#+" else " "
