"""Ranks units by their best sections, and picks the sections to hand over.

The measure is BM25, with headings and the manifest's description counted as part of each section,
and more for words that stand side by side as they do in the task. Every document is skimmed, and
the likeliest are then read section by section.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from thoughtgraph.gates.corpus import CodedSection, CodedUnit, Corpus, Uses
from thoughtgraph.gates.reading import FULL, Match, Passage, Reading
from thoughtgraph.text.query import Word, words_of

# BM25's two constants: how soon repeats stop counting, and how much length dilutes them.
K1, B = 1.8, 0.7
# How many occurrences in the text one in a heading, the intent or the triggers is worth.
HEADING, INTENT, TRIGGER = 2.0, 1.0, 1.0
# What two words in a row add, what a steering word is worth, and the whole document's share.
PHRASE, STEERING, WHOLE = 0.3, 0.7, 0.3
# A match needs this much weight, plus a share of the task's, and a share of the best match's.
FLOOR, FLOOR_SHARE, OF_THE_BEST = 0.4, 0.25, 0.5
# Sections that are supposed to exist elsewhere, so that a word is rare even in a single note.
PRIOR = 20
# Further sections are added up to ENOUGH bytes, and a document of SHORT bytes is given whole.
ENOUGH, SHORT = 5000, 1400
# A document that uses a word this often is about it, and a word of this weight is rare.
OFTEN, RARE = 4, 0.75
# What the description adds by itself, and how much a document pays for having many sections,
# each of which is a chance to match by accident.
TOPIC, SIZE = 0.15, 0.04
MOST_WORDS, MOST_READ, MOST_MATCHES = 32, 16, 16

_SATURATED = [count * (K1 + 1) / (count + K1) for count in range(256)]
_Skimmed = dict[Word, Uses]


@dataclass(slots=True)
class _Hit:
    """The words that one unit holds."""

    corpus: int
    unit: CodedUnit
    withheld: bool
    parts: list[CodedSection]
    # For each word, its count in the description, and in each section by number.
    described: dict[Word, float] = field(default_factory=dict)
    counts: dict[Word, dict[int, float]] = field(default_factory=dict)
    sections: dict[int, float] = field(default_factory=dict)
    weight: float = 0


def rank(task: str, corpora: Sequence[Corpus], places: int) -> list[Reading]:
    """A reading for each corpus, on one scale. `places` is how many units may be given in all."""
    said = words_of(task)
    words = _distinct(said)
    if not (_names_a_subject(words, corpora) or _is_quotation(said, corpora)):
        return [Reading(small_talk=True) for _ in corpora]
    skimmed = [_skim(words, corpus) for corpus in corpora]
    # A name that no text has is left to its parts.
    words = [w for w in words if not w.is_name or any(w in f and f[w].peaks for f in skimmed)]
    skimmed = [{word: found[word] for word in words if word in found} for found in skimmed]
    weights = _weights(words, skimmed, corpora)
    hits = []
    for number, (found, corpus) in enumerate(zip(skimmed, corpora, strict=True)):
        codes = {word: corpus.code(word.root) for word in found}
        likeliest = _likeliest(found, weights, corpus, max(MOST_READ, 2 * places))
        hits += [_read(number, corpus.units[at], codes, withheld=False) for at in likeliest]
        hits += [_read(number, unit, codes, withheld=True) for unit in corpus.withheld]
    hits = [hit for hit in hits if hit.described or hit.counts]
    _weigh(hits, weights, said, corpora)
    on_subject = any(_has_subject(hit, words, corpora[hit.corpus]) for hit in hits)
    if not (on_subject or _is_quotation(said, corpora)):
        hits = []
    asked = sum(heapq.nlargest(12, weights.values()))
    floor = FLOOR * min(asked, 1) + FLOOR_SHARE * asked
    # However long the document, it is given for a rare code, or for the task's only word.
    exact = [
        w for w in words if not w.steers and (w.is_code or len(words) == 1) and weights[w] > RARE
    ]
    for hit in hits:
        if any(word in hit.counts for word in exact):
            hit.weight = max(hit.weight, floor)
    hits.sort(key=lambda hit: (-hit.weight, hit.corpus, hit.unit.id))
    best = next((hit.weight for hit in hits if not hit.withheld), 0)
    needed = _points(max(floor, OF_THE_BEST * best), floor)
    readings = [Reading({}, needed, OF_THE_BEST * best > floor) for _ in corpora]
    given = [hit for hit in hits if not hit.withheld][: max(places, MOST_MATCHES)]
    strong = [hit for hit in given if _points(hit.weight, floor) >= needed]
    passages = _passages(strong, places)
    named = [hit for hit in hits if hit.withheld and hit.weight >= floor][:MOST_MATCHES]
    for hit in given + named:
        readings[hit.corpus].matches[hit.unit.id] = Match(
            _points(hit.weight, floor),
            tuple(word.text for word in hit.described),
            tuple(_passage(hit, number) for number in passages.get(id(hit), ())),
        )
    return readings


def _points(weight: float, floor: float) -> int:
    """Scales a weight to between 1 and FULL. The floor is a fifth of FULL, whatever the task."""
    return max(round(FULL * weight / (weight + 4 * floor)), 1)


def _distinct(said: list[Word]) -> list[Word]:
    """Each word once, and no more words than can be searched quickly."""
    first: dict[str, Word] = {}
    for word in said:
        first.setdefault(word.root, word)
    words = list(first.values())
    if len(words) > MOST_WORDS:
        # Names and long words are the likeliest to be rare.
        kept = sorted(words, key=lambda word: (word.steers, not word.is_name, -len(word.root)))
        words = [word for word in words if word in kept[:MOST_WORDS]]
    return words


def _is_quotation(said: list[Word], corpora: Sequence[Corpus]) -> bool:
    """Whether a document has the whole task, as it may have "Address already in use"."""
    roots = [word.root for word in said if not word.is_name]
    for corpus in corpora if 3 <= len(roots) <= MOST_WORDS else ():
        phrase = "".join(map(corpus.code, roots))
        if len(phrase) == len(roots) and any(phrase in unit.text.words for unit in corpus.units):
            return True
    return False


def _names_a_subject(words: list[Word], corpora: Sequence[Corpus]) -> bool:
    """Whether any word does more than steer. One that the manifest has as a trigger does."""
    return any(not word.steers for word in words) or any(
        _is_triggered(unit, words, corpus)
        for corpus in corpora
        for unit in corpus.units + corpus.withheld
    )


def _is_triggered(unit: CodedUnit, words: Sequence[Word], corpus: Corpus) -> bool:
    return any((code := corpus.code(word.root)) and code in unit.triggers for word in words)


def _skim(words: list[Word], corpus: Corpus) -> _Skimmed:
    return {word: corpus.uses(code) for word in words if (code := corpus.code(word.root))}


def _weights(
    words: list[Word], skimmed: list[_Skimmed], corpora: Sequence[Corpus]
) -> dict[Word, float]:
    """How rare each word is, from 0 to 1."""
    total = PRIOR + sum(corpus.others + corpus.sections for corpus in corpora)
    having = dict.fromkeys(words, 0)
    for found in skimmed:
        for word, uses in found.items():
            having[word] += uses.sections

    def rarity(count: int) -> float:
        return math.log((total + 1) / (max(count, 1) + 0.5))

    return {w: rarity(n) / rarity(1) * (STEERING if w.steers else 1) for w, n in having.items()}


def _likeliest(found: _Skimmed, weights: dict[Word, float], corpus: Corpus, most: int) -> list[int]:
    """The units worth reading section by section, judged from each word's highest count."""
    units = corpus.units
    if len(units) <= most:
        return list(range(len(units)))
    guesses = [0.0] * len(units)
    for word, uses in found.items():
        weight = weights[word]
        for unit, peak in uses.peaks.items():
            guesses[unit] += weight * _SATURATED[peak]
        for unit in uses.described:
            guesses[unit] += weight
    # A long document has most words somewhere, and seldom in one section.
    guesses = [g / (1 + len(u.text.distinct) / 2000) for g, u in zip(guesses, units, strict=True)]
    return sorted(range(len(units)), key=guesses.__getitem__, reverse=True)[:most]


