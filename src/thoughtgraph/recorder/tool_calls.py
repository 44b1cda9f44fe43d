"""What to keep of a tool call or a prompt. Every source uses it, so that they agree.

Standard library only, and light to import: the hook runs it on every call.
"""

import json
import os
import re
from itertools import islice

from thoughtgraph.text.redact import Redactor

COMMAND_LIMIT = 2000
ARGUMENTS_LIMIT = 500
TITLE_LIMIT = 200
PATH_LIMIT = 1000
MOST_FILES = 100

# Tool names are compared in lower case, without underscores.
_SHELLS = frozenset(
    ["bash", "shell", "shellcommand", "execcommand", "localshell", "runshellcommand", "powershell"]
)
_READERS = frozenset(["read", "readfile", "readmanyfiles", "notebookread", "viewimage"])
_WRITERS = frozenset(
    ["write", "writefile", "edit", "editfile", "multiedit", "notebookedit", "replace",
     "strreplace", "delete", "deletefile"]
)  # fmt: skip
_PATH_KEYS = ("file_path", "absolute_path", "notebook_path", "target_file", "path", "paths")
# The arguments that say what a call to one of the hosts' own tools is about.
_SUBJECTS = {
    "grep": ("pattern", "path"),
    "glob": ("pattern", "path"),
    "task": ("description",),
    "agent": ("description",),
    "skill": ("skill", "args"),
    "webfetch": ("url",),
    "websearch": ("query", "url"),
}
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def describe(
    tool: str, arguments: object, cwd: str | None, redactor: Redactor
) -> dict[str, object]:
    """The fields of a step that follow from its input. A file's new content is not among them."""
    name = tool.lower().replace("_", "")
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = _json_or(arguments)
    given = arguments if isinstance(arguments, dict) else {"command": arguments}
    command = _command_text(given.get("command") or given.get("cmd") or given.get("input"))
    if isinstance(folder := given.get("workdir") or given.get("dir_path"), str):
        cwd = absolute(folder, cwd)

    fields: dict[str, object] = {}
    if name == "applypatch" or (name in _SHELLS and command.startswith("apply_patch")):
        headers = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
        if patched := re.findall(headers, command or _command_text(given.get("patch"))):
            fields["wrote"] = _paths(patched, cwd, redactor)
            command = ", ".join(patched[:MOST_FILES])
    elif name in _SHELLS:
        if cwd:
            fields["cwd"] = redactor.preview(cwd, PATH_LIMIT)
        fields["shell"] = True
    elif (name in _READERS or name in _WRITERS) and (named := _named_paths(given)):
        fields["read" if name in _READERS else "wrote"] = _paths(named, cwd, redactor)
        command = ", ".join(named[:MOST_FILES])
    elif name in _SUBJECTS and (subject := list(filter(None, map(given.get, _SUBJECTS[name])))):
        command = " ".join(map(str, subject))
    elif "vault_" in tool and re.search(r"(?:^|[\W_])vault_[a-z]+$", tool):
        # These may be a group conversation's records. The vault records what may be shown.
        command = ""
    elif not command or len(given) > 1:
        return {"command": _arguments_text(arguments, redactor)}
    fields["command"] = redactor.preview(command, COMMAND_LIMIT)
    return fields


def title_of(prompt: str, redactor: Redactor) -> str:
    """The start of what a person typed, without the tagged blocks that a host puts before it."""
    start = 0
    while block := re.compile(r"\s*<([a-z]+[-_][\w-]+)[^<>]*>").match(prompt, start):
        end = prompt.find(f"</{block[1]}>", block.end())
        if end < 0:
            break
        start = end + len(block[1]) + 3
    return " ".join(redactor.preview(prompt[start:].lstrip(), TITLE_LIMIT).split())


def exit_code_of(output: object) -> int | None:
    """From the places where hosts put it. The output itself is never kept."""
    if isinstance(output, list) and output and isinstance(output[0], dict):
        output = output[0].get("text")
    if isinstance(output, str) and output.startswith("{"):
        output = _json_or(output)
    if isinstance(output, dict):
        for holder in (output, output.get("metadata")):
            if isinstance(holder, dict):
                code = holder.get("exit_code", holder.get("exitCode"))
                if type(code) is int and abs(code) < 2**32:
                    return code
        output = output.get("output", output.get("content"))
    if not isinstance(output, str) or "xit" not in output[:200]:
        return None
    header = (
        r"(?:(?:Chunk ID|Wall time): .*\n)*(?:Exit code:?|Process exited with code) (-?\d{1,10})"
    )
    found = re.match(header, output)
    return int(found[1]) if found else None


def absolute(path: str, cwd: str | None) -> str:
    """By the text alone: the call may have been made on another machine."""
    if not cwd or path.startswith(("/", "\\", "~")) or path[1:3] in (":\\", ":/"):
        return path
    if cwd[1:3] == ":\\":
        import ntpath

        return ntpath.normpath(ntpath.join(cwd, path))
    return os.path.normpath(f"{cwd.rstrip('/')}/{path}").replace(os.sep, "/")


def resolve_document_path(
    manifest: str | None, path: str | None, cwd: str | None = None
) -> str | None:
    """The whole path of a document that a manifest names."""
    if not path or not manifest or manifest.startswith("vault:") or "://" in manifest:
        return None
    manifest = absolute(manifest, cwd)
    is_file = manifest.lower().endswith((".yaml", ".yml", ".json"))
    return absolute(path, re.sub(r"[/\\]?[^/\\]*$", "", manifest) if is_file else manifest)


def _paths(found: list[str], cwd: str | None, redactor: Redactor) -> list[str]:
    return [redactor.preview(absolute(path, cwd), PATH_LIMIT) for path in found[:MOST_FILES]]


def _named_paths(arguments: dict[str, object]) -> list[str]:
    for key in _PATH_KEYS:
        if found := arguments.get(key):
            listed = found if isinstance(found, list) else [found]
            return [path for path in listed if isinstance(path, str)]
    return []


def _command_text(command: object) -> str:
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    if len(words) == 3 and words[1] in ("-lc", "-c", "-Command"):
        return words[2]
    import shlex

    return shlex.join(words)


def _arguments_text(arguments: object, redactor: Redactor) -> str:
    if arguments is None or arguments == {}:
        return ""
    text = _ENCODER.encode(_shortened(arguments, redactor, depth=0))
    return redactor.preview(text, ARGUMENTS_LIMIT)


def _shortened(value: object, redactor: Redactor, depth: int) -> object:
    """Long values are cut, so that one of them cannot crowd out the other arguments."""
    if isinstance(value, str):
        plain = len(value) <= TITLE_LIMIT and value.isprintable() and '"' not in value
        # What JSON would escape is redacted now, while it still reads as it was written.
        return value if plain else redactor.preview(value, TITLE_LIMIT)
    if value is None or isinstance(value, (int, float)):
        return value
    if isinstance(value, dict) and depth < 4:
        pairs = islice(value.items(), 12)
        return {str(key): _shortened(item, redactor, depth + 1) for key, item in pairs}
    if isinstance(value, (list, tuple)) and depth < 4:
        return [_shortened(item, redactor, depth + 1) for item in value[:8]]
    return "…" if depth >= 4 else f"<{type(value).__name__}>"


def _json_or(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
