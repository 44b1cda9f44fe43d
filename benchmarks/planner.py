"""Planning over 10,000 units, with an outcome for every unit"""

import sqlite3
from hashlib import sha256
from pathlib import Path
from statistics import median

from benchmarks.manifests import ASK, FLAGS, TASK, write_manifest
from benchmarks.measuring import ask, command_cost, command_ms, median_ms
from thoughtgraph.gates import plan, scan
from thoughtgraph.manifest import parse_manifest

# Of the file, and of kcp-harness's event for it, in the run that measured KCP.
WORKLOAD_SHA256 = "aa5c96d952d771dc43357b60ca16c01a553bfea112c6cec1ebd36b06b0326381"
KCP_EVENT_BYTES = 6_152_492


def run(bench):
    source = write_manifest(10_000 * bench.scale).read_bytes()
    assert bench.scale > 1 or sha256(source).hexdigest() == WORKLOAD_SHA256
    manifest = parse_manifest(source)
    assert plan(manifest, ASK) == scan(manifest, ASK)
    warm, plain = (median_ms(lambda f=f: f(manifest, ASK), 15) for f in (plan, scan))
    bench.figure("warm plan", warm, "ms CPU", under=5)
    bench.figure("plain scan through the same gates", plain, "ms CPU")
    command = ["thoughtgraph", "plan", TASK, *FLAGS.split()]
    bench.figure(
        "repeated plan command, as JSON", command_ms(*command, "--json"), "ms CPU", under=300
    )

    def after_an_edit(number):
        edited = source.replace(b"  - id: u00500\n", b"  - id: u00500\n    # %d\n" % number)
        Path("knowledge.yaml").write_bytes(edited)
        return 1000 * command_cost(*command, "--kcp", "plan")[0]

    bench.figure("KCP's plan, first after an edit", median(map(after_an_edit, range(5))), "ms CPU")
    Path("knowledge.yaml").write_bytes(source)

    ask(*command[1:], "--session", "bench")
    with sqlite3.connect("data/ledger.db") as db:
        (stored,) = db.execute("SELECT length(body) + 200 FROM events").fetchone()
        (facts,) = db.execute("SELECT length(facts) + length(text) + 100 FROM entries").fetchone()
        (blobs,) = db.execute("SELECT sum(length(content)) FROM blobs").fetchone()
    share = 100 / KCP_EVENT_BYTES / bench.scale
    bench.figure("a stored trace, against KCP's event", (stored + facts) * share, "%", under=2)
    bench.figure("the manifest, stored once, against the same", blobs * share, "%")
