"""What holds for every host. A new host needs only a folder in tests/fixtures/hosts."""

import json
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.hosts import FIXTURES, SECRET, history_of, record, send_hooks, write_history
from tests.support.product import ask, files_holding, run, write
from thoughtgraph.capture.transcripts.builder import EventBuilder
from thoughtgraph.hosts.hook_events import event_of
from thoughtgraph.hosts.registry import BUILT_IN, built_in
from thoughtgraph.text.redact import Redactor

every_host = pytest.mark.parametrize("name", BUILT_IN)
WITH_HOOKS = [name for name in BUILT_IN if (FIXTURES / name / "hooks.jsonl").exists()]


def expected(name):
    return (FIXTURES / name / "expected.txt").read_text().splitlines()


def calls(lines):
    return sorted(line.split(" | ")[0] for line in lines if line.startswith(("  step", "  turn")))


@every_host
@pytest.mark.both_engines
def test_history_is_found_and_read_once_and_no_secret_is_kept(name, home):
    write_history(name)
    report = ask("import")
    assert (report["skipped"], report["warnings"], report["unknown_records"]) == ([], [], 0)
    assert record() == expected(name)

    assert ask("import")["events"] == 0
    write_history(name)  # The same files, with new times.
    assert ask("import")["events"] == 0
    assert not files_holding(home, SECRET)
    assert not files_holding(home, "HIDDEN_REASONING")
    assert ask("verify")["ok"]


@every_host
def test_history_that_is_read_as_it_grows_gives_the_same_record(name):
    for share in (0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1):
        write_history(name, share)
        run("import")
    assert sorted(record()) == sorted(expected(name))


@every_host
def test_a_file_is_known_by_its_content_and_not_by_its_folder(name):
    write_history(name)
    other = "codex" if name != "codex" else "claude-code"
    copy = write(built_in(other).history_places()[0] / "rollout-x.jsonl", "")
    shutil.copy(min(history_of(name), key=lambda path: len(path.parts)), copy)
    ask("import", copy)
    assert {session["agent"] for session in ask("sessions")} == {name}


@pytest.mark.parametrize("name", WITH_HOOKS)
@pytest.mark.parametrize("hooks_first", [True, False])
def test_a_hook_and_a_transcript_give_one_step(name, hooks_first, home):
    write_history(name)
    if not hooks_first:
        ask("import")
    send_hooks(name)
    ask("import")
    lines = record()
    assert calls(lines) == calls(expected(name))
    assert any("| pytest | failed | 1" in line for line in lines)
    others = [[line for line in each if "  also" in line] for each in (lines, expected(name))]
    assert sorted(others[0]) == sorted(others[1])
    assert not files_holding(home, SECRET)
    assert ask("verify")["ok"]


def places_in(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[key], (*place, key))


@st.composite
def changed(draw, records):
    """The records, with a few values replaced by values of other types."""
    records = json.loads(json.dumps(records))
    for _ in range(3):
        *path, last = draw(st.sampled_from([p for p in places_in(records) if len(p) > 1]))
        holder = records
        for key in path:
            holder = holder[key]
        holder[last] = draw(st.sampled_from([None, 7, -1.5, True, "", "x", [], [[]], {}, {"a": 1}]))
    return records


@every_host
@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_field_of_an_unexpected_type_stops_no_reader_and_no_hook(name, data):
    host, files = built_in(name), history_of(name)
    path = data.draw(st.sampled_from([p for p in files if p.suffix == ".jsonl"] or [None]))
    lines = files[path].splitlines() if path else [(FIXTURES / name / "export.json").read_text()]
    builder = EventBuilder(host, path, Redactor(), keeps_conversation=True, modified=1)
    reader = host.reader(builder)
    for each in data.draw(changed(list(map(json.loads, lines)))):
        host.recognises(each)
        try:
            reader.read(each)
        except ValueError as error:  # The importer reports this, and goes on.
            assert "session" in str(error)  # noqa: PT017
    reader.finish()
    if name in WITH_HOOKS:
        events = list(map(json.loads, (FIXTURES / name / "hooks.jsonl").read_text().splitlines()))
        for payload in data.draw(changed(events)):
            json.dumps(event_of(host.with_local_facts(payload), host, 1, Redactor()))
