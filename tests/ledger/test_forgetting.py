"""Erasing some events leaves the tables that a rebuild would give, and no byte of their text."""

import os
import random
from contextlib import closing

import pytest

from tests.support.load import AT
from tests.support.product import files_holding
from tests.timeline.test_timeline import stories
from thoughtgraph.app.services import projections
from thoughtgraph.capture.events import Step
from thoughtgraph.conversation import search_index
from thoughtgraph.decisions.records import Amended, Decided, Decision, Linked
from thoughtgraph.ledger import Erase, Event, Ledger, Transaction
from thoughtgraph.ledger.erasure import Erased, ErasedSession, runs_of
from thoughtgraph.ledger.verify import verify
from thoughtgraph.text.redact import Redactor

ROUNDS = 40


@pytest.fixture
def ledger(home):
    place = os.environ.get("THOUGHTGRAPH_DATABASE_URL") or home / "ledger.db"
    with closing(Ledger(place, projections, Redactor())) as opened:
        yield opened


def erase(transaction, events):
    runs = runs_of(event.seq for event in events)
    transaction.erase(Erased(runs=runs, sessions=[], kinds="", before=0))


def with_decisions(events, pick):
    """Adds decisions that take the story's inputs, and changes and links among the decisions."""
    world, at = events[0].at // 10**8, events[0].at
    names = [f"{world}-{number}" for number in range(3)]
    sessions = sorted({event.session for event in events if event.session})
    inputs = [event.body.ref for event in events if event.body.KIND == "input"]
    bodies = []
    for name in names:
        found = [{"id": pick.choice(names), "distance": 0.5, "summary": "s"}]
        made = Decision(id=name, decision=name, recorded_by="a", created=at, related_to=found)
        bodies += [
            Decided(decision=made, taken=pick.sample(inputs, min(len(inputs), 2))),
            Amended(decision=pick.choice(names), change="thought", fields={"text": name}),
            Linked(source=pick.choice(names), target=pick.choice(names), type="relates_to"),
        ]
    for number, body in enumerate(bodies):
        event = Event(body, at, "mcp", f"d{number}", "a", pick.choice(sessions))
        events.insert(pick.randrange(len(events)), event)
    return events


@pytest.mark.both_engines
@pytest.mark.parametrize("senders", [[None], [None, "alice", "bob"]])
def test_the_tables_after_any_erasure_are_those_of_a_rebuild(ledger, senders, monkeypatch):
    def work(transaction):
        for seed, events in enumerate(stories(senders, range(ROUNDS))):
            pick = random.Random(seed)
            # Short stories keep their sessions apart, and long ones tie them all together.
            events = with_decisions(events[: pick.choice([6, 10, 30])], pick)
            stored = transaction.append(events[:12]) + transaction.append(events[12:])
            session = pick.choice(stored).session
            erase(transaction, [event for event in stored if event.session == session])
            erase(transaction, pick.sample(stored, 2))

    with monkeypatch.context() as patched:
        patched.setattr(Transaction, "rebuild", lambda *_: pytest.fail("a table was rebuilt"))
        ledger.write(work)
    assert verify(ledger).problems == []


def test_every_projection_that_can_lose_events_forgets_them_without_a_rebuild():
    for projection in projections():
        if any(body.ERASE is not Erase.NEVER for body in projection.bodies):
            assert projection.forget, projection.name


def test_no_copy_of_a_row_stays_in_the_pages_that_it_has_moved_from(ledger, home):
    """SQLite's `secure_delete` alone leaves such copies."""
    pick = random.Random(1)

    def step(number):
        session = f"s{number % 2}"
        path = f"/{pick.random()}-only-in-{session}-{'x' * pick.randrange(200)}"
        body = Step(tool="Read", command=path, read=[path])
        return Event(body, AT + number, "hook", str(number), None, session, f"c{number}")

    stored = ledger.append([step(number) for number in range(3000)])
    ledger.write(lambda transaction: erase(transaction, stored[::2]))
    assert ledger.compact() is None
    ledger.append([step(3001)])
    assert files_holding(home, "only-in-s0") == []
    with ledger.read() as db:
        assert db.value("PRAGMA integrity_check") == "ok"
    assert verify(ledger).problems == []


def test_a_text_index_can_be_purged_thousands_of_times(ledger):
    def work(transaction):
        for number in range(2100):
            transaction.db.index_text("decision_text", {number % 2: ([f"w{number}"], [], [])})
            transaction.db.purge_text("decision_text")
        return transaction.db.count_matching("decision_text", ["w2099", "w5"], "any", 9)

    assert ledger.write(work) == 1


def test_a_split_text_index_ranks_as_one_and_loses_the_words_of_a_deleted_row(ledger, home):
    texts = {row: ((), (), ["other", "words"]) for row in range(1, 200)}
    texts |= {row: ((), (), ["rare", "words"]) for row in (5, 20_000, 40_000)}
    texts[20_001] = (), (), ["zanzibar", "words"]

    def delete(transaction):
        assert transaction.db.unindex_text("history_text", {20_001: texts[20_001]})
        transaction.db.purge_text("history_text", [20_001])

    ledger.write(lambda transaction: transaction.db.index_text("history_text", texts))
    with ledger.read() as db:
        sql, values = db.matching("history_text", ["rare"], "all")
        scores = dict(db.rows(sql, *values))
    assert scores == pytest.approx(dict.fromkeys((5, 20_000, 40_000), scores[5]))
    ledger.write(delete)
    assert ledger.compact() is None
    assert files_holding(home, "anzibar") == []


def commands(*texts):
    return [
        Event(Step(tool="Bash", command=text), AT, "hook", text, None, text[:2], text[:5])
        for text in texts
    ]


def test_erased_words_leave_the_search_index_though_words_are_now_cut_in_another_way(
    ledger, home, monkeypatch
):
    with monkeypatch.context() as patched:
        patched.setattr(search_index, "index_words", lambda text: [text.split()[1] + "old"])
        stored = ledger.append(commands("s1 zanzibar"))
    ledger.append(commands("s2 madagascar"))
    ledger.write(lambda transaction: erase(transaction, stored))
    assert ledger.compact() is None
    assert files_holding(home, "anzibar") == []
    assert verify(ledger).problems == []


def test_the_search_index_survives_thousands_of_erasures(ledger):
    def work(transaction):
        db, rebuilds = transaction.db, 0
        for row in range(1, 2100):
            kept = {5000: ((), (), ["kept"])}
            texts = {row: ((), (), [f"w{row}"])}
            db.index_text("history_text", texts | kept if row == 1 else texts)
            if not db.unindex_text("history_text", texts):
                rebuilds += 1
                db.clear("history_text")
                db.index_text("history_text", kept)
            db.purge_text("history_text", [row])
        assert rebuilds < 20
        return db.count_matching("history_text", ["kept", "w2099", "w5"], "any", 9)

    assert ledger.write(work) == 1


def test_an_event_is_known_by_its_former_key_and_blocked_by_its_former_session(ledger):
    def step(key, **more):
        return Event(Step(tool="Bash"), AT, "transcript", key, session="parent", **more)

    child = Erased(runs=[], sessions=[ErasedSession("child")], kinds="step", before=AT + 1)
    ledger.append([step("old"), Event(child, AT, "cli", "erasure")])
    assert ledger.append([step("new", former_key="old"), step("1", thread="child")]) == []
    assert len(ledger.append([step("2", former_key="unseen", thread="sibling")])) == 1
