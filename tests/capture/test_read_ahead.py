"""A large import uses a second process, and stores exactly what one process would."""

import sys
from pathlib import Path

import pytest

from tests.support import transcripts as t
from tests.support.product import ask, configure, sql, write
from thoughtgraph.admin.find_files import find_files
from thoughtgraph.admin.import_files import import_files
from thoughtgraph.app.services import Services
from thoughtgraph.capture.transcripts import importer, read_ahead
from thoughtgraph.capture.transcripts.reading import FileReader
from thoughtgraph.core.settings import load_settings

FILES = 8
DIES_IN_ITS_THIRD_FILE = """
import os, sys
from thoughtgraph.capture.transcripts import read_ahead
read, count = read_ahead._read_whole, iter([True, True, False])
def read_or_die(*arguments):
    if next(count):
        return read(*arguments)
    sys.__stdout__.buffer.write(b"\\x80\\x04B\\xff\\x00\\x00\\x00half")
    sys.__stdout__.flush()
    os._exit(9)
read_ahead._read_whole = read_or_die
read_ahead.serve()
"""


def session(name):
    edit = {"file_path": "/app/pay.py", "old_string": "x", "new_string": "RETRY_AFTER_SECONDS"}
    return [
        t.prompt(name, "Mend the refunds of customer-4711"),
        t.call(name, f"{name}-read", 1, "Read", {"file_path": "/app/guide.md"}),
        t.result(name, f"{name}-read", 2, "Wait for RETRY_AFTER_SECONDS"),
        t.call(name, f"{name}-edit", 3, "Edit", edit),
        t.result(name, f"{name}-edit", 4),
        t.call(name, f"{name}-open", 5),
    ]


def stored():
    return sql("SELECT kind, session, call_id, at, key, body FROM events ORDER BY seq")


@pytest.fixture
def alone(move_to, monkeypatch):
    """The report and the events of an import by one process. Later imports use two."""
    for number in range(FILES):
        write(f"history/{number}.jsonl", t.lines(*session(f"s{number}")) + "{broken\n")
    write("history/0-cut.jsonl", b"\x1f\x8b" + b"not gzip" * 200)
    write("history/0-other.jsonl", '{"a": 1}\n' * 200)
    folder, rule = Path("history").absolute(), "[redact]\npatterns = ['customer-\\d+']\n"
    configure(rule)
    expected = folder, ask("import", folder), stored()
    assert "4711" not in str(expected)
    move_to("again")
    configure(rule)
    monkeypatch.setattr(read_ahead, "_LEAST_BYTES", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    return expected


@pytest.fixture
def read_here(monkeypatch):
    """The transcripts that the importing process read itself."""
    paths, read = [], FileReader.read

    def noting(self, path, *arguments, **options):
        paths.extend([path] if path.stem.isdigit() else [])
        return read(self, path, *arguments, **options)

    monkeypatch.setattr(FileReader, "read", noting)
    return paths


def test_two_processes_store_and_report_what_one_does(alone, read_here):
    folder, report, events = alone
    write("pickle.py", "raise SystemExit('imported from the working folder')")
    assert (ask("import", folder), stored()) == (report, events)
    assert 0 < len(read_here) < FILES / 2
    assert ask("import", folder)["unchanged_files"] == FILES


@pytest.mark.parametrize(
    "command", [(sys.executable, "-c", DIES_IN_ITS_THIRD_FILE), ("no-such-python",)]
)
def test_nothing_is_lost_when_the_second_process_fails(alone, read_here, monkeypatch, command):
    folder, report, events = alone
    monkeypatch.setattr(read_ahead, "_COMMAND", command)
    assert (ask("import", folder), stored()) == (report, events)
    assert len(read_here) > FILES / 2


def test_an_interrupted_import_ends_its_second_process_and_can_go_on(alone, monkeypatch):
    folder, _, events = alone
    children, start, calls = [], read_ahead.Popen, iter(range(100))

    def noting(*arguments, **options):
        children.append(start(*arguments, **options))
        return children[-1]

    def interrupt(_):
        if next(calls) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(read_ahead, "Popen", noting)
    monkeypatch.setattr(read_ahead, "_FILES_AHEAD", 1)
    monkeypatch.setattr(importer, "BATCH", 1)
    with Services(load_settings()) as services, pytest.raises(KeyboardInterrupt):
        import_files(services, find_files([folder]), interrupt)
    assert children[0].returncode is not None
    assert 0 < len(stored()) < len(events)
    ask("import", folder)
    assert stored() == events


@pytest.mark.parametrize("first", range(1, 6))
def test_a_file_that_has_grown_gives_the_texts_edits_and_links_of_a_whole_one(first, move_to):
    def conversation():
        return [row for row in stored() if row[0] in ("content", "edit", "links")]

    ask("import", t.transcript("t.jsonl", *session("s")))
    whole = conversation()
    assert len(whole) == 3
    move_to("again")
    ask("import", t.transcript("t.jsonl", *session("s")[:first]))
    ask("import", t.transcript("t.jsonl", *session("s")))
    assert conversation() == whole
