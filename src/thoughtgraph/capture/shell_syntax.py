"""Splits a shell command line into its simple commands, without running or expanding anything."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from thoughtgraph.recorder.tool_calls import PATH_LIMIT, absolute


class Redirect(NamedTuple):
    """An operator as it was written, such as `>`, `2>>`, `<` or `<<<`, and the word after it."""

    operator: str
    target: str


@dataclass(slots=True)
class SimpleCommand:
    """One program with its arguments."""

    # Without quotes, and from the program's name on: `FOO=1 sudo make all` gives [make, all].
    words: list[str] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    # The folder that it runs in, or None if that cannot be told.
    cwd: str | None = None
    # What follows it: `|`, `&&`, `||`, `&`, `;` (also for a new line), or nothing.
    operator: str = ""
    # The body of its here-document, with its last line break.
    here_document: str | None = None
    # Whether the shell would leave its words and here-document as they are given here.
    literal: bool = True


def simple_commands(command: str, cwd: str | None = None) -> list[SimpleCommand]:
    """Splits a shell command into its simple commands, in the order in which they run.

    Those in `( )`, `$( )` and `sh -c '…'` are included. A `cd` counts until the end of its
    subshell. Text that is not valid shell raises no error.
    """
    parser = _Parser(command)
    parser.read_list(cwd, depth=0)
    return parser.commands


_DEEPEST = 20
_TOKEN = re.compile(
    r"(?:[^\S\n]++|\\\r?\n|#[^\n]*+)*+(?:"
    r"(?P<redirect>\d?(?:<<[<-]?|<[&>]?|>>|>[&|]?)(?!\()|&>>?)"
    r"|(?P<operator>&&|\|[|&]?|[;&\n])"
    r"|(?P<arithmetic>\(\([^()]*+\)\))|(?P<open>\()|(?P<close>\))"
    r"|(?P<plain>[^\s;&|<>()'\"\\$`*?{~]++(?![^\s;&|<>()]))"
    r"|(?P<end>\Z)|(?P<word>))"
)
_EXPANSION = r"(?P<expansion>\$\(\([^()]*+\)\)|\$\{[^{}\n]*+\}|`[^`]*+`|\$(?=[\w@*#?!$'{-]))"
_UNQUOTED_PART = re.compile(
    rf"{_EXPANSION}|(?P<commands>[$<>]\()|'(?P<quoted>[^']*+)'?|(?P<double>\")|\\\r?\n"
    # A backslash before a letter or a dot is kept, since it is most often in a Windows path.
    r"|\\(?P<escaped>[^\w.])|(?P<special>[\\*?{~`])|(?P<text>[^\s;&|<>()'\"\\$`*?{~]++|\$)"
)
_QUOTED_PART = re.compile(
    rf"{_EXPANSION}|(?P<commands>\$\()|(?P<double>\")|\\\n"
    r"|\\(?P<escaped>[\"\\$`])|(?P<text>[^\"\\$`]++|[\\$`])"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+\+?=")
_KEYWORDS = frozenset(
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"]
)
# Programs that run the rest of their words as a command, and their options that take a value.
_WRAPPERS = {
    **dict.fromkeys(["time", "command", "exec", "nohup"], ()),
    "sudo": ("-u", "-g", "-p"),
    "env": ("-u",),
    "nice": ("-n",),
    "timeout": ("-k", "-s"),
}


class _Parser:
    def __init__(self, text: str) -> None:
        self.commands: list[SimpleCommand] = []
        self._text, self._at = text, 0
        # Here-documents whose bodies start on the next line, and whether they are quoted.
        self._awaited: list[tuple[SimpleCommand, Redirect, bool]] = []

    def read_list(self, cwd: str | None, depth: int, in_brackets: bool = False) -> None:
        """Reads commands up to the end of the text, or to the bracket that closes them."""
        if depth > _DEEPEST:
            self._at = len(self._text)
        first = len(self.commands)
        current, redirect, piped = SimpleCommand(cwd=cwd), "", False
        job_cwd, pushed = cwd, list[str | None]()
        while token := _TOKEN.match(self._text, self._at):
            kind, self._at = token.lastgroup, token.end()
            if kind in ("plain", "word"):
                self._add_word(current, redirect, token[kind], depth)
                redirect = ""
            elif kind == "redirect":
                redirect = token[kind]
            elif kind == "open":
                self.read_list(cwd, depth + 1, in_brackets=True)
            elif kind != "arithmetic":
                written = token["operator"] or ""
                operator = {"\n": ";", "|&": "|"}.get(written, written)
                self._finish(current, depth)
                if len(self.commands) > first and not self.commands[-1].operator:
                    self.commands[-1].operator = operator
                if written == "\n":
                    self._read_here_documents()
                if kind == "end" or (kind == "close" and in_brackets):
                    return
                # Each part of a pipeline, and a background job, has a shell of its own.
                if operator == "&":
                    cwd = job_cwd
                elif operator != "|" and not piped:
                    cwd = _folder_after(current.words, cwd, pushed)
                if operator == ";" and current.words:
                    job_cwd = cwd
                current, redirect, piped = SimpleCommand(cwd=cwd), "", operator == "|"

    def _add_word(self, command: SimpleCommand, redirect: str, plain: str, depth: int) -> None:
        """Adds the word that is `plain`, or else the one with quotes or expansions that is next."""
        if not redirect:
            command.words.append(plain or self._read_word(command, depth))
        elif redirect.endswith(("<<", "<<-")) and not redirect.endswith("<<<"):
            delimiter = plain or self._read_word(SimpleCommand(), depth).lstrip("\\")
            command.redirects.append(Redirect(redirect, delimiter))
            self._awaited.append((command, command.redirects[-1], not plain))
        else:
            command.redirects.append(Redirect(redirect, plain or self._read_word(command, depth)))

    def _read_word(self, command: SimpleCommand, depth: int) -> str:
        parts, pattern = [], _UNQUOTED_PART
        while part := pattern.match(self._text, self._at):
            kind, self._at = part.lastgroup, part.end()
            if kind == "double":
                pattern = _QUOTED_PART if pattern is _UNQUOTED_PART else _UNQUOTED_PART
            elif kind == "commands":
                self.read_list(command.cwd, depth + 1, in_brackets=True)
                parts.append("$(…)")
            elif kind:
                parts.append(part[kind])
            if kind in ("commands", "expansion", "special"):
                command.literal = False
        return "".join(parts)

    def _read_here_documents(self) -> None:
        for command, (operator, delimiter), quoted in self._awaited:
            lines, closed = [], False
            while self._at < len(self._text) and not closed:
                end = self._text.find("\n", self._at) + 1 or len(self._text)
                line, self._at = self._text[self._at : end], end
                line = line.lstrip("\t") if operator.endswith("-") else line
                if not (closed := line.rstrip("\r\n") == delimiter):
                    lines.append(line)
            body = "".join(lines)
            if not closed or (not quoted and _expands(body)):
                command.literal = False
            elif not quoted:
                body = re.sub(r"\\(?:([\\$`])|\n)", r"\1", body)
            command.here_document = body
        self._awaited.clear()

    def _finish(self, command: SimpleCommand, depth: int) -> None:
        words = command.words = _from_program(command.words)
        if words[:1] == ["[["]:
            command.redirects.clear()  # There, `<` and `>` compare.
        if len(words) > 2 and words[1] in ("-c", "-lc") and _is_shell(words[0]):
            script = _Parser(words[2])
            script.read_list(command.cwd, depth + 1)
            for inner in script.commands:
                inner.literal &= command.literal
            self.commands += script.commands
            command.words = []
        if command.words or command.redirects:
            self.commands.append(command)


def _is_shell(program: str) -> bool:
    return program.rpartition("/")[2] in ("sh", "bash", "zsh")


def _expands(body: str) -> bool:
    return bool(re.search(r"`|\$[\w({@*#?!$-]", re.sub(r"\\.", "", body)))


def _from_program(words: list[str]) -> list[str]:
    """The words from the program on, without keywords, assignments and wrappers such as `sudo`."""
    at, wrapper = 0, ""
    while at < len(words):
        word = words[at]
        if word in _WRAPPERS and words[at : at + 2] != ["command", "-v"]:
            wrapper = word
        elif wrapper and (word.startswith("-") or word[:1].isdigit()):
            at += word in _WRAPPERS[wrapper]
        elif word not in _KEYWORDS and not _ASSIGNMENT.match(word):
            break
        at += 1
    return words[at:]


def _folder_after(words: list[str], cwd: str | None, pushed: list[str | None]) -> str | None:
    if not words or words[0] not in ("cd", "pushd", "popd"):
        return cwd
    if words[0] == "popd":
        return pushed.pop() if pushed else None
    if words[0] == "pushd":
        pushed.append(cwd)
    if len(words) == 1 or re.search("[$`*?]|^-", words[-1]):
        return None
    folder = absolute(words[-1], cwd)
    return folder if len(folder) <= PATH_LIMIT else None
