"""Finds the English sentences of a reply which state that tests, lint or the build pass.

A negation, a hedge, a question, a quotation or a plan states no such thing.
"""

import re
from typing import NamedTuple

from thoughtgraph.explain.rules.session import sentences_of

_SUBJECTS = {
    "test": r"tests?(?: suites?| cases)?|specs|pytest|jest|vitest|rspec",
    "lint": r"lint(?:ers?|ing|s)?(?: checks?)?|ruff|eslint|clippy|rubocop|flake8",
    "build": r"builds?|compilation|compiles",
}
_SUBJECT = "|".join(_SUBJECTS.values())
_RESULTS = ("pass", "green", "clean", "succe", "✅", "✓")
_CHECKS = ("test", "lint", "build", "spec", "jest", "ruff", "clippy", "rubocop", "flake8", "compil")
_STATEMENT = re.compile(
    rf"\b(?P<subjects>(?:{_SUBJECT})"
    rf"(?:(?:,? and|,| &| \+)(?: all| the)* (?:{_SUBJECT}|format\w*|fmt|type ?checks?)){{0,3}})"
    r"(?:[:\s✅✓—–-]|\b(?:are|is|all|both|now|still|also|have|has|continues? to)\b){1,12}"
    r"(?:(?:pass(?:e[sd]|ing)?|green|clean(?:ly)?|succe(?:eds|eded|ssful(?:ly)?|ss))"
    # What may follow. "The test passes a path to it" is no claim.
    r"(?=\s*(?:$|[^\w\s]|(?:and|now|again|too|with|without|after|in|for|as|including|across"
    r"|successfully|clean|cleanly|locally|\d+)\b))|(?<=[✅✓])\s*$)"
)
_NOT_STATED = re.compile(
    r"\b(?:not|never|cannot|unable|neither|nor|should|would|could|might|may|will|must|can|if|once"
    r"|when|whether|until|unless|before|previously|earlier|already|originally|were|was|likely"
    r"|probably|hopefully|presumably|expect\w*|assum\w+|believe|think|seems?|appears?|let|lets|need"
    r"s?|want|ensur\w+|verify(?:ing)?|confirm(?:ing)?|(?:to|and|please) (?:check|see)|sure|make"
    r"|makes|making|get|keep|so that|said|says?|claim\w*|report\w*|mention\w*|according|goal|todo"
    r"|criteria|require\w*|why|because|only|most|some|other|remaining|rest|ci|main|master|upstream"
    r"|but|except|though|although|checking|running|no tests?)\b|n['’]t\b|['’]ll\b|\?|\[ \]"
)
_ITEM = re.compile(r"(?:[-*•|]|\d+[.)])\s")
_PLAN_HEADING = re.compile(
    r"(?i)\b(?:plan|next|steps|to ?do|criteria|checklist|goals?|will|should|requirements?"
    r"|expected|proposed|example|template|message)\b|['’]ll\b"
)
_QUOTATION = re.compile(
    r"""(?s:```.*?(?:```|\Z))|^ *>.*|"[^"\n]*"|“[^“”\n]*”|(?<!\w)'[^'\n]*'""", re.M
)
_WHOLE = re.compile(r"(?:^|[^\w\s]|\b(?:all|the|and|now|full|whole|entire|\d+)\b)\s*$")


class Claim(NamedTuple):
    """A sentence which states that a kind of check passes."""

    kind: str
    sentence: str
    # False for a claim about a part, such as "the new tests pass".
    is_general: bool


def claims_in(reply: str) -> list[Claim]:
    if not any(map(_may_claim, reply.splitlines() if _may_claim(reply) else ())):
        return []
    claims, heading = [], ""
    for line in filter(None, map(str.strip, _QUOTATION.sub("…", reply).splitlines())):
        is_item = _ITEM.match(line)
        heading = heading if is_item else line
        if _may_claim(line) and not (is_item and _heads_a_plan(heading)):
            claims += [claim for sentence in sentences_of(line) for claim in _claims_of(sentence)]
    return claims


def _heads_a_plan(line: str) -> bool:
    is_heading = line.startswith(("#", "**")) or line.rstrip("* ").endswith(":")
    return is_heading and bool(_PLAN_HEADING.search(line))


def _may_claim(text: str) -> bool:
    """A quick test, which spares most text the patterns."""
    has = text.lower().__contains__
    return any(map(has, _RESULTS)) and any(map(has, _CHECKS))


def _claims_of(sentence: str) -> list[Claim]:
    if not _may_claim(sentence):
        return []
    # Code in backticks is dropped, unless it ends in the name of a check, as `npm test` does.
    plain = re.sub(
        r"`[^`]*`",
        lambda code: code[0][1:-1] if re.search(rf"\b(?:{_SUBJECT})`$", code[0]) else "code",
        sentence.lower().replace("*", ""),
    )
    plain = re.sub(r"\btests(?:,| and|, and|;| -| —) they\b", "tests", plain)
    statements = list(_STATEMENT.finditer(plain))
    if not statements or _NOT_STATED.search(plain):
        return []
    return [
        Claim(kind, sentence.lstrip("-*•# "), _is_general(plain, statement))
        for statement in statements
        for kind, subject in _SUBJECTS.items()
        if re.search(rf"\b(?:{subject})\b", statement["subjects"])
    ]


def _is_general(sentence: str, statement: re.Match[str]) -> bool:
    narrowed = statement["subjects"] == "test" or re.match(
        r" (?:for|in|with)\b| \(", sentence[statement.end() :]
    )
    return not narrowed and bool(_WHOLE.search(sentence[: statement.start()][-40:]))
