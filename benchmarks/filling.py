"""Fills the data folder with a long record, through the product's own services."""

import random
import sys
from pathlib import Path

from benchmarks.manifests import WORDS, write_manifest
from benchmarks.measuring import command_cost
from benchmarks.vault import write_notes
from benchmarks.words import zipf_words
from thoughtgraph.access import Caller
from thoughtgraph.app.services import Services
from thoughtgraph.capture.events import Prompt, Step
from thoughtgraph.context.policy import LoadWishes
from thoughtgraph.core.settings import Limits, load_settings
from thoughtgraph.core.times import DAY, SECOND, now
from thoughtgraph.decisions.cstp import methods
from thoughtgraph.ledger import Event
from thoughtgraph.vault.read import search

SESSIONS, STEPS, LONG_SESSION = 5000, 184, 10_000


def steps(chance, session, count, start):
    yield Event(Prompt(title=f"Work on {session}", cwd="/app"), start, "hook", "p", "bot", session)
    for number in range(count):
        path, call = (
            f"/app/src/module_{chance.randrange(2000)}.py",
            f"toolu_{chance.randbytes(10).hex()}",
        )
        body = [
            Step(tool="Read", command=path, read=[path], status="ok"),
            Step(tool="Bash", command=f"pytest -q tests/test_{number}.py", status="ok"),
            Step(tool="Edit", command=path, wrote=[path], status="ok"),
            Step(tool="Grep", command="handler src/", status="ok" if number % 40 else "failed"),
        ][number % 4]
        yield Event(body, start + (number + 1) * SECOND, "hook", call, "bot", session, call)


def fill(scale):
    """5,000 sessions over 90 days, each with two traces and a decision, and 50,000 records."""
    chance, count, at = random.Random(3), SESSIONS * scale, [now()]
    words, first = zipf_words(chance), now() - 90 * DAY
    command_cost("thoughtgraph", "vault", "import", write_notes("notes", 50_000), "--agent", "bot")
    with Services(load_settings(), lambda: at[0]) as services:
        services.running = True
        services.flags = Limits(manifests=(str(write_manifest(1000, documents=True)),), vault=False)
        services.ledger.append(list(steps(chance, "long", LONG_SESSION, first)))
        for number in range(count):
            name, start = f"session-{number}", first + number * (89 * DAY // count)
            services.ledger.append(list(steps(chance, name, STEPS, start)))
            caller = Caller("bot", "client", name, "named")
            for part in (1, 2):
                at[0] = start + 30 * part * SECOND
                services.loader(caller).load(LoadWishes(task=" ".join(chance.sample(WORDS, 3))))
            if number % 10 == 0:
                query = search.Query(query=words(2), limit=5)
                services.vaults.visit(caller, lambda visit, q=query: search.search(visit, q))
            log, confidence = services.decisions(caller), round(chance.uniform(0.4, 1), 2)
            made = methods.call(
                log, "recordDecision", {"decision": words(10), "confidence": confidence}
            )
            if number % 2:
                outcome = "success" if chance.random() < confidence else "failure"
                methods.call(log, "reviewDecision", {"id": made["id"], "outcome": outcome})
    Path("filled").touch()


if __name__ == "__main__":
    fill(int(sys.argv[1]))
