import base64
import hashlib
import os
import time
import uuid
from datetime import UTC, datetime

import pytest

from tests.support.agents import over_http, over_stdio
from tests.support.product import ask, configure, hook, outcomes, run, token, tool_event, write
from tests.support.vaults import Vault
from thoughtgraph.app.services import Services
from thoughtgraph.core.settings import load_settings
from thoughtgraph.core.times import DAY, now
from thoughtgraph.errors import ForbiddenError, InputError
from thoughtgraph.vault.admin.maintenance import run_if_due, schedule_state


@pytest.fixture
def vault(home):
    return Vault()


def test_an_mcp_client_remembers_finds_corrects_and_withdraws():
    for call in "abcde":
        hook(tool_event("mine", call, "PreToolUse"))
    with over_stdio() as agent:
        said = {
            "attribution": "Alex",
            "excerpt": "We ship on Fridays.",
            "items": [{"text": "Releases go out on Friday"}],
        }
        (saved,) = agent.call("vault_remember", "a", **said)["items"]
        assert agent.call("vault_remember", **said)["items"][0]["status"] == "duplicate"
        (hit,) = agent.call("vault_find", "b", query="release")["hits"]
        evidence = [
            {key: hit["evidence"][0][key] for key in ("path", "sha256")} | {"quote": "We ship"}
        ]
        replacement = {
            "kind": "claim",
            "title": "Monday",
            "body": "Ships on Monday",
            "claim_kind": "fact",
            "assertion_origin": "source",
            "attribution": "Alex",
            "evidence": evidence,
        }
        fences = {"expectedOntologyFingerprint": agent.call("vault_status")["ontologyFingerprint"]}
        target = {
            "id": hit["id"],
            "expectedRevision": 1,
            "expectedHash": hit["hash"],
            "reason": "wrong day",
        }
        new = agent.call(
            "vault_lifecycle", "c", op="correct", replacement=replacement, **target, **fences
        )
        assert "revision 2" in agent.refusal("vault_lifecycle", op="withdraw", **target)
        assert [each["via"] for each in agent.call("vault_find", "d", query="friday")["hits"]] == [
            saved["id"]
        ]
        agent.call(
            "vault_lifecycle",
            "e",
            op="withdraw",
            id=new["id"],
            expectedRevision=1,
            expectedHash=new["hash"][:16],
            reason="r",
        )
        assert "agent" in agent.refusal("vault_find", query="x", agent="other")
    assert saved["link"] == f"Releases go out on Friday ({saved['id']})"
    assert [
        (a["call_id"], a["facts"]["label"], a["facts"]["records"][0]["revision"])
        for a in ask("show", "mine")["activity"]
    ] == [
        ("a", "Added claim", 1),
        ("b", "Found", 1),
        ("c", "Corrected", 1),
        ("c", "Corrected", 2),
        ("d", "Found", 1),
        ("e", "Withdrew", 2),
    ]
    assert ask("vault", "list") == []
    assert ask("verify")["ok"]


def test_a_batch_is_all_or_nothing_and_a_retry_is_exact(vault):
    evidence = vault(
        "attach",
        op="chunk",
        filename="a.txt",
        attribution="Alex",
        final=True,
        data=base64.b64encode(b"one\r\ntwo").decode(),
    )["evidence"]

    def batch(quote, **more):
        edge = {
            "title": "t",
            "from": "@alex",
            "to": "@plan",
            "label": "leads",
            "attribution": "Alex",
            "evidence": [evidence | {"start_line": 2, "end_line": 2, "quote": quote}],
        }
        items = [
            {
                "key": "alex",
                "kind": "page",
                "input": {"title": "Alex", "type": "person", "body": "[[@plan]]"},
            },
            {"key": "plan", "kind": "page", "input": {"title": "Plan", "type": "project"}},
            {"kind": "relationship", "input": edge},
        ]
        return vault("write", items=items, **vault.fences(), **more)

    with pytest.raises(InputError, match="quote"):
        batch("one")
    assert vault.current() == set()
    request, source = str(uuid.uuid4()), {"provider": "p", "key": "k", "sha256": "1"}
    receipt = batch("two", requestId=request, source=source)
    assert batch("two", requestId=request, source=source) == receipt
    assert batch("two", source=source)["requestId"] == request
    assert vault("history", op="source", source=source | {"sha256": "2"})["state"] == "changed"
    with pytest.raises(InputError, match="another request"):
        batch("tw", requestId=request)
    alex, plan, edge = (item["id"] for item in receipt["items"])
    assert (vault.current(), vault.codes()) == ({alex, plan, edge}, [])
    assert [(c["direction"], c["label"]) for c in vault("connections", id=plan)["connections"]] == [
        ("incoming", "leads")
    ]
    where = {"id": edge, "path": evidence["path"], "sha256": evidence["sha256"]}
    assert vault("evidence", **where, startLine=2)["text"] == "two"
    with pytest.raises(InputError, match="does not cite"):
        vault("evidence", **where | {"id": alex}, op="bytes")


