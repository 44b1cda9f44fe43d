"""One whole session in each real host, connected by following only what `connect` prints."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.hosts.real.model import INPUT_TOKENS, LAST_REPLY, OUTPUT_TOKENS
from tests.support.product import ask, run, write

pytestmark = pytest.mark.sqlite_only

PROMPT = "Use $refunding to stop paying refunds twice"
OLD, NEW = "    return order.total * 2", "    return order.total - order.already_refunded"
FILES = {
    "app.py": f"def refund(order):\n{OLD}\n",
    "docs/refunds.md": "# Refunds\nA refund needs a receipt.\nLeave out already_refunded.\n",
    "knowledge.yaml": """
kcp_version: "0.25"
project: shop
version: "1.0.0"
units:
  - {id: refunds, path: docs/refunds.md, intent: How to refund an order, audience: [agent]}
""",
}
SKILL = "---\nname: refunding\ndescription: How to handle refunds\n---\nAsk for the receipt.\n"
# Calls that only one host needs, to find a tool or to end a sub-agent.
PLUMBING = ("ToolSearch", "wait_agent", "complete_task")


def git(*arguments):
    who = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True)


def make_project(host):
    for path, text in (FILES | {f"{host.skills}/refunding/SKILL.md": SKILL}).items():
        write(path, text)
    git("init")
    git("add", ".")
    git("commit", "-m", "Pay refunds")


def connect(host, *options):
    """Do what `connect` says, and nothing else."""
    if any("trust" in step.lower() for step in ask("connect", host.name, *options)["steps"]):
        host.trust_folder()
    assert ask("doctor")["ok"]


def only_session():
    (session,) = ask("sessions")
    return ask("show", session["id"])


def outline(session):
    return [
        (step["call_id"], step["command"], step["status"], step["subagent"])
        for step in session["steps"]
        if step["tool"] not in PLUMBING
    ]


def test_a_session_is_the_same_by_hooks_by_import_and_by_both(host, move_to):
    make_project(host)
    connect(host, *([] if host.name == "opencode" else ["--context", "knowledge.yaml"]))
    note = {
        "attribution": "Ana",
        "excerpt": "Pay once",
        "items": [{"text": "Refunds are paid once"}],
    }
    main = [
        *host.read("app.py"),
        *host.search("receipt", "docs"),
        *host.shell("ls no-such-folder"),
        *host.mcp("load_context", task="refund an order"),
        *host.edit("app.py", OLD, NEW),
        *host.create("NOTES.md", "Refunds are mended.\n"),
        *host.skill("refunding"),
        *host.delegate(),
        *host.mcp("vault_remember", **note),
        *host.mcp("log_decision", decision="Refund only what is left", confidence=0.9),
    ]
    subagent = [*host.read("docs/refunds.md"), *host.mcp("load_context", task="refund again")]
    assert "Ask for the receipt." in host.run(PROMPT, main, subagent)
    assert NEW in Path("app.py").read_text()
    git("commit", "-am", "Refund once")

    # The hooks have led to the history, so there is no `import` here.
    both = only_session()
    steps = outline(both)
    assert len(steps) == 11 + len(host.skill(""))
    assert [(step[1], step[2]) for step in steps if step[2] != "ok"] == [
        ("ls no-such-folder", "failed")
    ]
    assert [bool(step[3]) for step in steps[-5:]] == [False, True, True, False, False]
    assert all(step["sources"] == ["hook", "transcript"] for step in both["steps"])
    loads = [step[0] for step in steps if step[1].startswith('{"task"')]
    assert [trace["call_id"] for trace in both["traces"] if trace["source"] == "mcp"] == loads
    # Gemini CLI and OpenCode do not tell the server which call is which.
    basis = "observed" if host.name in ("claude-code", "codex") else "inferred"
    assert {trace["basis"] for trace in both["traces"] if trace["source"] == "mcp"} == {basis}
    assert len(both["decisions"]) == 1
    assert "write" in [each["kind"] for each in both["activity"]]
    assert "compaction" not in [each["kind"] for each in both["activity"]]
    assert "refunds" in run("why", "--all", both["decisions"][0]["id"]).out
    check_history(host, both)
    assert ask("import")["steps"] == 0
    assert ask("verify")["ok"]

    events = run("export").out.splitlines(keepends=True)
    move_to("by-hooks")
    from_hooks = [line for line in events if json.loads(line).get("source") != "transcript"]
    ask("import", write(host.home / "hooks.jsonl", "".join(from_hooks)))
    assert outline(only_session()) == steps

    move_to("by-import")
    assert ask("import")["warnings"] == []
    assert outline(only_session()) == steps
    check_history(host, only_session())


@pytest.mark.parametrize(
    ("host", "prompt"),
    [("claude-code", "/refunding order 7"), ("codex", "$refunding order 7")],
    indirect=["host"],
)
def test_a_skill_as_the_prompt_and_calls_that_fail_with_no_hook_for_their_end(
    host, prompt, move_to
):
    make_project(host)
    connect(host)
    host.run(
        prompt, [*host.read("app.py"), *host.edit("app.py", "absent", NEW), *host.shell("exit 3")]
    )
    for folder in ("data", "by-import"):
        move_to(folder)
        if folder == "by-import":
            ask("import")
        session = only_session()
        assert [turn["prompt"] for turn in session["turns"]] == [prompt]
        assert [step["status"] for step in session["steps"]] == ["ok", "failed", "failed"]


def check_history(host, session):
    """What only the host's history can give."""
    assert session["agent"] == host.name
    assert [(turn["prompt"], turn["reply"]) for turn in session["turns"]] == [(PROMPT, LAST_REPLY)]
    replies, rest = divmod(session["tokens"]["input"], INPUT_TOKENS)
    assert (session["tokens"]["output"], rest) == (replies * OUTPUT_TOKENS, 0)
    # Each call is a reply, and so are the last words of the main thread and of a sub-agent.
    assert replies - len(session["steps"]) == (1 if host.name == "gemini" else 2)
    edit = [step for step in session["steps"] if step["command"].endswith("app.py")][-1]
    blamed = [(line["session"], line["call_id"]) for line in ask("blame", "app.py")]
    assert blamed == [(None, None), (session["id"], edit["call_id"])]
    answer = run("why", "app.py:2").out
    assert PROMPT in answer
    assert "for already_refunded" in answer
    assert session["id"][:8] in run("impact", f"{host.skills}/refunding/SKILL.md").out
