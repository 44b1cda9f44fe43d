import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.product import ask, refusal, run, write
from tests.support.vaults import Vault
from thoughtgraph.errors import InputError


def test_looking_leaves_no_vault_behind():
    assert ask("vault", "status")["records"] == 0
    name = Vault().page("One")
    for command in (["list"], ["search", "one"], ["history"]):
        assert ask("vault", *command, "--agent", "typo") == []
    assert "typo has no vault" in refusal("vault", "show", "One", "--agent", "typo")
    assert [each["id"] for each in ask("vault", "list")] == [name]


@pytest.mark.parametrize("name", ["Sam Lee", "people/sam-lee.md"])
def test_a_deleted_record_is_restored_by_its_title_or_path(name):
    vault = Vault()
    page = vault.page("Sam Lee", "kept", type="person")
    (vault.root / "people/sam-lee.md").unlink()
    assert [each["change"] for each in ask("vault", "history", name)] == ["removed", "new"]
    assert ask("vault", "show", name, "--revision", 1)["body"] == "kept"
    assert ask("vault", "restore", name, 1)["path"] == "people/sam-lee.md"
    assert vault.current() == {page}


def test_a_title_means_the_correction_and_not_what_it_replaced():
    vault = Vault()
    new = vault.correct(vault.claim("Ship day"), "Ship day")["replacementId"]
    assert ask("vault", "show", "ship day")["id"] == new


def test_a_time_without_a_zone_is_local(monkeypatch):
    Vault().page("One")
    soon = f"{datetime.now(UTC) + timedelta(hours=1):%Y-%m-%d %H:%M}"
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "AHEAD-9")
        time.tzset()
        statuses = [run("vault", "show", "One", "--at", at).status for at in (soon, soon + "Z")]
    time.tzset()
    assert statuses == [2, 0]


def test_an_agent_reads_a_past_revision_by_its_number():
    vault = Vault()
    name = vault.page("One", "first")
    vault.save(name, body="second")
    assert vault.session.read(name, revision=1, max_chars=3)["body"] == "fir"
    assert vault.session.read(name, revision=3) is None


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("history", {"before": 2**70}, "before"),
        ("history", {"op": "revision", "sequence": 2**70}, "sequence"),
        ("history", {"id": "a\ud800"}, "half of a character"),
        ("lifecycle", {"op": "restore", "reason": "r", "revision": 2**70}, "revision"),
        ("read", {"id": "x", "at": "yesterday"}, "at must be"),
        ("timeline", {"op": "day"}, "date must be"),
        ("remember", {"attribution": "a", "excerpt": "e", "items": [{"text": " "}]}, "blank"),
    ],
)
def test_a_bad_argument_is_named(tool, arguments, named):
    with pytest.raises(InputError, match=named):
        Vault()(tool, **arguments)


@pytest.mark.parametrize(
    ("page", "named"),
    [
        ({"title": " "}, "needs a title"),
        ({"title": "t", "type": None}, "needs a type"),
        ({"title": "t", "fields": {"n": float("nan")}}, "float"),
    ],
)
def test_a_page_that_is_refused_is_told_why(page, named):
    vault = Vault()
    with pytest.raises(InputError, match=named):
        vault.page(**page)
    assert vault.current() == set()


def test_superseding_several_claims_lists_the_dependents_of_all():
    vault = Vault()
    vault.page("Alex", type="person")
    *old, new = (vault.claim(f"Alex likes {drink}") for drink in ("tea", "milk", "coffee"))
    leaning = {vault.page("Notes", dependencies=[name]) for name in old}
    targets = [vault.target(name) for name in old]
    receipt = vault("lifecycle", op="supersede", reason="r", by=new, targets=targets)
    assert {each["id"] for each in receipt["impact"]["items"]} == leaning