@pytest.mark.parametrize("filler", [0, 150])
def test_the_very_next_query_sees_an_edit_a_rename_and_a_deletion(serve, filler):
    for number in range(filler):
        write(f"notes/{number}.md", "filler")
    ask("vault", "import", write("notes/x.md", "word0").parent, "--agent", "bot")
    vault = Vault(url=serve().url, token=token("--agent", "bot"))
    file, (name,) = vault.root / "x.md", vault.found("word0")
    assert vault("status")["live"] == ("watching" if filler else "scanning")
    for number in range(1, 10):
        file.write_text(file.read_text().replace(f"word{number - 1}", f"word{number}"))
        assert (vault.found(f"word{number}"), vault.found(f"word{number - 1}")) == ([name], [])
    stale = vault.target(name)
    (vault.root / "new").mkdir()
    file = file.rename(vault.root / "new/y.md")
    assert (vault.session.read(name)["path"], vault.session.read(name)["revision"]) == (
        "new/y.md",
        11,
    )
    with pytest.raises(InputError, match="revision 11"):
        vault("write", items=[{"kind": "page", "input": stale}])
    file.unlink()
    assert vault.found("word9") == []
    assert ask("vault", "restore", name, 3)["revision"] == 12
    assert vault.found("word2") == [name]


def test_a_record_is_read_as_it_was_and_restored_as_a_new_revision(vault):
    name = vault.page("Page", "first")
    time.sleep(0.002)
    then = datetime.now(UTC).isoformat()
    vault.save(name, body="second")
    assert ask("vault", "show", name, "--at", then)["body"] == "first"
    ask("vault", "restore", "Page", 1)
    assert (vault.session.read(name)["body"], vault.session.read(name)["revision"]) == ("first", 3)
    assert [each["change"] for each in ask("vault", "history", name)] == [
        "restored",
        "updated",
        "new",
    ]
    ask("rebuild")
    assert Vault().found("first") == [name]


def test_merge_and_supersede_can_be_undone(vault):
    kept, other = (
        vault.page("Alex", type="person"),
        vault.page("A. Rivera", type="person", tags=["t"], fields={"role": "lead"}),
    )
    old, new = vault.claim("Likes tea", subject="A. Rivera"), vault.claim("Alex likes coffee")
    vault.change("merge", other, into=vault.target(kept))
    assert vault("find", op="exact", query=other)["hits"][0]["id"] == kept
    assert vault("connections", id=kept, direction="claims")["total"] == 2
    with pytest.raises(InputError, match="merged"):
        vault.page("Late", dependencies=[other])
    vault.change("supersede", old, by=new)
    assert vault.current() == {kept, new}
    vault.change("supersede", old, undo=True)
    vault.change("unmerge", other)
    assert vault.current() == {kept, other, old, new}
    assert vault.session.read(kept)["metadata"].keys().isdisjoint({"aliases", "tags", "fields"})


def test_a_page_over_its_budget_is_rejected_and_a_section_can_move_out(vault):
    name = vault.page(
        "Long",
        "😀\n## A\n" + "a" * 20_000 + "\n## B\nb\n",
        source={"text": "said", "attribution": "Alex"},
    )

    def edit(op, **more):
        return vault("edit", op=op, reason="r", **vault.target(name), **vault.fences(), **more)

    rejected = edit("body", start=2, end=2, text="x" * 5000)
    assert (rejected["state"], rejected["budget"]["sections"][0]["heading"]) == ("rejected", "A")
    edit("extract", heading="A", summary="Moved.")
    edit("body", start=0, end=2, text="Intro")
    edit("evidence", form="compact")
    edit("recall", recall={"summary": "s"})
    record = vault("read", id=name, metadataView="full")
    assert record["record"]["body"].startswith("Intro\n## A\n\nMoved. [[")
    assert (
        list(record["record"]["metadata"]["evidence"][0]),
        record["evidence"][0]["verified"],
    ) == (["source"], True)
    edit("annotate", annotations={"record_class": "fixture"})
    assert name not in vault.current()


def test_dates_filter_and_paging_has_no_cap(vault):
    late, early = (
        vault.claim(f"Event {day}", occurred_at=day)
        for day in ("2026-03-04T23:30:00Z", "1965-03-04")
    )
    assert [each["id"] for each in vault("timeline")["records"]] == [early, late]
    assert vault.found("event", until="2026-03-04", since="2026-03-04") == [late]
    assert vault("timeline", op="day", date="2026-03-05", timezone="Europe/Oslo")["total"] == 1
    for number in range(600):
        write(f"notes/{number}.md", "many")
    ask("vault", "import", "notes")
    last = vault("find", query="many", offset=590)
    assert (len(last["hits"]), last["total"], last["nextOffset"]) == (10, 600, None)