def _read(number: int, unit: CodedUnit, codes: dict[Word, str], *, withheld: bool) -> _Hit:
    hit = _Hit(number, unit, withheld, unit.text.sections())
    for word, code in codes.items():
        if count := INTENT * (code in unit.intent) + TRIGGER * (code in unit.triggers):
            hit.described[word] = count
        if code in unit.text.distinct:
            hit.counts[word] = {
                at: words.count(code) + HEADING * (code in headings)
                for at, (_, _, _, headings, words) in enumerate(hit.parts)
                if code in words or code in headings
            }
    return hit


def _weigh(
    hits: list[_Hit], weights: dict[Word, float], said: list[Word], corpora: Sequence[Corpus]
) -> None:
    length = sum(corpus.length for corpus in corpora)
    average = max(length / max(sum(corpus.sections for corpus in corpora), 1), 20)
    by_root = {word.root: word for word in weights}
    pairs = [
        (by_root[a], by_root[b])
        for a, b in dict.fromkeys(pairwise(word.root for word in said if not word.is_name))
        if a in by_root and b in by_root
    ]
    for hit in hits:
        sections, described = hit.parts, hit.described
        alone = {word: weights[word] * _saturated(count, 1) for word, count in described.items()}
        base, whole = sum(alone.values()), 0.0
        lengths = [1 - B + B * len(section.words) / average for section in sections]
        earned = hit.sections
        for word, counts in hit.counts.items():
            most, more, counted = (
                weights[word] * (K1 + 1),
                described.get(word, 0),
                alone.get(word, 0),
            )
            for at, count in counts.items():
                count = count / lengths[at] + more
                earned[at] = earned.get(at, base) + most * count / (count + K1) - counted
            spread = 1 - B + B * len(sections) / 8
            whole += weights[word] * _saturated(sum(counts.values()), spread)
        code = corpora[hit.corpus].code
        for a, b in pairs:
            if a in hit.counts and b in hit.counts:
                phrase = code(a.root) + code(b.root)
                for at in hit.counts[a]:
                    if phrase in sections[at].words:
                        hit.sections[at] += PHRASE * (weights[a] + weights[b])
        best = max(hit.sections.values(), default=base)
        hit.weight = (1 - WHOLE) * best + WHOLE * max(whole, base) + TOPIC * base
        hit.weight /= 1 + SIZE * math.log(len(sections) or 1)


