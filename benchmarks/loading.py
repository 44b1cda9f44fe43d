"""Loading documents from 1,000 units, recording included"""

import json
import subprocess
import time

from benchmarks.manifests import FLAGS, TASK, write_manifest
from benchmarks.measuring import ask, command_ms, median_ms
from benchmarks.stdio import McpServer


def run(bench):
    write_manifest(1000 * bench.scale, documents=True)
    with McpServer(["thoughtgraph", "mcp", "--agent", "bench", *FLAGS.split()]) as server:

        def load():
            assert server.call("load_context", task=TASK)["documents"]

        load()
        bench.figure(
            "warm load_context over stdio",
            median_ms(load, 100, time.perf_counter),
            "ms wall",
            under=20,
        )
        bench.figure("the same, in the server", server.cpu_ms_each(load, 100), "ms CPU")
    assert ask("sessions")[0]["traces"] == 201

    event = json.dumps(
        {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": TASK}
    ).encode()
    assert subprocess.check_output("thoughtgraph-context", input=event)
    bench.figure(
        "the context hook", command_ms("thoughtgraph-context", given=event), "ms CPU", under=150
    )
