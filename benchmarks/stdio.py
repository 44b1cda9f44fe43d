"""A bare MCP client, so that the time measured is the server's."""

import json
import subprocess

from benchmarks.measuring import Process


class McpServer(Process):
    def __init__(self, command, **options):
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)
        self._number = 0
        client = {"name": "bench", "version": "1"}
        self._request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        self._write(method="notifications/initialized")

    def call(self, tool, **arguments):
        result = self._request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result.get("structuredContent") or result

    def _request(self, method, **params):
        self._number += 1
        self._write(id=self._number, method=method, params=params)
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self._number:
            pass
        return reply["result"]

    def _write(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
