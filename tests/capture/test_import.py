import gzip
import json
from pathlib import Path

import pytest

from tests.support import transcripts as t
from tests.support.product import ask, eventually, refusal, steps, write
from thoughtgraph.capture.transcripts.lines import zstd

SMALL = t.lines(t.prompt("s", "café"), t.call("s", "c1", 1), t.result("s", "c1", 2))


def test_the_public_transcripts_match_what_is_expected_twice_over(corpus, move_to):
    expected = json.loads((corpus / "transcripts/expected.json").read_text())
    for name, facts in expected.items():
        move_to(name)
        original = corpus / "transcripts" / name
        assert ask("import", original)["unreadable_lines"] == 0
        assert ask("import", original)["events"] == 0
        assert ask("import", write(name, original.read_bytes()))["events"] == 0
        shown = [ask("show", session["id"]) for session in ask("sessions")]
        if not facts["exact"]:
            assert facts["session_ids"][0] in [session["id"] for session in shown]
            continue
        (session,) = shown
        main = [step for step in session["steps"] if step["subagent"] is None]
        nested = [step["tool"] for step in session["steps"] if step["subagent"]]
        statuses = [step["status"] for step in main]
        assert [session["id"]] == facts["session_ids"]
        assert [step["tool"] for step in main] == facts["tool_names"], name
        assert nested == facts.get("subagent_tool_names", [])
        assert statuses.count("unknown") == facts["calls_without_result"], name
        assert statuses.count("failed") == facts.get("failed_calls", statuses.count("failed"))
        assert [a["kind"] for a in session["activity"]].count("compaction") == facts["compactions"]


@pytest.mark.parametrize(
    "saved",
    [
        SMALL.encode("utf-8-sig"), SMALL.encode("utf-16"), SMALL.replace("\n", "\r\n\r\n").encode(),
        SMALL.rstrip().encode(), gzip.compress(SMALL.encode()), zstd.compress(SMALL.encode()),
    ],
)  # fmt: skip
def test_a_transcript_is_the_same_however_it_was_saved(saved):
    ask("import", write("any.name", saved))
    assert steps("s", "call_id", "status") == [("c1", "ok")]
    assert ask("sessions")[0]["title"] == "café"


def test_a_growing_file_is_read_from_where_it_was_left():
    whole = t.lines(t.call("s", "c1", 1), t.result("s", "c1", 2, failed=True), t.call("s", "c2", 3))
    half = whole.index("\n") + 30
    assert ask("import", write("t.jsonl", whole[:half]))["unfinished_lines"] == 1
    assert steps("s", "status") == ["unknown"]
    report = ask("import", write("t.jsonl", whole))
    assert (report["records"], report["unreadable_lines"]) == (2, 0)
    assert steps("s", "status") == ["failed", "unknown"]


def test_unreadable_lines_are_counted_and_located():
    text = t.lines(t.call("s", "c1", 1)) + "{broken\n[1]\n" + t.lines(t.call("s", "c2", 2))
    report = ask("import", write("t.jsonl", text))
    assert [skipped["line"] for skipped in report["skipped"]] == [2, 3]
    assert steps("s", "call_id") == ["c1", "c2"]


def test_steps_follow_the_file_when_its_times_run_backwards():
    ask("import", t.transcript("t.jsonl", *(t.call("s", f"c{n}", n) for n in (50, 10, 30))))
    assert steps("s", "call_id") == ["c50", "c10", "c30"]


@pytest.mark.parametrize("order", [("parent", "fork"), ("fork", "parent")])
def test_what_a_fork_copied_counts_once(order):
    for session, second in (("parent", 5), ("fork", 9)):
        t.transcript(session, t.call(session, "shared", 1), t.call(session, session, second))
    for name in order:
        ask("import", name)
    assert steps("parent", "call_id") == ["shared", "parent"]
    assert steps("fork", "call_id") == ["fork"]
    assert [step["inherited_from"] for step in ask("show", "fork")["inherited"]] == ["parent"]


def test_a_codex_fork_with_rewritten_times_counts_once():
    def rollout(sessions, hour, calls):
        payloads = [("session_meta", {"id": session}) for session in sessions] + [
            ("response_item", {"type": "function_call", "name": "shell", "call_id": call})
            for call in calls
        ]
        at = f"2026-07-06T{hour}:00:00Z"
        records = ({"timestamp": at, "type": kind, "payload": each} for kind, each in payloads)
        return t.transcript(f"{hour}.jsonl", *records)

    ask("import", rollout(["fork", "parent"], 11, "abc"), rollout(["parent"], 10, "ab"))
    assert [(s["id"], s["steps"]) for s in ask("sessions")] == [("fork", 1), ("parent", 2)]


def test_history_is_found_with_its_subagents_and_instruction_files():
    project = Path.home() / ".claude/projects/-app"
    memory = {"type": "nested_memory", "path": "/app/CLAUDE.md", "content": "be brief"}
    t.transcript(
        project / "s.jsonl",
        t.record("s", "attachment", None, 0, attachment=memory),
        t.call("s", "spawn", 1, "Task", {"description": "look"}),
        t.result("s", "spawn", 8, toolUseResult={"agentId": "a1"}),
        t.call("s", "after", 9),
    )
    inner = t.call("s", "inner", 4, isSidechain=True, agentId="a1")
    t.transcript(project / "s/subagents/agent-a1.jsonl", inner)
    ask("import")
    assert steps("s", "call_id", "subagent") == [("spawn", None), ("inner", "a1"), ("after", None)]
    assert [(a["kind"], a["text"]) for a in ask("show", "s")["activity"]] == [
        ("given", "/app/CLAUDE.md")
    ]


@pytest.mark.parametrize(
    ("tool", "given", "files"),
    [
        ("Read", {"file_path": "/app/a.md"}, ["read /app/a.md observed"]),
        ("Edit", {"file_path": "a.md", "new_string": "x"}, ["wrote /app/a.md observed"]),
        (
            "Bash",
            {"command": "cd docs && sed -n 1,5p 'a b.md'"},
            ["read /app/docs/a b.md inferred"],
        ),
        ("Bash", {"command": "cat a > b 2>&1"}, ["read /app/a inferred", "wrote /app/b inferred"]),
        ("Bash", {"command": "sed -i s/x/y/ a"}, ["wrote /app/a inferred"]),
        ("Bash", {"command": "echo 'cat a' && cat $FILE *.md"}, []),
    ],
)
def test_a_step_lists_the_files_that_it_touched(tool, given, files):
    ask("import", t.transcript("t.jsonl", t.call("s", "c", 1, tool, given)))
    (listed,) = steps("s", "files")
    assert [f"{f['action']} {f['path']} {f['basis']}" for f in listed] == files


def test_what_is_missing_or_no_transcript_is_refused():
    assert "no such file" in refusal("import", "absent.jsonl")
    assert "notes.txt" in refusal("import", write("notes.txt", "hello\n"))


def test_a_server_follows_the_transcript_folders(serve):
    serve("--follow")
    t.transcript(Path.home() / ".claude/projects/-app/s.jsonl", t.call("s", "c1", 1))
    assert eventually(lambda: ask("sessions"))[0]["id"] == "s"
