"""Which withheld document a shell command would read, and which guarded file it would change."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice, pairwise

from thoughtgraph.capture.shell_syntax import SimpleCommand, simple_commands
from thoughtgraph.enforcement.searches import command_search, without_braces
from thoughtgraph.enforcement.withheld import Document, Withheld, leads_to

# These look at names, sizes or hashes. They neither print a file nor change it.
_NAMES_ONLY = {
    "ls", "tree", "stat", "test", "[", "[[", "file", "du", "wc", "echo", "printf", "basename",
    "dirname", "realpath", "readlink", "which", "cd", "pushd", "find", "fd", "md5sum", "sha1sum",
    "sha256sum", "shasum", "thoughtgraph", "for", "export",
}  # fmt: skip
# These change a file without printing it.
_CHANGES_ONLY = frozenset(["rm", "unlink", "touch", "chmod", "chown", "mkdir", "truncate", "tee"])
_PRINTS_ONLY = frozenset(
    ["cat", "head", "tail", "less", "more", "bat", "nl", "diff", "cmp", "yamllint", "Get-Content"]
)
_GIT_NAMES_ONLY = ("add", "status", "commit", "ls-files", "check-ignore", "branch", "tag", "push")
_SEARCHERS = ("grep", "egrep", "fgrep", "zgrep", "rg", "ag", "ack", "git grep")
_COPIERS = ("cp", "mv", "ln", "rsync", "scp", "tar", "zip", "diff")
_SCRIPTED = re.compile(
    r"python|node|deno|bun|perl|ruby|php|awk|sed|pwsh|powershell|eval|(?:ba|z|da)?sh$"
)
_MOST_MATCHES = 5000


def document_read(command: str, cwd: str, withheld: Withheld) -> Document | None:
    commands = _commands(command, cwd)
    # A program that takes its files from a pipe or a variable reads what the others name.
    relays = any(_takes_names(each) for each in commands)
    for before, each in pairwise([SimpleCommand(), *commands]):
        # Given a pipe and no file, ripgrep searches the pipe and not the folder.
        folders = [] if before.operator == "|" and each.words[:1] == ["rg"] else ["."]
        if document := next(_reads(each, each.cwd or cwd, folders, withheld, relays), None):
            return document
    if relays:
        return next(filter(None, map(withheld.at, _paths_within(command, cwd))), None)
    return None


def file_changed(command: str, cwd: str, guarded: list[str]) -> str | None:
    for each in _commands(command, cwd):
        folder, (program, words) = each.cwd or cwd, _program(each)
        targets = [target for operator, target in each.redirects if ">" in operator]
        if not _leaves_files(program, words):
            targets += words[-1:] if program == "cp" else words
        paths = [path for word in targets for path in _paths(word, folder)]
        if program in ("cp", "mv") and words:
            paths += [
                os.path.join(folder, words[-1], os.path.basename(word)) for word in words[:-1]
            ]
        if _SCRIPTED.match(program) and not _leaves_files(program, words):
            paths += _paths_within(" ".join([*words, each.here_document or ""]), folder)
        for file in guarded:
            if any(leads_to(path, file) for path in paths):
                return file
    return None


def _commands(command: str, cwd: str) -> list[SimpleCommand]:
    known = re.sub(r"\$PWD\b|\$\{PWD\}|\$\(pwd\)", ".", command)
    return simple_commands(known, cwd)


def _reads(
    each: SimpleCommand, cwd: str, by_default: list[str], withheld: Withheld, relays: bool
) -> Iterator[Document]:
    """`by_default` is what a search that names no file looks in."""
    program, words = _program(each)
    if program.startswith("git") and "-C" in each.words[:-1]:
        cwd = os.path.join(cwd, each.words[each.words.index("-C") + 1])
    inputs = [target for operator, target in each.redirects if operator.lstrip("0") in ("<", "<>")]
    if program not in ("wc", "md5sum", "sha256sum"):
        yield from _named(inputs, cwd, withheld)
    if program in _SEARCHERS:
        search, operands, recurses = command_search(program, words)
        paths = [path for word in operands or by_default for path in _paths(word, cwd)]
        found = [*filter(None, map(withheld.at, paths))]
        found += [document for path in paths if recurses for document in withheld.under(path)]
        yield from (d for d in found if (search.prints(d.path) if search else relays))
    elif program in ("find", "fd", "ls", "git ls-files"):
        if relays or {"-exec", "-execdir", "-x", "--exec"}.intersection(words):
            yield from _listed(words, cwd, withheld)
    elif program in _NAMES_ONLY or program.removeprefix("git ") in _GIT_NAMES_ONLY:
        yield from _named(words, cwd, withheld) if relays else ()
    elif program not in _CHANGES_ONLY:
        yield from _named(words, cwd, withheld)
        if program in _COPIERS:
            sources = words[:-1] if program in ("cp", "mv", "ln", "rsync", "scp") else words
            folders = (path for word in sources for path in _paths(word, cwd))
            yield from (document for folder in folders for document in withheld.under(folder))
        if _SCRIPTED.match(program):
            script = " ".join([*words, each.here_document or ""])
            yield from filter(None, map(withheld.at, _paths_within(script, cwd)))


def _listed(words: list[str], cwd: str, withheld: Withheld) -> Iterator[Document]:
    """The documents among the files that `find` or `ls` would list."""
    names = [value for option, value in pairwise(words) if option in ("-name", "-iname")]
    is_plain = not {"!", "-not", "-prune"}.intersection(words)
    places = [
        path
        for word in words
        if word not in names
        for path in _paths(word, cwd)
        if os.path.exists(path)
    ]
    for path in places or [cwd]:
        for document in filter(None, [withheld.at(path), *withheld.under(path)]):
            name = os.path.basename(document.path).lower()
            if not (names and is_plain) or any(fnmatch(name, each.lower()) for each in names):
                yield document


def _program(each: SimpleCommand) -> tuple[str, list[str]]:
    """The program's name, for Git with its subcommand, and the words after that."""
    name, *words = each.words or [""]
    name = os.path.basename(name)
    if name != "git":
        return name, words
    while words[:1] and words[0].startswith("-"):
        del words[: 2 if words[0] in ("-C", "-c") else 1]
    return " ".join(["git", *words[:1]]), words[1:]