def _saturated(count: float, length: float) -> float:
    return count * (K1 + 1) / (count + K1 * length)


def _has_subject(hit: _Hit, words: list[Word], corpus: Corpus) -> bool:
    """Whether it matches on more than steering words, or one ordinary word used in passing."""
    found = list(hit.described | hit.counts)
    subjects = [word for word in found if not word.steers]
    if len(subjects) != 1:
        return bool(subjects) or _is_triggered(hit.unit, found, corpus)
    (word,), sections = subjects, hit.parts
    alone = sum(not each.is_chat for each in words) == 1
    if alone or word.is_code or word.is_name or word in hit.described:
        return True
    code = corpus.code(word.root)
    often = sum(hit.counts[word].values()) >= OFTEN
    return often or len(sections) == 1 or any(code in section.headings for section in sections)


def _passages(strong: list[_Hit], places: int) -> dict[int, list[int]]:
    """The sections to give of each hit, by its `id()`: its best, and then others that answer."""
    chosen: dict[int, list[int]] = {}
    further: list[tuple[float, int, int]] = []
    top = max((weight for hit in strong for weight in hit.sections.values()), default=0)
    for place, hit in enumerate(strong):
        sections = hit.parts
        ranked = sorted(hit.sections, key=lambda at: (-hit.sections[at], at)) or [0]
        if sum(section.bytes for section in sections) <= SHORT:
            chosen[id(hit)] = list(dict.fromkeys([*ranked, *range(len(sections))]))[: len(sections)]
            continue
        chosen[id(hit)] = [best := ranked[0]]
        if place < places:
            further += [(hit.sections[at], place, at) for at in ranked[1:6]]
        # A section that was cut into parts goes on in the next.
        following = sections[best + 1 : best + 2]
        if place == 0 and following and following[0].headings == sections[best].headings:
            further.append((top, place, best + 1))
    size = sum(hit.parts[at].bytes for hit in strong[:places] for at in chosen[id(hit)])
    for weight, place, at in sorted(further, key=lambda each: (-each[0], each[1:])):
        hit = strong[place]
        fits = size + hit.parts[at].bytes <= ENOUGH
        if fits and weight >= OF_THE_BEST * top and at not in chosen[id(hit)]:
            chosen[id(hit)].append(at)
            size += hit.parts[at].bytes
    return chosen


def _passage(hit: _Hit, at: int) -> Passage:
    words = tuple(word.text for word, counts in hit.counts.items() if at in counts)
    return Passage(at + 1, *hit.parts[at][:3], words)
