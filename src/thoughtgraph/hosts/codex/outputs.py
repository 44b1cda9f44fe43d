"""What Codex's tool outputs and completed items say: how a call ended, and what a patch changed."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from thoughtgraph.hosts.base import fields, json_fields, text, text_of
from thoughtgraph.hosts.transcript import Status
from thoughtgraph.recorder.tool_calls import exit_code_of

# The lines that Codex puts before what a command printed. An intercepted patch has them twice.
_HEADER = re.compile(
    r"(?:Command: (?s:.*?)\n(?=Chunk ID))?"
    r"(?:(?:(?:Chunk ID|Wall time|Exit code|Process|Original token|Total output)\b.*\n)+"
    r"Output:\n?){1,2}"
)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.M)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.M)
_REJECTION = re.compile(
    r"(?:Wall time: .*\n)?aborted(?: by user|$)"
    r"|(?:exec command |patch |exec_command failed(?s:.*)Rejected\(\W*[\w ]*)rejected by user"
    r"|user (?:rejected|cancelled) MCP tool call"
)
# Codex keeps no mark of failure for a call that it could not start. These are its messages.
_FAILURE = re.compile(
    r"apply_patch verification failed|(?:exec_command|write_stdin|collab \w+) failed|unsupported"
    r" (?:custom tool )?call|failed to parse function arguments|failed in sandbox|execution error"
    r"|unable to locate image|patch rejected|(?:Command|Tool call) blocked by|tool call error"
    r"|approval policy is|request_user_input (?:is unavailable|was cancelled)"
)


class Outcome(NamedTuple):
    """How a call ended. `process` names a command that is still running."""

    status: Status
    output: str = ""
    exit_code: int | None = None
    process: str | None = None


def outcome_of(output: object) -> Outcome:
    """Reads a call's outcome from its output, as the model was given it."""
    whole = text_of(output.get("content") if isinstance(output, dict) else output)
    if header := _HEADER.match(whole):
        code = int(found[1]) if (found := _EXIT_CODE.search(header[0])) else None
        if running := _RUNNING.search(header[0]):
            return Outcome("unknown", whole[header.end() :], process=running[1])
        return Outcome("failed" if code else "ok", whole[header.end() :], code)
    if _REJECTION.match(whole):
        return Outcome("rejected")
    if (code := exit_code_of(output)) is not None:
        printed = json_fields(whole).get("output", whole)
        return Outcome("failed" if code else "ok", text_of(printed), code)
    failed = _FAILURE.match(whole) or fields(output).get("success") is False
    return Outcome("failed" if failed else "ok", whole)


def outcome_of_item(item: dict[str, Any]) -> Outcome:
    """Reads a call's outcome from a completed item, or from an older release's `*_end` event."""
    result = fields(item.get("result"))
    result = fields(result.get("Ok")) or result
    error = result.get("Err") or fields(item.get("error")).get("message")
    streams = (item.get("stdout"), item.get("stderr"), result.get("content"), error)
    output = text(item.get("aggregated_output")) or "\n".join(filter(None, map(text_of, streams)))
    if _REJECTION.match(output) or (item.get("status") == "declined" and not output):
        return Outcome("rejected")
    code = exit_code_of({"exit_code": item.get("exit_code")})
    failed = item.get("status") in ("failed", "declined") or item.get("success") is False
    return Outcome(
        "failed" if code or error or failed or result.get("isError") else "ok", output, code
    )


def file_diffs(item: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The path that each patched file has afterwards, and its unified diff."""
    for path, change in fields(item.get("changes")).items():
        change = fields(change)
        diff = text(change.get("unified_diff")) or ""
        if content := text(change.get("content")):
            sign = "-" if change.get("type") == "delete" else "+"
            diff = "@@ -1 +1 @@\n" + sign + content.removesuffix("\n").replace("\n", f"\n{sign}")
        yield text(change.get("move_path")) or path, diff


def patch_headers(item: dict[str, Any], cwd: str | None) -> str:
    """A patch that names the item's files, as the model would have named them."""
    paths = (
        path.removeprefix(f"{cwd}/")
        for old, change in fields(item.get("changes")).items()
        for path in (old, text(fields(change).get("move_path")))
        if path
    )
    return "".join(f"*** Update File: {path}\n" for path in paths)


def folder_of(item: dict[str, Any]) -> str | None:
    """Where a command ran. Later releases write it as a `file:` address."""
    folder = text(item.get("cwd"))
    if folder and folder.startswith("file://"):
        folder = unquote(folder.removeprefix("file://"))
        return folder[1:].replace("/", "\\") if folder[2:3] == ":" else folder
    return folder
