import json
import random
from hashlib import sha256

import pytest

from tests.support import transcripts as t
from tests.support.product import ask, configure, files_holding, hook, steps, tool_event, write
from tests.text.redaction_cases import LOOK_ALIKES, SECRETS, filled
from thoughtgraph.capture.shell import files_of
from thoughtgraph.capture.shell_syntax import simple_commands
from thoughtgraph.text.redact import Redactor, identifier

SECRET = "Zq8xK2mN4pL7vR9tY3wB6cD1"
KEY = f"sk-ant-api03-{SECRET}"


@pytest.mark.parametrize("form", SECRETS)
def test_a_secret_is_taken_out_and_a_second_pass_changes_nothing(form):
    for seed in range(3):
        text, secret = filled(form, seed)
        once = Redactor().text(text)
        assert secret[:6] not in once
        assert secret[-6:] not in once
        assert once.count("\n") == text.count("\n")
        assert Redactor().text(once) == once
        assert Redactor().may_change(text)
        assert Redactor().may_change(json.dumps({"text": text}))


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_ordinary_text_is_left_alone(text):
    assert Redactor().text(text) == text
    assert not Redactor().may_change(text)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('api_key: str = "§"  # ours', 'api_key: str = "[redacted]"  # ours'),
        ("'password' => '§',", "'password' => '[redacted]',"),
        ("TOKEN=§;ls&&TOKEN=§|wc", "TOKEN=[redacted];ls&&TOKEN=[redacted]|wc"),
        (
            "İ https://a:§@b.example/?key=§&q=1",
            "İ https://a:[redacted]@b.example/?key=[redacted]&q=1",
        ),
        ("A=1\r\nPASSWORD=§\r\nB=2", "A=1\r\nPASSWORD=[redacted]\r\nB=2"),
    ],
)
def test_only_the_secret_is_taken_out(text, left):
    assert Redactor().text(text.replace("§", SECRET)) == left


def test_the_users_own_pattern_keeps_line_breaks():
    assert Redactor((r"(?s)<.*>",)).text("a <b\r\n\nc> d") == "a [redacted]\r\n\n[redacted] d"


def test_the_check_on_an_encoded_event_misses_nothing_that_redaction_would_change():
    chance, redactor, changed = random.Random(1), Redactor(), 0
    for seed in range(2000):
        text = filled(chance.choice(SECRETS), seed)[0]
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice([*"\"'\\\n\t\r\x1b\b é", "\\n", ""]) + text[at:]
        if (once := redactor.text(text)) != text:
            changed += 1
            assert redactor.may_change(json.dumps({"a": "it's", "b": [text]}, ensure_ascii=False))
            assert redactor.text(once) == once
    assert changed > 1000


def test_redaction_never_changes_the_commands_and_files_of_a_step():
    def seen(command):
        parsed = simple_commands(command, "/p")
        return files_of(command, "/p"), [(c.words[:1], c.operator, c.redirects) for c in parsed]

    names = ["password", "token", "API_KEY", "--secret", "Cookie", "Authorization", "db_pass"]
    links = ["=", ": ", " = ", ":", " ", " is "]
    values = ["", SECRET, "hunter22", "swordfish", "a b", "$X"]
    shapes = [
        'grep "{0}{1}" a1.ini', "grep '{0}{1}{2}' notes2024", "grep -e {0}{1} notes2024",
        'echo "{0}{1}{2}"', "echo {0}{1}'{2}'", 'echo {0}{1}"{2}"', "echo {0}{1}{2}",
        'echo "{0}{1}\\"{2}\\""', "echo \"{0}{1}'{2}\"", "echo '{0}{1}\"{2}'", "TOKEN={2} cat a2",
        "PASSWORD={2}", "mysql -p{2}", "curl -u me:{2}", "curl https://me:{2}@a.example",
        "curl http://a.example:80", "echo me@a.example", "grep '-----BEGIN PRIVATE KEY-----' id",
        "rm -rf build2024", "cat 'b 2.txt'", 'tee "out2024"', "ls",
    ]  # fmt: skip
    joints = [";", "; ", " && ", "&&", "|", " | ", "\n", " || ", ">log2024;", " > log; ", " & "]
    chance, changed = random.Random(1), 0
    for _ in range(4000):
        command = "".join(
            chance.choice(shapes).format(*map(chance.choice, (names, links, values)))
            + chance.choice(joints)
            for _ in range(3)
        ).removesuffix(chance.choice(joints))
        if (redacted := Redactor().text(command)) != command:
            changed += 1
            assert seen(redacted) == seen(command), command
    assert changed > 1000


def test_an_id_is_kept_unless_it_is_a_key_or_too_long():
    for name in ("toolu_01KeyPass9Token0q917835lq9", "agent:main:auth:42", "token-usage-2"):
        assert identifier(name) == name
    assert identifier(KEY) == "[redacted]#" + sha256(KEY.encode()).hexdigest()[:12]
    assert identifier("a" * 300) != identifier("a" * 301)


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