def _takes_names(each: SimpleCommand) -> bool:
    program, words = _program(each)
    if program == "xargs":
        return not any(word in _NAMES_ONLY or word in _CHANGES_ONLY for word in words[:4])
    prints = program in _PRINTS_ONLY or program in ("sed", "awk", "cut", "sort", "tac", "base64")
    return prints and not each.literal and any("$" in word or "`" in word for word in words)


def _leaves_files(program: str, words: list[str]) -> bool:
    if program == "sed":
        return not any(re.match(r"-\w*i|--in-place", word) for word in words)
    git = program.removeprefix("git ") in (*_GIT_NAMES_ONLY, "diff", "log", "show", "blame")
    return git or program in _NAMES_ONLY or program in _PRINTS_ONLY or program in _SEARCHERS


def _named(words: list[str], cwd: str, withheld: Withheld) -> Iterator[Document]:
    """A file can also follow `--option=`, `REVISION:` or `@`."""
    forms = (form for word in words for form in {word, re.split(r"[=:@]", word)[-1]})
    return filter(None, (withheld.at(path) for form in forms for path in _paths(form, cwd)))


def _paths(word: str, cwd: str) -> Iterator[str]:
    """What the shell may make of a word."""
    for part in without_braces(word) if word and len(word) < 4096 and "\0" not in word else ():
        folder, pattern = os.path.expanduser(cwd), os.path.expanduser(os.path.expandvars(part))
        yield os.path.join(folder, pattern)
        if glob.has_magic(pattern):
            found = islice(glob.iglob(pattern, root_dir=folder, recursive=True), _MOST_MATCHES)
            yield from (os.path.join(folder, each) for each in found)


def _paths_within(text: str, cwd: str) -> list[str]:
    """Whatever in a script looks like a file's path."""
    words = dict.fromkeys(re.findall(r"[\w~./\\-]*[./][\w./\\-]+", text[:200_000]))
    return [os.path.join(cwd, os.path.expanduser(word)) for word in words]
