"""Builds small transcripts in Claude Code's format."""

import json
import zlib

from tests.support.product import write

# The result of a step that the person refused. Their own words follow it.
REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was"
    " a file edit, the new_string was NOT written to the file). To tell you how to proceed, the"
    " user said:\n"
)


def record(session, kind, content, second, **more):
    return {
        "type": kind,
        "sessionId": session,
        "uuid": f"{kind}-{second}-{zlib.crc32(json.dumps(content).encode())}",
        "cwd": "/app",
        "timestamp": f"2026-07-06T09:{second // 60:02}:{second % 60:02}.000Z",
        "message": {"role": kind, "content": content},
        **more,
    }


def prompt(session, text, second=0):
    return record(session, "user", text, second)


def call(session, call_id, second, tool="Bash", given=None, **more):
    given = given or {"command": f"echo {call_id}"}
    block = {"type": "tool_use", "id": call_id, "name": tool, "input": given}
    return record(session, "assistant", [block], second, **more)


def result(session, call_id, second, output="done", failed=False, **more):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
    return record(session, "user", [block], second, **more)


def lines(*records):
    return "".join(json.dumps(each) + "\n" for each in records)


def transcript(path, *records):
    return write(path, lines(*records))
