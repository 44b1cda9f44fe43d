"""Stale tables are derived again on opening, and every kind of event has an erasure rule."""

import json
import os
import pty
import subprocess
from contextlib import closing

import pytest

from tests.support.product import ask, hook, refusal, sql, steps, token, tool_event
from thoughtgraph.app.services import projections
from thoughtgraph.conversation.events import Content
from thoughtgraph.core.times import LATEST
from thoughtgraph.ledger import Body, Erase, Event, Ledger, Projection, versions
from thoughtgraph.ledger.erasure import Erased, ErasedSession
from thoughtgraph.text.redact import Redactor

pytestmark = pytest.mark.both_engines
AGE_THE_TIMELINE = "UPDATE projections SET version = 1 WHERE name = 'timeline'"


@pytest.fixture
def head():
    hook(tool_event("s", "c1"))
    token("--agent", "a")
    return ask("verify")["head"]


@pytest.mark.parametrize(
    "ageing", [AGE_THE_TIMELINE, "DELETE FROM projections WHERE name = 'timeline'"]
)
def test_only_a_stale_or_new_projection_is_rebuilt(head, ageing):
    sql("UPDATE entries SET text = 'stale'")
    sql("UPDATE tokens SET created = 7")
    assert steps("s", "command") == ["stale"]
    sql(ageing)
    assert steps("s", "command") == ["echo c1"]
    assert sql("SELECT created FROM tokens") == [(7,)]
    assert dict(sql("SELECT name, version FROM projections")) == versions.VERSIONS


def test_processes_that_open_a_stale_ledger_together_all_see_it_rebuilt(head):
    sql("DELETE FROM entries")
    sql(AGE_THE_TIMELINE)
    command, pipe = ["thoughtgraph", "show", "s", "--json"], subprocess.PIPE
    for process in [subprocess.Popen(command, stdout=pipe, stderr=pipe) for _ in range(3)]:
        out, err = process.communicate()
        assert (len(json.loads(out)["steps"]), err) == (1, b"")
    assert ask("verify", "--head", head)["head"] == head


def test_a_terminal_shows_the_progress_of_a_rebuild(head):
    sql(AGE_THE_TIMELINE)
    ours, theirs = pty.openpty()
    subprocess.run(["thoughtgraph", "sessions"], stderr=theirs, stdout=subprocess.PIPE, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"Upgrading the ledger" in terminal.read(4096)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE projections SET version = 999 WHERE name = 'usage'",
        "INSERT INTO projections VALUES ('of_the_future', 1)",
    ],
)
def test_tables_of_a_newer_release_are_refused(head, change):
    sql(change)
    assert "ledger.newer" in refusal("sessions")


def test_every_version_belongs_to_a_projection():
    assert sorted(each.name for each in projections()) == sorted(versions.VERSIONS)


def test_a_kind_without_an_erasure_rule_cannot_be_registered():
    class Silent(Body):
        KIND = "silent"

    with pytest.raises(TypeError, match="Silent must say in ERASE"):
        Projection("usage", (Silent,), (), lambda db, events: None)


def test_an_erasure_blocks_kinds_that_did_not_exist_when_it_was_recorded(home):
    class Later(Body):
        KIND, ERASE = "later", Erase.AND_BLOCK

    added = Projection("usage", (Later, Content), (), lambda db, events: None)
    place = os.environ.get("THOUGHTGRAPH_DATABASE_URL") or home / "ledger.db"
    with closing(Ledger(place, lambda: (*projections(), added), Redactor())) as ledger:
        for session, before in (("forgotten", LATEST), ("pruned", 50)):
            old = Erased(runs=[], sessions=[ErasedSession(session)], kinds="step", before=before)
            ledger.append([Event(old, 1, "cli", session)])
        for body in (Later(), Content(role="prompt", ref="p", text="words")):
            offered = [
                Event(body, at, "transcript", str(at), session=session)
                for session in ("forgotten", "pruned", "other")
                for at in (49, 50)
            ]
            stored = [(event.session, event.at) for event in ledger.append(offered)]
            assert stored == [("pruned", 50), ("other", 49), ("other", 50)]
