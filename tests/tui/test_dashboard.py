"""The terminal UI's first screen."""

from datetime import UTC, datetime, timedelta

from tests.support.conversations import Chat
from tests.support.product import ask
from tests.support.terminal import Terminal

RULE = "never use print for logging, use the structured logger"


def test_it_opens_on_old_history_with_findings_lessons_projects_and_tokens():
    old = (datetime.now(UTC) - timedelta(days=500)).date()
    for name in ("shop", "blog"):
        chat = Chat(name, f"/{name}")
        chat.prompt(f"Log the {name}")
        chat.rejected_edit(f"{name}-1", "log.py", "pass", "print(1)", RULE)
        chat.run(f"{name}-2", "git commit --no-verify -m log")
        chat.reply("Done", {"input_tokens": 1000, "output_tokens": 500}, name)
        for record in chat.records:
            record["timestamp"] = f"{old}{record['timestamp'][10:]}"
        ask("import", chat.save())
    with Terminal("thoughtgraph", 110, 50) as ui:
        ui.shows(
            "all time", "2 sessions in 2 projects · 4 steps", "3.0k tokens: 1.0k output",
            "--no-verify", f"2 times  {RULE}", "By repository", "model-a",
        )  # fmt: skip
        ui.press("d")
        screen = ui.shows("last 1 day", "0 sessions", "2 earlier sessions not counted")
        assert "--no-verify" not in screen
