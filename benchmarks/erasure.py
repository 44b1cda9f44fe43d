"""Forgetting a session of 500 events, with 1,000,000 stored, a tenth of them replies of 60 words"""

import random
import statistics
import threading
import time

from benchmarks.filling import steps
from benchmarks.measuring import command_cost, command_ms
from benchmarks.words import zipf_words
from thoughtgraph.app.services import Services
from thoughtgraph.capture.events import Probe
from thoughtgraph.conversation.events import Content
from thoughtgraph.core.settings import load_settings
from thoughtgraph.core.times import DAY, now
from thoughtgraph.ledger import Event


def fill(ledger, sessions):
    chance, first = random.Random(3), now() - 90 * DAY
    words = zipf_words(chance)
    for number in range(sessions):
        name, start = f"session-{number}", first + number * (89 * DAY // sessions)
        replies = (Content(role="reply", ref="p", text=words(60)) for _ in range(50))
        said = [
            Event(body, start, "transcript", str(n), "bot", name) for n, body in enumerate(replies)
        ]
        ledger.append([*steps(chance, name, 449, start), *said])


def forget_beside_a_writer(ledger, session):
    """The command's CPU seconds, and the longest that another process's write took meanwhile."""
    cost, waits = [], []
    command = ["thoughtgraph", "forget", session]
    thread = threading.Thread(target=lambda: cost.extend(command_cost(*command)))
    thread.start()
    while thread.is_alive():
        began = time.perf_counter()
        ledger.append([Event(Probe(), now(), "cli", str(began))])
        waits.append(time.perf_counter() - began)
        time.sleep(0.02)
    return cost[0], max(waits)


def measure(bench, ledger, numbers):
    costs, waits = zip(
        *(forget_beside_a_writer(ledger, f"session-{n}") for n in numbers), strict=True
    )
    start_up = command_ms("thoughtgraph", "forget", "session-0", "--dry-run", runs=3) / 1000
    bench.figure("forget", statistics.median(costs), "s CPU", under=0.5)
    bench.figure("forget --dry-run, which is mostly start-up", start_up, "s CPU")
    bench.figure("a writer's longest wait", statistics.median(waits), "s wall", under=0.5)


def run(bench):
    with Services(load_settings()) as services:
        fill(services.ledger, 2000 * bench.scale)
        measure(bench, services.ledger, range(100, 2000, 400))