def test_a_small_vault_is_ranked_however_many_of_anothers_records_match(monkeypatch):
    monkeypatch.setattr("thoughtgraph.vault.read.search.MOST_RANKED", 5)
    for number in range(6):
        write(f"notes/{number}.md", "pilot")
    ask("vault", "import", "notes", "--agent", "large")
    vault = Vault()
    pages = [vault.page("Page", body) for body in ("pilot pilot pilot", "pilot and much else")]
    assert vault.found("pilot") == pages
    assert len(ask("vault", "search", "pilot", "--agent", "large")) == 6


def test_a_new_process_spared_the_parsing_still_sees_every_change(home):
    for number in range(250):
        write(f"notes/{number}.md", f"word{number} [[{number + 1}]]")
    root = Path(ask("vault", "import", "notes", "--agent", "bot")["path"])
    vault = Vault()
    claim = vault.claim("Cited")
    (saved,) = home.glob("cache/vaults/*/private")
    saved.unlink()
    time.sleep(0.1)  # Files that have only just changed are never trusted.
    parsed_afresh = ask("vault", "list"), ask("vault", "check")
    assert (ask("vault", "list"), ask("vault", "check")) == parsed_afresh

    write(root / "1.md", (root / "1.md").read_text().replace("word1", "ward1"))
    (root / "2.md").unlink()
    write(next(root.glob("artifacts/*/excerpt.txt")), "Other")
    for _ in ("with what was saved", "with that damaged"):
        found = [len(ask("vault", "search", word)) for word in ("word1", "ward1", "word2", "word3")]
        assert found == [0, 1, 0, 1]
        assert ask("vault", "show", claim)["state"] == "invalid"
        write(saved, saved.read_bytes()[:1000])


def test_loads_follow_each_change_and_every_trace_replays():
    vault = Vault()
    first, second = vault.page("First", "apple"), vault.page("Second", "pear")
    expected = []

    def load(*names):
        assert {each.id for each in vault.session.load("apple").documents} == set(names)
        expected.append(set(names))

    load(first)
    vault.save(first, body="plum")
    load()
    vault.save(second, body="apples")
    third = vault.page("Third", "apple", dependencies=[first])
    load(second, third)
    (vault.root / "notes/first.md").unlink()
    load(second)
    ask("vault", "restore", first, 1)
    load(first, second, third)
    traces = ask("show", "s")["traces"]
    assert [trace["warnings"] for trace in traces] == [[]] * 5
    assert [{u["id"] for u in trace["units"] if not u["gate"]} for trace in traces] == expected


def test_a_loaded_record_is_not_redacted_in_part():
    vault = Vault()
    vault.claim("The example key is AKIAIOSFODNN7EXAMPLE")
    (document,) = vault.session.load("example key").documents
    assert document.content == "The example key is AKIAIOSFODNN7EXAMPLE\n"


def test_a_store_is_joined_by_the_name_that_it_was_shared_as():
    page = Vault().page("One")
    ask("vault", "members", "share", "Our Team", "--agent", "bot")
    assert "our-team" in refusal("vault", "members", "join", "Ours", "--agent", "other")
    ask("vault", "members", "join", "Our Team", "--agent", "other")
    assert Vault("other", "o").current() == {page}


def test_an_edit_that_another_process_saw_and_that_was_then_undone_is_not_kept():
    vault = Vault()
    name = vault.page("One", "apple")
    file = vault.root / "notes/one.md"
    original = file.read_text()
    write(file, original.replace("apple", "pear"))
    assert len(ask("vault", "search", "pear")) == 1
    write(file, original)
    assert (vault.found("apple"), vault.found("pear")) == ([name], [])
    assert vault.session.read(name)["revision"] == 3


def test_a_window_at_the_edge_of_the_calendar_stops_no_load():
    vault = Vault()
    vault.claim("Refund never", expires_at="0001-01-01T00:00:00Z")
    always = vault.claim("Refund always", expires_at="9999-12-31T23:59:59Z")
    assert [each.id for each in vault.session.load("refund").documents] == [always]
