"""One call of the recording hook, with a result of 1 kB"""

import json
import os
import statistics
import sys

from benchmarks.measuring import ask, command_cost

EVENT = {
    "hook_event_name": "PostToolUse", "session_id": "bench", "cwd": "/app", "tool_name": "Bash",
    "tool_input": {"command": "git status --short"}, "tool_response": {"stdout": "x" * 1000},
}  # fmt: skip
RUNS = 30


def run(bench):
    commands = {"ours": ["thoughtgraph-hook"], "empty": [sys.executable, "-c", "pass"]}
    if peer := bench.peer("agent-strace", "agent-strace==0.103.0"):
        os.environ |= {"AGENT_STRACE_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
        command_cost(
            peer / "agent-strace", "hook", "session-start", given=json.dumps(EVENT).encode()
        )
        commands["peer"] = [peer / "agent-strace", "hook", "post-tool"]
    costs = {name: [] for name in commands}
    for number in range(RUNS):
        event = json.dumps(EVENT | {"tool_use_id": f"call-{number}"}).encode()
        for name, command in commands.items():
            costs[name].append(1000 * command_cost(*command, given=event)[0])
    assert ask("sessions")[0]["steps"] == RUNS
    cost = {name: statistics.median(times) for name, times in costs.items()}
    bench.figure("thoughtgraph-hook", cost["ours"], "ms CPU")
    bench.figure("against python -c pass", cost["ours"] / cost["empty"], "times", under=3)
    if peer:
        bench.figure("agent-strace against ours", cost["peer"] / cost["ours"], "times", over=8)
