"""Guesses the files that a shell command reads and writes, from its text alone.

It names a file only where the command plainly does. Variables, patterns and scripts are passed
over, so the result is always `inferred`.
"""

import re
from typing import NamedTuple

from thoughtgraph.capture.shell_syntax import SimpleCommand, simple_commands
from thoughtgraph.recorder.tool_calls import MOST_FILES, absolute


class WrittenText(NamedTuple):
    """Text that a command puts in a file, after the file's old content if `appends`."""

    path: str
    text: str
    appends: bool


class _Program(NamedTuple):
    # Options that take the next word as their value.
    valued: str = ""
    # Whether its first operand is a pattern or a script, unless -e or -f gave one.
    scripted: bool = False
    # Whether it writes its operands. Otherwise it reads them.
    writes: bool = False
    # Options whose value is a file that it writes.
    output: str = ""


_GREP = _Program("-e -f -m -A -B -C -d --include --exclude --exclude-dir --max-count", True)
_PROGRAMS = {
    **dict.fromkeys(["cat", "tac", "less", "more", "wc", "cmp", "strings"], _Program()),
    **dict.fromkeys(["head", "tail"], _Program("-n -c --lines --bytes")),
    **dict.fromkeys(["grep", "egrep", "fgrep"], _GREP),
    **dict.fromkeys(["tee", "rm"], _Program(writes=True)),
    **dict.fromkeys(["cp", "mv"], _Program()),
    "touch": _Program("-d -t -r", writes=True),
    "truncate": _Program("-s -r", writes=True),
    "rg": _Program("-e -f -m -A -B -C -g -t -T -r --glob --type --max-count", True),
    "sed": _Program("-e -f --expression", True),
    "perl": _Program("-e -E", True),
    "awk": _Program("-F -f -v", True),
    "jq": _Program("-f --indent", True),
    "nl": _Program("-b -w -s -n -v"),
    "bat": _Program("-l -r"),
    "cut": _Program("-d -f -c -b"),
    "sort": _Program("-k -t -S -T", output="-o --output"),
    "uniq": _Program("-f -s -w"),
    "xxd": _Program("-l -s -c -g"),
    "diff": _Program("-U -C"),
    "curl": _Program(output="-o --output"),
    "wget": _Program(output="-O --output-document"),
    "Get-Content": _Program("-TotalCount -Tail -Encoding"),
}
_SEARCHERS = ("grep", "egrep", "fgrep", "rg")
_CLUE = re.compile(rf"[<>]|\b(?:{'|'.join(_PROGRAMS)})\s")
_NOT_A_FILE = re.compile(r"[$*?`{…]|^/dev/|^-$|^\.\.?$|/$|^$")
_STANDARD_OUTPUT = (">", "1>", ">|", "&>", ">>", "1>>", "&>>")


def files_of(command: str, cwd: str | None) -> tuple[list[str], list[str]]:
    """The files read, and the files written."""
    if not _CLUE.search(command):
        return [], []
    read: dict[str, None] = {}
    wrote: dict[str, None] = {}
    for simple in simple_commands(command, cwd):
        redirected = [
            (target, ">" in operator)
            for operator, target in simple.redirects
            if "<<" not in operator and not operator.endswith("&")
        ]
        for path, written in _operands(simple.words) + redirected:
            if not _NOT_A_FILE.search(path):
                (wrote if written else read)[absolute(path, simple.cwd)] = None
    return list(read)[:MOST_FILES], list(wrote)[:MOST_FILES]


def written_texts(command: str, cwd: str | None) -> list[WrittenText]:
    """What `cat`, `tee`, `echo` and `printf` write to files, where the command spells it out."""
    if ">" not in command and "tee" not in command:
        return []
    found = []
    piped = None
    for simple in simple_commands(command, cwd):
        text = _printed(simple, piped)
        # Of several redirects, only the last one gets the text.
        targets = [
            (target, operator.endswith(">>"))
            for operator, target in simple.redirects
            if operator in _STANDARD_OUTPUT
        ][-1:]
        piped = text if simple.operator == "|" and not targets else None
        if text is None:
            continue
        if _name(simple.words) == "tee":
            appends = "-a" in simple.words or "--append" in simple.words
            targets += [(path, appends) for path, _ in _operands(simple.words)]
        found += [
            WrittenText(absolute(path, simple.cwd), text, appends)
            for path, appends in targets
            if not _NOT_A_FILE.search(path)
        ]
    return found


