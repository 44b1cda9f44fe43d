"""CSTP calls at 10,000 decisions, as the server's CPU for each"""

import itertools
import random
import threading
import time
from pathlib import Path

from benchmarks.measuring import Server, median_ms
from benchmarks.words import zipf_words

RULES = """\
- {id: a, condition_stakes: high, condition_confidence: "< 0.6", action: block}
- {id: b, condition_category: security, requires_peer_review: true, action: block}
- {id: c, scope: api, condition_category: tooling, requires_coverage: ">= 0.8"}
- {id: d, condition: "action.context.day == 'friday' && action.stakes in ['high', 'critical']"}
- {id: e, condition: "action.phase == 'record' && !action.has_reasoning"}
- {id: f, condition: {services_gt: 5}}
- {id: g, condition: {phase: record, has_deliberation: false}, action: block}
"""


def run(bench):
    words, types = (
        zipf_words(random.Random(7)),
        itertools.cycle(["analysis", "pattern", "empirical"]),
    )
    Path("data/guardrails").mkdir(parents=True)
    Path("data/guardrails/rules.yaml").write_text(RULES)

    def call(server, method, **params):
        return server.post(
            "/cstp", {"jsonrpc": "2.0", "method": f"cstp.{method}", "params": params}
        )["result"]

    def record(server):
        reasons = [{"type": next(types), "text": words(12)} for _ in range(2)]
        call(
            server,
            "recordDecision",
            decision=words(12),
            context=words(30),
            reasons=reasons,
            tags=words(2).split(),
        )

    with Server() as server:
        empty = server.cpu()
        server.sign_in("--agent", "bench")
        for _ in range(10_000 * bench.scale):
            record(server)
    with Server() as server:
        bench.figure(
            "start-up, against that with an empty store", server.cpu() / empty, "times", under=1.3
        )
        server.sign_in("--agent", "bench")
        record(server)
        bench.figure(
            "recordDecision", server.cpu_ms_each(lambda: record(server), 500), "ms CPU", under=3
        )
        for name, target, runs, work in (
            (
                "queryDecisions, keyword",
                6,
                500,
                lambda: call(
                    server, "queryDecisions", query=words(3), limit=5, retrievalMode="keyword"
                ),
            ),
            (
                "checkGuardrails",
                2,
                1000,
                lambda: call(server, "checkGuardrails", action={"description": words(8)}),
            ),
            ("getReasonStats", 200, 20, lambda: call(server, "getReasonStats")),
        ):
            bench.figure(name, server.cpu_ms_each(work, runs), "ms CPU", under=target)

        other = server.another_connection()
        busy = threading.Thread(target=lambda: [call(other, "getReasonStats") for _ in range(40)])
        busy.start()
        waited = median_ms(lambda: server.send("GET", "/health"), 100, time.perf_counter)
        busy.join()
        bench.figure("/health while getReasonStats runs", waited, "ms wall")
