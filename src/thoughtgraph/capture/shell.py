"""Guesses the files that a shell command reads and writes, from its text alone.

It names a file only where the command plainly does. Variables, patterns and scripts are passed
over, so the result is always `inferred`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thoughtgraph.recorder.tool_calls import MOST_FILES, absolute


class _Program(NamedTuple):
    # Options that take the next word as their value.
    valued: str = ""
    # Whether its first operand is a pattern or a script, unless -e or -f gave one.
    scripted: bool = False
    writes: bool = False


_GREP = _Program("-e -f -m -A -B -C -d --include --exclude --exclude-dir --max-count", True)
_PROGRAMS = {
    **dict.fromkeys(["cat", "tac", "less", "more", "wc", "cmp", "strings", "xxd"], _Program()),
    **dict.fromkeys(["head", "tail"], _Program("-n -c --lines --bytes")),
    **dict.fromkeys(["grep", "egrep", "fgrep"], _GREP),
    **dict.fromkeys(["tee", "touch", "rm"], _Program(writes=True)),
    **dict.fromkeys(["cp", "mv"], _Program()),
    "rg": _Program("-e -f -m -A -B -C -g -t -T -r --glob --type --max-count", True),
    "sed": _Program("-e -f --expression", True),
    "awk": _Program("-F -f -v", True),
    "jq": _Program("-f --indent", True),
    "nl": _Program("-b -w -s -n -v"),
    "bat": _Program("-l -r"),
    "cut": _Program("-d -f -c -b"),
    "sort": _Program("-k -t -o"),
    "diff": _Program("-U -C"),
    "Get-Content": _Program("-TotalCount -Tail -Encoding"),
}
_SEARCHERS = ("grep", "egrep", "fgrep", "rg")
_PREFIXES = frozenset(["sudo", "env", "time", "command", "then", "do", "else", "if", "!", "{"])
_CLUE = re.compile(rf"[<>]|\b(?:{'|'.join(_PROGRAMS)})\s")
_TOKEN = re.compile(
    r"""(?P<break>&&|\|\|?|[;\n()]|&(?!>))|(?P<redirect>\d?<<?<?|(?:\d|&)?>>?[&|]?)|\#[^\n]*"""
    r"""|(?P<word>(?:[^\s;&|<>()'"\\]++|'[^']*+'|"(?:[^"\\]++|\\.)*+"|\\.)++)""",
    re.DOTALL,
)
_HERE_DOCUMENT = re.compile(r"""(<<-?\s*\\?(['"]?)(\w+)\2[^\n]*\n).*?(?:^\s*\3$|\Z)""", re.S | re.M)
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([^\w.])""", re.DOTALL)
_NOT_A_FILE = re.compile(r"[$*?`{…]|^/dev/|^-$|^\.\.?$|/$|^$")


def files_of(command: str, cwd: str | None) -> tuple[list[str], list[str]]:
    """The files read, and the files written."""
    if not _CLUE.search(command):
        return [], []
    read: dict[str, None] = {}
    wrote: dict[str, None] = {}
    for words, redirects in _simple_commands(command):
        if words[:1] == ["cd"]:
            known = len(words) > 1 and not re.search("[$`]|^-", words[-1])
            cwd = absolute(words[-1], cwd) if known else None
            continue
        for path, written in [*_operands(words), *redirects]:
            if not _NOT_A_FILE.search(path):
                (wrote if written else read)[absolute(path, cwd)] = None
    return list(read)[:MOST_FILES], list(wrote)[:MOST_FILES]


def _simple_commands(command: str) -> Iterator[tuple[list[str], list[tuple[str, bool]]]]:
    command = command.replace("\\\n", " ")
    if "<<" in command:
        command = _HERE_DOCUMENT.sub(r"\1", command)
    words: list[str] = []
    redirects: list[tuple[str, bool]] = []
    redirect = ""
    for separator, operator, word in _TOKEN.findall(command + "\n"):
        if separator:
            if words[:1] != ["[["]:
                yield words, redirects
            words, redirects, redirect = [], [], ""
        elif operator:
            redirect = operator
        elif word:
            if "'" in word or '"' in word or "\\" in word:
                word = _QUOTED.sub(r"\1\2\3", word)
            if not redirect:
                if words or not (word in _PREFIXES or "=" in word):
                    words.append(word)
            elif "<<" not in redirect and not redirect.endswith("&"):
                redirects.append((word, ">" in redirect))
            redirect = ""


def _operands(words: list[str]) -> list[tuple[str, bool]]:
    """Each file that the program is given, and whether it is written."""
    name = words[0].rpartition("/")[2] if words else ""
    program = _PROGRAMS.get(name)
    if program is None:
        return []
    options: list[str] = []
    operands: list[str] = []
    rest = iter(words[1:])
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith(("-", "+")):
            options.append(word)
            if word in program.valued.split():
                next(rest, None)
            elif word in ("--arg", "--argjson"):
                next(rest, None), next(rest, None)
        elif word or name != "sed":  # BSD sed is run as: sed -i '' SCRIPT FILE
            operands.append(word)
    if program.scripted and not {"-e", "-f", "--expression"}.intersection(options):
        del operands[:1]
    if name in _SEARCHERS:
        # They are given folders as often as files.
        operands = [path for path in operands if "." in path.rpartition("/")[2]]
    if name in ("cp", "mv"):
        return [(path, name == "mv" or at == len(operands)) for at, path in enumerate(operands, 1)]
    in_place = name == "sed" and any(re.match(r"-[nEr]*i|--in-place", flag) for flag in options)
    return [(path, program.writes or in_place) for path in operands]
