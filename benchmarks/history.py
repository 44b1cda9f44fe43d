"""Importing and searching a real history, beside agentsview: python -m benchmarks.history FOLDER

FOLDER holds Claude Code transcripts, one file for each session. Both programs import it into a
throwaway home. With `--peers`, agentsview is installed there, and runs in a network namespace
that has only loopback, which needs `unshare` and `ip`.
"""

import argparse
import os
import re
import statistics
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.measuring import Bench, ask, command_ms, median_ms, throwaway_home
from thoughtgraph.app.questions import query_context
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings
from thoughtgraph.explain.search import search

AGENTSVIEW = "agentsview==0.46.1"
OFFLINE = (
    "unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh",
    "env", "AGENTSVIEW_TELEMETRY_ENABLED=0", "AGENTSVIEW_DISABLE_UPDATE_CHECK=1",
    "AGENTSVIEW_NO_DAEMON=1",
)  # fmt: skip
QUERIES = (
    "checkpoint", "test", "shadow branch", '"session state"', "rewind fails", "golangci-lint",
    "worktree hook", "ENTIRE_TEST_TTY", "race condition", "commit message trailer",
)  # fmt: skip
# The ids of sessions, records, calls, replies and sub-agents.
IDS = re.compile(rb'(-[0-9a-f]{4}-[0-9a-f]{12}|"toolu_\w+|"msg_\w+|"agentId":"\w+)(?=")')


class Cost(NamedTuple):
    cpu: float
    clock: float
    memory: float
    disk: float


def cost_of(command, data_folder):
    """CPU and memory are those of the command and its children together."""
    started, peaks = time.perf_counter(), {}
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        with suppress(OSError, TypeError):  # A process may end while it is looked at.
            peaks |= peak_kilobytes(child.pid)
        time.sleep(0.05)
    _, child.returncode, used = ended
    assert child.returncode == 0, command
    clock = time.perf_counter() - started
    disk = sum(file.stat().st_size for file in Path(data_folder).rglob("*") if file.is_file())
    return Cost(used.ru_utime + used.ru_stime, clock, sum(peaks.values()) / 1024, disk / 1e6)


def peak_kilobytes(pid):
    peaks = {pid: int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])}
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            peaks |= peak_kilobytes(int(child))
    return peaks


def lay_out(transcripts, copies):
    """Each further copy has ids of its own, so that it counts as other sessions."""
    folder = Path(".claude/projects/-history")
    folder.mkdir(parents=True)
    for file in transcripts:
        content = file.read_bytes()
        (folder / file.name).write_bytes(content)
        for copy in range(1, copies):
            (folder / f"{copy}-{file.name}").write_bytes(IDS.sub(rb"\1x%d" % copy, content))
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e6


def search_times():
    services = Services(load_settings())

    def find(query):
        with query_context(services) as context:
            return search(context, query)

    assert all(map(find, QUERIES[:2]))
    return [median_ms(partial(find, query), 5) for query in QUERIES]


def run(bench, transcripts):
    agentsview = bench.peer("agentsview", AGENTSVIEW)
    bench.figure("transcripts", lay_out(transcripts, bench.scale), "MB")
    ours = cost_of(["thoughtgraph", "import"], "data")
    theirs = agentsview and cost_of([*OFFLINE, agentsview / "agentsview", "sync"], ".agentsview")
    bench.figure("sessions", len(ask("sessions")))
    for name, cost in ("import", ours), ("agentsview", theirs):
        if cost:
            bench.figure(f"{name}, CPU", cost.cpu, "s")
            bench.figure(f"{name}, by the clock", cost.clock, "s")
            limit = 150 if cost is ours else None
            bench.figure(f"{name}, peak memory", cost.memory, "MB", under=limit)
            bench.figure(f"{name}, disk", cost.disk, "MB")
    if theirs:
        bench.figure("CPU, against agentsview's", ours.cpu / theirs.cpu, "times", under=0.75)
        bench.figure("time by the clock, the same", ours.clock / theirs.clock, "times", under=0.75)
        bench.figure("disk, the same", ours.disk / theirs.disk, "times", under=0.5)
    bench.figure(
        "import with nothing new", command_ms("thoughtgraph", "import"), "ms CPU", under=300
    )
    times = search_times()
    bench.figure("a search, median of the queries", statistics.median(times), "ms CPU", under=20)
    bench.figure("the slowest query", max(times), "ms CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=int, default=1, help="imports this many copies")
    parser.add_argument("--peers", type=Path, help="install agentsview here, and run it beside us")
    options = parser.parse_args()
    files = sorted(options.folder.absolute().glob("*.jsonl"))
    bench = Bench(options.scale, options.peers and options.peers.absolute())
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    with throwaway_home():
        run(bench, files)
