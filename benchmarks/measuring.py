"""Times things, and prints each figure beside its target. Reads /proc, so it needs Linux."""

import contextlib
import copy
import http.client
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

# A process's peak memory includes its parent's at the fork, so a small parent does the measuring.
_MEASURE = """import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, used = os.wait4(child.pid, 0)
print(status, used.ru_utime + used.ru_stime, used.ru_maxrss)"""
_ORIGINAL_ENVIRONMENT = dict(os.environ)


@dataclass
class Bench:
    scale: int
    peers: Path | None

    def figure(self, name, value, unit="", *, under=None, over=None):
        target = ""
        if under is not None or over is not None:
            met = value < under if over is None else value >= over
            bound = f"under {under:,}" if over is None else f"at least {over:,}"
            target = f"{bound}: {'met' if met else 'MISSED'}" if self.scale == 1 else ""
        shown = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"  {name:<52}{shown:>10} {unit:<14}{target}", flush=True)

    def peer(self, name, *requirements, python=sys.executable):
        """The peer's bin folder, or None in a run without peers."""
        if self.peers is None:
            return None
        folder = self.peers / name
        if not (folder / "installed").exists():
            subprocess.run([python, "-m", "venv", folder], check=True)
            install = [folder / "bin/pip", "install", "--quiet", *requirements]
            subprocess.run(install, check=True, env=_ORIGINAL_ENVIRONMENT)
            (folder / "installed").touch()
        return folder / "bin"


@contextlib.contextmanager
def throwaway_home():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        kept = {name: os.environ[name] for name in ("LANG", "TMPDIR") if name in os.environ}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {"HOME": folder, "THOUGHTGRAPH_HOME": f"{folder}/data", "PATH": path}
        with mock.patch.dict(os.environ, kept | own, clear=True):
            yield


def median_ms(work, runs, clock=time.process_time):
    times = []
    for _ in range(runs):
        start = clock()
        work()
        times.append(clock() - start)
    return 1000 * statistics.median(times)


def command_cost(*command, given=b""):
    """CPU seconds and peak megabytes of a new process."""
    printed = subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *command], input=given)
    status, seconds, kilobytes = printed.split()
    assert int(status) == 0, command
    return float(seconds), int(kilobytes) / 1024


def command_ms(*command, given=b"", runs=9):
    command_cost(*command, given=given)
    return 1000 * statistics.median(command_cost(*command, given=given)[0] for _ in range(runs))


def ask(*arguments):
    return json.loads(subprocess.check_output(["thoughtgraph", *map(str, arguments), "--json"]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Process:
    def __init__(self, command, **options):
        self.process = subprocess.Popen(command, **{"stderr": subprocess.DEVNULL} | options)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        self.process.wait()

    def cpu(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024

    def cpu_ms_each(self, work, runs):
        before = self.cpu()
        for _ in range(runs):
            work()
        return 1000 * (self.cpu() - before) / runs


class Server(Process):
    def __init__(self, *arguments, command=None, port=None, health="/health", **options):
        self.port = port or free_port()
        ours = ["thoughtgraph", "serve", "--port", str(self.port), *arguments]
        super().__init__(command or ours, stdout=subprocess.DEVNULL, **options)
        self.headers = {}
        while self.process.poll() is None:
            self._connection = http.client.HTTPConnection("127.0.0.1", self.port)
            with contextlib.suppress(OSError):
                self.send("GET", health)
                return
            time.sleep(0.05)
        raise RuntimeError(f"{command or ours} did not start")

    def send(self, method, path, body=None, kind="application/json"):
        self._connection.request(method, path, body, self.headers | {"Content-Type": kind})
        reply = self._connection.getresponse()
        content = reply.read()
        assert reply.status < 300, (path, reply.status, content[:300])
        return content

    def post(self, path, content):
        return json.loads(self.send("POST", path, json.dumps(content)))

    def another_connection(self):
        other = copy.copy(self)
        other._connection = http.client.HTTPConnection("127.0.0.1", self.port)
        return other

    def sign_in(self, *holder):
        self.headers["Authorization"] = f"Bearer {ask('token', 'create', *holder)['token']}"
        self._connection.close()
