"""Events that collide in every way we can think of, in random orders and batches."""

import random
from contextlib import closing

import pytest

from tests.support.load import AT
from thoughtgraph.app.services import projections
from thoughtgraph.app.session_ownership import claim
from thoughtgraph.capture.events import Compaction, Prompt, SessionInfo, Step
from thoughtgraph.capture.kcp.harness import ReceivedTrace
from thoughtgraph.capture.otlp.spans import Retrieval, Span
from thoughtgraph.core.times import DAY, SECOND
from thoughtgraph.decisions.records import Input
from thoughtgraph.ledger import Event, Ledger
from thoughtgraph.ledger.verify import verify
from thoughtgraph.text.redact import Redactor

ROUNDS = 40


def some_event(pick, world, number):
    """Each world has its names and its day, so one ledger holds many that never meet."""

    def name(*choices):
        return (chosen := pick(choices)) and f"{world:04x}{chosen}"

    host, call, text = pick(["hook", "transcript"]), name("c1", "c2", "c3"), pick(["", "ls", "pwd"])
    session, project = name("s1", "s2", "s3"), name("/app")
    step = Step(tool=pick(["Bash", "kcp_trace"]), command=text, cwd=project)
    step.status, step.amends = pick(["ok", "failed", "unknown"]), pick([False] * 5 + [True])
    span = Span(id=name("a" * 28, "b" * 28) + pick("1234") * 16, parent=pick("1234") * 16)
    span.resource_session, span.model = name(None, None, "s1"), pick([None, "model"])
    span.step, span.retrieval = pick([(step, None), (step, None), (None, Retrieval()), (None,) * 2])
    trace = ReceivedTrace(cwd=project, task=text, gates=[], checks=[], units=[])
    body, source, session, call = pick([
        (step, host, session, call),
        (step, host, session, call),
        (step, *pick([("client", session, call), ("kcp", session, None), ("hook", session, None)])),
        (span, "otlp", None, call),
        (span, "otlp", pick([None, session]), call),
        (Prompt(title=text, ref=name("p1", "p2")), "transcript", session, None),
        (pick([Prompt(title=text), Compaction(), SessionInfo()]), "hook", session, None),
        (Input(ref=name(f"i{number}"), type="query", method="m", text=text), "mcp", session, call),
        (trace, "harness", name("h"), None),
    ])  # fmt: skip
    at = AT + world * DAY + pick(range(9)) * SECOND
    event = Event(body, at, source, str(number), None, session, call)
    event.hashed_key = span.key if body is span else None
    return event


def stories(senders, rounds):
    for world in rounds:
        pick = random.Random(world).choice
        events = [some_event(pick, world, number) for number in range(30)]
        for event in events:
            if sender := pick(senders):
                claim([event], sender)
        yield events


@pytest.fixture
def ledger(home):
    with closing(Ledger(home / "ledger.db", projections, Redactor())) as opened:
        yield opened


@pytest.mark.parametrize("senders", [[None], [None, "alice", "bob"]])
@pytest.mark.parametrize("size", [1, 7])
def test_the_tables_are_the_same_however_events_were_batched(ledger, senders, size):
    def append(transaction):
        for events in stories(senders, range(ROUNDS)):
            for start in range(0, len(events), size):
                transaction.append(events[start : start + size])

    ledger.write(append)
    assert verify(ledger).problems == []


def test_nothing_that_one_token_sends_changes_the_sessions_of_another(ledger):
    def of_alice(db):
        own = "SELECT id FROM sessions WHERE owner = 'alice' ORDER BY id DESC LIMIT 12"
        return (
            db.rows(f"SELECT * FROM sessions WHERE id IN ({own}) ORDER BY id"),
            db.rows(f"SELECT * FROM entries WHERE session IN ({own}) ORDER BY id"),
        )

    def append(transaction):
        for events in stories(["alice", "bob"], range(ROUNDS)):
            for event in events:
                before = of_alice(transaction.db)
                transaction.append([event])
                assert event.agent == "alice" or of_alice(transaction.db) == before
        return transaction.db.rows(
            "SELECT DISTINCT s.owner, v.agent FROM entries e JOIN sessions s ON s.id = e.session"
            " JOIN events v ON v.seq = e.id ORDER BY 1"
        )

    assert ledger.write(append) == [("alice", "alice"), ("bob", "bob")]
