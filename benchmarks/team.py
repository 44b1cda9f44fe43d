"""Two servers on one PostgreSQL: 200,000 steps in batches of 500, counted once committed"""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.measuring import Server, ask
from tests.support.postgres import HOW_TO_GET, Cluster, programs

BATCH, BATCHES, SENDERS_EACH = 500, 400, 2


def batch(number):
    """A session of its own, with call ids as scattered as a host's."""
    events = []
    for step in range(BATCH):
        call_id = f"toolu_{os.urandom(12).hex()}"
        body = {"tool": "Bash", "command": f"pytest tests/test_{step}.py -q", "status": "ok"}
        events.append({
            "kind": "step", "at": 1_783_000_000_000_000 + 1000 * (number * BATCH + step),
            "source": "hook", "key": call_id, "session": f"session-{number}", "call_id": call_id,
            "body": body | {"duration_ms": 12.5, "cwd": "/app"},
        })  # fmt: skip
    return json.dumps(events).encode()


def send_all(servers, bodies):
    """The seconds that it took."""
    senders = [server.another_connection() for server in servers for _ in range(SENDERS_EACH)]

    def send(number):
        for body in bodies[number :: len(senders)]:
            senders[number].send("POST", "/v1/events", body)

    began = time.perf_counter()
    with ThreadPoolExecutor(len(senders)) as pool:
        list(pool.map(send, range(len(senders))))
    return time.perf_counter() - began


def run(bench):
    if programs() is None:
        print(f"  skipped: {HOW_TO_GET}")
        return
    bodies = [batch(number) for number in range(BATCHES * bench.scale)]
    quarter = len(bodies) // 4
    with closing(Cluster(durable=True)) as cluster:
        os.environ["THOUGHTGRAPH_DATABASE_URL"] = cluster.new_database()
        with Server() as first, Server() as second:
            servers, seconds, megabytes = (first, second), [], []
            for server in servers:
                server.sign_in("--agent", "bot")
            for start in range(0, len(bodies), quarter):
                seconds.append(send_all(servers, bodies[start : start + quarter]))
                megabytes.append(max(server.megabytes() for server in servers))
        began, checked = time.perf_counter(), ask("verify")
        verifying = time.perf_counter() - began
    events = BATCH * len(bodies)
    assert (checked["ok"], checked["events"]) == (True, events + len(servers))
    bench.figure("committed, by the clock", events / sum(seconds), "events/s", over=5000)
    bench.figure("in the last quarter", events / 4 / seconds[-1], "events/s")
    bench.figure("the larger server after a quarter", megabytes[0], "MB")
    bench.figure("the larger server at the end", megabytes[-1], "MB")
    bench.figure("verify, with the derived tables", events / verifying, "events/s")