def _printed(command: SimpleCommand, piped: str | None) -> str | None:
    """The command's standard output, if it is certain. `piped` is its standard input."""
    name, arguments = _name(command.words), command.words[1:]
    if not command.literal:
        return None
    if name == "tee" or (name == "cat" and arguments in ([], ["-"])):
        for operator, target in command.redirects:
            if operator in ("<", "<<<"):
                return target + "\n" if operator == "<<<" else None
        return piped if command.here_document is None else command.here_document
    if name == "echo":
        flags = arguments.pop(0) if arguments[:1] in (["-n"], ["-e"], ["-ne"], ["-en"]) else ""
        text = " ".join(arguments) + ("" if "n" in flags else "\n")
        # Without -e, shells differ in what they make of a backslash.
        return _unescaped(text) if "e" in flags else None if "\\" in text else text
    if name == "printf" and arguments and not arguments[0].startswith("-"):
        return _formatted(arguments[0], arguments[1:])
    return None


def _formatted(template: str, values: list[str]) -> str | None:
    """What `printf` prints, for a template with no other fields than `%s`."""
    text = _unescaped(template)
    if text is None or "%" in re.sub("%[%s]", "", text):
        return None
    fields = re.findall("%[%s]", text).count("%s")
    if not fields or not values:
        return text % (("",) * fields)
    if len(text) * len(values) > 10_000_000:
        return None
    values = values + [""] * (-len(values) % fields)
    return "".join(text % tuple(values[at : at + fields]) for at in range(0, len(values), fields))


def _unescaped(text: str) -> str | None:
    """Decodes the escapes for a new line, a tab and a backslash. None if there is any other."""
    parts = [part.replace("\\n", "\n").replace("\\t", "\t") for part in text.split("\\\\")]
    return None if any("\\" in part for part in parts) else "\\".join(parts)


def _name(words: list[str]) -> str:
    return words[0].rpartition("/")[2] if words else ""


def _operands(words: list[str]) -> list[tuple[str, bool]]:
    """Each file that the program is given, and whether it is written."""
    name = _name(words)
    program = _PROGRAMS.get(name)
    if program is None:
        return []
    options, operands, outputs = _arguments(name, program, words[1:])
    if program.scripted and not {"-e", "-f", "--expression"}.intersection(options):
        del operands[:1]
    if name in _SEARCHERS:
        # Search programs are given folders as often as files.
        operands = [path for path in operands if "." in path.rpartition("/")[2]]
    if name in ("cp", "mv"):
        return [(path, name == "mv" or at == len(operands)) for at, path in enumerate(operands, 1)]
    if name in ("uniq", "xxd"):
        return [(path, at == 1) for at, path in enumerate(operands[:2])]
    in_place = name in ("sed", "perl") and any(
        re.match(r"-[nErpl0-9]*i|--in-place", option) for option in options
    )
    if name in ("curl", "wget") or (name == "perl" and not in_place):
        operands = []
    return [(path, program.writes or in_place) for path in operands] + [
        (path, True) for path in outputs
    ]


def _arguments(
    name: str, program: _Program, words: list[str]
) -> tuple[list[str], list[str], list[str]]:
    """The options, the operands, and the files that options name as output."""
    options: list[str] = []
    operands: list[str] = []
    outputs: list[str] = []
    valued, output = program.valued.split(), program.output.split()
    rest = iter(words)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.startswith(("-", "+")) and word != "-":
            options.append(word)
            option, _, value = word.partition("=")
            # In a run of short options such as `-uo`, the last one may take a value.
            if option in output or (word[1:].isalpha() and f"-{word[-1]}" in output):
                outputs.append(value or next(rest, ""))
            elif word in valued:
                next(rest, None)
            elif word in ("--arg", "--argjson"):
                next(rest, None), next(rest, None)
        elif word or name != "sed":  # BSD sed is run as: sed -i '' SCRIPT FILE
            operands.append(word)
    return options, operands, outputs
