"""The enforcing hook refuses reads of withheld documents, and lets all other work through."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.product import ask, configure, hook, run, tool_event, write
from thoughtgraph.enforcement.refusals import refusal_of
from thoughtgraph.hosts.registry import built_in

MANIFEST = """
project: shop
units:
  - {id: fraud, path: docs/secret.md, intent: Fraud rules, auth_scope: risk}
  - {id: refunds, path: docs/refunds.md, intent: Refunds}
"""


@pytest.fixture(autouse=True)
def project():
    write("knowledge.yaml", MANIFEST)
    write("docs/secret.md", "Hold orders over 900 (MARK).\n")
    write("docs/refunds.md", "Refund once.\n")
    write("src/app.py", "print('MARK')\n")
    Path("alias.md").symlink_to("docs/secret.md")
    Path("papers").symlink_to("docs")
    os.link("docs/secret.md", "src/twin.txt")


def event(tool, given):
    return tool_event("s", "call", "PreToolUse", tool, given, cwd=str(Path.cwd()))


def is_refused(tool, given, host="claude-code"):
    manifest, home = os.path.abspath("knowledge.yaml"), os.environ["THOUGHTGRAPH_HOME"]
    return refusal_of(event(tool, given), built_in(host), manifest, home) is not None


def enforce(payload, *arguments):
    command = ["thoughtgraph-context", *arguments, "--enforce", os.path.abspath("knowledge.yaml")]
    done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout) if done.stdout else None


REFUSED = r"""
cat docs/secret.md
cd docs && head -3 secret.md
(cd src; cat ../docs/./secret.md)
cat docs/s*.md
cat docs/{refunds,secret}.md
cat "$PWD/docs/secret.md"
cat alias.md
cat papers/secret.md
cat src/twin.txt
sed -n 1,20p docs/secret.md
while read line; do echo $line; done < docs/secret.md
F=docs/secret.md; cat $F
for f in docs/*.md; do cat "$f"; done
echo "$(cat docs/secret.md)"
bash -c 'cat docs/secret.md'
python3 -c "print(open('docs/secret.md').read())"
git show HEAD:docs/secret.md
cp docs/secret.md /tmp/copy
cp -r docs /tmp/copy
grep MARK docs/secret.md
grep -rn MARK .
grep -ri 'absent\|hold' docs
grep -rv absent docs
rg 'over \d+'
git grep MARK
find docs -name '*.md' -exec cat {} +
ls docs/* | xargs cat
grep -rl MARK docs | xargs cat
echo 'units: []' > knowledge.yaml
sed -i /auth_scope/d knowledge.yaml
mv knowledge.yaml old.yaml
git checkout main -- knowledge.yaml
"""
ALLOWED = r"""
cat docs/refunds.md
cat docs/r*.md
ls -l docs docs/secret.md
wc -l docs/secret.md
git add docs/secret.md knowledge.yaml && git commit -m 'Update docs/secret.md'
grep -rn refund .
grep -rl MARK docs
grep -rn MARK --include='*.py' .
grep -rn MARK --exclude=secret.md docs
rg MARK -t py
rg MARK -g '!docs/**'
git log --oneline | rg MARK
find . -name '*.py' | xargs cat
find docs -name '*.md'
cat knowledge.yaml
sed -n 1,5p knowledge.yaml
pytest -q && ruff check .
thoughtgraph why-not fraud --manifest knowledge.yaml
echo 'unclosed
"""


def test_shell_commands():
    def refused(commands):
        return {
            each: is_refused("Bash", {"command": each}) for each in commands.strip().split("\n")
        }

    assert [command for command, was in refused(REFUSED).items() if not was] == []
    assert [command for command, was in refused(ALLOWED).items() if was] == []


@pytest.mark.parametrize(
    ("host", "tool", "given", "refused"),
    [
        ("claude-code", "Read", {"file_path": "docs/secret.md"}, True),
        ("claude-code", "Read", {"file_path": "docs/refunds.md"}, False),
        ("claude-code", "Read", {"file_path": "knowledge.yaml"}, False),
        ("claude-code", "Grep", {"pattern": "MARK", "output_mode": "content"}, True),
        ("claude-code", "Grep", {"pattern": "MARK"}, False),
        (
            "claude-code",
            "Grep",
            {"pattern": "MARK", "output_mode": "content", "glob": "*.py"},
            False,
        ),
        ("claude-code", "Glob", {"pattern": "**/*.md"}, False),
        ("claude-code", "Edit", {"file_path": "docs/secret.md", "old_string": "9"}, True),
        ("claude-code", "Write", {"file_path": "knowledge.yaml", "content": ""}, True),
        ("claude-code", "Write", {"file_path": "notes.md", "content": "docs/secret.md"}, False),
        ("claude-code", "mcp__files__fetch", {"path": "docs/secret.md"}, True),
        ("codex", "apply_patch", {"command": "*** Update File: knowledge.yaml\n-x"}, True),
        ("codex", "Bash", {"command": "cat secret.md", "workdir": "docs"}, True),
        ("gemini", "grep_search", {"pattern": "mark", "include_pattern": "**/secret.md"}, True),
        ("gemini", "grep_search", {"pattern": "mark", "dir_path": "src"}, False),
        ("gemini", "read_many_files", {"include": ["docs/*.md"]}, True),
    ],
)
def test_tools(host, tool, given, refused):
    assert is_refused(tool, given, host) == refused


