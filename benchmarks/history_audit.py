"""Audit on a real history: python -m benchmarks.history_audit CLONE TRANSCRIPTS

Times `audit`, `lessons` and `insights` over half of the transcripts and over all. With --sample,
it also writes a random 30 findings of each rule, to be labelled against the transcripts.
"""

import argparse
import contextlib
import json
import os
import random
import subprocess
from collections import defaultdict
from pathlib import Path

from benchmarks.measuring import Bench, ask, command_ms, median_ms, throwaway_home
from thoughtgraph.app.audit import run_audit
from thoughtgraph.app.questions import query_context
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings

SAMPLE = 30
# The public history has no manifest. This one gives `unread-guide` something to check.
MANIFEST = """units:
- id: sessions
  path: docs/architecture/sessions-and-checkpoints.md
  intent: How sessions and checkpoints are stored
  governs: [cmd/entire/cli/checkpoint/]
"""


def time_commands(bench, part):
    steps = sum(session["steps"] for session in ask("sessions", "--limit", 100_000))
    print(f"{part}: {steps:,} steps")
    for command in ("audit", "lessons", "insights"):
        cost = command_ms("thoughtgraph", command, runs=3)
        bench.figure(command, cost, "ms of CPU", under=2000 if command == "audit" else None)
    with Services(load_settings()) as services, query_context(services, cwd=os.getcwd()) as context:
        run_audit(services, context)
        again = median_ms(lambda: run_audit(services, context), 5)
    bench.figure("audit again, in a process that stays up", again, "ms of CPU", under=100)


def sample():
    by_rule = defaultdict(list)
    for section in ask("audit")["sections"]:
        for fact in section["facts"]:
            by_rule[fact["rule"]].append(fact)
    print({rule: len(facts) for rule, facts in by_rule.items()})
    return {
        rule: random.Random(0).sample(facts, min(SAMPLE, len(facts)))
        for rule, facts in by_rule.items()
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history_audit")
    parser.add_argument("clone", type=lambda path: Path(path).absolute())
    parser.add_argument("transcripts", type=lambda path: Path(path).absolute())
    parser.add_argument("--sample", type=argparse.FileType("w"), help="write the findings here")
    options = parser.parse_args()
    bench, files = Bench(1, None), sorted(options.transcripts.iterdir())
    with throwaway_home():
        # A copy, so that the manifest is not written into the given clone.
        subprocess.run(["git", "clone", "--quiet", "--shared", options.clone, "copy"], check=True)
        with contextlib.chdir("copy"):
            for part, some in (("Half", files[::2]), ("All", files[1::2])):
                ask("import", *some)
                time_commands(bench, part)
            if options.sample:
                Path("knowledge.yaml").write_text(MANIFEST)
                json.dump(sample(), options.sample, indent=1)


if __name__ == "__main__":
    main()
