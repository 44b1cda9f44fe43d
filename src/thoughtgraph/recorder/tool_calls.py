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

# The kinds of tool, and the names that agents commonly give each, in lower case and without
# underscores. A host's module lists its own tools, and this serves for any other agent.
_COMMON_TOOLS = {
    "shell": "bash shell shellcommand execcommand localshell runshellcommand powershell",
    "read": "read readfile readmanyfiles notebookread viewimage",
    "edit": "write writefile edit editfile multiedit notebookedit replace strreplace delete"
    " deletefile",
    "patch": "applypatch",
    "search": "grep glob",
    "web": "webfetch websearch",
    "subagent": "task agent",
    "skill": "skill",
    "question": "askuserquestion",
    "plan": "exitplanmode",
}
_KINDS = {name: kind for kind, names in _COMMON_TOOLS.items() for name in names.split()}
_PATH_KEYS = (
    "file_path",
    "filePath",
    "absolute_path",
    "notebook_path",
    "target_file",
    "path",
    "paths",
    "filename",
)
_FOLDER_KEYS = ("workdir", "dir_path", "working_directory")
# The arguments that say what a call of each kind is about.
_SUBJECTS = {
    "search": ("pattern", "path"),
    "subagent": ("description", "task_name", "agent_name"),
    "skill": ("skill", "name", "args"),
    "web": ("query", "url"),
}
# Arguments that hold a file's text, in a tool that we do not know by name.
_CONTENT_KEYS = frozenset(
    ["content", "contents", "filetext", "newstring", "oldstring", "newtext", "oldtext", "newstr",
     "oldstr", "edits", "patch", "diff"]
)  # fmt: skip
_EDITOR_PREAMBLES = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)


def tool_kind(tool: str) -> str:
    """The kind of a tool with a common name, also as an MCP server's. "other" for any other."""
    name = tool.lower().replace("_", "")
    if tool.startswith("mcp__") and (own := tool.rpartition("__")[2]).endswith("_file"):
        name = own.replace("_", "")
    return _KINDS.get(name, "other")


def arguments_of(arguments: object) -> dict[str, object]:
    """A call's arguments by name. Hosts send an object, JSON text, or the bare command."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = _json_or(arguments)
    return arguments if isinstance(arguments, dict) else {"command": arguments}


def command_of(given: dict[str, object]) -> str:
    names = ("command", "cmd", "input", "patch", "patchText")
    return _command_text(next(filter(None, map(given.get, names)), None))


def describe(
    tool: str, arguments: object, cwd: str | None, redactor: Redactor, kind: str | None = None
) -> dict[str, object]:
    """The fields of a step that follow from its input. A file's new content is not among them."""
    kind = kind or tool_kind(tool)
    if isinstance(arguments, str) and arguments.startswith("{"):
        arguments = _json_or(arguments)
    given = arguments_of(arguments)
    command = command_of(given)
    if isinstance(folder := next(filter(None, map(given.get, _FOLDER_KEYS)), None), str):
        cwd = absolute(folder, cwd)

    fields: dict[str, object] = {}
    may_patch = kind == "shell" and "apply_patch" in command[:PATH_LIMIT]
    if may_patch and (found := re.match(r"""(?:cd ["']?(.+?)["']? && )?apply_patch\b""", command)):
        kind, cwd = "patch", absolute(found[1], cwd) if found[1] else cwd
    if kind == "patch":
        headers = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
        if patched := re.findall(headers, command):
            fields["cwd"] = cwd and redactor.preview(cwd, PATH_LIMIT)
            fields["wrote"] = _paths(patched, cwd, redactor)
            command = ", ".join(patched[:MOST_FILES])
    elif kind == "shell":
        if cwd:
            fields["cwd"] = redactor.preview(cwd, PATH_LIMIT)
        fields["shell"] = True
    elif kind in ("read", "edit") and (named := named_paths(given)):
        fields["read" if kind == "read" else "wrote"] = _paths(named, cwd, redactor)
        command = ", ".join(named[:MOST_FILES])
    elif kind in _SUBJECTS and (subject := list(filter(None, map(given.get, _SUBJECTS[kind])))):
        command = " ".join(map(str, subject))
    elif "vault_" in tool and re.search(r"(?:^|[\W_])vault_[a-z]+$", tool):
        # These may be a group conversation's records. The vault records what may be shown.
        command = ""
    elif kind in ("plan", "question"):
        command = ""  # Their text is conversation, which `capture.keep` governs.
    elif not command or len(given) > 1:
        if named_paths(given):
            arguments = {
                key: "…" if str(key).lower().replace("_", "") in _CONTENT_KEYS else value
                for key, value in given.items()
            }
        return {"command": _arguments_text(arguments, redactor)}
    fields["command"] = redactor.preview(command, COMMAND_LIMIT)
    return fields


def typed_text(message: str) -> str:
    """What the person typed of a message. Empty if the message is a notice from the host.

    Hosts put tagged blocks, such as the file open in an editor, before and after the words.
    """
    if message.lstrip().startswith(_EDITOR_PREAMBLES):
        message = re.split(r"\n## My request(?: for Codex)?:\n", message, maxsplit=1)[-1]
    if "<" not in message:
        return message.strip()
    start, blocks = 0, {}
    while block := re.compile(r"\s*<([a-z]+[-_][\w-]+|timestamp)[^<>]*>").match(message, start):
        end = message.find(f"</{block[1]}>", block.end())
        if end < 0:
            break
        blocks[block[1]] = message[block.end() : end].strip()
        start = end + len(block[1]) + 3
    if any(tag.endswith("notification") for tag in blocks):
        return ""
    if command := blocks.get("command-name"):
        return f"/{command.lstrip('/')} {blocks.get('command-args', '')}".strip()
    typed = message[start:].strip() or blocks.get("user_query", "")
    while typed.endswith("</system-reminder>") and "<system-reminder>" in typed:
        typed = typed[: typed.rindex("<system-reminder>")].rstrip()
    return typed


def title_of(prompt: str, redactor: Redactor) -> str:
    """The start of what a person typed, on one line."""
    return " ".join(redactor.preview(typed_text(prompt), TITLE_LIMIT).split())


def exit_code_of(output: object) -> int | None:
    """Finds the exit code in a tool's output, wherever the host put it."""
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
    """Joins a path to `cwd` without using the disk, since the call may be from another machine."""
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


def named_paths(arguments: dict[str, object]) -> list[str]:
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
    if len(words) == 2 and words[0] == "apply_patch":
        return "\n".join(words)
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