def test_no_path_or_upload_leaves_its_partition(vault, tmp_path, home):
    outside = write(tmp_path / "secret.txt", "secret")
    os.symlink(outside, "link.txt")
    about = {"attribution": "a", "sha256": hashlib.sha256(b"secret").hexdigest()}
    for path in (outside, "../secret.txt", "link.txt"):
        with pytest.raises(InputError, match="workspace"):
            vault("attach", op="file", filePath=path, filename="a", **about)
    with pytest.raises(InputError, match="filename"):
        vault("attach", op="chunk", filename="../../x", final=True, **about)
    assert (
        vault("attach", op="file", filePath=write("ok.txt", "secret"), filename="a", **about)[
            "state"
        ]
        == "complete"
    )
    os.symlink(tmp_path, vault.root / "artifacts/out")
    for path in ("artifacts/out/secret.txt", "artifacts/../../../../../../../secret.txt"):
        with pytest.raises(InputError, match="cannot be read"):
            vault.page("P", attachments=[{"path": path, "sha256": about["sha256"]}])
    os.symlink(tmp_path, vault.root / "notes")
    with pytest.raises(InputError, match="symbolic link"):
        vault.page("P")


def test_stores_are_apart_until_shared_and_a_conversation_needs_a_grant(server):
    bot, other = Vault(), Vault("other", "o")
    private = bot.claim("private matter")
    assert other.found("matter") == []
    ask("vault", "members", "share", "Our team", "--agent", "bot", "--with", "other")
    assert other.found("matter") == [private]
    ask("vault", "members", "leave", "--agent", "other")
    assert other.found("matter") == []

    group = Vault(
        "bot", "g", url=server.url, token=token("--agent", "bot", "--conversation", "chat:7:thread")
    )
    own = group.claim("group matter")
    assert (group.found("matter"), bot.found("matter")) == ([own], [private])
    assert own not in run("show", "g", "--json").out
    ask("vault", "members", "grant", "chat:7", "--agent", "bot")
    assert group.found("matter") == [private]
    with pytest.raises(ForbiddenError):
        group.claim("no")
    ask("vault", "members", "revoke", "chat:7", "--agent", "bot")
    assert group.found("matter") == [own]

    configure("[vault]\nwrites_enabled = false\n[vault.stores.x]\nlabel = 'X'\nagents = ['bot']")
    assert bot.found("matter") == []
    with pytest.raises(ForbiddenError):
        bot.claim("no")


def test_a_citation_links_to_the_inspector_under_its_base_path(serve):
    configure("[server]\npublic_url = 'https://team.example/tg/'")
    with over_http(serve(), token("--agent", "bot")) as agent:
        (saved,) = agent.call(
            "vault_remember", attribution="a", excerpt="e", items=[{"text": "A [b]"}]
        )["items"]
        vault = agent.call("vault_status")["vault"]
    place = f"p.agent=bot&p.vault={vault}&p.record={saved['id']}"
    assert (
        saved["link"]
        == f"[A \\[b\\]](https://team.example/tg/plugin?plugin=knowledge&id=overview&{place})"
    )


def test_the_gates_skip_what_is_expired_superseded_or_withdrawn_and_the_trace_stays(vault):
    just_now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}Z"
    expired, old, gone, fine = (
        vault.claim(f"refund rule {n}", **more)
        for n, more in enumerate([{"expires_at": just_now}, {}, {}, {}])
    )
    leaning = vault.page("Refund notes", dependencies=[gone])
    new = vault.correct(old, "something else")["replacementId"]
    vault.change("withdraw", gone)
    (document,) = vault.session.load("refund").documents
    expected = {
        fine: None,
        expired: "temporal",
        old: "supersession",
        gone: "deprecated",
        leaning: "deprecated",
        new: "relevance",
    }
    assert (document.id, document.revision, outcomes(ask("plan", "refund", "--vault", "bot"))) == (
        fine,
        1,
        expected,
    )
    made = vault.session.decide("Refund")["id"]
    vault.change("withdraw", fine)
    (trace,) = ask("show", "s")["traces"]
    assert (outcomes(trace), trace["warnings"]) == (expected, [])
    assert {"read", "trace"} == {
        each["type"] for each in ask("decisions", "show", made)["deliberation"]["inputs"]
    }


def test_maintenance_catches_up_once_and_links_loose_claims(vault):
    claim = vault.claim("Morgan prefers tea")
    page = vault.page("Morgan", type="person")
    started = now() + 2 * DAY
    clock = [started]
    with Services(load_settings(), lambda: clock[0]) as services:
        assert not run_if_due(services.vaults, started)
        clock[0] += 61_000_000
        assert [run_if_due(services.vaults, started) for _ in range(2)] == [True, False]
        last = schedule_state(services.vaults)["last"]
        configure("[vault.maintenance]\nschedule = 'often'")
        assert "five fields" in schedule_state(services.vaults)["off"]
    assert (last["catchUp"], [counts["linked"] for counts in last["stores"].values()]) == (
        True,
        [1],
    )
    assert vault.session.read(claim)["metadata"]["entities"] == [page]
