import json

import pytest

from tests.support import transcripts as t
from tests.support.product import ask, configure, files_holding, hook, steps, tool_event, write
from thoughtgraph.text.redact import Redactor

SECRET = "Zq8xK2mN4pL7vR9tY3wB6cD1"
KEY = f"sk-ant-api03-{SECRET}"


@pytest.mark.parametrize(
    "text",
    [
        KEY, f"use ghp_{SECRET}abcdefghijkl", f"AIza{SECRET}", f"xoxb-{SECRET}",
        f"curl -H 'Authorization: Bearer {SECRET}'", f"eyJhbGciOi.{SECRET}.c2ln",
        f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----",
        f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}", f"postgres://app:{SECRET}@db/orders",
        f"export SECRET={SECRET}", f'DB_PASSWORD="a b {SECRET}"', json.dumps({"api_key": SECRET}),
        f"deploy --token {SECRET}", f"curl -u me:{SECRET} host", f"/x?access_token={SECRET}&a=1",
    ],
)  # fmt: skip
def test_a_secret_is_taken_out_and_a_second_pass_changes_nothing(text):
    once = Redactor().text(text)
    assert SECRET not in once
    assert Redactor().text(once) == once


@pytest.mark.parametrize(
    "text",
    [
        "rotate the bearer tokens", "task-management-system-overview", "max_tokens=4096",
        "export TOKEN=$GITHUB_TOKEN", "http://localhost:8080/a", "forgot password: what now",
    ],
)  # fmt: skip
def test_ordinary_text_is_left_alone(text):
    assert Redactor().text(text) == text


def test_a_secret_on_the_edge_of_a_preview_is_not_half_kept():
    assert "Zq8" not in Redactor().preview("x " * 40 + KEY, 100)


@pytest.mark.sqlite_only
def test_a_planted_key_is_in_no_file_of_the_data_folder(home, server):
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": f"use {KEY}"}
    call = tool_event("s", "c1", given={"command": f"run {KEY}"}, tool_response={"stdout": KEY})
    for payload in (prompt, call):
        server.post("/hook", json=payload | {"session_id": "posted"}).raise_for_status()
    trace = {"session_id": "h", "ts": "2026-07-06T09:15:02Z", "task": KEY, "units": []}
    server.post("/trace", json=trace).raise_for_status()
    server.kill()  # Leaves the log behind, and nobody to drain the spool.
    hook(prompt)
    hook(call)
    assert {"current.jsonl", "ledger.db-wal"} <= {path.name for path in home.rglob("*")}
    assert files_holding(home, SECRET) == []

    records = (
        t.prompt("t", KEY),
        t.call("t", "c", 1, "fetch", {"a": [KEY]}),
        t.result("t", "c", 2, KEY),
    )
    ask("import", t.transcript("t.jsonl", *records))
    write("knowledge.yaml", "units: [{id: a}]")
    ask("plan", f"rotate {KEY}", "--session", "t")
    assert steps("s", "command") == steps("posted", "command") == ["run [redacted]"]
    assert files_holding(home, SECRET) == []


def test_the_users_own_patterns_apply_in_the_hook_and_in_import(home):
    configure("[redact]\npatterns = ['ACME-\\d+']")
    hook(tool_event("s", "c1", given={"command": "open ACME-4711"}))
    ask("import", t.transcript("t.jsonl", t.prompt("t", "see ACME-4711")))
    assert steps("s", "command") == ["open [redacted]"]
    assert files_holding(home, "ACME-4711") == []


@pytest.mark.parametrize(
    ("config", "recorded"),
    [
        (b"# caf\xe9\n[capture]\nfollow = false", "open ACME-1"),
        (b"[capture\n# patterns = ['x']", "open ACME-1"),
        (b"# caf\xe9\n[redact]\npatterns = ['ACME-1']", "open [redacted]"),
        (b"[redact]\npatterns = ['caf\xe9']", "[redacted]"),
        (b"[redact]\npatterns = ['ACME", "[redacted]"),
    ],
)
def test_a_damaged_config_hides_all_only_if_it_has_patterns_that_cannot_be_read(
    home, config, recorded
):
    home.mkdir(parents=True, exist_ok=True)
    (home / "config.toml").write_bytes(config)
    hook(tool_event("s", "c1", given={"command": "open ACME-1"}))
    (home / "config.toml").unlink()
    assert steps("s", "command") == [recorded]
