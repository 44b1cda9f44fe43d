"""Importing 200 MB of Claude Code transcripts"""

import json
import time
from pathlib import Path

from benchmarks.measuring import ask, command_cost

# Public sessions average 19 kB and five lines to a call. These are denser, at about 10 kB.
CALLS = 100
OUTPUT = 'def handler(event):\n    return {"status": "ok"}\n' * 80


def session_lines(session):
    for n in range(CALLS):
        call = f"toolu_{session}_{n}"
        tool, given = [
            ("Read", {"file_path": f"/app/src/module_{n}.py"}),
            ("Bash", {"command": f"grep -n handler src/module_{n}.py | head -20"}),
            ("Edit", {"file_path": f"/app/src/module_{n}.py", "new_string": OUTPUT[:400]}),
        ][n % 3]
        blocks = [
            ("assistant", {"type": "thinking", "thinking": "Let me look at it. " * 20}, {}),
            ("assistant", {"type": "text", "text": "I will check the handler."}, {}),
            ("assistant", {"type": "tool_use", "id": call, "name": tool, "input": given}, {}),
            (
                "user",
                {"type": "tool_result", "tool_use_id": call, "content": OUTPUT},
                {"toolUseResult": {"stdout": OUTPUT}},
            ),
        ]
        for part, (kind, block, more) in enumerate(blocks):
            yield json.dumps({
                "parentUuid": None, "isSidechain": False, "cwd": "/app", "sessionId": session,
                "type": kind, "uuid": f"{call}-{part}", "message": {"content": [block]},
                "timestamp": f"2026-07-06T09:{n // 60:02}:{n % 60:02}.{part:03}Z", **more,
            }) + "\n"  # fmt: skip


def run(bench):
    folder, size, sessions = Path(".claude/projects/-app"), 0, 0
    folder.mkdir(parents=True)
    while size < 200e6 * bench.scale:
        sessions += 1
        size += (folder / f"{sessions}.jsonl").write_text("".join(session_lines(f"s{sessions}")))
    started = time.perf_counter()
    seconds, megabytes = command_cost("thoughtgraph", "import")
    wall = time.perf_counter() - started
    assert sum(session["steps"] for session in ask("sessions")) == sessions * CALLS
    bench.figure("import", size / 1e6 / max(seconds, wall), "MB/s", over=30)
    bench.figure("peak memory", megabytes, "MB", under=150)
    bench.figure("importing again", 1000 * command_cost("thoughtgraph", "import")[0], "ms CPU")
