"""Starting the MCP server: the whole process, from launch until it has answered and ended"""

import json
import subprocess

from benchmarks.measuring import command_ms

CLIENT = {"name": "bench", "version": "1"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}
INITIALIZE = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}
LIST = {"jsonrpc": "2.0", "id": 2, "method": "tools/list"}


def run(bench):
    for label, options, requests in (
        ("initialize", [], [INITIALIZE]),
        ("initialize and tools/list, with the core tools", ["--tools", "core"], [INITIALIZE, LIST]),
        ("initialize and tools/list, with the default tools", [], [INITIALIZE, LIST]),
    ):
        command = ["thoughtgraph", "mcp", *options]
        given = "".join(json.dumps(each) + "\n" for each in requests).encode()
        replies = subprocess.check_output(command, input=given).splitlines()
        assert ["result" in json.loads(line) for line in replies] == [True] * len(requests)
        bench.figure(label, command_ms(*command, given=given), "ms CPU", under=300)
