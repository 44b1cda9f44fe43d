"""`drew_on`: finds where a distinctive name, value or line of an edit first entered the context."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from thoughtgraph.capture.links.action import Action
from thoughtgraph.capture.links.common_words import COMMON_WORDS
from thoughtgraph.capture.links.context import Context, Source
from thoughtgraph.capture.links.names import line_with, names_in, positions_of, rarity, words_in
from thoughtgraph.conversation.events import Link

_MOST_LINKS = 5
_MOST_NAMES = 8
# How many names, values and lines of one edit are looked up.
_MOST_TRIED = 200, 12, 6
# The sources that are written for a reader. One that names something means that very thing.
_PROSE = ("prompt", "feedback", "question", "plan", "task", "subagent", "web", "given", "document")

# What stands before a name that is being defined for others to use.
_DEFINES = re.compile(
    r"\b(?:func|def|fn|fun|function|class|type|struct|enum|interface|trait|record|module)\s+"
    r"(?:\([^()\n]*\)\s*)?\Z|\bexport\s+(?:const|let|var)\s+\Z"
)
_STARTS_LINE = re.compile(
    r"(?:^|[→\t]|\d[:-])[ \t]*(?:(?:pub|const|var|let|static|final)\s+)*\Z", re.M
)
_FIELD_OR_CONSTANT = re.compile(r"[ \t]+(?:=[^=]|[\w*\[]\S*[ \t]*(?:[`=/\n]|\Z))|:[^=\n]+=[^=]")
# Names that an edit gives its own variables and parameters.
_LOCALS = re.compile(
    r"^[ \t]*+(?:(?:let|const|var|mut|for|if)\s+)*([\w, ]{1,200}?)\s*(?::=|=[^=]| in )"
    r"|\b(?:func|def|fn|function)\b[^\n(]*+(\([^\n]*)",
    re.M,
)
# A call of a name of several words, which the edit does not itself define.
_CALLS = re.compile(
    r"\b(?=\w{6,}+\()(?<!func )(?<!def )(?<!fn )([A-Za-z][a-z]+(?:[A-Z]|_[a-z])\w{3,60})\(", re.A
)
_VALUES = re.compile(
    # The look-ahead only saves time, by passing over the places where no value can start.
    r"""(?=[h\d"'`-])(?:https?://[^\s"'`)>]{12,200}"""
    r"""|(?<![\w-])--[a-z]+(?:-[a-z]+)+"""
    r"""|(?<![\w.])(?!(?:19|20)\d\d\b|\d\d?0+\b|0\d|1024|2048|4096|8080|3600|1234)\d+(?:\.\d{3,}|\d{3})(?![\w]|\.\d)"""
    r"""|(["'`])((?:(?!\1)[^\\\n]){0,200}+)\1)"""
)


class _Borrowing(NamedTuple):
    method: str
    text: str
    # The source's number, and the text's position in it.
    source: int
    position: int


def drew_on(context: Context, action: Action) -> list[Link]:
    """A link for each source, with those first that gave the most."""
    links: dict[int, Link] = {}
    for method, text, number, position in _borrowings(context, action):
        source = context.sources[number]
        if source.ref and number not in links:
            evidence = line_with(source.text, text, position)
            links[number] = Link("drew_on", source.ref, method, evidence, [], source.path)
        if source.ref and len(links[number].names) < _MOST_NAMES:
            links[number].names.append(text[:80])
    return sorted(links.values(), key=lambda link: -len(link.names))[:_MOST_LINKS]


def _borrowings(context: Context, action: Action) -> Iterator[_Borrowing]:
    if not action.edits:
        # The parts of a path name a place, and a command's plain arguments say little.
        command = " ".join(
            word for word in action.command.split() if "/" not in word or "|" in word
        )
        yield from _names(
            context, action, [name for name in names_in(command) if rarity(name) > 2], set()
        )
        return
    added, removed = action.added, action.removed
    held = set(words_in(removed))
    names = [name for name in names_in(added) if name not in held]
    own = set(words_in(" ".join(map(" ".join, _LOCALS.findall(added) if names else ()))))
    yield from _common_functions(context, action, held)
    yield from _names(context, action, names[: _MOST_TRIED[0]], own)

    values = dict.fromkeys(found[found.lastindex or 0] for found in _VALUES.finditer(added))
    lines = {line for line in map(str.strip, added.split("\n")) if 30 <= len(line) <= 300}
    longest = filter(_is_particular, sorted(sorted(lines), key=len, reverse=True))
    for method, texts, most in (
        ("value", filter(_is_value, values), _MOST_TRIED[1]),
        ("line", longest, _MOST_TRIED[2]),
    ):
        for text in islice((text for text in texts if text not in removed), most):
            found = context.first_with_text(text, action.sources_before)
            if found and _is_meant(text, context.sources[found[0]], found[1]):
                yield _Borrowing(method, text, *found)


def _is_meant(text: str, source: Source, at: int) -> bool:
    """Whether the text means in the source what it means in the edit."""
    if text[0].isdigit():
        # In code or a log, a number is as likely a line number or a size.
        return source.kind in _PROSE and source.text[at + len(text) :][:1] not in ("→", "\t")
    # Commands print the paths of many files and packages in passing.
    return source.kind != "shell" or " " in text or "/" not in text or "://" in text


def _names(
    context: Context, action: Action, names: list[bytes], own: set[bytes]
) -> Iterator[_Borrowing]:
    """`own` are the names that the edit declares as variables. Anyone could have chosen those."""
    edited, added = {edit.path for edit in action.edits}, action.added
    for word in names:
        number = context.first_with_word(word, action.sources_before)
        if number is None:
            continue
        source, name, parts = context.sources[number], word.decode(), rarity(word)
        if word in own and parts < 3 and source.kind not in _PROSE and not name.isupper():
            continue
        places = islice(positions_of(name, source.text), 20)
        defined = next((at for at in places if _is_defined(source, name, at)), None)
        if defined is not None:
            yield _Borrowing("name", name, number, defined)
        elif (
            parts > 2
            or source.kind in _PROSE
            or source.path in edited
            or (f".{name}" in added and f".{name}" in source.text)
        ):
            for first in islice(positions_of(name, source.text), 1):
                yield _Borrowing("name", name, number, first)


def _common_functions(context: Context, action: Action, held: set[bytes]) -> Iterator[_Borrowing]:
    """A called name of common words, such as `getFileContent`, counts if its source defines it."""
    for name in islice(dict.fromkeys(_CALLS.findall(action.added)), _MOST_TRIED[0]):
        if (word := name.encode()) in held or rarity(word):
            continue
        if (number := context.first_with_word(word, action.sources_before)) is not None:
            source = context.sources[number]
            for at in islice(positions_of(name, source.text), 20):
                if _DEFINES.search(source.text[max(at - 80, 0) : at]):
                    yield _Borrowing("name", name, number, at)
                    break


def _is_defined(source: Source, name: str, at: int) -> bool:
    """Whether the name is defined here as a function, type, constant or field, not as a local."""
    before = source.text[max(at - 80, 0) : at]
    if _DEFINES.search(before):
        return True
    is_public = name[0].isupper()
    return is_public and bool(
        _STARTS_LINE.search(before) and _FIELD_OR_CONSTANT.match(source.text, at + len(name))
    )


def _is_value(text: str) -> bool:
    """A quoted text counts if it is a phrase, a rare name or a path, and no stock error message."""
    if re.match(r"https?://|--\w+-", text) or (text.replace(".", "").isdigit() and len(text) > 3):
        return True
    if len(text) < 10 or re.match(r"(?i)failed to|unexpected|expected", text):
        return False
    if " " in text:
        return len(text) >= 20 and (text.count(" ") >= 3 or bool(names_in(text)))
    rare = [word for word in words_in(text.lower()) if word.decode() not in COMMON_WORDS]
    is_compound = re.search(r"\w[-/]\w", text) and len(rare) >= 2
    return bool(is_compound) or any(rarity(name) > 2 for name in names_in(text))


def _is_particular(line: str) -> bool:
    """A line of stock code, such as a test's set-up, has neither a rare name nor a sentence."""
    return sum(map(rarity, names_in(line))) > (1 if len(line) >= 50 else 2) or bool(
        re.search(r"(?:[a-z]+ ){7}", line)
    )
