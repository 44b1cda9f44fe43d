"""Loading documents from 1,000 units, recording included"""

import json
import random
import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks.manifests import FLAGS, TASK, write_manifest
from benchmarks.measuring import ask, command_cost, command_ms, median_ms
from benchmarks.stdio import McpServer
from benchmarks.words import zipf_words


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
    by_section(bench)


def by_section(bench):
    """Documents of 4 kB in five sections, with the manifest that `init` drafts."""
    chance = random.Random(1)
    words = zipf_words(chance)
    Path("text").mkdir()
    for number in range(1000 * bench.scale):
        sections = (f"## {words(3)}\n\n{words(110)}.\n\n" for _ in range(5))
        Path(f"text/{number}.md").write_text(f"# {words(3)}\n\n{''.join(sections)}")
    bench.figure("init, with its index", command_cost("thoughtgraph", "init", "text")[0], "s CPU")

    def task():
        return " ".join(Path(f"text/{chance.randrange(1000)}.md").read_text().split()[20:28])

    with McpServer(["thoughtgraph", "mcp", "--agent", "bench", "--manifest", "text"]) as server:

        def load():
            assert server.call("load_context", task=task())["documents"]

        load()
        bench.figure("a warm load by section", server.cpu_ms_each(load, 100), "ms CPU", under=20)

    def hook_ms(number):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": number, "prompt": task()}
        command = ["thoughtgraph-context", "--manifest", "text"]
        return 1000 * command_cost(*command, given=json.dumps(event).encode())[0]

    bench.figure("the hook by section", median(map(hook_ms, "abcdefghi")), "ms CPU", under=150)
