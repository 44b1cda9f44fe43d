"""Whether a search would print a line of a document."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from typing import NamedTuple

_LONGEST_DOCUMENT = 8 * 1024 * 1024
# The options of grep and ripgrep that take a value.
_SHORT_VALUED = "efmABCdgtTj"
_LONG_VALUED = (
    "regexp", "file", "include", "exclude", "exclude-dir", "glob", "iglob", "type", "type-not",
    "max-count", "context", "after-context", "before-context", "max-depth", "sort",
)  # fmt: skip
_NAMES_ONLY = (
    "l", "L", "c", "q", "files", "files-with-matches", "files-without-match", "count", "quiet",
    "name-only",
)  # fmt: skip
_PRINTS_ANYTHING = ("v", "f", "invert-match", "file", "passthru", "passthrough", "pre")
_MARKDOWN_TYPES = ("md", "markdown", "all")


class Search(NamedTuple):
    """A search of files' content. With no pattern, it may print anything."""

    patterns: list[str]
    ignores_case: bool = False
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    # The kinds of file that it is limited to, as ripgrep names them.
    types: Sequence[str] = ()

    def prints(self, path: str) -> bool:
        """Whether the search would print part of the file. In doubt, the answer is yes."""
        ending = os.path.splitext(path)[1][1:].lower()
        is_markdown = ending in ("md", "mdx", "markdown")
        if is_markdown and self.types and not set(self.types).intersection(_MARKDOWN_TYPES):
            return False
        if self.include and not any(_fits(path, glob) for glob in self.include):
            return False
        if any(_is_excluded(path, glob) for glob in self.exclude):
            return False
        try:
            with open(path, "rb") as file:
                text = (
                    file.read(_LONGEST_DOCUMENT + 1).decode(errors="replace").replace("\r\n", "\n")
                )
        except OSError:
            return False
        return (
            not self.patterns
            or len(text) > _LONGEST_DOCUMENT
            or "\0" in text
            or any(_may_match(pattern, text, self.ignores_case) for pattern in self.patterns)
        )


def tool_search(given: dict[str, object], *, names_by_default: bool) -> Search | None:
    """The search that a host's tool makes. None if it lists only files."""
    mode = given.get("output_mode", "files" if names_by_default else "content")
    if mode != "content" or given.get("names_only"):
        return None
    pattern = str(given.get("pattern") or given.get("query") or "")
    written = " ".join(str(given.get(key) or "") for key in ("glob", "include", "include_pattern"))
    globs = list(filter(None, re.split(r"\s+|,(?![^{]*\})", written)))
    return Search(
        [re.escape(pattern) if given.get("fixed_strings") else pattern],
        ignores_case=not names_by_default or bool(given.get("-i")),
        include=[glob for glob in globs if not glob.startswith("!")],
        exclude=[glob[1:] for glob in globs if glob.startswith("!")],
        types=[str(given["type"])] if given.get("type") else [],
    )


def command_search(program: str, words: list[str]) -> tuple[Search | None, list[str], bool]:
    """Reads a command such as grep: its search, its paths, and whether it recurses."""
    options, operands = _options(words)
    names = {name for name, _ in options}

    def values(*wanted: str) -> list[str]:
        return [value for name, value in options if name in wanted]

    patterns = values("e", "regexp")
    if not patterns and not names & {"f", "file", "files"}:
        patterns, operands = operands[:1], operands[1:]
    is_grep = program.endswith("grep")
    recurses = (
        not is_grep
        or program == "git grep"
        or bool(names & {"r", "R", "recursive", "d", "dereference-recursive"})
    )
    if names.intersection(_NAMES_ONLY):
        return None, operands, recurses
    patterns = [line for pattern in patterns for line in pattern.split("\n")]
    if program == "fgrep" or names & {"F", "fixed-strings"}:
        patterns = list(map(re.escape, patterns))
    elif (
        is_grep and program != "egrep" and not names & {"E", "P", "extended-regexp", "perl-regexp"}
    ):
        patterns = list(map(_from_basic, patterns))
    globs = values("include", "g", "glob", "iglob")
    search = Search(
        [] if names.intersection(_PRINTS_ANYTHING) else patterns,
        ignores_case=program == "ag" or bool(names & {"i", "S", "ignore-case", "smart-case"}),
        include=[glob for glob in globs if not glob.startswith("!")],
        exclude=values("exclude", "exclude-dir") + [each[1:] for each in globs if each[:1] == "!"],
        types=values("t", "type"),
    )
    return search, operands, recurses


def without_braces(pattern: str) -> list[str]:
    """`*.{md,txt}` as `*.md` and `*.txt`."""
    found = [pattern]
    while len(found) < 200 and (group := re.search(r"\{([^{}]*,[^{}]*)\}", found[0])):
        found = [each.replace(group[0], part, 1) for each in found for part in group[1].split(",")]
    return found


def _options(words: list[str]) -> tuple[list[tuple[str, str]], list[str]]:
    options: list[tuple[str, str]] = []
    operands: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            options.append((name, next(rest, "") if name in _LONG_VALUED and not equals else value))
        elif word.startswith("-") and len(word) > 1:
            for at, letter in enumerate(word[1:], start=2):
                if letter in _SHORT_VALUED:
                    options.append((letter, word[at:] or next(rest, "")))
                    break
                options.append((letter, ""))
        else:
            operands.append(word)
    return options, operands


def _from_basic(pattern: str) -> str:
    """Converts from grep's basic syntax, where `|(){}+?` are special only after a backslash."""
    return re.sub(
        r"\\.|[|(){}+?]",
        lambda m: (
            m[0][1] if m[0][1:] and m[0][1] in "|(){}+?" else m[0] if m[0][1:] else f"\\{m[0]}"
        ),
        pattern,
    )


def _may_match(pattern: str, text: str, ignores_case: bool) -> bool:
    # Python reads these differently, or can take very long over a repeated group.
    if re.search(r"\[\[:|\\[<>pPhxzKQ]|\)[*+{]|\$[A-Za-z{(]", pattern) or pattern.count(".*") > 3:
        return True
    try:
        return bool(re.search(pattern, text, re.M | (re.I if ignores_case else 0)))
    except (re.error, RecursionError, OverflowError):
        return True


def _fits(path: str, glob: str) -> bool:
    """Generous: only the last part of the pattern is compared."""
    name = os.path.basename(path).lower()
    return any(
        fnmatch(name, each.lower().rstrip("/").rpartition("/")[2]) for each in without_braces(glob)
    )


def _is_excluded(path: str, glob: str) -> bool:
    """Strict: the pattern must name the file, or the folder that it is directly in."""
    bare = glob.removeprefix("**/").removeprefix("./").removesuffix("/**").rstrip("/")
    parts = path.replace("\\", "/").split("/")
    depth = bare.count("/") + 1
    return any(fnmatch("/".join(tail), bare) for tail in (parts[-depth:], parts[-depth - 1 : -1]))