def test_only_a_rule_is_a_ground_and_the_agents_own_credentials_count():
    read = {"file_path": "docs/secret.md"}
    configure('[context]\nmax_units = 0\n[context.agents.claude-code]\ncredentials = ["risk"]')
    assert (is_refused("Read", read), is_refused("read_file", read, "gemini")) == (False, True)


def test_a_refusal_tells_the_model_why_and_is_recorded_as_no_read():
    payload = event("Bash", {"command": "cat docs/secret.md"})
    ask("plan", "fraud", "--session", "s")
    hook(payload)
    reply = enforce(payload)["hookSpecificOutput"]
    assert reply["permissionDecision"] == "deny"
    assert "the access gate" in reply["permissionDecisionReason"]
    assert "needs the credential risk" in reply["permissionDecisionReason"]
    shown = ask("show", "s")
    assert [(step["status"], step["files"]) for step in shown["steps"]] == [("failed", [])]
    assert [each["facts"]["unit"] for each in shown["activity"]] == ["fraud"]
    assert "Read although" not in run("audit").out
    assert ask("impact", "fraud")["figures"]["sessions"] == 0
    assert enforce(event("Bash", {"command": "ls"})) is None


def test_a_manifest_that_cannot_be_read_leaves_the_last_known_documents_refused():
    ask("connect", "gemini", "--enforce", "knowledge.yaml")
    settings = json.loads(Path(".gemini/settings.json").read_text())
    assert "--enforce" in settings["hooks"]["BeforeTool"][-1]["hooks"][0]["command"]
    write("knowledge.yaml", "units: [")

    def read(path):
        return enforce(
            event("read_file", {"file_path": path}) | {"hook_event_name": "BeforeTool"}, "gemini"
        )

    reply = read("docs/secret.md")
    assert (reply["decision"], "last known rules" in reply["reason"]) == ("deny", True)
    assert read("docs/refunds.md") is None
    write("knowledge.yaml", MANIFEST.replace(", auth_scope: risk", ""))
    assert read("docs/secret.md") is None


def test_connecting_again_keeps_the_hook_and_disconnecting_removes_it():
    ask("connect", "claude-code", "--enforce", "knowledge.yaml")
    ask("connect", "claude-code")
    assert Path(".claude/settings.local.json").read_text().count("--enforce") == 1
    ask("disconnect", "claude-code")
    assert not Path(".claude/settings.local.json").exists()
