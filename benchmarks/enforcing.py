"""The hook that refuses reads, with 1,000 units of which a third are withheld"""

import json
import os
import subprocess
from pathlib import Path

from benchmarks.measuring import command_ms


def run(bench):
    Path("docs").mkdir()
    units = []
    for number in range(1000 * bench.scale):
        Path(f"docs/{number}.md").write_text(f"# Page {number}\n\n{'Some words. ' * 300}\n")
        rule = {} if number % 3 else {"access": "restricted"}
        units.append({"id": f"u{number}", "path": f"docs/{number}.md", "intent": "A page"} | rule)
    Path("knowledge.yaml").write_text(json.dumps({"units": units}))
    hook = ["thoughtgraph-context", "--enforce", "knowledge.yaml"]

    for label, tool, given, is_refused in (
        ("a read that is allowed", "Read", {"file_path": "docs/1.md"}, False),
        ("a read that is refused", "Read", {"file_path": "docs/3.md"}, True),
        ("a command that is refused", "Bash", {"command": "cd docs && cat 99*.md"}, True),
        ("a search of every document", "Bash", {"command": "grep -rn absent ."}, False),
    ):
        call = {"tool_name": tool, "tool_input": given, "cwd": os.getcwd(), "session_id": "s"}
        event = json.dumps(call | {"hook_event_name": "PreToolUse"}).encode()
        assert bool(subprocess.check_output(hook, input=event)) == is_refused
        bench.figure(label, command_ms(*hook, given=event), "ms CPU", under=60)
